"""Finds the further columns that hold readings of one characteristic: a second value, and measured extremes."""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl
from polars import col

from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary
from portal.read.layout.rows import NUMBER_LIKE
from portal.read.layout.table import Table
from portal.read.records.fields import LongColumns

EXTREME = re.compile(
    r"(?i)(?<![a-z])(?:max|min|maximum|minimum|highest|lowest|worst|peak)(?![a-z])(?<!/min)\.?|最[大小]值?"
)
_RETEST_HEADER = re.compile(
    r"(?i)^(?:re-?test|re-?measure\w*|re-?check|repeat|nachmess\w*|复测|重测)(?: ?(?:value|wert|值))?$"
)
_NUMBERING = re.compile(r"(?i)^(?:2nd|3rd|second|third)\s+|[\s_#.(-]*(?:\d{1,2}|(?<=[\s_])[a-e])\)?$")


def mark_further_values(table: Table, long: LongColumns, vocabulary: Vocabulary) -> None:
    """For a long table: marks Value 2, a second Value or Actual, and a Min or Max that was measured."""
    name, value = long
    is_named_by_profile = table.headings[value].rank < 0
    for column, heading in table.headings.items():
        if column in long or heading.spec_name:
            continue
        if heading.field == Field.VALUE:
            is_further = not is_named_by_profile
        elif _is_extreme_of_value(heading, vocabulary):
            is_further = _differs_between_plates(table, column, name)
        else:
            is_retest = _RETEST_HEADER.search(heading.name) and _is_numeric(table, column)
            is_further = not heading.field and bool(is_retest or is_numbered_value(heading, vocabulary))
        if is_further:
            unit = heading.unit or table.headings[value].unit
            table.headings[column] = replace(heading, field=Field.VALUE, unit=unit)
            table.further_columns.add(column)


def _is_numeric(table: Table, column: int) -> bool:
    return bool(table.texts(column).str.contains(NUMBER_LIKE).all())


def is_numbered_value(heading: Heading, vocabulary: Vocabulary) -> bool:
    rest, found = _NUMBERING.subn("", heading.name, count=1)
    return bool(found) and vocabulary(rest).field == Field.VALUE


def _is_extreme_of_value(heading: Heading, vocabulary: Vocabulary) -> bool:
    rest, found = EXTREME.subn("", heading.name, count=1)
    rest = rest.strip(" _.")
    return bool(found) and (not rest or vocabulary(rest).field == Field.VALUE)


def mark_extremes(table: Table, vocabulary: Vocabulary) -> None:
    """For a wide table: "Flatness max" is a limit if it is the same for every plate, and otherwise a reading."""
    characteristic_on_left: Heading | None = None
    for column, heading in sorted(table.headings.items()):
        if heading.spec_name:
            characteristic_on_left = heading
            continue
        rest, found = EXTREME.subn("", heading.written, count=1)
        if not found:
            if heading.field not in (Field.LIMIT, Field.UNIT):
                characteristic_on_left = None
            continue
        rest = re.sub(r"__+", "_", rest).replace("()", "").strip(" _")
        base = vocabulary(rest) if rest else characteristic_on_left
        if base is None or not base.spec_name or heading.field not in (None, Field.LIMIT):
            continue
        if _differs_between_plates(table, column, None):
            unit = base.unit or heading.unit
            if not unit and characteristic_on_left and characteristic_on_left.spec_name == base.spec_name:
                unit = characteristic_on_left.unit
            table.headings[column] = replace(base, written=heading.written, unit=unit)
            table.further_columns.add(column)
        elif len(table) > 1:
            table.headings[column] = replace(heading, field=Field.LIMIT)


def _differs_between_plates(table: Table, column: int, name: int | None) -> bool:
    """A limit may change with the lot, the characteristic or the test point, but not from plate to plate."""

    def texts(index: int | None) -> pl.Series:
        return table.texts(-1 if index is None else index)

    serial = table.column_of(Field.SERIAL)
    values = texts(column)
    if serial is None or values.drop_nulls().n_unique() < 2:
        return False
    rows = pl.DataFrame({"lot": texts(table.column_of(Field.LOT)), "name": texts(name), "serial": texts(serial)})
    number = values.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    rows = rows.with_columns(col("lot", "serial").forward_fill(), value=number).drop_nulls("value")
    values_per_plate = col("value").n_unique().over("lot", "name", "serial")
    rows = rows.with_columns(values_per_plate=values_per_plate)
    return bool(rows.select((col("value").n_unique() > col("values_per_plate").max()).over("lot", "name").any()).item())
