"""Reads the facts of a record: all that is not a reading, such as lot, serial, time, result and genealogy."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.model.tables import FILE_RECORDS, GENEALOGY, PROCESSES
from portal.model.text.fault_words import says_scrapped
from portal.model.text.numbers import counted
from portal.model.text.verdict_words import StatedResult, stated_result
from portal.read import codes
from portal.read.cells import words
from portal.read.cells.days import is_placeholder
from portal.read.cells.times import date_problem, parse_times
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading
from portal.read.layout.table import Table
from portal.read.records.fields import LongColumns, attempt_numbers

FACTS = (
    *(Field.LOT, Field.SERIAL, Field.TESTED_AT, Field.TIME, Field.SHIPPED, Field.RESULT, Field.ATTEMPT, Field.POINT),
    *(Field.PART, Field.REVISION, *GENEALOGY, *PROCESSES),
    *(Field.STATION, Field.LOCATION, Field.SAMPLE, Field.STATED_SUPPLIER),
)

_HELD_BACK = re.compile(
    r"(?i)\b(?:hold|blocked|mrb|ncr|rework|retest|quarantine\w*|pending|gesperrt|nacharbeit)\b|待|返工"
)
_DITTO = ('"', "''", "〃", "ditto", "same", "同上", "dito", "dto.")
_CLOCK = r"^(?:上午|下午)? ?\d{1,2}[:.]\d{2}(?:[:.]\d{2}(?:[.,]\d+)?)? ?(?i:[ap]\.?m\.?|uhr|z|utc|[+-][\d:]{2,5})?$"


@dataclass(frozen=True)
class ReadContext:
    dialect: Dialect
    timezone: str
    where: str
    """What messages call the place of the file's settings, such as "the profile"."""


def facts_of(table: Table, context: ReadContext, long: LongColumns | None) -> dict[str, pl.Series]:
    """The columns of FILE_RECORDS that the table has, with `row`."""
    cell_indexes = {
        name: found for name in FACTS if name != Field.POINT and (found := _cells_of_fact(table, name)) is not None
    }
    first_cells = np.flatnonzero(table.starts_row)
    if Field.SERIAL in cell_indexes and not table.upright:  # a transposed record is located by its serial's cell
        first_cells = np.where(cell_indexes[Field.SERIAL] < 0, first_cells, cell_indexes[Field.SERIAL])
    facts = {"row": table.take(first_cells, "line")}
    facts |= {name: table.take(found) for name, found in cell_indexes.items()}
    facts |= _points(table, has_location="location" in facts)
    if long:
        facts["test"] = table.texts(long.names)
    if table.unnamed:
        facts["unnamed"] = pl.Series(np.isin(table.rows, table.unnamed))
    for name in {Field.LOT, Field.SERIAL} & cell_indexes.keys():
        facts[name] = _identifiers(table, name, cell_indexes[name], facts[name])
    if "serial" in facts and (long or "location" in facts):
        facts["serial"] = _filled_down(table, Field.SERIAL, facts["serial"], facts["row"])
    if "lot" in facts:
        facts["lot"] = _filled_down(table, Field.LOT, facts["lot"], facts["row"])
    if "tested_at" in facts or "time" in facts:
        facts["tested_at"] = _times(table, facts, context)
    if "attempt" in facts:
        facts["stated_attempt"] = _attempts(table, facts["attempt"], facts["row"])
    results = facts.get("result")
    if results is not None:
        facts["result"] = _warn_if_unreadable(
            table, Field.RESULT, results, _stated_results(facts, _header(table, Field.RESULT)), facts["row"]
        )
    if "shipped" in facts:
        facts["shipped"] = _warn_if_unreadable(
            table, Field.SHIPPED, facts["shipped"], words.parse_flags(facts["shipped"]), facts["row"]
        )
    if results is not None and (scrap := [text for text in results.drop_nulls().unique() if says_scrapped(text)]):
        by_result = pl.when(pl.lit(results).is_in(scrap)).then(False)
        facts["shipped"] = pl.select(pl.coalesce(pl.lit(facts.get("shipped")), by_result)).to_series()
    return {name: values for name, values in facts.items() if name in FILE_RECORDS}


def _cells_of_fact(table: Table, name: str) -> NDArray[np.int64] | None:
    """For each row, the index of its cell for this fact. Columns of equal rank fill each other's gaps."""
    filled = [(rank, column) for rank, column in table.ranked(name) if (table.cols == column).any()]
    if not filled:
        return None
    best_rank, first = filled[0]
    found = table.cell_indexes(first)
    for rank, column in filled[1:]:
        if rank != best_rank:  # it is reported as a column that was not used
            table.headings[column] = replace(table.headings[column], field=None)
            continue
        cell_indexes = table.cell_indexes(column)
        both = (found >= 0) & (cell_indexes >= 0)
        if name in (Field.SERIAL, Field.LOT) and not table.take(found[both]).equals(table.take(cell_indexes[both])):
            raise repeated_column_error(table, table.headings[first], table.headings[column])
        found = np.where(found < 0, cell_indexes, found)
    return found


