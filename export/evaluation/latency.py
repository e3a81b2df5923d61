"""Where a window's time goes."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gearsift.edge.dsp.quality import assess
from gearsift.edge.model import runtimes
from gearsift.edge.model.bundle.archive import Bundle
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.export.evaluation.results import StageTimes
from gearsift.train.data.examples import Examples

_ROUNDS = 10
_CALLS_PER_TURN = 50
_TURN_S = 0.03


def time_stages(bundle: Bundle, examples: Examples) -> StageTimes:
    """Give many different windows: a processor learns the branches of one that repeats."""
    diagnoser = Diagnoser.load(bundle)
    classifier = bundle.manifest.classifier
    front_end = classifier.front_end.transform(diagnoser.signal.window)
    model = runtimes.load(bundle.manifest.model.format, bundle.model)
    batches = examples.windows.astype(np.float64)[:, None]  # of one window each
    speeds = [diagnoser.signal.turns_per_sample(rpm) for rpm in examples.rpm[:, None]]
    rpms = [None if math.isnan(rpm) else rpm for rpm in examples.rpm.tolist()]
    stages = {
        "checks": _timings(assess, [(batch, classifier.idle_rms) for batch in batches]),
        "front_end": _timings(front_end, [*zip(batches, speeds, strict=True)]),
        "model": _timings(model, [(features[None],) for features in bundle.references.features]),
        "total": _timings(diagnoser.diagnose, [*zip(batches[:, 0], rpms, strict=True)]),
    }
    seconds: dict[str, list[float]] = {name: [] for name in stages}
    for _ in range(_ROUNDS):  # the stages take turns, so that a slow spell hits them all
        for name, timings in stages.items():
            deadline = time.perf_counter() + _TURN_S
            for elapsed in itertools.islice(timings, _CALLS_PER_TURN):
                seconds[name].append(elapsed)
                if time.perf_counter() > deadline:
                    break
    return StageTimes(**{name: 1000 * statistics.median(seconds[name]) for name in stages})


def _timings(call: Callable[..., object], inputs: Sequence[tuple[Any, ...]]) -> Iterator[float]:
    """The seconds that each call takes, going round `inputs` for ever."""
    call(*inputs[-1])  # the first call pays for allocations
    for arguments in itertools.cycle(inputs):
        start = time.perf_counter()
        call(*arguments)
        yield time.perf_counter() - start
