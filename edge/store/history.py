"""The monitor's side of the history. What the disk will not take waits in memory."""

import logging
import sqlite3
import threading
from collections import deque
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, AlarmKind, Event, Status, Summary, Waveform
from gearsift.edge.store.database import (
    Standing,
    alarms_after,
    is_damage,
    open_to_read,
    read_standing,
    set_aside,
)
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.settings import HistorySettings
from gearsift.edge.store.space import largest_write
from gearsift.edge.store.writer import HistoryWriter, cropped

MAX_WAITING_ALARMS = 10_000
_MAX_WAITING_SUMMARIES = 2_000
_MAX_WAITING_WAVEFORM_BYTES = 8_000_000
_BATCH = 60  # rows in one transaction; few enough for the journal of the smallest cap

# Time is counted in Status events, two to the second, so no clock is involved.
_FLUSH_TICKS = 600
_RETRY_TICKS = 10

_FAILURES = (sqlite3.Error, OSError, msgspec.DecodeError)

log = logging.getLogger(__name__)


class History:
    """Opens at once, and closes with its `with` block. Any thread may use it as an `Outbox`."""

    def __init__(
        self,
        state_dir: Path,
        settings: HistorySettings,
        *,
        keep_undelivered: bool,
        site: str = "",
        gateway: str = "",
    ) -> None:
        self.problem: str | None = None  # why it cannot write at the moment
        self._folder = StateFolder(state_dir)
        self._cap = int(settings.max_mb * 1e6)
        self._keep_undelivered = keep_undelivered
        self._lock = threading.Lock()
        self._writer: HistoryWriter | None = None
        self._closed = False

        self._restored = False  # the standing below has been read from the disk
        self._last_id = 0
        self._delivered = 0
        self._in_force: dict[tuple[str, AlarmKind], Alarm] = {}
        self._last_raised: dict[tuple[str, AlarmKind], int] = {}

        self._alarms: deque[Alarm] = deque()
        self._summaries: deque[Summary] = deque(maxlen=_MAX_WAITING_SUMMARIES)
        self._waveforms: deque[tuple[int, Waveform]] = deque()
        self._names = site, gateway
        self._status: Status | None = None
        self._described = False  # the file has the names and that status
        self._given_up = 0
        self._ticks = 0
        self._flush_tick = 1
        try:
            self._start()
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

    def active_alarms(self) -> list[Alarm]:
        with self._lock:
            return list(self._standing().in_force)

    def record(self, event: Event) -> Event:
        """An Alarm comes back with its id, and is on disk unless `problem` says why not."""
        with self._lock:
            if isinstance(event, Alarm):
                event = self._take_alarm(event)
                self._save(everything=bool(self.problem))
                self._folder.note_id(event.id, durably=bool(self._alarms))
                self._flush_tick = self._ticks  # what led up to it follows with the next status
            elif isinstance(event, Waveform):
                self._take_waveform(event)
                self._save(everything=True)
            elif isinstance(event, Summary):
                self._summaries.append(event)
                if len(self._summaries) >= _BATCH and not self.problem:
                    self._save(everything=True)
            elif isinstance(event, Status):
                self._status, self._described = event, False
                self._tick()
        return event

    def undelivered(self, limit: int) -> list[Alarm]:
        with self._lock:
            if self._delivered >= self._last_id:
                return []
            try:
                stored = self._stored_after(self._delivered, limit)
            except _FAILURES as error:
                self._fail(error)
                if self._alarms and self._alarms[0].id > self._delivered + 1:
                    return []  # acknowledging a later alarm would pass over the unread ones
                stored = []
            latest = stored[-1].id if stored else self._delivered
            waiting = (alarm for alarm in self._alarms if alarm.id > latest)
            return [*stored, *islice(waiting, limit - len(stored))]

    def mark_delivered(self, alarm_id: int) -> None:
        """Saved with the next status, so a crash may have an alarm sent twice, but never lost."""
        with self._lock:
            self._delivered = max(self._delivered, min(alarm_id, self._last_id))

    def _start(self) -> None:
        with suppress(*_FAILURES):  # `_save` meets the same trouble, and reports it
            self._folder.claim()
            self._folder.check_writable()
            self._last_id = self._folder.noted_id()
            self._restore(read_standing(self._folder.database, alone=True))
        self._save(everything=True)
        self._folder.note_id(self._last_id, durably=False)

    def _restore(self, stored: Standing) -> None:
        """Take up the stored standing, beneath any alarms that came while it was unreadable."""
        newer = list(self._alarms)
        self._alarms.clear()
        self._in_force = {(alarm.joint, alarm.kind): alarm for alarm in stored.in_force}
        self._last_raised = {key: alarm.id for key, alarm in self._in_force.items()}
        self._last_id = max(stored.last_id, newer[0].id - 1 if newer else self._last_id)
        self._delivered = stored.delivered if self._keep_undelivered else self._last_id
        for alarm in newer:
            self._take_alarm(alarm)
        self._restored = True

    def _standing(self) -> Standing:
        in_force = sorted(self._in_force.values(), key=lambda alarm: alarm.id)
        return Standing(self._last_id, self._delivered, tuple(in_force))

    def _take_alarm(self, alarm: Alarm) -> Alarm:
        self._last_id += 1
        message = alarm.message.encode(errors="backslashreplace").decode()  # it may quote a path
        alarm = msgspec.structs.replace(alarm, id=self._last_id, message=message)
        key = (alarm.joint, alarm.kind)
        if alarm.active:
            self._in_force[key] = alarm
            if alarm.action in (None, "test"):  # a waveform never belongs to an acknowledgement
                self._last_raised[key] = alarm.id
        else:
            self._in_force.pop(key, None)
        if not self._keep_undelivered:
            self._delivered = alarm.id
        self._alarms.append(alarm)
        if len(self._alarms) > MAX_WAITING_ALARMS:
            in_force = {kept.id for kept in self._in_force.values()}
            self._alarms.remove(next(old for old in self._alarms if old.id not in in_force))
            self._given_up += 1
        return alarm

    def _take_waveform(self, waveform: Waveform) -> None:
        alarm_id = self._last_raised.get((waveform.joint, waveform.kind))
        if alarm_id is None or not waveform.samples.size:
            return
        self._waveforms.append((alarm_id, cropped(waveform, largest_write(self._cap))))
        while sum(kept.samples.nbytes for _, kept in self._waveforms) > _MAX_WAITING_WAVEFORM_BYTES:
            self._waveforms.popleft()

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
        db = open_to_read(self._folder.database, alone=True)  # a full disk can still be read
        if db is None:
            return []
        with closing(db):
            return alarms_after(db, alarm_id, limit)

    def _save(self, *, everything: bool) -> None:
        """Write the waiting alarms, and with `everything` the summaries and waveforms too."""
        if self._closed:
            return
        for _ in range(2):  # again, into a new file, after a damaged one has been set aside
            try:
                self._write(self._writer or self._connect(), everything)
            except (*_FAILURES, InputError) as error:
                if not self._fail(error):
                    return
            else:
                if self.problem:
                    log.info("the history is being written again")
                self.problem = None
                return

    def _connect(self) -> HistoryWriter:
        self._folder.claim()
        self._writer = HistoryWriter(self._folder.database, self._cap)
        self._described = False
        if not self._restored:
            self._restore(self._writer.standing)
        return self._writer

    def _write(self, writer: HistoryWriter, everything: bool) -> None:
        while self._alarms or writer.standing.delivered != self._delivered:
            alarms = list(islice(self._alarms, _BATCH))
            writer.add_alarms(alarms, self._standing())
            for _ in alarms:
                self._alarms.popleft()
        while everything and self._waveforms:
            writer.add_waveform(*self._waveforms[0])
            self._waveforms.popleft()
        while everything and self._summaries:
            summaries = list(islice(self._summaries, _BATCH))
            writer.add_summaries(summaries)
            for _ in summaries:
                self._summaries.popleft()
        if everything and not self._described:
            writer.describe(*self._names, self._status and _without_text(self._status))
            self._described = True

    def _fail(self, error: Exception) -> bool:
        """Report it. True if the file was damaged, and has been set aside."""
        if is_damage(error) and not self._closed:
            self._salvage()
            self._disconnect()
            with suppress(OSError):
                aside = set_aside(self._folder.database)
                log.warning("the history is damaged (%s): it is kept as %s", error, aside)
                return True
        problem = f"cannot write {self._folder.database}: {error}"
        if not self.problem:
            log.warning("%s; alarms wait in memory", problem)
        self.problem = problem
        if self._given_up:
            self.problem += f"; {self._given_up} alarm changes have been lost"
        return False

    def _salvage(self) -> None:
        """Queue for the new file the alarms in force, and the undelivered that can be read."""
        alarms = [*self._in_force.values(), *self._alarms]
        with suppress(*_FAILURES):
            alarms += self._stored_after(self._delivered, MAX_WAITING_ALARMS)
        by_id = {alarm.id: alarm for alarm in alarms}
        self._alarms = deque(by_id[alarm_id] for alarm_id in sorted(by_id))

    def _disconnect(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _release(self) -> None:
        self._closed = True
        self._disconnect()
        self._folder.release()


def _without_text(status: Status) -> Status:
    """A driver's message may be of any length, and the alarms already hold those that matter."""
    joints = [msgspec.structs.replace(joint, problem=None, bands=()) for joint in status.joints]
    return msgspec.structs.replace(status, joints=joints, problems={})
