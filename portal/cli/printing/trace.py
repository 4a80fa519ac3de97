"""A trace on the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TypedDict

import polars as pl
from polars import col

from portal.cli.printing.material import print_actions, print_units
from portal.cli.printing.terminal import print_table, say, shortened, with_decimals
from portal.model.material import COUNTED, headline
from portal.model.problems import place
from portal.model.rows import AttemptRow, rows_of
from portal.model.text.capitals import sentence
from portal.model.text.numbers import counted, listed, quantity
from portal.query.trace import Match, Trace

SHOWN = 40
# The factory's readings are listed for a GPU, a plate or a host. For more plates they would hide the rest.
_PLATES_WITH_READINGS = 10

_NOUNS = {
    "serial": "plate",
    "gpu": "GPU",
    "tim_lot": "TIM lot",
    "gpu_lot": "GPU lot",
    "run": "burn-in run",
    "loop": "coolant loop",
}
_FIGURES = ("r_mk_per_w", "r_step_mk_per_w", "z_adjusted")
_HEADERS = {
    "serial": "Plate",
    "gpu": "GPU",
    "tim_lot": "TIM lot",
    "torque": ">Torque",
    "installed_at": "Mounted",
    "r_mk_per_w": ">mK/W",
    "r_step_mk_per_w": ">Slope",
    "z_adjusted": ">z",
    "status": "Factory",
    "current": "In place",
    "flagged": "Flag",
}


class _Finding(TypedDict):
    id: str
    run: str | None
    owner: str
    summary: str
    current: bool


class _Reading(AttemptRow):
    word: str | None
    bound: str | None
    unit: str | None
    min: float | None
    file: str | None
    sheet: str | None
    row: int | None


def describe_match(match: Match) -> str:
    whose = f" of {listed(match.suppliers)}" if match.suppliers else ""
    return f"{_NOUNS.get(match.kind, match.kind.replace('_', ' '))} {match.name}{whose}"


def print_trace(trace: Trace, timezone: str) -> None:
    tables = trace.tables
    subject = listed([describe_match(match) for match in trace.matches])
    plates = tables["plates"]
    where = f"on {counted(len(trace.hosts), 'host')}: {listed(trace.hosts, 12)}" if trace.hosts else "on no host today"
    material = tables["material"].drop_nulls("serial")
    is_serial = all(match.kind == "serial" for match in trace.matches)
    if is_serial and material.height:
        print_units(material)
    say(f"{sentence(subject)}: {counted(plates.height, 'plate')} by serial, {where}")
    if not is_serial and tables["material"]["units"].sum():
        say(headline({status: int(tables["material"].filter(material=status)["units"].sum()) for status in COUNTED}))
    say()
    print_actions(trace.actions.head(SHOWN))
    _more(trace.actions.height - SHOWN)
    _table(
        "Complaints", tables["complaints"].select("complaint", "subject", state="status").unique(maintain_order=True)
    )
    _print_findings(tables["findings"])
    _table("Lots", tables["lots"])
    genealogy = ("joining_run", "machining_batch", "copper_lot")
    _table(
        "Plates", plates.select("supplier", "lot", "serial", "material", "status", "failed", *genealogy, "host", "slot")
    )
    if plates.height <= _PLATES_WITH_READINGS:
        _print_readings(tables["readings"])
    mounted = col("installed_at").dt.convert_time_zone(timezone).dt.strftime("%Y-%m-%d")
    in_place = pl.when("current").then(pl.lit("yes")).otherwise(pl.lit("no")).alias("current")
    mounts = ("host", "slot", "lot", "serial", mounted, "change", "tim_lot", "torque", "integrator", in_place)
    _table("Mountings", tables["inventory"].select(mounts))
    results = tables["gpus"]
    title = "Burn-in"
    if results.height > SHOWN:
        title = "Latest burn-in, the hottest first"
        results = results.filter("latest").sort("r_mk_per_w", "r_step_mk_per_w", descending=True, nulls_last=True)
    flag = pl.when("flagged").then(pl.lit("flagged")).otherwise(pl.lit("")).alias("flagged")
    results = results.select("host", "slot", "gpu", "serial", "run", *_FIGURES, flag, "note")
    _table(title, results)
    _table("Failures in service", tables["field_failures"].select("found", "lot", "serial", "failure", "host", "note"))


def _print_findings(findings: pl.DataFrame) -> None:
    for finding in rows_of(findings.head(SHOWN // 4), _Finding):
        state = finding["owner"] if finding["current"] else f"run {finding['run']}, replaced by a later run"
        text = f"Finding {finding['id']} ({state}): {finding['summary']}"
        say(textwrap.fill(shortened(text), 120, subsequent_indent="  ", break_on_hyphens=False) + "\n")
    _more(findings.height - SHOWN // 4)


def _print_readings(readings: pl.DataFrame) -> None:
    lines = [
        (
            row["serial"] or f"lot {row['lot']}",
            " at ".join(filter(None, (row["characteristic"], row["location"]))),
            _reading_text(row),
            row["status"],
            place(row["file"], row["sheet"], row["row"]),
        )
        for row in rows_of(readings.sort("serial", "lot", nulls_last=True, maintain_order=True), _Reading)
    ]
    if lines:
        print_table(("Plate", "Characteristic", "Reading", "Status", "Where"), lines[: 3 * SHOWN], "Factory readings")
        _more(len(lines) - 3 * SHOWN)


def _reading_text(row: _Reading) -> str | None:
    if row["value"] is None:
        return row["word"] or row["text"]
    return (row["bound"] or "") + quantity(row["value"], row["unit"] or "", apart_from=(row["min"], row["max"]))


def _cells(column: pl.Series) -> Sequence[object]:
    if column.name in _FIGURES:
        return with_decimals(column, 1)
    return column.to_list()


def _table(title: str, frame: pl.DataFrame) -> None:
    """Leaves out the columns that are empty."""
    shown = frame.head(SHOWN).with_columns(col(pl.String).replace("", None))
    columns = [column for column in shown if column.null_count() < len(column)]
    if columns:
        headers = [_HEADERS.get(column.name, column.name.replace("_", " ").capitalize()) for column in columns]
        print_table(headers, zip(*map(_cells, columns), strict=True), title)
        _more(frame.height - SHOWN)


def _more(count: int) -> None:
    if count > 0:
        say(f"{count:,} more: --json gives all.\n")
