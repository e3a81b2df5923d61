import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gearsift.edge.pages.parts.axes import number_axis
from gearsift.edge.pages.parts.charts import Area, Bars, Curve, chart
from gearsift.edge.pages.parts.timeline import Timeline
from support.history import START

UNIT = number_axis(0, 1)
numbers = st.floats(allow_nan=False, allow_infinity=False, width=32)


def path_of(layer):
    return chart("title", UNIT, UNIT, [layer]).findall("svg/path")[-1].get("d")


@given(numbers, numbers)
def test_an_axis_covers_any_range_with_a_few_labels(a, b):
    axis = number_axis(min(a, b), max(a, b))
    shares = (np.array([a, b]) - axis.low) / (axis.high - axis.low)
    assert np.all((shares > -1e-6) & (shares < 1 + 1e-6))
    assert 2 <= len(axis.ticks) <= 7


def test_labels_are_round_and_short():
    assert [label for _, label in number_axis(0, 0.29).ticks] == ["0", "0.1", "0.2", "0.3"]
    assert [label for _, label in number_axis(0, 2100).ticks] == ["0", "1k", "2k", "3k"]


def test_a_line_breaks_where_there_is_no_value():
    path = path_of(Curve(np.linspace(0, 1, 5), np.array([0, 1, np.nan, np.nan, 0.5])))
    assert [len(run.split()) for run in path.split("M")[1:]] == [2, 1]


def test_a_long_signal_keeps_its_single_peak():
    samples = np.zeros(1_000_003)
    samples[777_777] = 9
    band = Area.of_signal(samples, rate=1000)
    assert len(band.x) == 400
    assert band.high.max() == 9
    assert abs(band.x[band.high.argmax()] - 777.777) < 2.5


def test_the_smallest_loss_shows_and_zero_does_not():
    (bar,) = re.findall(r" (\S+)V([\d.]+)", path_of(Bars(np.array([0, 1.0]), np.array([0, 1e-9]))))
    assert float(bar[0]) - float(bar[1]) == 2


def test_a_timeline_keeps_short_pauses_to_scale_and_labels_round_times():
    hours = np.array([*range(10), *range(14, 25)]) * 3600.0
    timeline = Timeline(START.timestamp() + hours, 3600)
    np.testing.assert_array_equal(timeline.positions, hours)
    labels = [label for _, label in timeline.axis().ticks]
    assert labels == ["02 Mar", "06:00", "12:00", "18:00", "03 Mar"]


def test_a_timeline_keeps_its_order_when_the_clock_jumps():
    stretch = np.arange(100) * 60.0
    now = START.timestamp()
    timeline = Timeline(np.concatenate([stretch, now + stretch, now - 3000 + stretch]), 60)
    assert np.all(np.diff(timeline.positions) > 0)
    assert timeline.length < 1.1 * 300 * 60
    assert len(timeline.breaks) == 2
    once, twice, never = now + stretch[80], now + stretch[10], now / 2
    assert list(timeline.place(np.array([once, twice, never]))) == [timeline.positions[180]]
