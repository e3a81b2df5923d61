"""The Mahalanobis distance from a signature to a learned condition."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned

_STORED = "<f4"
_FARTHEST = 1e6  # stands for a signal too large for the arithmetic


class Mahalanobis:
    """Gives a signature's distance from the nearest centre, which is 1 at the threshold.

    A new tone would be lost among the other bands' noise, so the largest rise counts by itself too.
    """

    def __init__(
        self,
        centres: Float64,
        spread: Float64,
        directions: Float64,
        threshold: float = 1,
        rise_threshold: float | None = None,
    ) -> None:
        self.centres, self.spread = centres, spread
        self.threshold, self._rise_threshold = threshold, rise_threshold or math.inf
        self._whitening = (np.eye(len(spread)) - directions.T @ directions) / spread[:, None]
        self._white_centres = centres @ self._whitening
        self._ones = np.ones(len(spread))  # on so few values, a dot product is quicker than a sum

    @classmethod
    def of(cls, learned: Learned) -> Self:
        stored = learned.spread, learned.centres, learned.directions
        spread, centres, directions = map(unpacked, stored)
        centres, directions = (rows.reshape(-1, len(spread)) for rows in (centres, directions))
        return cls(centres, spread, directions, learned.threshold, learned.rise_threshold)

    def __call__(self, signature: Float64) -> float:
        return self.novelty(signature)[0]

    def novelty(self, signature: Float64) -> tuple[float, int]:
        """The distance, and the index of the nearest centre."""
        index, distance, rise = self.nearest(signature)
        if not distance < math.inf:
            return _FARTHEST, index
        return max(distance / self.threshold, rise / self._rise_threshold), index

    def gaps(self, signature: Float64, centre: int) -> Float64:
        """Each band's offset from that centre, in spreads."""
        gaps: Float64 = signature.dot(self._whitening) - self._white_centres[centre]
        return gaps

    def of_offset(self, offset: Float64) -> float:
        """The distance of a signature that lies so far from a centre."""
        gaps = offset.dot(self._whitening)
        return max(
            math.sqrt(gaps.dot(gaps)) / self.threshold, float(gaps.max()) / self._rise_threshold
        )

    def nearest(self, signature: Float64) -> tuple[int, float, float]:
        """That centre's index, the distance from it, and the largest rise, both in spreads."""
        gaps = signature.dot(self._whitening) - self._white_centres
        squares = (gaps * gaps).dot(self._ones)
        index = squares.argmin()
        return index, math.sqrt(squares[index]), gaps.item(index, gaps[index].argmax())


def packed(array: Float64) -> bytes:
    return array.astype(_STORED).tobytes()


def unpacked(stored: bytes) -> Float64:
    return np.frombuffer(stored, _STORED).astype(np.float64)


def mean_distances(
    signal: SignalSpec, conditions: Sequence[Learned], windows: Float32
) -> tuple[float, ...]:
    """From `windows` to each condition: what a bundle's self-test compares."""
    signatures = Signature(signal)(windows)
    return tuple(float(np.mean(list(map(Mahalanobis.of(one), signatures)))) for one in conditions)
