import copy
from dataclasses import replace

import pytest
import torch
from msgspec.structs import replace as with_fields

from gearsift.edge import Diagnoser
from gearsift.edge.model.bundle.archive import check_bundle_path, read_bundle
from gearsift.export import assembly
from gearsift.train.runs import load_run


@pytest.mark.parametrize("model_format", ["tflite", "onnx"])
@pytest.mark.parametrize("quantize", ["int8", "none"])
def test_every_form_passes_its_self_test_and_states_its_own_accuracy(
    gearsift, run_folder, tmp_path, model_format, quantize
):
    out = tmp_path / "a.gsift"
    outcome = gearsift(
        "export", run_folder, "--format", model_format, "--quantize", quantize, "--out", out
    )
    assert outcome.status == 0
    for words in ("validation accuracy", "kB", " ms", "simulated", "split by group"):
        assert words in outcome.out
    assert gearsift("selftest", out).status == 0

    diagnoser, test = Diagnoser.load(out), load_run(run_folder).test
    right = [
        diagnoser.diagnose(window).label == diagnoser.labels[number]
        for window, number in zip(test.windows, test.classes, strict=True)
    ]
    assert read_bundle(out).manifest.measured.test.accuracy == sum(right) / len(right)


def test_only_a_bundle_is_ever_replaced(gearsift, run_folder, bundle, tmp_path):
    assert (
        "would replace"
        in gearsift("export", run_folder, "--out", run_folder / "run.json").refusal()
    )
    (tmp_path / "model.bin").write_bytes(bundle.read_bytes())
    check_bundle_path(tmp_path / "model.bin")


def test_exporting_again_gives_the_same_bytes(gearsift, run_folder, bundle, tmp_path):
    gearsift("export", run_folder, "--out", tmp_path / "again.gsift")
    assert (tmp_path / "again.gsift").read_bytes() == bundle.read_bytes()


def test_a_lossy_export_is_refused_unless_allowed(gearsift, run_folder, tmp_path, monkeypatch):
    convert = assembly.convert

    @torch.no_grad()
    def convert_badly(network, *arguments):
        network = copy.deepcopy(network)
        [*network.parameters()][-1][0] += 30  # the first class's bias
        return convert(network, *arguments)

    monkeypatch.setattr(assembly, "convert", convert_badly)
    out = tmp_path / "a.gsift"
    out.write_bytes(b"earlier")
    assert "--max-loss" in gearsift("export", run_folder, "--out", out).refusal()
    assert out.read_bytes() == b"earlier"
    assert gearsift("export", run_folder, "--max-loss", 100, "--out", out).status == 0
    assert read_bundle(out).manifest.measured.validation.accuracy < 0.5


def test_an_export_that_keeps_its_labels_but_loses_its_verdicts_is_refused(
    gearsift, run_folder, tmp_path, monkeypatch
):
    assemble = assembly.assemble

    def assemble_with_narrow_classes(run, spec):
        classifier = run.record.classifier
        narrow = tuple(with_fields(one, threshold=1) for one in classifier.familiar)
        record = with_fields(run.record, classifier=with_fields(classifier, familiar=narrow))
        return assemble(replace(run, record=record), spec)

    monkeypatch.setattr(assembly, "assemble", assemble_with_narrow_classes)
    out = tmp_path / "a.gsift"
    outcome = gearsift("export", run_folder, "--quantize", "none", "--out", out)
    assert "decided and right" in outcome.refusal()
    first = next(line for line in outcome.out.splitlines() if "%" in line)
    assert first.startswith("decided and right")
    assert first.endswith(" 0.00%")
    assert not out.exists()


def test_an_interruption_leaves_the_earlier_bundle(gearsift, run_folder, tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    out = tmp_path / "a.gsift"
    out.write_bytes(b"earlier")
    monkeypatch.setattr("os.fsync", interrupt)
    assert gearsift("export", run_folder, "--out", out).status == 130
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
