import itertools
import sys

import pytest

from gearsift.edge.core.progress import progress


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_step_shows_a_bar_on_a_terminal_alone(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)  # a second for each look
    assert list(progress(range(5), "reading", "windows", each=64)) == [0, 1, 2, 3, 4]
    out, err = capsys.readouterr()
    assert not out
    assert "320/320" in err if terminal else not err
