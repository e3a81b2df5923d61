"""A signal's EMD and VMD modes."""

from typing import NamedTuple

import numpy as np

from gearsift.edge.analysis.result import Mode
from gearsift.edge.core.arrays import Float64
from gearsift.edge.kernels import emd, vmd

_LENGTH = 8192  # samples
_COUNT = 5


class Modes(NamedTuple):
    """Rows from the middle of the signal, fastest first."""

    emd: Float64
    vmd: Float64
    variance: float  # of what was decomposed

    def described(self, rows: Float64, rate: float) -> list[Mode]:
        power = np.abs(np.fft.rfft(rows * np.hanning(rows.shape[1]))) ** 2
        hz = power @ np.fft.rfftfreq(rows.shape[1], 1 / rate) / power.sum(axis=1)
        squares = (rows - rows.mean(axis=1, keepdims=True)) ** 2
        variances = squares.mean(axis=1)
        kurtoses = np.mean((squares / variances[:, None]) ** 2, axis=1)
        columns = np.round([hz, variances / self.variance, kurtoses], 4)
        return [Mode(*values) for values in columns.T.tolist()]


def decompose(signal: Float64) -> Modes:
    start = max(0, (len(signal) - _LENGTH) // 2)
    x = signal[start : start + _LENGTH]
    x = x - x.mean()
    variance = float(x.var())
    both = (emd(x, _COUNT)[:-1], vmd(x, _COUNT).modes[::-1])
    empirical, variational = (rows[rows.var(axis=1) > 1e-12 * variance] for rows in both)
    return Modes(empirical, variational, variance)
