"""The speeds and loads at which a class was recorded, and the bridges between them."""

import math
from collections import defaultdict
from collections.abc import Hashable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import soxr

from gearsift.edge.core.arrays import Float32, Float64, Int64
from gearsift.edge.dsp.signature import Signature
from gearsift.edge.model.novelty.distance import Mahalanobis
from gearsift.train.data.dataset import Dataset
from gearsift.train.data.splits import nominal_speeds
from gearsift.train.familiarity.classes import signatures_of

_MOST_ANCHORS = 24  # of one class
_STRETCHED_WINDOWS = 16  # of one anchor


class Anchors(NamedTuple):
    signatures: Float64
    rpm: list[float | None]
    recorded: int
    bridges: list[tuple[int, int]]


def find_anchors(dataset: Dataset, part: Int64, metric: Mahalanobis, stretch: float) -> Anchors:
    """Of the class whose windows are `part`. It is also taken `stretch` beyond its speeds."""
    signature = Signature(dataset.signal)
    signatures = signatures_of(signature, dataset.windows[part])
    conditions = _conditions(dataset, part, [metric.nearest(one)[0] for one in signatures])
    means = [signatures[members].mean(axis=0) for members in conditions]
    each_rpm = abs(dataset.rpm[part])
    rpm = [_known(each_rpm[members].mean()) for members in conditions]
    bridges = [pair for pair in combinations(range(len(rpm)), 2) if _neighbours(pair, rpm)]

    if known := {number: speed for number, speed in enumerate(rpm) if speed}:
        for extreme, factor in ((min, 1 / (1 + stretch)), (max, 1 + stretch)):
            number = extreme(known, key=known.__getitem__)
            members = conditions[number][:: math.ceil(len(conditions[number]) / _STRETCHED_WINDOWS)]
            faster = np.array([_faster(one, factor) for one in dataset.windows[part[members]]])
            bridges.append((number, len(means)))
            means.append(signature(faster).mean(axis=0))
            rpm.append(known[number] * factor)
    return Anchors(np.array(means), rpm, len(conditions), bridges)


def _conditions(dataset: Dataset, part: Int64, centres: list[int]) -> list[list[int]]:
    """Places in `part`, by speed and load. The signatures' centres tell unstated ones apart."""
    nominal = nominal_speeds([entry.rpm and abs(entry.rpm) for entry in dataset.entries])
    found: dict[tuple[float, Hashable, int], list[int]] = defaultdict(list)
    for place, recording in enumerate(dataset.recordings[part]):
        entry = dataset.entries[recording]
        speed = nominal[abs(entry.rpm or 0)] or 0
        found[speed, entry.columns.get("load"), centres[place]].append(place)
    by_speed = sorted(found, key=lambda condition: condition[0])
    kept = np.linspace(0, len(found) - 1, min(len(found), _MOST_ANCHORS)).round().astype(int)
    return [found[by_speed[index]] for index in kept]


def _known(rpm: float) -> float | None:
    return float(rpm) if rpm > 0 else None


def _neighbours(pair: tuple[int, int], rpm: list[float | None]) -> bool:
    """No anchor has a speed in the middle half between theirs. One near an end is another load."""
    one, other = rpm[pair[0]], rpm[pair[1]]
    if not (one and other):
        return True
    middle, reach = (one + other) / 2, abs(one - other) / 4
    return not any(speed and abs(speed - middle) < reach for speed in rpm)


def _faster(window: Float32, factor: float) -> Float32:
    """Resampled to the same length. What is missing at the end is mirrored."""
    centred = window - window.mean(axis=1, keepdims=True)
    length = window.shape[1]
    padded = np.pad(centred, ((0, 0), (0, length // 2)), "reflect")
    resampled: Float32 = soxr.resample(padded.T.copy(), factor, 1).T[:, :length]
    return resampled
