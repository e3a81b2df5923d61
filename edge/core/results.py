"""What gearsift says about a window, a part and itself."""

from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

import msgspec

Verdict: TypeAlias = Literal["healthy", "fault", "unknown", "idle", "sensor-fault"]

# Of a joint or a recording, pooled over many windows. The first four are in order of gravity.
Grade: TypeAlias = Literal["good", "changed", "warning", "alarm", "not-judged"]
SensorFault: TypeAlias = Literal["stuck", "repeating", "no-vibration"]


class Band(msgspec.Struct, frozen=True):
    """A range of frequencies whose level differs from the healthy baseline's."""

    channel: str
    low_hz: int
    high_hz: int
    change_db: float

    def __str__(self) -> str:
        where = "channel " * self.channel.isdecimal() + self.channel
        return f"{self.change_db:+.0f} dB at {self.low_hz}-{self.high_hz} Hz on {where}"


Bands: TypeAlias = tuple[Band, ...]


def describe_bands(bands: Bands) -> str:
    return ", ".join(map(str, bands))


class Result(msgspec.Struct, gc=False):
    """One window's result, with the same fields as its line of JSON."""

    source: str | None
    start_s: float
    verdict: Verdict
    label: str | None = None  # the classifier's best class, whatever the verdict, if it ran
    confidence: float | None = None  # that class's probability
    type: str | None = None  # the label up to any slash
    type_confidence: float | None = None  # summed over that type's severities
    severity: str | None = None  # the label after the slash
    novelty: float | None = None  # distance from the healthy baseline, which is 1 at its threshold
    bands: Bands = ()  # past that threshold: what changed, the most telling first
    unlearned_speed: bool = False  # too far from all that was learned, so never `healthy`
    over_range: bool = False  # the window clipped, so it is never `healthy`
    condition: str | None = None  # the learned one that it was compared with
    drift: float | None = None  # in `run`: the latest pool's rise, which is damage from 1 on
    added_rms: float | None = None  # what the rises among `bands` add, in the bundle's unit
    muffled: bool = False  # only the low frequencies are left: a loose sensor
    time: datetime | None = None  # in `run`: when it was judged, in UTC
    bundle: str | None = None  # that bundle's id
    level_db: float | None = None  # past the threshold: its overall level, over the healthy one
    sensor_fault: SensorFault | None = None  # what is behind that verdict


class Line(msgspec.Struct, frozen=True, omit_defaults=True):
    n: int  # which harmonic it is, or stands beside
    hz: float
    db: float  # above the noise floor
    offset: int = 0  # of a sideband, in spacings


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A part whose impacts show in the signal."""

    part: str
    component: str
    hz: float  # as measured
    order: float  # per turn of the motor
    strength_db: float  # mean over the harmonics sought, a missing one counting 0
    channel: str
    band_hz: tuple[float, float]  # whose envelope shows it best
    harmonics: list[Line]
    sidebands: list[Line]
    sideband_hz: float | None
    alike: list[tuple[str, str]] = []  # components and parts that would give the same lines


class Check(NamedTuple):
    """One line of a self-test."""

    name: str
    passed: bool
    detail: str
