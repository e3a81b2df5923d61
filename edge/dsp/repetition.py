"""Notice a driver that delivers the same buffer again. A sensor's noise never repeats exactly."""

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64

# The longest buffer. A recording that someone has looped to make it last is longer than this.
_LONGEST_S, _LONGEST_SAMPLES = 1.9, 8192
_SEARCH_EVERY_S = 0.25
_PROBE = 64  # samples


class Repetition:
    """Follows one channel of a stretch without gaps."""

    def __init__(self, rate: float) -> None:
        self._reach = max(_LONGEST_SAMPLES, int(_LONGEST_S * rate)) + _PROBE
        self._search_every = int(_SEARCH_EVERY_S * rate)
        self._past: Float64 = np.empty(0)
        self._period = 0  # samples, while it repeats
        self._unsearched = 0

    def __call__(self, samples: Float64, edges: list[int]) -> NDArray[np.bool_]:
        """Whether each window between two `edges` of these samples copies earlier ones."""
        offset = len(self._past)
        signal = np.concatenate([self._past, samples[: edges[-1]]])
        self._past = signal[-self._reach :]
        repeats = np.zeros(len(edges) - 1, bool)
        for index in range(len(repeats)):
            start, end = offset + edges[index], offset + edges[index + 1]
            self._unsearched += end - start
            if not self._period and self._unsearched >= self._search_every:
                self._unsearched = 0
                self._period = _period_of(signal[max(end - self._reach, 0) : end])
            if period := self._period:
                first = max(start, period)
                repeats[index] = np.array_equal(
                    signal[first:end], signal[first - period : end - period]
                )
                self._period *= bool(repeats[index])
        return repeats


def _period_of(signal: Float64) -> int:
    """How far back its last few samples came before, or 0."""
    ends = np.flatnonzero(signal[_PROBE:-1] == signal[-1]) + _PROBE
    if not ends.size or np.ptp(signal[-_PROBE:]) == 0:  # a stuck sensor is another matter
        return 0
    for back in range(1, _PROBE):
        ends = ends[signal[ends - back] == signal[-1 - back]]
        if not ends.size:
            return 0
    return len(signal) - 1 - int(ends[-1])
