"""The monitor's side of the history. What the disk will not take waits in memory."""

import logging
import threading
from collections import deque
from collections.abc import Collection
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, Event, Status, Summary, Waveform
from gearsift.edge.monitor.state import Checkpoint, JointState
from gearsift.edge.store.database import Memory, alarms_after, is_damage, open_to_read, set_aside
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.joint_folder import JointFolder
from gearsift.edge.store.recall import FAILURES, MAX_WAITING_ALARMS, Recalled, recall
from gearsift.edge.store.settings import HistorySettings
from gearsift.edge.store.space import largest_write
from gearsift.edge.store.writer import HistoryWriter, cropped

_MAX_WAITING_SUMMARIES = 2_000
_MAX_WAITING_WAVEFORM_BYTES = 8_000_000
_BATCH = 60  # rows in one transaction; few enough for the journal of the smallest cap

# Time is counted in Status events, two to the second, so no clock is involved.
_FLUSH_TICKS = 600
_RETRY_TICKS = 10

log = logging.getLogger(__name__)


class History:
    """Opens at once, and closes with its `with` block. Any thread may use it as an `Outbox`.

    Each of `consumers` has a cursor of its own. A new one gets only the alarms that follow.
    """

    def __init__(
        self,
        state_dir: Path,
        settings: HistorySettings,
        *,
        consumers: Collection[str] = (),
        site: str = "",
        gateway: str = "",
    ) -> None:
        self.problem: str | None = None  # why it cannot write at the moment
        self.recalled = Recalled()  # as it was found
        self.folder = StateFolder(state_dir)
        self._cap = int(settings.max_mb * 1e6)
        self._lock = threading.Lock()
        self._writer: HistoryWriter | None = None
        self._closed = False

        self._memory = Memory()
        self._stored_cursors: dict[str, int] | None = None
        self._changed: set[str] = set()  # joints whose state the history lacks,
        self._unspared: set[str] = set()  # and whose spare copy does
        self._alarms: deque[Alarm] = deque()
        self._summaries: deque[Summary] = deque(maxlen=_MAX_WAITING_SUMMARIES)
        self._waveforms: deque[Waveform] = deque()
        self._names = site, gateway
        self._status: Status | None = None
        self._described = False  # the file has the names and that status
        self._given_up = 0
        self._ticks = 0
        self._flush_tick = 1
        try:
            self._start(consumers)
        except BaseException:
            self._release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._status:
                self._status = msgspec.structs.replace(self._status, working=False)
                self._described = False
            self._save(everything=True)
            if self._alarms and not self._closed:
                log.error("%d alarm changes could not be saved in the history", len(self._alarms))
            self._release()

    def record(self, event: Event | Checkpoint) -> None:
        """A checkpoint is on disk when this returns, unless `problem` says why not."""
        with self._lock:
            if isinstance(event, Checkpoint):
                self._take(event)
                self._save(everything=bool(self.problem))
                if event.alarms:
                    self.folder.note_id(self._memory.last_id, durably=bool(self._alarms))
                    self._flush_tick = self._ticks  # what led up to it follows with the next status
            elif isinstance(event, Waveform) and event.samples.size:
                self._waveforms.append(cropped(event, largest_write(self._cap)))
                while (
                    sum(one.samples.nbytes for one in self._waveforms) > _MAX_WAITING_WAVEFORM_BYTES
                ):
                    self._waveforms.popleft()
                self._save(everything=True)
            elif isinstance(event, Summary):
                self._summaries.append(event)
                if len(self._summaries) >= _BATCH and not self.problem:
                    self._save(everything=True)
            elif isinstance(event, Status):
                self._status, self._described = event, False
                self._tick()

    def try_storing(self, joint: str) -> str | None:
        """Write a joint's state again, to see whether a change would last. Returns why not."""
        with self._lock:
            self._changed.add(joint)
            self._unspared.add(joint)
            self._save(everything=False)
            return self.problem

    def undelivered(self, consumer: str, limit: int) -> list[Alarm]:
        with self._lock:
            delivered = self._memory.cursors[consumer]
            if delivered >= self._memory.last_id:
                return []
            try:
                stored = self._stored_after(delivered, limit)
            except FAILURES as error:
                self._fail(error)
                if self._alarms and self._alarms[0].id > delivered + 1:
                    return []  # acknowledging a later alarm would pass over the unread ones
                stored = []
            latest = stored[-1].id if stored else delivered
            waiting = (alarm for alarm in self._alarms if alarm.id > latest)
            return [*stored, *islice(waiting, limit - len(stored))]

    def mark_delivered(self, consumer: str, alarm_id: int) -> None:
        """Saved with the next status, so a crash may have an alarm sent twice, but never lost."""
        with self._lock:
            cursors = self._memory.cursors
            cursors[consumer] = max(cursors[consumer], min(alarm_id, self._memory.last_id))

    def _start(self, consumers: Collection[str]) -> None:
        with suppress(*FAILURES):  # `_save` meets the same trouble, and reports it
            self.folder.claim()
            self.folder.check_writable()
            self.recalled = recall(self.folder, alone=True)
        found = self.recalled
        known = found.cursors is not None or found.damaged
        self._memory = Memory(
            found.last_id,
            {name: (found.cursors or {}).get(name, found.last_id * known) for name in consumers},
            {name: Checkpoint.of(state, []).state for name, state in found.states.items()},
        )
        self._changed = set(found.states) if found.loss else set()
        if found.damaged:
            self._set_aside("it is empty, missing or unreadable", found.undelivered)
        self._save(everything=True)
        self.folder.note_id(found.last_id, durably=False)

    def _take(self, checkpoint: Checkpoint) -> None:
        memory = self._memory
        memory.states[checkpoint.joint] = checkpoint.state
        self._changed.add(checkpoint.joint)
        self._unspared.add(checkpoint.joint)
        if checkpoint.replaces:
            memory.states.pop(checkpoint.replaces, None)
            self._changed.add(checkpoint.replaces)
        self._alarms += checkpoint.alarms
        memory.last_id = max([memory.last_id, *(alarm.id for alarm in checkpoint.alarms)])
        while len(self._alarms) > MAX_WAITING_ALARMS:
            in_force = {alarm.id for alarm in self._in_force()}
            self._alarms.remove(next(old for old in self._alarms if old.id not in in_force))
            self._given_up += 1

    def _in_force(self) -> list[Alarm]:
        states = (
            msgspec.json.decode(each, type=JointState) for each in self._memory.states.values()
        )
        return [alarm for state in states for alarm in state.alarms.standing.values()]

    def _tick(self) -> None:
        self._ticks += 1
        if self._ticks >= self._flush_tick:
            # Sooner at first, for someone who has just started the monitor and wants a report.
            self._flush_tick = self._ticks + min(self._ticks // 4, _FLUSH_TICKS)
            self._save(everything=True)
        elif not self.problem or self._ticks % _RETRY_TICKS == 0:
            self._save(everything=bool(self.problem))

    def _stored_after(self, alarm_id: int, limit: int) -> list[Alarm]:
        if self._writer:
            return self._writer.alarms_after(alarm_id, limit)
        db = open_to_read(self.folder.database, alone=True)  # a full disk can still be read
        if db is None:
            return []
        with closing(db):
            return alarms_after(db, alarm_id, limit)

    def _save(self, *, everything: bool) -> None:
        """Write the waiting checkpoints, and with `everything` the summaries and waveforms too."""
        if self._closed:
            return
        for _ in range(2):  # again, into a new file, after a damaged one has been set aside
            try:
                try:
                    self._write(self._writer or self._connect(), everything)
                finally:
                    self._write_spares()
            except (*FAILURES, InputError) as error:
                if not self._fail(error):
                    return
            else:
                if self.problem:
                    log.info("the history is being written again")
                self.problem = None
                return

    def _connect(self) -> HistoryWriter:
        self.folder.claim()
        self._writer = writer = HistoryWriter(self.folder.database, self._cap, self._memory)
        self._described, self._stored_cursors = False, writer.cursors()
        for name, delivered in self._memory.cursors.items():  # they may have been unreadable
            self._memory.cursors[name] = max(delivered, self._stored_cursors.get(name, 0))
        return writer

    def _write(self, writer: HistoryWriter, everything: bool) -> None:
        while self._alarms or self._changed or self._stored_cursors != self._memory.cursors:
            alarms = list(islice(self._alarms, _BATCH))
            last = len(alarms) == len(self._alarms)  # no state may be ahead of the log
            writer.commit(alarms, self._memory if last else None, self._changed)
            for _ in alarms:
                self._alarms.popleft()
            if last:
                self._changed, self._stored_cursors = set(), dict(self._memory.cursors)
        while everything and self._waveforms:
            writer.add_waveform(self._waveforms[0])
            self._waveforms.popleft()
        while everything and self._summaries:
            summaries = list(islice(self._summaries, _BATCH))
            writer.add_summaries(summaries)
            for _ in summaries:
                self._summaries.popleft()
        if everything and not self._described:
            writer.describe(*self._names, self._status and _without_text(self._status))
            self._described = True

    def _write_spares(self) -> None:
        for joint in sorted(self._unspared & self._memory.states.keys()):
            JointFolder(self.folder.path, joint).write_spare(self._memory.states[joint])
            self._unspared.remove(joint)

    def _fail(self, error: Exception) -> bool:
        """Report it. True if the file was damaged, and has been set aside."""
        if is_damage(error) and not self._closed:
            undelivered = []
            with suppress(*FAILURES):
                delivered = min(self._memory.cursors.values(), default=self._memory.last_id)
                undelivered = self._stored_after(delivered, MAX_WAITING_ALARMS)
            if self._set_aside(error, undelivered):
                return True
        problem = f"cannot write in {self.folder.path}: {getattr(error, 'strerror', None) or error}"
        if not self.problem:
            log.warning("%s; alarms wait in memory", problem)
        self.problem = problem
        if self._given_up:
            self.problem += f"; {self._given_up} alarm changes have been lost"
        return False

    def _set_aside(self, cause: object, undelivered: list[Alarm]) -> bool:
        """The new file begins with every joint's state, the alarms in force and `undelivered`."""
        by_id = {alarm.id: alarm for alarm in (*self._in_force(), *undelivered, *self._alarms)}
        self._alarms = deque(by_id[alarm_id] for alarm_id in sorted(by_id))
        self._disconnect()
        with suppress(OSError):
            aside = set_aside(self.folder.database)
            log.warning("the history is damaged (%s): it is kept as %s", cause, aside)
            return True
        return False

    def _disconnect(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _release(self) -> None:
        self._closed = True
        self._disconnect()
        self.folder.release()


def _without_text(status: Status) -> Status:
    """A driver's message may be of any length, and the alarms already hold those that matter."""
    joints = [
        msgspec.structs.replace(joint, problem=None, bands=(), labels=()) for joint in status.joints
    ]
    return msgspec.structs.replace(status, joints=joints, problems={})
