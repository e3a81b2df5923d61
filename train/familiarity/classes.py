"""Each class as it was recorded."""

import math

import numpy as np

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.core.blocks import same_speed
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.bundle.baseline import Learned
from gearsift.edge.model.novelty.fitting import CLASS_MARGIN, NEVER_HELD_BACK, fit
from gearsift.edge.recordings.catalog.entries import Entry
from gearsift.train.data.dataset import Dataset
from gearsift.train.data.splits import Split

_MOST_WINDOWS = 1500  # of one class
_CHUNK = 2**20  # samples transformed at a time


def learn_classes(dataset: Dataset, split: Split) -> tuple[Learned, ...]:
    """From the training windows alone. Thresholds hold back the same kind of unit as the split."""
    signature = Signature(dataset.signal)
    whole = not np.isin(dataset.recordings[split.test], dataset.recordings[split.train]).any()
    learned = []
    for number in range(len(dataset.labels)):
        part = split.train[dataset.classes[split.train] == number]
        part = part[:: math.ceil(len(part) / _MOST_WINDOWS)]
        signatures = signatures_of(signature, dataset.windows[part])
        units = _units(dataset.entries, dataset.recordings[part], by_recording=whole)
        learned.append(fit(signatures, CLASS_MARGIN, units))
    return tuple(learned)


def signatures_of(signature: Signature, windows: Float32) -> Float64:
    chunks = np.array_split(windows, min(len(windows), 1 + windows.size // _CHUNK))
    return np.concatenate([signature(chunk) for chunk in chunks])


def _units(entries: tuple[Entry, ...], recordings: Int64, *, by_recording: bool) -> Int64:
    """Each window's group or recording, if another of them shows the same speed and load.

    Holding back the only one would measure the distance between speeds, which is large enough
    for a new fault to pass.
    """
    used = {number: entries[number] for number in np.unique(recordings).tolist()}
    grouped = len({entry.group for entry in used.values()}) > 1
    names = {
        number: (grouped and entry.group) or (entry.path if grouped or by_recording else None)
        for number, entry in used.items()
    }
    order = {name: index for index, name in enumerate(dict.fromkeys(names.values()))}
    units = np.full(len(entries), NEVER_HELD_BACK)
    for number, entry in used.items():
        if len(order) > 1 and any(
            names[n] != names[number] and _alike(entry, other) for n, other in used.items()
        ):
            units[number] = order[names[number]]
    found: Int64 = units[recordings]
    return found


def _alike(one: Entry, other: Entry) -> bool:
    same_load = one.columns.get("load") == other.columns.get("load")
    return same_load and same_speed(one.rpm, other.rpm)
