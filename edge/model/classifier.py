"""From windows to their classes, and whether each is like what its class was trained on."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.results import Verdict
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.classifier import ClassifierSpec
from gearsift.edge.model.familiarity import Familiarity, Observed
from gearsift.edge.model.labels import Choice, Labels

Model: TypeAlias = Callable[[Float32], Float32]


class Opinion(NamedTuple):
    verdict: Verdict  # healthy, fault or unknown
    choice: Choice | None  # None if the signal is beyond what the model's arithmetic can hold


class Classifier:
    def __init__(self, spec: ClassifierSpec, signal: SignalSpec, model: Model) -> None:
        self._spec, self._model = spec, model
        self._front_end = spec.front_end.transform(signal.window)
        self._labels = Labels(spec.labels, spec.temperature)
        self._familiarity = Familiarity(spec, signal)
        self._numbers = {label: number for number, label in enumerate(spec.labels)}
        self._faults = [label not in spec.healthy for label in spec.labels]

    def __call__(
        self, windows: Float64, speeds: Float64 | None, signatures: Float64
    ) -> list[Opinion]:
        """`speeds` are in turns per sample, and NaN where unknown."""
        features = self._front_end(windows, speeds)
        each_speed = [math.nan] * len(windows) if speeds is None else speeds.tolist()
        return [
            self._opinion(logits, Observed(signatures[index], features[index], each_speed[index]))
            for index, logits in enumerate(self._model(features).tolist())
        ]

    def _opinion(self, logits: list[float], window: Observed) -> Opinion:
        choice = self._labels.choose(logits)
        if not (choice and self._is_familiar(self._numbers[choice.label], logits, window)):
            return Opinion("unknown", choice)
        return Opinion("healthy" if choice.label in self._spec.healthy else "fault", choice)

    def _is_familiar(self, number: int, logits: list[float], window: Observed) -> bool:
        """A fault is still a known one if the model only mixed it up with the next likeliest."""
        if self._familiarity.knows(number, window):
            return True
        rival = max((logit, other) for other, logit in enumerate(logits) if other != number)[1]
        faults = self._faults[number] and self._faults[rival]
        return faults and self._familiarity.as_recorded(rival, window) <= 1
