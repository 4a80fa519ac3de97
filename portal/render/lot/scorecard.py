"""Each lot's scorecard: its view, and from that its page, its PDF and its workbook."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.conform import codes
from portal.ledger.codes import DECISION_STALE
from portal.ledger.complaint import Complaint
from portal.ledger.results import LotDecisions
from portal.material.codes import VERDICT_CHANGED
from portal.model.findings import BY_DESIGN, Measure, Owner
from portal.model.problems import Problem, Severity
from portal.model.questions import KINDS, RETEST_BIAS
from portal.model.reasons import ReasonCode
from portal.model.rows import (
    ActionRow,
    AssessedLot,
    OfLot,
    ReasonRow,
    VerdictChange,
    lot_key,
    rows_by_lot,
    whole_rows_of,
)
from portal.model.statuses import Status
from portal.model.tables import GENEALOGY, LOT
from portal.process.results import LotProcess
from portal.render.kit.audience import BUYER, Audience, Masthead, Page
from portal.render.kit.formats import LoggedDefect
from portal.render.kit.html import render
from portal.render.kit.names import FLEET, Names
from portal.render.kit.pdf import Attachment, to_pdf
from portal.render.lot.burnin import CAUSES, Burnin
from portal.render.lot.characteristics import CharacteristicTable
from portal.render.lot.exceptions import ExceptionTable
from portal.render.lot.in_service import Listing, ServiceView, service_views
from portal.render.lot.readings import Readings
from portal.render.lot.units import UnitTable
from portal.render.lot.view import (
    CheckMark,
    ComplaintNote,
    FieldFailure,
    Finding,
    Links,
    LotView,
    Question,
    Receipt,
    Sample,
)
from portal.render.lot.workbook import lot_workbook
from portal.render.process import charts as process_charts

__all__ = ["LotView", "lot_html", "lot_pdf", "lot_views", "lot_workbook"]

Key = tuple[Any, ...]
L = TypeVar("L", bound=OfLot)

# Rows that the PDF prints.
_MAX_INDICES = 6
_MAX_IN_SERVICE = 4
_GPU_COLUMNS = (
    *("run", "run_started", "run_order", "host", "slot", "gpu", "plate_serial", *GENEALOGY, "samples", "temp_c"),
    *("inlet_c", "power_w", "r_mk_per_w", "r_step_mk_per_w", "offset_k", "z", "z_adjusted"),
    *("throttled", "flagged", "latest", "note", "cause", "owner"),
)
# The exceptions and the decisions say these already.
_SHOWN_ELSEWHERE = {
    code.name
    for code in (
        *(codes.READING_UNREADABLE, codes.READING_UNDECIDED, codes.ATTEMPTS_CONFLICT, codes.PASS_CONTRADICTED),
        DECISION_STALE,
        VERDICT_CHANGED,
    )
}


def lot_views(assessment: Assessment, audience: Audience = BUYER) -> dict[Key, LotView]:
    """By supplier and lot. For a supplier, pass an assessment that has been cut down to it."""
    workspace = assessment.workspace
    internal = audience.internal
    names = Names.of(assessment)
    masthead = Masthead.of(workspace, audience)
    whose_copy = "buyer’s copy" if internal else "supplier’s copy"
    fleet = audience.fleet or {}
    if internal:
        fleet = assessment.fleet.baselines
    units = _frames_by_lot(assessment.units)
    attempts = _frames_by_lot(assessment.attempts_with_counts_as.drop("record"))
    checks = _frames_by_lot(assessment.checks.filter("shipped", (col("status") != Status.PASS) | col("marginal")))
    gpus = _frames_by_lot(_explained_gpus(assessment, internal))
    deliveries = workspace.receipts.drop_nulls("received").select(*LOT, "received", "quantity", "po", "kind")
    receipts = _rows_by_lot(deliveries.sort("received"), Receipt)
    material = _frames_by_lot(assessment.material)
    actions = _rows_by_lot(assessment.lot_actions, ActionRow)
    history: dict[Key, list[VerdictChange]] = defaultdict(list)
    for change in assessment.verdict_changes:
        history[lot_key(change)].append(change)
    failures = rows_by_lot(workspace.field_failures.sort("found", "serial"), FieldFailure)
    samples = _rows_by_lot(assessment.samples, Sample)
    released = col("id").is_in(list(assessment.ledger.released_questions))
    shown_questions = assessment.questions.with_columns(released=released).filter(col("released") | internal)
    questions = _rows_by_lot(shown_questions, Question)
    findings = _rows_by_lot(_findings(assessment, internal), Finding)
    marks = rows_by_lot(assessment.marks, CheckMark)
    logged = rows_by_lot(assessment.logged_failures, LoggedDefect)
    low_cpk = rows_by_lot(assessment.reasons.filter(code=ReasonCode.CPK_LOW), ReasonRow)
    problems = _problems(assessment, internal)
    processes = assessment.process.by_lot
    services = service_views(assessment, audience)
    suppliers = set(assessment.suppliers["supplier"])

    def view(lot: AssessedLot) -> LotView:
        supplier = lot["supplier"]
        name = lot["lot"]
        key = (supplier, name)
        spec = workspace.specs.get((lot["part"], lot["revision"]))
        decisions = assessment.lot_decisions.get(key, LotDecisions())
        supplier_name = workspace.supplier_name(supplier)
        judged_by = "no spec"
        spec_page = None
        if spec:
            judged_by = f"{spec.part} revision {spec.revision}"
            spec_page = names.spec(spec.part, spec.revision)
        footer = f"Lot {name} · {supplier_name} · {judged_by} · {whose_copy}"
        # The paired plot is the question about bias as a picture, so it is released with it.
        shows_bias = internal or any(question["code"] == RETEST_BIAS.code for question in questions[key])
        baseline = None
        if gpus(key).height and lot["burnin_measure"]:
            baseline = fleet.get((lot["part"], Measure(lot["burnin_measure"])))
        process = processes[key]
        if not shows_bias:
            process = replace(process, retests=())
        return LotView(
            page=Page(masthead, names.lot(*key), f"Lot {name}, {supplier_name}: {lot['verdict']}", footer),
            links=Links(
                workbook=names.lot(*key, ".xlsx"),
                pdf=names.lot(*key, ".pdf") if audience.pdfs else None,
                supplier=names.supplier(supplier) if supplier and supplier in suppliers else None,
                spec=spec_page,
                fleet=FLEET if internal else None,
            ),
            supplier_name=supplier_name,
            timezone=workspace.settings.timezone,
            lot=lot,
            spec=spec,
            receipts=receipts[key],
            units=units(key),
            material=material(key),
            actions=actions[key],
            checks=checks(key),
            attempts=attempts(key),
            samples={sample["characteristic"]: sample for sample in samples[key]},
            gpus=gpus(key),
            fleet=baseline,
            findings=findings[key],
            questions=questions[key],
            history=history[key],
            failures=failures[key],
            rulings=(*decisions.dispositions, *decisions.disputes),
            marks=marks[key],
            logged_failures=logged[key],
            low_cpk=frozenset(reason["subject"] for reason in low_cpk[key] if reason["subject"]),
            complaints=tuple(_complaint_note(complaint, assessment) for complaint in decisions.complaints),
            problems=problems[key],
            process=process,
            service=services.get(key),
        )

    lots = whole_rows_of(assessment.lots.drop_nulls("lot"), AssessedLot)
    return {lot_key(lot): view(lot) for lot in lots if internal or lot["supplier"] == audience.supplier}


def lot_html(view: LotView, *, pdf: bool = False) -> str:
    whole = view.process
    if pdf:
        view = replace(view, process=_process_in_brief(view.process), service=_service_in_brief(view.service))
    readings = Readings(view)
    return render(
        "lot/scorecard.html.j2",
        view=view,
        pdf=pdf,
        readings=readings,
        spec_table=CharacteristicTable(readings),
        exceptions=ExceptionTable(readings),
        unit_table=UnitTable(readings),
        burnin=Burnin(view),
        whole_process=whole,
        process_charts=process_charts,
        question_kinds=KINDS,
        causes=CAUSES,
    )


def lot_pdf(view: LotView) -> bytes:
    """PDF/A-3b, with the workbook inside."""
    rows = Attachment(PurePosixPath(view.links.workbook).name, lot_workbook(view), "Every row behind this scorecard")
    return to_pdf(lot_html(view, pdf=True), [rows])


def _process_in_brief(process: LotProcess) -> LotProcess:
    """The least capable characteristics, in the spec's order, and the steps that lose units."""
    ppk = {at: row.capability.ppk.value for at, row in enumerate(process.indices) if row.capability}
    least = sorted(ppk, key=ppk.__getitem__)[:_MAX_INDICES]
    steps = tuple(step for step in process.steps if step.first_pass < step.judged)
    return replace(process, indices=tuple(process.indices[at] for at in sorted(least)), steps=steps)


