"""Looks for the fewest groups whose shifts explain a fleet's resistances."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from portal.blame.fit import Covariance, Equations, Layout, Offsets
from portal.blame.groups import DESIGN, HOST, LOT, RACK, RUN, Fleet, Floats, Group, Indices, Kind
from portal.blame.noise import PRIORS, Noise, clipped_values, host_noise, plate_noise, prior_noise, with_prior
from portal.blame.shortlist import Shortlister

_MAX_ROUNDS = 10
_MAX_RIVALS = 12
# Cool groups are fitted too, or they would make the rest look hot. This extra cost prefers a hot group in a tie.
_COOL_COST = 3.0
_NO_INFORMATION = 1e-3
_NEARLY_ALL = 0.9
# A shift of more standard errors than this is surely a fault, and says nothing of how far good groups differ.
_SURELY_A_FAULT = 5
# A group whose offset is this many times the spread of its kind may be at fault.
_SUSPECT = 1.5
_FAR_SHORT = 8  # sigmas of a plate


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
    offsets: dict[Kind, Offsets]

    def level(self, fleet: Fleet) -> Floats:
        """What a good plate reads in each row's slot."""
        return self.slot_levels[fleet.slots.codes]

    def heat(self, fleet: Fleet) -> Floats:
        """What the shifts add to each row."""
        heat = np.zeros(fleet.size)
        for shift in self.shifts:
            heat[shift.group.rows] += shift.effect
        return heat

    def expected(self, fleet: Fleet) -> Floats:
        """What each row should read, given its slot, its rack, its run and the shifts."""
        place = sum(self.offsets[kind].of_rows for kind in (RACK, RUN) if kind in self.offsets)
        return self.level(fleet) + self.heat(fleet) + place

    def fitted(self, fleet: Fleet) -> Floats:
        """`expected`, plus the offsets of its lot, TIM lot and GPU lot."""
        return self.level(fleet) + self.heat(fleet) + sum(each.of_rows for each in self.offsets.values())


class Search:
    def __init__(self, fleet: Fleet) -> None:
        self._layout = Layout(fleet)
        self._shortlister = Shortlister(fleet, self._layout)

    def run(self, fleet: Fleet) -> Model:
        """The noise depends on the model and the model on the noise, so both are estimated until they settle.

        `fleet` is that of the constructor, perhaps with some heat taken out.
        """
        model = _slot_medians(fleet)
        for round_number in range(_MAX_ROUNDS):
            fitted = model.fitted(fleet)
            values = clipped_values(fleet, fitted, model.noise)
            noise = model.noise
            if round_number:
                noise = _noise(fleet, model, fleet.r - fitted, values - fitted)
            better = self._round(fleet, self._without_false_designs(fleet, model), values, noise)
            better = _with_gross_faults_in_full(fleet, better)
            settled = np.abs(better.expected(fleet) - model.expected(fleet)).max() < 0.1 * noise.plate
            settled &= noise.is_close_to(model.noise)
            model = better
            if round_number and settled and not _false_designs(fleet, model):
                break
        return model

    def _round(self, fleet: Fleet, model: Model, values: Floats, noise: Noise) -> Model:
        covariance = Covariance(fleet, self._layout, noise)
        heat = model.heat(fleet)
        chosen = [(shift.group, shift.effect) for shift in model.shifts]
        groups = self._shortlister.groups(chosen, values - model.level(fleet) - heat, heat, covariance)
        equations = Equations(covariance, groups, values)
        for column in range(len(chosen)):
            if equations.matrix[column, column] > _NO_INFORMATION:
                equations.sweep(column)
        equations = _best_of_several_starts(equations)
        levels = equations.slot_levels()
        return Model(_shifts(equations), noise, levels, equations.slot_covariance(), equations.offsets())

    def _without_false_designs(self, fleet: Fleet, model: Model) -> Model:
        false = _false_designs(fleet, model)
        for shift in false:
            self._shortlister.rule_out_design(shift.group)
        return replace(model, shifts=[shift for shift in model.shifts if not any(shift is each for each in false)])


