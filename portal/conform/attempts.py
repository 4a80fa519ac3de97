"""Judges each reading by itself: its value, the conditions of its test and its limits."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl
from polars import col

from portal.conform import cleanliness, no_reading
from portal.conform.columns import in_unit
from portal.conform.curves import at_curve_points, conditions_from_headers
from portal.conform.limits import ROUNDING_TOLERANCE, is_allowed_word, limit, margin, within
from portal.conform.order import condition_column
from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.spec import PARTICLE_COLUMNS, Characteristic, Condition
from portal.model.evidence import NOT_RUN
from portal.model.frames import with_looked_up
from portal.model.statuses import Per, RecordSource, Status, WhyIncomplete
from portal.model.tables import RECORD
from portal.model.text.numbers import figure
from portal.model.text.verdict_words import StatedResult, result_of_word
from portal.model.units import unit_meant

_ORDER_COLUMNS = ("point", "member", "stated_attempt", "rest_of_day", "in_future", "in_order")
_RECORD_COLUMNS = (
    "lot",
    "serial",
    "source",
    "location",
    "tested_at",
    "result",
    "station",
    "sample",
    "unnamed",
    *_ORDER_COLUMNS,
)
_WORD_OR_LIMITS = ("word", "min", "max")  # a characteristic has either a word or limits
_SET_LATER = ("marginal", "attempt", "deciding")
_NO_SERIAL_FIX = 'Have its serial filled in. If the row is not a plate, write ignore = ["{}, row {}"] in the profile.'


def judged_readings(
    name: str,
    characteristic: Characteristic,
    readings: pl.DataFrame,
    records: pl.DataFrame,
    dialects: Mapping[str, Dialect],
) -> pl.DataFrame:
    """One characteristic's ATTEMPTS, with the extra columns that `in_order` needs."""
    readings = readings.filter(col("flaw").ne_missing(NOT_RUN))
    cells = _cells_of(name, characteristic, readings)
    cells = with_looked_up(cells, records.select(*RECORD, *_RECORD_COLUMNS), RECORD)
    cells = cells.with_columns(fix=pl.lit(None, pl.String))
    if characteristic.curve:
        cells = at_curve_points(cells, characteristic.curve, readings)
    if characteristic.unit:
        cells = no_reading.flag_error_codes(cells, characteristic)
        cells = no_reading.flag_wrong_units(cells, name, characteristic, dialects)
    return _with_status(cells, name, characteristic, readings)


def _cells_of(name: str, characteristic: Characteristic, readings: pl.DataFrame) -> pl.DataFrame:
    """The characteristic's cells, with `value` in the spec's unit, or with `word` and whether it `passes`."""
    cells = readings.filter(name=name)
    trusted = col("flaw").is_null()
    if characteristic.iso4406:
        counts = readings.filter(col("name").is_in(PARTICLE_COLUMNS))
        both = [
            cleanliness.from_codes(cells, characteristic.iso4406),
            cleanliness.from_counts(counts, characteristic.iso4406),
        ]
        return pl.concat(both, how="diagonal_relaxed")
    if characteristic.unit:
        unit = unit_meant(characteristic.unit, no_reading.limits_of(characteristic))
        return in_unit(cells.with_columns(written="value"), unit).with_columns(
            value=pl.when(trusted).then("value"),
            flaw=col("flaw").fill_null(pl.when(col("value").is_null()).then(pl.lit("not a number"))),
        )
    passes = _word_passes(cells["text"], characteristic)
    return cells.with_columns(
        word=pl.when(trusted).then(col("text").str.strip_chars()),
        passes=pl.when(trusted).then(passes),
        flaw=col("flaw").fill_null(pl.when(passes.is_null()).then(pl.lit("not a word for pass or fail"))),
        value=limit(None),
        bound=pl.lit(None, pl.String),
    )


def _word_passes(texts: pl.Series, characteristic: Characteristic) -> pl.Expr:
    """Null if the spec asks for a word such as PASS, and the cell says neither pass nor fail."""
    if characteristic.one_of:
        return is_allowed_word(texts, characteristic.one_of, lists=True)
    if not characteristic.equals:
        return pl.lit(True)
    is_required_word = is_allowed_word(texts, [characteristic.equals])
    if result_of_word(characteristic.equals) != StatedResult.PASS:
        return is_required_word
    results = {text: result_of_word(text) for text in texts.drop_nulls().unique()}
    pass_words = [text for text, result in results.items() if result == StatedResult.PASS]
    fail_words = [text for text, result in results.items() if result == StatedResult.FAIL]
    is_pass = is_required_word | col("text").is_in(pass_words)
    return pl.when(is_pass).then(True).when(col("text").is_in(fail_words)).then(False)


