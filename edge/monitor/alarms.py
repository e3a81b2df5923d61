"""The alarm state machine. Everything that can raise, change or clear an alarm is in this file.

Inputs change the evidence and the timers in an `AlarmState`. `_settle` then works out from those
alone which alarms should stand, and announces the difference. So no rule can undo another's alarm,
and a machine that is restarted from its state goes on as if it had never stopped.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from enum import Enum, auto
from typing import Any

from msgspec.structs import astuple, replace

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, AlarmKind, Cause, Command, Level, State
from gearsift.edge.core.results import Grade, Result
from gearsift.edge.model.grading.cusum import Cusum, Rule
from gearsift.edge.model.grading.tally import PATIENCE, Tally
from gearsift.edge.model.grading.votes import Symptom, Vote
from gearsift.edge.monitor import wording
from gearsift.edge.monitor.course import Course
from gearsift.edge.monitor.settings import DAY_S, AlarmSettings
from gearsift.edge.monitor.state import TEST_S, AlarmState, Evidence


class Seen(Enum):
    """What one window was."""

    JUDGED = auto()
    LEARNED = auto()
    STANDSTILL = auto()
    UNSTEADY = auto()  # not at a constant speed, or not at a learned one
    UNRECOGNISED = auto()  # steady, like nothing learned, and with no controller to say why
    STUCK = auto()
    REPEATING = auto()
    NO_VIBRATION = auto()  # while the controller reports a speed
    LEFT_BEHIND = auto()  # no vibration either, while most of the robot's other joints run


_STATES: dict[Seen, State] = {
    Seen.LEARNED: "learning",
    Seen.STANDSTILL: "idle",
    Seen.UNSTEADY: "waiting",
    Seen.UNRECOGNISED: "waiting",
    Seen.STUCK: "sensor-fault",
    Seen.REPEATING: "sensor-fault",
    Seen.NO_VIBRATION: "sensor-fault",
    Seen.LEFT_BEHIND: "idle",
}
_SIGNAL_FAULTS: dict[Seen, Cause] = {Seen.STUCK: "stuck", Seen.REPEATING: "repeating"}
_CALM = ("healthy", "idle", "waiting")

_UNRECOGNISED = Rule(120, 0.8, 30, 0.8)  # so a joint must be recognised a fifth of the time
_WORN = Rule(3, 0.4, 10, 0.2)  # in examinations, not seconds
_STANDSTILL_S = 30.0  # a shorter stop is part of the work
_VOTE_S = 1.0  # of signal: the state is the commonest verdict in so long
_LONGEST_SHELF_S = 90 * DAY_S


def state_of(seen: Seen, result: Result | None) -> tuple[State, str | None]:
    """What a window shows by itself, and its fault's class."""
    if result and seen is Seen.JUDGED:
        return result.verdict, result.label if result.verdict == "fault" else None
    return _STATES[seen], None


