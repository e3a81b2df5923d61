"""List the labelled recordings in a manifest, or in a folder with one subfolder per label."""

import filecmp
import logging
import os
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import ReadOptions, formats, table
from gearsift.edge.recordings.catalog.manifest import ManifestTable, Row, lists_files
from gearsift.edge.recordings.contents import listing

_TEXT_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".lvm", ".dat", ".asc", ".prn")
_FEWEST_ROWS = 16  # a text file with fewer rows of numbers is a note
_SYSTEM_NAMES = ("__macosx", "@eadir", "thumbs.db", "desktop.ini", "$recycle.bin")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One labelled recording, and how to read it."""

    path: Path
    label: str
    options: ReadOptions = field(default_factory=ReadOptions)
    rpm: float | None = None
    group: str | None = None  # the physical part
    columns: Mapping[str, str] = field(default_factory=dict)  # the row, by lower-cased header


def list_recordings(data: Path, options: ReadOptions) -> list[Entry]:
    """Each recording once. All the problems found are reported together, in one `InputError`."""
    if not data.exists():
        raise InputError(f"{data}: no such file or folder: name a manifest or a folder of labels")
    if data.is_dir():
        data = _manifest_in(data) or data
    problems: list[str] = []
    found = (
        _from_folder(data, options) if data.is_dir() else _from_manifest(data, options, problems)
    )
    entries = _once_each(found, problems)
    if problems:
        raise InputError(f"{data}: {'; '.join(problems)}")
    if not entries:
        raise InputError(
            f"{data}: lists no recordings: give a manifest with a row per file, "
            "or a folder with one subfolder per label"
        )
    return entries


def plain_recordings(data: Path) -> list[Path]:
    """`data` itself or a folder's files, if they have no labels. Otherwise none."""
    if not data.is_dir():
        return [] if lists_files(data) else [data]
    files = list(_files(data, ()))
    if any(path.parent == data and path.name.lower() == "manifest.csv" for path in files):
        return []
    found = [path for path in files if _is_recording(path) and not lists_files(path)]
    return found if all(path.parent == data for path in found) else []


def recordings_in(path: Path, options: ReadOptions) -> list[Entry]:
    """`path` itself, or all that a manifest lists or a folder holds. Labels do not matter."""
    if not path.is_dir():
        return _listed(path, options) if lists_files(path) else [Entry(path, "", options)]
    listed = _listed(manifest, options) if (manifest := _manifest_in(path)) else []
    known = {entry.path.resolve() for entry in listed}
    files = (file for file in _files(path, ()) if file.resolve() not in known)
    others = [Entry(f, "", options) for f in files if _is_recording(f) and not lists_files(f)]
    if not (listed or others):
        raise InputError(f"{path}: holds no recordings: name a folder that does, or the files")
    return listed + others


def _manifest_in(folder: Path) -> Path | None:
    return next((p for p in sorted(folder.iterdir()) if p.name.lower() == "manifest.csv"), None)


def _listed(manifest: Path, options: ReadOptions) -> list[Entry]:
    rows = ManifestTable(manifest, labelled=False).rows
    entries = [_entry(row, options, "") for row in rows]
    if problems := [f"line {row.line}: {problem}" for row in rows for problem in row.problems]:
        raise InputError(f"{manifest}: {'; '.join(problems)}")
    if not entries:
        raise InputError(f"{manifest}: lists no recordings: give it a row for each file")
    return entries


def _from_manifest(path: Path, options: ReadOptions, problems: list[str]) -> dict[str, Entry]:
    manifest = ManifestTable(path)
    rows = manifest.rows
    for row in rows:
        row.cells["label"] = _tidy_label(row.cells["label"])
    for column in set(manifest.headers) - {"path", "channel", "unit"}:
        spelling = _one_spelling((row.cells[column] for row in rows), column != "label")
        for row in rows:
            row.cells[column] = spelling[row.cells[column]]
    entries = {}
    for row in rows:
        entry = _entry(row, options, row.required("label"))
        problems.extend(f"line {row.line}: {problem}" for problem in row.problems)
        if not row.problems:
            entries[f"line {row.line}"] = entry
    return entries


