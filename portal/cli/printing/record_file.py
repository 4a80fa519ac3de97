"""How one file of records is understood, as `portal read` prints it."""

from __future__ import annotations

from typing import TypedDict

import polars as pl

from portal.cli.printing.terminal import print_table, say
from portal.model.problems import place
from portal.model.rows import rows_of
from portal.model.text.name_keys import header_key
from portal.model.text.numbers import counted, figure, listed
from portal.model.units import pretty
from portal.read.records.file import RecordFile
from portal.read.records.file_report import Entry

_SHOWN = 20


class _Reading(TypedDict):
    sheet: str | None
    row: int
    lot: str | None
    serial: str | None
    characteristic: str
    text: str
    value: float | None
    bound: str | None
    unit: str | None
    flaw: str | None


_LAYOUTS = {"wide": "one record per row", "long": "one reading per row", "turned": "one serial per column"}


_READING = (
    *("serial", "lot", "characteristic", "value", "unit", "bound", "text", "flaw", "location", "tested_at"),
    *("part", "file", "sheet", "row", "column"),
)


def readings_table(found: RecordFile) -> pl.DataFrame:

    records = found.records.drop("file", "sheet", "row")
    cells = found.readings.join(records, on="record", maintain_order="left")
    return cells.select(_READING).with_columns(
        pl.col("tested_at").dt.to_string("%Y-%m-%dT%H:%M:%SZ"), value=pl.when(pl.col("flaw").is_null()).then("value")
    )


def print_readings(found: RecordFile, known: dict[str, str]) -> None:
    """`known` gives the spec's name for each header key, and is empty without a spec."""
    for table in found.tables[:_SHOWN]:
        say(f"Table at {place(None, table.sheet, table.row)}: {_LAYOUTS[table.layout]}.")
        fields = [
            f"{heading.field} from “{heading.written.rstrip(':')}”" for heading in table.headings if heading.field
        ]
        say("  " + listed(fields, 20))
    readings = readings_table(found)
    serials = found.records.drop_nulls("serial").n_unique(["lot", "serial"])
    say(f"{counted(readings.height, 'reading')} of {counted(serials, 'serial')}, {_lots_in_words(found)}.\n")
    _print_characteristics(readings, known)
    rows = []
    for row in rows_of(readings.head(_SHOWN), _Reading):
        where = place(None, row["sheet"], row["row"])
        rows.append((where, row["lot"], row["serial"], row["characteristic"], row["text"], _read_as(row)))
    print_table(["Place", "Lot", "Serial", "Characteristic", "Written", "Read as"], rows)
    if readings.height > _SHOWN:
        say(f"{readings.height - _SHOWN:,} more readings are listed by --json.")


def _lots_in_words(found: RecordFile) -> str:
    lots = found.records["lot"].drop_nulls().unique(maintain_order=True).to_list()
    if not lots:
        return "no lot"
    if len(lots) == 1:
        return f"lot {lots[0]}"
    return f"lots {listed(lots)}"


def _print_characteristics(readings: pl.DataFrame, known: dict[str, str]) -> None:
    value = pl.col("value")
    characteristics = readings.group_by("characteristic", "unit", maintain_order=True).agg(
        value.count(), words=value.null_count(), low=value.min(), high=value.max()
    )
    headers = ["Characteristic", "Unit", ">Numbers", ">Other", ">Lowest", ">Highest"]
    if known:
        headers.append("In the spec")
    rows = []
    for name, unit, numbers, words, low, high in characteristics.iter_rows():
        extremes = [figure(low, 6), figure(high, 6)] if numbers else [None, None]
        row = [name, unit and (pretty(unit) or unit), numbers, words, *extremes]
        if known:
            row.append(known.get(header_key(name), "not used"))
        rows.append(row)
    print_table(headers, rows)


def _read_as(reading: _Reading) -> str:
    if reading["flaw"]:
        return reading["flaw"]
    if reading["value"] is None:
        return "a word"
    return f"{reading['bound'] or ''}{reading['value']:.12g} {pretty(reading['unit'])}"


def print_parts(entries: list[Entry]) -> None:
    harmless = [entry for entry in entries if entry.is_harmless]
    rows = [[entry.place or "the file", entry.part.rule, entry.part.what] for entry in harmless[:_SHOWN]]
    if rows:
        print_table(["Place", "Rule", "What it is"], rows, "\nNo readings, and harmless:")
    if len(harmless) > _SHOWN:
        say(f"{len(harmless) - _SHOWN:,} more such parts are listed by --json.")
    doubts = [entry for entry in entries if not entry.is_harmless]
    say("\nNot understood:" if doubts else "\nEverything else in the file was understood.")
    for entry in doubts[:_SHOWN]:
        held = f"lot {', '.join(entry.lots)}" if entry.lots else "the lots that it may concern"
        say(f"  {entry.place or 'The file'}: {entry.part.what} It holds {held}. {entry.part.fix}", style="warning")
    if len(doubts) > _SHOWN:
        say(f"{len(doubts) - _SHOWN:,} more are listed by --json.")