def _service_in_brief(service: ServiceView | None) -> ServiceView | None:
    """The first of each list, and only the tighter limits that sort plates better than chance."""
    if service is None:
        return None

    def first(listing: Listing) -> Listing:
        return replace(listing, rows=listing.rows[:_MAX_IN_SERVICE])

    if factory := service.factory:
        beyond_chance = tuple(limit for limit in factory.limits if limit["beyond_chance"])
        factory = replace(factory, suspects=first(factory.suspects), limits=beyond_chance)
    return replace(
        service,
        factory=factory,
        remounts=first(service.remounts),
        fouling=first(service.fouling),
        failures=first(service.failures),
    )


def _frames_by_lot(frame: pl.DataFrame) -> Callable[[Key], pl.DataFrame]:
    """Gives a lot's rows as a frame, which is empty if it has none."""
    parts = frame.partition_by(LOT, as_dict=True, include_key=False)
    empty = frame.drop(LOT).clear()
    return lambda key: parts.get(key, empty)


def _rows_by_lot(frame: pl.DataFrame, row_type: type[L]) -> dict[Key, list[L]]:
    """With every column, since the templates read more than the type names."""
    rows: dict[Key, list[L]] = defaultdict(list)
    for row in whole_rows_of(frame, row_type):
        rows[lot_key(row)].append(row)
    return rows


