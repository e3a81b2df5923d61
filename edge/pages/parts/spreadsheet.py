"""CSV in which a string stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gearsift.edge.core.atomic import replacing

# Where a formula could start. Much of Europe's Excel also begins a new cell at each semicolon.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@])')
_CONVERTED = re.compile(r"(?![1-9]\d{0,8}$)\d[-\d.,:/eE%]*")  # such as 007, 1-2 or 1e3


def write_csv(path: Path, rows: Iterable[Sequence[str | float | None]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8


def _cell(value: str | float | None) -> str | float | None:
    if not isinstance(value, str):
        return value
    line = "".join(character if character.isprintable() else " " for character in value)
    return f"'{line}" if _CONVERTED.fullmatch(line) else _FORMULA.sub(r"\1'", line)
