"""What a year on a plant floor does to the service. Sensors are stand-ins; all else is real."""

import itertools
import os
import random
import re
import resource
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as with_fields
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from gearsift.edge.store.reader import HistoryReader
from support import adxl
from support.broker import Broker, free_port
from support.daq_server import DaqServer
from support.service import QUICK_ALARMS, Service
from support.signals import WINDOW, vibration, write_wav

SIMULATOR = "[source.rig]\ntype = 'simulator'\n"
FLAPPING = "[source.rig]\ntype = 'replay'\npath = 'flapping.wav'\nrepeat = 0\n"


@pytest.fixture
def config(tmp_path, bundle):
    """Write a configuration. By default it has one joint, `axis`, on its only source."""
    shutil.copy(bundle, tmp_path / "a.gsift")
    flapping = np.append(vibration("outer", seconds=0.6), vibration(seconds=0.6))
    write_wav(tmp_path / "flapping.wav", flapping)

    def write(text, **joints):
        tables = [
            f"[joint.{name}]\nbundle = 'a.gsift'\n{keys}"
            for name, keys in (joints or {"axis": ""}).items()
        ]
        (tmp_path / "a.toml").write_text("\n".join([text, QUICK_ALARMS, *tables]))
        return tmp_path / "a.toml"

    return write


@pytest.fixture
def daq():
    """Two healthy gearboxes at 25.6 kHz, and the source's table."""
    volts = vibration(seconds=4, rate=25_600)[0] / 10
    with DaqServer(
        lambda _, times: volts[np.round(times * 25_600).astype(int) % len(volts)]
    ) as daq:
        daq.table = (
            f"[source.daq]\ntype = 'nidaq'\nserver = '{daq.address}'\nchannels = 'Mod1/ai0:1'\n"
            "sensitivity = 100\nsettling_s = 0.1\ntimeout_s = 1\n"
        )
        yield daq


def test_an_unplugged_sensor_raises_its_own_alarm_and_comes_back(gearsift, config, tmp_path):
    """The bundle is trained on what such a chip gives: three axes at 3,200 Hz."""
    signals = {label: vibration(label, 3, rate=3200, axes=3) for label in ("healthy", "worn")}
    for label, samples in signals.items():
        write_wav(tmp_path / "data" / label / "a.wav", samples, 3200)
    options = ["--recipe", "msemd-bigru", "--window", 64, "--epochs", 1]
    gearsift("train", tmp_path / "data", *options, "--out", tmp_path / "run")
    assert gearsift("export", tmp_path / "run", "--out", tmp_path / "a.gsift").status == 0

    sensor = adxl.ModelledAdxl(tmp_path / "spidev0.0", signal=signals["healthy"], clock_error=-0.03)
    toml = config(f"[source.chip]\ntype = 'adxl345'\nspi = '{sensor.path}'")
    with Service(toml, env=adxl.ENVIRONMENT) as service:
        assert service.until_state("healthy").rate_hz == pytest.approx(3104, rel=0.005)
        sensor.unplug()
        service.until(lambda: service.events("alarm", kind="sensor", active=True))
        assert not service.until_state("sensor-fault").gearbox_alarm
        sensor.plug()
        assert service.until_state("healthy").lost_samples > 3200
        assert service.stop() == 0
        assert service.events("alarm", kind="sensor", active=False)


def test_a_daq_that_overflows_stalls_and_is_unplugged_disturbs_no_other_joint(config, daq):
    joints = {
        "first": "source = 'daq'\nchannels = [0]",
        "second": "source = 'daq'\nchannels = ['Mod1/ai1']",
        "other": "source = 'rig'",
    }
    with Service(config(daq.table + SIMULATOR, **joints)) as service:
        service.until_state("healthy", 1)
        daq.overflow()
        service.until_joint(lambda joint: joint.lost_samples and joint.state == "healthy")
        for fail, recover in [(daq.stall, daq.resume), (daq.unplug, daq.plug_in)]:
            fail()
            assert service.until_joint(lambda joint: joint.sensor_alarm).problem
            assert service.until(lambda: service.status().working)
            recover()
            service.until_state("healthy")

        working = daq.signal
        daq.signal = lambda name, times: working(name, times) * (name != "Mod1/ai1")
        service.until_joint(lambda joint: joint.sensor_alarm and "stuck" in joint.problem, 1)
        service.until_state("healthy", 0)
        assert not service.events("alarm", kind="gearbox")
        assert not service.events("alarm", joint="other")


def test_a_sensor_that_is_absent_at_start_up_is_waited_for(config, daq):
    daq.stop()
    with Service(config(daq.table, axis="channels = [0]")) as service:
        service.until_joint(lambda joint: joint.sensor_alarm)
        daq.start()
        service.until_state("healthy")


def test_a_sensor_too_narrow_for_its_bundle_is_refused(gearsift, config, daq):
    toml = config(f"{daq.table}bandwidth_hz = 1500", axis="channels = [0]")
    assert "bandwidth of 1500 Hz" in gearsift("run", "--config", toml).refusal()


