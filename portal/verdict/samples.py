"""Judges a lot's sampled characteristics by their plans."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from portal.conform.checks import deciding
from portal.model.spec import Sampling, Spec
from portal.model.tables import LOT
from portal.stats.sampling import Plan, aql_plan, severity_after, zero_acceptance_plan
from portal.workspace.contents import Specs

Counts = dict[tuple[str | None, str | None, str], tuple[int, int]]


@dataclass(frozen=True)
class Sample:
    characteristic: str
    severity: str
    plan: Plan
    tested: int
    failed: int

    @property
    def status(self) -> str:
        if self.failed >= self.plan.reject:
            return "fail"
        return "pass" if self.tested >= self.plan.sample_size else "incomplete"


def count_pieces(attempts: pl.DataFrame, specs: Specs) -> Counts:
    """Pieces tested and failed, by lot and characteristic. The factory's and the buyer's samples are not pooled."""
    sampled = [name for spec in specs.values() for name, c in spec.characteristics.items() if c.per == "sample"]
    keys, status = [*LOT, "characteristic"], col("status")
    pieces = (
        deciding(attempts.filter(col("characteristic").is_in(sampled)))
        .group_by(*keys, "source", piece=pl.coalesce("serial", pl.format("{}:{}", "file", "record")))
        .agg(failed=(status == "fail").any(), passed=(status == "pass").all())
    )
    samples = pieces.group_by(*keys, "source").agg(col("failed").sum(), tested=(col("failed") | col("passed")).sum())
    worst = samples.group_by(keys).agg(col("tested", "failed").max())
    return {(supplier, lot, name): (tested, failed) for supplier, lot, name, tested, failed in worst.iter_rows()}


def switching_history(lots: Iterable[Mapping[str, Any]]) -> list[bool]:
    """Whether each received lot was accepted. One held for missing evidence was not, or hiding would ease the plan."""
    judged = (lot for lot in lots if lot["received"] and (lot["factory_verdict"] != "hold" or lot["evidence_missing"]))
    return [lot["factory_verdict"] == "accept" for lot in judged]


def samples_of(
    lot: tuple[str | None, str | None], size: int, spec: Spec, counts: Counts, history: Sequence[bool]
) -> Iterator[Sample]:
    """`history` says for each earlier lot of this supplier and part whether it was accepted."""
    for name, characteristic in spec.characteristics.items():
        if sampling := characteristic.sampling:
            severity = severity_after(history) if sampling.aql else "normal"
            tested, failed = counts.get((*lot, name), (0, 0))
            yield Sample(name, severity, _plan(sampling, max(size, tested, 1), severity), tested, failed)


def _plan(sampling: Sampling, size: int, severity: str) -> Plan:
    if sampling.aql:
        return aql_plan(size, sampling.aql, sampling.level, severity)
    assert sampling.confidence and sampling.reliability
    return zero_acceptance_plan(size, sampling.confidence, sampling.reliability)
