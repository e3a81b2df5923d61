"""The baseline that a classifier carries, so that a fault it never learned is still damage."""

from contextlib import suppress

import numpy as np

from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.baseline import BaselineSpec
from gearsift.edge.model.novelty.learner import Learner
from gearsift.train.runs import Run

_CHUNK = 2**20  # samples widened to float64 at a time


def healthy_baseline(run: Run) -> BaselineSpec | None:
    """From the healthy training windows. None if they are too few, or at too many speeds."""
    signal, classifier, training = run.record.signal, run.record.classifier, run.training
    healthy = [
        number for number, name in enumerate(classifier.labels) if name in classifier.healthy
    ]
    members = np.flatnonzero(np.isin(training.classes, healthy))
    starts_s = signal.window_s * np.cumsum(np.append(0, 2 - training.joined))  # gaps stay gaps
    learner, size = Learner(signal), max(_CHUNK // training.windows[0].size, 1)
    with suppress(InputError):
        for recording in np.unique(training.recordings[members]).tolist():
            own = members[training.recordings[members] == recording]
            for part in np.split(own, range(size, len(own), size)):
                samples = training.windows[part].astype(np.float64)
                windows = Windows(samples, samples, starts_s[part].tolist(), rpm=training.rpm[part])
                learner.add(windows, recording)
        return learner.fit(screened=False, all_running=True).baseline
    return None
