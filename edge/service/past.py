"""Give each configured joint its past, though it or its configuration file was renamed."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from gearsift.edge.core.errors import InputError
from gearsift.edge.monitor.alarms import AlarmMachine
from gearsift.edge.monitor.settings import JointConfig
from gearsift.edge.monitor.state import Checkpoint, JointState, Mounting
from gearsift.edge.service.config import Config
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.joint_folder import JointFolder
from gearsift.edge.store.recall import Recalled, recall

_WITHDRAWN = "withdrawn, not cured: this joint is no longer in the configuration"

log = logging.getLogger(__name__)


def check_state_dir(config: Config) -> None:
    """A state folder is named after its configuration file, and does not follow it."""
    if config.tables.state_dir is not None or config.state_dir.exists():
        return
    mountings = _mountings(config)
    for folder in config.folder.glob("*.state/"):
        if not any(folder.with_suffix(each).is_file() for each in (".toml", config.path.suffix)):
            states = recall(StateFolder(folder), alone=False).states.values()
            if any(
                state.has_past and (state.joint == name or mounting.is_same(state.mounting))
                for state in states
                for name, mounting in mountings.items()
            ):
                raise InputError(
                    f"{folder} holds these joints' baselines or alarms, but its configuration "
                    f"is gone: rename it to {config.state_dir.name}, or set `state_dir`"
                )


def _mountings(config: Config) -> dict[str, Mounting]:
    def mounting(joint: JointConfig) -> Mounting:
        table = msgspec.json.encode(config.tables.source[joint.source], order="sorted")
        return Mounting(joint.source, hashlib.sha256(table).hexdigest()[:12], joint.channels)

    return {joint.name: mounting(joint) for joint in config.joints}


def _refuse_swaps(config: Config, states: dict[str, JointState], now: dict[str, Mounting]) -> None:
    """Only a person knows whether the names have changed places, or the cables."""
    moved = {
        name for name in states.keys() & now.keys() if not now[name].is_same(states[name].mounting)
    }
    for joint in config.joints:
        if joint.formerly != joint.name and (joint.name in moved or joint.name not in states):
            for name, state in states.items():
                involved = name in moved or (joint.name in moved and name not in now)
                if involved and state.has_past and now[joint.name].is_same(state.mounting):
                    raise InputError(
                        f"joint {joint.name} has the channels that {name} had. If you moved the "
                        f'cables, give it `formerly = "{joint.name}"`. If you renamed the joints, '
                        "do that in two steps, by way of names that are not in use"
                    )


class Past:
    """Settles at start-up who has which state, and announces all that has changed hands."""

    def __init__(self, config: Config, recalled: Recalled, ids: Iterator[int]) -> None:
        self._config, self._ids = config, ids
        self.changes: list[Checkpoint] = []  # to be stored and announced, in this order
        found, mountings = recalled.states, _mountings(config)
        _refuse_swaps(config, found, mountings)
        removed = [state for state in found.values() if self._was_removed(state)]
        self._left = {
            name: state for name, state in found.items() if name not in config.tables.joint
        }
        self.states = {
            joint.name: self._claim(joint, mountings[joint.name], found.get(joint.name))
            for joint in config.joints
        }
        for state in self._left.values():
            with self._changing(state) as alarms:
                alarms.withdraw(_WITHDRAWN)
        if recalled.loss:
            log.warning("the history has lost records; the joints' states are %s", recalled.loss)
        for state in self.states.values():
            with self._changing(state) as alarms:
                if any(state is each for each in removed):
                    alarms.note("this joint's folder has been removed, and its baseline with it")
                if recalled.loss:
                    alarms.lose_history(restored=recalled.loss == "restored")

    @property
    def unclaimed(self) -> str | None:
        """Why a new joint should not begin to learn: it may be a worn one under a new name."""
        names = [name for name, state in self._left.items() if state.has_past]
        if not names:
            return None
        return (
            f"it is new, and {', '.join(names)} left a baseline or an alarm behind; "
            f'if it is the same joint, set `formerly = "{names[0]}"` and restart'
        )

    def _was_removed(self, state: JointState) -> bool:
        """Removing a joint's folder is how a person asks for a fresh start."""
        if JointFolder(self._config.state_dir, state.joint).path.exists():
            return False
        had_learned = any(own.learned for own in state.baselines.values())
        state.baselines, state.idle_rms = {}, 0.0
        return had_learned

    def _claim(self, joint: JointConfig, mounting: Mounting, own: JointState | None) -> JointState:
        config, folder = self._config, JointFolder(self._config.state_dir, joint.name)
        # Format 1 knew a very long name only by its folder's.
        former = self._left.get(joint.formerly or folder.path.name)
        alike = [one for one in self._left.values() if mounting.is_same(one.mounting)]
        if not (former or own) and len(alike) == 1:
            former = alike[0]
        if former and own and own.has_past:
            log.warning("joint %s has a past of its own, so `formerly` is ignored", joint.name)
        elif former:
            if own:
                with self._changing(own) as alarms:
                    alarms.withdraw("this joint has taken over its past")
            own, name = self._left.pop(former.joint), former.joint
            try:
                folder.take_over(JointFolder(config.state_dir, name))
            except OSError as error:  # its baseline is then missed, with an alarm
                log.error("joint %s cannot take over its folder: %s", joint.name, error)
            own.joint, own.former_names = joint.name, [*own.former_names, name]
            log.info("joint %s was called %s, and keeps its past", joint.name, name)
            with self._changing(own, replaces=name) as alarms:
                alarms.rename(name)
        own = own or JointState(joint=joint.name)
        own.mounting = mounting
        return own

    @contextmanager
    def _changing(self, state: JointState, replaces: str | None = None) -> Iterator[AlarmMachine]:
        yield (alarms := AlarmMachine(state.joint, state.alarms, self._config.tables.alarm))
        if alarms.has_news or replaces:
            news = alarms.take(self._ids, datetime.now(UTC), state.judged_by)
            self.changes.append(replace(Checkpoint.of(state, news), replaces=replaces))
