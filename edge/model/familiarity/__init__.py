"""Whether a window is like a class: as recorded, between its recordings, or under noise.

docs/training.md gives the method.
"""

import math
from typing import NamedTuple

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.frontends import Spectrum
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.classifier import ClassifierSpec, Reach
from gearsift.edge.model.familiarity.bridges import Bridges
from gearsift.edge.model.familiarity.marks import Marks
from gearsift.edge.model.familiarity.noise import NoiseFloor, doubt
from gearsift.edge.model.familiarity.resonances import Resonances
from gearsift.edge.model.novelty.distance import Mahalanobis, unpacked

_SLIGHT_NOISE = 0.1  # of the power, or about 10 dB SNR: too little to blur the rhythm


class Observed(NamedTuple):
    """What is known of one window."""

    signature: Float64
    features: Float32
    speed: float  # in turns per sample; NaN if unknown


class Familiarity:
    """Every distance here is 1 at its threshold."""

    def __init__(self, spec: ClassifierSpec, signal: SignalSpec) -> None:
        self._metrics = [Mahalanobis.of(learned) for learned in spec.familiar]
        self._beyond = spec.reach and _Beyond(spec, spec.reach, signal, self._metrics)

    def knows(self, number: int, window: Observed) -> bool:
        if self.as_recorded(number, window) <= 1:
            return True
        if not (beyond := self._beyond):
            return False
        return beyond.between(number, window) <= 1 or beyond.under_noise(number, window) <= 1

    def as_recorded(self, number: int, window: Observed) -> float:
        distance = self._metrics[number](window.signature)
        return max(distance, self._beyond.rhythm(number, window)) if self._beyond else distance

    def distances(self, number: int, window: Observed) -> list[float]:
        """All that `knows` may look at, for the self-test."""
        found = [self.as_recorded(number, window)]
        if beyond := self._beyond:
            found += [beyond.between(number, window), beyond.under_noise(number, window)]
        return found


class _Beyond:
    def __init__(
        self, spec: ClassifierSpec, reach: Reach, signal: SignalSpec, metrics: list[Mahalanobis]
    ) -> None:
        axes, white = len(signal.channels), unpacked(reach.white)
        self._noise_thresholds = [one.noise_threshold for one in reach.classes]
        self._resonances = Resonances(white, axes)
        self._marks, self._rhythm = Marks(reach.marks), None
        if reach.rhythm and isinstance(spec.front_end, Spectrum):
            self._rhythm = Marks(reach.rhythm, spec.front_end.envelope_columns(axes))
        edges_hz = Signature(signal).edges_hz
        self._bridges = [
            Bridges(one, metric, edges_hz)
            for one, metric in zip(reach.classes, metrics, strict=True)
        ]
        self._floors = [
            NoiseFloor(metric, white, unpacked(reach.scatter), axes, reach.least_snr_db)
            for metric in metrics
        ]
        self._healthy_floors = [self._floors[spec.labels.index(label)] for label in spec.healthy]

    def rhythm(self, number: int, window: Observed) -> float:
        """Two faults may ring the same resonances, and differ only in their impacts' order."""
        known = 0 < window.speed < math.inf
        return self._rhythm(number, window.features) if self._rhythm and known else 0

    def between(self, number: int, window: Observed) -> float:
        """A bridge is wide enough for other faults, so the class's own marks must be there too."""
        marks = max(self._marks(number, window.features), self.rhythm(number, window))
        if marks > 1:
            return marks
        distance, expected = self._bridges[number].nearest(window.signature, window.speed)
        if expected is None:
            return distance
        return max(distance, marks, self._resonances.unexplained(window.signature, expected))

    def under_noise(self, number: int, window: Observed) -> float:
        """Noise makes all classes alike, so a fault must fit clearly better than a healthy one."""
        if (threshold := self._noise_thresholds[number]) is None:
            return math.inf
        signature = window.signature
        distance, expected, noise_share = self._floors[number].nearest(signature)
        distance = max(distance / threshold, self._resonances.unexplained(signature, expected))
        if noise_share < _SLIGHT_NOISE:
            distance = max(distance, self.rhythm(number, window))
        if distance > 1:
            return distance
        sound = [floor.nearest(signature).signature for floor in self._healthy_floors]
        return max([distance, *(doubt(signature, expected, rival) for rival in sound)])
