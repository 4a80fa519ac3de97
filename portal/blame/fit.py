"""R = slot + shifts of chosen groups + random offsets + noise, by generalised least squares.

Each host, rack, run, lot, TIM lot and GPU lot has a random offset. The hosts' are eliminated by formula, and the others
by one factorisation, which is sparse for a large fleet. So the work grows about in step with the fleet.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from portal.blame.groups import Fleet, Floats, Group, Indices, Kind, Partition
from portal.blame.matrices import Matrix, as_plain, indicators, needs_sparse, scaled_rows, solver
from portal.blame.noise import PRIORS, Noise

_SLOT_SPREAD_K = 10  # so wide that it only keeps the equations solvable
# A smaller group gets no offset of its own: its plates' noise would be far larger.
_OFFSET_MIN_GPUS = 4
# The degrees of freedom of a kind's offsets are summed over at most this many of its groups, and scaled up.
_MAX_SAMPLED = 64


class Layout:
    """Which offsets each row has. It stays the same through the fits of one fleet."""

    def __init__(self, fleet: Fleet) -> None:
        self.partitions: dict[Kind, Partition] = {}
        self.columns: dict[Kind, slice] = {}
        members: list[Indices] = []
        for kind in PRIORS:
            sizes = fleet.partitions[kind].sizes
            partition = fleet.partitions[kind].only((sizes >= _OFFSET_MIN_GPUS) & (sizes < fleet.size))
            if partition.count:
                self.partitions[kind] = partition
                self.columns[kind] = slice(len(members), len(members) + partition.count)
                members += [partition.rows(number) for number in range(partition.count)]
        # An offset that no row has keeps the matrix from being empty.
        members.append(np.zeros(0, np.intp))
        self.count = len(members)
        self.is_sparse = needs_sparse(fleet.size, self.count + fleet.hosts.count)
        self.offsets = indicators(members, fleet.size, sparse=self.is_sparse)
        hosts = [fleet.hosts.rows(number) for number in range(fleet.hosts.count)]
        self.hosts = indicators(hosts, fleet.size, sparse=self.is_sparse).T
        self.offsets_by_host = self.hosts @ self.offsets
        self.offsets_squared = self.offsets.T @ self.offsets
        slots = [fleet.slots.rows(number) for number in range(fleet.slots.count)]
        self.always_fitted = [*slots, np.flatnonzero(fleet.slots.codes == fleet.slots.count), np.arange(fleet.size)]


class Covariance:
    """The covariance of a fleet's resistances under one estimate of the noise."""

    def __init__(self, fleet: Fleet, layout: Layout, noise: Noise) -> None:
        self.fleet = fleet
        self.layout = layout
        self.noise = noise
        self.variances = np.ones(layout.count)
        for kind, columns in layout.columns.items():
            self.variances[columns] = noise.groups[kind] ** 2
        self._pooling = noise.pooling(fleet)
        self._pooled_offsets = scaled_rows(layout.offsets_by_host, self._pooling).T
        information = (layout.offsets_squared - self._pooled_offsets @ layout.offsets_by_host) / noise.plate**2
        self._solve = solver(information, 1 / self.variances)

    def offsets(self, values: Floats) -> Floats:
        """The likeliest offsets, if `values` are nothing but offsets and noise."""
        return self._solve(self.layout.offsets.T @ self.noise.weigh(self.fleet, values))

    def weigh(self, values: Floats) -> Floats:
        """`values` times the inverse of the covariance."""
        return self.noise.weigh(self.fleet, values - self.layout.offsets @ self.offsets(values))

    def normal_matrix(self, design: Matrix, squared: Floats) -> tuple[Floats, Floats]:
        """X'V⁻¹X, and the offsets that each column of X would be mistaken for. `squared` is X'X."""
        by_host = self.layout.hosts @ design
        variance = self.noise.plate**2
        own = (squared - as_plain(by_host.T @ scaled_rows(by_host, self._pooling))) / variance
        shared = (as_plain(self.layout.offsets.T @ design) - as_plain(self._pooled_offsets @ by_host)) / variance
        absorbed = self._solve(shared)
        return own - shared.T @ absorbed, absorbed

    def uncertainty(self, columns: Indices) -> Floats:
        """The variance of these offsets given the data, with no shift in the model."""
        units = np.zeros((self.layout.count, len(columns)))
        each = np.arange(len(columns))
        units[columns, each] = 1
        return self._solve(units)[columns, each]


