"""Text as people and spreadsheets save it: its encoding, its cells and its headings."""

import csv
import re
from pathlib import Path
from typing import TextIO

from gearsift.edge.core import units
from gearsift.edge.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BRACKETED = re.compile(r"(.*?)\s*[(\[\uff08]([^(\[]*)[)\]\uff09]")
_TIME_PREFIX = re.compile(r"t\b|t_|time|zeit|elapsed|$", re.IGNORECASE)
_SIGNALS = ("acceleration", "velocity", "voltage")


def open_text(path: Path, sample_bytes: int) -> TextIO:
    """Open a file in the encoding that its first bytes show. Every line ends in one newline."""
    from charset_normalizer import from_bytes  # slow to import, and binary formats need none

    with path.open("rb") as file:
        fits = from_bytes(file.read(sample_bytes), cp_isolation=_ENCODINGS, threshold=100)
    # By our own order: the library's ranking takes some short UTF-8 texts for Windows-1252.
    possible = [
        name for name in _ENCODINGS if any(name in fit.could_be_from_charset for fit in fits)
    ]
    if not possible:
        raise InputError("is neither text nor a known format: save it as CSV in UTF-8")
    return path.open(encoding=possible[0].replace("utf_8", "utf_8_sig"), errors="replace")


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """A line's cells, unquoted and trimmed, less trailing empty ones. None splits at spaces."""
    if '"' in line:
        line = line if delimiter else " ".join(line.split())
        cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split_heading(heading: str) -> tuple[str, str | None]:
    """A column's name and unit: 'Z (m/s²)' gives ('Z', 'm/s^2') and 'z_g' gives ('z_g', 'g')."""
    heading = " ".join(heading.split())[:200]
    parts = _BRACKETED.fullmatch(heading)
    if parts and (unit := units.recognise(parts[2])) and unit != "A":  # 'A' is a sensor's letter
        return parts[1] or heading, unit
    # A tail such as '_g' or '/ms', but not the end of a sensitivity's 'mV/g' or 'pC/g'.
    for tail in re.finditer(r"(?:^|[ _]|(?<![VvC])/)(?=(.+))", heading):
        unit = units.recognise(tail[1])
        kind = units.quantity(unit)
        if kind == "time":
            is_unit = _TIME_PREFIX.match(heading[: tail.end()]) and heading.lower() != "s"
        else:  # a lone 'V', or the 'v' of 'motor_v', is likelier to mean vertical
            is_unit = kind in _SIGNALS and tail[1] != "v" and heading != "V"
        if is_unit:
            return heading, unit
    return heading, None
