"""Through gpiod's own Python layer, with a stand-in for the C classes that call the kernel."""

import errno
import os
import time
from types import SimpleNamespace

import gpiod
import pytest
from gpiod.line import Value

from gearsift.edge.controllers import digital_input
from gearsift.edge.controllers.settings import DigitalInputSettings
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.settings import convert
from support.broker import DEADLINE_S
from support.outputs import RecordedTrack, context

FORWARD = {"offset": 1, "joints": ["J1"], "rpm": 1500, "routine": 3}
REVERSE = {"offset": 2, "joints": ["J1"], "rpm": -1500}
WELDING = {"offset": 5, "inhibit": True, "active_low": True}


def until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


class Kernel:
    """An eight-line chip, its line configuration and its request, in one."""

    chip_name = "gpiochip0"

    def __init__(self):
        self.now, self.high, self.present = 0.0, {5}, True
        self.settings, self.calls, self.held = {}, 0, False

    def open(self, _path=None):
        self.calls += 1
        if not self.present:
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        return self

    def add_line_settings(self, offsets, settings):
        self.settings |= dict.fromkeys(offsets, settings)
        self.offsets = list(self.settings)

    def request_lines(self, *_):
        assert not self.held
        self.held = True
        return self

    def get_values(self, offsets, values):
        self.open()
        values[:] = [Value((n in self.high) != self.settings[n]["active_low"]) for n in offsets]

    def get_info(self):
        return SimpleNamespace(num_lines=8)

    def get_line_name(self, _offset):
        return None

    def release(self):
        self.held = False

    def close(self):
        pass

    def hold(self, high, seconds):
        """Set the lines, and let that much time pass after they have been read."""
        self.high = high
        for step in (0, seconds):
            self.now += step
            until(lambda enough=self.calls + 3: self.calls >= enough)


@pytest.fixture
def kernel(monkeypatch):
    kernel = Kernel()
    monkeypatch.setattr(gpiod._ext, "Chip", kernel.open)
    monkeypatch.setattr(gpiod._ext, "LineConfig", lambda: kernel)
    monkeypatch.setattr(gpiod._ext, "LineSettings", dict)
    monkeypatch.setattr(digital_input, "monotonic", lambda: kernel.now)
    monkeypatch.setattr(digital_input, "_POLL_S", 0.001)
    monkeypatch.setattr(digital_input, "_RETRY_S", 0.001)
    return kernel


@pytest.fixture
def kernel_time(monkeypatch):
    monkeypatch.setattr(RecordedTrack, "clock", lambda _: digital_input.monotonic())


@pytest.fixture
def start(opened, kernel_time):
    def start(*lines, **keys):
        surroundings = context(["J1", "J2", "J3"], gated=["J1", "J2"])
        settings = convert({"line": lines} | keys, DigitalInputSettings, "digital_input")
        return opened(
            settings, surroundings.tracks, surroundings.folder
        ), *surroundings.tracks.values()

    return start


def test_a_speed_counts_once_it_has_settled_and_ends_at_once(kernel, start):
    _, joint, other = start(FORWARD)
    for high in ({1}, set(), {1}):
        kernel.hold(high, 0.02)
    assert set(joint.told) == {0}
    kernel.hold({1}, 0.02)
    assert joint.latest == (1500, 3, False)
    kernel.hold(set(), 0)
    assert (joint.rpm, other.told) == (None, [])
    assert kernel.settings[1]["direction"] == gpiod._ext.DIRECTION_INPUT


def test_inhibit_reaches_every_joint_at_once_and_outlasts_a_bounce(kernel, start):
    _, joint, other = start(FORWARD, WELDING)
    kernel.hold({1, 5}, 1)
    assert (joint.latest, other.latest) == ((1500, 3, False), (0, 0, False))
    told = len(other.told)
    kernel.hold({1, 5}, 1)
    assert len(other.told) == told  # its speed may come by Modbus
    for high in ({1}, {1, 5}):
        kernel.hold(high, 0.01)
        assert joint.latest == other.latest == (0, 0, True)


def test_two_speeds_at_once_are_neither(kernel, start):
    output, joint, _ = start(FORWARD, REVERSE)
    kernel.hold({1, 2}, 1)
    assert joint.rpm is None
    assert "lines 1 and 2" in output.problem
    kernel.hold({2}, 1)
    assert (joint.latest, output.problem) == ((-1500, 0, False), None)


def test_a_lost_device_lets_its_report_expire_and_is_taken_up_again(kernel, start):
    output, joint, _ = start(FORWARD)
    kernel.hold({1}, 1)
    assert joint.told[-1] == 1500
    kernel.present = False
    until(lambda: output.problem)
    kernel.now += 0.6
    assert joint.rpm is None
    assert "No such device" in output.problem
    kernel.present = True
    kernel.hold({1}, 1)
    until(lambda: joint.rpm == 1500 and not output.problem)
    output.close()
    until(lambda: not kernel.held)


def test_the_real_library_on_a_missing_or_wrong_device_does_not_stop_the_monitor(start, tmp_path):
    (tmp_path / "plain").touch()
    for name in ("absent", "plain"):
        assert "cannot read" in start(FORWARD, chip=str(tmp_path / name))[0].problem


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([FORWARD | {"offset": 8}], "lines 0 to 7"),
        ([FORWARD | {"joints": ["J3"]}], "motion = true"),
        ([FORWARD | {"rpm": 0}], "other than 0"),
        ([FORWARD | {"inhibit": True}], "no speed"),
        ([FORWARD, FORWARD], "same `offset`"),
        ([FORWARD | {"joint": "J1"}], "did you mean `joints`"),
    ],
)
def test_unusable_lines_are_refused(kernel, start, lines, words):
    with pytest.raises(InputError, match=words):
        start(*lines)
