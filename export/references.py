"""Choose the windows with which a bundle tests itself."""

from itertools import islice

import numpy as np

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.archive import References
from gearsift.edge.model.bundle.classifier import ClassifierSpec
from gearsift.edge.model.runtimes import Runtime
from gearsift.edge.model.verification import deviation, familiarity_of
from gearsift.train.data.examples import Examples

_COUNT = 8
_CANDIDATES = 256
_TRIALS = 8
# Of a window's own speed. With one speed in training, that alone would pass for an unknown one.
_SPEED_FACTORS = (1.01, np.nan, 0.99, 1.0)


def choose_references(
    examples: Examples, signal: SignalSpec, classifier: ClassifierSpec, runtime: Runtime
) -> References:
    """Windows from each class in turn, on which any processor will give the same results.

    EMD is chaotic: on some windows, a change in the last digit moves an extremum and alters
    the modes. A window near a tie between two classes could change its label.
    """
    windows, classes = examples.windows[:_CANDIDATES], examples.classes[:_CANDIDATES]
    front_end = classifier.front_end
    transform = front_end.transform(signal.window)
    rpm = examples.rpm[:_CANDIDATES] * np.resize(_SPEED_FACTORS, len(windows))
    speeds = signal.turns_per_sample(rpm)
    assert speeds is not None
    features = transform(windows, speeds)
    logits = runtime(features)
    runner_up, best = np.sort(logits)[:, -2:].T
    margin = best - runner_up
    factors = np.arange(len(windows)) % len(_SPEED_FACTORS)
    # The clearest window of each class at each factor comes first, with the factors interleaved.
    alike = (classes[:, None] == classes) & (factors[:, None] == factors)
    turn = np.sum(alike & (margin > margin[:, None]), axis=1)
    order = np.lexsort((classes, (factors - classes) % len(_SPEED_FACTORS), turn))

    rng = np.random.default_rng(0)

    def is_stable(index: int) -> bool:
        noise = rng.normal(size=(_TRIALS, *windows.shape[1:]))
        jittered = (
            windows[index] + front_end.rounding * windows[index].std(axis=1, keepdims=True) * noise
        )
        found = transform(jittered, speeds[index].repeat(_TRIALS))
        return deviation(found, features[index]) < front_end.tolerance / 4

    chosen = list(islice(filter(is_stable, order), _COUNT))
    if not chosen:
        raise InputError(
            "no training window gives repeatable features, so the bundle could not test itself: "
            "train again with a shorter --window"
        )
    references = References(windows[chosen], features[chosen], logits[chosen], rpm[chosen])
    return references._replace(familiarity=familiarity_of(classifier, signal, references))
