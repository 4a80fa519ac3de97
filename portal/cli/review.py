"""`portal review` and `portal export`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from portal.cli.assessing import assessed
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Force, Json, folder
from portal.cli.printing.terminal import print_json, print_table, say
from portal.cli.recording import By, who

if TYPE_CHECKING:
    from portal.publish.review import Review

app = typer.Typer()


@app.command()
def review(
    ctx: typer.Context,
    period: Annotated[
        str, typer.Option(help="Such as 2026-07, 2026-Q3, 2026 or 2026-07-01..2026-08-15, by date of receipt.")
    ] = "all",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.xlsx", help="Default: reviews/<period>.xlsx in the workspace.")
    ] = None,
    scorecards: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each supplier's scorecard for the period here.")
    ] = None,
    close: Annotated[
        bool, typer.Option("--close", help="Freeze the period's figures and policy in the ledger, permanently.")
    ] = False,
    by: By = None,
    force: Force = False,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Write the contract review: a workbook, and a short PDF beside it.

    Example: portal review --period 2026-Q3 --out review.xlsx
    """
    from portal.publish.review import write_review
    from portal.score.period import parse_period

    with refusals(as_json):
        span = parse_period(period)
    assessment = assessed(ctx, as_of, as_json)
    out = out or folder(ctx) / "reviews" / f"{span.name.replace('..', '-to-')}.xlsx"
    with refusals(as_json):
        written = write_review(assessment, span, out, scorecards=scorecards, close=close, by=who(by), force=force)
    if as_json:
        print_json(_document(written))
    else:
        _print(written)
        reviews = [str(path) for path in written.files if path.with_suffix(out.suffix) == out]
        if reviews:
            say(f"Wrote {' and '.join(reviews)}.")
        if len(written.files) > len(reviews):
            say(f"The scorecards are in {scorecards}.")
    finish(written.problems)


def _document(written: Review) -> dict[str, object]:
    view = written.view
    return {
        "format": 1,
        "period": view.period.name,
        "closed_on": view.closed_on,
        "suppliers": [
            each.row() | {"part": each.part, "rank": view.ranks.get(each.supplier)} for each in view.statements
        ],
        "adjustments": [vars(adjustment) for adjustment in view.adjustments],
        "files": written.files,
        "problems": [vars(problem) for problem in written.problems],
    }


def _print(written: Review) -> None:
    from portal.render.kit.formats import number, percent
    from portal.render.supplier.words import change, good_part, grade, headline_names, money, out_of

    view = written.view
    rows = []
    for statement in view.statements:
        own = statement.figures
        cost = statement.cost
        ranking = (own.supplier, statement.part, view.ranks.get(own.supplier), grade(own.rating))
        figures = (number(own.rating.score, 1), out_of(own.scored_quality), percent(own.scored_on_time.value))
        rows.append((*ranking, *figures, good_part(cost, cost.total_per_good), money(cost.poor_quality)))
    names = headline_names(view.by_earlier_rules)
    headers = ("Supplier", "Part", ">Rank", "Grade", ">Score", f">{names['bad']}", f">{names['on_time']}")
    print_table(
        (*headers, ">Total cost per good part", ">Cost of poor quality"), rows, f"{view.page.title}. {view.status}"
    )
    if view.adjustments:
        print_table(
            ("Period", "Supplier", "Figure", ">As closed", ">Today"),
            ((adjustment.period, adjustment.supplier, *change(adjustment)) for adjustment in view.adjustments),
            "Adjustments to closed periods",
        )


@app.command()
def export(
    ctx: typer.Context,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: export/ in the workspace.")] = None,
    force: Force = False,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Write the merged tables, those of `portal sql`, as CSV and Parquet.

    Example: portal export --out tables
    """
    from portal.query.export import export_tables

    assessment = assessed(ctx, as_of, as_json)
    out = out or folder(ctx) / "export"
    with refusals(as_json):
        rows, written = export_tables(assessment, out, force=force)
    refused = [*assessment.errors, *written.problems]
    if as_json:
        print_json({"format": 1, "folder": out, "tables": rows, "problems": [vars(problem) for problem in refused]})
    else:
        print_table(("Table", ">Rows"), ((name, f"{count:,}") for name, count in rows.items()))
        if written.problems:
            say(f"Wrote {len(written.files)} of {2 * len(rows)} files in {out}.")
        else:
            say(f"Wrote each as CSV and Parquet in {out}.")
    finish(refused)
