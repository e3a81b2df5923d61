"""Parse the rows of a text table.

Each piece goes to the quickest parser that accepts it: msgspec for bare numbers, numpy for any
regular rows, and last a loop over lines, which passes over comments and names what is wrong.
"""

import logging
import math
import re
import struct
from collections.abc import Iterator
from copy import copy
from pathlib import Path

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.contents import Chunk
from gearsift.edge.recordings.header import STEP_KEY, UNIT_KEY
from gearsift.edge.recordings.layout import (
    NUMBER,
    STAMP,
    TEXT,
    TIME_OF_DAY,
    Layout,
    kind_of,
    kinds_of,
    plain_digits,
)
from gearsift.edge.recordings.text import split_cells

_LONGEST_FOOTER = 20  # lines
_COMMENT = re.compile(r"\s*(?:#(?![A-Z])|//|%|\x1a|$)")  # '#N/A' is a spreadsheet's lost value
_NUMBERS = msgspec.json.Decoder(list[float])

log = logging.getLogger(__name__)


class RowParser:
    """Reads the given cells of each row, from the first data line on."""

    def __init__(self, path: Path, layout: Layout, above: list[str], cells: list[int]) -> None:
        self._path, self._layout, self._cells = path, layout, cells
        heads = [row for line in above if (row := split_cells(line, layout.delimiter))]
        self._headers = {_first_filled(row): row for row in heads}
        self._widest = max(len(layout.kinds), len(heads[-1]) if heads and layout.delimiter else 0)
        self._stamps = {at: _Stamps() for at in cells if layout.kinds[at] == STAMP}
        self._line = layout.start  # lines read so far
        self._samples = 0
        self._new_part = False
        self._footer: list[tuple[int, str]] = []  # each line's number, and its fault as a row

    def preview(self, lines: list[str]) -> Float64:
        """The first rows, with NaN for what cannot be read: that column may never be chosen."""
        text = "\n".join(lines).rstrip("\n") + "\n"
        if (values := self._bare(text)) is not None or (values := self._regular(text)) is not None:
            return values
        rows = (split_cells(line, self._layout.delimiter) for line in lines)
        read = np.array([self._values(row) for row in rows if row]).T
        return read[:, np.isfinite(read).any(axis=0)]

    def parse(self, text: str) -> Iterator[Chunk]:
        """The samples in the next whole lines."""
        if not self._footer and (values := self._bare(text)) is not None:
            self._line += values.shape[1]
            yield self._chunk(values)
        elif not self._footer and (values := self._regular(text)) is not None:
            self._line += text.count("\n")
            yield self._chunk(values)
        else:
            yield from self._by_line(text.removesuffix("\n").split("\n"))

    def finish(self) -> None:
        if self._footer:
            log.warning("%s: ignored the text from line %d on", self._path, self._footer[0][0])

    def _chunk(self, values: Float64) -> Chunk:
        chunk = Chunk(values, self._new_part)
        self._samples += values.shape[1]
        self._new_part = False
        return chunk

    def _bare(self, text: str) -> Float64 | None:
        """Rows of nothing but numbers are one JSON array, once commas join them."""
        layout, data = self._layout, text.encode()
        width, delimiter = len(layout.kinds), (layout.delimiter or " ").encode()
        mark = b"," if layout.decimal_comma else b"."
        if set(layout.kinds) != {NUMBER} or mark == delimiter:
            return None
        skeleton = data.translate(None, b"0123456789+-eE" + mark + b" " * (delimiter != b" "))
        rows = len(skeleton) // width
        if not data.endswith(b"\n") or skeleton != (delimiter * (width - 1) + b"\n") * rows:
            return None
        data = data[:-1].replace(mark, b".") if layout.decimal_comma else data[:-1]
        data = data if delimiter == b"," else data.replace(delimiter, b",")
        try:
            numbers = _NUMBERS.decode(b"[%b]" % data.replace(b"\n", b","))
            packed = struct.Struct(f"{rows * width}d").pack(*numbers)  # quicker than np.array
        except (msgspec.DecodeError, struct.error):
            return None
        return np.frombuffer(packed).reshape(rows, width).T[self._cells]

    def _regular(self, text: str) -> Float64 | None:
        delimiter, kinds = self._layout.delimiter, self._layout.kinds
        if self._layout.decimal_comma:
            if delimiter == "," or ("." in text and set(kinds).isdisjoint((TEXT, STAMP))):
                return None
            text = text.replace(",", ".")
        lines = text.split("\n")
        first = lines[0].split(delimiter)
        if kinds != kinds_of(split_cells(lines[0], delimiter)):
            return None
        # Given a field for every cell, numpy checks that the rows are equally wide.
        fields = [(f"c{at}", "f8" if at in self._cells else "U1") for at in range(len(first))]
        stamps = {at: copy(reader) for at, reader in self._stamps.items()}
        try:
            rows = np.loadtxt(
                lines,
                dtype=fields,
                delimiter=delimiter,
                comments=None,
                quotechar='"',
                converters={at: reader.seconds for at, reader in stamps.items()},
                ndmin=1,
                encoding=None,
            )
        except ValueError:
            return None
        values = np.stack([rows[f"c{at}"] for at in self._cells])
        spare = any((rows[name] != "").any() for name, _ in fields[len(kinds) :])
        labelled = kinds[0] != TEXT and 0 not in self._cells and np.char.isalpha(rows["c0"]).any()
        swallowed = '"' in text and len(rows) != sum(map(bool, lines))  # by an unclosed quote
        if spare or labelled or swallowed or not np.isfinite(values).all():
            return None
        self._stamps = stamps
        return values

    def _by_line(self, lines: list[str]) -> Iterator[Chunk]:
        rows: list[list[float]] = []
        for line in lines:
            self._line += 1
            cells = split_cells(line, self._layout.delimiter)
            if not cells or _COMMENT.match(line):
                continue
            if self._repeats_header(cells):
                if rows:
                    yield self._chunk(np.array(rows).T)
                rows, self._new_part = [], True
                continue
            values = self._values(cells)
            if all(map(math.isfinite, values)) and not self._has_label(cells):
                self._check_row(cells, is_first=not rows and not self._samples)
                rows.append(values)
                continue
            self._footer.append((self._line, self._fault(cells, values, len(rows))))
            is_text = kind_of(_first_filled(cells)) == TEXT
            if not is_text or len(self._footer) > _LONGEST_FOOTER:
                raise InputError(self._footer[0][1])
        if rows:
            yield self._chunk(np.array(rows).T)

    def _has_label(self, cells: list[str]) -> bool:
        """Whether text, such as 'Mean', stands where a row has a number or nothing."""
        return self._layout.kinds[0] != TEXT and kind_of(cells[0]) == TEXT

    def _repeats_header(self, cells: list[str]) -> bool:
        earlier = self._headers.get(_first_filled(cells))
        if earlier is None or not (cells == earlier or self._has_label(cells)):
            return False
        if cells != earlier and (UNIT_KEY.fullmatch(cells[0]) or STEP_KEY.fullmatch(cells[0])):
            raise InputError(f"line {self._line}: {cells[0]} changes: save each part on its own")
        return True

    def _check_row(self, cells: list[str], is_first: bool) -> None:
        if self._footer:
            raise InputError(self._footer[0][1])
        # Some loggers add their settings to the first row.
        if not is_first and NUMBER in kinds_of(cells[self._widest :]):
            raise InputError(
                f"line {self._line} has {len(cells)} values where the others have "
                f"{len(self._layout.kinds)}: repair or remove that line"
            )

    def _fault(self, cells: list[str], values: list[float], pending: int) -> str:
        unread = (at for at, v in zip(self._cells, values, strict=True) if not math.isfinite(v))
        at = next(unread, 0)
        cell = cells[at] if at < len(cells) else ""
        cause = f"{cell[:40]!r} is not a finite number" if cell else "a value is missing"
        return (
            f"line {self._line}, column {at + 1} (sample {self._samples + pending}): "
            f"{cause}: repair or remove that line"
        )

    def _values(self, cells: list[str]) -> list[float]:
        return [self._value(at, cells[at] if at < len(cells) else "") for at in self._cells]

    def _value(self, at: int, cell: str) -> float:
        if at in self._stamps:
            return self._stamps[at].seconds(cell)
        cell = plain_digits(cell)
        mark, grouping = (",", ".") if self._layout.decimal_comma else (".", ",")
        if grouping in cell or "'" in cell or "_" in cell:
            if not re.fullmatch(
                rf"-?[1-9]\d{{0,2}}(?:[{grouping}']\d{{3}})+(?:[{mark}]\d*)?", cell
            ):
                return math.nan
            cell = cell.replace(grouping, "").replace("'", "")
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return math.nan


def _first_filled(cells: list[str]) -> str:
    return next(cell for cell in cells if cell)


class _Stamps:
    """Reads timestamps by their time of day alone, so the order of day and month cannot matter."""

    def __init__(self) -> None:
        self._last: float | None = None

    def seconds(self, cell: str) -> float:
        if not (found := TIME_OF_DAY.search(cell)):
            return math.nan
        hours, minutes, seconds, half = found.groups()
        if (
            not hours and seconds.isdecimal()
        ):  # hh:mm, as a spreadsheet cuts it; mm:ss.0 has a point
            hours, minutes, seconds = minutes, seconds, "0"
        hour = int(hours) % 12 + 12 * (half == "P") if hours and half else int(hours or 0)
        time = 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))
        if self._last is not None:  # carry on past midnight, or past the hour for mm:ss
            period = 86400 if hours else 3600
            time += period * round((self._last - time) / period)
        self._last = time
        return time
