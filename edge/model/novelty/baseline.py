"""Compare a window with the healthy baseline, and say what has changed."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Condition, same_speed
from gearsift.edge.core.results import Band, Result
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.bundle.manifest import BaselineSpec
from gearsift.edge.model.novelty.distance import Mahalanobis
from gearsift.edge.model.novelty.drift import Drift

_NEAR_SPEED = 0.05  # so little changes a level by under 1 dB
_CHANGED = 3.0  # times a band's healthy spread
_MOST_NAMED = 3
_MOST_MISSING = 0.8  # of the threshold, in the bands that fell
_LOW_SHARE = 16  # a loose sensor still passes the lowest one in so many bands
_MUFFLED = 5 / DB  # the fall above those, and its excess over theirs


class _Known(NamedTuple):
    condition: Condition
    name: str | None
    metric: Mahalanobis
    drift_threshold: float | None


class Baseline:
    def __init__(self, spec: BaselineSpec, signature: Signature) -> None:
        self._known = []
        for one in spec.conditions:
            condition = Condition(one.rpm, one.routine)
            name = str(condition) if one.rpm else None
            self._known.append(_Known(condition, name, Mahalanobis.of(one), one.drift_threshold))
        self._signature, self._steady_only = signature, spec.steady_only

    def compare(
        self,
        result: Result,
        signature: Float64,
        rpm: float | None,
        routine: int | None = None,
        drift: Drift | None = None,
    ) -> float:
        """Fill in `result`. Returns the novelty, which is infinite in an unlearned condition."""
        novelty, centre, known = math.inf, 0, None
        for candidate in self._candidates(rpm, routine):
            distance, index = candidate.metric.novelty(signature)
            if distance < novelty:
                novelty, centre, known = distance, index, candidate
        if not known or (novelty > 1 and self._is_another_motion(signature, known.metric, centre)):
            result.unlearned_speed = True
            return math.inf

        result.novelty, metric = round(novelty, 4), known.metric
        result.condition = f"steady state {centre + 1}" if self._steady_only else known.name
        if drift and known.drift_threshold and np.isfinite(signature).all():
            healthy, gaps = metric.centres[centre], metric.gaps(signature, centre)
            rise, change = drift.add(result.condition, gaps, signature - healthy)
            result.drift = round(rise / known.drift_threshold, 4)
            if result.drift > 1 >= novelty:
                self._name_changes(result, healthy + change, healthy, metric.spread / 2)
        if novelty > 1:
            self._name_changes(result, signature, metric.centres[centre], metric.spread)
            if rpm and known.condition.rpm:
                result.muffled = self._is_muffled(signature, metric.centres[centre])
        return novelty

    def _candidates(self, rpm: float | None, routine: int | None) -> list[_Known]:
        """Only those of the same speed, as a fault can sound like a faster healthy joint."""
        if rpm is None or math.isnan(rpm):
            return self._known
        if routine is not None and any(one.condition.routine is not None for one in self._known):
            return [one for one in self._known if is_same(one.condition, Condition(rpm, routine))]
        for wanted in (rpm, -rpm):  # the other direction stands in for one that was not learned
            if near := [
                one
                for one in self._known
                if one.condition.rpm
                and math.isclose(one.condition.rpm, wanted, rel_tol=_NEAR_SPEED)
            ]:
                return near
        return [one for one in self._known if one.condition.rpm is None]

    def _is_another_motion(self, signature: Float64, metric: Mahalanobis, centre: int) -> bool:
        """A fault adds to the learned sound, whereas another speed takes its tones away."""
        if not self._steady_only:
            return False
        falls = np.minimum(signature - metric.centres[centre], 0) / metric.spread
        return bool(np.linalg.norm(falls) > _MOST_MISSING * metric.threshold)

    def _is_muffled(self, signature: Float64, healthy: Float64) -> bool:
        levels = np.array([signature, healthy]).reshape(2, len(self._signature.channels), -1)
        edge = max(1, levels.shape[2] // _LOW_SHARE)
        low, high = (
            _total(part[0].ravel()) - _total(part[1].ravel())
            for part in (levels[..., :edge], levels[..., 2 * edge :])
        )
        return levels.shape[2] > 2 and high < min(low, 0) - _MUFFLED

    def _name_changes(
        self, result: Result, signature: Float64, healthy: Float64, spread: Float64
    ) -> None:
        """Runs of neighbouring bands that moved the same way, the most telling first."""
        scores = (signature - healthy) / spread
        if not np.isfinite(scores).all():
            return
        signs = (np.sign(scores) * (abs(scores) >= min(_CHANGED, abs(scores).max()))).tolist()
        edges, runs = self._signature.edges_hz, []
        count = len(edges) - 1
        for (axis, sign), members in groupby(range(len(signs)), lambda n: (n // count, signs[n])):
            if sign:
                numbers = list(members)
                run = slice(numbers[0], numbers[-1] + 1)
                runs.append((-scores[run].dot(scores[run]), axis, run))
        bands, added = [], 0.0
        for _, axis, run in sorted(runs, key=lambda found: found[0])[:_MOST_NAMED]:
            now, before = _total(signature[run]), _total(healthy[run])
            low_hz, high_hz = (round(edges[end - axis * count]) for end in (run.start, run.stop))
            change_db = round(DB * (now - before), 1)
            bands.append(Band(self._signature.channels[axis], low_hz, high_hz, change_db))
            added += max(math.exp(now) - math.exp(before), 0)
        result.bands = tuple(bands)
        result.added_rms = float(f"{math.sqrt(added * self._signature.power_scale):.3g}")


def is_same(one: Condition, other: Condition) -> bool:
    return same_speed(one.rpm, other.rpm) and one.routine == other.routine


def _total(levels: Float64) -> float:
    return float(np.logaddexp.reduce(levels))
