"""Looks for the fewest groups whose shifts explain a fleet's resistances."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from portal.blame import fit
from portal.blame.fit import Equations, Noise
from portal.blame.groups import HOST, LOT, LOT_SLOT, Fleet, Floats, Group, Indices, Partition, bar

_ROUNDS = 10
_SHORTLIST = 200  # new groups a round; a later round takes up the rest
_SCREEN = 0.7  # a group is shortlisted at this share of its bar
# A cool group is worth knowing, or it would make the rest look hot. Of two equal stories, tell the hot one.
_COOL_COST = 3.0
_NO_INFORMATION = 1e-3


@dataclass(frozen=True)
class Shift:
    group: Group
    effect: float
    error: float
    rivals: list[tuple[Group, float]]
    """Groups that could take its place, each with the log-likelihood that would be lost; nearest first."""


@dataclass(frozen=True)
class Model:
    shifts: list[Shift]
    noise: Noise
    slot_levels: Floats
    slot_covariance: Floats
    lot_offsets: Floats

    def level(self, fleet: Fleet) -> Floats:
        """What a sound plate reads in each row's slot."""
        return self.slot_levels[fleet.slots.codes]

    def expected(self, fleet: Fleet) -> Floats:
        expected = self.level(fleet)
        for shift in self.shifts:
            expected[shift.group.rows] += shift.effect
        return expected


def search(fleet: Fleet) -> Model:
    """Clipping depends on the model and the model on the clipping, so the two take turns until they agree."""
    model = _slot_medians(fleet)
    for turn in range(_ROUNDS):
        expected = model.expected(fleet)
        values = fit.tamed(fleet, expected, model.noise)
        noise = _noise(fleet, model, values - expected) if turn else model.noise
        kept = [shift.group for shift in model.shifts]
        equations = Equations(fleet, _shortlist(fleet, model, values, noise), values, noise)
        for column in range(len(kept)):
            if equations.matrix[column, column] > _NO_INFORMATION:
                equations.sweep(column)
        _improve(equations)
        slots = equations.slot_levels(), equations.slot_covariance()
        model = Model(_shifts(equations), noise, *slots, equations.lot_offsets())
        if turn and np.abs(model.expected(fleet) - expected).max() < 0.1 * noise.plate:
            break
    return model


def _slot_medians(fleet: Fleet) -> Model:
    slots = fleet.slots
    levels = np.array([*(np.median(fleet.r[slots.rows(n)]) for n in range(slots.count)), np.median(fleet.r)])
    plate = fit.plate_noise(fleet, fleet.r - levels[slots.codes], slots.count)
    # The hosts' own spread cannot be measured until the groups that shift whole hosts are known.
    noise = Noise(plate, fit.HOST_SPREAD_K * fleet.kelvin, fit.LOT_SPREAD_K * fleet.kelvin)
    return Model([], noise, levels, np.zeros((len(levels), len(levels))), np.zeros(fleet.lots.count + 1))


def _noise(fleet: Fleet, model: Model, tamed_residuals: Floats) -> Noise:
    plate = fit.plate_noise(fleet, fleet.r - model.expected(fleet), fleet.slots.count + len(model.shifts))
    # Each kind's own shifts are put back, or naming the warmest would make the rest look alike, and so name more.
    of_hosts, of_lots = tamed_residuals - model.lot_offsets[fleet.lots.codes], tamed_residuals.copy()
    for shift in model.shifts:
        if shift.group.kind in (HOST, LOT):
            (of_hosts if shift.group.kind is HOST else of_lots)[shift.group.rows] += shift.effect
    host = fit.host_noise(fleet, of_hosts, plate, 1 + sum(shift.group.kind is not HOST for shift in model.shifts))
    return Noise(plate, host, fit.lot_noise(fleet, of_lots, plate, host))


def _shortlist(fleet: Fleet, model: Model, values: Floats, noise: Noise) -> list[Group]:
    """The model's groups, those that could take their place, and those that stand out in what is left."""
    residuals = values - model.expected(fleet)
    found = [*_shifted(fleet, residuals, noise), *_hot_in_slots(fleet, residuals, noise)]
    strongest = sorted(np.argsort([-strength for strength, _ in found], kind="stable")[:_SHORTLIST])
    shortlist = [shift.group for shift in model.shifts]
    shortlist += [rival for shift in model.shifts for rival in _alike(fleet, shift.group)]
    shortlist += [found[index][1] for index in strongest]
    if model.shifts:
        shortlist += [group for _, group in _hot_in_slots(fleet, values - model.level(fleet), noise)]
    groups: dict[object, Group] = {}
    for group in shortlist:
        groups.setdefault(group.key, group)
    return list(groups.values())


def _alike(fleet: Fleet, group: Group) -> Iterator[Group]:
    """The groups that hold a third or more of this one."""
    for kind, partition in fleet.kinds():
        counts = np.bincount(partition.codes[group.rows], minlength=partition.count)[: partition.count]
        for number in np.flatnonzero(3 * counts >= len(group.rows)):
            if kind.fewest <= partition.sizes[number] < fleet.size:
                yield fleet.group(kind, int(number))