def _with_status(
    cells: pl.DataFrame, name: str, characteristic: Characteristic, readings: pl.DataFrame
) -> pl.DataFrame:
    """Adds each cell's `status`, and for an incomplete one the reason.

    `unmet` says which test condition was not met. `other_test` marks a reading that was taken under other conditions
    and shows no failure under the spec's.
    """
    cells = cells.with_columns(unmet=pl.lit(None, pl.String), other_point=False)
    for column, condition in characteristic.conditions.items():
        stated = readings.filter(name=column)
        if condition.is_test_point:
            cells, stated = conditions_from_headers(cells, condition.unit or "", stated)
        cells = _with_condition(cells, column, condition, stated)
    if characteristic.unit:
        cells = _with_limits(cells, characteristic).with_columns(passes=within(col("min"), col("max")))
        cells = no_reading.flag_ratings(cells, name, characteristic)
    flawed = col("flaw").is_not_null()
    unmet = col("unmet").is_not_null()
    passes = col("passes")
    cells = cells.with_columns(
        why=pl.when(flawed)
        .then(pl.lit(WhyIncomplete.UNREADABLE))
        .when(unmet)
        .then(pl.lit(WhyIncomplete.NOT_COMPARABLE))
        .when(passes.is_null())
        .then(pl.lit(WhyIncomplete.OPEN_BOUND)),
        detail=pl.when(flawed)
        .then(pl.format("“{}”: {}", col("text").fill_null(""), "flaw"))
        .when(unmet)
        .then("unmet")
        .when(passes.is_null())
        .then(pl.format("“{}” does not show whether the limit is met", "text")),
        value=pl.when(~unmet).then("value"),
        other_test=~flawed & unmet & (passes.fill_null(False) | col("other_point")),
        stated_unit="unit",
        characteristic=pl.lit(name),
    )
    status = pl.when(col("why").is_not_null()).then(pl.lit(Status.INCOMPLETE)).when(passes).then(pl.lit(Status.PASS))
    cells = _with_fixes(cells.with_columns(status=status.otherwise(pl.lit(Status.FAIL))), characteristic)
    conditions = {condition_column(column): pl.Float64 for column in characteristic.conditions}
    order_schema = {fact: tables.RECORDS[fact] for fact in _ORDER_COLUMNS} | conditions | {"other_test": pl.Boolean}
    cells = tables.shaped(cells, {**tables.ATTEMPTS, **order_schema}, blank=(*_WORD_OR_LIMITS, *_SET_LATER))
    in_guard_band = margin() < (characteristic.guard_band or 0) * (1 - ROUNDING_TOLERANCE)
    marginal = bool(characteristic.guard_band) & (col("status") == Status.PASS) & col("bound").is_null() & in_guard_band
    return cells.with_columns(marginal=marginal.fill_null(False))


