"""The readings in the rows of a report, each with its cell, its unit and its piece."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from portal.model.text.verdict_words import StatedResult, result_of_word, stated_result, unambiguous_result
from portal.read.formats.grid import column_letter
from portal.read.layout.fields import Field
from portal.read.layout.headings import Heading
from portal.read.layout.rows import NUMBER_LIKE, Cell, Rows
from portal.read.reports.body import Line
from portal.read.reports.cells import is_range, number_in, split_values
from portal.read.reports.header import Column, Header
from portal.read.reports.roles import Role, is_mean
from portal.read.reports.units import unit_of
from portal.read.reports.verdicts import verdict_of

_MAX_SIZE_FACTOR = 20  # a number further from a reading than this factor is some other quantity


@dataclass(frozen=True)
class Reading:
    name: str
    cell: Cell
    column: str
    facts: dict[Heading, Cell]
    """Its lot, date, test conditions and the like."""
    unit: str | None = None
    serial: str | None = None
    location: str | None = None
    piece: str | None = None
    """For a sample with no serial: its number."""
    result: str | None = None


class Report:
    def __init__(self, header: Header, lines: Sequence[Line], rows: Rows, unit: str | None, serial: str | None) -> None:
        """`unit` and `serial` are those that are stated above the table."""
        self.header = header
        self.lines = lines
        self.rows = rows
        self.unit = unit
        values = [header.columns[col] for col in header.cols(Role.VALUES)]
        self.of_several_pieces = any(c.serial or (c.of_pieces and (c.sample or 0) > 1) for c in values)
        for line in lines:
            for sample in line.samples.values():
                self.of_several_pieces |= any(heading.field == Field.SERIAL for heading in sample)
        self.serial = None if self.of_several_pieces else serial
        self._rows_named = Counter(line.name for line in lines if not line.is_continuation)
        self._pieces: Counter[tuple[str, str | None]] = Counter()
        self._units: dict[tuple[int, str | None], str | None] = {}
        self._lots: dict[Heading, Cell] = {}

    def readings(self) -> list[Reading]:
        unclear = [col for col in self._other_columns() if self._may_hold_readings(col)]
        found = [reading for line in self.lines for reading in self._readings_in(line, unclear)]
        return _with_numbered_locations(found)

    def unused_columns(self) -> dict[int, Column]:
        unused = self.header.cols(Role.LIMIT, Role.GAUGE, Role.SUMMARY, Role.REMARK, Role.ROW_NUMBER)
        unused += [col for col in self._other_columns() if not self._may_hold_readings(col)]
        return {col: self._column(col) for col in sorted(unused) if any(col in line.cells for line in self.lines)}

    def _column(self, col: int) -> Column:
        name = f"(column {column_letter(col)})"
        return self.header.columns.get(col) or Column(Role.UNKNOWN, name, Heading(name, name))

    def _other_columns(self) -> list[int]:
        cols = sorted({col for line in self.lines for col in line.cells})
        return [col for col in cols if self._column(col).role is Role.UNKNOWN]

    def _numbers(self, line: Line, *roles: Role) -> list[float]:
        texts = line.texts(self.header.cols(*roles))
        return [number for text in texts for value in split_values(text) if (number := number_in(value)) is not None]

    def _may_hold_readings(self, col: int) -> bool:
        """Whether its numbers are about as large as their rows' readings, and are not just row numbers."""
        is_similar = []
        texts = []
        for line in self.lines:
            if col in line.cells and self._is_test_point(line.cells[col].text):
                return False
            if col in line.cells and (number := number_in(split_values(line.cells[col].text)[0])) is not None:
                readings = self._numbers(line, Role.VALUES, Role.EXTREME)
                size = abs(statistics.median(readings)) if readings else 0
                is_similar.append(
                    not size or size / _MAX_SIZE_FACTOR <= abs(number) <= size * _MAX_SIZE_FACTOR or 0 < abs(number) < 1
                )
                texts.append(line.cells[col].text)
        is_row_number = len(texts) > 1 and texts == [str(number) for number in range(1, len(texts) + 1)]
        return sum(is_similar) * 2 > len(is_similar) and not is_row_number

    def _readings_in(self, line: Line, unclear: list[int]) -> Iterator[Reading]:
        unmerged = {col: cell for col, cell in line.cells.items() if not cell.down}
        verdict = verdict_of(line, self.header, self.rows)
        facts = self._facts(line)
        found = []
        for col in self.header.cols(Role.VALUES, Role.EXTREME):
            column = self.header.columns[col]
            location = self._location(line, column)
            values = []
            if col in unmerged:
                values = self._values(line, unmerged[col], column)
            # An empty cell still takes up the number of a piece.
            for text, extreme in values or [("", None)]:
                piece = self._piece(line, column, location)
                if text:
                    cell = unmerged[col]._replace(text=text)
                    reading = Reading(line.name, cell, column.written, facts, location=location, piece=piece)
                    found.append(self._with_sample_facts(replace(reading, result=verdict), line, column, extreme))
        yield from found
        unjudged_cols = list(unclear)
        if not found:
            if verdict:
                yield from self._verdict_as_reading(line, verdict, facts)
            summaries = self.header.cols(Role.SUMMARY)
            unjudged_cols += [col for col in summaries if is_mean(self.header.columns[col].written)]
        for col in unjudged_cols:
            if col in unmerged and not unmerged[col].flaw:
                yield from self._unjudged(line, unmerged[col], facts)

    def _location(self, line: Line, column: Column) -> str | None:
        words = []
        if self._rows_named[line.name] > 1 or self._is_test_point(line.location):
            words.append(line.location)
        if column.role is Role.VALUES:
            words.append(column.point)
        return " ".join(filter(None, words)) or None

    def _unjudged(self, line: Line, cell: Cell, facts: dict[Heading, Cell]) -> Iterator[Reading]:
        """These get a name that the spec does not know. So they pass nothing, but hold the lot if they would fail."""
        column = self._column(cell.col)
        heading = self.rows.vocabulary(line.name)
        name = f"{heading.name}, under “{column.written}”"
        for text in filter(number_in, split_values(cell.text)):
            unit = self._unit(line, column) or heading.unit
            yield Reading(name, cell._replace(text=text), column.written, facts, unit, self.serial)

    def _unit(self, line: Line, column: Column) -> str | None:
        key = (line.number, column.unit)
        if key not in self._units:
            self._units[key] = unit_of(line, column, self.header, self.rows, self.unit)
        return self._units[key]

    def _is_test_point(self, place: str | None) -> bool:
        return place is not None and self.rows.vocabulary.is_test_point(place)

    def _facts(self, line: Line) -> dict[Heading, Cell]:
        cols = self.header.cols(Role.FACT)
        facts = {self.header.columns[col].heading: line.cells[col] for col in cols if col in line.cells}
        self._lots |= {heading: cell for heading, cell in facts.items() if heading.field == Field.LOT}
        return self._lots | facts

    def _values(self, line: Line, cell: Cell, column: Column) -> list[tuple[str, str | None]]:
        """The values in a cell. Each comes with "min" or "max" if it is an extreme."""
        limits = line.texts(self.header.cols(Role.LIMIT))
        heading = self.rows.vocabulary(line.name)
        is_word = heading.spec_name and not self.rows.vocabulary.wanted_unit(heading)
        if heading.spec_name and not is_word and result_of_word(cell.text) is StatedResult.PASS:
            return []  # a verdict, not a measurement
        if is_word or cell.flaw or cell.stored:
            words = re.split(r"[\s,;/、]+", cell.text)
            texts = words if is_word and all(map(result_of_word, words)) else [cell.text]
        elif cell.text in limits and number_in(cell.text) is None and re.search(r"\d", cell.text):
            return []  # a copy of the requirement
        else:
            texts = split_values(cell.text)
        if column.role is Role.EXTREME:
            return [(text, column.point) for text in texts if not self._is_only_summary(line, text, cell)]
        if len(texts) == 2 and is_range(cell.text):
            return list(zip(sorted(texts, key=lambda text: number_in(text) or 0), ("min", "max"), strict=True))
        return [(text, None) for text in texts]

    def _is_only_summary(self, line: Line, text: str, cell: Cell) -> bool:
        """An extreme adds nothing unless it lies outside the samples. With no samples, a formula gives 0."""
        number = number_in(text)
        if not self.header.cols(Role.VALUES):
            return False
        samples = self._numbers(line, Role.VALUES)
        if cell.flaw or number is None:
            return True
        if not samples:
            return number == 0
        last_digit = 10.0 ** -len(re.split("[.,]", text + ".")[1])
        return min(samples) - last_digit / 2 <= number <= max(samples) + last_digit / 2

    def _piece(self, line: Line, column: Column, location: str | None) -> str:
        """Rows of one name at different locations are about the same pieces. A continuation row has further pieces."""
        self._pieces[line.name, location] += 1
        if column.sample is not None and not line.is_continuation:
            self._pieces[line.name, location] = column.sample
            return str(column.sample)
        return str(self._pieces[line.name, location])

    def _with_sample_facts(self, reading: Reading, line: Line, column: Column, extreme: str | None) -> Reading:
        stated = line.samples.get(reading.cell.col, {})
        by_field = {heading.field: cell.text for heading, cell in stated.items()}
        serial = by_field.get(Field.SERIAL) or column.serial or self.serial
        result = reading.result
        # The verdict on a row of several plates does not say which of them failed.
        if serial and self.of_several_pieces and stated_result(result or "") is not StatedResult.PASS:
            result = None
        if stated_result(result or "") in (None, StatedResult.PASS):
            result = by_field.get(Field.RESULT, result)
        if unambiguous_result(reading.cell.text) is StatedResult.FAIL:
            result = reading.cell.text
        location = reading.location
        if serial and extreme:
            location = f"{location or ''} {extreme}".strip()
        facts = reading.facts | {h: cell for h, cell in stated.items() if h.field not in (Field.SERIAL, Field.RESULT)}
        unit = None
        if re.match(NUMBER_LIKE, reading.cell.text):
            unit = self._unit(line, column)
        return replace(reading, facts=facts, unit=unit, serial=serial, location=location, result=result)

    def _verdict_as_reading(self, line: Line, verdict: str, facts: dict[Heading, Cell]) -> Iterator[Reading]:
        """For a characteristic that is a word, OK is the reading. For a number it is not, but a FAIL is believed."""
        heading = self.rows.vocabulary(line.name)
        is_word = heading.spec_name and not self.rows.vocabulary.wanted_unit(heading)
        if is_word or stated_result(verdict) is StatedResult.FAIL:
            col = next((col for col in self.header.cols(Role.VERDICT) if col in line.cells), max(line.cells))
            cell = line.cells[col]._replace(text=verdict)
            yield Reading(line.name, cell, self._column(col).written, facts, serial=self.serial, result=verdict)


def _with_numbered_locations(readings: list[Reading]) -> list[Reading]:
    """Several values of one plate are locations on it, unless a date or a number shows that one is a retest."""

    def key(reading: Reading) -> tuple[object, ...]:
        return reading.serial, reading.name, reading.location, *(cell.text for cell in reading.facts.values())

    uses = Counter(key(reading) for reading in readings if reading.serial)
    seen: Counter[object] = Counter()
    found = []
    for reading in readings:
        if uses[key(reading)] > 1:
            seen[key(reading)] += 1
            reading = replace(reading, location=f"{reading.location or ''} {seen[key(reading)]}".strip())
        found.append(reading)
    return found
