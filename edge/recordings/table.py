"""Text tables, LabVIEW's LVM among them, streamed a piece at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import header
from gearsift.edge.recordings.contents import Chunk, Contents
from gearsift.edge.recordings.layout import NUMBER, STAMP, TEXT, find_layout, kinds_of
from gearsift.edge.recordings.rows import RowParser
from gearsift.edge.recordings.text import open_text

MAX_LINE = 2**16  # characters
_PROBE = 2**14  # characters from which the layout is judged
_LONG_PROBE = 2**20  # the same, below a long header or in a wide table
_ENOUGH_ROWS = 128
_PREVIEW_ROWS = 512
_PIECE = 2**16  # characters parsed at once


@contextmanager
def load(path: Path) -> Iterator[Contents]:
    with open_text(path, _PROBE) as file:
        lines = _read_lines(file, _PROBE).split("\n")
        if len(lines) < _ENOUGH_ROWS or not all(map(_is_row, lines[-_ENOUGH_ROWS:-1:16])):
            lines[-1:] = (lines[-1] + _read_lines(file, _LONG_PROBE)).split("\n")
        layout = find_layout(lines)
        above = lines[: layout.start]
        described = header.describe(above, layout)
        cells = [at for at, kind in enumerate(layout.kinds) if kind in (NUMBER, STAMP)]
        first_rows = lines[layout.start : layout.start + _PREVIEW_ROWS]
        previews = RowParser(path, layout, above, cells).preview(first_rows)
        columns = [
            replace(described[at], preview=preview)
            for at, preview in zip(cells, previews, strict=True)
        ]

        def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
            file.seek(0)
            for _ in above:
                file.readline()
            parser = RowParser(path, layout, above, [cells[at] for at in positions])
            while text := _read_lines(file, _PIECE):
                yield from parser.parse(text)
            parser.finish()

        yield Contents(columns, chunks)


def count_first_rows(path: Path) -> int:
    """How many rows of numbers a file begins with, which tells a recording from notes."""
    with open_text(path, _PROBE) as file:
        return sum(map(_is_row, file.read(_LONG_PROBE // 4).split("\n")[:4096]))


def _is_row(line: str) -> bool:
    kinds = kinds_of(re.split(r'[\s;,|"]+', line.strip(' \t"'), maxsplit=3)[:3])
    return kinds.count(NUMBER) > kinds.count(TEXT) or STAMP in kinds


def _read_lines(file: TextIO, size: int) -> str:
    text = file.read(size) + file.readline(MAX_LINE + 1)
    if "\0" in text:
        raise InputError(
            "holds NUL bytes, so is damaged or in an unknown format or encoding: "
            "export it as CSV in UTF-8"
        )
    end = 0
    while len(text) - end > MAX_LINE:
        if (end := text.rfind("\n", end, end + MAX_LINE + 1) + 1) == 0:
            raise InputError(
                f"has a line past the limit of {MAX_LINE} characters: save one row per sample"
            )
    return text
