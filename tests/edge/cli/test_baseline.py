import shutil
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as with_fields

from gearsift.edge import Diagnoser
from gearsift.edge.model.bundle.archive import read_bundle, write_bundle
from support.signals import RATE, vibration, write_wav


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One simulated gearbox: 10 s to learn from, 5 s more, and the same with a fault."""
    folder = tmp_path_factory.mktemp("joint")
    learn, fresh = np.split(vibration(seconds=15), [10 * RATE], axis=1)
    signals = {"learn": learn, "fresh": fresh, "outer": vibration("outer", 2)}
    return {name: write_wav(folder / f"{name}.wav", samples) for name, samples in signals.items()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "joint.gsift"


def verdicts(gearsift, *arguments):
    return {result["verdict"] for result in gearsift("diagnose", *arguments, "--json").objects()}


def test_a_baseline_alone_is_a_bundle_like_any_other(gearsift, files, out):
    learning = gearsift("baseline", files["learn"], "--out", out)
    assert learning.status == 0
    assert "48 windows" in learning.out
    assert "little data" in learning.err
    assert "novelty" in (tested := gearsift("selftest", out)).out
    assert tested.status == 0
    assert verdicts(gearsift, out, files["fresh"]) == {"healthy"}
    for result in gearsift("diagnose", out, files["outer"], "--json").objects():
        assert (result["verdict"], result["label"]) == ("unknown", None)
        assert result["novelty"] > 1
        assert result["bands"][0]["change_db"] > 3
    assert " dB at " in gearsift("diagnose", out, files["outer"]).out


def test_files_folders_and_manifests_give_the_same_baseline(gearsift, files, out, tmp_path):
    for folder, name in (("plain", "learn"), ("labels/Normal", "learn"), ("labels/worn", "outer")):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(files[name], tmp_path / folder)
    (tmp_path / "plain/index.csv").write_text("path,age\n" + "learn.wav,1\n" * 20)
    (tmp_path / "list.csv").write_text(f"Path;Label\n{files['outer']};bad\n{files['learn']};ok\n")
    found = set()
    for data in ([files["learn"]], ["plain"], ["labels"], ["list.csv", "--healthy", "ok"]):
        assert gearsift("baseline", tmp_path / data[0], *data[1:], "--out", out).status == 0
        found.add(out.read_bytes())
    assert len(found) == 1
    assert "--healthy" in gearsift("baseline", tmp_path / "list.csv", "--out", out).refusal()


def test_an_unlearned_speed_is_named(gearsift, files, out):
    gearsift("baseline", files["learn"], "--rpm", 3000, "--out", out)
    assert verdicts(gearsift, out, files["fresh"], "--rpm", 2950) == {"healthy"}
    assert "has not learned" in gearsift("diagnose", out, files["fresh"], "--rpm", 1500).out


def test_with_a_classifier_a_flagged_window_is_never_healthy(
    gearsift, bundle, files, out, tmp_path
):
    quieter = write_wav(tmp_path / "quieter.wav", vibration(seconds=5) * 0.3)
    assert gearsift("baseline", quieter, "--model", bundle, "--out", out).status == 0
    assert gearsift("selftest", out).status == 0
    results = gearsift("diagnose", out, files["fresh"], "--json").objects()
    assert sum(result["label"] == "healthy" for result in results) > 0.9 * len(results)
    assert all(result["novelty"] > 1 and result["verdict"] != "healthy" for result in results)
    assert "fault (outer)" in gearsift("diagnose", out, files["outer"]).out.splitlines()[1]


def test_a_baseline_vouches_for_a_joint_that_the_classifier_does_not_know(
    gearsift, bundle, out, tmp_path
):
    learn, fresh = np.random.default_rng(0).normal(size=(2, 5 * RATE))
    gearsift("baseline", write_wav(tmp_path / "a.wav", learn), "--model", bundle, "--out", out)
    assert verdicts(gearsift, bundle, write_wav(tmp_path / "b.wav", fresh)) == {"unknown"}
    results = list(Diagnoser.load(out).diagnose_file(tmp_path / "b.wav"))
    assert np.mean([result.verdict == "healthy" for result in results]) > 0.97


def test_it_learns_from_a_source_and_the_service_then_reports_the_change(gearsift, out, tmp_path):
    def configure(keys):
        source = f"[source.rig]\ntype = 'simulator'\nrealtime = false\naxes = 3\n{keys}"
        toml.write_text(f"summary_s = 5\n{source}\n[joint.J1]\nbundle = '{out}'\nrpm = 3000")

    toml, report = tmp_path / "a.toml", tmp_path / "a.html"
    configure("")
    learning = gearsift("baseline", "--config", toml, "--seconds", 8, "--out", out)
    assert "39 windows at 3000 rpm" in learning.out
    configure("seconds = 20\nfault = 'worn'\nfault_after_s = 11")
    assert gearsift("selftest", "--config", toml).status == 0
    events = gearsift("run", "--config", toml).objects()
    [alarm] = [event for event in events if event["event"] == "alarm"]
    assert (alarm["kind"], alarm["bands"][0]["change_db"] > 3) == ("gearbox", True)
    first, second, *_, last = (event for event in events if event["event"] == "summary")
    assert max(first["novelty"], second["novelty"]) < 1 < last["novelty"]
    assert (first["bands"], second["bands"], bool(last["bands"])) == ([], [], True)
    gearsift("status", "--config", toml, "--report", report)
    assert "Novelty" in report.read_text()


def test_a_changed_baseline_fails_its_self_test(gearsift, files, out):
    gearsift("baseline", files["learn"], "--out", out)
    good = read_bundle(out)
    baseline = good.manifest.baseline
    for change in ({"threshold": 0.5}, {"spread": b"1234"}):
        wrong = with_fields(baseline, conditions=(with_fields(baseline.conditions[0], **change),))
        write_bundle(replace(good, manifest=with_fields(good.manifest, baseline=wrong)), out)
        outcome = gearsift("selftest", out)
        assert (outcome.status, "FAIL  novelty" in outcome.out) == (1, True)


def test_unusable_input_is_refused_and_nothing_is_written(gearsift, files, out, tmp_path):
    short = write_wav(tmp_path / "short.wav", vibration(seconds=1))
    for arguments, words in (
        ([short], "too little healthy data"),
        ([files["learn"], "--window", 128], "256"),
        ([], "either DATA or --config"),
        ([tmp_path / "none.wav"], "none.wav"),
        ([files["learn"], "--seconds", 5], "--seconds needs --config"),
        ([files["learn"], "--model", short], "not a gearsift bundle"),
    ):
        assert words in gearsift("baseline", *arguments, "--out", out).refusal()
    assert not out.exists()
    assert "would replace" in gearsift("baseline", short, "--out", short).refusal()


def test_a_recording_of_a_standing_joint_is_not_learned_as_healthy(gearsift, files, out, tmp_path):
    floor = np.random.default_rng(0).normal(size=10 * RATE) * vibration().std() / 200
    still = write_wav(tmp_path / "still.wav", floor)
    assert "standing joint" in gearsift("baseline", files["learn"], still, "--out", out).err
    assert verdicts(gearsift, out, still) == {"idle"}
    assert verdicts(gearsift, out, files["fresh"]) == {"healthy"}


def test_the_advised_length_gets_no_warning(gearsift, out, tmp_path):
    enough = write_wav(tmp_path / "a.wav", np.random.default_rng(0).normal(size=30 * RATE))
    assert "little data" not in gearsift("baseline", enough, "--out", out).err
