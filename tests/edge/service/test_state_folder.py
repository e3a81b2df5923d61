"""What a monitor leaves in its state folder, and what it makes of damage there."""

import shutil

import pytest

from support.service import QUICK_ALARMS, Service


def configure(folder, keys):
    (folder / "a.toml").write_text(
        f"site = 'plant'\ngateway = 'cell'\n[source.rig]\ntype = 'simulator'\n{keys}\n"
        f"{QUICK_ALARMS}[joint.J1]\n[joint.J2]\n[learning]\ndays = {10 / 86_400}"
    )
    return folder / "a.toml"


@pytest.fixture
def state(gearsift, tmp_path):
    """After both joints have learned."""
    toml = configure(tmp_path, "realtime = false\nseconds = 12")
    assert gearsift("run", "--config", toml).status == 0
    return tmp_path / "a.state"


def test_a_copy_knows_its_site_and_gateway(gearsift, state, tmp_path):
    shutil.copytree(state, tmp_path / "copy")
    [merged] = gearsift("status", tmp_path / "copy", "--json").objects()
    assert {(row["site"], row["gateway"]) for row in merged["joints"]} == {("plant", "cell")}


@pytest.mark.parametrize("content", [b"", b"\xff" * 64, b'{"version":1,"round":"x"}', None])
def test_a_damaged_ledger_costs_neither_the_monitor_nor_the_baseline(
    gearsift, state, tmp_path, content
):
    ledger = state / "joints/J1/ledger.json"
    ledger.unlink()
    if content is not None:
        ledger.write_bytes(content)
    toml = configure(tmp_path, "realtime = false\nseconds = 3\nfault = 'outer'")
    events = gearsift("run", "--config", toml).objects()
    assert {each["joint"] for each in events if each.get("kind") == "gearbox"} == {"J1", "J2"}


def test_a_newer_ledger_is_left_alone(gearsift, state, tmp_path):
    (state / "joints/J1/ledger.json").write_text('{"version":99}')
    assert "newer gearsift" in gearsift("run", "--config", tmp_path / "a.toml").refusal()


def test_a_damaged_baseline_raises_an_alarm_while_the_others_go_on(gearsift, state, tmp_path):
    (state / "joints/J1/learned-1.gsift").write_bytes(b"\0" * 99)
    toml = configure(tmp_path, "")
    with Service(toml) as service:
        [alarm] = service.until(lambda: service.events("alarm", joint="J1", kind="sensor"))
        assert "learned-1.gsift is damaged" in alarm["message"]
        assert service.until_state("sensor-fault").learned is None
        service.until_state("healthy", 1)
        gearsift("alarm", "relearn", "--config", toml, "--joint", "J1", "--reason", "new card")
        service.until_state("learning")


def test_a_baseline_that_could_not_be_read_is_tried_again(state, tmp_path):
    path = state / "joints/J1/learned-1.gsift"
    path.rename(tmp_path / "aside")
    with Service(configure(tmp_path, "")) as service:
        service.until_state("sensor-fault")
        (tmp_path / "aside").rename(path)
        service.until(lambda: service.events("alarm", joint="J1", kind="sensor", active=False))
        service.until_state("healthy")


def test_damaged_progress_is_learned_afresh(gearsift, tmp_path):
    toml = configure(tmp_path, "realtime = false\nseconds = 1")
    gearsift("run", "--config", toml)
    saved = tmp_path / "a.state/joints/J1/learning.npz"
    content = bytearray(saved.read_bytes())
    content[content.index(b"PK\1\2") + 10] = 99  # an unknown method of compression
    saved.write_bytes(content)
    outcome = gearsift("run", "--config", toml)
    assert (outcome.status, "J1 learns afresh" in outcome.err) == (0, True)


def test_learning_that_cannot_end_raises_not_monitored(gearsift, tmp_path):
    toml = configure(tmp_path, "realtime = false\nseconds = 14")
    toml.write_text(toml.read_text().replace("[alarm]", "[alarm]\nnot_monitored_after_s = 3"))
    (tmp_path / "a.state/joints/J1/learned-1.gsift/in-the-way").mkdir(parents=True)
    (tmp_path / "a.state/joints/J1/ledger.json").write_text('{"version":1}')
    events = gearsift("run", "--config", toml).objects()
    assert [each["joint"] for each in events if each.get("kind") == "not-monitored"] == ["J1"]
