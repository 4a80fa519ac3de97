"""What has to be done in the data centre: plates to pull, GPUs to reseat or measure again, and things to inspect."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import polars as pl
from polars import col

from portal.in_service.results import Filter
from portal.material.lot import UnitStatus, named_failures
from portal.material.stock import Stock
from portal.model.actions import Action, ActionKind, Place, lot_names, sorted_places
from portal.model.findings import BY_DESIGN, Cause, GpuState, Owner
from portal.model.material import MaterialReason, explained
from portal.model.rows import FindingGpu, FindingRow, LotKey, only_lots, rows_of
from portal.model.tables import UNIT
from portal.model.text.capitals import sentence
from portal.model.text.numbers import counted, listed
from portal.model.text.shell import command

Position = tuple[str | None, str | None]  # host and slot
RECENT = dt.timedelta(days=60)
_MAX_SERIALS_IN_WORDS = 4

_CAUSE_WORDS: dict[str, str] = {Cause.TIM_LOT: "TIM lot", Cause.GPU_LOT: "GPU lot", Cause.LOT_SLOT: "lot"}
_WHY_PULLED = {
    MaterialReason.RETURNED: "to be returned",
    MaterialReason.SCRAPPED: "to be scrapped",
    MaterialReason.REWORK: "to be reworked",
}


def pulls(stock: Stock, findings: pl.DataFrame, gpus: pl.DataFrame) -> Iterator[Action]:
    """Mounted plates that are known to be bad, or that a decision sends away: one action per lot and cause."""
    hot = _hot_by_suppliers_fault(findings, gpus)
    with_exceptions = [key for key, lot in stock.lots.items() if lot.units]
    statuses = {(key, unit.serial): unit.status for key in with_exceptions for unit in stock.lots[key].units}
    groups: dict[tuple[LotKey, str, str | None], list[Place]] = defaultdict(list)
    mounts = only_lots(stock.mounts, with_exceptions).select(*UNIT, "host", "slot")
    for supplier, lot, serial, host, slot in mounts.iter_rows():
        key = supplier, lot
        status = statuses.get((key, serial))
        if serial is None:  # it has the status of the lot as a whole
            status = stock.lots[key].case.status(None)
        cause = status and _why_pull(status, hot.get((host, slot), ()))
        if cause:
            groups[key, *cause].append(Place(host, slot, serial, lot))
    for ((supplier, lot), cause_in_words, finding), places in groups.items():
        serials = sorted(place.serial for place in places if place.serial)
        which = counted(len(places), "plate")
        if len(serials) == len(places) <= _MAX_SERIALS_IN_WORDS:
            which = listed(serials)
        why = cause_in_words + named_failures(statuses[(supplier, lot), serial] for serial in serials)
        hosts = len({place.host for place in places})
        filters = ("--supplier", supplier, "--lot", lot) if supplier and lot else ()
        yield Action(
            ActionKind.PULL,
            f"Pull {which} from {counted(hosts, 'host')}: {why}. Then update the inventory.",
            supplier=supplier,
            lots=lot_names(lot),
            serials=tuple(serials),
            places=sorted_places(places),
            command=command("actions", "--kind", "pull", *filters, "--hosts"),
            why=why,
            finding=finding,
            shared_message=f"Pull {which} from service: {why}.",
        )


def _why_pull(status: UnitStatus, hot_in: Collection[str]) -> tuple[str, str | None] | None:
    """The cause in words, and the finding behind it. None if the plate may stay."""
    if status.reason in _WHY_PULLED:
        return f"{_WHY_PULLED[status.reason]} ({status.decision})", next(iter(hot_in), None)
    if status.known_bad:
        return explained(status.known_bad), None
    for block in status.blocks:
        if block.finding and block.finding in hot_in:
            return f"hot by the supplier's fault ({block.finding})", block.finding
    return None


def _hot_by_suppliers_fault(findings: pl.DataFrame, gpus: pl.DataFrame) -> dict[Position, list[str]]:
    """If at least half of a finding's plates are flagged, all count as bad. Otherwise only the flagged ones do."""
    flagged = set(gpus.filter("latest", "flagged").select("host", "slot", "plate_serial").iter_rows())
    found: dict[Position, list[str]] = defaultdict(list)
    for finding in rows_of(findings.filter("current", owner=Owner.SUPPLIER), FindingRow):
        hot = [gpu for gpu in finding["gpus"] if gpu["state"] != GpuState.COOL and not gpu["replaced"]]
        over = [gpu for gpu in hot if (gpu["host"], gpu["slot"], gpu["plate_serial"]) in flagged]
        bad = hot if 2 * len(over) >= len(hot) else over
        for gpu in bad:
            found[gpu["host"], gpu["slot"]].append(finding["id"])
    return found


