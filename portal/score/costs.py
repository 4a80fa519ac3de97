"""The cost of poor quality, line by line: what the claims cover, and what could still be claimed."""

from __future__ import annotations

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from portal.complaints.pricing import PLATE_COSTS, Charge, Fault, faults_of, without_billed
from portal.ledger.complaint import Complaint
from portal.model import tables
from portal.model.complaints import ComplaintOutcome, CostKind, FaultKind, Mark
from portal.model.config.policy import Costs
from portal.model.statuses import Verdict
from portal.model.tables import LOT, UNIT
from portal.score.defects import NOT_STRUCK
from portal.score.results.defects import DefectBasis, EscapeStage

COST_LINES: tables.Schema = {
    **dict.fromkeys((*LOT, "kind", "complaint", "currency"), pl.String),
    "day": pl.Date,
    "units": pl.Int64,
    **dict.fromkeys(("rate", "amount", "recovered"), pl.Float64),
}
Pricing = Callable[[Iterable[Fault]], list[Charge]]


@dataclass(frozen=True)
class CostLine:
    """A row of COST_LINES."""

    supplier: str
    lot: str | None
    kind: CostKind
    amount: float
    currency: str | None
    units: int | None = None
    rate: float | None = None
    serials: tuple[str, ...] = ()
    complaint: str | None = None
    """None means that no complaint claims it yet."""
    recovered: float = 0.0
    day: dt.date | None = None


def suppliers_faults(lots: pl.DataFrame, defects: pl.DataFrame, escapes: pl.DataFrame) -> list[Fault]:
    """The faults that cost money: not struck, not conceded, and either still failing or claimed for."""
    failures = defects.filter(
        NOT_STRUCK,
        pl.col("mark").ne_missing(Mark.CONCEDED),
        ~pl.col("basis").is_in([DefectBasis.REWORKED, DefectBasis.RECORDED]),
    )
    units = failures.drop_nulls("serial").select(UNIT)
    faults = [Fault(supplier, lot, serial, FaultKind.FAILED) for supplier, lot, serial in units.iter_rows()]
    failed_by_test = lots.filter("failed_whole", pl.col("outcome") == Verdict.REJECT).join(failures, on=LOT, how="semi")
    for supplier, lot in failed_by_test.select(LOT).iter_rows():
        faults.append(Fault(supplier, lot, None, FaultKind.LOT_FAILED))
    for supplier, lot, count in lots.filter(pl.col("unmeasured_hot") > 0).select(*LOT, "unmeasured_hot").iter_rows():
        faults += [Fault(supplier, lot, None, FaultKind.FAILED)] * count
    for supplier, lot, serial, stage, charged in escapes.select(*UNIT, "stage", "charged").iter_rows():
        kind = FaultKind.ABOVE_PEERS
        if stage == EscapeStage.FIELD:
            kind = FaultKind.IN_SERVICE
        elif charged:
            kind = FaultKind.OVER_LIMIT
        faults.append(Fault(supplier, lot, serial, kind))
    return faults


def cost_lines(
    faults: Sequence[Fault],
    complaints: Sequence[Complaint],
    lots: pl.DataFrame,
    escapes: pl.DataFrame,
    price: Pricing,
    rates: Costs,
) -> pl.DataFrame:
    """COST_LINES: each line of each claim that was not withdrawn, and what the faults cost beyond those."""
    not_withdrawn = [complaint for complaint in complaints if complaint.outcome != ComplaintOutcome.WITHDRAWN]
    charges: dict[str, list[Charge]] = defaultdict(list)
    if faults:
        for charge in price(faults):
            charges[charge.supplier].append(charge)
    replaced = lots.select(*LOT, "replaced_by_good")
    replaced_by_good = {(supplier, lot): units for supplier, lot, units in replaced.iter_rows()}

    lines: list[CostLine] = []
    for supplier in sorted({*charges, *(complaint.supplier for complaint in not_withdrawn)}):
        own = [complaint for complaint in not_withdrawn if complaint.supplier == supplier]
        billed = [line for complaint in own for line in complaint.claim]
        remaining = without_billed(charges[supplier], billed)
        unclaimed = list(_without_replaced(remaining, charges[supplier], replaced_by_good))
        for complaint in own:
            claimed, unclaimed = _claim_lines(complaint, unclaimed, price, rates)
            lines += _with_recovery(claimed, complaint)
        lines += unclaimed
    rows = ({name: getattr(line, name) for name in COST_LINES} for line in _dated(lines, lots, escapes))
    return tables.from_rows(rows, COST_LINES).sort(*LOT, "complaint", "day", "kind", nulls_last=True)


