"""A gearbox on a test rig: the motor holds one speed, give or take a slow drift."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gearsift.edge.core.blocks import Block
from gearsift.train.simulator.choices import AXES, LABELS, RATE, RPM, SEED, faults_of
from gearsift.train.simulator.gearbox import build_gearbox
from gearsift.train.simulator.vibration import Vibration

UNIT = "g"
_DRIFT_HZ = np.array([0.37, 1.9])
_DRIFT_DEPTHS = np.array([0.007, 0.003])  # fractions of the speed


@dataclass(frozen=True, kw_only=True)
class Rig:
    seed: int = SEED.default
    serial: int = 0  # which of the seed's gearboxes is mounted; data sets count from 1
    rate: float = RATE.default
    axes: int = AXES.default
    rpm: float = RPM.default

    def run(self, label: str, seconds: float | None, fault_after_s: float = 0.0) -> Iterator[Block]:
        """Run healthy until `fault_after_s`, then in `label`; for ever if `seconds` is None."""
        faults = faults_of(label)
        # A gearbox's recordings share no noise, which a classifier could otherwise learn.
        take = (self.serial, LABELS.index(label))
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=take))
        vibration = Vibration(build_gearbox(self.seed, self.serial), self.rate, self.axes, rng)
        drift_phases = rng.random((len(_DRIFT_HZ), 1))

        onset = round(fault_after_s * self.rate)
        end = math.inf if seconds is None else round(seconds * self.rate)
        start = 0
        while start < end:
            stop = int(min(start + self.rate // 10, end, onset if start < onset else end))
            times = np.arange(start, stop) / self.rate
            drift = _DRIFT_DEPTHS @ np.sin(2 * np.pi * (np.outer(_DRIFT_HZ, times) + drift_phases))
            samples = vibration.advance(self.rpm * (1 + drift), faults if start >= onset else {})
            yield Block(samples, start / self.rate)
            start = stop
