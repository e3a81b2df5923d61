"""One joint's state, and its gearbox and sensor alarms, from its windows' verdicts."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from gearsift.edge.core.events import Alarm, Level, StateChange
from gearsift.edge.core.results import Result
from gearsift.edge.service.alarming import wording
from gearsift.edge.service.alarming.alarms import Alarms
from gearsift.edge.service.config import AlarmSettings
from gearsift.edge.service.judging.course import ALARM_DRIFT, Course
from gearsift.edge.service.judging.evidence import Case, Evidence
from gearsift.edge.service.judging.states import JUDGED, Finding, Poll

_DISTRUST_S = 10.0  # of judged signal after a muffled window: slow moves hide a loose sensor


class Judgement:
    """Only judged windows bear on the gearbox's alarm, and on whether the sensor is loose.

    `shown_in` is the ledger's. `complete` adds to a gearbox alarm before it goes out.
    """

    def __init__(
        self,
        joint: str,
        settings: AlarmSettings,
        alarms: Alarms,
        shown_in: dict[str, list[str | None]],
        emit: Callable[[StateChange], None],
        complete: Callable[[Alarm], Alarm] = lambda alarm: alarm,
    ) -> None:
        self._joint, self._alarms, self._shown_in = joint, alarms, shown_in
        self._emit, self._complete = emit, complete
        gears = settings.raise_after_s, settings.clear_after_s, settings.tolerated_share
        sensors = settings.sensor_after_s, 2 * settings.sensor_after_s, settings.tolerated_share
        self.warning, self.gearbox, self._loose = Case(*gears), Case(*gears), Case(*sensors)
        self._cases = {"warning": self.warning, "alarm": self.gearbox, "loose": self._loose}
        self._sensor = Evidence(*sensors)
        if alarm := alarms.standing.get("gearbox"):
            for level in {"warning", alarm.level}:
                self._cases[level].restore(alarm.label, shown_in.get(level, ()))
        if (alarm := alarms.standing.get("sensor")) and wording.LOOSE in alarm.message:
            self._loose.restore(None, shown_in.get("loose", ()))
        elif alarm:
            self._sensor.force("it had failed before the restart")
        self.finding, self.course = Finding("starting"), Course()
        self._poll = Poll()
        self._outage: str | None = None
        self._distrust_s = 0.0

    @property
    def problem(self) -> str | None:
        """What is wrong with the sensor."""
        stuck = wording.STUCK if self._poll.outcome.state == "sensor-fault" else None
        loose = wording.LOOSE if self._loose.active else None
        return self._outage or (self._sensor.cause if self._sensor.active else stuck or loose)

    def add(
        self, findings: Sequence[Finding], window_s: float, results: Sequence[Result] = ()
    ) -> None:
        """`results` are those of the first findings."""
        for finding, result in zip_longest(findings, results):
            if self._sensor.add(window_s, bad=finding.state == "sensor-fault", cause=wording.STUCK):
                self._announce_sensor()
            if finding.state in JUDGED:
                self._weigh(finding, result or Result(None, 0, "unknown"), window_s)
            self._poll.votes[finding] += 1
        if self._poll.close_if_due(window_s, early=bool(self._outage)):
            self._outage = None
        self.update()

    def outage(self, problem: str, *, alarm: bool) -> None:
        """No windows are coming. The state says so at once; the caller times the alarm."""
        self._outage = problem
        self._poll.votes.clear()
        if alarm:
            raised = not self._sensor.active
            self._sensor.force(problem)
            if raised:
                self._announce_sensor()
        self.update()

    def rest(self) -> None:
        self._poll.outcome = Finding("idle")
        self.update()

    def change_baseline(self) -> None:
        """Alarms stand, but the conditions in which they showed may be gone."""
        self.course = Course()
        self._shown_in.clear()
        for case in self._cases.values():
            case.shown_in.clear()

    def start_afresh(self) -> None:
        """After maintenance: nothing that was measured from the old baseline counts."""
        was_loose = self._loose.active
        for case in self._cases.values():
            case.drop()
        if was_loose and not self._sensor.active:
            self._alarms.clear("sensor", "the sensor's mounting is being learned anew")
        self._poll.votes.clear()
        self._poll.outcome = Finding("learning")
        self.update()

    def update(self) -> None:
        finding, standing = self._poll.outcome, self._alarms.standing
        if self._outage or "sensor" in standing:
            finding = Finding("sensor-fault")
        elif "not-monitored" in standing and finding.state != "sensor-fault":
            finding = Finding("not-monitored")
        elif finding.state == "healthy" and self.gearbox.active:
            finding = Finding("fault" if self.gearbox.cause else "unknown", self.gearbox.cause)
        if finding != self.finding:
            self.finding = finding
            self._emit(StateChange(joint=self._joint, state=finding.state, label=finding.label))

    def _weigh(self, finding: Finding, result: Result, window_s: float) -> None:
        bad, where = finding.state != "healthy", result.condition
        self._distrust_s = _DISTRUST_S if result.muffled else max(self._distrust_s - window_s, 0)
        if self._loose.add(window_s, where, bad=result.muffled):
            self._note_conditions()
            self._announce_sensor()
        if self._loose.active or self._distrust_s:
            return
        drift = result.drift or 0
        self.course.add(result, window_s, doubted=bad or drift > 1)
        changes = [
            case.add(window_s, where, bad=bad or drift > limit, cause=finding.label)
            for case, limit in ((self.warning, 1), (self.gearbox, ALARM_DRIFT))
        ]
        if any(changes):
            self._note_conditions()
            self._announce_gearbox()

    def _note_conditions(self) -> None:
        self._shown_in.update({name: list(case.shown_in) for name, case in self._cases.items()})

    def _announce_sensor(self) -> None:
        if self._sensor.active or self._loose.active:
            problem = self._sensor.cause if self._sensor.active else wording.LOOSE
            self._alarms.announce(self._alarms.new("sensor", wording.sensor(problem)))
        else:
            self._alarms.clear("sensor", "the sensor works again")

    def _announce_gearbox(self) -> None:
        before = self._alarms.standing.get("gearbox")
        level: Level = "alarm" if self.gearbox.active else "warning"
        if not (self.gearbox.active or self.warning.active):
            self._alarms.clear("gearbox", "the vibration is healthy again")
        elif not before or before.level != level:
            label, example = self._cases[level].cause, self.course.example
            onset = before.onset if before and level == "warning" else self.course.onset
            alarm = self._alarms.new(
                "gearbox",
                wording.gearbox(level, label, example, onset),
                level=level,
                onset=onset,
                label=label,
                bands=example.bands if example else (),
                acknowledged=bool(before and before.acknowledged and level == "warning"),
            )
            self._alarms.announce(self._complete(alarm))
