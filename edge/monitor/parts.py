"""With a machine file: look for a worn bearing now and then, and name a gearbox alarm's part."""

import math
from functools import partial

from gearsift.edge.analysis.suspects import suspect_part, worn_bearing
from gearsift.edge.analysis.wear import told_of
from gearsift.edge.analysis.wording import WEAK_DB
from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import Condition, same_speed
from gearsift.edge.core.results import Finding
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.model.grading.pools import Pools
from gearsift.edge.monitor.alarms import AlarmMachine
from gearsift.edge.monitor.intake import Intake
from gearsift.edge.monitor.state import SaveSchedule
from gearsift.edge.monitor.suspects import recent_findings

_EVERY_S = 60.0  # of running, once the monitor has run for a while
_LEAST_S = 0.8  # at one speed, for a look to be worth taking


class PartWatch:
    def __init__(
        self, machine: Machine, alarms: AlarmMachine, intake: Intake, track: Track | None
    ) -> None:
        self._machine, self._alarms, self._intake, self._track = machine, alarms, intake, track
        self._schedule, self._due, self._told = SaveSchedule(_EVERY_S), False, False
        self._running, self._end_s, self._steady_s = Condition(), -math.inf, 0.0

    def follow(self, windows: Windows, runs: list[bool], seconds: float) -> None:
        """Each window lasts `seconds`, and `runs` says whether the joint ran in it."""
        for running, start_s, ran in zip(windows.conditions(), windows.start_s, runs, strict=True):
            if not ran:
                continue
            goes_on = (
                same_speed(running.rpm, self._running.rpm) and start_s < self._end_s + seconds / 2
            )
            self._steady_s = seconds + self._steady_s * goes_on
            self._running, self._end_s = running, start_s + seconds
            self._due = self._schedule.is_due_after(seconds) or self._due

    def look(self, pools: Pools | None, *, learning: bool) -> None:
        """If one is due. A joint that is learning may be standing, unless a controller says not."""
        if not (self._due and self._running.rpm and self._steady_s >= _LEAST_S):
            return
        self._due, findings = False, self._findings(self._end_s - self._steady_s)
        worn = worn_bearing(findings, self._machine) is not None
        if worn or self._track or not learning:
            condition = f"{self._running.rpm:.1e}" if self._track else None
            self._alarms.examine(worn=worn, condition=condition)
        if learning and not (worn or self._told) and (told := told_of(findings, self._machine)):
            self._told = True
            self._alarms.note(told)
        if (alarm := self._alarms.gearbox) and not alarm.part and findings:
            self._attribute(findings, pools, only_a_part=True)

    def name_part(self, pools: Pools | None) -> None:
        """Of a gearbox alarm that has just been raised."""
        if self._running.rpm and (alarm := self._alarms.gearbox) and not alarm.part:
            start_s = self._track.steady_since(self._end_s) if self._track else -math.inf
            self._attribute(self._findings(start_s), pools)

    def _findings(self, start_s: float) -> list[Finding]:
        rpm = self._running.rpm or 0
        return recent_findings(self._intake, self._machine, rpm, start_s, self._end_s)

    def _attribute(
        self, findings: list[Finding], pools: Pools | None, *, only_a_part: bool = False
    ) -> None:
        alarm, running = self._alarms.gearbox, self._running
        assert alarm
        had_impacts = partial(pools.weigher.had_impacts, running) if pools else lambda hz: True
        # The alarm's own impacts were measured at the speed of the moment at which it was raised.
        impacts_hz = None if only_a_part else alarm.impacts_hz
        part = suspect_part(findings, self._machine, running.rpm or 0, impacts_hz, had_impacts)
        if alarm.cause == "worn" and (worn := worn_bearing(findings, self._machine)):
            excess_db = round(worn.strength_db - WEAK_DB, 1)
            named = {"component": worn.component, "part": worn.part, "excess_db": excess_db}
            self._alarms.attribute(findings=findings, **named)
        elif alarm.cause != "worn" and (part or not only_a_part):
            self._alarms.attribute(findings=findings, **(part._asdict() if part else {}))
