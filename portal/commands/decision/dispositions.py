"""Decisions about material: which units a person means, whether the decision makes sense, and what it must record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.commands.lookup import find_finding, invalid, lots_of_finding, pick, specs_of
from portal.ledger.dispositions import SENDS_AWAY
from portal.ledger.entries import Decision
from portal.ledger.state import Ledger
from portal.material.blocks import Block, BlockKey
from portal.material.changes import FailingCheck, failed_reading, failing_checks
from portal.material.later_tests import DatedAttempt, recent_tests, with_test_days
from portal.material.stock import LotStock, Stock, take_stock, unrecorded_key
from portal.model.decisions import DecisionAction
from portal.model.findings import Cause
from portal.model.material import Material, MaterialReason
from portal.model.rows import rows_of
from portal.model.statuses import Verdict
from portal.model.tables import GENEALOGY, UNIT
from portal.model.text.numbers import listed

# A supplier, a lot and some of its serials. No serials means the whole lot.
Selection = tuple[str, str, tuple[str, ...]]
_LIFTS = (DecisionAction.RELEASE, DecisionAction.CONCESSION)
_GONE = (Material.RETURNED.value, Material.SCRAPPED.value)


def stock_after(assessment: Assessment, decisions: Sequence[Decision] = ()) -> Stock:
    """The material as it would be with these decisions in the ledger."""
    inputs = assessment.material_inputs
    return take_stock(replace(inputs, ledger=Ledger((*inputs.ledger.entries, *decisions))))


def material_changes(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """The rows of `after` whose status differs, with what it `was`. A new serial had the status of its lot."""
    earlier = before.select(*UNIT, was="material", was_reason="reason", was_inspect="inspect")
    unnamed = before.filter(col("serial").is_null()).select("supplier", "lot", of_lot="material")
    return (
        after.join(earlier, on=UNIT, how="left", nulls_equal=True, maintain_order="left")
        .join(unnamed, on=["supplier", "lot"], how="left", nulls_equal=True, maintain_order="left")
        .with_columns(was=pl.coalesce("was", "of_lot"))
        .filter(
            col("material").ne_missing(col("was"))
            | (col("reason") != col("was_reason"))
            | (col("inspect") != col("was_inspect"))
        )
        .drop("of_lot", "was_reason", "was_inspect")
    )


def plates_of_finding(
    assessment: Assessment, supplier: str, lot: str | None, name: str, action: str
) -> tuple[str, list[Selection]]:
    """The finding's id, and in each lot its plates: those that ran hot, and those in stock that it holds."""
    finding = find_finding(assessment, supplier, name)
    lots = lots_of_finding(finding, supplier)
    if lot:
        if lot not in lots:
            invalid(f"Finding {finding['id']} is not about lot {lot}, but about {listed(lots)}.")
        lots = [lot]
    selections: list[Selection] = []
    for each in lots:
        own = assessment.material.filter(supplier=supplier, lot=each)
        holds = assessment.reasons.filter(supplier=supplier, lot=each, finding=finding["id"])
        if holds["whole_lot"].any() and (action in _LIFTS or finding["cause"] == Cause.PLATE_LOT):
            selections.append((supplier, each, ()))
            continue
        plates = {
            gpu["plate_serial"] for gpu in finding["gpus"] if (gpu["supplier"], gpu["plate_lot"]) == (supplier, each)
        }
        if finding["cause"] in GENEALOGY:
            same = assessment.units.filter("shipped", col(finding["cause"]) == finding["value"])
            plates.update(same.filter(supplier=supplier, lot=each)["serial"])
        serials = own.filter(col("serial").is_in(list(plates)), ~col("material").is_in(_GONE))["serial"].drop_nulls()
        if len(serials):
            selections.append((supplier, each, tuple(serials)))
    if not selections:
        invalid(f"No plate of finding {finding['id']} is known by its serial and still here. Name the lot alone.")
    return finding["id"], selections


