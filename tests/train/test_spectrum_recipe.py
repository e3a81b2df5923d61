"""The speed goes from a manifest through training and export to the gateway."""

from dataclasses import replace

import numpy as np

from gearsift.edge.model.bundle.archive import read_bundle
from gearsift.train import recipes
from support.datasets import write_manifest
from support.signals import write_wav

RATE = 4000
ORDERS = {"healthy": 0, "outer": 3.6, "inner": 5.4}


def rattle(label, rpm, seconds, seed):
    """Noise that swells so many times a turn. Its spectrum is the same for every class."""
    turns = np.arange(seconds * RATE) * rpm / 60 / RATE
    swell = 1 + np.sin(2 * np.pi * ORDERS[label] * turns)
    return np.random.default_rng(seed).normal(size=len(turns)) * swell / np.mean(swell**2) ** 0.5


def test_a_bundle_knows_a_fault_at_a_new_speed_and_works_without_one(
    gearsift, tmp_path, monkeypatch
):
    recipe = recipes.find_recipe("spectrum")
    learner = replace(recipe.learner, schedule=replace(recipe.learner.schedule, epochs=4))
    monkeypatch.setitem(recipes.RECIPES, "spectrum", replace(recipe, learner=learner))
    rows = [
        {"label": label, "rpm": 1200, "rate": RATE, "samples": rattle(label, 1200, 20, seed)}
        for seed, label in enumerate(ORDERS)
    ]
    manifest, run, bundle = write_manifest(tmp_path, rows), tmp_path / "run", tmp_path / "a.gsift"
    assert gearsift("train", manifest, "--recipe", "spectrum", "--out", run).status == 0

    def labels(rpm, *options):
        path = write_wav(tmp_path / "new.wav", rattle("outer", rpm, 3, seed=9), RATE)
        results = gearsift("diagnose", bundle, path, "--json", *options).objects()
        return {result["label"] for result in results}

    for options in ([], ["--prune", 0.5], ["--format", "onnx"]):
        assert gearsift("export", run, "--out", bundle, *options).status == 0
        assert read_bundle(bundle).manifest.measured.test.balanced_accuracy > 0.95
        assert labels(1200) == {"outer"}
        # At 1800 rpm, the outer race rattles as often as the inner one did in training.
        assert labels(1800, "--rpm", 1800) == {"outer"}
        assert labels(1800) == {"inner"}
