"""Ensemble empirical mode decomposition."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib
from gearsift.edge.kernels.boundary import (
    BYTES,
    DOUBLES,
    FLOATS,
    SIZE,
    check_result_size,
    one_signal,
    pointer_to,
    real_number,
    refusal,
    share,
    uninitialized,
    whole_number,
)
from gearsift.edge.kernels.decomposition import MAX_IMFS, MAX_LENGTH, MAX_SIFTS
from gearsift.edge.kernels.isa import current_isa

MAX_MEMBERS: int = lib.GS_EEMD_MAX_MEMBERS
MAX_NOISE: int = lib.GS_EEMD_MAX_NOISE

_SETTINGS = ffi.typeof("gs_eemd_settings *")
_MOST_CACHED_SAMPLES = 2**19  # 2 MB per ensemble; a larger one makes its noise as it goes


def eemd(
    x: ArrayLike,
    members: int = 50,
    max_imfs: int | None = None,
    seed: int = 0,
    *,
    improved: bool = False,
    noise: float = 0.2,
    sifts: int = 10,
    tolerance: float | None = None,
) -> NDArray[np.float64]:
    """Average the EMDs of many noisy copies of a signal, so that each row keeps to one band.

    Where a component comes and goes, as impacts do, `emd` fills its row with pieces of slower
    components. The added noise occupies every band, which prevents that, and mostly averages out.

    Parameters
    ----------
    x : array of shape (n,)
        Finite samples, evenly spaced.
    members : int
        Noisy copies. `noise / sqrt(members)` of the signal's standard deviation remains as noise.
    max_imfs : int, optional
        Rows before the residue, at most 32. By default `floor(log2(n)) - 1`, and at least 1. An
        IMF that no member reaches is zero.
    seed : int
        Chooses the noise, which is the same on every machine and with every version of numpy.
    improved : bool
        Add 1/f noise instead of white, and weight each member by 1 / SNR in decibels.
    noise : float
        The noise's standard deviation, over the signal's.
    sifts, tolerance
        As in `emd`.

    Returns
    -------
    float64 array of shape (max_imfs + 1, n)
        The IMFs, fastest first, and the residue. The rows sum to `x`, so the residue also cancels
        the noise that remains in the IMFs.

    Examples
    --------
    >>> t = np.arange(1024)
    >>> eemd(np.sin(t / 9) + 0.2 * np.sin(2 * t) * (t % 256 < 32), max_imfs=5).shape
    (6, 1024)
    """
    signal = one_signal(x, "eemd", MAX_LENGTH)
    length = len(signal)
    members = whole_number(members, "members", 1, MAX_MEMBERS)
    if max_imfs is None:
        max_imfs = max(1, length.bit_length() - 2)
    imfs = whole_number(max_imfs, "max_imfs", 1, MAX_IMFS)
    check_result_size(imfs + 1, length, "max_imfs")
    seed = whole_number(seed, "seed", 0, 2**64 - 1)
    if not 0 <= (noise := real_number(noise, "noise")) <= MAX_NOISE:
        raise InputError(f"noise must be from 0 to {MAX_NOISE} standard deviations, not {noise}")
    sifts = whole_number(sifts, "sifts", 1, MAX_SIFTS)
    tolerance = 0.0 if tolerance is None else share(tolerance, "tolerance")
    settings = ffi.new(_SETTINGS, (members, noise, bool(improved), seed, imfs, sifts, tolerance))

    size = uninitialized(SIZE)
    if status := lib.gs_eemd_workspace_size(settings, length, size):
        raise refusal(status, "eemd")
    noises = ffi.NULL
    if members * length <= _MOST_CACHED_SAMPLES:
        noises = pointer_to(FLOATS, member_noise(length, members, seed, bool(improved)))
    rows = np.empty((imfs + 1, length))
    status = lib.gs_eemd(
        current_isa(),
        uninitialized(BYTES, size[0]),
        size[0],
        settings,
        noises,
        pointer_to(DOUBLES, signal),
        length,
        pointer_to(DOUBLES, rows),
    )
    if status:
        raise refusal(status, "the signal", signal)
    return rows


@lru_cache(maxsize=4)
def member_noise(length: int, members: int, seed: int, pink: bool) -> NDArray[np.float32]:
    """What each member adds, at unit variance: a read-only array of shape (members, length)."""
    noises = np.empty((members, length), np.float32)
    status = lib.gs_eemd_noise(
        current_isa(), seed, members, pink, length, pointer_to(FLOATS, noises)
    )
    if status:
        raise refusal(status, "the noise")
    noises.flags.writeable = False
    return noises
