"""How far good plates, hosts, racks, runs and lots differ, estimated so that faults barely move the figures."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from portal.blame.groups import GPU_LOT, LOT, RACK, RUN, TIM, Fleet, Floats, Kind
from portal.burnin.baselines import MAD_TO_SIGMA, SENSOR_STEP_K

# A plate counts for at most this many sigmas, so that a few bad mounts cannot make a whole group look hot.
CLIP = 1.8
# Where plates scatter by more than this, every prior spread is widened in proportion.
_USUAL_PLATE_K = 1.5


@dataclass(frozen=True)
class Prior:
    """How far good groups of one kind differ until the fleet shows otherwise. It weighs as much as `weight` groups."""

    spread_k: float
    weight: float


HOST_PRIOR = Prior(0.4, 6)
_HOST_FLOOR_K = 0.25
# The kinds whose groups each have a random offset.
PRIORS = {
    LOT: Prior(0.25, 4),
    RACK: Prior(0.08, 1),
    RUN: Prior(0.4, 1),
    TIM: Prior(0.1, 4),
    GPU_LOT: Prior(0.15, 4),
}


@dataclass(frozen=True)
class Noise:
    """Standard deviations, in mK/W."""

    plate: float
    host: float
    groups: Mapping[Kind, float]

    def pooling(self, fleet: Fleet) -> Floats:
        """For each host, the share of its residuals' sum that is attributed to its own offset."""
        return self.host**2 / (self.plate**2 + fleet.hosts.sizes * self.host**2)

    def weigh(self, fleet: Fleet, values: Floats) -> Floats:
        """`values` times the inverse of the covariance that plates and hosts give."""
        shared = self.pooling(fleet) * fleet.hosts.sums(values)
        return (values - shared[fleet.hosts.codes]) / self.plate**2

    def is_close_to(self, other: Noise) -> bool:
        pairs = [(self.host, other.host), *((self.groups[kind], other.groups[kind]) for kind in self.groups)]
        return all(abs(one - two) < 0.08 * max(one, 0.2 * self.plate) for one, two in pairs)


def prior_spread(prior: Prior, fleet: Fleet, plate: float) -> float:
    return prior.spread_k * max(fleet.kelvin, plate / _USUAL_PLATE_K)


def prior_noise(fleet: Fleet, plate: float) -> Noise:
    groups = {kind: prior_spread(prior, fleet, plate) for kind, prior in PRIORS.items()}
    return Noise(plate, prior_spread(HOST_PRIOR, fleet, plate), groups)


def with_prior(prior: Prior, fleet: Fleet, plate: float, squares: float, freedom: float) -> float:
    """The spread that a sum of squares with so many degrees of freedom gives, together with the prior."""
    usual = prior_spread(prior, fleet, plate)
    return float(np.sqrt((squares + prior.weight * usual**2) / (freedom + prior.weight)))


def host_offsets(fleet: Fleet, residuals: Floats, noise: Noise) -> Floats:
    """Each row's host offset, estimated so that one bad mount barely moves it."""
    offsets = np.zeros(fleet.size)
    pooling = noise.pooling(fleet)
    reach = CLIP * noise.plate
    for _ in range(4):
        clipped = offsets + np.clip(residuals - offsets, -reach, reach)
        offsets = (pooling * fleet.hosts.sums(clipped))[fleet.hosts.codes]
    return offsets


def clipped_values(fleet: Fleet, expected: Floats, noise: Noise) -> Floats:
    """The resistances, with those far from what is expected of them pulled in (Huber's pseudo-values)."""
    centre = expected + host_offsets(fleet, fleet.r - expected, noise)
    return centre + np.clip(fleet.r - centre, -CLIP * noise.plate, CLIP * noise.plate)


def robust_spread(values: Floats) -> float:
    """A standard deviation about zero that outliers barely move."""
    rough = MAD_TO_SIGMA * float(np.median(np.abs(values)))
    for _ in range(2):
        # A normal variable that is clipped at 2.5 sigmas keeps 0.9776 of its variance.
        rough = float(np.sqrt(np.mean(np.minimum(values**2, (2.5 * rough) ** 2)) / 0.9776))
    return rough


def plate_noise(fleet: Fleet, residuals: Floats, fitted: int) -> float:
    """From the differences between neighbours on a host, which share its offset."""
    order = np.argsort(fleet.hosts.codes, kind="stable")
    steps = np.diff(residuals[order])[np.diff(fleet.hosts.codes[order]) == 0]
    enough_neighbours = len(steps) >= fleet.size / 3
    sigma = robust_spread(steps) / np.sqrt(2) if enough_neighbours else robust_spread(residuals)
    freedom = max(fleet.size - fitted, fleet.size / 2)
    return max(float(sigma * np.sqrt(fleet.size / freedom)), SENSOR_STEP_K * fleet.kelvin)


def host_noise(fleet: Fleet, residuals: Floats, plate: float, fitted: float) -> float:
    """`fitted` is the number of figures that were fitted to the hosts' means."""
    sizes = fleet.hosts.sizes
    means = fleet.hosts.sums(residuals) / sizes
    freedom = max(len(sizes) - fitted, 0)
    seen = robust_spread(means) ** 2 * len(sizes) / max(freedom, 1) - plate**2 * float(np.mean(1 / sizes))
    return max(with_prior(HOST_PRIOR, fleet, plate, freedom * max(seen, 0), freedom), _HOST_FLOOR_K * fleet.kelvin)
