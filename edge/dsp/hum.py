"""Take mains hum out of windows."""

from functools import lru_cache

import numpy as np

from gearsift.edge.core.arrays import Float64

_MAINS_HZ = (50, 60)
_HARMONICS = np.arange(1, 12)


def without_hum(windows: Float64, rate: float) -> Float64:
    """Fits the harmonics of each mains frequency to each window, and removes the stronger set."""
    rows, bases = windows.reshape(-1, windows.shape[2]), _bases(rate, windows.shape[2])
    weights = [rows @ basis for basis in bases]
    stronger = int(np.argmax([np.square(each[:, 1:]).sum() for each in weights]))
    cleaned: Float64 = rows - weights[stronger] @ bases[stronger].T
    return cleaned.reshape(windows.shape)


@lru_cache(maxsize=8)
def _bases(rate: float, length: int) -> list[Float64]:
    """Orthonormal. The offset is gravity's, and the sloping pair lets the mains be a little off."""
    turns, slope = 2 * np.pi * np.arange(length) / rate, np.linspace(-1, 1, length)[:, None]
    bases = []
    for hz in _MAINS_HZ:
        phases = np.outer(turns, hz * _HARMONICS[hz * _HARMONICS < rate / 4])
        waves = np.cos(phases), np.sin(phases)
        columns = [np.ones_like(slope), *waves, *(slope * each[:, :1] for each in waves)]
        bases.append(np.linalg.qr(np.hstack(columns))[0])
    return bases
