"""Holds every lot's readings against its spec."""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl
from polars import col

from portal.conform import columns, remarks
from portal.conform.attempts import judged_readings
from portal.conform.checks import checks_of, unit_statuses
from portal.conform.order import in_order
from portal.model import tables
from portal.model.problems import Problem
from portal.model.tables import LOT, UNIT
from portal.workspace.contents import Workspace
from portal.workspace.plates import recorded_units

_SPEC = ["part", "revision"]


@dataclass(frozen=True)
class Conformance:
    attempts: pl.DataFrame
    checks: pl.DataFrame
    units: pl.DataFrame
    unread: pl.DataFrame
    """The workspace's, and the lots of files that were refused here."""
    problems: list[Problem]


def judge(workspace: Workspace) -> Conformance:
    lots = _by_spec(workspace.delivered, workspace)
    records = workspace.records.join(
        workspace.delivered.select(*LOT, *_SPEC).rename({"part": "spec_part"}), on=LOT, nulls_equal=True
    )
    records = records.drop("part").rename({"spec_part": "part"})
    records_by_spec = _by_spec(records, workspace)
    readings = {
        key: columns.named(_readings_of(workspace.readings, own), workspace.specs[key])
        for key, own in records_by_spec.items()
    }
    refusals = [p for key, own in readings.items() for p in columns.unit_problems(own, workspace.specs[key])]
    refused = col("file").is_in(list({problem.file for problem in refusals}))
    superseded = set(records.filter("superseded")["file"])
    problems = [replace(p, severity="note") if p.file in superseded else p for p in dict.fromkeys(refusals)]
    unread = records.filter(refused, ~col("superseded")).select(*LOT, "file").unique().sort(*LOT, "file")

    judged = tables.stacked((own.filter(~refused) for own in records_by_spec.values()), tables.RECORDS)
    units, scrap = _with_mounted_scrap(recorded_units(judged), workspace.inventory)
    problems += remarks.mounted_scrap(scrap)
    attempts, checks = [], []
    for key, own_lots in lots.items():
        spec = workspace.specs[key]
        own_units = units.join(own_lots, on=LOT, how="semi", nulls_equal=True)
        own_records = records_by_spec.get(key, records.clear())
        own = (
            readings.pop(key) if key in readings else columns.named(_readings_of(workspace.readings, own_records), spec)
        )
        problems += columns.unused_columns(own, spec)
        for name, unordered in judged_readings(own.filter(~refused), own_records, spec):
            attempts.append(in_order(unordered))
            checks.append(checks_of(name, spec.characteristics[name], attempts[-1], own_units, own_lots))
            problems += remarks.reading_problems(name, spec.characteristics[name], attempts[-1])
    all_checks = tables.stacked(checks, tables.CHECKS)
    units = unit_statuses(units, all_checks)
    problems += remarks.unit_problems(units, judged, workspace.delivered)
    unread = tables.stacked([workspace.unread, unread], tables.UNREAD).unique(maintain_order=True)
    return Conformance(tables.stacked(attempts, tables.ATTEMPTS), all_checks, units, unread, problems)


def _by_spec(frame: pl.DataFrame, workspace: Workspace) -> dict[tuple[str, str], pl.DataFrame]:
    parts = frame.partition_by(_SPEC, as_dict=True)
    return {key: parts[key] for key in workspace.specs if key in parts}


def _readings_of(readings: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    owners = records.select("file", "record", "supplier", "superseded")
    return readings.join(owners, on=["file", "record"], maintain_order="left")


def _with_mounted_scrap(units: pl.DataFrame, inventory: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A plate that sits in a server was shipped, whatever its record says. Also gives those plates."""
    mounted = inventory.select("supplier", lot="plate_lot", serial="plate_serial")
    scrap = units.filter(~col("shipped")).join(mounted, on=UNIT, how="semi")
    return units.update(scrap.select(*UNIT, shipped=True), on=UNIT, how="left").sort(UNIT), scrap
