"""`portal publish` and `portal verify`: the supplier's own copy, and its check."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Force, Json, folder
from portal.cli.printing.progress import progress
from portal.cli.printing.terminal import print_json, say
from portal.cli.recording import By, assessed_with_ledger, who
from portal.model.text.numbers import counted

app = typer.Typer()


@app.command()
def publish(
    ctx: typer.Context,
    supplier: str,
    out: Annotated[Path, typer.Option(metavar="PACK.zip", help="Where to write the pack.")],
    period: Annotated[str, typer.Option(help="The period of the scorecard, such as 2026-Q3.")] = "all",
    by: By = None,
    force: Force = False,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Write a supplier's pack: its scorecards, complaints and evidence, and nothing of any other supplier.

    Example: portal publish altura --period 2026-Q3 --out altura.zip
    """
    from portal.publish.pack import issue as pack
    from portal.score.period import parse_period

    with refusals(as_json):
        scored = parse_period(period)
    assessment = assessed_with_ledger(ctx, as_of, as_json)
    with refusals(as_json), progress() as report:
        manifest, out, problems = pack.publish(
            assessment, supplier, out, period=scored, by=who(by), force=force, progress=report
        )
    if as_json:
        details = manifest.model_dump(include={"supplier", "issue", "period", "changes", "lots"})
        print_json({"format": 1, "file": out, **details, "problems": list(map(vars, problems))})
    else:
        say(f"Wrote {out}: pack {manifest.issue} for {manifest.supplier}, with {counted(len(manifest.lots), 'lot')}.")
        if manifest.issue > 1:
            changes = "".join(f"\n  {change}" for change in manifest.changes) or " nothing."
            say(f"Changed since pack {manifest.issue - 1}:{changes}")
    finish(problems)


@app.command()
def verify(
    ctx: typer.Context, pack: Annotated[Path, typer.Argument(metavar="PACK.zip")], as_json: Json = False
) -> None:
    """Check a pack's files, and calculate its factory verdicts again. In the buyer's workspace, check the ledger too.

    Example: portal verify altura.zip
    """
    from portal.publish.pack import verify

    with refusals(as_json):
        result = verify.verify(pack, folder(ctx))
    if as_json:
        details = result.manifest.model_dump(include={"supplier", "issue", "as_of", "portal_version", "lots"})
        verdict = {"verified": result.verified, "checks": result.checks}
        print_json({"format": 1, **verdict, **details, "problems": list(map(vars, result.problems))})
    else:
        say(result.text)
    finish(result.problems)
