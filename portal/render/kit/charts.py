"""Chart geometry. A Plot turns data into a Chart, which the `svg` macro of kit/charts.html.j2 draws.

Each series is one path, since every element makes a PDF slower. Marks differ in shape and dash as well as in colour.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from portal.model.text.numbers import figure

Value = float | None
TwoPoints = tuple[float, float, float, float]  # x0, y0, x1, y1
Ink = Literal["series", "second", "muted", "pale", "good", "warn", "bad", "limit", "centre", "grid", "axis"]
Shape = Literal["circle", "square", "triangle", "diamond"]
Align = Literal["start", "middle", "end"]

HALF = 340  # the width of a chart that shares its line with another
FULL = 700
LETTER_WIDTH = 6.3

_SHAPES = {
    "circle": "h.01",
    "square": "m-{r} -{r}h{d}v{d}h-{d}z",
    "triangle": "m0 -{r}l{r} {d}h-{d}z",
    "diamond": "m0 -{r}l{r} {r}l-{r} {r}l-{r} -{r}z",
}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] = ()
    label: str = ""
    log: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1. What is off the axis is drawn at its end."""
        at = min(max(value, self.low), self.high)
        if self.log:
            return (math.log10(at) - math.log10(self.low)) / (math.log10(self.high) - math.log10(self.low))
        return (at - self.low) / (self.high - self.low)


def axis(
    values: Iterable[Value],
    label: str = "",
    *,
    log: bool = False,
    zero: bool = False,
    ticks: int = 5,
    text: Callable[[float], str] = lambda value: figure(value, 8),
) -> Axis:
    """An axis that holds all the values, with about `ticks` round ones. Pass the limits among the values."""
    known = [v for v in values if v is not None and math.isfinite(v) and (v > 0 or not log)]
    low = min(known, default=1.0)
    high = max(known, default=1.0)
    if log:
        first = math.floor(math.log10(low) - 0.02)
        last = math.ceil(math.log10(high) + 0.02)
        decades = range(first, last + 1, math.ceil((last - first) / ticks))
        return Axis(10.0**first, 10.0**last, tuple((10.0**d, text(10.0**d)) for d in decades), label, log=True)
    if zero:
        low = min(low, 0)
        high = max(high, 0)
    room = 0.06 * (high - low)
    if high - low <= 1e-9 * abs(high):  # all values are the same
        room = 0.1 * abs(high) or 1
    is_never_negative = low >= 0
    low -= room
    if is_never_negative:
        low = max(low, 0)
    high += room
    step = round_step((high - low) / ticks)
    marks = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
    return Axis(low, high, tuple((mark, text(mark)) for mark in marks), label)


def categories(names: Sequence[str], label: str = "", *, max_labels: int = 12) -> Axis:
    """An axis on which the n-th name lies at n, from 0. At most `max_labels` of them are printed."""
    every = math.ceil(len(names) / max_labels) or 1
    return Axis(-0.5, max(len(names), 1) - 0.5, tuple(enumerate(names))[::every], label)


def round_step(rough: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(rough))
    return power * next(step for step, below in ((1, 1.5), (2, 3.2), (5, 7.5), (10, math.inf)) if rough / power < below)


@dataclass(frozen=True)
class Mark:
    path: str
    ink: Ink
    filled: bool
    dot: float = 0
    """The diameter of round dots, which are strokes of no length: arcs take a PDF several times as long."""


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    align: Align = "middle"
    ink: Ink = "axis"


@dataclass(frozen=True)
class Chart:
    description: str
    """What it shows, for those who cannot see it."""
    width: int
    height: int
    marks: tuple[Mark, ...]
    labels: tuple[Label, ...]


