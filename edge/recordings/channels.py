"""Tell a file's channels from its clocks, and choose among the channels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gearsift.edge.core import units
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.clock import epoch_unit
from gearsift.edge.recordings.contents import Column, listing

_TIME = re.compile(
    r"(?:(?:rel|relative|abs|absolute|elapsed|date|unix|epoch)[ _/]?)?"
    r"(?:time(?:[ _]?stamps?)?|zeit|temps|tiempo|tempo)(?:[ _][mun]?s)?|x_value",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"index|idx|row|date|year|month|day|hours?|minutes?", re.IGNORECASE)
_SURE_RAMP = 64  # rows; fewer may rise by chance, so they count only in the first column


class Selection(NamedTuple):
    positions: list[int]  # of the chosen channels among the file's columns
    channels: list[Column]  # the same channels, each with a name
    clock: int | None  # position of the column that times them


def choose(columns: Sequence[Column], wanted: Sequence[str | int] | None) -> Selection:
    clocks = [at for at in range(len(columns)) if _is_clock(columns, at)]
    if clocks and _is_frequency(columns[clocks[0]]):
        raise InputError("holds a spectrum, not a recording: export the time waveform instead")
    # A clock spread over unnamed columns cannot be told from channels, so all keep their numbers.
    unclear = clocks not in ([], [0]) and not any(column.name for column in columns)
    offered = {at: column for at, column in enumerate(columns) if unclear or at not in clocks}
    if not offered:
        raise InputError("holds times or row numbers but no samples: export the signal too")
    menu = [
        replace(column, name=column.name or str(n)) for n, column in enumerate(offered.values())
    ]

    if unclear and not wanted:
        raise InputError(
            f"has a clock among its {len(columns)} unnamed columns: "
            "choose the signal's columns with --channel, counting from 0, and give --rate"
        )
    numbers = [_find(menu, key) for key in wanted] if wanted else list(range(len(menu)))
    if len(set(numbers)) < len(numbers):
        raise InputError("one channel is chosen twice: give each --channel once")
    positions = [list(offered)[number] for number in numbers]
    if timed := [str(at) for at in positions if at in clocks]:
        raise InputError(f"column {timed[0]} is a clock, not a signal: choose another --channel")

    timers = [None if unclear else _timer(columns, clocks, at) for at in positions]
    first = columns[positions[0]]
    for at, timer in zip(positions, timers, strict=True):
        if not _in_step(first, columns[at]) or not _same_times(columns, timers[0], timer):
            raise InputError(
                f"its channels differ in length or timing: choose with --channel from {_show(menu)}"
            )
    return Selection(positions, [menu[number] for number in numbers], timers[0])


def _is_ramp(values: Float64) -> bool:
    """Whether the values climb steadily as a clock does, rounding and a few jumps aside."""
    steps = np.diff(values[np.isfinite(values)])
    rises = np.sort(steps[steps > 0])
    if len(rises) < 2 or len(rises) < 5 * np.count_nonzero(steps < 0):
        return False
    short, long = rises[len(rises) // 4], rises[len(rises) * 3 // 4]
    # A slow wave also climbs for a while, but not in a straight line.
    half = len(steps) // 2
    early, late = (part.clip(0, 2 * long).sum() for part in (steps[:half], steps[-half:]))
    return bool(long <= 2.5 * short and abs(early - late) <= 2 * long + 0.05 * early)


def _leaf(column: Column) -> str:
    return re.split(r"[./](?=[^\W\d])", column.name)[-1]


def _named_time(column: Column) -> bool:
    return units.quantity(column.unit) == "time" or bool(_TIME.fullmatch(_leaf(column)))


def _is_frequency(column: Column) -> bool:
    return units.quantity(column.unit) == "frequency" or _leaf(column).lower().startswith("freq")


def _is_clock(columns: Sequence[Column], at: int) -> bool:
    column = columns[at]
    if not len(column.preview):
        return False
    if _named_time(column) or _COUNTER.fullmatch(column.name):
        return True
    # A unit that the file states once reaches its time column too, so it is no proof of a signal.
    has_signal_unit = units.quantity(column.unit) in ("acceleration", "voltage")
    if len(columns) == 1 or (at and has_signal_unit):
        return False
    if (at or has_signal_unit) and len(column.preview) < _SURE_RAMP:
        return False
    if epoch_unit(column.preview[0]) and np.all(np.diff(column.preview) >= 0):
        return True
    if not _is_ramp(column.preview):
        return False
    # Beside a time column only a counter is a clock, and a steady drift is a signal.
    return _is_whole(column.preview) or not any(map(_named_time, columns))


def _is_whole(values: Float64) -> bool:
    return bool(np.all(values == np.round(values)))


def _timer(columns: Sequence[Column], clocks: list[int], channel: int) -> int | None:
    """The best clock for a channel: a time before a counter, then the nearest to its left."""
    if any(columns[at].name.lower().startswith("hour") for at in clocks):
        return None  # one part of a clock that is spread over columns tells nothing

    def merit(at: int) -> tuple[bool, bool, bool, bool, int]:
        values = columns[at].preview
        return (
            _is_ramp(values),
            not _is_whole(values),
            _named_time(columns[at]),
            at < channel,
            -abs(at - channel),
        )

    fitting = [at for at in clocks if columns[at].length == columns[channel].length]
    return max(fitting, key=merit, default=None)


def _in_step(one: Column, other: Column) -> bool:
    same_rate = not (one.rate and other.rate) or one.rate.agrees(other.rate)
    return same_rate and one.length == other.length


def _same_times(columns: Sequence[Column], one: int | None, other: int | None) -> bool:
    if one is None or other is None or one == other:
        return one == other
    first, second = columns[one].preview, columns[other].preview
    return bool(np.isclose(np.ptp(first), np.ptp(second), rtol=1e-3, atol=0))


def _find(menu: Sequence[Column], key: str | int) -> int:
    text = str(key).strip()
    if text.isdecimal() and len(text) < 9 and int(text) < len(menu):
        return int(text)

    def loosely(name: str) -> str:
        return "".join(re.sub(r"[(\[].*[)\]]\s*$", "", name).casefold().split())

    for matches in (
        [n for n, column in enumerate(menu) if column.name == text],
        [n for n, column in enumerate(menu) if loosely(column.name) == loosely(text)],
        [n for n, column in enumerate(menu) if loosely(_leaf(column)) == loosely(text)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"has several channels {text!r}: choose by number from {_show(menu)}")
    raise InputError(f"has no channel {text!r}: choose with --channel from {_show(menu)}")


def _show(menu: Sequence[Column]) -> str:
    def entry(number: int, column: Column) -> str:
        name = "" if column.name == str(number) else f" = {column.name}"
        return f"{number}{name}" + (f" ({column.length} samples)" if uneven else "")

    uneven = len({column.length for column in menu}) > 1
    return listing(entry(number, column) for number, column in enumerate(menu))
