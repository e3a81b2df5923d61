"""What a state folder remembers at start-up, and whether it has lost anything."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from gearsift.edge.core.events import Alarm
from gearsift.edge.monitor.state import JointState
from gearsift.edge.store import format_1
from gearsift.edge.store.database import (
    alarms_after,
    is_damage,
    open_to_read,
    standing_in,
    version_of,
)
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.joint_folder import JointFolder

FAILURES = (sqlite3.Error, OSError, msgspec.DecodeError, UnicodeDecodeError)
MAX_WAITING_ALARMS = 10_000


@dataclass
class Recalled:
    last_id: int = 0
    states: dict[str, JointState] = field(default_factory=dict)
    cursors: dict[str, int] | None = None  # None if they could not be read
    undelivered: list[Alarm] = field(default_factory=list)  # from a damaged file
    damaged: bool = False  # the history's file must be set aside
    # `restored`: records are gone, but every joint's state is the latest.
    loss: Literal["restored", "lost"] | None = None


def recall(folder: StateFolder, *, alone: bool) -> Recalled:
    """`alone` is for the holder of the folder's lock."""
    noted_id = folder.noted_id()  # first, as a running monitor writes it last
    joints = list(JointFolder.all_in(folder.path))
    spares = [one.read_spare() for one in joints]
    found, readable = Recalled(), True
    try:
        exists = _read(folder, found, alone=alone)
        has_learned = any(one.latest_round() is not None for one in joints)
        found.damaged = not exists and (noted_id > 0 or any(spares) or has_learned)
    except FAILURES as error:
        found.damaged, readable = is_damage(error), False
        if found.damaged:
            with suppress(*FAILURES):
                _read(folder, found, alone=alone, salvaging=True)
    stored_id = found.last_id
    for spare in filter(None, spares):
        if spare.joint not in found.states or spare.last_id > found.states[spare.joint].last_id:
            found.states[spare.joint] = spare
    claimed = {JointFolder(folder.path, name).path for name in found.states}
    unknown = [one for one in joints if one.path not in claimed]
    known_id = max([stored_id, *(state.last_id for state in found.states.values())])
    found.last_id = max(known_id, noted_id)
    if found.damaged or (readable and stored_id < found.last_id):
        never_alarmed = folder.has_noted_an_id and not found.last_id
        whole = known_id == found.last_id and (never_alarmed or not unknown)
        found.loss = "restored" if whole else "lost"
    for one in unknown:
        found.states[one.joint] = format_1.migrate(one, (), 0)
    return found


def _read(folder: StateFolder, into: Recalled, *, alone: bool, salvaging: bool = False) -> bool:
    """Whether there is a history. What was read before an error stays in `into`."""
    db = open_to_read(folder.database, alone=alone, salvaging=salvaging)
    if db is None:
        into.cursors = {}
        return False
    with closing(db):
        if version_of(db, folder.database) == 1:
            standing = standing_in(db)
            names = [one.joint for one in JointFolder.all_in(folder.path)]
            for name in dict.fromkeys([*names, *(alarm.joint for alarm in standing.in_force)]):
                own = JointFolder(folder.path, name)
                newer = own.read_spare()  # if the history could not be written since the upgrade
                into.states[name] = newer or format_1.migrate(
                    own, standing.in_force, standing.last_id
                )
            into.last_id, into.cursors = standing.last_id, {"mqtt": standing.delivered}
        else:
            for name, state in db.execute("SELECT * FROM joint"):
                into.states[name] = msgspec.json.decode(state, type=JointState)
            into.last_id = standing_in(db).last_id
            into.cursors = dict(db.execute("SELECT * FROM cursor"))
        if salvaging:
            delivered = min(into.cursors.values(), default=into.last_id)
            into.undelivered = alarms_after(db, delivered, MAX_WAITING_ALARMS)
    return True
