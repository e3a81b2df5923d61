import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.store.database import FILE_NAME, FORMAT
from gearsift.edge.store.reader import HistoryReader
from support.history import alarm, at, open_history, status, summary, waveform


def ids(alarms):
    return [each.id for each in alarms]


def test_alarms_in_force_survive_a_restart_and_ids_go_on(tmp_path):
    folder = tmp_path / "new" / "100% of a ?folder#"
    with open_history(folder) as history:
        history.record(alarm("j1"))
        sensor = history.record(alarm("j1", kind="sensor"))
        other = history.record(alarm("j2", label="spall"))
        history.record(alarm("j1", active=False))
    with open_history(folder) as history:
        assert history.recalled_alarms() == [sensor, other]
        assert history.record(alarm("j3")).id == 5


def test_the_outbox_gives_the_oldest_first_and_remembers_what_was_delivered(tmp_path):
    with open_history(tmp_path) as history:
        for minute in (5, 1, 9, -900_000, 2):
            history.record(alarm(time=at(minute)))
        assert ids(history.undelivered("mqtt", 3)) == [1, 2, 3]
        history.mark_delivered("mqtt", 2)
        history.mark_delivered("mqtt", 1)
    with open_history(tmp_path) as history:
        assert ids(history.undelivered("mqtt", 10)) == [3, 4, 5]


def test_each_consumer_has_its_own_cursor_and_a_new_one_starts_at_the_present(tmp_path):
    with open_history(tmp_path, consumers=["quick", "slow"]) as history:
        for _ in range(3):
            history.record(alarm())
        history.mark_delivered("quick", 3)
        history.mark_delivered("slow", 1)
    with open_history(tmp_path, consumers=["quick", "slow", "new"]) as history:
        history.record(alarm())
        waiting = [ids(history.undelivered(name, 10)) for name in ("quick", "slow", "new")]
    assert waiting == [[4], [2, 3, 4], [4]]
    assert HistoryReader(tmp_path).standing().delivered == 1


def test_another_thread_drains_the_outbox_in_order(tmp_path):
    def drain():
        seen = []
        while len(seen) < 100:
            for each in history.undelivered("mqtt", 7):
                seen.append(each.id)
                history.mark_delivered("mqtt", each.id)
        return seen

    with open_history(tmp_path) as history, ThreadPoolExecutor() as pool:
        seen = pool.submit(drain)
        for _ in range(100):
            history.record(alarm())
        assert seen.result(60) == list(range(1, 101))


def test_a_second_monitor_is_refused_but_a_reader_is_not(tmp_path):
    with open_history(tmp_path) as history:
        raised = history.record(alarm())
        with pytest.raises(InputError, match="another monitor"):
            open_history(tmp_path)
        assert HistoryReader(tmp_path).active_alarms() == [raised]


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(InputError, match="state_dir"):
        open_history(tmp_path / "state")


def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path):
    open_history(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (tmp_path / FILE_NAME).read_bytes()
    for attempt in (lambda: open_history(tmp_path), HistoryReader(tmp_path).active_alarms):
        with pytest.raises(InputError, match="upgrade gearsift"):
            attempt()
    assert (tmp_path / FILE_NAME).read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"?" * len(data),
        lambda data: data[:5000],
        lambda data: data[:4096].ljust(len(data)),
    ],
    ids=["overwritten", "truncated", "blanked"],
)
def test_a_damaged_file_is_set_aside_and_ids_still_ascend(tmp_path, damage):
    for number in (1, 2):
        with open_history(tmp_path) as history:
            assert history.record(alarm()).id == number
            assert history.problem is None
        damaged = damage((tmp_path / FILE_NAME).read_bytes())
        (tmp_path / FILE_NAME).write_bytes(damaged)
    open_history(tmp_path).close()
    assert (tmp_path / "damaged-1.sqlite").exists()
    assert (tmp_path / "damaged-2.sqlite").read_bytes() == damaged


