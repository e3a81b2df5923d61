"""One joint, from its blocks to its events: cut, judged or learned from, and told to its alarms."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.events import Alarm, Event, JointStatus, Judged, StateChange, Waveform
from gearsift.edge.core.results import Result
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import SENSOR_FAULTS, Quality, window_power
from gearsift.edge.dsp.steadiness import Steadiness
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.edge.model.grading.pools import Pools
from gearsift.edge.model.grading.votes import Vote
from gearsift.edge.monitor.alarms import AlarmMachine, Seen, state_of
from gearsift.edge.monitor.coarse import CoarseWatch
from gearsift.edge.monitor.intake import DelayLine, Intake
from gearsift.edge.monitor.learning import Learning, NewWay
from gearsift.edge.monitor.parts import PartWatch
from gearsift.edge.monitor.settings import AlarmSettings, JointConfig
from gearsift.edge.monitor.state import Checkpoint, JointState, SaveSchedule
from gearsift.edge.monitor.statistics import Statistics

_BEFORE_S, _AFTER_S = 2.0, 1.0  # of the waveform around an alarm
_CHECKPOINT_S = 600.0
_CHECKPOINT_SUSPICION = 0.1  # so little of an alarm's evidence is lost to a power cut
_DEAD_SHARE = 0.25  # of the idle level: 26 dB below running, less than a neighbour transmits
_ABOVE_ITS_WORK = 3  # times the loudest window that was learned from
_SEEN_AS = {
    "stuck": Seen.STUCK,
    "repeating": Seen.REPEATING,
    "no-vibration": Seen.NO_VIBRATION,
}
_UNUSABLE = {quality: _SEEN_AS[fault] for quality, fault in SENSOR_FAULTS.items()}


class Now(NamedTuple):
    clock_s: float  # the gateway's monotonic clock
    utc: datetime  # only for people, as it may jump


class Joint:
    """It is judged by its `diagnoser`, or else feeds its `learning`, or else only keeps time."""

    def __init__(
        self,
        config: JointConfig,
        settings: AlarmSettings,
        summary_s: float,
        state: JointState,
        track: Track | None,
        now: Now,
    ) -> None:
        self.name, self.config, self.state, self.track = config.name, config, state, track
        silent_after_s = track.settings.silent_after_s if track else None
        self.alarms = AlarmMachine(self.name, state.alarms, settings, silent_after_s)
        self.alarms.resume(now.utc)
        self.intake = Intake(config, track, _BEFORE_S + _AFTER_S)
        self.statistics = Statistics(self.name, now.clock_s)
        self.diagnoser: Diagnoser | None = None
        self.learning: Learning | None = None
        self.is_learning = False  # even before the first samples show what `learning` must take
        self.coarse: CoarseWatch | None = None  # while it learns
        self.new_way: NewWay | None = None  # since its latest `changed` notice
        self.loudest_rms = 0.0  # while it learned its baseline, if that is known
        self.others_run = False  # most of the robot's other joints do
        self.origin_s = 0.0  # where the source's own time line starts, for the windows' results
        self.first_cut_s: float | None = None  # where the latest call's first window ended

        self._delay, self._steadiness = DelayLine(config, track), Steadiness()
        self._summary_s, self._schedule = summary_s, SaveSchedule(_CHECKPOINT_S)
        self._signal_s: float | None = None  # how far its time has come, on the blocks' clock
        self._reports = 0
        self._shown: tuple[str, str | None] = ("starting", None)
        self._pools: Pools | None = None
        self._longest_vote_s = settings.longest_vote_s
        machine = config.machine
        self._parts = PartWatch(machine, self.alarms, self.intake, track) if machine else None
        self._results: list[Result] = []
        self._raised: list[tuple[int, float]] = []  # events whose waveform is not yet complete
        self._waveforms: list[Waveform] = []
        self._checkpoint_due, self._saved_suspicion = True, 0.0

    @property
    def signal(self) -> SignalSpec | None:
        holder = self.diagnoser or self.learning
        return holder.signal if holder else None

    @property
    def bundle_id(self) -> str | None:
        return self.diagnoser.bundle_id if self.diagnoser else None

    def judge_by(self, diagnoser: Diagnoser | None, *, learning: bool = False) -> None:
        before, self.diagnoser, self.is_learning = self.bundle_id, diagnoser, learning
        self.learning, self.coarse = (self.learning, self.coarse) if learning else (None, None)
        if self.bundle_id != before or not self._pools:
            self._pools = diagnoser.pools(longest_s=self._longest_vote_s) if diagnoser else None
            self.statistics.latest.clear()
        if diagnoser and self.bundle_id != self.state.judged_by:
            if self.state.judged_by:
                self.alarms.change_baseline(diagnoser.conditions)
            self.state.judged_by, self.state.idle_rms = self.bundle_id, diagnoser.idle_rms
        self._checkpoint_due = True

    def receive(self, source: SignalInfo, block: Block) -> None:
        """The block's times are on the gateway's clock."""
        if self._signal_s is None:
            self.advance(block.start_s)
        try:
            self._delay.add(source, block)
        finally:
            self.advance(block.start_s + block.seconds(source), after_gap=block.after_gap)

    def advance(self, to_s: float, *, after_gap: bool = False) -> None:
        """Time has come so far, with or without samples."""
        from_s = to_s if self._signal_s is None else self._signal_s
        after_gap = after_gap or self._signal_s is None
        seconds, self._signal_s = max(to_s - from_s, 0), max(to_s, from_s)
        before, self._reports = self._reports, self.track.reports if self.track else 0
        self.alarms.elapse(seconds, heard=self._reports != before, after_gap=after_gap)
        if self._schedule.is_due_after(seconds):
            self._checkpoint_due = True
        self.first_cut_s = None
        self._cut(self._delay.release(to_s))

    def finish(self) -> None:
        """No more samples will come."""
        self._cut(self._delay.release())
        self.keep_waveforms(at_once=True)
        if signal := self.signal:
            self._examine(self.intake.flush(signal), signal)
        self._count(self._pools.flush() if self._pools else [])
        self._checkpoint_due = True

    def keep_waveforms(self, *, at_once: bool) -> None:
        """Those that are complete; or with `at_once`, all as far as they go."""
        intake = self.intake
        while self._raised and (at_once or intake.end_s >= self._raised[0][1] + _AFTER_S):
            alarm_id, raised_s = self._raised.pop(0)
            if intake.info and (kept := intake.since(raised_s - _BEFORE_S)):
                samples, alarm_s = kept.samples.astype(np.float32), raised_s - kept.start_s
                self._waveforms.append(Waveform(alarm_id, intake.info, samples, alarm_s))

    def take_events(
        self, ids: Iterator[int], now: Now, *, summarize: bool = False
    ) -> Iterator[Event | Checkpoint]:
        """All that has happened since the last call. `ids` numbers the gateway's alarm events."""
        if self._results:
            for result in self._results:
                result.time, result.start_s = now.utc, round(result.start_s - self.origin_s, 6)
            yield Judged(self._results)
            self._results = []
        suspicion = self.alarms.suspicion
        grown = suspicion > self._saved_suspicion + _CHECKPOINT_SUSPICION
        if self.alarms.has_news or self._checkpoint_due or grown:
            self._checkpoint_due, self._saved_suspicion = False, suspicion
            yield Checkpoint.of(self.state, self._take_alarms(ids, now))
        if (shown := self.alarms.shown(learning=self.is_learning)) != self._shown:
            self._shown = shown
            yield StateChange(time=now.utc, joint=self.name, state=shown[0], label=shown[1])
        while self._waveforms:
            yield self._waveforms.pop(0)
        if summarize or self.statistics.span_s(now.clock_s) >= self._summary_s:
            yield self.statistics.summarize(now.clock_s, now.utc, self.bundle_id)

    def status(self, data_age_s: float | None) -> JointStatus:
        statistics, state, signal = self.statistics, self.state.alarms, self.signal
        latency_ms, analysis_ms = statistics.timings_ms()
        novelty, bands = statistics.recent_novelty()
        standing, (shown, label) = state.standing, self.alarms.shown(learning=self.is_learning)
        condition = self.track.condition_at(self._signal_s or 0) if self.track else None
        return JointStatus(
            joint=self.name,
            state=shown,
            grade=self.alarms.grade,
            label=label,
            labels=self.diagnoser.labels if self.diagnoser else (),
            gearbox_alarm="gearbox" in standing and standing["gearbox"].level == "alarm",
            gearbox_warning="gearbox" in standing,
            changed_notice="changed" in standing,
            sensor_alarm="sensor" in standing,
            not_monitored_alarm="not-monitored" in standing,
            test_alarm="test" in standing,
            acknowledged=bool(standing) and all(each.acknowledged for each in standing.values()),
            shelved_until=state.shelved_until,
            learned=self.learning.share if self.learning else 0.0 if self.is_learning else None,
            bundle=self.bundle_id,
            problem=self.alarms.problem,
            data_age_s=None if data_age_s is None else round(data_age_s, 3),
            judged_age_s=round(state.unwatched_s, 3) if state.judged else None,
            novelty=novelty,
            bands=bands,
            latency_ms=latency_ms,
            analysis_ms=analysis_ms,
            budget_ms=round(1000 * signal.window_s, 3) if signal else 0.0,
            rate_hz=round(self.intake.info.rate, 2) if self.intake.info else None,
            rpm=condition.rpm if condition else None,
            windows=statistics.windows,
            lost_samples=statistics.lost_samples,
            dropped_samples=statistics.dropped_samples,
        )

    def _take_alarms(self, ids: Iterator[int], now: Now) -> list[Alarm]:
        if self._parts and "gearbox" in self.alarms.raised:
            self._parts.name_part(self.coarse.pools if self.coarse else self._pools)
        kinds = self.alarms.raised & {"gearbox", "sensor"}
        alarms = self.alarms.take(ids, now.utc, self.bundle_id)
        for kind in kinds:
            self._raised.append((self.state.alarms.standing[kind].id, self.intake.end_s))
        return alarms

    def _cut(self, blocks: Iterable[tuple[SignalInfo, Block]]) -> None:
        for source, block in blocks:
            self.keep_waveforms(at_once=block.after_gap)
            if signal := self.signal:
                self._examine(self.intake.push(source, block, signal), signal)

    def _examine(self, batches: Iterable[Windows], signal: SignalSpec) -> None:
        seconds, diagnoser = signal.window_s, self.diagnoser
        for windows in batches:
            self.first_cut_s = self.first_cut_s or windows.start_s[0] + seconds
            if self.track and windows.routines is None:
                self._pass_over(windows, seconds)
            elif self.learning:
                self._learn(self.learning, windows, seconds)
            elif diagnoser and diagnoser.steady_only and not self.track:
                # A standing joint goes through too, to be called idle, and so does a burst.
                rms = np.sqrt(window_power(windows.samples))
                burst_rms = max(diagnoser.burst_rms, _ABOVE_ITS_WORK * self.loudest_rms)
                telling = self._steadiness(windows) | (rms < diagnoser.idle_rms) | (rms > burst_rms)
                for run, wanted in windows.runs(telling.tolist()):
                    if wanted:
                        self._judge(diagnoser, run, seconds)
                    else:
                        self._pass_over(run, seconds)
            elif diagnoser:
                self._judge(diagnoser, windows, seconds)

    def _pass_over(self, windows: Windows, seconds: float) -> None:
        """The sensor is watched even while the gearbox is not."""
        holder = self.diagnoser or (self.learning and self.learning.learner)
        standstill_rms = holder.standstill_rms if holder and self.track else 0.0
        for quality in windows.qualities(standstill_rms):
            unusable = _UNUSABLE.get(quality)
            seen = Seen.STANDSTILL if quality is Quality.IDLE else Seen.UNSTEADY
            self._observe(unusable or seen, seconds)

    def _learn(self, learning: Learning, windows: Windows, seconds: float) -> None:
        dead = window_power(windows.samples) < _dead_power(self.state.idle_rms)
        for run, is_dead in windows.runs(dead.tolist()):
            runs = []
            qualities = (
                run.qualities(0) if is_dead else learning.add(run, self._sound(learning, run))
            )
            for quality in qualities:
                if quality in _UNUSABLE:
                    seen = _UNUSABLE[quality]
                elif quality is Quality.IDLE or (is_dead and self.track):
                    seen = Seen.NO_VIBRATION
                elif is_dead:
                    seen = Seen.LEFT_BEHIND if self.others_run else Seen.STANDSTILL
                else:  # learning that cannot end must not pass for watching
                    seen = Seen.UNSTEADY if learning.overdue else Seen.LEARNED
                self._observe(seen, seconds, steady=bool(self.track))
                runs.append(seen in (Seen.LEARNED, Seen.UNSTEADY))
            if self._parts:
                self._parts.follow(run, runs, seconds)
                self._parts.look(self.coarse.pools if self.coarse else None, learning=True)

    def _sound(self, learning: Learning, windows: Windows) -> list[bool]:
        """Which windows may be learned, once the coarse watch has seen them."""
        evidence, judged = self.state.alarms.evidence, [False] * len(windows.start_s)
        if self.coarse:
            was_damaged, (votes, judged) = evidence.shows_damage, self.coarse(windows)
            self._count(votes)
            if evidence.shows_damage and not was_damaged:
                learning.roll_back()
        return [
            not (evidence.suspects_damage if each else evidence.shows_damage) for each in judged
        ]

    def _judge(self, diagnoser: Diagnoser, windows: Windows, seconds: float) -> None:
        results, signatures = diagnoser.examine(windows, self.name)
        self._results += results
        voting, unlearned = [], []
        for result, power in zip(results, window_power(windows.samples).tolist(), strict=True):
            if (seen := self._seen(diagnoser, result, power)) is Seen.JUDGED:
                self.statistics.add_judged(result, power)
            found_steady = diagnoser.steady_only and power < diagnoser.burst_rms**2
            steady = bool(self.track) or found_steady
            voting.append(self._observe(seen, seconds, result, steady=steady))
            unlearned.append(seen in (Seen.UNSTEADY, Seen.UNRECOGNISED))
        assert self._pools
        self._count(votes := self._pools.add(windows, results, signatures, voting))
        if self.new_way and self.alarms.is_gathering and not any(v.is_damage for v in votes):
            self.new_way.add(windows, np.logical_or(voting, unlearned).tolist())
        if self._parts:
            self._parts.follow(windows, voting, seconds)
            self._parts.look(self._pools, learning=False)

    def _count(self, votes: list[Vote]) -> None:
        for vote in votes:
            self.alarms.count(vote, one_speed=bool(self.config.rpm))

    def _seen(self, diagnoser: Diagnoser, result: Result, power: float) -> Seen:
        """What a verdict means for this joint, given what else is known of its motion."""
        if result.sensor_fault:
            return _SEEN_AS[result.sensor_fault]
        if result.verdict == "idle":
            dead = not self.track and power < _dead_power(diagnoser.idle_rms)
            return Seen.LEFT_BEHIND if dead and self.others_run else Seen.STANDSTILL
        if result.verdict != "unknown":
            return Seen.JUDGED
        if self.track:  # where the speed varies, a new one is no sign of a fault
            return Seen.UNSTEADY if result.unlearned_speed else Seen.JUDGED
        if diagnoser.steady_only and result.unlearned_speed:
            return Seen.UNRECOGNISED
        return Seen.STANDSTILL if diagnoser.stands(result, power) else Seen.JUDGED

    def _observe(
        self, seen: Seen, seconds: float, result: Result | None = None, *, steady: bool = False
    ) -> bool:
        state, label = state_of(seen, result)
        learning = self.is_learning and state != "sensor-fault"
        self.statistics.add("learning" if learning else state, label, seconds)
        one_speed = bool(self.config.rpm)
        return self.alarms.observe(seen, seconds, result, steady=steady, one_speed=one_speed)


def _dead_power(idle_rms: float) -> float:
    return (_DEAD_SHARE * idle_rms) ** 2
