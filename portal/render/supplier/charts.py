"""Charts of suppliers' scores and defect rates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from portal.model.config.policy import Scoring
from portal.render.kit.charts import Axis, Chart, Plot, axis, categories
from portal.render.kit.formats import number, shortened
from portal.score.results.statement import Statement, TrendPoint

SCORE_KEY = (
    ("series", "circle", "score"),
    ("bad", "square", "with a cap on the grade"),
    ("centre", "dotted", "where a grade starts"),
)
PPM_KEY = (("series", "circle", "found"), ("muted", "triangle", "at most (95%)"))
PROVISIONAL_KEY = (("pale", "square", "provisional"),)

_MAX_NAME_LENGTH = 24


def score_trend(points: Sequence[TrendPoint], scoring: Scoring) -> Chart:
    ratings = [point.figures.rating for point in points]
    lowest = min([60, *(rating.score for rating in ratings if rating.score is not None)])
    y = axis([lowest, 100], ticks=4)
    plot = Plot("Score in each period", categories([point.period for point in points], max_labels=5), y, height=140)
    for name, floor in scoring.bands.items():
        if floor > y.low:
            plot.level(floor, name, "centre")
    places = range(len(points))
    plot.line(places, [rating.score for rating in ratings], "muted")
    plot.dots(places, [None if rating.caps else rating.score for rating in ratings], size=2.6)
    plot.dots(places, [rating.score if rating.caps else None for rating in ratings], "bad", "square", 2.8)
    return plot.chart()


def ppm_trend(points: Sequence[TrendPoint]) -> Chart:
    shares = [point.figures.scored_quality for point in points]
    y = axis([share.ppm_upper for share in shares], zero=True, ticks=4, text=number)
    x = categories([point.period for point in points], max_labels=5)
    plot = Plot("Nonconforming PPM in each period, with its upper bound", x, y, height=140)
    plot.segments(((at, s.ppm or 0, at, s.ppm_upper) for at, s in enumerate(shares) if s.ppm_upper), "muted")
    plot.dots(range(len(points)), [share.ppm_upper for share in shares], "muted", "triangle", 2.2)
    plot.dots(range(len(points)), [share.ppm for share in shares], size=2.6)
    return plot.chart()


def score_bars(statements: Sequence[Statement], names: Mapping[str, str]) -> Chart:
    ratings = [statement.figures.rating for statement in statements]
    x = Axis(0, 140, tuple((at, str(at)) for at in range(0, 101, 25)))
    plot = _by_supplier("Score of each supplier", x, [names[statement.supplier] for statement in statements])
    for at, rating in enumerate(ratings):
        plot.boxes([(0, -at - 0.3, rating.score or 0, -at + 0.3)], "pale" if rating.provisional else "series")
        text = f"{number(rating.score, 1)} {rating.grade}"
        plot.label(plot.at_x(rating.score or 0) + 4, plot.at_y(-at) + 3.4, text, "start", "second")
    drawn = plot.chart()
    return replace(drawn, marks=tuple(mark for mark in drawn.marks if mark.ink != "grid"))


def ppm_ranges(statements: Sequence[Statement], names: Mapping[str, str]) -> Chart:
    shares = [statement.figures.scored_quality for statement in statements]
    x = axis([share.ppm_upper for share in shares], zero=True, ticks=3, text=_thousands)
    description = "Nonconforming PPM of each supplier, with its upper bound"
    plot = _by_supplier(description, x, [names[statement.supplier] for statement in statements])
    places = [-at for at in range(len(shares))]
    plot.segments(((s.ppm or 0, -at, s.ppm_upper, -at) for at, s in enumerate(shares) if s.ppm_upper), "muted")
    plot.dots([share.ppm_upper for share in shares], places, "muted", "triangle", 2.6)
    plot.dots([share.ppm for share in shares], places, size=3)
    return plot.chart()


def _thousands(ppm: float) -> str:
    """Short, as the suppliers' names leave the axis half of the chart."""
    if ppm >= 1000:
        return f"{ppm / 1000:,g}k"
    return number(ppm)


def _by_supplier(description: str, x: Axis, names: Sequence[str]) -> Plot:
    short = (shortened(name, _MAX_NAME_LENGTH) for name in names)
    rows = Axis(0.5 - len(names), 0.5, tuple((-at, name) for at, name in enumerate(short)))
    return Plot(description, x, rows, height=32 + 20 * len(names))
