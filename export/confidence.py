"""Make an exported model's confidence say how often it is right."""

import numpy as np
from scipy.special import log_softmax

from gearsift.edge.core.arrays import Float32, Int64

_TEMPERATURES = np.geomspace(0.1, 30, 241)


def fit_temperature(logits: Float32, classes: Int64, independent: float) -> float:
    """The divisor of the logits with the least cross-entropy on these validation windows.

    They overlap, and amount to `independent` separate ones. So many without an error show an
    error rate of about 1 / (independent + 2), not of 0, and the targets are softened by that.
    """
    finite = np.isfinite(logits).all(axis=1)
    logits, classes = logits[finite], classes[finite]
    rows = np.arange(len(classes))
    is_true = np.arange(logits.shape[1]) == classes[:, None]
    rivals = np.where(is_true, -np.inf, logits).argmax(axis=1)
    doubt = 1 / (min(independent, len(classes)) + 2)

    def loss(temperature: float) -> float:
        logs = log_softmax(logits.astype(np.float64) / temperature, axis=1)
        return -float(np.sum((1 - doubt) * logs[rows, classes] + doubt * logs[rows, rivals]))

    return round(float(min(_TEMPERATURES, key=loss)), 3)
