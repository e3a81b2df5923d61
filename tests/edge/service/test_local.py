import socket
import time
from contextlib import closing

import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Command
from gearsift.edge.service.local import (
    STATUS_SOCKET,
    LocalServer,
    NoAnswerError,
    fetch_status,
    send_command,
)
from support.history import alarm, joint_status, status


def test_the_latest_status_is_served_from_a_folder_with_a_long_path(tmp_path, clock):
    folder = tmp_path / ("long" * 50)
    assert fetch_status(folder) is None
    latest = status(joint_status(), heartbeat=2)
    with closing(LocalServer(folder, None)) as server:
        for event in (status(), latest, alarm()):
            server.publish(event)
        assert fetch_status(folder) == latest
    assert fetch_status(folder) is None
    assert not list(folder.iterdir())


def test_a_stale_status_does_not_look_current(tmp_path, clock):
    with closing(LocalServer(tmp_path, None)) as server:
        server.publish(status(joint_status()))
        clock.now += 60
        fetched = fetch_status(tmp_path)
    assert not fetched.working
    assert "60 s old" in fetched.problems["monitor"]
    assert fetched.joints[0].data_age_s == fetched.joints[0].judged_age_s == 60.1


def test_a_killed_monitors_socket_means_not_running_and_is_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(STATUS_SOCKET)
    assert fetch_status(tmp_path) is None
    with closing(LocalServer(tmp_path, None)) as server:
        server.publish(status(heartbeat=3))
        assert fetch_status(tmp_path).heartbeat == 3


def test_a_frozen_monitor_is_told_from_a_stopped_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as frozen:
        frozen.bind(STATUS_SOCKET)
        frozen.listen()
        with pytest.raises(NoAnswerError, match="does not answer"):
            fetch_status(tmp_path)


def test_callers_that_leave_or_never_read_hold_up_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(LocalServer(tmp_path, None)) as server, socket.socket(socket.AF_UNIX) as silent:
        server.publish(status(heartbeat=4))
        silent.connect(STATUS_SOCKET)
        with socket.socket(socket.AF_UNIX) as hasty:
            hasty.connect(STATUS_SOCKET)
        assert fetch_status(tmp_path).heartbeat == 4


def test_a_socket_that_cannot_be_made_is_reported_and_tried_again(tmp_path):
    (tmp_path / STATUS_SOCKET).mkdir()
    with closing(LocalServer(tmp_path, None)) as server:
        assert STATUS_SOCKET in server.problem
        server.publish(status(heartbeat=5))
        (tmp_path / STATUS_SOCKET).rmdir()
        deadline = time.monotonic() + 30
        while server.problem and time.monotonic() < deadline:
            time.sleep(0.01)
        assert fetch_status(tmp_path).heartbeat == 5


def test_a_command_that_breaks_is_answered_and_holds_up_no_status(tmp_path):
    with closing(LocalServer(tmp_path, lambda *_: fetch_status(tmp_path).heartbeat / 0)) as server:
        server.publish(status())
        with pytest.raises(InputError, match="ZeroDivisionError"):
            send_command(tmp_path, Command(action="test", joint="J1", reason="r"))