def _explained_gpus(assessment: Assessment, internal: bool) -> pl.DataFrame:
    """Each flagged GPU gets the cause of its smallest finding. Slots and designs are no cause: flags allow for them."""
    position = ["host", "slot", "gpu", "plate_serial"]
    causes = (
        assessment.findings.filter("current", ~col("cause").is_in(BY_DESIGN))
        .sort(col("gpus").list.len(), "id")
        .select("cause", "owner", "gpus")
        .explode("gpus", empty_as_null=False)
        .unnest("gpus")
        .select(*position, "cause", "owner", flagged=True, latest=True)
        .unique(position, keep="first")
    )
    gpus = assessment.gpus.join(
        causes, on=[*position, "flagged", "latest"], how="left", nulls_equal=True, maintain_order="left"
    )
    columns = list(_GPU_COLUMNS)
    if internal:
        columns += ["tim_lot", "torque", "file"]
    return gpus.select("supplier", *columns, lot="plate_lot")


def _findings(assessment: Assessment, internal: bool) -> pl.DataFrame:
    """One row per finding and lot. A supplier sees only its own findings, since the others name the buyer's hosts."""
    findings = (
        assessment.findings.filter("current", (col("owner") == Owner.SUPPLIER) | internal)
        .drop("plates", "gpus")
        .explode("lots", empty_as_null=False)
        .unnest("lots")
    )
    marks = [assessment.finding_marks.get(key) for key in findings.select("supplier", "id").iter_rows()]
    return findings.with_columns(mark=pl.Series(marks, dtype=pl.String))


def _problems(assessment: Assessment, internal: bool) -> dict[Key, list[Problem]]:
    """Why a lot's files were refused, and the warnings that name the lot."""
    workspace = assessment.workspace
    refused = list({problem.file for problem in assessment.problem_list if problem.is_error})
    owners = pl.concat(frame.select(*LOT, "file") for frame in (workspace.unclear, workspace.records))
    lots_of = owners.filter(col("file").is_in(refused)).unique().rows_by_key("file")
    found: dict[Key, list[Problem]] = defaultdict(list)
    for problem in assessment.problem_list:
        may_be_shown = internal or (problem.file or "").startswith("records/")
        if problem.severity == Severity.NOTE or problem.code in _SHOWN_ELSEWHERE or not may_be_shown:
            continue
        if problem.lot:
            found[problem.supplier, problem.lot].append(problem)
        elif problem.is_error:
            for key in lots_of.get(problem.file, []):
                found[key].append(problem)
    return found


def _complaint_note(complaint: Complaint, assessment: Assessment) -> ComplaintNote:
    return ComplaintNote(
        complaint.number,
        Names.complaint(complaint.number),
        complaint.request.subject,
        complaint.status,
        bool(complaint.overdue(assessment.as_of)),
        complaint.opened,
        complaint.response_due,
        complaint.closed,
    )
