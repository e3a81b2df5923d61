import csv
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from gearsift.train.simulator.choices import LABELS
from gearsift.train.simulator.dataset import write_dataset
from gearsift.train.simulator.rig import Rig

SMALL = ("--seconds", 0.2, "--units", 1)


def rows(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_manifest_describes_the_recordings(gearsift, tmp_path):
    folder = tmp_path / "new" / "data"
    options = ("--rate", 8000, "--axes", 3, "--seconds", 0.25, "--units", 2, "--rpm", 1500)
    outcome = gearsift("simulate", folder, *options)
    assert outcome.status == 0
    assert "14 simulated recordings" in outcome.out
    assert [(row["group"], row["label"]) for row in rows(folder)] == [
        (f"gearbox-0-{serial}", label) for serial in (1, 2) for label in LABELS
    ]
    for row in rows(folder):
        assert [row[key] for key in ("rate", "unit", "rpm")] == ["8000", "g", "1500"]
        assert row["simulated"] == "yes"
        wav = soundfile.info(folder / row["path"])
        assert (wav.samplerate, wav.channels, wav.frames, wav.subtype) == (8000, 3, 2000, "FLOAT")


def test_the_seed_decides_the_samples(tmp_path):
    def chipped(seed):
        manifest = write_dataset(tmp_path, seed=seed, seconds=0.2, units=1)
        return soundfile.read(manifest.with_name("chipped-1.wav"))[0]

    first = chipped(1)
    assert np.abs(first).max() > 1  # floats in g, not clipped to full scale
    np.testing.assert_array_equal(first, chipped(1))
    assert not np.allclose(first, chipped(2))


def test_a_second_run_replaces_the_first(gearsift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(".", seconds=0.2, units=3)
    assert gearsift("simulate", ".", *SMALL).status == 0
    assert sorted(path.name for path in tmp_path.glob("*.wav")) == sorted(
        row["path"] for row in rows(tmp_path)
    )
    assert len(rows(tmp_path)) == len(LABELS)


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("name", ["notes.txt", "manifest.csv", "healthy-1.wav"])
def test_the_users_files_are_left_alone(gearsift, tmp_path, name, earlier_run):
    if earlier_run:
        write_dataset(tmp_path, seconds=0.2, units=1)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert name in gearsift("simulate", tmp_path, *SMALL).refusal()
    assert contents(tmp_path) == before


def test_a_file_is_not_taken_for_the_folder(gearsift, tmp_path):
    (tmp_path / "data").write_text("mine")
    assert "is a file" in gearsift("simulate", tmp_path / "data").refusal()


def test_an_interruption_keeps_the_earlier_run(gearsift, tmp_path, monkeypatch):
    write_dataset(tmp_path, seconds=0.2, units=1)
    before, run = contents(tmp_path), Rig.run

    def interrupted(rig, label, seconds):
        yield from run(rig, label, seconds)
        if label == "outer":
            raise KeyboardInterrupt

    monkeypatch.setattr(Rig, "run", interrupted)
    assert gearsift("simulate", tmp_path, *SMALL, "--seed", 1).status == 130
    assert contents(tmp_path) == before


def test_an_interrupted_swap_leaves_no_manifest_and_can_be_repeated(tmp_path, monkeypatch):
    write_dataset(tmp_path, seconds=0.2, units=1)
    replace = Path.replace

    def interrupted(path, target):
        if path.name == "outer-1.wav":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        with pytest.raises(KeyboardInterrupt):
            write_dataset(tmp_path, seed=1, seconds=0.2, units=1)
    assert not (tmp_path / "manifest.csv").exists()
    assert write_dataset(tmp_path, seconds=0.2, units=1).exists()


def test_the_draft_of_a_killed_run_is_cleared(tmp_path):
    draft = tmp_path / ".gearsift-draft-killed"
    draft.mkdir()
    (draft / "healthy-1.wav").write_bytes(b"RIFF")
    write_dataset(tmp_path, seconds=0.2, units=1)
    assert not draft.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--rate", 500), "from 1000 to 200000"),
        (("--rate", 8000.5), "whole number"),
        (("--axes", 4), "from 1 to 3"),
        (("--units", 0), "--units"),
        (("--seconds", "nan"), "--seconds"),
        (("--rpm", 1e6), "from 60 to 6000"),
        (("--seconds", 3600, "--units", 100), "limit of 4 GB"),
    ],
)
def test_options_out_of_range_are_refused(gearsift, tmp_path, options, message):
    assert message in gearsift("simulate", tmp_path / "data", *options).refusal()
    assert not (tmp_path / "data").exists()


def simulate_on_a_gateway(*arguments, **options):
    program = (
        "import sys; sys.modules.update(scipy=None, torch=None);"
        "from gearsift.edge.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "simulate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_no_training_library_is_needed(tmp_path):
    assert simulate_on_a_gateway(tmp_path, *SMALL).returncode == 0
    assert len(rows(tmp_path)) == len(LABELS)


def test_a_failed_write_is_reported_and_leaves_nothing(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = simulate_on_a_gateway(tmp_path, preexec_fn=limit_file_size)
    assert result.returncode == 2
    assert "check that the disk has room" in result.stderr
    assert not list(tmp_path.iterdir())
