"""The plain comparisons behind a finding, which its reader can repeat in a spreadsheet.

They give counts and no names, since a supplier's finding is sent to that supplier.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from portal.blame.draft import MEASURE_NOUNS, signed
from portal.blame.groups import (
    COPPER,
    DESIGN,
    GPU_LOT,
    HOST,
    INTEGRATOR,
    JOINING,
    LOT,
    LOT_SLOT,
    MACHINING,
    RACK,
    RUN,
    SLOT,
    TIM,
    Fleet,
    Floats,
    Indices,
    Kind,
    Mask,
)
from portal.blame.patterns import Diagnosis, Pattern
from portal.model.findings import Measure, Owner
from portal.model.text.numbers import counted

_ALTERNATIVES = {
    HOST: "The hosts (inlet sensor, flow)",
    RACK: "The racks",
    RUN: "The burn-in runs (inlet sensor, load)",
    SLOT: "The slots (plumbing)",
    TIM: "The thermal interface material",
    INTEGRATOR: "The integrator",
    GPU_LOT: "The batch of GPUs",
    DESIGN: "The design",
    LOT: "The plate lot as a whole",
    JOINING: "A joining run",
    MACHINING: "A machining batch",
}
_MIN_OTHER_PLATES = 3
_PREPOSITIONS = {HOST: "on", TIM: "with", INTEGRATOR: "with", GPU_LOT: "with"}


@dataclass(frozen=True)
class Comparisons:
    evidence: list[str]
    ruled_out: list[str]


def compare(fleet: Fleet, diagnosis: Diagnosis, pattern: Pattern) -> Comparisons:
    excess = diagnosis.residuals.copy()
    excess[pattern.rows] += pattern.effect
    plates = fleet.gpus["plate"]
    outside = (plates.is_last_distinct() & ~plates.is_in(plates.gather(pattern.rows).implode())).to_numpy()
    if not outside.any():  # every plate was in this group at some time, as when all were measured with two TIM lots
        outside = ~np.isin(np.arange(fleet.size), pattern.rows)
    evidence = [*_counts(fleet, diagnosis, pattern, excess, outside), _what_was_compared(fleet)]
    ruled_out = []
    contested = {group.kind.cause for group in (pattern.group, *pattern.rivals, *pattern.same_owner)}
    for kind, title in _ALTERNATIVES.items():
        if kind.cause in contested or (kind in (JOINING, MACHINING) and pattern.group.kind not in (LOT, COPPER)):
            continue
        if kind is DESIGN and (pattern.group.kind is not LOT or fleet.partitions[DESIGN].count < 2):
            continue
        if kind is RUN and fleet.partitions[RUN].count < 2:
            continue
        if why := _why_ruled_out(fleet, kind, pattern, excess, outside):
            ruled_out.append(f"{title}: {why}")
        elif kind in (TIM, HOST, LOT) and not fleet.partitions[kind].sums(1.0 - outside).any():
            evidence.append(f"Not checked: the {kind.noun} of these plates is not recorded.")
        elif kind is DESIGN and not pattern.scattered:
            evidence.append(
                "Not checked: no other lot of this supplier shows what its design reads when it has no fault."
            )
    if pattern.owner == Owner.SUPPLIER:
        ruled_out.append(_bad_mounts(diagnosis, pattern, excess, outside))
    return Comparisons(evidence, ruled_out)


def _what_was_compared(fleet: Fleet) -> str:
    what = "R, the GPU's rise above the inlet per watt"
    if fleet.measure == Measure.SLOPE:
        what = "the slope of temperature over power, which an offset of either sensor does not move"
    runs = ""
    if fleet.run_count > 1:
        runs = f" It comes from {fleet.run_count:,} runs, and each run's offset is allowed for."
    return f"The figure compared is {what}.{runs}"


def _counts(fleet: Fleet, diagnosis: Diagnosis, pattern: Pattern, excess: Floats, outside: Mask) -> Iterator[str]:
    rows = pattern.rows
    compared, what = _compared_with(fleet, diagnosis, pattern, outside)
    rest = fleet.r[compared]
    yield (
        f"Median {MEASURE_NOUNS[fleet.measure]} is {np.median(fleet.r[rows]):.1f} mK/W for these "
        f"{counted(len(rows), 'plate')} and {np.median(rest):.1f} mK/W for the other {len(rest):,} of the same {what}."
    )
    if len(diagnosis.patterns) > 1:
        yield "Normal is what good plates read in the same slot, once the heat of other findings is taken out."
    if not pattern.scattered:
        warm = np.count_nonzero(excess[rows] > pattern.effect / 2)
        yield f"{warm:,} of the {len(rows):,} are above normal by more than half of the excess."
        yield (
            f"The excess is {pattern.effect / pattern.error:.1f} times its standard error, where at least "
            f"{pattern.group.threshold:.1f} is needed, given how many groups were tested. The error allows for "
            f"how much good hosts, racks, runs and lots differ: plates scatter by {diagnosis.noise.plate:.1f} mK/W, "
            f"hosts by {diagnosis.noise.host:.1f} and lots by {diagnosis.noise.groups[LOT]:.1f}."
        )


def _compared_with(fleet: Fleet, diagnosis: Diagnosis, pattern: Pattern, outside: Mask) -> tuple[Mask, str]:
    """Where designs differ, a bad lot of the cooler one can read the same as the median of both."""
    designs_differ = any(other.group.kind is DESIGN for other in diagnosis.patterns)
    if designs_differ and pattern.group.kind.owner == Owner.SUPPLIER:
        suppliers = fleet.partitions[DESIGN].codes
        same_supplier = outside & (suppliers == suppliers[pattern.rows[0]])
        if np.count_nonzero(same_supplier) >= _MIN_OTHER_PLATES:
            return same_supplier, "type and supplier"
    return outside, "type"


def _why_ruled_out(fleet: Fleet, kind: Kind, pattern: Pattern, excess: Floats, outside: Mask) -> str | None:
    """Why this kind of cause does not explain the heat: others that share it are cool, or the heat is in many."""
    partition = fleet.partitions[kind]
    numbers = np.unique(partition.codes[pattern.rows])
    numbers = numbers[numbers < partition.count]
    if not len(numbers):
        return None
    sharing = np.concatenate([partition.rows(number) for number in numbers])
    sharing = sharing[outside[sharing]]
    plural = f"{kind.noun}es" if kind is MACHINING else f"{kind.noun}s"
    same = f"the same {kind.noun}" if len(numbers) == 1 else f"the same {len(numbers):,} {plural}"
    if kind is DESIGN:
        same = "this supplier's other lots"
    if len(sharing) >= _MIN_OTHER_PLATES and (usual := float(np.median(excess[sharing]))) < pattern.effect / 2:
        where = _PREPOSITIONS.get(kind, "in")
        return (
            f"the {len(sharing):,} other plates {where} {same} are {signed(usual)} mK/W from normal, "
            f"against {signed(pattern.effect)} for these."
        )
    hot = np.count_nonzero(_means(partition.codes[pattern.rows], excess[pattern.rows])[numbers] > pattern.effect / 2)
    if hot >= 2:
        return (
            f"the heat shows in {hot:,} of their {len(numbers):,} {plural}, which would take that many separate faults."
        )
    return None


def _means(codes: Indices, values: Floats) -> Floats:
    return np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)


def _bad_mounts(diagnosis: Diagnosis, pattern: Pattern, excess: Floats, outside: Mask) -> str:
    rows = pattern.group.rows
    threshold = max(pattern.effect / 2, min(3 * diagnosis.noise.plate, pattern.effect))
    others = outside.copy()
    others[rows] = False
    here = np.count_nonzero(excess[rows] > threshold)
    there = np.count_nonzero(excess[others] > threshold)
    which = "in these slots" if pattern.group.kind is LOT_SLOT else f"of this {pattern.group.kind.noun}"
    return (
        f"Bad mounts by chance: {here:,} of the {len(rows):,} plates {which} ({here / len(rows):.0%}) are over "
        f"{threshold:.1f} mK/W above normal, against {there:,} of the other {others.sum():,} "
        f"({there / others.sum():.1%})."
    )
