"""Turn any format's columns into channels with one rate and unit, in finite, gap-free blocks."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from gearsift.edge.core import units
from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import formats, rates
from gearsift.edge.recordings.channels import choose
from gearsift.edge.recordings.clock import Clock
from gearsift.edge.recordings.contents import CHUNK_VALUES, Chunk, Column, Contents

_TIMED_VALUES = 2**20  # a time column is judged over batches of this many values

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """What the user knows about a recording, beyond what its file says."""

    rate: float | None = None  # Hz
    channels: tuple[str | int, ...] | None = None  # names, or indices from 0; None for all
    unit: str | None = None
    sensitivity: float | None = None  # mV/g


@dataclass(frozen=True)
class Recording:
    """A whole recording in memory."""

    samples: Float64  # (channels, n)
    rate: float  # Hz
    unit: str | None  # None if unknown; a list such as 'N, g' if no one unit fits all channels
    names: tuple[str, ...]
    full_scale: float | tuple[float, ...] | None = None
    gaps: tuple[int, ...] = ()  # sample indices at which a new stretch starts
    units: tuple[str | None, ...] = ()  # one per channel


class OpenRecording:
    """A recording whose header has been read. `open_recording` makes one."""

    def __init__(self, path: Path, contents: Contents, options: ReadOptions) -> None:
        self._path, self._contents = path, contents
        self._choice = choose(contents.columns, options.channels)
        self._names = tuple(channel.name for channel in self._choice.channels)
        self._gains, self.units = _conversion(self._choice.channels, options)
        self._unread: tuple[Iterator[Chunk], Clock | None] | None = self._start()

        stated = [channel.rate for channel in self._choice.channels[:1] if channel.rate]
        clock = self._unread[1]
        if clock and (shown := clock.rate(options.rate or (stated[0].hz if stated else None))):
            stated.append(shown)
        distinct = list(dict.fromkeys(self.units))
        self.info = SignalInfo(
            rates.settle(stated, options.rate),
            distinct[0] if len(distinct) == 1 else ", ".join(u or "no unit" for u in distinct),
            self._names,
            contents.full_scale and contents.full_scale * float(self._gains[0, 0]),
        )
        if options.sensitivity and contents.full_scale:
            log.warning("%s: taking full scale to be 1 %s", path, options.unit or "V")

    def blocks(self) -> Iterator[Block]:
        """The samples from the start, a bounded number at a time."""
        rate, width = self.info.rate, len(self._names)
        most = max(1, CHUNK_VALUES // width)
        is_scaled = bool(np.any(self._gains != 1))
        done, start_s, gap_count = 0, 0.0, 0
        with _blaming(self._path):
            (chunks, clock), self._unread = self._unread or self._start(), None
            for values, after_gap in chunks:
                gaps = {0: start_s} if after_gap else {}
                if clock:
                    gaps = clock.gaps(values[-1], rate)
                rows = values.shape[1]
                for first, last in pairwise(sorted({*range(0, rows, most), *gaps, rows})):
                    if first in gaps:
                        gap_count += 1
                        if gap_count == 1:
                            _report_gap(self._path, done + first, gaps[first] - start_s, rate)
                        start_s = max(start_s, gaps[first])  # a stream's time never runs back
                    samples = np.ascontiguousarray(values[:width, first:last])
                    if is_scaled:
                        samples *= self._gains
                    yield Block(samples, start_s, first in gaps)
                    start_s += (last - first) / rate
                done += rows
        if gap_count > 1:
            log.warning("%s: %d gaps in all", self._path, gap_count)

    def _start(self) -> tuple[Iterator[Chunk], Clock | None]:
        """Begin reading. A time column comes as the last row of each chunk."""
        positions, _, timer = self._choice
        chunks = self._finite(self._contents.chunks(positions + ([] if timer is None else [timer])))
        if timer is not None:
            chunks = _batched(chunks)
        first = next(chunks, None)
        if first is None:
            raise InputError("holds no samples: record or export it again")
        clock = None
        if timer is not None:
            clock = Clock(first.values[-1], self._contents.columns[timer].unit)
        return chain(iter([first]), chunks), clock

    def _finite(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        done = 0
        for chunk in chunks:
            if not np.isfinite(chunk.values).all():
                row, column = np.argwhere(~np.isfinite(chunk.values.T))[0]
                where = [*(f"channel {name!r}" for name in self._names), "the time column"][column]
                value = "NaN" if np.isnan(chunk.values[column, row]) else "infinite"
                raise InputError(
                    f"sample {done + row} of {where} is {value}: cut that part out, or record again"
                )
            done += chunk.values.shape[1]
            if chunk.values.size:
                yield chunk


@contextmanager
def open_recording(
    path: str | os.PathLike[str],
    options: ReadOptions = ReadOptions(),
) -> Iterator[OpenRecording]:
    """Open a recording for streaming. Every `InputError` begins with the file's path."""
    path = Path(path)
    with ExitStack() as stack:
        with _blaming(path):
            if options.rate is not None and not 0 < options.rate <= rates.MAX_RATE:
                raise InputError(f"--rate must be above 0 and at most {rates.MAX_RATE:.0f} Hz")
            if options.sensitivity is not None and not 0 < options.sensitivity < math.inf:
                raise InputError("--sensitivity must be a number of mV/g above 0")
            recording = OpenRecording(path, stack.enter_context(formats.load(path)), options)
        yield recording


