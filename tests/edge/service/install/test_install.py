import grp
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gearsift.edge.cli.main import main
from gearsift.edge.core.errors import InputError
from gearsift.edge.service.config import AlarmSettings, load_config
from gearsift.edge.service.install.files import template, unit_text
from gearsift.edge.service.install.interpreter import Installation, find_installation
from gearsift.edge.store.settings import HistorySettings

UNIT = "etc/systemd/system/gearsift.service"
CONFIG = "etc/gearsift/gearsift.toml"


def install(root):
    assert main(["service", "install", "--root", str(root)]) == 0
    return root


def installation_in(folder):
    """The files of a virtual environment, as far as the unit cares."""
    python, script, module = folder / "bin/python", folder / "bin/gearsift", folder / "lib/os.py"
    for file in (python, script, module):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    return Installation(python, script, (module,), (folder,))


@pytest.fixture
def analyze(system_tool):
    def run(*words):
        command = [system_tool("systemd-analyze"), *words]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_every_file_is_readable_whatever_the_umask(tmp_path, capsys):
    earlier = os.umask(0o077)
    try:
        install(tmp_path)
    finally:
        os.umask(earlier)
    modes = {path: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}
    files = [path for path in modes if path.is_file()]
    assert modes == {path: 0o644 if path in files else 0o755 for path in modes}
    printed = capsys.readouterr().out
    assert len(files) == 4
    assert all(f"wrote {file}" in printed for file in files)
    assert "systemctl enable gearsift" in printed


def test_installing_again_renews_the_unit_and_keeps_the_configuration(tmp_path, capsys):
    unit = (install(tmp_path) / UNIT).read_text()
    (tmp_path / UNIT).write_text("old")
    (tmp_path / CONFIG).write_text("mine")
    install(tmp_path)
    assert (tmp_path / UNIT).read_text() == unit
    assert (tmp_path / CONFIG).read_text() == "mine"
    assert f"kept  {tmp_path / CONFIG}" in capsys.readouterr().out


def test_a_link_to_a_configuration_is_kept_even_if_it_dangles(tmp_path):
    (tmp_path / CONFIG).parent.mkdir(parents=True)
    (tmp_path / CONFIG).symlink_to("on-the-data-partition.toml")
    assert (install(tmp_path) / CONFIG).is_symlink()


def test_nothing_is_written_unless_all_can_be(tmp_path, gearsift):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/udev").touch()
    assert "not a folder" in gearsift("service", "install", "--root", tmp_path).refusal()
    assert not (tmp_path / UNIT).exists()


def test_an_images_link_is_not_followed_out_of_it(tmp_path, gearsift):
    image, outside = tmp_path / "image", tmp_path / "outside"
    image.mkdir()
    outside.mkdir()
    (image / "etc").symlink_to(outside)
    assert "links out of" in gearsift("service", "install", "--root", image).refusal()
    assert not any(outside.iterdir())


def test_the_configurations_examples_are_valid_and_none_is_switched_on(tmp_path):
    path = install(tmp_path) / CONFIG
    assert tomllib.loads(path.read_text()) == {}
    path.write_text(re.sub(r"^#(?=\S)", "", path.read_text(), flags=re.MULTILINE))
    config = load_config(path)
    assert len(config.sources) == 5
    assert len(config.joints) == 3
    assert None not in (config.tables.mqtt, config.tables.modbus, config.tables.prometheus)
    assert (config.tables.alarm, config.tables.history) == (AlarmSettings(), HistorySettings())


def test_systemd_rates_the_exposure_at_most_2_5(tmp_path, analyze):
    rating = analyze("security", "--offline=true", "--threshold=25", install(tmp_path) / UNIT)
    assert rating.returncode == 0, rating.stdout
    assert float(re.search(r"exposure level for \S+ (\d+\.\d)", rating.stdout)[1]) <= 2.5


@pytest.mark.parametrize("name", ["plain", "a b", "100%", "%h%n", "$HOME ${x}", "a:b;#{c}", "Büro"])
def test_the_unit_verifies_wherever_gearsift_lies(tmp_path, analyze, name):
    unit = tmp_path / "gearsift.service"
    unit.write_text(unit_text(installation_in(tmp_path / name)))
    verdict = analyze("verify", "--recursive-errors=no", unit)  # also looks for the program
    assert (verdict.returncode, verdict.stderr) == (0, "")


@pytest.mark.parametrize("name", ["o'clock", 'a"b', "a\\b", "a\nUser=root"])
def test_a_path_that_systemd_cannot_run_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="install gearsift elsewhere"):
        unit_text(installation_in(tmp_path / name))


@pytest.mark.parametrize("closed", [".", "bin", "bin/python", "bin/gearsift", "lib/os.py"])
def test_files_that_the_services_user_cannot_read_are_refused(tmp_path, closed):
    installation = installation_in(tmp_path / "venv")
    (tmp_path / "venv" / closed).chmod(0o750)
    with pytest.raises(InputError, match=re.escape(f"{tmp_path / 'venv' / closed} is closed")):
        installation.check_readable()


def test_only_folders_that_the_unit_hides_are_mounted_back():
    folders = tuple(map(Path, ["/home/pi/venv", "/homework", "/opt/gearsift", "/root/.pyenv"]))
    unit = unit_text(Installation(Path("/a/python"), Path("/a/gearsift"), (), folders))
    assert "\nBindReadOnlyPaths=/home/pi/venv /root/.pyenv\n" in unit


def test_a_temporary_installation_is_refused():
    installation = Installation(Path(), Path(), (), (Path("/tmp/venv"), Path("/usr")))
    with pytest.raises(InputError, match="/tmp/venv is temporary"):
        installation.check_permanent()


def test_gearsift_that_only_the_environment_provides_is_refused(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (tmp_path / "extra/gearsift").mkdir(parents=True)
    (tmp_path / "extra/gearsift/edge.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "extra"))
    with pytest.raises(InputError, match="cannot import gearsift"):
        find_installation(tmp_path / "bin/python")


def test_the_udev_rule_opens_an_iio_devices_settings_and_no_more(tmp_path):
    modes = {"buffer/enable": 0o644, "name": 0o444, "uevent": 0o644, "power/control": 0o644}
    device = tmp_path / "iio:device0"
    for name, mode in (modes | {"../driver/unbind": 0o200}).items():
        (device / name).parent.mkdir(parents=True, exist_ok=True)
        (device / name).touch()
        (device / name).chmod(mode)
    (device / "driver").symlink_to("../driver")
    rule = re.search(r'RUN\+="(.*)"', template("60-gearsift.rules"))[1]
    own = {"/sys%p": device, "iio": grp.getgrgid(os.getgid()).gr_name}
    subprocess.run([own.get(word, word) for word in shlex.split(rule)], check=True)
    opened = [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_mode & 0o20]
    assert opened == [device / "buffer/enable"]
