"""What a bundle of the default recipe decides, and what it leaves `unknown`."""

import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as with_fields

from gearsift.edge import Diagnoser
from gearsift.edge.cli.main import main
from gearsift.edge.core.errors import SelfTestError
from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from gearsift.edge.recordings import ReadOptions
from gearsift.edge.recordings.catalog.entries import list_recordings
from gearsift.export.evaluation.metrics import with_noise
from gearsift.train.runs import load_run
from support.datasets import write_manifest

RATE = 8000
HOUSING_HZ = (500, 1300, 3100)
# The resonance that a fault's impacts ring, and their order.
FAULTS = {"outer": (2000, 3.6), "inner": (2500, 5.4), "ball": (2000, 7.7), "crack": (850, 1.0)}
TRAINED = ("healthy", "outer", "inner")


def machine(label, rpm, load=1, strength=7, seconds=6, seed=0, housing_hz=HOUSING_HZ):
    """Resonances, a mesh line that follows the shaft, and perhaps impacts."""
    rng = np.random.default_rng([seed, rpm, *label.encode()])
    count = seconds * RATE
    hz, turns = np.fft.rfftfreq(count, 1 / RATE), np.arange(count) * rpm / 60 / RATE

    def ringing(*centres):
        response = sum(1 / (1 + ((hz - centre) / 80) ** 2) for centre in centres)
        return np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * response)

    samples = load * ringing(*housing_hz) + 0.05 * rng.normal(size=count)
    samples += 0.2 * np.sin(2 * np.pi * 29 * turns)
    if label in FAULTS:
        centre, order = FAULTS[label]
        samples += strength * ringing(centre) * np.exp(-4 * (order * turns % 1))
    return samples * rpm / 1500


def exported(manifest, folder, *options):
    run, bundle = folder / "run", folder / "a.gsift"
    assert main(["train", str(manifest), "--out", str(run), *options]) == 0
    assert main(["export", str(run), "--out", str(bundle)]) == 0
    return bundle


def trained_at(folder, conditions):
    rows = [
        {"label": label, "rate": RATE, "samples": machine(label, **condition), **condition}
        for label in TRAINED
        for condition in conditions
    ]
    return exported(write_manifest(folder, rows), folder, "--epochs", "6")


@pytest.fixture(scope="module")
def two_speeds(tmp_path_factory):
    return trained_at(tmp_path_factory.mktemp("speeds"), [{"rpm": 1200}, {"rpm": 1800}])


def shares(bundle, samples, rpm):
    """Of each verdict, and of each verdict with its label."""
    diagnoser = Diagnoser.load(bundle)
    windows = samples.reshape(-1, diagnoser.signal.window)
    found = Counter()
    for result in (diagnoser.diagnose(window, rpm) for window in windows):
        found.update([result.verdict, (result.verdict, result.label)])
    return Counter({key: count / len(windows) for key, count in found.items()})


def right(label):
    return "healthy" if label == "healthy" else "fault", label


def noisy(samples, snr_db):
    noise = np.random.default_rng(0).normal(size=len(samples))
    return samples + noise * samples.std() * 10 ** (-snr_db / 20)


@pytest.mark.parametrize("rpm", [1200, 1350, 1500, 1850])
@pytest.mark.parametrize("label", TRAINED)
def test_a_class_is_known_between_its_speeds_and_a_little_beyond(two_speeds, label, rpm):
    assert shares(two_speeds, machine(label, rpm, seed=1), rpm)[right(label)] > 0.85


@pytest.mark.parametrize("rpm", [700, 2600])
def test_a_speed_far_outside_is_unknown(two_speeds, rpm):
    assert shares(two_speeds, machine("healthy", rpm), rpm)["unknown"] == 1


def test_without_a_speed_the_trained_ones_are_still_known(two_speeds):
    assert shares(two_speeds, machine("outer", 1800, seed=1), None)[right("outer")] > 0.85


def test_a_class_is_known_between_its_loads_at_one_speed(tmp_path):
    bundle = trained_at(tmp_path, [{"rpm": 1500, "load": load} for load in (0.4, 2.5)])
    for label in TRAINED:
        assert shares(bundle, machine(label, 1500, seed=1), 1500)[right(label)] > 0.85
    assert shares(bundle, machine("healthy", 1500, load=10), 1500)["unknown"] == 1


@pytest.mark.parametrize("snr_db", [10, 0, -4])
@pytest.mark.parametrize("label", ["outer", "inner"])
def test_noise_leaves_a_fault_known(two_speeds, label, snr_db):
    samples = noisy(machine(label, 1200, seed=1), snr_db)
    assert shares(two_speeds, samples, 1200)[right(label)] > 0.85


def test_noise_does_not_make_a_faint_fault_of_a_healthy_machine(tmp_path):
    bundle = trained_at(tmp_path, [{"rpm": rpm, "strength": 3} for rpm in (1200, 1800)])
    found = shares(bundle, noisy(machine("healthy", 1200, seconds=60), -4), 1200)
    assert found["unknown", "inner"] + found["unknown", "outer"] > 0.03  # the network is misled
    assert found["fault"] < 0.01


