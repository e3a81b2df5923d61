import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.train.data.plans import caveat, each_value_held_out, in_folds, trained_on
from gearsift.train.data.splits import hold_out
from support.datasets import dataset_of


def rows(*variants):
    return [{"label": label, **variant} for label in ("healthy", "worn") for variant in variants]


def loads(dataset, *parts):
    recordings = dataset.recordings[np.concatenate(parts)]
    return {float(dataset.entries[index].columns["load"]) for index in recordings}


def test_each_value_is_tested_by_a_model_that_never_saw_it(tmp_path):
    dataset = dataset_of(tmp_path, rows({"load": 10}, {"load": 2}, {"load": "2.0"}, {"load": 0}))
    plan = each_value_held_out(dataset, " Load")
    assert list(plan.cases) == ["load=0", "load=2", "load=10"]
    for load, split, case in zip((0, 2, 10), plan.splits, plan.cases.values(), strict=True):
        assert loads(dataset, split.test) == {load}
        assert loads(dataset, split.train, split.validation) == {0, 2, 10} - {load}
        assert case.tolist() == split.test.tolist()


@pytest.mark.parametrize("typed", ["1", "1.0", "01", "1e0"])
def test_one_model_learns_one_value_and_is_scored_on_each_other(tmp_path, typed):
    dataset = dataset_of(tmp_path, rows({"load": 0}, {"load": 1}, {"load": 2}))
    plan = trained_on(dataset, "load", typed)
    (split,) = plan.splits
    assert loads(dataset, split.train, split.validation) == {1}
    tested = {name: loads(dataset, case) for name, case in plan.cases.items()}
    assert tested == {"load=0": {0}, "load=2": {2}}


def test_text_matches_in_any_case_and_speeds_without_their_unit(tmp_path):
    variants = ({"site": "Hall A", "rpm": "600 rpm"}, {"site": "B", "rpm": 900})
    dataset = dataset_of(tmp_path, rows(*variants))
    assert list(trained_on(dataset, "site", "hall a").cases) == ["site=B"]
    assert list(trained_on(dataset, "rpm", "600").cases) == ["rpm=900"]


def test_one_fold_is_the_split_of_train(tmp_path):
    dataset = dataset_of(tmp_path, rows({}, {}, {}))
    (split,) = in_folds(dataset, None, 1, 3).splits
    assert split.test.tolist() == hold_out(dataset, None, 3).test.tolist()


@pytest.mark.parametrize(
    ("listed", "words"),
    [
        (rows({"speed": 1}), "no column 'load': choose from speed"),
        (rows({"load": 1}, {"load": "1.0"}), "every recording has load=1"),
        (rows({"load": 1}, {"load": ""}), "1.wav has no load"),
        (rows({"load": 1}, {"load": 2})[:-1], "class worn has no recording with load=2"),
    ],
)
def test_a_column_that_cannot_divide_the_data_is_refused(tmp_path, listed, words):
    dataset = dataset_of(tmp_path, listed)
    with pytest.raises(InputError, match=words):
        each_value_held_out(dataset, "load")
    with pytest.raises(InputError, match=words):
        trained_on(dataset, "load", "1")


@pytest.mark.parametrize(
    ("variants", "words"),
    [
        ([{}], "each class has only one recording"),
        ([{"load": 0}, {"load": 1}], "come from the same recordings"),
        ([{}, {}], "no 'group' says"),
        ([{"group": "a"}, {"group": "a"}], "the same group (a)"),
    ],
)
def test_a_score_that_cannot_show_transfer_says_so(tmp_path, variants, words):
    dataset = dataset_of(tmp_path, rows(*variants))
    assert words in caveat(dataset, in_folds(dataset, None, None, 0))


def test_only_a_group_on_both_sides_is_pointed_out(tmp_path):
    pairs = [("a", 0), ("b", 0), ("b", 1), ("c", 1)]
    dataset = dataset_of(tmp_path, rows(*({"group": g, "load": load} for g, load in pairs)))
    assert "the same group (b)" in caveat(dataset, trained_on(dataset, "load", "0"))
    assert caveat(dataset, each_value_held_out(dataset, "group")) is None
