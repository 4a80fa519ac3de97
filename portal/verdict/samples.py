"""Judges a lot's sampled characteristics by their plans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.conform.checks import deciding
from portal.model.config.spec import Sampling, Spec
from portal.model.rows import LotRow, recorded_units
from portal.model.statuses import Inspection, Per, Status, Verdict
from portal.model.tables import LOT
from portal.stats.sampling import Plan, aql_plan, inspection_after, zero_acceptance_plan
from portal.verdict.results import PlanInForce
from portal.workspace.contents import Specs

Counts = dict[tuple[str | None, str | None, str], tuple[int, int, int]]  # by supplier, lot and characteristic
History = dict[tuple[str | None, str | None, str], list[bool]]  # by supplier, part and characteristic


@dataclass(frozen=True)
class Sample:
    characteristic: str
    severity: Inspection
    plan: Plan
    tested: int
    failed: int
    failed_at_first: int
    """Includes the pieces that have passed a retest since."""

    @property
    def status(self) -> Status:
        if self.failed >= self.plan.reject:
            return Status.FAIL
        return Status.PASS if self.tested >= self.plan.sample_size else Status.INCOMPLETE

    def accepted_at_first(self, factory_verdict: str) -> bool | None:
        """What the switching rules count: the outcome of the original inspection. A lot on hold is not counted."""
        if factory_verdict == Verdict.HOLD:
            return None
        if self.failed_at_first >= self.plan.reject:
            return False
        if self.status == Status.PASS:
            return True
        return None


def count_pieces(attempts: pl.DataFrame, specs: Specs) -> Counts:
    """Pieces tested, failed and failed at first. The factory's and the buyer's samples are not pooled."""
    sampled = [name for spec in specs.values() for name, c in spec.characteristics.items() if c.per == Per.SAMPLE]
    keys = [*LOT, "characteristic"]
    status = col("status")
    piece = pl.coalesce("serial", pl.format("{}:{}", "file", "sample"), pl.format("{}#{}", "file", "record"))
    own = attempts.filter(col("characteristic").is_in(sampled), ~col("superseded")).with_columns(piece=piece)
    own = own.with_columns(failed_once=(status == Status.FAIL).any().over(*keys, "source", "piece"))
    pieces = (
        deciding(own)
        .group_by(*keys, "source", "piece")
        .agg(col("failed_once").any(), failed=(status == Status.FAIL).any(), passed=(status == Status.PASS).all())
    )
    samples = pieces.group_by(*keys, "source").agg(
        col("failed", "failed_once").sum(), tested=(col("failed") | col("passed")).sum()
    )
    worst = samples.group_by(keys).agg(col("tested", "failed", "failed_once").max())
    return {(supplier, lot, name): tuple(counts) for supplier, lot, name, *counts in worst.iter_rows()}


def samples_of(lot: LotRow, spec: Spec, counts: Counts, history: History, tightened: bool) -> Iterator[Sample]:
    """`history` is that of the earlier lots. `tightened` overrides it."""
    size = lot["quantity"] or recorded_units(lot)
    for name, characteristic in spec.characteristics.items():
        if sampling := characteristic.sampling:
            severity = Inspection.NORMAL
            if sampling.aql and tightened:
                severity = Inspection.TIGHTENED
            elif sampling.aql:
                severity = inspection_after(history[lot["supplier"], lot["part"], name])
            tested, failed, at_first = counts.get((lot["supplier"], lot["lot"], name), (0, 0, 0))
            yield Sample(name, severity, _plan(sampling, max(size, tested, 1), severity), tested, failed, at_first)


def switching_history(lots: pl.DataFrame, samples: pl.DataFrame) -> History:
    """Whether each sample of these lots was accepted at its original inspection, in order of receipt."""
    counted = samples.drop_nulls("accepted_at_first").join(lots.select(*LOT, "part", "received"), on=LOT)
    history: History = defaultdict(list)
    rows = counted.sort("received", *LOT).select("supplier", "part", "characteristic", "accepted_at_first")
    for supplier, part, characteristic, accepted in rows.iter_rows():
        history[supplier, part, characteristic].append(accepted)
    return history


def plans_in_force(lots: pl.DataFrame, samples: pl.DataFrame, specs: Specs) -> list[PlanInForce]:
    """The plans for the next lot of each supplier and part, from the spec of its last lot."""
    history = switching_history(lots, samples)
    last_lots = lots.sort("received", *LOT, nulls_last=True).unique(["supplier", "part"], keep="last")
    found = []
    for supplier, part, revision in last_lots.select("supplier", "part", "revision").sort(pl.all()).iter_rows():
        spec = specs.get((part, revision))
        if spec is None:
            continue
        for name, characteristic in spec.characteristics.items():
            if characteristic.sampling and characteristic.sampling.aql:
                severity = inspection_after(history[supplier, part, name])
                found.append(PlanInForce(supplier, part, name, characteristic.sampling, severity))
    return found


def _plan(sampling: Sampling, size: int, severity: Inspection) -> Plan:
    if sampling.aql:
        return aql_plan(size, sampling.aql, sampling.level, severity)
    assert sampling.confidence and sampling.reliability
    return zero_acceptance_plan(size, sampling.confidence, sampling.reliability)
