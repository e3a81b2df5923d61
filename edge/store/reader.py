"""Reading a history, whether or not its monitor is running. Nothing here writes."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, Status, Waveform
from gearsift.edge.store.database import (
    CONDITIONS,
    COUNTS,
    FILE_NAME,
    Standing,
    incidents_in,
    is_damage,
    open_to_read,
    select_alarms,
    standing_in,
    version_of,
)


@dataclass(frozen=True)
class Trend:
    """Summaries as columns, in the order in which they were recorded."""

    joints: tuple[str, ...]
    joint: Float64  # an index into `joints`
    time: Float64  # seconds since 1970, by a clock that may have jumped
    span_s: Float64
    windows: Float64
    judged: Float64
    faulty: Float64  # windows judged `fault` or `unknown`
    lost_samples: Float64
    dropped_samples: Float64
    rms: Float64  # NaN where nothing was judged
    novelty: Float64  # NaN there too, and without a baseline
    conditions: dict[str, dict[str, Float64]]  # by joint and name: rows, and their novelty
    new_bundle: list[int]  # the rows in which a joint's bundle differs from the one before


class HistoryReader:
    """Each call opens the file for one query, so the monitor's journal is never held up."""

    def __init__(self, state_dir: Path, file_name: str = FILE_NAME) -> None:
        self.path = state_dir / file_name

    def gateway(self) -> tuple[str, str, Status | None] | None:
        """Its site, its name and the latest status that it saved. None if the file is empty."""
        for site, name, status in self._query("SELECT site, name, status FROM gateway"):
            with self._explaining():
                return site, name, status and msgspec.json.decode(status, type=Status)
        return None

    def standing(self) -> Standing:
        with self._open() as db:
            return standing_in(db) if db else Standing()

    def active_alarms(self) -> list[Alarm]:
        return list(self.standing().in_force)

    def alarms(self, limit: int) -> list[Alarm]:
        """The latest changes, newest first."""
        with self._open() as db:
            return select_alarms(db, "ORDER BY id DESC LIMIT ?", limit) if db else []

    def waveform_ids(self) -> list[int]:
        """Of the changes whose waveforms are kept, newest first."""
        return [row[0] for row in self._query("SELECT id FROM waveform ORDER BY id DESC")]

    def waveform(self, alarm_id: int) -> Waveform | None:
        """By an incident, or by any of its changes: the latest up to then, or else its first."""
        kept = self.waveform_ids()
        chosen = alarm_id if alarm_id in kept else self._of_same_incident(alarm_id, kept)
        query = "SELECT info, samples, alarm_s FROM waveform WHERE id = ?"
        for described, stored, alarm_s in self._query(query, chosen):
            with self._explaining():
                info = msgspec.json.decode(described, type=SignalInfo)
            samples = np.frombuffer(stored, "<f4").reshape(len(info.names), -1)
            return Waveform(chosen, info, samples, alarm_s)
        return None

    def summaries(self, limit: int) -> Trend:
        """The latest, as the monitor made them."""
        return self._trend("summary", limit)

    def hours(self, limit: int) -> Trend:
        """The latest, with one row for each joint and hour. They reach further back."""
        return self._trend("hour", limit)

    def _trend(self, table: str, limit: int) -> Trend:
        names = ("time", *COUNTS, "rms", "novelty")
        first = f"SELECT min(id) FROM (SELECT id FROM {table} ORDER BY id DESC LIMIT ?)"
        fields = f"joint, conditions, bundle, {', '.join(names)}"
        query = f"SELECT {fields} FROM {table} WHERE id >= ({first}) ORDER BY id"
        joints: dict[str, int] = {}
        bundles: dict[str, str | None] = {}
        new_bundle = []
        values = array("d")
        pairs: dict[str, dict[str, array[float]]] = defaultdict(
            lambda: defaultdict(lambda: array("d"))
        )
        with self._open() as db:
            renamed = self._present_names(db) if db else {}
            rows = db.execute(query, [limit]) if db else ()
            for row, (name_then, conditions, bundle, *measures) in enumerate(rows):
                joint = renamed.get(name_then, name_then)
                values.append(joints.setdefault(joint, len(joints)))
                values.extend([np.nan if value is None else value for value in measures])
                if bundles.setdefault(joint, bundle) != bundle:
                    bundles[joint] = bundle
                    new_bundle.append(row)
                for name, (novelty, _) in CONDITIONS.decode(conditions or "{}").items():
                    pairs[joint][name].extend((row, novelty))
        columns = np.array(values).reshape(-1, 1 + len(names)).T
        return Trend(
            tuple(joints),
            conditions={
                joint: {name: np.array(flat).reshape(-1, 2).T for name, flat in named.items()}
                for joint, named in pairs.items()
            },
            new_bundle=new_bundle,
            **dict(zip(("joint", *names), columns, strict=True)),
        )

    def _of_same_incident(self, alarm_id: int, kept: list[int]) -> int:
        """One of `kept`, or 0. This reads the whole log."""
        with self._open() as db:
            incidents = incidents_in(db) if db else {}
        incident = incidents.get(alarm_id, alarm_id)
        own = [each for each in kept if incidents.get(each, each) == incident]
        return next((each for each in own if each <= alarm_id), min(own, default=0))

    def _present_names(self, db: sqlite3.Connection) -> dict[str, str]:
        """By a joint's former name, unless another joint has taken that."""
        if version_of(db, self.path) < 2:
            return {}
        query = "SELECT value, name FROM joint, json_each(state, '$.former_names')"
        return dict(db.execute(f"{query} WHERE value NOT IN (SELECT name FROM joint)"))

    def _query(self, query: str, *values: int) -> list[Any]:
        with self._open() as db:
            return db.execute(query, values).fetchall() if db else []

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection | None]:
        with self._explaining():
            db = open_to_read(self.path)
            with closing(db) if db else nullcontext():
                yield db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, PermissionError, msgspec.DecodeError) as error:
            remedy = (
                "it is damaged, and the monitor will set it aside when it meets the damage"
                if is_damage(error)
                else "check that this user may read it"
            )
            raise InputError(f"cannot read {self.path} ({error}): {remedy}") from error
