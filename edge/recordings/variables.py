"""Find the channels, the rate and the unit among named arrays, as MATLAB and numpy save them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import rates
from gearsift.edge.recordings.contents import (
    CHUNK_VALUES,
    PREVIEW_ROWS,
    Chunk,
    Column,
    Contents,
    check_width,
    listing,
    stated_unit,
)
from gearsift.edge.recordings.rates import Rate
from gearsift.edge.recordings.text import split_heading

_SHORTEST = 16  # values; beside other variables, a shorter vector is a list of settings
_SLOWEST_BARE_RATE = 500.0  # Hz; a plain `rate` below this may be a shaft's


class Series(NamedTuple):
    """A column that can be read from any row."""

    name: str
    length: int
    read: Callable[[int, int], NDArray[Any]]  # rows from start to stop
    unit: str | None = None
    rate: Rate | None = None


def from_series(series: Sequence[Series]) -> Contents:
    check_width(len(series))

    def rows(positions: Sequence[int], start: int, stop: int) -> NDArray[np.float64]:
        values = np.empty((len(positions), stop - start))
        with np.errstate(invalid="ignore"):  # a signalling NaN is reported like any other
            for row, at in zip(values, positions, strict=True):
                part = series[at].read(start, stop)
                if len(part) != len(row):
                    raise InputError("is truncated: copy it again")
                row[:] = part
        return values

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        length, most = series[positions[0]].length, CHUNK_VALUES // len(series)
        for start in range(0, length, most):
            yield Chunk(rows(positions, start, min(start + most, length)))

    columns = [
        Column(name, unit, rate, length, rows([at], 0, min(length, PREVIEW_ROWS))[0])
        for at, (name, length, _, unit, rate) in enumerate(series)
    ]
    return Contents(columns, chunks)


def from_variables(variables: Mapping[str, Any]) -> Contents:
    """Values are strings, or arrays in memory or on disk. Dots in a name show its nesting."""
    arrays = {name: value for name, value in variables.items() if _is_real(value)}
    numbers = {name: float(np.ravel(a[...])[0]) for name, a in arrays.items() if a.size == 1}
    texts = {name: value for name, value in variables.items() if isinstance(value, str)}
    series: list[Series] = []
    for name, array in arrays.items():
        long_axes = [size for size in array.shape if size != 1]
        shortest = _SHORTEST if len(variables) > 1 else 2
        if len(long_axes) not in (1, 2) or max(long_axes) < shortest:
            continue
        width = array.size // max(long_axes)
        check_width(len(series) + width)
        label, unit = split_heading(name)
        if declared := _nearest(texts, name, "(?:y_?)?units?"):
            unit = unit or stated_unit(texts[declared])
        rate = _rate(numbers, name)
        for channel in range(width):
            title = label if width == 1 else f"{label}[{channel}]" if len(arrays) > 1 else ""
            read = partial(_read, array, channel)
            series.append(Series(title, max(long_axes), read, unit, rate))
    if not series:
        found = listing(f"{name} {getattr(v, 'shape', '')}" for name, v in variables.items())
        raise InputError(
            f"holds no vector or matrix of samples, only {found or 'nothing'}: "
            "save the signal as a real vector"
        )
    return from_series(series)


def _is_real(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "iuf"


def _read(array: Any, channel: int, start: int, stop: int) -> NDArray[Any]:
    """Time runs along the longest axis."""
    index: list[int | slice] = [0 if size == 1 else channel for size in array.shape]
    index[int(np.argmax(array.shape))] = slice(start, stop)
    return np.asarray(array[tuple(index)])


def _nearest(candidates: Mapping[str, Any], name: str, pattern: str) -> str | None:
    """The one variable with a fitting name that shares the most nesting with `name`."""
    fitting = [
        key for key in candidates if re.fullmatch(pattern, key.split(".")[-1], re.IGNORECASE)
    ]
    scope = name.split(".")
    while scope:
        scope.pop()
        near = [key for key in fitting if key.split(".")[: len(scope)] == scope]
        if near:
            return near[0] if len({candidates[key] for key in near}) == 1 else None
    return None


def _rate(numbers: Mapping[str, float], name: str) -> Rate | None:
    if key := _nearest(numbers, name, f"(?:{rates.RATE_NAME}|rate(?=_?hz))(?:_?hz)?"):
        return Rate(numbers[key]) if numbers[key] >= rates.SLOWEST_LIKELY else None
    if key := _nearest(numbers, name, rates.STEP_NAME):
        return rates.from_step(numbers[key])
    if (key := _nearest(numbers, name, "rate")) and numbers[key] >= _SLOWEST_BARE_RATE:
        return Rate(numbers[key])
    return None
