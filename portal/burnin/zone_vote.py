"""Decides by a vote of a run's GPUs whether their inlet log is in the wrong time zone, and what follows from that."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from portal.burnin import codes
from portal.burnin.inlet import ZONE_ADVICE, hours_in_words
from portal.burnin.logs.reduction import MeasuredGpu
from portal.burnin.measure.result import Fault, ZoneEvidence
from portal.burnin.run_context import RunContext
from portal.model.problems import Problem
from portal.model.text.numbers import counted

# The GPUs that fit their inlet log as it is vote for 0 hours, and the others for the shift that they fit.
Votes = Counter[float]


def settle_zones(gpus: Sequence[MeasuredGpu], context: RunContext) -> list[Problem]:
    """Removes R where the inlet's times cannot be trusted, and warns where they are not confirmed."""
    in_question = [gpu for gpu in gpus if gpu.result.zone_evidence]
    by_log: dict[tuple[str | None, str], Votes] = defaultdict(Counter)
    by_inlet: dict[str | None, Votes] = defaultdict(Counter)
    for gpu in in_question:
        if gpu.result.zone_evidence is not ZoneEvidence.OPEN:
            by_log[gpu.inlet_file, gpu.file][gpu.result.zone_hours or 0] += 1
            by_inlet[gpu.inlet_file][gpu.result.zone_hours or 0] += 1
    unconfirmed_counts: Counter[str | None] = Counter()
    for gpu in in_question:
        # A zone belongs to a file, so GPUs whose own samples do not show it follow the others in their log.
        hours = _winner(by_log[gpu.inlet_file, gpu.file] or by_inlet[gpu.inlet_file])
        if hours == 0:
            continue
        if hours is None:
            fault, warns = _when_open(gpu, context)
        else:
            fault, warns = _when_off(hours, context)
        if fault:
            gpu.result.drop_inlet(fault)
        unconfirmed_counts[gpu.inlet_file] += warns
    return [_unconfirmed(count, file) for file, count in unconfirmed_counts.items() if count]


def _winner(votes: Votes) -> float | None:
    if not votes:
        return None
    if 2 * votes[0] > votes.total():
        return 0
    return next(hours for hours, _ in votes.most_common() if hours)


def _when_off(hours: float, context: RunContext) -> tuple[Fault | None, bool]:
    if context.options.inlet_timezone:  # the user has stated the zone
        return None, True
    message = (
        f"The GPUs' temperature and load fit the inlet log far better if it is {hours_in_words(hours)}, "
        f"so the time zone is the likely cause. {ZONE_ADVICE}"
    )
    return Fault(codes.INLET_TIME_ZONE, message), False


def _when_open(gpu: MeasuredGpu, context: RunContext) -> tuple[Fault | None, bool]:
    options = context.options
    inlet_has_zone = gpu.place.sensor is not None and context.inlets.sensors[gpu.place.sensor].has_zone
    log_is_known = gpu.has_zone or bool(options.timezone)
    inlet_is_known = inlet_has_zone or bool(options.timezone or options.inlet_timezone)
    if log_is_known and inlet_is_known:
        return None, False
    if not (log_is_known or inlet_is_known):  # two clocks on one site usually agree
        return None, True
    without_zone = "inlet log" if log_is_known else "GPU log"
    message = (
        f"The times of the {without_zone} carry no time zone, and the inlet was different in other hours, so R depends "
        "on it. Give it with --timezone, or `timezone` in run.toml or portal.toml, even if it is UTC."
    )
    return Fault(codes.INLET_TIME_ZONE, message), False


def _unconfirmed(count: int, file: str | None) -> Problem:
    message = (
        f"R of {counted(count, 'GPU')} would change if the inlet log were hours off, and their samples do not confirm "
        f"that it is not. Check the time zone of both logs. {ZONE_ADVICE}"
    )
    return codes.INLET_ZONE_UNCONFIRMED(message, file=file)