def _entry(row: Row, options: ReadOptions, label: str) -> Entry:
    path = row.path()
    options = ReadOptions(
        row.number("rate") or options.rate,
        row.channels() or options.channels,
        row.unit() or options.unit,
        row.number("sensitivity") or options.sensitivity,
    )
    return Entry(path, label, options, row.number("rpm"), row.cells.get("group") or None, row.cells)


def _from_folder(folder: Path, options: ReadOptions) -> dict[str, Entry]:
    labels, skipped = {}, []
    for path in _files(folder, ()):
        name = path.relative_to(folder)
        if path.parent != folder and _is_recording(path):
            labels[name] = _tidy_label(name.parent.as_posix())
        else:
            skipped.append(str(name))
    if skipped and labels:
        log.warning("%s: skipped as notes, or as having no label: %s", folder, listing(skipped, 5))
    spelling = _one_spelling(labels.values())
    entries = {str(name): Entry(folder / name, spelling[v], options) for name, v in labels.items()}
    return {
        name: replace(entry, columns={"path": name, "label": entry.label})
        for name, entry in entries.items()
    }


def _files(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in parents:  # a link that leads back up
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_NAMES:
            continue
        yield from _files(path, (*parents, folder.resolve())) if path.is_dir() else [path]


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in formats.BINARY_SUFFIXES:
        return True
    if suffix not in _TEXT_SUFFIXES and not suffix[1:2].isdecimal():  # as in 'run_0.007'
        return False
    try:
        return formats.identify(path) != "table" or table.count_first_rows(path) >= _FEWEST_ROWS
    except InputError:
        return False


def _tidy_label(label: str) -> str:
    parts = (" ".join(part.split()) for part in label.replace("\\", "/").split("/"))
    return unicodedata.normalize("NFC", "/".join(part for part in parts if part))


def _one_spelling(values: Iterable[str], as_numbers: bool = False) -> dict[str, str]:
    """Map values that differ only in case or spacing, or as 1 and 1.0 do, to the commonest."""
    usual: dict[str, str] = {}
    spelling = {}
    for value, _ in Counter(values).most_common():
        key = "".join(unicodedata.normalize("NFKC", value).casefold().split())
        key = re.sub(r"(?<=\d)[.,]0{1,2}$", "", key) if as_numbers else key
        spelling[value] = usual.setdefault(key.removesuffix("."), value)
    return spelling


def _once_each(entries: Mapping[str, Entry], problems: list[str]) -> list[Entry]:
    """Drop repeats and copies of a file, which could land on both sides of a split."""
    kept: list[Entry] = []
    alike: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    repeats = []
    for place, entry in entries.items():
        candidates = alike[_fingerprint(entry.path)]
        same = (earlier for earlier in candidates if _share_samples(entries[earlier], entry))
        if (earlier := next(same, None)) is None:
            candidates.append(place)
            kept.append(entry)
            continue
        settings = ("label", "group", "rpm", "options")
        if differing := [s for s in settings if getattr(entry, s) != getattr(entries[earlier], s)]:
            what = differing[0].replace("options", "rate, unit or channel")
            problems.append(
                f"{place}: the same recording as {earlier}, with another {what}: remove one"
            )
        repeats.append(f"{place} repeats {earlier}")
    if repeats and not problems:
        log.warning("using each recording once: %s", listing(repeats, 5))
    return kept


def _share_samples(one: Entry, other: Entry) -> bool:
    """One file may hold several joints, each on channels of its own."""
    ours, theirs = one.options.channels, other.options.channels
    apart = ours and theirs and not set(ours) & set(theirs)
    return not apart and filecmp.cmp(one.path, other.path, shallow=False)


def _fingerprint(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        return size, zlib.crc32(file.read(4096))
