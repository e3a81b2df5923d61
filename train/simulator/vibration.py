"""What an accelerometer on a gearbox feels, given the motor's speed and the faults."""

from collections.abc import Mapping

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.train.simulator.gearbox import Gearbox
from gearsift.train.simulator.impacts import Defect, passband

RATED_RPM = 3000
# Amplitudes are in g, at the rated speed and severity 1, and grow in proportion to both.
_MESH = np.array([0.30, 0.12, 0.06, 0.03])  # by harmonic
_MESH_FROM_WEAR = np.array([0.10, 0.30, 0.22, 0.10])  # worn flanks distort every engagement
_IMPACTS = {"chipped": 2.0, "outer": 1.2, "inner": 1.2}

_LOAD_ZONE_DEPTH = 0.4  # an inner-race defect turns with the shaft, into the load and out of it
_BALL_SLIP_S = 1e-4
_NOISE_G = 0.05  # RMS


class Vibration:
    """A continuous signal: the shaft's angle and any ringing carry from one call to the next."""

    def __init__(self, gearbox: Gearbox, rate: float, axes: int, rng: np.random.Generator) -> None:
        self._gearbox = gearbox
        self._rate = rate
        self._axes = axes
        self._turns = rng.uniform(0, 1000)
        self._noise, tooth, outer, inner = map(np.random.default_rng, rng.integers(2**63, size=4))
        geometry, seat = gearbox.geometry, gearbox.bearing_seat
        self._defects = {
            "chipped": Defect(geometry.tooth_order, gearbox.housing, rate, tooth),
            "outer": Defect(geometry.outer_order, seat, rate, outer, _BALL_SLIP_S),
            "inner": Defect(geometry.inner_order, seat, rate, inner, _BALL_SLIP_S),
        }

    def advance(self, rpm: Float64, faults: Mapping[str, float]) -> Float64:
        """The next samples in g, as (axes, n), for the motor's signed speed at each of them.

        `faults` gives the severity of any of `worn`, `chipped`, `outer` and `inner`: 0 is
        absent and 1 is well developed.
        """
        turns = self._turn(rpm)
        shaft = np.exp(2j * np.pi * (turns[1:] % 1))
        speed = np.abs(rpm) / RATED_RPM

        samples: Float64 = speed**2 * np.outer(self._gearbox.unbalance, shaft).real
        runout = 1 + self._gearbox.runout * shaft.real
        samples += speed * runout * self._mesh(turns[1:], rpm, faults.get("worn", 0))
        for fault in self._defects:
            samples += self._strike(fault, faults.get(fault, 0), turns, speed)
        samples = samples[: self._axes]
        samples += self._noise.normal(0, _NOISE_G, (len(rpm), self._axes)).T
        return samples

    def _turn(self, rpm: Float64) -> Float64:
        """The shaft's angle in turns, (n + 1,), starting with that of the previous sample."""
        turns: Float64 = self._turns + np.concatenate(([0.0], np.cumsum(rpm / (60 * self._rate))))
        self._turns = turns[-1]
        return turns

    def _strike(self, fault: str, severity: float, turns: Float64, speed: Float64) -> Float64:
        strength = _IMPACTS[fault] * severity * speed
        if fault == "inner":
            strength *= 1 + _LOAD_ZONE_DEPTH * np.cos(2 * np.pi * (turns[1:] % 1))
        return self._defects[fault].ring(turns, strength)

    def _mesh(self, turns: Float64, rpm: Float64, wear: float) -> Float64:
        teeth = self._gearbox.geometry.teeth
        fundamental = np.exp(2j * np.pi * (teeth * turns % 1))
        cycles_per_sample = teeth * np.abs(rpm) / (60 * self._rate)
        harmonics = np.empty((len(_MESH), len(turns)), np.complex128)
        tone = fundamental
        for index in range(len(_MESH)):
            harmonics[index] = tone * passband((index + 1) * cycles_per_sample)
            tone = tone * fundamental
        amplitudes = self._gearbox.mesh_gains * (_MESH + wear * _MESH_FROM_WEAR)
        mesh: Float64 = (amplitudes @ harmonics).real
        return mesh
