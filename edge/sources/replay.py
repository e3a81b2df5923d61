"""The source `type = "replay"`: a recording, played as if a sensor gave it."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec

from gearsift.edge.core.blocks import Block
from gearsift.edge.core.settings import Positive
from gearsift.edge.recordings import ReadOptions, open_recording
from gearsift.edge.sources.base import PlaybackSettings, Stream

_BLOCK_S = 0.1


class ReplaySettings(PlaybackSettings, frozen=True, kw_only=True):
    path: str
    repeat: Annotated[int, msgspec.Meta(ge=0)] = 1  # 0 never ends
    rate: Positive | None = None
    channels: tuple[str | int, ...] | None = None
    unit: str | None = None
    sensitivity: Positive | None = None  # mV/g

    @contextmanager
    def open(self, folder: Path) -> Iterator[Stream]:
        path = folder / self.path
        options = ReadOptions(self.rate, self.channels, self.unit, self.sensitivity)
        with open_recording(path, options) as recording:
            info = recording.info
        blocks = self._blocks(path, options, info.rate)
        try:
            yield Stream(info, blocks)
        finally:
            blocks.close()

    def _blocks(
        self, path: Path, options: ReadOptions, rate: float
    ) -> Generator[Block, None, None]:
        size = max(1, int(_BLOCK_S * rate))
        end_s = 0.0
        for _ in range(self.repeat) if self.repeat else itertools.count():
            pass_start_s = end_s
            after_gap = pass_start_s > 0  # a recording's end does not join up with its start
            with open_recording(path, options) as recording:
                for block in recording.blocks():
                    after_gap = after_gap or block.after_gap
                    for first in range(0, block.samples.shape[1], size):
                        samples = block.samples[:, first : first + size].copy()
                        start_s = pass_start_s + block.start_s + first / rate
                        yield Block(samples, start_s, after_gap)
                        end_s, after_gap = start_s + samples.shape[1] / rate, False
