import errno
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from gearsift.edge.core.errors import InputError, SensorError
from gearsift.edge.sources.iio import scans, sysfs
from gearsift.edge.sources.iio.settings import IioSettings
from support.iio import ModelledIio
from support.numbered import SIGNAL, audit, until


@pytest.fixture
def wire(tmp_path, monkeypatch):
    def make(driver="adxl345", keys=(), **model):
        sensor = ModelledIio(tmp_path, monkeypatch, driver, **model)
        made.append(sensor)
        return sensor, IioSettings(**sensor.keys | dict(keys))

    made = []
    yield make
    for sensor in made:
        sensor.remove()


@pytest.mark.parametrize(
    ("driver", "keys", "nominal", "full_scale", "bandwidth_hz"),
    [
        ("adxl345", {}, 3200, 16, 1600),
        ("adxl345", {"rate": 100, "range_g": 2}, 100, 16, 50),
        ("adxl355", {}, 4000, 2.04, 1000),
        ("adxl355", {"rate": 1000, "timestamps": False}, 1000, 2.04, 250),
        ("generic", {}, 1000, 16, 300),
        ("generic", {"rate": 500, "range_g": 8}, 500, 8, 250),
    ],
)
def test_each_sample_arrives_in_g_at_the_true_rate(
    wire, tmp_path, driver, keys, nominal, full_scale, bandwidth_hz
):
    sensor, settings = wire(driver, keys, signal=SIGNAL, clock_error=-0.036)
    with settings.open(tmp_path) as stream:
        blocks = until(stream.blocks, 1)
    info = stream.info
    assert (info.unit, info.names, info.bandwidth_hz) == ("g", ("x", "y", "z"), bandwidth_hz)
    assert info.full_scale == pytest.approx(full_scale, abs=0.01)
    assert info.rate == pytest.approx(nominal * 0.964, rel=1e-3)
    assert audit(blocks, nominal * 0.964) == []
    assert sensor["buffer/enable"] == "0"


def test_the_adxl355_gets_its_own_trigger_and_a_notice_of_its_range(wire, tmp_path, caplog):
    sensor, settings = wire("adxl355")
    with settings.open(tmp_path):
        assert sensor["trigger/current_trigger"] == "adxl355-dev0"
    assert "reaches only 2.04 g" in caplog.text


@pytest.mark.parametrize("clock_error", [-0.04, 0.04])
@pytest.mark.parametrize("start", range(2000, 2160, 37))
def test_a_flushed_fifo_is_found_from_elapsed_time(wire, tmp_path, clock_error, start):
    sensor, settings = wire(signal=SIGNAL, clock_error=clock_error)
    sensor.skipped = set(range(start, start + 33))
    with settings.open(tmp_path) as stream:
        assert len(audit(until(stream.blocks, 1), 3200 * (1 + clock_error), slack=4)) == 1


def test_a_loss_while_opening_leaves_the_rate_true(wire, tmp_path):
    sensor, settings = wire(clock_error=0.02)
    sensor.skipped = set(range(480, 528))
    with settings.open(tmp_path) as stream:
        assert stream.info.rate == pytest.approx(3264, rel=1e-3)


def test_a_busy_reader_loses_nothing_and_still_finds_a_loss(wire, tmp_path):
    sensor, settings = wire(signal=SIGNAL, clock_error=0.02)
    random = np.random.default_rng(0)
    sensor.lateness_s = lambda: random.exponential(0.01)
    sensor.skipped = set(range(24_000, 24_048))
    with settings.open(tmp_path) as stream:
        sensor.pause_s = 3
        blocks = until(stream.blocks, 8)
    assert len(audit(blocks, 3264, slack=20)) == 1
    assert blocks[-1].rate == pytest.approx(3264, rel=5e-4)


def test_timestamps_show_each_missed_trigger_but_not_a_late_one(wire, tmp_path):
    sensor, settings = wire("adxl355", signal=SIGNAL, clock_error=0.01)
    sensor.skipped = {300, 700, *range(2000, 3800, 101), 4000, 4001, 4002}
    sensor.late_stamps = dict.fromkeys(range(4100, 5000, 47), 2e-4)
    with settings.open(tmp_path) as stream:
        assert stream.info.rate == pytest.approx(4040, rel=1e-4)
        assert audit(until(stream.blocks, 1.2), 4040, slack=1) == [1] * 18 + [3]