@dataclass(frozen=True)
class Offsets:
    """The fitted random offsets of one kind."""

    of_groups: Floats
    of_rows: Floats
    freedom: float
    """Their effective degrees of freedom."""


class Equations:
    """The normal equations of the slots and some groups. Sweeping a group puts it in the model, or takes it out.

    Columns are the groups, the slots, the rows with no slot, the fleet's level, and last the resistances.
    """

    def __init__(self, covariance: Covariance, groups: Sequence[Group], values: Floats) -> None:
        fleet = covariance.fleet
        self.groups = list(groups)
        self.slots = slice(len(groups), len(groups) + fleet.slots.count + 1)
        members = [*(group.rows for group in groups), *covariance.layout.always_fitted]
        design = indicators(members, fleet.size, sparse=covariance.layout.is_sparse)
        width = self.slots.stop + 1
        self._covariance = covariance
        self._offsets = covariance.offsets(values)
        self.matrix = np.zeros((width + 1, width + 1))
        self.shared_rows = as_plain(design.T @ design)
        """For each pair of columns, how many rows they have in common."""
        self.matrix[:width, :width], self._absorbed = covariance.normal_matrix(design, self.shared_rows)
        self.matrix[width, :width] = self.matrix[:width, width] = design.T @ covariance.weigh(values)
        slots = np.arange(width)[self.slots]
        self.matrix[slots, slots] += (_SLOT_SPREAD_K * fleet.kelvin) ** -2
        self.inside = np.zeros(width, bool)
        for column in range(len(groups), width):
            self.sweep(column)

    def sweep(self, column: int) -> None:
        line = self.matrix[column].copy()
        pivot = line[column]
        self.matrix -= np.outer(line, line / pivot)
        self.matrix[column] = self.matrix[:, column] = line / abs(pivot)
        self.matrix[column, column] = -1 / pivot
        self.inside[column] ^= True

    def copy(self) -> Equations:
        other = copy.copy(self)
        other.matrix = self.matrix.copy()
        other.inside = self.inside.copy()
        return other

    @property
    def log_likelihood(self) -> float:
        """Up to a constant."""
        return -float(self.matrix[-1, -1]) / 2

    @property
    def chosen(self) -> Indices:
        return np.flatnonzero(self.inside[: len(self.groups)])

    def effect(self, column: int) -> float:
        return float(self.matrix[column, -1])

    def error(self, column: int) -> float:
        return float(np.sqrt(-self.matrix[column, column]))

    def slot_levels(self) -> Floats:
        return self.matrix[self.slots, -1] + self.effect(self.slots.stop)

    def slot_covariance(self) -> Floats:
        return -self.matrix[self.slots, self.slots]

    def offsets(self) -> dict[Kind, Offsets]:
        covariance = self._covariance
        inside = np.flatnonzero(self.inside)
        absorbed = self._absorbed[:, inside]
        fitted = self._offsets - absorbed @ self.matrix[inside, -1]
        errors = -self.matrix[np.ix_(inside, inside)]
        found = {}
        for kind, columns in covariance.layout.columns.items():
            partition = covariance.layout.partitions[kind]
            sample = np.linspace(columns.start, columns.stop - 1, min(partition.count, _MAX_SAMPLED)).astype(np.intp)
            left = covariance.uncertainty(sample) + ((absorbed[sample] @ errors) * absorbed[sample]).sum(axis=1)
            freedom = partition.count * float(np.mean(1 - left / covariance.variances[sample]))
            of_rows = np.append(fitted[columns], 0)[partition.codes]
            found[kind] = Offsets(fitted[columns], of_rows, max(freedom, 0))
        return found
