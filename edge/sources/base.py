"""The interface between a source of samples and the monitor."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.results import Check
from gearsift.edge.core.settings import Settings


@dataclass(frozen=True)
class Stream:
    """An open source."""

    info: SignalInfo
    # Each holds a tenth of a second or less, and comes as soon as its last sample has. A sensor's
    # never end: when it fails, or gives nothing for a few seconds, they raise SensorError.
    blocks: Iterator[Block]
    settling_s: float = 0.0  # how much of the start is unusable; the reader discards it


class SourceSettings(Settings, frozen=True, kw_only=True):
    """A source's table in the configuration file. Each type of source subclasses it."""

    simulated: ClassVar[bool] = False
    reports_motion: ClassVar[bool] = False  # in `Block.reports`, so that it needs no link

    def open(self, folder: Path) -> AbstractContextManager[Stream]:
        """Start delivering samples. Relative paths in the settings start at `folder`.

        Raises InputError for settings that can never work, and SensorError for a sensor that
        cannot be reached now.
        """
        raise NotImplementedError

    def check(self, folder: Path) -> list[Check]:
        """The checks that only this kind of sensor has, made while it is not open."""
        return []


class PlaybackSettings(SourceSettings, frozen=True, kw_only=True):
    """A source with no clock of its own: it yields at once, and the monitor sets the pace."""

    realtime: bool = True  # False runs as fast as the analysis can, and drops nothing
