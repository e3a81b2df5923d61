"""The bounded queues between the sources' threads and the analysis."""

import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gearsift.edge.core.blocks import Block, SignalInfo

_BACKLOG_S = 2.0  # of signal, per source


@dataclass(frozen=True)
class Delivery:
    source: str
    info: SignalInfo
    block: Block
    arrived: float  # on the monotonic clock
    dropped: int = 0  # samples given up just before this block

    @property
    def count(self) -> int:
        return int(self.block.samples.shape[1])

    @property
    def seconds(self) -> float:
        return self.block.seconds(self.info)


@dataclass
class _Queue:
    deliveries: deque[Delivery] = field(default_factory=deque)
    seconds: float = 0.0


class Inbox:
    """Sources take turns, so that a busy one cannot starve the others."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._queues = {source: _Queue() for source in sources}
        self._turns = deque(self._queues.values())
        self._changed = threading.Condition()
        self._closed = False

    def put(self, delivery: Delivery, *, wait: bool = False) -> None:
        """A sensor never waits: its whole backlog goes instead, which leaves one gap, not many."""
        queue = self._queues[delivery.source]
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: queue.seconds < _BACKLOG_S or self._closed)
            elif queue.seconds >= _BACKLOG_S:
                stale = queue.deliveries
                lost = delivery.block.lost + sum(each.block.lost for each in stale)
                delivery = replace(
                    delivery,
                    block=replace(delivery.block, after_gap=True, lost=lost),
                    dropped=sum(each.count + each.dropped for each in stale),
                )
                stale.clear()
                queue.seconds = 0.0
            queue.deliveries.append(delivery)
            queue.seconds += delivery.seconds
            self._changed.notify_all()

    def get(self, timeout_s: float) -> Delivery | None:
        with self._changed:
            if self.is_empty():
                self._changed.wait(timeout_s)
            for _ in range(len(self._turns)):
                self._turns.rotate()
                if (queue := self._turns[0]).deliveries:
                    delivery = queue.deliveries.popleft()
                    queue.seconds -= delivery.seconds
                    self._changed.notify_all()
                    return delivery
        return None

    def is_empty(self, source: str | None = None) -> bool:
        queues = self._queues.values() if source is None else [self._queues[source]]
        return not any(queue.deliveries for queue in queues)

    def close(self) -> None:
        """Release any source that is waiting for room."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