class AlarmMachine:
    """`silent_after_s` is the controller's allowance, or None for a joint without one."""

    def __init__(
        self,
        joint: str,
        state: AlarmState,
        settings: AlarmSettings,
        silent_after_s: float | None = None,
    ) -> None:
        self._joint, self._state, self._settings = joint, state, settings
        self._silent_after_s = silent_after_s
        share, sensor_s = settings.tolerated_share, settings.sensor_after_s
        self._sensor = Rule(sensor_s, share, 2 * sensor_s, share / 2)
        self._news: list[Alarm] = []  # not yet taken
        self._raised: set[AlarmKind] = set()  # among those: the kinds that were raised
        # These only decide what is shown, and start afresh with the monitor.
        self._votes: Counter[tuple[State, str | None]] = Counter()
        self._voted_s = 0.0
        self._verdict: tuple[State, str | None] = ("starting", None)
        self._interruption: str | None = None

    # What it shows.

    @property
    def has_news(self) -> bool:
        return bool(self._news)

    @property
    def raised(self) -> set[AlarmKind]:
        """The kinds whose news is of the signal, and not of a person or a restart."""
        return self._raised & self._state.standing.keys()

    @property
    def is_running(self) -> bool:
        """Whether the joint plainly moves."""
        unreported = self._verdict[0] == "waiting" and self._silent_after_s is None
        moves = unreported or self._verdict[0] in ("healthy", "fault", "unknown")
        return moves and not self._interruption

    @property
    def sensor_works(self) -> bool:
        failed = self._state.evidence.sensor_has_failed
        return not (failed or self._interruption or self._verdict[0] == "sensor-fault")

    @property
    def suspicion(self) -> float:
        """The evidence that has not yet raised anything, in alarms."""
        return float(sum(test.progress for test in astuple(self._state.evidence) if test.sums))

    @property
    def is_gathering(self) -> bool:
        """Whether the joint works in a way that a person has accepted, or may accept."""
        evidence = self._state.evidence
        return self._state.accepting or evidence.changed.active or evidence.unrecognised.active

    @property
    def gearbox(self) -> Alarm | None:
        return self._state.standing.get("gearbox")

    @property
    def _has_sensor_alarm(self) -> bool:
        """At the level `alarm`: under a warning, the joint is still judged."""
        sensor = self._state.standing.get("sensor")
        return sensor is not None and sensor.level == "alarm"

    @property
    def grade(self) -> Grade:
        """`good` only while an alarm could be heard."""
        state, standing = self._state, self._state.standing
        if gearbox := standing.get("gearbox"):
            return gearbox.level
        if not (state.judged and self.sensor_works) or state.evidence.loose.active:
            return "not-judged"
        if "not-monitored" in standing or self._has_sensor_alarm:
            return "not-judged"
        return "changed" if "changed" in standing or state.accepting else "good"

    @property
    def problem(self) -> str | None:
        """What is wrong with the sensor or the bundle."""
        if self._interruption:
            return self._interruption
        if fault := self._sensor_fault():
            return wording.problem(*fault[1:])
        return wording.SUSPECT_SIGNAL if self._verdict[0] == "sensor-fault" else None

    def shown(self, *, learning: bool) -> tuple[State, str | None]:
        """The joint's state, and its fault's class. It is calm only if an alarm could be heard."""
        standing, (verdict, label) = self._state.standing, self._verdict
        if self._interruption or self._has_sensor_alarm:
            return "sensor-fault", None
        if verdict == "healthy" and (gearbox := standing.get("gearbox")):
            verdict, label = "fault" if gearbox.label else "unknown", gearbox.label
        if verdict in ("fault", "unknown", "sensor-fault"):
            return verdict, label
        if "not-monitored" in standing:
            return "not-monitored", None
        if verdict in _CALM and self._state.shelved_until:
            return "shelved", None
        return "learning" if learning and verdict in _CALM else verdict, None

    def take(self, ids: Iterator[int], now: datetime, bundle: str | None) -> list[Alarm]:
        """The changes since the last call, each with its id and its incident's."""
        taken: list[Alarm] = []
        latest: dict[AlarmKind, Alarm] = {}
        for alarm in self._news:
            number, before = next(ids), latest.get(alarm.kind)
            incident = alarm.incident or (before.incident if before and before.active else number)
            alarm = replace(alarm, id=number, incident=incident, time=now, bundle=bundle)
            taken.append(alarm)
            latest[alarm.kind] = alarm
        self._state.standing.update({kind: one for kind, one in latest.items() if one.active})
        self._news, self._raised = [], set()
        return taken

    # The signal, and time.

    def observe(
        self,
        seen: Seen,
        seconds: float,
        result: Result | None = None,
        *,
        steady: bool = False,
        one_speed: bool = False,
    ) -> bool:
        """Take one window. Returns whether it has a say on the gearbox, and so belongs in a vote.

        `steady`: the controller, or its even level, shows that the joint runs. With `one_speed` it
        can never return to another condition, such as a wrong `rpm`'s, so this speaks for them all.
        """
        state, evidence = self._state, self._state.evidence
        if seen in (Seen.STANDSTILL, Seen.LEFT_BEHIND):
            state.stillness.stand()
        elif state.stillness.is_a_knock(result, seconds, steady=steady) and seen is Seen.JUDGED:
            seen = Seen.STANDSTILL
        fault = _SIGNAL_FAULTS.get(seen)
        if fault and not evidence.no_signal.active:
            state.signal_fault = fault, None
        evidence.no_signal.weigh(self._sensor, seconds, None, bool(fault))
        condition = result.condition if result and not one_speed else None
        if seen is Seen.NO_VIBRATION:
            evidence.no_vibration.weigh(self._sensor, seconds, condition, 1)
        elif seen is Seen.LEFT_BEHIND:
            evidence.no_vibration.weigh(self._sensor, seconds / PATIENCE, None, 1)
        elif not fault and seen is not Seen.STANDSTILL:
            evidence.no_vibration.weigh(self._sensor, seconds, condition, 0)

        if seen is Seen.UNRECOGNISED:
            evidence.unrecognised.weigh(_UNRECOGNISED, seconds, None, 1)
        elif seen in (Seen.JUDGED, Seen.LEARNED):
            evidence.unrecognised.weigh(_UNRECOGNISED, seconds, None, 0)
            state.judged = seen is Seen.JUDGED
            state.unwatched_s = state.unwatched_running_s = 0.0
            state.lapse = state.lapse and self._lapse()
            if result and state.judged:
                evidence.loose.weigh(self._sensor, seconds, condition, result.muffled)
        self._show(state_of(seen, result), seconds)
        self._settle()
        return seen is Seen.JUDGED and not (result and result.muffled) and not evidence.loose.active

    def count(self, vote: Vote, *, one_speed: bool = False) -> None:
        """A sensor in doubt cannot show health.

        It slows damage down, so that its own alarm comes first if it is loose, but never discards
        any: that would let muffled pauses hide a fault.
        """
        state, evidence = self._state, self._state.evidence
        state.course.remember(vote, state.clock_s)
        if evidence.loose.is_rising:
            vote = vote._replace(seconds=vote.seconds / PATIENCE)
        evidence.count(
            vote,
            self._settings,
            None if one_speed else vote.symptom.condition,
            trusted=not evidence.sensor_has_failed,
            noticing=state.judged and not state.accepting,
        )
        self._settle()

    def examine(self, *, worn: bool, condition: str | None) -> None:
        """Take one look for a bearing's impacts."""
        if not self._state.evidence.sensor_has_failed:
            self._state.evidence.worn.weigh(_WORN, 1, condition, worn)
            self._settle()

    def interrupt(self, cause: Cause, detail: str | None, *, overdue: bool) -> None:
        """No windows are coming. The state says so at once, and the alarm once they are overdue."""
        state, detail = self._state, detail and wording.storable(detail)
        self._interruption = wording.problem(cause, detail)
        self._votes.clear()
        if overdue:
            if not state.evidence.no_signal.active:
                state.signal_fault = cause, detail
            state.evidence.no_signal.force()
        self._settle()

    def end_signal(self) -> None:
        """The recording that fed this joint has ended, while others play on."""
        self._verdict = "idle", None

    def elapse(self, seconds: float, *, heard: bool = False, after_gap: bool = False) -> None:
        """`heard`: the controller has reported. `after_gap`: it may have, and gone unheard."""
        state = self._state
        state.clock_s += seconds
        state.unwatched_s += seconds
        state.stillness.wait(seconds)
        if (state.stillness.still_s or 0) < _STANDSTILL_S:
            state.unwatched_running_s += seconds
            state.unheard_s += seconds
        state.listened_s = 0.0 if heard or after_gap else state.listened_s + seconds
        if heard or self._silent_after_s is None:
            state.unheard_s = 0.0
        state.lapse = state.lapse or self._lapse()
        state.test_s = max(state.test_s - seconds, 0.0)
        if state.shelved_until:
            state.shelved_s -= seconds
            if state.shelved_s <= 0:
                self._unshelve()
        self._settle()

    # What the joint is judged by, and what it remembers.

    def resume(self, now: datetime) -> None:
        """After a restart. The wall clock may shorten a shelf, but never lengthen it."""
        state = self._state
        if state.shelved_until:
            state.shelved_s = min(state.shelved_s, (state.shelved_until - now).total_seconds())

    def change_baseline(self, conditions: Collection[str] = ()) -> None:
        """Alarms stand. If the new one has other `conditions`, any of those can clear them."""
        state = self._state
        state.course.forget_levels()
        state.acceptable = state.accepting = False
        state.evidence.changed = Cusum()
        for test in astuple(state.evidence):
            test.sums = {}
            if conditions and not any(name in conditions for name in test.shown_in):
                test.shown_in = []

    def set_bundle_fault(self, detail: str | None, *, judging: bool = False) -> None:
        """`judging`: an earlier bundle still serves, until the next restart."""
        level: Level = "warning" if judging else "alarm"
        self._state.bundle_fault = (level, wording.storable(detail)) if detail else None
        self._settle()

    def withhold_baseline(self, reason: str | None) -> None:
        self._state.baseline_withheld = reason
        self._settle()

    def lose_history(self, *, restored: bool) -> None:
        """The outputs may have missed what stands, so that is announced again."""
        if restored:
            self.note(wording.HISTORY_RESTORED)
        for alarm in list(self._state.standing.values()):
            self._announce(alarm)
        self._state.history_lost = self._state.history_lost or not restored
        self._settle()

    def note(self, message: str) -> None:
        """Something that people must be told, and need not act on."""
        kinds: tuple[AlarmKind, ...] = ("not-monitored", "test", "sensor", "changed", "gearbox")
        kind = next((kind for kind in kinds if kind not in self._state.standing), kinds[0])
        self._note(kind, wording.storable(message))

    def rename(self, former: str) -> None:
        """Outputs know an alarm by its joint's name, so each ends under one and goes on."""
        standing = list(self._state.standing.values())
        self.withdraw(f"not cured: this joint is now called {self._joint}, and the alarm goes on")
        self.note(f"this joint was called {former}, and keeps its baseline and its alarms")
        for alarm in standing:
            self._announce(alarm, joint=self._joint)

    def withdraw(self, message: str) -> None:
        """The joint has left the configuration. If it returns, its evidence raises these again."""
        for alarm in list(self._state.standing.values()):
            self._clear(alarm, message)

    def attribute(self, **fields: Any) -> None:
        """Add to the gearbox alarm what its votes cannot tell: its part, or its source."""
        alarm = self._state.standing["gearbox"]
        if (changed := replace(alarm, **fields)) != alarm:
            changed = replace(changed, message=wording.gearbox(changed))
            if alarm in self._news and not alarm.action:  # no one has heard of it yet
                self._news[self._news.index(alarm)] = self._state.standing["gearbox"] = changed
            else:
                self._announce(changed)

    # People.

    def obey(self, command: Command, user: str, now: datetime, *, learning: bool = False) -> str:
        """Returns what was done, in words."""
        state, standing = self._state, list(self._state.standing.values())
        signed: dict[str, Any] = {"action": command.action, "user": user, "reason": command.reason}
        match command.action:
            case "test":
                state.test_s = TEST_S
                self._raise(
                    "test",
                    "alarm",
                    "test",
                    wording.trouble(self._joint, "alarm", "test", None),
                    **signed,
                )
                done = f"raised a test alarm for {TEST_S:g} s"
            case "acknowledge":
                if not standing:
                    raise InputError(f"{self._joint} has no alarm, so there is none to acknowledge")
                state.test_s, state.history_lost = 0.0, False
                for alarm in standing:
                    self._announce(alarm, acknowledged=True, active=alarm.kind != "test", **signed)
                done = f"acknowledged: {', '.join(alarm.kind for alarm in standing)}"
            case "shelve":
                until = command.until
                if not (until and 0 < (until - now).total_seconds() <= _LONGEST_SHELF_S):
                    days = _LONGEST_SHELF_S // DAY_S
                    raise InputError(f"set --until to a time within the next {days} days")
                state.shelved_until, state.shelved_s = until, (until - now).total_seconds()
                self._change_all("no alarm stands; any that comes will be shelved", **signed)
                done = f"shelved until {until:%Y-%m-%d %H:%M} UTC"
            case "unshelve":
                if not state.shelved_until:
                    raise InputError(f"{self._joint} is not shelved, so there is nothing to undo")
                self._unshelve(**signed)
                done = "no longer shelved"
            case "accept":
                done = self._accept(learning=learning, **signed)
            case "relearn":
                former = state.course.symptom if state.evidence.shows_damage else None
                if changed := state.standing.get("changed"):
                    self._clear(changed, wording.RELEARNING, **signed)
                if gearbox := state.standing.get("gearbox"):
                    self._clear(gearbox, wording.RELEARNING, **signed)
                else:
                    self._note("gearbox", wording.RELEARNING, **signed)
                # What it says of the gearbox and the mounting no longer counts.
                old = state.evidence
                state.evidence = replace(
                    Evidence(), no_signal=old.no_signal, no_vibration=old.no_vibration
                )
                old.no_vibration.shown_in = []
                state.course, state.baseline_withheld = Course(before_relearning=former), None
                self.change_baseline()
                self._votes.clear()
                self._verdict = "learning", None
                done = "learning a new baseline"
        self._settle()
        return done

    def _accept(self, *, learning: bool, **signed: Any) -> str:
        """While a joint learns, its coarse watch may take a job that is new to it for damage."""
        state, evidence = self._state, self._state.evidence
        if evidence.shows_damage and not learning:
            raise InputError(
                f"{self._joint} shows damage, which must not become part of its baseline: "
                "inspect it, and once it is sound, run 'gearsift alarm relearn'"
            )
        if not (evidence.shows_damage if learning else state.acceptable):
            why = "is still learning" if learning else "has no change that is not in its baseline"
            raise InputError(f"{self._joint} {why}, so there is nothing to accept")
        kind: AlarmKind = "gearbox" if learning else "changed"
        if standing := state.standing.get(kind):
            self._clear(standing, wording.ACCEPTED, **signed)
        else:
            self._note(kind, wording.ACCEPTED, **signed)
        for name in (*Tally.__struct_fields__, "unrecognised"):
            setattr(evidence, name, Cusum())
        state.accepting = not learning
        return "this way of working is being added to its baseline"

    def _unshelve(self, **signed: Any) -> None:
        self._state.shelved_until = None
        self._change_all("no longer shelved, and no alarm stands", acknowledged=False, **signed)

    def _change_all(self, otherwise: str, **changes: Any) -> None:
        for alarm in list(self._state.standing.values()):
            self._announce(alarm, **changes)
        if not self._state.standing:
            self._note("gearbox", otherwise, **changes)

    # Timers and the state that is shown.

    def _lapse(self) -> Cause | None:
        state, settings = self._state, self._settings
        # A report may have come during a gap, so the controller first gets time to repeat it.
        listened = state.listened_s > settings.sensor_after_s
        if self._silent_after_s and state.unheard_s > self._silent_after_s and listened:
            return "controller-silent"
        if state.unwatched_running_s > settings.longest_unjudged_s:
            return "unjudged"
        if state.unwatched_s > max(settings.longest_standstill_s, settings.longest_unjudged_s):
            return "standstill"
        return None

    def _show(self, vote: tuple[State, str | None], seconds: float) -> None:
        """Faults of different classes vote together, so that they cannot lose by splitting."""
        self._votes[vote] += 1
        self._voted_s += seconds
        if self._voted_s < _VOTE_S and not self._interruption and self._verdict[0] != "starting":
            return
        states: Counter[State] = Counter()
        for (state, _), count in self._votes.items():
            states[state] += count
        commonest = states.most_common(1)[0][0]
        self._verdict = next(each for each, _ in self._votes.most_common() if each[0] == commonest)
        self._votes.clear()
        self._voted_s, self._interruption = 0.0, None

    # From the evidence to the alarms.

    def _settle(self) -> None:
        """Where several causes hold at once, the first that is listed is the one announced."""
        state, evidence = self._state, self._state.evidence
        if evidence.sustained.active:
            self._raise_gearbox("alarm", "sustained")
        elif evidence.drift.active:
            self._raise_gearbox("warning", "drift")
        elif evidence.recurring.active:
            self._raise_gearbox("warning", "recurring")
        elif evidence.worn.active:
            self._raise_gearbox("warning", "worn")
        elif "gearbox" in state.standing:
            self._clear(state.standing["gearbox"], "the vibration is healthy again")

        self._hold_changed()
        self._hold("sensor", self._sensor_fault())
        self._hold("not-monitored", self._lack_of_watch())
        self._hold("test", ("alarm", "test", None) if state.test_s else None)

    def _sensor_fault(self) -> tuple[Level, Cause, str | None] | None:
        state, evidence = self._state, self._state.evidence
        if state.bundle_fault and state.bundle_fault[0] == "alarm":
            return "alarm", "bundle", state.bundle_fault[1]
        if evidence.no_signal.active:
            return "alarm", *state.signal_fault
        if evidence.no_vibration.active:
            return "alarm", "no-vibration", None
        if evidence.loose.active:
            return "alarm", "loose", None
        return ("warning", "bundle", state.bundle_fault[1]) if state.bundle_fault else None

    def _lack_of_watch(self) -> tuple[Level, Cause, str | None] | None:
        state = self._state
        if state.baseline_withheld:
            return "alarm", "no-baseline", state.baseline_withheld
        if state.history_lost:
            return "alarm", "history-lost", None
        if state.evidence.unrecognised.active:
            return "alarm", "unrecognised", None
        if state.lapse:
            seconds = state.unheard_s if state.lapse == "controller-silent" else state.unwatched_s
            return "alarm", state.lapse, wording.duration(seconds)
        return None

    def _hold(self, kind: AlarmKind, wanted: tuple[Level, Cause, str | None] | None) -> None:
        before = self._state.standing.get(kind)
        if wanted and not (before and (before.level, before.cause) == wanted[:2]):
            self._raise(kind, *wanted[:2], wording.trouble(self._joint, *wanted))
        elif before and not wanted:
            self._clear(before, wording.cured(kind, before.cause))

    def _hold_changed(self) -> None:
        state, evidence = self._state, self._state.evidence
        before, change = state.standing.get("changed"), state.course.change
        if evidence.changed.active and not before:
            cause: Cause = "unlearned-speed" if change.unlearned_speed else "different"
            fields = {"bands": change.bands, "condition": change.condition}
            self._raise("changed", "warning", cause, wording.changed(self._joint, cause), **fields)
            state.changes, state.acceptable = state.changes + 1, True
        elif before and not evidence.changed.active:
            self._clear(before, wording.DAMAGE_NOW if evidence.shows_damage else wording.AS_LEARNED)
        if evidence.shows_damage:
            state.acceptable = state.accepting = False
        elif evidence.unrecognised.active and not state.acceptable:
            state.changes, state.acceptable = state.changes + 1, True

    def _raise_gearbox(self, level: Level, cause: Cause) -> None:
        state, before = self._state, self._state.standing.get("gearbox")
        # New damage must not hide behind a warning of wear that was there from the start.
        if before and before.level == level and (before.cause == "worn") == (cause == "worn"):
            return
        symptom = Symptom() if cause == "worn" else state.course.symptom
        milder = cause == "worn" or (before and (before.level, level) == ("alarm", "warning"))
        eased = before if milder else None
        onset = None if cause == "worn" else state.course.onset
        onset = (before and before.onset) or onset  # an incident has one
        alarm = Alarm(
            joint=self._joint,
            kind="gearbox",
            active=True,
            incident=before.incident if before else 0,
            level=level,
            cause="impacts" if cause == "drift" and symptom.impacts_hz else cause,
            onset=onset,
            acknowledged=bool(eased and eased.acknowledged),
            label=symptom.label,
            bands=symptom.bands,
            condition=symptom.condition,
            excess_db=symptom.excess_db,
            impacts_hz=symptom.impacts_hz,
            message="",
        )
        self._announce(alarm, message=wording.gearbox(alarm))
        self._raised.add("gearbox")

    def _raise(
        self, kind: AlarmKind, level: Level, cause: Cause, message: str, **changes: Any
    ) -> None:
        before = self._state.standing.get(kind)
        alarm = Alarm(joint=self._joint, kind=kind, active=True, level=level, message=message)
        self._announce(alarm, cause=cause, incident=before.incident if before else 0, **changes)
        self._raised.add(kind)

    def _clear(self, alarm: Alarm, message: str, **changes: Any) -> None:
        kept = {name: getattr(alarm, name) for name in ("incident", "level", "cause")}
        cleared = Alarm(joint=alarm.joint, kind=alarm.kind, active=False, message=message, **kept)
        self._announce(cleared, **changes)

    def _note(self, kind: AlarmKind, message: str, **changes: Any) -> None:
        """An event for the log. It must not pass for the end of an alarm that stands."""
        if kind not in self._state.standing:
            note = Alarm(joint=self._joint, kind=kind, active=False, message=message)
            self._announce(note, **changes)

    def _announce(self, alarm: Alarm, **changes: Any) -> None:
        unsigned = dict.fromkeys(("action", "user", "reason"))
        alarm = replace(alarm, shelved_until=self._state.shelved_until, **unsigned | changes)
        if alarm.active:
            self._state.standing[alarm.kind] = alarm
        else:
            self._state.standing.pop(alarm.kind, None)
        self._news.append(alarm)
