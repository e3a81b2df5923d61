"""Variational mode decomposition: numpy transforms, and C iterates."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.kernels._native import ffi, lib
from gearsift.edge.kernels.boundary import (
    BYTES,
    DOUBLES,
    FLOAT32,
    FLOATS,
    check_result_size,
    one_signal,
    pointer_to,
    real_number,
    refusal,
    share,
    uninitialized,
    whole_number,
)
from gearsift.edge.kernels.isa import current_isa

MAX_LENGTH: int = lib.GS_VMD_MAX_LENGTH
MAX_MODES: int = lib.GS_VMD_MAX_MODES
MAX_ITERATIONS: int = lib.GS_VMD_MAX_ITERATIONS
MAX_ALPHA: int = lib.GS_VMD_MAX_ALPHA

_JOB = ffi.typeof("gs_vmd_job *")
_COMPLEX64 = np.dtype(np.complex64)
_LONGEST_BATCHED = 2**19  # samples; longer modes are transformed one by one, to save memory


class VariationalModes(NamedTuple):
    """What `vmd` finds."""

    modes: NDArray[np.float64]  # (modes, n), slowest first
    frequencies: NDArray[np.float64]  # each mode's centre, in cycles per sample
    iterations: int


def vmd(
    x: ArrayLike, modes: int = 5, alpha: float = 2000, tol: float = 1e-7, max_iter: int = 500
) -> VariationalModes:
    """Split a signal into narrow-band modes, each around a frequency that it finds for itself.

    Parameters
    ----------
    x : array of shape (n,)
        Finite samples, evenly spaced. Any offset ties up the slowest mode, so remove it first.
    modes : int
        How many to find, at most 64.
    alpha : float
        Larger gives narrower modes: a mode's gain halves `1 / sqrt(alpha)` cycles per sample from
        its centre.
    tol : float
        Stop once the modes' squared changes, each over that mode's energy, sum to at most this.
        With 0, every call runs `max_iter` iterations.
    max_iter : int
        The most iterations to run.

    Returns
    -------
    modes : float64 array of shape (modes, n)
        Slowest first. What lies between their bands is left out, so they do not sum to `x`.
    frequencies : float64 array of shape (modes,)
        In cycles per sample: multiply by the sample rate for hertz.
    iterations : int
        Fewer than `max_iter` means that the modes converged.

    Examples
    --------
    >>> t = np.arange(1000) / 1000
    >>> found = vmd(np.sin(2 * np.pi * 50 * t) + np.sin(2 * np.pi * 180 * t), modes=2)
    >>> (found.frequencies * 1000).round()
    array([ 50., 180.])
    """
    signal = one_signal(x, "vmd", MAX_LENGTH)
    length = len(signal)
    count = whole_number(modes, "modes", 1, MAX_MODES)
    check_result_size(count, length, "modes")
    if not 0 < (alpha := real_number(alpha, "alpha")) <= MAX_ALPHA:
        raise InputError(f"alpha must be above 0 and at most {MAX_ALPHA:,}, not {alpha}")
    max_iter = whole_number(max_iter, "max_iter", 1, MAX_ITERATIONS)
    job = ffi.new(_JOB, (length, count, max_iter, alpha, share(tol, "tol")))

    # Nested, so that each step's input is freed as soon as it returns.
    rows = _unfolded(job, _inverse(_solved(job, _spectrum(job, signal)), length))
    return VariationalModes(rows, np.array(ffi.unpack(job.frequencies, count)), job.iterations)


def _spectrum(job: Any, signal: NDArray[np.float64]) -> NDArray[np.complex64]:
    folded = np.empty(len(signal), FLOAT32)
    status = lib.gs_vmd_fold(
        current_isa(), job, pointer_to(DOUBLES, signal), pointer_to(FLOATS, folded)
    )
    if status:
        raise refusal(status, "the signal", signal)
    # Before version 2, numpy transforms in float64 whatever it is given.
    return np.asarray(np.fft.rfft(folded, norm="ortho"), _COMPLEX64)


def _solved(job: Any, spectrum: NDArray[np.complex64]) -> NDArray[np.complex64]:
    spectra = np.empty((job.modes, len(spectrum)), _COMPLEX64)
    size = lib.gs_vmd_workspace_size(job)
    status = lib.gs_vmd_solve(
        current_isa(),
        uninitialized(BYTES, size),
        size,
        job,
        pointer_to(FLOATS, spectrum),
        pointer_to(FLOATS, spectra),
    )
    if status:
        raise refusal(status, "vmd")
    return spectra


def _inverse(spectra: NDArray[np.complex64], length: int) -> NDArray[np.float32]:
    if length <= _LONGEST_BATCHED:
        return np.asarray(np.fft.irfft(spectra, length, norm="ortho"), FLOAT32, order="C")
    folded = np.empty((len(spectra), length), FLOAT32)
    for row, spectrum in zip(folded, spectra, strict=True):
        row[:] = np.fft.irfft(spectrum, length, norm="ortho")
    return folded


def _unfolded(job: Any, folded: NDArray[np.float32]) -> NDArray[np.float64]:
    rows = np.empty(folded.shape)
    status = lib.gs_vmd_unfold(
        current_isa(), job, pointer_to(FLOATS, folded), pointer_to(DOUBLES, rows)
    )
    if status:
        raise refusal(status, "the signal")
    return rows
