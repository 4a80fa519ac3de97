"""The entry point of this stage. It makes the tables that every supplier figure is calculated from."""

from __future__ import annotations

import datetime as dt
from dataclasses import replace
from functools import partial

import polars as pl

from portal.complaints.pricing import price_faults
from portal.complaints.stage import Complaints
from portal.conform.judge import Conformance
from portal.ledger.state import Ledger
from portal.model.receipts import ReceiptKind
from portal.model.tables import LOT
from portal.score.closed import read_closed_periods
from portal.score.complaints import complaint_rows
from portal.score.costs import cost_lines, suppliers_faults
from portal.score.defects import characteristics_of, delivered_defects
from portal.score.deliveries import judged_deliveries
from portal.score.escapes import escapes, lots_excused_for_heat, lots_too_hot, suppliers_findings
from portal.score.good_parts import with_good_parts
from portal.score.history import ScoreHistory
from portal.score.lots import bought_lots, lot_figures, with_first_pass, with_outcomes
from portal.score.nonconforming import with_nonconforming
from portal.score.records import owed_readings, with_critical_gaps, with_records
from portal.score.results.statement import Policy
from portal.score.tables import ScoreTables
from portal.workspace.contents import Workspace


def score_suppliers(
    workspace: Workspace,
    conformance: Conformance,
    ledger: Ledger,
    complaints: Complaints,
    as_of: dt.date,
    *,
    lots: pl.DataFrame,
    samples: pl.DataFrame,
    gpus: pl.DataFrame,
    findings: pl.DataFrame,
    material: pl.DataFrame,
    rejections: pl.DataFrame,
) -> ScoreHistory:
    settings = workspace.settings
    bought = bought_lots(workspace, lots)
    specified = bought.filter("specified")
    defects = delivered_defects(workspace, conformance, lots, rejections, ledger).join(specified, on=LOT, how="semi")
    blamed = suppliers_findings(findings, ledger)
    escaped = escapes(specified, gpus, blamed, complaints, settings.timezone)
    too_hot = lots_too_hot(specified, gpus, blamed)
    certified = material.filter("certified")
    owed = owed_readings(conformance.checks, lots, ledger, certified)

    counted = with_records(specified, conformance, defects, owed, certified)
    counted = with_critical_gaps(counted, characteristics_of(specified, workspace.specs), owed)
    counted = with_nonconforming(counted, defects, escaped, samples, too_hot, conformance.unclear, ledger)
    counted = with_outcomes(counted, defects, blamed, lots_excused_for_heat(findings, ledger))
    counted = with_first_pass(counted, conformance, defects)
    counted = with_good_parts(counted, ledger)

    faults = suppliers_faults(counted, defects, escaped)
    answers = complaint_rows(complaints.cases, as_of)
    purchases = workspace.receipts.filter(pl.col("received").is_not_null(), kind=ReceiptKind.NEW).join(
        bought, on=LOT, how="semi"
    )
    named = (frame["supplier"].drop_nulls().unique() for frame in (lots, workspace.receipts, answers))
    suppliers = tuple(sorted(set(workspace.profiles).union(*named)))

    def tables_under(policy: Policy) -> ScoreTables:
        """A policy sets how much a concession counts, the grace period and the cost rates."""
        relief = pl.col("conceded") * policy.scoring.concession_relief
        charged = pl.col("nonconforming") + pl.col("lacking_evidence") - relief
        figures = lot_figures(counted.with_columns(concession_relief=relief, charged=charged), bought)
        deliveries = judged_deliveries(complaints.deliveries, as_of, policy.scoring.grace_days)
        at_its_rates = replace(workspace, settings=settings.model_copy(update={"costs": policy.costs}))
        price = partial(price_faults, workspace=at_its_rates, lots=lots, ledger=ledger, as_of=as_of)
        return ScoreTables(
            scoring=policy.scoring,
            costs=policy.costs,
            suppliers=suppliers,
            lots=figures,
            defects=defects,
            deliveries=deliveries,
            due=deliveries.drop_nulls("promised"),
            escapes=escaped,
            critical_escapes=escaped.filter("critical"),
            complaints=answers,
            cost_lines=cost_lines(faults, ledger.complaints, figures, escaped, price, policy.costs),
            supplied=figures,
            purchases=purchases.with_columns(amount=pl.col("quantity") * pl.col("unit_price")),
        )

    targets = {name: profile.targets for name, profile in workspace.profiles.items()}
    policy = Policy(scoring=settings.scoring, costs=settings.costs, targets=targets)
    closed, unreadable = read_closed_periods(ledger)
    today = tables_under(policy)
    with_rows = []
    for period in closed:
        rows = today if period.has_terms_of(policy) else tables_under(period.policy)
        with_rows.append((period, rows))
    return ScoreHistory(as_of, policy, today, tuple(with_rows), tuple(unreadable))
