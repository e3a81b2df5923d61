"""Statistical indicators of each mode of a window."""

from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge import kernels
from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.frontends.base import (
    DOUBLE_ROUNDING,
    FrontEndSettings,
    Step,
    Transform,
    each_axis,
)

_KNEE_PERCENTILE = 10  # of a feature's sizes in training
_SHORTEST_WINDOW = 256  # samples; fewer hold too few cycles of the slow modes for statistics


class _Indicators(FrontEndSettings, frozen=True, kw_only=True):
    """The extractor gives (axes, every indicator, modes), and the finisher keeps `indicators`.

    Energies and the like span orders of magnitude, which int8 cannot, so each feature is made
    logarithmic above a knee before it is standardized.
    """

    indicators: tuple[str, ...]
    knee: tuple[float, ...] = ()

    scales_each_feature: ClassVar[bool] = True

    def decomposed(self, samples: Float64) -> NDArray[Any]:
        """The modes (count, length) of one axis, whose indicators are taken."""
        raise NotImplementedError

    def _arranged(self, features: Float32) -> Float32:
        """From (count, axes, indicators, modes) to the model's input."""
        raise NotImplementedError

    def extractor(self, length: int) -> Step:
        if length < _SHORTEST_WINDOW:
            raise InputError(
                f"a window of {length} samples is too short for its indicators: "
                f"use --window {_SHORTEST_WINDOW} or more"
            )
        return each_axis(lambda samples: kernels.indicators(self.decomposed(samples)).T)

    def chosen(self, extracted: NDArray[Any]) -> NDArray[Any]:
        return extracted[:, :, [kernels.Indicator[name.upper()] for name in self.indicators]]

    def fitted(self, extracted: NDArray[Any], speeds: Float64 | None = None) -> Self:
        chosen = self.chosen(extracted)
        knee = np.percentile(np.abs(chosen), _KNEE_PERCENTILE, axis=0)
        knee = np.where(knee > 0, knee, 1)
        with_knee = replace(self, knee=tuple(knee.ravel().tolist()))
        return FrontEndSettings.fitted(with_knee, np.arcsinh(chosen / knee))

    def finisher(self, length: int) -> Transform:
        knee, standardize = np.array(self.knee), FrontEndSettings.finisher(self, length)

        def finish(extracted: NDArray[Any], speeds: Float64 | None = None) -> Float32:
            chosen = self.chosen(extracted)
            return self._arranged(standardize(np.arcsinh(chosen / knee.reshape(chosen.shape[1:]))))

        return finish


class EmdIndicators(_Indicators, frozen=True, kw_only=True, tag="emd-indicators"):
    """One flat list of features. With `imfs=0`, they are those of the undecomposed window."""

    rounding: ClassVar[float] = DOUBLE_ROUNDING

    imfs: int = 4
    indicators: tuple[str, ...] = (
        *("kurtosis", "crest_factor", "std", "mean"),
        *("rms", "skewness", "shape_factor", "variance"),
    )

    def decomposed(self, samples: Float64) -> Float64:
        if not self.imfs:
            return samples[None]
        found = kernels.emd(samples, self.imfs)[:-1]
        return np.concatenate([found, np.zeros((self.imfs - len(found), len(samples)))])

    def _arranged(self, features: Float32) -> Float32:
        return features.reshape(len(features), -1)


class VmdIndicators(_Indicators, frozen=True, kw_only=True, tag="vmd-indicators"):
    """A sequence with one step per mode. With `modes=0`, its one step is the window itself."""

    tolerance: ClassVar[float] = 0.02  # the iteration runs in single precision

    modes: int = 5
    alpha: float = 2000.0
    iterations: int = 20  # always so many, so that every window takes the same time
    indicators: tuple[str, ...] = (
        *("std", "skewness", "kurtosis", "peak_to_peak", "rms", "crest_factor", "shape_factor"),
        *("impulse_factor", "margin_factor", "energy", "peak", "k_factor", "entropy"),
    )

    def decomposed(self, samples: Float64) -> NDArray[Any]:
        if not self.modes:
            return samples[None]
        return kernels.vmd(samples, self.modes, self.alpha, tol=0, max_iter=self.iterations).modes

    def _arranged(self, features: Float32) -> Float32:
        return features.reshape(len(features), -1, features.shape[3])
