"""`gearsift alarm`, against a running monitor."""

import getpass
import stat

import pytest

from support.service import QUICK_ALARMS, Service


@pytest.fixture
def toml(tmp_path, bundle, monkeypatch):
    monkeypatch.delenv("SUDO_USER", raising=False)
    (tmp_path / "a.toml").write_text(
        f"[source.rig]\ntype = 'simulator'\nfault = 'outer'\n{QUICK_ALARMS}"
        f"[joint.J1]\nbundle = '{bundle}'\n[learning]\ndays = {3 / 86_400}"
    )
    return tmp_path / "a.toml"


@pytest.fixture
def alarm(gearsift, toml):
    def command(action, *options):
        return gearsift(
            "alarm", action, "--config", toml, "--joint", "J1", "--reason", "order 7", *options
        )

    return command


def test_each_command_is_logged_and_outlasts_a_restart(toml, alarm):
    assert "no monitor is running" in alarm("test").refusal()
    with Service(toml) as service:
        first = service.until_joint(lambda joint: joint.gearbox_alarm).bundle
        assert stat.S_IMODE((service.state_dir / "control.sock").stat().st_mode) == 0o660
        assert "not shelved" in alarm("unshelve").refusal()
        assert "next 90 days" in alarm("shelve", "--until", "2001-01-01").refusal()
        assert alarm("test").status == 0
        service.until_joint(lambda joint: joint.test_alarm)
        assert alarm("acknowledge").status == alarm("shelve", "--until", "3d").status == 0
        assert service.stop() == 0
    with Service(toml) as service:
        joint = service.until_joint(lambda joint: joint.windows)
        assert joint.gearbox_alarm
        assert (joint.acknowledged, joint.test_alarm, bool(joint.shelved_until)) == (1, 0, 1)
        assert alarm("shelve", "--until", "1s").status == 0
        service.until_joint(lambda joint: not (joint.shelved_until or joint.acknowledged))
        assert alarm("relearn").status == 0
        joint = service.until_joint(lambda joint: joint.bundle not in (None, first))
        assert joint.learned is None
        assert service.stop() == 0
    assert service.events("state", state="learning")
    assert service.events("summary", bundle=first)
    signed = [each for each in service.history.alarms(99)[::-1] if each.action]
    assert [(each.action, each.kind, each.active) for each in signed] == [
        ("test", "test", True),
        ("acknowledge", "gearbox", True),
        ("acknowledge", "test", False),
        ("shelve", "gearbox", True),
        ("shelve", "gearbox", True),
        ("relearn", "gearbox", False),
    ]
    assert {(each.user, each.reason) for each in signed} == {(getpass.getuser(), "order 7")}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["shelve"], "--until"),
        (["test", "--until", "3d"], "--until"),
        (["test", "--reason", " "], "--reason"),
        (["test", "--joint", "J9"], "choose from J1"),
    ],
)
def test_a_mistake_is_named(alarm, arguments, words):
    assert words in alarm(*arguments).refusal()
