"""Matches the columns of a file to a spec, and converts their numbers to the spec's units."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl
from polars import col

from portal.conform import codes
from portal.model.config.spec import Spec
from portal.model.problems import Problem
from portal.model.text.name_keys import header_key
from portal.model.text.spelling import misspelling_of
from portal.model.units import COLDEST_KELVIN, conversion, converts, pretty, same_unit


def with_spec_names(readings: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Adds `name`: the spec's name of each reading's column, or null."""
    known = spec.headers()
    names = {header: known.get(header_key(header)) for header in readings["characteristic"].unique()}
    return readings.with_columns(name=col("characteristic").replace_strict(names, default=None, return_dtype=pl.String))


def in_unit(readings: pl.DataFrame, unit: str) -> pl.DataFrame:
    """Converts `value` to `unit`. `unit_problems` has already checked that this is possible."""
    value = col("value")
    for stated in readings.drop_nulls("value")["unit"].drop_nulls().unique():
        scale, offset = conversion(stated, unit)
        converted_value = col("value") * scale + offset
        if offset and same_unit(stated, "K"):
            converted_value = (
                pl.when(col("value") < COLDEST_KELVIN).then(col("value") * scale).otherwise(converted_value)
            )
        # 32 °F must give exactly zero, because a relative tolerance does not help at zero.
        cleaned = pl.when(converted_value.abs() < 1e-9 * abs(offset)).then(0.0).otherwise(converted_value)
        value = pl.when(col("unit") == stated).then(cleaned).otherwise(value)
    return readings.with_columns(value=value)


def unit_problems(readings: pl.DataFrame, spec: Spec) -> Iterator[Problem]:
    """One problem for each column whose unit is missing or cannot be converted, at the column's first number."""
    wanted = spec.units()
    numbers = readings.filter(col("name").is_not_null(), col("value").is_not_null())
    stated_units = numbers.select("name", "unit").unique().iter_rows()
    faulty = [name for name, stated in stated_units if not all(_fits(stated, unit) for unit in wanted[name])]
    numbers = numbers.filter(col("name").is_in(faulty))
    first_cells = numbers.unique(["file", "sheet", "name", "unit"], keep="first", maintain_order=True)
    first_cells = first_cells.select("name", "unit", "supplier", "file", "sheet", "row", "column")
    for name, stated, supplier, file, sheet, row, column in first_cells.iter_rows():
        for unit in sorted(wanted[name]):
            if _fits(stated, unit):
                continue
            if stated is None:
                code = codes.UNIT_ABSENT
                message = (
                    f"The unit of {name} is not stated. Put it in the header, as in `{name} ({pretty(unit)})`, "
                    f'or add {name} = "<unit>" under [units] in the profile.'
                )
            else:
                code = codes.UNIT_WRONG
                message = (
                    f"{name} is given in {stated}, which cannot be converted to {pretty(unit) or 'a count'}. "
                    "Correct the unit, or check that this is the right column."
                )
            yield code(message, file=file, sheet=sheet, row=row, column=column, supplier=supplier)


def _fits(stated: str | None, unit: str) -> bool:
    if stated is None:
        return unit == "count"
    return converts(stated, unit)


def unused_column_problems(readings: pl.DataFrame, spec: Spec) -> Iterator[Problem]:
    """One problem for each supplier and header, at the first file that has it."""
    unused = readings.filter(col("name").is_null(), ~col("superseded"))
    columns = unused.group_by("supplier", "characteristic", maintain_order=True).agg(
        col("file", "sheet", "column").first(), files=col("file").n_unique()
    )
    for supplier, header, file, sheet, column, files in columns.iter_rows():
        message = f"{header} is not in {spec.part} revision {spec.revision}, so it was not judged"
        if files > 1:
            message += f", here or in {files - 1:,} more of this supplier's files"
        if meant := misspelling_of(header, spec.units()):
            message += f'. If it is a misspelling of {meant}, add {meant} = "{header}" under [columns] in the profile.'
        else:
            message += f'. If it should be judged, add <name> = "{header}" under [columns] in the profile.'
        yield codes.COLUMN_UNUSED(message, file=file, sheet=sheet, column=column, supplier=supplier)
