"""Impacts that a sound joint did not have: new lines in the envelope's spectrum."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.dsp.frames import POOL_FRAMES, Frames
from gearsift.edge.dsp.spectra import noise_reach
from gearsift.edge.model.novelty.expectation import Expected

NORMAL_QUANTILE = 3.5  # noise then gives a line and its harmonic in one pool of ten thousand
WANDER = 0.01  # of a line's frequency: no speed is quite steady
UNSTATED = 0.3  # the same, where the speed is not given and seems to have changed
GROWTH = 2.0  # of a sound gear's own lines, in power, from one run to the next
SHARPENING = 0.5  # dB of a sound gear's lines, for each by which a change of work shifts the level
SHARPEST_DB = 3.0
STORED = "<f2"

_KNOCK = 2.0  # the most by which one frame may multiply its pool
_LOWEST_BIN = 3  # the level's own swell reaches those below
_HIGHEST_RATIO = 60_000  # that can be stored


class NewLine(NamedTuple):
    excess_db: float  # over what noise or a sound joint would show, in the weaker of two harmonics
    hz: float


def ceiling_of(pools: Float64, frames: Int64) -> bytes:
    """The most that a sound joint shows: its mean, or any line that stood out in one pool.

    `pools` is (count, rows, bins), each the mean of so many `frames`.
    """
    standing = pools * (pools > noise_reach(frames, NORMAL_QUANTILE + 1)[:, None, None])
    ceiling = np.maximum(np.average(pools, axis=0, weights=frames), standing.max(axis=0))
    return storable(ceiling.clip(1)).tobytes()


def storable(lines: Float64) -> Float64:
    return np.minimum(lines, _HIGHEST_RATIO).astype(STORED)


@lru_cache(maxsize=128)  # it is asked for with every pool
def ceiling_at(layout: Frames, expected: Expected, *, steady: bool = True) -> Float64 | None:
    """None if the baseline has no lines.

    Hum keeps its frequency and a sound gear its order, so a line must be new in both. Unless it
    is `steady`, the speed may differ from the learned one without anyone having said so.
    """
    ceilings: dict[float, Float64] = {}  # by the ratio of this speed to theirs
    for known in expected.sources:
        if known.learned.lines is not None:
            own = np.frombuffer(known.learned.lines, STORED).reshape(layout.shape).astype(float)
            rpm = known.condition.rpm
            for ratio in {1.0, abs(expected.rpm / rpm) if expected.rpm and rpm else 1.0}:
                ceilings[ratio] = np.maximum(own, ceilings.get(ratio, 1))
    wander = WANDER if steady else UNSTATED
    widened = [_widened(each, ratio, wander) for ratio, each in ceilings.items()]
    return np.max(widened, axis=0) if widened else None


def was_there(layout: Frames, ceiling: Float64, hz: float) -> bool:
    """Whether the sound joint had impacts at that rate too."""
    bins = np.rint(hz * np.arange(1, 7) / layout.bin_hz).astype(int)
    bins = bins[(bins >= _LOWEST_BIN) & (bins < layout.shape[1])][:2]
    reach = noise_reach(POOL_FRAMES, NORMAL_QUANTILE)
    return len(bins) > 0 and bool(ceiling[:, bins].min(axis=1).max() > reach)


def new_line(
    layout: Frames, ceiling: Float64, lines: Float64, frames: int, shift_db: float
) -> NewLine:
    """The strongest in the mean of `lines`, which are as noisy as that of so many frames.

    A lone line may be chance or a beat, and a lone frame a knock.
    """
    mean = lines.mean(axis=0)
    if len(lines) > 2:
        mean = np.minimum(mean, _KNOCK * (len(lines) * mean - lines.max(axis=0)) / (len(lines) - 1))
    new = mean / (1 + GROWTH * (ceiling - 1))
    firsts = np.arange(_LOWEST_BIN, layout.shape[1] // 2)
    harmonics = np.max([new[:, 2 * firsts + side] for side in (-1, 0, 1)], axis=0)
    pairs = np.minimum(new[:, firsts], harmonics)
    row, index = np.unravel_index(pairs.argmax(), pairs.shape)
    excess_db = 10 * np.log10(pairs[row, index] / noise_reach(frames, NORMAL_QUANTILE) + 1e-9)
    bins = firsts[index] + np.arange(-1, 2)
    hz = layout.bin_hz * np.average(bins, weights=mean[row, bins] + 1e-9)
    return NewLine(float(excess_db) - min(SHARPENING * shift_db, SHARPEST_DB), round(float(hz), 1))


def _widened(ceiling: Float64, ratio: float, wander: float) -> Float64:
    """At a speed so many times as high, with room for each line to wander."""
    bins = ceiling.shape[1]
    sources = np.arange(bins) / ratio
    ends = np.rint([sources * (1 - wander) - 1, sources * (1 + wander) + 2]).T.clip(0, bins)
    padded = np.pad(ceiling, ((0, 0), (0, 1)), constant_values=1)
    widened: Float64 = np.maximum.reduceat(padded, ends.astype(int).ravel(), axis=1)[:, ::2]
    return widened
