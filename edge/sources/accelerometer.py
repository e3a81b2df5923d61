"""What the ADXL and IIO sources share: from timed batches to blocks, and their common checks."""

import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import SensorError
from gearsift.edge.core.results import Check
from gearsift.edge.core.settings import Positive
from gearsift.edge.sources.base import SourceSettings, Stream
from gearsift.edge.sources.clock import Batch

_BLOCK_S = 0.1
_SLEW = 0.1  # the share of its distance from real time that `start_s` makes up in each block
_GRAVITY_G = (0.7, 1.3)  # an ADXL345's zero can be a quarter of a g off
_GRAVITY_IN_MOTION_G = (0.4, 2.5)
_GRAVITY_SPAN_S = 2.0
_SURVEY_S = 0.5

log = logging.getLogger(__name__)


class AccelerometerSettings(SourceSettings, frozen=True, kw_only=True):
    rate: Annotated[float, msgspec.Meta(ge=50, le=100_000)] | None = None  # by default the highest
    range_g: Positive | None = None
    bandwidth_hz: Positive | None = None
    counts_per_g: Annotated[float, msgspec.Meta(ge=0.1, le=1e9)] | None = None
    clock_tolerance: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.1


@dataclass(frozen=True)
class Accelerometer:
    """A configured sensor, as far as its stream is concerned."""

    name: str  # for messages
    nominal: SignalInfo
    clock_tolerance: float
    decode: Callable[[bytes], Float64]  # to (channels, n) in g

    def stream(self, batches: Iterator[Batch]) -> Stream:
        """Wait for the first batch, which brings the measured rate."""
        first = next(batches)
        self._check_rate(first.rate)
        blocks = self._blocks(itertools.chain([first], batches), first.first_s)
        return Stream(replace(self.nominal, rate=first.rate), self._watch_gravity(blocks))

    def _blocks(self, batches: Iterator[Batch], origin_s: float) -> Iterator[Block]:
        start_s = 0.0
        for batch in batches:
            rate = batch.rate
            self._check_rate(rate)
            missing = (batch.first_s - origin_s - start_s) * rate
            lost = max(1, round(missing)) if batch.after_gap and start_s > 0 else 0
            start_s += (lost or min(max(_SLEW * missing, -0.5), 0.5)) / rate
            samples = self.decode(batch.data)
            size = int(_BLOCK_S * rate)
            for first in range(0, samples.shape[1], size):
                part = samples[:, first : first + size].copy()
                yield Block(part, start_s, lost > 0, lost, rate)
                start_s, lost = start_s + part.shape[1] / rate, 0

    def _check_rate(self, rate: float) -> None:
        if abs(rate / self.nominal.rate - 1) > self.clock_tolerance:
            raise SensorError(
                f"{self.name} gives {rate:.0f} samples a second, not {self.nominal.rate:g}: "
                "check its supply, or lower `rate`"
            )

    def _watch_gravity(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Gravity exposes a wrong scale. Only a notice, since a fast arm also moves the mean."""
        seen = []
        for block in blocks:
            seen.append(block.samples.mean(axis=1))
            yield block
            if block.start_s >= _GRAVITY_SPAN_S:
                break
        size = float(np.linalg.norm(np.mean(seen, axis=0)))
        low, high = _GRAVITY_IN_MOTION_G
        if len(self.nominal.names) == 3 and not low <= size <= high:
            log.warning(
                "%s reads gravity as %.2f g, so its scale may be wrong: "
                "run gearsift selftest --config with the robot still",
                self.name,
                size,
            )
        yield from blocks


def take(stream: Stream, seconds: float) -> list[Block]:
    """The first blocks, up to `seconds` of samples."""
    blocks: list[Block] = []
    while sum(block.samples.shape[1] for block in blocks) < seconds * stream.info.rate:
        blocks.append(next(stream.blocks))
    return blocks


def mean_g(blocks: list[Block]) -> Float64:
    mean: Float64 = np.hstack([block.samples for block in blocks]).mean(axis=1)
    return mean


def survey(stream: Stream, nominal_rate: float) -> list[Check]:
    """The rate and gravity of a sensor at rest. A rate beyond tolerance raises SensorError."""
    blocks = take(stream, _SURVEY_S)
    rate = blocks[-1].rate or stream.info.rate
    detail = f"{rate:.1f} Hz, {rate / nominal_rate - 1:+.2%} from {nominal_rate:g} Hz"
    if lost := sum(block.lost for block in blocks):
        detail += f", but {lost} samples were lost: lower `rate`, or check the cable and the load"
    return [Check("rate", not lost, detail), _gravity(mean_g(blocks))]


def _gravity(mean: Float64) -> Check:
    size = float(np.linalg.norm(mean))
    low, high = _GRAVITY_G
    if size <= high and (size >= low or len(mean) < 3):  # fewer axes may lie level
        return Check("gravity", True, f"{size:.2f} g")
    remedy = "keep the robot still, and check `type` and `counts_per_g`"
    return Check("gravity", False, f"{size:.2f} g, not about 1 g: {remedy}")
