import pytest

from gearsift.edge import InputError
from gearsift.edge.monitor.alarms import Seen
from support.alarms import (
    CHIPPED,
    DIFFERENT,
    EARLY,
    HEALTHY,
    MARGINAL,
    MUFFLED,
    PLAIN,
    WORN,
    Watched,
)

DAY_S = 86_400
RECURRING = {"gearbox": ("warning", "recurring")}


def test_an_alarm_needs_sustained_evidence():
    joint = Watched().sees(WORN, seconds=2.9)
    assert not joint.alarms
    assert joint.sees(WORN, seconds=0.1).alarms == [("gearbox", True, "worn")]


def test_a_lone_burst_stray_windows_and_frequent_differences_never_add_up():
    joint = Watched()
    for _ in range(5):
        joint.sees(PLAIN, seconds=2.9).sees(HEALTHY, seconds=300)
    joint.sees(MARGINAL, *[HEALTHY] * 24, seconds=1000).sees(
        DIFFERENT, *[HEALTHY] * 7, seconds=1000
    )
    assert not joint.alarms


def test_a_fault_that_shows_in_one_window_of_three_is_an_alarm():
    joint = Watched().sees(CHIPPED, HEALTHY, HEALTHY, seconds=30)
    assert joint.standing == {"gearbox": ("alarm", "sustained")}
    assert joint.shown == ("fault", "chipped")


@pytest.mark.parametrize(
    ("window", "bad", "good"),
    [
        (PLAIN, 1, 5),
        (WORN, 1, 9),
        (PLAIN, 1, 40),
        (PLAIN, 26, 174),
        (PLAIN, 26, 574),
        (MARGINAL, 1, 9),
    ],
)
def test_a_rarer_one_is_a_warning_that_stays(window, bad, good):
    joint = Watched().sees(*[window] * bad, *[HEALTHY] * good, seconds=1200)
    assert (joint.standing, len(joint.alarms)) == (RECURRING, 1)
    assert joint.shown[0] != "healthy"
    assert not joint.sees(HEALTHY, seconds=130).standing


def test_one_long_window_is_not_enough():
    assert not Watched().sees(WORN, seconds=20, window_s=10).alarms


@pytest.mark.parametrize("window", [WORN, MARGINAL])
def test_an_alarm_clears_only_after_long_and_nearly_unbroken_health(window):
    joint = Watched().sees(WORN, seconds=3).sees(window, *[HEALTHY] * 11, seconds=600)
    joint.sees(WORN, seconds=1).sees(HEALTHY, seconds=29)
    assert (len(joint.alarms), joint.shown) == (1, ("fault", "worn"))
    assert joint.sees(HEALTHY, seconds=1).alarms[1:] == [("gearbox", False, None)]


@pytest.mark.parametrize(
    ("unjudged", "state"),
    [(Seen.STANDSTILL, "idle"), (Seen.UNSTEADY, "waiting"), (Seen.STUCK, "sensor-fault")],
)
def test_windows_that_were_not_judged_neither_raise_nor_clear_a_gearbox_alarm(unjudged, state):
    joint = Watched().sees(WORN, seconds=2).sees(unjudged, seconds=100)
    assert (joint.shown[0], "gearbox" in joint.standing) == (state, False)
    assert "gearbox" in joint.sees(WORN, seconds=1.6).sees(unjudged, seconds=100).standing


def test_muffled_pauses_do_not_hide_a_fault_and_a_loose_sensor_is_not_taken_for_one():
    pausing = Watched().sees(*[MUFFLED] * 5, *[PLAIN] * 75, seconds=16)
    assert pausing.standing == {"gearbox": ("alarm", "sustained")}
    loose = Watched().sees(MUFFLED, MARGINAL, seconds=600)
    assert loose.standing == {"sensor": ("alarm", "loose")}


