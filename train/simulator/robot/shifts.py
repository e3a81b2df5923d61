"""The working day: what runs when, how cold the robot is, and which parts are played."""

import math
from collections.abc import Iterator

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.train.simulator.robot.arm import Design
from gearsift.train.simulator.robot.programs import JOINTS, Program
from gearsift.train.simulator.robot.reducer import PARTS

DAY_S = 86_400
SHIFT_S = DAY_S // 3
_WARMING_S = 1200  # time constant
_BREAK_S = (900, 2400)  # ranges: the standstill that ends a shift,
_TEST_AFTER_S = (1800, 4200)  # when the test move is due,
_WAIT_S = (0.1, 0.9)  # and the wait for the fixture after each routine
_DAILY_DB, _SHIFT_DB = 0.5, 0.25  # standard deviations, of a joint and again of each of its parts


class Shift:
    """Times are in samples since the shift began. It starts cold, and ends with a break."""

    def __init__(self, design: Design, seed: int, number: int, rate: int) -> None:
        rng = np.random.default_rng([seed, 1, number])
        today = np.random.default_rng([seed, 2, number * SHIFT_S // DAY_S])
        decibels = _DAILY_DB * _scatter(today) + _SHIFT_DB * _scatter(rng)
        self.gains: Float64 = 10 ** (decibels / 20)  # (JOINTS, PARTS)
        self._chill = rng.uniform(0.4, 1)
        self._rate = rate

        work_s = SHIFT_S - rng.uniform(*_BREAK_S)
        cycle_s = sum(program.seconds + np.mean(_WAIT_S) for program in design.cycle)
        self._programs = design.cycle * int(work_s / cycle_s)
        test = len(design.cycle) * int(rng.uniform(*_TEST_AFTER_S) / cycle_s)
        self._programs.insert(test, design.test_move)
        seconds = np.array([program.seconds for program in self._programs])
        ends = np.rint(rate * np.cumsum(seconds + rng.uniform(*_WAIT_S, len(seconds))))
        self._starts = np.r_[0, ends[:-1], SHIFT_S * rate].astype(np.int64)
        self._test = int(self._starts[test]), int(self._starts[test + 1])
        self._luck = rng.random(2)

    def cold(self, at: int) -> float:
        return self._chill * math.exp(-at / self._rate / _WARMING_S)

    def spans(self, sample_s: float | None) -> list[tuple[int, int]]:
        """What to play: the cold start, the test move and two later samples; or else all."""
        if sample_s is None:
            return [(0, SHIFT_S * self._rate)]
        length = round(sample_s * self._rate / 3)
        half = (int(self._starts[-2]) - self._test[1]) // 2
        later = self._test[1] + half * np.arange(2) + (self._luck * (half - length)).astype(int)
        return [(0, length), self._test, *((int(at), int(at) + length) for at in later)]

    def pieces(self, start: int, stop: int, most: int) -> Iterator[tuple[int, Program, int, int]]:
        """Cut a span up. Each piece is its start, its program, its start in that, and its size."""
        while start < stop:
            index = int(np.searchsorted(self._starts, start, side="right")) - 1
            count = min(most, stop - start, int(self._starts[index + 1]) - start)
            yield start, self._programs[index], start - int(self._starts[index]), count
            start += count


def _scatter(rng: np.random.Generator) -> Float64:
    return rng.standard_normal((JOINTS, 1)) + rng.standard_normal((JOINTS, PARTS))
