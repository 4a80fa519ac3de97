"""Compares every lot's readings with its spec. `judge` runs the steps of this stage in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl
from polars import col

from portal.conform import columns, serials, warnings
from portal.conform.characteristic import SpecEvidence, judge_characteristic
from portal.conform.checks import unit_statuses
from portal.conform.marked_fail import marked_fail
from portal.conform.stated_failures import failures_not_shown, remarks_with_numbers
from portal.conform.unclear import refused_lots
from portal.conform.unused_columns import unjudged_failures
from portal.model import tables
from portal.model.evidence import unclear_table
from portal.model.frames import with_looked_up, without
from portal.model.problems import Problem, Severity
from portal.model.tables import LOT, RECORD, UNIT
from portal.workspace.contents import Workspace
from portal.workspace.processes import in_background
from portal.workspace.records.units import recorded_units

_SPEC = ["part", "revision"]


@dataclass(frozen=True)
class Conformance:
    attempts: pl.DataFrame
    checks: pl.DataFrame
    units: pl.DataFrame
    unclear: pl.DataFrame
    """The workspace's unclear evidence, plus what was found in this stage."""
    problems: list[Problem]


def judge(workspace: Workspace) -> Conformance:
    lots_by_spec = _by_spec(workspace.delivered, workspace)
    records_by_spec = {}
    readings_by_spec = {}
    refusals: list[Problem] = []
    for key, lots in lots_by_spec.items():
        spec = workspace.specs[key]
        records_by_spec[key] = _of_lots(workspace.records, lots)
        readings_by_spec[key] = columns.with_spec_names(_readings_of(workspace.readings, records_by_spec[key]), spec)
        refusals += columns.unit_problems(readings_by_spec[key], spec)
    is_refused = col("file").is_in(list({problem.file for problem in refusals}))
    problems = list(_notes_if_superseded(refusals, workspace.records))
    unclear = list(refused_lots(refusals, workspace.records))

    all_records = tables.stacked((records.filter(~is_refused) for records in records_by_spec.values()), tables.RECORDS)
    unrecorded = serials.unrecorded_retests(all_records, workspace.delivered)
    plate_records = without(all_records, unrecorded, RECORD)
    units, mounted_scrap = _with_mounted_scrap(recorded_units(plate_records), workspace.inventory)
    problems += warnings.mounted_scrap(mounted_scrap)
    problems += serials.unrecorded_retest_problems(unrecorded)

    running = []
    for key, lots in lots_by_spec.items():
        spec = workspace.specs[key]
        records = records_by_spec[key]
        spec_units = _of_lots(units, lots)
        problems += columns.unused_column_problems(readings_by_spec[key], spec)
        readings = readings_by_spec.pop(key).filter(~is_refused)  # popped to free its memory
        unclear += unjudged_failures(readings, records, spec_units, spec)
        evidence = SpecEvidence(
            spec=spec,
            lots=lots,
            units=spec_units,
            records=records,
            readings=readings.drop_nulls("name"),
            remarks=remarks_with_numbers(readings, records, spec_units),
            unrecorded=unrecorded,
            dialects=workspace.dialects,
        )
        running += [in_background(partial(judge_characteristic, name, evidence)) for name in spec.characteristics]
    characteristics = [work.result() for work in running]
    for judged in characteristics:
        problems += judged.problems
        unclear += judged.unclear

    all_attempts = tables.stacked((judged.attempts for judged in characteristics), tables.ATTEMPTS)
    all_checks = tables.stacked((judged.checks for judged in characteristics), tables.CHECKS)
    units = unit_statuses(units, all_checks)
    problems += warnings.unit_problems(units, plate_records, workspace.delivered)
    unclear += marked_fail(plate_records, all_attempts, units)
    unclear += failures_not_shown(workspace.failure_counts, all_records, all_attempts, units)
    attempts_with_unrecorded = [judged.attempts_with_unrecorded for judged in characteristics]
    unclear += serials.unclear_plates(all_records, unrecorded, attempts_with_unrecorded, units, workspace.delivered)
    all_unclear = tables.stacked([workspace.unclear, unclear_table(unclear)], tables.UNCLEAR)
    return Conformance(all_attempts, all_checks, units, all_unclear, problems)


def _notes_if_superseded(refusals: list[Problem], records: pl.DataFrame) -> Iterator[Problem]:
    """A superseded file decides nothing, so its errors are only notes."""
    superseded = set(records.filter("superseded")["file"])
    for problem in dict.fromkeys(refusals):
        if problem.file in superseded:
            problem = replace(problem, severity=Severity.NOTE)
        yield problem


def _by_spec(frame: pl.DataFrame, workspace: Workspace) -> dict[tuple[str, str], pl.DataFrame]:
    parts = frame.partition_by(_SPEC, as_dict=True)
    return {key: parts[key] for key in workspace.specs if key in parts}


def _of_lots(frame: pl.DataFrame, lots: pl.DataFrame) -> pl.DataFrame:
    wanted = lots.select(LOT).with_columns(is_wanted=True)
    return frame.filter(with_looked_up(frame.select(LOT), wanted, LOT)["is_wanted"])


def _readings_of(readings: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    owners = records.select(*RECORD, "supplier", "superseded")
    return with_looked_up(readings, owners, RECORD).drop_nulls("superseded")


def _with_mounted_scrap(units: pl.DataFrame, inventory: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Marks every mounted plate as shipped, whatever its record says. Also returns the plates that this changed."""
    mounted = inventory.select("supplier", lot="plate_lot", serial="plate_serial")
    scrap = units.filter(~col("shipped")).join(mounted, on=UNIT, how="semi").sort(UNIT)
    if scrap.height:
        units = units.update(scrap.select(*UNIT, shipped=True), on=UNIT, how="left")
    return units.sort(UNIT), scrap