def test_a_weekend_with_knocks_and_no_controller_raises_nothing_but_a_week_does():
    joint = Watched(silent_after_s=600).sees(HEALTHY, seconds=5).sees(Seen.STANDSTILL, seconds=5)
    for _ in range(4 * 24):
        joint.waits(3600).sees(PLAIN, seconds=0.3).sees(Seen.STANDSTILL, seconds=2)
    assert (joint.alarms, joint.shown[0]) == ([], "idle")
    assert joint.waits(DAY_S).standing == {"not-monitored": ("alarm", "standstill")}


def test_a_limit_that_the_user_has_set_covers_standstill_too():
    joint = Watched(not_monitored_after_s=100).sees(Seen.STANDSTILL, seconds=101)
    assert joint.shown[0] == "not-monitored"


def test_running_that_is_never_judged_is_reported_after_a_day():
    joint = Watched().sees(Seen.UNSTEADY, seconds=1).waits(DAY_S - 2)
    assert not joint.alarms
    assert joint.waits(2).standing == {"not-monitored": ("alarm", "unjudged")}
    assert not joint.sees(HEALTHY, seconds=0.1).standing


@pytest.mark.parametrize(("seen", "cause"), [(Seen.STUCK, "stuck"), (Seen.REPEATING, "repeating")])
def test_a_bad_signal_has_its_own_alarm(seen, cause):
    joint = Watched().sees(seen, seconds=2).sees(HEALTHY, seconds=3)
    assert (joint.standing, joint.shown[0]) == ({"sensor": ("alarm", cause)}, "sensor-fault")
    assert not joint.sees(HEALTHY, seconds=1.1).standing
    assert joint.shown[0] == "healthy"


def test_the_alarm_of_a_dead_sensor_outlasts_the_robots_stops():
    joint = Watched().sees(Seen.NO_VIBRATION, seconds=2).sees(Seen.STANDSTILL, seconds=600)
    assert joint.standing == {"sensor": ("alarm", "no-vibration")}
    assert not joint.sees(HEALTHY, seconds=5).standing


def test_a_drivers_message_is_stored_whatever_it_holds():
    joint = Watched()
    joint.machine.interrupt("unavailable", "no \udcff.wav {0}" + "!" * 10**6, overdue=True)
    message = joint.listen().restart().state.standing["sensor"].message
    assert r"no \udcff.wav {0}" in message
    assert len(message) < 2000


def test_faults_of_different_classes_outvote_health_together():
    assert (
        Watched().sees(*[HEALTHY] * 4, *[WORN] * 3, *[CHIPPED] * 3, seconds=1.2).shown[0] == "fault"
    )


def test_a_shelved_or_learning_joint_is_not_shown_as_calm():
    joint = Watched().sees(HEALTHY, seconds=2)
    assert joint.machine.shown(learning=True)[0] == "learning"
    assert joint.obeys("shelve").shown[0] == "shelved"
    assert joint.waits(3600).shown[0] == "healthy"


def drifting(rise_db, condition):
    grade = "alarm" if rise_db >= 6 else "warning" if rise_db > 0 else "good"
    return HEALTHY._replace(grade=grade, rise_db=rise_db, condition=condition)


def test_gradual_growth_warns_and_then_alarms_afresh_in_one_incident():
    joint = Watched().obeys("test").obeys("acknowledge")
    for rise_db in range(-3, 6):
        joint.sees(drifting(rise_db, "test move"), seconds=2)
    joint.obeys("acknowledge").sees(drifting(6, "test move"), seconds=3)
    joint.sees(drifting(-3, "test move"), seconds=30).sees(WORN, seconds=3)
    assert [(e.id, e.incident, e.level, e.onset, e.acknowledged) for e in joint.events[2:]] == [
        (3, 3, "warning", "gradual", False),
        (4, 3, "warning", "gradual", True),
        (5, 3, "alarm", "gradual", False),
        (6, 3, "alarm", None, False),
        (7, 7, "alarm", "gradual", False),
    ]