def _points(table: Table, has_location: bool) -> dict[str, pl.Series]:
    """Reads columns such as Point, Side and Axis. The first is the location, if the table has no column for that."""
    columns = [table.texts(column) for _, column in table.ranked(Field.POINT)]
    found = {}
    if columns and not has_location:
        found["location"] = columns.pop(0)
    if columns:
        found["point"] = pl.select(pl.concat_str(map(pl.lit, columns), separator=" ", ignore_nulls=True)).to_series()
    return found


def _attempts(table: Table, texts: pl.Series, lines: pl.Series) -> pl.Series:
    numbers = _warn_if_unreadable(table, Field.ATTEMPT, texts, attempt_numbers(texts), lines)
    # A column that counts only the retests is left empty for the first test.
    if re.search(r"(?i)retest|retr[yi]|wiederhol|复测", _header(table, Field.ATTEMPT)):
        return numbers.fill_null(0)
    return numbers


def _stated_results(facts: dict[str, pl.Series], header: str) -> pl.Series:
    """An unknown word may mean FAIL, but only for a plate, and only in a column that otherwise says pass or fail."""
    texts = facts["result"].to_list()
    results = {text: stated_result(text) for text in set(texts) if text is not None}
    has_verdicts = not {StatedResult.PASS, StatedResult.FAIL}.isdisjoint(results.values())
    for text, result in results.items():
        if result == StatedResult.UNCLEAR and not ("serial" in facts and (has_verdicts or _HELD_BACK.search(text))):
            results[text] = None
    results |= {text: StatedResult.FAIL for text in results if says_scrapped(text)}
    if "serial" in facts and not has_verdicts and "stat" not in header.lower():
        results |= dict.fromkeys(_rarer_codes(texts), StatedResult.UNCLEAR)
    words_of = {text: result.value for text, result in results.items() if result}
    return pl.Series([words_of.get(text) for text in texts], dtype=pl.String)


def _rarer_codes(texts: list[str | None]) -> list[str]:
    """If results are in an unknown code, such as 0 and 1 or A and R, the most common one is taken for a pass."""
    counts = Counter(text for text in texts if text is not None)
    are_words = all(stated_result(text) is StatedResult.UNCLEAR for text in counts)
    if len(counts) < 2 or not (are_words or counts.keys() == {"0", "1"}):
        return []
    return [text for text, _ in counts.most_common()[1:]]


def repeated_column_error(table: Table, one: Heading, other: Heading) -> Refused:
    message = f"Both {one.written} and {other.written} give {one.meaning}. Rename or remove one"
    if one.name != other.name or one.unit != other.unit:
        message += f', or add {one.meaning} = "{one.written}" under [columns] in the profile to choose that one'
    message += "."
    return Refused(codes.COLUMN_REPEATED(message, sheet=table.sheet.name, row=table.line, column=other.written))


def _header(table: Table, name: Field) -> str:
    column = table.column_of(name)
    if column is None:
        return name.value
    return table.headings[column].written


def _identifiers(table: Table, name: Field, cell_indexes: NDArray[np.int64], texts: pl.Series) -> pl.Series:
    flaws = table.take(cell_indexes, "flaw")
    if flaws.null_count() == len(flaws) and not texts.str.contains(words.UNUSUAL_IDENTIFIER).any():
        return texts
    header = _header(table, name)
    sheet = table.sheet.name
    frame = pl.DataFrame([texts, flaws, table.take(cell_indexes, "line"), table.take(cell_indexes, "stored")])
    frame = frame.with_columns(text=words.identifier(col("text")))
    # When a file is saved with 1.65E+12 and opened again, many serials become one round number.
    is_round = col("text").str.contains(r"^[1-9]\d{4,}0{6}$") & col("text").is_duplicated() & col("stored")
    rounded = frame.filter(words.is_rounded_identifier(col("text")) | (is_round & (name == Field.SERIAL)))
    if rounded.height:
        raise Refused(words.rounded_identifier_problem(rounded["text"][0], sheet, rounded["line"][0], header))
    errors = []
    for text, flaw, line, _ in frame.filter(col("flaw").is_in(words.BROKEN_CELL_FLAWS)).head(100).iter_rows():
        message = f"The {name} “{text}” is {flaw}. Type it in."
        errors.append(codes.CELL_UNREADABLE(message, sheet=sheet, row=line, column=header))
    if errors:
        raise Refused(*errors)
    not_identifiers: tuple[str, ...] = (*words.MISSING_IDENTIFIER, *_DITTO)
    if name == Field.SERIAL:
        not_identifiers += words.WHOLE_LOT
    return frame.select(pl.when(~words.is_missing(col("text"), not_identifiers)).then("text")).to_series()


