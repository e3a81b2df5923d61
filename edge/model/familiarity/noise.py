"""A class under broadband noise."""

import math
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.model.novelty.distance import Mahalanobis

_ROUNDS = 2  # of reweighting
_LEAST_LEAD = 3**2  # in chi squared: three standard deviations


class Noisy(NamedTuple):
    """A class's centre with the noise that suits a window best."""

    distance: float  # of the window, in spreads
    signature: Float64
    noise_share: float  # of the power, on the axis with the most


class NoiseFloor:
    """Powers add, so a noisy window is a centre plus white noise, whose level is fitted by axis."""

    def __init__(
        self, metric: Mahalanobis, white: Float64, scatter: Float64, axes: int, least_snr_db: float
    ) -> None:
        self._metric, self._white = metric, white
        self._widths = np.exp(white).reshape(axes, -1)
        self._excess_scatter = np.square(scatter / metric.spread) - 1
        # Powers are relative to white noise's from here on: (centres, axes, bands).
        self._clean = np.exp(metric.centres - white).reshape(-1, *self._widths.shape)
        self._levels = ((self._clean * self._widths).sum(2) / self._widths.sum(1))[..., None]
        self._loudest = self._levels * 10 ** (-least_snr_db / 10)

    def nearest(self, signature: Float64) -> Noisy:
        power = np.exp(signature - self._white).reshape(self._widths.shape)
        excess, noise = power - self._clean, power.min(axis=1, keepdims=True)
        for _ in range(_ROUNDS):  # least squares: a band's power scatters in proportion to itself
            weights = self._widths / np.square(self._clean + noise)
            noise = (weights * excess).sum(2, keepdims=True) / weights.sum(2, keepdims=True)
            noise = np.minimum(np.maximum(noise, 0), self._loudest)
        total = self._clean + noise
        residuals = np.log(power / total).reshape(len(total), -1)
        best = np.einsum("cb,cb->c", residuals, residuals).argmin()

        # A band that noise has taken over scatters as noise does, and not as the class does.
        drowned = (noise[best] / total[best]).ravel()
        scaled = residuals[best] / np.sqrt(1 + drowned * self._excess_scatter)
        gaps = self._metric.gaps(self._metric.centres[0] + scaled, 0)
        share = (noise[best] / (noise[best] + self._levels[best])).max()
        return Noisy(math.sqrt(gaps.dot(gaps)), signature - residuals[best], share)


def doubt(signature: Float64, expected: Float64, rival: Float64) -> float:
    """Over 1 unless `expected` fits better than `rival`, by more than chance would."""
    own, other = signature - expected, signature - rival
    needed = own.dot(own) * (1 + _LEAST_LEAD / len(signature))
    return math.sqrt(needed / (other.dot(other) + 1e-12))
