"""Compare a window with the healthy baseline, and say what has changed."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float64, median
from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.results import Result
from gearsift.edge.dsp.quality import IDLE_SHARE, QUIET_SHARE
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.novelty.changes import name_changes
from gearsift.edge.model.novelty.distance import Mahalanobis
from gearsift.edge.model.novelty.expectation import MODEL_ERROR, Expectation, Expected, Known, total

_ANOTHER_MOVE = 1.6  # times the threshold, for a move that was not learned
_MOST_MISSING = 0.8  # of the threshold, in the bands that fell
_LOW_SHARE = 16  # a loose sensor still passes the lowest one in so many bands
_DULL = 5 / DB  # the fall above those, and its excess over theirs
_LOADED = 3 / DB  # a rise of those, which a loose sensor does not give
_SILENCED = 12 / DB  # a fall that no load explains: a real gearbox under load fell by up to 11 dB
_FIRM_TONES, _RUNNING_TONES = 0.5, 0.15  # that are left with a loose sensor, and at another load
_STANDING = 5 / DB  # below the quietest running; real faults were at most 3.7 dB below it
_DEAD = -2 * math.log(IDLE_SHARE)  # below the level of a reported speed
_BURST = 15 / DB  # above the loudest running: more than any change of speed or load


class Baseline:
    def __init__(self, spec: BaselineSpec, signature: Signature) -> None:
        self.expectation = Expectation(spec.conditions, signature)
        self._signature, self._steady_only = signature, spec.steady_only
        levels = [level for known in self.expectation.known for level in known.levels]
        self.names = {known.name for known in self.expectation.known if known.name}
        if self._steady_only:
            self.names = {_steady_state(number) for number in range(len(levels))}
        self._burst_level = max(levels) + _BURST
        usual_rms, self.burst_rms = (
            math.sqrt(math.exp(level) * signature.power_scale)
            for level in (median(levels), self._burst_level)
        )
        self.standstill_rms = QUIET_SHARE * usual_rms

    def compare(
        self, result: Result, signature: Float64, running: Condition, *, quiet: bool = False
    ) -> float:
        """Fill in `result`. Returns the novelty, which is infinite in an unlearned condition.

        A window that comes from no running joint gets its verdict here.
        """
        expected = self.expectation.at(running)
        # Nothing but this window's signal can then tell a stop.
        unreported = running.routine is None and not self._steady_only
        if expected.beyond:
            if quiet and unreported and result.verdict != "fault":
                result.verdict = "idle"
            result.unlearned_speed = result.verdict != "idle"
            return math.inf
        novelty, known, centre, healthy = self._nearest(expected, signature)
        level, change, dull, muffled = known.levels[centre], 0.0, False, False
        if novelty > 1:
            level = total(signature)
            change = level - total(healthy)
            low, high = self._ends(signature, healthy)
            dull = not self._steady_only and high < min(low, 0) - _DULL
            # As dull as a loose sensor are a heavy load, which lifts the lowest bands, and a
            # floor's rumble, which lacks the joint's tones.
            muffled = dull and low < _LOADED
            if muffled and unreported:
                muffled = self._signature.tones_left(signature, healthy, lowest=True) > _FIRM_TONES

        if unreported and novelty > 1:
            below = expected.quietest - level
            stands = quiet or below > _STANDING or (dull and change < _STANDING)
            if stands and below < _SILENCED:
                stands = self._signature.tones_left(signature, healthy) < _RUNNING_TONES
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
            and self._is_another_motion(signature - healthy, known.metric)
        ):
            result.unlearned_speed = True
            return math.inf

        result.novelty, result.muffled = round(novelty, 4), muffled
        result.condition = _steady_state(centre) if self._steady_only else known.name
        if novelty > 1:
            changes = name_changes(self._signature, signature, healthy, known.metric.spread)
            result.bands, result.added_rms = changes
            result.level_db = round(DB * change, 1) if math.isfinite(change) else None
        return novelty

    def _nearest(self, expected: Expected, signature: Float64) -> tuple[float, Known, int, Float64]:
        """The novelty, the condition and centre that it is taken from, and the sound signature."""
        found = []
        for known in expected.near:
            novelty, centre = known.metric.novelty(signature)
            found.append((novelty, known, centre, known.metric.centres[centre]))
        if not any(novelty <= 1 for novelty, *_ in found) and np.isfinite(signature).all():
            fit = expected.fit(signature[None])
            known, centre = expected.origins[fit.origins[0]]
            healthy, metric = signature.clip(fit.low[0], fit.high[0]), known.metric
            caution = math.hypot(1, MODEL_ERROR * fit.reach[0] / metric.spread.mean())
            caution *= _ANOTHER_MOVE if expected.another_move else 1
            found.append((metric.of_offset(signature - healthy) / caution, known, centre, healthy))
        if not found:
            known = expected.sources[0]
            return known.metric(signature), known, 0, known.metric.centres[0]
        return min(found, key=lambda each: each[0])

    def _is_another_motion(self, offset: Float64, metric: Mahalanobis) -> bool:
        """A fault adds to the learned sound, whereas another speed takes its tones away."""
        if not self._steady_only:
            return False
        falls = np.minimum(offset, 0) / metric.spread
        return bool(np.linalg.norm(falls) > _MOST_MISSING * metric.threshold)

    def _ends(self, signature: Float64, healthy: Float64) -> tuple[float, float]:
        """How the level has changed in the lowest bands, and well above them."""
        levels = np.array([signature, healthy]).reshape(2, len(self._signature.channels), -1)
        if levels.shape[2] <= 2:
            return 0.0, 0.0
        edge = max(1, levels.shape[2] // _LOW_SHARE)
        low, high = (
            total(part[0].ravel()) - total(part[1].ravel())
            for part in (levels[..., :edge], levels[..., 2 * edge :])
        )
        return low, high


def _steady_state(centre: int) -> str:
    return f"steady state {centre + 1}"
