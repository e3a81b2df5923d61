"""A time axis for records whose clock may have jumped."""

import math
from datetime import UTC, datetime

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.pages.parts.axes import Axis

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_TICK_STEPS = (
    *(1, 2, 5, 10, 30),
    *(_MINUTE * count for count in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * count for count in (1, 2, 3, 6, 12)),
    *(_DAY * count for count in (1, 2, 4, 7, 14)),
)
_MOST_TICKS = 5


class Timeline:
    """Records stay in their own order and to scale, except at breaks.

    A break is where the clock went back, or forward by so much that the rest would be squeezed.
    """

    def __init__(self, times: Float64, step_s: float) -> None:
        """`times` are seconds since 1970, at least one; `step_s` is their usual spacing."""
        self._step_s = step_s
        leaps = np.diff(times, prepend=times[0])
        covered = np.clip(leaps, 0, step_s).sum()
        broken = (leaps < -step_s) | (leaps > max(covered / 2, 10 * step_s))
        leaps[broken] = max(covered / 30, 3 * step_s)
        self.positions: Float64 = np.maximum.accumulate(leaps.cumsum())  # in seconds
        self.length = max(float(self.positions[-1]), step_s)
        self.breaks: Float64 = (self.positions - leaps / 2)[broken]

        starts = np.concatenate([[0], np.flatnonzero(broken)])
        self._first, self._last = times[starts], np.maximum.reduceat(times, starts)
        self._offset = self.positions[starts] - self._first

    def place(self, times: Float64) -> Float64:
        """The positions of those times that occurred just once."""
        hits, positions = np.zeros(len(times), int), np.zeros(len(times))
        for first, last, offset in zip(self._first, self._last, self._offset, strict=True):
            inside = (times >= first - self._step_s) & (times <= last + self._step_s)
            hits += inside
            positions[inside] = times[inside] + offset
        return positions.compress(hits == 1)

    def axis(self) -> Axis:
        ticks = [
            (time + offset, label)
            for first, last, offset in zip(self._first, self._last, self._offset, strict=True)
            for time, label in _round_times(first, last, self.length / _MOST_TICKS)
        ]
        return Axis(0, self.length, tuple(ticks))


def _round_times(first: float, last: float, least_step_s: float) -> list[tuple[float, str]]:
    """Labelled times between the two; `first` itself if no round one lies there."""
    step = next((step for step in _TICK_STEPS if step >= least_step_s), None)
    if step:
        times = np.arange(math.ceil(first / step), last // step + 1) * step
        style = "%H:%M:%S" if step < _MINUTE else "%H:%M" if step < _DAY else "%d %b"
    else:
        rough = least_step_s / (31 * _DAY)
        stride = next((n for n in (1, 2, 3, 6) if n >= rough), 12 * math.ceil(rough / 12))
        ends = np.array([first, last]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
        months = np.arange(ends[0] // stride + 1, ends[1] // stride + 1) * stride
        times = months.astype("datetime64[M]").astype("datetime64[s]").astype(float)
        style = "%b %Y"

    def label(time: float) -> str:
        midnight = step and time % _DAY == 0
        return datetime.fromtimestamp(time, UTC).strftime("%d %b" if midnight else style)

    return [(float(time), label(time)) for time in (times if len(times) else [first])]
