import json
import re
from contextlib import closing, contextmanager

import numpy as np
import pytest
import soundfile

from gearsift.edge.core.results import Band
from gearsift.edge.service.local import LocalServer
from gearsift.edge.store.database import FILE_NAME
from gearsift.edge.store.reader import HistoryReader
from support.history import (
    alarm,
    at,
    joint_status,
    open_history,
    status,
    summary,
    waveform,
    write_config,
)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def ask(gearsift, tmp_path):
    config = write_config(tmp_path)
    return lambda *arguments: gearsift("status", "--config", config, *arguments)


@contextmanager
def running(state, *events):
    with open_history(state) as history, closing(LocalServer(state, None)) as server:
        for event in events:
            server.publish(history.record(event))
        yield


def record(state, *events):
    with running(state, *events):
        pass


def test_a_running_monitor_shows_each_joint_and_each_problem(ask, state):
    joints = [
        joint_status("j1", state="fault", label="spall", gearbox_alarm=True, lost_samples=1200),
        joint_status("j2", analysis_ms=55.0, novelty=1.25, bands=(Band("z", 90, 120, 6.1),)),
        joint_status("j3", state="sensor-fault", problem="no data", data_age_s=None),
    ]
    latest = status(*joints, problems={"mqtt": "refused"}, dropped_events={"stdout": 3})
    with running(state, alarm(message="worn\x1b[2J"), latest):
        code, out, _ = ask()
        document = json.loads(ask("--json").out)
    assert code == 0
    row = r"j1 +fault \(spall\) +GEARBOX +- +[\d.]+ s ago +[\d.]+ s +52 ms +1.5/40.0 ms +1,200 +0"
    assert re.search(row, out)
    assert re.search(r"j2 +healthy +- +1.25 .*j2: \+6 dB at 90-120 Hz on z", out, re.DOTALL)
    for words in ("is running", "55.0/40.0 ms OVER", "j3: no data", "mqtt: refused", "3 events"):
        assert words in out
    assert "\x1b" not in out
    assert document["monitor"] == "running"
    assert [joint["state"] for joint in document["joints"]] == ["fault", "healthy", "sensor-fault"]
    assert document["alarms"][0]["id"] == 1


def test_a_stopped_monitor_shows_its_alarms_and_is_never_healthy(ask, state):
    record(state, alarm(message="tooth spall"), status(joint_status()))
    code, out, _ = ask()
    assert code == 0
    assert "NOT RUNNING" in out
    assert re.search("#1 .* j1 +gearbox alarm +tooth spall", out)
    assert "healthy" not in out
    document = json.loads(ask("--json").out)
    assert (document["monitor"], document["joints"]) == ("stopped", [])


def test_a_stalled_monitor_is_not_healthy_where_it_has_stopped_judging(ask, state, tmp_path):
    with running(state, status(joint_status(judged_age_s=90.0), working=False)):
        outputs = [ask("--report", tmp_path / "r.html").out, ask("--json").out]
    for output in [*outputs, (tmp_path / "r.html").read_text()]:
        assert "STALLED" in output
        assert "healthy" not in output


def test_a_monitor_without_a_socket_is_not_called_stopped(ask, state):
    with open_history(state):
        assert "NO STATUS" in ask().out


def test_a_missing_or_damaged_history_does_not_pass_for_no_alarms(ask, state):
    assert json.loads(ask("--json").out)["alarms"] is None
    assert not state.exists()
    state.mkdir()
    (state / FILE_NAME).write_text("?" * 5000)
    out = ask().out
    assert "damaged" in out
    assert "no alarm" not in out
    record(state)
    assert "set aside" in ask().out


def test_a_waveform_is_saved_exactly(ask, state, tmp_path):
    record(state, alarm("j2"), alarm(), waveform())
    outcome = ask("--waveform", 2, "--out", tmp_path / "a.wav")
    samples, rate = soundfile.read(tmp_path / "a.wav")
    np.testing.assert_array_equal(samples.T, waveform().samples)
    assert rate == 1000
    assert "in g" in outcome.err
    assert "have one are 2" in ask("--waveform", 1, "--out", tmp_path / "b.wav").refusal()
    assert not (tmp_path / "b.wav").exists()


def test_unusable_options_are_refused(ask, tmp_path):
    assert "--out" in ask("--waveform", 1).refusal()
    assert "folder" in ask("--report", tmp_path).refusal()
    assert ".html" in ask("--report", tmp_path / "gearsift.toml").refusal()


def test_a_report_holds_users_text_as_text(gearsift, state, tmp_path):
    name = "<script>&é"
    config = write_config(tmp_path, [name, "quiet"])
    raised = alarm(name, label=name, message=name)
    latest = status(joint_status(name, state="fault", label=name), problems={name: name})
    with running(state, raised, waveform(names=(f'"{name}',)), summary(name), latest):
        assert gearsift("status", "--config", config, "--report", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<h3>&lt;script&gt;&amp;é</h3>" in page
    assert "<script" not in re.sub(r'"[^"<>]*"|aria-label="[^"]*"', "", page)
    assert page.count("<svg") == 4
    assert "Nothing was recorded for this joint" in page
    assert not re.search(r"https?:|src=|url\(", page)


def test_an_alarms_life_is_shown_and_its_waveform_stays_with_it(ask, state, tmp_path):
    seen = alarm(acknowledged=True, action="acknowledge", user="ana", reason="part ordered")
    joints = [
        joint_status("j1", state="fault", gearbox_alarm=True, acknowledged=True),
        joint_status("j2", state="shelved", shelved_until=at(90)),
        joint_status("j3", state="learning", learned=0.426, judged_age_s=None),
    ]
    with running(state, alarm(level="warning"), alarm(), seen, waveform(), status(*joints)):
        out = ask("--report", tmp_path / "r.html").out
    page = (tmp_path / "r.html").read_text()
    for words in ("by ana: part ordered", "learning (42%)", "shelved until 2026-03-02 01:30"):
        assert words in out
        assert words in page
    assert "healthy" not in out
    assert "gearbox warning" in page
    assert '<details open=""><summary>#1, ' in page


def test_conditions_have_trends_that_outlast_a_relearn_and_a_new_bundle(ask, state, tmp_path):
    old = [summary(minute=n, bundle="a", conditions={"routine 1": n + 1.0}) for n in range(3)]
    new = summary(minute=4, bundle="b", conditions={"routine 2": 0.5})
    record(state, *old, alarm(active=False, action="relearn", time=at(3)), new)
    ask("--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    for words in ("Novelty: routine 1", "Novelty: routine 2", ">relearn<", ">new bundle<"):
        assert words in page
    hourly = HistoryReader(state).hours(9).conditions["j1"]
    assert {name: pairs[1, 0] for name, pairs in hourly.items()} == {
        "routine 1": 2,
        "routine 2": 0.5,
    }


def test_a_report_of_nothing_says_so(ask, tmp_path):
    assert ask("--report", tmp_path / "r.html").status == 0
    assert "No summaries" in (tmp_path / "r.html").read_text()


def test_a_years_report_is_small_and_survives_a_clock_that_began_in_1970(ask, state, tmp_path):
    minutes = [-29_500_000, *range(0, 365 * 1440, 60)]
    record(state, *(summary(minute=minute, span_s=3600.0) for minute in minutes))
    assert ask("--report", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert len(page) < 60_000
    for words in ("The whole history", "Jul 2026", "Jan 2027", "jump of the clock"):
        assert words in page
    assert not re.search(r"\bnan\b|\binf\b", page)
