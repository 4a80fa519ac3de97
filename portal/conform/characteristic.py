"""Judges one characteristic in all lots of one spec. It needs no other, so several are judged side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from portal.conform.attempts import judged_readings
from portal.conform.checks import checks_of
from portal.conform.order import in_order
from portal.conform.stated_failures import failures_in_remarks
from portal.conform.unclear import unclear_readings
from portal.conform.warnings import reading_problems
from portal.model.config.dialect import Dialect
from portal.model.config.spec import Spec
from portal.model.evidence import Unclear
from portal.model.frames import without
from portal.model.problems import Problem
from portal.model.statuses import Per
from portal.model.tables import RECORD


@dataclass(frozen=True)
class SpecEvidence:
    """The lots that one spec judges, with their records."""

    spec: Spec
    lots: pl.DataFrame
    units: pl.DataFrame
    records: pl.DataFrame
    readings: pl.DataFrame
    """Of the columns that the spec names."""
    remarks: pl.DataFrame
    unrecorded: pl.DataFrame
    """The buyer's re-tests of serials that the factory's records lack."""
    dialects: Mapping[str, Dialect]


@dataclass(frozen=True)
class JudgedCharacteristic:
    attempts: pl.DataFrame
    attempts_with_unrecorded: pl.DataFrame
    checks: pl.DataFrame
    problems: list[Problem]
    unclear: list[Unclear]


def judge_characteristic(name: str, evidence: SpecEvidence) -> JudgedCharacteristic:
    spec = evidence.spec
    characteristic = spec.characteristics[name]
    unordered = judged_readings(name, characteristic, evidence.readings, evidence.records, evidence.dialects)
    with_unrecorded = in_order(unordered, characteristic)
    attempts = with_unrecorded
    # A test of the whole lot counts, whichever piece it was made on.
    if characteristic.per != Per.LOT:
        attempts = without(attempts, evidence.unrecorded, RECORD)
    unclear = list(unclear_readings(name, spec, attempts, evidence.units))
    unclear += failures_in_remarks(evidence.remarks, name, spec, attempts)
    return JudgedCharacteristic(
        attempts=attempts,
        attempts_with_unrecorded=with_unrecorded,
        checks=checks_of(name, characteristic, attempts, evidence.units, evidence.lots),
        problems=list(reading_problems(name, characteristic, attempts)),
        unclear=unclear,
    )
