"""Judges each reading by itself: its value, the conditions of its test and its limits."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl
from polars import col

from portal.conform import cleanliness
from portal.conform.columns import converted
from portal.conform.limits import TOLERANCE, among, limit, margin, within
from portal.model import tables
from portal.model.numbers import figure
from portal.model.spec import PARTICLE_COLUMNS, Characteristic, Condition, Spec

_RECORD = ["file", "record"]


def judged_readings(readings: pl.DataFrame, records: pl.DataFrame, spec: Spec) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each characteristic's ATTEMPTS, not yet in order."""
    facts = records.select(*_RECORD, "lot", "serial", "source", "location", "tested_at", "result", "station")
    for name, characteristic in spec.characteristics.items():
        cells = _cells(name, characteristic, readings).join(facts, on=_RECORD, maintain_order="left")
        yield name, _judged(cells.with_columns(characteristic=pl.lit(name)), characteristic, readings)


def _cells(name: str, characteristic: Characteristic, readings: pl.DataFrame) -> pl.DataFrame:
    """The characteristic's cells with `value` in the spec's unit, or with `word` and `holds`."""
    cells, trusted = readings.filter(name=name), col("flaw").is_null()
    if characteristic.iso4406:
        counts = readings.filter(col("name").is_in(PARTICLE_COLUMNS))
        both = [
            cleanliness.from_codes(cells, characteristic.iso4406),
            cleanliness.from_counts(counts, characteristic.iso4406),
        ]
        return pl.concat(both, how="diagonal_relaxed")
    if characteristic.unit:
        return converted(cells, characteristic.unit).with_columns(
            value=pl.when(trusted).then("value"),
            flaw=col("flaw").fill_null(pl.when(col("value").is_null()).then(pl.lit("not a number"))),
        )
    allowed = (characteristic.equals,) if characteristic.equals else characteristic.one_of
    holds = among(cells["text"], allowed, lists=bool(characteristic.one_of)) if allowed else pl.lit(True)
    return cells.with_columns(
        word=pl.when(trusted).then(col("text").str.strip_chars()),
        holds=pl.when(trusted).then(holds),
        value=limit(None),
        bound=pl.lit(None, pl.String),
    )


def _judged(cells: pl.DataFrame, characteristic: Characteristic, readings: pl.DataFrame) -> pl.DataFrame:
    cells = cells.with_columns(unmet=pl.lit(None, pl.String))
    for name, condition in characteristic.conditions.items():
        cells = _under(cells, name, condition, readings.filter(name=name))
    if characteristic.unit:
        cells = _with_limits(cells, characteristic).with_columns(holds=within(col("min"), col("max")))
    flawed, unmet, holds = col("flaw").is_not_null(), col("unmet").is_not_null(), col("holds")
    cells = cells.with_columns(
        why=pl.when(flawed)
        .then(pl.lit("unreadable"))
        .when(unmet)
        .then(pl.lit("not-comparable"))
        .when(holds.is_null())
        .then(pl.lit("open-bound")),
        detail=pl.when(flawed)
        .then(pl.format("“{}”: {}", col("text").fill_null(""), "flaw"))
        .when(unmet)
        .then("unmet")
        .when(holds.is_null())
        .then(pl.format("“{}” leaves open whether the limit is met", "text")),
        value=pl.when(~unmet).then("value"),
        stated_unit="unit",
    )
    status = pl.when(col("why").is_not_null()).then(pl.lit("incomplete")).when(holds).then(pl.lit("pass"))
    cells = tables.shaped(cells.with_columns(status=status.otherwise(pl.lit("fail"))), tables.ATTEMPTS)
    close = margin() < (characteristic.guard_band or 0) * (1 - TOLERANCE)
    marginal = bool(characteristic.guard_band) & (col("status") == "pass") & col("bound").is_null() & close
    return cells.with_columns(marginal=marginal.fill_null(False))


def _under(cells: pl.DataFrame, name: str, condition: Condition, stated: pl.DataFrame) -> pl.DataFrame:
    """Notes in `unmet` where the condition does not hold, and scales `value` to its nominal."""
    scale = pl.lit(1.0)
    if condition.unit:
        stated = converted(stated, condition.unit)
        met = within(limit(condition.min), limit(condition.max))
        if condition.nominal:
            met &= col("bound").is_null() & (col("value") > 0)
            scale = (condition.nominal / col("value")) ** (condition.exponent or 0)
    else:
        met = among(stated["text"], [condition.requirement])
    # A cell that spells its own unit is not given it twice.
    unit = pl.when(~col("text").str.contains(r"[^\d\s.,eE+<>=≤≥-]")).then("unit")
    stated = stated.select(
        *_RECORD,
        met=(met & col("flaw").is_null()).fill_null(False),
        scale=scale,
        shown=pl.concat_str("text", unit, separator=" ", ignore_nulls=True),
    )
    label = name.replace("_", " ")
    asked = condition.requirement if condition.limited or condition.equals else f"near {figure(condition.nominal or 0)}"
    unmet = (
        pl.when(col("met").is_null())
        .then(pl.lit(f"the {label} of this test is not stated"))
        .when(~col("met"))
        .then(pl.concat_str(pl.lit(f"the {label} was "), "shown", pl.lit(f"; the spec asks for {asked}")))
    )
    return (
        cells.join(stated.sort("met").unique(_RECORD, keep="first"), on=_RECORD, how="left", maintain_order="left")
        .with_columns(col("unmet").fill_null(unmet), col("value") * pl.when("met").then("scale").otherwise(1.0))
        .drop("met", "scale", "shown")
    )


def _with_limits(cells: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    if not characteristic.at:
        return cells.with_columns(min=limit(characteristic.min), max=limit(characteristic.max))
    ranges = {location: characteristic.limits_at(location) for location in cells["location"].drop_nulls().unique()}
    limits = pl.DataFrame(
        [(location, span.min, span.max) for location, span in ranges.items()],
        schema={"location": pl.String, "min": pl.Float64, "max": pl.Float64},
        orient="row",
    )
    unmet = (
        pl.when(col("location").is_null())
        .then(pl.lit("its limit depends on the location, which is not stated"))
        .when(col("min").is_null(), col("max").is_null())
        .then(pl.format("the spec has no limit for location {}", "location"))
    )
    return cells.join(limits, on="location", how="left", maintain_order="left").with_columns(
        col("unmet").fill_null(unmet)
    )