def freed_by_change(assessment: Assessment, supplier: str | None, name: str | None) -> tuple[str, list[Selection]]:
    """The change's id, and the units that it freed in each lot. It needs no name where there is only one."""
    freed: dict[str, dict[tuple[str, str], set[str | None]]] = {}
    for key, lot in stock_after(assessment).lots.items():
        for block in (block for unit in lot.units for block in unit.status.blocks):
            if block.change and supplier in (None, key[0]):
                freed.setdefault(block.change.id, {}).setdefault(key, set()).add(block.serial)
    if name is None and len(freed) != 1:
        several = f", or with --change one of {listed(sorted(freed))}" if freed else ""
        invalid(f"Name the lot to release{several}.")
    change = pick(name, freed, "a change that has units waiting for release") if name else next(iter(freed))
    selections: list[Selection] = []
    for (owner, lot_name), serials in freed[change].items():
        if None in serials:  # a failure of the whole lot
            serials = set()
        selections.append((owner, lot_name, tuple(sorted(filter(None, serials)))))
    return change, selections


def held_for(assessment: Assessment, supplier: str, lot: str, reason: str) -> tuple[str, ...]:
    held = assessment.material.filter(col("units") > 0, supplier=supplier, lot=lot, material=Material.QUARANTINE)
    known = pick(reason, held["reason"], f"a reason for which units of lot {lot} are in quarantine")
    serials = held.filter(reason=known)["serial"]
    if serials.null_count():
        invalid("Some of those units have no record. Read their serials off the plates, and give each with --serial.")
    return tuple(serials)


def completed(assessment: Assessment, draft: Decision) -> Decision:
    """The disposition with the facts of today that it has to store. Raises Refused if it makes no sense."""
    if draft.basis is None:
        invalid(f"Name the lot to {draft.action}.")
    if draft.action in _LIFTS:
        return _release(assessment, draft)
    if draft.action == DecisionAction.CERTIFY:
        return _certificate(assessment, draft)
    if draft.action == DecisionAction.APPROVE:
        return _approval(assessment, draft)
    own = (col("supplier") == draft.supplier) & (col("lot") == draft.lot)
    named = pl.lit(True)
    if draft.serials:
        named = col("serial").is_in(draft.serials) | col("serial").is_null()
    failed = rows_of(failing_checks(assessment.checks.filter(own, named)), FailingCheck)
    remembered: dict[str, object] = {"failed": tuple(map(failed_reading, failed))}
    if draft.action not in SENDS_AWAY:
        attempts = with_test_days(assessment.attempts.filter(own, named), assessment.workspace.settings.timezone)
        tests = recent_tests(rows_of(attempts, DatedAttempt), draft.on)
        remembered["recent_tests"] = tuple((*check, count) for check, count in tests.items())
    elif not draft.serials:
        remembered["lot_serials"] = tuple(assessment.units.filter(own, "shipped")["serial"])
    return draft.model_copy(update=remembered)


def _lot(stock: Stock, draft: Decision) -> LotStock:
    return stock.lots[draft.supplier, draft.lot or ""]


def _release(assessment: Assessment, draft: Decision) -> Decision:
    """A concession on a finding comes here too: it lifts that finding's hold, and nothing else."""
    before = stock_after(assessment)
    draft = draft.model_copy(update={"lifts": tuple(dict.fromkeys(_lifted_keys(before, draft)))})
    after = stock_after(assessment, [draft])
    if not (draft.finding or draft.change):
        _refuse_failures(_lot(after, draft), draft)
    # One change may free a unit that a second change, or a hold, still keeps in quarantine.
    lifts_something = bool(draft.lifts) and bool(draft.finding or draft.change)
    # On a lot that is held or rejected, a release of the good units is recorded even if it frees nothing.
    is_accepted = draft.basis is not None and draft.basis.verdict == Verdict.ACCEPT
    needs_an_effect = is_accepted and not (draft.replaces or lifts_something)
    if needs_an_effect and material_changes(before.material, after.material).is_empty():
        blocks = (block for unit in _lot(after, draft).units for block in unit.status.blocks)
        advice = {
            MaterialReason.FIRST_ARTICLE: " Its first article has to be approved: use --action approve.",
            MaterialReason.FIELD_FAILURE: " A plate that failed in service is released only by its --serial.",
        }
        hint = next((advice[block.reason] for block in blocks if block.reason in advice), "")
        invalid(f"There is no hold to release on {listed(draft.serials) or f'lot {draft.lot}'}.{hint}")
    return draft


