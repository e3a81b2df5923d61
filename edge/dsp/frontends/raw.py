"""Front ends that decompose nothing."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.frontends.base import FrontEndSettings, Step, centred


class Raw(FrontEndSettings, frozen=True, kw_only=True, tag="waveform"):
    def extractor(self, length: int) -> Step:
        return centred


class Image(FrontEndSettings, frozen=True, kw_only=True, tag="image"):
    """Gives (axes, side, side), with one run of consecutive samples in each column."""

    def extractor(self, length: int) -> Step:
        side = math.isqrt(length)
        if side * side != length:
            raise InputError(
                f"a window of {length} samples does not fold into a square: "
                f"use --window {side * side} or {(side + 1) ** 2}"
            )

        def fold(windows: NDArray[Any]) -> Float32:
            runs = centred(windows).reshape(*windows.shape[:2], side, side)
            return np.ascontiguousarray(runs.swapaxes(2, 3), np.float32)

        return fold
