"""The grade of real recordings, through `gearsift baseline` and `gearsift diagnose --summary`."""

import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

from gearsift.edge import Diagnoser, Diagnosis
from support.floor import hiss, running
from support.signals import RATE, write_wav

FOUND = {"warning", "alarm"}
IMS = (
    "[[bearing]]\nballs = 16\nball_diameter = 0.331\npitch_diameter = 2.815\ncontact_angle = 15.17"
)
GEARBOX = "".join(
    f"[[stage]]\ntype = 'gear'\ndriver = {driver}\ndriven = {driven}\n"
    for driver, driven in ((32, 96), (48, 80))
)


@pytest.fixture
def learn(gearsift, tmp_path):
    def command(*arguments):
        outcome = gearsift("baseline", *arguments, "--out", tmp_path / "a.gsift")
        assert outcome.status == 0, outcome.err
        return outcome

    return command


@pytest.fixture
def grade(gearsift, tmp_path):
    return lambda *arguments: gearsift(
        "diagnose", tmp_path / "a.gsift", *arguments, "--summary"
    ).objects()


@pytest.fixture
def listed(real_data, tmp_path):
    """Writes a manifest of the chosen rows of a set."""

    def write(name, chosen):
        rows = list(csv.DictReader((real_data / name / "manifest.csv").read_text().splitlines()))
        with (tmp_path / "list.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(r | {"path": real_data / name / r["path"]} for r in rows if chosen(r))
        return tmp_path / "list.csv"

    return write


def share(graded, grades):
    return np.mean([each["grade"] in grades for each in graded])


@pytest.mark.parametrize(
    ("name", "column", "between", "least_found"),
    [
        ("hit", "rpm", {"900"}, 1),
        ("adxl", "rpm", {"1800"}, 0.9),
        ("cwru", "load", {"1", "2"}, 1),
        ("gearbox", "shaft_hz", {"35", "45"}, 0.85),
    ],
)
def test_between_learned_speeds_a_sound_machine_is_good_and_faults_are_found(
    learn, grade, listed, name, column, between, least_found
):
    learn(listed(name, lambda row: row[column] not in between))
    sound = grade(listed(name, lambda row: row[column] in between and row["label"] == "healthy"))
    faulty = grade(listed(name, lambda row: row[column] in between and row["label"] != "healthy"))
    assert share(sound, {"good"}) == 1
    assert share(faulty, FOUND) >= least_found


@pytest.mark.parametrize("load", ["low", "high"])
def test_another_load_is_changed_and_a_sound_gear_is_not_blamed(
    learn, grade, listed, tmp_path, load
):
    (tmp_path / "m.toml").write_text(GEARBOX)
    learn(listed("gearbox", lambda row: row["load"] == load))
    other = listed("gearbox", lambda row: row["load"] != load and row["label"] == "healthy")
    graded = grade(other, "--machine", tmp_path / "m.toml")
    assert {(each["grade"], each["part"]) for each in graded} == {("changed", None)}


@pytest.mark.parametrize("speed", [("--rpm", 2000), ()], ids=["rpm", "no rpm"])
def test_a_race_defect_is_a_warning_three_days_before_the_end_and_stays_one(
    learn, grade, real_data, speed
):
    files = sorted((real_data / "ims").glob("*.flac"))
    learn(*files[:24], "--channel", 0, *speed)
    grades = [each["grade"] for each in grade(*files[24:], "--channel", 0, *speed)]
    assert set(grades[:-75]) == {"good"}
    assert set(grades[-73:]) == FOUND if speed else "good" not in grades[-73:]


def test_the_first_warning_names_its_part(learn, grade, real_data, tmp_path):
    (tmp_path / "m.toml").write_text(IMS)
    files = sorted((real_data / "ims").glob("*.flac"))
    learn(*files[:24], "--channel", 0, "--rpm", 2000)
    graded = grade(*files[85:95], "--channel", 0, "--machine", tmp_path / "m.toml")
    assert {(each["grade"], each["part"]) for each in graded} == {
        ("good", None),
        ("warning", "outer"),
    }
    assert "236 Hz, which points to the outer race" in graded[-1]["reason"]
    assert graded[0]["excess_db"] < 0 < graded[-1]["excess_db"]


def test_a_run_to_failure_is_learned_only_up_to_its_damage(learn, grade, real_data):
    files = sorted((real_data / "ims").glob("*.flac"))
    told = learn(real_data / "ims", "--channel", 0).err
    assert any(f"begin in {file}" in told for file in files[85:92])
    assert share(grade(*files[95:160], "--channel", 0), FOUND) > 0.95
    assert "damage" not in learn(real_data / "ims", "--channel", 0, "--keep-all").err
    assert share(grade(*files[95:160], "--channel", 0), {"good"}) > 0.9


@pytest.mark.parametrize(
    ("name", "sound", "faulty"), [("cwru", "healthy_2hp", "ball_007_2hp"), ("hit", None, "ir2_900")]
)
def test_one_faulty_file_among_six_is_left_out(
    learn, grade, real_data, tmp_path, name, sound, faulty
):
    sound = f"{sound}.wav" if sound else next((real_data / name).glob("[hn]*_900.wav")).name
    samples, rate = soundfile.read(real_data / name / sound)
    for number, part in zip((0, 1, 3, 4, 5), np.array_split(samples, 5), strict=True):
        write_wav(tmp_path / f"files/{number}.wav", part, rate)
    shutil.copy(real_data / name / f"{faulty}.wav", tmp_path / "files/2.wav")
    assert f"others lack: {tmp_path / 'files/2.wav'}." in learn(tmp_path / "files").err
    grades = [each["grade"] in FOUND for each in grade(tmp_path / "files")]
    assert grades == [False, False, True, False, False, False]


@pytest.mark.parametrize("name", ["cwru", "hit", "adxl", "gearbox"])
def test_sound_recordings_at_all_their_speeds_and_loads_are_all_learned(learn, real_data, name):
    assert "damage" not in learn(real_data / name).err


def test_a_bearing_that_was_worn_from_the_start_is_reported(learn, grade, real_data, tmp_path):
    (tmp_path / "m.toml").write_text(IMS)
    files = sorted((real_data / "ims").glob("*.flac"))
    options = "--channel", 0, "--rpm", 2000, "--machine", tmp_path / "m.toml"
    assert "worn" not in learn(*files[:8], *options).err
    assert "outer race (bearing), so it is already worn" in learn(*files[130:138], *options).err
    [graded] = grade(files[138], *options)
    assert (graded["grade"], graded["part"]) == ("warning", "outer")


@pytest.fixture
def judge(learn, grade, tmp_path):
    """Grades simulated samples, by a baseline of 30 s at 3000 rpm."""
    learn(write_wav(tmp_path / "learn.wav", running(34)[4 * RATE :]), "--rpm", 3000)
    return lambda samples, rpm=3000: grade(write_wav(tmp_path / "a.wav", samples), "--rpm", rpm)[0]


def test_the_summary_has_its_keys_and_python_gives_the_same(judge, tmp_path):
    graded = judge(running(4, "outer"))
    assert list(graded) == ["source", "grade", "reason", "part", "excess_db", "judged_share"]
    assert (graded["grade"], graded["part"], graded["judged_share"]) == ("alarm", None, 1)
    own = Diagnosis(Diagnoser.load(tmp_path / "a.gsift"), tmp_path / "a.wav", rpm=3000).grade()
    assert (own.grade, own.excess_db) == (graded["grade"], graded["excess_db"])


@pytest.mark.parametrize("decibels", [-4, 2, 6])
def test_a_gain_is_not_damage(judge, decibels):
    assert judge(running(4) * 10 ** (decibels / 20))["grade"] in ("good", "changed")


def test_hum_is_not_damage_at_a_new_speed(learn, grade, tmp_path):
    def humming(seconds, seed):
        buzz = np.exp(-(np.arange(seconds * RATE) % (RATE // 100)) / 10)  # a rectifier's 100 Hz
        return hiss(seconds, 1, seed) * (1 + 3 * buzz)

    learn(write_wav(tmp_path / "learn.wav", humming(10, 0)), "--rpm", 3000)
    assert grade(write_wav(tmp_path / "a.wav", humming(4, 1)), "--rpm", 3400)[0]["grade"] == "good"
    learn(write_wav(tmp_path / "learn.wav", hiss(10, humming(1, 0).std())), "--rpm", 3000)
    assert "at 100 Hz" in grade(tmp_path / "a.wav", "--rpm", 3400)[0]["reason"]


def test_what_was_not_really_judged_is_never_good(judge):
    for samples, words in (
        (hiss(4, 0.001), "stands still"),
        (np.append(running(1), np.zeros(3 * RATE)), "check the sensor"),
    ):
        graded = judge(samples)
        assert (graded["grade"], words in graded["reason"]) == ("not-judged", True)
        assert graded["judged_share"] < 0.5
    far = judge(running(4), rpm=1000)
    assert (far["grade"], "far from every learned speed" in far["reason"]) == ("changed", True)


@pytest.mark.parametrize(("fault_s", "expected"), [(0.2, "good"), (0.6, "changed"), (2, "warning")])
def test_a_fault_in_part_of_a_recording_counts_by_its_length(judge, fault_s, expected):
    samples = running(20)[: 97 * 2048]
    assert judge(np.append(samples, running(fault_s + 0.02, "outer")))["grade"] == expected


def test_folders_and_bad_files_are_gone_through_in_order(gearsift, judge, tmp_path):
    for name in ("b/2.wav", "a.wav", "b/1.wav"):
        write_wav(tmp_path / "today" / name, running(2))
    (tmp_path / "today/b/10.wav").write_bytes(b"RIFF")
    (tmp_path / "empty").mkdir()
    folders = tmp_path / "empty", tmp_path / "today"
    outcome = gearsift("diagnose", tmp_path / "a.gsift", *folders, "--summary")
    sources = [json.loads(line)["source"] for line in outcome.out.splitlines()]
    assert sources == [str(tmp_path / "today" / name) for name in ("a.wav", "b/1.wav", "b/2.wav")]
    assert (outcome.status, "no recordings" in outcome.err, "10.wav" in outcome.err) == (2, 1, 1)


def test_a_manifest_needs_no_labels_and_hides_no_file_beside_it(judge, grade, tmp_path):
    for name, fault in (("listed", None), ("new", "outer")):
        write_wav(tmp_path / f"today/{name}.wav", running(2, fault))
    (tmp_path / "today/manifest.csv").write_text("path,rpm\nlisted.wav,1000\n")
    listed, new = grade(tmp_path / "today", "--rpm", 3000)
    assert ("every learned speed" in listed["reason"], new["grade"]) == (True, "alarm")


@pytest.mark.parametrize("name", ["cwru/healthy_1hp.wav", "adxl/healthy_1800.wav"])
def test_hum_a_drives_whine_a_turned_sensor_and_clipping_are_not_damage(
    learn, grade, real_data, tmp_path, name
):
    samples, rate = soundfile.read(real_data / name, always_2d=True)
    samples = (samples - samples.mean(axis=0)).T
    rms, turns = samples.std(axis=1)[:, None], 2 * np.pi * np.arange(samples.shape[1]) / rate
    learn(write_wav(tmp_path / "learn.wav", samples, rate), "--rpm", 1800)
    for how, changed in {
        "hum": samples + rms * sum(np.sin(50.1 * n * turns) / n for n in (1, 3, 5, 7)),
        "whine": samples + 0.5 * rms * np.sin(4000 * turns),
        "turned": samples[::-1],
        "clipped": samples.clip(-1.5 * rms, 1.5 * rms),
    }.items():
        [graded] = grade(write_wav(tmp_path / "a.wav", changed, rate), "--rpm", 1800)
        assert graded["grade"] not in FOUND, how
    assert "clips" in graded["reason"]


@pytest.mark.parametrize("sound", [2, 4])
def test_a_faulty_file_that_comes_first_is_the_one_left_out(learn, real_data, sound):
    healthy = sorted((real_data / "cwru").glob("healthy_*.wav"))[:sound]
    faulty = real_data / "cwru" / ("ball_007_1hp.wav" if sound == 4 else "outer_021_1hp.wav")
    assert f"others lack: {faulty}." in learn(faulty, *healthy).err
