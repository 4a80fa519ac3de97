"""`portal complaint show`, `list` and `write`. They add nothing to the ledger."""

from __future__ import annotations

from typing import Annotated

import typer

from portal.cli.complaint.options import Number, Out
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Force, Json, folder, today
from portal.cli.printing.terminal import print_json, print_table, say

app = typer.Typer()


@app.command()
def show(ctx: typer.Context, number: Number, as_of: AsOf = None, as_json: Json = False) -> None:
    """Show a complaint as it was opened, what followed, and whether today's records differ.

    Example: portal complaint show SCAR-0001
    """
    from portal.publish.complaint.report import complaint_text, full_document, look_up

    with refusals(as_json):
        case, problems = look_up(folder(ctx), number, today(ctx, as_of))
    if as_json:
        print_json({"format": 1, **full_document(case), "problems": list(map(vars, problems))})
    else:
        say(complaint_text(case))
    finish(problems)


@app.command("list")
def list_(
    ctx: typer.Context,
    supplier: Annotated[str | None, typer.Argument(help="Only this supplier's.")] = None,
    overdue: Annotated[bool, typer.Option("--overdue", help="Only those that are overdue.")] = False,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """List the complaints, those that are overdue first.

    Example: portal complaint list --overdue
    """
    from portal.publish.complaint.report import LIST_HEADERS, list_row, listing

    with refusals(as_json):
        cases = listing(folder(ctx), today(ctx, as_of), supplier, only_overdue=overdue)
    if as_json:
        print_json({"format": 1, "complaints": [case.document() for case in cases], "problems": []})
    elif cases:
        print_table(LIST_HEADERS, map(list_row, cases))
    else:
        say("No complaint is overdue." if overdue else "There are no complaints.")


@app.command()
def write(
    ctx: typer.Context,
    number: Number,
    out: Out = None,
    originals: Annotated[bool, typer.Option("--originals", help="Also the frozen records, specs and answers.")] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a complaint's documents again, from the ledger alone.

    Example: portal complaint write SCAR-0001 --originals
    """
    from portal.publish.complaint.documents import write_documents

    with refusals(as_json):
        files, problems = write_documents(folder(ctx), number, out, originals=originals, force=force)
    if as_json:
        print_json({"format": 1, "files": files, "problems": list(map(vars, problems))})
    else:
        say("\n".join(f"Wrote {file}" for file in files))
    finish(problems)
