"""The output of a costly front end, computed once and shared among epochs and folds."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np

from gearsift.edge.core.arrays import Float32, Int64
from gearsift.edge.core.progress import progress
from gearsift.edge.dsp.frontends import Step
from gearsift.train.data.examples import WindowSet, balanced_picks

_CHUNK = 64  # windows a thread takes at a time
_MOST_STARTS = 16  # within one window; closer ones would be near copies


@dataclass(frozen=True)
class Pool:
    extracted: WindowSet
    first: Int64  # the data set's windows in which each one starts, and ends
    last: Int64

    @classmethod
    def compute(cls, window_set: WindowSet, indices: Int64, extract: Step, size: int) -> Self:
        """About `size` overlapping windows of `window_set`, which are the data set's `indices`."""
        first = np.arange(len(indices))
        if len(first) > size:
            first = np.unique(balanced_picks(window_set.classes, size, np.random.default_rng(0)))
        starts = min(size // len(first), _MOST_STARTS) or 1
        shifts = np.tile(np.arange(starts) * window_set.windows.shape[2] // starts, len(first))
        first = np.repeat(first, starts)
        possible = window_set.joined[first] | (shifts == 0)
        first, shifts = first[possible], shifts[possible]

        def work(begin: int) -> Float32:
            chunk = slice(begin, begin + _CHUNK)
            return extract(window_set.cut(first[chunk], shifts[chunk]))

        beginnings = range(0, len(first), _CHUNK)
        with ThreadPoolExecutor(os.cpu_count()) as threads:  # the kernels release the GIL
            chunks = threads.map(work, beginnings)
            shown = progress(chunks, "features", "windows", total=len(beginnings), each=_CHUNK)
            extracted = np.concatenate(list(shown))
        return cls(
            window_set.apart(first, extracted), indices[first], indices[first + (shifts > 0)]
        )

    def within(self, part: Int64) -> WindowSet:
        """Those that lie wholly inside `part`."""
        inside = np.isin(self.first, part) & np.isin(self.last, part)
        return self.extracted.apart(np.flatnonzero(inside), self.extracted.windows[inside])
