"""How the size cap is shared out, and what gives way when it is reached."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

from gearsift.edge.store.database import INDEX_BYTES, PAGE_BYTES, file_size

_SLACK_BYTES = 8 * PAGE_BYTES  # what a write may add by splitting pages
_PATIENCE_MS = 200  # for another program's lock


class Priority(IntEnum):
    """A write may push out older rows of its own priority or less."""

    WAVEFORM = 1
    TREND = 2
    ALARM = 3


class Space:
    """Keeps the database, its journal and the journal's index within `cap` bytes."""

    def __init__(self, db: sqlite3.Connection, path: Path, cap: int) -> None:
        self._db, self._path = db, path
        self._held_up = False  # by a reader that has been waited for once already
        self.largest_write = largest_write(cap)
        self._usual_journal = min(cap // 64, 2**20)
        self._largest_journal = 3 * self.largest_write + _SLACK_BYTES
        self._room = cap - self._largest_journal - 2 * INDEX_BYTES - cap // 500
        self._prune_rows = min(self.largest_write // 1000, 1000)
        db.execute("PRAGMA wal_autocheckpoint = 0")
        db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")

    @contextmanager
    def transaction(self, priority: Priority) -> Iterator[None]:
        """Commit the block, which writes at most `largest_write`. Only alarms wait for the disk."""
        self._bound_journal(priority)
        self._db.execute(
            f"PRAGMA synchronous = {'FULL' if priority is Priority.ALARM else 'NORMAL'}"
        )
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield
        self._db.execute("PRAGMA synchronous = NORMAL")

    def make_room(self, size: int, priority: Priority) -> bool:
        """False if only rows of more priority could give way."""
        # Lesser writes stop short, so that an alarm seldom has to wait for pruning.
        needed = size + _SLACK_BYTES * (1 if priority is Priority.ALARM else 2)
        steps: list[tuple[Priority, Callable[[], int]]] = [
            (Priority.WAVEFORM, self._drop_surplus_waveform),
            (Priority.WAVEFORM, lambda: self._drop_oldest("summary", self._prune_rows)),
            (Priority.WAVEFORM, lambda: self._drop_oldest("waveform", 1)),
            (Priority.TREND, lambda: self._drop_oldest("hour", self._prune_rows // 8)),
            (Priority.ALARM, self._drop_alarms),
        ]
        for drop in (drop for lost, drop in steps if lost <= priority):
            while self._used() + needed > self._room and self._prune(drop, priority):
                pass
        return self._used() + needed <= self._room

    def shrink(self) -> None:
        """Give back what an earlier, higher cap allowed."""
        if self._pages("page_count") * PAGE_BYTES <= self._room:
            return
        self.make_room(0, Priority.ALARM)
        step = max(1, self.largest_write // PAGE_BYTES // 4)  # moving a page rewrites others too
        for _ in range(0, self._pages("freelist_count"), step):
            self._bound_journal(Priority.TREND)
            self._db.executescript(f"PRAGMA incremental_vacuum({step})")
        self._empty_journal(wait=True)

    def _bound_journal(self, priority: Priority) -> None:
        """A reader that stays in a transaction keeps the journal from starting afresh."""
        if file_size(self._path, "-wal") <= self._usual_journal:
            return
        limit = self.largest_write * (2 if priority is Priority.ALARM else 0.5)
        self._empty_journal(wait=not self._held_up and file_size(self._path, "-wal") > limit)
        left = file_size(self._path, "-wal")
        self._held_up = left > limit or (self._held_up and left > 0)
        if left > limit:
            raise BlockingIOError("another program is holding it open in a transaction")

    def _empty_journal(self, *, wait: bool) -> None:
        self._db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS if wait else 0}")
        try:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")

    def _prune(self, drop: Callable[[], int], priority: Priority) -> int:
        with self.transaction(priority):
            return drop()

    def _drop_surplus_waveform(self) -> int:
        """The newest keep a quarter of the room, or a steady flow of summaries would leave none."""
        (size,) = self._db.execute("SELECT total(length(samples)) FROM waveform").fetchone()
        return self._drop_oldest("waveform", 1) if size > self._room / 4 else 0

    def _drop_alarms(self) -> int:
        """Alarms are delivered in order, so the undelivered ones go last."""
        in_force = " UNION ".join(
            f"SELECT json_extract(value, '$.{key}') FROM standing, json_each(in_force)"
            for key in ("id", "incident")
        )
        return self._drop_oldest("alarm", self._prune_rows // 2, f"WHERE id NOT IN ({in_force})")

    def _drop_oldest(self, table: str, rows: int, where: str = "") -> int:
        oldest = f"SELECT id FROM {table} {where} ORDER BY id LIMIT {rows}"
        return self._db.execute(f"DELETE FROM {table} WHERE id IN ({oldest})").rowcount

    def _used(self) -> int:
        return (self._pages("page_count") - self._pages("freelist_count")) * PAGE_BYTES

    def _pages(self, pragma: str) -> int:
        return int(self._db.execute(f"PRAGMA {pragma}").fetchone()[0])


def largest_write(cap: int) -> int:
    """In bytes. It passes through the journal, which must have room for it."""
    return min(cap // 16, 8_000_000)
