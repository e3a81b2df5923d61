"""Compare a window with the healthy baseline, and say what has changed."""

import math
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64, median
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Band, Result
from gearsift.edge.dsp.quality import IDLE_SHARE, QUIET_SHARE
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.novelty.distance import Mahalanobis
from gearsift.edge.model.novelty.drift import Drift

PLAIN_NOVELTY = 2.0  # leaves no doubt: real healthy windows stayed below 0.8

_NEAR_SPEED = 0.05  # so little changes a level by under 1 dB
_CHANGED = 3.0  # times a band's healthy spread
_MOST_NAMED = 3
_MOST_MISSING = 0.8  # of the threshold, in the bands that fell
_LOW_SHARE = 16  # a loose sensor still passes the lowest one in so many bands
_MUFFLED = 5 / DB  # the fall above those, and its excess over theirs
_STANDING = 5 / DB  # below the quietest running; real faults were at most 3.7 dB below it
_DEAD = -2 * math.log(IDLE_SHARE)  # below the level of a reported speed
_BURST = 15 / DB  # above the loudest running: more than any change of speed or load
_TONES_LEFT = 0.5  # of the healthy peaks and troughs; 0 at a standstill, and 1 on a firm mount


class _Known(NamedTuple):
    condition: Condition
    name: str | None
    metric: Mahalanobis
    drift_threshold: float | None
    levels: list[float]  # of its centres


class Baseline:
    def __init__(self, spec: BaselineSpec, signature: Signature) -> None:
        self._known = []
        for one in spec.conditions:
            condition = Condition(one.rpm, one.routine)
            name = str(condition) if one.rpm else None
            metric = Mahalanobis.of(one)
            levels = [_total(centre) for centre in metric.centres]
            self._known.append(_Known(condition, name, metric, one.drift_threshold, levels))
        self._signature, self._steady_only = signature, spec.steady_only
        levels = [level for known in self._known for level in known.levels]
        self.names = {known.name for known in self._known if known.name}  # of its conditions
        if self._steady_only:
            self.names = {_steady_state(number) for number in range(len(levels))}
        self._burst_level = max(levels) + _BURST
        usual_rms, self.burst_rms = (
            math.sqrt(math.exp(level) * signature.power_scale)
            for level in (median(levels), self._burst_level)
        )
        self.standstill_rms = QUIET_SHARE * usual_rms

    def compare(
        self,
        result: Result,
        signature: Float64,
        running: Condition,
        drift: Drift | None = None,
        *,
        quiet: bool = False,
    ) -> float:
        """Fill in `result`. Returns the novelty, which is infinite in an unlearned condition.

        A window that comes from no running joint gets its verdict here.
        """
        candidates = self._candidates(*running)
        found = [(*known.metric.novelty(signature), known) for known in candidates]
        # Nothing but this window's signal can then tell a stop.
        unreported = running.routine is None and not self._steady_only
        if not found:
            if quiet and unreported and result.verdict != "fault":
                result.verdict = "idle"
            result.unlearned_speed = result.verdict != "idle"
            return math.inf
        novelty, centre, known = min(found, key=lambda each: each[0])
        metric, healthy = known.metric, known.metric.centres[centre]
        level = _total(signature) if novelty > 1 else known.levels[centre]
        change = level - known.levels[centre]
        muffled = novelty > 1 and not self._steady_only and self._is_muffled(signature, healthy)

        if unreported:
            # A floor's rumble is as dull as a loose sensor's signal, but lacks the joint's tones.
            rumbles = muffled and not self._has_tones(signature, healthy)
            muffled = muffled and not rumbles
            stands = (
                (quiet and novelty > 1)
                or level < min(min(each.levels) for each in candidates) - _STANDING
                or (rumbles and change < _STANDING)
            )
            if stands and not muffled and result.verdict != "fault":
                result.verdict = "idle"
                return math.inf
        elif not known.condition.rpm:
            muffled = False
        elif change < -_DEAD and not muffled:
            result.verdict, result.sensor_fault = "sensor-fault", "no-vibration"
            return math.inf
        if (
            novelty > 1
            and level < self._burst_level
            and self._is_another_motion(signature, metric, centre)
        ):
            result.unlearned_speed = True
            return math.inf

        result.novelty, result.muffled = round(novelty, 4), muffled
        result.condition = _steady_state(centre) if self._steady_only else known.name
        if drift and known.drift_threshold and np.isfinite(signature).all():
            gaps = metric.gaps(signature, centre)
            # A plain burst is evidence by itself, and must not count again in the windows after it.
            name, kept = result.condition or "", novelty < PLAIN_NOVELTY
            rise, pooled = drift.add(name, gaps, signature - healthy, keep=kept)
            result.drift = round(rise / known.drift_threshold, 4)
            if result.drift > 1 >= novelty:
                self._name_changes(result, healthy + pooled, healthy, metric.spread / 2)
        if novelty > 1:
            self._name_changes(result, signature, healthy, metric.spread)
            result.level_db = round(DB * change, 1) if math.isfinite(change) else None
        return novelty

    def _candidates(self, rpm: float | None, routine: int | None) -> list[_Known]:
        """Only those of the same speed, as a fault can sound like a faster healthy joint."""
        if rpm is None or math.isnan(rpm):
            return self._known
        if routine is not None and any(one.condition.routine is not None for one in self._known):
            return [one for one in self._known if one.condition.is_same(Condition(rpm, routine))]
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

    def _has_tones(self, signature: Float64, healthy: Float64) -> bool:
        """Whether the lowest quarter of the bands still rises and falls where the healthy do."""
        levels = np.array([signature, healthy]).reshape(2, len(self._signature.channels), -1)
        now, before = np.diff(levels[..., : levels.shape[2] // 4 + 2], 2).reshape(2, -1)
        return bool(now.dot(before) > _TONES_LEFT * before.dot(before))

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


def _steady_state(centre: int) -> str:
    return f"steady state {centre + 1}"


def _total(levels: Float64) -> float:
    return float(np.logaddexp.reduce(levels))
