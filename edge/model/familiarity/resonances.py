"""Tell a machine from another one, and from plain noise, by the peaks of its spectrum."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float64

_MOST_LEFT = 0.9  # of the peaks and dips, by their RMS in dB


class Resonances:
    """They are what is left of a spectrum without its level and slope, which any noise can have."""

    def __init__(self, white: Float64, axes: int) -> None:
        self._white, self._axes = white, axes
        widths = np.exp(white[: len(white) // axes])
        middles = (widths.cumsum() - widths / 2) / widths.sum()
        trends = np.linalg.qr(np.array([np.ones_like(middles), middles, np.log(middles)]).T)[0]
        self._detrend = np.eye(len(middles)) - trends @ trends.T

    def unexplained(self, signature: Float64, expected: Float64) -> float:
        """Over 1 if `expected` fits the signature hardly better than a smooth curve does."""
        offsets = signature - np.array([expected, self._white])
        detrended = offsets.reshape(2 * self._axes, -1).dot(self._detrend).reshape(2, -1)
        left, whole = np.einsum("ab,ab->a", detrended, detrended).tolist()
        return math.sqrt(left / whole) / _MOST_LEFT if whole > 0 else math.inf
