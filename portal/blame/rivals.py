"""Rivals: other explanations of the same heat. A pattern with a rival of another owner counts against nobody."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from portal.blame.draft import Z_95
from portal.blame.groups import (
    COPPER,
    DESIGN,
    HOST,
    LOT,
    LOT_SCATTER,
    LOT_SLOT,
    MIN_LOTS_OF_DESIGN,
    RACK,
    RUN,
    SOME_HOSTS,
    STRETCH,
    TIM,
    UNRECORDED_DESIGN,
    UNRECORDED_TIM,
    Fleet,
    Floats,
    Group,
    Mask,
)
from portal.blame.noise import robust_spread
from portal.blame.patterns import Pattern
from portal.blame.search import Model
from portal.blame.stretches import is_unrecorded, share_of_build
from portal.model.findings import Owner

# A cause is preferred to one with another owner when it is e^3 = 20 times as likely.
MIN_LOG_ODDS = 3.0
# Two hosts can be hot for reasons of their own.
MIN_HOSTS = 3
# It takes this many plates to show that heat is not just that of one rack or run.
_MIN_CONTROL_PLATES = 4
# A whole lot is the supplier's fault only if the low end of its interval reaches this share of `min_effect_k`.
_LOT_MARGIN = 0.75
# One TIM lot would not be used for just one lot of plates through this share of the hosts' build order.
_WHOLE_BUILD = 0.7
# This share is enough where other plates on the same hosts are cool.
_MUCH_OF_BUILD = 0.45
# If a group's hosts scatter this many times as much as good hosts do, the group alone does not explain their heat.
_MAX_HOST_SCATTER = 1.8
# Another lot may be of the same design if it has this share of a lot's heat.
_NEARLY_AS_WARM = 0.6
# A supplier would have made at least this share of the lots. A large fleet has a few bad lots in any case.
_SHARE_OF_A_SUPPLIER = 0.2


def with_rivals(
    fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern, fitted: list[tuple[Group, float]]
) -> Pattern:
    """`fitted` has the groups that could take the pattern's place, with the log-likelihood that they would lose."""
    owner = pattern.group.kind.owner
    close = [
        group for group, loss in fitted if loss < MIN_LOG_ODDS and _is_a_real_rival(fleet, residuals, pattern, group)
    ]
    rivals = [group for group in close if group.kind.owner != owner]
    checks = [_same_plates_but_for_blanks]
    if owner == Owner.SUPPLIER:
        checks += [_could_be_unrecorded_design, _too_few_hosts, _one_rack_or_run, _follows_hosts]
        checks += [_could_be_unrecorded_tim, _within_lot_scatter]
    if pattern.group.kind is RUN:
        checks += [_lot_that_fills_the_run]
    for check in checks:
        rivals = rivals or list(check(fleet, model, residuals, pattern))
    return replace(pattern, rivals=rivals, same_owner=[group for group in close if group.kind.owner == owner])


