"""Windows that lie end to end, and the overlapping windows that training draws from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frontends import Transform

_SAMPLE_VALUES = 2**20
_FEWEST = 200  # windows in a sample, however long they are


@dataclass(frozen=True)
class Examples:
    windows: Float32  # (count, axes, length), or what a front end has made of them
    classes: Int64  # indices into the labels
    rpm: Float64  # per window, NaN if unknown

    def through(self, transform: Transform, signal: SignalSpec) -> "Examples":
        """The same examples, as a front end gives them to a model."""
        features = transform(self.windows, signal.turns_per_sample(self.rpm))
        return Examples(features, self.classes, self.rpm)


@dataclass(frozen=True)
class WindowSet(Examples):
    recordings: Int64  # per window: its index into the data set's entries
    joined: NDArray[np.bool_]  # per window: the next one here starts where this one ends

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        """About `count` windows in random order, equally many of each class.

        They start anywhere, and so may overlap each other, but hold no sample from elsewhere.
        """
        return self._shifted(balanced_picks(self.classes, count, rng), rng)

    def draw_in_parts(self, count: int, size: int, rng: np.random.Generator) -> Iterator[Examples]:
        """A draw, `size` windows at a time."""
        first = balanced_picks(self.classes, count, rng)
        for begin in range(0, len(first), size):
            yield self._shifted(first[begin : begin + size], rng)

    def _shifted(self, first: Int64, rng: np.random.Generator) -> Examples:
        shifts = rng.integers(self.windows.shape[-1], size=len(first)) * self.joined[first]
        return Examples(self.cut(first, shifts), self.classes[first], self.rpm[first])

    def cut(self, first: Int64, shifts: Int64) -> NDArray[Any]:
        """The windows that start `shifts` samples into the windows `first`."""
        if not shifts.any():
            return self.windows[first]
        pairs = np.concatenate([self.windows[first], self.windows[first + (shifts > 0)]], axis=2)
        views = np.lib.stride_tricks.sliding_window_view(pairs, self.windows.shape[2], axis=2)
        return views[np.arange(len(first)), :, shifts]

    def apart(self, first: Int64, windows: Float32) -> "WindowSet":
        """`windows`, which were made from the windows `first` and do not join each other."""
        joined = np.zeros(len(first), bool)
        return WindowSet(
            windows, self.classes[first], self.rpm[first], self.recordings[first], joined
        )

    def sample(self, wanted: int, rng: np.random.Generator) -> Examples:
        """A draw to keep in memory, which is smaller than `wanted` if the windows are long."""
        return self.draw(self.affordable(wanted), rng)

    def affordable(self, wanted: int) -> int:
        return min(wanted, max(_FEWEST, _SAMPLE_VALUES // self.windows[0].size))


def balanced_picks(classes: Int64, count: int, rng: np.random.Generator) -> Int64:
    """About `count` indices into `classes`, shuffled, equally many of each class."""
    members = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    each = -(-count // len(members))
    return rng.permutation(np.concatenate([rng.choice(found, each) for found in members]))
