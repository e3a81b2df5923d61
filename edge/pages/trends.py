"""Each joint's trend as charts, whose size does not depend on the trend's length."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.core.events import Alarm
from gearsift.edge.pages.parts.axes import Axis, extent, number_axis
from gearsift.edge.pages.parts.charts import Area, Bars, Curve, Marks, Overlay, chart
from gearsift.edge.pages.parts.page import grid, note, tag
from gearsift.edge.pages.parts.timeline import Timeline
from gearsift.edge.store.reader import Trend

_COLUMNS = 150
_CONDITIONS = 12  # charts for one joint


class _Columns:
    """One joint's rows, gathered into the columns of a chart, with NaN where it was unwatched."""

    def __init__(self, timeline: Timeline, rows: np.ndarray, step_s: float) -> None:
        positions, width = timeline.positions[rows], timeline.length / _COLUMNS
        self._rows = rows
        self._starts = np.flatnonzero(np.diff(positions // width, prepend=-1))
        first, last = positions[self._starts], np.maximum.reduceat(positions, self._starts)
        self._gaps = np.flatnonzero(first[1:] - last[:-1] > max(width, 2.5 * step_s)) + 1
        self.x: Float64 = np.insert((first + last) / 2, self._gaps, np.nan)

    def gather(self, values: Float64, how: np.ufunc = np.add) -> Float64:
        return np.insert(how.reduceat(values[self._rows], self._starts), self._gaps, np.nan)

    def ratio(self, above: Float64, below: Float64) -> Float64:
        total = self.gather(below)
        return self.gather(above) / np.where(total > 0, total, np.nan)


def _novelty_chart(
    title: str, novelty: Float64, judged: Float64, columns: _Columns, x: Axis, marks: list[Overlay]
) -> Iterator[Element]:
    """Only for a joint that has had a baseline."""
    weight = np.where(np.isnan(novelty), 0, judged)
    mean = columns.ratio(np.nan_to_num(novelty) * weight, weight)
    if not np.isnan(mean).all():
        least, most = columns.gather(novelty, np.fmin), columns.gather(novelty, np.fmax)
        threshold = Curve(np.array([x.low, x.high]), np.ones(2), "bad", "threshold")
        layers = [*marks, threshold, Area(columns.x, least, most), Curve(columns.x, mean)]
        yield chart(title, x, number_axis(0, max(extent(most)[1], 1.2)), layers)


def _condition_charts(
    trend: Trend, joint: str, timeline: Timeline, step_s: float, marks: list[Overlay]
) -> Iterator[Element]:
    conditions = trend.conditions.get(joint, {})
    worst = sorted(conditions, key=lambda name: -conditions[name][1, -1])[:_CONDITIONS]
    for name in sorted(worst):
        rows, novelty = conditions[name][0].astype(int), np.full(len(trend.time), np.nan)
        novelty[rows] = conditions[name][1]
        # A test move may come only once a shift, and its points should still be joined.
        usual_s = float(np.median(np.diff(timeline.positions[rows]))) if len(rows) > 1 else 0
        columns = _Columns(timeline, rows, max(step_s, usual_s))
        weight = np.ones_like(novelty)
        yield from _novelty_chart(
            f"Novelty: {name}", novelty, weight, columns, timeline.axis(), marks
        )
    if len(worst) < len(conditions):
        yield note(f"These are the highest {len(worst)} of {len(conditions)} conditions.")


def trend_charts(
    trend: Trend, timeline: Timeline, step_s: float, order: Sequence[str], alarms: Sequence[Alarm]
) -> Iterator[Element]:
    """Joints come in `order`, followed by any that are no longer configured."""
    weight = np.where(np.isnan(trend.rms), 0, trend.judged)
    energy = np.nan_to_num(trend.rms) ** 2 * weight
    x = timeline.axis()
    breaks = Marks(timeline.breaks, "quiet")
    for joint in dict.fromkeys([*order, *trend.joints]):
        yield tag("h3", joint)
        if joint not in trend.joints:
            yield note("Nothing was recorded for this joint.")
            continue
        columns = _Columns(timeline, trend.joint == trend.joints.index(joint), step_s)
        at = columns.x
        level = np.sqrt(columns.ratio(energy, weight))
        least, most = columns.gather(trend.rms, np.fmin), columns.gather(trend.rms, np.fmax)
        share = 100 * columns.ratio(trend.faulty, trend.judged)
        lost = columns.gather(trend.lost_samples)
        missing = lost + columns.gather(trend.dropped_samples)
        own = [alarm for alarm in alarms if alarm.joint == joint]
        raised = [alarm for alarm in own if alarm.active and not alarm.action]
        gearbox, sensor, unwatched = (
            _places(timeline, [alarm for alarm in raised if alarm.kind == kind])
            for kind in ("gearbox", "sensor", "not-monitored")
        )
        changes = [row for row in trend.new_bundle if trend.joints[int(trend.joint[row])] == joint]
        relearned = _places(timeline, [alarm for alarm in own if alarm.action == "relearn"])
        marks: list[Overlay] = [
            breaks,
            Marks(timeline.positions[changes], "warning", "new bundle"),
            Marks(relearned, "good", "relearn"),
        ]
        yield grid(
            *_novelty_chart("Novelty", trend.novelty, trend.judged, columns, x, marks),
            chart(
                "RMS level",
                x,
                number_axis(0, extent(most)[1]),
                [*marks, Area(at, least, most), Curve(at, level)],
            ),
            chart(
                "Fault windows",
                x,
                number_axis(0, 100, "%", steps=2),
                [
                    breaks,
                    Marks(gearbox, "bad", "gearbox alarm"),
                    Area(at, share * 0, share),
                    Curve(at, share),
                ],
            ),
            chart(
                "Samples missed",
                x,
                number_axis(0, max(extent(missing)[1], 4)),
                [
                    breaks,
                    Marks(sensor, "bad", "sensor alarm"),
                    Marks(unwatched, "quiet", "not monitored"),
                    Bars(at, np.where(missing > lost, missing, 0), "warning", "dropped"),
                    Bars(at, lost, "main", "lost"),
                ],
            ),
            *_condition_charts(trend, joint, timeline, step_s, marks),
        )


def _places(timeline: Timeline, alarms: Sequence[Alarm]) -> Float64:
    return timeline.place(np.array([alarm.time.timestamp() for alarm in alarms]))
