"""What a sound joint's signature should be at any speed and load, from those that were learned."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.core.blocks import Condition, same_speed
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.novelty.distance import Mahalanobis

MODEL_ERROR = 0.3  # of how far an expected signature lies from any that was learned

_STEP = 0.004  # of the speed's logarithm: so little moves no tone out of its band
_NEAR = 0.05  # likewise. Loads slow a motor by as much, so each such condition may be the one
_FARTHEST = math.log(1.3)  # beyond all learned speeds: further out, nothing is called healthy
_MOST_A_SIDE = 4  # conditions, slower or faster
_EXPONENT = 2.5  # power grows with this power of the speed, give or take as much again


class Known:
    """One learned condition."""

    def __init__(self, learned: Learned) -> None:
        self.learned, self.metric = learned, Mahalanobis.of(learned)
        self.condition = Condition(learned.rpm, learned.routine)
        self.name = str(self.condition) if learned.rpm else None
        self.levels = [total(centre) for centre in self.metric.centres]

    def distances(self, rpm: float | None) -> list[float]:
        """From each centre's speed, as the logarithm of their ratio; 0 if too near to tell."""
        speeds = self.learned.centre_rpm or [self.learned.rpm] * len(self.levels)
        found = (math.log(abs(rpm / own)) if rpm and own else 0.0 for own in speeds)
        return [distance * (abs(distance) > _STEP) for distance in found]


class _Range(NamedTuple):
    low: Float64
    high: Float64
    known: Known  # the nearest
    centre: int


class Fit(NamedTuple):
    """For each of some signatures, the sound signatures that lie nearest to it."""

    low: Float64  # (count, bands)
    high: Float64
    reach: Float64  # the RMS of how far that lies from anything learned
    origins: Int64  # into `Expected.origins`


class Expected:
    """A range of levels for each load: tones move with the speed, while resonances and hum stay.

    `origins` gives each range's nearest learned condition and centre.
    """

    def __init__(
        self,
        ranges: Sequence[_Range],
        running: Condition,
        *,
        gap: float = 0.0,
        beyond: bool = False,
    ) -> None:
        """`running` has no speed if this holds for whichever the joint may have.

        `gap` is the geometric mean of its distances from the learned speeds on either side.
        """
        self.rpm, self.gap, self.beyond = running.rpm, gap, beyond
        self.origins = [(known, centre) for *_, known, centre in ranges]
        self.sources = list(dict.fromkeys(known for known, _ in self.origins))
        self.near = [one for one in self.sources if abs(_distance(self.rpm, one)) <= _NEAR]
        # The controller reports a move that was not learned, so the arm's pose and load differ too.
        self.another_move = running.routine is not None and not any(
            same_speed(one.condition.rpm, self.rpm)
            and one.condition.routine in (running.routine, None)
            for one in self.near
        )
        self._low, self._high = np.array([each[:2] for each in ranges]).swapaxes(0, 1)
        self._middles = (self._low + self._high) / 2
        self._squares = np.square(self._middles).sum(axis=1)
        self._learned = np.array([known.metric.centres[centre] for known, centre in self.origins])
        self._spreads = np.array([known.metric.spread for known, _ in self.origins])
        self._drifts = np.array([known.learned.drift_threshold or 1 for known, _ in self.origins])

    @cached_property
    def quietest(self) -> float:
        return min(map(total, self._low))

    def variation(self, origins: Int64) -> tuple[Float64, Float64, Float64]:
        """Their centres, their windows' spreads, and by how many of those a pool may drift."""
        return self._learned[origins], self._spreads[origins], self._drifts[origins]

    def fit(self, signatures: Float64) -> Fit:
        """A load may lie anywhere between the nearest learned one and another."""
        middles, each = self._middles, np.arange(len(signatures))
        products = signatures @ middles.T
        first = (self._squares - 2 * products).argmin(axis=1)
        between = middles[first] @ middles.T
        own = self._squares[first, None]
        along = products - products[each, first, None] - between + own
        lengths = self._squares - 2 * between + own + 1e-6
        other = (along.clip(0) ** 2 / lengths).argmax(axis=1)
        share = (along / lengths)[each, other, None].clip(0, 1)
        low, high = (
            end[first] + share * (end[other] - end[first]) for end in (self._low, self._high)
        )
        reach = np.sqrt(np.square((low + high) / 2 - self._learned[first]).mean(axis=1))
        return Fit(low, high, reach, first)