def read(
    path: str | os.PathLike[str],
    rate: float | None = None,
    channels: Sequence[str | int] | str | int | None = None,
    unit: str | None = None,
    sensitivity: float | None = None,
) -> Recording:
    """Read a whole recording.

    Parameters
    ----------
    rate, unit
        For a file that gives none. One that contradicts the file is refused.
    channels
        Names, or indices from 0, in the order wanted. A time column is not a channel.
    sensitivity
        In mV/g. Voltages, and samples with no unit, are then returned in g.

    Examples
    --------
    >>> read("joint2.csv", channels=["z"]).samples.shape
    (1, 20000)
    """
    if isinstance(channels, str | int):
        channels = [channels]
    rate, sensitivity = (None if given is None else float(given) for given in (rate, sensitivity))
    options = ReadOptions(rate, None if channels is None else tuple(channels), unit, sensitivity)
    with open_recording(path, options) as recording:
        blocks = list(recording.blocks())
    ends = np.cumsum([block.samples.shape[1] for block in blocks]).tolist()
    gaps = tuple(end for end, block in zip(ends, blocks[1:], strict=False) if block.after_gap)
    samples = np.concatenate([block.samples for block in blocks], axis=1)
    info = recording.info
    return Recording(
        samples, info.rate, info.unit, info.names, info.full_scale, gaps, recording.units
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Name the file in every error. Format libraries raise all kinds of them on a damaged one."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file: check the path") from error
    except PermissionError as error:
        raise InputError(f"{path}: permission denied: make the file readable") from error
    except MemoryError as error:
        raise InputError(f"{path}: is damaged or too big for memory: save it as WAV") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{path}: is damaged ({cause}): copy or export it again") from error


def _conversion(
    channels: Sequence[Column], options: ReadOptions
) -> tuple[Float64, tuple[str | None, ...]]:
    """Each channel's gain, as a column, and its unit after that gain."""
    given = units.canonical(options.unit) if options.unit else None
    if options.sensitivity and given and units.quantity(given) != "voltage":
        raise InputError(f"--sensitivity is for voltages, but --unit is {given}: leave one out")
    gains: list[float] = []
    results: list[str | None] = []
    for channel in channels:
        if given and units.quantity(channel.unit) and channel.unit != given:
            raise InputError(
                f"channel {channel.name!r} is in {channel.unit}, not in the {given} given: "
                "correct or leave out --unit (or the manifest's unit)"
            )
        gain, unit = 1.0, given or channel.unit
        if options.sensitivity and units.quantity(unit) != "acceleration":
            gain, unit = units.factor(unit or "V", "mV") / options.sensitivity, "g"
        if unit and (kind := units.quantity(unit)):
            shared = next((u for u in results if u and units.quantity(u) == kind), unit)
            gain, unit = gain * units.factor(unit, shared), shared
        gains.append(gain)
        results.append(unit)
    return np.array(gains)[:, None], tuple(results)


def _batched(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    held: list[Float64] = []
    size = 0
    for chunk in chunks:
        held.append(chunk.values)
        size += chunk.values.size
        if size >= _TIMED_VALUES:
            batch, held, size = np.concatenate(held, axis=1), [], 0
            yield Chunk(batch)
    if held:
        yield Chunk(np.concatenate(held, axis=1))


def _report_gap(path: Path, sample: int, seconds: float, rate: float) -> None:
    what = f"a gap of {seconds:.6g} s" if seconds > 0 else "time jumps backwards"
    if abs(seconds) * rate < 0.1:
        what = "a new part begins"
    log.warning("%s: %s at sample %d; no window will span it", path, what, sample)
