"""What a bundle stores of a healthy joint."""

from typing import Annotated

import msgspec

from gearsift.edge.core.blocks import Condition
from gearsift.edge.core.settings import Positive
from gearsift.edge.core.versions import Record


class Learned(Record, frozen=True, kw_only=True):
    """The signatures of one class, or of a healthy joint at one speed. Arrays are float32."""

    rpm: float | None = None  # negative in reverse
    routine: int | None = None  # as in `Condition`
    windows: int
    threshold: Positive  # of the distance over all bands
    rise_threshold: Positive | None = None  # of one band's rise; None if nothing was held back
    drift_threshold: Positive | None = None  # of a rise pooled over windows, in spreads
    centres: bytes  # (count, bands)
    centre_rpm: tuple[float, ...] = ()  # for each, as a load slows the motor
    spread: bytes  # (bands,)
    directions: bytes  # (count, bands), along which the bands vary together
    lines: bytes | None = None  # float16, as in `Frames`: the most that its envelopes showed


class BaselineSpec(Record, frozen=True, kw_only=True):
    idle_rms: float
    conditions: Annotated[tuple[Learned, ...], msgspec.Meta(min_length=1)]
    steady_only: bool = False  # the motion kept changing, and no controller said how

    @property
    def only_rpm(self) -> float | None:
        """The speed at which it was learned, if there was just one."""
        speeds = {one.rpm for one in self.conditions}
        return speeds.pop() if len(speeds) == 1 else None

    def describe(self) -> str:
        return "; ".join(
            f"{one.windows} windows at {Condition(one.rpm, one.routine)}" for one in self.conditions
        )
