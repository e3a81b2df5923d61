"""Multi-scale EMD: each axis as it is, and its most orderly modes at coarser scales."""

from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.dsp.frontends.base import FrontEndSettings, Step, Transform
from gearsift.edge.kernels import MultiScaleEmd


class MsEmd(FrontEndSettings, frozen=True, kw_only=True, tag="msemd"):
    """With no `factors`, it gives the log-transformed window alone."""

    factors: tuple[int, ...] = (2, 4, 8)  # decimation at each scale
    max_imfs: int = 3
    sifts: int = 10
    energy_kept: float = 0.5
    log_scale: tuple[float, ...] = ()  # per axis: where the log transform starts to compress

    def extractor(self, length: int) -> Step:
        """Nothing can be done ahead, as the very first step uses the fitted `log_scale`."""
        return np.asarray

    def fitted(self, extracted: NDArray[Any], speeds: Float64 | None = None) -> Self:
        typical_rms = np.median(extracted.std(axis=2, dtype=np.float64), axis=0)
        scaled = replace(self, log_scale=tuple(typical_rms.tolist()), mean=None, std=None)
        return FrontEndSettings.fitted(scaled, scaled.finisher(extracted.shape[2])(extracted))

    def finisher(self, length: int) -> Transform:
        kernel = MultiScaleEmd(
            length,
            self.log_scale,
            factors=self.factors,
            max_imfs=self.max_imfs,
            sifts=self.sifts,
            energy_kept=self.energy_kept,
            mean=self.mean,
            std=self.std,
        )
        return lambda windows, speeds=None: kernel(windows)
