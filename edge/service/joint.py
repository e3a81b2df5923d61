"""One joint's parts, wired together and kept on one clock."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, Event, JointStatus
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.windows import Windows, too_short
from gearsift.edge.service.alarming import wording
from gearsift.edge.service.alarming.alarms import Alarms
from gearsift.edge.service.alarming.coverage import Coverage
from gearsift.edge.service.alarming.suspects import with_findings
from gearsift.edge.service.alarming.waveforms import KEPT_S, Waveforms
from gearsift.edge.service.config import JointConfig, Tables
from gearsift.edge.service.intake.feed import Feed
from gearsift.edge.service.intake.gate import Gate
from gearsift.edge.service.intake.inbox import Delivery
from gearsift.edge.service.intake.tap import Tap
from gearsift.edge.service.judging.course import outweighs
from gearsift.edge.service.judging.examiner import Examiner
from gearsift.edge.service.judging.judgement import Judgement
from gearsift.edge.service.judging.tally import Tally
from gearsift.edge.service.memory.ledger import LedgerFile
from gearsift.edge.service.memory.model import Model
from gearsift.edge.service.sockets.control import Command

_SAVE_EVERY_S = 600.0

log = logging.getLogger(__name__)


class Joint:
    """Used by the analysis thread alone.

    Its clock is the source's time line, carried on by the monotonic clock while no samples come.
    """

    def __init__(
        self,
        config: JointConfig,
        tables: Tables,
        model: Model,
        ledger: LedgerFile,
        in_force: Iterable[Alarm],
        emit: Callable[[Event], None],
        neighbours: Sequence["Joint"] = (),
    ) -> None:
        self.config, self.model, name = config, model, config.name
        self._tables, self._ledger, self._emit, self._neighbours = tables, ledger, emit, neighbours
        self.gate, self.tap = Gate(config, tables.motion), Tap(config, keep_s=KEPT_S)
        self._waveforms = Waveforms(name, self.tap, emit)
        self._alarms = alarms = Alarms(name, in_force, ledger.entries, self._announce)
        alarms.bundle = model.bundle_id
        shown_in = ledger.entries.shown_in
        self._judgement = Judgement(name, tables.alarm, alarms, shown_in, emit, self._complete)
        self._coverage = Coverage(tables, self.gate.motion, ledger.entries, alarms)
        self._tally = Tally(name, time.monotonic())
        self._examiner = Examiner(name, self.gate, model, self._coverage, self._tally, emit)
        self._now_s = self._end_s = 0.0  # the clock, and where the latest block ended
        self._save_due_s = 0.0
        self._clock_shift = time.monotonic()  # from the time line to the monotonic clock
        self._unused_s = 0.0  # of signal since the latest window
        self._failure: str | None = None
        self._data_at: float | None = None
        self._window_at: float | None = None

    @property
    def _window_s(self) -> float:
        return signal.window_s if (signal := self.model.signal) else 0.0

    def receive(self, delivery: Delivery) -> None:
        block, info = delivery.block, delivery.info
        before_s, self._end_s = self._end_s, block.start_s + delivery.seconds
        self._data_at, self._clock_shift = delivery.arrived, delivery.arrived - self._end_s
        self._unused_s += delivery.seconds
        self._tally.lost_samples += block.lost
        self._tally.dropped_samples += delivery.dropped
        self._waveforms.save(now=block.after_gap)
        try:
            self.gate.hear(info, block, delivery.arrived)
            self._advance(self._end_s, after_gap=block.after_gap)
            worked_s = self._end_s - before_s - block.lost / info.rate
            if self.model.advance(0 if self._judgement.problem else max(worked_s, 0)):
                self._change_baseline()
            signal = self.model.signal_for(info)
            self._examine(self.tap.push(info, block, signal), signal)
        except Exception as error:  # whatever went wrong here, the other joints must go on
            refused = isinstance(error, InputError)
            if not self._failure:
                log.error("joint %s: %s", self.config.name, error, exc_info=not refused)
            self._failure = str(error) if refused else f"the analysis failed: {error!r}"
        self._summarize_if_due(time.monotonic())

    def watch(self, feed: Feed, now: float) -> None:
        """Notice what no window can tell: that none is coming."""
        if feed.drained and not feed.unpaced:
            self._advance(now - self._clock_shift)
        patience_s = self._tables.alarm.sensor_after_s
        silent = feed.drained and not feed.unpaced and feed.overdue_s(now) > patience_s
        starved = self._unused_s > patience_s + 2 * self._window_s
        problem = feed.problem if feed.drained else None
        if silent:
            problem = problem or "the sensor has gone silent"
        elif starved:
            problem = self._failure or "the signal has too many gaps to fill a window"
        if problem := problem or self._failure:
            self._judgement.outage(problem, alarm=silent or starved)
            self._waveforms.save(now=True)
        self._summarize_if_due(now)

    def is_working(self, now: float) -> bool:
        """Whether windows are being processed, or their absence is being reported."""
        patience_s = self._tables.alarm.sensor_after_s + 2 * self._window_s
        recent = self._window_at is not None and now - self._window_at < patience_s
        return recent or self._judgement.problem is not None

    def require_a_window(self) -> None:
        if self._window_at is None:
            signal = self.model.signal
            raise InputError(self._failure or str(too_short(signal) if signal else "it is empty"))

    def rest(self) -> None:
        """The recording that fed this joint has ended, while others play on."""
        self._judgement.rest()

    def finish(self) -> None:
        self._waveforms.save(now=True)
        if not self._failure and (signal := self.model.signal):
            self._examine(self.tap.flush(signal), signal)
        if self._window_at is not None:
            self._summarize(time.monotonic())
        if self.model.learning:
            self.model.learning.save()
        self._ledger.save()

    def obey(self, command: Command, user: str) -> str:
        if command.action == "relearn":
            self._summarize(time.monotonic())  # closes the old trend
        done = self._alarms.act(command.action, user, command.reason, command.until)
        if command.action == "relearn":
            self.model.relearn()
            self._judgement.start_afresh()
            self._change_baseline()
        return done

    def review_transmission(self) -> None:
        """Another joint's gearbox alarm has changed, and may explain this one's."""
        alarm, known = self._alarms.standing.get("gearbox"), self._judgement.course.example
        if alarm and known and (found := self._attributed(alarm)) != alarm:
            self._alarms.announce(found)

    def status(self, now: float) -> JointStatus:
        judgement, tally, ledger = self._judgement, self._tally, self._ledger.entries
        latency_ms, analysis_ms = tally.timings_ms()
        novelty, bands = tally.recent_novelty()
        standing = self._alarms.standing
        return JointStatus(
            joint=self.config.name,
            state=judgement.finding.state,
            label=judgement.finding.label,
            gearbox_alarm=judgement.gearbox.active,
            gearbox_warning="gearbox" in standing,
            sensor_alarm="sensor" in standing,
            not_monitored_alarm="not-monitored" in standing,
            test_alarm="test" in standing,
            acknowledged=self._alarms.acknowledged,
            shelved_until=ledger.shelved_until,
            learned=self.model.progress,
            bundle=self.model.bundle_id,
            problem=judgement.problem,
            data_age_s=None if self._data_at is None else round(now - self._data_at, 3),
            judged_age_s=round(ledger.unwatched_s, 3) if ledger.judged else None,
            novelty=novelty,
            bands=bands,
            latency_ms=latency_ms,
            analysis_ms=analysis_ms,
            budget_ms=round(1000 * self._window_s, 3),
            rate_hz=round(self.tap.info.rate, 2) if self.tap.info else None,
            rpm=self.gate.rpm_at(self._now_s),
            windows=tally.windows,
            lost_samples=tally.lost_samples,
            dropped_samples=tally.dropped_samples,
        )

    def _advance(self, now_s: float, *, after_gap: bool = False) -> None:
        seconds, self._now_s = max(now_s - self._now_s, 0), max(now_s, self._now_s)
        self._coverage.advance(seconds, after_gap=after_gap)
        self._alarms.advance(seconds)
        if self._now_s >= self._save_due_s:
            limit_s = self._tables.alarm.not_monitored_after_s
            self._save_due_s = self._now_s + min(_SAVE_EVERY_S, max(limit_s / 10, 1))
            self._ledger.save()

    def _examine(self, batches: Iterable[Windows], signal: SignalSpec) -> None:
        began, window_s = time.monotonic(), signal.window_s
        for windows in batches:
            findings, results = self._examiner.examine(windows, window_s)
            self._judgement.add(findings, window_s, results)
            self._unused_s, self._failure = 0.0, None
            self._window_at = now = time.monotonic()
            first_complete = windows.start_s[0] + window_s + self._clock_shift
            self._tally.add_timing(now - first_complete, (now - began) / len(windows.start_s))
            began = now

    def _change_baseline(self) -> None:
        self._alarms.bundle = self.model.bundle_id
        self._examiner.change_baseline()
        self._judgement.change_baseline()
        self._ledger.save()

    def _complete(self, alarm: Alarm) -> Alarm:
        """A gearbox alarm that is being raised."""
        self._waveforms.mark("gearbox")
        rpm, span_s = self.gate.steady
        if self.config.machine and rpm:
            alarm = with_findings(alarm, self.config.machine, self.tap, abs(rpm), span_s)
        return self._attributed(alarm)

    def _attributed(self, alarm: Alarm) -> Alarm:
        own, signal = self._judgement.course.example, self.model.signal
        rivals = [
            (theirs.added_rms, joint.config.name)
            for joint in self._neighbours
            if "gearbox" in joint._alarms.standing
            and (own and (theirs := joint._judgement.course.example) and outweighs(theirs, own))
            and (signal and joint.model.signal and joint.model.signal.unit == signal.unit)
        ]
        source = max(rivals)[1] if rivals else None
        message = wording.transmitted(alarm.message, source)
        return replace(alarm, transmitted_from=source, message=message)

    def _announce(self, alarm: Alarm) -> None:
        if alarm.kind == "sensor" and alarm.active and not (alarm.action or alarm.acknowledged):
            self._waveforms.mark("sensor")
        self._ledger.save()
        self._emit(alarm)

    def _summarize_if_due(self, now: float) -> None:
        if self._tally.span_s(now) >= self._tables.summary_s:
            self._summarize(now)

    def _summarize(self, now: float) -> None:
        self._emit(self._tally.summarize(now, self.model.bundle_id))
