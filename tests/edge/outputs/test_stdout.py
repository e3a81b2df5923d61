import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest

from gearsift.edge.core.events import Judged, StateChange
from gearsift.edge.core.results import Result
from gearsift.edge.outputs import stdout
from gearsift.edge.outputs.settings import StdoutSettings
from support.broker import DEADLINE_S, wait_until
from support.outputs import alarm, context, status, summary


def windows(count, first=0):
    return Judged([Result("J1", float(first + n), "healthy", "healthy", 0.9) for n in range(count)])


@pytest.fixture
def printing_to(monkeypatch, opened):
    def open_on(target):
        with open(target, "w") as stream, monkeypatch.context() as patch:  # noqa: PTH123
            patch.setattr(sys, "stdout", stream)
            return opened(StdoutSettings(), context())

    return open_on


def test_events_are_lines_of_json_in_order(capsys):
    output = StdoutSettings().open(context())
    change = StateChange(joint="épaule\n2", state="fault", label="tooth")
    for event in (change, status(), alarm(7), windows(1), summary()):
        output.publish(event)
    output.close()

    lines = capsys.readouterr().out.splitlines()
    objects = [json.loads(line) for line in lines]
    assert [item.get("event") for item in objects] == ["state", "alarm", None, "summary"]
    assert objects[0]["joint"] == "épaule\n2"
    assert lines[2].encode() == msgspec.json.encode(windows(1).results[0])


def test_a_line_is_written_without_waiting_for_more(printing_to, tmp_path):
    printing_to(tmp_path / "out").publish(alarm(7))
    assert json.loads(wait_until((tmp_path / "out").read_text))["id"] == 7


@pytest.mark.parametrize("blocking", [True, False])
def test_a_replay_that_waits_for_room_loses_nothing(printing_to, blocking):
    source, sink = os.pipe()
    os.set_blocking(sink, blocking)
    output = printing_to(sink)
    lines = []
    with os.fdopen(source) as stream:
        reader = threading.Thread(target=lambda: lines.extend(stream))
        reader.start()
        for first in range(0, 60_000, 1000):  # three times what the queue holds
            output.wait_for_room()
            output.publish(windows(1000, first))
        output.close()
        reader.join(DEADLINE_S)
    assert [json.loads(line)["start_s"] for line in lines] == list(range(60_000))
    assert output.dropped == 0


def test_a_stalled_reader_costs_windows_but_no_alarm(printing_to, monkeypatch):
    source, sink = os.pipe()
    output = printing_to(sink)
    with monkeypatch.context() as patch:
        patch.setattr(stdout, "_STALL_S", 0.05)
        for number in range(1, 41):
            output.wait_for_room()
            output.publish(windows(1000))
            output.publish(alarm(number))
        wait_until(lambda: output.publish(status()) or output.problem)
    assert "stopped reading" in output.problem

    with os.fdopen(source) as stream:
        objects = [json.loads(next(stream)) for _ in range(40_040 - output.dropped)]
    assert output.dropped > 10_000
    assert [item["id"] for item in objects if "id" in item] == list(range(1, 41))
    wait_until(lambda: output.problem is None)


def test_a_reader_that_has_gone_is_reported_and_its_lines_are_counted(printing_to):
    source, sink = os.pipe()
    os.close(source)
    output = printing_to(sink)
    output.publish(windows(100))
    output.publish(alarm())
    output.close()
    assert (output.dropped, output.problem) == (101, "its reader has gone")


def test_a_full_disk_is_reported(printing_to, monkeypatch):
    output = printing_to(Path("/dev/full"))
    output.publish(alarm())
    assert "No space left" in wait_until(lambda: output.problem)
    monkeypatch.setattr(stdout, "_STALL_S", 0)
    output.close()


def test_the_program_exits_past_a_stalled_reader_and_leaves_whole_lines():
    program = """
from gearsift.edge.core.results import Result
from gearsift.edge.outputs import stdout
from gearsift.edge.core.events import Judged

stdout._STALL_S = 0.2
output = stdout.StdoutOutput()
output.publish(Judged([Result("J1", 0.0, "idle")] * 5000))
output.close()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert process.wait(DEADLINE_S) == 0
        lines = process.stdout.readlines()
    assert len(lines) < 5000
    assert all(json.loads(line)["verdict"] == "idle" for line in lines)
