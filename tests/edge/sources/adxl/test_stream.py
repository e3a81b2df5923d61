"""The real driver above modelled chips. No run outlasts the pipe, so a slow test loses nothing."""

import numpy as np
import pytest

from gearsift.edge.core.errors import InputError, SensorError
from support.numbered import SIGNAL, audit, until

BOTH_FAMILIES = pytest.mark.parametrize(("chip", "rate"), [("adxl345", 3200), ("adxl355", 4000)])


@pytest.mark.parametrize(
    ("chip", "bus", "nominal", "full_scale", "bandwidth_hz"),
    [
        ("adxl345", "spi", 3200, 15.45, 1600),
        ("adxl345", "i2c", 800, 15.45, 400),
        ("adxl355", "spi", 4000, 8.19, 1000),
        ("adxl355", "i2c", 500, 8.19, 125),
        ("adxl357", "spi", 4000, 20.48, 1000),
    ],
)
def test_each_sample_arrives_in_g_at_the_true_rate(
    wire, tmp_path, chip, bus, nominal, full_scale, bandwidth_hz
):
    sensor, settings = wire(chip, bus, signal=SIGNAL, clock_error=-0.036)
    rate = nominal * 0.964
    with settings.open(tmp_path) as stream:
        blocks = until(stream.blocks, 1.5)
    info = stream.info
    assert (info.unit, info.names, info.bandwidth_hz) == ("g", ("x", "y", "z"), bandwidth_hz)
    assert info.full_scale == pytest.approx(full_scale, abs=0.01)
    assert info.rate == pytest.approx(rate, abs=3)
    assert blocks[-1].rate == pytest.approx(rate, rel=5e-4)
    assert audit(blocks, rate) == []
    assert sensor.as_left() == {"measuring": False, "forced": False, "priority": 10}


@pytest.mark.parametrize(("chip", "range_g"), [("adxl345", 4), ("adxl355", 2), ("adxl357", 40)])
def test_a_clipped_sample_reaches_full_scale(wire, tmp_path, chip, range_g):
    _, settings = wire(chip, keys={"range_g": range_g}, signal=[[99], [-99], [0.5]])
    with settings.open(tmp_path) as stream:
        full_scale, samples = stream.info.full_scale, next(stream.blocks).samples
    assert full_scale == pytest.approx(range_g, rel=0.04)
    assert samples[:, 0] == pytest.approx([full_scale, -full_scale, 0.5], rel=2e-3)


def test_the_rate_is_refined_as_the_clock_moves(wire, tmp_path):
    _, settings = wire(events=[(0.4, "clock error", 0.01)])
    with settings.open(tmp_path) as stream:
        assert stream.info.rate == pytest.approx(3200, rel=1e-3)
        assert until(stream.blocks, 3)[-1].rate == pytest.approx(3232, rel=1e-3)


@BOTH_FAMILIES
@pytest.mark.parametrize(
    "event", [("stall", 0.012), ("stall", 0.3), ("stall before pop", 0.012), ("corrupt", 1)]
)
def test_a_loss_is_flagged_counted_and_timed(wire, tmp_path, chip, rate, event):
    _, settings = wire(chip, signal=SIGNAL, clock_error=0.02, events=[(0.5, *event)])
    with settings.open(tmp_path) as stream:
        blocks = until(stream.blocks, 0.8)
    assert len(audit(blocks, rate * 1.02)) == 1
    assert blocks[-1].rate == pytest.approx(rate * 1.02, rel=5e-4)


@BOTH_FAMILIES
def test_no_stall_near_the_fifos_limit_loses_a_sample_unnoticed(wire, tmp_path, chip, rate):
    events = [
        (0.4 + 0.03 * index, ("stall", "stall before pop")[index % 2], samples / rate)
        for index, samples in enumerate(np.arange(14, 30, 0.25))
    ]
    _, settings = wire(chip, signal=SIGNAL, events=events)
    with settings.open(tmp_path) as stream:
        losses = audit(until(stream.blocks, 2.2), rate, slack=20)
    assert 0 < len(losses) < len(events) - 16  # the shorter stalls cost nothing


