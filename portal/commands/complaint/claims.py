"""The lines of a claim: drafted from the evidence, and changed by the engineer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from portal.assessment import Assessment
from portal.commands.lookup import invalid, pick
from portal.complaints.codes import ALREADY_CLAIMED, SORTING_ASSUMED
from portal.complaints.pricing import Charge, faults_of, price_faults, without_billed
from portal.ledger.codes import COST_LEFT_OUT
from portal.ledger.complaint import Complaint
from portal.ledger.entries import CostItem, Request
from portal.ledger.wording import money
from portal.model.complaints import ComplaintOutcome, CostKind
from portal.model.config.policy import Costs
from portal.model.decisions import DecisionAction
from portal.model.problems import Problem
from portal.model.text.numbers import listed

MAX_AMOUNT = 1e12  # beyond it a float no longer holds a sum to the cent

_WHAT = {
    CostKind.PARTS: "Defective units of lot {lot}",
    CostKind.WARM_PARTS: "Plates of lot {lot} that run warmer than their peers",
    CostKind.WHOLE_LOT: "Rejected lot {lot}",
    CostKind.REMOUNTING: "Replacing mounted plates of lot {lot}",
    CostKind.GPU_TIME: "GPU time lost while plates of lot {lot} are replaced",
    CostKind.SORTING: "Sorting lot {lot}",
}


@dataclass(frozen=True)
class ClaimEdits:
    """Lines are numbered from 1, as they are before any of these edits."""

    add: Sequence[tuple[str, float]] = ()
    """The text and amount of each new line."""
    amounts: Mapping[int, float] = field(default_factory=dict)
    units: Mapping[int, int] = field(default_factory=dict)
    drop: Sequence[int] = ()
    without: Sequence[str] = ()
    """Serials to take out of every line."""

    def __bool__(self) -> bool:
        return bool(self.add or self.amounts or self.units or self.drop or self.without)


def checked_amount(amount: float) -> float:
    """To the cent, so that the lines that are printed add up to the total that is printed."""
    if not math.isfinite(amount) or not 0 <= amount < MAX_AMOUNT:
        invalid(f"{amount:g} is not an amount of money. Give a number from 0, with at most 12 digits before the point.")
    return round(amount, 2)


def new_line(what: str, amount: float) -> CostItem:
    if not what.strip():
        invalid("A line of a claim says what it is for, such as Freight.")
    return CostItem(what=" ".join(what.split()), amount=checked_amount(amount))


def edited_claim(complaint: Complaint, edits: ClaimEdits) -> tuple[CostItem, ...]:
    lines = complaint.claim
    named = [*edits.amounts, *edits.units, *edits.drop]
    for number in named:
        if not 1 <= number <= len(lines):
            invalid(f"The claim has no line {number}. `portal complaint show {complaint.number}` lists its lines.")
        if named.count(number) > 1:
            invalid(f"Line {number} is named twice. Change its amount, change its units or drop it.")
    billed = {serial for line in lines for serial in line.serials}
    removed = {pick(serial, billed, f"a serial that {complaint.number} bills") for serial in edits.without}
    kept = []
    for number, whole_line in enumerate(lines, 1):
        line = _without(whole_line, removed)
        if line is None:
            continue
        if number in edits.amounts:
            kept.append(_with_amount(line, edits.amounts[number], complaint.request))
        elif number in edits.units:
            kept.append(_with_units(line, number, edits.units[number]))
        elif number not in edits.drop:
            kept.append(line)
    return (*kept, *(new_line(what, amount) for what, amount in edits.add))


def _without(line: CostItem, removed: set[str]) -> CostItem | None:
    """The amount falls by the share of those units. None where no unit is left."""
    serials = tuple(serial for serial in line.serials if serial not in removed)
    if serials == line.serials or not line.units:
        return line
    unnamed = max(line.units - len(line.serials), 0)
    units = min(line.units, len(serials) + unnamed)
    if not units:
        return None
    rate = line.amount / line.units if line.rate is None else line.rate
    return line.model_copy(update={"serials": serials, "units": units, "amount": round(units * rate, 2)})


def _with_amount(line: CostItem, amount: float, request: Request) -> CostItem:
    # A line of ledger format 1 has its units and rate in its text, where they would now seem to be wrong.
    what = line.what
    if line.kind is CostKind.OTHER and line in request.costs:
        what += " (amount changed)"
    return line.model_copy(update={"what": what, "amount": checked_amount(amount), "rate": None})


def _with_units(line: CostItem, number: int, units: int) -> CostItem:
    if line.rate is None:
        invalid(f"Line {number} has no rate per unit. Change its amount.")
    if units < 1:
        invalid(f"Line {number} needs at least one unit. To claim for none, drop it.")
    amount = checked_amount(units * line.rate)
    return line.model_copy(update={"units": units, "amount": amount})


def draft_claim(
    assessment: Assessment, request: Request, earlier: Sequence[Complaint]
) -> tuple[tuple[CostItem, ...], list[Problem]]:
    """What the request's faults cost, in its currency, minus what earlier complaints bill."""
    workspace = assessment.workspace
    charges = price_faults(faults_of(request), workspace, assessment.lots, assessment.ledger, assessment.as_of)
    not_withdrawn = [
        other for other in earlier if other.supplier == request.supplier and other.outcome != ComplaintOutcome.WITHDRAWN
    ]
    problems = list(_claimed_before(charges, request, not_withdrawn))
    lines = []
    for charge in without_billed(charges, [line for other in not_withdrawn for line in other.claim]):
        what = _WHAT[charge.kind].format(lot=charge.lot)
        rate = _rate_in(request.currency, charge, workspace.settings.costs)
        if rate is None:
            problems.append(_left_out(what, charge, request))
            continue
        detail = {"kind": charge.kind, "lot": charge.lot, "units": charge.units, "serials": charge.serials}
        lines.append(CostItem(what=what, amount=round(charge.units * rate, 2), rate=rate, **detail))
    return tuple(lines), [*problems, *_assumed_sorting(assessment, request, lines)]


