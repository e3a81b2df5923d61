"""The source `type = "iio"`. docs/adxl.md lists the keys."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.core.results import Check
from gearsift.edge.sources.accelerometer import Accelerometer, AccelerometerSettings, survey
from gearsift.edge.sources.base import Stream
from gearsift.edge.sources.iio import scans, sysfs
from gearsift.edge.sources.iio.buffer import claimed
from gearsift.edge.sources.iio.losses import TIMESTAMP
from gearsift.edge.sources.iio.sysfs import Device

_Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]

_G = 9.80665  # m/s2
_LEAST_RATE = 50
_WIDE_G = 8
_ROUNDING = 0.95  # a range of 8 g may work out a little under that
# This driver keeps the chip at 256 counts per g, yet reports a scale that follows the range.
# Where it offers no ranges, it leaves the chip at 2 g.
_ADXL345, _ADXL345_COUNTS_PER_G, _ADXL345_FIXED_G = "adxl345", 256, 2
_BANDWIDTH_SHARES = {"adxl355": 1 / 4, "adxl357": 1 / 4, "adxl359": 1 / 4}

log = logging.getLogger(__name__)


class IioSettings(AccelerometerSettings, frozen=True, kw_only=True):
    device: _Text
    node: _Text | None = None  # by default /dev/iio:deviceN
    trigger: _Text | None = None
    timestamps: bool = True

    @contextmanager
    def open(self, folder: Path) -> Iterator[Stream]:
        with self._open(folder) as (_, stream):
            yield stream

    def check(self, folder: Path) -> list[Check]:
        """IIO has no common way to start a chip's own self-test."""
        checks: list[Check] = []
        try:
            with self._open(folder) as (sensor, stream):
                checks.append(Check("identity", True, f"{sensor.name} delivers samples"))
                checks += survey(stream, sensor.nominal.rate)
        except (InputError, SensorError) as error:
            checks.append(Check("sensor" if checks else "identity", False, str(error)))
        return checks

    @contextmanager
    def _open(self, folder: Path) -> Iterator[tuple[Accelerometer, Stream]]:
        device = sysfs.find(self.device, folder)
        offered = scans.channels(device)
        axes = [channel for axis in "xyz" if (channel := f"in_accel_{axis}") in offered]
        if not axes:
            raise InputError(
                f"{device} has no buffer of accelerations: choose another `device`, or give this "
                "one its interrupt line in the device tree"
            )
        with claimed(device, folder / (self.node or f"/dev/{device.path.name}")) as buffer:
            triggered = self._set_trigger(device)
            # With a FIFO in place of a trigger, timestamps are only the driver's guesses.
            stamped = self.timestamps and triggered and device.first("current_timestamp_clock")
            if stamped:
                device.set("current_timestamp_clock", "monotonic")
            wanted = [*axes, TIMESTAMP] if stamped else axes
            for channel in sorted(offered, key=wanted.__contains__):  # switch off before on
                device.set(f"scan_elements/{channel}_en", int(channel in wanted))
            layout = scans.read_layout(device)
            sensor = self._set_up(device, layout, axes)
            yield sensor, sensor.stream(buffer.start(layout, sensor.nominal.rate))

    def _set_trigger(self, device: Device) -> bool:
        """Whether the device now has one."""
        attribute = "trigger/current_trigger"
        if device.first(attribute) and (self.trigger or not device.get(attribute)):
            own = f"{device.name}-dev{device.path.name.removeprefix('iio:device')}"
            device.set(attribute, self.trigger or own)
        if self.trigger and device.get(attribute) != self.trigger:
            raise InputError(
                f"{device} does not take the trigger {self.trigger}: correct `trigger`"
            )
        return bool(device.get(attribute))

    def _set_up(self, device: Device, layout: scans.ScanLayout, axes: list[str]) -> Accelerometer:
        rate = self._set_rate(device, axes[0])
        largest = 2 ** (layout.fields[axes[0]].bits - 1) - 1  # counts, from the middle
        self._set_range(device, axes, largest)
        counts_per_g = np.array([[self._counts_per_g(device, axis)] for axis in axes])
        offsets = np.array([[float(device.get(_own(device, a, "offset")) or 0)] for a in axes])

        full_scale = largest / float(counts_per_g.max())
        if device.name == _ADXL345 and not device.choices("in_accel_scale"):
            full_scale = _ADXL345_FIXED_G
        if full_scale < _ROUNDING * (self.range_g or 0):
            raise InputError(f"{device} reaches only {full_scale:.3g} g: lower `range_g`")
        if full_scale < _ROUNDING * _WIDE_G and not self.range_g:
            log.warning("%s reaches only %.3g g, so strong vibration will clip", device, full_scale)

        def decode(data: bytes) -> Float64:
            counts = np.array([layout.values(data, axis) for axis in axes], np.float64)
            in_g: Float64 = (counts + offsets) / counts_per_g
            return in_g

        names = tuple(axis[-1] for axis in axes)
        info = SignalInfo(rate, "g", names, full_scale, self._bandwidth_hz(device, axes[0], rate))
        return Accelerometer(str(device), info, self.clock_tolerance, decode)

    def _set_rate(self, device: Device, axis: str) -> float:
        attribute = _own(device, axis, "sampling_frequency")
        if attribute is None:
            if self.rate is None:
                raise InputError(f"{device} does not state its rate: set `rate` to its trigger's")
            return self.rate
        choices = _choices(device, attribute, "sampling_frequency")
        fitting = [c for c in choices if math.isclose(float(c), self.rate or 0, rel_tol=1e-3)]
        if self.rate and choices and not fitting:
            listed = ", ".join(f"{float(c):g}" for c in choices if float(c) >= _LEAST_RATE)
            raise InputError(
                f"{device} has no rate of {self.rate:g}: set `rate` to one of {listed}"
            )
        if choices:
            device.set(attribute, (fitting or choices)[-1])
        elif self.rate:
            device.set(attribute, f"{self.rate:g}")
        rate = float(device.get(attribute))  # the driver may have rounded it
        if rate < _LEAST_RATE:
            raise InputError(f"{device} runs at {rate:g} Hz: set `rate` to {_LEAST_RATE} or more")
        return rate

    def _set_range(self, device: Device, axes: list[str], largest: int) -> None:
        """The narrowest that holds `range_g`; by default the widest."""
        least = _ROUNDING * self.range_g if self.range_g and device.name != _ADXL345 else math.inf
        for attribute in filter(None, {_own(device, axis, "scale") for axis in axes}):
            if choices := _choices(device, attribute, "scale"):
                wide = (scale for scale in choices if largest * float(scale) / _G >= least)
                device.set(attribute, next(wide, choices[-1]))

    def _counts_per_g(self, device: Device, axis: str) -> float:
        if self.counts_per_g:
            return self.counts_per_g
        if device.name == _ADXL345:
            return _ADXL345_COUNTS_PER_G
        if scale := float(device.get(_own(device, axis, "scale")) or 0):
            return _G / scale
        raise InputError(f"{device} does not state its scale: set `counts_per_g`")

    def _bandwidth_hz(self, device: Device, axis: str, rate: float) -> float:
        corner_hz = float(device.get(_own(device, axis, "filter_low_pass_3db_frequency")) or 0)
        usual_hz = rate * _BANDWIDTH_SHARES.get(device.name, 1 / 2)
        return self.bandwidth_hz or min(corner_hz or usual_hz, rate / 2)


def _own(device: Device, axis: str, attribute: str) -> str | None:
    """A driver offers an attribute for each axis, for all axes or for the whole device."""
    return device.first(f"{axis}_{attribute}", f"in_accel_{attribute}", attribute)


def _choices(device: Device, own: str, attribute: str) -> list[str]:
    """The list of choices may be shared more widely than the attribute itself."""
    return (
        device.choices(own) or device.choices(f"in_accel_{attribute}") or device.choices(attribute)
    )