def finding_actions(
    findings: pl.DataFrame, struck: Mapping[tuple[str, str], str], pulled: Collection[Position]
) -> Iterator[Action]:
    """A GPU of a finding needs no action if it has cooled, or if its plate is to be pulled anyway."""
    for finding in rows_of(findings.filter("current", ~col("cause").is_in(list(BY_DESIGN))), FindingRow):
        left = [gpu for gpu in finding["gpus"] if gpu["host"] is None or (gpu["host"], gpu["slot"]) not in pulled]
        hot = [gpu for gpu in left if gpu["state"] == GpuState.HOT]
        changed = [gpu for gpu in left if gpu["state"] == GpuState.CHANGED]
        if changed:
            work = "its plate was" if len(changed) == 1 else "their plates were"
            message = f"Measure {_gpus_in_words(changed)} again: {work} remounted or replaced after the last run."
            yield _finding_action(ActionKind.MEASURE, message, finding, changed)
        if finding["owner"] != Owner.SUPPLIER and hot:
            kind = ActionKind.RESEAT if finding["owner"] == Owner.ASSEMBLY else ActionKind.INSPECT
            yield _finding_action(kind, f"{_still_hot(finding, hot)} {finding['next_action']}", finding, hot)
        not_replaced = [gpu for gpu in hot if not gpu["replaced"]]
        decisions = {struck.get((gpu["supplier"], finding["id"])) for gpu in not_replaced} - {None}
        if decisions:
            message = (
                f"{_still_hot(finding, not_replaced)} The finding was struck ({listed(sorted(map(str, decisions)))}), "
                "so look for the cause in the mounts and the coolant."
            )
            yield _finding_action(ActionKind.INSPECT, message, finding, not_replaced)


def _gpus_in_words(gpus: list[FindingGpu]) -> str:
    first = gpus[0]
    hosts = {gpu["host"] for gpu in gpus} - {None}
    if len(gpus) > 1 and hosts:
        return f"{counted(len(gpus), 'GPU')} on {counted(len(hosts), 'host')}"
    if len(gpus) == 1 and first["host"] and first["slot"]:
        return f"the GPU in {first['host']}, slot {first['slot']},"
    if len(gpus) == 1 and first["gpu"]:
        return f"GPU {first['gpu']}"
    return counted(len(gpus), "GPU")


def _still_hot(finding: FindingRow, gpus: list[FindingGpu]) -> str:
    where = _gpus_in_words(gpus)
    runs = "runs" if len(gpus) == 1 else "run"
    heat = "hot" if finding["effect_k"] is None else f"{finding['effect_k']:.1f} K too hot"
    cause = ""
    if finding["cause"] not in (Cause.LONE, Cause.UNDETERMINED):
        name = _CAUSE_WORDS.get(finding["cause"], finding["cause"].replace("_", " "))
        cause = f" ({name} {finding['value']})"
    return f"{sentence(where)} {runs} {heat}{cause}."


def _finding_action(kind: ActionKind, message: str, finding: FindingRow, gpus: list[FindingGpu]) -> Action:
    # Where the plate has been replaced, the finding's serial is no longer the one in that place.
    places = [
        Place(gpu["host"], gpu["slot"], None if gpu["replaced"] else gpu["plate_serial"], gpu["plate_lot"])
        for gpu in gpus
    ]
    return Action(
        kind,
        message,
        serials=tuple(sorted(place.serial for place in places if place.serial)),
        places=sorted_places(places),
        command=command("actions", "--kind", kind.value, "--finding", finding["id"], "--hosts"),
        finding=finding["id"],
    )


def filter_inspections(filters: Iterable[Filter], as_of: dt.date) -> Iterator[Action]:
    for each in filters:
        loop = f" of loop {each.loop}" if each.loop else ""
        recent = [rise for rise in each.rises if rise.end >= as_of - RECENT]
        for rise in recent:
            rose = f"its pressure drop rose by {rise.kpa:.1f} kPa from {rise.start} to {rise.end}"
            which = " that was taken out" if each.is_replaced_after(rise) else ""
            message = f"Inspect the filter{loop}{which}: {rose}."
            if rise.lots:
                lots = listed([installed.lot for installed in rise.lots], 10)
                message += f" Just before, {lots} went onto that loop."
            yield Action(ActionKind.INSPECT, message)
        if each.is_loaded and all(map(each.is_replaced_after, recent)):
            reads = f"it read {each.kpa:.1f} kPa on {each.read_on}, against {each.clean_kpa:.1f} kPa when clean"
            yield Action(ActionKind.INSPECT, f"Change and inspect the filter{loop}: {reads}.")
