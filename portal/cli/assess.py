"""`portal assess` and `portal check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from portal.cli.assessing import assessed_and_stored
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Json, today
from portal.cli.printing.progress import progress
from portal.model.statuses import Verdict

if TYPE_CHECKING:
    from portal.assessment import Assessment

app = typer.Typer()


@app.command()
def assess(ctx: typer.Context, as_json: Json = False, as_of: AsOf = None) -> None:
    """Say which lots to accept, hold or reject, and why.

    Example: portal -C workspace assess
    """
    assessment, _ = assessed_and_stored(ctx, as_of, as_json)

    from portal.cli.printing.assessment import print_assessment

    if as_json:
        print(assessment.to_json())
    else:
        print_assessment(assessment)
    _finish(assessment)


@app.command()
def check(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Record files, or folders of them.")],
    spec: Annotated[Path, typer.Option(help="The purchase spec.")],
    profile: Annotated[Path | None, typer.Option(help="A supplier's profile: how its files are written.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of text files that are not UTF-8, such as gbk.")] = None,
    tightened: Annotated[bool, typer.Option("--tightened", help="Judge samples by the tightened plan.")] = False,
    as_json: Json = False,
) -> None:
    """Judge record files alone, as a supplier would before shipping.

    \b
    Example: portal check L2407.xlsx --spec CP-700-A.toml
    Example: portal check L2407.xlsx --spec CP-700-A.toml --tightened
    """
    from portal.cli.printing.assessment import print_check
    from portal.model.config.base import load_toml
    from portal.model.config.settings import Profile
    from portal.model.config.spec import Spec
    from portal.pipeline import assess_workspace
    from portal.workspace.load import loose_records

    with refusals(as_json), progress() as report:
        dialect = load_toml(Profile, profile) if profile else Profile()
        dialect = dialect.model_copy(update={"encoding": encoding or dialect.encoding})
        workspace = loose_records(files, load_toml(Spec, spec), dialect, report, as_of=today(ctx))
        assessment = assess_workspace(workspace, today(ctx), tightened=tightened)
    if as_json:
        print(assessment.to_json())
    else:
        print_check(assessment)
    _finish(assessment)


def _finish(assessment: Assessment) -> None:
    lots = assessment.lots
    has_bad_lot = (lots["verdict"] != Verdict.ACCEPT).any() or lots["failed"].sum() > 0
    has_quarantine = lots["material"].struct.field("quarantine").sum() > 0
    has_hot_gpu = assessment.gpus.filter("latest")["flagged"].any()
    finish(assessment.problem_list, attention=has_bad_lot or has_quarantine or has_hot_gpu)
