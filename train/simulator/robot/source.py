"""The source `type = "robot"` of `gearsift run`."""

import itertools
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

import numpy as np

from gearsift.edge.core.blocks import Block, MotionReport, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.sources.base import PlaybackSettings, Stream
from gearsift.train.simulator.choices import AXES, RATE, SEED, Quantity
from gearsift.train.simulator.rig import UNIT
from gearsift.train.simulator.robot.arm import Arm, Design, LooseMount
from gearsift.train.simulator.robot.faults import DEFECTS, Fault, measure_fault
from gearsift.train.simulator.robot.programs import JOINTS, Program
from gearsift.train.simulator.robot.reducer import MOST_SAMPLES, State
from gearsift.train.simulator.robot.shifts import DAY_S, SHIFT_S, Shift

_MOST_DAYS = 3660
_JOINT = Quantity("joint", 1, JOINTS, whole=True)
_QUANTITIES = (
    SEED,
    AXES,
    RATE._replace(least=8000),  # a lower rate would not hold the bearings' resonances
    Quantity("days", 1e-6, _MOST_DAYS),
    Quantity("sample_s", 0.3, 3600),
    *(_JOINT._replace(name=name) for name in ("fault_joint", "loose_joint")),
    *(
        Quantity(name, 0, _MOST_DAYS)
        for name in ("fault_day", "fault_growth_days", "loose_day", "controller_stops_day")
    ),
)
_LATENCY_S = (0.001, 0.006)  # of a report


class RobotSettings(PlaybackSettings, frozen=True, kw_only=True):
    """Days count from 0 and may be fractions. Joints count from 1, as their channels do."""

    simulated: ClassVar[bool] = True
    reports_motion: ClassVar[bool] = True

    seed: int = SEED.default
    rate: int = RATE.default  # Hz
    axes: int = AXES.default
    days: float | None = None  # None never ends
    sample_s: float | None = None  # of each shift's production; None plays everything
    controller: bool = True
    controller_stops_day: float | None = None
    fault: str | None = None
    fault_joint: int | None = None
    fault_day: float = 0.0
    fault_growth_days: float = 7.0  # to 6 dB; 0 is a sudden step
    loose_joint: int | None = None
    loose_day: float = 0.0

    def __post_init__(self) -> None:
        for quantity in _QUANTITIES:
            if (value := getattr(self, quantity.name)) is not None:
                quantity.check(value)
        if self.fault is not None and self.fault not in DEFECTS:
            raise InputError(f"unknown fault {self.fault!r}: choose from {', '.join(DEFECTS)}")
        if (self.fault or self.fault_joint or self.fault_day) and not (
            self.fault and self.fault_joint
        ):
            raise InputError("a fault needs both fault and fault_joint: add what is missing")
        if self.loose_day and not self.loose_joint:
            raise InputError("loose_day is set but loose_joint is not: add it")
        if self.sample_s and self.realtime:
            raise InputError("sample_s jumps over hours: add realtime = false")

    def truth(self) -> Fault | None:
        """The fault's course, if there is one."""
        if not (self.fault and self.fault_joint):
            return None
        times = self.fault_day * DAY_S, self.fault_growth_days * DAY_S
        return measure_fault(Design(self.seed), self.rate, self.fault_joint - 1, self.fault, *times)

    def machine_file(self, joint: int) -> str:
        """The text of the machine file for joint 1 to 6."""
        _JOINT.check(joint)
        return Design(self.seed).reducers[joint - 1].machine_file()

    def open(self, folder: Path) -> AbstractContextManager[Stream]:
        axes = "xyz"[: self.axes] if self.axes > 1 else [""]
        names = tuple(f"j{joint + 1}{axis}" for joint in range(JOINTS) for axis in axes)
        joints = tuple(joint for joint in range(JOINTS) for _ in axes)
        info = SignalInfo(float(self.rate), UNIT, names, joints=joints)
        return nullcontext(Stream(info, _Run(self).blocks()))


class _Run:
    """Positions are in samples since the stream began."""

    def __init__(self, settings: RobotSettings) -> None:
        self._settings, self._rate = settings, settings.rate
        self._design, self._fault = Design(settings.seed), settings.truth()
        arm, mount, self._network = (np.random.default_rng([settings.seed, n]) for n in (3, 4, 5))
        self._arm = Arm(self._design, settings.rate, settings.axes, arm)
        self._mount = LooseMount(settings.rate, settings.axes, mount)
        stops_day = settings.controller_stops_day if settings.controller else 0
        self._silent_s = math.inf if stops_day is None else stops_day * DAY_S

    def blocks(self) -> Iterator[Block]:
        settings, rate, expected = self._settings, self._rate, 0
        end = round(settings.days * DAY_S * rate) if settings.days else math.inf
        for number in itertools.count():
            shift = Shift(self._design, settings.seed, number, rate)
            origin = number * SHIFT_S * rate
            for span in shift.spans(settings.sample_s):
                for start, program, first, whole in shift.pieces(*span, MOST_SAMPLES):
                    at = origin + start
                    if (count := int(min(whole, end - at))) <= 0:
                        return
                    felt = self._arm.feel(program, first, count, self._states(shift, start, at))
                    if settings.loose_joint and at >= settings.loose_day * DAY_S * rate:
                        loose = settings.loose_joint - 1
                        felt[loose] = self._mount.pass_on(felt[loose])
                    samples = felt.reshape(-1, count)
                    reports = self._reports(program, first, count, at)
                    for done in range(0, count, rate // 10):
                        stop = min(done + rate // 10, count)
                        start_s, end_s = (at + done) / rate, (at + stop) / rate
                        yield Block(
                            samples[:, done:stop].copy(),
                            start_s,
                            after_gap=at + done != expected,
                            reports=tuple(each for each in reports if start_s <= each.at_s < end_s),
                        )
                        expected = at + stop

    def _states(self, shift: Shift, start: int, at: int) -> list[State]:
        faults: list[dict[str, float]] = [{} for _ in range(JOINTS)]
        if self._fault and (severity := self._fault.severity(at / self._rate)):
            faults[self._fault.joint][self._fault.defect] = severity
        return [State(shift.cold(start), *each) for each in zip(shift.gains, faults, strict=True)]

    def _reports(self, program: Program, first: int, count: int, at: int) -> list[MotionReport]:
        rate, reports = self._rate, []
        for announced in program.announcements(first / rate, (first + count) / rate):
            sent_s = (at - first) / rate + float(announced.at_s)
            at_s = min(sent_s + self._network.uniform(*_LATENCY_S), (at + count - 1) / rate)
            if at_s < self._silent_s:
                reports += [
                    MotionReport(at_s, rpm, program.routine, announced.inhibit, joint=joint)
                    for joint, rpm in enumerate(announced.rpm.tolist())
                ]
        return reports
