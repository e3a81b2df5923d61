"""The alarm state machine. Everything that can raise, change or clear an alarm is in this file.

Inputs change the evidence and the timers in an `AlarmState`. `_settle` then works out from those
alone which alarms should stand, and announces the difference. So no rule can undo another's alarm,
and a machine that is restarted from its state goes on as if it had never stopped.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from enum import Enum, auto
from typing import Any, Literal

from msgspec.structs import astuple, replace

from gearsift.edge.core.arrays import median
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, AlarmKind, Cause, Command, Level, State
from gearsift.edge.core.results import Result
from gearsift.edge.model.novelty.baseline import PLAIN_NOVELTY
from gearsift.edge.monitor import wording
from gearsift.edge.monitor.cusum import Rule
from gearsift.edge.monitor.settings import DAY_S, AlarmSettings
from gearsift.edge.monitor.state import TEST_S, AlarmState, Evidence, Symptom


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

_ALARM_DRIFT = 1.4  # a warning takes 1
_HEAVY, _LIGHT = 4.0, 0.25  # the weights of a window that leaves no doubt, and of a quieter one
_PLAIN_CONFIDENCE, _QUIETER_DB = 0.95, -1.5
_PATIENCE = 5  # times as long, for weaker evidence; more than _HEAVY, so one burst is never enough
_UNRECOGNISED = Rule(120, 0.8, 30, 0.8)  # so a joint must be recognised a fifth of the time

_STOPPED_S, _STIRRING_S = 2.0, 0.5  # after so long a stop, so brief a noise is no running
_FADING_DB = 2.0  # from one window to the next: a knock that rings out
_STANDSTILL_S = 30.0  # a shorter stop is part of the work
_STEP = 0.6  # of severity, within a few windows of one condition,
_STEP_WITHIN_S = DAY_S / 2  # which may lie a shift apart
_STEP_LASTS_S = 60.0
_SEVERITIES, _SYMPTOMS = 8, 16  # windows remembered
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
        raising, clearing = settings.raise_after_s, settings.clear_after_s
        share, sensor_s = settings.tolerated_share, settings.sensor_after_s
        self._sustained = Rule(raising, share, clearing, share / 4)
        self._drift = Rule(raising, share, clearing, share / 2)
        self._recurring = Rule(_PATIENCE * raising, share / 4, clearing, share / 4, weighted=True)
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
    def symptom(self) -> Symptom:
        """Of the latest windows that looked wrong, the strongest of the commonest kind."""
        latest = self._state.symptoms[::-1]
        return max(
            latest,
            key=lambda one: (sum(map(one.shows_in, latest)), one.added_rms),
            default=Symptom(),
        )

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
        if self._interruption or ("sensor" in standing and standing["sensor"].level == "alarm"):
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
    ) -> None:
        """Take one window. `steady`: the controller, or its even level, shows that the joint runs.

        With `one_speed` the joint can never return to another condition, such as that of a wrong
        `rpm`, so this window speaks for them all.
        """
        state, evidence = self._state, self._state.evidence
        if self._is_a_knock(seen, seconds, result, steady=steady):
            seen = Seen.STANDSTILL
        fault = _SIGNAL_FAULTS.get(seen)
        if fault and not evidence.no_signal.active:
            state.signal_fault = fault, None
        evidence.no_signal.weigh(self._sensor, seconds, None, bool(fault))
        condition = result.condition if result and not one_speed else None
        if seen is Seen.NO_VIBRATION:
            evidence.no_vibration.weigh(self._sensor, seconds, condition, 1)
        elif seen is Seen.LEFT_BEHIND:
            evidence.no_vibration.weigh(self._sensor, seconds / _PATIENCE, None, 1)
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
                self._judge(result, seconds, condition)
        self._vote(state_of(seen, result), seconds)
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
        if state.still_s is not None:
            state.still_s += seconds
        if (state.still_s or 0) < _STANDSTILL_S:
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
        state.severities, state.stepped_s, state.seen_healthy = {}, 0.0, False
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
        kinds: tuple[AlarmKind, ...] = ("not-monitored", "test", "sensor", "gearbox")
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
        """Add to the gearbox alarm what its windows cannot tell: `findings`, `transmitted_from`."""
        alarm = self._state.standing["gearbox"]
        if (changed := replace(alarm, **fields)) != alarm:
            changed = replace(changed, message=wording.gearbox(changed))
            if alarm in self._news and not alarm.action:  # no one has heard of it yet
                self._news[self._news.index(alarm)] = self._state.standing["gearbox"] = changed
            else:
                self._announce(changed)

    # People.

    def obey(self, command: Command, user: str, now: datetime) -> str:
        """Returns what was done, in words."""
        state, standing = self._state, list(self._state.standing.values())
        signed: dict[str, Any] = {"action": command.action, "user": user, "reason": command.reason}
        match command.action:
            case "test":
                state.test_s = TEST_S
                self._raise("test", "alarm", "test", wording.TEST, **signed)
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
            case "relearn":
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
                state.symptoms, state.baseline_withheld = [], None
                self.change_baseline()
                self._votes.clear()
                self._verdict = "learning", None
                done = "learning a new baseline"
        self._settle()
        return done

    def _unshelve(self, **signed: Any) -> None:
        self._state.shelved_until = None
        self._change_all("no longer shelved, and no alarm stands", acknowledged=False, **signed)

    def _change_all(self, otherwise: str, **changes: Any) -> None:
        for alarm in list(self._state.standing.values()):
            self._announce(alarm, **changes)
        if not self._state.standing:
            self._note("gearbox", otherwise, **changes)

    # Evidence.

    def _is_a_knock(
        self, seen: Seen, seconds: float, result: Result | None, *, steady: bool
    ) -> bool:
        """Follow the joint's stops. Nothing sound opposes a knock there, so a weekend's add up."""
        state = self._state
        if seen in (Seen.STANDSTILL, Seen.LEFT_BEHIND):
            state.still_s, state.stirring_s, state.stirring_db = state.still_s or 0.0, 0.0, None
        elif state.still_s is not None:
            before, level = state.stirring_db, result.level_db if result else None
            if before is None or level is None or level > before - _FADING_DB:
                state.stirring_s += seconds
            state.stirring_db = level
            sound = result is not None and result.verdict == "healthy"
            if not (
                steady or sound or state.still_s < _STOPPED_S or state.stirring_s > _STIRRING_S
            ):
                return seen is Seen.JUDGED
            state.still_s = None
        return False

    def _judge(self, result: Result, seconds: float, condition: str | None) -> None:
        evidence = self._state.evidence
        evidence.loose.weigh(self._sensor, seconds, condition, result.muffled)
        if result.muffled or evidence.loose.active:
            return
        weight, drift = _weight(result), result.drift or 0
        self._remember(result, seconds, doubted=bool(weight) or drift > 1)
        # A sensor in doubt cannot show health. It slows damage down, so that its own alarm comes
        # first if it is loose, but never discards any: that would let muffled pauses hide a fault.
        if evidence.loose.is_rising:
            seconds /= _PATIENCE
        trusted = not evidence.sensor_has_failed
        for test, rule, its_weight in (
            (evidence.sustained, self._sustained, weight or drift > _ALARM_DRIFT),
            (evidence.drift, self._drift, weight or drift > 1),
            (evidence.recurring, self._recurring, weight),
        ):
            if its_weight or trusted or not test.active:
                test.weigh(rule, seconds, condition, its_weight)

    def _remember(self, result: Result, seconds: float, *, doubted: bool) -> None:
        """Keep what an alarm would say: what changed, and whether it came in a step."""
        state = self._state
        if doubted:
            _, label = state_of(Seen.JUDGED, result)
            added_rms, unlearned = result.added_rms or 0.0, result.unlearned_speed
            state.symptoms.append(
                Symptom(label, result.bands, added_rms, result.condition, unlearned)
            )
            del state.symptoms[:-_SYMPTOMS]
        if result.novelty is None:
            return
        state.stepped_s = max(state.stepped_s - seconds, 0.0)
        severity = _ALARM_DRIFT * result.novelty
        if result.drift is not None and result.novelty < PLAIN_NOVELTY:
            severity = result.drift
        latest = state.severities.setdefault(result.condition or "", [])
        latest.append((int(state.clock_s), round(severity, 2)))
        del latest[:-_SEVERITIES]
        if len(latest) == _SEVERITIES and not doubted:
            state.seen_healthy = True
        elif len(latest) == _SEVERITIES:
            times, values = zip(*latest, strict=True)
            quick = times[-1] - times[3] <= _STEP_WITHIN_S
            if quick and median(values[-3:]) - max(values[:4]) > _STEP:
                state.stepped_s = _STEP_LASTS_S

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

    def _vote(self, vote: tuple[State, str | None], seconds: float) -> None:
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
        elif "gearbox" in state.standing:
            self._clear(state.standing["gearbox"], "the vibration is healthy again")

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
            self._raise(kind, *wanted[:2], wording.trouble(*wanted))
        elif before and not wanted:
            self._clear(before, wording.cured(kind, before.cause))

    def _raise_gearbox(self, level: Level, cause: Cause) -> None:
        state, before = self._state, self._state.standing.get("gearbox")
        if before and before.level == level:
            # Damage must not hide behind the alarm for a wrong speed, once that is corrected.
            wrong_speed = (each.unlearned_speed for each in state.symptoms)
            if before.cause != "unlearned-speed" or any(wrong_speed):
                return
        labels = Counter(each.label for each in state.symptoms).most_common(1)
        symptom = self.symptom
        eased = before if before and (before.level, level) == ("alarm", "warning") else None
        onset: Literal["sudden", "gradual"] | None
        onset = "sudden" if state.stepped_s else "gradual" if state.seen_healthy else None
        alarm = Alarm(
            joint=self._joint,
            kind="gearbox",
            active=True,
            incident=before.incident if before else 0,
            level=level,
            cause="unlearned-speed" if symptom.unlearned_speed else cause,
            onset=eased.onset if eased else onset,
            acknowledged=bool(eased and eased.acknowledged),
            label=labels[0][0] if labels else None,
            bands=symptom.bands,
            condition=symptom.condition,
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


def _weight(result: Result) -> float:
    """Damage adds vibration, whereas a window that is caught stopping or starting lacks some."""
    if result.verdict == "healthy":
        return 0.0
    if result.verdict == "fault" and (result.type_confidence or 0) >= _PLAIN_CONFIDENCE:
        return _HEAVY
    if (result.level_db or 0) < _QUIETER_DB:
        return _LIGHT
    return _HEAVY if (result.novelty or 0) >= PLAIN_NOVELTY else 1.0