def _with_gross_faults_in_full(fleet: Fleet, model: Model) -> Model:
    """Clipping lets a shift grow by only two sigmas a round. One that is far short moves to its plates' median."""
    residuals = fleet.r - model.fitted(fleet)
    shifts = list(model.shifts)
    # The largest group first, since a smaller one may only be a part of it.
    for index in np.argsort([-len(shift.group.rows) for shift in shifts], kind="stable"):
        shift = shifts[index]
        short_by = float(np.median(residuals[shift.group.rows]))
        if short_by > _FAR_SHORT * model.noise.plate:
            residuals[shift.group.rows] -= short_by
            shifts[index] = replace(shift, effect=shift.effect + short_by)
    return replace(model, shifts=shifts)


def _false_designs(fleet: Fleet, model: Model) -> list[Shift]:
    """A design is not the cause if one of its lots is not warm: that lot shows what the supplier can make."""
    suppliers = fleet.partitions[DESIGN].codes
    cool_lots = [shift for shift in model.shifts if shift.group.kind is LOT and shift.effect < 0]
    false = []
    for design in model.shifts:
        if design.group.kind is DESIGN and design.effect > 0:
            own = [lot for lot in cool_lots if suppliers[lot.group.rows[0]] == suppliers[design.group.rows[0]]]
            # One odd lot among many does not disprove a design.
            few_lots = 6 * len(own) > fleet.lots_per_supplier[suppliers[design.group.rows[0]]]
            if few_lots and any(-lot.effect > 2 / 3 * design.effect for lot in own):
                false.append(design)
    return false


def _slot_medians(fleet: Fleet) -> Model:
    slots = fleet.slots
    levels = np.array([*(np.median(fleet.r[slots.rows(n)]) for n in range(slots.count)), np.median(fleet.r)])
    # The groups' spreads cannot be measured until the shifts are known.
    noise = prior_noise(fleet, plate_noise(fleet, fleet.r - levels[slots.codes], slots.count))
    return Model([], noise, levels, np.zeros((len(levels), len(levels))), {})


def _noise(fleet: Fleet, model: Model, residuals: Floats, clipped_residuals: Floats) -> Noise:
    """A kind's own shifts count towards its spread. Otherwise naming one group would shrink it, and name more."""
    plate = plate_noise(fleet, residuals, fleet.slots.count + len(model.shifts))
    of_hosts = clipped_residuals.copy()
    fitted = 1 + sum(each.freedom for each in model.offsets.values())
    for shift in model.shifts:
        if shift.group.kind is HOST:
            of_hosts[shift.group.rows] += shift.effect
        else:
            fitted += 1
    groups = {kind: _group_noise(fleet, model, kind, plate) for kind in PRIORS}
    return Noise(plate, host_noise(fleet, of_hosts, plate, fitted), groups)


def _group_noise(fleet: Fleet, model: Model, kind: Kind, plate: float) -> float:
    """One step towards the restricted maximum likelihood: the offsets' sum of squares over their degrees of freedom."""
    spread = model.noise.groups[kind]
    if kind not in model.offsets:
        return spread
    offsets = model.offsets[kind]
    # The largest shift, or else the warmest offset, is left out, so that a suspect is judged against the others.
    shifts = sorted((shift for shift in model.shifts if shift.group.kind is kind), key=lambda shift: abs(shift.effect))
    others = np.sort(offsets.of_groups)
    freedom = offsets.freedom
    if not shifts and others[-1] > _SUSPECT * spread:
        freedom *= 1 - 1 / len(others)
        others = others[:-1]
    squares = float(np.minimum(others**2, (3 * spread) ** 2).sum())
    for shift in shifts[:-1]:
        if abs(shift.effect) < _SURELY_A_FAULT * shift.error:
            share = min((spread / shift.error) ** 2, 1)
            squares += (share * shift.effect) ** 2
            freedom += share
    return with_prior(PRIORS[kind], fleet, plate, squares, freedom)


def _best_of_several_starts(equations: Equations) -> Equations:
    """A bad lot of the cooler design hides the designs, and they hide it. So each design is tried as a start."""
    starts = [equations]
    for column, group in enumerate(equations.groups):
        informative = equations.matrix[column, column] > _NO_INFORMATION
        if group.kind is DESIGN and informative and not equations.inside[column]:
            starts.append(equations.copy())
            starts[-1].sweep(column)
    return _with_parts_merged(max(map(_improved, starts), key=_model_score))