def _shifted(fleet: Fleet, residuals: Floats, noise: Noise) -> Iterator[tuple[float, Group]]:
    weighed, pooling = noise.weigh(fleet, residuals), noise.pooling(fleet)
    for kind, partition in fleet.kinds():
        cells, counts = np.unique(partition.codes * fleet.hosts.count + fleet.hosts.codes, return_counts=True)
        numbers, hosts = np.divmod(cells, fleet.hosts.count)
        information = np.bincount(numbers, counts - pooling[hosts] * counts**2)[: partition.count] / noise.plate**2
        information *= np.maximum(1 - partition.sizes / fleet.size, 1e-9)
        variance = information * (1 + information * noise.lot**2 * (kind is LOT))
        strength = np.abs(partition.sums(weighed)) / np.sqrt(variance) / bar(kind.risk, partition.count)
        testable = (partition.sizes >= kind.fewest) & (partition.sizes < fleet.size)
        for number in np.flatnonzero(testable & (strength > _SCREEN)):
            yield strength[number], fleet.group(kind, int(number))


def _hot_in_slots(fleet: Fleet, residuals: Floats, noise: Noise) -> Iterator[tuple[float, Group]]:
    """Each lot in its hottest slot, its two hottest, and so on, against its other slots."""
    lots, width = fleet.partitions[LOT], fleet.slots.count
    if width < 2 or not lots.count:
        return
    placed = (lots.codes < lots.count) & (fleet.slots.codes < width)
    cells = Partition(np.where(placed, lots.codes * width + fleet.slots.codes, lots.count * width), lots.count * width)
    sizes, sums = cells.sizes.reshape(-1, width), cells.sums(residuals).reshape(-1, width)
    order = np.argsort(np.where(sizes > 0, -sums / np.maximum(sizes, 1), np.inf), axis=1, kind="stable")
    sizes, sums = (np.take_along_axis(table, order, 1).cumsum(1) for table in (sizes, sums))
    share = sizes / np.maximum(sizes[:, -1:], 1)
    z = (sums - share * sums[:, -1:]) / noise.plate / np.sqrt(np.maximum(sizes * (1 - share), 1e-9))
    bars = [bar(LOT_SLOT.risk, lots.count * math.comb(width, taken + 1)) for taken in range(width)]
    strength = np.where((sizes >= LOT_SLOT.fewest) & (share < 1), z / bars, 0)
    # Half the screen: in a lot that is most of the fleet, the slots' own levels hide much of the heat.
    for lot, last in np.argwhere(strength > _SCREEN * np.maximum(1 - lots.sizes / fleet.size, 0.5)[:, None]):
        rows = np.sort(np.concatenate([cells.rows(lot * width + slot) for slot in order[lot, : last + 1]]))
        yield strength[lot, last], Group(LOT_SLOT, rows, bars[last])


def _improve(equations: Equations) -> None:
    """Adds, drops and exchanges groups while that pays. A lot is often picked before the TIM lot that explains it."""
    costs = np.array([group.cost for group in equations.groups])
    for _ in range(4 * len(costs)):
        worth, inside = _worth(equations, costs), equations.inside[: len(costs)]
        if (gain := np.where(inside, -worth, worth)).max() > 1e-6:
            equations.sweep(int(gain.argmax()))
            continue
        exchanges = _exchanges(equations, costs)
        if not exchanges.size or exchanges.max() < 1e-6:
            return
        leaving, entering = np.unravel_index(exchanges.argmax(), exchanges.shape)
        equations.sweep(int(equations.chosen[leaving]))
        equations.sweep(int(entering))


def _net(score: Floats, information: Floats, costs: Floats) -> Floats:
    gain = np.where(information > _NO_INFORMATION, score**2 / np.maximum(information, _NO_INFORMATION) / 2, 0)
    return gain - costs - _COOL_COST * (score < 0)


def _worth(equations: Equations, costs: Floats) -> Floats:
    """What each group adds to the log-likelihood, given the others in the model, less its cost."""
    count = len(costs)
    last, diagonal = equations.matrix[:count, -1], np.abs(equations.matrix.diagonal()[:count])
    inside = equations.inside[:count]
    information = np.divide(1, diagonal, out=diagonal.copy(), where=inside)
    return _net(np.where(inside, last * information, last), information, costs)


def _exchanges(equations: Equations, costs: Floats) -> Floats:
    """The gain from putting each group (column) in the place of each chosen one (row)."""
    matrix, chosen, count = equations.matrix, equations.chosen, len(costs)
    overlap, variance = matrix[chosen, :count], -matrix[chosen, chosen][:, None]
    score = matrix[:count, -1] + overlap * matrix[chosen, -1][:, None] / variance
    gain = _net(score, matrix.diagonal()[:count] + overlap**2 / variance, costs)
    return np.where(equations.inside[:count], -np.inf, gain - _worth(equations, costs)[chosen][:, None])


def _shifts(equations: Equations) -> list[Shift]:
    groups = equations.groups
    losses = -_exchanges(equations, np.array([group.cost for group in groups]))
    shifts = []
    for column, loss in zip(equations.chosen, losses, strict=True):
        near = (n for n in np.argsort(loss, kind="stable")[:12] if np.isfinite(loss[n]))
        rivals = [(groups[n], float(loss[n])) for n in near if _overlap(groups[column].rows, groups[n].rows)]
        shifts.append(Shift(groups[column], equations.effect(column), equations.error(column), rivals))
    return shifts


def _overlap(rows: Indices, others: Indices) -> bool:
    """Whether `others` holds at least half of `rows`; both are sorted."""
    return bool((others[np.searchsorted(others, rows) % len(others)] == rows).mean() >= 0.5)