@pytest.mark.parametrize(("driver", "rate"), [("adxl345", 800), ("adxl355", 1000)])
def test_a_full_kernel_buffer_is_a_counted_gap(wire, tmp_path, driver, rate):
    sensor, settings = wire(driver, {"rate": rate}, signal=SIGNAL)
    with settings.open(tmp_path) as stream:
        sensor.pause_s = 7
        assert len(audit(until(stream.blocks, 8), rate)) == 1


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda sensor: setattr(sensor, "silent", True), "sent nothing"),
        (lambda sensor: (sensor.remove(), shutil.rmtree(sensor.path)), "has gone"),
    ],
)
def test_a_failed_sensor_names_the_cause_and_closes(wire, tmp_path, fail, cause):
    sensor, settings = wire()
    with settings.open(tmp_path) as stream:
        fail(sensor)
        with pytest.raises(SensorError, match=cause):
            until(stream.blocks, 20)


@pytest.mark.parametrize(
    ("driver", "keys", "removed", "error", "cause"),
    [
        ("adxl345", {"device": "bma400"}, "", SensorError, r"bma400 \(there is adxl345\)"),
        ("adxl345", {"node": "absent"}, "", SensorError, "absent is not available"),
        ("adxl345", {"rate": 1000}, "", InputError, "one of 100, 800, 3200"),
        ("adxl345", {"trigger": "timer"}, "", InputError, "does not take the trigger"),
        ("adxl355", {"range_g": 8}, "", InputError, "only 2.04 g"),
        ("adxl345", {"range_g": 8}, "*scale_available", InputError, "only 2 g"),
        ("adxl345", {}, "scan_elements/*", InputError, "no buffer of accelerations"),
        ("generic", {}, "*scale*", InputError, "set `counts_per_g`"),
        ("generic", {}, "sampling*", InputError, "set `rate`"),
    ],
)
def test_opening_names_what_is_wrong(wire, tmp_path, driver, keys, removed, error, cause):
    sensor, settings = wire(driver, keys)
    for path in list(sensor.path.glob(removed or "nothing")):
        path.unlink()
    with pytest.raises(error, match=cause), settings.open(tmp_path):
        pass


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.EACCES, "service install"), (errno.EROFS, "ProtectKernelTunables")]
)
def test_a_refused_attribute_names_the_remedy(wire, tmp_path, monkeypatch, code, remedy):
    def refuse(*arguments):  # file modes would not stop root
        raise OSError(code, "refused")

    _, settings = wire()
    monkeypatch.setattr(Path, "write_text", refuse)
    with pytest.raises(SensorError, match=remedy), settings.open(tmp_path):
        pass


def test_a_host_that_misses_every_other_trigger_is_not_taken_for_a_slower_sensor(wire, tmp_path):
    sensor, settings = wire("adxl355", {"rate": 1000})
    sensor.skipped = range(0, 10**6, 2)
    with pytest.raises(SensorError, match="keeps losing samples"), settings.open(tmp_path):
        pass


def test_twins_are_told_apart_by_label_number_or_parent(wire, tmp_path):
    sensor, _ = wire()
    twin = shutil.copytree(sensor.path, tmp_path / "spi0.1" / "iio:device1")
    (twin / "label").write_text("wrist\n")
    sensor.path.with_name(twin.name).symlink_to(twin)
    with pytest.raises(InputError, match=r"2 IIO devices.*spi0\.1"):
        sysfs.find("adxl345", tmp_path)
    for device in ("wrist", "iio:device1", str(twin), str(twin.parent)):
        assert sysfs.find(device, tmp_path).path.resolve() == twin


def test_fields_are_ordered_and_aligned_as_the_kernel_packs_them(tmp_path):
    (tmp_path / "scan_elements").mkdir()
    types = {"c": "le:u8/8>>0", "b": "be:s10/16X2>>2", "d": "le:s64/64>>0", "a": "le:s8/8>>0"}
    for index, (name, kind) in enumerate(types.items()):
        for suffix, value in {"en": 1, "index": index * 5, "type": kind}.items():
            (tmp_path / "scan_elements" / f"{name}_{suffix}").write_text(f"{value}\n")
    layout = scans.read_layout(sysfs.Device(tmp_path))
    scan = b"\xc8\0\0\0" + struct.pack(">2h", -3 << 2, 0) + struct.pack("<qb7x", -(2**60), -7)
    found = {name: layout.values(scan * 2, name).tolist() for name in types}
    assert found == {"c": [200] * 2, "b": [-3] * 2, "d": [-(2**60)] * 2, "a": [-7] * 2}


@pytest.mark.parametrize(("gravity", "passed"), [(1, True), (1 / 8, False)])
def test_the_checks_weigh_gravity(wire, tmp_path, gravity, passed):
    _, settings = wire(signal=np.array([[0], [gravity], [0]]))
    checks = {check.name: check.passed for check in settings.check(tmp_path)}
    assert checks == {"identity": True, "rate": True, "gravity": passed}