class Plot:
    """Draws in the order of the calls, in the axes' own units. A point with a None in it is left out."""

    def __init__(self, description: str, x: Axis, y: Axis, *, width: int = HALF, height: int = 160) -> None:
        self.x = x
        self.y = y
        self._chart = Chart(description, width, height, (), ())
        self._marks: list[Mark] = []
        self._labels: list[Label] = []
        self.left = 8 + LETTER_WIDTH * max((len(text) for _, text in y.ticks), default=0)
        self.right = width - 10.0
        self.top = 20.0 if y.label else 14.0
        self.bottom = height - 3.0
        if x.ticks:
            self.bottom -= 12
        if x.label:
            self.bottom -= 13
        self._frame()

    def at_x(self, value: float) -> float:
        return round(self.left + self.x.share(value) * (self.right - self.left), 1)

    def at_y(self, value: float) -> float:
        return round(self.bottom - self.y.share(value) * (self.bottom - self.top), 1)

    def line(self, xs: Iterable[Value], ys: Iterable[Value], ink: Ink = "series") -> None:
        if points := self._points(xs, ys):
            self.path("M" + "L".join(points), ink)

    def dots(
        self, xs: Iterable[Value], ys: Iterable[Value], ink: Ink = "series", shape: Shape = "circle", size: float = 2
    ) -> None:
        outline = _SHAPES[shape].format(r=size, d=2 * size)
        if path := "".join(f"M{point}{outline}" for point in dict.fromkeys(self._points(xs, ys))):
            self._marks.append(Mark(path, ink, filled=True, dot=2 * size if shape == "circle" else 0))

    def boxes(self, corners: Iterable[TwoPoints], ink: Ink = "series") -> None:
        """Rectangles, each (x0, y0, x1, y1): bars either way, bands, cells of a heat map."""
        placed = map(self._placed, corners)
        self.path("".join(f"M{x0} {y0}H{x1}V{y1}H{x0}z" for x0, y0, x1, y1 in placed), ink, filled=True)

    def segments(self, ends: Iterable[TwoPoints], ink: Ink = "series") -> None:
        """Strokes, each (x0, y0, x1, y1): intervals, stepped limits."""
        placed = map(self._placed, ends)
        self.path("".join(f"M{x0} {y0}L{x1} {y1}" for x0, y0, x1, y1 in placed), ink)

    def level(self, y: Value, text: str = "", ink: Ink = "limit") -> None:
        """A line across the plot."""
        if y is not None:
            self.segments([(self.x.low, y, self.x.high, y)], ink)
            self.label(self.right, self.at_y(y) - 3, text, "end", ink)

    def upright(self, x: Value, text: str = "", ink: Ink = "limit") -> None:
        """A line up the plot."""
        if x is not None:
            self.segments([(x, self.y.low, x, self.y.high)], ink)
            self.label(self.at_x(x), self.top - 3, text, "middle", ink)

    def path(self, path: str, ink: Ink, *, filled: bool = False) -> None:
        """Any SVG path, in the chart's own coordinates."""
        if path:
            self._marks.append(Mark(path, ink, filled))

    def label(self, x: float, y: float, text: str, align: Align = "middle", ink: Ink = "axis") -> None:
        """Text at the chart's own coordinates, moved in where it would overhang."""
        if align == "middle":
            half = LETTER_WIDTH * len(text) / 2
            x = min(max(x, half), self._chart.width - half)
        if text:
            self._labels.append(Label(round(x, 1), round(y, 1), text, align, ink))

    def chart(self) -> Chart:
        return replace(self._chart, marks=tuple(self._marks), labels=tuple(self._labels))

    def _placed(self, ends: TwoPoints) -> TwoPoints:
        x0, y0, x1, y1 = ends
        return self.at_x(x0), self.at_y(y0), self.at_x(x1), self.at_y(y1)

    def _points(self, xs: Iterable[Value], ys: Iterable[Value]) -> list[str]:
        pairs = zip(xs, ys, strict=True)
        return [f"{self.at_x(x)} {self.at_y(y)}" for x, y in pairs if x is not None and y is not None]

    def _frame(self) -> None:
        self.segments(((self.x.low, at, self.x.high, at) for at, _ in self.y.ticks), "grid")
        ticks = "".join(f"M{self.at_x(at)} {self.bottom}v3" for at, _ in self.x.ticks)
        self.path(f"M{self.left:.1f} {self.bottom}H{self.right}{ticks}", "axis")
        for at, text in self.x.ticks:
            self.label(self.at_x(at), self.bottom + 13, text)
        for at, text in self.y.ticks:
            self.label(self.left - 4, self.at_y(at) + 3.4, text, "end")
        self.label((self.left + self.right) / 2, self._chart.height - 3, self.x.label)
        self.label(0, 10, self.y.label, "start")
