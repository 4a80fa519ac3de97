"""Classifies the rows under a report's header: characteristics, rows about the samples, and all others."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from portal.model.text.verdict_words import result_of_word
from portal.model.units import is_spelled
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading
from portal.read.layout.rows import NUMBER_LIKE, Cell, Rows, has_colon
from portal.read.reports.cells import known_name, split_requirement, unit_stated
from portal.read.reports.columns import CellsByColumn
from portal.read.reports.header import Header
from portal.read.reports.roles import Role, role_of, sample_number

_NOT_SAMPLE_FIELDS = (None, Field.CHARACTERISTIC, Field.VALUE, Field.UNIT, Field.LIMIT, Field.LOCATION)
_VALUE = re.compile(rf"(?!\d+[-/.]\d+[-/.]\d+$){NUMBER_LIKE}")  # but not a date
_SIGNATURE = re.compile(
    r"(?i)\b(?:inspector|inspected|checked|approved|prepared|reviewed|verified|signature|signed|date|remarks?|notes?"
    r"|prüfer|geprüft|freigegeben|unterschrift|datum|bemerkung)\b"
    r"|检验员|檢驗員|検査員|检验人|审核|審核|核准|批准|承認|確認|确认|制表|製表|作成|担当|主管|备注|備註|備考|日期"
)


@dataclass(frozen=True)
class Line:
    """The row of one characteristic."""

    number: int
    cells: CellsByColumn
    name: str
    location: str | None
    """What tells it from other rows of that name, such as "top" or "1.5 L/min"."""
    is_continuation: bool
    """It has no name of its own, and holds further samples for the row above."""
    section_unit: str | None
    samples: dict[int, dict[Heading, Cell]]
    """By column: the serial, lot, date or verdict that other rows give that sample."""

    def texts(self, cols: Sequence[int]) -> list[str]:
        return [self.cells[col].text for col in cols if col in self.cells]


@dataclass
class Body:
    lines: list[Line] = field(default_factory=list)
    nameless: list[CellsByColumn] = field(default_factory=list)
    """Rows that have values, but no name that says what was measured."""
    used: set[int] = field(default_factory=set)
    """The rows that belong to the report. The others are left to the record reader, as labels or remarks."""


def cells_of(rows: Rows, row: int) -> CellsByColumn:
    return {cell.col: cell for cell in rows[row] if not cell.across}


def sample_facts(cells: CellsByColumn, header: Header, rows: Rows) -> tuple[Heading, CellsByColumn] | None:
    """Reads a row such as "Serial no. | A101 | A102" or "Result | OK | NG", which has one fact for each sample."""
    cols = header.cols(Role.VALUES, Role.RESULT)
    unmerged = {col: cell for col, cell in cells.items() if not cell.down}
    values = {col: cell for col, cell in unmerged.items() if col in cols}
    labels = [cell for col, cell in unmerged.items() if cols and col < cols[0] and not cell.text.isdigit()]
    if len(cols) < 2 or len(labels) != 1 or not values:
        return None
    heading = rows.heading(labels[0])
    if not heading.recognised and role_of(labels[0].text, rows.vocabulary) in (Role.VERDICT, Role.RESULT):
        heading = rows.vocabulary("result")
    if heading.spec_name or heading.field in _NOT_SAMPLE_FIELDS:
        return None
    if heading.field == Field.RESULT:
        fits = len(values) > 1 and all(result_of_word(cell.text) for cell in values.values())
    else:
        fits = all(map(rows.is_value, values.values())) and (len(values) > 1 or heading.field == Field.SERIAL)
    if fits and cols[0] in values:
        return heading, values
    return None


def body_of(header: Header, numbers: Sequence[int], rows: Rows) -> Body:
    """`numbers` are the numbers of the rows from just above the header to the next table."""
    body = Body()
    samples: dict[int, dict[Heading, Cell]] = {}
    section_unit = None
    names = _name_columns(header, [cells_of(rows, number) for number in numbers if number > header.last], rows)
    for number in numbers:
        cells = cells_of(rows, number)
        unmerged = [cell for cell in cells.values() if not cell.down]
        if header.first <= number <= header.last:
            continue
        if facts := sample_facts(cells, header, rows):
            heading, values = facts
            if any(heading in known for known in samples.values()) and heading.field == Field.SERIAL:
                samples = {}  # the next group of plates
            for col, cell in values.items():
                samples.setdefault(col, {})[heading] = cell
        elif number < header.first:
            continue
        elif not unmerged or _is_row_of_sample_numbers(unmerged, header):
            pass
        elif _is_characteristic(cells, header, rows) or _has_measurements(unmerged, header):
            above = None
            if body.lines and number - 1 in body.used:
                above = body.lines[-1]
            name, location, is_continuation = _name_and_location(cells, names, above, header, rows)
            if not name:
                body.nameless.append(cells)
                body.used.add(number)
                continue
            if above and above.name == name and not any(col in cells for col in names[:1]):
                cells = _with_cells_above(cells, above.cells, header)
            body.lines.append(Line(number, cells, name, location, is_continuation, section_unit, samples))
        else:
            if len(unmerged) == 1:  # the title of a section
                section_unit = unit_stated(unmerged[0].text) or _bracketed_unit(unmerged[0].text)
            continue
        body.used.add(number)
    return body


def _with_cells_above(cells: CellsByColumn, above: CellsByColumn, header: Header) -> CellsByColumn:
    """A row with no name also takes its limits, unit and date from the row above."""
    cols = header.cols(Role.NAME, Role.LIMIT, Role.UNIT, Role.FACT)
    return {col: above[col]._replace(down=True) for col in cols if col in above} | cells


def _bracketed_unit(text: str) -> str | None:
    match = re.search(r"[(\[（]([^()]+)[)\]）]$", text)
    if match and is_spelled(match[1]):
        return match[1]
    return None


def _name_columns(header: Header, body: list[CellsByColumn], rows: Rows) -> list[int]:
    """The columns that may hold the names, the likeliest first. A column of categories repeats its words."""

    def rank(col: int) -> tuple[int, int, int]:
        texts = {row[col].text for row in body if col in row}
        known = sum(known_name(text, rows.vocabulary, header.bilingual) is not None for text in texts)
        return -known, -sum(not re.match(NUMBER_LIKE, text) for text in texts), -col

    return sorted(header.cols(Role.NAME), key=rank)


def _is_row_of_sample_numbers(unmerged: list[Cell], header: Header) -> bool:
    """Whether the row is 6 | 7 | 8 | 9 | 10 under a header that counts to 5, or is 1 | 2 | 3 again."""
    last = max((column.sample or 0 for column in header.columns.values()), default=0)
    numbers = [sample_number(cell.text) or 0 for cell in unmerged]
    continues_header = last > 1 and numbers[0] > 1 and (numbers[0] - 1) % last == 0
    is_consecutive = len(unmerged) > 2 and numbers == list(range(numbers[0], numbers[0] + len(unmerged)))
    return (continues_header or numbers[0] == 1) and is_consecutive and unmerged[0].col in header.cols(Role.VALUES)


def _is_characteristic(cells: CellsByColumn, header: Header, rows: Rows) -> bool:
    def texts(*roles: Role) -> list[str]:
        return [cells[col].text for col in header.cols(*roles) if col in cells and not cells[col].down]

    unmerged = [cell for cell in cells.values() if not cell.down]
    names = [*texts(Role.NAME), *(split_requirement(text).words for text in texts(Role.LIMIT))]
    if any(known_name(text, rows.vocabulary, header.bilingual) for text in names):
        return len(unmerged) > 1 or not re.search("[:：]", unmerged[0].text)
    first_cell = unmerged[0]
    is_label = rows.heading(first_cell).field not in (None, Field.CHARACTERISTIC, Field.LOCATION, Field.LIMIT)
    is_overall_verdict = role_of(first_cell.text, rows.vocabulary) is Role.VERDICT and not result_of_word(
        first_cell.text
    )
    if is_label or is_overall_verdict or has_colon(first_cell) or _SIGNATURE.search(first_cell.text):
        return False
    are_values = [bool(_VALUE.match(text) or result_of_word(text)) for text in texts(Role.VALUES, Role.EXTREME)]
    if texts(Role.LIMIT, Role.NAME, Role.ROW_NUMBER):
        return len(unmerged) > 1
    return any(are_values) and (all(are_values) or any(cell.down for cell in cells.values()) or sum(are_values) > 1)


def _has_measurements(unmerged: list[Cell], header: Header) -> bool:
    """A row with decimal numbers in two columns of values is not a remark, whatever its first cell says."""
    cols = header.cols(Role.VALUES)
    return sum(cell.col in cols and bool(re.fullmatch(r"-?\d*[.,]\d+", cell.text)) for cell in unmerged) > 1


def _name_and_location(
    cells: CellsByColumn, name_cols: list[int], above: Line | None, header: Header, rows: Rows
) -> tuple[str, str | None, bool]:
    """The row's name, its location, and whether it continues the row above."""
    names = [cells[col] for col in name_cols if col in cells]
    limits = [cells[col] for col in header.cols(Role.LIMIT) if col in cells]
    other_texts = [cells[col] for col in header.cols(Role.NAME, Role.UNKNOWN) if col in cells and not cells[col].down]
    numbered = any(col in cells and not cells[col].down for col in header.cols(Role.ROW_NUMBER))
    same_limits = above is not None and all(
        cell.down or (cell.col in above.cells and above.cells[cell.col].text == cell.text) for cell in limits
    )

    def location_after(col: int) -> str | None:
        return " ".join(cell.text for cell in other_texts if cell.col > col) or None

    if above and same_limits and not numbered and all(cell.down for cell in names):
        return above.name, location_after(-1) or above.location, not other_texts
    in_order = sorted(names, key=lambda cell: cell.col)
    if len(names) > 1 and (name := known_name(" ".join(c.text for c in in_order), rows.vocabulary, header.bilingual)):
        return name, None, False
    for cell in names:
        if name := known_name(cell.text, rows.vocabulary, header.bilingual):
            return name, location_after(cell.col), False
    for cell in limits:
        if name := known_name(split_requirement(cell.text).words, rows.vocabulary, header.bilingual):
            return name, None, False
    if above and name_cols and name_cols[0] not in cells and not numbered:
        # In a CSV file, a merged name is only in its first row. A row with other limits may be another dimension.
        name = above.name
        if not same_limits and not other_texts:
            name += f", {limits[0].text}"
        return name, location_after(name_cols[0]), False
    if names:
        return " ".join(names[0].text.split()), location_after(names[0].col), False
    words = ""
    if limits:
        words = split_requirement(limits[0].text).words
    if not re.search(r"[^\W\d]{2}", words):
        words = " ".join(cell.text for cell in limits)
    numbers = [f"No. {cells[col].text}" for col in header.cols(Role.ROW_NUMBER) if col in cells]
    return words or " ".join(numbers), None, False
