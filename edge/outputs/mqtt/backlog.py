"""What is waiting for the broker, held so that it cannot grow however long the broker is away.

Each kind takes events on the monitor's thread, and offers one message at a time on the sender's.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic
from typing import NamedTuple

import msgspec

from gearsift.edge.core.events import Alarm, JointStatus, Status, Summary
from gearsift.edge.outputs.base import Outbox
from gearsift.edge.outputs.fields import FIELDS
from gearsift.edge.outputs.mqtt.topics import Topics

MAX_SUMMARIES = 1024
RETRY_S = 5.0
_ALARM_BATCH = 64


class Message(NamedTuple):
    topic: str
    payload: bytes
    # Told whether the broker took it. Not called if the connection is lost: it is offered again.
    answered: Callable[[bool], None]
    retain: bool = False


class AlarmQueue:
    """They wait in the outbox, and none overtakes another."""

    def __init__(
        self, topics: Topics, outbox: Outbox, consumer: str, note: Callable[[str], None]
    ) -> None:
        self._consumer = consumer
        self._topics = topics
        self._outbox = outbox
        self._note = note
        self._batch: deque[Alarm] = deque()
        self._unread = True  # the outbox may hold more than the batch
        self._held_until = 0.0
        self._acknowledged = 0  # an alarm's id
        self._unrecorded = 0  # acknowledged, but still in the outbox

    def take(self) -> None:
        self._unread = True

    def offer(self) -> Message | None:
        if monotonic() < self._held_until:
            return None
        if self._unread and not self._batch:
            self._read()
        if not self._batch:
            return None
        alarm = self._batch[0]
        topic = self._topics.of_joint(alarm.joint, "alarm")
        return Message(topic, msgspec.json.encode(alarm), self._answered)

    def _read(self) -> None:
        self._unread = False  # before reading, or an alarm stored meanwhile would be missed
        try:
            waiting = self._outbox.undelivered(self._consumer, self._unrecorded + _ALARM_BATCH)
        except Exception as error:  # whatever ails the history, statuses must go on
            self._note(f"cannot read the waiting alarms: {error}")
            self._held_until = monotonic() + RETRY_S
            self._unread = True
            return
        self._batch.extend(alarm for alarm in waiting if alarm.id > self._acknowledged)
        if self._batch:
            self._unread = True

    def _answered(self, taken: bool) -> None:
        if not taken:
            self._held_until = monotonic() + RETRY_S
            return
        self._acknowledged = self._batch.popleft().id
        try:
            self._outbox.mark_delivered(self._consumer, self._acknowledged)
            self._unrecorded = 0
        except Exception as error:  # a full disk must not stop the alarms that follow
            self._note(f"cannot record that an alarm was delivered: {error}")
            self._unrecorded += 1


class _Sent(NamedTuple):
    essence: object  # a difference in this is a change
    status: Status | None
    at: float


_NEVER_SENT = _Sent(None, None, -math.inf)


class Statuses:
    """Only the latest counts. Each topic is due on a change, and again after an interval."""

    def __init__(self, topics: Topics, interval_s: float) -> None:
        self._topics = topics
        self._interval_s = interval_s
        self._latest: Status | None = None
        self._sent: dict[str | None, _Sent] = {}  # by joint; None is the gateway

    def take(self, status: Status) -> None:
        self._latest = status

    def send_again(self) -> None:
        self._sent.clear()

    def offer(self) -> Message | None:
        if (status := self._latest) is None:
            return None
        due = min(self._due(status), key=lambda entry: entry[0], default=None)
        if due is None:
            return None
        _, joint, essence = due  # the one sent longest ago, so a restless joint starves no other
        fields = {"time": status.time, "working": status.working}
        if joint is None:
            name, topic = None, self._topics.status
            fields |= msgspec.structs.asdict(status)
            del fields["joints"]
        else:
            name, topic = joint.joint, self._topics.of_joint(joint.joint, "status")
            fields |= msgspec.structs.asdict(joint)

        def answered(_taken: bool) -> None:
            self._sent[name] = _Sent(essence, status, monotonic())

        return Message(topic, msgspec.json.encode(fields), answered, retain=True)

    def _due(self, status: Status) -> Iterator[tuple[float, JointStatus | None, object]]:
        aged = monotonic() - self._interval_s
        for joint in [None, *status.joints]:
            last = self._sent.get(joint.joint if joint else None, _NEVER_SENT)
            essence = status.working, _essence(joint) if joint else status.problems
            if essence != last.essence or (last.status is not status and last.at <= aged):
                yield last.at, joint, essence


def _essence(joint: JointStatus) -> object:
    return [field.of(joint) for field in FIELDS if field.prompt]


class Summaries:
    """They wait in a short queue. The history keeps those that do not fit."""

    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._queue: deque[Summary] = deque()
        self.overflowed = 0
        self.refused = 0

    def take(self, summary: Summary) -> None:
        if len(self._queue) < MAX_SUMMARIES:
            self._queue.append(summary)
        else:
            self.overflowed += 1

    def offer(self) -> Message | None:
        if not self._queue:
            return None
        summary = self._queue[0]
        topic = self._topics.of_joint(summary.joint, "summary")
        return Message(topic, msgspec.json.encode(summary), self._answered)

    def _answered(self, taken: bool) -> None:
        self._queue.popleft()
        self.refused += not taken
