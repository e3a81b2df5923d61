"""A class between the speeds and loads at which it was recorded."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.dsp.signature import DB
from gearsift.edge.model.bundle.classifier import ClassReach
from gearsift.edge.model.novelty.distance import Mahalanobis, unpacked

_SPEED_TOLERANCE = 0.005  # relative: closer speeds are one, as readings of a speed vary by as much
_SLIP = 0.05  # relative: by as much, a load alone slows an induction motor
_WANDER = 1.2  # at the middle of a bridge, in its own lengths


class _Open(NamedTuple):
    """The bridges that pass through one speed."""

    starts: Int64
    ends: Int64
    squared_lengths: Float64
    by_speed: NDArray[np.bool_]  # the speed changes along it, and so tells the remoteness
    remoteness: Float64  # from a recorded condition: 0 there, and 1 at a bridge's middle
    ceiling: Float64  # of each band


class Bridges:
    """The signature is taken to wander from one anchor to the next, as in a Brownian bridge.

    At an anchor it is as certain as it was recorded. Halfway, it may lie about as far from the
    straight line as the two anchors lie from each other. It may not grow a new peak.
    """

    def __init__(self, reach: ClassReach, metric: Mahalanobis, edges_hz: list[float]) -> None:
        self._metric, self._most_rise = metric, reach.rise_db / DB
        self._anchors = unpacked(reach.anchors).reshape(len(reach.speeds), -1)
        self._white_anchors = metric.gaps(self._anchors, 0)
        self._speeds = np.log(np.array(reach.speeds, float))  # NaN where unknown
        self._recorded = [math.log(speed) for speed in reach.speeds[: reach.recorded] if speed]
        self._pairs = np.array(reach.bridges, np.int64).reshape(-1, 2).T
        starts, ends = self._white_anchors[self._pairs]
        self._squared_lengths = np.square(ends - starts).sum(axis=1) + 1e-12
        self._slowest, self._fastest = (f(self._speeds[self._pairs], 0) for f in (np.min, np.max))
        self._spans = np.nan_to_num(self._fastest - self._slowest)
        self._edges = np.array(edges_hz)
        self._open_at = lru_cache(maxsize=1)(self._find_open)  # a speed usually lasts

    def nearest(self, signature: Float64, speed: float) -> tuple[float, Float64 | None]:
        """The distance from the best bridge at that speed, and the signature expected there."""
        if not (bridges := self._open_at(math.log(speed) if 0 < speed < math.inf else None)):
            return math.inf, None
        gaps = self._metric.gaps(signature, 0) - self._white_anchors
        squares = np.einsum("ab,ab->a", gaps, gaps)
        start, lengths = squares[bridges.starts], bridges.squared_lengths
        along = (start - squares[bridges.ends] + lengths) / (2 * lengths)
        places = np.minimum(np.maximum(along, 0), 1)
        off_line = start + lengths * places * (places - 2 * along)
        remoteness = np.where(bridges.by_speed, bridges.remoteness, 1 - abs(2 * places - 1))
        ratios = off_line / (self._metric.threshold**2 + remoteness * lengths * _WANDER**2)

        best = ratios.argmin()
        first, last = self._anchors[bridges.starts[best]], self._anchors[bridges.ends[best]]
        rise = float((signature - bridges.ceiling).max()) / self._most_rise
        return max(math.sqrt(abs(ratios[best])), rise), first + places[best] * (last - first)

    def _find_open(self, log_speed: float | None) -> _Open | None:
        if log_speed is None:  # only the speed could tell another speed from another fault
            passing, unrecorded = self._spans <= _SLIP, 0.0
        else:
            outside = np.maximum(self._slowest - log_speed, log_speed - self._fastest)
            passing = ~(outside > _SPEED_TOLERANCE)
            unrecorded = min((abs(log_speed - one) for one in self._recorded), default=0.0)
        if not passing.any():
            return None
        pairs, spans = self._pairs[:, passing], self._spans[passing]
        return _Open(
            starts=pairs[0],
            ends=pairs[1],
            squared_lengths=self._squared_lengths[passing],
            by_speed=(spans > _SPEED_TOLERANCE) & (log_speed is not None),
            remoteness=np.minimum(2 * unrecorded / spans.clip(_SPEED_TOLERANCE), 1),
            ceiling=self._ceiling(sorted(set(pairs.ravel().tolist())), log_speed),
        )

    def _ceiling(self, anchors: list[int], log_speed: float | None) -> Float64:
        """An anchor's peak is a resonance, which stays, or an order, which follows the speed."""
        bands = len(self._edges) - 1
        levels = self._anchors[anchors].reshape(len(anchors), -1, bands).swapaxes(1, 2)
        ceiling: Float64 = levels.max(axis=0)
        if log_speed is not None:
            ratios = np.exp(np.nan_to_num(self._speeds[anchors] - log_speed))[:, None]
            inner, edges = self._edges[1:-1], self._edges * ratios
            low, high = inner.searchsorted(edges[:, :-1], "right"), inner.searchsorted(edges[:, 1:])
            sources = np.array([low, (low + high) // 2, high])
            moved = levels[np.arange(len(anchors))[:, None], sources]
            ceiling = np.maximum(ceiling, moved.max(axis=(0, 1)))
        return ceiling.T.ravel()
