"""Finds numbers that look like readings but are not: error codes, values in the wrong unit, and copied ratings.

Each such cell gets a `flaw`, which makes it unreadable.
"""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl
from polars import col

from portal.conform.limits import ROUNDING_TOLERANCE
from portal.model.config.dialect import Dialect
from portal.model.config.spec import Characteristic
from portal.model.text.name_keys import header_key
from portal.model.units import conversion, converts, pretty

# SCPI instruments answer 9.9E37 for an overload and 9.91E37 for "not a number".
IS_OVERLOAD = col("value").abs() >= 1e30
# Other testers write all nines, or the largest number that fits in a register.
_FULL_SCALE = r"^[+-]?(?:9{3,}(?:[.,]9*0*)?|32767|32768|65535|2147483647|2147483648|4294967295)$"
_MIN_CODE_FACTOR = 10  # times the limit; closer than this, 999 may be a real reading

# Millimetres under a header that says micrometres are about a thousandth of the limit. These are shares of it.
_MAX_MEDIAN_SHARE = 1 / 200
_MAX_LARGEST_SHARE = 1 / 10
_MIN_DEVIATIONS = 3  # one deviation from nominal may be tiny by chance
_COLUMN = ["file", "sheet", "supplier", "lot", "unit"]


def limits_of(characteristic: Characteristic) -> list[float]:
    ranges = (characteristic, *characteristic.at)
    return [limit for span in ranges for limit in (span.min, span.max) if limit is not None]


def flag_error_codes(cells: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    """Flags overload codes and impossible negative numbers. `value` is in the spec's unit, `written` in the file's."""
    limits = limits_of(characteristic)
    is_code = IS_OVERLOAD
    if size := max(map(abs, limits), default=0):
        is_code |= col("text").str.contains(_FULL_SCALE) & (col("value").abs() > _MIN_CODE_FACTOR * size)
    cells = _with_flaw(cells, is_code, pl.lit("an instrument's code for overload or error, not a reading"))
    if any(limit < 0 for limit in limits):
        return cells
    fix = "Ask for the measured value. If it can be below zero, give the spec a `min` below zero."
    return _with_flaw(
        cells, (col("value") < 0) & (col("written") < 0), pl.lit("below zero, so not a reading"), pl.lit(fix)
    )


def flag_wrong_units(
    cells: pl.DataFrame, name: str, characteristic: Characteristic, dialects: Mapping[str, Dialect]
) -> pl.DataFrame:
    """Flags lengths that are a thousand times too small.

    If the profile gives their unit, they are converted instead.
    """
    limits = limits_of(characteristic)
    size = max(map(abs, limits), default=0)
    if not size or not _is_length(characteristic.unit or ""):
        return cells
    length = pl.when(col("flaw").is_null(), col("bound").is_null(), col("value") != 0).then(col("value").abs())
    if not cells.select((length < size * _MAX_MEDIAN_SHARE).any()).item():
        return cells
    min_count = _MIN_DEVIATIONS if min(limits) < 0 else 1
    enough = length.count() >= min_count
    tiny = (length.median() < size * _MAX_MEDIAN_SHARE) & (length.max() < size * _MAX_LARGEST_SHARE) & enough
    cells = cells.with_columns(wrong_unit=tiny.over(_COLUMN).fill_null(False))
    for file, header in cells.filter("wrong_unit").select("file", "characteristic").unique().iter_rows():
        if unit := _profile_unit(dialects.get(file, Dialect()), name, header):
            cells = _reread_in_unit(cells, col("wrong_unit") & (col("file") == file), unit, characteristic)
    flaw = pl.format("about a thousandth of the limit, so the unit may not be {}", "unit")
    fix = (
        f'Write {name} = "<unit>" under [units] in the profile, with the true unit of these numbers, '
        f"such as mm or {pretty(characteristic.unit)}."
    )
    return _with_flaw(cells, col("wrong_unit"), flaw, pl.lit(fix))


def is_next_to_nothing(characteristic: Characteristic) -> pl.Expr:
    """What a tester writes when it measured nothing, or a length in mm among others in µm. Neither clears a failure."""
    limits = limits_of(characteristic)
    least = 0.0
    if limits and min(limits) >= 0 and _is_length(characteristic.unit or ""):
        least = max(limits) * _MAX_MEDIAN_SHARE
    return (col("value").abs() <= least) & col("bound").is_null() & (characteristic.unit != "count")


def _is_length(unit: str) -> bool:
    # The usual units are recognised without Pint, which takes a second to start.
    if unit in ("um", "µm", "mm"):
        return True
    return unit.isalpha() and unit not in ("count", "bar", "kPa", "Pa") and converts(unit, "m")


def _profile_unit(dialect: Dialect, name: str, header: str) -> str | None:
    keys = (header_key(name), header_key(header))
    units = (unit for column, unit in dialect.units.items() if header_key(column) in keys and converts(unit, "m"))
    return next(units, None)


def _reread_in_unit(cells: pl.DataFrame, selected: pl.Expr, unit: str, characteristic: Characteristic) -> pl.DataFrame:
    scale, _ = conversion(unit, characteristic.unit or "")
    return cells.with_columns(
        value=pl.when(selected).then(col("written") * scale).otherwise("value"),
        unit=pl.when(selected).then(pl.lit(unit)).otherwise("unit"),
        wrong_unit=col("wrong_unit") & ~selected,
    )


def flag_ratings(cells: pl.DataFrame, name: str, characteristic: Characteristic) -> pl.DataFrame:
    """A number outside the table may be the part's rating, and not a measurement.

    It can fail a lot. It cannot pass a critical characteristic, and it cannot pass if it equals a limit.
    """
    if not cells["outside"].any():
        return cells
    on_limit = [(col("value") - limit).abs() <= ROUNDING_TOLERANCE * abs(limit) for limit in limits_of(characteristic)]
    rating = col("outside") & col("passes") & pl.any_horizontal(pl.lit(characteristic.critical), *on_limit)
    cells = cells.with_columns(rating=rating.fill_null(False))
    measured = (~col("rating") & ~col("superseded")).any().over("supplier", "lot", "source")
    cells = cells.filter(~col("rating") | ~measured)
    flaw = pl.lit("stated outside the table, where it may be a rating or a limit")
    fix = pl.format(
        'Ask for the test record. If this is the measured value, write {} = "{}" under [columns] in the profile.',
        pl.lit(name),
        "characteristic",
    )
    return _with_flaw(cells, col("rating"), flaw, fix)


def _with_flaw(cells: pl.DataFrame, selected: pl.Expr, flaw: pl.Expr, fix: pl.Expr | None = None) -> pl.DataFrame:
    selected = (selected & col("flaw").is_null()).fill_null(False)
    if not cells.select(selected.any()).item():  # the usual case, in which no column need be copied
        return cells
    return cells.with_columns(
        flaw=pl.when(selected).then(flaw).otherwise("flaw"),
        fix=pl.when(selected).then(fix).otherwise("fix"),
        value=pl.when(~selected).then("value"),
    )