def _filled_down(table: Table, name: Field, values: pl.Series, lines: pl.Series) -> pl.Series:
    """Fills the gaps, but only if the value is written once per group of rows. Otherwise a gap is really a gap."""
    if not values.has_nulls() or table.sheet.header_rows or values[0] is None:
        return values
    once = not (values == values.shift()).any() and (name == Field.LOT or values.null_count() * 3 >= len(values))
    if not once:
        return values
    message = f"The {name} is taken from the row above in {counted(values.null_count(), 'row')}, from this one on."
    line = lines.filter(values.is_null())[0]
    table.problems.append(codes.FILLED_DOWN(message, sheet=table.sheet.name, row=line, column=_header(table, name)))
    return values.forward_fill()


def _times(table: Table, facts: dict[str, pl.Series], context: ReadContext) -> pl.Series:
    name = Field.TESTED_AT if "tested_at" in facts else Field.TIME
    texts = facts[name]
    if name == Field.TESTED_AT:  # a tester whose clock was reset dates its newest test in 1970
        texts = pl.select(pl.when(~is_placeholder(pl.lit(texts))).then(pl.lit(texts))).to_series()
    if name == Field.TESTED_AT and "time" in facts:
        day = col("day")
        clock = col("clock").str.replace(r"^1(?:899|90[04])-\d\d-\d\d ", "")
        whole = pl.when(clock.str.contains(_CLOCK) & ~day.str.contains(":")).then(day + " " + clock)
        dated = pl.when(clock.str.contains(r"\d[-/.]\d+[-/.]\d+.*:")).then(clock)
        texts = pl.DataFrame({"day": texts, "clock": facts["time"]}).select(pl.coalesce(whole, dated, day)).to_series()
    elif name == Field.TIME and not re.search(r"\d[-/.年]\w+[-/.月]\d|^\d{10}", texts.drop_nulls()[0]):
        return pl.Series([None] * len(texts), dtype=FILE_RECORDS["tested_at"])  # a duration, or a clock with no day
    parsed = parse_times(texts, context.dialect.date_order, context.dialect.timezone or context.timezone)
    if parsed["time"].null_count() > texts.null_count() and parsed["ambiguous"].any():
        at = int(parsed["ambiguous"].arg_true()[0])
        raise Refused(date_problem(texts[at], table.sheet.name, facts["row"][at], _header(table, name), context.where))
    if parsed["time"].null_count() > texts.null_count() and context.dialect.retests == "in-order":
        _refuse_unordered_retests(table, facts, texts.set(parsed["time"].is_not_null(), None), _header(table, name))
    return _warn_if_unreadable(table, name, texts, parsed["time"], facts["row"])


def _refuse_unordered_retests(table: Table, facts: dict[str, pl.Series], unread: pl.Series, header: str) -> None:
    """The rows may be in reverse order of time. Their order would then let an earlier pass decide."""
    if "serial" not in facts:
        return
    test = {name: values for name, values in facts.items() if name in ("lot", "serial", "location")}
    test |= {str(c): table.texts(c) for c, h in table.headings.items() if h.field == Field.CHARACTERISTIC}
    is_unreadable_retest = pl.DataFrame(test).is_duplicated() & facts["serial"].is_not_null() & unread.is_not_null()
    for at in is_unreadable_retest.arg_true()[:1]:
        message = (
            f"{facts['serial'][at]} was tested more than once, and the time “{unread[at]}” cannot be read, so it is "
            "unclear which test decides. Write times as 2026-03-10 08:00."
        )
        raise Refused(codes.CELL_UNREADABLE(message, sheet=table.sheet.name, row=facts["row"][at], column=header))


_FIXES = {
    Field.ATTEMPT: "It cannot put retests in order. Write 1, 2 and so on.",
    Field.SHIPPED: "The plate counts as shipped. Write yes or no.",
    Field.RESULT: "It is not taken as a result. Write PASS or FAIL.",
}


def _warn_if_unreadable(table: Table, name: Field, texts: pl.Series, values: pl.Series, lines: pl.Series) -> pl.Series:
    if values.null_count() > texts.null_count():
        unread = (values.is_null() & texts.is_not_null()).arg_true()
        header = _header(table, name)
        fix = _FIXES.get(name, "It cannot put retests in order. Write times as 2026-03-10 08:00.")
        message = f"{header} cannot be read in {counted(len(unread), 'row')}, such as “{texts[unread[0]]}”. {fix}"
        table.problems.append(codes.CELL_IGNORED(message, sheet=table.sheet.name, row=lines[unread[0]], column=header))
    return values
