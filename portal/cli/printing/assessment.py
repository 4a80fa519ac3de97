"""An assessment on the terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import polars as pl
from polars import col

from portal.actions.lookup import by_lot
from portal.assessment import Assessment
from portal.cli.printing.material import paragraph
from portal.cli.printing.terminal import print_table, say
from portal.model.gpu_summary import median_in_words
from portal.model.material import Scope, headline
from portal.model.problems import place
from portal.model.reasons import ReasonCode
from portal.model.rows import AssessedLot, CheckRow, LotRow, lot_key, rows_of
from portal.model.statuses import Status, Verdict
from portal.model.tables import LOT
from portal.model.text.numbers import counted, listed
from portal.verdict.wording import describe_check

SHOWN = 30
_ROWS_BESIDE_ERRORS = 8  # the errors come first, and must stay on the screen
_MIN_ALIKE = 3
_NEVER_PRINTED = (ReasonCode.NO_BURNIN, ReasonCode.BURNIN_CLEAR)
_MINOR_REASONS = (*_NEVER_PRINTED, ReasonCode.MARGINAL, ReasonCode.CONFORMS, ReasonCode.SAMPLE_PASSED)


class _Check(CheckRow):
    file: str | None
    sheet: str | None
    row: int | None


def print_assessment(assessment: Assessment) -> None:
    lots = assessment.lots
    if lots.is_empty() and assessment.gpus.is_empty():
        say("No lots yet. List deliveries in receipts/ and put each supplier's files in records/<supplier>/.")
        return
    needs_nothing = (col("verdict") == Verdict.ACCEPT) & (col("scope") == Scope.NONE)
    groups = _alike(lots.filter(~needs_nothing))
    room = _ROWS_BESIDE_ERRORS if assessment.errors else SHOWN
    accepted = lots.filter(needs_nothing).head(max(room - len(groups), 0))
    shown = [group[0] for group in groups[:SHOWN]] + rows_of(accepted, AssessedLot)
    _print_lots(shown)
    _print_groups(groups[:room], assessment.actions)
    findings = assessment.findings.filter("current")
    if findings.height:
        say("Burn-in findings")
        for owner, summary in findings.head(SHOWN).select("owner", "summary").iter_rows():
            paragraph(f"{owner}: {summary}")
        say()
    if findings.height > SHOWN or len(groups) > room or len(shown) < lots.height:
        say("The lists are cut short. `portal build` and --json give all.")
    _print_totals(assessment)


def _print_lots(lots: Sequence[AssessedLot]) -> None:
    headers = ("Verdict", "Supplier", "Lot", ">Qty", ">Usable", ">Pass", ">Fail", ">Incomplete", ">No record", ">mK/W")
    rows = []
    for lot in lots:
        counts = (lot["quantity"], lot["usable"], lot["passed"], lot["failed"], lot["incomplete"], lot["missing"])
        median = median_in_words(lot["burnin_median_mk_per_w"], lot["burnin_measure"])
        rows.append((lot["verdict"], lot["supplier"], lot["lot"], *counts, median))
    print_table(headers, rows)


def _print_groups(groups: Sequence[list[AssessedLot]], actions: pl.DataFrame) -> None:
    messages = by_lot(actions).select(*LOT, "message").rows_by_key(LOT)
    for first, *others in groups:
        title = f"{first['supplier'] or 'Unknown supplier'} lot {first['lot']}"
        if others:
            names = listed([str(lot["lot"]) for lot in others], 4)
            title += f", and {len(others):,} more for like reasons ({names})"
        _print_verdict(first, f"{title}. {headline(first['material'])}", _MINOR_REASONS)
        for (message,) in messages.get(lot_key(first)) or [(first["next_action"],)]:
            paragraph(f"Next: {message}")
        say()


def _print_totals(assessment: Assessment) -> None:
    lots = assessment.lots
    verdicts = ", ".join(f"{(lots['verdict'] == word).sum():,} to {word}" for word in reversed(Verdict))
    totals = f"{counted(lots.height, 'lot')}: {verdicts}."
    gpus = assessment.gpus.filter("latest")
    if gpus.height:
        totals += f" {gpus['flagged'].sum():,} of {counted(gpus.height, 'GPU')} flagged."
    say(totals)
    if assessment.actions.height:
        kinds = assessment.actions["kind"].to_list()
        counts = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in dict.fromkeys(kinds))
        say(f"{counted(len(kinds), 'action')}: {counts}. `portal actions` lists them.")
    if assessment.questions.height:
        say(f"{counted(assessment.questions.height, 'question')} about the records: see the scorecards.")


def _alike(lots: pl.DataFrame) -> list[list[AssessedLot]]:
    """Groups a supplier's lots that are held for the same reason codes, if there are several. Others stay single."""
    groups: dict[object, list[AssessedLot]] = defaultdict(list)
    for lot in rows_of(lots, AssessedLot):
        if lot["verdict"] == Verdict.HOLD and not lot["failed"]:
            codes = frozenset(reason["code"] for reason in lot["reasons"] or ())
            groups[lot["supplier"], codes].append(lot)
        else:
            groups[lot_key(lot)].append(lot)
    found = []
    for group in groups.values():
        if len(group) >= _MIN_ALIKE:
            found.append(group)
        else:
            found += [[lot] for lot in group]
    return found


def print_check(assessment: Assessment) -> None:
    (spec,) = assessment.workspace.specs.values()
    exceptions = assessment.checks.filter("shipped", col("status") != Status.PASS).sort("status", "lot", "serial")
    if exceptions.height:
        rows = (
            (
                check["status"],
                check["serial"] or f"lot {check['lot'] or ''}",
                spec.label(check["characteristic"]),
                check["detail"] or describe_check(check, spec),
                place(check["file"], check["sheet"], check["row"]),
            )
            for check in rows_of(exceptions.head(SHOWN), _Check)
        )
        print_table(("Status", "Serial", "Characteristic", "Reading", "Where"), rows)
    if exceptions.height > SHOWN:
        say(f"{exceptions.height - SHOWN:,} more exceptions are in the JSON document.\n")
    for lot in rows_of(assessment.lots, AssessedLot):
        counts = f"{lot['passed']:,} pass, {lot['failed']:,} fail, {lot['incomplete']:,} incomplete"
        _print_verdict(lot, f"lot {lot['lot'] or 'with no number'} by {spec.part} revision {spec.revision}: {counts}")
        say()


def _print_verdict(lot: LotRow, title: str, left_out: Sequence[ReasonCode] = _NEVER_PRINTED) -> None:
    say(f"{str(lot['verdict']).upper()}  {title}", style=lot["verdict"])
    for reason in lot["reasons"] or ():
        if reason["code"] not in left_out:
            paragraph(reason["message"])
