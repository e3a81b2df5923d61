import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearsift.edge.controllers import mqtt as motion
from gearsift.edge.controllers.mqtt import MotionReceiver
from gearsift.edge.core.errors import InputError
from support.outputs import RecordedTrack, rpm_throughout

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def track(monkeypatch):
    monkeypatch.setattr(motion, "datetime", type("Frozen", (), {"now": lambda _: NOW}))
    return RecordedTrack()


@pytest.fixture
def send(track):
    receiver = MotionReceiver(track)

    def deliver(retained=False, **fields):
        with suppress(InputError):
            receiver.receive(json.dumps({"rpm": 900} | fields).encode(), retained)

    return deliver


def test_a_report_lasts_for_as_long_as_it_says(track, send):
    send(rpm=-1500.5, seq=1, valid_s=100, time=NOW.isoformat())
    now = time.monotonic()
    assert rpm_throughout(track, now, now + 1) == -1500.5
    assert rpm_throughout(track, now, now + 100) is None


def test_routine_and_inhibit_are_passed_on(track, send):
    send(seq=1, routine=7)
    assert track.latest == (900, 7, False)
    send(seq=2, inhibit=1)
    assert track.latest == (900, 0, True)


def test_quoted_numbers_are_read_and_null_withdraws(track, send):
    send(rpm="900", seq="1")
    send(rpm=None, seq=2.0)
    send(seq=2)
    assert track.told == [900, 0, None]


@pytest.mark.parametrize(
    "fields",
    [
        {"retained": True},
        {"seq": 4},
        {"seq": 5, "rpm": 700},
        {"time": (NOW - timedelta(seconds=2)).isoformat()},
        {"time": (NOW + timedelta(seconds=2)).isoformat()},
        {"time": (NOW - timedelta(seconds=0.5)).isoformat(), "valid_s": 0.4},
        {"time": "2030-01-01T00:00:00"},
        {"rpm": "nan"},
        {"routine": -1},
        {"inhibit": "maybe"},
        {"rpm": "inf"},
        {"rpm": True},
        {"valid_s": 0},
        {"vaild_s": 1},
        {"rpm": "9" + " " * 2000},
    ],
)
def test_a_message_that_does_not_count_closes_the_gate(track, send, fields):
    send(seq=5)
    send(**{"seq": 6} | fields)
    assert track.told == [900, None]


def test_a_duplicate_neither_renews_nor_ends_a_report(track, send, clock):
    for _ in range(3):
        send(seq=5)
        clock.now += 10
    assert track.told == [900]


def test_a_restarted_controller_is_believed_after_a_pause_if_it_counts_up(track, send, clock):
    for seq in (100, 98, 99):  # old messages, delivered again
        send(seq=seq)
    clock.now += 6
    for seq in (0, 0, 1, 2):
        send(seq=seq)
    assert track.told == [900, None, None, None, None, 900, 900]


@given(st.binary() | st.sampled_from([b"[" * 1000, b'{"\xff": 1}', b'{"rpm": 900}', b"900"]))
def test_anything_else_is_refused_in_one_line(payload):
    track = RecordedTrack()
    with pytest.raises(InputError, match="malformed") as refusal:
        MotionReceiver(track).receive(payload, retained=False)
    assert str(refusal.value).isprintable()
    assert track.told == [None]
