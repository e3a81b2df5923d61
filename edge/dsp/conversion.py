"""Check a signal against the one that a model was trained on, and work out the conversion."""

import math
from dataclasses import dataclass

from gearsift.edge.core import units
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.limits import MAX_RATE_RATIO
from gearsift.edge.core.signal import SignalSpec

_SAME_RATE = 1e-4  # relative; closer than two converters' clocks agree
_PASSED_SHARE = 0.47  # of a rate; above it, the recorder's filter and the resampler's both cut
_NEARLY = 0.9  # a sensor's filter rolls off gently, and moves with its clock by a few percent


@dataclass(frozen=True)
class Conversion:
    """How to turn one signal into what a model expects."""

    rate: float  # Hz, before conversion
    resample: bool
    channels: list[int]  # the signal's channel for each of the model's
    gain: float
    full_scales: tuple[float, ...] | None  # in the model's order and unit
    notices: list[str]  # what was assumed or done, for the user to hear of


def match(info: SignalInfo, spec: SignalSpec, *, keep_order: bool = False) -> Conversion:
    """Raise InputError unless the conversion is known.

    Channels that bear the model's names are put in the model's order, unless the user chose an
    order (`keep_order`).
    """
    if len(info.names) != len(spec.channels):
        remedy = "choose with --channel" if len(info.names) > len(spec.channels) else None
        raise InputError(
            f"it has {_listed(info.names)} but the model takes {_listed(spec.channels)}: "
            f"{remedy or 'record the same axes, or train on fewer with --channel'}"
        )
    if info.rate < (slowest := math.ceil(spec.band_hz / _PASSED_SHARE)):
        raise InputError(
            f"its rate of {info.rate:g} Hz is too slow to hold the model's band, which reaches "
            f"{spec.band_hz:g} Hz: record at {slowest} Hz or more, or train at this rate"
        )
    if info.bandwidth_hz is not None and info.bandwidth_hz < _NEARLY * spec.band_hz:
        raise InputError(
            f"the sensor's bandwidth of {info.bandwidth_hz:g} Hz cannot hold the model's band, "
            f"which reaches {spec.band_hz:g} Hz: use a faster sensor, or train on its recordings"
        )
    if info.rate > MAX_RATE_RATIO * spec.rate:
        raise InputError(
            f"its rate of {info.rate:g} Hz is over {MAX_RATE_RATIO} times the model's "
            f"{spec.rate:g} Hz: check --rate"
        )

    notices = []
    resample = abs(info.rate / spec.rate - 1) > _SAME_RATE
    if resample:
        notices.append(f"resampled from {info.rate:g} to {spec.rate:g} Hz")

    channels = list(range(len(info.names)))
    if not keep_order:
        channels = _by_name(info.names, spec.channels, notices) or channels

    gain = 1.0
    if info.unit and spec.unit:
        gain = units.factor(info.unit, spec.unit)
    elif spec.unit:
        notices.append(f"no unit given, so taken to be the model's, {spec.unit} (see --unit)")
    elif info.unit:
        notices.append(f"the model's training data gave no unit, so taken to be {info.unit} too")

    scales = info.only(channels).full_scales
    scales = scales and tuple(scale * gain for scale in scales)
    return Conversion(info.rate, resample, channels, gain, scales, notices)


def _by_name(
    given: tuple[str, ...], wanted: tuple[str, ...], notices: list[str]
) -> list[int] | None:
    """Where each wanted channel is, if the names tell. Numbers are positions, not names."""
    ours, theirs = ([name.strip().casefold() for name in names] for names in (wanted, given))
    if ours == theirs or any(map(str.isdecimal, [*ours, *theirs])):
        return None
    if len(set(ours)) == len(ours) and set(ours) == set(theirs):
        return [theirs.index(name) for name in ours]
    if any(name in ours and name != own for name, own in zip(theirs, ours, strict=True)):
        raise InputError(
            f"its channels ({', '.join(given)}) are not the model's ({', '.join(wanted)}): "
            "give them in the model's order with --channel"
        )
    if len(ours) > 1:
        notices.append(f"channels {', '.join(given)} taken as {', '.join(wanted)} (see --channel)")
    return None


def _listed(names: tuple[str, ...]) -> str:
    return f"{len(names)} channel{'s' * (len(names) != 1)} ({', '.join(names)})"
