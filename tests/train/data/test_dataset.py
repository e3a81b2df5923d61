import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.healthy import healthy_labels
from gearsift.train.data.dataset import load_dataset
from gearsift.train.data.splits import folds
from support.datasets import WINDOW, dataset_of
from support.signals import write_wav

NOISE = np.random.default_rng(1).normal(size=20 * WINDOW)


def test_drawn_windows_are_balanced_and_never_leave_their_part(tmp_path):
    counting = np.arange(120.0 * WINDOW)  # each sample says where it came from
    counting[30 * WINDOW : 31 * WINDOW] = 0  # a stuck window, which no draw may touch
    recordings = np.split(counting, [100 * WINDOW])
    dataset = dataset_of(
        tmp_path, [{"label": "ab"[n], "samples": samples} for n, samples in enumerate(recordings)]
    )
    part = folds(dataset, "time", 5, 0)[2].train
    drawn = dataset.window_set(part).draw(4000, np.random.default_rng(0))
    assert np.bincount(drawn.classes).tolist() == [2000, 2000]
    assert (np.diff(drawn.windows) == 1).all()
    assert set(np.unique(drawn.windows)) <= set(np.unique(dataset.windows[part]))
    assert ((drawn.windows[:, 0] >= 100 * WINDOW) == drawn.classes[:, None]).all()
    assert len(np.unique(drawn.windows[:, 0, 0])) > 10 * len(part)
    assert "flat or stuck" in dataset.notices[0]


def test_mixed_rates_and_units_are_brought_together(tmp_path):
    def tone(rate):
        return np.sin(2 * np.pi * 37 * np.arange(rate) / rate)

    dataset = dataset_of(
        tmp_path,
        [
            {"label": "a", "samples": tone(2000), "rate": 2000, "unit": "g"},
            {"label": "b", "samples": tone(1000) * 9.80665, "unit": "m/s^2"},
        ],
    )
    assert (dataset.signal.rate, dataset.signal.unit) == (1000, "g")
    np.testing.assert_allclose(dataset.windows[5], dataset.windows[15 + 5], atol=1e-3)


def test_the_band_ends_where_the_sensor_does(tmp_path):
    dataset = dataset_of(tmp_path, [{"label": "a", "bandwidth_hz": 250}, {"label": "b"}])
    assert dataset.signal.band_hz == 250


@pytest.mark.parametrize("standing_windows", [8, 400])
def test_standstill_is_left_out_but_the_pause_between_impacts_is_not(tmp_path, standing_windows):
    standing = np.random.default_rng(2).normal(0, 0.005, standing_windows * WINDOW)
    impacts = NOISE * np.repeat([30, 1, 1, 1] * 5, WINDOW)
    recordings = {"a": np.append(standing, NOISE), "b": impacts}
    dataset = dataset_of(tmp_path, [{"label": k, "samples": v} for k, v in recordings.items()])
    assert np.bincount(dataset.classes).tolist() == [20, 20]
    assert dataset.windows.std(axis=2).min() > 0.5


def test_joints_that_share_a_file_are_separate_recordings(tmp_path):
    write_wav(tmp_path / "a.wav", NOISE.reshape(2, -1))
    (tmp_path / "manifest.csv").write_text("path,label,channel\na.wav,a,0\na.wav,b,1\n")
    assert len(load_dataset(tmp_path, ReadOptions(), lambda rate: WINDOW).entries) == 2


def test_a_copied_recording_counts_once(tmp_path):
    copies = [{"label": "a", "samples": samples} for samples in (NOISE, NOISE.round(3))]
    dataset = dataset_of(tmp_path, [*copies, {"label": "b"}])
    assert len(dataset.entries) == 2
    assert "copy" in dataset.notices[0]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"label": "a"}, "only one class"),
        ({"label": "b", "samples": np.append(NOISE, 0)}, "same samples"),
        ({"label": "b", "samples": np.zeros(999)}, "1.wav.*flat or stuck"),
        ({"label": "b", "samples": NOISE[:10]}, "1.wav.*too short"),
        ({"label": "b", "samples": NOISE.reshape(2, -1)}, "1.wav.*2 channels"),
    ],
)
def test_an_unusable_data_set_is_refused(tmp_path, second, words):
    with pytest.raises(InputError, match=words):
        dataset_of(tmp_path, [{"label": "a", "samples": NOISE}, second])


def test_the_healthy_class_is_found_or_asked_for():
    assert healthy_labels(["Normal", "HEALTHY/cold", "worn"], None) == ("Normal", "HEALTHY/cold")
    assert healthy_labels(["Good", "bad"], "good") == ("Good",)
    with pytest.raises(InputError, match="--healthy"):
        healthy_labels(["good", "bad"], None)
