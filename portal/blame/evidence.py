"""The plain comparisons behind a finding, which its reader can repeat in a spreadsheet.

They give counts and no names, since a supplier's finding is sent to that supplier.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from portal.blame.causes import Cause, Diagnosis
from portal.blame.entry import signed
from portal.blame.groups import (
    COPPER,
    HOST,
    INTEGRATOR,
    JOINING,
    LOT,
    LOT_SLOT,
    MACHINING,
    RACK,
    SLOT,
    TIM,
    Fleet,
    Floats,
    Indices,
    Kind,
)
from portal.model.numbers import counted

_ALTERNATIVES = {
    HOST: "The hosts (inlet sensor, flow)",
    RACK: "The racks",
    SLOT: "The slots (plumbing)",
    TIM: "The thermal interface material",
    INTEGRATOR: "The integrator",
    LOT: "The plate lot as a whole",
    JOINING: "A joining run",
    MACHINING: "A machining batch",
}
_ENOUGH = 3


@dataclass(frozen=True)
class Comparisons:
    evidence: list[str]
    ruled_out: list[str]


def compare(fleet: Fleet, diagnosis: Diagnosis, cause: Cause) -> Comparisons:
    excess = diagnosis.residuals.copy()
    excess[cause.rows] += cause.effect
    outside = np.ones(fleet.size, bool)
    outside[cause.rows] = False
    evidence, ruled_out = list(_counts(fleet, diagnosis, cause, excess, outside)), []
    contested = {group.kind.cause for group in (cause.group, *cause.rivals, *cause.kin)}
    for kind, title in _ALTERNATIVES.items():
        if kind.cause in contested or (kind in (JOINING, MACHINING) and cause.group.kind not in (LOT, COPPER)):
            continue
        if against := _against(fleet, kind, cause, excess, outside):
            ruled_out.append(f"{title}: {against}")
        elif kind in (TIM, HOST, LOT) and not fleet.partitions[kind].sums(1.0 - outside).any():
            evidence.append(f"Not checked: the {kind.noun} of these plates is not recorded.")
    if cause.owner == "supplier":
        ruled_out.append(_bad_mounts(diagnosis, cause, excess, outside))
    return Comparisons(evidence, ruled_out)


def _counts(
    fleet: Fleet, diagnosis: Diagnosis, cause: Cause, excess: Floats, outside: np.typing.NDArray[np.bool_]
) -> Iterator[str]:
    rows, rest = cause.rows, fleet.r[outside]
    yield (
        f"Median resistance is {np.median(fleet.r[rows]):.1f} mK/W for these {counted(len(rows), 'plate')} "
        f"and {np.median(rest):.1f} mK/W for the other {len(rest):,} of the same type."
    )
    if len(diagnosis.causes) > 1:
        yield "Normal is what sound plates read in the same slot, once the heat of other findings is taken out."
    if not cause.scattered:
        warm = np.count_nonzero(excess[rows] > cause.effect / 2)
        yield f"{warm:,} of the {len(rows):,} are above normal by more than half of the excess."
        yield (
            f"The excess is {cause.effect / cause.error:.1f} times its standard error, where {cause.group.bar:.1f} is "
            f"needed in view of how many groups were tested. The error allows for plates on one host sharing an inlet "
            f"sensor: sound plates scatter by {diagnosis.noise.plate:.1f} mK/W and hosts by {diagnosis.noise.host:.1f}."
        )


def _against(
    fleet: Fleet, kind: Kind, cause: Cause, excess: Floats, outside: np.typing.NDArray[np.bool_]
) -> str | None:
    """Why this kind of cause does not explain the heat: others that share it are cool, or the heat is in many."""
    partition = fleet.partitions[kind]
    numbers = np.unique(partition.codes[cause.rows])
    numbers = numbers[numbers < partition.count]
    if not len(numbers):
        return None
    sharing = np.flatnonzero(outside & np.isin(partition.codes, numbers))
    plural = f"{kind.noun}es" if kind is MACHINING else f"{kind.noun}s"
    same = f"the same {kind.noun}" if len(numbers) == 1 else f"the same {len(numbers):,} {plural}"
    if len(sharing) >= _ENOUGH and (usual := float(np.median(excess[sharing]))) < cause.effect / 2:
        where = "on" if kind is HOST else "with" if kind in (TIM, INTEGRATOR) else "in"
        return (
            f"the {len(sharing):,} other plates {where} {same} are {signed(usual)} mK/W from normal, "
            f"against {signed(cause.effect)} for these."
        )
    hot = np.count_nonzero(_means(partition.codes[cause.rows], excess[cause.rows])[numbers] > cause.effect / 2)
    if hot >= 2:
        return (
            f"the heat shows in {hot:,} of their {len(numbers):,} {plural}, which would take that many separate faults."
        )
    return None


def _means(codes: Indices, values: Floats) -> Floats:
    return np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)


def _bad_mounts(diagnosis: Diagnosis, cause: Cause, excess: Floats, outside: np.typing.NDArray[np.bool_]) -> str:
    rows, line = cause.group.rows, max(cause.effect / 2, min(3 * diagnosis.noise.plate, cause.effect))
    others = outside.copy()
    others[rows] = False
    here, there = np.count_nonzero(excess[rows] > line), np.count_nonzero(excess[others] > line)
    which = "in these slots" if cause.group.kind is LOT_SLOT else f"of this {cause.group.kind.noun}"
    return (
        f"Bad mounts by chance: {here:,} of the {len(rows):,} plates {which} ({here / len(rows):.0%}) are over "
        f"{line:.1f} mK/W above normal, against {there:,} of the other {others.sum():,} ({there / others.sum():.1%})."
    )
