"""What every front end offers."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64

# Shares of a window's level that lie well above the rounding in which processors differ.
SINGLE_ROUNDING, DOUBLE_ROUNDING = 3e-6, 1e-11

# Maps a batch, whose first axis counts the windows, to another.
Step: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]


class Transform(Protocol):
    def __call__(self, batch: NDArray[Any], speeds: Float64 | None = None, /) -> Float32:
        """Gives (count, *the model's input shape).

        `speeds` has each window's shaft speed in turns per sample, or NaN where it is unknown.
        """


class FrontEndSettings(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="name"
):
    """A front end's settings, as a bundle stores them.

    It works in two steps. `extractor` learns nothing, so training computes it once per window and
    shares it among folds. `finisher` applies what `fitted` has learned. Both ignore a window's
    mean, because MEMS sensors carry gravity, and both may be called from several threads.
    """

    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    # Whether each feature has a mean and std of its own, rather than each channel of a waveform.
    scales_each_feature: ClassVar[bool] = False
    rounding: ClassVar[float] = SINGLE_ROUNDING
    # How far processors may differ on a stable window, as a share of the largest feature.
    tolerance: ClassVar[float] = 0.002

    def extractor(self, length: int) -> Step:
        """Raises InputError if windows of `length` samples do not suit this front end."""
        raise NotImplementedError

    def fitted(self, extracted: NDArray[Any], speeds: Float64 | None = None) -> Self:
        """A copy that holds what it learns from the extractor's output on training windows."""
        over = (0,) if self.scales_each_feature else (0, *range(2, extracted.ndim))
        mean, std = extracted.mean(over, np.float64), extracted.std(over, np.float64)
        std = np.where(std > 0, std, 1)
        return replace(self, mean=tuple(mean.ravel().tolist()), std=tuple(std.ravel().tolist()))

    def finisher(self, length: int) -> Transform:
        mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)

        def standardize(extracted: NDArray[Any], speeds: Float64 | None = None) -> Float32:
            grouped = extracted.reshape(len(extracted), len(mean), -1)
            standardized: Float32 = np.subtract(grouped, mean[:, None], dtype=np.float32)
            standardized /= std[:, None]
            return standardized.reshape(extracted.shape)

        return standardize

    def transform(self, length: int) -> Transform:
        extract, finish = self.extractor(length), self.finisher(length)
        return lambda windows, speeds=None: finish(extract(windows), speeds)


def centred(windows: NDArray[Any]) -> Float64:
    without_mean: Float64 = windows - windows.mean(axis=2, keepdims=True, dtype=np.float64)
    return without_mean


def each_axis(compute: Callable[[Float64], NDArray[Any]]) -> Step:
    """An extractor that applies `compute` to each axis of each window, less its mean."""
    return lambda windows: np.array([list(map(compute, window)) for window in centred(windows)])
