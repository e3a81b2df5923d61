"""The sources `type = "adxl345"`, `"adxl355"` and `"adxl357"`. docs/adxl.md lists the keys."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.core.results import Check
from gearsift.edge.sources.accelerometer import (
    Accelerometer,
    AccelerometerSettings,
    mean_g,
    survey,
    take,
)
from gearsift.edge.sources.adxl import chips
from gearsift.edge.sources.adxl.process import draining
from gearsift.edge.sources.base import Stream

_Device = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
_Limits = tuple[float, float]
_AxisLimits = tuple[_Limits, _Limits, _Limits]

_AXES = ("x", "y", "z")
_STEPS = 6  # of rate; the lower ones are of no use for vibration
_I2C_HZ = 400_000
_I2C_CYCLES_A_SAMPLE = 500  # the ADXL345's data sheet allows 800 Hz at 400 kHz
_SPI_CYCLES_A_SAMPLE = 250  # keeps the bus under a third busy
_SELF_TEST_TOP_RATE = 1000  # the ADXL345's limits do not hold at 1600 Hz
_SELF_TEST_S = 0.2


class AdxlSettings(AccelerometerSettings, frozen=True, kw_only=True):
    spi: _Device | None = None
    i2c: _Device | None = None
    address: Annotated[int, msgspec.Meta(ge=0x08, le=0x77)] | None = None
    bus_hz: Annotated[int, msgspec.Meta(ge=50_000, le=50_000_000)] | None = None
    enforce_bus_limits: bool = True
    self_test_g: _AxisLimits | None = None

    model: ClassVar[str]
    chip: ClassVar[type[chips.Chip]]
    ranges_g: ClassVar[tuple[int, ...]]
    default_range_g: ClassVar[int]
    default_address: ClassVar[int]
    top_spi_hz: ClassVar[int]
    bandwidth_share: ClassVar[float]  # of the rate

    def __post_init__(self) -> None:
        if (self.spi is None) == (self.i2c is None):
            raise InputError('set one of `spi` and `i2c`, such as spi = "/dev/spidev0.0"')
        if self.spi and self.address is not None:
            raise InputError("`address` is for I2C: remove it")
        if self.range_g not in (None, *self.ranges_g):
            raise InputError(f"set `range_g` to one of {_listed(self.ranges_g)}")
        if self.rate not in (None, *self._rates):
            raise InputError(f"set `rate` to one of {_listed(self._rates)}")
        if self.self_test_g and not all(0 <= low < high for low, high in self.self_test_g):
            raise InputError("give `self_test_g` as [least, most] for each axis, without signs")
        if self.spi and self.enforce_bus_limits and self._bus_hz > self.top_spi_hz:
            raise InputError(f"lower `bus_hz` to the {self.model}'s limit, {self.top_spi_hz}")
        if not self._carries(self._rate):
            raise InputError(
                f"{'SPI' if self.spi else 'I2C'} at {self._bus_hz} Hz cannot carry {self._rate:g} "
                f"samples a second: lower `rate`, or use {'a' if self.spi else 'SPI or a'} faster "
                "bus and set `bus_hz`"
            )

    def open(self, folder: Path) -> AbstractContextManager[Stream]:
        return self._open(folder, self._rate, self.range_g or self.default_range_g)

    def check(self, folder: Path) -> list[Check]:
        checks: list[Check] = []
        try:
            with self.open(folder) as stream:
                checks.append(Check("identity", True, f"{self._name} answers with its ID"))
                checks += survey(stream, self._rate)
            checks.append(self._self_test(folder))
        except (InputError, SensorError) as error:
            checks.append(Check("sensor" if checks else "identity", False, str(error)))
        return checks

    @contextmanager
    def _open(
        self, folder: Path, rate: float, range_g: float, force: int = chips.FORCE_NONE
    ) -> Iterator[Stream]:
        largest, counts_per_g = self._scale(range_g)
        if self.counts_per_g:
            counts_per_g = np.full(3, self.counts_per_g)
        info = SignalInfo(
            rate,
            "g",
            _AXES,
            full_scale=largest / float(counts_per_g.max()),
            bandwidth_hz=self.bandwidth_hz or rate * self.bandwidth_share,
        )
        sensor = Accelerometer(
            self._name,
            info,
            self.clock_tolerance,
            lambda data: (self._counts(data) / counts_per_g).T,
        )
        bus = ["spi" if self.spi else "i2c", folder / self._device, self._address, self._bus_hz]
        steps = [self._rates.index(rate), self.ranges_g.index(int(range_g)), force]
        with draining(self._name, [self.chip.__name__, *bus, *steps]) as batches:
            yield sensor.stream(batches)

    def _self_test(self, folder: Path) -> Check:
        """An electrostatic force moves the proof mass, and the output must follow."""
        rate = max(rate for rate in self._rates if rate <= min(self._rate, _SELF_TEST_TOP_RATE))
        nominal = msgspec.structs.replace(self, counts_per_g=None)  # that is for another range
        means = []
        for force in (chips.FORCE_OFF, chips.FORCE_ON):
            with nominal._open(folder, rate, self.ranges_g[-1], force) as stream:
                means.append(mean_g(take(stream, _SELF_TEST_S)))
        shifts = np.abs(means[1] - means[0])
        limits = self.self_test_g or self._self_test_limits()
        parts, passed = [], True
        for axis, shift, (low, high) in zip(_AXES, shifts, limits, strict=True):
            parts.append(f"{axis} moves {shift:.2f} g")
            if not low <= shift <= high:
                parts[-1] += f" (not {low:.2f} to {high:.2f})"
                passed = False
        remedy = "" if passed else ": if the robot stood still, replace the sensor"
        return Check("self-test", passed, ", ".join(parts) + remedy)

    @property
    def _device(self) -> str:
        return self.spi or self.i2c or ""

    @property
    def _address(self) -> int:
        return self.address or self.default_address

    @property
    def _name(self) -> str:
        where = f" at 0x{self._address:02x}" if self.i2c else ""
        return f"the {self.model} on {self._device}{where}"

    @property
    def _bus_hz(self) -> int:
        return self.bus_hz or (_I2C_HZ if self.i2c else self.top_spi_hz)

    @property
    def _rates(self) -> tuple[float, ...]:
        return tuple(self.chip.top_rate / 2**step for step in range(_STEPS))

    @property
    def _rate(self) -> float:
        return self.rate or next(filter(self._carries, self._rates), self._rates[-1])

    def _carries(self, rate: float) -> bool:
        least_hz = self._least_spi_hz(rate) if self.spi else rate * _I2C_CYCLES_A_SAMPLE
        return self._bus_hz >= least_hz or not self.enforce_bus_limits

    def _least_spi_hz(self, rate: float) -> float:
        return rate * _SPI_CYCLES_A_SAMPLE

    def _scale(self, range_g: float) -> tuple[int, Float64]:
        """The largest count, and each axis's counts per g."""
        raise NotImplementedError

    def _counts(self, data: bytes) -> Float64:
        """(n, 3), from samples as `chip` pops them."""
        raise NotImplementedError

    def _self_test_limits(self) -> _AxisLimits:
        raise NotImplementedError


