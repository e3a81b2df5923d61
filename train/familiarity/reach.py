"""How far the classes are known beyond their recordings: as far as the recipe trained them."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float32, Int64
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.classifier import ClassifierSpec, ClassReach, Reach
from gearsift.edge.model.familiarity.noise import NoiseFloor
from gearsift.edge.model.novelty.distance import Mahalanobis, packed
from gearsift.edge.model.novelty.fitting import CLASS_MARGIN
from gearsift.train.data.augmentation import Augmentation
from gearsift.train.data.dataset import Dataset
from gearsift.train.familiarity.anchors import find_anchors
from gearsift.train.familiarity.classes import signatures_of
from gearsift.train.familiarity.discriminants import learn_marks, learn_rhythm

_ANCHOR_WINDOWS = 500  # of one class
_DISCRIMINANT_WINDOWS = 1200  # of all classes together
_NOISY_WINDOWS = 100  # of one class, and of white noise alone
# A line may grow by so much as it moves onto a resonance. To miss a fault costs most.
_HEALTHY_RISE_DB, _FAULT_RISE_DB = 6.0, 12.0
_PERCENTILE = 99  # of the noisy windows' distances


def learn_reach(
    dataset: Dataset,
    training: Int64,
    classifier: ClassifierSpec,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Reach:
    """From the windows `training` alone."""
    signal, signature = dataset.signal, Signature(dataset.signal)
    parts = [training[dataset.classes[training] == n] for n in range(len(dataset.labels))]
    noise = rng.standard_normal((_NOISY_WINDOWS, *dataset.windows.shape[1:]), np.float32)
    of_noise = signatures_of(signature, noise)
    white, scatter = np.log(np.exp(of_noise).mean(axis=0)), of_noise.std(axis=0)
    least_snr_db = min(augmentation.snr_db)

    def noise_threshold(part: Int64, metric: Mahalanobis) -> float:
        floor = NoiseFloor(metric, white, scatter, len(signal.channels), least_snr_db)
        windows = dataset.windows[rng.choice(part, len(noise))]
        snr_db = rng.uniform(*augmentation.snr_db, (len(noise), 1, 1))
        noisy: Float32 = windows + noise * windows.std(axis=2, keepdims=True) / 10 ** (snr_db / 20)
        distances = [floor.nearest(one).distance for one in signatures_of(signature, noisy)]
        return CLASS_MARGIN * float(np.percentile(distances, _PERCENTILE))

    classes = []
    for number, part in enumerate(parts):
        metric = Mahalanobis.of(classifier.familiar[number])
        anchors = find_anchors(
            dataset, _at_most(_ANCHOR_WINDOWS, part), metric, augmentation.speed_change
        )
        healthy = classifier.labels[number] in classifier.healthy
        classes.append(
            ClassReach(
                anchors=packed(anchors.signatures),
                speeds=tuple(rpm and rpm / (60 * signal.rate) for rpm in anchors.rpm),
                recorded=anchors.recorded,
                bridges=tuple(anchors.bridges),
                rise_db=_HEALTHY_RISE_DB if healthy else _FAULT_RISE_DB,
                # Noise could hide a fault, or be one: wear raises the floor of a spectrum too.
                noise_threshold=None if healthy else noise_threshold(part, metric),
            )
        )
    chosen = np.concatenate([_at_most(_DISCRIMINANT_WINDOWS // len(parts), one) for one in parts])
    return Reach(
        classes=tuple(classes),
        marks=learn_marks(dataset, chosen, classifier),
        rhythm=learn_rhythm(dataset, chosen, classifier, rng),
        white=packed(white),
        scatter=packed(scatter),
        least_snr_db=least_snr_db,
    )


def _at_most(count: int, part: Int64) -> Int64:
    return part[:: math.ceil(len(part) / count)]
