"""A window's signature: the level in each frequency band of each axis."""

import math
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.signal import SignalSpec

DB = 10 / math.log(10)  # in one unit of a signature

_LONGEST_SEGMENT = 2048  # samples; a longer window is averaged over overlapping segments
_FIRST_BIN = 2  # under a Hann taper, an offset such as gravity reaches the two below
_MOST_BANDS, _MOST_IN_ALL = 64, 256  # of one axis, and of all together
_FEWEST_BINS = 5  # in a band, on average
_SPACING = 1.25  # an exponent: bands widen with frequency, as a tone's drift with speed does
# Each band also holds this share of the whole, which hides what converters and resamplers add.
_FLOOR = 1e-6
_RESONANCES = 16  # so many would fill the bands
_SAME_TONES, _SAME_PEAKS = 0.6, 0.45  # correlations in the lowest bands, and in all: past chance


class Signature:
    def __init__(self, signal: SignalSpec) -> None:
        length = _quick_length(min(signal.window, _LONGEST_SEGMENT))
        segments = max(1, round(2 * signal.window / length) - 1)
        starts = np.linspace(0, signal.window - length, segments).astype(int).tolist()
        self._first, *self._later = [slice(start, start + length) for start in starts]
        self._taper = np.hanning(length + 1)[:-1]

        # From a sum of bands to the mean square of the samples.
        self.power_scale = 2 / (segments * length * float(self._taper.dot(self._taper)))

        bin_hz = signal.rate / length
        bins = max(_FEWEST_BINS, min(int(signal.band_hz / bin_hz), length // 2) - _FIRST_BIN)
        count = min(_MOST_BANDS, _MOST_IN_ALL // len(signal.channels), bins // _FEWEST_BINS)
        steps = np.arange(count + 1)
        edges = _FIRST_BIN + steps + np.rint((bins - count) * (steps / count) ** _SPACING)
        self.edges_hz: list[float] = ((edges - 0.5) * bin_hz).tolist()
        self.channels = signal.channels
        self.size = count * len(signal.channels)

        # Rows for the real and the imaginary part of each bin in turn.
        self._bands = np.zeros((2 * (length // 2 + 1), count))
        self._bands[2 * _FIRST_BIN :] = _FLOOR
        for band, (low, high) in enumerate(pairwise(2 * edges.astype(int))):
            self._bands[low:high, band] = 1

        reach = count / (2 * _RESONANCES) + 0.5
        weights = (reach - abs(np.subtract.outer(steps[1:], steps[1:]))).clip(0, 1)
        self._smoothing = weights / weights.sum(axis=0)

    def __call__(self, windows: NDArray[Any]) -> Float64:
        """From (count, axes, length) to natural logarithms of power, as (count, size)."""
        total = self._squares(windows[..., self._first])
        for segment in self._later:
            total += self._squares(windows[..., segment])
        levels: Float64 = np.log(total.reshape(-1, len(self._bands)).dot(self._bands))
        return levels.reshape(-1, self.size)

    def smoothed(self, levels: Float64) -> Float64:
        """Each band averaged with its neighbours: impacts ring a resonance that spans several."""
        smoothed: Float64 = levels.reshape(-1, len(self._smoothing)) @ self._smoothing
        return smoothed.reshape(levels.shape)

    def tones_left(self, signature: Float64, healthy: Float64, *, lowest: bool = False) -> float:
        """How much of the healthy peaks and troughs it still has: 1 for all, and 0 for noise."""
        now, before = self._peaks(np.array([signature, healthy]), lowest=lowest)
        return float(now.dot(before) / (before.dot(before) + 1e-12))

    def same_tones(self, ours: Float64, theirs: Float64) -> NDArray[np.bool_]:
        """For each pair of rows. A stop or another speed takes the tones away; damage seldom."""
        same = np.ones(len(ours), bool)
        for lowest, least in ((True, _SAME_TONES), (False, _SAME_PEAKS)):
            one, other = self._peaks(ours, lowest=lowest), self._peaks(theirs, lowest=lowest)
            norms = np.sqrt((one * one).sum(axis=1) * (other * other).sum(axis=1))
            same &= (one * other).sum(axis=1) > least * norms
        return same

    def _peaks(self, signatures: Float64, *, lowest: bool) -> Float64:
        """Of all bands, or of the `lowest` quarter, where a gearbox's tones stand apart."""
        levels = signatures.reshape(len(signatures), len(self.channels), -1)
        levels = levels[..., : levels.shape[2] // 4 + 2] if lowest else levels
        return np.diff(levels, 2).reshape(len(signatures), -1)

    def _squares(self, segments: NDArray[Any]) -> Float64:
        parts: Float64 = np.fft.rfft(np.multiply(segments, self._taper, order="C")).view(np.float64)
        parts *= parts
        return parts


def _quick_length(most: int) -> int:
    """The longest length up to `most` with no prime factor above 5, for which FFTs are quick."""
    lengths = (2**a * 3**b * 5**c for a, b, c in product(range(1, 12), range(7), range(5)))
    return int(max(length for length in lengths if length <= most))
