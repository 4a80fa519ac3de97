"""Each lot's verdict, and the reasons for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.conform.judge import Conformance
from portal.model import tables
from portal.model.evidence import unclear_table
from portal.model.findings import Cause, Owner
from portal.model.reasons import ReasonCode
from portal.model.rows import CheckRow, FindingRow, LotKey, LotRow, OfLot, lot_key, rows_by_lot, rows_of
from portal.model.statuses import Status, Verdict
from portal.model.tables import GENEALOGY, LOT
from portal.verdict.capability import capabilities
from portal.verdict.reasons import LotEvidence, Reason, burnin_reasons, factory_reasons, mounting_reasons
from portal.verdict.redelivery import Departures, came_back, count_by_lot
from portal.verdict.samples import History, Sample, count_pieces, samples_of
from portal.verdict.tally import tally
from portal.verdict.unclear import unclear_by_lot, unknown_plates, unrecorded_mounts
from portal.workspace.contents import Workspace

WORST_FIRST = tuple(Verdict)


@dataclass(frozen=True, eq=False)
class Verdicts:
    lots: pl.DataFrame
    """LOTS, worst first."""
    samples: pl.DataFrame
    reasons: pl.DataFrame
    came_back: pl.DataFrame


def judge_lots(
    workspace: Workspace,
    conformance: Conformance,
    gpus: pl.DataFrame,
    findings: pl.DataFrame,
    departures: Departures | None = None,
    *,
    released: Collection[LotKey] = (),
    tightened: bool = False,
) -> Verdicts:
    """`departures` are the decisions to return or scrap. They show which units of a later delivery are not new.

    `released` are the lots that were released as a whole. `tightened` overrides the switching rules.
    """
    back = came_back(workspace, conformance, departures or {})
    is_exception = (col("status") != Status.PASS) | col("marginal")
    exceptions = rows_by_lot(conformance.checks.filter("shipped", is_exception), CheckRow)
    doubts = pl.concat([conformance.unclear, unclear_table(unknown_plates(workspace, conformance.units))])
    unclear = unclear_by_lot(doubts, workspace, released)
    concerns = _findings_by_lot(findings, conformance.units)
    unrecorded = unrecorded_mounts(workspace, conformance.units)
    pieces = count_pieces(conformance.attempts, workspace.specs)
    history: History = defaultdict(list)
    # Lots from before `records_since` are not judged, even if they were in a burn-in.
    early = workspace.early_lots.select("supplier", plate_lot="lot")
    gpus = gpus.join(early, on=early.columns, how="anti")
    capable = capabilities(workspace, conformance)
    lots = []
    samples = []
    reason_rows = []
    tallied = tally(workspace.delivered, conformance, gpus, count_by_lot(back), workspace.cache)
    for lot in rows_of(tallied, LotRow):
        key = lot_key(lot)
        spec = workspace.specs.get((lot["part"], lot["revision"]))
        own_samples = []
        if spec:
            own_samples = list(samples_of(lot, spec, pieces, history, tightened))
        else:
            lot["missing"] = 0
        evidence = LotEvidence(
            lot,
            spec,
            exceptions[key],
            own_samples,
            capabilities=capable.get(key, []),
            unclear=unclear.get(key, []),
            findings=concerns.get(key, []),
            unrecorded_serials=unrecorded.get(key, []),
        )
        factory, reasons = _reasons(evidence)
        lots.append(_with_verdict(lot, factory, reasons))
        reason_rows += [_reason_row(lot, reason) for reason in reasons if _needs_attention(reason)]
        for sample in own_samples:
            accepted = sample.accepted_at_first(_verdict(factory)) if lot["received"] else None
            if accepted is not None:
                history[lot["supplier"], lot["part"], sample.characteristic].append(accepted)
            samples.append(_sample_row(lot, sample, accepted))
    rank = col("verdict").cast(pl.Enum(Verdict))
    worst_first = tables.from_rows(lots, tables.LOTS).sort(
        rank, "critical_failure", "received", *LOT, descending=[False, True, True, False, False], nulls_last=True
    )
    return Verdicts(
        worst_first, tables.from_rows(samples, tables.SAMPLES), tables.from_rows(reason_rows, tables.REASONS), back
    )


def _needs_attention(reason: Reason) -> bool:
    return reason.verdict != Verdict.ACCEPT or bool(reason.serials or reason.ask)


def _reason_row(lot: LotRow, reason: Reason) -> dict[str, object]:
    return vars(reason) | {"supplier": lot["supplier"], "lot": lot["lot"], "serials": list(reason.serials)}


def _sample_row(lot: LotRow, sample: Sample, accepted_at_first: bool | None) -> dict[str, object]:
    return {
        "supplier": lot["supplier"],
        "lot": lot["lot"],
        "characteristic": sample.characteristic,
        "severity": sample.severity,
        "status": sample.status,
        "sample_size": sample.plan.sample_size,
        "accept": sample.plan.accept,
        "reject": sample.plan.reject,
        "tested": sample.tested,
        "failed": sample.failed,
        "accepted_at_first": accepted_at_first,
    }


def _findings_by_lot(findings: pl.DataFrame, units: pl.DataFrame) -> dict[LotKey, list[tuple[FindingRow, list[str]]]]:
    found: dict[LotKey, list[tuple[FindingRow, list[str]]]] = defaultdict(list)
    for finding in rows_of(findings.filter("current", owner=Owner.SUPPLIER), FindingRow):
        for lot in finding["lots"]:
            found[lot_key(lot)].append((finding, _serials_concerned(finding, lot, units)))
    return found


def _serials_concerned(finding: FindingRow, lot: OfLot, units: pl.DataFrame) -> list[str]:
    """No serials means the whole lot."""
    if finding["cause"] == Cause.PLATE:
        return [finding["value"]]
    if finding["cause"] in GENEALOGY:  # this includes the plates that are still in stock
        of_lot = col("supplier").eq_missing(lot["supplier"]) & col("lot").eq_missing(lot["lot"])
        return units.filter("shipped", of_lot, col(finding["cause"]) == finding["value"])["serial"].to_list()
    return []


def _reasons(evidence: LotEvidence) -> tuple[list[Reason], list[Reason]]:
    """The reasons from the factory's records alone, and all reasons with the worst first."""
    lot = evidence.lot
    factory = list(factory_reasons(evidence))
    if not lot["failed"] and _verdict(factory) == Verdict.ACCEPT:
        units = f" for all {lot['passed']:,} shipped units" if lot["passed"] > 1 else ""
        factory.insert(0, Reason(ReasonCode.CONFORMS, Verdict.ACCEPT, f"The records meet the spec{units}."))
    reasons = [*factory, *mounting_reasons(evidence), *burnin_reasons(evidence)]
    return factory, sorted(reasons, key=lambda reason: WORST_FIRST.index(reason.verdict))


def _with_verdict(lot: LotRow, factory: Sequence[Reason], reasons: Sequence[Reason]) -> LotRow:
    failures = [reason for reason in factory if reason.verdict == Verdict.REJECT]
    lacking = [reason for reason in factory if reason.lacks_evidence]
    return lot | {
        "verdict": _verdict(reasons),
        "factory_verdict": _verdict(factory),
        "reasons": [{"code": reason.code, "message": reason.message} for reason in reasons],
        "critical_failure": any(reason.critical for reason in failures),
        "evidence_missing": bool(lacking),
        "critical_evidence_missing": any(reason.critical for reason in lacking),
    }


def _verdict(reasons: Sequence[Reason]) -> Verdict:
    return min((reason.verdict for reason in reasons), key=WORST_FIRST.index, default=Verdict.ACCEPT)
