"""The entry point of this stage: one status for every unit, and the counts of each lot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import polars as pl
from polars import col

from portal.in_service.history import mountings
from portal.ledger.dispositions import InForce, in_force
from portal.ledger.entries import Decision
from portal.material.blocks import Block, FieldFailure, blocks_by_lot, field_failure_blocks
from portal.material.codes import VERDICT_CHANGED
from portal.material.inputs import MaterialInputs
from portal.material.later_tests import DatedAttempt, with_test_days
from portal.material.lot import LotCase, UnitStatus
from portal.material.suspect_runs import SuspectRun, suspect_runs
from portal.model import tables
from portal.model.decisions import DecisionAction
from portal.model.frames import with_looked_up, without
from portal.model.material import COUNTED, MATERIAL, Material, MaterialReason, Scope
from portal.model.problems import Problem
from portal.model.receipts import ReceiptKind
from portal.model.rows import LotKey, LotRow, lot_key, only_lots, recorded_units, rows_by_lot, rows_of
from portal.model.statuses import Verdict
from portal.model.tables import LOT, UNIT
from portal.model.text.numbers import listed
from portal.verdict.redelivery import CameBack, Delivery

_STATUS = ("material", "reason", "decision", "finding", "change", "certified")
_NOT_SHIPPED = UnitStatus(Material.QUARANTINE, MaterialReason.NOT_SHIPPED)


@dataclass(frozen=True)
class Unit:
    serial: str | None
    """None stands for the units whose serials nobody has named."""
    status: UnitStatus
    count: int = 1
    recorded: bool = True


@dataclass(frozen=True, eq=False)
class LotStock:
    case: LotCase
    units: Sequence[Unit]
    """All units, except those that simply passed."""

    @property
    def key(self) -> LotKey:
        return lot_key(self.case.lot)

    @property
    def total(self) -> int:
        """How many units the lot has, with a record or without."""
        return recorded_units(self.case.lot) + sum(unit.count for unit in self.units if not unit.recorded)


@dataclass(frozen=True, repr=False, eq=False)
class Stock:
    material: pl.DataFrame
    """MATERIAL."""
    lots: dict[LotKey, LotStock]
    mounts: pl.DataFrame
    """Where each plate is today: the UNIT with its host and slot."""
    runs: Sequence[SuspectRun]
    """With the plates that are still to be inspected."""


def take_stock(inputs: MaterialInputs) -> Stock:
    mounts = mountings(inputs.workspace.inventory).filter("current")
    mounts = mounts.select("supplier", "host", "slot", lot="plate_lot", serial="plate_serial")
    cases = lot_cases(inputs)
    # Most lots have no block and no decision. For speed, their units are not visited one by one.
    with_exceptions = [key for key, case in cases.items() if case.blocks or case.decisions]
    shipped = _serials_by_lot(only_lots(inputs.units.filter("shipped"), with_exceptions))
    unrecorded = _unrecorded_serials(inputs, cases)
    lots = {}
    for key, case in cases.items():
        lots[key] = LotStock(case, list(_units(case, shipped.get(key, []), unrecorded.get(key, []))))
    lots |= _outside_any_lot(inputs, cases)
    runs = [_still_to_inspect(run, lots) for run in suspect_runs(inputs)]
    material = _with_later_lots(_material(inputs.units, lots, mounts, runs), inputs)
    return Stock(material, lots, mounts, runs)


def lot_cases(inputs: MaterialInputs) -> dict[LotKey, LotCase]:
    decisions: dict[tuple[str, str | None], list[Decision]] = defaultdict(list)
    for decision in inputs.ledger.decisions:
        if decision.lot is not None:
            decisions[decision.supplier, decision.lot].append(decision)
    governing: dict[tuple[str, str | None], list[InForce]] = defaultdict(list)
    retested = set()
    for decision, serials in in_force(inputs.ledger):
        if decision.lot is None:
            continue
        governing[decision.supplier, decision.lot].append((decision, serials))
        if decision.action in (DecisionAction.REWORK, DecisionAction.SORT):
            retested.add((decision.supplier, decision.lot))
    attempts = rows_by_lot(
        with_test_days(only_lots(inputs.attempts, retested), inputs.workspace.settings.timezone), DatedAttempt
    )
    came_back = rows_by_lot(inputs.came_back.sort("back_on"), CameBack)
    deliveries = inputs.workspace.receipts.drop_nulls("received").filter(col("quantity") > 0)
    deliveries = deliveries.select(
        *LOT, "received", "quantity", replacement=col("kind").eq_missing(ReceiptKind.REPLACEMENT)
    )
    last_deliveries = rows_by_lot(deliveries.sort("received", "replacement").unique(LOT, keep="last"), Delivery)
    blocks = blocks_by_lot(inputs)
    cases = {}
    for lot in rows_of(inputs.lots, LotRow):
        key = lot_key(lot)
        last_delivery = next(iter(last_deliveries[key]), None)
        cases[key] = LotCase(
            lot, blocks[key], decisions[key], governing[key], came_back[key], last_delivery, attempts[key]
        )
    return cases


def _serials_by_lot(frame: pl.DataFrame) -> dict[LotKey, list[str]]:
    grouped = frame.drop_nulls("serial").group_by(LOT).agg(col("serial").unique().sort())
    return {(supplier, lot): serials for supplier, lot, serials in grouped.iter_rows()}


def _unrecorded_serials(inputs: MaterialInputs, cases: Mapping[LotKey, LotCase]) -> dict[LotKey, list[str]]:
    """Serials that are known to be of a lot, but were not judged: mounted ones, and those of a lot with no spec."""
    workspace = inputs.workspace
    mounted = workspace.inventory.select("supplier", lot="plate_lot", serial="plate_serial")
    unjudged = [key for key, case in cases.items() if (case.lot["part"], case.lot["revision"]) not in workspace.specs]
    listed_only = only_lots(workspace.records, unjudged).filter(~col("superseded"), col("shipped").fill_null(True))
    named = [(*key, serial) for key, case in cases.items() for serial in case.named_serials]
    frames = [mounted, listed_only.select(UNIT), pl.DataFrame(named, schema=mounted.schema, orient="row")]
    return _serials_by_lot(without(pl.concat(frames), inputs.units, UNIT))


def _units(case: LotCase, shipped: Sequence[str], unrecorded: Sequence[str]) -> Iterator[Unit]:
    ordinary = case.status(None)
    for serial in shipped:
        if serial in case.named_serials or case.treats_each_unit_apart:
            yield Unit(serial, case.status(serial))
        elif ordinary.reason is not MaterialReason.PASSED:
            yield Unit(serial, ordinary)
    room = case.unrecorded
    if case.lot["quantity"] is None and not shipped:  # only these serials show how many units there are
        room = len(unrecorded)
    # `room` is how many units lack a record. Serials with a block or decision come first, so that they are counted.
    for serial in sorted(unrecorded, key=lambda serial: serial not in case.named_serials):
        if room:
            room -= 1
            yield Unit(serial, case.status(serial, recorded=False), recorded=False)
        else:
            yield Unit(serial, _beyond_the_quantity(case, serial), count=0, recorded=False)
    if room or (case.blocks and not shipped and not unrecorded):  # a lot of unknown size can still be held
        yield Unit(None, case.status(None, recorded=False), count=room, recorded=False)


def _beyond_the_quantity(case: LotCase, serial: str) -> UnitStatus:
    """All units of the lot are accounted for, so this serial is likely mistyped. It is not usable unless released."""
    status = case.status(serial, recorded=False)
    key = unrecorded_key(serial)
    if status.material is Material.USABLE and not case.is_released(key, serial):
        return UnitStatus(Material.QUARANTINE, MaterialReason.NO_RECORD)
    return status


def unrecorded_key(serial: str) -> tuple[str, str | None, str]:
    return Block(MaterialReason.NO_RECORD, "", serial).key


def _outside_any_lot(inputs: MaterialInputs, cases: Mapping[LotKey, LotCase]) -> dict[LotKey, LotStock]:
    """A plate that failed in service has to come out, even where its lot is not known or not judged."""
    found = {}
    for key, failures in rows_by_lot(inputs.field_failures.drop_nulls("serial"), FieldFailure).items():
        if key not in cases:
            blank = dict.fromkeys(tables.LOTS) | dict.fromkeys(("passed", "failed", "incomplete"), 0)
            lot = cast(LotRow, blank | dict(zip(LOT, key, strict=True)))
            case = LotCase(lot, list(field_failure_blocks(failures)))
            units = [Unit(serial, case.status(serial), 0, recorded=False) for serial in sorted(case.named_serials)]
            found[key] = LotStock(case, units)
    return found


def _still_to_inspect(run: SuspectRun, lots: Mapping[LotKey, LotStock]) -> SuspectRun:
    left = []
    for lot, serial in run.others:
        stock = lots.get((run.supplier, lot))
        if stock and not stock.case.keeping_out(serial) and not stock.case.is_released(run.key(serial), serial):
            left.append((lot, serial))
    return replace(run, others=tuple(left))


def _material(
    units: pl.DataFrame, lots: Mapping[LotKey, LotStock], mounts: pl.DataFrame, runs: Sequence[SuspectRun]
) -> pl.DataFrame:
    schema = {name: MATERIAL[name] for name in (*UNIT, "units", *_STATUS)}
    rows = [(*key, unit.serial, unit.count, *_cells(unit.status)) for key, lot in lots.items() for unit in lot.units]
    visited = pl.DataFrame(rows, schema=schema, orient="row")
    rest = without(units.select(*UNIT, "shipped"), visited, UNIT)
    passed = _all_alike(rest.filter("shipped"), UnitStatus(Material.USABLE, MaterialReason.PASSED), 1)
    kept_by_supplier = _all_alike(rest.filter(~col("shipped")), _NOT_SHIPPED, 0)
    suspects = [(run.supplier, lot, serial, True) for run in runs for lot, serial in run.others]
    inspect = pl.DataFrame(suspects, schema={name: MATERIAL[name] for name in (*UNIT, "inspect")}, orient="row")
    places = mounts.drop_nulls("serial").unique(UNIT, keep="last")
    material = pl.concat([visited, passed, kept_by_supplier], how="diagonal").sort(UNIT, nulls_last=True)
    material = with_looked_up(material, inspect, UNIT).with_columns(col("inspect").fill_null(False))
    return with_looked_up(material, places, UNIT)


def _with_later_lots(material: pl.DataFrame, inputs: MaterialInputs) -> pl.DataFrame:
    """A reworked plate may come back under a new lot number. It stays returned in its old lot."""
    decided = pl.DataFrame(
        [(decision.number, decision.on) for decision in inputs.ledger.decisions],
        schema={"decision": pl.String, "decided": pl.Date},
        orient="row",
    )
    returned = material.filter(material=Material.RETURNED).join(decided, on="decision")
    replacements = inputs.workspace.receipts.filter(kind=ReceiptKind.REPLACEMENT).select(*LOT, "received")
    arrivals = inputs.units.filter("shipped").select(UNIT).join(replacements, on=LOT).rename({"lot": "back_in"})
    back = (
        returned.join(arrivals, on=["supplier", "serial"])
        .filter(col("back_in") != col("lot"), col("received") >= col("decided"))
        .group_by(UNIT)
        .agg(col("back_in").sort_by("received").last())
    )
    return with_looked_up(material, back, UNIT).select(*MATERIAL)


def _cells(status: UnitStatus) -> tuple[str | bool | None, ...]:
    change = status.change.id if status.change else None
    return status.material.value, status.reason.value, status.decision, status.finding, change, status.certified


def _all_alike(units: pl.DataFrame, status: UnitStatus, count: int) -> pl.DataFrame:
    cells = (pl.lit(cell, MATERIAL[name]).alias(name) for name, cell in zip(_STATUS, _cells(status), strict=True))
    return units.select(UNIT).with_columns(pl.lit(count, pl.Int64).alias("units"), *cells)


def with_material(lots: pl.DataFrame, material: pl.DataFrame) -> pl.DataFrame:
    """The lots with `material`, and with `usable`, `quarantine`, `scope` and `certified`, which follow from it."""
    counted = material.filter(col("units") > 0)
    names = [status.value for status in COUNTED]
    totals = counted.group_by(LOT).agg(
        *(col("units").filter(col("material") == name).sum().alias(f"units_{name}") for name in names),
        quarantine=col("serial").filter(col("material") == Material.QUARANTINE).drop_nulls().sort(),
        certified=col("units").filter("certified").sum(),
    )
    counts = {name: col(f"units_{name}").fill_null(0) for name in names}
    # Records may come for more units than have been received. No more can be in stock than came.
    counts["quarantine"] = pl.min_horizontal(counts["quarantine"], "quantity")
    counts["usable"] = pl.min_horizontal(counts["usable"], col("quantity") - counts["quarantine"])
    others = pl.sum_horizontal(count for name, count in counts.items() if name != Material.USABLE)
    nothing_usable = (counts["usable"] == 0) & ((others > 0) | (col("verdict") != Verdict.ACCEPT))
    scope = pl.when(nothing_usable).then(pl.lit(Scope.LOT.value)).when(others > 0).then(pl.lit(Scope.SERIALS.value))
    return (
        lots.select(*tables.LOTS)
        .join(totals, on=LOT, how="left", nulls_equal=True, maintain_order="left")
        .select(
            *tables.LOTS,
            material=pl.struct(count.alias(name) for name, count in counts.items()),
            usable=counts["usable"],
            quarantine=col("quarantine").fill_null([]),
            scope=scope.otherwise(pl.lit(Scope.NONE.value)),
            certified=col("certified").fill_null(0),
        )
    )


def stock_problems(stock: Stock) -> Iterator[Problem]:
    """One warning for each lot and each change that freed units of it."""
    for (supplier, lot), of_lot in stock.lots.items():
        freed = defaultdict(list)
        for unit in of_lot.units:
            for change in {block.change for block in unit.status.blocks if block.change}:
                freed[change].append(unit.serial or "units with no record")
        for change, serials in sorted(freed.items(), key=lambda item: item[0].id):
            message = (
                f"In {supplier} lot {lot}, {listed(serials, 4)} had failed, and that failure has gone: "
                f"{change.what}. What had failed stays in quarantine until it is released or disposed of "
                f"(change {change.id})."
            )
            yield VERDICT_CHANGED(message, supplier=supplier, lot=lot)
