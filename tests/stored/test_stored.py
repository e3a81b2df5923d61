"""What users have stored must open in every later version, and mean the same there.

Never write version-1/ again: change the reader. A new format gets a folder beside it.

All of it comes from simulated gearboxes at 4 kHz, in windows of 256 samples. `bundle.zip` holds an
int8 `spectrum` classifier and a baseline. `run` is one of `emd-mlp`, cut down to a few windows.
`recording.wav` has two windows of each class, then noise, a standstill and a dead sensor.

`state` is a gateway's folder, whose clock stood in 2089 so that its shelving never runs out. J1 has
an acknowledged alarm and J2 a shelved one, neither delivered. J3 is sound, and J4 is learning.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from gearsift.edge.store.reader import HistoryReader
from gearsift.train.runs import load_run, save_run
from support.broker import Broker
from support.service import Service

FOLDER = Path(__file__).with_name("version-1")
VERDICTS = [*["healthy"] * 2, *["fault"] * 4, "unknown", "idle", "sensor-fault"]
LABELS = ["healthy", "healthy", "worn", "worn", "chipped", "chipped"]


@pytest.fixture
def diagnosed(gearsift):
    def diagnose(bundle):
        options = ("--unit", "g", "--rpm", 3000, "--json")
        results = gearsift("diagnose", bundle, FOLDER / "recording.wav", *options).objects()
        assert [result["verdict"] for result in results] == VERDICTS
        assert [result["label"] for result in results[:6]] == LABELS
        return results[:6]

    return diagnose


def test_a_version_1_bundle_gives_its_recorded_results(diagnosed):
    results = diagnosed(FOLDER / "bundle.zip")
    novelty = [result["novelty"] for result in results]
    assert novelty == pytest.approx([0.4444, 0.4463, 0.7029, 0.7942, 2.2488, 2.6655], rel=0.01)


def test_a_version_1_run_exports_and_gives_its_recorded_verdicts(gearsift, diagnosed, tmp_path):
    bundle = tmp_path / "a.gsift"
    assert gearsift("export", FOLDER / "run", "--quantize", "none", "--out", bundle).status == 0
    diagnosed(bundle)


def test_a_version_1_run_gains_the_score_of_its_verdicts_and_is_saved_as_version_2(tmp_path):
    stored = json.loads((FOLDER / "run/run.json").read_text())
    assert stored["format_version"] == 1
    run = load_run(FOLDER / "run")
    diagnoser, labels = run.diagnoser(), np.array(run.record.classifier.labels)
    results = map(diagnoser.diagnose, run.test.windows)
    decided = np.array([one.label if one.verdict != "unknown" else "" for one in results])
    shares = [np.mean(decided[labels[run.test.classes] == label] == label) for label in labels]
    assert run.record.measured.test.decided_right == pytest.approx(np.mean(shares))
    assert run.record.classifier.reach is None

    save_run(run, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["format_version"] == 2
    assert load_run(tmp_path).record == run.record


@pytest.fixture
def gateway(tmp_path):
    """Writes its configuration. Every joint is sound now."""
    shutil.copytree(FOLDER / "state", tmp_path / "a.state")

    def configure(seconds, tables=""):
        source = f"type = 'simulator'\nrate = 4000\nrealtime = false\nseconds = {seconds}"
        joints = [f"[source.J{n}]\n{source}\n[joint.J{n}]\nrpm = 3000" for n in range(1, 5)]
        (tmp_path / "a.toml").write_text("\n".join([tables, "[learning]\ndays = 0.0007", *joints]))
        return tmp_path / "a.toml"

    return configure


def in_force(gearsift, config):
    [status] = gearsift("status", "--config", config, "--json").objects()
    keys = ("joint", "id", "incident", "level", "acknowledged")
    return [(*(one[key] for key in keys), bool(one["shelved_until"])) for one in status["alarms"]]


def test_a_version_1_state_folder_opens_whole(gearsift, gateway, tmp_path):
    config, reader = gateway(10), HistoryReader(tmp_path / "a.state")
    standing = [("J1", 5, 1, "alarm", True, False), ("J2", 6, 2, "alarm", False, True)]
    assert in_force(gearsift, config) == standing
    log, summaries = reader.alarms(99), len(reader.summaries(99).time)

    events = gearsift("run", "--config", config).objects()
    assert not [each for each in events if each["event"] == "alarm"]
    first = {each["joint"]: each["state"] for each in events[::-1] if each["event"] == "state"}
    assert first == {"J1": "unknown", "J2": "unknown", "J3": "healthy", "J4": "learning"}
    assert in_force(gearsift, config) == standing
    assert (reader.alarms(99), len(reader.summaries(99).time)) == (log, summaries + 4)
    assert (reader.waveform(1).alarm_id, reader.waveform(5).alarm_id) == (1, 4)

    # J4 had learned for half of its minute, and the repaired joints clear where they were raised.
    events = gearsift("run", "--config", gateway(28)).objects()
    assert (tmp_path / "a.state/joints/J4/learned-1.gsift").exists()
    cleared = [each for each in events if each["event"] == "alarm"]
    assert {(each["incident"], each["active"]) for each in cleared} == {(1, False), (2, False)}
    assert [each["state"] for each in events if each.get("joint") == "J2" and "state" in each][
        :2
    ] == ["unknown", "shelved"]
    for name in ("J1", "J2", "J3"):
        kept = [path.read_bytes() for path in (tmp_path / "a.state/joints" / name).glob("*.gsift")]
        assert kept == [(FOLDER / "state/joints" / name / "learned-1.gsift").read_bytes()]


def test_its_undelivered_alarms_reach_the_broker(gateway, system_tool, tmp_path):
    with Broker(system_tool, tmp_path) as broker:
        inbox = broker.subscribe("gearsift/#")
        with Service(
            gateway(10**6, f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}")
        ) as service:
            service.until(lambda: len(inbox.matching("gearsift/+/+/+/alarm")) >= 6)
        sent = [each.json for each in inbox.matching("gearsift/+/+/+/alarm")[:6]]
    assert [(each["id"], each["incident"]) for each in sent] == list(
        enumerate([1, 2, 2, 1, 1, 2], 1)
    )


@pytest.mark.parametrize(("cut", "kind"), [(4096, "gearbox"), (10**9, "not-monitored")])
def test_the_loss_of_its_history_is_announced(gearsift, gateway, tmp_path, cut, kind):
    path = tmp_path / "a.state/history.sqlite"
    os.truncate(path, max(path.stat().st_size - cut, 0))
    events = gearsift("run", "--config", gateway(2)).objects()
    assert any("history was damaged or lost" in each.get("message", "") for each in events)
    raised = {each["joint"] for each in events if each.get("kind") == kind and each["active"]}
    assert raised >= {"J1", "J2"}
