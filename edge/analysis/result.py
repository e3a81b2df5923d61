"""What `gearsift inspect --json` prints. docs/inspect.md explains each key."""

import msgspec

from gearsift.edge.core.results import Finding


class Peak(msgspec.Struct, frozen=True):
    hz: float
    amplitude: float


class Mode(msgspec.Struct, frozen=True):
    hz: float  # its power's centroid
    energy_share: float
    kurtosis: float


class Channel(msgspec.Struct, frozen=True, kw_only=True):
    """Levels are about the mean. A flat channel has nothing else."""

    name: str
    unit: str | None
    mean: float
    rms: float
    peak: float
    crest_factor: float | None = None
    kurtosis: float | None = None  # 3 for Gaussian noise
    velocity_rms_mm_s: float | None = None
    peaks: list[Peak] = []
    envelope_band_hz: tuple[float, float] | None = None
    envelope_peaks: list[Peak] = []
    emd: list[Mode] = []
    vmd: list[Mode] = []


class Frequency(msgspec.Struct, frozen=True):
    component: str
    part: str
    order: float
    hz: float | None


class Inspection(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    rate: float
    samples: int  # per channel
    gaps: int
    examined_s: tuple[float, float]  # the stretch behind everything but the levels
    given_rpm: float | None
    rpm: float | None  # refined, if `speed_confirmed`
    speed_confirmed: bool
    turns: float | None  # of the motor, in that stretch
    channels: list[Channel]
    frequencies: list[Frequency]
    searched: list[tuple[str, str]]  # the components and parts that could be judged
    findings: list[Finding]
    notes: list[str]
