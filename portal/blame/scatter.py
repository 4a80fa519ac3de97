"""Finds groups that hold too many hot plates, although most of their plates are good."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from portal.blame.groups import COPPER, DESIGN, LOT, Fleet, Floats, Group, Indices, Mask
from portal.blame.noise import host_offsets
from portal.blame.search import Model, Shift
from portal.model.findings import Owner

# About one mount in 150 is bad. A higher rate is assumed, in the supplier's favour.
BAD_MOUNT_RATE = 1 / 80
_MIN_PLATES = 8
_MIN_HOT = 4
_MIN_OTHERS = 16
_SHARES = np.array([0.04, 0.08, 0.14, 0.2, 0.3, 0.45])
_STEPS = np.array([2.8, 3.5, 4.3, 5.3, 6.5, 8, 10, 13, 17])  # how hot, in sigmas
# Taken off the log-likelihood for each of those steps, so a negative cost favours its step. A few very hot plates may
# be bad mounts that met in one group by chance; many that are a little hot seldom are. Tuned with tests/bench/blame.
_STEP_COSTS = np.array([-2.5, -2.5, -1.5, 0, 1, 1, 1, 1, 1])
_CLEARLY_HOT = 4.5
# For the choice of share and step. A bad run, batch or TIM lot would more likely heat all of its plates.
_LOT_COST = 0.5
_OTHER_COST = 3.5
_MIN_SCREEN_GAIN = 1.5  # the log-likelihood that a group must gain in a rough test to get the full one
_TAILS = 7  # Student's degrees of freedom for a good plate's noise


@dataclass(frozen=True)
class Scatter:
    group: Group
    hot: Indices
    excess: Floats
    """Of each hot plate, in mK/W."""
    gain: float
    """The gain in log-likelihood, minus the cost."""


def scatters(fleet: Fleet, model: Model) -> list[tuple[Scatter, list[tuple[Group, float]]]]:
    """Each with the rival groups that hold the same hot plates, and the log-likelihood that they would lose."""
    # With the offsets of good lots left in, the warmest lot would seem to hold too many hot plates.
    residuals = fleet.r - model.fitted(fleet)
    z = (residuals - host_offsets(fleet, residuals, model.noise)) / model.noise.plate
    z[_perhaps_in_a_shift(fleet, model)] = 0
    # A plate that is hot on two mounts is still one plate.
    z[~fleet.gpus["plate"].is_first_distinct().to_numpy()] = 0
    groups = list(_suspects(fleet, model, z))
    unexplained = np.ones(fleet.size, bool)
    found = []
    while tested := [scatter for group in groups if (scatter := _test(group, model, z, unexplained))]:
        tested.sort(key=lambda scatter: -scatter.gain)
        before = unexplained.copy()
        for best in tested:
            if best.gain <= 0 or unexplained[best.hot].mean() <= 0.5:
                continue
            inside = np.zeros(fleet.size, bool)
            inside[best.hot] = True
            alike = (other for other in tested if other is not best and inside[other.hot].sum() >= len(best.hot) / 2)
            found.append((best, [(other.group, best.gain - other.gain) for other in alike]))
            unexplained[best.group.rows] = False
        if (before == unexplained).all():
            break
        # Without those groups the rest of the fleet is a fairer reference, so the others are tested again.
        groups = [scatter.group for scatter in tested if unexplained[scatter.hot].mean() > 0.5]
    return found


def _perhaps_in_a_shift(fleet: Fleet, model: Model) -> Mask:
    """Plates with a blank TIM lot on the hosts of a hot one, and the like."""
    perhaps = np.zeros(fleet.size, bool)
    for shift in model.shifts:
        if shift.effect > 0 and shift.group.kind.owner == Owner.ASSEMBLY:
            partition = fleet.partitions[shift.group.kind]
            hosts = fleet.hosts.codes
            perhaps |= (partition.codes == partition.count) & np.isin(hosts, hosts[shift.group.rows])
    return perhaps


def _good_density(z: Floats) -> Floats:
    return 0.408 * (1 + z**2 / (_TAILS * 0.89)) ** (-(_TAILS + 1) / 2)


def _usual_density(z: Floats, bad_mounts: float) -> Floats:
    """The density of a plate's residual where nothing is wrong except an occasional bad mount."""
    bad = np.where(z > 3, 0.09 / (1 + (z / 14) ** 4), 1e-9)
    return (1 - bad_mounts) * _good_density(z) + bad_mounts * bad


