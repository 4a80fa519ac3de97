"""R = slot + shifts of chosen groups + random lot and host offsets + noise, by robust generalised least squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from portal.blame.groups import Fleet, Floats, Group, Indices
from portal.burnin.peers import MAD_TO_SIGMA

# A plate counts for at most this many sigmas, so that a few bad mounts cannot carry a group.
CLIP = 2.2
NOISE_FLOOR_K = 0.5  # sensors give whole degrees
# How far sound hosts differ, until the fleet shows otherwise; it weighs as much as a few hosts.
HOST_SPREAD_K, HOST_SPREAD_FLOOR_K, _HOST_SPREAD_WEIGHT = 0.4, 0.25, 6
# Likewise for sound lots.
LOT_SPREAD_K, LOT_SPREAD_FLOOR_K, _LOT_SPREAD_WEIGHT = 0.27, 0.2, 12
_SLOT_SPREAD_K = 10  # so wide that it only keeps the equations solvable


@dataclass(frozen=True)
class Noise:
    plate: float
    host: float
    lot: float

    def pooling(self, fleet: Fleet) -> Floats:
        """For each host, the share of its residuals' sum that is put down to its own offset."""
        return self.host**2 / (self.plate**2 + fleet.hosts.sizes * self.host**2)

    def weigh(self, fleet: Fleet, values: Floats) -> Floats:
        """`values` times the inverse of their covariance."""
        shared = self.pooling(fleet) * fleet.hosts.sums(values)
        return (values - shared[fleet.hosts.codes]) / self.plate**2


def host_offsets(fleet: Fleet, residuals: Floats, noise: Noise) -> Floats:
    """Each row's host offset, little moved by one bad mount."""
    offsets, pooling, reach = np.zeros(fleet.size), noise.pooling(fleet), CLIP * noise.plate
    for _ in range(4):
        tamed = offsets + np.clip(residuals - offsets, -reach, reach)
        offsets = (pooling * fleet.hosts.sums(tamed))[fleet.hosts.codes]
    return offsets


def tamed(fleet: Fleet, expected: Floats, noise: Noise) -> Floats:
    """The resistances, with those far from what is expected of them pulled in (Huber's pseudo-values)."""
    centre = expected + host_offsets(fleet, fleet.r - expected, noise)
    return centre + np.clip(fleet.r - centre, -CLIP * noise.plate, CLIP * noise.plate)


def spread(values: Floats) -> float:
    """A standard deviation about zero that outliers barely move."""
    rough = MAD_TO_SIGMA * float(np.median(np.abs(values)))
    for _ in range(2):
        rough = float(np.sqrt(np.mean(np.minimum(values**2, (2.5 * rough) ** 2)) / 0.9776))
    return rough


def plate_noise(fleet: Fleet, residuals: Floats, fitted: int) -> float:
    """From the differences between neighbours on a host, which share its offset."""
    order = np.argsort(fleet.hosts.codes, kind="stable")
    steps = np.diff(residuals[order])[np.diff(fleet.hosts.codes[order]) == 0]
    sigma = spread(steps) / np.sqrt(2) if len(steps) >= fleet.size / 3 else spread(residuals)
    freedom = max(fleet.size - fitted, fleet.size / 2)
    return max(float(sigma * np.sqrt(fleet.size / freedom)), NOISE_FLOOR_K * fleet.kelvin)


def host_noise(fleet: Fleet, residuals: Floats, plate: float, fitted: int) -> float:
    sizes = fleet.hosts.sizes
    means = fleet.hosts.sums(residuals) / sizes
    freedom = max(len(sizes) - fitted, 0)
    seen = spread(means) ** 2 * len(sizes) / max(freedom, 1) - plate**2 * float(np.mean(1 / sizes))
    usual = (HOST_SPREAD_K * fleet.kelvin) ** 2
    variance = (freedom * max(seen, 0) + _HOST_SPREAD_WEIGHT * usual) / (freedom + _HOST_SPREAD_WEIGHT)
    return max(float(np.sqrt(variance)), HOST_SPREAD_FLOOR_K * fleet.kelvin)


