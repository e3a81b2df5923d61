"""A running monitor and its controller, in real time."""

import itertools
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from support.broker import Broker, free_port
from support.floor import Cell, hiss, running
from support.service import Service

TOPIC = "gearsift/default/cell/J1/motion"


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def start(gearsift, tmp_path, bundle, port):
    def start(samples, tables="", *options):
        tables = f"gateway = 'cell'\n[modbus]\nport = {port}\n{tables}"
        joint = f"bundle = '{bundle}'\nmotion = true"
        config = Cell(gearsift, tmp_path).configure({"J1": samples}, joint, tables, "repeat = 0")
        return Service(config, *options)

    return start


@contextmanager
def repeating(action):
    def repeat():
        while not done.wait(0.1):
            action()

    done = threading.Event()
    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_sensor_that_feels_nothing_at_a_reported_speed_has_failed(start, port):
    with start(hiss(9, 0.001)) as service:
        assert not service.until_state("idle").sensor_alarm
        with (
            ModbusTcpClient("127.0.0.1", port=port) as plc,
            repeating(lambda: plc.write_register(2000, 3000)),
        ):
            joint = service.until_joint(lambda joint: joint.sensor_alarm)
        assert "no vibration" in joint.problem
        assert joint.windows * joint.budget_ms < 10_000


def test_the_trailing_margin_holds_windows_back(start, port):
    """The report lasts for less than the two margins, so no window is clear of both."""
    with start(running(9), "[motion]\nmargin_s = 2", "--windows") as service:
        service.until_state("waiting")
        with ModbusTcpClient("127.0.0.1", port=port) as plc:
            began = time.monotonic()
            with repeating(lambda: plc.write_register(2000, 3000)):
                time.sleep(3)
            plc.write_register(2000, 0)
            clear_s = max(time.monotonic() - began - 4, 0)  # 0, unless the machine is very busy
        seen = service.status().joints[0].windows
        joint = service.until_joint(lambda joint: (joint.windows - seen) * joint.budget_ms > 3000)
        assert len(service.events(None)) * joint.budget_ms <= 1000 * clear_s


@pytest.fixture
def broker(system_tool, tmp_path):
    with Broker(system_tool, tmp_path) as broker:
        broker.table = f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}\n"
        yield broker


def test_malformed_messages_are_a_problem_and_no_word_from_the_controller(start, broker):
    with (
        start(running(9), f"{broker.table}[motion]\nsilent_after_s = 3") as service,
        repeating(lambda: broker.publish(TOPIC, {"speed": 3000})),
    ):
        service.until_joint(lambda joint: joint.not_monitored_alarm)
        assert "malformed" in service.status().problems["mqtt"]


def test_zeros_by_modbus_are_a_problem_and_do_not_override_mqtt(start, broker, port):
    numbers = itertools.count()
    with start(running(9), broker.table) as service:
        service.until_state("waiting")
        with ModbusTcpClient("127.0.0.1", port=port) as stranger:

            def both():
                broker.publish(TOPIC, {"rpm": 3000, "seq": next(numbers)})
                time.sleep(0.02)
                stranger.write_registers(2000, [0, 0, 0, 0])

            with repeating(both):
                service.until_state("healthy")
                assert "modbus contradicts" in service.status().problems["motion of J1"]


def test_a_replay_that_outruns_the_clock_still_follows_its_link(gearsift, tmp_path, bundle, port):
    joint, tables = f"bundle = '{bundle}'\nmotion = true", f"[modbus]\nport = {port}"
    samples = np.concatenate([running(3), running(6, "outer")])
    config = Cell(gearsift, tmp_path).configure(
        {"J1": samples}, joint, tables, "repeat = 0\nrealtime = false"
    )
    with Service(config) as service:
        service.until_joint(lambda joint: joint.windows)
        with (
            ModbusTcpClient("127.0.0.1", port=port) as plc,
            repeating(lambda: plc.write_register(2000, 3000)),
        ):
            service.until_joint(lambda joint: joint.gearbox_alarm)
