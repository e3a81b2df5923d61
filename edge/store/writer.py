"""Events into rows. Any call may raise for a full or failing disk, and may then be repeated."""

import math
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from gearsift.edge.core.events import Alarm, Status, Summary, Waveform
from gearsift.edge.store.database import (
    CONDITIONS,
    COUNTS,
    Memory,
    alarms_after,
    open_to_write,
    store_memory,
)
from gearsift.edge.store.space import Priority, Space

_HOUR_S = 3600
_ADD_TO_HOUR = f"""
INSERT INTO hour VALUES (?, ?, ?, {"?, " * len(COUNTS)} ?, ?, ?, ?)
ON CONFLICT (id, joint) DO UPDATE SET
{", ".join(f"{name} = {name} + excluded.{name}" for name in COUNTS)},
rms = pooled_rms(rms, judged, excluded.rms, excluded.judged),
novelty = coalesce(
    (novelty * judged + excluded.novelty * excluded.judged) / (judged + excluded.judged),
    novelty, excluded.novelty
),
conditions = pooled_conditions(conditions, excluded.conditions),
bundle = excluded.bundle
"""


class HistoryWriter:
    def __init__(self, path: Path, cap: int, memory: Memory) -> None:
        self._db = open_to_write(path, memory)
        try:
            self._db.create_function("pooled_rms", 4, _pooled_rms, deterministic=True)
            self._db.create_function("pooled_conditions", 2, _pooled_conditions, deterministic=True)
            self._space = Space(self._db, path, cap)
            self._space.shrink()
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def commit(
        self, alarms: Sequence[Alarm], memory: Memory | None, changed: Collection[str]
    ) -> None:
        """Alarm events and the states that they led to are on the disk itself when this returns."""
        rows = [(alarm.id, _json(alarm)) for alarm in alarms]
        if not self._space.make_room(2 * sum(len(row[1]) for row in rows), Priority.ALARM):
            raise sqlite3.DataError("the alarms in force fill `history.max_mb`")
        with self._space.transaction(Priority.ALARM):
            self._db.executemany("INSERT OR IGNORE INTO alarm VALUES (?, ?)", rows)
            if memory:
                store_memory(self._db, memory, changed)

    def cursors(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT * FROM cursor"))

    def describe(self, site: str, gateway: str, status: Status | None) -> None:
        """Say whose history this is and how its joints stand, for whoever reads a copy."""
        stored = status and _json(status)
        if self._space.make_room(len(stored or ""), Priority.TREND):
            with self._space.transaction(Priority.TREND):
                self._db.execute(
                    "UPDATE gateway SET site = ?, name = ?, status = coalesce(?, status)",
                    (site, gateway, stored),
                )

    def alarms_after(self, alarm_id: int, limit: int) -> list[Alarm]:
        return alarms_after(self._db, alarm_id, limit)

    def add_summaries(self, summaries: Sequence[Summary]) -> None:
        """Each is also added to its hour, which stays when the summary itself is pruned."""
        rows = [_summary_row(summary) for summary in summaries]
        if not self._space.make_room(2 * len(_json(rows)), Priority.TREND):
            return
        with self._space.transaction(Priority.TREND):
            marks = ", ?" * len(rows[0])
            self._db.executemany(f"INSERT INTO summary VALUES (NULL{marks})", rows)
            latest = self._db.execute("SELECT id, time FROM hour ORDER BY id DESC LIMIT 1")
            hour_id, hour = latest.fetchone() or (0, None)
            for summary, row in zip(summaries, rows, strict=True):
                start = int(summary.time.timestamp()) // _HOUR_S * _HOUR_S
                if start != hour:  # an hour that the clock repeats gets rows of its own
                    hour_id, hour = hour_id + 1, start
                self._db.execute(_ADD_TO_HOUR, (hour_id, summary.joint, hour, *row[2:-3]))

    def add_waveform(self, waveform: Waveform) -> None:
        samples = waveform.samples.astype("<f4", copy=False).tobytes()
        if self._space.make_room(len(samples) * 101 // 100, Priority.WAVEFORM):
            with self._space.transaction(Priority.WAVEFORM):
                self._db.execute(
                    "INSERT OR REPLACE INTO waveform VALUES (?, ?, ?, ?)",
                    (waveform.alarm_id, float(waveform.alarm_s), _json(waveform.info), samples),
                )


def cropped(waveform: Waveform, size: int) -> Waveform:
    """At most `size` bytes of it, as evenly around the alarm as its ends allow."""
    channels, length = waveform.samples.shape
    kept = size // (4 * channels)
    if length <= kept:
        return waveform
    rate = waveform.info.rate
    first = min(max(round(waveform.alarm_s * rate) - kept // 2, 0), length - kept)
    samples = waveform.samples[:, first : first + kept].copy()
    return replace(waveform, samples=samples, alarm_s=waveform.alarm_s - first / rate)


def _summary_row(summary: Summary) -> tuple[object, ...]:
    windows, rms = summary.windows, summary.rms
    faulty = windows.get("fault", 0) + windows.get("unknown", 0)
    conditions = {
        name: (round(float(novelty), 3), 1)
        for name, novelty in summary.conditions.items()
        if math.isfinite(novelty)
    }
    return (
        summary.joint,
        int(summary.time.timestamp()),
        round(float(summary.span_s), 3),
        sum(windows.values()),
        windows.get("healthy", 0) + faulty,
        faulty,
        int(summary.lost_samples),
        int(summary.dropped_samples),
        float(rms) if rms is not None and math.isfinite(rms) else None,
        summary.novelty,
        _json(conditions) if conditions else None,
        summary.bundle,
        _json({state: count for state, count in windows.items() if count}),
        _json(summary.faults),
        _json(summary.bands),
    )


def _pooled_rms(a: float | None, a_windows: int, b: float | None, b_windows: int) -> float | None:
    if a is None or b is None or not a_windows + b_windows:
        return b if a is None else a
    share = a_windows / (a_windows + b_windows)
    return math.hypot(a * math.sqrt(share), b * math.sqrt(1 - share))


def _pooled_conditions(a: str | None, b: str | None) -> str | None:
    if a is None or b is None:
        return a or b
    pooled = CONDITIONS.decode(a)
    for name, (novelty, count) in CONDITIONS.decode(b).items():
        mean, earlier = pooled.get(name, (0, 0))
        total = earlier + count
        pooled[name] = round((mean * earlier + novelty * count) / total, 4), total
    return _json(pooled)


def _json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=float).decode()  # the hook takes numpy's numbers
