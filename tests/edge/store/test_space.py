import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from gearsift.edge.store.database import FILE_NAME
from gearsift.edge.store.reader import HistoryReader
from support.history import alarm, at, open_history, status, summary, waveform

ALL = 10**9


@pytest.fixture
def folder():
    """In memory, since thousands of waits for a busy disk would take minutes."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        yield Path(name)


class Watched:
    """Records events, and measures the folder before each statement that SQLite runs."""

    def __init__(self, history, folder):
        self._history, self._folder, self.peak = history, folder, 0
        history._writer._db.set_trace_callback(self._on_statement)

    def _on_statement(self, statement):
        if statement.startswith(("PRAGMA wal_checkpoint", "PRAGMA synchronous")):
            self.peak = max(self.peak, size_of(self._folder))

    def record(self, event):
        return self._history.record(event)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.parametrize(("max_mb", "joints"), [(1, 6), (1, 64), (3, 6)])
def test_a_long_run_stays_within_the_cap_and_keeps_every_alarm(folder, max_mb, joints):
    steps = 40_000 // joints
    with open_history(folder, max_mb) as history:
        watched = Watched(history, folder)
        for step in range(steps):
            for joint in range(joints):
                watched.record(summary(f"j{joint}", 20 * step))
            if step % (steps // 50) == 0:
                latest = watched.record(alarm())
                watched.record(waveform(length=200_000))
        assert history.problem is None
    assert 0.7e6 * max_mb < watched.peak <= 1e6 * max_mb
    reader = HistoryReader(folder)
    assert len(reader.alarms(ALL)) == latest.id
    assert reader.hours(ALL).time[-1] > at(20 * steps - 90).timestamp()


def test_old_waveforms_go_first_then_summaries_while_their_hours_stay(folder):
    reader = HistoryReader(folder)
    with open_history(folder, 2) as history:
        for minute in range(1000):
            history.record(summary(minute=minute))
        for _ in range(30):
            history.record(alarm())
            history.record(waveform(length=10_000))
        assert len(reader.summaries(ALL).time) == 1000
        kept = reader.waveform_ids()
        assert kept == list(range(30, 30 - len(kept), -1))
        assert 10 < len(kept) < 30

        for minute in range(1000, 30_000):
            history.record(summary(minute=minute))
    assert reader.waveform_ids() == [30, 29, 28, 27]
    assert reader.summaries(ALL).time[0] > at(1000).timestamp()
    assert reader.hours(ALL).span_s.sum() == 30_000 * 60


def test_a_flood_of_alarms_spares_those_in_force_and_the_undelivered(folder):
    with open_history(folder, 1) as history:
        watched = Watched(history, folder)
        first = watched.record(alarm("j2"))
        for number in range(1500):  # the clock runs backwards
            last = watched.record(alarm(active=False, message="x" * 500, time=at(-number)))
            watched.record(summary(minute=number))
            history.mark_delivered("mqtt", last.id - 500)
        assert history.problem is None
        assert [each.id for each in history.undelivered("mqtt", ALL)] == list(range(1002, 1502))
    assert watched.peak <= 1e6
    log = HistoryReader(folder).alarms(ALL)
    assert len(log) < 1400
    assert log[-1] == first
    with open_history(folder, 1) as history:
        assert history.recalled_alarms() == [first]
        assert history.record(alarm()).id == 1502


def test_a_waveform_too_long_for_the_cap_keeps_the_part_around_the_alarm(folder):
    with open_history(folder, 1) as history:
        history.record(alarm())
        history.record(waveform(length=100_000))
    stored = HistoryReader(folder).waveform(1)
    assert stored.samples.shape == (2, 7812)
    assert stored.samples[0, round(stored.alarm_s * 1000)] == 50_000


def test_a_lowered_cap_shrinks_the_file(folder):
    with open_history(folder, 20) as history:
        for _ in range(10):
            history.record(alarm())
            history.record(waveform(length=100_000))
    with open_history(folder, 1) as history:
        assert size_of(folder) <= 1e6
        assert len(history.undelivered("mqtt", ALL)) == 10


def test_a_reader_that_never_finishes_cannot_swell_the_journal(folder):
    with open_history(folder, 1) as history:
        with closing(sqlite3.connect(folder / FILE_NAME)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM alarm").fetchall()
            for _ in range(200):
                history.record(alarm())
                history.record(waveform(length=5000))
            assert size_of(folder) < 0.3e6
            assert "another program" in history.problem
        for _ in range(10):
            history.record(status())
        assert history.problem is None
    assert len(HistoryReader(folder).alarms(ALL)) == 200
