import numpy as np
import pytest

from gearsift.edge import Diagnoser, InputError
from support.signals import WINDOW, vibration, write_wav


@pytest.fixture(scope="module")
def diagnoser(bundle):
    return Diagnoser.load(bundle)


def windows_of(fault):
    return vibration(fault)[0, : 30 * WINDOW].reshape(30, WINDOW)


@pytest.mark.parametrize(("fault", "verdict"), [(None, "healthy"), ("outer", "fault")])
def test_an_unseen_gearbox_is_judged(diagnoser, fault, verdict):
    results = [diagnoser.diagnose(window) for window in windows_of(fault)]
    expected = (verdict, fault or "healthy")
    assert sum((result.verdict, result.label) == expected for result in results) >= 27
    assert all(1 / 7 <= result.confidence <= 1 for result in results)


def test_one_window_at_a_time_gives_what_a_file_does(diagnoser, tmp_path):
    windows = windows_of("chipped").astype(np.float32)
    from_file = diagnoser.diagnose_file(write_wav(tmp_path / "a.wav", windows.ravel()))
    assert [(result.label, result.confidence) for result in from_file] == [
        (result.label, result.confidence) for result in map(diagnoser.diagnose, windows)
    ]


def test_gravity_and_memory_layout_change_nothing(diagnoser):
    window = windows_of("inner")[3]
    expected = diagnoser.diagnose(window)
    for same in (window + 1, window[None], window.tolist(), np.repeat(window, 2)[::2]):
        result = diagnoser.diagnose(same)
        assert result.label == expected.label
        assert result.confidence == pytest.approx(expected.confidence, abs=0.02)


def test_the_classifier_does_not_run_on_an_idle_or_flat_window(diagnoser):
    for samples, verdict in ((windows_of(None)[0] / 50, "idle"), (np.ones(WINDOW), "sensor-fault")):
        result = diagnoser.diagnose(samples)
        assert (result.verdict, result.label, result.confidence) == (verdict, None, None)


def test_a_clipped_window_is_judged_but_never_healthy(diagnoser):
    results = [
        diagnoser.diagnose(np.minimum(window, np.sort(window)[-6])) for window in windows_of(None)
    ]
    assert all(result.over_range and result.verdict != "healthy" for result in results)
    assert any(result.label == "healthy" for result in results)


@pytest.mark.parametrize("gain", [1e30, 1e200])
def test_absurd_levels_are_not_healthy(diagnoser, gain):
    assert diagnoser.diagnose(windows_of(None)[0] * gain).verdict != "healthy"


@pytest.mark.parametrize(
    ("window", "words"),
    [
        (np.ones(100), r"\(1, 274\).*\(100,\)"),
        (np.ones((3, WINDOW)), r"\(3, 274\)"),
        (np.ones(WINDOW, complex), "real numbers"),
        (np.where(np.arange(WINDOW) == 7, np.nan, 1), "sample 7"),
    ],
)
def test_a_wrong_window_is_refused(diagnoser, window, words):
    with pytest.raises(InputError, match=words):
        diagnoser.diagnose(window)
