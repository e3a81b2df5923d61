"""Every recipe goes the whole way, from training to the gateway."""

from dataclasses import replace

import pytest

from gearsift.edge import Diagnoser
from gearsift.edge.kernels import instruction_sets, using_instruction_set
from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.train import recipes
from support.signals import vibration, write_wav

LABELS = {"healthy": None, "gear/worn": "worn", "bearing/outer": "outer", "bearing/inner": "inner"}
MAIN = [recipe.name for recipe in recipes.MAIN]
TOO_LARGE = {"annet-full"}  # for a processor


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("severities")
    for label, fault in LABELS.items():
        write_wav(folder / label / "a.wav", vibration(fault, seconds=6))
    return folder


@pytest.fixture
def train(gearsift, data, tmp_path, monkeypatch):
    """Train a recipe on so many windows in all."""

    monkeypatch.setattr("gearsift.train.data.examples._SAMPLE_VALUES", 2**17)

    def run(name, windows):
        recipe = recipes.RECIPES[name]
        learner = recipe.learner
        if isinstance(learner, recipes.Network):
            schedule = replace(learner.schedule, epochs=1, windows_per_epoch=windows, batch=16)
            learner = replace(learner, schedule=schedule)
        brief = replace(recipe, learner=learner, pool=recipe.pool and 200)
        monkeypatch.setitem(recipes.RECIPES, name, brief)
        outcome = gearsift("train", data, "--recipe", name, "--out", tmp_path / "run")
        assert outcome.status == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def export(gearsift, tmp_path):
    def run(*options):
        return gearsift("export", tmp_path / "run", "--out", tmp_path / "a.gsift", *options)

    return run


@pytest.mark.parametrize("name", MAIN)
def test_a_main_recipe_learns_exports_and_runs(gearsift, train, export, data, tmp_path, name):
    train(name, 1024)
    bundle = tmp_path / "a.gsift"
    for options in (["--format", "onnx"], []):
        assert export("--max-loss", 10, *options).status == 0
        for instruction_set in instruction_sets():
            with using_instruction_set(instruction_set):
                Diagnoser.load(bundle)  # raises unless the reference windows agree
    assert read_bundle(bundle).manifest.measured.test.balanced_accuracy > 0.6

    results = gearsift("diagnose", bundle, data / "bearing/outer/a.wav", "--json").objects()
    assert sum(result["type"] == "bearing" for result in results) > len(results) / 2
    for result in results:
        assert result["label"] == "/".join(filter(None, [result["type"], result["severity"]]))
        assert result["type_confidence"] >= result["confidence"]

    (tmp_path / "a.toml").write_text(
        f"[source.s]\ntype = 'replay'\npath = '{data}/bearing/outer/a.wav'\nrealtime = false\n"
        "[joint.j]\nbundle = 'a.gsift'"
    )
    events = gearsift("run", "--config", tmp_path / "a.toml").objects()
    assert "alarm" in [event["event"] for event in events]


@pytest.mark.parametrize("name", sorted(recipes.RECIPES.keys() - MAIN - TOO_LARGE))
def test_a_comparison_trains(train, name):
    assert "held-out accuracy" in train(name, 32).out


def test_a_forest_reports_its_indicators_and_says_what_does_not_apply(train, export):
    assert "indicators chosen" in train("emd-forest", 0).err
    assert "int8 does not apply" in export("--quantize", "int8").err
    assert "--format onnx" in export("--format", "tflite").refusal()
    assert "--prune" in export("--prune", 0.5).refusal()


@pytest.mark.parametrize("name", ["msemd-bigru", "vmd-lstm"])
def test_pruning_makes_a_smaller_model_that_still_works(train, export, tmp_path, name):
    train(name, 1024)
    bundles = []
    for fraction in (0, 0.5):
        assert export("--prune", fraction, "--max-loss", 10).status == 0
        bundles.append(read_bundle(tmp_path / "a.gsift"))
    assert len(bundles[1].model) < 0.65 * len(bundles[0].model)
    assert bundles[1].manifest.measured.test.balanced_accuracy > 0.6


@pytest.mark.parametrize(
    ("name", "window", "words"),
    [("annet", 1000, "961 or 1024"), ("vmd-lstm", 100, "too short"), ("emd-mlp", 64, "too short")],
)
def test_an_unsuitable_window_is_refused(gearsift, data, tmp_path, name, window, words):
    outcome = gearsift("train", data, "--recipe", name, "--window", window, "--out", tmp_path / "r")
    assert words in outcome.refusal()


def test_the_list_keeps_comparisons_out_of_the_way(gearsift):
    assert "vmd-lstm" in gearsift("recipes").out
    assert "resnet18" not in gearsift("recipes").out
    assert "resnet18" in gearsift("recipes", "--all").out
