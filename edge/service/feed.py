"""The thread that keeps one source open, and opens it again when it fails."""

import logging
import math
import threading
import time
from dataclasses import replace
from pathlib import Path

from gearsift.edge.core.errors import InputError, SensorError, about
from gearsift.edge.service.inbox import Delivery, Inbox
from gearsift.edge.sources.base import PlaybackSettings, SourceSettings, Stream
from gearsift.edge.sources.timing import on_gateway_clock

_FIRST_RETRY_S = 0.2
_LONGEST_RETRY_S = 5.0
_OPENING_S = 10.0  # allowed for the first attempt, which also loads the driver

log = logging.getLogger(__name__)


class Feed(threading.Thread):
    """Only this thread writes the attributes; the analysis reads them."""

    def __init__(
        self, name: str, settings: SourceSettings, folder: Path, inbox: Inbox, stop: threading.Event
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._settings, self._folder, self._inbox, self._stopping = settings, folder, inbox, stop
        self._playback = isinstance(settings, PlaybackSettings)
        self.unpaced = isinstance(settings, PlaybackSettings) and not settings.realtime
        self.stream: Stream | None = None  # the latest one opened
        self.problem: str | None = None  # why no samples are coming, if that is known
        self.tried = threading.Event()  # the first attempt to open it is over
        self._fatal: Exception | None = None
        self.origin_s = 0.0  # where the source's own time line starts, on the gateway's clock
        self._due = math.inf  # when samples should have come
        self._may_settle = True  # once per outage, or a sensor that keeps failing would hide
        self._end_s: float | None = None  # of the latest block

    @property
    def drained(self) -> bool:
        """The analysis has taken all that was delivered."""
        return self._inbox.is_empty(self.name)

    @property
    def has_ended(self) -> bool:
        return not self.is_alive() and self.drained

    def overdue_s(self, now: float) -> float:
        """How long the source has been silent, not counting the time that it needs to settle."""
        return now - self._due

    def is_settling(self, now: float) -> bool:
        return now < self._due

    def raise_if_fatal(self) -> None:
        """Settings that can never work, and a damaged recording, stop the monitor."""
        if self._fatal:
            with about(f"source {self.name}"):
                raise self._fatal

    def run(self) -> None:
        self._due = time.monotonic() + _OPENING_S
        retry_s = _FIRST_RETRY_S
        while not self._stopping.is_set():
            try:
                with self._settings.open(self._folder) as stream:
                    self._deliver(stream)
                return
            except Exception as error:  # whatever a driver raises, the other joints must go on
                if self._playback or (isinstance(error, InputError) and not self.tried.is_set()):
                    self._fatal = error
                    return
                if self.problem is None:  # it worked until now
                    retry_s = _FIRST_RETRY_S
                self._note_failure(error)
            finally:
                self.tried.set()
            self._stopping.wait(retry_s)
            retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    def _note_failure(self, error: Exception) -> None:
        expected = isinstance(error, SensorError | InputError)
        problem = str(error) if expected else f"the driver failed: {error!r}"
        if problem != self.problem:
            log.warning("source %s: %s", self.name, problem, exc_info=not expected)
        self.problem = problem
        self._due = min(self._due, time.monotonic())

    def _deliver(self, stream: Stream) -> None:
        opened_at = round(time.monotonic(), 3)
        after_gap = self.stream is not None or self.problem is not None
        if self.stream is None and not self.unpaced:  # a fast replay's time is its own
            self.origin_s = opened_at
        self.stream = stream
        self.tried.set()
        if self._may_settle:
            self._due, self._may_settle = opened_at + stream.settling_s, False

        for block in on_gateway_clock(stream, self.origin_s if self._playback else None):
            end_s = block.start_s + block.seconds(stream.info)
            if self._playback and not self.unpaced:
                self._stopping.wait(end_s - time.monotonic())
            if self._stopping.is_set():
                return
            if after_gap:
                outage_s = 0 if self._end_s is None else block.start_s - self._end_s
                lost = max(block.lost, round(outage_s * stream.info.rate))
                block = replace(block, after_gap=True, lost=lost)
            delivery = Delivery(self.name, stream.info, block, time.monotonic())
            self._due, self._may_settle, self.problem = delivery.arrived, True, None
            self._inbox.put(delivery, wait=self.unpaced)
            self._end_s, after_gap = end_s, False