def _with_fixes(cells: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    """Gives a `fix` to each attempt that may hide a failure."""
    failed = col("status") == Status.FAIL
    unnamed = col("unnamed").fill_null(False)
    lacks_serial = unnamed | (col("serial").is_null() & (characteristic.per == Per.UNIT))
    # The factory owes any incomplete reading. An incomplete re-test by the buyer matters only if it suggests a failure.
    bound_may_fail = col("bound").is_in(_bounds_towards_a_limit(characteristic))
    suggests_failure = ~col("passes").fill_null(~bound_may_fail) & ~col("other_test")
    suspicious_retest = (col("source") == RecordSource.BUYER) & col("why").is_not_null() & suggests_failure
    file_name = col("file").str.split("/").list.last()
    fix = (
        pl.when(lacks_serial)
        .then(pl.when(failed).then(pl.format(_NO_SERIAL_FIX, file_name, "row")))
        .when(col("why") == WhyIncomplete.UNREADABLE)
        .then(col("fix").fill_null("Have the measured value entered, or a dated retest sent."))
        .when(suspicious_retest)
        .then(pl.lit("Test the plate again as the spec asks."))
    )
    fails_without_serial = lacks_serial & failed
    detail = pl.format("“{}” fails, but its row names no plate", "text")
    return cells.filter(~unnamed | failed).with_columns(
        fix=fix,
        status=pl.when(fails_without_serial).then(pl.lit(Status.INCOMPLETE)).otherwise("status"),
        why=pl.when(fails_without_serial).then(pl.lit(WhyIncomplete.UNREADABLE)).otherwise("why"),
        detail=pl.when(fails_without_serial).then(detail).otherwise("detail"),
    )


def _bounds_towards_a_limit(characteristic: Characteristic) -> list[str]:
    """The signs of the bounds that may hide a failure, such as ">" if there is a maximum."""
    signs = []
    if characteristic.max is not None:
        signs += [">", ">="]
    if characteristic.min is not None:
        signs += ["<", "<="]
    return signs


def _with_condition(cells: pl.DataFrame, name: str, condition: Condition, stated: pl.DataFrame) -> pl.DataFrame:
    """Applies one test condition: fills `unmet` where it is not met, and scales `value` to the nominal condition."""
    scale = pl.lit(1.0)
    number = limit(None)
    if condition.unit:
        stated = in_unit(stated, condition.unit)
        number = pl.when(col("flaw").is_null()).then("value")
        met = within(limit(condition.min), limit(condition.max)) & ~no_reading.IS_OVERLOAD
        if condition.scaled_to:
            met &= col("bound").is_null() & (col("value") > 0)
            scale = (condition.scaled_to / col("value")) ** (condition.exponent or 0)
    else:
        met = is_allowed_word(stated["text"], [condition.requirement])
    # If the cell already includes its unit, do not add it again.
    unit = pl.when(~col("text").str.contains(r"[^\d\s.,eE+<>=≤≥-]")).then("unit")
    stated = stated.select(
        *RECORD,
        met=(met & col("flaw").is_null()).fill_null(False),
        scale=scale,
        number=number,
        shown=pl.concat_str("text", unit, separator=" ", ignore_nulls=True),
    )
    label = name.replace("_", " ")
    asked = condition.requirement
    if not condition.limited and not condition.equals:
        asked = f"near {figure(condition.nominal or 0)}"
    unmet = (
        pl.when(col("met").is_null())
        .then(pl.lit(f"the {label} of this test is not stated"))
        .when(~col("met"))
        .then(pl.concat_str(pl.lit(f"the {label} was "), "shown", pl.lit(f"; the spec asks for {asked}")))
    )
    # A value outside a two-sided range is another test point. A value below a minimum is just an easier test.
    has_range = condition.min is not None and condition.max is not None
    is_other_point = (has_range & ~col("met") & col("number").is_not_null()).fill_null(False)
    stated = stated.sort("met", maintain_order=True).unique(RECORD, keep="first")
    return (
        cells.join(stated, on=RECORD, how="left", maintain_order="left")
        .with_columns(col("unmet").fill_null(unmet), col("value") * pl.when("met").then("scale").otherwise(1.0))
        .with_columns(col("other_point") | is_other_point)
        .rename({"number": condition_column(name)})
        .drop("met", "scale", "shown")
    )


def _with_limits(cells: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    """Adds `min` and `max`, which may depend on the location."""
    if not characteristic.at:
        return cells.with_columns(min=limit(characteristic.min), max=limit(characteristic.max))
    ranges = {location: characteristic.limits_at(location) for location in cells["location"].drop_nulls().unique()}
    limits = pl.DataFrame(
        [(location, span.min, span.max) for location, span in ranges.items()],
        schema={"location": pl.String, "min": pl.Float64, "max": pl.Float64},
        orient="row",
    )
    depends_on = "location"
    if characteristic.curve:
        depends_on = characteristic.curve.over.replace("_", " ")
    unmet = (
        pl.when(col("location").is_null())
        .then(pl.lit(f"its limit depends on the {depends_on}, which is not stated"))
        .when(col("min").is_null(), col("max").is_null())
        .then(pl.format("the spec has no limit for {} {}", pl.lit(depends_on), "location"))
    )
    return cells.join(limits, on="location", how="left", maintain_order="left").with_columns(
        col("unmet").fill_null(unmet)
    )
