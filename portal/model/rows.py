"""The types of the rows that leave a frame. `tables.py` has the frames' schemas, and says what each column means.

A type lists only the columns that Python code reads. A stage that needs other columns declares a type of its own.
"""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from typing import TypedDict, TypeVar, cast

import polars as pl

from portal.model.frames import among
from portal.model.statuses import Per
from portal.model.tables import LOT, SchemaError

LotKey = tuple[str, str]  # supplier and lot


class OfLot(TypedDict):
    """Loose files, and plates that nobody can trace, have None for these two. Such a pair is still a valid key."""

    supplier: str
    lot: str


class OfUnit(OfLot):
    serial: str | None


class Origin(OfLot):
    """A lot, and the row of a file that something about it comes from."""

    file: str | None
    sheet: str | None
    row: int | None


class ReasonSummary(TypedDict):
    code: str
    message: str


class LotRow(OfLot):
    """A row of LOTS."""

    part: str
    revision: str
    quantity: int | None
    received: dt.date | None
    sent_ahead: bool
    verdict: str | None
    factory_verdict: str | None
    reasons: list[ReasonSummary] | None
    passed: int
    failed: int
    incomplete: int
    missing: int
    came_back: int
    first_pass_yield: float | None
    critical_failure: bool
    evidence_missing: bool
    critical_evidence_missing: bool
    burnin_measured: int
    burnin_unmeasured: int
    burnin_flagged: int
    burnin_median_mk_per_w: float | None
    burnin_measure: str | None
    digest: str


class AssessedLot(LotRow):
    """A row of an Assessment's `lots`."""

    material: dict[str, int]
    usable: int
    quarantine: list[str]
    scope: str
    next_action: str


class CheckRow(OfUnit):
    """A row of CHECKS."""

    characteristic: str
    location: str | None
    source: str
    status: str
    why: str | None
    detail: str | None
    per: Per
    critical: bool
    failed_once: bool
    result: str | None
    text: str | None
    value: float | None
    bound: str | None
    word: str | None
    min: float | None
    max: float | None
    locations: int | None
    locations_failed: int | None


class AttemptRow(OfUnit):
    """A row of ATTEMPTS."""

    characteristic: str
    location: str | None
    source: str
    status: str
    text: str | None
    value: float | None
    max: float | None
    deciding: bool
    superseded: bool


class ReasonRow(OfLot):
    """A row of REASONS."""

    code: str
    verdict: str
    message: str
    ask: str | None
    subject: str | None
    finding: str | None
    file: str | None
    doubt: str | None
    serials: list[str]
    whole_lot: bool


class FindingPlate(TypedDict):
    supplier: str
    serial: str


class FindingGpu(TypedDict):
    host: str | None
    slot: str | None
    gpu: str | None
    supplier: str
    plate_lot: str | None
    plate_serial: str | None
    measured_in: str | None
    state: str
    replaced: bool


class FindingRow(TypedDict):
    """A row of FINDINGS."""

    id: str
    run: str | None
    cause: str
    value: str
    owner: str
    lots: list[OfLot]
    plates: list[FindingPlate]
    gpus: list[FindingGpu]
    effect_mk_per_w: float | None
    effect_low_mk_per_w: float | None
    effect_high_mk_per_w: float | None
    effect_k: float | None
    summary: str
    next_action: str
    ruled_out: list[str]
    current: bool


class ActionPlace(TypedDict):
    host: str | None
    slot: str | None
    serial: str | None
    lot: str | None


class ActionRow(OfLot):
    """A row of ACTIONS."""

    kind: str
    who: str
    lots: list[str]
    serials: list[str]
    hosts: list[str]
    places: list[ActionPlace]
    message: str
    command: str | None
    why: str | None
    finding: str | None
    complaint: str | None
    file: str | None
    needs_ruling: bool


class MaterialRow(OfLot):
    """A row of MATERIAL that has a serial."""

    serial: str
    material: str
    reason: str
    decision: str | None
    finding: str | None
    host: str | None


class VerdictChange(OfLot):
    on: dt.date
    was: str | None
    verdict: str | None
    changes: list[str]


R = TypeVar("R")
L = TypeVar("L", bound=OfLot)


def rows_of(frame: pl.DataFrame, row_type: type[R]) -> list[R]:
    """The rows of `frame` with just the keys of `row_type`, a TypedDict. Raises if the frame lacks one of them."""
    return cast(list[R], frame.select(list(row_type.__annotations__)).to_dicts())


def whole_rows_of(frame: pl.DataFrame, row_type: type[R]) -> list[R]:
    """As `rows_of`, but each row keeps its other columns too. Use it for rows that go on to a template."""
    if absent := [name for name in row_type.__annotations__ if name not in frame]:
        raise SchemaError(f"No column {', '.join(absent)} for {row_type.__name__}.")
    return cast(list[R], frame.to_dicts())


def rows_by_lot(frame: pl.DataFrame, row_type: type[L]) -> dict[LotKey, list[L]]:
    """`rows_of`, grouped by lot. Looking up a lot with no rows gives an empty list."""
    by_lot: dict[LotKey, list[L]] = defaultdict(list)
    for row in rows_of(frame, row_type):
        by_lot[lot_key(row)].append(row)
    return by_lot


def lot_key(row: OfLot) -> LotKey:
    return row["supplier"], row["lot"]


def only_lots(frame: pl.DataFrame, keys: Iterable[LotKey]) -> pl.DataFrame:
    """The rows of `frame` that belong to these lots."""
    wanted = pl.DataFrame(list(keys), schema=dict.fromkeys(LOT, pl.String), orient="row")
    return among(frame, wanted, LOT)


def recorded_units(lot: LotRow) -> int:
    """How many shipped units of the lot have a record."""
    return lot["passed"] + lot["failed"] + lot["incomplete"]
