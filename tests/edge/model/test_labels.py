import numpy as np
import pytest

from gearsift.edge.model.labels import Labels


def test_a_fault_does_not_lose_by_sharing_its_odds_among_severities():
    labels = Labels(["healthy", "inner/1", "inner/2"], temperature=1)
    choice = labels.choose(np.log([0.4, 0.25, 0.35]).tolist())
    assert choice == ("inner/2", pytest.approx(0.35), "inner", pytest.approx(0.6), "2")
