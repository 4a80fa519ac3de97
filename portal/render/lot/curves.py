"""A characteristic that the spec gives as a curve: the lot's readings at each point, between the limits."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.model.config.spec import Curve
from portal.model.statuses import Status
from portal.model.text.capitals import sentence
from portal.model.text.numbers import figure
from portal.model.units import pretty
from portal.render.kit.charts import Chart, Plot, axis
from portal.render.lot.readings import Readings


def curve_chart(readings: Readings, name: str, curve: Curve) -> Chart:
    """The median as a line, each point's lowest to highest reading as a bar, and each failure as a square."""
    label = readings.view.label(name)
    characteristic = readings.characteristics[name]
    points = sorted(curve.points, key=lambda point: point.at)
    places = [point.at for point in points]
    lows = [point.min for point in points]
    highs = [point.max for point in points]
    at = {curve.name_of(point): point.at for point in points}
    place_of_row = col("location").replace_strict(at, default=None, return_dtype=pl.Float64)
    spread = readings.by_location.filter(characteristic=name).with_columns(at=place_of_row).drop_nulls("at").sort("at")
    failures = readings.judged.filter(characteristic=name, status=Status.FAIL)
    failures = failures.with_columns(at=place_of_row).drop_nulls(["at", "value"])

    over = curve.over.replace("_", " ")
    x = axis(places, _with_unit(over, curve.unit))
    values = [*lows, *highs, *spread["lowest"], *spread["highest"]]
    y = axis(values, _with_unit(label, characteristic.unit), log=characteristic.scale == "log")
    description = (
        f"{sentence(label)} over {over}, at {', '.join(figure(place, 12) for place in places)}, with its limits"
    )
    plot = Plot(description, x, y, height=200)
    half_width = 0.025 * (x.high - x.low)
    for limits in (lows, highs):
        plot.line(places, limits, "limit")
        ends = ((place, limit) for place, limit in zip(places, limits, strict=True) if limit is not None)
        plot.segments(((place - half_width, limit, place + half_width, limit) for place, limit in ends), "limit")
    plot.line(spread["at"], spread["median"])
    bars = spread.select("at", "lowest", "highest").rows()
    plot.boxes((place - half_width / 3, lowest, place + half_width / 3, highest) for place, lowest, highest in bars)
    plot.dots(spread["at"], spread["median"], size=2.2)
    plot.dots(failures["at"], failures["value"], "bad", "square", 2.6)
    return plot.chart()


def _with_unit(name: str, unit: str | None) -> str:
    return ", ".join(filter(None, (sentence(name), pretty(unit))))
