"""Heat that is not a fault: slots that lie downstream, and a supplier whose design is warmer than another's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from portal.blame.groups import DESIGN, LOT, MIN_LOTS_OF_DESIGN, SLOT, Fleet, Floats, Group, Indices, threshold
from portal.blame.patterns import Pattern
from portal.blame.rivals import MIN_LOG_ODDS, with_rivals
from portal.blame.search import Model
from portal.model.text.sorting import natural_order

# A slot this far above the coolest is named even where most slots are, as with four plates in series.
IN_SERIES_K = 3.0


def warm_suppliers(fleet: Fleet, model: Model, residuals: Floats) -> Iterator[Pattern]:
    """Each supplier whose plates lie above those of the coolest supplier. It takes three lots to show a design."""
    suppliers = fleet.partitions[DESIGN]
    designs = [shift for shift in model.shifts if shift.group.kind is DESIGN]
    shifts = {int(suppliers.codes[shift.group.rows[0]]): shift for shift in designs}
    if not shifts:
        return
    levels = np.zeros(suppliers.count)
    for number, shift in shifts.items():
        levels[number] = shift.effect
    coolest = int(levels.argmin())
    for number in range(suppliers.count):
        group = fleet.group(DESIGN, number)
        effect = float(levels[number] - levels[coolest])
        if effect <= 0 or effect < fleet.min_effect(group.rows):
            continue
        fitted = [shifts[each] for each in (number, coolest) if each in shifts]
        pattern = Pattern(group, group.rows, effect, float(np.linalg.norm([shift.error for shift in fitted])))
        close = [rival for shift in fitted for rival, loss in shift.rivals if loss < MIN_LOG_ODDS]
        rivals = [rival for rival in close if rival.kind is not DESIGN]
        if rivals and number not in shifts:  # the coolest supplier's plates may be cool for another reason
            continue
        sizeable = np.flatnonzero(fleet.partitions[LOT].counts(group.rows) >= LOT.min_gpus)
        lots = [fleet.group(LOT, int(lot)) for lot in sizeable]
        if len(lots) >= MIN_LOTS_OF_DESIGN:
            yield replace(pattern, rivals=rivals)
        elif len(lots) > 1:  # two lots could also both be bad
            yield replace(pattern, rivals=rivals + lots)
        elif lots and suppliers.count == 2:  # that all other lots are cool only means that this one is hot
            yield with_rivals(fleet, model, residuals, replace(pattern, group=lots[0], rows=lots[0].rows), [])
        elif lots and effect > lots[0].threshold * np.hypot(pattern.error, model.noise.groups[LOT]):
            yield replace(pattern, rivals=lots)


def warm_slots(fleet: Fleet, model: Model) -> Iterator[Pattern]:
    """A slot is named when it is above the median slot, or above every other slot in its half of the board.

    The downstream half of a board is often a little warmer, which is not a fault but can hide one upstream.
    """
    count = fleet.slots.count
    if count < 2:
        return
    levels = model.slot_levels
    min_effect = fleet.min_effect(np.arange(fleet.size))
    order = sorted(range(count), key=lambda n: natural_order(fleet.gpus["slot"][int(fleet.slots.rows(n)[0])]))
    halves = (order[: count // 2], order[count // 2 :])
    same_half = {slot: [n for n in half if n != slot] for half in halves for slot in half}
    middle = np.median(levels[:count])
    warm = [
        slot
        for slot in order
        if levels[slot] - min(middle, max(levels[same_half[slot]], default=middle)) > min_effect
        or levels[slot] - levels[:count].min() >= IN_SERIES_K * fleet.kelvin
    ]
    usual = [slot for slot in order if slot not in warm]
    for slot in warm:
        against = [n for n in same_half[slot] if n in usual] or usual
        contrast = np.zeros(count + 1)
        contrast[against] = -1 / len(against)
        contrast[slot] = 1
        effect = float(contrast @ levels)
        error = float(np.sqrt(contrast @ model.slot_covariance @ contrast))
        group = Group(SLOT, fleet.slots.rows(slot), threshold(SLOT.risk, count))
        if effect >= max(group.threshold * error, min_effect):
            yield Pattern(group, group.rows, effect, error, rivals=_lots_only_in(fleet, group.rows, warm))


def _lots_only_in(fleet: Fleet, rows: Indices, warm: list[int]) -> list[Group]:
    """The lot that fills this slot, if it was never tried in a cooler one."""
    lots = fleet.partitions[LOT]
    number = int(np.bincount(lots.codes[rows]).argmax())
    if number == lots.count or np.count_nonzero(lots.codes[rows] != number) >= LOT.min_gpus:
        return []
    elsewhere = np.count_nonzero(~np.isin(fleet.slots.codes[lots.rows(number)], warm))
    return [fleet.group(LOT, number)] if elsewhere < LOT.min_gpus else []
