import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.train.data.splits import folds, hold_out
from support.datasets import dataset_of

LABELS = ("healthy", "worn")


def rows(*variants):
    return [{"label": label, **variant} for label in LABELS for variant in variants]


def values(dataset, part, column):
    return {dataset.entries[index].columns[column] for index in dataset.recordings[part]}


@pytest.mark.parametrize(
    ("variants", "kind"),
    [
        ([{"group": "a"}, {"group": "a"}, {"group": "b"}], "group"),
        ([{"group": "a"}, {"group": "a"}], "recording"),
        ([{}, {}], "recording"),
        ([{"rpm": 1797}, {"rpm": 1795}], "recording"),
        ([{}], "time"),
        ([{"rpm": 600}, {"rpm": 900}], "time"),
        ([{"load": 0}, {"load": 1}], "time"),
        ([{"group": "a", "rpm": 600}, {"group": "b", "rpm": 900}], "time"),
    ],
)
def test_the_strictest_split_that_leaves_nothing_unlearned_is_chosen(tmp_path, variants, kind):
    dataset = dataset_of(tmp_path, rows(*variants))
    for split in (hold_out(dataset, None, 0), *folds(dataset, None, None, 0)):
        assert split.description.startswith(f"by {kind}")
        parts = np.concatenate([split.train, split.validation, split.test])
        assert sorted(parts) == list(range(len(dataset.windows)))
        for part in (split.train, split.validation, split.test):
            assert set(dataset.classes[part]) == {0, 1}


@pytest.mark.parametrize("seed", range(5))
def test_a_group_stays_on_one_side_and_every_speed_is_learned(tmp_path, seed):
    variants = [{"group": f"{rpm}-{n}", "rpm": rpm} for rpm in (600, 900) for n in range(3)]
    dataset = dataset_of(tmp_path, rows(*variants))
    splits = folds(dataset, None, 3, seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(240))
    for split in (hold_out(dataset, None, seed), *splits):
        seen = np.concatenate([split.train, split.validation])
        assert not values(dataset, seen, "group") & values(dataset, split.test, "group")
        assert values(dataset, split.train, "rpm") == {"600", "900"}


def test_a_time_split_tests_on_the_end_of_each_recording(tmp_path):
    split = hold_out(dataset_of(tmp_path, rows({})), None, 0)
    assert split.test.tolist() == [*range(14, 20), *range(34, 40)]
    assert split.validation.tolist() == [12, 13, 32, 33]


def test_time_folds_are_contiguous(tmp_path):
    splits = folds(dataset_of(tmp_path, rows({})), None, 5, 0)
    assert splits[1].test.tolist() == [4, 5, 6, 7, 24, 25, 26, 27]


def test_a_split_can_be_chosen(tmp_path):
    dataset = dataset_of(tmp_path, rows({"rpm": 600, "group": "a"}, {"rpm": 900, "group": "b"}))
    for kind in ("group", "recording", "time"):
        assert hold_out(dataset, kind, 0).description.startswith(f"by {kind}")


def test_recordings_of_one_window_each_can_be_split(tmp_path):
    dataset = dataset_of(tmp_path, rows(*[{"windows": 1}] * 46))
    assert np.bincount(dataset.classes[hold_out(dataset, None, 0).validation]).tolist() == [4, 4]


@pytest.mark.parametrize(
    ("variants", "divide", "words"),
    [
        ([{}], lambda data: hold_out(data, "group", 0), "'group' column"),
        ([{}], lambda data: hold_out(data, "recording", 0), "--split time"),
        ([{"group": "a"}, {"group": "b"}], lambda data: folds(data, None, 3, 0), "fewer --folds"),
        ([{"windows": 2}], lambda data: hold_out(data, None, 0), "shorter --window"),
        ([{"windows": 4}], lambda data: folds(data, None, 5, 0), "no window"),
    ],
)
def test_an_impossible_split_names_its_cause(tmp_path, variants, divide, words):
    with pytest.raises(InputError, match=words):
        divide(dataset_of(tmp_path, rows(*variants)))