def _rate_in(currency: str | None, charge: Charge, rates: Costs) -> float | None:
    """None if an exchange rate is missing."""
    if charge.currency == currency:
        return round(charge.rate, 4)
    amount, base = rates.converted(charge.rate, charge.currency)
    worth, wanted = rates.converted(1, currency)
    return round(amount / worth, 2) if base == wanted else None


def _left_out(what: str, charge: Charge, request: Request) -> Problem:
    return COST_LEFT_OUT(
        f"Not claimed, as it is not in {request.currency}: {what}, {money(charge.amount, charge.currency)}. "
        f"Add it with `portal complaint amend {request.number} --add`. For later claims, give `currency` and "
        "`exchange_rates` under [costs] in portal.toml."
    )


def _claimed_before(
    charges: Sequence[Charge], request: Request, not_withdrawn: Sequence[Complaint]
) -> Iterator[Problem]:
    faults = set(faults_of(request))
    for other in not_withdrawn:
        if without_billed(charges, other.claim) != list(charges):
            yield ALREADY_CLAIMED(f"{other.number} already bills some of the same costs. They are left out here.")
        elif other.cost_claimed and faults & set(faults_of(other.request)):
            yield ALREADY_CLAIMED(
                f"{other.number} claims {money(other.cost_claimed, other.currency)} for some of the same units. "
                f"Check that nothing is billed twice, and change this claim with `portal complaint amend`."
            )


def _assumed_sorting(assessment: Assessment, request: Request, lines: Sequence[CostItem]) -> Iterator[Problem]:
    sorts = [decision for decision in assessment.ledger.decisions if decision.action == DecisionAction.SORT]
    decided = {decision.lot for decision in sorts if decision.supplier == request.supplier}
    assumed = {
        number: line
        for number, line in enumerate(lines, 1)
        if line.kind is CostKind.SORTING and line.lot not in decided
    }
    if assumed:
        drop = " ".join(f"--drop {number}" for number in assumed)
        yield SORTING_ASSUMED(
            f"The claim bills the sorting of lot {listed([str(line.lot) for line in assumed.values()])}. "
            f"If nobody sorts it, run `portal complaint amend {request.number} {drop}`."
        )