def _same_plates_but_for_blanks(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """A plate whose TIM lot is blank is no evidence against that TIM lot, although the fit treats it as such."""
    if pattern.scattered:
        return
    # What was recorded at a remount says nothing of the blanks before it.
    rows = pattern.rows[~fleet.remounted[pattern.rows]]
    for kind, partition in fleet.kinds():
        counts = partition.counts(rows)
        number = int(counts.argmax())
        has_blanks = counts.sum() < len(rows)
        differing = (counts.sum() - counts[number]) + (partition.sizes[number] - counts[number])
        other_owner = kind.owner != pattern.group.kind.owner
        # A run is always recorded. A row has none here only where its run is one host.
        if other_owner and kind is not RUN and has_blanks and differing < kind.min_gpus <= counts[number]:
            yield fleet.group(kind, number)


def _too_few_hosts(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    if fleet.host_count(pattern.rows) < MIN_HOSTS:
        hosts = fleet.partitions[HOST]
        for number in np.flatnonzero(hosts.counts(pattern.rows) > hosts.sizes / 2):
            yield fleet.group(HOST, int(number))


def _one_rack_or_run(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """One wrong inlet sensor heats a whole rack or run. Cool plates there, or hot ones elsewhere, rule it out."""
    inside = np.zeros(fleet.size, bool)
    inside[pattern.rows] = True
    is_hot = _is_hot(fleet, residuals, pattern)
    for kind in (RACK, RUN):
        partition = fleet.partitions[kind]
        if not partition.count:
            continue
        number = int(partition.counts(pattern.rows).argmax())
        there = partition.codes == number
        controls = np.count_nonzero(there & ~inside & ~is_hot) + np.count_nonzero(~there & inside & is_hot)
        if controls < _MIN_CONTROL_PLATES and 2 * np.count_nonzero(there & inside) > len(pattern.rows):
            yield fleet.group(kind, number)
            return


def _lot_that_fills_the_run(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """Plates of one lot that are hot in a re-run of their own may have risen since the rest were measured."""
    counts = fleet.partitions[LOT].counts(pattern.rows)
    measured_before = fleet.gpus["generation"].gather(pattern.rows).to_numpy() > 0
    if measured_before.mean() > 0.5 and counts.max(initial=0) > len(pattern.rows) - _MIN_CONTROL_PLATES:
        yield fleet.group(LOT, int(counts.argmax()))


def _follows_hosts(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """With no TIM recorded, a group that is hot on some whole hosts and not on others looks like a bad TIM lot."""
    if pattern.group.kind is LOT_SLOT or not is_unrecorded(fleet, TIM):
        return
    hosts = fleet.hosts
    counts = hosts.counts(pattern.rows)
    if pattern.scattered:
        mostly_hot = (counts > 1) & (counts > hosts.sizes / 2)
        uneven = counts[mostly_hot].sum() > len(pattern.rows) / 2
    else:
        filled = counts > 1
        sums = np.bincount(hosts.codes[pattern.rows], residuals[pattern.rows], hosts.count)
        usual = np.sqrt(model.noise.host**2 + model.noise.plate**2 / counts[filled])
        z = sums[filled] / counts[filled] / usual
        uneven = len(z) > MIN_HOSTS and robust_spread(z) > _MAX_HOST_SCATTER
    if uneven:
        yield Group(SOME_HOSTS, pattern.rows, 0, SOME_HOSTS.noun)


def _could_be_unrecorded_tim(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """A lot that was mounted all at once may have had a TIM lot to itself. If TIM is not recorded, nothing shows it."""
    rows = pattern.rows
    tim = fleet.partitions[TIM]
    if not _is_whole_lots(pattern) or 2 * tim.counts(rows).sum() >= len(rows):
        return
    is_hot = _is_hot(fleet, residuals, pattern)
    remounted = rows[fleet.remounted[rows]]
    if np.count_nonzero(is_hot[remounted]) >= max(LOT.min_gpus, len(remounted) / 2):
        return
    cool_others = np.setdiff1d(np.flatnonzero(~is_hot), rows)
    shared_hosts = (fleet.hosts.counts(rows) > 0) & (fleet.hosts.counts(cool_others) > 0)
    beside_cool_plates = np.count_nonzero(shared_hosts) >= max(_MIN_CONTROL_PLATES, fleet.host_count(rows) / 4)
    if beside_cool_plates and not is_unrecorded(fleet, RACK):
        return
    # An inventory with neither TIM lots nor racks says little of how hosts were built, so it takes a wide spread too.
    if share_of_build(fleet, rows) < (_MUCH_OF_BUILD if beside_cool_plates else _WHOLE_BUILD):
        yield Group(UNRECORDED_TIM, rows, 0, UNRECORDED_TIM.noun)


def _could_be_unrecorded_design(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """Many warm lots may be one supplier's sound design. If suppliers are not recorded, nothing shows it."""
    suppliers = fleet.partitions[DESIGN]
    has_no_supplier = suppliers.codes == suppliers.count
    if not _is_whole_lots(pattern) or not has_no_supplier[pattern.rows].all():
        return
    excess = residuals.copy()
    for shift in model.shifts:
        if shift.group.kind is LOT and shift.effect > 0:
            excess[shift.group.rows] += shift.effect
    lots = fleet.partitions[LOT]
    without_supplier = np.flatnonzero(lots.counts(np.flatnonzero(has_no_supplier)) >= LOT.min_gpus)
    levels = np.array([np.median(excess[lots.rows(int(number))]) for number in without_supplier])
    warm_lots = np.count_nonzero(levels > _NEARLY_AS_WARM * pattern.effect)
    if warm_lots >= max(MIN_LOTS_OF_DESIGN, _SHARE_OF_A_SUPPLIER * lots.count):
        yield Group(UNRECORDED_DESIGN, pattern.rows, 0, UNRECORDED_DESIGN.noun)


def _within_lot_scatter(fleet: Fleet, model: Model, residuals: Floats, pattern: Pattern) -> Iterator[Group]:
    """A few lots say little of how far good lots differ, and the warmest of them may be good too."""
    at_least = pattern.effect - Z_95 * pattern.error
    if _is_whole_lots(pattern) and at_least < _LOT_MARGIN * fleet.min_effect(pattern.rows):
        yield Group(LOT_SCATTER, pattern.rows, 0, LOT_SCATTER.noun)


def _is_whole_lots(pattern: Pattern) -> bool:
    return pattern.group.kind in (LOT, COPPER) and not pattern.scattered


def _is_hot(fleet: Fleet, residuals: Floats, pattern: Pattern) -> Mask:
    """The plates, of this pattern or not, that show more than half of its heat."""
    excess = residuals.copy()
    excess[pattern.rows] += pattern.effect
    return excess > pattern.effect / 2


def _is_a_real_rival(fleet: Fleet, residuals: Floats, pattern: Pattern, rival: Group) -> bool:
    if rival.kind is STRETCH:  # this protects outside companies; for the buyer, a recorded cause wins
        return pattern.group.kind.owner not in (Owner.FACILITY, Owner.ASSEMBLY)
    if rival.kind is not DESIGN:
        return True
    # A design is a rival only if the supplier's other plates are warm too.
    others = np.setdiff1d(rival.rows, pattern.rows)
    return not len(others) or bool(np.median(residuals[others]) > pattern.effect / 2)
