"""Looks for failures in columns that the spec does not name.

Most such columns are harmless. One that may hold a failing reading holds its lot.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
from polars import col

from portal.conform.no_reading import limits_of
from portal.model.config.spec import Characteristic, Spec
from portal.model.evidence import NO_HEADER, Doubt, Unclear, unclear_at
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource
from portal.model.tables import LOT, UNIT
from portal.model.text.name_keys import header_key
from portal.model.units import conversion, converts

# A header with one of these words describes a test, and does not hold its final readings.
_ABOUT_A_TEST = re.compile(
    r"(?i)(?<![a-z])(?:id|no|nr|number|code|ga(?:u)?ge|station|operator|tester|fixture|program|method|time|date|limit"
    r"|spec|tol\w*|nominal|target|[ul][sc]l|uncertainty|resolution|range|margin|cpk?|before|pre|initial|first|raw"
    r"|background|offset|cal\w*|ref\w*|master|temp\w*|pressure|count|points|area|length)(?![a-z])|#|上限|下限|规格|编号"
)
# In "Flatness at pressure", the last word says how the flatness was measured, and not what the column holds.
_CIRCUMSTANCE = re.compile(
    r"(?i)(?:(?<![a-z])(?:at|under|after|with|bei|unter|nach)[\s_]|@)[^(\[]*?"
    r"(?<![a-z])(?:pressure|temp[a-z]*|time|fixture|cal[a-z]*)(?![a-z])"
)
_MIN_SIMILARITY = 0.8  # as difflib measures it
_MAX_SIZE_FACTOR = 20  # a value further from the limit than this factor is some other quantity
_TABLE = ["file", "sheet", *LOT]


class _Cell(Origin):
    column: str | None
    text: str
    source: str


@dataclass(frozen=True)
class _Column:
    """One unused column, within one lot and sheet."""

    header: str
    unit: str | None
    cells: pl.DataFrame
    values: list[float]
    judged: frozenset[str]
    """The characteristics that its sheet has readings of."""
    is_retest: bool
    """Its sheet lists only a few of the lot's serials."""
    is_sparse: bool
    """It is filled in for only a few of its sheet's serials."""
    in_unrelated_report: bool
    """Its sheet has values that are far from those of every characteristic, as a report of other dimensions has."""


def unjudged_failures(
    readings: pl.DataFrame, records: pl.DataFrame, units: pl.DataFrame, spec: Spec
) -> Iterator[Unclear]:
    """`name` in `readings` is null for the columns that the spec does not name."""
    numbers = readings.filter(col("name").is_null(), col("value").is_not_null(), ~col("superseded"))
    candidates = {}
    for header, unit in numbers.select("characteristic", "unit").unique().iter_rows():
        if names := _possible_characteristics(header, unit, spec):
            candidates[header, unit] = names
    if not candidates:
        return
    record_columns = records.select("file", "record", "lot", "serial", "source")
    numbers = numbers.filter(col("characteristic").is_in([header for header, _ in candidates]))
    numbers = numbers.join(record_columns, on=["file", "record"], maintain_order="left")
    numbers = numbers.join(units.filter(~col("shipped")), on=UNIT, how="anti", nulls_equal=True, maintain_order="left")
    judged = readings.group_by("file", "sheet").agg(col("name").drop_nulls().unique())
    judged_in_sheet = {(file, sheet): frozenset(names) for file, sheet, names in judged.iter_rows()}
    lot_sizes = {(supplier, lot): size for supplier, lot, size in units.group_by(LOT).len().iter_rows()}
    serial_counts = records.group_by(_TABLE).agg(col("serial").drop_nulls().n_unique()).rows_by_key(_TABLE, unique=True)
    columns = list(numbers.group_by(*_TABLE, "characteristic", "unit", maintain_order=True))
    unrelated_reports = set()
    for (file, sheet, supplier, lot, header, unit), cells in columns:
        names = candidates.get((header, unit), [])
        if judged_in_sheet[file, sheet] or not unit or not names:
            continue
        values = cells["value"].to_list()
        if not any(_could_be_readings_of(values, unit, spec.characteristics[name]) for name in names):
            unrelated_reports.add((file, sheet, supplier, lot))
    for (file, sheet, supplier, lot, header, unit), cells in columns:
        (serials,) = serial_counts.get((file, sheet, supplier, lot), (0,))
        column = _Column(
            header=header,
            unit=unit,
            cells=cells,
            values=cells["value"].to_list(),
            judged=judged_in_sheet[file, sheet],
            is_retest=0 < serials <= lot_sizes.get((supplier, lot), 0) / 2,
            is_sparse=cells.height * 2 <= serials,
            in_unrelated_report=(file, sheet, supplier, lot) in unrelated_reports,
        )
        for name in candidates.get((header, unit), ()):
            if doubt := _hidden_failure(column, name, spec):
                yield doubt
                break


