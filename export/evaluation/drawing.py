"""The figures that only the evaluation report has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.core.arrays import Float64, Int64
from gearsift.edge.pages.parts.charts import Area, Curve, Frame
from gearsift.edge.pages.parts.page import Tone, tag
from gearsift.export.evaluation.modes import Decomposition, DrawnMode

_HUES = (
    *("#2f7ed8", "#e8871a", "#2ca25f", "#d9363e", "#9467bd"),
    *("#17b3c4", "#e377c2", "#a0a621", "#9c6b4e", "#84909f"),
)
# Each follows a move to the point's centre. Shapes tell classes apart once the hues run out.
_SHAPES = ("h0", "m-2 -2l4 4m0 -4l-4 4", "m-2 -2h4v4h-4z", "m0 -2.5l2.5 4.5h-5z")
_SIDE, _MARGIN = 260, 10  # of a map, in pixels
_TRACE_HEIGHT, _NAME_WIDTH = 46, 110


@dataclass(frozen=True)
class Polyline:
    """A line through marked points, in the colour that `key` gives to `number`."""

    x: Float64
    y: Float64
    number: int
    tone: Tone = "main"
    name: str = ""

    def draw(self, frame: Frame) -> Element:
        points = _markers(frame.across(self.x), frame.down(self.y), self.number)
        return tag("g", Curve(self.x, self.y).draw(frame), points, **_coloured(self.number))


def key(names: Iterable[str]) -> Element:
    centre = np.array([5.0])
    entries = (
        tag("span", tag("svg", _markers(centre, centre, number), viewBox="0 0 10 10"), name)
        for number, name in enumerate(names)
    )
    return tag("p", *entries, class_="legend")


def scatter(title: str, points: Float64, classes: Int64) -> Element:
    """Without axes, since only nearness has a meaning."""
    shares = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    x, y = (_MARGIN + (_SIDE - 2 * _MARGIN) * shares).T
    marks = (_markers(x[classes == one], y[classes == one], one) for one in np.unique(classes))
    picture = tag("svg", *marks, viewBox=f"0 0 {_SIDE} {_SIDE}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture, class_="map")


def heat_cell(count: int, of: int, right: bool) -> Element:
    """Even a single wrong window shows."""
    if not count:
        return tag("td", class_="count")
    strength = 12 + 48 * count / of if right else 18 + 42 * (count / of) ** 0.5
    colour = f"color-mix(in srgb, var(--{'main' if right else 'bad'}) {strength:.0f}%, transparent)"
    return tag("td", str(count), class_="count", style=f"background: {colour}")


def traces(decomposition: Decomposition, width: int) -> Element:
    """The whole above its modes, all to one scale."""
    whole = DrawnMode("whole", decomposition.whole, False)
    rows: Sequence[DrawnMode] = [whole, *decomposition.modes]
    peak = max(float(np.abs(mode.samples).max()) for mode in rows) or 1
    shapes, columns = [], width - _NAME_WIDTH
    for number, mode in enumerate(rows):
        middle = (number + 0.5) * _TRACE_HEIGHT
        fate = "" if mode is whole else "kept" if mode.kept else "dropped"
        band = Area.of_signal(mode.samples, len(mode.samples) / columns, columns)  # x in pixels
        x, values = band.x.repeat(2), np.column_stack([band.low, band.high]).ravel()
        y = middle - values / peak * (_TRACE_HEIGHT / 2 - 1)
        path = " ".join(f"{_NAME_WIDTH + a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
        name = tag("text", f"{mode.name}{', ' * bool(fate)}{fate}", x=0, y=middle + 4)
        shapes.append(tag("g", name, tag("path", d=f"M{path}"), class_=f"trace {fate}"))
    box = f"0 0 {width} {len(rows) * _TRACE_HEIGHT}"
    picture = tag("svg", *shapes, viewBox=box, role="img", aria_label=decomposition.title)
    return tag("figure", tag("figcaption", decomposition.title), picture)


def _markers(x: Float64, y: Float64, number: int) -> Element:
    shape = _SHAPES[number // len(_HUES) % len(_SHAPES)]
    path = "".join(f"M{a:.1f} {b:.1f}{shape}" for a, b in zip(x, y, strict=True))
    return tag("path", d=path, class_="dots" if shape == "h0" else "shapes", **_coloured(number))


def _coloured(number: int) -> dict[str, str]:
    colour = _HUES[number % len(_HUES)]
    return {"style": f"color: {colour}; --main: {colour}"}
