"""The TOML file that says what to watch and whom to tell. docs/service.md lists every key."""

import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.settings import Name, Positive, Seconds, Settings, convert, read_toml
from gearsift.edge.machine.drivetrain import Machine, load_machine
from gearsift.edge.outputs.settings import (
    DigitalInputSettings,
    ModbusSettings,
    MqttSettings,
    OutputSettings,
    PrometheusSettings,
    StdoutSettings,
)
from gearsift.edge.sources.base import SourceSettings
from gearsift.edge.sources.registry import settings_class
from gearsift.edge.store.settings import HistorySettings

SYSTEM_CONFIG = Path("/etc/gearsift/gearsift.toml")
SYSTEM_STATE = Path("/var/lib/gearsift")
MAX_JOINTS = 64
DAY_S = 86_400
_REPORTING_SOURCES = ("robot",)  # their blocks carry the controller's reports


class JointSettings(Settings, frozen=True, kw_only=True):
    bundle: str | None = None  # without one, it learns its own baseline
    source: str | None = None  # by default the only source, or the one named like the joint
    channels: Annotated[tuple[str | int, ...], msgspec.Meta(min_length=1)] | None = None
    motion: bool = False  # judge only while the controller reports constant speed
    rpm: Positive | None = None  # the motor's speed, where it never changes
    machine: str | None = None  # the file of its gears and bearings


class AlarmSettings(Settings, frozen=True, kw_only=True):
    raise_after_s: Seconds = 3.0
    clear_after_s: Seconds = 30.0
    tolerated_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.2
    sensor_after_s: Seconds = 2.0
    not_monitored_after_s: Seconds = float(DAY_S)


class LearningSettings(Settings, frozen=True, kw_only=True):
    days: Annotated[float, msgspec.Meta(gt=0, le=366)] = 7.0


class MotionSettings(Settings, frozen=True, kw_only=True):
    timeout_s: Seconds = 2.0
    margin_s: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.1
    silent_after_s: Seconds = 600.0


class Tables(Settings, frozen=True, kw_only=True):
    site: Name = "default"
    gateway: Name = msgspec.field(default_factory=socket.gethostname)
    state_dir: str | None = None
    summary_s: Annotated[float, msgspec.Meta(ge=1, le=86_400)] = 60.0
    source: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    joint: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)
    alarm: AlarmSettings = AlarmSettings()
    motion: MotionSettings = MotionSettings()
    learning: LearningSettings = LearningSettings()
    history: HistorySettings = HistorySettings()
    stdout: StdoutSettings = StdoutSettings()
    mqtt: MqttSettings | None = None
    modbus: ModbusSettings | None = None
    prometheus: PrometheusSettings | None = None
    digital_input: DigitalInputSettings | None = None

    @property
    def links(self) -> list[OutputSettings]:
        """The outputs by which the controller can report motion."""
        modbus = self.modbus if self.modbus and not self.modbus.read_only else None
        return [each for each in (self.mqtt, modbus, self.digital_input) if each]

    @property
    def outputs(self) -> list[OutputSettings]:
        every = self.stdout, self.mqtt, self.modbus, self.digital_input, self.prometheus
        return [each for each in every if each]

    def hears_speed_of(self, joint: str) -> bool:
        lines = self.digital_input.line if self.digital_input else ()
        wired = any(line.rpm and joint in (line.joints or ()) for line in lines)
        return wired or any(link is not self.digital_input for link in self.links)


@dataclass(frozen=True)
class JointConfig:
    name: str
    bundle: Path | None
    source: str
    channels: tuple[str | int, ...] | None
    motion: bool
    rpm: float | None = None
    machine: Machine | None = None
    source_reports: bool = False  # the motion comes with the samples, and not by a link


@dataclass(frozen=True)
class Config:
    path: Path  # absolute
    tables: Tables
    sources: dict[str, SourceSettings]
    joints: list[JointConfig]

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self.path.parent

    @property
    def state_dir(self) -> Path:
        if self.tables.state_dir is not None:
            return self.folder / self.tables.state_dir
        return SYSTEM_STATE if self.path == SYSTEM_CONFIG else self.path.with_suffix(".state")


def load_config(path: Path) -> Config:
    """Check every key and value. Bundles and sensors are not opened yet."""
    with about(path):
        parsed = read_toml(path, "--config")
        for kind in ("source", "joint"):
            named = parsed.get(kind, {})
            if not isinstance(named, dict) or not all(isinstance(t, dict) for t in named.values()):
                raise InputError(f"each {kind} needs a table with its name: write [{kind}.NAME]")
        tables = convert(parsed, Tables, "")
        sources = {name: _source(name, table) for name, table in tables.source.items()}
        if not sources:
            raise InputError("it has no [source.NAME] table: add one")
        if len(tables.joint) > MAX_JOINTS:
            raise InputError(f"it has over {MAX_JOINTS} joints: share them among gateways")
        absolute = path.absolute()
        joints = [_joint(name, tables, absolute.parent) for name in tables.joint]
    return Config(absolute, tables, sources, joints)


def _source(name: str, table: dict[str, Any]) -> SourceSettings:
    with about(f"source.{name}"):
        kind = settings_class(table.get("type"))
    keys = {key: value for key, value in table.items() if key != "type"}
    return convert(keys, kind, f"source.{name}")


def _joint(name: str, tables: Tables, folder: Path) -> JointConfig:
    settings = convert(tables.joint[name], JointSettings, f"joint.{name}")
    source = settings.source or (next(iter(tables.source)) if len(tables.source) == 1 else name)
    with about(f"joint.{name}"):
        if not name.strip() or not name.isprintable() or len(name) > 64:
            raise InputError("a joint's name must be 1 to 64 printable characters")
        if source not in tables.source:
            raise InputError(f"set `source` to one of {', '.join(tables.source)}")
        if settings.motion and settings.rpm:
            raise InputError("with `motion`, the controller gives the speed: remove `rpm`")
        reports = tables.source[source]["type"] in _REPORTING_SOURCES
        if settings.motion and not (reports or tables.hears_speed_of(name)):
            raise InputError(
                "`motion` needs a way to hear the controller: add [mqtt] or [modbus] without "
                "`read_only`, or a [[digital_input.line]] with this joint's `rpm`"
            )
        if settings.machine and not (settings.rpm or settings.motion):
            raise InputError("`machine` needs the motor's speed: set `rpm` or `motion`")
        machine = load_machine(folder / settings.machine, "`machine`") if settings.machine else None
    bundle = None if settings.bundle is None else folder / settings.bundle
    return JointConfig(
        name, bundle, source, settings.channels, settings.motion, settings.rpm, machine, reports
    )
