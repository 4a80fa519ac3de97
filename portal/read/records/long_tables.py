"""Recognises a long table, which has one reading per row."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import polars as pl

from portal.model.problems import Refused
from portal.read import codes
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary
from portal.read.layout.rows import NUMBER_LIKE
from portal.read.layout.table import Table
from portal.read.records.facts import FACTS
from portal.read.records.fields import LongColumns
from portal.read.records.further_columns import is_numbered_value


def long_columns(table: Table, vocabulary: Vocabulary) -> LongColumns | None:
    """The columns of names and of values, if the table is long."""
    if all(heading.field != Field.CHARACTERISTIC and not heading.spec_name for heading in table.headings.values()):
        for column, heading in table.headings.items():
            if not heading.recognised and _lists_spec_names(table, column, vocabulary):
                table.headings[column] = replace(heading, field=Field.CHARACTERISTIC)
                break
    name_columns = _filled_columns(table, Field.CHARACTERISTIC)
    if not name_columns or not table.upright:
        return None
    # "Item" may number the rows, and "Measurement" or "Result" may hold the values.
    names = max(
        name_columns, key=lambda column: (_has_spec_name(table, column, vocabulary), not _is_numeric(table, column))
    )
    values = _value_column(table, names, vocabulary)
    if values is not None:
        table.headings[values] = replace(table.headings[values], field=Field.VALUE)
        return LongColumns(names, values)
    has_spec_column = any(heading.spec_name for heading in table.headings.values())
    has_serials = table.has(Field.SERIAL)
    if has_serials and not has_spec_column and _lists_spec_names(table, names, vocabulary):
        message = (
            f"{table.headings[names].written} names the characteristics, but no column is known to hold their "
            'values. Add value = "<header>" under [columns] in the profile.'
        )
        raise Refused(codes.COLUMN_MISSING(message, sheet=table.sheet.name, row=table.line, column="value"))
    return None


def _value_column(table: Table, names: int, vocabulary: Vocabulary) -> int | None:
    """A column called Value, else one such as Value 1, else a numeric Result to the right of the names."""
    candidates = _filled_columns(table, Field.VALUE)
    candidates += [c for c, heading in sorted(table.headings.items()) if is_numbered_value(heading, vocabulary)]
    if not vocabulary.known or _has_spec_name(table, names, vocabulary):
        others = _filled_columns(table, Field.RESULT, Field.CHARACTERISTIC)
        candidates += [column for column in others if column > names and _is_numeric(table, column)]
    return next(iter(candidates), None)


def _filled_columns(table: Table, *fields: Field) -> list[int]:
    """The columns of these fields that are not empty, the best rank first."""
    ranked = sorted(entry for field in fields for entry in table.ranked(field))
    return [column for _, column in ranked if (table.cols == column).any()]


def _distinct_texts(table: Table, column: int) -> list[str]:
    return list(dict.fromkeys(table.cells["text"].gather(np.flatnonzero(table.cols == column)).to_list()))


def _is_numeric(table: Table, column: int) -> bool:
    texts = _distinct_texts(table, column)
    return sum(bool(re.match(NUMBER_LIKE, text)) for text in texts) * 2 >= len(texts)


def _has_spec_name(table: Table, column: int, vocabulary: Vocabulary) -> bool:
    return any(vocabulary(text).spec_name for text in _distinct_texts(table, column))


def _lists_spec_names(table: Table, column: int, vocabulary: Vocabulary) -> bool:
    texts = _distinct_texts(table, column)
    # Most columns hold identifiers or numbers, which are too many to be names of the spec.
    if len(texts) > 20 * len(vocabulary.known):
        return False
    return sum(vocabulary(text).spec_name is not None for text in texts) * 2 > len(texts)


def lift_facts(table: Table, long: LongColumns, vocabulary: Vocabulary) -> None:
    """In a long table, a row may give a serial's lot or "shipped" as if it were a reading. This makes it a column."""
    serial = table.column_of(Field.SERIAL)
    if serial is None:
        return
    names = table.texts(long.names).drop_nulls().unique(maintain_order=True)
    for heading in map(vocabulary, names):
        if heading.field not in FACTS or heading.spec_name or table.has(heading.field):
            continue
        value_cells = table.cell_indexes(long.values)
        serials = table.texts(serial)
        rows = pl.DataFrame({"serial": serials, "text": table.take(value_cells), "cell": value_cells})
        gives_fact = (table.texts(long.names) == heading.written).fill_null(False)
        given = rows.filter(gives_fact).drop_nulls()
        if given.n_unique(["serial", "text"]) == given.n_unique("serial"):  # no serial has two different values
            by_row = rows.select("serial").join(given.unique("serial"), on="serial", how="left", maintain_order="left")
            table.add_column(heading, table.cells, by_row["cell"].fill_null(-1).to_numpy())
            table.keep(~(gives_fact.to_numpy()[table.row_index] & (table.cols == long.values)))
