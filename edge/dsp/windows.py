"""Cut a stream of blocks into a model's windows. None overlaps another or spans a gap."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Block, Condition
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.conversion import Conversion
from gearsift.edge.dsp.quality import Quality, assess
from gearsift.edge.dsp.repetition import Repetition

_HALF_UP = 1e-8  # s: so that a time rounds the same way, however the blocks were cut


@dataclass(frozen=True)
class Windows:
    """Consecutive windows, in the model's unit and channel order."""

    samples: Float64  # (count, axes, length) at the model's rate
    # The same spans at the source's rate. Resampling smooths away clipping and stuck values.
    as_sampled: Float64
    start_s: list[float]
    full_scales: tuple[float, ...] | None = None
    after_gap: bool = False  # the first window does not continue an earlier one
    rpm: Float64 | None = None  # per window, NaN where unknown; negative in reverse
    routines: list[int] | None = None  # per window, if the controller reported the speeds
    repeats: list[bool] | None = None  # per window: it is a copy of earlier samples

    def qualities(self, idle_rms: float) -> list[Quality]:
        found = assess(self.as_sampled, idle_rms, self.full_scales)
        for index, repeats in enumerate(self.repeats or ()):
            if repeats and found[index] is not Quality.BROKEN:
                found[index] = Quality.REPEATING
        return found

    def runs(self, flags: list[bool]) -> Iterator[tuple["Windows", bool]]:
        """Each run of windows whose flags agree, with that flag."""
        first = 0
        for flag, members in groupby(flags):
            run = slice(first, first := first + len(list(members)))
            part = Windows(
                self.samples[run],
                self.as_sampled[run],
                self.start_s[run],
                self.full_scales,
                self.after_gap and not run.start,
                None if self.rpm is None else self.rpm[run],
                self.routines and self.routines[run],
                self.repeats and self.repeats[run],
            )
            yield part, flag

    def conditions(self) -> list[Condition]:
        unknown = [None] * len(self.start_s)
        speeds = unknown if self.rpm is None else self.rpm.tolist()
        return [
            Condition(None if rpm is None or math.isnan(rpm) else rpm, routine)
            for rpm, routine in zip(speeds, self.routines or unknown, strict=True)
        ]

    def at(self, rpm: ArrayLike | None) -> "Windows":
        """The same windows, at one speed or at one each."""
        if rpm is None and self.rpm is None:
            return self
        speeds = None if rpm is None else np.full(len(self.start_s), rpm, np.float64)
        return replace(self, rpm=speeds)


class Windower:
    def __init__(self, spec: SignalSpec, conversion: Conversion) -> None:
        self._spec = spec
        self._conversion = conversion
        self._stretch: _Stretch | None = None

    def push(self, block: Block) -> Iterator[Windows]:
        """The windows that `block` completes."""
        if block.after_gap:
            yield from self.flush()
        if not block.samples.size:
            return
        samples, channels = block.samples, self._conversion.channels
        if channels != list(range(len(samples))):
            samples = samples[channels]
        if self._conversion.gain != 1:
            samples = samples * self._conversion.gain
        if self._stretch is None:
            self._stretch = _Stretch(self._spec, self._conversion, samples)
        self._stretch.stamp(block)
        yield from self._stretch.extend(samples)

    def flush(self) -> Iterator[Windows]:
        """End the stretch: give what the resampler still holds, and drop an unfinished window."""
        stretch, self._stretch = self._stretch, None
        if stretch is not None:
            yield from stretch.extend(np.empty((len(self._spec.channels), 0)), last=True)

    def cut(self, blocks: Iterable[Block]) -> Iterator[Windows]:
        """All the windows of a recording, which must hold at least one."""
        found = False
        for windows in self._push_all(blocks):
            found = True
            yield windows
        if not found:
            raise too_short(self._spec)

    def _push_all(self, blocks: Iterable[Block]) -> Iterator[Windows]:
        for block in blocks:
            yield from self.push(block)
        yield from self.flush()


def too_short(spec: SignalSpec) -> InputError:
    return InputError(
        f"it is too short for one window of {spec.window} samples at {spec.rate:g} Hz: "
        f"record at least {spec.window_s:.3g} s without a gap"
    )


class _Stretch:
    """The samples between two gaps."""

    def __init__(self, spec: SignalSpec, conversion: Conversion, first: Float64) -> None:
        self._length = spec.window
        self._conversion = conversion
        self._stamps: deque[tuple[int, float, float]] = deque()  # first sample, its time, the rate
        self._stamped = 0  # samples
        self._repetition = Repetition(conversion.rate)
        self._stride = float(spec.window)  # source samples per window
        self._windows_cut = 0
        self._as_sampled = self._resampled = first[:, :0]  # what no window has taken yet
        self._resampler = None
        if conversion.resample:
            import soxr

            self._stride *= conversion.rate / spec.rate
            self._resampler = soxr.ResampleStream(conversion.rate, spec.rate, len(first), "float64")
            # The filter starts from zero, so an offset such as gravity would ring like an impact.
            self._offset = first[:, : int(self._stride)].mean(axis=1, keepdims=True)

    def stamp(self, block: Block) -> None:
        """Windows take their times from the blocks, as a sensor's clock drifts."""
        self._stamps.append((self._stamped, block.start_s, block.rate or self._conversion.rate))
        self._stamped += block.samples.shape[1]

    def _time_of(self, sample: float) -> float:
        """Samples must be asked for in order."""
        while len(self._stamps) > 1 and self._stamps[1][0] <= sample:
            self._stamps.popleft()
        first, start_s, rate = self._stamps[0]
        return round(start_s + (sample - first) / rate + _HALF_UP, 6)

    def extend(self, samples: Float64, *, last: bool = False) -> Iterator[Windows]:
        self._as_sampled = np.concatenate([self._as_sampled, samples], axis=1)
        if self._resampler is None:
            self._resampled = self._as_sampled
        else:
            frames = np.stack(list(samples - self._offset), axis=1)  # quicker than transposing
            resampled = self._resampler.resample_chunk(frames, last).T
            resampled = np.add(resampled, self._offset, order="C")
            self._resampled = np.concatenate([self._resampled, resampled], axis=1)

        # A block makes few windows, and on so few, lists are quicker than arrays.
        numbers = range(
            self._windows_cut, self._windows_cut + self._resampled.shape[1] // self._length + 1
        )
        firsts = [number * self._stride for number in numbers]  # in source samples
        edges = [int(first) - int(firsts[0]) for first in firsts]
        edges = edges[: bisect_right(edges, self._as_sampled.shape[1])]
        count = len(edges) - 1
        if not count:
            return

        taken = self._resampled[:, : count * self._length].reshape(-1, count, self._length)
        windows = as_sampled = np.ascontiguousarray(taken.swapaxes(0, 1))
        if self._resampler is not None:
            spans = sliding_window_view(self._as_sampled, int(self._stride), axis=1)
            as_sampled = np.ascontiguousarray(spans.swapaxes(0, 1)[edges[:-1]])
        start_s = [self._time_of(first) for first in firsts[:count]]
        repeats = self._repetition(self._as_sampled[0], edges)
        after_gap = self._windows_cut == 0

        self._windows_cut += count
        self._as_sampled = self._as_sampled[:, edges[-1] :]
        self._resampled = self._resampled[:, count * self._length :]
        scales = self._conversion.full_scales
        yield Windows(windows, as_sampled, start_s, scales, after_gap, repeats=repeats)