def test_a_rare_condition_adds_up_across_passes_and_the_others_cannot_clear_it():
    joint = Watched()
    for _ in range(4):
        joint.sees(drifting(7, "test move"), seconds=1).sees(drifting(-3, "production"), seconds=60)
    assert joint.alarms == [("gearbox", True, None)]
    assert not joint.sees(drifting(-3, "test move"), seconds=30).standing


def test_a_joint_with_one_speed_is_cleared_at_the_speed_that_it_has_now():
    joint = Watched().sees(PLAIN._replace(condition="1500 rpm"), seconds=3)
    assert not joint.sees(
        HEALTHY._replace(condition="3000 rpm"), seconds=30, one_speed=True
    ).standing


def test_difference_is_a_notice_that_sets_no_gearbox_alarm_and_ends_by_itself():
    joint = Watched().sees(HEALTHY, seconds=2).sees(DIFFERENT, seconds=600)
    assert (joint.standing, joint.machine.grade) == (
        {"changed": ("warning", "different")},
        "changed",
    )
    assert (joint.sees(HEALTHY, seconds=31).standing, joint.machine.grade) == ({}, "good")


def test_damage_does_not_hide_behind_an_acknowledged_notice():
    joint = Watched().sees(DIFFERENT._replace(unlearned_speed=True), seconds=3).obeys("acknowledge")
    assert joint.standing == {"changed": ("warning", "unlearned-speed")}
    [alarm] = joint.sees(EARLY, seconds=3).state.standing.values()
    assert (alarm.kind, alarm.level, alarm.acknowledged) == ("gearbox", "warning", False)


def test_another_way_of_working_neither_clears_damage_nor_can_be_accepted_over_it():
    joint = Watched().sees(DIFFERENT, seconds=4).sees(EARLY, seconds=4).sees(DIFFERENT, seconds=600)
    with pytest.raises(InputError, match="shows damage"):
        joint.obeys("accept")
    assert joint.standing == {"gearbox": ("warning", "drift")}


def test_accepting_ends_the_notice_across_a_restart_and_damage_is_still_heard():
    joint = Watched()
    with pytest.raises(InputError, match="nothing to accept"):
        joint.obeys("accept")
    joint.sees(DIFFERENT, seconds=4).obeys("accept").restart().sees(DIFFERENT, seconds=60)
    assert (joint.standing, joint.events[-1].action) == ({}, "accept")
    assert "gearbox" in joint.sees(EARLY, seconds=3).standing
    assert not joint.state.accepting


def test_new_damage_does_not_hide_behind_wear_that_was_there_from_the_start():
    joint = Watched()
    for _ in range(3):
        joint.machine.examine(worn=True, condition=None)
    joint.listen().obeys("acknowledge").sees(HEALTHY, seconds=100)
    assert joint.standing == {"gearbox": ("warning", "worn")}
    alarm = joint.sees(EARLY, seconds=3).events[-1]
    assert (alarm.cause, alarm.acknowledged, alarm.incident) == ("drift", False, 1)


@pytest.mark.parametrize("unjudged", [Seen.STUCK, Seen.NO_VIBRATION, Seen.LEARNED])
def test_a_joint_that_is_not_being_judged_is_not_good(unjudged):
    assert Watched().machine.grade == "not-judged"
    assert (
        Watched().sees(HEALTHY, seconds=5).sees(unjudged, seconds=5).machine.grade == "not-judged"
    )


@pytest.mark.parametrize(
    ("conditions", "stands"), [((), True), (("a", "b"), True), (("b",), False)]
)
def test_another_bundle_frees_an_alarm_from_its_condition_only_if_it_lacks_that(conditions, stands):
    joint = Watched().sees(PLAIN._replace(condition="a"), seconds=3)
    joint.machine.change_baseline(conditions)
    assert bool(joint.sees(HEALTHY._replace(condition="b"), seconds=60).standing) == stands


def test_a_note_is_logged_without_ending_an_alarm_that_stands():
    joint = Watched().waits(2 * DAY_S)
    joint.machine.note("for the log")
    assert (joint.listen().events[-1].message, list(joint.standing)) == (
        "for the log",
        ["not-monitored"],
    )