def test_noise_beyond_that_of_training_is_unknown(two_speeds):
    assert shares(two_speeds, noisy(machine("outer", 1200), -16), 1200)["unknown"] == 1


@pytest.mark.parametrize("rpm", [1200, 1500])
@pytest.mark.parametrize("label", ["crack", "ball"])
def test_a_new_fault_is_unknown_even_if_it_rings_like_a_known_one(two_speeds, label, rpm):
    found = shares(two_speeds, machine(label, rpm), rpm)
    assert found["healthy"] == 0
    assert found["fault"] < 0.15


def test_imbalance_at_a_new_speed_is_not_healthy(two_speeds):
    samples = machine("healthy", 1500, seed=1)
    samples += 0.15 * np.sin(2 * np.pi * 25 * np.arange(len(samples)) / RATE)
    assert shares(two_speeds, samples, 1500)["healthy"] == 0


@pytest.mark.parametrize("rpm", [None, 1200, 1500])
def test_another_machine_and_plain_noise_are_unknown(two_speeds, rpm):
    other = machine("healthy", rpm or 1500, housing_hz=(250, 1700, 2800))
    white = np.random.default_rng(0).normal(size=len(other))
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(1 + np.arange(len(white) // 2 + 1)))
    for samples in (other, white, pink):
        for level in (0.3, 0.6, 1.2):
            assert shares(two_speeds, level * samples / samples.std(), rpm)["unknown"] == 1


def test_the_self_test_notices_a_wrong_conversion_of_the_speed(two_speeds, monkeypatch):
    signal = type(read_bundle(two_speeds).manifest.signal)
    convert = signal.turns_per_sample
    monkeypatch.setattr(signal, "turns_per_sample", lambda self, rpm: convert(self, 1.02 * rpm))
    with pytest.raises(SelfTestError, match="front end"):
        Diagnoser.load(two_speeds)


def test_the_self_test_runs_with_and_without_a_speed(two_speeds):
    rpm = read_bundle(two_speeds).references.rpm
    assert 0 < np.isnan(rpm).sum() < len(rpm)


def test_the_self_test_notices_classes_that_are_expected_at_other_speeds(
    gearsift, two_speeds, tmp_path
):
    bundle = read_bundle(two_speeds)
    classifier = bundle.manifest.classifier
    classes = tuple(
        with_fields(one, speeds=tuple(1.2 * speed for speed in one.speeds))
        for one in classifier.reach.classes
    )
    classifier = with_fields(classifier, reach=with_fields(classifier.reach, classes=classes))
    manifest = with_fields(bundle.manifest, classifier=classifier)
    write_bundle(replace(bundle, manifest=manifest), tmp_path / "a.gsift")
    outcome = gearsift("selftest", tmp_path / "a.gsift")
    [failure] = [line for line in outcome.out.splitlines() if "FAIL " in line]
    assert "familiarity" in failure


def test_one_window_of_each_class_is_enough_to_train(tmp_path):
    rows = [
        {"label": label, "rate": RATE, "rpm": 1500, "samples": machine(label, 1500)}
        for label in TRAINED
    ]
    options = ("--epochs", "2", "--max-windows", "1")
    bundle = exported(write_manifest(tmp_path, rows), tmp_path, *options)
    assert read_bundle(bundle).manifest.measured.test.decided_right > 0.85


def real(data, folder, is_held):
    """A bundle trained without the recordings that `is_held` picks, and their results."""
    entries = list_recordings(data, ReadOptions())
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, entries[0].columns)
        writer.writeheader()
        writer.writerows({**one.columns, "path": one.path} for one in entries if not is_held(one))
    diagnoser = Diagnoser.load(exported(folder / "manifest.csv", folder))
    return diagnoser, [
        (entry.label, result)
        for entry in filter(is_held, entries)
        for result in diagnoser.diagnose_file(entry.path, entry.options, entry.rpm)
    ]


def test_a_real_gearbox_is_known_between_its_speeds(real_data, tmp_path):
    data = real_data.resolve() / "gearbox"
    _, results = real(data, tmp_path, lambda entry: entry.columns["shaft_hz"] in ("35", "45"))
    assert np.mean([(one.verdict, one.label) == right(label) for label, one in results]) > 0.9


def test_real_bearing_faults_are_named_in_noise_and_a_new_one_is_unknown(real_data, tmp_path):
    data = real_data.resolve() / "cwru"
    diagnoser, results = real(data, tmp_path, lambda entry: entry.label.startswith("ball"))
    verdicts = Counter(result.verdict for _, result in results)
    assert verdicts["healthy"] == 0
    assert verdicts["fault"] < 0.05 * verdicts.total()

    test = load_run(tmp_path / "run").test
    found = map(diagnoser.diagnose, with_noise(test.windows, -4, [0]), test.rpm)
    pairs = zip((diagnoser.labels[number] for number in test.classes), found, strict=True)
    named = [(one.verdict, one.label) == right(label) for label, one in pairs if label != "healthy"]
    assert np.mean(named) > 0.95
