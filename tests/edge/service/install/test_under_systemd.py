"""The real unit under a real systemd, installed from an awkward place by the printed steps."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from gearsift.edge.service.install.interpreter import find_installation
from gearsift.edge.sources.adxl.drain import PRIORITY
from support.broker import wait_until
from support.container import booted
from support.signals import vibration, write_wav

HOME = Path("/home/an engineer")
VENV = HOME / "100%n $USER env"
GEARSIFT = (VENV / "bin/python", VENV / "bin/gearsift")
CONFIG = """
[source.trial]
type = "replay"
path = "trial.wav"
repeat = 0

[joint.J1]
bundle = "{bundle}"

[modbus]
"""
# Stand-ins with the owners that the udev rules give. The container's /dev and /sys are its own.
SENSOR_FILES = {
    "/dev/spidev0.0": "spi",
    "/dev/i2c-1": "i2c",
    "/dev/gpiochip0": "gpio",
    "/dev/iio:device0": "iio",
    "/sys/devices/enable": "iio",
}
PROBE = f"""
import errno, os, socket
try:  # A container may be denied real time, so only see that the call gets through to the kernel.
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(0))
except OSError as error:
    assert error.errno == errno.EINVAL
for path in {list(SENSOR_FILES)}:
    open(path, "r+").close()
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
assert open("/proc/cpuinfo").read()
assert os.getuid() != 0
assert os.listdir({str(HOME)!r}) == [{VENV.name!r}]
assert os.statvfs("/etc/gearsift").f_flag & os.ST_RDONLY
"""


class Gateway:
    def __init__(self, container):
        self.container = container

    def systemctl(self, *words):
        return self.container.run("systemctl", *words, "gearsift").strip()

    def show(self, name):
        return self.systemctl("show", "--value", f"--property={name}")

    def configure(self, text="", bundle="first.gsift"):
        self.container.write("/etc/gearsift/gearsift.toml", text + CONFIG.format(bundle=bundle))

    def override(self, lines):
        self.container.write("/etc/systemd/system/gearsift.service.d/t.conf", f"[Service]\n{lines}")
        self.container.run("systemctl", "daemon-reload")

    def joint(self):
        [joint] = json.loads(self.container.run(*GEARSIFT, "status", "--json"))["joints"]
        return joint

    def wait_for_successor(self, pid):
        wait_until(lambda: self.show("MainPID") not in ("0", pid))
        wait_until(lambda: self.show("ActiveState") == "active")


@pytest.fixture(scope="module")
def installed(tmp_path_factory, system_tool, bundle):
    if os.geteuid():
        pytest.skip("only root may start a container")
    if sys.prefix == sys.base_prefix:
        pytest.skip("the container needs gearsift in a virtual environment")
    system_tool("systemd-nspawn")
    folders = find_installation(Path(sys.executable)).folders
    shared = {path: path for path in folders if not path.is_relative_to("/usr")}
    with booted(tmp_path_factory.mktemp("container"), shared | {VENV: sys.prefix}) as container:
        container.run("chmod", "700", HOME, "/root")
        container.write(HOME / "diary", "private")
        container.run(*GEARSIFT, "service", "install", "--root", "/")
        container.run("systemd-sysusers", "gearsift.conf")
        for name in ("first.gsift", "second.gsift"):
            shutil.copyfile(bundle, container.root / "etc/gearsift" / name)
        write_wav(container.root / "etc/gearsift/trial.wav", vibration(seconds=2))
        gateway = Gateway(container)
        gateway.systemctl("enable")
        yield gateway


@pytest.fixture
def gateway(installed):
    """Running, with a good configuration and the unit as it ships."""
    installed.configure()
    installed.override("")
    installed.systemctl("start")  # returns once the monitor has said that it is ready
    return installed


def test_it_gives_verdicts_that_status_shows(gateway):
    joint = wait_until(lambda: (joint := gateway.joint())["judged_age_s"] is not None and joint)
    assert joint["windows"] > 0
    wait_until(lambda: '"event":"state"' in gateway.container.journal())
    history = gateway.container.run("stat", "--format=%U", "/var/lib/gearsift/history.sqlite")
    assert history == "gearsift\n"


def test_reload_takes_a_new_bundle_in_the_same_process(gateway):
    pid = gateway.show("MainPID")
    gateway.configure(bundle="second.gsift")
    gateway.systemctl("reload")
    wait_until(lambda: "now uses /etc/gearsift/second.gsift" in gateway.container.journal())
    assert gateway.show("MainPID") == pid


def test_a_crash_is_restarted_with_no_limit(gateway):
    pid = gateway.show("MainPID")
    gateway.systemctl("kill", "--kill-who=main", "--signal=KILL")
    gateway.wait_for_successor(pid)
    assert gateway.show("StartLimitIntervalUSec") == "0"


def test_the_watchdog_restarts_a_hang_and_the_journal_says_where(gateway):
    assert gateway.show("WatchdogUSec") == "30s"
    gateway.override("WatchdogSec=4")
    gateway.systemctl("restart")
    first_ping = gateway.show("WatchdogTimestampMonotonic")
    wait_until(lambda: gateway.show("WatchdogTimestampMonotonic") != first_ping)
    pid = gateway.show("MainPID")
    gateway.systemctl("kill", "--kill-who=main", "--signal=STOP")
    gateway.wait_for_successor(pid)
    wait_until(lambda: "Failed with result 'watchdog'" in gateway.container.journal())
    wait_until(lambda: "loop.py" in gateway.container.journal())
    gateway.systemctl("stop")
    assert gateway.show("Result") == "success"


def test_the_sandbox_admits_sensors_and_hides_the_rest(gateway):
    container = gateway.container
    container.run("mount", "--types", "tmpfs", "stand-in", "/sys/devices")
    for path, group in SENSOR_FILES.items():
        container.run("install", "--mode=660", f"--group={group}", "/dev/null", path)
    container.write("/etc/gearsift/probe.py", PROBE)
    python = str(GEARSIFT[0]).replace("%", "%%")
    gateway.override(f'ExecStartPre=:"{python}" /etc/gearsift/probe.py')
    gateway.systemctl("restart")
    assert "code=exited ; status=0" in gateway.show("ExecStartPre")
    assert int(gateway.show("LimitRTPRIO")) >= PRIORITY


def test_a_misspelled_key_stops_it_without_a_loop(gateway):
    gateway.configure('gatewya = "robot-7"\n')
    assert gateway.container.attempt("systemctl", "restart", "gearsift").returncode != 0
    # With a restart pending, the state would be `activating`.
    wait_until(lambda: gateway.show("ActiveState") == "failed")
    assert gateway.show("ExecMainStatus") == "2"
    wait_until(lambda: "gatewya: there is no such key" in gateway.container.journal())
    assert gateway.container.journal().count("gatewya") == 1
