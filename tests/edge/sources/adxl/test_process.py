import ctypes
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gearsift.edge.core.errors import SensorError
from gearsift.edge.sources.adxl import bus, process
from support.numbered import SIGNAL, audit, until


def hold_the_gil_until(path):
    """PyDLL keeps the GIL during a call, so no thread of this process runs meanwhile."""
    wait = f"until [ -e {shlex.quote(str(path))} ]; do sleep 0.02; done"
    assert ctypes.PyDLL(None).system(shlex.join(["timeout", "60", "sh", "-c", wait]).encode()) == 0


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_for_the_end_of(pid):
    deadline = time.monotonic() + 30
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_nothing_is_lost_while_the_gil_is_held_for_400_fifos(wire, tmp_path):
    done = tmp_path / "done"
    events = [(3.6, "touch", str(done))]
    _, settings = wire("adxl355", signal=SIGNAL, speed=4, events=events)
    with settings.open(tmp_path) as stream:
        hold_the_gil_until(done)
        assert audit(until(stream.blocks, 4), 4000) == []


def test_a_longer_pause_drops_samples_and_counts_them(wire, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_PIPE_BYTES", 2**14)
    done = tmp_path / "done"
    _, settings = wire(signal=SIGNAL, speed=2, events=[(1.8, "touch", str(done))])
    with settings.open(tmp_path) as stream:
        hold_the_gil_until(done)
        blocks = [next(stream.blocks)]
        while not blocks[-1].after_gap:
            blocks.append(next(stream.blocks))
    assert sum(block.samples.shape[1] for block in blocks) < 3200
    assert audit(blocks, 3200)[0] > 1600


def test_signals_for_the_service_do_not_stop_the_reader(wire, tmp_path):
    sensor, settings = wire(speed=1)
    with settings.open(tmp_path) as stream:
        assert os.getpgid(sensor.reader_pid()) != os.getpgid(0)
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            os.kill(sensor.reader_pid(), number)
        until(stream.blocks, 0.3)
        assert is_running(sensor.reader_pid())
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_the_reader_stops_the_chip_and_ends_when_its_parent_is_killed(wire, tmp_path):
    sensor, _ = wire(speed=1)
    program = (
        "import os, pathlib\n"
        "from gearsift.edge.sources.adxl.settings import Adxl345Settings\n"
        "with Adxl345Settings(spi='device').open(pathlib.Path()):\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    wait_for_the_end_of(sensor.reader_pid())
    assert not sensor.as_left()["measuring"]


def test_a_killed_reader_is_a_sensor_error(wire, tmp_path):
    sensor, settings = wire()
    with settings.open(tmp_path) as stream:
        os.kill(sensor.reader_pid(), signal.SIGKILL)
        with pytest.raises(SensorError, match="has ended"):
            list(stream.blocks)


def test_a_hung_bus_is_reported_and_closed(wire, tmp_path, monkeypatch):
    sensor, settings = wire(events=[(0.5, "hang")])
    with settings.open(tmp_path) as stream:
        monkeypatch.setattr(process, "_SILENCE_S", 0.2)
        monkeypatch.setattr(process, "_EXIT_S", 0.2)
        with pytest.raises(SensorError, match="hung"):
            list(stream.blocks)
    wait_for_the_end_of(sensor.reader_pid())


def test_it_works_without_real_time_priority_and_says_so(wire, tmp_path, caplog):
    process._notice_no_priority.cache_clear()
    _, settings = wire(realtime_allowed=False)
    with settings.open(tmp_path) as stream:
        next(stream.blocks)
    assert "LimitRTPRIO" in caplog.text


def test_the_reader_imports_nothing_heavy(tmp_path):
    program = process._PROGRAM.replace("main(*sys.argv[2:])", "print(*sys.modules)")
    edge = Path(process.__file__).parents[2]
    modules = subprocess.check_output(
        [sys.executable, "-S", "-c", program, edge], text=True
    ).split()
    assert "gearsift.edge.sources.adxl.drain" in modules
    assert not {"numpy", "typing", "re", "logging", "dataclasses"} & set(modules)


def test_a_refused_device_names_the_remedy(monkeypatch):
    def refuse(*arguments):  # file modes would not stop root
        raise PermissionError

    monkeypatch.setattr(bus.os, "open", refuse)
    with pytest.raises(SensorError, match="gearsift service install"):
        bus.I2c("device", 0x53)
