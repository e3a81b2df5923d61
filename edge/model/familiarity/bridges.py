"""A class between the speeds and loads at which it was recorded."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.bundle.classifier import ClassReach
from gearsift.edge.model.familiarity.stored import unpacked
from gearsift.edge.model.novelty.distance import Mahalanobis

_SPEED_TOLERANCE = 0.005  # relative: closer speeds are one, as readings of a speed vary by as much
_SLIP = 0.05  # relative: by as much, a load alone slows an induction motor
_WANDER = 1.2  # at the middle of a bridge, in its own lengths


class Bridges:
    """The signature is taken to wander from one anchor to the next, as in a Brownian bridge.

    At an anchor it is as certain as it was recorded. Halfway, it may lie about as far from the
    straight line as the two anchors lie from each other.
    """

    def __init__(self, reach: ClassReach, learned: Learned, metric: Mahalanobis) -> None:
        self._metric = metric
        self._anchors = unpacked(reach.anchors).reshape(len(reach.speeds), -1)
        self._rise_threshold = learned.rise_threshold or math.inf
        self._from, self._to = np.array(reach.bridges, np.intp).reshape(-1, 2).T
        self._white_anchors = metric.gaps(self._anchors, 0)
        steps = self._white_anchors[self._to] - self._white_anchors[self._from]
        self._squared_lengths = np.square(steps).sum(axis=1) + 1e-12

        speeds = np.log(np.array(reach.speeds, float))  # NaN where unknown
        self._recorded: list[float] = [
            math.log(speed) for speed in reach.speeds[: reach.recorded] if speed
        ]
        self._spans = np.nan_to_num(abs(speeds[self._to] - speeds[self._from]))
        slowest, fastest = np.sort([speeds[self._from], speeds[self._to]], axis=0)
        self._least = np.nan_to_num(slowest, nan=-math.inf) - _SPEED_TOLERANCE
        self._most = np.nan_to_num(fastest, nan=math.inf) + _SPEED_TOLERANCE

    def nearest(self, signature: Float64, speed: float) -> tuple[float, Float64 | None]:
        """The distance from the best bridge at that speed, and the signature expected there."""
        if not len(self._from):
            return math.inf, None
        gaps = self._metric.gaps(signature, 0) - self._white_anchors
        squares = np.einsum("ab,ab->a", gaps, gaps)
        start, lengths = squares[self._from], self._squared_lengths
        along = (start - squares[self._to] + lengths) / (2 * lengths)
        places = along.clip(0, 1)
        off_line = start + lengths * places * (places - 2 * along)

        # How far the window is from a recorded condition, from 0 to 1 at a bridge's middle. The
        # speed tells, if it is known and changes along the bridge. If not, the signature must.
        remoteness = 1 - abs(2 * places - 1)
        if 0 < speed < math.inf:
            speed = math.log(speed)
            unrecorded = min((abs(speed - one) for one in self._recorded), default=0)
            by_speed = self._spans > _SPEED_TOLERANCE
            np.divide(2 * unrecorded, self._spans, out=remoteness, where=by_speed)
            off_line[(speed < self._least) | (speed > self._most)] = math.inf
        else:  # only the speed could tell another speed from another fault
            off_line[self._spans > _SLIP] = math.inf
        wander = np.minimum(remoteness, 1) * lengths * _WANDER**2  # a variance
        ratios = off_line / (self._metric.threshold**2 + wander)
        best = ratios.argmin()
        if not ratios[best] < math.inf:
            return math.inf, None

        ends, weights = [self._from[best], self._to[best]], [1 - places[best], places[best]]
        rise = np.dot(weights, gaps[ends]).max() / math.sqrt(self._rise_threshold**2 + wander[best])
        return max(math.sqrt(abs(ratios[best])), rise), np.dot(weights, self._anchors[ends])
