"""Vary training windows as the field will: in speed, background noise, mounting and sensor."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from gearsift.edge.core.arrays import Float32
from gearsift.train.data.examples import Examples

_TILT_TERMS = 3  # cosines across the band
_NEPERS_PER_DB = math.log(10) / 20


@dataclass(frozen=True)
class Augmentation:
    """The decibels are standard deviations, unless they come as a range."""

    speed_change: float = 0.08  # the most by which time, and so the speed, is scaled
    noisy_share: float = 0.5
    snr_db: tuple[float, float] = (-8, 15)
    noise_tilt_db: float = 1.5
    tilt_db: float = 0.75
    axis_gain_db: float = 1.0
    gain_db: float = 4.0
    # A few windows take any level at all, so that level only settles what shape cannot.
    rescaled_share: float = 0.2
    rescaled_db: float = 30.0
    unknown_speed_share: float = 0.2

    def __call__(self, examples: Examples, rng: np.random.Generator) -> Examples:
        """All the windows are stretched alike, so give a few at a time."""
        count, axes, length = examples.windows.shape
        # Mostly slight, or fine detail would be blurred away.
        most = self.speed_change * rng.random()
        # Resampling between two lengths that suit the FFT. What is wrapped round lies at the end.
        before, after = (
            fft.next_fast_len(int(length * rng.uniform(1, 1 + most))) for _ in range(2)
        )
        centred = examples.windows - examples.windows.mean(axis=2, keepdims=True)
        padded = np.pad(centred, ((0, 0), (0, 0), (0, before - length)), "wrap")
        spectra = fft.rfft(padded, norm="forward")
        shape = (count, axes, spectra.shape[2])

        spectra *= _tilts(shape, self.tilt_db, rng)
        noisy = np.flatnonzero(rng.random(count) < self.noisy_share)
        snr_db = rng.uniform(*self.snr_db, (len(noisy), 1, 1))
        noise = _white((len(noisy), *shape[1:]), rng)
        level = centred[noisy].std(axis=2, keepdims=True) * _amplitude(-snr_db) / before**0.5
        spectra[noisy] += noise * (level * _tilts(noise.shape, self.noise_tilt_db, rng))

        spread_db = np.where(
            rng.random(count) < self.rescaled_share, self.rescaled_db, self.gain_db
        )
        gain_db = rng.normal(0, spread_db)[:, None] + rng.normal(0, self.axis_gain_db, shape[:2])
        windows = fft.irfft(spectra, after, norm="forward")[..., :length]
        windows *= _amplitude(gain_db[..., None])

        unknown = rng.random(count) < self.unknown_speed_share
        rpm = np.where(unknown, np.nan, examples.rpm * before / after)
        return replace(examples, windows=windows, rpm=rpm)


def _amplitude(decibels: NDArray[np.floating]) -> Float32:
    return np.exp(decibels * _NEPERS_PER_DB, dtype=np.float32)


def _tilts(shape: tuple[int, ...], spread_db: float, rng: np.random.Generator) -> Float32:
    """Smooth frequency responses, the same for every axis of a window."""
    terms = np.arange(1, _TILT_TERMS + 1, dtype=np.float32)[:, None]
    curves = np.cos(terms * np.linspace(0, np.pi, shape[2], dtype=np.float32)) / terms
    weights = spread_db * rng.standard_normal((shape[0], _TILT_TERMS), np.float32)
    return _amplitude(weights @ curves)[:, None]


def _white(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.complex64]:
    """Spectra of white noise, with a mean power of one in each bin."""
    parts = rng.standard_normal((*shape[:-1], 2 * shape[-1]), np.float32)
    parts *= 0.5**0.5
    return parts.view(np.complex64)
