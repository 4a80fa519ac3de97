"""A supplier's figures for a period, and how suppliers rank. A figure that cannot be calculated is None."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from portal.model.complaints import ComplaintStatus
from portal.model.config.policy import Scoring, Targets
from portal.model.statuses import Verdict
from portal.score.counting import total
from portal.score.deliveries import units_on_time
from portal.score.money import cost_of
from portal.score.points import rate
from portal.score.results.defects import EscapeStage
from portal.score.results.figures import Figures, Rating, Share
from portal.score.results.statement import Statement
from portal.score.tables import ScoreTables
from portal.score.targets import judge_targets


def figures(rows: ScoreTables) -> Figures:
    """`rows` are those of one supplier."""
    (supplier,) = rows.suppliers
    lots = rows.lots
    received = total(lots, "new")
    without_full_record = total(lots, "without_full_record")
    rejected = lots.filter(outcome=Verdict.REJECT)
    accepted = lots.filter(outcome=Verdict.ACCEPT).height
    on_time = rows.deliveries["on_time"]
    not_withdrawn = rows.complaints.filter(pl.col("status") != ComplaintStatus.WITHDRAWN)
    unrated = Figures(
        supplier=supplier,
        received=received,
        nonconforming=Share(total(lots, "nonconforming"), received),
        defective=Share(total(lots, "defective"), total(lots, "judged")),
        unproven=without_full_record,
        doubtful=total(lots, "lacking_evidence"),
        heat_unsettled=total(lots, "heat_unsettled"),
        rejected_units=total(rejected, "quantity"),
        accepted=Share(accepted, accepted + rejected.height),
        held=lots.filter(outcome=Verdict.HOLD).height,
        first_pass=Share(total(lots, "first_pass"), total(lots, "first_tested")),
        recorded=Share(max(received - without_full_record, 0), received),
        on_time=Share(int(on_time.sum()), on_time.count()),
        on_time_units=units_on_time(rows.due),
        overdue_orders=rows.deliveries.filter(~pl.col("excused"))["received"].null_count(),
        burnin_escapes=rows.escapes.filter(stage=EscapeStage.BURN_IN).height,
        field_escapes=rows.escapes.filter(stage=EscapeStage.FIELD).height,
        charged_escapes=Share(total(rows.escapes, "charged"), total(rows.supplied, "new")),
        complaints=not_withdrawn.height,
        repeats=not_withdrawn["repeat_of"].count(),
        response_days=not_withdrawn.select(pl.col("response_days").median()).item(),
        disputed=total(lots, "disputed"),
        rating=Rating(),
    )
    return replace(unrated, rating=rate(unrated, rows))


def statements(rows: ScoreTables, targets: Mapping[str, Targets]) -> dict[str, Statement]:
    volumes = dict(rows.lots.group_by("part").agg(pl.col("new").sum()).iter_rows())
    return {name: _statement(rows.of_supplier(name), targets.get(name, Targets()), volumes) for name in rows.suppliers}


def _statement(rows: ScoreTables, targets: Targets, volumes: Mapping[str, int]) -> Statement:
    own = figures(rows)
    by_part = rows.lots.group_by("part").agg(pl.col("new").sum()).sort("new", "part", descending=[True, False])
    part, units = next(by_part.iter_rows(), (None, 0))
    share = units / volumes[part] if units and rows.for_buyer else None
    return Statement(own, cost_of(rows), judge_targets(targets, rows, own), part, share)


def ranks(found: Iterable[Statement], scoring: Scoring) -> dict[str, int]:
    """Among suppliers of the same part. Equal suppliers share a rank, and the only supplier of a part has none."""
    ranked = [statement for statement in found if statement.ranked]
    places = {each.supplier: (each.part, each.figures.rating.sort_key(scoring)) for each in ranked}
    entrants = Counter(part for part, _ in places.values())
    return {
        name: 1 + sum(other_part == part and other < place for other_part, other in places.values())
        for name, (part, place) in places.items()
        if entrants[part] > 1
    }
