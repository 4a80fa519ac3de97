"""Accounts for the rows and sheets that belong to no table.

Such a part is harmless unless it reports a measurement or a failure about a lot or a serial. Which names are lots and
serials is known only later, so each part keeps the text in which to look for them.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from portal.model.evidence import Doubt, FilePart, Harmless
from portal.model.text.fault_words import fails_the_lot, reports_fault
from portal.model.text.verdict_words import result_of_word
from portal.model.units import converts
from portal.read.formats.grid import Sheet
from portal.read.layout.fields import Field
from portal.read.layout.headings import EAST_ASIAN, Vocabulary, bare_unit
from portal.read.layout.names import row_kind
from portal.read.layout.paperwork import is_paperwork, is_trade_header

MANY_NUMBERS = 12  # a sheet with this many decimal numbers is data, wherever it names its lot

_DECIMAL = r"[<>≤≥]? ?[+−-]?(?:\d*[.,]\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]\d+)"
_DECIMAL_IN_TEXT = re.compile(rf"(?<![\w.,/-]){_DECIMAL}(?!\d|[.,/-]\d) ?([^\s,;.)]*)")
_NUMBERED_ITEM = re.compile(r"(?i)\b(?:fig(?:ure)?|photo|table|section|rev|version|abb)\.? ?\d+(?:\.\d+)+")
_WHOLE_CELL = re.compile(r"[<>≤≥]? ?[+−-]?(?:0|[1-9]\d{0,2})")
_WITH_UNIT = re.compile(r"(?<![\w.-])\d+ ?([^\W\d][^\s,;.)]+)")
_RANGE = re.compile(r"\d\s*(?:[-–~～]|to|bis|\.\.+)\s*\D{0,6}\d{2}")
_EAST_ASIAN_WORD = re.compile(f"[{EAST_ASIAN}]+")  # no space separates it from a serial or a number
_HARMLESS_BY_ROW_KIND = {"limit": Harmless.LIMITS, "summary": Harmless.SUMMARY, "unit": Harmless.HEADER}
_MAX_SHOWN_LENGTH = 60


def row_part(texts: Sequence[str], line: int, sheet: str | None, vocabulary: Vocabulary) -> FilePart:
    """A row that is neither a header nor data. `texts` are its cells."""
    kind = next(filter(None, map(row_kind, texts[:2])), None)
    text = "\t".join(texts)
    part = FilePart(
        _HARMLESS_BY_ROW_KIND.get(kind or "", Harmless.REMARK),
        f"“{_shortened(texts)}” is not a row of data.",
        text=text,
        sheet=sheet,
        row=line,
    )
    if fails_the_lot(text):
        fix = "Ask the supplier what failed, then return or release the lot with `portal decide`."
        what = f"The file says “{_shortened(texts)}”."
        return replace(part, rule=Doubt.MARKED_FAIL, what=what, fix=fix, watch_all=text)
    if not _reports_a_result(texts, vocabulary):
        return part
    if all(_is_data(cell, vocabulary) for cell in texts):
        return replace(part, watch_all=text)
    return replace(part, watch_serials=text)


def block_part(
    rule: Harmless, what: str, rows: Iterable[Sequence[str]], sheet: str | None, vocabulary: Vocabulary
) -> FilePart:
    """Several rows that are reported as one part: a sheet with no table, or a document."""
    rows = [texts for texts in rows if texts]
    if is_paperwork(rows, vocabulary):
        parts = list(_paperwork_parts(rows, sheet, vocabulary))
    else:
        parts = [row_part(texts, 0, sheet, vocabulary) for texts in (*rows, *_columns_of_numbers(rows))]
    watch_all = "\n".join(part.watch_all for part in parts if part.watch_all)
    watch_serials = "\n".join(part.watch_serials for part in parts if part.watch_serials)
    return FilePart(rule, what, sheet=sheet, watch_all=watch_all, watch_serials=watch_serials)


def _columns_of_numbers(rows: Sequence[Sequence[str]]) -> Iterator[Sequence[str]]:
    """A row of plain numbers may have one number for each serial in the row above it."""
    for names, numbers in itertools.pairwise(rows):
        if len(names) == len(numbers) > 1 and all(map(_is_number, numbers)):
            yield from zip(names, numbers, strict=True)


def _paperwork_parts(rows: Sequence[Sequence[str]], sheet: str | None, vocabulary: Vocabulary) -> Iterator[FilePart]:
    """Plain numbers beside a lot are prices, weights and quantities. Beside a serial, only a header can show that."""
    has_header = any(map(is_trade_header, rows))
    for texts in rows:
        part = row_part(texts, 0, sheet, vocabulary)
        if _reports_a_result([text for text in texts if not _is_number(text)], vocabulary):
            yield part
        elif not has_header:
            yield replace(part, watch_all="", watch_serials=part.watch_all or part.watch_serials)


def sheet_part(sheet: Sheet, rule: Harmless, what: str, vocabulary: Vocabulary, *, may_have_table: bool) -> FilePart:
    """A sheet that was not read. With `may_have_table`, a known header makes any number in it a possible reading."""
    texts = sheet.cells["text"]
    if texts.str.contains(f"^{_DECIMAL}$").sum() >= MANY_NUMBERS or (may_have_table and _has_table(sheet, vocabulary)):
        return FilePart(rule, what, sheet=sheet.name, watch_all="\n".join([sheet.name or "", *texts]))
    return rows_part(sheet, rule, what, vocabulary)


def rows_part(sheet: Sheet, rule: Harmless, what: str, vocabulary: Vocabulary) -> FilePart:
    """A sheet that is reported as one part, but is looked at row by row."""
    return block_part(rule, what, texts_by_row(sheet), sheet.name, vocabulary)


def texts_by_row(sheet: Sheet) -> list[list[str]]:
    unmerged = sheet.cells.filter(~pl.col("across"), ~pl.col("down"))
    return unmerged.group_by("row", maintain_order=True).agg("text")["text"].to_list()


def _has_table(sheet: Sheet, vocabulary: Vocabulary) -> bool:
    words = sheet.cells["text"].filter(sheet.cells["text"].str.contains(r"\p{L}{2}")).unique()
    return any(heading.spec_name or heading.field in (Field.VALUE, Field.RESULT) for heading in map(vocabulary, words))


def _reports_a_result(texts: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Whether a row has a measurement or a failure, and also an identifier that this could be about."""
    texts = [_EAST_ASIAN_WORD.sub(r" \g<0> ", text).strip() for text in texts]
    whole = " ".join(texts)
    numbered = len(re.findall(r"[^\s,;]*\d[^\s,;]*", whole))
    if not numbered:
        return False
    if reports_fault(whole):
        return True
    return numbered > 1 and any(_is_measurement(texts, index, vocabulary) for index in range(len(texts)))


