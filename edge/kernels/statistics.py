"""The statistical indicators of condition monitoring."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import lib
from gearsift.edge.kernels.boundary import DOUBLES, pointer_to, real_array, refusal
from gearsift.edge.kernels.isa import current_isa


class Indicator(IntEnum):
    """The fields along the last axis of `indicators`' result. Moments are the population's."""

    MEAN = lib.GS_INDICATOR_MEAN
    STD = lib.GS_INDICATOR_STD
    VARIANCE = lib.GS_INDICATOR_VARIANCE
    RMS = lib.GS_INDICATOR_RMS  # about zero
    SKEWNESS = lib.GS_INDICATOR_SKEWNESS
    KURTOSIS = lib.GS_INDICATOR_KURTOSIS  # 3 for Gaussian noise
    PEAK = lib.GS_INDICATOR_PEAK  # max |x|
    PEAK_TO_PEAK = lib.GS_INDICATOR_PEAK_TO_PEAK
    CREST_FACTOR = lib.GS_INDICATOR_CREST_FACTOR  # peak / RMS
    SHAPE_FACTOR = lib.GS_INDICATOR_SHAPE_FACTOR  # RMS / mean |x|
    IMPULSE_FACTOR = lib.GS_INDICATOR_IMPULSE_FACTOR  # peak / mean |x|
    MARGIN_FACTOR = lib.GS_INDICATOR_MARGIN_FACTOR  # peak / (mean |x|)^2
    ENERGY = lib.GS_INDICATOR_ENERGY  # sum x^2
    K_FACTOR = lib.GS_INDICATOR_K_FACTOR  # peak * RMS
    ENTROPY = lib.GS_INDICATOR_ENTROPY  # -sum x^2 ln x^2


_COUNT = len(Indicator)


def indicators(rows: ArrayLike) -> NDArray[np.float64]:
    """Every `Indicator` of each row: shape (..., n) to (..., len(Indicator)).

    A ratio over zero is 0, so a constant has no skewness or kurtosis, and zeros give zeros.

    Examples
    --------
    >>> indicators([[1, -1, 1, -1], [0, 0, 0, 8]])[:, Indicator.CREST_FACTOR]
    array([1., 2.])
    """
    samples = real_array(rows, "the rows")
    if not samples.ndim or not samples.shape[-1]:
        raise InputError(f"the rows must have shape (..., length >= 1), not {samples.shape}")
    *leading, length = samples.shape
    found = np.empty((*leading, _COUNT))
    status = lib.gs_indicators(
        current_isa(),
        pointer_to(DOUBLES, samples),
        samples.size // length,
        length,
        pointer_to(DOUBLES, found),
    )
    if status:
        raise refusal(status, "the input", samples)
    return found
