"""Accuracy, measured through the gateway's own path from samples to verdict."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Int64
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.model.bundle.classifier import Score
from gearsift.edge.model.diagnoser import Diagnoser
from gearsift.train.data.examples import Examples

_NO_LABEL = -1
_CHUNK = 2**20  # samples widened to float64 at a time


class Answers(NamedTuple):
    """One for each window, in order."""

    classes: Int64
    unknown: NDArray[np.bool_]  # the verdict, which leaves the class as it is

    def of(self, chosen: NDArray[np.bool_]) -> "Answers":
        return Answers(self.classes[chosen], self.unknown[chosen])


def answer(diagnoser: Diagnoser, examples: Examples) -> Answers:
    """Each window's class. One that the checks keep from the model gets none, and so is wrong."""
    numbers: dict[str | None, int] = {None: _NO_LABEL}
    numbers |= {label: number for number, label in enumerate(diagnoser.labels)}
    results = []
    every = np.arange(len(examples.classes))
    for chunk in np.array_split(every, 1 + examples.windows.size // _CHUNK):
        samples = examples.windows[chunk].astype(np.float64)
        windows = Windows(samples, samples, [0.0] * len(samples), rpm=examples.rpm[chunk])
        results += diagnoser.diagnose_windows(windows)
    return Answers(
        np.array([numbers[result.label] for result in results]),
        np.array([result.verdict == "unknown" for result in results]),
    )


def balanced(actual: Int64, right: NDArray[np.bool_]) -> float:
    """The mean of each class's share of `right`."""
    return float(np.mean([right[actual == number].mean() for number in np.unique(actual)]))


def score(actual: Int64, predicted: Int64, unknown: NDArray[np.bool_]) -> Score:
    right = actual == predicted
    return Score(
        accuracy=float(right.mean()),
        balanced_accuracy=balanced(actual, right),
        windows=len(right),
        unknown=float(unknown.mean()),
        decided_right=balanced(actual, right & ~unknown),
    )


def decided_right(result: Score) -> float:
    """Of a score that this version measured."""
    assert result.decided_right is not None
    return result.decided_right


def measure(diagnoser: Diagnoser, examples: Examples) -> Score:
    return score(examples.classes, *answer(diagnoser, examples))


def describe(result: Score) -> str:
    right = round(result.accuracy * result.windows)
    return f"{result.balanced_accuracy:.2%} balanced ({right} of {result.windows} windows right)"