def test_the_self_test_checks_the_sensors(gearsift, config, daq):
    toml = config(daq.table, axis="channels = [0]")
    assert "arriving at" in gearsift("selftest", "--config", toml).out
    daq.unplug()
    assert gearsift("selftest", "--config", toml).status == 1


def test_every_alarm_reaches_a_broker_that_was_down_in_order(config, system_tool, tmp_path):
    with Broker(system_tool, tmp_path) as broker:
        inbox = broker.subscribe("gearsift/#")
        toml = config(f"{FLAPPING}[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}")
        with Service(toml) as service:
            service.until(lambda: inbox.matching("gearsift/+/+/axis/alarm"))
            broker.stop()
            missed = len(service.events("alarm")) + 2
            service.until(lambda: len(service.events("alarm")) >= missed)
            service.stop(signal.SIGKILL)  # so they must have waited on the disk
        last = service.events("alarm")[-1]["id"]
        broker.start()

        def received():  # at least once each, as QoS 1 allows
            ids = (each.json["id"] for each in inbox.matching("gearsift/+/+/axis/alarm"))
            return list(dict.fromkeys(ids))

        with Service(toml) as service:
            service.until(lambda: last in received())
        assert received()[:last] == list(range(1, last + 1))


def test_only_windows_at_constant_speed_are_judged(config, system_tool, tmp_path):
    port, numbers = free_port(), itertools.count(1)
    with Broker(system_tool, tmp_path) as broker:
        text = (
            f"gateway = 'cell'\n{SIMULATOR}fault = 'outer'\n[motion]\ntimeout_s = 0.6\n"
            f"[modbus]\nport = {port}\n[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}"
        )
        with Service(config(text, axis="motion = true")) as service:
            waiting = service.until_joint(lambda joint: joint.windows > 40)
            assert (waiting.state, waiting.judged_age_s) == ("waiting", None)
            assert not waiting.gearbox_alarm

            with ModbusTcpClient("127.0.0.1", port=port) as plc:

                def registers():
                    return plc.read_holding_registers(0, count=32).registers

                def by_modbus():
                    plc.write_register(2000, 3000)

                def by_mqtt():
                    message = {"rpm": 3000, "seq": next(numbers)}
                    broker.publish("gearsift/default/cell/axis/motion", message)

                for report in (by_modbus, by_mqtt):
                    # The state is `fault`, with a gearbox alarm; then the report expires.
                    service.until(lambda tell=report: tell() or registers()[16:18] == [2, 1])
                    heartbeat = registers()[1]
                    service.until(lambda: registers()[16:18] == [7, 1])
                    assert registers()[1] > heartbeat


def test_record_hears_the_controller_over_its_link(gearsift, config, daq, tmp_path):
    port, done = free_port(), threading.Event()

    def controller():
        while not done.wait(0.1):
            with suppress(ModbusException), ModbusTcpClient("127.0.0.1", port=port) as plc:
                plc.write_register(2000, 1200)

    toml = config(f"{daq.table}[modbus]\nport = {port}", axis="channels = [0]\nmotion = true")
    (thread := threading.Thread(target=controller)).start()
    try:
        gearsift(
            "record", "--config", toml, "--label", "ok", "--seconds", 0.5, "--out", tmp_path / "d"
        )
    finally:
        done.set()
        thread.join()
    assert re.search(r",1200(\.0)?,", (tmp_path / "d/manifest.csv").read_text())


def test_a_stalled_reader_of_standard_output_stops_nothing(config):
    toml = config(FLAPPING + "realtime = false")
    with Service(toml, "--windows", read=False) as service:
        service.until(lambda: (status := service.status()) and status.dropped_events.get("stdout"))
        windows = service.status().joints[0].windows
        service.until_joint(lambda joint: joint.windows > windows + 1000)
        assert service.stop() == 0


def test_alarms_are_announced_while_the_disk_is_full_and_stored_afterwards(config):
    def limit_files(size):
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Service(config(FLAPPING)) as service:
        service.until(lambda: service.events("alarm"))
        limit_files(0)
        service.until(lambda: "history" in service.status().problems)
        count = len(service.events("alarm")) + 2
        service.until(lambda: len(service.events("alarm")) >= count)
        limit_files(resource.RLIM_INFINITY)
        assert service.stop() == 0
    stored = [alarm.id for alarm in service.history.alarms(1000)]
    assert stored[::-1] == [alarm["id"] for alarm in service.events("alarm")]


def test_no_announced_alarm_is_lost_to_kill_9(config):
    toml, rng, announced = config(FLAPPING + "realtime = false"), random.Random(0), {}
    for _ in range(6):
        with Service(toml) as service:
            service.until(lambda service=service: service.events("alarm"))
            time.sleep(rng.uniform(0, 0.2))
        announced |= {alarm["id"]: alarm["active"] for alarm in service.events("alarm")}
    stored = {alarm.id: alarm.active for alarm in service.history.alarms(10**6)}
    assert announced.items() <= stored.items()
    assert [stored[key] for key in sorted(stored)] == [n % 2 == 0 for n in range(len(stored))]