def lot_noise(fleet: Fleet, residuals: Floats, plate: float, host: float) -> float:
    """How far lots differ beyond what their plates and hosts account for. The few that are at fault barely move it."""
    lots, usual = fleet.lots, LOT_SPREAD_K * fleet.kelvin
    large = lots.sizes >= 16
    if (freedom := int(large.sum()) - 1) < 2:
        return usual
    means = (lots.sums(residuals) / lots.sizes)[large]
    chance = (plate**2 + host**2 * float(np.mean(fleet.hosts.sizes)) / 2) / np.median(lots.sizes[large])
    seen = (MAD_TO_SIGMA * np.median(np.abs(means - np.median(means)))) ** 2 - chance
    weight = freedom / 3  # a median of deviations is about a third as telling as a variance
    variance = (weight * np.clip(seen, 0, (3 * usual) ** 2) + _LOT_SPREAD_WEIGHT * usual**2) / (
        weight + _LOT_SPREAD_WEIGHT
    )
    return max(float(np.sqrt(variance)), LOT_SPREAD_FLOOR_K * fleet.kelvin)


class Equations:
    """The normal equations of the slots and some groups. Sweeping a group puts it in the model, or takes it out.

    Columns are the groups, the slots, the rows with no slot, the fleet's level, and last the resistances.
    The lots' offsets are eliminated at the start.
    """

    def __init__(self, fleet: Fleet, groups: Sequence[Group], values: Floats, noise: Noise) -> None:
        self.groups = list(groups)
        self.slots = slice(len(groups), len(groups) + fleet.slots.count + 1)
        width, everything = self.slots.stop + 1, np.arange(fleet.size)
        lotted, total = np.flatnonzero(fleet.lots.codes < fleet.lots.count), width + 1 + fleet.lots.count
        rows = np.concatenate([*(group.rows for group in groups), everything, everything, lotted])
        own = np.repeat(np.arange(len(groups)), [len(group.rows) for group in groups])
        level = np.full(fleet.size, width - 1)
        columns = np.concatenate([own, len(groups) + fleet.slots.codes, level, width + 1 + fleet.lots.codes[lotted]])
        cells, counts = np.unique(fleet.hosts.codes[rows] * total + columns, return_counts=True)
        shared = counts * np.sqrt(noise.pooling(fleet))[cells // total]

        full = _cross(rows, columns, np.ones(len(rows)), total) - _cross(*np.divmod(cells, total), shared, total)
        full /= noise.plate**2
        full[width] = full[:, width] = np.bincount(columns, noise.weigh(fleet, values)[rows], total)
        kept, lots = slice(width + 1), slice(width + 1, total)
        self._lots = np.linalg.solve(full[lots, lots] + np.eye(fleet.lots.count) / noise.lot**2, full[lots, kept])
        self.matrix = full[kept, kept] - full[kept, lots] @ self._lots
        slots = np.arange(width)[self.slots]
        self.matrix[slots, slots] += (_SLOT_SPREAD_K * fleet.kelvin) ** -2
        self.inside = np.zeros(width, bool)
        for column in range(len(groups), width):
            self.sweep(column)

    def sweep(self, column: int) -> None:
        line, pivot = self.matrix[column].copy(), self.matrix[column, column]
        self.matrix -= np.outer(line, line / pivot)
        self.matrix[column] = self.matrix[:, column] = line / abs(pivot)
        self.matrix[column, column] = -1 / pivot
        self.inside[column] ^= True

    @property
    def chosen(self) -> Indices:
        return np.flatnonzero(self.inside[: len(self.groups)])

    def effect(self, column: int) -> float:
        return float(self.matrix[column, -1])

    def error(self, column: int) -> float:
        return float(np.sqrt(-self.matrix[column, column]))

    def slot_levels(self) -> Floats:
        return self.matrix[self.slots, -1] + self.effect(self.slots.stop)

    def lot_offsets(self) -> Floats:
        """With a last one of zero, for the rows of no lot."""
        effects = np.where(self.inside, self.matrix[:-1, -1], 0)
        return np.append(self._lots[:, -1] - self._lots[:, :-1] @ effects, 0)

    def slot_covariance(self) -> Floats:
        return -self.matrix[self.slots, self.slots]


def _cross(owners: Indices, columns: Indices, values: Floats, width: int) -> Floats:
    """A'A of the sparse matrix A[owner, column] = value."""
    order = np.argsort(owners, kind="stable")
    owners, columns, values = owners[order], columns[order], values[order]
    pairs, first, gap = np.zeros(width * width), np.arange(len(owners)), 1
    while len(first := first[first + gap < len(owners)]):
        first = first[owners[first] == owners[first + gap]]
        np.add.at(pairs, columns[first] * width + columns[first + gap], values[first] * values[first + gap])
        gap += 1
    half = pairs.reshape(width, width)
    return half + half.T + np.diag(np.bincount(columns, values**2, width))