def _is_measurement(texts: Sequence[str], index: int, vocabulary: Vocabulary) -> bool:
    text = _NUMBERED_ITEM.sub(" ", texts[index])
    wanted = {unit for _, unit in vocabulary.known.values() if unit and unit != "count"}
    for after in _DECIMAL_IN_TEXT.findall(text):
        # 1.5 kg is not a reading if the spec has no weight.
        if not wanted or len(after) < 2 or not bare_unit(after) or any(converts(after, unit) for unit in wanted):
            return True
    if _WHOLE_CELL.fullmatch(text):
        # A whole number is a row number at the start, and a quantity after "Qty" or after a range of serials.
        before = texts[index - 1]
        return index > 0 and _is_data(before, vocabulary) and not _RANGE.search(before)
    if any(
        bare_unit(written_unit) and converts(written_unit, unit)
        for written_unit in _WITH_UNIT.findall(text)
        for unit in wanted
    ):
        return True
    named = re.findall(r"([^\W\d]+)\W+(?:(?:is|was|of|now) )?\d+\b", text)
    in_east_asian = [key for key in vocabulary.known if _EAST_ASIAN_WORD.fullmatch(key)]
    return any(vocabulary(word).spec_name or any(key in word for key in in_east_asian) for word in named)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[$€¥]? ?[\d.,]+", text))


def _is_data(text: str, vocabulary: Vocabulary) -> bool:
    """Whether a cell could be in a row of records: a number, an identifier, a verdict, a characteristic or a unit."""
    if re.search(r"\d", text):
        return not re.search(r"[^\W\d]{3,}\W* \W*\w", text)
    return bool(result_of_word(text) or vocabulary(text).spec_name or bare_unit(text))


def _shortened(texts: Sequence[str]) -> str:
    text = " ".join(" | ".join(texts).split())
    if len(text) <= _MAX_SHOWN_LENGTH:
        return text
    return f"{text[: _MAX_SHOWN_LENGTH - 1]}…"
