"""The source `type = "simulator"` of `gearsift run`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

from gearsift.edge.core.blocks import SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.sources.base import PlaybackSettings, Stream
from gearsift.train.simulator.choices import AXES, HEALTHY, RATE, RPM, SEED, Quantity, faults_of
from gearsift.train.simulator.rig import UNIT, Rig

_LONGEST_S = 10**9
_SECONDS = Quantity("seconds", 0.001, _LONGEST_S)
_FAULT_AFTER_S = Quantity("fault_after_s", 0, _LONGEST_S)


class SimulatorSettings(PlaybackSettings, frozen=True, kw_only=True):
    """A gearbox of the same design as those that `gearsift simulate` records, but none of them."""

    simulated: ClassVar[bool] = True

    rate: float = RATE.default  # Hz
    axes: int = AXES.default
    rpm: float = RPM.default
    seed: int = SEED.default
    seconds: float | None = None  # None never ends
    fault: str | None = None  # a label; None stays healthy
    fault_after_s: float = 0.0

    def __post_init__(self) -> None:
        for quantity in (RATE, AXES, RPM, SEED, _SECONDS, _FAULT_AFTER_S):
            if (value := getattr(self, quantity.name)) is not None:
                quantity.check(value)
        if self.fault is not None:
            faults_of(self.fault)
        elif self.fault_after_s:
            raise InputError('fault_after_s is set but fault is not: add one, as fault = "chipped"')
        if self.seconds is not None and self.fault_after_s >= self.seconds:
            raise InputError("the stream would end before its fault: raise seconds")

    def open(self, folder: Path) -> AbstractContextManager[Stream]:
        rig = Rig(seed=self.seed, rate=self.rate, axes=self.axes, rpm=self.rpm)
        info = SignalInfo(float(self.rate), UNIT, ("x", "y", "z")[: self.axes])
        blocks = rig.run(self.fault or HEALTHY, self.seconds, self.fault_after_s)
        return nullcontext(Stream(info, blocks))