def _with_parts_merged(equations: Equations) -> Equations:
    """Tries each group in the place of two or more chosen ones that it contains. No single step would find that."""
    shared = equations.shared_rows[: len(equations.groups), : len(equations.groups)]
    holds = shared >= _NEARLY_ALL * shared.diagonal()
    for whole in np.flatnonzero(holds[:, equations.chosen].sum(axis=1) > 1):
        parts = [column for column in equations.chosen if holds[whole, column]]
        if equations.inside[whole] or len(parts) < 2 or 2 * shared[whole, parts].sum() < shared[whole, whole]:
            continue
        trial = equations.copy()
        for column in parts:
            trial.sweep(column)
        if trial.matrix[whole, whole] > _NO_INFORMATION:
            trial.sweep(int(whole))
            equations = max(equations, _improved(trial), key=_model_score)
    return equations


def _model_score(equations: Equations) -> float:
    costs = (equations.groups[column].cost + _COOL_COST * (equations.effect(column) < 0) for column in equations.chosen)
    return equations.log_likelihood - sum(costs)


def _improved(equations: Equations) -> Equations:
    """Adds, drops and exchanges groups while that helps. A lot is often picked before the TIM lot that explains it."""
    costs = np.array([group.cost for group in equations.groups])
    for _ in range(4 * len(costs)):
        net_gains = _net_gains(equations, costs)
        gain = np.where(equations.inside[: len(costs)], -net_gains, net_gains)
        if gain.max() > 1e-6:
            equations.sweep(int(gain.argmax()))
            continue
        exchanges = _exchanges(equations, costs)
        if not exchanges.size or exchanges.max() < 1e-6:
            break
        leaving, entering = np.unravel_index(exchanges.argmax(), exchanges.shape)
        equations.sweep(int(equations.chosen[leaving]))
        equations.sweep(int(entering))
    return equations


def _net(score: Floats, information: Floats, costs: Floats) -> Floats:
    gain = np.where(information > _NO_INFORMATION, score**2 / np.maximum(information, _NO_INFORMATION) / 2, 0)
    return gain - costs - _COOL_COST * (score < 0)


def _net_gains(equations: Equations, costs: Floats) -> Floats:
    """What each group adds to the log-likelihood, given the others in the model, minus its cost."""
    count = len(costs)
    last = equations.matrix[:count, -1]
    diagonal = np.abs(equations.matrix.diagonal()[:count])
    inside = equations.inside[:count]
    information = np.divide(1, diagonal, out=diagonal.copy(), where=inside)
    return _net(np.where(inside, last * information, last), information, costs)


def _exchanges(equations: Equations, costs: Floats) -> Floats:
    """The gain from putting each group (column) in the place of each chosen one (row)."""
    matrix = equations.matrix
    chosen = equations.chosen
    count = len(costs)
    overlap = matrix[chosen, :count]
    variance = -matrix[chosen, chosen][:, None]
    score = matrix[:count, -1] + overlap * matrix[chosen, -1][:, None] / variance
    gain = _net(score, matrix.diagonal()[:count] + overlap**2 / variance, costs)
    return np.where(equations.inside[:count], -np.inf, gain - _net_gains(equations, costs)[chosen][:, None])


def _shifts(equations: Equations) -> list[Shift]:
    groups = equations.groups
    losses = -_exchanges(equations, np.array([group.cost for group in groups]))
    shifts = []
    for column, loss in zip(equations.chosen, losses, strict=True):
        near = (n for n in np.argsort(loss, kind="stable")[:_MAX_RIVALS] if np.isfinite(loss[n]))
        rivals = [(groups[n], float(loss[n])) for n in near if _holds_half(groups[n].rows, groups[column].rows)]
        shifts.append(Shift(groups[column], equations.effect(column), equations.error(column), rivals))
    return shifts


def _holds_half(others: Indices, rows: Indices) -> bool:
    """Whether `others` holds at least half of `rows`; both are sorted."""
    return bool((others[np.searchsorted(others, rows) % len(others)] == rows).mean() >= 0.5)
