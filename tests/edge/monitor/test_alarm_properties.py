"""What holds of the alarm state machine, whatever happens in whatever order."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearsift.edge.core.errors import InputError
from gearsift.edge.monitor.alarms import Seen
from support.alarms import DIFFERENT, EARLY, HEALTHY, MARGINAL, MUFFLED, PLAIN, WORN, Watched

DAY_S = 86_400
WINDOW_S = 0.25
CONDITIONS = st.sampled_from([None, "a", "b"])
UNJUDGED = [seen for seen in Seen if seen not in (Seen.JUDGED, Seen.LEARNED)]


def windows(choices, longest_s=40):
    def placed(window, condition):
        return window if isinstance(window, Seen) else window._replace(condition=condition)

    window = st.builds(placed, st.sampled_from(choices), CONDITIONS)
    seconds = st.sampled_from([s for s in (0.25, 0.5, 1, 2.5, 4, 12, 40) if s <= longest_s])
    return st.tuples(st.just("sees"), st.lists(window, min_size=1, max_size=4), seconds)


def commands(*actions):
    return st.tuples(st.just("obeys"), st.sampled_from(actions))


ASIDES = st.one_of(
    st.tuples(st.just("waits"), st.sampled_from([0.5, 30, 700, 4000, DAY_S]), st.booleans()),
    st.tuples(st.just("interrupt"), st.sampled_from(["silent", "gaps"]), st.booleans()),
    st.tuples(st.sampled_from(["restart", "change_baseline"])),
    commands("acknowledge", "shelve", "unshelve", "test", "accept"),
)
BAD = [MARGINAL, PLAIN, DIFFERENT, MUFFLED, WORN]
ANYTHING = st.lists(
    windows([HEALTHY, EARLY, *BAD, *UNJUDGED, Seen.LEARNED])
    | windows([HEALTHY])
    | ASIDES
    | commands("relearn"),
    max_size=25,
)


def play(joint, steps):
    for name, *arguments in steps:
        match name:
            case "sees":
                joint.sees(*arguments[0], seconds=arguments[1], window_s=WINDOW_S)
            case "waits":
                joint.waits(arguments[0], heard=arguments[1])
            case "interrupt":
                joint.machine.interrupt(arguments[0], None, overdue=arguments[1])
            case "change_baseline":
                joint.machine.change_baseline()
            case "obeys":
                with suppress(InputError):  # such as acknowledging nothing
                    joint.obeys(*arguments)
            case "restart":
                joint.restart()
        joint.listen()
    return joint


def watched():
    return Watched(silent_after_s=600)


@given(
    before=ANYTHING,
    damage=windows([MARGINAL, PLAIN, WORN], 4).filter(lambda step: step[2] >= 1),
    between=st.lists(
        windows([*BAD, *UNJUDGED], 4) | ASIDES.filter(lambda step: step[0] != "change_baseline"),
        max_size=4,
    ),
    sound_s=st.sampled_from([0, 0.25, 1]),
)
def test_lasting_damage_ends_in_an_alarm_whatever_is_mixed_in(before, damage, between, sound_s):
    joint = play(watched(), before)
    play(joint, [damage, *between, ("sees", [HEALTHY], sound_s)] * 150)
    # Only a sensor that is plainly loose, and says so, may keep the gearbox from being judged.
    assert (
        "gearbox" in joint.standing
        or any(e.cause == "loose" for e in joint.events[-9:])
        or (joint.state.evidence.loose.active and "sensor" in joint.standing)
    )


@given(
    before=ANYTHING,
    after=st.lists(windows([*BAD, *UNJUDGED, Seen.LEARNED]) | ASIDES, max_size=25),
)
def test_nothing_but_sound_running_or_a_person_clears_an_alarm(before, after):
    joint = play(watched(), before).obeys("relearn").sees(PLAIN, seconds=4)
    raised = len(joint.events)
    play(joint, after)
    assert joint.standing["gearbox"][0] == "alarm"
    assert all(event.active for event in joint.events[raised:] if event.kind == "gearbox")
    assert joint.sees(HEALTHY, seconds=2).shown[0] != "healthy"


@given(before=ANYTHING, steps=st.lists(windows(UNJUDGED, 4) | ASIDES, min_size=1, max_size=8))
def test_a_joint_that_is_not_judged_ends_in_an_alarm(before, steps):
    joint = play(watched(), before)
    play(joint, [*steps, ("waits", DAY_S / 2, True)] * 11)
    assert "not-monitored" in joint.standing
    assert joint.shown[0] not in ("healthy", "idle", "waiting")


@settings(max_examples=150)
@given(steps=ANYTHING, data=st.data())
def test_a_restart_at_any_point_changes_no_outcome(steps, data):
    at = data.draw(st.integers(0, len(steps)))
    unbroken = play(watched(), [step for step in steps if step != ("restart",)])
    restarted = play(watched(), [*steps[:at], ("restart",), *steps[at:]])
    assert restarted.events == unbroken.events
    assert restarted.restart().state == unbroken.restart().state


@given(steps=ANYTHING)
def test_the_events_tell_what_stands_and_each_incident_is_one_run_of_them(steps):
    joint, told = play(watched(), steps), {}
    for event in joint.events:
        before = told.pop(event.kind, None)
        assert event.incident == (before.incident if before else event.id)
        if event.active:
            told[event.kind] = event
    assert told == joint.state.standing


@pytest.mark.parametrize("condition", [None, "a"])
@given(before=ANYTHING)
def test_long_enough_sound_running_in_every_condition_clears_everything(condition, before):
    sound = [HEALTHY._replace(condition=each) for each in (condition, "a", "b")]
    joint = play(watched(), before).waits(60, heard=True)
    for _ in range(5):
        joint.sees(*sound, seconds=400, window_s=2).waits(0, heard=True)
    assert joint.sees(*sound, seconds=1).standing == {}