class Expectation:
    def __init__(self, conditions: Sequence[Learned], layout: Signature) -> None:
        self.known, self.layout = [Known(one) for one in conditions], layout
        self._edges_hz = np.array(layout.edges_hz)
        self._at = lru_cache(maxsize=128)(self._expected)

    def at(self, running: Condition) -> Expected:
        rpm = running.rpm
        if not rpm or math.isnan(rpm):
            return self._at(None, None)
        steps = round(math.log(abs(rpm)) / _STEP)
        return self._at(math.copysign(math.exp(steps * _STEP), rpm), running.routine)

    def _expected(self, rpm: float | None, routine: int | None) -> Expected:
        """Only this speed counts, as a fault can sound like a faster healthy joint."""
        stated = [one for one in self.known if one.condition.rpm]
        unstated = [one for one in self.known if not one.condition.rpm]
        # Another routine, or the other direction, stands in for one that was not learned.
        stated = [one for one in stated if one.condition.routine == routine] or stated
        near = [one for one in stated if abs(_distance(rpm, one)) <= _NEAR]
        if rpm is None or (unstated and not near):
            return Expected(self._moved(self.known if rpm is None else unstated, None), Condition())
        stated, running = near or stated, Condition(rpm, routine)
        stated = [one for one in stated if (one.condition.rpm or 0) * rpm > 0] or stated
        if near:
            return Expected(self._moved(stated, rpm), running)
        below, above = (
            _nearest([one for one in stated if _distance(rpm, one) * side > 0], rpm)
            for side in (1, -1)
        )
        if below and above:
            ranges = [one for pair in product(below, above) for one in self._between(*pair, rpm)]
            gap = math.sqrt(-_distance(rpm, below[0]) * _distance(rpm, above[0]))
            return Expected(ranges, running, gap=gap)
        beyond = abs(_distance(rpm, (below or above)[0])) > _FARTHEST
        return Expected(self._moved(below or above, rpm), running, beyond=beyond)

    def _moved(self, sources: Sequence[Known], rpm: float | None) -> list[_Range]:
        """From one side only, so how fast the level grows with the speed is not known."""
        ranges = []
        for known in sources:
            for centre, distance in enumerate(known.distances(rpm)):
                both = known.metric.centres[centre], self._stretched(known, centre, distance)
                least, most = sorted((0, 2 * _EXPONENT * distance))
                ranges.append(
                    _Range(np.minimum(*both) + least, np.maximum(*both) + most, known, centre)
                )
        return ranges

    def _between(self, slower: Known, faster: Known, rpm: float) -> list[_Range]:
        """Each load at one speed is paired with the most alike at the other."""
        growth = _EXPONENT * _distance(faster.condition.rpm, slower)
        lows, highs = slower.metric.centres, faster.metric.centres
        unlike = np.square(lows[:, None] + growth - highs).sum(axis=2)
        pairs = {*enumerate(unlike.argmin(axis=1).tolist())}
        pairs |= {(one, other) for other, one in enumerate(unlike.argmin(axis=0).tolist())}
        ups, downs, ranges = slower.distances(rpm), faster.distances(rpm), []
        for one, other in sorted(pairs):
            share = ups[one] / (ups[one] - downs[other])
            fixed = (1 - share) * lows[one] + share * highs[other]
            turning = (1 - share) * self._stretched(slower, one, ups[one])
            turning += share * self._stretched(faster, other, downs[other])
            origin = (slower, one) if share < 0.5 else (faster, other)
            ranges.append(_Range(np.minimum(fixed, turning), np.maximum(fixed, turning), *origin))
        return ranges

    def _stretched(self, known: Known, centre: int, distance: float) -> Float64:
        """As if every frequency had followed the speed. The outermost bands go on beyond."""
        edges, signature = self._edges_hz, known.metric.centres[centre]
        if not distance:
            return np.asarray(signature)
        sources = edges * math.exp(-distance)
        lows, highs = np.append(-np.inf, edges[1:-1]), np.append(edges[1:-1], np.inf)
        overlaps = np.minimum(highs[:, None], sources[1:]) - np.maximum(lows[:, None], sources[:-1])
        shares = overlaps.clip(0) / np.diff(edges)[:, None]
        stretched: Float64 = np.log(np.exp(signature).reshape(-1, len(shares)) @ shares)
        return stretched.ravel()


def _nearest(candidates: list[Known], rpm: float) -> list[Known]:
    """The nearest in speed, and a few as near: other loads, routines or ways of working."""
    ranked = sorted(candidates, key=lambda one: abs(_distance(rpm, one)))[:_MOST_A_SIDE]
    return [one for one in ranked if abs(_distance(ranked[0].condition.rpm, one)) <= _NEAR]


def total(levels: Float64) -> float:
    return float(np.logaddexp.reduce(levels))


def _distance(rpm: float | None, known: Known) -> float:
    """The logarithm of the ratio of the speeds; 0 if either is unknown."""
    return math.log(abs(rpm / known.condition.rpm)) if rpm and known.condition.rpm else 0.0
