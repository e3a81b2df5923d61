import pytest

from gearsift.edge.core.errors import InputError
from gearsift.edge.service.config import load_config


def load(tmp_path, kind, keys):
    path = tmp_path / "gearsift.toml"
    path.write_text(f'[source.wrist]\ntype = "{kind}"\n' + keys.replace("; ", "\n"))
    return load_config(path).sources["wrist"]


@pytest.mark.parametrize(
    ("kind", "keys", "cause"),
    [
        ("adxl345", "", "one of `spi` and `i2c`"),
        ("adxl345", "spi = 'a'; i2c = 'b'", "one of `spi` and `i2c`"),
        ("adxl345", "spi = ''", "spi"),
        ("adxl345", "spi = 'a'; address = 0x53", "for I2C"),
        ("adxl345", "spi = 'a'; rate = 4000", "3200, 1600, 800, 400, 200, 100"),
        ("adxl345", "i2c = 'a'; rate = 1600", "I2C at 400000 Hz cannot carry 1600"),
        ("adxl345", "i2c = 'a'; rate = 400; bus_hz = 100_000", "cannot carry 400"),
        ("adxl345", "spi = 'a'; rate = 3200; bus_hz = 1_000_000", "cannot carry 3200"),
        ("adxl345", "spi = 'a'; bus_hz = 8_000_000", "5000000"),
        ("adxl357", "spi = 'a'; range_g = 8", "10, 20, 40"),
        ("adxl357", "spi = 'a'; self_test_g = [[1, 0], [0, 1], [0, 1]]", "least, most"),
        ("adxl355", "spi = 'a'; supply_v = 3.3", "no such key"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_file(tmp_path, kind, keys, cause):
    with pytest.raises(InputError, match=f"source.wrist.*{cause}"):
        load(tmp_path, kind, keys)


def test_unconfirmed_values_can_be_overridden(wire, tmp_path):
    wire("adxl355", "i2c")
    keys = "i2c = 'device'; rate = 1000; enforce_bus_limits = false"
    settings = load(tmp_path, "adxl355", f"{keys}; counts_per_g = 32000; bandwidth_hz = 400")
    with settings.open(tmp_path) as stream:
        assert (round(stream.info.rate, -1), stream.info.bandwidth_hz) == (1000, 400)
        assert next(stream.blocks).samples[2].mean() == pytest.approx(2, abs=0.05)


def outcome(checks):
    return {check.name: check.passed for check in checks}


@pytest.mark.parametrize(
    ("chip", "bus"), [("adxl345", "spi"), ("adxl355", "i2c"), ("adxl357", "spi")]
)
def test_a_sound_sensor_passes_its_checks(wire, tmp_path, chip, bus):
    sensor, settings = wire(chip, bus, clock_error=0.03)
    checks = settings.check(tmp_path)
    assert outcome(checks) == dict.fromkeys(["identity", "rate", "gravity", "self-test"], True)
    assert not sensor.as_left()["forced"]


@pytest.mark.parametrize(
    ("model", "failed", "detail"),
    [
        ({"self_test_g": (1.5, 0, 2.4)}, "self-test", "y moves 0.00 g (not 0.33 to 3.61)"),
        ({"signal": [[0], [0], [0.2]]}, "gravity", "0.20 g"),
        ({"events": [(0.5, "stall", 0.02)]}, "rate", "samples were lost"),
        ({"keys": {"spi": "absent"}}, "identity", "does not exist"),
    ],
)
def test_a_fault_fails_its_own_check(wire, tmp_path, model, failed, detail):
    _, settings = wire(**model)
    [check] = [check for check in settings.check(tmp_path) if not check.passed]
    assert check.name == failed
    assert detail in check.detail
