"""Divide a data set so that a score says something about signals that the model never saw."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.core.errors import InputError
from gearsift.train.data.dataset import Dataset

_TEST_SHARE = 0.3
_VALIDATION_SHARE = 1 / 8  # of what the test leaves of each recording
_FOLDS = 5
_SAME_SPEED = 0.01  # relative


@dataclass(frozen=True)
class Split:
    """Three parts that share no sample. Only `train` and `validation` may shape a model."""

    description: str
    train: Int64
    validation: Int64
    test: Int64


def hold_out(dataset: Dataset, by: str | None, seed: int) -> Split:
    """Set aside about 30% for the test: by `group`, `recording` or `time`, or the best possible."""
    for units in _candidates(dataset, by):
        chosen = units.choose_for_test(np.random.default_rng(seed), every_stratum=by is None)
        if chosen:
            description = f"by {units.kind}: {len(chosen)} of {len(units)} {units.kind}s held out"
            return around_test(dataset, units.windows_of(chosen), description)
        if by:
            raise units.too_few(2)
    description = f"by time: the last {_TEST_SHARE:.0%} of each recording held out"
    return around_test(dataset, _progress(dataset.recordings) > 1 - _TEST_SHARE, description)


def folds(dataset: Dataset, by: str | None, count: int | None, seed: int) -> list[Split]:
    """Splits that between them test every window once. `count` defaults to five, or fewer."""
    for units in _candidates(dataset, by):
        if by or units.fewest_per_stratum >= 2:
            wanted = count or max(2, min(_FOLDS, units.fewest_per_class))
            if units.fewest_per_class < wanted:
                raise units.too_few(wanted)
            description = f"by {units.kind}: {wanted} folds of {len(units)} {units.kind}s"
            hands = units.deal(wanted, np.random.default_rng(seed))
            return [around_test(dataset, units.windows_of(hand), description) for hand in hands]
    count = count or _FOLDS
    fold = (_progress(dataset.recordings) * count).astype(np.int64)
    description = f"by time: {count} contiguous folds of each recording"
    return [around_test(dataset, fold == index, description) for index in range(count)]


def thinned(dataset: Dataset, split: Split, most: int | None) -> Split:
    """The same split with at most `most` training windows of each class, evenly spread."""
    if most is None:
        return split
    kept = []
    for number in range(len(dataset.labels)):
        found = split.train[dataset.classes[split.train] == number]
        kept += [run[len(run) // 2] for run in np.array_split(found, min(most, len(found)))]
    description = f"{split.description}; at most {most} training windows per class"
    return replace(split, description=description, train=np.sort(kept))


def around_test(dataset: Dataset, tested: NDArray[np.bool_], description: str) -> Split:
    """Test on the windows marked in `tested`, and train and validate on the rest."""
    rest = np.flatnonzero(~tested)
    validates = _progress(dataset.recordings[rest]) > 1 - _VALIDATION_SHARE
    for number in np.unique(dataset.classes[rest]):
        members = np.flatnonzero(dataset.classes[rest] == number)
        if validates[members].mean() < _VALIDATION_SHARE / 2:  # too short to spare their ends
            validates[members[-max(1, int(_VALIDATION_SHARE * len(members))) :]] = True
    split = Split(description, rest[~validates], rest[validates], np.flatnonzero(tested))
    for name, part in (("training", split.train), ("the test", split.test)):
        if label := dataset.missing_class(part):
            raise InputError(
                f"class {label} has no window of {dataset.signal.window} "
                f"samples left for {name} when split {description}: add recordings of it, or "
                "use a shorter --window"
            )
    return split


def _progress(recordings: Int64) -> Float64:
    """How far through its own recording the middle of each window lies, from 0 to 1."""
    _, first, which, sizes = np.unique(
        recordings, return_index=True, return_inverse=True, return_counts=True
    )
    progress: Float64 = (np.arange(len(recordings)) - first[which] + 0.5) / sizes[which]
    return progress


def _candidates(dataset: Dataset, by: str | None) -> Iterator["_Units"]:
    entries = dataset.entries
    grouped = any(entry.group for entry in entries)
    if by == "group" and not grouped:
        raise InputError("--split group needs a manifest with a 'group' column: add one")
    if grouped and by in (None, "group"):
        yield _Units(dataset, "group", [entry.group or entry.path for entry in entries])
    if by in (None, "recording"):
        yield _Units(dataset, "recording", [entry.path for entry in entries])


class _Units:
    """Groups or recordings, each of which goes whole to one side of a split.

    A stratum is a class at one speed and load.
    """

    def __init__(self, dataset: Dataset, kind: str, unit_of_recording: list[Hashable]) -> None:
        self.kind = kind
        numbers = {unit: number for number, unit in enumerate(dict.fromkeys(unit_of_recording))}
        units = [numbers[unit] for unit in unit_of_recording]
        self._unit_of_window = np.array(units)[dataset.recordings]
        speeds = nominal_speeds([entry.rpm for entry in dataset.entries])
        self._classes: dict[int, set[str]] = defaultdict(set)
        self._strata: dict[int, set[Hashable]] = defaultdict(set)
        for unit, entry in zip(units, dataset.entries, strict=True):
            self._classes[unit].add(entry.label)
            self._strata[unit].add((entry.label, speeds[entry.rpm], entry.columns.get("load")))
        self._per_class = Counter(label for found in self._classes.values() for label in found)
        self._per_stratum = Counter(one for found in self._strata.values() for one in found)
        self.fewest_per_class = min(self._per_class.values())
        self.fewest_per_stratum = min(self._per_stratum.values())

    def __len__(self) -> int:
        return len(self._classes)

    def windows_of(self, units: list[int]) -> NDArray[np.bool_]:
        return np.isin(self._unit_of_window, units)

    def choose_for_test(self, rng: np.random.Generator, *, every_stratum: bool) -> list[int]:
        """Some units of each class; none if training would then lack a class or a stratum."""
        must_remain = self._strata if every_stratum else self._classes
        remaining: Counter[Hashable] = Counter(
            one for found in must_remain.values() for one in found
        )
        wanted = {label: max(1, int(_TEST_SHARE * n)) for label, n in self._per_class.items()}
        held: Counter[str] = Counter()
        chosen = []
        for unit in rng.permutation(len(self)).tolist():
            needed = any(held[label] < wanted[label] for label in self._classes[unit])
            if needed and all(remaining[one] > 1 for one in must_remain[unit]):
                chosen.append(unit)
                held.update(self._classes[unit])
                remaining.subtract(must_remain[unit])
        return chosen if len(held) == len(wanted) else []

    def deal(self, count: int, rng: np.random.Generator) -> list[list[int]]:
        """Share the units among `count` folds, spreading each stratum and each class."""
        hands: list[list[int]] = [[] for _ in range(count)]
        held: list[Counter[Hashable]] = [Counter() for _ in range(count)]
        shuffled = rng.permutation(len(self)).tolist()
        # Units with many classes go first, while there is still room to even them out.
        for unit in sorted(shuffled, key=lambda unit: -len(self._classes[unit])):
            traits = (self._strata[unit], self._classes[unit])
            crowding = [
                (*(sum(counts[one] for one in trait) for trait in traits), len(hand))
                for counts, hand in zip(held, hands, strict=True)
            ]
            fold = crowding.index(min(crowding))
            hands[fold].append(unit)
            held[fold].update([*traits[0], *traits[1]])
        return hands

    def too_few(self, needed: int) -> InputError:
        label, count = self._per_class.most_common()[-1]
        return InputError(
            f"this split needs {needed} separate {self.kind}s of each class, and {label} has "
            f"{count}: add recordings, or use {'fewer --folds or ' * (needed > 2)}--split time"
        )


def nominal_speeds(speeds: list[float | None]) -> dict[float | None, float | None]:
    """Measured speeds differ a little between recordings made at one setting."""
    nominal: dict[float | None, float | None] = {None: None}
    setting = -math.inf
    for speed in sorted(filter(None, speeds)):
        if not math.isclose(speed, setting, rel_tol=_SAME_SPEED):
            setting = speed
        nominal[speed] = setting
    return defaultdict(lambda: None, nominal)
