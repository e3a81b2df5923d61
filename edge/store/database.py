"""The history's file: its tables, its version, and how it is opened."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm

FILE_NAME = "history.sqlite"
FORMAT = 2
PAGE_BYTES = 4096
INDEX_BYTES = 32_768  # the journal's index, the `-shm` file, grows by this much at a time

# `summary` and `hour` share these. `judged` counts the healthy, faulty and unknown windows.
COUNTS = ("span_s", "windows", "judged", "faulty", "lost_samples", "dropped_samples")
_MEASURES = ", ".join(f"{name} NUMERIC NOT NULL" for name in COUNTS)
_MEASURES += ", rms REAL, novelty REAL, conditions TEXT, bundle TEXT"
# `conditions` holds, by name, the mean novelty and the number of summaries behind it.
CONDITIONS = msgspec.json.Decoder(dict[str, tuple[float, int]])

# Times are seconds since 1970, UTC. Rows are in the order of `id`, whatever their times say.
_FORMAT_1 = f"""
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
"""
# A joint's state, which holds its alarms, has one home. `standing` only looks at it.
_FORMAT_2 = """
DROP TABLE standing;
ALTER TABLE gateway ADD COLUMN last_id INTEGER NOT NULL DEFAULT 0;
CREATE TABLE joint (name TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE cursor (consumer TEXT PRIMARY KEY, delivered INTEGER NOT NULL);
CREATE VIEW standing AS SELECT
    last_id,
    coalesce((SELECT min(delivered) FROM cursor), last_id) AS delivered,
    (SELECT json_group_array(json(value)) FROM joint, json_each(state, '$.alarms.standing'))
    AS in_force
FROM gateway;
PRAGMA user_version = 2;
"""


class Standing(NamedTuple):
    last_id: int = 0
    delivered: int = 0  # every consumer has this alarm and all before it
    in_force: tuple[Alarm, ...] = ()


@dataclass
class Memory:
    """What a restart must know, however much of the log has been pruned."""

    last_id: int = 0
    cursors: dict[str, int] = field(default_factory=dict)  # by consumer: the latest id that it has
    states: dict[str, bytes] = field(default_factory=dict)  # by joint, as JSON


def open_to_write(path: Path, memory: Memory) -> sqlite3.Connection:
    """A new or older file gets the present format and `memory`, in one transaction.

    The caller holds the folder's lock, and lets one thread in at a time.
    """
    db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
    try:
        version = version_of(db, path)
        if not version:
            db.execute(f"PRAGMA page_size = {PAGE_BYTES}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # so that a lowered cap can shrink it
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA secure_delete = OFF")  # zeroing pruned rows would double the writes
        db.execute("PRAGMA cache_size = -256")  # KiB; writes touch only the ends of the tables
        if version < FORMAT:
            db.executescript("".join(["BEGIN;", *(_FORMAT_1, _FORMAT_2)[version:]]))
            store_memory(db, memory, memory.states)
            db.execute("COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def store_memory(db: sqlite3.Connection, memory: Memory, changed: Iterable[str]) -> None:
    """Within a transaction. A joint among `changed` that has no state any more is removed."""
    db.execute("UPDATE gateway SET last_id = ?", [memory.last_id])
    db.execute("DELETE FROM cursor")
    db.executemany("INSERT INTO cursor VALUES (?, ?)", memory.cursors.items())
    for name in changed:
        if state := memory.states.get(name):
            db.execute("INSERT OR REPLACE INTO joint VALUES (?, ?)", (name, state.decode()))
        else:
            db.execute("DELETE FROM joint WHERE name = ?", [name])


def open_to_read(
    path: Path, *, alone: bool = False, salvaging: bool = False
) -> sqlite3.Connection | None:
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
        if salvaging:  # SQLite then reads what is left of a file that was cut short
            db.execute("PRAGMA writable_schema = ON")
        if version_of(db, path):
            return db
    except BaseException:
        db.close()
        raise
    db.close()
    return None


def standing_in(db: sqlite3.Connection) -> Standing:
    row = db.execute("SELECT * FROM standing").fetchone()
    if not row:
        raise msgspec.DecodeError("the table `standing` is empty")
    in_force = _with_incidents(db, msgspec.json.decode(row[2], type=list[Alarm]))
    return Standing(row[0], row[1], tuple(sorted(in_force, key=lambda alarm: alarm.id)))


def select_alarms(db: sqlite3.Connection, clauses: str, *values: int) -> list[Alarm]:
    rows = db.execute(f"SELECT event FROM alarm {clauses}", values).fetchall()
    return _with_incidents(db, [msgspec.json.decode(event, type=Alarm) for (event,) in rows])


def alarms_after(db: sqlite3.Connection, alarm_id: int, limit: int) -> list[Alarm]:
    return select_alarms(db, "WHERE id > ? ORDER BY id LIMIT ?", alarm_id, limit)


def incidents_in(db: sqlite3.Connection) -> dict[int, int]:
    """By the id of each change. Those stored in format 1 state none, so theirs is worked out."""
    fields = ", ".join(
        f"json_extract(event, '$.{key}')" for key in ("joint", "kind", "active", "incident")
    )
    incidents: dict[int, int] = {}
    ongoing: dict[tuple[str, str], int] = {}
    for number, joint, kind, active, stated in db.execute(
        f"SELECT id, {fields} FROM alarm ORDER BY id"
    ):
        earlier = ongoing.pop((joint, kind), number)
        incidents[number] = stated or earlier
        if active:
            ongoing[joint, kind] = incidents[number]
    return incidents


def _with_incidents(db: sqlite3.Connection, alarms: list[Alarm]) -> list[Alarm]:
    if all(alarm.incident for alarm in alarms):
        return alarms
    incidents: dict[int, int] = {}
    with suppress(sqlite3.DatabaseError):  # a damaged log must not cost the alarms in force
        incidents = incidents_in(db)
    return [
        msgspec.structs.replace(one, incident=one.incident or incidents.get(one.id, one.id))
        for one in alarms
    ]


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, and not the disk under it."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, msgspec.DecodeError | UnicodeDecodeError) or code in (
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
    aside.touch()  # even a file that has vanished leaves this mark
    return aside


def file_size(path: Path, suffix: str = "") -> int:
    try:
        return Path(f"{path}{suffix}").stat().st_size
    except FileNotFoundError:
        return 0


def version_of(db: sqlite3.Connection, path: Path) -> int:
    """0 for a file with no tables."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this gearsift knows only {FORMAT}: "
            "upgrade gearsift, or set another `state_dir`"
        )
    return version
