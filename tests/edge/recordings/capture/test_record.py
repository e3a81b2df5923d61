import csv
import errno
import os
from contextlib import nullcontext

import numpy as np
import pytest

from gearsift.edge.core.blocks import Block, SignalInfo
from gearsift.edge.recordings import ReadOptions, read
from gearsift.edge.recordings.catalog.entries import list_recordings
from gearsift.edge.sources.base import Stream
from gearsift.train.simulator.source import SimulatorSettings
from support.daq_server import DaqServer, noise

SIMULATOR = '[source.rig]\ntype = "simulator"\naxes = 3\n'
JOINT = '[joint.{}]\nbundle = "none.gsift"\nchannels = ["z", 0]\n'


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def record(gearsift, tmp_path, data):
    def run(*options, config=SIMULATOR, label="healthy", seconds=1):
        path = tmp_path / "gearsift.toml"
        path.write_text(config)
        common = ("--config", path, f"--label={label}", "--out", data, "--seconds", seconds)
        return gearsift("record", *common, *options)

    return run


@pytest.fixture
def play(monkeypatch):
    """Make the source give these blocks, raising any exception among them."""

    def use(*items, rate=10_000.0, settling_s=0.0):
        def blocks():
            for item in items:
                if isinstance(item, BaseException):
                    raise item
                yield item

        stream = Stream(SignalInfo(rate, "g", ("x", "y"), full_scale=8), blocks(), settling_s)
        monkeypatch.setattr(SimulatorSettings, "open", lambda *_: nullcontext(stream))

    return use


def shaking(length):
    return np.random.default_rng(length).standard_normal((2, length))


def as_training_reads(folder):
    entries = list_recordings(folder, ReadOptions())
    return [(e, read(e.path, e.options.rate, unit=e.options.unit)) for e in entries]


def lengths(folder):
    return [recording.samples.shape[1] for _, recording in as_training_reads(folder)]


def daq_table(daq):
    return (
        f'[source.daq]\ntype = "nidaq"\nserver = "{daq.address}"\nchannels = "Mod1/ai0:2"\n'
        "sensitivity = 100\nrate = 17000\nsettling_s = 0.25\ntimeout_s = 30\n"
    )


def test_training_reads_back_the_rate_unit_and_order_without_the_settling(record, data):
    with DaqServer(lambda channel, times: times + int(channel[-1]), realtime=False) as daq:
        options = ("--channel", "Mod1/ai2", "--channel", 0, "--rpm", 1500, "--group", "A 7")
        outcome = record(*options, config=daq_table(daq), label="inner/0.007")
    [(entry, recording)] = as_training_reads(data)
    assert (outcome.status, outcome.out) == (0, f"{entry.path}\n")
    assert (entry.label, entry.rpm, entry.group) == ("inner/0.007", 1500, "A 7")
    assert "simulated" not in entry.columns
    assert (recording.rate, recording.unit) == (17_066.67, "g")
    times = (4267 + np.arange(17_067)) * 3 / 51_200
    np.testing.assert_allclose(recording.samples, [10 * (times + 2), 10 * times], rtol=1e-6)


def test_the_only_joint_gives_the_channels_and_a_simulation_is_marked(record, data):
    assert record(config=SIMULATOR + JOINT.format("j2")).status == 0
    assert record("--source", "rig", config=SIMULATOR + JOINT.format("j2")).status == 0
    (entry, joint), (_, whole) = as_training_reads(data)
    np.testing.assert_array_equal(joint.samples, whole.samples[[2, 0]])
    assert [entry.columns[key] for key in ("joint", "axes", "simulated")] == ["j2", "z x", "yes"]


def test_a_gap_starts_a_new_file_and_a_scrap_is_not_listed(record, play, data):
    play(Block(shaking(5000), 0), Block(shaking(100), 1, True), Block(shaking(9000), 2, True))
    outcome = record()
    assert lengths(data) == [5000, 4900]
    assert len(list(data.glob("*.wav"))) == 3
    assert "too short" in outcome.err


def test_a_full_file_is_continued_in_another(record, data, monkeypatch):
    monkeypatch.setattr("gearsift.edge.recordings.capture.take._MOST_BYTES", 5000 * 12)
    record()
    assert lengths(data) == [5000, 5000]


