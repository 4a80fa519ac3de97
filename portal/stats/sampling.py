"""Single sampling plans by attributes: MIL-STD-105E, and zero acceptance from confidence and reliability."""

from __future__ import annotations

import hashlib
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from portal.model.config.spec import AQLS
from portal.model.statuses import Inspection

# Table I. Each level has a code letter for each range of lot sizes. The last range has no upper end.
_LARGEST_LOTS = (8, 15, 25, 50, 90, 150, 280, 500, 1200, 3200, 10_000, 35_000, 150_000, 500_000)
LEVELS = {
    "S-1": "AAAABBBBCCCCDDD",
    "S-2": "AAABBBCCCDDDEEE",
    "S-3": "AABBCCDDEEFFGGH",
    "S-4": "AABCCDEEFGGHJJK",
    "I": "AABCCDEFGHJKLMN",
    "II": "ABCDEFGHJKLMNPQ",
    "III": "BCDEFGHJKLMNPQR",
}
_LETTERS = "ABCDEFGHJKLMNPQRS"
_SIZES = (2, 3, 5, 8, 13, 20, 32, 50, 80, 125, 200, 315, 500, 800, 1250, 2000, 3150)

# Tables II-A and II-B. Sample sizes and AQLs rise by the same factor, so the accept number depends only on the
# diagonal: the letter's row plus the AQL's column. All other diagonals hold arrows.
_ACCEPT = {
    Inspection.NORMAL: {14: 0, 17: 1, 18: 2, 19: 3, 20: 5, 21: 7, 22: 10, 23: 14, 24: 21},
    Inspection.TIGHTENED: {15: 0, 18: 1, 19: 2, 20: 3, 21: 5, 22: 8, 23: 12, 24: 18},
}
_SWITCHING_LOTS = 5  # lots that the switching rules look back over


@dataclass(frozen=True)
class Plan:
    """Test `sample_size` units. Accept the lot with up to `accept` failures, reject it with `reject` or more."""

    sample_size: int
    accept: int
    reject: int


def code_letter(lot_size: int, level: str = "II") -> str:
    if level not in LEVELS:
        raise ValueError(f"{level!r} is not an inspection level; use one of {', '.join(LEVELS)}")
    return LEVELS[level][bisect_left(_LARGEST_LOTS, lot_size)]


def letter_plan(letter: str, aql: float, inspection: Inspection = Inspection.NORMAL) -> Plan:
    """The plan that the table gives for a code letter, with its arrows followed."""
    if aql not in AQLS:
        raise ValueError(f"{aql:g} is not an AQL of MIL-STD-105E; use one of {', '.join(f'{a:g}' for a in AQLS)}")
    accept_numbers = _ACCEPT[inspection]
    column = AQLS.index(aql)
    start = _LETTERS.index(letter)
    table_rows = range(16)
    if inspection == Inspection.TIGHTENED:
        table_rows = range(1, 17)  # that table has a row S, and no plan in row A
    rows_with_plan = [row for row in table_rows if row + column in accept_numbers]
    above = [row for row in rows_with_plan if row <= start]
    below = [row for row in rows_with_plan if row >= start]
    arrow_points_up = inspection == Inspection.NORMAL and start + column == 15
    row = above[-1] if above and (arrow_points_up or not below) else below[0]
    accept = accept_numbers[row + column]
    return Plan(_SIZES[row], accept, accept + 1)


def aql_plan(lot_size: int, aql: float, level: str = "II", inspection: Inspection = Inspection.NORMAL) -> Plan:
    """Where the table's sample is larger than the lot, the whole lot is tested, as the standard says."""
    plan = letter_plan(code_letter(lot_size, level), aql, inspection)
    return Plan(min(plan.sample_size, lot_size), plan.accept, plan.reject)


def zero_acceptance_plan(lot_size: int | None, confidence: float, reliability: float) -> Plan:
    """The smallest sample that, with no failure, shows at `confidence` that the share `reliability` conforms."""
    if not (0 < confidence < 1 and 0 < reliability < 1):
        raise ValueError("confidence and reliability lie between 0 and 1, such as 0.95")
    size = max(1, math.ceil(math.log1p(-confidence) / math.log(reliability) - 1e-9))
    if lot_size is not None:
        size = min(size, lot_size)
    return Plan(size, 0, 1)


def _inspections(accepted: Sequence[bool]) -> Iterator[Inspection]:
    """The inspection after each lot. Two rejects within five lots tighten it. Five accepts in a row make it normal."""
    inspection: Inspection = Inspection.NORMAL
    recent: list[bool] = []
    for outcome in accepted:
        recent = [*recent, outcome][-_SWITCHING_LOTS:]
        if inspection == Inspection.NORMAL and recent.count(False) >= 2:
            inspection = Inspection.TIGHTENED
            recent = []
        elif inspection == Inspection.TIGHTENED and recent.count(True) == _SWITCHING_LOTS:
            inspection = Inspection.NORMAL
            recent = []
        yield inspection


def inspection_after(accepted: Sequence[bool]) -> Inspection:
    """The inspection for the next lot, given whether each earlier one was accepted."""
    inspections: list[Inspection] = [Inspection.NORMAL, *_inspections(accepted)]
    return inspections[-1]


def discontinued(accepted: Sequence[bool]) -> bool:
    """Whether five lots were rejected since inspection was last tightened. The standard then stops inspection."""
    failures = 0
    for outcome, inspection in zip(accepted, _inspections(accepted), strict=True):
        if inspection == Inspection.NORMAL:
            failures = 0
        elif not outcome:
            failures += 1
    return failures > _SWITCHING_LOTS  # the lot that tightened it was inspected as normal


def draw(strata: Mapping[str, str | None], size: int, seed: str) -> list[str]:
    """Draws a stratified sample of `size` items: first one from each stratum, then in proportion to their sizes.

    `strata` maps each item to its stratum. A hash replaces a random generator, so the sample is the same on any machine
    and for any order of the items.
    """

    def random_key(item: str) -> bytes:
        return hashlib.sha256(repr((seed, item)).encode()).digest()

    members: dict[str | None, list[str]] = defaultdict(list)
    for item in sorted(strata, key=random_key):
        members[strata[item]].append(item)
    queue = []
    for items in members.values():
        for rank, item in enumerate(items):
            priority = (rank + 0.5) / len(items) if rank else 0
            queue.append((priority, random_key(item), item))
    return sorted(item for *_, item in sorted(queue)[:size])
