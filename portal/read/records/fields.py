"""The columns that put a plate's tests in order, tell its readings apart, and state its revision."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading
from portal.read.layout.names import HeadersByField, split_names
from portal.read.layout.table import Table


class LongColumns(NamedTuple):
    """The two columns that make a table "long", with one reading per row."""

    names: int
    values: int


EVIDENCE_FIELDS: HeadersByField = {
    Field.ATTEMPT: split_names(
        "attempt no, attempt number, attempts, test attempt, test count, try, try no, retry, retries, retry count,"
        "retest count, retest no, retest number, retest, is retest, retested, Versuch, Versuch Nr, Prüfversuch,"
        "Wiederholung, 测试次数, 测试轮次, 复测次数, 复测, 測試次數, 試行回数"
    ),
    Field.POINT: split_names(
        "point no, point number, test point, pt, side, face, surface, axis, Punkt, Seite, Fläche, Achse,"
        "面, 轴, 軸, 点位, 測定点"
    ),
    Field.REVISION: split_names(
        "rev, part revision, part rev, drawing revision, drawing rev, dwg rev, revision level, rev level,"
        "Änderungsstand, Revisionsstand, Zeichnungsstand, Änderungsindex, 图纸版本, 产品版本, 版次, 產品版本, 圖紙版本,"
        "版本, 版本号, 版本號"
    ),
}
# This word alone is used for the revision of a part, and for the version of a form or a test program.
_VERSION = re.compile(r"(?i)版本[号號]?(?:\W*ver(?:sion)?\.?)?\W*")
REVISION_LETTER = r"^[A-Za-z]{1,2}$"

# These may name locations on the plate, or positions in a tray or a tester.
_MAY_BE_POINT = re.compile(
    r"(?i)(?<![a-z])(?:pos|loc|area|pad|spot|corner|port|side|face|axis)(?![a-z])"
    r"|position|point|zone|region|surface|direction|circuit|channel|stelle|punkt|位置|部位|点|點|箇所|方向"
)
_NEARLY_ALL = 0.75

_ATTEMPT_WORDS = {
    **dict.fromkeys(("no", "n", "false", "nein", "否"), 0),
    **dict.fromkeys(("yes", "y", "true", "x", "ja", "是"), 1),
    **dict.fromkeys(("first", "initial", "original", "初测"), 1),
    **dict.fromkeys(("second", "retest", "rework", "复测"), 2),
}


def attempt_numbers(texts: pl.Series) -> pl.Series:
    """The numbers in texts such as 2, "2nd", "#2" and "retest". Null for anything else."""
    numbers: dict[str, int | None] = {}
    for text in set(texts.drop_nulls().to_list()):
        number = re.fullmatch(r"(?i)(?:#|attempt |try |第)?(\d{1,2})(?:\.0|st|nd|rd|th|\.|次)?", text)
        if number:
            numbers[text] = int(number[1])
        else:
            numbers[text] = _ATTEMPT_WORDS.get(text.lower())
    return pl.Series([numbers.get(text) for text in texts.to_list()], dtype=pl.Int64)


def resolve_fields(table: Table, long: LongColumns | None) -> None:
    """Decides what each ambiguous header means in this table."""
    for column, heading in sorted(table.headings.items()):
        if heading.field == Field.CHARACTERISTIC and heading.name.lower() == "feature" and column not in (long or ()):
            table.headings[column] = replace(heading, field=Field.POINT)
        elif heading.field == Field.POINT and heading.unit:
            table.headings[column] = replace(heading, field=None)
        elif heading.field == Field.ATTEMPT and heading.rank > 0 and not _counts_attempts(table, column):
            # Beside Value, a column Retest may hold the second reading.
            table.headings[column] = replace(heading, field=Field.VALUE if long else None)
        elif is_bare_version(heading) and not table.texts(column).str.contains(REVISION_LETTER).all():
            table.headings[column] = replace(heading, field=None)
        elif may_be_point(heading) and _tells_points_apart(table, column):
            table.headings[column] = replace(heading, field=Field.POINT)
    _rename_results_per_test(table)


def is_bare_version(heading: Heading) -> bool:
    """It gives the part's revision only if its value is a letter. Forms and programs have A/0, V2 or 1.3."""
    return heading.field == Field.REVISION and heading.rank > 0 and bool(_VERSION.fullmatch(heading.written))


def may_be_point(heading: Heading) -> bool:
    return not heading.recognised and not heading.unit and bool(_MAY_BE_POINT.search(heading.name))


def _tells_points_apart(table: Table, column: int) -> bool:
    """A location on the plate is shared by nearly all plates, and some have a second. A tray position is not."""
    serial = table.column_of(Field.SERIAL)
    if serial is None:
        return False
    cells = {"serial": table.texts(serial), "place": table.texts(column)}
    pairs = pl.DataFrame(cells).drop_nulls().unique()
    plates = pairs["serial"].n_unique()
    if pairs.height == plates:
        return False
    return bool((pairs["place"].unique_counts() >= _NEARLY_ALL * plates).any())


def _counts_attempts(table: Table, column: int) -> bool:
    numbers = attempt_numbers(table.texts(column).drop_nulls())
    return not table.headings[column].unit and not numbers.has_nulls() and bool((numbers < 10).all())


def _rename_results_per_test(table: Table) -> None:
    """If each test has its own Result column, that is about the column on its left, and not the whole record."""
    ranked = table.ranked(Field.RESULT)
    best = [column for rank, column in ranked if rank == ranked[0][0]]
    if len(best) < 2:
        return
    for column in best:
        left = (table.headings[other] for other in sorted(table.headings, reverse=True) if other < column)
        subject = next((heading.name for heading in left if not heading.field), "")
        table.headings[column] = replace(table.headings[column], field=None, name=f"{subject} result".strip())
