import pytest

from gearsift.edge.core.events import Alarm
from gearsift.edge.core.results import Band, Result
from gearsift.edge.service.alarming.alarms import Alarms
from gearsift.edge.service.config import AlarmSettings
from gearsift.edge.service.judging.course import outweighs
from gearsift.edge.service.judging.judgement import Judgement
from gearsift.edge.service.judging.states import Finding
from gearsift.edge.service.memory.ledger import Ledger

HEALTHY, IDLE, STUCK = Finding("healthy"), Finding("idle"), Finding("sensor-fault")
WORN, CHIPPED = Finding("fault", "worn"), Finding("fault", "chipped")


class Watched:
    """Default settings: raised in 3 s, cleared in 30 s, a share of 0.2 tolerated."""

    def __init__(self, in_force=()):
        self.events = []
        self.board = Alarms("j", in_force, Ledger(), self.events.append)
        self.judgement = Judgement("j", AlarmSettings(), self.board, {}, self.events.append)

    def sees(self, *pattern, seconds, window_s=0.1):
        for index in range(round(seconds / window_s)):
            self.judgement.add([pattern[index % len(pattern)]], window_s)
        return self

    @property
    def alarms(self):
        return [(e.kind, e.active, e.label) for e in self.events if isinstance(e, Alarm)]


def test_an_alarm_needs_sustained_evidence():
    joint = Watched().sees(WORN, seconds=2.9)
    assert not joint.alarms
    assert joint.sees(WORN, seconds=0.1).alarms == [("gearbox", True, "worn")]


def test_bursts_and_stray_windows_never_add_up():
    joint = Watched()
    for _ in range(20):
        joint.sees(WORN, seconds=2).sees(HEALTHY, seconds=10)
    assert not joint.sees(WORN, *[HEALTHY] * 5, seconds=600).alarms


def test_a_fault_that_shows_in_one_window_of_three_is_found():
    joint = Watched().sees(CHIPPED, HEALTHY, HEALTHY, seconds=30)
    assert joint.alarms == [("gearbox", True, "chipped")]
    assert joint.judgement.finding == CHIPPED


def test_one_long_window_is_not_enough():
    assert not Watched().sees(WORN, seconds=20, window_s=10).alarms


def test_an_alarm_clears_only_after_long_and_nearly_unbroken_health():
    joint = Watched().sees(WORN, seconds=3).sees(WORN, *[HEALTHY] * 5, seconds=300)
    joint.sees(WORN, seconds=1).sees(HEALTHY, seconds=29)
    assert len(joint.alarms) == 1
    assert joint.judgement.finding == WORN
    assert joint.sees(HEALTHY, seconds=1).alarms[1:] == [("gearbox", False, None)]


@pytest.mark.parametrize("unjudged", [IDLE, Finding("waiting"), STUCK])
def test_windows_that_were_not_judged_neither_raise_nor_clear_a_gearbox_alarm(unjudged):
    joint = Watched().sees(WORN, seconds=2).sees(unjudged, seconds=100)
    assert joint.judgement.finding == unjudged
    assert not joint.judgement.gearbox.active
    assert joint.sees(WORN, seconds=1).sees(unjudged, seconds=100).judgement.gearbox.active


def test_a_stuck_sensor_has_its_own_alarm():
    joint = Watched().sees(STUCK, seconds=2).sees(HEALTHY, seconds=3)
    assert joint.judgement.finding == STUCK
    assert joint.sees(HEALTHY, seconds=1).alarms == [
        ("sensor", True, None),
        ("sensor", False, None),
    ]
    assert joint.judgement.finding == HEALTHY


def test_sustained_unknown_raises_an_alarm():
    assert Watched().sees(Finding("unknown"), seconds=3).alarms == [("gearbox", True, None)]


def test_faults_of_different_classes_outvote_health_together():
    pattern = [HEALTHY] * 4 + [WORN] * 3 + [CHIPPED] * 3
    assert Watched().sees(*pattern, seconds=1.1).judgement.finding.state == "fault"


def test_an_alarm_from_before_a_restart_stands_without_being_raised_again():
    earlier = [
        Alarm(joint=name, kind="gearbox", active=True, label=label, message="")
        for name, label in (("j", "worn"), ("other", "chipped"))
    ]
    joint = Watched(earlier).sees(HEALTHY, seconds=5)
    assert joint.judgement.finding == WORN
    assert not joint.alarms


def drifts(joint, drift, condition, seconds):
    result = Result("j", 0, "healthy", novelty=0.7, drift=drift, condition=condition)
    for _ in range(round(seconds / 0.1)):
        joint.judgement.add([HEALTHY], 0.1, [result])


def test_gradual_growth_warns_and_then_alarms_afresh():
    joint = Watched()
    for tenths in range(5, 14):
        drifts(joint, tenths / 10, "test move", 2)
    joint.board.act("acknowledge", "ann", "seen")
    drifts(joint, 1.5, "test move", 3)
    told = [(e.level, e.onset, e.acknowledged) for e in joint.events if isinstance(e, Alarm)]
    assert told == [
        ("warning", "gradual", False),
        ("warning", "gradual", True),
        ("alarm", "gradual", False),
    ]


def test_a_rare_condition_adds_up_across_passes_and_the_others_cannot_clear_it():
    joint = Watched()
    for _ in range(4):
        drifts(joint, 2, "test move", 1)
        drifts(joint, 0.3, "production", 60)
    assert joint.alarms == [("gearbox", True, None)]
    drifts(joint, 0.3, "test move", 30)
    assert joint.alarms[1:] == [("gearbox", False, None)]


def test_the_joint_with_more_added_vibration_in_the_same_band_is_the_source():
    def result(low_hz, change_db, added_rms):
        bands = (Band("x", low_hz, low_hz + 300, change_db),)
        return Result("j", 0, "unknown", bands=bands, added_rms=added_rms)

    source, echo = result(1000, 6, 0.3), result(1100, 12, 0.1)
    assert outweighs(source, echo)
    assert not outweighs(echo, source)
    assert not outweighs(source, result(3000, 12, 0.1))
