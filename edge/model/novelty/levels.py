"""How far some bands have risen above what a sound joint would show at this speed and load."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.novelty.expectation import MODEL_ERROR, Expected
from gearsift.edge.model.novelty.fitting import DRIFT_POOL

RUN_TO_RUN = 4 / DB  # by which a sound joint's bands differ from one run to the next
RESHAPING = 1.6  # a change of work that shifts all bands moves single ones so many times as far
LARGEST_WORK = 16 / DB  # the most that a change of work may account for
UNSTATED_SPEED = 2.5 / DB  # more, where no speed is given and the tones have moved
ANOTHER_MOVE = 5 / DB  # more, for a robot's move that was not learned: its pose and load differ
SCATTER = 3.0  # spreads, by which a single window's highest band may stray
SEVERE_DB = 6.0  # past the allowance: twice the vibration that a warning takes

_KNOCK = 1.5 / DB  # the most by which one window may lift its pool


class Rise(NamedTuple):
    """Each is an array, with one entry for each pool of windows."""

    excess_db: Float64  # over the allowance, in the bands that are furthest past it
    doubt_db: Float64  # how much of that may be chance, in so few windows
    bare_db: Float64  # the excess, if none of the rise were due to a change of work
    share: Float64  # of the allowance, in the bands that have used the most of it
    shift_db: Float64  # of all of an axis's bands together, up or down
    reach_db: Float64  # as in `Fit`
    same_tones: NDArray[np.bool_]  # as the nearest signature that was really seen
    sound: Float64  # (pools, bands): the nearest sound signature
    spread: Float64  # (pools, bands): of sound windows


def rise_of(layout: Signature, expected: Expected, signatures: Float64) -> Rise:
    """`signatures` is (pools, windows, bands).

    Damage lifts some bands. A gain or a load shifts them all, and is allowed for.
    """
    pools, count, size = signatures.shape
    fit = expected.fit(signatures.reshape(-1, size))
    low, high, learned, spread, usual, reach = (
        each.reshape(pools, count, -1).mean(axis=1)
        for each in (fit.low, fit.high, *expected.variation(fit.origins), fit.reach)
    )
    pooled = signatures.mean(axis=1)
    if count > 2:  # one loud window must not speak for them all
        pooled = np.minimum(
            pooled, (count * pooled - signatures.max(axis=1)) / (count - 1) + _KNOCK
        )
    sound = pooled.clip(low, high)
    gaps = pooled - sound
    axes = np.sort(gaps.reshape(pools, len(layout.channels), -1))
    shifts = axes[..., axes.shape[2] // 2].repeat(axes.shape[2], axis=1)
    scatter = layout.smoothed(spread)
    rerun = np.hypot(np.maximum(RUN_TO_RUN, usual * scatter), MODEL_ERROR * reach)
    shift = abs(shifts).max(axis=1, keepdims=True)
    work = np.hypot(rerun, RESHAPING * shift) + shifts.clip(0)
    work = work.clip(max=np.maximum(rerun, LARGEST_WORK))
    allowance = work + ANOTHER_MOVE * expected.another_move
    same_tones = layout.same_tones(pooled, learned)
    if not expected.rpm:
        allowance[~same_tones] += UNSTATED_SPEED
    rises = layout.smoothed(gaps)
    # In few windows the bands stray, and so does the shift by which their allowance was set.
    chance = (SCATTER * scatter + (work - rerun) / 2) * max(count**-0.5 - DRIFT_POOL**-0.5, 0)
    excess = (rises - allowance).max(axis=1)
    return Rise(
        DB * excess,
        DB * (excess - (rises - allowance - chance).max(axis=1)),
        DB * (rises - rerun).max(axis=1),
        (rises / allowance).max(axis=1),
        DB * shift[:, 0],
        DB * reach[:, 0],
        same_tones,
        sound,
        spread,
    )