def test_a_chip_that_pauses_leaves_a_gap_and_the_rate_true(wire, tmp_path):
    _, settings = wire(events=[(0.5, "freeze"), (0.6, "thaw")])
    with settings.open(tmp_path) as stream:
        blocks = until(stream.blocks, 0.6)
    assert [block.lost for block in blocks if block.after_gap] == [pytest.approx(320, abs=15)]
    assert blocks[-1].rate == pytest.approx(3200, rel=1e-3)


@pytest.mark.parametrize("bus", ["spi", "i2c"])
@pytest.mark.parametrize("chip", ["adxl345", "adxl355"])
def test_a_sensor_is_unplugged_and_comes_back(wire, tmp_path, chip, bus):
    sensor, settings = wire(chip, bus, signal=SIGNAL)
    with settings.open(tmp_path) as stream:
        sensor.unplug()
        with pytest.raises(SensorError, match=f"{chip.upper()} on device.*does not answer"):
            list(stream.blocks)
    with pytest.raises(SensorError, match="does not answer"), settings.open(tmp_path):
        pass
    sensor.plug()
    with settings.open(tmp_path) as stream:
        assert audit(until(stream.blocks, 0.2), stream.info.rate) == []


@BOTH_FAMILIES
@pytest.mark.parametrize(
    ("event", "cause"),
    [(["reset"], "lost its settings"), (["freeze"], "no samples"), (["corrupt", 10**9], "corrupt")],
)
def test_a_failed_sensor_names_the_cause(wire, tmp_path, chip, rate, event, cause):
    _, settings = wire(chip, signal=SIGNAL, events=[(0.5, *event)])
    blocks = []
    with settings.open(tmp_path) as stream, pytest.raises(SensorError, match=cause):
        blocks.extend(stream.blocks)
    assert audit(blocks, rate) == []


@pytest.mark.parametrize(
    ("model", "error", "cause"),
    [
        ({"chip": "adxl359", "keys": {"type": "adxl355"}}, InputError, "ad 1d e9, not ad 1d ed"),
        (
            {"chip": "adxl355", "bus": "i2c", "keys": {"type": "adxl345", "address": 0x1D}},
            InputError,
            "ID ad, not e5",
        ),
        ({"bus": "i2c", "kernel_driver": True}, InputError, 'type = "iio"'),
        ({"bus": "i2c", "keys": {"i2c": None, "spi": "device"}}, InputError, "no SPI device"),
        ({"keys": {"spi": None, "i2c": "device"}}, InputError, "no I2C device"),
        ({"keys": {"spi": "."}}, InputError, "no SPI device"),
        ({"keys": {"spi": "absent"}}, SensorError, "enable SPI"),
        ({"bus": "i2c", "keys": {"address": 0x1D}}, SensorError, "at 0x1d: it does not answer"),
        ({"bus": "i2c", "i2c_hz": 50_000}, SensorError, "keeps overflowing"),
        ({"clock_error": -0.2}, SensorError, "2560 samples a second, not 3200"),
    ],
)
def test_opening_names_what_is_wrong(wire, tmp_path, model, error, cause):
    _, settings = wire(**model)
    with pytest.raises(error, match=cause), settings.open(tmp_path):
        pass


def test_a_sensor_has_one_reader(wire, tmp_path):
    _, settings = wire(speed=1)
    with (
        settings.open(tmp_path),
        pytest.raises(SensorError, match="in use"),
        settings.open(tmp_path),
    ):
        pass


def test_a_357_taken_for_a_355_is_noticed(wire, tmp_path, caplog):
    _, settings = wire("adxl357", keys={"type": "adxl355", "rate": 250})
    with settings.open(tmp_path) as stream:
        until(stream.blocks, 2.2)
    assert "reads gravity as 0.20 g" in caplog.text
