"""Kills and full disks, met by a writer in a child process."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from gearsift.edge.store.database import FILE_NAME
from gearsift.edge.store.history import MAX_WAITING_ALARMS
from gearsift.edge.store.reader import HistoryReader
from support.history import alarm, open_history

PRELUDE = """
import json, os, resource, sys
from pathlib import Path
from support.history import *
folder = Path(sys.argv[1])
def limit_files(size=resource.RLIM_INFINITY):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
def tell(**facts):
    print(json.dumps(facts), flush=True)
def ids(alarms):
    return [each.id for each in alarms]
"""


@contextmanager
def writer(folder, script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), folder]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def facts_from(folder, script):
    with writer(folder, script) as child:
        return [json.loads(line) for line in child.stdout]


def test_no_announced_alarm_is_lost_to_a_kill_at_any_moment(tmp_path):
    script = """
        history = open_history(folder, max_mb=2)
        while True:
            tell(id=history.record(alarm()).id)
            history.record(waveform(length=10_000))
            for minute in range(40):
                history.record(summary(minute=minute))
            history.record(status())
    """
    moments, announced = random.Random(0), []
    for _ in range(8):
        with writer(tmp_path, script) as child:
            lines = [child.stdout.readline()]
            time.sleep(moments.uniform(0, 0.08))  # chooses the moment; nothing waits on it
            child.kill()
            announced += [json.loads(line)["id"] for line in [*lines, *child.stdout]]
        assert set(announced) <= {each.id for each in HistoryReader(tmp_path).alarms(10**9)}
    assert announced == sorted(set(announced))
    assert not list(tmp_path.glob("damaged*"))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_alarms_wait_out_a_full_disk_and_are_written_afterwards(tmp_path):
    full, after = facts_from(
        tmp_path,
        """
        history = open_history(folder)
        history.record(alarm("j0"))
        limit_files(100)
        given = [history.record(alarm(joint)).id for joint in ("j1", "j2")]
        for event in (waveform(), summary(), status()):
            history.record(event)
        tell(given=given, outbox=ids(history.undelivered("mqtt", 9)), problem=history.problem)
        limit_files()
        for _ in range(10):
            history.record(status())
        tell(problem=history.problem)
        os._exit(0)
        """,
    )
    assert (full["given"], full["outbox"]) == ([2, 3], [1, 2, 3])
    assert "cannot write" in full["problem"]
    assert after["problem"] is None
    reader = HistoryReader(tmp_path)
    assert [each.id for each in reader.active_alarms()] == [1, 2, 3]
    assert reader.waveform_ids() == [3]
    assert len(reader.summaries(9).time) == 1


@pytest.mark.parametrize("before", ["nothing", "history.close()", "os._exit(0)"])
def test_a_full_disk_at_start_up_stops_nothing_and_forgets_nothing(tmp_path, before):
    earlier = [] if before == "nothing" else [1]
    if earlier:
        facts_from(tmp_path, f"history = open_history(folder); history.record(alarm()); {before}")
    (full,) = facts_from(
        tmp_path,
        """
        limit_files(0)
        with open_history(folder) as history:
            in_force = ids(history.recalled_alarms())
            history.record(alarm("j2"))
            outbox = ids(history.undelivered("mqtt", 9))
            tell(in_force=in_force, outbox=outbox, problem=history.problem)
            limit_files()
        """,
    )
    expected = [*earlier, len(earlier) + 1]
    assert (full["in_force"], full["outbox"]) == (earlier, expected)
    assert full["problem"]
    assert [each.id for each in HistoryReader(tmp_path).active_alarms()] == expected
    assert not list(tmp_path.glob("damaged*"))


def test_ids_given_out_on_a_full_disk_are_not_given_again_after_a_kill(tmp_path):
    script = """
        history = open_history(folder)
        limit_files(100)
        tell(id=history.record(alarm()).id, problem=history.problem)
        os._exit(0)
    """
    (full,) = facts_from(tmp_path, script)
    assert full["problem"]
    with open_history(tmp_path) as history:
        assert history.record(alarm()).id == full["id"] + 1


def test_memory_holds_a_bounded_number_of_alarms_and_those_in_force(tmp_path):
    (full,) = facts_from(
        tmp_path,
        f"""
        history = open_history(folder)
        limit_files(0)
        history.record(alarm("j2"))
        for _ in range({MAX_WAITING_ALARMS} + 4):
            history.record(alarm(active=False))
        tell(outbox=ids(history.undelivered("mqtt", 10**9)), problem=history.problem)
        """,
    )
    assert full["outbox"] == [1, *range(7, MAX_WAITING_ALARMS + 6)]
    assert "5 alarm changes have been lost" in full["problem"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("ending", ["pass", "history.close()"])
def test_another_user_reads_without_the_right_to_write(tmp_path, ending):
    (seen,) = facts_from(
        tmp_path,
        f"""
        from gearsift.edge.store.reader import HistoryReader
        from gearsift.edge.service.local import LocalServer, fetch_status
        import tempfile
        os.umask(0o022)
        with tempfile.TemporaryDirectory(dir="/tmp") as name:
            folder = Path(name)
            folder.chmod(0o755)
            ready, done = os.pipe()
            if not (other := os.fork()):
                os.setuid(65534)
                os.read(ready, 1)
                try:
                    alarms = HistoryReader(folder).active_alarms()
                    tell(alarms=ids(alarms), heartbeat=fetch_status(folder).heartbeat)
                finally:
                    os._exit(0)
            history = open_history(folder)
            history.record(alarm())
            LocalServer(folder, None).publish(status(heartbeat=7))
            {ending}
            os.write(done, b"!")
            os.waitpid(other, 0)
        """,
    )
    assert seen == {"alarms": [1], "heartbeat": 7}
