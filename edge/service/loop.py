"""The analysis loop, and the order in which everything around it starts and stops.

a Feed per source -> Inbox -> Joints (this thread) -> Dispatcher -> History, then the outputs
"""

import itertools
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from queue import SimpleQueue

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Command, Judged, StateChange, Status
from gearsift.edge.monitor.joint import Joint, Now
from gearsift.edge.monitor.robot import most_others_run, review_transmission
from gearsift.edge.monitor.settings import DAY_S, JointConfig
from gearsift.edge.monitor.state import Checkpoint
from gearsift.edge.outputs.base import Output
from gearsift.edge.service.bundles import Loaded, load_all, reload_all
from gearsift.edge.service.config import Config
from gearsift.edge.service.dispatch import Dispatcher
from gearsift.edge.service.feed import Feed
from gearsift.edge.service.inbox import Inbox
from gearsift.edge.service.joint import WatchedJoint
from gearsift.edge.service.links import link_tracks, output_context, track_for
from gearsift.edge.service.local import OBEYING_S, LocalServer
from gearsift.edge.service.model import Background, JointModel
from gearsift.edge.service.past import Past, check_state_dir
from gearsift.edge.service.systemd import SystemdNotifier
from gearsift.edge.store.history import History
from gearsift.edge.store.joint_folder import JointFolder

_STATUS_S = 0.5
_POLL_S = 0.05
_FIRST_OPENING_S = 5.0  # the longest that working sources wait for a slow one at start-up
_STOPPING_S = 5.0
_RETRY_S = 30.0  # for a bundle that could not be used, as the gateway may only have been busy


