"""float32 to int8, straight into a runtime's input tensor."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib
from gearsift.edge.kernels.boundary import FLOAT32, FLOATS, pointer_to, real_array, refusal
from gearsift.edge.kernels.isa import current_isa

_INT8, _INT8S = np.dtype(np.int8), ffi.typeof("int8_t[]")


def quantize_int8(values: ArrayLike, scale: float, zero_point: int, out: NDArray[np.int8]) -> None:
    """Write values / scale (in float32), rounded half to even, plus zero_point, saturated.

    `out` is a contiguous int8 array with as many elements as `values`, in any shape.
    """
    floats = real_array(values, "the values", FLOAT32)
    size = floats.size
    if not (
        isinstance(out, np.ndarray) and out.dtype == _INT8 and out.size == size and out.flags.carray
    ):
        raise InputError(f"out must be a writable, contiguous int8 array of {size} elements")
    try:
        status = lib.gs_quantize_int8(
            current_isa(),
            scale,
            zero_point,
            pointer_to(FLOATS, floats),
            size,
            pointer_to(_INT8S, out),
        )
    except (TypeError, OverflowError) as error:
        raise InputError(
            f"quantizing needs a scale and an int8 zero point, not {scale!r} and {zero_point!r}"
        ) from error
    if status:
        raise refusal(status, "the tensor to quantize", floats)