def _possible_characteristics(header: str, unit: str | None, spec: Spec) -> list[str]:
    """The characteristics that a column could hold, by its unit or by its name."""
    found = []
    for name, characteristic in spec.characteristics.items():
        if not characteristic.unit or not characteristic.limited:
            continue
        if unit is None:
            fits = header.startswith(NO_HEADER) or _resembles(header, name, spec)
        else:
            fits = converts(unit, characteristic.unit)
        if fits:
            found.append(name)
    return found


def _in_spec_unit(values: list[float], unit: str | None, characteristic: Characteristic) -> list[float]:
    if not unit:
        return values
    scale, offset = conversion(unit, characteristic.unit or "")
    return [value * scale + offset for value in values]


def _could_be_readings_of(written: list[float], unit: str, characteristic: Characteristic) -> bool:
    values = _in_spec_unit(written, unit, characteristic)
    return any(has_plausible_size(value, characteristic) or not is_outside(value, characteristic) for value in values)


def _resembles(header: str, name: str, spec: Spec) -> bool:
    characteristic = spec.characteristics[name]
    return any(
        _is_similar(header, spelling) for spelling in (name, characteristic.label, *characteristic.aliases) if spelling
    )


def _is_similar(header: str, name: str) -> bool:
    """A misspelling such as "Flatnes", or the name with a further word, such as "Flatness retest"."""
    header_text, header_numbers = _key_and_numbers(header)
    name_text, name_numbers = _key_and_numbers(name)
    if name_numbers != header_numbers[: len(name_numbers)]:  # Dim 13 is not a misspelling of Dim 12
        return False
    if not (len(name_text) > 2 and name_text in header_text):
        matcher = difflib.SequenceMatcher(None, name_text, header_text)
        if matcher.quick_ratio() < _MIN_SIMILARITY or matcher.ratio() < _MIN_SIMILARITY:
            return False
    return not is_about_a_test(header, name)


@lru_cache(maxsize=65_536)
def _key_and_numbers(text: str) -> tuple[str, list[str]]:
    return header_key(text), re.findall(r"\d+", text)


def is_about_a_test(header: str, name: str) -> bool:
    words = _ABOUT_A_TEST.findall(_CIRCUMSTANCE.sub(" ", header))
    return any(word.lower() not in name.lower() for word in words)


def _hidden_failure(column: _Column, name: str, spec: Spec) -> Unclear | None:
    characteristic = spec.characteristics[name]
    resembles = _resembles(column.header, name, spec)
    if not resembles and not _may_stand_in_for(column, name):
        return None
    values = _in_spec_unit(column.values, column.unit, characteristic)
    failing = [index for index, value in enumerate(values) if is_outside(value, characteristic)]
    if not failing:
        return None
    if not resembles:
        failing = [index for index in failing if has_plausible_size(values[index], characteristic)]
        if not failing or not _looks_like_readings(column, values, passing=len(values) - len(failing)):
            return None
    (cell,) = rows_of(column.cells.slice(failing[0], 1), _Cell)
    header = column.header
    what = f"This column was not judged. If it holds the {spec.label(name)}, “{cell['text']}” fails."
    is_from_factory = cell["source"] == RecordSource.FACTORY
    where = "the profile" if is_from_factory else "[files.incoming] of portal.toml"
    rename = f'add "{header}" to the `aliases` of {name} in the spec'
    if header.startswith(NO_HEADER):
        rename = "ask for the column's header to be filled in"
    fix = f'If it does, {rename}. If not, write ignore = ["{header}"] in {where}.'
    return unclear_at(cell, Doubt.PART_UNREAD, what, fix, column=cell["column"], against_supplier=is_from_factory)


def _may_stand_in_for(column: _Column, name: str) -> bool:
    """Whether a column with an unrelated name, or with none, is where this characteristic would be expected."""
    if column.header.startswith(NO_HEADER):
        return True
    if name in column.judged or (column.judged and not column.is_retest) or column.in_unrelated_report:
        return False
    return not is_about_a_test(column.header, name)


def _looks_like_readings(column: _Column, values: list[float], passing: int) -> bool:
    """In a real column of readings most values pass, unless it is a list of retests."""
    if column.header.startswith(NO_HEADER):
        is_row_number = len(values) > 1 and all(value == values[0] + step for step, value in enumerate(values))
        return not is_row_number and (column.is_retest or column.is_sparse or passing * 2 >= len(values))
    return column.is_retest or passing * 2 >= len(values)


def is_outside(value: float, characteristic: Characteristic) -> bool:
    below = characteristic.min is not None and value < characteristic.min
    return below or (characteristic.max is not None and value > characteristic.max)


def has_plausible_size(value: float, characteristic: Characteristic) -> bool:
    size = max(map(abs, limits_of(characteristic)))
    if characteristic.scale == "log" or 0 < size < 1e-3:  # a leak rate may lie many decades above its limit
        return abs(value) < max(1, size * 1e3)
    return size / _MAX_SIZE_FACTOR <= abs(value) <= (size or 1) * _MAX_SIZE_FACTOR
