"""The interface between the monitor and an output."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.events import Alarm, Event


class Outbox(Protocol):
    """The alarms that each consumer has yet to deliver. Any thread may call it."""

    def undelivered(self, consumer: str, limit: int) -> list[Alarm]:
        """The oldest first."""

    def mark_delivered(self, consumer: str, alarm_id: int) -> None:
        """This alarm and all before it."""


@dataclass(frozen=True)
class OutputContext:
    site: str
    gateway: str
    joints: tuple[str, ...]  # in the order of the configuration file
    tracks: Mapping[str, Track]  # for motion that comes in over an output's connection
    folder: Path  # where relative paths in the settings start
    outbox: Outbox | None = None  # none while `record` or `baseline` only listens


class Output:
    """Opened before the first event. Opening raises InputError for unusable settings."""

    name: str
    dropped: int = 0  # events given up because the receiver fell behind
    problem: str | None = None  # why it cannot deliver at the moment

    def publish(self, event: Event) -> None:
        """Take an event, or ignore a kind that is of no use here. Never waits for a receiver."""
        raise NotImplementedError

    def wait_for_room(self) -> None:
        """Let a receiver that is still reading catch up. For replays; a sensor never waits."""

    def close(self) -> None:
        """Deliver what can be delivered within a second or two, and stop."""
