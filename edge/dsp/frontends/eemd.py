"""Ensemble EMD as a filter: each axis, rebuilt from the modes that resemble it most."""

from typing import ClassVar

import numpy as np

from gearsift.edge import kernels
from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.dsp.frontends.base import DOUBLE_ROUNDING, FrontEndSettings, Step, each_axis


class Eemd(FrontEndSettings, frozen=True, kw_only=True, tag="eemd"):
    members: int = 20
    max_imfs: int = 5
    improved: bool = True
    least_correlation: float = 0.5  # with the window; the best mode is kept even if it falls short

    rounding: ClassVar[float] = DOUBLE_ROUNDING

    def extractor(self, length: int) -> Step:
        return each_axis(self._rebuilt)

    def _rebuilt(self, samples: Float64) -> Float32:
        rows = kernels.eemd(samples, self.members, self.max_imfs, improved=self.improved)
        modes = rows[:-1] - rows[:-1].mean(axis=1, keepdims=True)
        norms = np.linalg.norm(modes, axis=1) * np.linalg.norm(samples)
        correlations = (modes * samples).sum(axis=1) / np.where(norms > 0, norms, 1)
        kept = correlations > self.least_correlation
        kept[correlations.argmax()] = True
        rebuilt: Float32 = modes[kept].sum(axis=0).astype(np.float32)
        return rebuilt
