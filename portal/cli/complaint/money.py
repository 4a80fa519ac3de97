"""`portal complaint amend`, `credit` and `statement`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from portal.cli.complaint.options import (
    AMOUNT,
    COUNT,
    Add,
    ContainmentDue,
    Cost,
    Currency,
    Due,
    Number,
    Rma,
    by_line_number,
    new_lines,
    unreadable,
)
from portal.cli.complaint.report import report_change
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Force, Json, folder, today
from portal.cli.printing.terminal import print_json, print_table, say
from portal.cli.recording import By, Note, day, who
from portal.model.problems import Problem

app = typer.Typer()


@app.command()
def amend(
    ctx: typer.Context,
    number: Number,
    add: Add = None,
    change: Annotated[
        list[str] | None, typer.Option(metavar="LINE=AMOUNT", help="Give a line another amount. Repeatable.")
    ] = None,
    units: Annotated[
        list[str] | None, typer.Option(metavar="LINE=COUNT", help="Bill a line for this many units. Repeatable.")
    ] = None,
    drop: Annotated[list[int] | None, typer.Option(metavar="LINE", help="Take a line out. Repeatable.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="SERIAL", help="Take a unit out of every line. Repeatable.")
    ] = None,
    cost: Cost = None,
    currency: Currency = None,
    containment_due: ContainmentDue = None,
    due: Due = None,
    rma: Rma = None,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Change the claim, a due date or the return number. The evidence stays as it is.

    \b
    Examples:
      portal complaint amend SCAR-0001 --add Freight=120 --units 2=40 --drop 3
      portal complaint amend SCAR-0001 --due 2026-11-30 --rma RMA-1182
    """
    from portal.commands.complaint import complaints

    now = today(ctx, as_of)
    edits = complaints.ClaimEdits(
        add=new_lines(add),
        amounts={
            line: float(amount) for line, amount in by_line_number(change, "--change", AMOUNT, "2=300.50").items()
        },
        units={line: int(count) for line, count in by_line_number(units, "--units", COUNT, "2=40").items()},
        drop=drop or (),
        without=without or (),
    )
    with refusals(as_json):
        complaint = complaints.amend(
            folder(ctx),
            number,
            on=now,
            containment_due=day(containment_due),
            response_due=day(due),
            edits=edits,
            cost=cost,
            currency=currency,
            rma=rma,
            note=note,
            by=who(by),
        )
    report_change(ctx, complaint, now, as_json, claim=True)


@app.command()
def credit(
    ctx: typer.Context,
    number: Number,
    amount: Annotated[str, typer.Argument(help="In the currency of the claim, such as 1200.50.")],
    reference: Annotated[str, typer.Option(help="The number of the credit note or the payment.")],
    correct: Annotated[bool, typer.Option("--correct", help="Replace the amount booked under that reference.")] = False,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Book money that came in, before or after closure.

    Example: portal complaint credit SCAR-0001 200 --reference CN-77
    """
    from portal.commands.complaint import complaints

    if not re.fullmatch(AMOUNT, amount, re.ASCII):
        raise unreadable(amount, "AMOUNT", "1200.50")
    now = today(ctx, as_of)
    with refusals(as_json):
        complaint = complaints.credit(
            folder(ctx), number, float(amount), reference, on=now, correct=correct, note=note, by=who(by)
        )
    report_change(ctx, complaint, now, as_json)


@app.command()
def statement(
    ctx: typer.Context,
    supplier: Annotated[str | None, typer.Argument(help="Only this supplier's, and also as a PDF to send.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.pdf", help="Default: complaints/statement-<supplier>.pdf.")
    ] = None,
    force: Force = False,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Show what is claimed, agreed, paid and open, supplier by supplier.

    Example: portal complaint statement altura
    """
    from portal.publish.complaint.documents import write_statement
    from portal.publish.complaint.report import STATEMENT_HEADERS, statement_rows, statements_on

    if out and not supplier:
        raise typer.BadParameter("A statement goes to one supplier. Name it.", param_hint="--out")
    now = today(ctx, as_of)
    files: list[Path] = []
    problems: list[Problem] = []
    with refusals(as_json):
        statements = statements_on(folder(ctx), now, supplier)
        if supplier and statements:
            files, problems = write_statement(folder(ctx), statements[0], now, out, force=force)
    if as_json:
        documents = [each.document() for each in statements]
        print_json({"format": 1, "statements": documents, "files": files, "problems": list(map(vars, problems))})
    elif statements:
        print_table(STATEMENT_HEADERS, (row for each in statements for row in statement_rows(each)))
        for file in files:
            say(f"Wrote {file}")
    else:
        say(f"Nothing is claimed from {supplier}." if supplier else "Nothing is claimed.")
    finish(problems)
