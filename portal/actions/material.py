"""What has to be done about the units of each lot: decide, approve, rework, sort and inspect."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from portal.material.changes import Change
from portal.material.lot import named_failures
from portal.material.stock import LotStock, Stock, Unit
from portal.model.actions import Action, ActionKind, Place, lot_names, sorted_places
from portal.model.complaints import Party
from portal.model.material import REASON_WORDS, Material, MaterialReason
from portal.model.reasons import ReasonCode
from portal.model.rows import LotKey, LotRow, ReasonRow
from portal.model.statuses import Verdict
from portal.model.text.numbers import counted, listed
from portal.model.text.shell import command, repeated_option

# A command for more units than this selects them by their reason.
_MAX_SERIALS_IN_COMMAND = 8
_MAX_SERIALS_IN_WORDS = 4
_YOUR_REASON = ("--why", "REASON")

_CHOICES = {
    MaterialReason.FIELD_FAILURE: "Decide whether to return or scrap.",
    MaterialReason.FAILED: "Decide whether to return, scrap, rework or concede.",
    MaterialReason.LOT_FAILED: "Decide whether to return, scrap, rework or concede.",
    MaterialReason.STRUCK: "Decide whether to release or to test again.",
    MaterialReason.SAMPLE_FAILED: "Decide whether to return or sort.",
    MaterialReason.FINDING: "Decide whether to return or concede.",
    MaterialReason.UNCLEAR: "Fix the evidence, or release once you have checked it yourself.",
    MaterialReason.NO_RECORD: "Wait for the records, or sign for a certificate in their place.",
    MaterialReason.INCOMPLETE: "Wait for the readings, or decide without them.",
    MaterialReason.LOT_HELD: "Decide whether to release or return.",
}
_USUALLY_RELEASED = (MaterialReason.STRUCK, MaterialReason.UNCLEAR, MaterialReason.LOT_HELD)


def lot_actions(lot: LotStock, reasons: Sequence[ReasonRow]) -> Iterator[Action]:
    """One action for each group of units that are in quarantine for the same reason."""
    groups: dict[tuple[MaterialReason, str | None], list[Unit]] = defaultdict(list)
    for unit in lot.units:
        status = unit.status
        is_mistyped = status.reason is MaterialReason.NO_RECORD and unit.serial and not unit.count
        if status.material is Material.QUARANTINE and not is_mistyped:
            groups[status.reason, status.finding or status.decision].append(unit)
    for (reason, source), units in groups.items():
        if reason in (MaterialReason.REWORK, MaterialReason.SORT):
            yield _rework_or_sort(lot, reason, source, units)
        elif reason in _CHOICES and lot.case.lot["verdict"] is not None:
            yield _decide(lot, reason, units, reasons)
    yield from _supplier_actions(lot)


def _decide(lot: LotStock, reason: MaterialReason, units: Sequence[Unit], reasons: Sequence[ReasonRow]) -> Action:
    codes = {block.code for unit in units for block in unit.status.blocks if block.reason is reason}
    advice = [_CHOICES[reason]]
    asks = [each["ask"] for each in reasons if each["code"] in codes and each["ask"]]
    if asks and reason is not MaterialReason.UNCLEAR:
        advice = list(dict.fromkeys(asks))
    finding = units[0].status.finding
    why = f"held by burn-in finding {finding}" if finding else REASON_WORDS[reason]
    summary = f"Quarantine {_units_in_words(lot, units)}: {why}{named_failures(unit.status for unit in units)}."
    return _action(
        lot,
        units,
        ActionKind.DECIDE,
        " ".join([summary, *advice]),
        shared_message=summary,
        command=_usual_decision(lot, reason, units),
        finding=finding,
    )


def _usual_decision(lot: LotStock, reason: MaterialReason, units: Sequence[Unit]) -> str | None:
    if None in lot.key:
        return None
    start = ("decide", *lot.key, "--action")
    blocks = [block for unit in units for block in unit.status.blocks if block.reason is reason]
    if all(block.missing is not None for block in blocks):
        return command(*start, "certify", "--file", "CERTIFICATE.pdf", *_YOUR_REASON)
    which = _selection(lot, reason, units)
    if reason in _USUALLY_RELEASED:
        return command(*start, "release", *which, *_YOUR_REASON)
    return command(*start, "return", *which, "--why", REASON_WORDS[reason].capitalize())


def _selection(lot: LotStock, reason: MaterialReason, units: Sequence[Unit]) -> list[str]:
    serials = _serials(units)
    if _is_whole_lot(lot, units) and (len(serials) != 1 or len(units) > 1):
        return []
    first = units[0].status
    if first.finding and first.blocks[0].serial:  # a finding that holds the whole lot would select other units too
        return ["--finding", first.finding]
    if 0 < len(serials) <= _MAX_SERIALS_IN_COMMAND:
        return repeated_option("--serial", serials)
    return ["--held-for", reason.value]


def _rework_or_sort(lot: LotStock, reason: MaterialReason, decision: str | None, units: Sequence[Unit]) -> Action:
    verb = reason.value.capitalize()
    summary = f"{verb} {_units_in_words(lot, units)} ({decision})."
    message = f"{summary} File the new tests, or decide again: each unit stays in quarantine until it passes one."
    release = None
    if all(block.releasable for unit in units for block in unit.status.blocks):
        release = command("decide", *lot.key, "--action", "release", *_selection(lot, reason, units), *_YOUR_REASON)
    return _action(lot, units, ActionKind(reason.value), message, shared_message=summary, command=release)


def _supplier_actions(lot: LotStock) -> Iterator[Action]:
    """What the supplier owes for units that are still waiting in quarantine."""
    waiting = [
        unit for unit in lot.units if unit.status.material is Material.QUARANTINE and (unit.count or not unit.serial)
    ]
    unrecorded = [unit for unit in waiting if _has_block(unit, ReasonCode.NO_RECORDS, ReasonCode.RECORDS_MISSING)]
    incomplete = [
        unit
        for unit in waiting
        if _has_block(unit, ReasonCode.UNITS_INCOMPLETE, ReasonCode.LOT_TEST_INCOMPLETE, ReasonCode.SAMPLE_SHORT)
    ]
    failed = [
        unit
        for unit in waiting
        if unit.status.reason in (MaterialReason.FAILED, MaterialReason.LOT_FAILED, MaterialReason.SAMPLE_FAILED)
    ]
    owed = []
    # The supplier is not asked for records that it has sent and that the portal could not read.
    if unrecorded and not any(_has_block(unit, ReasonCode.EVIDENCE_UNCLEAR) for unit in unrecorded):
        count = counted(sum(unit.count for unit in unrecorded), "unit") if unrecorded[0].count else "the lot"
        owed.append((ActionKind.SEND_EVIDENCE, unrecorded, f"The supplier sends the missing records of {count}."))
    elif incomplete and not unrecorded:
        what = f"the missing readings of {_units_in_words(lot, incomplete)}, or tests again as the spec asks"
        owed.append((ActionKind.SEND_EVIDENCE, incomplete, f"The supplier sends {what}."))
    if failed:
        owed.append((ActionKind.REPLACE, failed, f"The supplier replaces {_units_in_words(lot, failed)}."))
    for kind, units, message in owed:
        yield _action(lot, units, kind, message, shared_message=message, who=Party.SUPPLIER)


def _has_block(unit: Unit, *codes: str) -> bool:
    return any(block.code in codes for block in unit.status.blocks)


def _action(
    lot: LotStock,
    units: Sequence[Unit],
    kind: ActionKind,
    message: str,
    *,
    shared_message: str,
    who: Party = Party.BUYER,
    command: str | None = None,
    finding: str | None = None,
) -> Action:
    supplier, name = lot.key
    lots = lot_names(name)
    return Action(
        kind,
        message,
        who,
        supplier,
        lots,
        _serials(units),
        command=command,
        finding=finding,
        shared_message=shared_message,
    )


def _serials(units: Sequence[Unit]) -> tuple[str, ...]:
    return tuple(sorted(unit.serial for unit in units if unit.serial))


def _is_whole_lot(lot: LotStock, units: Sequence[Unit]) -> bool:
    return sum(unit.count for unit in units) == lot.total


def _units_in_words(lot: LotStock, units: Sequence[Unit]) -> str:
    serials = _serials(units)
    unnamed = sum(unit.count for unit in units if unit.serial is None)
    is_one_named_unit = lot.total == 1 and bool(serials)
    if _is_whole_lot(lot, units) and not is_one_named_unit:
        return "the whole lot"
    if not serials and not unnamed:
        return "the whole lot"
    if unnamed or len(serials) > _MAX_SERIALS_IN_WORDS:
        return counted(len(serials) + unnamed, "unit")
    return listed(serials)


def first_articles(stock: Stock) -> Iterator[Action]:
    """One approval frees all of a supplier's lots of that revision. The earliest accepted lot is proposed for it."""
    waiting: dict[tuple[str, str, str], list[LotStock]] = defaultdict(list)
    for lot in stock.lots.values():
        blocks = (block for unit in lot.units for block in unit.status.blocks)
        if None not in lot.key and any(block.reason is MaterialReason.FIRST_ARTICLE for block in blocks):
            waiting[lot.key[0], lot.case.lot["part"], lot.case.lot["revision"]].append(lot)
    for (supplier, part, revision), lots in waiting.items():
        lots.sort(key=lambda lot: _fitness_as_first_article(lot.case.lot))
        first = lots[0].key[1]
        message = f"Approve a first article of {part} revision {revision}, such as lot {first}."
        message += " Until then no unit of this revision from this supplier is usable."
        yield Action(
            ActionKind.APPROVE,
            message,
            supplier=supplier,
            lots=tuple(lot.key[1] for lot in lots),
            serials=_serials(
                [unit for lot in lots for unit in lot.units if unit.status.reason is MaterialReason.FIRST_ARTICLE]
            ),
            command=command("decide", supplier, first, "--action", "approve", *_YOUR_REASON),
            shared_message=message,
        )


