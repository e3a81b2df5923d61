"""Stay connected to the broker, and send it alarms first, then statuses, then summaries."""

import logging
import math
import threading
from time import monotonic

from paho.mqtt.client import MQTTMessage

from gearsift.edge.controllers.mqtt import MotionReceiver
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, Event, Status, Summary
from gearsift.edge.outputs.base import Output, OutputContext
from gearsift.edge.outputs.mqtt.backlog import RETRY_S, AlarmQueue, Statuses, Summaries
from gearsift.edge.outputs.mqtt.connection import OFFLINE, ONLINE, Connection, RefusedError
from gearsift.edge.outputs.mqtt.credentials import load_credentials
from gearsift.edge.outputs.mqtt.topics import Topics
from gearsift.edge.outputs.settings import MqttSettings

_FIRST_RETRY_S = 0.25  # doubles up to RETRY_S
_NOTICE_S = 15.0  # how long a passing trouble stays in `problem`, beyond the status interval
_SEND_ON_CLOSE_S = 1.5
_CLOSE_S = 2.0

log = logging.getLogger(__name__)


class MqttOutput(Output):
    name = "mqtt"

    def __init__(self, settings: MqttSettings, context: OutputContext) -> None:
        self._settings = settings
        self._credentials = load_credentials(settings, context.folder)
        self._topics = topics = Topics(settings.prefix, context.site, context.gateway)
        self._alarms = context.outbox and AlarmQueue(topics, context.outbox, self.name, self._note)
        self._statuses = Statuses(topics, settings.status_s)
        self._summaries = Summaries(topics)
        self._receivers = {
            topics.of_joint(joint, "motion"): MotionReceiver(track)
            for joint, track in context.tracks.items()
        }
        self._connection: Connection | None = None
        self._outage: str | None = None  # lasts until the next connection
        self._notice: tuple[str | None, float] = None, 0.0  # and when it was last seen
        self._send_until = math.inf
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    def publish(self, event: Event) -> None:
        if isinstance(event, Status):
            self._statuses.take(event)
        elif isinstance(event, Summary):
            self._summaries.take(event)
        elif not isinstance(event, Alarm):
            return
        if self._alarms:  # even with no new alarm, as a history in trouble may have held some back
            self._alarms.take()
        self._wake.set()
        # Set here, twice a second, so that only one thread ever writes them.
        self.dropped = self._summaries.overflowed + self._summaries.refused
        self.problem = self._outage or self._current_notice()

    def close(self) -> None:
        self._send_until = monotonic() + _SEND_ON_CLOSE_S
        self._closing.set()
        self._wake.set()
        self._thread.join(_CLOSE_S)
        if self._connection is not None:
            self._connection.cut()

    def _run(self) -> None:
        delay_s = _FIRST_RETRY_S
        while True:
            began = monotonic()
            self._connection = connection = Connection(
                self._settings, self._credentials, self._topics, self._on_message, self._wake.set
            )
            try:
                self._greet(connection)
                self._send_until_closing(connection)
                self._send(connection, self._topics.online, OFFLINE, retain=True)
                connection.say_goodbye()
            except Exception as error:  # whatever it was, alarms depend on trying again
                cause = getattr(error, "strerror", None) or error
                broker = f"{self._settings.host} port {self._settings.broker_port}"
                self._set_outage(f"no connection to {broker}: {cause}")
            finally:
                connection.close()
            if monotonic() - began > 2 * RETRY_S:  # it was a working connection
                delay_s = _FIRST_RETRY_S
            if self._closing.wait(delay_s):
                return
            delay_s = min(2 * delay_s, RETRY_S)

    def _greet(self, connection: Connection) -> None:
        connection.open()
        refusal = None
        for topic in self._receivers:
            try:
                connection.subscribe(topic)
            except RefusedError as error:
                refusal = f"the broker refuses to let it read {topic} ({error}): allow that"
        self._set_outage(refusal)
        self._statuses.send_again()  # a restarted broker may have forgotten them
        self._send(connection, self._topics.online, ONLINE, retain=True)

    def _send_until_closing(self, connection: Connection) -> None:
        while monotonic() < self._send_until:
            self._wake.clear()
            closing = self._closing.is_set()  # read first: all was published before it was set
            connection.check()
            alarm = self._alarms.offer() if self._alarms else None
            if message := alarm or self._statuses.offer() or self._summaries.offer():
                taken = self._send(connection, message.topic, message.payload, message.retain)
                message.answered(taken)
            elif closing:
                return
            else:
                self._wake.wait(RETRY_S)

    def _send(self, connection: Connection, topic: str, payload: bytes, retain: bool) -> bool:
        """Whether the broker took it."""
        try:
            connection.send(topic, payload, retain)
        except RefusedError as error:
            self._note(f"the broker refuses to let it write {topic} ({error}): allow that")
            return False
        return True

    def _on_message(self, message: MQTTMessage) -> None:
        if receiver := self._receivers.get(message.topic):
            try:
                receiver.receive(bytes(message.payload), message.retain)
            except InputError as error:
                self._note(f"a message on {message.topic} was ignored, because {error}")

    def _set_outage(self, outage: str | None) -> None:
        if outage != self._outage and not self._closing.is_set():
            log.log(logging.WARNING if outage else logging.INFO, "mqtt: %s", outage or "connected")
        self._outage = outage

    def _note(self, trouble: str) -> None:
        """The first trouble keeps its place for a while, so that `problem` does not flicker."""
        current = self._current_notice()
        if current is None:
            log.warning("mqtt: %s", trouble)
        if current in (None, trouble):
            self._notice = trouble, monotonic()

    def _current_notice(self) -> str | None:
        trouble, seen = self._notice
        return trouble if monotonic() - seen < _NOTICE_S + self._settings.status_s else None
