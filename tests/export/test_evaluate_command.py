import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.export.evaluation import runner as evaluation
from gearsift.export.evaluation import trials
from gearsift.train.recipes import RECIPES, Network
from support.datasets import write_manifest

MARKUP = "<img src=x onerror=alert(1)>"


def tone(period, seed, level=1.0, samples=274 * 20):
    noise = np.random.default_rng(seed).normal(size=samples)
    return level * (np.sin(2 * np.pi * np.arange(samples) / period) + 0.2 * noise)


@pytest.fixture
def data(tmp_path):
    """Two tones on three parts, each under its own load. The last part's fault is near silent."""
    rows = [
        {
            "label": label,
            "load": load,
            "group": f"part {load}",
            "samples": tone(period, [load, period], 0.01 if (label, load) == (MARKUP, 2) else 1),
        }
        for label, period in (("healthy", 23), (MARKUP, 7))
        for load in range(3)
    ]
    return write_manifest(tmp_path, rows)


@pytest.fixture(autouse=True)
def _briefly_on_one_core(monkeypatch):
    monkeypatch.setattr(evaluation, "worker_count", lambda *_: 1)
    monkeypatch.setattr("gearsift.train.recipes.DEFAULT", "msemd-bigru")
    for name, recipe in RECIPES.items():
        learner = recipe.learner
        if isinstance(learner, Network):
            brief = replace(learner.schedule, epochs=2, windows_per_epoch=384, batch=16)
            learner = replace(learner, schedule=brief)
        else:
            learner = replace(learner, trees=5, windows=200)
        monkeypatch.setitem(RECIPES, name, replace(recipe, learner=learner))


def results(outcome):
    return outcome.objects()[0]["recipes"]


def test_every_window_is_tested_once_and_noise_lowers_the_score(gearsift, simulated):
    outcome = gearsift("evaluate", simulated, "--folds", 2, "--snr", -20, "--snr", 60, "--json")
    (result,) = results(outcome)
    assert json.loads(outcome.out)["simulated"]
    assert result["model"] == {"format": "tflite", "quantization": "int8", "pruned": 0}
    assert (result["split"], result["caveat"]) == ("by group: 2 folds of 4 groups", None)
    assert [fold["exported"]["windows"] for fold in result["folds"]] == [7 * 2 * 36] * 2
    clean = result["exported"]["balanced_accuracy"]
    assert clean > 0.5
    assert clean == pytest.approx(np.mean([one["recall"] for one in result["classes"]]))
    noisy = {one["snr_db"]: one["exported"]["balanced_accuracy"] for one in result["noise"]}
    assert noisy == {60: pytest.approx(clean, abs=0.03), -20: pytest.approx(1 / 7, abs=0.1)}


def test_one_fold_scores_what_train_and_export_would_ship(gearsift, data, tmp_path):
    options = ("--recipe", "cnn", "--seed", 1)
    gearsift("train", data, *options, "--out", tmp_path / "run")
    gearsift("export", tmp_path / "run", "--out", tmp_path / "a.gsift")
    shipped = read_bundle(tmp_path / "a.gsift")
    (result,) = results(gearsift("evaluate", data, *options, "--folds", 1, "--json"))
    assert result["split"] == shipped.manifest.measured.split
    assert result["exported"]["accuracy"] == shipped.manifest.measured.test.accuracy
    assert result["model_bytes"] == len(shipped.model)


def test_the_score_is_the_exported_files_and_not_the_networks(gearsift, data, monkeypatch):
    assemble = trials.assemble

    def assemble_with_swapped_labels(run, spec):
        bundle = assemble(run, spec)
        head = [*run.model.parameters()][-2:]
        for parameter in head:
            parameter.data = parameter.data.flip(0)
        return bundle

    monkeypatch.setattr(trials, "assemble", assemble_with_swapped_labels)
    outcome = gearsift("evaluate", data, "--recipe", "cnn", "--train-on", "load=0", "--json")
    fold = results(outcome)[0]["folds"][0]
    assert (fold["exported"]["accuracy"], fold["float_model"]["accuracy"]) == (1, 0)


def test_windows_kept_from_the_model_count_as_wrong(gearsift, data):
    outcome = gearsift("evaluate", data, "--recipe", "cnn", "--train-on", "load=0.0", "--json")
    (result,) = results(outcome)
    scores = {fold["name"]: fold["exported"]["accuracy"] for fold in result["folds"]}
    assert scores == {"load=1": 1, "load=2": 0.5}
    assert (result["not_judged"], result["confusion"]) == (20, [[20, 0, 20], [0, 40, 0]])


