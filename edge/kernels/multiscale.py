"""The multi-scale EMD front end."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib
from gearsift.edge.kernels.boundary import (
    BYTES,
    DOUBLES,
    FLOAT32,
    FLOATS,
    pointer_to,
    real_array,
    real_number,
    refusal,
    uninitialized,
    whole_number,
)
from gearsift.edge.kernels.isa import current_isa


class MultiScaleEmd:
    """Turns windows of samples into a network's input channels, in one C call.

    Each axis gives its log-transformed window, and then per factor the orderly part of that window:
    decimated, decomposed, cut down to the rows of lowest spectral entropy, and interpolated back.

    Parameters
    ----------
    length : int
        Samples per window, 64 to 65,536.
    log_scale : array of shape (axes,)
        Each axis's s in sign(x) log(1 + |x| / s), in the unit of the samples.
    factors : sequence of int
        Up to 8 decimation factors, each from 1 to length / 8.
    max_imfs, sifts : int
        As for `emd`, at each scale.
    energy_kept : float
        The share of a scale's energy that the kept rows must reach.
    mean, std : arrays of shape (axes * (1 + len(factors)),), optional
        Each output channel ends as (value - mean) / std.
    """

    def __init__(
        self,
        length: int,
        log_scale: ArrayLike,
        *,
        factors: Sequence[int] = (2, 4, 8),
        max_imfs: int = 3,
        sifts: int = 10,
        energy_kept: float = 0.5,
        mean: ArrayLike | None = None,
        std: ArrayLike | None = None,
    ) -> None:
        self.length = whole_number(
            length, "the window length", lib.GS_MSEMD_MIN_LENGTH, lib.GS_MSEMD_MAX_LENGTH
        )
        scales = real_array(log_scale, "log_scale").flatten()
        self.axes = whole_number(len(scales), "the number of axes", 1, lib.GS_MSEMD_MAX_AXES)
        largest = self.length // lib.GS_MSEMD_MIN_DECIMATED
        given = np.ravel(factors).tolist()
        factors = [whole_number(factor, "each factor", 1, largest) for factor in given]
        self.channels = self.axes * (1 + len(factors))
        options: dict[str, Any] = {
            "factors": factors,
            "max_imfs": whole_number(max_imfs, "max_imfs", 1, lib.GS_MAX_IMFS),
            "sifts": whole_number(sifts, "sifts", 1, lib.GS_MAX_SIFTS),
            "energy_kept": real_number(energy_kept, "energy_kept"),
            "mean": self._per_channel(mean, "mean", default=0.0),
            "std": self._per_channel(std, "std", default=1.0),
        }
        self._remake = partial(MultiScaleEmd, self.length, scales, **options)
        self._plan_memory = self._make_plan(scales, options)
        self._plan = ffi.cast("gs_msemd_plan *", self._plan_memory)
        self._workspace_size = lib.gs_msemd_workspace_size(self._plan)

    def __call__(self, windows: ArrayLike) -> NDArray[np.float32]:
        """Windows (count, axes, length) to float32 channels (count, channels, length)."""
        samples = real_array(windows, "the windows")
        if samples.shape[1:] != (self.axes, self.length):
            raise InputError(
                f"the windows must have shape (count, {self.axes}, {self.length}), "
                f"not {samples.shape}"
            )
        channels = np.empty((len(samples), self.channels, self.length), FLOAT32)
        status = lib.gs_msemd(
            current_isa(),
            uninitialized(BYTES, self._workspace_size),
            self._workspace_size,
            self._plan,
            pointer_to(DOUBLES, samples),
            len(samples),
            pointer_to(FLOATS, channels),
        )
        if status:
            raise refusal(status, "the batch of windows", samples)
        return channels

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and worker processes make a plan of their own."""
        return self._remake, ()

    def _per_channel(self, values: ArrayLike | None, name: str, default: float) -> NDArray[Any]:
        if values is None:
            return np.full(self.channels, default)
        array = real_array(values, name).flatten()
        if len(array) != self.channels:
            raise InputError(
                f"{name} needs one value per output channel: {self.channels}, not {len(array)}"
            )
        return array

    def _make_plan(self, scales: NDArray[np.float64], options: dict[str, Any]) -> Any:
        # The struct only points to these arrays, so `fields` keeps them alive.
        fields = options | {
            "length": self.length,
            "axes": self.axes,
            "log_scale": pointer_to(DOUBLES, scales),
            "factor_count": len(options["factors"]),
            "factors": ffi.new("size_t[]", options["factors"]),
            "mean": pointer_to(DOUBLES, options["mean"]),
            "std": pointer_to(DOUBLES, options["std"]),
        }
        settings, size = ffi.new("gs_msemd_settings *", fields), ffi.new("size_t *")
        if status := lib.gs_msemd_plan_size(settings, size):
            raise refusal(status, "the multi-scale EMD settings")
        memory = ffi.new("double[]", size[0] // 8 + 1)
        if status := lib.gs_msemd_plan_init(ffi.cast("void *", memory), size[0], settings):
            raise refusal(status, "the multi-scale EMD settings")
        return memory
