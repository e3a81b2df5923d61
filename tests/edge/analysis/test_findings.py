import csv
import tomllib

import numpy as np
import pytest

from gearsift.edge import read
from gearsift.edge.analysis.findings import examine
from gearsift.edge.machine.drivetrain import describe
from support.machines import SIMULATED
from support.signals import RATE, vibration

MACHINE = describe(tomllib.loads(SIMULATED))
TIME = np.arange(4 * RATE) / RATE
RV = {"type": "rv", "sun": 12, "planet": 36, "pins": 40}
PLANETARY = {"type": "planetary", "sun": 20, "planet": 31, "ring": 82}
HARMONIC = {"type": "harmonic", "flexspline": 100, "circular_spline": 102}


def found(samples, machine=MACHINE, rpm=3000):
    return examine(np.atleast_2d(samples), RATE, ["x"], machine, rpm)


def parts(*arguments):
    return [finding.part for finding in found(*arguments).findings]


def noise(seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, len(TIME))


def impacts(hz, sizes=1.0):
    since = TIME % (1 / hz)
    return sizes * np.exp(-900 * since) * np.sin(2 * np.pi * 3300 * since)


@pytest.mark.parametrize("given_rpm", [2880, 3000, 3120])
@pytest.mark.parametrize(
    ("fault", "wanted"),
    [
        (None, []),
        ("worn", []),  # mesh lines alone
        ("chipped", ["driver"]),
        ("outer", ["outer"]),
        ("inner", ["inner"]),
        ("chipped+outer", ["driver", "outer"]),
    ],
)
def test_simulated_faults_are_named_and_the_speed_is_refined(fault, wanted, given_rpm):
    result = found(vibration(fault, seconds=2), rpm=given_rpm)
    assert sorted(finding.part for finding in result.findings) == wanted
    assert result.motor_hz == pytest.approx(50, rel=0.01)  # the simulator drifts that far


def test_a_load_zone_gives_sidebands_and_no_gear_finding():
    load_zone = np.maximum(np.cos(2 * np.pi * 50 * TIME), 0) ** 2 + 0.1
    [finding] = found(noise() + impacts(50 * 5.535, load_zone)).findings
    assert finding.part == "inner"
    assert {-1, 1} <= {line.offset for line in finding.sidebands}
    for line in finding.harmonics + finding.sidebands:
        assert line.hz == pytest.approx(50 * (5.535 * line.n + line.offset), rel=0.002)


@pytest.mark.parametrize(
    ("stage", "part", "alike"),
    [
        (RV, "sun", []),
        (RV, "crank", []),
        (RV, "pin", []),
        (PLANETARY, "sun", []),
        (PLANETARY, "planet", []),
        (PLANETARY, "ring", []),
        (HARMONIC, "flexspline", ["circular_spline"]),
    ],
)
def test_a_reducer_is_quiet_until_a_tooth_strikes(stage, part, alike):
    machine = describe({"stage": [stage]})
    hz = {tone.part: 50 * tone.order for tone in machine.tones}
    mesh = np.sin(2 * np.pi * hz["mesh"] * TIME) * (1 + 0.3 * np.cos(2 * np.pi * hz[part] * TIME))
    sound = noise() + 0.3 * mesh + 0.1 * np.sin(2 * np.pi * 50 * TIME)
    assert parts(sound, machine, 3060) == []
    [finding] = found(sound + impacts(hz[part]), machine, 3060).findings
    assert finding.part == part
    assert {*alike} <= {other for _, other in finding.alike}


def test_noise_knocks_and_pure_tones_are_no_findings():
    knocks = impacts(0.7, 30)
    signals = [noise(seed) for seed in range(10)] + [noise() + knocks, noise() * TIME**2]
    signals += [np.sin(2 * np.pi * hz * TIME) for hz in (50, 173.25, 850)]
    assert [parts(signal) for signal in signals] == [[]] * len(signals)


@pytest.mark.parametrize("name", ["cwru", "hit"])
def test_real_race_faults(real_data, name):
    machine = describe({"bearing": [{"balls": 9, "ball_diameter": 7.94, "pitch_diameter": 39.04}]})
    for row in csv.DictReader((real_data / name / "manifest.csv").read_text().splitlines()):
        kind = row["label"].split("/")[0]
        if kind != "ball" and "outer_014" not in row["path"]:
            x = read(real_data / name / row["path"])
            findings = examine(x.samples, x.rate, ["x"], machine, float(row["rpm"])).findings
            assert [each.part for each in findings] == [kind] * (kind != "healthy"), row["path"]
