"""The signal that a model takes."""

from typing import Annotated

import msgspec

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.limits import MAX_CHANNELS, MAX_WINDOW, MIN_WINDOW
from gearsift.edge.core.versions import Record

_Positive = Annotated[float, msgspec.Meta(gt=0)]


class SignalSpec(Record, frozen=True, kw_only=True):
    """The signal that a model was trained on, and so must be given."""

    rate: _Positive  # Hz
    band_hz: _Positive  # the highest frequency that the model relies on
    unit: str | None
    channels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_CHANNELS)]
    window: Annotated[int, msgspec.Meta(ge=MIN_WINDOW, le=MAX_WINDOW)]  # samples

    @property
    def window_s(self) -> float:
        return self.window / self.rate

    def turns_per_sample(self, rpm: Float64 | None) -> Float64 | None:
        return None if rpm is None else abs(rpm) / (60 * self.rate)
