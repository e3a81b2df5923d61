"""The thread that takes events to the history and then to the outputs."""

import logging
import queue
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from msgspec.structs import replace

from gearsift.edge.core.events import Alarm, Event, Status
from gearsift.edge.monitor.state import Checkpoint
from gearsift.edge.outputs.base import Output
from gearsift.edge.store.history import History

_BACKLOG = 256  # events; it fills only while the disk hangs
_ALARM_BACKLOG = 10_000
_CLOSING_S = 10.0
_SHOWN_S = 3.0  # a failure stays a problem for so long, and then until something succeeds

log = logging.getLogger(__name__)


class Dispatcher(threading.Thread):
    """Keeps events in order, so no output can announce an alarm that is not yet on disk.

    With `lossless`, which only a replay faster than real time asks for, the analysis waits for
    room instead of dropping events.
    """

    def __init__(self, history: History, outputs: Sequence[Output], *, lossless: bool) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._history, self._outputs, self._lossless = history, outputs, lossless
        self._events: queue.Queue[Event | Checkpoint | threading.Event | None] = queue.Queue()
        self._dropped: Counter[str] = Counter()
        self._failures: dict[str, tuple[str, float]] = {}  # by part: the latest, and when

    def emit(self, event: Event | Checkpoint) -> None:
        if self._lossless and self._events.qsize() >= _BACKLOG:
            self._events.join()
        precious = isinstance(event, Alarm) or (isinstance(event, Checkpoint) and event.alarms)
        if self._events.qsize() < (_ALARM_BACKLOG if precious else _BACKLOG):
            self._events.put(event)
        else:
            self._dropped["history"] += 1

    def flush(self, timeout_s: float) -> bool:
        """Wait until all that was emitted has been dealt with."""
        self._events.put(done := threading.Event())
        return done.wait(timeout_s)

    def close(self) -> None:
        self._events.put(None)
        self.join(_CLOSING_S)

    def run(self) -> None:
        while (event := self._events.get()) is not None:
            if isinstance(event, threading.Event):
                event.set()
            else:
                with self._contained("history"):  # an alarm that cannot be stored must be heard
                    self._history.record(event)
                if isinstance(event, Status):
                    event = self._with_own_troubles(event)
                for each in event.alarms if isinstance(event, Checkpoint) else [event]:
                    self._publish(each)
            self._events.task_done()

    def _publish(self, event: Event) -> None:
        for output in self._outputs:
            with self._contained(output.name):  # one broken output must not silence the others
                if self._lossless:
                    output.wait_for_room()
                output.publish(event)

    @contextmanager
    def _contained(self, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if part not in self._failures:
                log.error("%s failed", part, exc_info=error)
            self._failures[part] = repr(error), monotonic()
            self._dropped[part] += 1
        else:
            if part in self._failures and monotonic() > self._failures[part][1] + _SHOWN_S:
                del self._failures[part]

    def _with_own_troubles(self, status: Status) -> Status:
        dropped = self._dropped + Counter({each.name: each.dropped for each in self._outputs})
        own = {"history": self._history.problem} | {
            each.name: each.problem for each in self._outputs
        }
        problems = {part: failure for part, (failure, _) in self._failures.items()}
        problems |= {part: problem for part, problem in own.items() if problem}
        problems |= self._history.folder.damaged_histories()
        return replace(status, dropped_events=dict(dropped), problems=status.problems | problems)