def _fitness_as_first_article(lot: LotRow) -> tuple[object, ...]:
    return lot["verdict"] != Verdict.ACCEPT, lot["received"] is None, str(lot["received"]), lot["lot"]


def freed_units(stock: Stock) -> Iterator[Action]:
    """For each change of a spec or record, one action per supplier. Its command releases the units of all suppliers."""
    freed: dict[Change, dict[str, list[tuple[str, Unit]]]] = defaultdict(lambda: defaultdict(list))
    for (supplier, name), lot in stock.lots.items():
        for unit in lot.units:
            if unit.status.change:
                freed[unit.status.change][supplier].append((name, unit))
    for change, by_supplier in freed.items():
        everywhere = [(supplier, name, unit) for supplier, own in by_supplier.items() for name, unit in own]
        count = sum(max(unit.count, 1) for *_, unit in everywhere)
        lots = len({(supplier, name) for supplier, name, _ in everywhere})
        message = (
            f"Quarantine {counted(count, 'unit')} in {counted(lots, 'lot')} that had failed: {change.what}. "
            "If the change is right, release these units. If not, undo it."
        )
        for supplier, own in by_supplier.items():
            yield Action(
                ActionKind.DECIDE,
                message,
                supplier=supplier,
                lots=tuple(dict.fromkeys(name for name, _ in own)),
                serials=_serials([unit for _, unit in own]),
                command=command("decide", "--change", change.id, "--action", "release", *_YOUR_REASON),
                shared_message="Quarantine the units that had failed until a spec or record was changed.",
            )


def run_inspections(stock: Stock, places: Mapping[tuple[LotKey, str | None], Place]) -> Iterator[Action]:
    for run in stock.runs:
        if not run.others:
            continue
        plates = sorted((*run.failed, *run.others))
        keys = [((run.supplier, lot), serial) for lot, serial in plates]
        mounted = [places[key] for key in keys if key in places]
        message = (
            f"Inspect the {counted(len(plates), 'plate')} of joining run {run.name} "
            f"({len(mounted):,} mounted): {listed([serial for _, serial in run.failed])} failed in service."
        )
        yield Action(
            ActionKind.INSPECT,
            f"{message} File the tests in incoming/, or release the plates.",
            supplier=run.supplier,
            lots=tuple(dict.fromkeys(lot for lot, _ in plates)),
            serials=tuple(serial for _, serial in plates),
            places=sorted_places(mounted),
            command=command("trace", run.name, "--kind", "joining_run", "--supplier", run.supplier),
            shared_message=message,
        )