class MainLoop:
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
        self._links = link_tracks(config)
        self._joints: dict[str, WatchedJoint] = {}
        self._robots: dict[str | None, list[Joint]] = {}
        self._commands: SimpleQueue[tuple[Command, str, Future[str]]] = SimpleQueue()
        self._reloading: Future[dict[str, Loaded]] | None = None
        self._heartbeat = 0
        self._status_due, self._retry_due = 0.0, time.monotonic() + _RETRY_S

    def stop(self) -> None:
        self._stop_requested = True

    def reload(self) -> None:
        self._reload_requested = True

    def run(self) -> None:
        """Returns when stopped, or when every source has ended."""
        config, tables = self._config, self._config.tables
        check_state_dir(config)
        bundles = load_all({joint.name: joint.bundle for joint in config.joints})
        missing = [one.error for one in bundles.values() if one.path and not one.path.is_file()]
        if len(missing) == len(bundles) and missing[0] and not config.state_dir.exists():
            raise missing[0]  # it has never run, so this is a slip of the pen
        unpaced = all(feed.unpaced for feed in self._feeds.values())
        with ExitStack() as stack:
            consumers = [each.consumer for each in tables.outputs if each.consumer]
            self._history = history = stack.enter_context(
                History(
                    config.state_dir,
                    tables.history,
                    consumers=consumers,
                    site=tables.site,
                    gateway=tables.gateway,
                )
            )
            self._ids = itertools.count(history.recalled.last_id + 1)
            # What has changed since the last run is stored first, as opening an output may fail.
            past = Past(config, history.recalled, self._ids)
            for change in past.changes:
                history.record(change)
            self._background = Background(waited_for=unpaced)
            stack.callback(self._background.close)
            outputs = []
            for output in self._open_outputs():
                stack.callback(output.close)
                outputs.append(output)
            self._wires = tables.digital_input and tables.digital_input.open(
                self._links, config.folder
            )
            if self._wires:
                stack.callback(self._wires.close)
            self._dispatcher = Dispatcher(history, outputs, lossless=unpaced)
            self._dispatcher.start()
            stack.callback(self._dispatcher.close)
            for alarm in (alarm for change in past.changes for alarm in change.alarms):
                self._dispatcher.emit(alarm)
            for joint in config.joints:
                self._add_joint(joint, past)
            stack.callback(self._stop_feeds)
            self._start_feeds(bundles)
            self._analyse()

    def _open_outputs(self) -> Iterator[Output]:
        context = output_context(self._config, self._links, self._history)
        for settings in self._config.tables.outputs:
            yield settings.open(context)
        yield LocalServer(self._config.state_dir, self._request)
        yield SystemdNotifier()

    def _add_joint(self, own: JointConfig, past: Past) -> None:
        config, tables = self._config, self._config.tables
        feed, link = self._feeds[own.source], self._links.get(own.name)
        track = track_for(config, own, link, paced=not feed.unpaced)
        joint = Joint(own, tables.alarm, tables.summary_s, past.states[own.name], track, _now())
        folder, needed_s = JointFolder(config.state_dir, own.name), tables.learning.days * DAY_S
        model = JointModel(joint, folder, needed_s, self._background, past.unclaimed)
        self._joints[own.name] = WatchedJoint(joint, model, feed, link, tables)
        self._robots.setdefault(own.robot, []).append(joint)

    def _start_feeds(self, bundles: dict[str, Loaded]) -> None:
        deadline = time.monotonic() + _FIRST_OPENING_S
        for feed in self._feeds.values():
            feed.start()
        for watched in self._joints.values():
            watched.feed.tried.wait(deadline - time.monotonic())
            watched.feed.raise_if_fatal()
            watched.begin(bundles[watched.joint.name])

    def _stop_feeds(self) -> None:
        self._stopping.set()
        self._inbox.close()
        deadline = time.monotonic() + _STOPPING_S
        for feed in self._feeds.values():
            if feed.is_alive():
                feed.join(deadline - time.monotonic())

    def _analyse(self) -> None:
        fed = {
            name: [each for each in self._joints.values() if each.feed is feed]
            for name, feed in self._feeds.items()
        }
        try:
            while fed and not self._stop_requested:
                if delivery := self._inbox.get(_POLL_S):
                    for watched in fed[delivery.source]:
                        joint = watched.joint
                        joint.others_run = most_others_run(joint, self._robots[joint.config.robot])
                        watched.receive(delivery)
                        self._pass_on(joint)
                for name in [name for name in fed if self._feeds[name].has_ended]:
                    self._feeds[name].raise_if_fatal()
                    self._end(fed.pop(name), last=not fed)
                while not self._commands.empty():
                    self._carry_out(*self._commands.get())
                if time.monotonic() >= self._status_due:
                    self._reload()
                    self._report([each for joints in fed.values() for each in joints])
        finally:
            for watched in (each for joints in fed.values() for each in joints):
                self._pass_on(watched.joint, summarize=watched.finish())

    def _end(self, joints: list[WatchedJoint], *, last: bool) -> None:
        """Their recording has ended."""
        for watched in joints:
            self._pass_on(watched.joint, summarize=watched.finish())
            if not last:
                watched.joint.alarms.end_signal()
                self._pass_on(watched.joint)
        for watched in joints:
            watched.require_a_window()
        errors = [each.model.error for each in self._joints.values() if not each.joint.signal]
        if last and len(errors) == len(self._joints) and errors[0]:
            raise errors[0]

    def _pass_on(self, joint: Joint, *, summarize: bool = False) -> None:
        """Emit what has happened to this joint, and to any other because of it."""
        affected = [joint]
        if "gearbox" in joint.alarms.raised or (
            joint.alarms.has_news and not joint.state.is_damaged
        ):
            review_transmission(robot := self._robots[joint.config.robot])
            affected += (each for each in robot if each is not joint and each.alarms.has_news)
        now = _now()
        for each in affected:
            for event in each.take_events(self._ids, now, summarize=summarize and each is joint):
                if self._every_window or not isinstance(event, Judged):
                    self._dispatcher.emit(event)
                if isinstance(event, StateChange) or (
                    isinstance(event, Checkpoint) and event.alarms
                ):
                    self._status_due = 0.0

    def _report(self, fed: list[WatchedJoint]) -> None:
        now = time.monotonic()
        for watched in fed:
            watched.watch(now)
            self._pass_on(watched.joint)
        working = all(watched.is_working(now) for watched in fed)
        self._heartbeat += working
        problems = {f"motion of {name}": link.problem(now) for name, link in self._links.items()}
        problems |= {
            f"learning of {name}": each.model.problem for name, each in self._joints.items()
        }
        if self._wires:
            problems[self._wires.name] = self._wires.problem
        status = Status(
            heartbeat=self._heartbeat,
            working=working,
            joints=[watched.status(now) for watched in self._joints.values()],
            problems={part: problem for part, problem in problems.items() if problem},
        )
        self._dispatcher.emit(status)
        self._status_due = now + _STATUS_S

    def _reload(self) -> None:
        """Bundles are read beside the analysis, which goes on with the old ones meanwhile."""
        if self._reloading:
            if self._reloading.done():
                for name, loaded in self._reloading.result().items():
                    self._joints[name].offer(loaded)
                    self._pass_on(self._joints[name].joint)
                self._reloading = None
        elif self._reload_requested:
            self._reload_requested = False
            self._reloading = self._background.submit(
                partial(reload_all, self._config, self._joints)
            )
        elif time.monotonic() > self._retry_due:
            self._retry_due = time.monotonic() + _RETRY_S
            models = {name: watched.model for name, watched in self._joints.items()}
            if failed := {name: model.path for name, model in models.items() if model.error}:
                self._reloading = self._background.submit(partial(load_all, failed))

    def _request(self, command: Command, user: str) -> str:
        """On a caller's thread, which may wait for the disk as the analysis must not."""
        if command.joint not in (names := self._config.tables.joint):
            remedy = f"choose from {', '.join(names)}"
            raise InputError(f"the running monitor has no joint {command.joint!r}: {remedy}")
        if command.action == "relearn" and (problem := self._history.try_storing(command.joint)):
            raise InputError(f"nothing was done, as a restart would undo it: {problem}")
        outcome: Future[str] = Future()
        self._commands.put((command, user, outcome))
        try:
            done = outcome.result(OBEYING_S)
        except TimeoutError:
            if outcome.cancel():
                raise InputError("the monitor is busy, and has done nothing: try again") from None
            done = outcome.result()
        stored = self._dispatcher.flush(OBEYING_S)
        if problem := self._history.problem or (None if stored else "the disk does not answer"):
            raise InputError(f"{done}, but a restart would undo that until it is saved: {problem}")
        return done

    def _carry_out(self, command: Command, user: str, outcome: Future[str]) -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        watched, relearning = self._joints[command.joint], command.action == "relearn"
        try:
            if relearning:
                watched.model.check_relearning()
                self._pass_on(watched.joint, summarize=True)  # closes the old trend
            now, learning = datetime.now(UTC), watched.joint.is_learning
            done = watched.joint.alarms.obey(command, user, now, learning=learning)
            if relearning:
                watched.model.relearn()
            elif command.action == "accept":
                watched.model.accept()
            self._pass_on(watched.joint)
        except Exception as error:  # a command must not end the watching
            outcome.set_exception(error)
        else:
            outcome.set_result(done)


def _now() -> Now:
    return Now(time.monotonic(), datetime.now(UTC))
