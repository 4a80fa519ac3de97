"""Decides which CSV files are tidy enough to be read as one table with others that have the same header.

`RecordReader` decides much by looking at a whole file: where its headers are, which rows are remarks, and what a comma
or the order of a date means. A file is tidy if none of that is left to decide, so that each row means the same whatever
is around it. These rules only need to be safe: a file that breaks one is simply read by itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.text.verdict_words import StatedResult, stated_result
from portal.model.units import same_unit
from portal.read.cells.words import UNUSUAL_IDENTIFIER
from portal.read.formats.registry import SHEET_FORMATS
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading, Vocabulary
from portal.read.layout.names import row_kind
from portal.read.layout.non_data_rows import MAY_NOT_BE_SERIAL
from portal.read.layout.rows import MAY_BE_HEADER
from portal.read.records.facts import FACTS
from portal.read.records.fields import is_bare_version, may_be_point
from portal.read.records.further_columns import EXTREME
from portal.read.records.stated_units import DIFFERENTIAL
from portal.read.reports.roles import CLUES

# This many rows under a header decide whether it is a header, and where it ends.
_FIRST_ROWS = 3
_MAX_CELL_BYTES = 1000
_IDENTIFIER = r"[0-9A-Za-z][0-9A-Za-z_/-]{0,59}"
_WORDS = r"[\p{L}0-9][\p{L}0-9 _/#+-]*"
_WORDS_WITH_MARKS = r"\p{L}[\p{L} _/#+.,()-]*"
_TEXT = rf"{_WORDS}|{_WORDS_WITH_MARKS}"
_FRACTION = r"^-?[0-9]+[.,][0-9]*[1-9][0-9]*(?:[eE][+-]?[0-9]+)?$"
_AMBIGUOUS_NUMBER = r"^(?:[<>]=?)?-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DAY = r"(?:0?[1-9]|[12][0-9]|3[01])"
_YEAR = r"20[0-9]{2}"
_CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,6})?)?(?: [AP]M)?"
_ZONE = r"(?:Z|[+-][01][0-9]:[0-5][0-9])"
# If one of these has a gap, the rows around it or the rest of the column decide what that means.
_FIELDS_WITHOUT_GAPS = (
    Field.SERIAL,
    Field.LOT,
    Field.TESTED_AT,
    Field.TIME,
    Field.ATTEMPT,
    Field.LOCATION,
    Field.POINT,
)


def is_tidy_header(headings: Mapping[int, Heading], vocabulary: Vocabulary) -> bool:
    """One serial per row, and one column per meaning. No column's meaning depends on its cells."""
    meanings = [heading.meaning for heading in headings.values() if heading.recognised]
    others = [heading for heading in headings.values() if not heading.spec_name]
    return (
        not vocabulary.has_numbers_for_names
        and Field.SERIAL in meanings
        and len(set(meanings)) == len(meanings)
        and len(others) < len(headings)
        and not any(heading.location or (heading.spec_name and heading.field) for heading in headings.values())
        and all(heading.field in (None, *FACTS) for heading in others)
        and not any(map(may_be_point, others))
        and not any(map(is_bare_version, others))
        and not any(EXTREME.search(heading.written) or (heading.field and heading.unit) for heading in others)
    )


