"""How samples travel from a file or a sensor to the windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from gearsift.edge.core.arrays import Float64

_SAME_SPEED = 0.02  # relative


@dataclass(frozen=True)
class SignalInfo:
    """What a stream of blocks holds."""

    rate: float  # Hz
    unit: str | None  # as spelled in `units`; None if unknown
    names: tuple[str, ...]  # one per channel
    # In `unit`: the size at which the converter clips, for all channels or for each, if known.
    full_scale: float | tuple[float, ...] | None = None
    bandwidth_hz: float | None = None  # the sensor's own, where it is below half the rate
    joints: tuple[int, ...] | None = None  # for each channel, if its blocks carry motion reports

    @property
    def full_scales(self) -> tuple[float, ...] | None:
        """One for each channel."""
        if self.full_scale is None or isinstance(self.full_scale, tuple):
            return self.full_scale
        return (self.full_scale,) * len(self.names)

    def only(self, channels: Sequence[int]) -> Self:
        names, scales = tuple(self.names[index] for index in channels), self.full_scales
        scales = scales and tuple(scales[index] for index in channels)
        joints = self.joints and tuple(self.joints[index] for index in channels)
        return replace(self, names=names, full_scale=scales, joints=joints)


def same_speed(one: float | None, other: float | None) -> bool:
    """In rpm. An unstated speed counts as 0."""
    return math.isclose(one or 0, other or 0, rel_tol=_SAME_SPEED)


class Condition(NamedTuple):
    """An operating condition: a way of running for which a joint has a baseline of its own."""

    rpm: float | None = None  # the motor's, signed
    routine: int | None = None  # None unless the controller reported it; 0 if that named none

    def is_same(self, other: "Condition") -> bool:
        return same_speed(self.rpm, other.rpm) and self.routine == other.routine

    def __str__(self) -> str:
        speed = f"{self.rpm:g} rpm" if self.rpm else "unstated speeds"
        return f"routine {self.routine}, {speed}" if self.routine else speed


@dataclass(frozen=True)
class MotionReport:
    """What the robot's controller says of one joint."""

    at_s: float  # on the same time line as `Block.start_s`
    rpm: float  # the motor's, signed; 0 means that it is not at constant speed
    routine: int = 0
    inhibit: bool = False  # welding or an emergency stop: the signal says nothing of the gearbox
    valid_s: float = math.inf  # it may expire sooner than the configured timeout
    joint: int = 0  # in a block: as in `SignalInfo.joints`


@dataclass(frozen=True)
class Block:
    """Consecutive, finite samples. The receiver owns the array."""

    samples: Float64  # (channels, n)
    start_s: float  # of the first sample: since the stream began, or on the gateway's clock
    after_gap: bool = False  # samples were lost between the previous block and this one
    lost: int = 0  # how many were lost, per channel, as far as the source can tell
    rate: float | None = None  # Hz as now measured, from a sensor whose clock drifts
    reports: tuple[MotionReport, ...] = ()  # that came during these samples, oldest first

    def seconds(self, info: SignalInfo) -> float:
        """How long it lasts, at the measured rate if there is one."""
        return int(self.samples.shape[1]) / (self.rate or info.rate)
