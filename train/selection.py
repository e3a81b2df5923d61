"""Choose the indicators that tell the classes apart."""

import logging

import numpy as np
from msgspec.structs import replace

from gearsift.edge.dsp.frontends import EmdIndicators, FrontEnd
from gearsift.train.data.examples import Examples

_LEAST_GAIN = 0.01  # an indicator's share of all the information gained
# One tree stops at the first indicator that separates its sample, and passes over others just as
# good. Several, each offered part of the features, leave the choice less to chance.
_TREES = 25

log = logging.getLogger(__name__)


def select_features(front_end: FrontEnd, extracted: Examples, seed: int) -> FrontEnd:
    """Keep the indicators on which information-gain decision trees split, the best first."""
    from sklearn.ensemble import RandomForestClassifier

    assert isinstance(front_end, EmdIndicators)
    features = front_end.chosen(extracted.windows)
    trees = RandomForestClassifier(_TREES, criterion="entropy", random_state=seed)
    trees.fit(features.reshape(len(features), -1), extracted.classes)
    gains = trees.feature_importances_.reshape(features.shape[1:]).sum(axis=(0, 2))
    ranked = [(front_end.indicators[index], gains[index]) for index in np.argsort(-gains)]
    kept = [(name, gain) for name, gain in ranked if gain >= _LEAST_GAIN] or ranked
    log.info(
        "indicators chosen, with their shares of the information gain: %s",
        ", ".join(f"{name} {gain:.0%}" for name, gain in kept),
    )
    return replace(front_end, indicators=tuple(name for name, _ in kept))