@dataclass(frozen=True)
class TidyRows:
    """The rules for the rows under one header."""

    headings: Mapping[int, Heading]
    vocabulary: Vocabulary
    dialect: Dialect
    separator: str

    def untidy(self, rows: pl.DataFrame, columns: Mapping[int, str]) -> pl.Series:
        """A mask of the untidy `rows`. They have `line` and a column of texts for each of `columns`. Null is empty."""
        faults = [self._may_be_report(columns), *self._first_cell_faults(columns)]
        measured = [columns[c] for c, heading in self.headings.items() if self.vocabulary.wanted_unit(heading)]
        faults.append(~pl.any_horizontal(pl.lit(False), *(_matches(col(name), self._number) for name in measured)))
        for column, name in columns.items():
            if column in self.headings:
                faults += self._cell_faults(self.headings[column], name, rows)
            else:
                faults.append(col(name).is_not_null())
        has_fraction = pl.any_horizontal(col(name).str.contains(_FRACTION) for name in columns.values())
        rows = rows.with_columns(has_fraction=has_fraction.fill_null(False))
        found = rows.select(fault.alias(str(number)) for number, fault in enumerate(faults))  # on all cores
        return found.select(pl.any_horizontal(pl.all()).fill_null(False)).to_series()

    @property
    def _decimal_marks(self) -> str:
        """If the profile names a mark and all cells use it, 1,250 can be read only one way."""
        if self.dialect.decimal:
            return self.dialect.decimal
        return ".," if self.separator == ";" else "."

    @property
    def _number(self) -> str:
        mark = f"[{self._decimal_marks}]"
        return rf"(?:[<>]=?)?-?[0-9]{{1,15}}(?:{mark}[0-9]{{1,20}})?(?:[eE][+-]?[0-9]{{1,2}})?"

    @property
    def _moment(self) -> str:
        """The pattern of dates whose order of day and month does not depend on any other row."""
        days = [f"{_YEAR}-{_MONTH}-{_DAY}", f"{_YEAR}/{_MONTH}/{_DAY}"]
        if self.dialect.date_order == "mdy":
            days.append(f"{_MONTH}/{_DAY}/{_YEAR}")
        else:
            days.append(rf"{_DAY}\.{_MONTH}\.{_YEAR}")
        if self.dialect.date_order == "dmy":
            days.append(f"{_DAY}/{_MONTH}/{_YEAR}")
        return f"(?:{'|'.join(days)})(?:[ T]{_CLOCK}{_ZONE}?)?"

    def _cell_faults(self, heading: Heading, name: str, rows: pl.DataFrame) -> Iterator[pl.Expr]:
        text = col(name)
        yield text.str.len_bytes() > _MAX_CELL_BYTES
        if heading.field in _FIELDS_WITHOUT_GAPS:
            yield text.is_null()
        if heading.field in (Field.TESTED_AT, Field.TIME):
            has_day = any(other.field == Field.TESTED_AT for other in self.headings.values())
            yield ~_matches(text, _CLOCK if heading.field == Field.TIME and has_day else self._moment)
            return
        if heading.field == Field.ATTEMPT:
            yield ~_matches(text, "[0-9]")
            return
        if heading.field is None:
            yield from self._reading_faults(heading, text)
            if self.vocabulary.wanted_unit(heading):
                return
        elif heading.field in (Field.SERIAL, Field.LOT):
            yield ~_matches(text, _IDENTIFIER) | text.str.contains(UNUSUAL_IDENTIFIER)
        else:
            yield ~_matches(text, f"{_TEXT}|[0-9A-Za-z][0-9A-Za-z._-]{{0,59}}")
        if heading.field == Field.SERIAL:  # 1, 2, 3 may number the rows of a report
            yield (text == "1") | text.str.contains(MAY_NOT_BE_SERIAL)
        if heading.field == Field.RESULT:
            results = rows[name].drop_nulls().unique()
            yield text.is_in([result for result in results if stated_result(result) in (None, StatedResult.UNCLEAR)])
        yield text.is_in(self._names_among(rows, name))

    def _reading_faults(self, heading: Heading, text: pl.Expr) -> Iterator[pl.Expr]:
        wanted = self.vocabulary.wanted_unit(heading)
        if wanted:
            yield ~_matches(text, self._number)
        elif heading.spec_name:
            yield ~_matches(text, _TEXT) | text.cast(pl.Float64, strict=False).is_not_null()
        else:
            yield ~_matches(text, f"{self._number}|{_TEXT}")
        unit = wanted or heading.unit or self.vocabulary.profile_unit(heading)
        if len(self._decimal_marks) > 1 or same_unit(unit or "", "count"):
            yield text.str.contains(_AMBIGUOUS_NUMBER)

    def _names_among(self, rows: pl.DataFrame, name: str) -> list[str]:
        """The texts of a column that may be a header or a label, or say something about the whole table."""
        text = col(name)
        is_looked_at = text.str.contains(MAY_BE_HEADER) | text.is_in(self.vocabulary.profile_headers)
        is_looked_at |= (col("line") <= 1 + _FIRST_ROWS) | text.str.contains(DIFFERENTIAL)
        texts = rows.select(text.filter(is_looked_at).drop_nulls().unique()).to_series()
        found = texts.filter(texts.str.contains(DIFFERENTIAL)).to_list()
        return found + [text for text in texts if self._is_name(text)]

    def _is_name(self, text: str) -> bool:
        if self.vocabulary(text).looks_like_header:
            return True
        if re.search(r"\d", text):  # a text without a digit is neither a key nor the first cell of a tidy row
            return row_kind(text) is not None
        return any(text.upper() in names for layout in SHEET_FORMATS for names in layout.headers)

    def _first_cell_faults(self, columns: Mapping[int, str]) -> Iterator[pl.Expr]:
        """A row that begins with words may be a remark or a total."""
        first = col(columns[0])
        yield first.is_null() | first.str.contains(MAY_NOT_BE_SERIAL)

    def _may_be_report(self, columns: Mapping[int, str]) -> pl.Expr:
        """A row with no measurement may belong to the header of an inspection report."""
        clues = [*CLUES, *self.vocabulary.profile_headers]
        cells = [col(name) for name in columns.values()]
        has_fraction = col("has_fraction")
        row = pl.when(~has_fraction).then(pl.concat_str(cells, separator="\t", ignore_nulls=True))
        has_clue = row.str.contains_any(clues, ascii_case_insensitive=True)
        counts_on = row.str.contains(r"(?:^|\t)1$") & (cells[0].shift(-1) == "2")
        has_clue |= row.str.contains(r"(?:^|\t)1\t2(?:\t|$)") | counts_on
        header = pl.lit("\t".join(heading.written for heading in self.headings.values()))
        follows_clue = (col("line") == 2) & header.str.contains_any(clues, ascii_case_insensitive=True)
        return ~has_fraction & (has_clue | follows_clue)


def _matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(f"^(?:{pattern})$")
