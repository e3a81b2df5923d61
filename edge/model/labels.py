"""Read a model's logits as a class. A label such as `inner/0.007` is a type and a severity."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Choice(NamedTuple):
    label: str
    confidence: float
    type: str
    type_confidence: float
    severity: str | None


class Labels:
    """The type comes first, so that a fault cannot lose by sharing its odds among severities."""

    def __init__(self, labels: Sequence[str], temperature: float = 1.0) -> None:
        self._labels, self._temperature = labels, temperature
        self._parts = [label.partition("/")[::2] for label in labels]
        types: dict[str, list[int]] = {}
        for number, (fault_type, _) in enumerate(self._parts):
            types.setdefault(fault_type, []).append(number)
        self._types = list(types.values()) if len(types) < len(labels) else None

    def choose(self, logits: list[float]) -> Choice | None:
        """None if the logits are not numbers."""
        top = max(logits)
        odds = [math.exp((logit - top) / self._temperature) for logit in logits]
        total = sum(odds)
        if math.isnan(total):
            return None
        if self._types is None:
            best, type_odds = logits.index(top), 1.0
        else:
            sums = [sum([odds[number] for number in members]) for members in self._types]
            type_odds = max(sums)
            best = max(self._types[sums.index(type_odds)], key=odds.__getitem__)
        fault_type, severity = self._parts[best]
        confidence, type_confidence = round(odds[best] / total, 6), round(type_odds / total, 6)
        return Choice(self._labels[best], confidence, fault_type, type_confidence, severity or None)
