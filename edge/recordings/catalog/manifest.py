"""Read a manifest's rows and cells, as a spreadsheet in any locale or a typist saves them."""

import csv
import math
import os
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from gearsift.edge.core import units
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.formats import BINARY_SUFFIXES, WORKBOOK_SIGNATURES
from gearsift.edge.recordings.text import open_text, split_cells

MAX_BYTES = 2**25

_HEADER_WITHIN = 50  # lines
_SNIFFED_BYTES = 2**16
# The units that a numeric cell may carry, and their sizes.
_SUFFIXES = {
    "rate": {"hz": 1.0, "khz": 1e3, "k": 1e3},
    "rpm": {"rpm": 1.0, "1/min": 1.0},
    "sensitivity": {"mv/g": 1.0, "v/g": 1e3},
}
_NOT_GIVEN = ("", "-", "n/a", "na", "#n/a", "nan", "none", "null")


@dataclass
class Row:
    """A row's cells. Reading one adds to `problems` what is wrong with it."""

    folder: Path
    line: int
    cells: dict[str, str]
    decimal_point: bool  # the file's separator rules out a locale that writes 1.500 for 1500
    problems: list[str] = field(default_factory=list)

    def required(self, column: str) -> str:
        if not self.cells[column]:
            self.problems.append(f"the {column} is empty: fill it in")
        return self.cells[column]

    def path(self) -> Path:
        text = self.required("path")
        path = self.folder / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 - no raise
        found = _find_file(path)
        if text and not found:
            windows = PureWindowsPath(text).drive
            remedy = "give it relative to the manifest" if windows else "correct the path"
            self.problems.append(f"there is no file {text[:200]!r}: {remedy}")
        return found or path

    def channels(self) -> tuple[str, ...]:
        names = re.split("[,;]", self._optional("channel"))
        return tuple(name.strip() for name in names if name.strip())

    def unit(self) -> str | None:
        text = self._optional("unit")
        try:
            return units.canonical(text) if text else None
        except InputError as error:
            self.problems.append(str(error))
            return None

    def number(self, column: str) -> float | None:
        if not (text := self._optional(column)):
            return None
        digits, size = re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]", "", text.lower()), 1.0
        for suffix in sorted(_SUFFIXES[column], key=len, reverse=True):
            if digits.endswith(suffix):
                digits, size = digits.removesuffix(suffix), _SUFFIXES[column][suffix]
                break
        if size == 1 and (marked := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", digits)):
            if column == "rate":  # no vibration is sampled at 12.000 Hz
                digits = digits.replace(marked[1], "")
            elif not (self.decimal_point and marked[1] == "."):
                self.problems.append(
                    f"the {column} {text!r} may mark decimals or thousands: "
                    "write it with no thousands separator, or with one more decimal"
                )
                return None
        elif re.fullmatch(r"\d{1,3}(?:([.,])\d{3})+(?!\1)[.,]\d+", digits):
            digits = re.sub(r"[.,](?=.*[.,])", "", digits)
        try:
            value = float(digits.replace(",", ".")) * size
        except ValueError:
            value = math.nan
        if not (0 < value < math.inf or (value == 0 and column == "rpm")):
            self.problems.append(f"the {column} {text[:40]!r} is not a number above 0: correct it")
            return None
        return value

    def _optional(self, column: str) -> str:
        text = self.cells.get(column, "")
        return "" if text.lower() in _NOT_GIVEN else text


class ManifestTable:
    def __init__(self, path: Path, *, labelled: bool = True) -> None:
        try:
            lines = _read_lines(path)
            start, delimiter, self.headers = find_header(lines, labelled=labelled)
            self.rows = self._read_rows(path.parent, lines, start + 1, delimiter)
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error

    def _read_rows(self, folder: Path, lines: list[str], start: int, delimiter: str) -> list[Row]:
        rows = []
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        width, end = len(self.headers), start
        for raw in reader:
            line, end = end + 1, start + reader.line_num
            cells = [_trim(cell) for cell in raw]
            if not any(cells) or list(map(_header_name, cells[:width])) == self.headers:
                continue
            if cells[0].startswith("#") and not _find_file(folder / cells[0]):
                continue
            named = dict(zip(self.headers, cells + [""] * width, strict=False))
            for name in named.keys() - {"path", "label", "channel"}:  # '0,5' is 0.5, '1,500' unsure
                named[name] = re.sub(r"^(-?\d+),(?!\d{3}$)(\d+)$", r"\1.\2", named[name])
            row = Row(folder, line, named, decimal_point=delimiter == ",")
            if any(cells[width:]):
                row.problems.append(f"more cells than headers: quote any that holds {delimiter!r}")
            if end > line and (
                "\n" in named["path"] + named.get("label", "")
                or "".join(lines[line - 1 : end]).count('"') % 2
            ):
                row.problems.append("a quoted cell runs on into the next line: close the quote")
            rows.append(row)
        return rows


def lists_files(path: Path) -> bool:
    """Whether it has a column `path`, as a manifest has and no recording does."""
    if path.suffix.lower() in BINARY_SUFFIXES:
        return False
    try:
        with open_text(path, _SNIFFED_BYTES) as file:
            lines = file.read(_SNIFFED_BYTES).splitlines()[:_HEADER_WITHIN]
    except (InputError, OSError):
        return False
    return any(
        _header_name(cell).strip('#" ') == "path"
        for line in lines
        for cell in re.split("[,;\t|]", line)
    )


def _read_lines(path: Path) -> list[str]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"is not a file of at most {MAX_BYTES // 2**20} MiB: name a manifest CSV")
    with path.open("rb") as raw:
        if raw.read(4).startswith(WORKBOOK_SIGNATURES):
            raise InputError("is a workbook or an archive: save the manifest as CSV")
    with open_text(path, MAX_BYTES) as file:
        return file.readlines()


def find_header(lines: list[str], *, labelled: bool = True) -> tuple[int, str, list[str]]:
    """The header's line, its separator, and its columns under their usual names."""
    for at, line in enumerate(lines[:_HEADER_WITHIN]):
        text = line[: csv.field_size_limit()].lstrip("\ufeff#")
        for delimiter in ",;\t|":
            names = [_header_name(cell) for cell in split_cells(text, delimiter)]
            if "path" in names and ("label" in names or not labelled):
                names = [name or f"column {number}" for number, name in enumerate(names, 1)]
                if len(set(names)) < len(names):
                    twice = max(names, key=names.count)
                    raise InputError(f"line {at + 1}: two columns are named {twice!r}: rename one")
                return at, delimiter, names
    raise InputError(
        "has no header with the columns 'path' and 'label': add one, as a manifest needs"
    )


def _header_name(cell: str) -> str:
    name = " ".join(_trim(cell).lower().split())
    name = re.sub(r"^sampl(?:e|ing)[ _]?(?=rate)", "", name)
    return re.sub(r"^(rate|sensitivity)[ _]?[(\[]?(?:hz|mv/g)[)\]]?$", r"\1", name)


def _trim(cell: str) -> str:
    return re.sub("[\ufeff\u200b\u202a\u202c\x1a]", "", cell).strip()


def _find_file(path: Path) -> Path | None:
    """The file, also if its case or accents are written as only Windows or macOS accept."""

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    try:
        if path.is_file():
            return path
        found = Path()
        for part in path.parts:
            if not (found / part).exists():
                (part,) = (p.name for p in found.iterdir() if fold(p.name) == fold(part))
            found /= part
        return found if found.is_file() else None
    except (OSError, ValueError):
        return None
