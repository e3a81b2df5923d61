from itertools import product
from typing import get_args

import pytest

from gearsift.edge.core.events import Alarm, Cause
from gearsift.edge.monitor import wording

PARTS = [None, "outer", "cage", "sun", "driven", "crank", "circular_spline"]


def message(**fields):
    return wording.gearbox(Alarm(joint="J2", kind="gearbox", active=True, message="", **fields))


def test_a_gearbox_alarm_gives_joint_part_gravity_and_advice_in_under_25_words():
    causes, levels = ("drift", "recurring", "worn"), ("warning", "alarm")
    for part, level, cause, onset, source in product(
        PARTS, levels, causes, (None, "sudden"), (None, "J1")
    ):
        fields = {"level": level, "cause": cause, "onset": onset, "transmitted_from": source}
        text = message(component="front", part=part, **fields)
        where, how_bad, advice = text.replace(": ", ". ", 1).split(". ")
        assert len(text.split()) < 25
        assert (where.startswith("J2, "), "(front)" in where) == (True, bool(part))
        assert ("severe" in how_bad, "J1" in advice) == (level == "alarm", bool(source))


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"component": "b", "part": "inner"}, "bearing"),
        ({"component": "p", "part": "sun"}, "teeth"),
        ({"component": "rv", "part": "pin"}, "reducer"),
        ({"label": "outer/0.007"}, "bearing"),
        ({"onset": "sudden"}, "collision"),
    ],
)
def test_the_advice_suits_the_part(fields, word):
    for level in ("warning", "alarm"):
        assert word in message(level=level, **fields).split(". ")[-1]


def test_the_other_alarms_begin_with_the_joint_and_are_as_short():
    causes = get_args(Cause)
    texts = [wording.changed("J2", cause) for cause in ("different", "unlearned-speed")]
    troubles = causes[causes.index("unavailable") :]
    texts += [wording.trouble("J2", "alarm", cause, "24 hours") for cause in troubles]
    assert all(text.startswith("J2") and len(text.split()) < 25 for text in texts), texts
