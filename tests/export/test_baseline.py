"""A classifier alone still tells a fault that it never learned from mere difference."""

import csv

import numpy as np

from gearsift.edge.model.bundle.archive import read_bundle
from support.signals import vibration, write_wav


def test_a_fault_left_out_of_training_is_damage(gearsift, real_data, tmp_path):
    rows = list(csv.DictReader((real_data / "cwru/manifest.csv").read_text().splitlines()))

    def listed(name, chosen):
        lines = [
            f"{real_data / 'cwru' / r['path']},{r['label']},{r['rpm']}" for r in rows if chosen(r)
        ]
        (tmp_path / name).write_text("\n".join(["path,label,rpm", *lines]))
        return tmp_path / name

    known = listed("a.csv", lambda row: row["label"] in ("healthy", "inner/0.007", "outer/0.007"))
    assert gearsift("train", known, "--epochs", 3, "--out", tmp_path / "run").status == 0
    assert gearsift("export", tmp_path / "run", "--out", tmp_path / "a.gsift").status == 0
    assert read_bundle(tmp_path / "a.gsift").manifest.classifier.baseline.conditions[0].lines

    def grades(label):
        files = listed("b.csv", lambda row: row["label"].startswith(label))
        graded = gearsift("diagnose", tmp_path / "a.gsift", files, "--summary").objects()
        return {each["grade"] for each in graded}

    assert grades("healthy") == {"good"}
    assert grades("ball") <= {"warning", "alarm"}


def test_a_sound_that_is_strange_but_adds_nothing_is_only_changed(gearsift, bundle, tmp_path):
    spectrum = np.fft.rfft(vibration(seconds=4)[0])
    spectrum[len(spectrum) // 2 :] /= 10
    path = write_wav(tmp_path / "a.wav", np.fft.irfft(spectrum))
    [graded] = gearsift("diagnose", bundle, path, "--summary").objects()
    assert graded["grade"] == "changed"
