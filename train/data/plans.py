"""Which models an evaluation trains, on what it tests each, and what that cannot show."""

import math
from dataclasses import dataclass

import numpy as np

from gearsift.edge.core.arrays import Int64
from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings.catalog.entries import Entry
from gearsift.edge.recordings.contents import listing
from gearsift.train.data.dataset import Dataset
from gearsift.train.data.splits import Split, around_test, folds, hold_out, thinned

_NO_TRANSFER = "the score does not show transfer to other parts"
_LISTED = 8  # names in one message


@dataclass(frozen=True)
class EvaluationPlan:
    splits: list[Split]  # one model each; no window is tested twice
    cases: dict[str, Int64]  # the tested windows, in the shares that are scored apart

    @property
    def description(self) -> str:
        return self.splits[0].description

    def with_at_most(self, dataset: Dataset, windows_per_class: int | None) -> "EvaluationPlan":
        return EvaluationPlan(
            [thinned(dataset, one, windows_per_class) for one in self.splits], self.cases
        )


def in_folds(dataset: Dataset, by: str | None, count: int | None, seed: int) -> EvaluationPlan:
    """One fold is the split that `train` uses."""
    splits = [hold_out(dataset, by, seed)] if count == 1 else folds(dataset, by, count, seed)
    return EvaluationPlan(
        splits, {f"fold {number}": one.test for number, one in enumerate(splits, 1)}
    )


def each_value_held_out(dataset: Dataset, name: str) -> EvaluationPlan:
    column = _Column(dataset, name)
    cases = column.cases()
    description = f"by {column.name}: each of its {len(cases)} values held out in turn"
    return EvaluationPlan([_testing(dataset, case, description) for case in cases.values()], cases)


def trained_on(dataset: Dataset, name: str, value: str) -> EvaluationPlan:
    column = _Column(dataset, name)
    learned = column.case_name(value)
    cases = column.cases()
    del cases[learned]
    description = f"by {column.name}: trained on {learned}, tested on each other value"
    return EvaluationPlan(
        [_testing(dataset, np.concatenate([*cases.values()]), description)], cases
    )


def caveat(dataset: Dataset, plan: EvaluationPlan) -> str | None:
    """None only if every tested recording is known to come from a part that was not learned."""
    if len(dataset.entries) == len(dataset.labels):
        return f"each class has only one recording, so {_NO_TRANSFER}"
    shared: set[str] = set()
    for split in plan.splits:
        seen = set(dataset.recordings[np.concatenate([split.train, split.validation])])
        tested = set(dataset.recordings[split.test])
        if seen & tested:
            return f"training and test windows come from the same recordings, so {_NO_TRANSFER}"
        seen_groups, tested_groups = (
            {dataset.entries[index].group or "" for index in side} for side in (seen, tested)
        )
        shared |= seen_groups & tested_groups
    if named := sorted(shared - {""}):
        groups = listing(named, _LISTED)
        return f"the same group ({groups}) is in both training and test, so {_NO_TRANSFER}"
    if shared:
        return (
            "no 'group' says which recordings come from the same part, "
            "so the score may not show transfer to other parts"
        )
    return None


def _testing(dataset: Dataset, windows: Int64, description: str) -> Split:
    return around_test(dataset, np.isin(np.arange(len(dataset.classes)), windows), description)


class _Column:
    """A manifest's column. Numbers match as numbers, and text in any case."""

    def __init__(self, dataset: Dataset, name: str) -> None:
        self._dataset = dataset
        self.name = " ".join(name.lower().split())
        columns = dataset.entries[0].columns
        if self.name not in columns:
            others = [column for column in columns if column not in ("path", "label")]
            remedy = f"choose from {listing(others, _LISTED)}" if others else "add it to a manifest"
            raise InputError(f"the data has no column {name!r}: {remedy}")
        self._values = [self._value_of(entry) for entry in dataset.entries]
        spellings = [entry.columns[self.name] for entry in dataset.entries]
        first_spelling = dict(reversed([*zip(self._values, spellings, strict=True)]))
        in_order = sorted(first_spelling, key=lambda value: (isinstance(value, str), value))
        self._spelling = {value: first_spelling[value] for value in in_order}
        if len(in_order) < 2:
            raise InputError(
                f"every recording has {self.name}={spellings[0]}, which leaves nothing to test on: "
                "choose a column whose values differ"
            )

    def case_name(self, text: str) -> str:
        if _value(text) not in self._spelling:
            values = listing([*self._spelling.values()], _LISTED)
            raise InputError(f"no recording has {self.name}={text!r}: choose from {values}")
        return f"{self.name}={self._spelling[_value(text)]}"

    def cases(self) -> dict[str, Int64]:
        """Each value's windows. Scores on different sets of classes could not be compared."""
        dataset, cases = self._dataset, {}
        for value, spelling in self._spelling.items():
            has_it = np.array([one == value for one in self._values])
            windows = np.flatnonzero(has_it[dataset.recordings])
            if label := dataset.missing_class(windows):
                raise InputError(
                    f"class {label} has no recording with "
                    f"{self.name}={spelling}, so it would be missing from a fold: add one, "
                    "leave out the recordings with that value, or use --folds"
                )
            cases[f"{self.name}={spelling}"] = windows
        return cases

    def _value_of(self, entry: Entry) -> float | str:
        if not (text := entry.columns[self.name]):
            raise InputError(f"{entry.path} has no {self.name} in the manifest: fill it in")
        return entry.rpm if self.name == "rpm" and entry.rpm is not None else _value(text)


def _value(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    return number if math.isfinite(number) else " ".join(text.casefold().split())
