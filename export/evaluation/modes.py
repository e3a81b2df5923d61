"""What a front end makes of one window: its modes, and which of them it keeps."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.dsp.frontends import Eemd, EmdIndicators, FrontEnd, MsEmd, VmdIndicators

_FINEST = 1e-6  # step of a threshold that is told apart


class DrawnMode(NamedTuple):
    name: str
    samples: Float64
    kept: bool


class Decomposition(NamedTuple):
    title: str
    whole: Float64
    modes: list[DrawnMode]


def decompose(front_end: FrontEnd, window: Float32) -> list[Decomposition]:
    """Of the first axis of `window` (axes, length). Empty if the front end decomposes nothing."""
    samples = window[0] - window[0].mean(dtype=np.float64)
    match front_end:
        case MsEmd():
            return [_one_scale(front_end, factor, window) for factor in front_end.factors]
        case Eemd():
            return [_ensemble(front_end, window, samples)]
        case EmdIndicators() if front_end.imfs:
            method = "EMD"
        case VmdIndicators() if front_end.modes:
            method = "VMD"
        case _:
            return []
    rows = front_end.decomposed(samples)
    modes = [DrawnMode(f"mode {number}", row, True) for number, row in enumerate(rows, 1)]
    rest = DrawnMode("the rest", samples - rows.sum(axis=0), False)
    return [Decomposition(f"{method}: each kept mode gives indicators", samples, [*modes, rest])]


def _one_scale(front_end: MsEmd, factor: int, window: Float32) -> Decomposition:
    def rebuilt(share: float) -> Float64:
        changed = replace(front_end, factors=(factor,), energy_kept=share, mean=None, std=None)
        return np.asarray(changed.transform(window.shape[1])(window[None])[0, 1], np.float64)

    title = f"EMD at 1/{factor} of the rate, lowest entropy first"
    return Decomposition(title, rebuilt(1), _peeled(rebuilt, _FINEST, front_end.energy_kept, 1))


def _ensemble(front_end: Eemd, window: Float32, samples: Float64) -> Decomposition:
    def rebuilt(least: float) -> Float64:
        extract = replace(front_end, least_correlation=least).extractor(window.shape[1])
        return np.asarray(extract(window[None, :1])[0, 0], np.float64)

    modes = _peeled(rebuilt, 1, front_end.least_correlation, -1)
    rest = DrawnMode("the rest", samples - rebuilt(-1), False)
    return Decomposition("EEMD, best correlated first", samples, [*modes, rest])


def _peeled(
    rebuilt: Callable[[float], Float64], strictest: float, actual: float, laxest: float
) -> list[DrawnMode]:
    """The modes of a front end that gives only the sum of those that pass a threshold.

    Relaxing the threshold admits them one by one. So the front end itself says which it keeps,
    and its rule is not written a second time here.
    """

    def sums_after(start: float, first: Float64, end: float, last: Float64) -> list[Float64]:
        if np.array_equal(first, last):
            return []
        if abs(end - start) < _FINEST:
            return [last]
        middle = (start + end) / 2
        between = rebuilt(middle)
        return sums_after(start, first, middle, between) + sums_after(middle, between, end, last)

    least, kept, everything = map(rebuilt, (strictest, actual, laxest))
    kept_sums = [least, *sums_after(strictest, least, actual, kept)]
    sums = [np.zeros_like(least), *kept_sums, *sums_after(actual, kept, laxest, everything)]
    return [
        DrawnMode(f"mode {number}", after - before, number <= len(kept_sums))
        for number, (before, after) in enumerate(pairwise(sums), 1)
    ]
