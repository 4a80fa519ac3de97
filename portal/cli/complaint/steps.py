"""`portal complaint open`, `respond`, `reject`, `remind` and `close`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from portal.cli.complaint.options import Add, Agreed, ContainmentDue, Cost, Currency, Due, Number, Out, Rma, new_lines
from portal.cli.complaint.report import report, report_change
from portal.cli.exits import refusals
from portal.cli.options import AsOf, Force, Json, folder, today
from portal.cli.recording import By, Day, Note, Serials, assessed_with_ledger, day, day_option, number_option, who
from portal.model.complaints import ComplaintOutcome, ComplaintSeverity

app = typer.Typer()


@app.command("open")
def open_(
    ctx: typer.Context,
    supplier: str,
    lot: Annotated[str | None, typer.Argument(help="May be left out with --finding or --defect.")] = None,
    characteristic: Annotated[list[str] | None, typer.Option(help="Only this characteristic. Repeatable.")] = None,
    finding: Annotated[
        list[str] | None, typer.Option(help="This burn-in finding, in all its lots. Repeatable.")
    ] = None,
    defect: Annotated[str | None, typer.Option(help='A defect with no reading, such as "crushed boxes".')] = None,
    serial: Serials = None,
    part: Annotated[str | None, typer.Option(help="The part, for a complaint with no lot.")] = None,
    quantity: Annotated[int | None, typer.Option(min=1, help="How many units have the defect.")] = None,
    text: Annotated[str | None, typer.Option(help="Your own words to the supplier.")] = None,
    photo: Annotated[list[Path] | None, typer.Option(help="A JPEG or PNG file. Repeatable.")] = None,
    rma: Rma = None,
    add: Add = None,
    severity: Annotated[ComplaintSeverity | None, typer.Option(help="Default: from the evidence.")] = None,
    cost: Cost = None,
    currency: Currency = None,
    containment_due: ContainmentDue = None,
    due: Due = None,
    why: Annotated[str | None, typer.Option(help="Why to complain although the evidence points elsewhere.")] = None,
    note: Note = None,
    by: By = None,
    out: Out = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Draft a complaint: a PDF, a debit note, an evidence workbook, an 8D form and a mail draft. Nothing is sent.

    \b
    Examples:
      portal complaint open altura L2402
      portal complaint open altura --defect "braze alloy changed without notice" --severity major
    """
    from portal.commands.complaint.complaints import open_complaint
    from portal.commands.complaint.opening.evidence import ComplaintOptions
    from portal.publish.complaint.documents import write_first_documents
    from portal.workspace.disk.outputs import Writer

    options = ComplaintOptions(
        characteristics=characteristic or (),
        findings=finding or (),
        defect=(defect or "").strip() or None,
        serials=serial or (),
        quantity=quantity,
        description=text,
        photos=photo or (),
        rma=rma,
        severity=severity,
        add=new_lines(add),
        part=part,
        cost=cost,
        currency=currency,
        containment_due=day(containment_due),
        response_due=day(due),
        why=why,
        note=note,
    )
    assessment = assessed_with_ledger(ctx, as_of, as_json)
    with refusals(as_json):
        if out:
            Writer(folder(ctx)).check_folder(out)
        complaint, problems = open_complaint(assessment, supplier, lot, options, by=who(by))
    files, more = write_first_documents(folder(ctx), complaint.number, out)
    report(complaint, assessment.as_of, as_json, [*problems, *more], files, claim=True)


@app.command()
def respond(
    ctx: typer.Context,
    number: Number,
    file: Annotated[Path | None, typer.Argument(help="The filled 8D form, or the supplier's own report.")] = None,
    received: Annotated[Day, day_option("--received", "When the answer came. Default: today.")] = None,
    contained: Annotated[Day, day_option("--contained", "When the supplier contained the problem.")] = None,
    fixed: Annotated[Day, day_option("--fixed", "From when its corrective action is in force.")] = None,
    agreed: Agreed = None,
    complete: Annotated[
        bool | None,
        typer.Option("--complete/--interim", help="Whether it gives root cause and corrective action."),
    ] = None,
    objection: Annotated[str | None, typer.Option(metavar="TEXT", help="Why the supplier denies the fault.")] = None,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Record the supplier's answer: read its filled form, or file its own report with your judgement of it.

    \b
    Examples:
      portal complaint respond SCAR-0001 SCAR-0001-8D.xlsx
      portal complaint respond SCAR-0001 their-report.pdf --complete
    """
    from portal.commands.complaint.replies import Reply, file_reply

    now = today(ctx, as_of)
    reply = Reply(now, day(received), day(contained), day(fixed), agreed, complete, objection, note, who(by))
    with refusals(as_json):
        complaint, problems = file_reply(folder(ctx), number, file, reply)
    report(complaint, now, as_json, problems)


@app.command()
def reject(
    ctx: typer.Context,
    number: Number,
    why: Annotated[str, typer.Option(help="What is wrong with the answer. The supplier reads this.")],
    due: Due = None,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Reject an answer or an objection. The complaint is open again, with a new due date and a mail draft.

    Example: portal complaint reject SCAR-0001 --why "Operator error is no root cause"
    """
    from portal.commands.complaint import complaints

    assessment = assessed_with_ledger(ctx, as_of, as_json)
    with refusals(as_json):
        complaint = complaints.reject(assessment, number, why, response_due=day(due), note=note, by=who(by))
    report_change(ctx, complaint, assessment.as_of, as_json, create=True)


@app.command()
def remind(
    ctx: typer.Context,
    number: Number,
    out: Out = None,
    force: Force = False,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Write a mail draft that says what the supplier owes, and what is overdue. Nothing is sent.

    Example: portal complaint remind SCAR-0001
    """
    from portal.publish.complaint.documents import write_reminder

    now = today(ctx, as_of)
    with refusals(as_json):
        complaint, (files, problems) = write_reminder(
            folder(ctx), number, on=now, folder=out, force=force, note=note, by=who(by)
        )
    report(complaint, now, as_json, problems, files)


@app.command()
def close(
    ctx: typer.Context,
    number: Number,
    outcome: Annotated[ComplaintOutcome, typer.Option(help="Only an upheld complaint counts against the supplier.")],
    recovered: Annotated[float | None, number_option("--recovered", "All money so far, credits included.")] = None,
    agreed: Agreed = None,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Close a complaint. Close it again to correct the outcome or the agreed sum.

    Example: portal complaint close SCAR-0001 --outcome upheld --agreed 360
    """
    from portal.commands.complaint import complaints

    now = today(ctx, as_of)
    with refusals(as_json):
        complaint = complaints.close(
            folder(ctx), number, outcome, on=now, cost_agreed=agreed, cost_recovered=recovered, note=note, by=who(by)
        )
    report_change(ctx, complaint, now, as_json)
