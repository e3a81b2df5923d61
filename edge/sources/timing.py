"""Put a source's own times on the gateway's clock.

Each block arrives some time after its last sample was taken, and never before. So the line that
lies just under the latest arrivals follows the source's clock, however that drifts, and no late
block can move it.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from gearsift.edge.core.blocks import Block
from gearsift.edge.sources.base import Stream

_MEMORY_S = 30.0  # an oscillator follows the temperature
_SHORTEST_S = 2.0  # over which a slope means anything
_REFIT_S = 1.0
_LARGEST_DRIFT = 0.2  # another slope is that of a backlog, and not of a clock


def on_gateway_clock(stream: Stream, origin_s: float | None = None) -> Iterator[Block]:
    """Its blocks once it has settled. A played-back one starts at `origin_s`, and is not fitted."""
    fit, info = ClockFit(), stream.info
    for block in stream.blocks:
        if origin_s is None:
            if block.after_gap:
                fit.restart()
            fit.observe(block.start_s + block.seconds(info), time.monotonic())
        unsettled = max(round((stream.settling_s - block.start_s) * info.rate), 0)
        if unsettled >= block.samples.shape[1]:
            continue
        shift_s = fit(block.start_s) - block.start_s if origin_s is None else origin_s
        if shift_s or unsettled:
            block = replace(
                block,
                samples=block.samples[:, unsettled:],
                start_s=block.start_s + unsettled / info.rate + shift_s,
                reports=tuple(replace(one, at_s=one.at_s + shift_s) for one in block.reports),
            )
        yield block


class ClockFit:
    def __init__(self) -> None:
        self._arrivals: deque[tuple[float, float]] = deque()  # the source's time, and the gateway's
        self._slope = 1.0
        self._anchor: tuple[float, float] | None = None  # a point on the line
        self._fitted_s = 0.0

    def restart(self) -> None:
        """After a gap, whose length the source can only guess."""
        self._arrivals.clear()
        self._anchor, self._fitted_s = None, 0.0

    def observe(self, source_s: float, arrived_s: float) -> None:
        """The sample that the source times at `source_s` had arrived by `arrived_s`."""
        arrivals = self._arrivals
        arrivals.append((source_s, arrived_s))
        while len(arrivals) > 3 and arrivals[0][0] < source_s - _MEMORY_S:
            arrivals.popleft()
        if source_s - arrivals[0][0] >= _SHORTEST_S and source_s - self._fitted_s >= _REFIT_S:
            self._fitted_s = source_s
            self._fit()
        if self._anchor is None or self(source_s) > arrived_s:
            self._anchor = source_s, arrived_s

    def __call__(self, source_s: float) -> float:
        assert self._anchor
        return self._anchor[1] + self._slope * (source_s - self._anchor[0])

    def _fit(self) -> None:
        """Take the edge of the arrivals' lower hull that spans their middle."""
        hull: list[tuple[float, float]] = []
        for x, y in self._arrivals:
            while len(hull) > 1:
                (x0, y0), (x1, y1) = hull[-2:]
                if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                    break
                hull.pop()
            hull.append((x, y))
        middle = (hull[0][0] + hull[-1][0]) / 2
        after = next(index for index, (x, _) in enumerate(hull) if x > middle)
        (x0, y0), (x1, y1) = hull[after - 1 : after + 1]
        if abs((slope := (y1 - y0) / (x1 - x0)) - 1) < _LARGEST_DRIFT:
            self._anchor, self._slope = (x0, y0), slope
