"""A fault's course over the days, scaled by what it adds to the signal of the test move."""

import math
from dataclasses import dataclass

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.train.simulator.robot.arm import Arm, Design
from gearsift.train.simulator.robot.programs import JOINTS
from gearsift.train.simulator.robot.reducer import MOST_SAMPLES, PARTS, State

DEFECTS = {"tooth": "chipped", "bearing": "outer", "inner": "inner"}
_BAND = 0.15  # either side of the resonance that the fault rings
_STEP_SIZE = 2  # a sudden fault's amplitude, over that at 6 dB: about 11 dB
_WORST = 2  # growth ends at this amplitude, over that which raises the RMS by half


@dataclass(frozen=True)
class Fault:
    """The ground truth. Times are seconds since the stream began, and infinite for never."""

    joint: int  # from 0
    defect: str
    band_hz: tuple[float, float]
    onset_s: float
    growth_s: float  # from the onset to 6 dB; 0 is a sudden step
    _at_6_db: float  # severities
    _at_half_more: float

    @property
    def band_6_db_s(self) -> float:
        """When the power in `band_hz` is 6 dB above the healthy level."""
        return self.onset_s + self.growth_s

    @property
    def rms_half_more_s(self) -> float:
        """When the joint's overall RMS has risen by half."""
        needed = self._at_half_more / self._at_6_db
        if self.growth_s:
            return self.onset_s + self.growth_s * math.sqrt(needed)
        return self.onset_s if needed <= _STEP_SIZE else math.inf

    def severity(self, at_s: float) -> float:
        if at_s < self.onset_s:
            return 0.0
        if not self.growth_s:
            return _STEP_SIZE * self._at_6_db
        age = min((at_s - self.onset_s) / self.growth_s, 1e6)
        return min(self._at_6_db * age**2, _WORST * self._at_half_more)


def measure_fault(
    design: Design, rate: int, joint: int, kind: str, onset_s: float, growth_s: float
) -> Fault:
    """Play the warm test move with and without the fault, whose power adds to the healthy one."""
    defect, gearbox = DEFECTS[kind], design.reducers[joint].gearbox
    centre = (gearbox.housing if kind == "tooth" else gearbox.bearing_seat).frequency
    band = (1 - _BAND) * centre, (1 + _BAND) * centre
    healthy, faulty = (_cruises(design, rate, joint, {defect: size}) for size in (0, 1))
    hz = np.fft.rfftfreq(healthy.shape[1], 1 / rate)
    inside = (band[0] <= hz) & (hz <= band[1])
    before, added = (np.abs(np.fft.rfft(each)) ** 2 for each in (healthy, faulty - healthy))
    at_6_db = math.sqrt((10**0.6 - 1) * before[:, inside].sum() / added[:, inside].sum())
    at_half_more = math.sqrt((1.5**2 - 1) * before.sum() / added.sum())
    return Fault(joint, defect, band, onset_s, growth_s, at_6_db, at_half_more)


def _cruises(design: Design, rate: int, joint: int, faults: dict[str, float]) -> Float64:
    """The joint's first axis, forwards and backwards. The noise is the same in every call."""
    arm, program = Arm(design, rate, 1, np.random.default_rng(0)), design.test_move
    states = [State(0, np.ones(PARTS), faults)] * JOINTS
    cruises = program.cruises[2 * joint : 2 * joint + 2]
    count = round((cruises[0][1] - cruises[0][0]) * rate)
    pieces = [
        arm.feel(program, round(begin * rate) + done, min(MOST_SAMPLES, count - done), states)
        for begin, _ in cruises
        for done in range(0, count, MOST_SAMPLES)
    ]
    return np.hstack([piece[joint, 0] for piece in pieces]).reshape(2, count)
