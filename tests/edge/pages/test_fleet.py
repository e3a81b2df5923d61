import csv
import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from gearsift.edge.store.database import FILE_NAME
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
def copy_of(tmp_path):
    """A state folder, copied while its monitor was running."""

    def copy(gateway, *events, site="plant"):
        live, target = tmp_path / "live", tmp_path / f"copy-{len(list(tmp_path.iterdir()))}"
        with open_history(live, site=site, gateway=gateway) as history:
            for event in events:
                history.record(event)
            shutil.copytree(live, target)
        shutil.rmtree(live)
        return target

    return copy


def ranked(gearsift, *paths):
    return json.loads(gearsift("status", *paths, "--json").out)["joints"]


def test_joints_are_ranked_across_gateways(gearsift, copy_of):
    first = copy_of(
        "a",
        alarm("echo", transmitted_from="seen"),
        alarm("seen", acknowledged=True),
        alarm("deaf", kind="sensor"),
        alarm("calm", kind="test"),
        summary("calm", novelty=0.2),
        status(*map(joint_status, ["calm", "deaf", "echo", "seen"])),
    )
    second = copy_of(
        "b",
        alarm("early", level="warning"),
        alarm("worst"),
        summary("rising", conditions={"fast": 0.3, "slow": 0.5, "disused": 9.0}),
        summary("rising", minute=7 * 1440, conditions={"fast": 0.9, "slow": 0.5}),
        status(
            joint_status("new", state="learning", learned=0.1),
            joint_status("hushed", shelved_until=at(0)),
            *map(joint_status, ["rising", "early", "worst"]),
        ),
    )
    old = copy_of("c", status(joint_status("old"), time=datetime.now(UTC) - timedelta(days=2)))
    rows = ranked(gearsift, old, first, second / FILE_NAME, first)
    assert [(row["gateway"], row["joint"], row["need"]) for row in rows] == [
        ("b", "worst", "gearbox alarm"),
        ("a", "seen", "gearbox alarm"),
        ("a", "echo", "gearbox alarm"),
        ("b", "early", "gearbox warning"),
        ("a", "deaf", "sensor alarm"),
        ("b", "hushed", "shelved"),
        ("c", "old", "out of date"),
        ("b", "new", "learning"),
        ("b", "rising", "none"),
        ("a", "calm", "none"),
    ]
    figures = [rows[-2][key] for key in ("novelty", "novelty_week_before", "condition")]
    assert figures == [0.9, 0.3, "fast"]


def test_a_stopped_or_silent_gateway_never_looks_fine(gearsift, copy_of, tmp_path):
    with open_history(tmp_path / "state", gateway="cell-4") as history:
        history.record(status(joint_status()))
    rows = ranked(gearsift, tmp_path / "state", copy_of("mute"))
    assert [row["need"] for row in rows] == ["not monitored", "stopped"]
    gearsift("status", "--config", write_config(tmp_path), "--csv", tmp_path / "own.csv")
    assert "1,,cell-4,j1,stopped" in (tmp_path / "own.csv").read_text()


def test_users_text_stays_text_in_the_page_and_the_spreadsheet(gearsift, copy_of, tmp_path):
    names = ["=1+1", "\t@a", "a;=1", "007", "1-2", "12", 'é,"<b>']
    events = alarm("=1+1", message="a\n=b"), waveform(), status(*map(joint_status, names))
    copy = copy_of("<b>", *events, site="+x")
    page, sheet, wav = (tmp_path / name for name in ("p.html", "p.csv", "p.wav"))
    outcome = gearsift(
        "status", copy, "--report", page, "--csv", sheet, "--waveform", 1, "--out", wav
    )
    assert (outcome.status, wav.exists()) == (0, True)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    kept = ["'=1+1", "' @a", "a;'=1", "'007", "'1-2", "12", 'é,"<b>']
    assert [row["joint"] for row in rows] == kept
    assert (rows[0]["site"], rows[0]["alarms"]) == ("'+x", "gearbox alarm: a =b")
    assert "<b>" not in page.read_text("utf-8")
    assert "need attention: 1 of 7" in page.read_text("utf-8")


def test_no_history_is_left_out_silently(gearsift, copy_of, tmp_path):
    (tmp_path / "empty.sqlite").touch()
    (tmp_path / "notes.txt").write_text("not a database" * 99)
    good = copy_of("a")
    for name in ("absent", "empty.sqlite", "notes.txt", "."):
        assert str(tmp_path / name) in gearsift("status", good, tmp_path / name).refusal()
    assert "both from plant / a" in gearsift("status", good, copy_of("a")).refusal()
    assert ".csv" in gearsift("status", good, "--csv", good / FILE_NAME).refusal()


def test_a_repaired_joint_is_not_ranked_by_its_old_baseline(gearsift, copy_of):
    hours = [("old", 4.0), ("new", 2.0), ("new", 0.5)]
    summaries = [
        summary(minute=60 * hour, bundle=bundle, novelty=novelty)
        for hour, (bundle, novelty) in enumerate(hours)
    ]
    [row] = ranked(gearsift, copy_of("a", *summaries, status(joint_status())))
    assert row["novelty"] == 0.5
