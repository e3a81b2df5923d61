"""Per-class scores, and noise to score under."""

from collections.abc import Sequence

import numpy as np

from gearsift.edge.core.arrays import Float32, Int64
from gearsift.export.evaluation.results import ClassScore


def confusion_matrix(actual: Int64, predicted: Int64, classes: int) -> Int64:
    """(classes, classes + 1). The last column counts windows with no class, which is -1."""
    counts = np.zeros((classes, classes + 1), np.int64)
    np.add.at(counts, (actual, predicted), 1)
    return counts


def class_scores(confusion: Int64, labels: Sequence[str]) -> list[ClassScore]:
    right, present, given = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    return [
        ClassScore(
            label=label,
            precision=float(right[number] / max(given[number], 1)),
            recall=float(right[number] / present[number]),
            f1=float(2 * right[number] / (present[number] + given[number])),
            windows=int(present[number]),
        )
        for number, label in enumerate(labels)
    ]


def with_noise(windows: Float32, snr_db: float, seed: Sequence[int]) -> Float32:
    """White noise, `snr_db` below the power about the mean of each axis of each window.

    A seed gives the same noise at every SNR, so that a sweep varies the level alone.
    """
    level = windows.std(axis=2, keepdims=True, dtype=np.float64) * 10 ** (-snr_db / 20)
    noisy = np.random.default_rng(seed).standard_normal(windows.shape, np.float32)
    noisy *= level.astype(np.float32)
    noisy += windows
    return noisy
