"""Labelled recordings, cut into windows by the gateway's own code."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.limits import MAX_CLASSES
from gearsift.edge.core.progress import progress
from gearsift.edge.core.signal import SignalSpec
from gearsift.edge.dsp.quality import Quality, assess, window_power
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import Entry, list_recordings
from gearsift.edge.recordings.catalog.signal import common_signal
from gearsift.edge.recordings.windows import open_windows
from gearsift.train.data.examples import Examples, WindowSet

_STANDSTILL_S = 0.4  # longer than the pause between a slow gear's impacts
_STANDSTILL_SHARE = 0.1  # of the level while running
_COPY_TOLERANCE = 0.005  # of a recording's level
_OPENING = 8  # samples

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Windows that share no sample, so that any division of them is free of leaks.

    They stand in order of recording, then time. A part of the data set is an ascending array of
    indices into them.
    """

    signal: SignalSpec
    labels: tuple[str, ...]
    entries: tuple[Entry, ...]
    windows: Float32  # (count, axes, length)
    recordings: Int64  # per window: its index into `entries`
    classes: Int64  # per window
    start_s: Float64  # per window, within its recording
    continues: NDArray[np.bool_]  # per window: it starts where the one before it ends
    notices: tuple[str, ...] = ()

    @property
    def simulated(self) -> bool:
        return any(entry.columns.get("simulated", "").lower() == "yes" for entry in self.entries)

    @property
    def rpm(self) -> Float64:
        """Per window, NaN if unknown."""
        return np.array([entry.rpm for entry in self.entries], np.float64)[self.recordings]

    def announce(self) -> None:
        """Tell the user what was read, and what was assumed."""
        log.info(
            "%d recordings of %d classes: %d windows of %d x %d samples at %g Hz",
            *(len(self.entries), len(self.labels), *self.windows.shape, self.signal.rate),
        )
        for notice in self.notices:
            log.info("%s", notice)

    def missing_class(self, part: Int64) -> str | None:
        """The first label that no window of `part` has."""
        sizes = np.bincount(self.classes[part], minlength=len(self.labels))
        return None if sizes.all() else self.labels[sizes.argmin()]

    def examples(self, part: Int64) -> Examples:
        return Examples(self.windows[part], self.classes[part], self.rpm[part])

    def window_set(self, part: Int64) -> WindowSet:
        return WindowSet(
            self.windows[part],
            self.classes[part],
            self.rpm[part],
            self.recordings[part],
            self.joined(part),
        )

    def joined(self, part: Int64) -> NDArray[np.bool_]:
        """Per window of `part`: whether the next in `part` starts where it ends."""
        return np.append((np.diff(part) == 1) & self.continues[part[1:]], False)


class _Cut(NamedTuple):
    """One recording's share of a Dataset."""

    entry: Entry
    windows: Float32
    start_s: Float64
    continues: NDArray[np.bool_]
    opening: tuple[float, ...]  # its first few samples


def load_dataset(data: Path, options: ReadOptions, window_at: Callable[[float], int]) -> Dataset:
    """Read every recording at the slowest one's rate, for which `window_at` gives the window.

    Broken windows, and stretches in which the machine stands still, are left out.
    """
    listed = list_recordings(data, options)
    labels = _labels(listed, data)
    signal = common_signal(listed, window_at)

    kept: list[_Cut] = []
    by_length: dict[int, list[_Cut]] = defaultdict(list)
    notices: Counter[str] = Counter()
    for entry in progress(listed, "reading", "files"):
        cut, its_notices = _cut(entry, signal)
        alike = by_length[len(cut.windows)]
        if not (original := _original_of(cut, alike)):
            kept.append(cut)
            alike.append(cut)
        elif original.label == entry.label:
            its_notices.append("left out as a copy of another, which could leak into the test")
        else:
            raise InputError(
                f"{entry.path} ({entry.label}) holds the same samples as {original.path} "
                f"({original.label}): remove the one that is labelled wrongly"
            )
        notices.update(its_notices)

    entries, windows, start_s, continues, _ = zip(*kept, strict=True)
    sizes = list(map(len, windows))
    return Dataset(
        signal,
        labels,
        entries,
        np.concatenate(windows),
        np.repeat(np.arange(len(entries)), sizes),
        np.repeat([labels.index(entry.label) for entry in entries], sizes),
        np.concatenate(start_s),
        np.concatenate(continues),
        tuple(f"{count} of {len(listed)} recordings: {text}" for text, count in notices.items()),
    )


def _labels(entries: list[Entry], data: Path) -> tuple[str, ...]:
    labels = tuple(sorted({entry.label for entry in entries}))
    if len(labels) < 2:
        raise InputError(
            f"{data} holds only one class ({', '.join(labels)}), and a classifier needs at least "
            "two: add recordings of another class"
        )
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"{data} holds {len(labels)} classes, over the limit of {MAX_CLASSES}: "
            "give recordings of the same class the same label"
        )
    return labels


def _cut(entry: Entry, signal: SignalSpec) -> tuple[_Cut, list[str]]:
    samples, start_s, working, follows = [], [], [], []
    with open_windows(entry.path, entry.options, signal) as (batches, notices):
        for batch in batches:
            qualities = assess(batch.as_sampled, idle_rms=0, full_scales=batch.full_scales)
            samples.append(batch.samples.astype(np.float32))
            start_s += batch.start_s
            working += [quality is not Quality.BROKEN for quality in qualities]
            follows += [not batch.after_gap] + [True] * (len(qualities) - 1)
        if not any(working):
            raise InputError(
                "every window is flat or stuck, as from a broken sensor: "
                "remove the recording, or choose a working channel with --channel"
            )
    if not all(working):
        notices.append("flat or stuck windows left out")
    windows, kept = np.concatenate(samples), np.array(working)
    if (standing := _standing(window_power(windows[kept]), signal.window_s)).any():
        notices.append("stretches of standstill left out")
        kept[kept] = ~standing
    continues = np.array(follows) & np.roll(kept, 1)
    windows = windows[kept]
    opening = tuple(windows[0, 0, :_OPENING].tolist())
    return _Cut(entry, windows, np.array(start_s)[kept], continues[kept], opening), notices


def _standing(powers: Float64, window_s: float) -> NDArray[np.bool_]:
    """The windows in long and very quiet stretches. Learned, they would make silence a class."""
    span = np.ones(min(len(powers), math.ceil(_STANDSTILL_S / window_s)))
    sustained = np.sqrt(np.convolve(powers, span, "valid") / len(span))
    running = np.median(sustained[sustained >= sustained.mean() / 2])
    return np.convolve(sustained < _STANDSTILL_SHARE * running, span) > 0


def _original_of(cut: _Cut, others: list[_Cut]) -> Entry | None:
    """The recording that `cut` repeats, perhaps rounded by another file format."""
    rounding = _COPY_TOLERANCE * float(cut.windows.std(axis=2).mean())
    for other in others:
        if math.dist(cut.opening, other.opening) < _OPENING * rounding and np.allclose(
            cut.windows, other.windows, rtol=1e-4, atol=rounding
        ):
            return other.entry
    return None
