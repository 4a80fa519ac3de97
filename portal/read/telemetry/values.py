"""Turns the cells of one column into numbers in the portal's unit, and checks those numbers."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from portal.model.config.dialect import Dialect
from portal.model.config.run import INLET_RANGE_C
from portal.model.problems import Refused
from portal.model.units import conversion
from portal.read.cells.numerals import POINT_MAY_BE_THOUSANDS, decimal_problem, parse_numbers
from portal.read.codes import UNIT_UNCLEAR
from portal.read.telemetry.columns import Column
from portal.read.telemetry.headers import THROTTLE_REASONS, UNITS, unit_of
from portal.read.telemetry.samples import THROTTLE_COUNTER, THROTTLE_FLAG, Floats, Indices

# Below 1 the unit is K/W. Nothing that is cooled at all is above the upper end.
POSSIBLE_RESISTANCE = (1.0, 10_000.0)
POSSIBLE = {
    **dict.fromkeys(("gpu_temp_c", "mem_temp_c"), (1.0, 130.0)),
    **dict.fromkeys(("r_mk_per_w", "r_step_mk_per_w", "r_mem_mk_per_w"), POSSIBLE_RESISTANCE),
    "power_w": (0.0, 5000.0),
    "inlet_c": INLET_RANGE_C,
    "offset_k": (-130.0, 130.0),
    "samples": (0.0, 1e9),
}

_MAX_STOPWATCH_S = 1e8  # a `t` of three years is a time of day, or a blank code
_THERMAL_REASONS = 0x20 | 0x40
_MAX_MASK = 1 << 20  # DCGM's blank codes lie above it, and have the thermal bits set
# DCGM writes one of these, plus 0 to 3, for a 32-bit, floating and 64-bit reading that it does not have.
_DCGM_BLANKS = (2_147_483_632, 140_737_488_355_328, 9_223_372_036_854_775_792)
_DIGIT = "[0-9０-９]"


class NumberRules(NamedTuple):
    decimal: str | None
    separator: str | None
    other_cells: Callable[[Column], pl.Series]
    """Examples from the whole file, which may show a column's decimal mark."""


def number_type(name: str) -> pl.DataType | None:
    """What a column is parsed as; None for one of text."""
    if name in POSSIBLE:
        return pl.Float32()
    if name == "t" or name.startswith(THROTTLE_COUNTER):
        return pl.Float64()
    return None


def is_reading(name: str) -> bool:
    return number_type(name) is not None or name.startswith(THROTTLE_FLAG)


def column_values(cells: pl.Series, column: Column, rules: NumberRules) -> Floats:
    if column.name.startswith(THROTTLE_FLAG):
        return _throttle_flags(cells, is_mask=column.name == THROTTLE_REASONS)
    if column.name.startswith(THROTTLE_COUNTER):
        return _counts(cells)
    if column.name == "t":
        return _stopwatch_ms(cells, column, rules)
    return _numbers(cells, column, rules).to_numpy()


def _stopwatch_ms(cells: pl.Series, column: Column, rules: NumberRules) -> Floats:
    is_whole_seconds = cells.dtype == pl.Int32 and not column.unit
    seconds = (cells if is_whole_seconds else _numbers(cells, column, rules)).to_numpy()
    milliseconds: Floats = seconds * 1000.0
    if len(seconds) and not -_MAX_STOPWATCH_S < seconds.min() <= seconds.max() < _MAX_STOPWATCH_S:
        milliseconds[np.abs(milliseconds) >= _MAX_STOPWATCH_S * 1000] = np.nan
    return milliseconds if is_whole_seconds else np.rint(milliseconds)


def _counts(cells: pl.Series) -> Floats:
    """Only a counter's rise matters, so the unit in its cells does not."""
    if cells.dtype == pl.String:
        cells = cells.str.extract(r"^\s*([0-9][0-9.,]*(?:[eE]\+?[0-9]+)?)").str.replace_all(",", "", literal=True)
    counts = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.where(_is_blank_code(counts), np.nan, counts)


def _numbers(cells: pl.Series, column: Column, rules: NumberRules) -> pl.Series:
    kind = number_type(column.name) or pl.Float64()
    if cells.dtype == kind:
        return _converted(cells, column.unit, column)
    if cells.dtype != pl.String:
        return _converted(cells.cast(kind, strict=False), column.unit, column)
    texts = cells.str.strip_chars()
    numbers = _converted(_plain_numbers(texts, column, rules), column.unit, column)
    if numbers.null_count() > texts.null_count() and column.name == "power_w":  # as nvidia-smi writes it
        numbers = numbers.fill_null(_plain_numbers(texts.str.strip_suffix(" W"), column, rules))
    if numbers.null_count() == texts.null_count():
        return numbers
    others = texts.filter(numbers.is_null()).unique().drop_nulls()
    others = others.filter(others.str.contains(_DIGIT))
    if others.is_empty():
        return numbers
    known = _written_numbers(others, column, rules)
    return numbers.fill_null(texts.replace_strict(known["text"], known["value"], default=None, return_dtype=kind))


