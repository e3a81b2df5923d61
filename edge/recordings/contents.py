"""What each format's module hands to the reader: columns of numbers, not yet interpreted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gearsift.edge.core import units
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.rates import Rate

MAX_COLUMNS = 1024
MAX_LOADED_BYTES = 2**31  # for the formats that cannot be streamed
CHUNK_VALUES = 2**18  # over all columns
PREVIEW_ROWS = 4096


@dataclass(frozen=True)
class Column:
    """A channel, or a clock: a column of times or of row numbers."""

    name: str = ""  # empty if the file gives none
    unit: str | None = None
    rate: Rate | None = None  # as the file states it
    length: int | None = None  # None if only reading tells
    # The first values, by which a clock is known. Empty in a format that holds only channels.
    preview: Float64 = field(default_factory=lambda: np.empty(0))


class Chunk(NamedTuple):
    values: Float64  # (columns, n), owned by the receiver
    after_gap: bool = False


@dataclass(frozen=True)
class Contents:
    columns: Sequence[Column]
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]  # reads these columns from the start
    full_scale: float | None = None


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"has {columns} columns, past the limit of {MAX_COLUMNS}: "
            "save one column per channel and one row per sample"
        )


def check_loadable(size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(
            f"holds {size / 2**30:.1f} GiB, past this format's limit of "
            f"{MAX_LOADED_BYTES // 2**30} GiB: save it as WAV, NPY or TDMS"
        )


def stated_unit(text: str) -> str | None:
    """The unit in a field that is meant for one. An unknown unit is kept as it is spelled."""
    text = " ".join(text.split())
    if text.strip("()[]").casefold() in ("", "-", "none", "eu", "a.u.", "unit", "units", "raw"):
        return None
    return units.recognise(text) or text


def listing(items: Iterable[str], most: int = 12) -> str:
    """Part of a one-line message."""
    shown = [" ".join(item.split())[:80] for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
