"""Read names, units and the sample rate from the lines above a text table."""

import re
from collections.abc import Sequence
from decimal import Decimal

from gearsift.edge.core import units
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import rates
from gearsift.edge.recordings.contents import Column, stated_unit
from gearsift.edge.recordings.layout import NUMBER, STAMP, TEXT, Layout, kind_of, kinds_of
from gearsift.edge.recordings.rates import Rate
from gearsift.edge.recordings.text import split_cells, split_heading

UNIT_KEY = re.compile(
    r"(?:y[ _]?|eng\w*[ _]|signal[ _]|vertical[ _])?(?:units?|einheit)(?:_label)?", re.I
)
STEP_KEY = re.compile(rates.STEP_NAME, re.I)
_HEADING_ROWS = 8  # how far above the data its names may stand
_STATEMENT = re.compile(
    rf"(?<![^\W_])(?:(?P<rate>{rates.RATE_NAME}|^\W*rate)|{rates.STEP_NAME})"
    r"(?:[ _]*[(\[]?(?P<before>k?hz|k?s/s|[muµn]?s)[)\]]?)?[\s:=,;|\"]+"
    r"(?P<value>\d+(?:[ ']\d{3}\b)*(?:[.,]\d+)*(?:e[-+]?\d{1,2})?)[\s,;|\"]*(?P<after>[a-zµ/]*)",
    re.IGNORECASE,
)


def describe(above: Sequence[str], layout: Layout) -> list[Column]:
    """A column for each cell of a data row."""
    width = len(layout.kinds)
    rows = [_cells(line, layout) for line in above]
    rows = [row for row in rows if row]
    names, unit_row = _headings(rows, layout)
    unit_row = unit_row or _keyed(rows, UNIT_KEY, layout)
    if any(
        re.search("freq|hz", cell, re.I) for cell in _keyed(rows, re.compile("X_Dim.*"), layout)
    ):
        raise InputError("holds a spectrum, not a recording: export the time waveform instead")
    steps = _keyed(rows, STEP_KEY, layout)
    rate = _stated_rate(above, layout)

    columns = []
    for at in range(width):
        name, unit = split_heading(names[at] if at < len(names) else "")
        if at < len(unit_row):
            stated = split_heading(unit_row[at])[1] or stated_unit(unit_row[at])
            unit = unit or stated
        if layout.kinds[at] == STAMP or name == "X_Value":
            unit = "s"
        own_rate = _from_step(steps[at], "s") if at < len(steps) and len(set(steps)) > 1 else None
        columns.append(Column(name, unit, own_rate or rate))
    return columns


def _cells(line: str, layout: Layout) -> list[str]:
    line = line.lstrip("#%") if layout.delimiter == "\t" else line.lstrip("#% ")
    if layout.delimiter is None:
        if len(layout.kinds) == 1:
            return split_cells(line, ";")
        line = re.sub(r"(?<=\S)\s{1,8}(?=[(\[])", "", line) if line[:1] not in "([" else line
    return split_cells(line, layout.delimiter)


def _headings(rows: list[list[str]], layout: Layout) -> tuple[list[str], list[str]]:
    """The row of names and the row of units, from the last rows as wide as the table."""
    last_value = layout.kinds.rindex(NUMBER)
    names: list[str] = []
    unit_row: list[str] = []
    adjoins = True
    for row in reversed(rows[-_HEADING_ROWS:]):
        if layout.delimiter is None and layout.kinds.startswith(TEXT + STAMP):
            row = [""] * (len(row) == len(layout.kinds) - 1) + row  # one name for date and time
        filled = [cell for cell in row if stated_unit(cell)]
        known = sum(units.recognise(cell) is not None for cell in filled)
        bracketed = all(cell[0] in "([" for cell in filled)
        if UNIT_KEY.fullmatch(row[0].rstrip(":")):
            continue
        if not unit_row and (bracketed or 2 * known >= len(filled)) and len(rows) > 1:
            unit_row = row
        elif NUMBER in kinds_of(row)[:2] or len(row) <= last_value:
            adjoins = False  # a title, or a setting for each column such as its sensitivity
        else:
            # A wider row ends in an empty column, or else begins with a label and is out of line.
            fits = len(row) <= len(layout.kinds) or (adjoins and layout.delimiter is not None)
            is_setting = len(row) == 1 and re.search(r"[:=]\s*\S", row[0])
            names = row if fits and not is_setting else []
            break
    if not names and len(unit_row) > last_value:
        return unit_row, []
    return names, unit_row


def _keyed(rows: list[list[str]], key: re.Pattern[str], layout: Layout) -> list[str]:
    """Each column's value in a row such as 'Unit, g, g' or 'Unit: g'."""
    width = len(layout.kinds)
    for row in reversed(rows):
        label, _, value = re.sub(r"\s*[:=,\t]\s*", "\t", row[0], count=1).partition("\t")
        if not key.fullmatch(label):
            continue
        values = [cell for cell in [value] * bool(value) + row[1:] if cell not in (":", "=")]
        if len(values) > 1:
            return values if len(values) == width else ["", *values]
        if values and (label.lower() != "unit" or units.recognise(values[0])):  # not 'Unit: 7'
            return values * width
    return []


def _stated_rate(lines: Sequence[str], layout: Layout) -> Rate | None:
    for line in lines:
        if not (found := _STATEMENT.search(line[:500])):
            continue
        value = re.sub("[ ']", "", found["value"])
        quoted = re.search(rf'"[^",]*{re.escape(value)}', line)
        grouped = re.fullmatch(r"\d{1,3},\d{3}", value)
        if layout.delimiter == "," and not (quoted or grouped or found["after"]):
            value = value.partition(",")[0]  # the rest is the next column's
        unit = (found["before"] or found["after"]).lower()
        if not found["rate"]:
            return _from_step(value, unit if units.quantity(unit) == "time" else "s")
        if re.fullmatch(r"\d+(?:[.,]\d+)?(?:e.*)?", value, re.I):
            hz = float(value.replace(",", ".")) * {"k": 1e3, "m": 0}.get(unit[:1], 1)
            # So slow a rate is likelier '25,600', a figure in kHz or a sensor's full scale (FS).
            if hz >= 1000 or (hz >= rates.SLOWEST_LIKELY and not re.search(r"[.,]\d{3}$", value)):
                return Rate(hz)
    return None


def _from_step(text: str, unit: str) -> Rate | None:
    text = text.replace(",", ".")
    if kind_of(text) != NUMBER or not re.fullmatch(r"\d*\.?\d+(?:e[-+]?\d{1,2})?", text, re.I):
        return None
    seconds = units.factor(unit, "s")
    last_digit = 10.0 ** int(Decimal(text).as_tuple().exponent)
    step = float(text) * seconds
    return None if step == 1 else rates.from_step(step, last_digit / 2 * seconds)
