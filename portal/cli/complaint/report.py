"""What a `portal complaint` command prints after it has changed a complaint."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from portal.cli.exits import finish
from portal.cli.options import folder
from portal.cli.printing.terminal import print_json, say
from portal.model.problems import Problem

if TYPE_CHECKING:
    from portal.ledger.complaint import Complaint


def report_change(
    ctx: typer.Context, complaint: Complaint, now: dt.date, as_json: bool, *, claim: bool = False, create: bool = False
) -> None:
    from portal.commands.complaint.complaints import balance_problems
    from portal.publish.complaint.documents import refresh_documents

    files, problems = refresh_documents(folder(ctx), complaint.number, create=create)
    report(complaint, now, as_json, [*balance_problems(complaint), *problems], files, claim=claim)


def report(
    complaint: Complaint,
    now: dt.date,
    as_json: bool,
    problems: Sequence[Problem] = (),
    files: Sequence[Path] = (),
    *,
    claim: bool = False,
) -> None:
    from portal.complaints.cases import case_of
    from portal.publish.complaint.report import summary

    case = case_of(complaint, now)
    if as_json:
        print_json({"format": 1, **case.document(), "files": files, "problems": list(map(vars, problems))})
    else:
        say("\n".join([summary(case, claim=claim), *(f"Wrote {file}" for file in files)]))
    finish(problems)
