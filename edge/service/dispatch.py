"""The thread that takes events to the history and then to the outputs."""

import logging
import queue
import threading
from collections.abc import Sequence

from msgspec.structs import replace

from gearsift.edge.core.events import Alarm, Event, Status
from gearsift.edge.outputs.base import Output
from gearsift.edge.store.history import History

_BACKLOG = 256  # events; it fills only while the disk hangs
_ALARM_BACKLOG = 10_000
_CLOSING_S = 10.0

log = logging.getLogger(__name__)


class Dispatcher(threading.Thread):
    """Keeps events in order, so no output can announce an alarm that is not yet on disk.

    With `lossless`, which only a replay faster than real time asks for, the analysis waits for
    room instead of dropping events.
    """

    def __init__(self, history: History, outputs: Sequence[Output], *, lossless: bool) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._history, self._outputs, self._lossless = history, outputs, lossless
        self._events: queue.Queue[Event | None] = queue.Queue()
        self._dropped = 0
        self._failures: dict[str, str] = {}

    def emit(self, event: Event) -> None:
        if self._lossless and self._events.qsize() >= _BACKLOG:
            self._events.join()
        if self._events.qsize() < (_ALARM_BACKLOG if isinstance(event, Alarm) else _BACKLOG):
            self._events.put(event)
        else:
            self._dropped += 1

    def close(self) -> None:
        self._events.put(None)
        self.join(_CLOSING_S)

    def run(self) -> None:
        while (event := self._events.get()) is not None:
            event = self._record(event)
            if isinstance(event, Status):
                event = self._with_own_troubles(event)
            for output in self._outputs:
                self._publish(output, event)
            self._events.task_done()

    def _record(self, event: Event) -> Event:
        try:
            return self._history.record(event)
        except Exception as error:  # an alarm that cannot be stored must still be heard
            self._note_failure("history", error)
            return event

    def _publish(self, output: Output, event: Event) -> None:
        try:
            if self._lossless:
                output.wait_for_room()
            output.publish(event)
        except Exception as error:  # one broken output must not silence the others
            self._note_failure(output.name, error)

    def _note_failure(self, name: str, error: Exception) -> None:
        if name not in self._failures:
            log.error("%s failed", name, exc_info=error)
        self._failures[name] = repr(error)

    def _with_own_troubles(self, status: Status) -> Status:
        dropped = {"history": self._dropped} | {each.name: each.dropped for each in self._outputs}
        problems = {"history": self._history.problem or self._failures.get("history")} | {
            each.name: each.problem or self._failures.get(each.name) for each in self._outputs
        }
        return replace(
            status,
            dropped_events={name: count for name, count in dropped.items() if count},
            problems={name: problem for name, problem in problems.items() if problem},
        )
