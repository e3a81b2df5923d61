"""Levels and counts that tell an idle, stuck or clipped window."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import lib
from gearsift.edge.kernels.boundary import DOUBLES, pointer_to, real_array, refusal
from gearsift.edge.kernels.isa import current_isa


class Survey(IntEnum):
    """The fields along the last axis of `survey`'s result."""

    RMS = lib.GS_SURVEY_RMS  # about the mean
    LOW = lib.GS_SURVEY_LOW
    HIGH = lib.GS_SURVEY_HIGH
    AT_LOW = lib.GS_SURVEY_AT_LOW  # how many samples equal the minimum
    AT_HIGH = lib.GS_SURVEY_AT_HIGH
    NEXT_TO_LOW = lib.GS_SURVEY_NEXT_TO_LOW  # how many equal the next value up; 0 if AT_LOW < 3
    NEXT_TO_HIGH = lib.GS_SURVEY_NEXT_TO_HIGH
    LONGEST_RUN = lib.GS_SURVEY_LONGEST_RUN  # of identical consecutive samples


_FIELDS = len(Survey)


def survey(windows: ArrayLike) -> NDArray[np.float64]:
    """Windows (count, axes, length) to their `Survey` fields (count, axes, fields).

    NaN or infinity is no error here: that axis's RMS, LOW and HIGH are NaN, and its counts 0.
    """
    samples = real_array(windows, "the windows")
    if samples.ndim != 3 or not samples.shape[2]:
        raise InputError(
            f"the windows must have shape (count, axes, length >= 1), not {samples.shape}"
        )
    count, axes, length = samples.shape
    fields = np.empty((count, axes, _FIELDS))
    status = lib.gs_survey(
        current_isa(),
        pointer_to(DOUBLES, samples),
        count * axes,
        length,
        pointer_to(DOUBLES, fields),
    )
    if status:
        raise refusal(status, "the windows")
    return fields
