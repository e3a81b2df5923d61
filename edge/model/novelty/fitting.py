"""Learn one condition from its signatures: its centres, its spread and its threshold."""

from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.novelty.distance import Mahalanobis, packed

# Times the held-back distance. A class's `unknown` costs little; a baseline's raises alarms.
CLASS_MARGIN, BASELINE_MARGIN = 1.15, 1.4
NEVER_HELD_BACK = -1
DRIFT_POOL = 8  # windows, to which the threshold of drift refers

_PERCENTILE = 99  # of the held-back distances
_RISE_MARGIN, _LEAST_RISE = 1.15, 4.0  # a largest value varies more than a sum does
_DRIFT_MARGIN = 2.0  # a week shows few days, and they differ as a whole
_FOLDS = 4
_DIRECTIONS = 8  # along which bands may vary together
_LEAST_SPREAD = 0.1  # about 0.4 dB: a sensor's gain drifts by as much
_LONE_SPREAD = 0.7  # about 3 dB, where a single window shows none
_SMALLEST_CLUSTER = 4  # windows
_SPLIT_GAP = 0.7  # the least squared distance between two centres, over that within them
_SPLIT_DEPTH = 5


class _Shape(NamedTuple):
    centres: Float64
    spread: Float64
    directions: Float64


def fit(
    signatures: Float64, margin: float, units: Int64 | None = None, layout: Signature | None = None
) -> Learned:
    """`signatures` (count, size) stand in order of time.

    The threshold comes from windows that were held back in turn: whole `units`, such as gearboxes,
    recordings or days, if there are several, and otherwise each quarter of each cluster. With
    their `layout`, so does one for the drift of a pool.
    """
    clusters, folds = np.zeros((2, len(signatures)), np.int64)
    for number, members in enumerate(_clusters(signatures, np.arange(len(signatures)))):
        clusters[members] = number
        folds[members] = np.arange(len(members)) * _FOLDS // len(members)
    if units is not None and (count := len(np.unique(units[units != NEVER_HELD_BACK]))) > 1:
        order = np.unique(units, return_inverse=True)[1]
        folds = np.where(units == NEVER_HELD_BACK, NEVER_HELD_BACK, order % (2 * _FOLDS))
        margin *= 1 + 2 / count**2  # a few units understate how far the next may lie

    found, drifts = [], []
    for fold in np.unique(folds[folds != NEVER_HELD_BACK]):
        if not (held := folds == fold).all():
            metric = Mahalanobis(*_shape(signatures[~held], clusters[~held]))
            nearest = [metric.nearest(signature) for signature in signatures[held]]
            found += [each[1:] for each in nearest]
            if layout:
                gaps = signatures[held] - metric.centres[[each[0] for each in nearest]]
                pools = np.array_split(gaps, max(len(gaps) // DRIFT_POOL, 1))
                pooled = np.array([each.sum(axis=0) / max(len(each), DRIFT_POOL) for each in pools])
                drifts += layout.smoothed(pooled / metric.spread).max(axis=1).tolist()
    usual_drift = float(np.percentile(drifts or [0], _PERCENTILE))
    expected = [(signatures.shape[1] ** 0.5, 0.0)]  # of a lone window
    distance, rise = np.percentile(found or expected, _PERCENTILE, axis=0).tolist()
    centres, spread, directions = map(packed, _shape(signatures, clusters))
    return Learned(
        windows=len(signatures),
        threshold=margin * max(distance, 1),
        rise_threshold=margin * max(_RISE_MARGIN * rise, _LEAST_RISE) if found else None,
        drift_threshold=_DRIFT_MARGIN * usual_drift if usual_drift > 0 else None,
        centres=centres,
        spread=spread,
        directions=directions,
    )


def _shape(signatures: Float64, clusters: Int64) -> _Shape:
    """The covariance is shrunk halfway to its diagonal, and that halfway to its mean."""
    numbers, index = np.unique(clusters, return_inverse=True)
    centres = np.array([signatures[clusters == number].mean(axis=0) for number in numbers])
    freedom = len(signatures) - len(centres)
    residuals = (signatures - centres[index]) / np.sqrt(max(freedom, 1))
    variance = np.square(residuals).sum(axis=0) + _LONE_SPREAD**2 * (not freedom)
    spread = np.sqrt((variance + variance.mean()) / 2 + _LEAST_SPREAD**2)
    residuals /= spread
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    shortening = 1 - (1 + variances[-_DIRECTIONS:].clip(0)) ** -0.5
    return _Shape(centres, spread, (axes[:, -_DIRECTIONS:] * np.sqrt(shortening)).T)


def _clusters(signatures: Float64, members: Int64, depth: int = 0) -> list[Int64]:
    """Separate loads and unstated speeds, by halving for as long as the halves lie far apart."""
    offsets = signatures[members] - signatures[members].mean(axis=0)
    axis = offsets[np.square(offsets).sum(axis=1).argmax()]
    for _ in range(4):  # towards the axis of the most variance
        axis = offsets.T @ (offsets @ axis)
    along = offsets @ axis
    ranked = np.sort(along)[_SMALLEST_CLUSTER - 1 : 1 - _SMALLEST_CLUSTER]
    if depth == _SPLIT_DEPTH or len(ranked) < 2:
        return [members]
    side = along > (ranked[0] + ranked[-1]) / 2  # unlike the mean, this finds a rare load
    for step in range(5):  # two-means
        if min(side.sum(), (~side).sum()) < _SMALLEST_CLUSTER:
            return [members]
        one, other = offsets[side].mean(axis=0), offsets[~side].mean(axis=0)
        if step < 4:
            side = (offsets - (one + other) / 2) @ (one - other) > 0
    within = np.square(offsets - np.where(side[:, None], one, other)).sum() / (len(members) - 2)
    by_chance = 1 / side.sum() + 1 / (~side).sum()
    if np.square(one - other).sum() <= (_SPLIT_GAP + by_chance) * within:
        return [members]
    return [c for half in (side, ~side) for c in _clusters(signatures, members[half], depth + 1)]
