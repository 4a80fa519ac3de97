"""Puts a cause that many plates share into words."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from portal.blame.draft import Finding, Member, concerning, heat, sized
from portal.blame.evidence import compare
from portal.blame.groups import (
    DESIGN,
    GPU_LOT,
    HOST,
    INTEGRATOR,
    LOT,
    LOT_SCATTER,
    LOT_SLOT,
    RUN,
    SLOT,
    SOME_HOSTS,
    STRETCH,
    TIM,
    UNRECORDED_DESIGN,
    UNRECORDED_TIM,
    Fleet,
    Group,
    Indices,
)
from portal.blame.patterns import Diagnosis, Pattern
from portal.model.findings import Cause, Owner
from portal.model.rows import rows_of
from portal.model.text.numbers import counted, listed
from portal.model.text.sorting import natural_order

# What to do with a supplier's plates depends on the decisions and complaints so far, and is left to the actions.
_ADVICE = {
    Cause.PLATE_LOT: "Send back two of the hottest plates for a thermal test and sectioning.",
    Cause.LOT_SLOT: "Ask what differs in the plates or tubing built for these slots, and send back two of them.",
    Cause.JOINING_RUN: "Ask for this joining run's temperature record and a scan for voids.",
    Cause.MACHINING_BATCH: "Ask for this batch's fin and flatness measurements.",
    Cause.COPPER_LOT: "Ask for this copper's mill certificate and conductivity, and which lots hold it.",
    Cause.DESIGN: "Nothing is at fault, and no lot is held. If this design is too warm for you, set max_mk_per_w in "
    "the spec.",
    Cause.TIM_LOT: "Stop using this TIM lot. Remount a few of its hottest GPUs with another and measure again; "
    "if they cool, remount the rest.",
    Cause.INTEGRATOR: "Have the integrator review its mounting (TIM, torque, sequence). Reseat a few of the hottest "
    "plates and measure again.",
    Cause.GPU_LOT: "Ask the GPUs' vendor about this batch: its packages and its temperature sensors. Leave the plates "
    "in place.",
    Cause.HOST: "Check this host's inlet sensor against a neighbour's, then its flow: quick disconnects, kinked hoses, "
    "trapped air. Leave the plates in place.",
    Cause.RACK: "Check this rack's inlet sensor, manifold valves and flow. Leave the plates in place.",
    Cause.LOOP: "Check this loop's supply temperature sensor, flow and filter. Leave the plates in place.",
    Cause.RUN: "Check this run's inlet log, flow and load, and measure its hosts again. Leave the plates in place.",
    Cause.SLOT: "Check the plumbing. If this slot is in series behind another plate, the offset is by design; "
    "if not, look for a restriction in its branch. Its GPUs are flagged only for heat beyond the offset.",
}
_REMOUNT = (
    "Remount four of the hot plates in place with a TIM lot that is known to be good, and measure again: "
    "if they cool, it was the assembly."
)
_SWAP = (
    "Swap four of the hot plates with plates from a cool place in the fleet, and measure again: "
    "heat that moves is the plates', and heat that stays behind is not."
)
_MEASURE_BESIDE = "Measure them again in one run with a host of plates that are known to be good."
_RECORD = "If the TIM lots and racks of these hosts are known, add them to the inventory."
_RECORD_SUPPLIER = "Add a column `supplier` to the inventory."
_REFERENCE = (
    "Have two of these plates and two of another lot measured on a test bench, or measure more lots of this supplier: "
    "the more lots there are, the better their usual difference is known."
)
_MEMBERS = {TIM: "GPUs mounted with", INTEGRATOR: "GPUs built by"}


def describe(fleet: Fleet, diagnosis: Diagnosis, pattern: Pattern) -> tuple[Finding, Indices]:
    """The finding without its id and run, and the rows that it concerns."""
    rows = _really_concerned(fleet, diagnosis, pattern)
    gpus = fleet.gpus.select(*Member.__annotations__, "integrator")[rows]
    kind = pattern.group.kind
    # A plate that was remounted has two results, and the text counts it once.
    group = replace(pattern.group, rows=fleet.one_per_plate(pattern.group.rows))
    pattern = replace(pattern, group=group, rows=fleet.one_per_plate(pattern.rows))
    comparisons = compare(fleet, diagnosis, pattern)
    finding = concerning(rows_of(gpus, Member)) | sized(pattern.effect, pattern.error, fleet.kelvin)
    finding |= {
        "owner": pattern.owner,
        "owner_name": _owner_name(pattern.owner, gpus),
        "slots": _slots(fleet, rows) if kind in (LOT_SLOT, SLOT) else [],
        "evidence": comparisons.evidence + _fits_as_well(fleet, pattern),
        "ruled_out": comparisons.ruled_out,
    }
    if pattern.owner == Owner.UNDETERMINED:
        return finding | _undetermined(fleet, pattern), rows
    return finding | {
        "cause": kind.cause,
        "value": _value(fleet, pattern.group),
        "summary": _summary(fleet, pattern, [str(lot["lot"]) for lot in finding["lots"]]),
        "next_action": _ADVICE[kind.cause],
    }, rows


def _owner_name(owner: Owner, gpus: pl.DataFrame) -> str | None:
    column = {Owner.SUPPLIER: "supplier", Owner.ASSEMBLY: "integrator"}.get(owner)
    if column is None:
        return None
    return listed(gpus[column].drop_nulls().unique().sort().to_list()) or None


def _really_concerned(fleet: Fleet, diagnosis: Diagnosis, pattern: Pattern) -> Indices:
    """A run or batch can span lots. A lot is held only if its own plates show the heat."""
    lots = fleet.partitions[LOT].codes[pattern.rows]
    if pattern.owner != Owner.SUPPLIER or lots.min() == lots.max():
        return pattern.rows
    hot = np.zeros(len(lots), bool)
    for number in np.unique(lots):
        own = lots == number
        excess = pattern.effect + np.median(diagnosis.residuals[pattern.rows[own]])
        hot[own] = excess > max(pattern.effect / 2, 2 * diagnosis.noise.plate / np.sqrt(own.sum()))
    return pattern.rows[hot] if hot.any() else pattern.rows


def _value(fleet: Fleet, group: Group) -> str:
    return str(fleet.gpus[group.kind.columns[-1]][int(group.rows[0])])


def _slots(fleet: Fleet, rows: Indices) -> list[str]:
    return sorted(fleet.gpus["slot"].gather(rows).drop_nulls().unique(), key=natural_order)


def _name(fleet: Fleet, group: Group) -> str:
    if group.name:
        return group.name
    name = f"{group.kind.noun} {_value(fleet, group)}"
    if group.kind is LOT_SLOT:
        return f"{name} in {_in_slots(fleet, group.rows)}"
    return name


def _in_slots(fleet: Fleet, rows: Indices) -> str:
    slots = _slots(fleet, rows)
    return f"{'slot' if len(slots) == 1 else 'slots'} {listed(slots, 8)}"


def _summary(fleet: Fleet, pattern: Pattern, lots: list[str]) -> str:
    kind = pattern.group.kind
    value = _value(fleet, pattern.group)
    amount = heat(pattern.effect, fleet.kelvin)
    count = len(pattern.rows)
    if kind is LOT_SLOT:
        return (
            f"Lot {value} runs {amount} hot in {_in_slots(fleet, pattern.rows)} ({counted(count, 'plate')}). "
            "Other lots in the same slots do not."
        )
    if kind is SLOT:
        return f"Slot {value} runs {amount} warmer than the other slots, over {counted(count, 'GPU')}."
    if kind is DESIGN:
        return (
            f"The {counted(len(lots), 'lot')} of {value} run {amount} warmer than the coolest supplier's, over "
            f"{counted(count, 'plate')}. The lots have this in common, so it is the design, not a fault of one lot."
        )
    name = _name(fleet, pattern.group)
    members = _MEMBERS.get(kind, "GPUs of")
    if kind.owner == Owner.SUPPLIER:
        members = "plates of"
        if kind is not LOT and lots:
            name += f" ({'lot' if len(lots) == 1 else 'lots'} {listed(lots)})"
    hosts = ""
    if fleet.partitions[HOST].count and kind is not HOST:
        hosts = f", on {counted(fleet.host_count(pattern.rows), 'host')},"
    if pattern.scattered:
        of_all = f"{count:,} of {len(pattern.group.rows):,}"
        return f"Too many {members} {name} are hot: {of_all}{hosts} run {amount} above normal."
    return f"The {count:,} {members} {name}{hosts} run {amount} above normal."


def _fits_as_well(fleet: Fleet, pattern: Pattern) -> list[str]:
    others = [group for group in pattern.same_owner if group.kind.cause != pattern.group.kind.cause]
    if pattern.owner == Owner.SUPPLIER:  # its finding must not name another supplier's group
        supplier = fleet.gpus["supplier"]
        others = [group for group in others if supplier[int(group.rows[0])] == supplier[int(pattern.rows[0])]]
    if pattern.owner == Owner.UNDETERMINED or not others:
        return []
    names = listed([_name(fleet, group) for group in others], 3)
    return [f"Nearly the same plates make up {names}, which fits as well."]


def _undetermined(fleet: Fleet, pattern: Pattern) -> Finding:
    groups = [pattern.group, *pattern.rivals]
    # Only one stretch of hosts is named. The others differ from it by a host or two.
    stretches = [group for group in groups if group.kind is STRETCH]
    groups = [group for group in groups if group.kind is not STRETCH] + stretches[:1]
    groups.sort(key=lambda group: (group.kind.owner != Owner.SUPPLIER, group.kind.owner))
    value = " or ".join(dict.fromkeys(_name(fleet, group) for group in groups))
    if len(groups) == 1:
        why = f"The heat follows {value} in the order of building, as a TIM lot or a rack that is not recorded would."
    elif any(group.kind is LOT_SCATTER for group in groups):
        why = f"The cause may be {value}: good lots differ too, and this one is not clearly beyond them."
    elif any(group.kind is UNRECORDED_DESIGN for group in groups):
        why = f"The cause may be {value}: several other lots are as warm, and they may have one supplier."
    else:
        why = f"The cause may be {value}: they cover nearly the same plates, so the data cannot tell them apart."
    return {
        "cause": Cause.UNDETERMINED,
        "value": value,
        "summary": f"{counted(len(pattern.rows), 'GPU')} run {heat(pattern.effect, fleet.kelvin)} above normal. {why} "
        "This counts against nobody.",
        "next_action": " ".join(_steps_to_find_the_cause(groups)),
    }


def _steps_to_find_the_cause(groups: list[Group]) -> list[str]:
    kinds = {group.kind for group in groups}
    owners = {kind.owner for kind in kinds - {RUN}}
    unrecorded = bool(kinds & {STRETCH, SOME_HOSTS, UNRECORDED_TIM})
    steps = {
        _RECORD_SUPPLIER: UNRECORDED_DESIGN in kinds,
        _RECORD: unrecorded,
        _REMOUNT: unrecorded or Owner.ASSEMBLY in owners,
        _SWAP: unrecorded or Owner.FACILITY in owners or (GPU_LOT in kinds and Owner.SUPPLIER in owners),
        _MEASURE_BESIDE: RUN in kinds,
        _REFERENCE: bool(kinds & {LOT_SCATTER, DESIGN}),
    }
    return [step for step, helps in steps.items() if helps] or [_SWAP]
