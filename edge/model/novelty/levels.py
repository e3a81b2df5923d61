"""How far some bands have risen above what a sound joint would show at this speed and load."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64
from gearsift.edge.dsp.signature import DB, Signature
from gearsift.edge.model.novelty.expectation import Expected
from gearsift.edge.model.novelty.fitting import DRIFT_POOL

RUN_TO_RUN = 4 / DB  # by which a sound joint's bands differ from one run to the next
RESHAPING = 1.6  # a change of work that shifts all bands moves single ones so many times as far
LARGEST_WORK = 16 / DB  # the most that a change of work may account for
SPEED_GAP = 12 / DB  # times `Expected.gap`: a tone may meet a resonance between learned speeds
UNSTATED_SPEED = 2.5 / DB  # more, where no speed is given and the tones have moved
ANOTHER_MOVE = 5 / DB  # more, for a robot's move that was not learned: its pose and load differ
TONE = 6 / DB  # above its neighbours: a band with a tone. A stranger's counts no higher
TURNED = 2 / DB  # a fall on one axis, which a turned sensor shifts to the others
SCATTER = 3.0  # spreads, by which a single window's highest band may stray
CLEAR_DB = 3.0  # of excess: no sound pool of a real machine came near it
LOUD_DB = 3.5  # of the whole level, past the shift: damage that adds half to the RMS is severe too
SEVERE_DB = 6.0  # of clear damage, past RUN_TO_RUN: twice the vibration that a warning takes

_KNOCK = 1.5 / DB  # the most by which one window may lift its pool


class Rise(NamedTuple):
    """Each is an array, with one entry for each pool of windows."""

    excess_db: Float64  # over the allowance, in the bands that are furthest past it
    doubt_db: Float64  # how much of that may be chance, in so few windows
    bare_db: Float64  # the excess, if no change of work or speed could explain any of it
    share: Float64  # of the allowance, in the bands that have used the most of it
    shift_db: Float64  # of all of an axis's bands together, up or down
    reach_db: Float64  # as in `Fit`
    louder_db: Float64  # the whole level, over the sound one
    same_tones: NDArray[np.bool_]  # as the nearest signature that was really seen
    sound: Float64  # (pools, bands): the nearest sound signature
    spread: Float64  # (pools, bands): of sound windows


def rise_of(
    layout: Signature, expected: Expected, signatures: Float64, humless: Float64 | None = None
) -> Rise:
    """`signatures` is (pools, windows, bands), and `humless` the same without any mains hum.

    Damage lifts some bands. A gain or a load shifts them all, and is allowed for.
    """
    pools, count, size = signatures.shape
    fit = expected.fit(signatures.reshape(-1, size))
    low, high, learned, spread, usual, reach = (
        each.reshape(pools, count, -1).mean(axis=1)
        for each in (fit.low, fit.high, *expected.variation(fit.origins), fit.reach)
    )
    pooled = _pooled(signatures)
    sound = pooled.clip(low, high)
    axes = np.sort((pooled - sound).reshape(pools, len(layout.channels), -1))
    shifts = axes[..., axes.shape[2] // 2].repeat(axes.shape[2], axis=1)
    shift = abs(shifts).max(axis=1, keepdims=True)
    scatter = layout.smoothed(spread)
    usual = np.maximum(RUN_TO_RUN, usual * scatter)
    rerun = np.hypot(usual, SPEED_GAP * expected.gap)
    work = np.hypot(rerun, RESHAPING * shift) + shifts.clip(0)
    work = work.clip(max=np.maximum(rerun, LARGEST_WORK))
    allowance = work + ANOTHER_MOVE * expected.another_move
    same_tones = layout.same_tones(pooled, learned)
    if not expected.rpm:
        allowance[~same_tones] += UNSTATED_SPEED
    # Taking hum out may take a learned tone with it, which is no fall.
    telling = pooled if humless is None else np.minimum(pooled, np.maximum(_pooled(humless), sound))
    rises = _rises(layout, telling, sound)
    # In few windows the bands stray, and so does the shift by which their allowance was set.
    chance = (SCATTER * scatter + (work - rerun) / 2) * max(count**-0.5 - DRIFT_POOL**-0.5, 0)
    bare = usual + ANOTHER_MOVE * expected.another_move
    excess = (rises - allowance).max(axis=1)
    return Rise(
        DB * excess,
        DB * (excess - (rises - allowance - chance).max(axis=1)),
        DB * (layout.smoothed(telling - sound) - bare).max(axis=1),
        (rises / allowance).max(axis=1),
        DB * shift[:, 0],
        DB * reach[:, 0],
        DB * (np.logaddexp.reduce(telling, axis=1) - np.logaddexp.reduce(sound, axis=1)),
        same_tones,
        sound,
        spread,
    )


def _pooled(signatures: Float64) -> Float64:
    """Their mean, for which one loud window must not speak."""
    count = signatures.shape[1]
    mean: Float64 = signatures.mean(axis=1)
    if count > 2:
        mean = np.minimum(mean, (count * mean - signatures.max(axis=1)) / (count - 1) + _KNOCK)
    return mean


def _rises(layout: Signature, pooled: Float64, sound: Float64) -> Float64:
    """Those that damage could cause: it rings a resonance, or strengthens the joint's own tones."""
    now, before = (each.reshape(len(each), len(layout.channels), -1) for each in (pooled, sound))
    gaps, count = now - before, now.shape[2]
    neighbours = (np.arange(count)[:, None] + np.arange(-2, 3)).clip(0, count - 1)
    around, floor = (np.sort(each[..., neighbours])[..., 2] for each in (gaps, before))
    rises = layout.smoothed(np.where(before > floor + TONE, gaps, np.minimum(gaps, around + TONE)))
    if len(layout.channels) > 1:
        summed = layout.smoothed(np.logaddexp.reduce(now, 1) - np.logaddexp.reduce(before, 1))
        turned = rises.min(axis=1, keepdims=True) < -TURNED
        rises = np.where(turned, np.minimum(rises, summed[:, None]), rises)
    return rises.reshape(pooled.shape)
