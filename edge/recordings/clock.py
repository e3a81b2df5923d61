"""Read a sample rate and gaps from a column of times, which may be rounded or jittery."""

from typing import NamedTuple

import numpy as np

from gearsift.edge.core import units
from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import rates
from gearsift.edge.recordings.rates import Rate

_TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9, 86400.0)  # s; a spreadsheet counts days
_CONTEXT = 2**16  # times kept from one batch for judging the next
_DRIFT = 0.02  # a larger change of step is a change of rate
_RATE_CHANGES = "its sample rate changes part of the way through: save each part as its own file"


class _Timing(NamedTuple):
    step: float  # 0 if the clock never advances
    error: float  # bound on the step's error
    gaps: Int64  # rows that start a new stretch


class Clock:
    """Follows a time column through a file, one batch of rows at a time."""

    def __init__(self, times: Float64, unit: str | None) -> None:
        self._first = _measure(times)
        self._origin = float(times[0])
        self._seconds = epoch_unit(self._origin)
        if unit and units.quantity(unit) == "time":
            self._seconds = units.factor(unit, "s")
        self._context: Float64 | None = None
        if len(self._first.gaps) > max(3, len(times) // 4):
            raise InputError("its times are out of order or uneven: save evenly spaced samples")

    def rate(self, expected: float | None) -> Rate | None:
        """The rate that the times show. `expected` only helps to tell their unit."""
        step, error, _ = self._first
        if self._seconds:
            return rates.from_step(step * self._seconds, error * self._seconds)
        readings = [rates.from_step(step * size, error * size) for size in _TIME_UNITS]
        for reading in readings:
            if reading and expected and reading.agrees(Rate(expected)):
                return reading
        in_seconds = readings[0]
        if in_seconds and rates.SLOWEST_LIKELY <= in_seconds.hz <= rates.MAX_RATE:
            return in_seconds
        if expected and step and abs(step - 1) > _DRIFT:
            raise InputError(
                f"its times advance by {step:.6g}, which is not {expected:.7g} Hz in s, ms, us or "
                "ns: correct --rate, or name the unit in the header, as in 'time (ms)'"
            )
        return None

    def gaps(self, times: Float64, rate: float) -> dict[int, float]:
        """For the next batch: each row that follows a gap, and its time in the recording in s."""
        timing, skipped = self._first, 0
        if self._context is not None:
            skipped = len(self._context)
            times = np.concatenate([self._context, times])
            timing = _measure(times)
            allowed = _DRIFT * self._first.step + self._first.error + timing.error
            if self._first.step and timing.step and abs(timing.step - self._first.step) > allowed:
                raise InputError(_RATE_CHANGES)
        self._context = times[-_CONTEXT:].copy()
        seconds = 1 / (rate * self._first.step) if self._first.step else 0.0
        rows = timing.gaps[timing.gaps >= skipped]
        starts = (times[rows] - self._origin) * seconds
        return dict(zip((rows - skipped).tolist(), starts.tolist(), strict=True))


def epoch_unit(time: float) -> float | None:
    """The unit, in s, in which this is a Unix time of our era. None if there is none."""
    return next((size for size in _TIME_UNITS[:4] if 1.2e9 < time * size < 4e9), None)


def _measure(times: Float64) -> _Timing:
    # A coarse clock repeats itself, so work on its ticks: the rows at which it moves.
    steps = np.diff(times)
    if len(steps) and 0 < steps.max() < 1.4 * steps.min():  # the usual case, quickly
        step = float(times[-1] - times[0]) / len(steps)
        _check_even(times, step, float(steps.max()))
        error = float(steps.max() - steps.min()) / len(steps)
        return _Timing(step, error, np.empty(0, np.int64))
    ticks = np.flatnonzero(steps) + 1
    steps = steps[ticks - 1]
    held = np.diff(ticks, prepend=0, append=len(times))  # rows between ticks
    pace = steps / np.maximum(held[:-1], held[1:])
    forward = np.sort(pace[pace > 0])
    if not len(forward):
        return _Timing(0.0, 0.0, ticks)
    # Steps up to twice the median are rounding or jitter if they are common, and gaps if rare.
    median = forward[(len(forward) - 1) // 2]
    common = forward[-min(len(forward), max(4, len(forward) // 100))]
    regular = (pace > 0) & (pace <= 1.5 * np.clip(common, median, 2 * median))
    gaps = ticks[~regular]
    if held.max() > 1:  # the first tick of a stretch may have begun before its first row
        regular &= np.concatenate([[False], regular[:-1]])
    if not regular.any():
        return _Timing(0.0, 0.0, gaps)
    steps, rows = steps[regular], held[:-1][regular]
    step = float(steps.sum() / rows.sum())
    misfit = steps - rows * step
    _check_even(np.cumsum(misfit), 0.0, float(steps.max()), float(steps.sum()))
    return _Timing(step, float(np.ptp(misfit) * (1 + len(gaps)) ** 0.5 / rows.sum()), gaps)


def _check_even(times: Float64, step: float, tick: float, span: float | None = None) -> None:
    """Refuse times that stray from a straight line by more than jitter explains."""
    rows = np.arange(0, len(times), 1 + len(times) // 1000)
    stray = np.abs(times[rows] - times[0] - rows * step).max()
    if stray > 4 * tick + _DRIFT / 2 * (span or step * len(times)):
        raise InputError(_RATE_CHANGES)
