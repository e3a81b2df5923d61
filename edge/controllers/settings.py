"""The `[digital_input]` table of the configuration file. docs/outputs.md explains every key."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from gearsift.edge.controllers.track import Track
from gearsift.edge.core.errors import InputError, about, needs_extra
from gearsift.edge.core.settings import Routine, Settings, Text

if TYPE_CHECKING:
    from gearsift.edge.controllers.digital_input import DigitalInput


class LineSettings(Settings, frozen=True, kw_only=True):
    """What one GPIO line means while it is active."""

    offset: Annotated[int, msgspec.Meta(ge=0, le=65_535)]
    joints: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None
    rpm: Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)] | None = None
    routine: Routine = 0
    inhibit: bool = False
    active_low: bool = False
    bias: Literal["pull-up", "pull-down"] | None = None

    def __post_init__(self) -> None:
        if self.inhibit and (self.rpm is not None or self.routine):
            raise InputError("a line with `inhibit` gives no speed: remove `rpm` and `routine`")
        if not self.inhibit and not (self.joints and self.rpm):
            raise InputError("a line needs `joints` and an `rpm` other than 0, or `inhibit = true`")


class DigitalInputSettings(Settings, frozen=True, kw_only=True):
    chip: Text = "/dev/gpiochip0"
    debounce_s: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.03
    line: Annotated[tuple[LineSettings, ...], msgspec.Meta(min_length=1, max_length=64)]

    def __post_init__(self) -> None:
        if not self.chip.isprintable():
            raise InputError("`chip` holds a control character: remove it")
        if len({line.offset for line in self.line}) < len(self.line):
            raise InputError("two lines have the same `offset`: list several `joints` in one")

    def open(self, tracks: Mapping[str, Track], folder: Path) -> "DigitalInput":
        with needs_extra("gpio", "[digital_input]"):
            from gearsift.edge.controllers.digital_input import DigitalInput

        with about("digital_input"):
            return DigitalInput(self, tracks, folder)
