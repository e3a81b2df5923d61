"""What the configuration file says of a joint and its alarms. docs/alarms.md explains the keys."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from gearsift.edge.core.settings import Seconds, Settings
from gearsift.edge.machine.drivetrain import Machine
from gearsift.edge.model.grading.tally import TallySettings

DAY_S = 86_400


class AlarmSettings(TallySettings, frozen=True, kw_only=True):
    sensor_after_s: Seconds = 2.0
    not_monitored_after_s: Seconds | None = None
    standstill_after_s: Seconds | None = None

    @property
    def longest_unjudged_s(self) -> float:
        """Not counting standstill."""
        return self.not_monitored_after_s or DAY_S

    @property
    def longest_standstill_s(self) -> float:
        """By default it outlasts a long weekend."""
        return self.standstill_after_s or self.not_monitored_after_s or 5 * DAY_S


class LearningSettings(Settings, frozen=True, kw_only=True):
    days: Annotated[float, msgspec.Meta(gt=0, le=366)] = 7.0


@dataclass(frozen=True)
class JointConfig:
    name: str
    source: str
    bundle: Path | None = None
    channels: tuple[str | int, ...] | None = None
    shares_source: bool = False  # with another joint
    motion: bool = False
    rpm: float | None = None
    machine: Machine | None = None
    robot: str | None = None
    formerly: str | None = None
