import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from gearsift.export.evaluation.metrics import class_scores, confusion_matrix, with_noise


def test_class_scores_agree_with_scikit_learn_when_windows_get_no_class():
    rng = np.random.default_rng(0)
    actual, given = rng.integers(4, size=300), rng.integers(-1, 3, size=300)
    confusion = confusion_matrix(actual, given, 4)
    assert confusion[:, -1].sum() == (given == -1).sum()
    ours = [(s.precision, s.recall, s.f1, s.windows) for s in class_scores(confusion, "abcd")]
    expected = precision_recall_fscore_support(actual, given, labels=range(4), zero_division=0)
    np.testing.assert_allclose(np.transpose(ours), expected)


@pytest.mark.parametrize("snr_db", [20, 0, -4])
def test_noise_follows_each_windows_own_power_whatever_its_offset(snr_db):
    levels = np.array([[1e-2, 1], [30, 2]])[:, :, None]
    windows = (levels * np.sin(np.arange(20_000)) + 9.81).astype(np.float32)
    clean = windows.copy()
    noise = with_noise(windows, snr_db, [1]) - clean
    measured = 10 * np.log10(clean.var(axis=2) / noise.var(axis=2))
    np.testing.assert_allclose(measured, snr_db, atol=0.2)
    assert np.array_equal(windows, clean)
    assert np.array_equal(with_noise(windows, snr_db, [1]) - clean, noise)
    assert not np.array_equal(with_noise(windows, snr_db, [2]) - clean, noise)