def _without_replaced(
    remaining: Sequence[Charge], charges: Sequence[Charge], replaced_by_good: dict[tuple[str, str], int]
) -> Iterator[CostLine]:
    """The price of a unit that was replaced free of charge cannot be claimed as well."""
    unreplaced: dict[str, int] = {}
    for charge in charges:
        if charge.kind in PLATE_COSTS:
            replaced = replaced_by_good.get((charge.supplier, charge.lot), 0)
            unreplaced[charge.lot] = unreplaced.get(charge.lot, -replaced) + charge.units
    for charge in remaining:
        units = charge.units
        if charge.kind in PLATE_COSTS:
            units = min(units, unreplaced[charge.lot])
            unreplaced[charge.lot] -= units
        if units > 0:
            amount = units * charge.rate
            serials = charge.serials[:units]
            yield CostLine(
                charge.supplier, charge.lot, charge.kind, amount, charge.currency, units, charge.rate, serials
            )


def _claim_lines(
    complaint: Complaint, unclaimed: list[CostLine], price: Pricing, rates: Costs
) -> tuple[list[CostLine], list[CostLine]]:
    """The complaint's lines, and what is unclaimed after it.

    A claim whose lines name no units is a lump sum. It covers the faults of its complaint until it is used up.
    """
    first_lot = next(iter(complaint.lots), None)
    lines = [
        CostLine(
            complaint.supplier,
            item.lot or first_lot,
            item.kind,
            item.amount,
            complaint.currency,
            item.units,
            item.rate,
            item.serials,
            complaint.number,
            day=complaint.opened,
        )
        for item in complaint.claim
    ]
    faults = faults_of(complaint.request)
    if not lines or not faults or any(line.kind is not CostKind.OTHER for line in lines):
        return lines, unclaimed

    lump_sum = replace(lines[0], units=None, rate=None)
    left, currency = rates.converted(sum(line.amount for line in lines), complaint.currency)
    worth: dict[tuple[str | None, CostKind], float] = defaultdict(float)
    for charge in price(faults):
        worth[charge.lot, _cost_group(charge.kind)] += rates.converted(charge.amount, charge.currency)[0]
    covered = []
    rest = []
    for line in unclaimed:
        amount, code = rates.converted(line.amount, line.currency)
        key = (line.lot, _cost_group(line.kind))
        taken = min(amount, left, worth[key])
        if code != currency or taken <= 0:
            rest.append(line)
            continue
        left -= taken
        worth[key] -= taken
        covered.append(
            replace(lump_sum, lot=line.lot, kind=line.kind, serials=line.serials, amount=taken, currency=currency)
        )
        if round(amount - taken, 2) > 0:
            rest.append(replace(line, amount=amount - taken, currency=currency, units=None, rate=None))
    if round(left, 2) > 0:
        covered.append(replace(lump_sum, amount=left, currency=currency))
    return covered, rest


def _cost_group(kind: CostKind) -> CostKind:
    return CostKind.PARTS if kind in PLATE_COSTS else kind


def _with_recovery(lines: Sequence[CostLine], complaint: Complaint) -> list[CostLine]:
    """Spreads what was paid over the claim's lines, so that it falls in the period of the cost that it repays."""
    if not complaint.cost_claimed:
        return list(lines)
    share = (complaint.cost_recovered or 0.0) / complaint.cost_claimed
    return [replace(line, recovered=line.amount * share) for line in lines]


def _dated(lines: Iterable[CostLine], lots: pl.DataFrame, escapes: pl.DataFrame) -> Iterator[CostLine]:
    """The cost of an escape belongs to the day on which it was found, and any other to its lot's first delivery."""
    received = {(supplier, lot): day for supplier, lot, day in lots.select(*LOT, "received").iter_rows()}
    found = {(supplier, lot, serial): day for supplier, lot, serial, day in escapes.select(*UNIT, "found").iter_rows()}
    for line in lines:
        of_lot = received.get((line.supplier, line.lot), line.day)
        days = Counter(found.get((line.supplier, line.lot, serial), of_lot) for serial in line.serials)
        days[of_lot] += max((line.units or 0) - len(line.serials), 0)
        days = +days  # drops the days with no unit
        if not days:
            days = Counter([of_lot])
        for day, count in days.items():
            share = count / days.total()
            units = line.units and round(line.units * share)
            yield replace(line, day=day, units=units, amount=line.amount * share, recovered=line.recovered * share)
