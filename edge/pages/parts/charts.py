"""SVG charts: layers of data between two axes. NaN leaves a gap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.core.arrays import Float64
from gearsift.edge.pages.parts.axes import Axis
from gearsift.edge.pages.parts.page import Tone, tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 10, 8, 20  # margins around the plot, in pixels
_CHARACTER = 6.5  # a label's width per character, in pixels
_DOT = "m-1,0a1,1,0,0,0,2,0a1,1,0,0,0-2,0"  # a lone point, such as one test move in a shift


@dataclass(frozen=True)
class Frame:
    """Turns values into pixels. Those beyond an axis stay at its end."""

    x: Axis
    y: Axis
    width: int
    height: int

    def across(self, values: Float64) -> Float64:
        return np.interp(values, (self.x.low, self.x.high), (_LEFT, self.width - _RIGHT))

    def down(self, values: Float64) -> Float64:
        return np.interp(values, (self.y.low, self.y.high), (self.height - _BOTTOM, _TOP))


class Overlay(Protocol):
    @property
    def tone(self) -> Tone: ...

    @property
    def name(self) -> str:
        """Shown in the key, unless it is empty."""

    def draw(self, frame: Frame) -> Element: ...


@dataclass(frozen=True)
class Curve:
    x: Float64
    y: Float64
    tone: Tone = "main"
    name: str = ""

    def draw(self, frame: Frame) -> Element:
        runs = _runs(frame.across(self.x), frame.down(self.y))
        path = "".join(f"M{_points(x, y)}{'h0' if len(x) > 1 else _DOT}" for x, y in runs)
        return tag("path", d=path, class_=f"line {self.tone}")


@dataclass(frozen=True)
class Area:
    """The area between two curves."""

    x: Float64
    low: Float64
    high: Float64
    tone: Tone = "main"
    name: str = ""
    pale: bool = True

    @classmethod
    def of_signal(cls, samples: Float64, rate: float, columns: int = 400) -> Self:
        """A signal of any length as each column's range, so that no peak is lost."""
        starts = np.unique(np.linspace(0, len(samples), columns, endpoint=False).astype(int))
        low, high = np.fmin.reduceat(samples, starts), np.fmax.reduceat(samples, starts)
        return cls(starts / rate, low, high, pale=False)

    def draw(self, frame: Frame) -> Element:
        runs = _runs(frame.across(self.x), frame.down(self.low), frame.down(self.high))
        path = "".join(
            f"M{_points(x, high)} {_points(x[::-1], low[::-1])}z" for x, low, high in runs
        )
        return tag("path", d=path, class_=f"band {self.tone}{' pale' if self.pale else ''}")


@dataclass(frozen=True)
class Bars:
    """From the foot of the chart. Any value above zero shows, however small."""

    x: Float64
    y: Float64
    tone: Tone = "main"
    name: str = ""
    pixels: float = 2

    def draw(self, frame: Frame) -> Element:
        foot, shown = frame.height - _BOTTOM, self.y > 0
        tops = np.minimum(frame.down(self.y[shown]), foot - 2)
        bars = zip(frame.across(self.x[shown]), tops, strict=True)
        path = "".join(f"M{x:.1f} {foot}V{top:.1f}" for x, top in bars)
        return tag("path", d=path, stroke_width=self.pixels, class_=self.tone)


@dataclass(frozen=True)
class Marks:
    """Dashed upright lines."""

    x: Float64
    tone: Tone = "bad"
    name: str = ""

    def draw(self, frame: Frame) -> Element:
        columns = np.unique(frame.across(self.x).round())
        path = "".join(f"M{x:g} {_TOP}V{frame.height - _BOTTOM}" for x in columns)
        return tag("path", d=path, class_=f"mark {self.tone}")


def chart(
    title: str, x: Axis, y: Axis, layers: Sequence[Overlay], *, width: int = 360, height: int = 130
) -> Element:
    """Later layers lie on top. The chart is scaled to the width of whatever holds it."""
    frame = Frame(x, y, width, height)
    drawn = [(layer, layer.draw(frame)) for layer in layers]
    drawn = [(layer, shape) for layer, shape in drawn if shape.get("d") != ""]
    key = [tag("span", layer.name, class_=f"key {layer.tone}") for layer, _ in drawn if layer.name]
    picture = tag(
        "svg",
        *_axes(frame),
        *(shape for _, shape in drawn),
        viewBox=f"0 0 {width} {height + (14 if x.label else 0)}",
        role="img",
        aria_label=title,
    )
    caption = f"{title} ({y.label})" if y.label else title
    return tag("figure", tag("figcaption", caption, *key), picture)


def _axes(frame: Frame) -> Iterator[Element]:
    foot, right = frame.height - _BOTTOM, frame.width - _RIGHT
    rules = ""
    for value, label in frame.y.ticks:
        y = float(frame.down(np.array(value)))
        rules += f"M{_LEFT} {y:.1f}H{right}"
        yield tag("text", label, x=_LEFT - 6, y=y + 4, text_anchor="end")
    free_from = 0.0
    for value, label in frame.x.ticks:
        x, half = float(frame.across(np.array(value))), len(label) * _CHARACTER / 2
        centre = min(x, frame.width - half)
        if centre - half >= free_from:  # a label that would touch its neighbour is left out
            free_from = centre + half + _CHARACTER
            rules += f"M{x:.1f} {_TOP}V{foot + 4}"
            yield tag("text", label, x=centre, y=foot + 15, text_anchor="middle")
    if frame.x.label:
        yield tag("text", frame.x.label, x=(_LEFT + right) / 2, y=foot + 30, text_anchor="middle")
    yield tag("path", d=rules, class_="rule")


def _runs(*columns: Float64) -> Iterator[Float64]:
    """The stretches in which every column is finite, each as an array (columns, n)."""
    stacked = np.stack(columns)
    edges = np.flatnonzero(np.diff(np.isfinite(stacked).all(axis=0), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        yield stacked[:, start:stop]


def _points(x: Float64, y: Float64) -> str:
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))
