"""From windows to their classes, and whether each is like what its class was trained on."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.results import Verdict
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.model.bundle.classifier import ClassifierSpec
from gearsift.edge.model.labels import Choice, Labels
from gearsift.edge.model.novelty.distance import Mahalanobis

Model: TypeAlias = Callable[[Float32], Float32]


class Opinion(NamedTuple):
    verdict: Verdict  # healthy, fault or unknown
    choice: Choice | None  # None if the signal is beyond what the model's arithmetic can hold


class Classifier:
    def __init__(self, spec: ClassifierSpec, signal: SignalSpec, model: Model) -> None:
        self._spec, self._model = spec, model
        self._front_end = spec.front_end.transform(signal.window)
        self._labels = Labels(spec.labels, spec.temperature)
        self._metrics = dict(zip(spec.labels, map(Mahalanobis.of, spec.familiar), strict=True))

    def __call__(
        self, windows: Float64, speeds: Float64 | None, signatures: Float64
    ) -> list[Opinion]:
        """`speeds` are in turns per sample, and NaN where unknown."""
        logits = self._model(self._front_end(windows, speeds)).tolist()
        return [self._opinion(*each) for each in zip(logits, signatures, strict=True)]

    def _opinion(self, logits: list[float], signature: Float64) -> Opinion:
        choice = self._labels.choose(logits)
        if not (choice and self._is_familiar(choice.label, logits, signature)):
            return Opinion("unknown", choice)
        return Opinion("healthy" if choice.label in self._spec.healthy else "fault", choice)

    def _is_familiar(self, label: str, logits: list[float], signature: Float64) -> bool:
        """A fault is still a known one if the model only mixed it up with the next likeliest."""
        if self._metrics[label](signature) <= 1:
            return True
        labels, healthy = self._spec.labels, self._spec.healthy
        rival = max(pair for pair in zip(logits, labels, strict=True) if pair[1] != label)[1]
        faults = label not in healthy and rival not in healthy
        return faults and self._metrics[rival](signature) <= 1
