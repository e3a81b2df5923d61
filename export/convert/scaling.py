"""How real values become 8-bit codes, in either format."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.arrays import Float32
from gearsift.export.convert.layers import Layer

_NARROWEST_RANGE = 1e-3  # for an activation that calibration found dead
_LARGEST_BIAS_CODE = 2**30  # leaves half of the int32 accumulator for the products


class Scaling(NamedTuple):
    """value = scale * (code - zero_point), with one scale, or one for each index along `axis`."""

    scales: tuple[float, ...]
    zero_point: int = 0
    axis: int = 0


@dataclass(eq=False)
class Grid:
    """The 256 levels that a group of activations will share."""

    fixed: Scaling | None = None  # else chosen by calibration
    limit: float = math.inf  # beyond this magnitude, all values have the same effect
    along_time: bool = False  # if not, each value speaks for a whole window and none may be clipped
    headroom: float = 1.0  # the factor by which its range exceeds the calibrated one


@dataclass(frozen=True)
class Plan:
    """What a quantized file holds: int8 weights, and int8 activations in the `narrow` layers."""

    narrow: frozenset[Layer] = frozenset()
    ranges: Mapping[Grid, tuple[float, float]] = field(default_factory=dict)

    def scaling(self, grid: Grid) -> Scaling:
        if grid.fixed:
            return grid.fixed
        low, high = (end * grid.headroom for end in self.ranges[grid])
        low, high = max(low, -grid.limit), min(high, grid.limit)
        scale = float(np.float32(max(high - low, _NARROWEST_RANGE) / 255))
        return Scaling((scale,), round(-128 - low / scale))


def quantize_weight(
    weight: Float32, axis: int = 0, least_scales: ArrayLike = 0.0
) -> tuple[NDArray[np.int8], Scaling]:
    """Symmetric codes, with a scale for each output channel. `axis` counts those channels."""
    channels_last = np.moveaxis(weight, axis, -1)
    peaks = np.abs(channels_last).reshape(-1, weight.shape[axis]).max(axis=0)
    scales = np.maximum(peaks / 127, least_scales).clip(min=1e-9).astype(np.float32)
    codes = np.moveaxis(np.rint(channels_last / scales).astype(np.int8), -1, axis)
    return codes, Scaling(tuple(scales.tolist()), axis=axis)


def quantize_filters(
    weight: Float32, bias: Float32, source: Scaling, axis: int = 0
) -> tuple[tuple[NDArray[np.int8], Scaling], tuple[NDArray[np.int32], Scaling]]:
    """int8 weights and int32 biases for a layer whose input has the scaling `source`."""
    (source_scale,) = source.scales
    codes, scaling = quantize_weight(weight, axis, np.abs(bias) / source_scale / _LARGEST_BIAS_CODE)
    bias_scales = np.array(scaling.scales, np.float32) * np.float32(source_scale)
    bias_codes = np.rint(bias / bias_scales).astype(np.int32)
    return (codes, scaling), (bias_codes, Scaling(tuple(bias_scales.tolist())))
