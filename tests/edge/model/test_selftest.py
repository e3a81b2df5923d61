import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import Model
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace as with_fields

from gearsift.edge import Diagnoser, InputError
from gearsift.edge.core.errors import SelfTestError
from gearsift.edge.kernels import instruction_set
from gearsift.edge.model.bundle.archive import read_bundle, write_bundle


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.gsift"


def rezip(bundle, copy, member, edit):
    """Change one member as a user with a zip tool would, leaving the checksums as they were."""
    with zipfile.ZipFile(bundle) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name)) if name == member else source.read(name))
    return copy


def edited_manifest(bundle, copy, edit):
    def rewrite(content):
        fields = json.loads(content)
        edit(fields)
        return json.dumps(fields)

    return rezip(bundle, copy, "manifest.json", rewrite)


def resealed(bundle, copy, **changes):
    """Change the manifest and write valid checksums, so that only behaviour can tell."""
    opened = read_bundle(bundle)
    manifest = opened.manifest
    parts = {part: with_fields(getattr(manifest, part), **new) for part, new in changes.items()}
    write_bundle(replace(opened, manifest=with_fields(manifest, **parts)), copy)
    return copy


def failures(outcome):
    assert outcome.status == 1
    return " ".join(line for line in outcome.out.splitlines() if line.startswith("  FAIL"))


def flip_middle_bit(content):
    changed = bytearray(content)
    changed[len(changed) // 2] ^= 0x40
    return bytes(changed)


def test_a_good_bundle_passes_and_names_what_ran(gearsift, bundle):
    outcome = gearsift("selftest", bundle)
    assert outcome.status == 0
    for words in (instruction_set(), "LiteRT", "kernel", "p50", "p99", "27.4 ms", "simulated"):
        assert words in outcome.out


def test_a_flipped_weight_fails(gearsift, bundle, copy):
    rezip(bundle, copy, "model.tflite", flip_middle_bit)
    assert "model.tflite does not match" in failures(gearsift("selftest", copy))


def test_a_bit_flipped_on_the_disk_fails(gearsift, bundle, copy):
    copy.write_bytes(flip_middle_bit(bundle.read_bytes()))
    assert "checksum" in failures(gearsift("selftest", copy))


def test_wrong_weights_with_valid_checksums_fail_on_the_reference_windows(gearsift, bundle, copy):
    opened = read_bundle(bundle)
    content = bytearray(opened.model)
    model = Model.GetRootAs(content)
    buffers = [model.Buffers(index) for index in range(model.BuffersLength())]
    weights = max(buffers, key=lambda buffer: buffer.DataLength()).DataAsNumpy().view(np.int8)
    weights *= -1
    write_bundle(replace(opened, model=bytes(content)), copy)
    assert "model" in failures(gearsift("selftest", copy))


@pytest.mark.parametrize("setting", [{"sifts": 9}, {"energy_kept": 0.9}, {"log_scale": (0.01,)}])
def test_a_changed_front_end_setting_fails(gearsift, bundle, copy, setting):
    edited_manifest(bundle, copy, lambda fields: fields["classifier"]["front_end"].update(setting))
    assert "manifest.json does not match" in failures(gearsift("selftest", copy))

    front_end = with_fields(read_bundle(bundle).manifest.classifier.front_end, **setting)
    resealed(bundle, copy, classifier={"front_end": front_end})
    assert "front end" in failures(gearsift("selftest", copy))
    with pytest.raises(SelfTestError, match="front end"):
        Diagnoser.load(copy)


def test_a_missed_budget_fails(gearsift, bundle, copy):
    assert "latency" in failures(gearsift("selftest", bundle, "--budget-ms", 1e-4))
    resealed(bundle, copy, signal={"rate": 1e12, "band_hz": 4.5e11})
    assert "latency" in failures(gearsift("selftest", copy))


def test_a_wrong_kernel_fails(gearsift, bundle, monkeypatch):
    monkeypatch.setattr("gearsift.edge.kernels.known_answers.check", lambda: {"emd": "is off"})
    assert "kernel emd" in failures(gearsift("selftest", bundle))


def test_the_manifest_may_be_laid_out_again(gearsift, bundle, copy):
    assert gearsift("selftest", edited_manifest(bundle, copy, lambda fields: None)).status == 0


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_truncated_bundle_gets_one_line(gearsift, bundle, copy, kept):
    content = bundle.read_bytes()
    copy.write_bytes(content[: int(kept * len(content))])
    assert "truncated" in gearsift("selftest", copy).refusal()


def test_a_newer_bundle_asks_for_an_upgrade(gearsift, bundle, copy):
    edited_manifest(bundle, copy, lambda fields: fields.update(format_version=99, new_field=1))
    assert "upgrade" in gearsift("diagnose", copy, "any.wav").refusal()


def test_a_bundle_that_unpacks_too_large_is_refused(bundle, monkeypatch):
    monkeypatch.setattr("gearsift.edge.model.bundle.archive.MAX_BUNDLE_BYTES", 100_000)
    with pytest.raises(InputError, match="limit"):
        read_bundle(bundle)


@given(
    edits=st.lists(st.tuples(st.integers(-600, 1500), st.integers(0, 255)), min_size=1, max_size=4)
)
def test_a_mangled_bundle_is_refused_or_reads_the_same(bundle, tmp_path_factory, edits):
    """The zip's own records lie near both ends of the file."""
    content = bytearray(bundle.read_bytes())
    for position, value in edits:
        content[position] = value
    path = tmp_path_factory.getbasetemp() / "mangled.gsift"
    path.write_bytes(content)
    try:
        found = read_bundle(path)
    except (InputError, SelfTestError):
        return
    original = read_bundle(bundle)
    assert (found.manifest, found.model) == (original.manifest, original.model)