def _hot_density(z: Floats, step: float | Floats) -> Floats:
    width = np.sqrt(1 + (0.12 * step) ** 2)
    return _good_density((z - step) / width) / width


def _suspects(fleet: Fleet, model: Model, z: Floats) -> Iterator[Group]:
    """Groups worth the full test. Shifts are put back, since one may be caused by a chance cluster of hot plates."""
    with_shifts = z + _heat_of_plates(fleet, model) / model.noise.plate
    usual = _usual_density(with_shifts, BAD_MOUNT_RATE)
    odds = [np.log(0.85 + 0.15 * _hot_density(with_shifts, step) / usual) for step in (3.5, 6, 10)]
    for kind, partition in fleet.kinds():
        # Those would heat whole hosts, or every plate.
        if kind.owner != Owner.FACILITY and kind not in (COPPER, DESIGN):
            hot = partition.sums((with_shifts > _CLEARLY_HOT).astype(float))
            likely = np.max([partition.sums(each) for each in odds], axis=0) > _MIN_SCREEN_GAIN
            many = hot >= np.maximum(_MIN_HOT, _SHARES[0] * partition.sizes)
            fitting = (partition.sizes >= _MIN_PLATES) & (partition.sizes <= fleet.size - _MIN_OTHERS)
            yield from (fleet.group(kind, int(number)) for number in np.flatnonzero(fitting & (likely | many)))


def _heat_of_plates(fleet: Fleet, model: Model) -> Floats:
    heat = np.zeros(fleet.size)
    for shift in model.shifts:
        if shift.group.kind is not DESIGN:
            heat[shift.group.rows] += shift.effect
    return np.maximum(heat, 0)


def _test(group: Group, model: Model, z: Floats, unexplained: Mask) -> Scatter | None:
    """Tests "some of its plates are hot" against the model. It may replace the shifts that lie within the group."""
    rows = group.rows
    others = unexplained.copy()
    others[rows] = False
    seen = np.count_nonzero(z[others] > _CLEARLY_HOT)
    bad_mounts = float(np.clip((seen + 2 * np.sqrt(seen) + 1) / (others.sum() + 50), BAD_MOUNT_RATE, 0.5))  # at worst
    cost = group.cost + (_LOT_COST if group.kind is LOT else _OTHER_COST)
    to_beat = np.log(_usual_density(z[rows], bad_mounts)).sum() + cost
    within = [(shift, mask * shift.effect / model.noise.plate) for shift, mask in _within(rows, model.shifts)]
    with_shifts = z[rows] + sum(lift for _, lift in within)
    costs_saved = sum(shift.group.cost for shift, _ in within)
    if group.kind in model.offsets:  # if some plates are hot, they are what raised the group's offset
        offset = max(float(model.offsets[group.kind].of_rows[rows[0]]), 0)
        with_shifts = with_shifts + offset / model.noise.plate
        costs_saved += (offset / model.noise.groups[group.kind]) ** 2 / 2
    best, chance = _mixture(with_shifts, bad_mounts)
    for shift, lift in within:
        trial, trial_chance = _mixture(with_shifts - lift, bad_mounts)
        if trial - shift.group.cost > best:
            best = trial
            chance = trial_chance
            with_shifts = with_shifts - lift
            costs_saved -= shift.group.cost
    hot = chance > 0.5
    if hot.sum() < _MIN_HOT:
        return None
    return Scatter(group, rows[hot], with_shifts[hot] * model.noise.plate, float(best + costs_saved - to_beat))


def _within(rows: Indices, shifts: list[Shift]) -> Iterator[tuple[Shift, Floats]]:
    for shift in shifts:
        own = shift.group.rows
        could_fit = shift.effect > 0 and len(own) <= len(rows) and rows[0] <= own[0] and own[-1] <= rows[-1]
        if could_fit and np.isin(own, rows).all():
            yield shift, np.isin(rows, shift.group.rows).astype(float)


def _mixture(z: Floats, bad_mounts: float) -> tuple[float, Floats]:
    """The best log-likelihood over shares and steps, and under it each plate's chance of being hot."""
    hot = _SHARES[:, None, None] * _hot_density(z, _STEPS[:, None])
    density = hot + (1 - _SHARES)[:, None, None] * _usual_density(z, bad_mounts)
    likelihood = np.log(density).sum(axis=2) - _STEP_COSTS
    best = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return float(likelihood[best]), np.where(z > _CLEARLY_HOT, 1, hot[best] / density[best])