def _lifted_keys(stock: Stock, draft: Decision) -> Iterator[BlockKey]:
    lot = _lot(stock, draft)
    named = set(draft.serials)
    for block in lot.case.blocks:
        if (
            block.releasable
            and (not named or block.serial is None or block.serial in named)
            and _is_meant(block, draft)
        ):
            yield block.key
    if draft.finding or draft.change:
        return
    for unit in lot.units:
        if unit.serial and unit.serial in named and not unit.count:
            yield unrecorded_key(unit.serial)
    for run in stock.runs:
        for name, serial in run.others:
            if (run.supplier, name) == lot.key and (not named or serial in named):
                yield run.key(serial)


def _is_meant(block: Block, draft: Decision) -> bool:
    if draft.change:
        return block.change is not None and block.change.id == draft.change
    if draft.finding:
        return block.finding == draft.finding
    return block.reason is not MaterialReason.FIELD_FAILURE or bool(draft.serials)


def _refuse_failures(lot: LotStock, draft: Decision) -> None:
    failing = [
        unit
        for unit in lot.units
        if unit.status.reason in (MaterialReason.FAILED, MaterialReason.LOT_FAILED)
        and (not draft.serials or unit.serial in draft.serials)
    ]
    if failing:
        whole = any(unit.status.reason is MaterialReason.LOT_FAILED for unit in failing)
        what = "The lot as a whole" if whole else listed([unit.serial or "" for unit in failing])
        invalid(f"{what} failed the spec, and cannot be released. Return, scrap, rework or concede what failed first.")


def _certificate(assessment: Assessment, draft: Decision) -> Decision:
    specs = specs_of(assessment, draft.supplier, [draft.lot or ""]).values()
    # The certificate must not cover characteristics that are added to the spec later.
    characteristics = draft.characteristics or tuple(name for spec in specs for name in spec.characteristics)
    draft = draft.model_copy(update={"characteristics": characteristics})
    case = _lot(stock_after(assessment), draft).case
    recorded = set(assessment.units.filter(supplier=draft.supplier, lot=draft.lot)["serial"])

    def covers_any(blocks: Sequence[Block]) -> bool:
        return any(block.missing is not None and set(block.missing) <= set(characteristics) for block in blocks)

    complete = [
        serial for serial in draft.serials if not covers_any(case.blocks_of(serial, recorded=serial in recorded))
    ]
    if complete or not covers_any(case.blocks):
        what = listed(complete) or f"lot {draft.lot}"
        invalid(
            f"No reading that this certificate could stand for is missing on {what}. "
            "A certificate covers no failure, and no reading that is unclear."
        )
    return draft


def _approval(assessment: Assessment, draft: Decision) -> Decision:
    before = _lot(stock_after(assessment), draft).case
    revision = f"{before.lot['part']} revision {before.lot['revision']}"
    spec = specs_of(assessment, draft.supplier, [draft.lot or ""]).get(draft.lot or "")
    if not (spec and spec.first_article):
        invalid(f"The spec of {revision} asks for no first article. Set `first_article = true` in it if it should.")
    if not draft.replaces and not any(block.reason is MaterialReason.FIRST_ARTICLE for block in before.blocks):
        invalid(f"A first article of {revision} from {draft.supplier} is already approved.")
    after = stock_after(assessment, [draft]).material.filter(supplier=draft.supplier, lot=draft.lot)
    if not (after["material"] == Material.USABLE).any():
        invalid(
            f"No unit of lot {draft.lot} would be usable, so it cannot be the first article. Settle its verdict first."
        )
    return draft