@pytest.mark.parametrize(
    ("nominal", "measured", "listed"), [(3200, 3086.4, 3086.4), (100, 98.6, 99)]
)
def test_the_rate_is_the_one_last_measured(record, play, data, nominal, measured, listed):
    play(Block(shaking(10), 0), Block(shaking(9000), 0.1, rate=measured), rate=nominal)
    record(seconds=2)
    assert as_training_reads(data)[0][1].rate == listed


@pytest.mark.parametrize(
    ("stop", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.EIO, "broken"), 2)]
)
def test_an_early_end_keeps_what_was_recorded(record, play, data, stop, status):
    play(Block(shaking(6000), 0), stop)
    assert record().status == status
    np.testing.assert_allclose(as_training_reads(data)[0][1].samples, shaking(6000), rtol=1e-6)


def test_an_unplugged_sensor_keeps_what_was_recorded(record, data):
    def signal(channel, times):
        if times[-1] > 0.7:
            daq.unplug()
        return noise(channel, times)

    with DaqServer(signal, realtime=False) as daq:
        outcome = record(config=daq_table(daq))
        assert "no such device" in record(config=daq_table(daq)).err
    assert outcome.status == 2
    assert "unplugged" in outcome.err
    assert lengths(data) == [8 * 1706 - 4267]


def test_a_file_is_readable_while_it_is_being_recorded(record, data, monkeypatch):
    seen = []

    def look(*_):
        seen.append(read(next(data.glob("*.wav"))).samples.shape[1])

    monkeypatch.setattr("gearsift.edge.recordings.capture.watch.Watch.see", look)
    record(seconds=0.3)
    assert seen == [1000, 2000, 3000]


def test_flat_and_clipped_channels_are_named_once(record, play):
    samples = np.array([np.zeros(5000), np.clip(6 * shaking(5000)[0], -8, 8)])
    play(Block(samples, 0), Block(samples, 0.5))
    said = record().err
    assert (said.count("channel x is flat"), said.count("channel y is clipped")) == (1, 1)
    play(Block(shaking(10_000), 0))
    assert "channel" not in record().err


@pytest.mark.parametrize("label", ["../../up", 'a "b", c', "歯欠け", "Zahnbruch/größer", "#1"])
def test_any_label_stays_in_the_folder_and_comes_back(record, data, label):
    assert record(label=label, seconds=0.1).status == 0
    [(entry, _)] = as_training_reads(data)
    assert (entry.label, entry.path.parent) == (label, data)


def test_a_joints_name_stays_text_in_a_spreadsheet(record, data):
    record(config=SIMULATOR + JOINT.format('"=A1+1"'))
    [row] = csv.DictReader((data / "manifest.csv").read_text().splitlines())
    assert row["joint"] == "'=A1+1"


@pytest.mark.parametrize(
    ("options", "keys", "cause"),
    [
        ((), {"label": "=1+1"}, "formula"),
        ((), {"label": "a;@b"}, "formula"),
        ((), {"label": "a\nb"}, "printable"),
        (("--group", " "), {}, "--group"),
        (("--joint", "j9"), {}, "no joint 'j9'"),
        (("--source", "other"), {}, "one of rig"),
        (("--channel", "w"), {}, "x, y, z"),
        ((), {"config": SIMULATOR + JOINT.format("a") + JOINT.format("b")}, "--joint (a, b)"),
        ((), {"config": SIMULATOR + SIMULATOR.replace("rig", "two")}, "rig, two"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(record, data, options, keys, cause):
    assert cause in record(*options, **keys).refusal()
    assert not data.exists()


def test_a_recording_that_cannot_fit_is_refused(record, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result([4096] * 2 + [10] * 8))
    assert "lower --seconds" in record().refusal()


@pytest.mark.parametrize(
    ("name", "cause"), [("manifest.csv", "no header"), ("healthy/old.csv", "would hide it")]
)
def test_a_folder_that_cannot_take_a_row_is_refused_first(record, data, name, cause):
    (data / name).parent.mkdir(parents=True)
    (data / name).write_text("file,class\n")
    assert cause in record().refusal()
    assert not list(data.glob("*.wav"))