JUMPING_CLOCK = """
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    struct stat file;
    int status = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && !stat(getenv("CLOCK_SHIFT"), &file))
        now->tv_sec += file.st_mtime - 1000000000;
    return status;
}
"""


def test_a_jumping_wall_clock_changes_only_the_time_stamps(config, system_tool, tmp_path):
    library, shift = tmp_path / "clock.so", tmp_path / "shift"
    command = [system_tool("cc"), "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=JUMPING_CLOCK, text=True, check=True)
    env = {"LD_PRELOAD": str(library), "CLOCK_SHIFT": str(shift)}
    with Service(config(FLAPPING), env=env) as service:
        for years in (0, -10, 10):
            shift.touch()
            os.utime(shift, (0, 10**9 + years * 366 * 86_400))
            count = len(service.events("alarm")) + 2
            service.until(lambda count=count: len(service.events("alarm")) >= count)
            assert abs(service.until_joint(lambda joint: True).data_age_s) < 30
        assert service.stop() == 0
    alarms = service.events("alarm")
    assert len({alarm["time"][:4] for alarm in alarms}) >= 3
    assert alarms == service.events("alarm", kind="gearbox")
    assert [alarm.id for alarm in service.history.alarms(99)][::-1] == [a["id"] for a in alarms]


def patching_analysis(statement):
    return f"""
import time
from gearsift.edge.model.diagnoser import Diagnoser
judge = Diagnoser.examine
seen = 0
def patched(self, windows, source):
    global seen
    {statement}
    return judge(self, windows, source)
Diagnoser.examine = patched
"""


def test_analysis_slower_than_the_sensor_drops_samples_and_counts_them(config):
    with Service(config(SIMULATOR), prelude=patching_analysis("time.sleep(0.5)")) as service:
        joint = service.until_joint(lambda joint: joint.dropped_samples)
        assert joint.analysis_ms > joint.budget_ms
        service.until_joint(lambda later: later.windows > joint.windows)


def test_a_joint_whose_analysis_fails_is_reported_while_the_others_go_on(config):
    prelude = patching_analysis("1 / (source != 'bad')")
    with Service(config(SIMULATOR, bad="", good=""), prelude=prelude) as service:
        assert "ZeroDivision" in service.until_joint(lambda joint: joint.sensor_alarm).problem
        service.until_state("healthy", 1)


@pytest.mark.parametrize("hangs", [False, True])
def test_the_watchdog_is_fed_only_while_the_analysis_runs(config, tmp_path, hangs):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        prelude = patching_analysis(f"{hangs} and (seen := seen + 1) > 10 and time.sleep(999)")
        env = {"NOTIFY_SOCKET": str(tmp_path / "notify")}
        with Service(config(SIMULATOR), env=env, prelude=prelude):
            assert b"READY=1" in systemd.recv(999)
            feeds = (b"WATCHDOG=1" in systemd.recv(999) for _ in range(7))
            if hangs:
                systemd.settimeout(2)
                with pytest.raises(TimeoutError):
                    list(feeds)
            else:
                assert all(feeds)


def test_sighup_takes_a_good_bundle_without_losing_a_window_and_refuses_a_bad_one(config, tmp_path):
    path = tmp_path / "a.gsift"
    with Service(config(SIMULATOR + "fault = 'outer'"), "--windows") as service:
        service.until(lambda: service.events(None, label="outer"))
        good = read_bundle(path)

        def reload_with(bundle, expected_message):
            write_bundle(bundle, path)
            service.process.send_signal(signal.SIGHUP)
            service.until(lambda: any(expected_message in line for line in service.messages))

        labels = tuple(label.upper() for label in good.manifest.classifier.labels)
        classifier = with_fields(good.manifest.classifier, labels=labels)
        renamed = replace(good, manifest=with_fields(good.manifest, classifier=classifier))
        wrong = renamed.references._replace(logits=-good.references.logits)
        reload_with(replace(renamed, references=wrong), "keeps its old bundle")
        count = len(service.events(None))
        service.until(lambda: len(service.events(None)) > count + 10)
        assert not service.events(None, label="OUTER")

        reload_with(renamed, "now uses")
        service.until(lambda: service.events(None, label="OUTER"))
        starts = [result["start_s"] for result in service.events(None)]
        assert starts == pytest.approx(np.arange(len(starts)) * WINDOW / 10_000)


def test_the_waveform_around_an_alarm_is_kept(gearsift, config):
    toml = config(f"{SIMULATOR}realtime = false\nseconds = 9\nfault = 'outer'\nfault_after_s = 5")
    gearsift("run", "--config", toml)
    waveform = HistoryReader(toml.with_suffix(".state")).waveform(1)
    before, after = np.split(waveform.samples[0], [round(waveform.alarm_s * 10_000)])
    assert (len(before), len(after)) == (20_000, pytest.approx(10_000, abs=1000))
    assert np.abs(after).max() > 1.3 * np.abs(before[:10_000]).max()
