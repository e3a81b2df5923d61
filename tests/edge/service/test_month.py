"""A short month on the simulated robot, through `gearsift run`. bench/month.py runs a whole one."""

import csv
import json
import shutil
import subprocess
import sys

import pytest

ROBOT = "[source.robot]\ntype = 'robot'\nrealtime = false\nrate = 8000\nseed = 11\n"
SAMPLED = "sample_s = 6\n"
FAULT = "fault = 'bearing'\nfault_joint = 2\nfault_growth_days = 0\n"


def configure(folder, source, tables="", *, motion=True):
    joints = [f"[joint.J{n}]\nchannels = ['j{n}']\nmotion = {json.dumps(motion)}" for n in (2, 3)]
    text = "\n".join([ROBOT + source, tables, "[learning]\ndays = 2", *joints])
    (folder / "a.toml").write_text(text)
    return folder / "a.toml"


def alarms(outcome, **fields):
    wanted = (fields | {"event": "alarm"}).items()
    return [each for each in outcome.objects() if each.items() >= wanted]


def states(outcome):
    return [each["state"] for each in outcome.objects() if each.get("event") == "state"]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The state folder after two days of learning, with a restart in between."""
    folder = tmp_path_factory.mktemp("robot")
    main = "import sys; from gearsift.edge.cli.main import main; sys.exit(main())"
    for days, bundles in ((1, 0), (1.4, 2)):
        toml = configure(folder, f"{SAMPLED}days = {days}")
        command = [sys.executable, "-c", main, "run", "--config", toml]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        assert '"state":"learning"' in printed
        assert '"event":"alarm"' not in printed
        assert len(list(folder.glob("a.state/joints/*/*.gsift"))) == bundles
    return folder / "a.state"


@pytest.fixture
def folder(learned, tmp_path):
    shutil.copytree(learned, tmp_path / "a.state")
    return tmp_path


def test_what_was_learned_is_an_ordinary_bundle_that_never_adapts(gearsift, folder):
    path = folder / "a.state/joints/J2/learned-1.gsift"
    before, tested = path.read_bytes(), gearsift("selftest", path)
    assert tested.status == 0
    outcome = gearsift("run", "--config", configure(folder, f"{SAMPLED}days = 1"))
    assert not alarms(outcome)
    assert "learning" not in states(outcome)
    summary = next(e for e in outcome.objects() if (e["event"], e["joint"]) == ("summary", "J2"))
    assert summary["bundle"] in tested.out
    assert 0 < summary["conditions"]["routine 99, -1500 rpm"] < 1
    assert path.read_bytes() == before


def test_a_sudden_fault_is_named_as_such_on_its_own_joint(gearsift, folder):
    toml = configure(folder, f"{SAMPLED}{FAULT}fault_day = 0.66\ndays = 1.6")
    outcome = gearsift("run", "--config", toml)
    alarm = alarms(outcome, joint="J2", kind="gearbox")[-1]
    assert (alarm["level"], alarm["onset"], alarm["transmitted_from"]) == (
        "alarm",
        "sudden",
        None,
    )
    assert (alarm["bands"][0]["channel"], alarm["condition"][:7]) == ("j2", "routine")
    assert all(each["transmitted_from"] == "J2" for each in alarms(outcome, joint="J3"))


def test_a_loose_sensor_is_not_taken_for_a_gearbox_fault(gearsift, folder):
    outcome = gearsift(
        "run", "--config", configure(folder, f"{SAMPLED}loose_joint = 2\ndays = 0.6")
    )
    [alarm] = alarms(outcome)
    assert (alarm["joint"], alarm["kind"]) == ("J2", "sensor")
    assert "check its mounting" in alarm["message"]


def test_a_silent_controller_is_reported_until_a_window_is_judged_again(gearsift, folder):
    silent = f"days = {12 / 86_400}\ncontroller_stops_day = {2 / 86_400}"
    outcome = gearsift("run", "--config", configure(folder, silent, "[motion]\nsilent_after_s = 8"))
    assert "controller has sent nothing for 8" in alarms(outcome, joint="J2")[0]["message"]
    assert states(outcome)[-1] == "not-monitored"
    outcome = gearsift("run", "--config", configure(folder, f"{SAMPLED}days = 0.1"))
    assert [each["active"] for each in alarms(outcome, kind="not-monitored")] == [False, False]


def test_the_time_since_a_joint_was_watched_adds_up_across_restarts(gearsift, tmp_path):
    limit = "[alarm]\nnot_monitored_after_s = 8"
    toml = configure(tmp_path, f"controller = false\ndays = {5 / 86_400}", limit)
    assert not alarms(gearsift("run", "--config", toml))
    assert len(alarms(gearsift("run", "--config", toml), kind="not-monitored", active=True)) == 2


def test_without_a_controller_it_finds_steady_stretches_and_the_fault(gearsift, tmp_path):
    source = f"{SAMPLED}{FAULT}controller = false\nfault_day = 2.66\ndays = 3.6"
    outcome = gearsift("run", "--config", configure(tmp_path, source, motion=False))
    alarm = alarms(outcome, joint="J2", kind="gearbox")[0]
    assert "steady state" in alarm["condition"]
    assert {"learning", "waiting", "idle", "healthy"} <= set(states(outcome))


def test_baseline_and_record_obey_the_controller(gearsift, tmp_path):
    options = "--config", configure(tmp_path, f"{SAMPLED}days = 0.6"), "--joint", "J2"
    outcome = gearsift("baseline", *options, "--seconds", 99, "--out", tmp_path / "a.gsift")
    assert "at routine 99, -1500 rpm" in outcome.out
    outcome = gearsift("record", *options, "--label", "healthy", "--out", tmp_path / "data")
    assert outcome.status == 0
    with (tmp_path / "data/manifest.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["routine"] == "99"]
    takes = [(float(row["rpm"]), row["direction"]) for row in rows]
    assert takes == [(1500, "forward"), (1500, "reverse")] * 2
