"""Finds failures that a file states in words and that its readings do not show: in a remark, or in a count."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import polars as pl
from polars import col

from portal.conform.unused_columns import has_plausible_size, is_about_a_test, is_outside
from portal.model.config.spec import Characteristic, Spec
from portal.model.evidence import Doubt, FilePart, Unclear, unclear_at
from portal.model.rows import Origin, rows_of
from portal.model.statuses import RecordSource, Status
from portal.model.tables import LOT, RECORD, UNIT
from portal.model.text.fault_words import is_past
from portal.model.text.numbers import counted
from portal.model.text.verdict_words import StatedResult
from portal.model.units import conversion, converts, is_spelled
from portal.read.formats.registry import where_settings_are
from portal.read.ignore import ignore_line

_MAX_REMARK_LENGTH = 500
_MEASURED_AGAIN = r"re-?(?:measur|test|check)[a-z]*|measured|nachgemessen|复测|複測|实测|實測"
_LINK = r"(?:[\s:：=,(]|is|was|of|at|now|again|reads?|value|rate|ist|为|為|值)*"
_QUANTITY = re.compile(r"(?<![a-z\d.,-])(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(?![-/:.]?\d) ?([^\s,;，；()]*)", re.IGNORECASE)
_BEFORE_A_NEW_VALUE = re.compile(rf"(?i)(?:\b(?:to|now|then)|->|[→,;，；]|{_MEASURED_AGAIN}){_LINK}$")
_NO_UNIT = ("", "at", "on", "after", "->", "→")  # what may follow a number that is in the spec's unit
# A remark with one of these words quotes a limit, or a value from before a rework.
_NO_FINAL_READING = re.compile(
    r"(?i)\b(?:limit|spec|tol[a-z]*|max|min|allowed|required|drawing|before|prior|vor)\b|规格|規格|上限|下限|返工前"
)


class _Remark(Origin):
    column: str | None
    characteristic: str
    text: str
    serial: str | None
    source: str


def remarks_with_numbers(readings: pl.DataFrame, records: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    """The texts with a word and a number, in the columns that the spec does not name. Scrapped plates are left out."""
    texts = readings.filter(col("name").is_null(), col("value").is_null(), ~col("superseded"))
    texts = texts.filter(col("text").str.contains(r"(?:\p{L}{2}.*[\s:：=]|\p{Han})\d"))
    texts = texts.filter(col("text").str.len_chars() <= _MAX_REMARK_LENGTH)
    if texts.is_empty():
        return texts
    texts = texts.join(records.select(*RECORD, "lot", "serial", "source"), on=RECORD, maintain_order="left")
    return texts.join(units.filter(~col("shipped")), on=UNIT, how="anti", nulls_equal=True, maintain_order="left")


def failures_in_remarks(remarks: pl.DataFrame, name: str, spec: Spec, attempts: pl.DataFrame) -> Iterator[Unclear]:
    """If the plate has a failing attempt too, the remark is about that, and its retests decide."""
    characteristic = spec.characteristics[name]
    if remarks.is_empty() or not characteristic.unit or not characteristic.limited:
        return
    spellings = tuple(filter(None, (name, characteristic.label, *characteristic.aliases)))
    failing = [text for text in remarks["text"].unique() if _gives_failing_number(text, spellings, characteristic)]
    remarks = remarks.filter(col("text").is_in(failing))
    failed = attempts.filter(status=Status.FAIL)
    for remark in rows_of(remarks.join(failed, on=UNIT, how="anti", nulls_equal=True, maintain_order="left"), _Remark):
        if is_about_a_test(remark["characteristic"], name):
            continue
        file = remark["file"] or ""
        what = f"The remark “{remark['text'][:80]}” seems to give a {spec.label(name)} that fails."
        line = ignore_line(file, remark["sheet"], column=remark["column"])
        fix = f"Ask for it as a reading. If it is not one, write {line} in {where_settings_are(file)}."
        is_from_factory = remark["source"] == RecordSource.FACTORY
        yield unclear_at(
            remark, Doubt.PART_UNREAD, what, fix, column=remark["column"], against_supplier=is_from_factory
        )


@lru_cache(maxsize=256)
def _words_before_a_value(spellings: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join("[ _]".join(map(re.escape, re.split("[ _]", spelling))) for spelling in spellings)
    return re.compile(rf"(?i)(?<![a-z])(?:(?P<name>{names})|(?:^|[,;，；.] ?)(?:{_MEASURED_AGAIN})){_LINK}(?=\d)")


def _gives_failing_number(text: str, spellings: tuple[str, ...], characteristic: Characteristic) -> bool:
    """The last number decides, so "flatness 41 um, 12 um after lapping" does not fail."""
    start = _words_before_a_value(spellings).search(text)
    if start is None or _NO_FINAL_READING.search(text):
        return False
    wanted = characteristic.unit or ""
    fails = False
    for quantity in _QUANTITY.finditer(text, start.end()):
        value = float(quantity[1].replace(",", "."))
        unit = quantity[2].rstrip(".")
        before = text[: quantity.start()]
        if quantity.start() > start.end() and not _BEFORE_A_NEW_VALUE.search(before):
            continue
        if is_spelled(unit) and converts(unit, wanted):
            scale, offset = conversion(unit, wanted)
            value = value * scale + offset
        elif not start["name"] or unit.lower() not in _NO_UNIT:
            continue
        fails = is_outside(value, characteristic) and has_plausible_size(value, characteristic)
        fails = fails and not is_past(before, text[quantity.end(1) :])
    return fails


def failures_not_shown(
    counts: Sequence[FilePart], records: pl.DataFrame, attempts: pl.DataFrame, units: pl.DataFrame
) -> Iterator[Unclear]:
    """Holds the lots of a file that says "Failed: 2", if their records show fewer plates that ever failed."""
    if not counts:
        return
    failed = pl.concat(
        [
            records.filter(result=StatedResult.FAIL.value).select(UNIT),
            attempts.filter(status=Status.FAIL).select(UNIT),
            units.filter(~col("shipped")).select(UNIT),
        ]
    )
    shown = pl.concat([failed.drop_nulls("serial").unique(), failed.filter(col("serial").is_null())])
    lots_of_files = records.select("file", *LOT, "source").unique().sort(LOT)
    for count in counts:
        file = count.file or ""
        lots = lots_of_files.filter(file=file)
        if shown.join(lots, on=LOT, how="semi", nulls_equal=True).height >= count.failures:
            continue
        what = f"The file counts {counted(count.failures, 'failure')}, but the records show fewer."
        line = ignore_line(file, count.sheet, count.row)
        where = where_settings_are(file)
        fix = f"Ask for the rows that failed. If those plates were not shipped, write {line} in {where}."
        for _, supplier, lot, source in lots.iter_rows():
            place = (file, count.sheet, count.row)
            yield Unclear(
                supplier, lot, Doubt.MARKED_FAIL, what, fix, *place, against_supplier=source == RecordSource.FACTORY
            )
