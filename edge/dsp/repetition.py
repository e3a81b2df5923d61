"""Notice a driver that delivers the same buffer again. A sensor's noise never repeats exactly."""

from itertools import pairwise

import numpy as np

from gearsift.edge.core.arrays import Float64

# The longest buffer. A recording that someone has looped to make it last is longer than this.
_LONGEST_S, _LONGEST_SAMPLES = 1.9, 8192
_PROBE_EVERY_S = 0.5
_PROBE = 64  # samples
_FEWEST_CHANGES = 24  # in a probe; a coarse converter at rest could repeat a plainer one by chance


class Repetition:
    """Follows one channel of a stretch, keeping only short probes to look for in what follows."""

    def __init__(self, rate: float) -> None:
        self._reach = max(_LONGEST_SAMPLES, int(_LONGEST_S * rate))
        self._probe_every = int(_PROBE_EVERY_S * rate)
        self._probes: list[tuple[int, int, Float64]] = []  # where each last ended, and expires
        self._tail: Float64 = np.empty(0)
        self._count = self._next_probe = self._repeats_until = 0  # samples since the stretch began

    def __call__(self, samples: Float64, edges: list[int]) -> list[bool]:
        """Whether each window between two `edges` of these samples lies in a repeated buffer."""
        signal = np.concatenate([self._tail, samples[: edges[-1]]])
        first, edges = self._count - len(self._tail), [edge + self._count for edge in edges]
        before, self._count, self._tail = self._count, edges[-1], signal[-_PROBE:].copy()
        for end in edges[1:]:
            if end >= max(self._next_probe, _PROBE):
                self._next_probe = end + self._probe_every
                probe = signal[end - first - _PROBE : end - first].copy()
                if np.count_nonzero(probe[1:] != probe[:-1]) >= _FEWEST_CHANGES:
                    self._probes.append((end, end + self._reach, probe))

        repeats = [start < self._repeats_until for start in edges[:-1]]
        probes, self._probes = self._probes, []
        for end, expiry, probe in probes:
            if ends := _ends_of(probe, signal, max(end, before) - first, expiry - first):
                period, end = first + ends[0] - end, first + ends[-1]
                for index, (start, stop) in enumerate(pairwise(edges)):
                    repeats[index] |= stop >= first + ends[0] and start < end + period
                self._repeats_until = max(self._repeats_until, end + period)
            if expiry > self._count:
                self._probes.append((end, expiry, probe))
        return repeats


def _ends_of(probe: Float64, signal: Float64, start: int, stop: int) -> list[int]:
    """Where its copies end, after `start` and up to `stop`."""
    ends = (signal[start:stop] == probe[-1]).nonzero()[0]
    if not ends.size:
        return []
    ends += start + 1
    for back in range(2, _PROBE + 1):
        if not ends.size:
            break
        ends = ends[signal[ends - back] == probe[-back]]
    found: list[int] = ends.tolist()
    return found
