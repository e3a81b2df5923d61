"""The analysis loop, and the order in which everything around it starts and stops.

a Feed per source -> Inbox -> Joints (this thread) -> Dispatcher -> History, Outputs
"""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from queue import SimpleQueue

from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.events import Alarm, Event, Judged, StateChange, Status
from gearsift.edge.outputs.base import Output, OutputContext
from gearsift.edge.service.bundles import Reloader, load_tested
from gearsift.edge.service.config import Config
from gearsift.edge.service.dispatch import Dispatcher
from gearsift.edge.service.intake.feed import Feed
from gearsift.edge.service.intake.inbox import Inbox
from gearsift.edge.service.joint import Joint
from gearsift.edge.service.memory.ledger import Clerk, LedgerFile
from gearsift.edge.service.memory.model import Model
from gearsift.edge.service.sockets.control import Command, ControlSocket, Order
from gearsift.edge.service.sockets.notify import SystemdNotifier
from gearsift.edge.service.sockets.status_socket import StatusSocket
from gearsift.edge.store.history import History

_STATUS_S = 0.5
_POLL_S = 0.05
_FIRST_OPENING_S = 5.0  # the longest that working sources wait for a slow one at start-up
_STOPPING_S = 5.0


class Monitor:
    """`stop` and `reload` only set a flag, so a signal handler or any thread may call them."""

    def __init__(self, config: Config, *, every_window: bool = False) -> None:
        if not config.joints:
            raise InputError(f"{config.path}: it has no [joint.NAME] table: add one")
        self._config, self._every_window = config, every_window
        self._stop_requested = self._reload_requested = False
        self._stopping = threading.Event()
        used = dict.fromkeys(joint.source for joint in config.joints)
        self._inbox = Inbox(used)
        self._feeds = {
            name: Feed(name, config.sources[name], config.folder, self._inbox, self._stopping)
            for name in used
        }
        self._joints: list[Joint] = []
        self._reloader: Reloader | None = None
        self._orders: SimpleQueue[Order] = SimpleQueue()
        self._gearbox_changed = False
        self._heartbeat = 0
        self._status_due = 0.0

    def stop(self) -> None:
        self._stop_requested = True

    def reload(self) -> None:
        self._reload_requested = True

    def run(self) -> None:
        """Returns when stopped, or when every source has ended."""
        config, tables = self._config, self._config.tables
        diagnosers = load_tested(joint.bundle for joint in config.joints)
        with ExitStack() as stack:
            history = stack.enter_context(
                History(
                    config.state_dir,
                    tables.history,
                    keep_undelivered=tables.mqtt is not None,
                    site=tables.site,
                    gateway=tables.gateway,
                )
            )
            in_force = history.active_alarms()
            clerk = Clerk(patient=all(feed.unpaced for feed in self._feeds.values()))
            stack.callback(clerk.close)
            for joint in config.joints:
                ledger = LedgerFile(config.state_dir, joint.name, clerk)
                given = diagnosers[joint.bundle] if joint.bundle else None
                model = Model(joint, given, ledger, tables.learning)
                self._joints.append(
                    Joint(joint, tables, model, ledger, in_force, self._emit, self._joints)
                )
            outputs = []
            for output in self._open_outputs(history):
                stack.callback(output.close)
                outputs.append(output)
            lossless = all(feed.unpaced for feed in self._feeds.values())
            self._dispatcher = Dispatcher(history, outputs, lossless=lossless)
            self._dispatcher.start()
            stack.callback(self._dispatcher.close)
            stack.callback(self._stop_feeds)
            self._withdraw_orphans(in_force)
            self._start_feeds()
            self._analyse()

    def _open_outputs(self, history: History) -> Iterator[Output]:
        tables, joints = self._config.tables, self._joints
        context = OutputContext(
            site=tables.site,
            gateway=tables.gateway,
            joints=tuple(joint.config.name for joint in joints),
            labels=_Labels(joints),
            motion={joint.config.name: joint.gate.link for joint in joints if joint.gate.link},
            folder=self._config.folder,
            outbox=history,
        )
        for settings in tables.outputs:
            yield settings.open(context)
        yield StatusSocket(self._config.state_dir)
        yield ControlSocket(self._config.state_dir, self._orders)
        yield SystemdNotifier()

    def _withdraw_orphans(self, in_force: list[Alarm]) -> None:
        """No window could ever clear the alarm of a joint that has been removed or renamed."""
        for alarm in in_force:
            if alarm.joint not in self._config.tables.joint:
                message = "withdrawn, not cured: this joint is no longer in the configuration"
                self._emit(Alarm(joint=alarm.joint, kind=alarm.kind, active=False, message=message))

    def _start_feeds(self) -> None:
        """An absent sensor may come later, but one that does not suit its bundle is refused."""
        deadline = time.monotonic() + _FIRST_OPENING_S
        for feed in self._feeds.values():
            feed.start()
        for joint in self._joints:
            feed = self._feeds[joint.config.source]
            feed.tried.wait(deadline - time.monotonic())
            feed.raise_if_fatal()
            if feed.stream and not joint.model.damage:
                with about(f"joint {joint.config.name}, source {feed.name}"):
                    joint.tap.check(feed.stream.info, joint.model.signal_for(feed.stream.info))

    def _stop_feeds(self) -> None:
        self._stopping.set()
        self._inbox.close()
        deadline = time.monotonic() + _STOPPING_S
        for feed in self._feeds.values():
            if feed.is_alive():
                feed.join(deadline - time.monotonic())

    def _analyse(self) -> None:
        watched = {
            feed: [joint for joint in self._joints if joint.config.source == name]
            for name, feed in self._feeds.items()
        }
        while watched and not self._stop_requested:
            if delivery := self._inbox.get(_POLL_S):
                for joint in watched[self._feeds[delivery.source]]:
                    joint.receive(delivery)
            for feed in [feed for feed in watched if not feed.is_alive() and feed.drained]:
                feed.raise_if_fatal()
                for joint in watched.pop(feed):
                    joint.finish()
                    with about(f"source {feed.name}"):
                        joint.require_a_window()
                    if watched:
                        joint.rest()
            while not self._orders.empty():
                self._orders.get().carry_out(self._obey)
            if self._gearbox_changed:
                for joint in self._joints:
                    joint.review_transmission()
                self._gearbox_changed = False
            if time.monotonic() >= self._status_due:
                self._report(watched)
            if self._reload_requested and not (self._reloader and self._reloader.is_alive()):
                self._reload_requested = False
                self._reloader = Reloader(self._config, self._joints, self._feeds)
                self._reloader.start()
        for joints in watched.values():
            for joint in joints:
                joint.finish()

    def _obey(self, command: Command, user: str) -> str:
        for joint in self._joints:
            if joint.config.name == command.joint:
                return joint.obey(command, user)
        names = ", ".join(joint.config.name for joint in self._joints)
        raise InputError(f"the running monitor has no joint {command.joint!r}: choose from {names}")

    def _report(self, watched: dict[Feed, list[Joint]]) -> None:
        now = time.monotonic()
        working = True
        for feed, joints in watched.items():
            for joint in joints:
                joint.watch(feed, now)
                working = working and (joint.is_working(now) or feed.is_settling(now))
        self._heartbeat += working
        statuses = [joint.status(now) for joint in self._joints]
        self._emit(Status(heartbeat=self._heartbeat, working=working, joints=statuses))
        self._status_due = now + _STATUS_S

    def _emit(self, event: Event) -> None:
        if self._every_window or not isinstance(event, Judged):
            self._dispatcher.emit(event)
        if isinstance(event, Alarm | StateChange):
            self._status_due = 0.0
        if isinstance(event, Alarm) and event.kind == "gearbox":
            self._gearbox_changed = True


class _Labels(Mapping[str, tuple[str, ...]]):
    """Each joint's classes, looked up afresh because a reload may change them."""

    def __init__(self, joints: list[Joint]) -> None:
        self._joints = {joint.config.name: joint for joint in joints}

    def __getitem__(self, name: str) -> tuple[str, ...]:
        diagnoser = self._joints[name].model.diagnoser
        return diagnoser.labels if diagnoser else ()

    def __iter__(self) -> Iterator[str]:
        return iter(self._joints)

    def __len__(self) -> int:
        return len(self._joints)