def _plain_numbers(texts: pl.Series, column: Column, rules: NumberRules) -> pl.Series:
    """Null for each cell that needs the rules for written numbers."""
    numbers = texts.cast(number_type(column.name) or pl.Float64(), strict=False)
    if rules.decimal == ",":  # a point may then separate thousands
        return numbers.set(texts.str.contains(".", literal=True).fill_null(False), None)
    if rules.separator == ";":  # 1.020 may be 1020 W, but 45.125 cannot be 45125 °C
        _, highest = POSSIBLE.get(column.name, (None, np.inf))
        is_possible = _converted(numbers * 1000, column.unit, column) <= highest
        return numbers.set((is_possible & texts.str.contains(POINT_MAY_BE_THOUSANDS)).fill_null(False), None)
    return numbers


def one_cell_per_shape(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String).str.strip_chars().drop_nulls()
    return texts.filter(texts.str.replace_all("[1-9]", "9").is_first_distinct())


def _written_numbers(texts: pl.Series, column: Column, rules: NumberRules) -> pl.DataFrame:
    """The `value` of each `text` that has a decimal comma, a thousands mark or a unit of its own."""
    found = _parsed(texts, rules)
    if found["ambiguous"].any():
        found = _parsed(pl.concat([texts, rules.other_cells(column)]), rules).head(len(texts))
    if found["ambiguous"].any():
        example = found.filter("ambiguous")["text"][0]
        raise Refused(decimal_problem(example, None, 0, column.header, "run.toml"))
    exact = found.filter(pl.col("bound").is_null())
    parts = [exact.select("text", "value").clear()]
    for (own_unit,), part in exact.partition_by("own_unit", as_dict=True).items():
        unit = unit_of(own_unit) if own_unit else column.unit
        parts.append(part.select("text", value=_converted(part["value"], unit, column)))
    return pl.concat(parts)


def _parsed(texts: pl.Series, rules: NumberRules) -> pl.DataFrame:
    cells = texts.to_frame("text").with_columns(col=0, stored=False, whole=False, numeric=True)
    return parse_numbers(cells, Dialect.model_validate({"decimal": rules.decimal}), rules.separator)


def _converted(numbers: pl.Series, unit: str | None, column: Column) -> pl.Series:
    wanted = UNITS.get(column.name)
    if not (unit and wanted) or unit == wanted:
        return numbers
    try:
        scale, offset = conversion(unit, wanted)
    except ValueError as error:
        message = f"{column.header} is in {unit}, which cannot be turned into {wanted}. Check the column and its unit."
        raise Refused(UNIT_UNCLEAR(message, column=column.header)) from error
    return numbers * scale + offset


def _throttle_flags(cells: pl.Series, *, is_mask: bool) -> Floats:
    texts = cells.cast(pl.String)
    thermal = [text for text in texts.unique().drop_nulls() if _says_thermal(text.strip().lower(), is_mask)]
    return texts.is_in(thermal).fill_null(False).to_numpy().astype(np.float32)


def _says_thermal(text: str, is_mask: bool) -> bool:
    if text in ("active", "true", "yes"):
        return True
    if re.fullmatch(r"0x[0-9a-f]{1,16}", text):
        return _has_thermal_bit(int(text, 16))
    number = re.fullmatch(r"(\d{1,6}(?:[.,]\d*)?) ?%?", text)
    if not number:
        return is_mask and bool(re.search(r"[hs]w[ _]?thermal", text))  # the reasons by name
    value = float(number[1].replace(",", "."))
    if is_mask:
        return _has_thermal_bit(int(value))
    return value > 0


def _has_thermal_bit(reasons: int) -> bool:
    return reasons < _MAX_MASK and bool(reasons & _THERMAL_REASONS)


def _is_blank_code(values: Floats) -> NDArray[np.bool_]:
    codes = np.array(_DCGM_BLANKS, values.dtype)
    return np.asarray(((values[:, None] >= codes) & (values[:, None] <= codes + 3)).any(axis=1))


def unusable_rows(values: Floats, name: str) -> tuple[Indices, Indices]:
    """The rows whose reading is blank, and those whose reading no sensor can give."""
    low, high = POSSIBLE.get(name, (None, None))
    if low is None or high is None or not len(values) or low <= values.min() <= values.max() <= high:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    rows = np.flatnonzero(~((values >= low) & (values <= high)))
    found = values[rows]
    is_blank = np.isnan(found) | _is_blank_code(found)
    if name == "mem_temp_c":
        is_blank |= found == 0  # a sensor that is absent
    return rows[is_blank], rows[~is_blank]