class Adxl345Settings(AdxlSettings, frozen=True, kw_only=True):
    supply_v: Annotated[float, msgspec.Meta(ge=2.0, le=3.6)] = 3.3

    model = "ADXL345"
    chip = chips.Adxl345
    ranges_g = (2, 4, 8, 16)
    default_range_g = 16  # a narrower range has no finer steps
    default_address = 0x53
    top_spi_hz = 5_000_000
    bandwidth_share = 1 / 2

    def _least_spi_hz(self, rate: float) -> float:
        return 2_000_000 if rate >= 1600 else super()._least_spi_hz(rate)

    def _scale(self, range_g: float) -> tuple[int, Float64]:
        sideways = self._at_supply(256, 265)
        return int(range_g) * 256 - 1, np.array([sideways, sideways, 256])

    def _counts(self, data: bytes) -> Float64:
        return np.frombuffer(data, "<i2").reshape(-1, 4)[:, :3].astype(np.float64)

    def _self_test_limits(self) -> _AxisLimits:
        sideways = self._at_supply(1, 1.77) / self._at_supply(256, 265)
        upward = self._at_supply(1, 1.47) / 256
        x_and_y = (50 * sideways, 540 * sideways)
        return x_and_y, x_and_y, (75 * upward, 875 * upward)

    def _at_supply(self, at_2v5: float, at_3v3: float) -> float:
        return at_2v5 + (at_3v3 - at_2v5) * (self.supply_v - 2.5) / (3.3 - 2.5)


class Adxl355Settings(AdxlSettings, frozen=True, kw_only=True):
    model = "ADXL355"
    chip = chips.Adxl355
    ranges_g = (2, 4, 8)
    default_range_g = 8
    default_address = 0x1D
    top_spi_hz = 10_000_000
    bandwidth_share = 1 / 4

    def _scale(self, range_g: float) -> tuple[int, Float64]:
        return 2**19 - 1, np.full(3, 512_000 / range_g)

    def _counts(self, data: bytes) -> Float64:
        words = np.zeros((len(data) // 3, 4), np.uint8)
        words[:, :3] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return np.asarray(words.view(">i4") >> 12, np.float64).reshape(-1, 3)

    def _self_test_limits(self) -> _AxisLimits:
        return (0.1, 0.6), (0.1, 0.6), (0.5, 3.0)


class Adxl357Settings(Adxl355Settings, frozen=True, kw_only=True):
    model = "ADXL357"
    ranges_g = (10, 20, 40)
    default_range_g = 20

    def _self_test_limits(self) -> _AxisLimits:
        # Not the maker's limits, which are unconfirmed: these only show that each axis responds.
        return (0.02, 10.0), (0.02, 10.0), (0.1, 10.0)


def _listed(values: tuple[float, ...]) -> str:
    return ", ".join(f"{value:g}" for value in values)
