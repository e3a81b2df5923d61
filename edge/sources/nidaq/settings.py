"""The source's table in the configuration file. docs/ni-daq.md explains every key."""

import re
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from gearsift.edge.core.errors import InputError, needs_extra
from gearsift.edge.core.results import Check
from gearsift.edge.core.settings import Name, Positive
from gearsift.edge.sources.base import SourceSettings, Stream
from gearsift.edge.sources.nidaq.channels import MAX_INPUTS, AnalogInput, expand, spread

_SERVER = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?", re.ASCII)
_SERVER_PORT = 31_763  # as NI ships it
_IEPE_SETTLING_S = 5.0  # the sensor's bias, through a coupling capacitor with a 0.5 Hz corner
_VOLTAGE_SETTLING_S = 0.1

_Input = Literal["iepe", "voltage"]
_Sensitivity = Annotated[float, Meta(ge=0.01, le=100_000)]  # mV/g
_Volts = Annotated[float, Meta(ge=-60, le=60)]


class NidaqSettings(SourceSettings, frozen=True, kw_only=True):
    channels: str | Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_INPUTS)]
    sensitivity: _Sensitivity | tuple[_Sensitivity, ...]
    rate: Annotated[float, Meta(ge=100, le=1e6)] = 25_600.0  # Hz
    names: tuple[Name, ...] | None = None
    server: str | None = None  # None uses this machine's driver
    input: _Input | tuple[_Input, ...] = "iepe"
    zero_g_v: _Volts | tuple[_Volts, ...] | None = None
    range_g: Positive | tuple[Positive, ...] | None = None
    range_v: Annotated[float, Meta(ge=0.01, le=60)] = 5.0
    excitation_ma: Annotated[float, Meta(gt=0, le=20)] = 2.0
    terminal: Literal["default", "diff", "pseudo_diff", "rse", "nrse"] = "default"
    bandwidth_hz: Positive | None = None
    settling_s: Annotated[float, Meta(ge=0, le=120)] | None = None
    timeout_s: Annotated[float, Meta(ge=0.5, le=60)] = 3.0

    def __post_init__(self) -> None:
        self.inputs()
        self.address()

    def open(self, folder: Path) -> AbstractContextManager[Stream]:
        with needs_extra("nidaq", "an NI-DAQmx source"):
            from gearsift.edge.sources.nidaq.acquisition import open_stream
        return open_stream(self)

    def check(self, folder: Path) -> list[Check]:
        with needs_extra("nidaq", "an NI-DAQmx source"):
            from gearsift.edge.sources.nidaq.checks import check_sensors
        return check_sensors(self)

    def inputs(self) -> list[AnalogInput]:
        """The channels, in the order of a block's rows."""
        texts = (self.channels,) if isinstance(self.channels, str) else self.channels
        entries = [expand(text) for text in texts]
        sizes = [len(entry) for entry in entries]
        physical = [name for entry in entries for name in entry]
        if len(physical) > MAX_INPUTS:
            raise InputError(f"`channels` names over {MAX_INPUTS} inputs: name fewer")
        names = physical if self.names is None else self.names
        if len(names) != len(physical):
            raise InputError(
                f"`names` has {len(names)} names for {len(physical)} channels: give one for each"
            )
        for key, values in (("channels", physical), ("names", names)):
            value, count = Counter(value.casefold() for value in values).most_common(1)[0]
            if count > 1:
                raise InputError(f"`{key}` holds {value!r} more than once: remove the repeat")

        kinds: list[str] = spread("input", self.input, sizes)
        if "voltage" in kinds and self.zero_g_v is None:
            raise InputError("a voltage input needs `zero_g_v`: give the sensor's output at 0 g")
        columns = (
            spread("sensitivity", self.sensitivity, sizes),
            spread("zero_g_v", 0.0 if self.zero_g_v is None else self.zero_g_v, sizes),
            spread("range_g", float("inf") if self.range_g is None else self.range_g, sizes),
        )
        return [self._channel(*row) for row in zip(physical, names, kinds, *columns, strict=True)]

    def address(self) -> str | None:
        """The gRPC server's host and port."""
        if self.server is None:
            return None
        parts = _SERVER.fullmatch(self.server)
        if parts is None or not 0 < int(parts[2] or _SERVER_PORT) < 2**16:
            raise InputError(f'`server` is {self.server!r}: write "HOST" or "HOST:PORT"')
        return f"{parts[1]}:{parts[2] or _SERVER_PORT}"

    def settling(self) -> float:
        """Seconds from the start until the signal is usable."""
        if self.settling_s is not None:
            return self.settling_s
        iepe = any(channel.iepe for channel in self.inputs())
        return _IEPE_SETTLING_S if iepe else _VOLTAGE_SETTLING_S

    def _channel(
        self, physical: str, name: str, kind: str, mv_per_g: float, zero_g_v: float, range_g: float
    ) -> AnalogInput:
        if kind == "iepe" and zero_g_v:
            raise InputError(
                f"`zero_g_v` is set for {physical}, an IEPE input, whose current would harm an "
                'analog part: set input = "voltage", or give this channel 0'
            )
        headroom_v = self.range_v - abs(zero_g_v)
        if headroom_v <= 0:
            raise InputError(f"`zero_g_v` lies outside ±{self.range_v:g} V: raise `range_v`")
        volts_per_g = mv_per_g / 1000
        full_scale = min(range_g, headroom_v / volts_per_g)
        return AnalogInput(physical, name, kind == "iepe", volts_per_g, zero_g_v, full_scale)