def test_the_share_of_unknown_verdicts_stands_beside_the_score(gearsift, tmp_path):
    rows = [
        {"label": label, "load": load, "samples": tone(period, load).clip(-limit, limit)}
        for label, period in (("healthy", 23), ("worn", 7))
        for load, limit in enumerate((9, 1.1))  # a clipped window never passes as healthy
    ]
    data = write_manifest(tmp_path, rows)
    outcome = gearsift("evaluate", data, "--recipe", "cnn", "--train-on", "load=0", "--json")
    (result,) = results(outcome)
    assert result["exported"]["accuracy"] == 1
    assert result["exported"]["unknown"] == result["folds"][0]["exported"]["unknown"] >= 0.5
    assert result["exported"]["decided_right"] == pytest.approx(1 - result["exported"]["unknown"])
    assert result["float_model"]["decided_right"] <= 0.5

    text = gearsift("evaluate", data, "--recipe", "cnn", "--train-on", "load=0").out
    first = next(line for line in text.splitlines() if "%" in line)
    assert first.startswith("decided and right")
    assert first.endswith(f" {result['exported']['decided_right']:.2%}")


def test_results_do_not_depend_on_the_number_of_workers(gearsift, simulated, monkeypatch):
    found = []
    for workers in (1, 2):
        monkeypatch.setattr(evaluation, "worker_count", lambda *_, workers=workers: workers)
        outcome = gearsift(
            "evaluate", simulated, "--recipe", "cnn", "--folds", 2, "--snr", 9, "--json"
        )
        found.append(results(outcome)[0] | {"latency_ms": None, "training_s": None})
    assert found[0] == found[1]


def test_recipes_with_one_front_end_share_its_features(gearsift, data, monkeypatch):
    pools = []
    compute = evaluation.compute_pool
    monkeypatch.setattr(
        evaluation, "compute_pool", lambda *given: pools.append(compute(*given)) or pools[-1]
    )
    recipes = ("--recipe", "emd-forest", "--recipe", "emd-mlp")
    outcome = gearsift("evaluate", data, *recipes, "--folds", 2, "--split", "time")
    assert len(pools) == 1
    assert "emd-forest chose the indicators" in outcome.out
    assert "does not show transfer to other parts" in outcome.out
    assert outcome.out.splitlines()[0].split() == ["emd-forest", "emd-mlp"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, text):
        self.text += text


def test_the_report_holds_every_figure_and_keeps_labels_as_text(gearsift, data, tmp_path):
    report = tmp_path / "reports" / "a.html"
    named = data.rename(tmp_path / "<script>.csv")
    outcome = gearsift("evaluate", named, "--train-on", "load=0", "--snr", 0, "--report", report)
    assert outcome.status == 0
    page = Page(report.read_text())
    assert not page.tags & {"script", "img", "link", "src", "href", "onerror"}
    for words in (
        *(MARKUP, "<script>.csv", "Confusion matrix", "not judged", "Training loss"),
        *("Accuracy against noise", "stage 2: GRU", "mode 1, kept", "count as wrong"),
    ):
        assert words in page.text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--recipe emd-forest --recipe nonsense", "no recipe 'nonsense'"),
        ("--recipe cnn --recipe emd-forest --window 100", "emd-forest: a window of 100"),
        ("--recipe emd-forest --split group --folds 4", "fewer --folds"),
        ("--recipe all --format tflite", "forest"),
        ("--recipe emd-forest --hold-out label", "missing from a fold"),
        ("--hold-out speed", "no column 'speed'"),
        ("--train-on load=7", "choose from 0, 1, 2"),
        ("--train-on load", "COLUMN=VALUE"),
        ("--hold-out load --folds 2", "not allowed with"),
        ("--hold-out load --split time", "omit --split"),
        ("--snr nan", "--snr"),
        ("--healthy good", "no class is called good"),
        ("--report manifest.csv", "would replace"),
        ("--report manifest.csv/a.html", "cannot write"),
    ],
)
def test_what_cannot_work_is_refused_before_training(gearsift, data, monkeypatch, options, words):
    monkeypatch.chdir(data.parent)
    monkeypatch.setattr(evaluation, "evaluate", lambda *_, **__: pytest.fail("training began"))
    assert words in gearsift("evaluate", data, *options.split()).refusal()


def test_ctrl_c_stops_every_worker_and_leaves_the_earlier_report(data, tmp_path):
    def running():
        """The processes of the command's own session, each with whether it has loaded torch."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                state, _, _, session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
                if int(session) == command.pid and state != "Z":
                    found.append("libtorch" in (folder / "maps").read_text())
        return found

    def wait_until(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("workers need two cores")
    report = tmp_path / "a.html"
    report.write_text("earlier")
    program = Path(sys.executable).with_name("gearsift")
    endless = "--recipe msemd-bigru --folds 2 --epochs 9999"
    command = subprocess.Popen(
        [program, "evaluate", data, *endless.split(), "--report", report],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        wait_until(lambda: sum(running()) >= 3)
        os.killpg(command.pid, signal.SIGINT)
        errors = command.communicate(timeout=180)[1]
        wait_until(lambda: not running())
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(command.pid, signal.SIGKILL)
    assert command.returncode == 130
    assert errors.splitlines()[-1] == "gearsift: interrupted"
    assert "Traceback" not in errors
    assert report.read_text() == "earlier"
