"""Choose the windows with which a bundle tests itself."""

from itertools import islice

import numpy as np

from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.frontends import FrontEnd
from gearsift.edge.model.bundle.archive import References
from gearsift.edge.model.runtimes import Runtime
from gearsift.edge.model.verification import deviation
from gearsift.train.data.examples import Examples

_COUNT = 8
_CANDIDATES = 256
_TRIALS = 8


def choose_references(examples: Examples, front_end: FrontEnd, runtime: Runtime) -> References:
    """Windows from each class in turn, on which any processor will give the same results.

    EMD is chaotic: on some windows, a change in the last digit moves an extremum and alters
    the modes. A window near a tie between two classes could change its label.
    """
    windows, classes = examples.windows[:_CANDIDATES], examples.classes[:_CANDIDATES]
    transform = front_end.transform(windows.shape[2])
    features = transform(windows)
    logits = runtime(features)
    runner_up, best = np.sort(logits)[:, -2:].T
    margin = best - runner_up
    turn = [
        np.sum((classes == number) & (margin > own))
        for number, own in zip(classes, margin, strict=True)
    ]

    rng = np.random.default_rng(0)

    def is_stable(index: int) -> bool:
        noise = rng.normal(size=(_TRIALS, *windows.shape[1:]))
        jittered = (
            windows[index] + front_end.rounding * windows[index].std(axis=1, keepdims=True) * noise
        )
        return deviation(transform(jittered), features[index]) < front_end.tolerance / 4

    chosen = list(islice(filter(is_stable, np.lexsort((-margin, turn))), _COUNT))
    if not chosen:
        raise InputError(
            "no training window gives repeatable features, so the bundle could not test itself: "
            "train again with a shorter --window"
        )
    return References(windows[chosen], features[chosen], logits[chosen])
