"""Find steady running from the vibration alone, where no controller reports it."""

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.dsp.windows import Windows

_STEADY_RATIO = 1.3  # of the highest level to the lowest: about 2 dB


class Steadiness:
    """A window is steady if its halves, and those of the one before it, are about as loud."""

    def __init__(self) -> None:
        self._before = np.full((1, 2), np.nan)

    def __call__(self, windows: Windows) -> NDArray[np.bool_]:
        count, axes, length = windows.samples.shape
        halves = windows.samples[..., : length // 2 * 2].reshape(count, axes, 2, length // 2)
        centred = halves - halves.mean(axis=3, keepdims=True)
        own = np.abs(centred).mean(axis=(1, 3))  # unlike the RMS, a fault's impacts barely move it
        levels = np.vstack([self._before + (np.nan if windows.after_gap else 0), own])
        self._before = levels[-1:]
        pairs = np.hstack([levels[:-1], levels[1:]])
        steady: NDArray[np.bool_] = pairs.max(axis=1) < _STEADY_RATIO * pairs.min(axis=1)
        return steady
