"""The directions in which the classes' features differ, whatever the speed and load."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.dsp.frontends import Spectrum
from gearsift.edge.model.bundle.classifier import ClassifierSpec, Discriminants
from gearsift.edge.model.novelty.distance import packed
from gearsift.train.data.dataset import Dataset

# Of a feature's mean variance. A few speeds show only some of the ways in which a class varies, so
# only the strong ones are discounted.
_SHRINKAGE = 20
# Of the way to the nearest class of another type. Under a half, the two cannot overlap.
_RADIUS = 0.45
_FOLDS = 4
_RHYTHM_MARGIN, _PERCENTILE = 1.3, 99  # of the distances of windows that were held back
_FEWEST = 8  # windows of a class, for those distances to tell anything
_SPEED_ERROR = 0.02  # relative, at most: a stated speed is often a nominal one
_CHUNK = 2**20  # samples transformed at a time
_TINY = 1e-6


class _Fisher(NamedTuple):
    directions: Float64  # (classes - 1, features)
    centres: Float64  # (classes, classes - 1)

    def distances(self, features: Float32, classes: Int64) -> Float64:
        offsets = features @ self.directions.T - self.centres[classes]
        return np.asarray(np.linalg.norm(offsets, axis=1))

    def gaps(self, rivals: NDArray[np.bool_]) -> Float64:
        """From each class to the nearest of those marked in its row."""
        apart = np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        return np.asarray(np.where(rivals, apart, np.inf).min(axis=1) + _TINY)

    def stored(self, radii: Float64) -> Discriminants:
        return Discriminants(
            directions=packed(self.directions),
            centres=packed(self.centres),
            radii=tuple(radius + _TINY if radius < np.inf else None for radius in radii.tolist()),
        )


def learn_marks(dataset: Dataset, part: Int64, classifier: ClassifierSpec) -> Discriminants:
    """Severities of one type of fault may overlap. A fault and a healthy class never do."""
    rpm, classes = abs(dataset.rpm[part]), dataset.classes[part]
    features = _features(dataset, part, classifier, rpm)
    healthy = np.isin(classifier.labels, classifier.healthy)
    types = np.array([label.partition("/")[0] for label in classifier.labels])
    opposed = healthy[:, None] != healthy
    rivals = opposed | (types[:, None] != types)

    strayed: list[float] = []  # as shares of the gap, at a speed that was held back
    for held in _speed_folds(rpm):
        if len(np.unique(classes[~held])) == len(types):
            trial = _fit(features[~held], classes[~held])
            distances = trial.distances(features[held], classes[held])
            strayed.extend(distances / trial.gaps(rivals)[classes[held]])
    # Most folds extrapolate, so their median is about the worst that interpolation meets.
    share = max(_RADIUS, float(np.median(strayed or [0])))
    fisher = _fit(features, classes)
    most = _RADIUS * fisher.gaps(opposed)
    return fisher.stored(np.minimum(share * fisher.gaps(rivals), most))


def learn_rhythm(
    dataset: Dataset, part: Int64, classifier: ClassifierSpec, rng: np.random.Generator
) -> Discriminants | None:
    """Orders stay put as the speed changes, so the training windows show how far they vary.

    `part` holds each class's windows in turn.
    """
    front_end, classes = classifier.front_end, dataset.classes[part]
    if not (isinstance(front_end, Spectrum) and front_end.usual_speed):
        return None
    if (sizes := np.bincount(classes)).min() < 2:  # none could be held back
        return None
    rpm = dataset.rpm[part] * rng.uniform(1 - _SPEED_ERROR, 1 + _SPEED_ERROR, len(part))
    columns = front_end.envelope_columns(len(dataset.signal.channels))
    features = _features(dataset, part, classifier, rpm)[:, columns]
    fisher = _fit(features, classes)
    distances = np.empty(len(part))
    for held in np.arange(len(part)) % _FOLDS == np.arange(_FOLDS)[:, None]:
        trial = _fit(features[~held], classes[~held])
        distances[held] = trial.distances(features[held], classes[held])
    usual = [np.percentile(distances[classes == n], _PERCENTILE) for n in np.unique(classes)]
    return fisher.stored(np.where(sizes < _FEWEST, np.inf, _RHYTHM_MARGIN * np.array(usual)))


def _features(dataset: Dataset, part: Int64, classifier: ClassifierSpec, rpm: Float64) -> Float32:
    transform = classifier.front_end.transform(dataset.signal.window)
    chunks = np.array_split(np.arange(len(part)), 1 + len(part) * dataset.windows[0].size // _CHUNK)
    examples = (replace(dataset.examples(part[chunk]), rpm=rpm[chunk]) for chunk in chunks)
    return np.concatenate([one.through(transform, dataset.signal).windows for one in examples])


def _speed_folds(rpm: Float64) -> list[NDArray[np.bool_]]:
    """Speeds are parted at their wide gaps, so that one speed's loads stay together."""
    speeds = np.unique(rpm[rpm > 0])
    steps = np.diff(np.log(speeds))
    cuts = speeds[1:][steps > steps.max(initial=0) / 2]
    folds = np.where(rpm > 0, np.searchsorted(cuts, rpm, "right") % _FOLDS, -1)
    return [folds == fold for fold in np.unique(folds[folds >= 0])] if len(cuts) else []


def _fit(features: Float32, classes: Int64) -> _Fisher:
    """Fisher's discriminants, with a shrunk covariance."""
    means = np.array([features[classes == n].mean(0, np.float64) for n in np.unique(classes)])
    residuals = (features - means[classes]) / np.sqrt(len(features))
    offsets = (means - means.mean(axis=0)).T
    ridge = _SHRINKAGE * np.square(residuals).sum() / features.shape[1] + _TINY
    # Woodbury's identity, since there may be many more features than windows.
    gram = residuals @ residuals.T + ridge * np.eye(len(residuals))
    weights = offsets - residuals.T @ np.linalg.solve(gram, residuals @ offsets)
    strengths, axes = np.linalg.eigh(offsets.T @ weights)
    directions = (weights @ axes[:, 1:] / np.sqrt(strengths[1:].clip(_TINY))).T
    return _Fisher(directions, means @ directions.T)
