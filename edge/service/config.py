"""The TOML file that says what to watch and whom to tell. docs/service.md lists every key."""

import socket
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from gearsift.edge.controllers.settings import DigitalInputSettings
from gearsift.edge.controllers.track import MotionSettings
from gearsift.edge.core.errors import InputError, about
from gearsift.edge.core.settings import Name, Positive, Settings, convert, read_toml
from gearsift.edge.machine.drivetrain import load_machine
from gearsift.edge.monitor.settings import AlarmSettings, JointConfig, LearningSettings
from gearsift.edge.outputs.settings import (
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


class JointSettings(Settings, frozen=True, kw_only=True):
    bundle: str | None = None  # without one, it learns its own baseline
    source: str | None = None  # by default the only source, or the one named like the joint
    channels: Annotated[tuple[str | int, ...], msgspec.Meta(min_length=1)] | None = None
    motion: bool = False  # judge only while the controller reports constant speed
    rpm: Positive | None = None  # the motor's speed, where it never changes
    machine: str | None = None  # the file of its gears and bearings
    robot: Name | None = None  # joints with the same are on one arm, and feel each other
    formerly: Name | None = None  # its earlier name, whose past it takes over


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
    def outputs(self) -> list[OutputSettings]:
        return [each for each in (self.stdout, self.mqtt, self.modbus, self.prometheus) if each]

    def has_link_for(self, joint: str) -> bool:
        """Whether the controller has a way to report this joint's speed."""
        lines = self.digital_input.line if self.digital_input else ()
        wired = any(line.rpm and joint in (line.joints or ()) for line in lines)
        return wired or any(output.carries_motion for output in self.outputs)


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
        joints = _joints(tables, sources, absolute.parent)
    return Config(absolute, tables, sources, joints)


def _source(name: str, table: dict[str, Any]) -> SourceSettings:
    with about(f"source.{name}"):
        kind = settings_class(table.get("type"))
    keys = {key: value for key, value in table.items() if key != "type"}
    return convert(keys, kind, f"source.{name}")


def _joints(tables: Tables, sources: dict[str, SourceSettings], folder: Path) -> list[JointConfig]:
    joints = [_joint(name, tables, sources, folder) for name in tables.joint]
    users = Counter(joint.source for joint in joints)
    return [replace(joint, shares_source=users[joint.source] > 1) for joint in joints]


def _joint(
    name: str, tables: Tables, sources: dict[str, SourceSettings], folder: Path
) -> JointConfig:
    settings = convert(tables.joint[name], JointSettings, f"joint.{name}")
    source = settings.source or (next(iter(sources)) if len(sources) == 1 else name)
    with about(f"joint.{name}"):
        if not name.strip() or not name.isprintable() or len(name) > 64:
            raise InputError("a joint's name must be 1 to 64 printable characters")
        if source not in sources:
            raise InputError(f"set `source` to one of {', '.join(sources)}")
        if settings.formerly != name and settings.formerly in tables.joint:
            raise InputError("`formerly` names a joint that is still configured: remove it")
        if settings.motion and settings.rpm:
            raise InputError("with `motion`, the controller gives the speed: remove `rpm`")
        if settings.motion and not (sources[source].reports_motion or tables.has_link_for(name)):
            raise InputError(
                "`motion` needs a way to hear the controller: add [mqtt] or [modbus] without "
                "`read_only`, or a [[digital_input.line]] with this joint's `rpm`"
            )
        if settings.machine and not (settings.rpm or settings.motion):
            raise InputError("`machine` needs the motor's speed: set `rpm` or `motion`")
        machine = load_machine(folder / settings.machine, "`machine`") if settings.machine else None
    return JointConfig(
        name,
        source,
        bundle=None if settings.bundle is None else folder / settings.bundle,
        channels=settings.channels,
        motion=settings.motion,
        rpm=settings.rpm,
        machine=machine,
        robot=settings.robot,
        formerly=settings.formerly,
    )
