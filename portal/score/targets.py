"""Each contract target as met, missed or too early to tell. A target uses the same figure as the score."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from portal.model.complaints import ComplaintStatus
from portal.model.config.policy import Targets
from portal.model.statuses import TargetOutcome, Verdict
from portal.model.text.numbers import counted, figure
from portal.score.results.figures import Figures, Share
from portal.score.results.statement import Target
from portal.score.tables import ScoreTables
from portal.stats.binomial import upper_bound

_NOISE = 1e-12
_NO_DATA = "No data yet"


def judge_targets(targets: Targets, rows: ScoreTables, figures: Figures) -> tuple[Target, ...]:
    judged = []
    if targets.ppm is not None:
        quality = figures.scored_quality
        judged.append(_rate("Nonconforming PPM", targets.ppm, quality, "units nonconforming", figures.doubtful))
    if targets.escape_ppm is not None:
        judged.append(_rate("Escape PPM", targets.escape_ppm, figures.charged_escapes, "units charged as escapes"))
    if targets.lot_acceptance is not None:
        judged.append(_lot_acceptance(targets.lot_acceptance, rows, figures))
    if targets.first_pass_yield is not None:
        judged.append(
            _share("First-pass yield", targets.first_pass_yield, figures.first_pass, "units passed", estimate=True)
        )
    if targets.record_completeness is not None:
        judged.append(_share("Record completeness", targets.record_completeness, figures.recorded, "units recorded"))
    if targets.on_time is not None:
        judged.append(_share("Units on time", targets.on_time, figures.scored_on_time, "units due came on time"))
    if targets.response_days is not None:
        judged.append(
            _response(targets.response_days, rows.complaints.filter(pl.col("status") != ComplaintStatus.WITHDRAWN))
        )
    return tuple(judged)


def _outcome(faults: Share, allowed: float, *, estimate: bool) -> tuple[TargetOutcome, float]:
    """Missed as soon as the actual share is too high. An `estimate` is met only once its 95% bound is low enough."""
    if faults.value is None:
        return TargetOutcome.TOO_EARLY, 1.0
    bound = upper_bound(min(faults.count, faults.of), faults.of)
    if faults.value > allowed + _NOISE:
        return TargetOutcome.MISSED, bound
    # No number of units brings a bound down to zero.
    if estimate and 0 < allowed < bound:
        return TargetOutcome.TOO_EARLY, bound
    return TargetOutcome.MET, bound


def _rate(name: str, limit: float, faults: Share, what: str, lacking_evidence: int = 0) -> Target:
    """Units that lack evidence count against the target, so that hiding a record does not help the supplier."""
    outcome, bound = _outcome(Share(faults.count + lacking_evidence, faults.of), limit / 1e6, estimate=True)
    why = f"{faults.count:,} of {faults.of:,} {what}"
    if lacking_evidence:
        why += f", and {lacking_evidence:,} that lack evidence count too"
    if outcome != TargetOutcome.MISSED:
        why += f"; the rate may be up to {1e6 * bound:,.0f} PPM"
    return Target(name, "ppm", limit, faults.ppm, outcome, why if faults.of else _NO_DATA)


def _share(name: str, limit: float, good: Share, what: str, *, estimate: bool = False) -> Target:
    outcome, bound = _outcome(Share(good.of - good.count, good.of), 1 - limit, estimate=estimate)
    why = f"{good.count:,} of {good.of:,} {what}"
    if estimate and outcome != TargetOutcome.MISSED:
        why += f"; the share may be as low as {figure(100 * (1 - bound), 3)}%"
    return Target(name, "share", limit, good.value, outcome, why if good.of else _NO_DATA)


def _lot_acceptance(limit: float, rows: ScoreTables, figures: Figures) -> Target:
    """A lot that is held for missing evidence counts against the target, as it might have been rejected."""
    lacking = rows.lots.filter(pl.col("lacking_evidence") > 0, outcome=Verdict.HOLD).height
    accepted = figures.accepted
    what = "lots accepted"
    if lacking:
        what += f", counting {lacking:,} held for missing evidence"
    judged = _share("Lot acceptance", limit, Share(accepted.count, accepted.of + lacking), what, estimate=True)
    return replace(judged, actual=accepted.value)


def _response(limit: float, complaints: pl.DataFrame) -> Target:
    """The slowest answer decides, and a missing answer counts from the day that it is late."""
    slowest = complaints.select(pl.col("days_taken").max()).item()
    waiting = complaints.filter(status=ComplaintStatus.OPEN).height
    late = complaints.filter(pl.col("days_taken") > limit).height
    outcome = TargetOutcome.TOO_EARLY
    if late:
        outcome = TargetOutcome.MISSED
    elif complaints.height and not waiting:
        outcome = TargetOutcome.MET
    why = f"{late:,} of {counted(complaints.height, 'complaint')} took longer"
    if waiting:
        why += f"; {waiting:,} not answered yet"
    return Target("Slowest response", "days", limit, slowest, outcome, why if complaints.height else "No complaint")
