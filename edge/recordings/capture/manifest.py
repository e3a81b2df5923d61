"""Add rows to a folder's manifest, leaving the user's own text as it stands."""

import codecs
import csv
import fcntl
import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gearsift.edge.core.atomic import check_writable, replacing
from gearsift.edge.core.errors import InputError, about
from gearsift.edge.recordings.catalog.manifest import MAX_BYTES, find_header
from gearsift.edge.recordings.formats import BINARY_SUFFIXES, WORKBOOK_SIGNATURES
from gearsift.edge.recordings.text import open_text

_NAME = "manifest.csv"
_LOCK = ".manifest.lock"
_NEW = "path,label\n"
# A spreadsheet may split a line at either separator, whichever the file uses.
_FORMULA = re.compile(r"""(?:^|(?<=[,;\t]))(?=[\s"]*[=+@-])""")

Row = Mapping[str, str | float | None]


def check_text(option: str, text: str) -> None:
    """Refuse what could not be stored as it is, and so would not be read back as it was given."""
    if not text.strip(" /\\") or not text.isprintable() or len(text) > 100:
        raise InputError(f"{option} must be 1 to 100 printable characters")
    if _FORMULA.search(text):
        raise InputError(
            f"a spreadsheet would take {option} {text!r} for a formula: "
            "put no = + - or @ at its start, or after a comma or semicolon"
        )


def check_folder(folder: Path) -> None:
    """Refuse now what `add_rows` would refuse after the recording."""
    check_writable(folder, is_folder=True)
    path = _find(folder)
    check_writable(path)
    if path.exists():
        with about(path):
            _extended(path, [])
        return
    for pattern in ("[!.]*/*", "[!.]*/*/*"):
        for other in folder.glob(pattern):
            if other.suffix.lower() in (*BINARY_SUFFIXES, ".csv", ".txt", ".lvm"):
                raise InputError(
                    f"{folder} holds {other.relative_to(folder)} but no manifest, and a new one "
                    f"would hide it from training: list it in {_NAME}, or name another folder"
                )


def add_rows(folder: Path, rows: Sequence[Row]) -> Path:
    """Append `rows`, with any column that they need, and return the manifest's path."""
    with (folder / _LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        path = _find(folder)
        with about(path):
            content = _extended(path, rows)
        with replacing(path.resolve()) as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
            file.write(content)
    return path


def _find(folder: Path) -> Path:
    return min(folder.glob("".join(f"[{c}{c.upper()}]" for c in _NAME)), default=folder / _NAME)


def _extended(path: Path, rows: Sequence[Row]) -> bytes:
    text, encoding = _read(path)
    lines = io.StringIO(text if text.strip() else _NEW, newline="").readlines()
    at, delimiter, columns = find_header(lines)
    header = lines[at].rstrip("\r\n")
    newline = lines[at][len(header) :] or "\n"
    columns += [""] * header.removeprefix(header.rstrip(f"{delimiter} ")).count(delimiter)
    needed = dict.fromkeys(key for row in rows for key in row if row[key] is not None)
    added = [column for column in needed if column not in columns]
    lines[at] = delimiter.join([header, *added]) + newline
    if not lines[-1].endswith(("\r", "\n")):
        lines.append(newline)

    output = io.StringIO(newline="")
    output.writelines(lines)
    writer = csv.writer(output, delimiter=delimiter, lineterminator=newline)
    for row in rows:
        writer.writerow(_cell(row.get(column), delimiter) for column in columns + added)
    try:
        return output.getvalue().encode(encoding)
    except UnicodeEncodeError:
        return output.getvalue().encode("utf_8_sig")  # without the mark, Excel misreads UTF-8


def _read(path: Path) -> tuple[str, str]:
    """The text, and the encoding that gives its bytes back."""
    if not path.exists() or not (size := path.stat().st_size):
        return "", "ascii"
    if size > MAX_BYTES:
        raise InputError(f"is over {MAX_BYTES // 2**20} MiB: name another folder")
    content = path.read_bytes()
    if content.startswith(WORKBOOK_SIGNATURES):
        raise InputError("is a workbook or an archive: save the manifest as CSV")
    with open_text(path, MAX_BYTES) as file:
        encoding = file.encoding
    if encoding == "utf_8_sig" and not content.startswith(codecs.BOM_UTF8):
        encoding = "ascii" if content.isascii() else "utf_8"
    try:
        return content.decode(encoding), encoding
    except UnicodeDecodeError as error:
        raise InputError("is not text in one encoding: save it as CSV in UTF-8") from error


def _cell(value: str | float | None, delimiter: str) -> str:
    if value is None or isinstance(value, str):
        return _FORMULA.sub("'", " ".join((value or "").split()))
    # Three decimals could pass for thousands. Semicolons come with decimal commas.
    number = f"{value:.2f}".rstrip("0").rstrip(".")
    return number.replace(".", ",") if delimiter == ";" else number
