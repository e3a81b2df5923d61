"""One joint in the running service: its monitor, fed from its source and kept on its clock."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.events import JointStatus
from gearsift.edge.dsp.windows import too_short
from gearsift.edge.monitor.intake import own_signal
from gearsift.edge.monitor.joint import Joint
from gearsift.edge.service.bundles import Loaded
from gearsift.edge.service.config import Tables
from gearsift.edge.service.feed import Feed
from gearsift.edge.service.inbox import Delivery
from gearsift.edge.service.model import JointModel

_LATE_S = 0.5  # time goes on without a block only once it is so late

log = logging.getLogger(__name__)


class WatchedJoint:
    """Notices what no window can tell: that none is coming. For the analysis thread alone."""

    def __init__(
        self, joint: Joint, model: JointModel, feed: Feed, link: Track | None, tables: Tables
    ) -> None:
        self.joint, self.model, self.feed, self._link = joint, model, feed, link
        self._sensor_after_s = tables.alarm.sensor_after_s
        self._margin_s = tables.motion.margin_s if joint.track else 0.0
        self._end_s: float | None = None  # of the latest block
        self._unused_s = 0.0  # of signal since the latest window
        self._failure: str | None = None
        self._data_at: float | None = None
        self._window_at: float | None = None

    @property
    def _patience_s(self) -> float:
        """The longest wait for a window."""
        signal = self.joint.signal
        return self._sensor_after_s + self._margin_s + (2 * signal.window_s if signal else 0)

    @property
    def _takes_windows(self) -> bool:
        return bool(self.joint.diagnoser or self.joint.is_learning)

    def begin(self, loaded: Loaded) -> None:
        """An absent sensor may come later, but a new joint's is refused if it does not suit it.

        A joint that has run before gets an alarm instead, as its bundle may have changed since.
        """
        joint, stream = self.joint, self.feed.stream
        with about(f"joint {joint.name}, source {self.feed.name}"):
            if stream:
                own_signal(joint.config, stream.info)
            if joint.state.alarms.clock_s:
                self.offer(loaded)
                return
            self.model.configure(loaded)
            if stream and (signal := self.model.signal_for(stream.info)):
                joint.intake.check(stream.info, signal)

    def offer(self, loaded: Loaded) -> None:
        try:
            if loaded.diagnoser and (stream := self.feed.stream):
                self.joint.intake.check(stream.info, loaded.diagnoser.signal)
        except InputError as error:
            misfit = InputError(f"{loaded.path} does not suit its sensor ({error})")
            loaded = Loaded(loaded.path, error=misfit)
        self.model.configure(loaded)

    def receive(self, delivery: Delivery) -> None:
        joint, block, info = self.joint, delivery.block, delivery.info
        before_s = block.start_s if self._end_s is None else self._end_s
        self._end_s, self._data_at = block.start_s + delivery.seconds, delivery.arrived
        self._unused_s += delivery.seconds * self._takes_windows
        joint.origin_s = self.feed.origin_s
        joint.statistics.lost_samples += block.lost
        joint.statistics.dropped_samples += delivery.dropped
        if self._link and joint.track and joint.track is not self._link:
            joint.track.mirror(self._link, delivery.arrived, block.start_s)
        with self._analysing(delivery.arrived - self._end_s if self.feed.unpaced else 0.0):
            worked_s = self._end_s - before_s - block.lost / info.rate
            self.model.advance(max(worked_s, 0) if joint.alarms.sensor_works else 0)
            self.model.signal_for(info)
            joint.receive(info, block)

    def watch(self, now: float) -> None:
        joint, feed = self.joint, self.feed
        silent = False
        if feed.drained and not feed.unpaced:
            silent = feed.overdue_s(now) > self._sensor_after_s
            with self._analysing():
                joint.advance(now - _LATE_S)
        starved = self._unused_s > self._patience_s
        if feed.drained and (problem := feed.problem):
            joint.alarms.interrupt("unavailable", problem, overdue=silent or starved)
        elif silent:
            joint.alarms.interrupt("silent", None, overdue=True)
        elif self._failure:
            joint.alarms.interrupt("analysis", self._failure, overdue=starved)
        elif starved:
            joint.alarms.interrupt("gaps", None, overdue=True)
        else:
            return
        joint.keep_waveforms(at_once=True)

    def is_working(self, now: float) -> bool:
        """Whether windows are being processed, or their absence is being reported."""
        recent = self._window_at is not None and now - self._window_at < self._patience_s
        reported = self.joint.alarms.problem is not None or not self._takes_windows
        return recent or reported or self.feed.is_settling(now)

    def status(self, now: float) -> JointStatus:
        return self.joint.status(None if self._data_at is None else now - self._data_at)

    def finish(self) -> bool:
        """Returns whether it has had a window."""
        with self._analysing():
            self.joint.finish()
        self.model.save()
        return self._window_at is not None

    def require_a_window(self) -> None:
        """Of a recording that has ended."""
        if self._window_at is None and self._takes_windows:
            signal = self.joint.signal
            with about(f"source {self.feed.name}"):
                raise InputError(
                    self._failure or str(too_short(signal) if signal else "it is empty")
                )

    @contextmanager
    def _analysing(self, shift_s: float = 0.0) -> Iterator[None]:
        """Time the windows. `shift_s` leads from a fast replay's time to the gateway's."""
        joint, statistics = self.joint, self.joint.statistics
        began, before = time.monotonic(), statistics.windows
        try:
            yield
        except Exception as error:  # whatever went wrong here, the other joints must go on
            refused = isinstance(error, InputError)
            if not self._failure:
                log.error("joint %s: %s", joint.name, error, exc_info=not refused)
            self._failure = str(error) if refused else f"the analysis failed: {error!r}"
        else:
            if count := statistics.windows - before:
                self._unused_s, self._failure = 0.0, None
                self._window_at = now = time.monotonic()
                latency_s = now - shift_s - (joint.first_cut_s or now)
                statistics.timings.append((max(latency_s, 0), (now - began) / count))
