"""What the controller runs: production routines, and the test move."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64

JOINTS = 6
TEST_ROUTINE = 99
TEST_RPM = 1500
_TEST_CRUISE_S = 1.6
_LEAD_RPMS = (1200, 1800, 2400, 3000)  # of the joint that has farthest to go
_REACH_TURNS = 25  # of a motor, either side of home
_BRAKE_S = 0.15  # between a brake's click and any motion
_SETTLED_S, _WARNING_S = 0.01, 0.02  # a speed is reported this late, and withdrawn this early
_REPEAT_S = 0.5
_GRAVITY = np.array([0.0, 0.8, 0.6, 0.15, 0.35, 0.05])  # of rated load, with the link level
_FRICTION, _INERTIA = 0.25, 5e-5  # of rated load; the second for each rpm per second
_STILL = np.zeros(JOINTS)


class Announcement(NamedTuple):
    at_s: float
    rpm: Float64  # (JOINTS,)
    inhibit: bool = False


class Program:
    """Moves in which all joints start and stop together. It begins and ends at home, braked."""

    def __init__(self, routine: int) -> None:
        self.routine = routine
        self.welds: list[tuple[float, float]] = []
        self.cruises: list[tuple[float, float]] = []
        self._times, self._rpms = [0.0, _BRAKE_S], [_STILL, _STILL]  # the speeds' corners
        self._announced = [Announcement(0.0, _STILL)]

    @property
    def seconds(self) -> float:
        return self._times[-1] + 2 * _BRAKE_S

    @property
    def clicks_s(self) -> tuple[float, float]:
        return 0.0, self._times[-1] + _BRAKE_S

    def move(
        self, turns: Float64, ramp_s: float, cruise_s: float, dwell_s: float, *, weld: bool = False
    ) -> None:
        rpm = 60 * turns / (ramp_s + cruise_s)
        start = self._times[-1]
        begin, end, stop, rested = start + np.cumsum([ramp_s, cruise_s, ramp_s, dwell_s])
        self._times += [begin, end, stop, rested]
        self._rpms += [rpm, rpm, _STILL, _STILL]
        self.cruises.append((begin, end))
        self._announced += [
            Announcement(begin + _SETTLED_S, rpm.round(1), weld),
            Announcement(end - _WARNING_S, _STILL, weld),
        ]
        if weld:
            self.welds.append((begin, end))
            self._announced.insert(-2, Announcement(start, _STILL, inhibit=True))
            self._announced.append(Announcement(stop, _STILL))

    def motion(self, times: Float64, level: Float64, ratios: Float64) -> tuple[Float64, Float64]:
        """Each motor's rpm and load at `times`, both (JOINTS, n).

        At home each link is `level` radians from the horizontal. `ratios` are the reducers'.
        """
        corners, rpms = np.array(self._times), np.array(self._rpms)
        spans = np.diff(corners)[:, None]
        turns = np.vstack([_STILL, np.cumsum((rpms[1:] + rpms[:-1]) / 120 * spans, axis=0)])
        slopes = np.vstack([np.diff(rpms, axis=0) / spans, _STILL])
        corner = np.searchsorted(corners, times, side="right") - 1
        since = (times - corners[corner])[:, None]
        rpm = rpms[corner] + slopes[corner] * since
        angles = level + 2 * np.pi * (turns[corner] + (rpms[corner] + rpm) / 120 * since) / ratios
        angles[:, 2] += angles[:, 1]  # the forearm rides on the upper arm
        torque = _GRAVITY * np.cos(angles) + _FRICTION * np.sign(rpm) + _INERTIA * slopes[corner]
        return rpm.T, np.abs(torque).T

    def announcements(self, start_s: float, end_s: float) -> Iterator[Announcement]:
        """Each change, and its repeats, from `start_s` up to `end_s`."""
        changes = [each.at_s for each in self._announced[1:]] + [math.inf]
        for announced, until in zip(self._announced, changes, strict=True):
            repeats = max(0, math.ceil((start_s - announced.at_s) / _REPEAT_S))
            at_s = announced.at_s + repeats * _REPEAT_S
            while at_s < min(end_s, until - _SETTLED_S):
                yield announced._replace(at_s=at_s)
                at_s += _REPEAT_S


def production(routine: int, rng: np.random.Generator) -> Program:
    """Visit a few points and return home. Odd routines weld a seam on the way."""
    program, position = Program(routine), _STILL
    stops = int(rng.integers(2, 4))
    for stop in range(stops + 1):
        target = _STILL
        if stop < stops:
            target = rng.uniform(-_REACH_TURNS, _REACH_TURNS, JOINTS)
            target = np.where(rng.permutation(JOINTS) < 2, position, target)  # two joints rest
        ramp_s = rng.uniform(0.12, 0.3)
        travel_s = 60 * np.abs(target - position).max() / rng.choice(_LEAD_RPMS)
        program.move(target - position, ramp_s, max(travel_s - ramp_s, 0.1), rng.uniform(0.02, 0.4))
        position = target
        if stop == 0 and routine % 2:
            seam = rng.uniform(-5, 5, JOINTS)
            program.move(seam, 0.1, rng.uniform(1, 2), 0.2, weld=True)
            position = position + seam
    return program


def checking_move() -> Program:
    """Each joint alone, forwards and then back, at one speed."""
    program, ramp_s = Program(TEST_ROUTINE), 0.2
    for alone in np.eye(JOINTS):
        for direction in (1, -1):
            turns = direction * alone * TEST_RPM / 60 * (ramp_s + _TEST_CRUISE_S)
            program.move(turns + 0.0, ramp_s, _TEST_CRUISE_S, 0.1)
    return program
