"""Find what IIO loses in silence: to a full buffer, a flushed FIFO or a missed trigger."""

import itertools
from dataclasses import dataclass

import numpy as np

from gearsift.edge.sources.clock import Batch, Batcher
from gearsift.edge.sources.iio.scans import ScanLayout

TIMESTAMP = "in_timestamp"

_DOUBT_S = 0.1  # how long late samples may take to catch up
_DOUBT_READS = 4
_LEAST_TOLERANCE_S = 0.003
_OPENING_DRIFT, _DRIFT = 0.1, 0.002  # how far the rate may be off, before and once it is measured


@dataclass(frozen=True)
class Read:
    """All that the kernel's buffer held at some moment between two monotonic times."""

    data: bytes
    before_s: float
    after_s: float


class ByTimestamp:
    """For a sensor that interrupts for each sample. One missing sample shows."""

    def __init__(self, layout: ScanLayout, rate: float) -> None:
        self._layout = layout
        self._batcher = Batcher(rate, layout.size)
        self._tail = b""  # the last scan passed on, and the one after it

    def add(self, read: Read) -> list[Batch]:
        size = self._layout.size
        data = self._tail + read.data
        self._tail = data[-2 * size :]
        times_s = self._layout.values(data, TIMESTAMP) / 1e9
        periods = times_s * self._batcher.meter.rate
        # A late interrupt delays one stamp. A loss delays the next one too.
        late = (periods[1:-1] - periods[:-2] > 1.5) & (periods[2:] - periods[:-2] > 2.5)
        edges = [1, *(np.flatnonzero(late) + 1).tolist(), len(times_s) - 1]
        batches = []
        for index, (first, end) in enumerate(itertools.pairwise(edges)):
            if index:
                batches += self._batcher.gap()
            if end > first:
                batches += self._batcher.add(
                    data[first * size : end * size], float(times_s[end - 1])
                )
        return batches


class ByElapsedTime:
    """For a sensor with a FIFO and no timestamps. A loss shows if it is over one watermark.

    Samples can be late but never early. So a read that is on time vouches for all before it, and
    reads that stay late follow a loss. Since its place among them is unknown, they are dropped.
    """

    def __init__(self, layout: ScanLayout, rate: float, watermark: int) -> None:
        self._size = layout.size
        self._batcher = Batcher(rate, layout.size)
        self._tolerance_s = max(watermark / rate, _LEAST_TOLERANCE_S)
        self._due_s: float | None = None  # when the newest sample would come with no delay or loss
        self._late: list[Read] = []

    def add(self, read: Read) -> list[Batch]:
        meter = self._batcher.meter
        if self._due_s is None:
            self._due_s = read.after_s
        else:
            # The allowance for drift stops while in doubt, or in time it would excuse a loss.
            drift = 0 if self._late else _DRIFT if meter.settled else _OPENING_DRIFT
            span_s = len(read.data) // self._size / meter.rate
            self._due_s = min(self._due_s + span_s * (1 + drift), read.after_s)
        self._late.append(read)
        if read.before_s - self._due_s <= self._tolerance_s:
            vouched, self._late = self._late, []
            return self._batcher.add(b"".join(one.data for one in vouched), read.before_s)
        if len(self._late) < _DOUBT_READS or read.before_s - self._late[0].before_s < _DOUBT_S:
            return []
        self._due_s, self._late = None, []
        return self._batcher.gap()
