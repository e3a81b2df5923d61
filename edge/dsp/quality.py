"""Tell whether a window can be judged at all, before any model sees it."""

import math
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from gearsift.edge.core.arrays import Float32, Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.results import SensorFault
from gearsift.edge.kernels import Survey, survey

IDLE_SHARE = 0.2  # of the quietest level that was learned: 14 dB below it
QUIET_SHARE = 0.5  # of the same: a window that is like nothing learned is then a standing joint's
_STUCK_SHARE = 1 / 8  # of a window: a working sensor does not hold one value for so long
_SHORTEST_STUCK_RUN = 16  # samples
_PINNED_SHARE = 1 / 2  # of a window, spent at one rail
_ABSURD_POWER = 1e30  # in any unit; garbage, which would overflow the arithmetic further on
_RAIL = 0.99  # of full scale; converters saturate a little short of it

# Plain integers index a list faster than enum members do, and this is the per-window path.
_RMS, _LOW, _HIGH = int(Survey.RMS), int(Survey.LOW), int(Survey.HIGH)
_AT_LOW, _AT_HIGH, _RUN = int(Survey.AT_LOW), int(Survey.AT_HIGH), int(Survey.LONGEST_RUN)


class Quality(Enum):
    USABLE = auto()
    OVER_RANGE = auto()
    QUIET = auto()  # usable, but it may come from a standing joint
    IDLE = auto()
    BROKEN = auto()
    REPEATING = auto()


SENSOR_FAULTS: dict[Quality, SensorFault] = {
    Quality.BROKEN: "stuck",
    Quality.REPEATING: "repeating",
}


def assess(
    windows: Float64, idle_rms: float, full_scales: Sequence[float] | None = None
) -> list[Quality]:
    """The quality of each of `windows` (count, axes, length), taken before any resampling."""
    surveyed = survey(windows)
    rails: set[tuple[int, int, float]] = set()  # axis, _LOW or _HIGH, and the value
    qualities = [
        _quality(windows, index, axes, idle_rms, full_scales, rails)
        for index, axes in enumerate(surveyed.tolist())
    ]
    # A window that touches a rail once or twice cannot tell by itself, but its neighbours can.
    for axis, end, value in rails:
        extremes = surveyed[:, axis, end]
        if value == (extremes.min() if end == _LOW else extremes.max()):
            for index in np.flatnonzero(extremes == value):
                if qualities[index] in (Quality.USABLE, Quality.QUIET):
                    qualities[index] = Quality.OVER_RANGE
    return qualities


def quiet_rms(idle_rms: float) -> float:
    """Below this a window may come from a standing joint."""
    return idle_rms * QUIET_SHARE / IDLE_SHARE


def window_power(windows: Float32 | Float64) -> Float64:
    """Each window's variance, summed over its axes, as the idle check takes it."""
    power: Float64 = windows.var(axis=2, dtype=np.float64).sum(axis=1)
    return power


def _quality(
    windows: Float64,
    index: int,
    axes: list[list[float]],
    idle_rms: float,
    full_scales: Sequence[float] | None,
    rails: set[tuple[int, int, float]],
) -> Quality:
    """Adds to `rails` the values at which samples pile up."""
    length = windows.shape[2]
    power, clipped, broken = 0.0, False, False
    for axis, facts in enumerate(axes):
        if math.isnan(facts[_RMS]):
            raise _not_finite(windows[index, axis], axis)
        power += facts[_RMS] * facts[_RMS]
        rail = _RAIL * full_scales[axis] if full_scales else math.inf
        clips_low, clips_high = facts[_LOW] <= -rail, facts[_HIGH] >= rail
        if facts[_AT_LOW] > 2 or facts[_AT_HIGH] > 2:
            counts = np.unique(windows[index, axis], return_counts=True)[1].tolist()
            if _piled(counts):
                clips_low = True
                rails.add((axis, _LOW, facts[_LOW]))
            if _piled(counts[::-1]):
                clips_high = True
                rails.add((axis, _HIGH, facts[_HIGH]))
        clipped = clipped or clips_low or clips_high
        # Heavy vibration rests at each rail in turn, for longer than a stuck sensor is allowed.
        longest = length * (_PINNED_SHARE if clips_low and clips_high else _STUCK_SHARE)
        broken = (
            broken
            or (facts[_RUN] >= longest and facts[_RUN] >= _SHORTEST_STUCK_RUN)
            or (clips_high and not clips_low and facts[_AT_HIGH] >= length * _PINNED_SHARE)
            or (clips_low and not clips_high and facts[_AT_LOW] >= length * _PINNED_SHARE)
            or facts[_LOW] >= rail
            or facts[_HIGH] <= -rail
        )
    if broken or power > _ABSURD_POWER:
        return Quality.BROKEN
    if math.sqrt(power) < idle_rms:
        return Quality.IDLE
    if clipped:
        return Quality.OVER_RANGE
    return Quality.QUIET if math.sqrt(power) < quiet_rms(idle_rms) else Quality.USABLE


def _piled(counts: list[int]) -> bool:
    """Whether samples pile up at the first of a window's distinct values, as clipping makes them.

    A coarse converter repeats its outermost value too, but no more often than the next few.
    """
    outermost, inner = counts[0], counts[1:-1]
    if outermost == 3:  # chance, unless no other value repeats
        return max(inner, default=0) == 1
    return outermost > 3 and outermost > 2 * max(inner[:8], default=0)


def _not_finite(samples: Float64, axis: int) -> InputError:
    index = int(np.argmin(np.isfinite(samples)))
    return InputError(
        f"sample {index} of channel {axis} is {samples[index]}: "
        "give a window without NaN or infinity"
    )
