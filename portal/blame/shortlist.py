"""Picks the few groups that go into the equations, by a quick and lenient test of all of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from portal.blame.fit import Covariance, Layout
from portal.blame.groups import (
    DESIGN,
    HOST,
    LOT,
    LOT_SLOT,
    RACK,
    STRETCH,
    Fleet,
    Floats,
    Group,
    Kind,
    Partition,
    threshold,
)
from portal.blame.noise import Noise
from portal.blame.stretches import Stretches

_MAX_NEW = 200  # groups per round; a later round takes the rest
_FEW_LOTS = 30
_SCREEN = 0.7  # a group is shortlisted at this share of its threshold

# The groups that are in the model, each with its effect.
Chosen = Sequence[tuple[Group, float]]


class Shortlister:
    def __init__(self, fleet: Fleet, layout: Layout) -> None:
        self._fleet = fleet
        self._layout = layout
        self._stretches = Stretches(fleet)
        self._candidates = {kind: fleet.candidates(kind) for kind, _ in fleet.kinds()}
        self._by_host = {kind: partition.crossed(fleet.hosts) for kind, partition in fleet.kinds()}
        self._by_offset = {
            kind: {other: partition.crossed(offsets) for other, offsets in layout.partitions.items()}
            for kind, partition in fleet.kinds()
        }

    def rule_out_design(self, group: Group) -> None:
        designs = self._candidates[DESIGN]
        designs[self._fleet.partitions[DESIGN].codes[group.rows[0]]] = False
        if len(designs) == 2:  # that the other supplier's design is cool would be the same claim
            designs[:] = False

    def groups(self, chosen: Chosen, residuals: Floats, heat: Floats, covariance: Covariance) -> list[Group]:
        """The `chosen` groups first, then those that could take their place, and those that stand out in what is left.

        `heat` is what the chosen groups add to each row.
        """
        noise = covariance.noise
        found = [
            *self._shifted(residuals, covariance),
            *self._hot_in_slots(residuals, noise),
            *self._stretches.hot(residuals, noise, _SCREEN),
        ]
        strongest = sorted(np.argsort([-strength for strength, _ in found], kind="stable")[:_MAX_NEW])
        shortlist = [group for group, _ in chosen]
        with_hot_hosts = _with_heat_of(chosen, (HOST,), residuals)  # they may be the ends of a stretch
        for group, effect in chosen:
            shortlist += self._alike(group)
            if effect > 0 and group.kind not in (DESIGN, HOST):
                shortlist += self._stretches.most_like(group.rows, effect, with_hot_hosts, noise)
        shortlist += self._joined_stretches(chosen, residuals, noise)
        shortlist += [found[index][1] for index in strongest]
        if not chosen:
            shortlist += self._designs_and_lots()
        else:
            shortlist += [group for _, group in self._hot_in_slots(residuals + heat, noise)]
        distinct: dict[object, Group] = {}
        for group in shortlist:
            distinct.setdefault(group.key, group)
        return list(distinct.values())

    def _joined_stretches(self, chosen: Chosen, residuals: Floats, noise: Noise) -> Iterator[Group]:
        """A hot group, and the hot stretches and racks beside it, may be the parts of one longer stretch."""
        for group, effect in chosen:
            others = [(other, its_effect) for other, its_effect in chosen if other is not group]
            has_other_places = any(other.kind in (STRETCH, RACK) for other, _ in others)
            if has_other_places and effect > 0 and group.kind not in (DESIGN, HOST):
                with_others = _with_heat_of(others, (HOST, STRETCH, RACK), residuals)
                yield from self._stretches.most_like(group.rows, effect, with_others, noise)

    def _designs_and_lots(self) -> Iterator[Group]:
        """Among a few lots of several suppliers, a lot may stand out only once the designs are allowed for."""
        if DESIGN in self._candidates and LOT in self._candidates and len(self._candidates[LOT]) <= _FEW_LOTS:
            for kind in (LOT, DESIGN):
                yield from (self._fleet.group(kind, int(number)) for number in np.flatnonzero(self._candidates[kind]))

    def _alike(self, group: Group) -> Iterator[Group]:
        """The groups that hold a third or more of this one."""
        for kind, candidates in self._candidates.items():
            counts = self._fleet.partitions[kind].counts(group.rows)
            for number in np.flatnonzero(candidates & (3 * counts >= len(group.rows))):
                yield self._fleet.group(kind, int(number))

    def _shifted(self, residuals: Floats, covariance: Covariance) -> Iterator[tuple[float, Group]]:
        weighed = covariance.weigh(residuals)
        for kind, candidates in self._candidates.items():
            partition = self._fleet.partitions[kind]
            z = np.abs(partition.sums(weighed)) / np.sqrt(self._information(kind, covariance.noise))
            strength = z / threshold(kind.risk, partition.count)
            for number in np.flatnonzero(candidates & (strength > _SCREEN)):
                yield strength[number], self._fleet.group(kind, int(number))

    def _information(self, kind: Kind, noise: Noise) -> Floats:
        """About the inverse of the variance of each group's shift."""
        fleet = self._fleet
        partition = fleet.partitions[kind]
        number, host, count = self._by_host[kind]
        variance = noise.plate**2 / np.bincount(number, count - noise.pooling(fleet)[host] * count**2)
        row_variance = noise.plate**2 + noise.host**2 * fleet.size / fleet.hosts.count
        for other, (number, offset, count) in self._by_offset[kind].items():
            # The plates that share an offset and lie outside the group show part of that offset.
            outside = self._layout.partitions[other].sizes[offset] - count
            unknown = 1 / (noise.groups[other] ** -2 + outside / row_variance)
            variance += np.bincount(number, unknown * (count / partition.sizes[number]) ** 2, partition.count)
        return np.asarray(np.maximum(1 - partition.sizes / fleet.size, 1e-9) / variance)

    def _hot_in_slots(self, residuals: Floats, noise: Noise) -> Iterator[tuple[float, Group]]:
        """Each lot in its hottest slot, its two hottest, and so on, against its other slots."""
        fleet = self._fleet
        lots = fleet.partitions[LOT]
        width = fleet.slots.count
        if width < 2 or not lots.count:
            return
        placed = (lots.codes < lots.count) & (fleet.slots.codes < width)
        count = lots.count * width
        cells = Partition(np.where(placed, lots.codes * width + fleet.slots.codes, count), count)
        sizes = cells.sizes.reshape(-1, width)
        sums = cells.sums(residuals).reshape(-1, width)
        order = np.argsort(np.where(sizes > 0, -sums / np.maximum(sizes, 1), np.inf), axis=1, kind="stable")
        sizes = np.take_along_axis(sizes, order, 1).cumsum(1)
        sums = np.take_along_axis(sums, order, 1).cumsum(1)
        share = sizes / np.maximum(sizes[:, -1:], 1)
        z = (sums - share * sums[:, -1:]) / noise.plate / np.sqrt(np.maximum(sizes * (1 - share), 1e-9))
        thresholds = [threshold(LOT_SLOT.risk, lots.count * math.comb(width, taken + 1)) for taken in range(width)]
        strength = np.where((sizes >= LOT_SLOT.min_gpus) & (share < 1), z / thresholds, 0)
        # In a lot that is most of the fleet, the slots' own levels hide much of the heat.
        screen = _SCREEN * np.maximum(1 - lots.sizes / fleet.size, 0.5)
        for lot, last in np.argwhere(strength > screen[:, None]):
            rows = np.sort(np.concatenate([cells.rows(lot * width + slot) for slot in order[lot, : last + 1]]))
            yield strength[lot, last], Group(LOT_SLOT, rows, thresholds[last])


def _with_heat_of(chosen: Chosen, kinds: tuple[Kind, ...], residuals: Floats) -> Floats:
    heated = residuals.copy()
    for group, effect in chosen:
        if group.kind in kinds:
            heated[group.rows] += effect
    return heated