def test_damage_met_later_costs_no_alarm_in_force_or_undelivered(tmp_path):
    with open_history(tmp_path) as history:
        raised = [history.record(alarm(joint, joint != "j3")) for joint in ("j1", "j2", "j3")]
        history.mark_delivered("mqtt", 2)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'summary'").fetchone()
    with (tmp_path / FILE_NAME).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"?" * 4096)

    with open_history(tmp_path) as history:
        history.record(summary())
    assert (tmp_path / "damaged-1.sqlite").exists()
    with open_history(tmp_path) as history:
        assert history.recalled_alarms() == raised[:2]
        assert history.undelivered("mqtt", 10) == raised[2:]
    assert len(HistoryReader(tmp_path).summaries(10).time) == 1


def test_summaries_are_written_in_batches_and_on_closing(tmp_path):
    reader = HistoryReader(tmp_path)
    with open_history(tmp_path) as history:
        for _ in range(5000):
            history.record(status())
        stored = []
        for minute in range(30):
            history.record(summary(minute=minute))
            for _ in range(120):
                history.record(status())
            stored.append(len(reader.summaries(100).time))
        assert len(set(stored)) <= 7
        assert all(count >= minute - 5 for minute, count in enumerate(stored))
        history.record(summary(minute=30))
    assert len(reader.summaries(100).time) == 31


def test_an_hour_pools_its_summaries_by_judged_windows(tmp_path):
    with open_history(tmp_path) as history:
        history.record(summary(minute=0, rms=None, windows={"idle": 50}))
        history.record(
            summary(minute=1, rms=np.float32(1), windows={"healthy": 30}, lost_samples=2)
        )
        history.record(summary(minute=2, rms=3.0, windows={"fault": 6, "unknown": 4}))
        history.record(summary(minute=60, rms=float("inf")))
    hours = HistoryReader(tmp_path).hours(10)
    np.testing.assert_allclose(hours.rms, [np.sqrt((30 * 1 + 10 * 9) / 40), np.nan])
    assert (hours.windows[0], hours.judged[0], hours.faulty[0]) == (90, 40, 10)
    assert (hours.span_s[0], hours.lost_samples[0]) == (180, 2)


def test_an_hour_averages_the_novelty_of_its_judged_windows(tmp_path):
    with open_history(tmp_path) as history:
        for novelty, judged in ((None, 0), (0.5, 30), (None, 0), (2.5, 10)):
            history.record(summary(novelty=novelty, windows={"unknown": judged}))
        history.record(summary(minute=60))
    np.testing.assert_allclose(HistoryReader(tmp_path).hours(10).novelty, [1, np.nan])


def test_a_clock_that_jumps_changes_no_order_and_merges_no_hours(tmp_path):
    with open_history(tmp_path) as history:
        for level, minute in enumerate((0, -29_000_000, 0, 5_000_000), start=1):
            history.record(summary(minute=minute, rms=level))
    reader = HistoryReader(tmp_path)
    assert list(reader.summaries(10).rms) == list(reader.hours(10).rms) == [1, 2, 3, 4]


def test_a_waveform_is_found_by_its_incident_or_any_of_its_changes(tmp_path):
    seen = alarm(action="acknowledge", acknowledged=True)
    with open_history(tmp_path) as history:
        for each in (alarm(level="warning"), waveform(500), alarm("j2"), alarm(), waveform()):
            history.record(each)
        for each in (seen, alarm(active=False), alarm()):
            history.record(each)
    reader = HistoryReader(tmp_path)
    found = [reader.waveform(number) for number in range(1, 7)]
    assert [each and each.alarm_id for each in found] == [1, None, 3, 3, 3, None]
    np.testing.assert_array_equal(found[2].samples, waveform().samples)
    assert (found[2].info, found[2].alarm_s) == (waveform().info, 0.5)
