import pytest

from gearsift.edge.controllers.track import MotionSettings, Track
from gearsift.edge.core.blocks import MotionReport
from support.outputs import rpm_throughout


def told(*reports):
    """A track after reports of (time, rpm[, fields]), with a 2 s timeout and 0.1 s margins."""
    track = Track(MotionSettings())
    for at_s, rpm, *more in reports:
        fields = dict(*more)
        route = fields.pop("route", "mqtt")
        track.add(MotionReport(at_s, rpm, **fields), route)
    return track


def test_the_ends_of_a_cruise_are_trimmed():
    track = told((10, 900), (11, 905), (12, 0))
    assert rpm_throughout(track, 10.15, 11.85) == 900
    assert rpm_throughout(track, 10.05, 10.2) is None
    assert rpm_throughout(track, 11.8, 11.95) is None


def test_a_report_expires():
    assert rpm_throughout(told((10, 900)), 12, 12.1) is None
    assert rpm_throughout(told((10, 900, {"valid_s": 0.5})), 10.5, 10.6) is None
    assert rpm_throughout(told((10, 900, {"valid_s": 3600})), 12, 12.1) is None
    assert rpm_throughout(told((10, 900), (13, 900)), 11.5, 13.5) is None


@pytest.mark.parametrize("then", [1500, -900])
def test_no_window_spans_a_change_of_speed(then):
    track = told((10, 900), (11, then))
    spans = [(10.5, 10.6), (10.9, 11.2), (11.2, 11.3)]
    assert [rpm_throughout(track, *span) for span in spans] == [900, None, then]


def test_another_routine_or_an_inhibit_ends_a_cruise():
    track = told((10, 900, {"routine": 1}), (11, 900, {"routine": 2}), (12, 900, {"inhibit": True}))
    spans = [(10.5, 10.6), (10.9, 11.2), (11.2, 11.3), (12.2, 12.3)]
    assert [track.condition_during(*span) for span in spans] == [(900, 1), None, (900, 2), None]


def test_an_inhibit_holds_against_other_routes_until_it_is_withdrawn_or_expires():
    on, off = {"inhibit": True, "route": "wire"}, {"route": "wire"}
    track = told((10, 0, on), (10.1, 900), (11, 0, off), (11.1, 900), (12, 0, on), (14.1, 900))
    assert [rpm_throughout(track, at, at) for at in (10.5, 11.5, 12.5, 14.5)] == [
        None,
        900,
        None,
        900,
    ]
    assert track.problem(14.5) is None


def test_zeros_by_another_route_are_a_problem_and_neither_end_a_report_nor_stand_for_one():
    zeros = [(10.5 + step, 0, {"route": "modbus"}) for step in range(9)]
    track = told((10, 900), *zeros)
    assert rpm_throughout(track, 10.2, 11.8) == 900
    assert "modbus contradicts the speed that mqtt gives" in track.problem(12)
    assert (track.reports, track.problem(60)) == (1, None)


def test_routes_that_give_different_speeds_are_both_distrusted():
    track = told((10, 900), (11, 1500, {"route": "modbus"}), (11.5, 900))
    assert [rpm_throughout(track, at, at) for at in (10.5, 11.2, 11.8)] == [900, None, None]
    assert track.problem(12)


def test_a_withdrawal_is_no_word_from_the_controller():
    track = told((10, 900))
    track.withdraw(11, "mqtt")
    assert (rpm_throughout(track, 11.2, 11.3), track.reports) == (None, 1)
