"""Work out how a text table is laid out, from its first lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gearsift.edge.core import units
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.contents import check_width
from gearsift.edge.recordings.text import split_cells

NUMBER, STAMP, TEXT, EMPTY = "n", "s", "t", "-"  # kinds of cell
TIME_OF_DAY = re.compile(r"(?<![\d:])(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)(?: ?([AP])M)?")

_NUMBER = re.compile(
    r"(?!\d+\.\d+\.\d{4}$|\d{4}\.\d+\.\d+$|\d\d\.\d\d\.\d\d$)"  # dates
    r"[-+]?(?:(?:\d[\d.,']*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)",
    re.IGNORECASE,
)
_DATE = r"[-\d/.]{6,10}|\d{1,4}[- ]\w{3}[- ]\d{1,4}|\d+ days?,?"
_STAMP = re.compile(rf"['\[]?(?:{_DATE})?[ T_]{{0,2}}{TIME_OF_DAY.pattern}[-+:\dA-Z \]']{{0,8}}")
_LOST_VALUE = re.compile(r"(?i:n/?a|null)|#[A-Z][A-Z/0]+[!?]?|")
_DELIMITERS = ("\t", ";", "|", ",", None)
_JUDGED_LINES = 16
_STRAY_ROWS = 4  # lines above the header that may look like data


@dataclass(frozen=True)
class Layout:
    delimiter: str | None  # None for runs of spaces
    decimal_comma: bool
    kinds: str  # a letter for each cell of a data row
    start: int  # index of the first data line


def plain_digits(cell: str) -> str:
    """Undo typography: full-width digits, the minus sign and thin spaces between thousands."""
    if cell.isascii():
        return cell
    cell = re.sub("[\xa0\u202f\u2019]", "'", cell).replace("\N{MINUS SIGN}", "-")
    return unicodedata.normalize("NFKC", cell)


def kind_of(cell: str) -> str:
    if not cell:
        return EMPTY
    if len(cell) > 64:
        return TEXT
    if _NUMBER.fullmatch(plain_digits(cell)):
        return NUMBER
    return STAMP if ":" in cell and _STAMP.fullmatch(cell) else TEXT


def kinds_of(cells: Sequence[str]) -> str:
    return "".join(map(kind_of, cells))


def find_layout(lines: Sequence[str]) -> Layout:
    filled = [line for line in lines[-1024:] if line.strip(' \t,;"')]
    judged = _spread(filled[len(filled) // 2 :])
    delimiter, kinds = _find_delimiter(judged)
    check_width(len(kinds))
    start = _find_start(lines, delimiter, kinds)
    if delimiter == "," and _commas_are_decimal(lines, start, kinds):
        delimiter, kinds = ";", NUMBER
    for cell in split_cells(lines[start], delimiter):
        if (parts := re.fullmatch(r"-?\d+[.,]\d+ ?(\D.{0,8})", cell)) and units.recognise(parts[1]):
            raise InputError(f"line {start + 1}: {cell!r} holds a unit: move it to the header")
    return Layout(delimiter, _uses_decimal_comma(lines[start:], delimiter, kinds), kinds, start)


def _spread(lines: Sequence[str]) -> Sequence[str]:
    return lines[:: len(lines) // _JUDGED_LINES | 1]  # an odd stride, as lines may alternate


def _find_delimiter(lines: Sequence[str]) -> tuple[str | None, str]:
    """The delimiter that leaves most rows alike, with numbers in them and the least text."""
    found: list[tuple[tuple[bool, int, int], str | None, str]] = []
    text = "\n".join(lines)
    for rank, delimiter in enumerate(_DELIMITERS):
        if delimiter and 2 * sum(delimiter in line for line in lines) < len(lines):
            continue
        if delimiter is None and found and (" " not in text or ", " in text):
            continue
        rows = (kinds_of(split_cells(line, delimiter)) for line in lines)
        if shapes := Counter(kinds for kinds in rows if NUMBER in kinds):
            kinds = max(shapes, key=lambda kinds: (shapes[kinds], -kinds.count(TEXT), len(kinds)))
            # '0,5 0,7' splits at its commas too, but leaves the text '5 0'.
            leftovers = kinds.count(TEXT) if delimiter in (",", None) else 0
            found.append(((2 * shapes.total() >= len(lines), -leftovers, -rank), delimiter, kinds))
    if not found:
        raise InputError("holds no table of numbers: save one row per sample, as CSV")
    return max(found, key=lambda candidate: candidate[0])[1:]


def _find_start(lines: Sequence[str], delimiter: str | None, kinds: str) -> int:
    """The first row of data, even if it is faulty, so that the fault is reported."""
    first_value = len(kinds) - len(kinds.lstrip(TEXT + EMPTY))
    lead = kinds if TEXT in kinds[:first_value] else kinds[: first_value + 1]
    values = kinds.count(NUMBER) + kinds.count(STAMP)
    rows: list[int] = []
    stray: list[int] = []
    seen: set[str] = set()
    for at, line in enumerate(lines):
        shape = kinds_of(split_cells(line, delimiter))
        if shape.startswith(lead) and (len(shape) > 1 or len(kinds) == 1):
            rows.append(at)
        elif rows and 1 < values <= shape.count(TEXT) and NUMBER not in shape and line not in seen:
            stray, rows = rows, []  # a header, so what came before was metadata
        seen.add(line)
        if len(rows) > _STRAY_ROWS:
            break
    rows = rows or stray
    if _numbers_the_columns(lines[rows[0] : rows[0] + 100], delimiter):
        return rows[0] + 1
    above = split_cells(lines[rows[0] - 1], delimiter) if rows[0] else []
    if above and kinds_of(above)[1:] == kinds[1:] and not (above[1:] and _counts_up(above[1:])):
        is_spoilt = len(kinds) > 1 and re.search(r"\d[.,]\d", above[0])
        if is_spoilt or _LOST_VALUE.fullmatch(above[0]):
            return rows[0] - 1
    return rows[0]


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(n + base) for n in range(len(cells))] for base in (0, 1))


def _numbers_the_columns(lines: Sequence[str], delimiter: str | None) -> bool:
    """Whether the first line is a header such as 0, 1, 2, which pandas gives unnamed columns."""
    first = split_cells(lines[0], delimiter)
    if not _counts_up(first) or first == ["1"]:
        return False
    others = [row for line in lines[1:] if (row := split_cells(line, delimiter))]
    leading = [row[0] for row in others]
    if len(others) < _JUDGED_LINES or (len(first) < 3 and leading == sorted(leading)):
        return False  # too few to tell, or the first of a column of times
    return not any(cell.lstrip("-").isdecimal() for row in others for cell in row)


def _commas_are_decimal(lines: Sequence[str], start: int, kinds: str) -> bool:
    """Whether '0,25' is one number. Only a table with no point in it leaves any doubt."""
    body = "\n".join(lines[start:])
    above = [line for line in lines[:start] if line.strip(" ,")]
    if "." in body or '"' in body or set(kinds) != {NUMBER} or len(kinds) == 1:
        return False
    if above and len(split_cells(above[-1], ",")) == len(kinds):
        return False
    fractions = re.search(r"(?m)(?:^|,) ?-0,|,0\d|,\d+[eE]-", body)
    if len(kinds) == 2 and not re.search(r",[-+ ]", body):
        leading = [int(cell) for cell in re.findall(r"(?m)^ *(-?\d{1,18}),", body)]
        if not fractions and leading == sorted(set(leading)):  # row numbers
            return False
        if fractions or (above and len(above[-1].split()) == 1):
            return True
    elif not fractions:
        return False
    raise InputError(
        f"line {start + 1}: the commas in {lines[start][:40]!r} may be decimal marks or "
        "separators: add a header line that names each column, or save with decimal points"
    )


def _uses_decimal_comma(lines: Sequence[str], delimiter: str | None, kinds: str) -> bool:
    marked = [line for line in lines if "," in line and (delimiter != "," or '"' in line)]
    numbers = [
        cell
        for line in _spread(marked)
        for cell, kind in zip(split_cells(line, delimiter), kinds, strict=False)
        if kind == NUMBER == kind_of(cell)
    ]
    commas = [cell for cell in numbers if "," in cell]
    if not commas:
        return False
    if any(not re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell) for cell in commas):
        return 2 * len(marked) >= sum("." in line for line in lines)
    if not any("." in cell for cell in numbers):
        raise InputError(
            f"the comma in {commas[0]!r} may mark decimals or thousands: "
            "save the numbers with decimal points and no thousands separator"
        )
    return False
