"""What crosses into C: arrays and numbers on the way in, status codes on the way out."""

import operator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib

# Looked up once: these calls are a good part of the time that a short window takes.
DOUBLES, FLOATS, BYTES, SIZE = map(ffi.typeof, ("double[]", "float[]", "char[]", "size_t *"))
FLOAT64, FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)
pointer_to = ffi.from_buffer
uninitialized = ffi.new_allocator(should_clear_after_alloc=False)


def real_array(values: ArrayLike, name: str, dtype: DTypeLike = FLOAT64) -> NDArray[Any]:
    """`values` as C can read them, copied only if need be."""
    if type(values) is np.ndarray and values.dtype is dtype and values.flags.carray:
        return values
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise InputError(f"{name} has masked values: fill or remove them")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is ragged: give rows of equal length") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def one_signal(x: ArrayLike, kernel: str, max_length: int) -> NDArray[np.float64]:
    signal = real_array(x, "the signal")
    if signal.ndim != 1:
        raise InputError(
            f"{kernel} takes one signal of shape (n,), not {signal.shape}: call it once per channel"
        )
    if not 1 <= len(signal) <= max_length:
        raise InputError(f"{kernel} takes 1 to {max_length:,} samples, not {len(signal):,}")
    return signal


def check_result_size(rows: int, length: int, setting: str) -> None:
    if rows * length > lib.GS_MAX_VALUES:
        raise InputError(
            f"{rows} rows of {length:,} samples are over the limit of {lib.GS_MAX_VALUES:,} "
            f"values: lower {setting}, or split the signal"
        )


def whole_number(value: SupportsIndex, name: str, low: int, high: int) -> int:
    try:
        if low <= (number := operator.index(value)) <= high:
            return number
    except TypeError:
        pass
    raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def real_number(value: float, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a number, not {value!r}") from error


def share(value: float, name: str) -> float:
    if not 0 <= (number := real_number(value, name)) < 1:
        raise InputError(f"{name} must be at least 0 and below 1, not {number}")
    return number


def refusal(status: int, name: str, values: NDArray[Any] | None = None) -> InputError:
    """The error for a kernel's status. `values` are searched for the first NaN or infinity."""
    if status == lib.GS_NOT_FINITE and values is not None:
        index = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
        where = int(index[0]) if len(index) == 1 else tuple(map(int, index))
        what = "NaN" if np.isnan(values[index]) else "infinity"
        return InputError(f"{name} has {what} at index {where}: remove or repair that sample")
    return InputError(f"{name}: {ffi.string(lib.gs_status_message(status)).decode()}")
