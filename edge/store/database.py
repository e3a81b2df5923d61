"""The history's file: its tables, its version, and how it is opened."""

import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm

FILE_NAME = "history.sqlite"
FORMAT = 1
PAGE_BYTES = 4096
INDEX_BYTES = 32_768  # the journal's index, the `-shm` file, grows by this much at a time

# `summary` and `hour` share these. `judged` counts the healthy, faulty and unknown windows.
COUNTS = ("span_s", "windows", "judged", "faulty", "lost_samples", "dropped_samples")
_MEASURES = ", ".join(f"{name} NUMERIC NOT NULL" for name in COUNTS)
_MEASURES += ", rms REAL, novelty REAL, conditions TEXT, bundle TEXT"
# `conditions` holds, by name, the mean novelty and the number of summaries behind it.
CONDITIONS = msgspec.json.Decoder(dict[str, tuple[float, int]])

# Times are seconds since 1970, UTC. Rows are in the order of `id`, whatever their times say.
_SCHEMA = f"""
BEGIN;
CREATE TABLE standing (last_id INTEGER NOT NULL, delivered INTEGER NOT NULL, in_force TEXT);
INSERT INTO standing VALUES (0, 0, '[]');
CREATE TABLE gateway (site TEXT NOT NULL, name TEXT NOT NULL, status TEXT);
INSERT INTO gateway VALUES ('', '', NULL);
CREATE TABLE alarm (id INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE waveform (
    id INTEGER PRIMARY KEY, alarm_s REAL NOT NULL, info TEXT NOT NULL, samples BLOB NOT NULL
);
CREATE TABLE summary (
    id INTEGER PRIMARY KEY, joint TEXT NOT NULL, time INTEGER NOT NULL, {_MEASURES},
    verdicts TEXT NOT NULL, faults TEXT NOT NULL, bands TEXT NOT NULL
);
CREATE TABLE hour (
    id INTEGER, joint TEXT, time INTEGER NOT NULL, {_MEASURES}, PRIMARY KEY (id, joint)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Standing(msgspec.Struct, frozen=True):
    """What a restart must know, however much of the log has been pruned."""

    last_id: int = 0
    delivered: int = 0  # the broker has this alarm and all before it
    in_force: tuple[Alarm, ...] = ()


def open_to_write(path: Path) -> sqlite3.Connection:
    """The caller holds the folder's lock, and lets one thread in at a time."""
    db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
    try:
        is_new = not _has_tables(db, path)
        if is_new:
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # so that a lowered cap can shrink it
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA secure_delete = OFF")  # zeroing pruned rows would double the writes
        db.execute("PRAGMA cache_size = -256")  # KiB; writes touch only the ends of the tables
        if is_new:
            db.executescript(_SCHEMA)
    except BaseException:
        db.close()
        raise
    return db


def open_to_read(path: Path, *, alone: bool = False) -> sqlite3.Connection | None:
    """Needs neither free space nor the right to write. None if nothing has been recorded.

    `alone` is for the holder of the folder's lock, while it does not have the file open to write.
    """
    if not file_size(path):
        return None
    # Without a journal index, no monitor has the file open, and making one would be a write.
    shared = not alone and file_size(path, "-shm") >= INDEX_BYTES
    access = "" if shared else "&vfs=unix-none" if file_size(path, "-wal") else "&immutable=1"
    db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro{access}", uri=True)
    try:
        if not shared:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the index in memory
        if _has_tables(db, path):
            return db
    except BaseException:
        db.close()
        raise
    db.close()
    return None


def read_standing(path: Path, *, alone: bool = False) -> Standing:
    db = open_to_read(path, alone=alone)
    if db is None:
        return Standing()
    with closing(db):
        return standing_in(db)


def standing_in(db: sqlite3.Connection) -> Standing:
    last_id, delivered, in_force = db.execute("SELECT * FROM standing").fetchone()
    return Standing(last_id, delivered, msgspec.json.decode(in_force, type=tuple[Alarm, ...]))


def alarms_after(db: sqlite3.Connection, alarm_id: int, limit: int) -> list[Alarm]:
    query = "SELECT event FROM alarm WHERE id > ? ORDER BY id LIMIT ?"
    rows = db.execute(query, (alarm_id, limit)).fetchall()
    return [msgspec.json.decode(event, type=Alarm) for (event,) in rows]


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, and not the disk under it."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, msgspec.DecodeError) or code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,  # a table is missing
    )


def set_aside(path: Path) -> Path:
    """Rename a damaged file and its journal, so that a new one can take their place."""
    number = 1
    while (aside := path.with_name(f"damaged-{number}.sqlite")).exists():
        number += 1
    for suffix in ("-wal", "-shm", ""):  # a journal must never be left beside the new file
        if Path(f"{path}{suffix}").exists():
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def file_size(path: Path, suffix: str = "") -> int:
    try:
        return Path(f"{path}{suffix}").stat().st_size
    except FileNotFoundError:
        return 0


def _has_tables(db: sqlite3.Connection, path: Path) -> bool:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this gearsift knows only {FORMAT}: "
            "upgrade gearsift, or set another `state_dir`"
        )
    return version > 0
