"""`portal trace` and `portal sql`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from portal.cli.assessing import assessed, looked_up
from portal.cli.exits import finish
from portal.cli.options import AsOf, Json
from portal.cli.printing.terminal import print_json, print_problems, print_table, say

if TYPE_CHECKING:
    import polars as pl


app = typer.Typer()

SHOWN_ROWS = 200
MAX_TABLE_COLUMNS = 12  # a wider result is printed row by row
Kind = Literal[
    "serial", "gpu", "host", "lot", "copper_lot", "machining_batch", "joining_run", "tim_lot", "rack", "loop",
    "chassis", "server_serial", "integrator", "gpu_lot", "run", "finding",
]  # fmt: skip


@app.command()
def trace(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="ID", help="A serial, GPU, host, lot, run, batch or finding.")],
    kind: Annotated[
        Kind | None, typer.Option(metavar="KIND", help="What ID is, where names repeat: serial, gpu, host, lot, ...")
    ] = None,
    supplier: Annotated[str | None, typer.Option(help="Only this supplier's plates.")] = None,
    hosts: Annotated[
        bool, typer.Option("--hosts", help="Print only the hosts that hold it today, one per line.")
    ] = False,
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """Go from any serial, GPU, host, lot or joining run to everything that is connected to it.

    Example: portal trace CF-0812 --hosts > avoid.txt
    """
    if hosts and as_json:
        raise typer.BadParameter("give --hosts or --json; the JSON document holds `hosts` too.")
    lookup = looked_up(ctx, as_of, as_json)

    from portal.cli.printing.trace import describe_match, print_trace
    from portal.model.text.numbers import listed
    from portal.query import trace as tracing

    tables = lookup.tables
    if not (matches := tracing.find(tables, name, kind, supplier)):
        print_problems(lookup.errors)
        if elsewhere := tracing.find(tables, name):
            raise typer.BadParameter(
                f"--kind or --supplier leaves nothing. It is {listed([*map(describe_match, elsewhere)])}."
            )
        near = tracing.near_names(tables, name)
        advice = f" Names like it: {', '.join(map(repr, near))}." if near else ""
        raise typer.BadParameter(f"nothing in the workspace is called {name!r}.{advice}")
    found = tracing.trace(tables, lookup.actions, matches, supplier)
    if len(matches) > 1 or len(matches[0].suppliers) > 1:
        say(f"This covers {listed([*map(describe_match, matches)])}. Choose with --kind or --supplier.", err=True)
    if as_json:
        print_json(found.document())
    elif not hosts:
        print_trace(found, lookup.timezone)
    elif found.hosts:
        say("\n".join(found.hosts))
    finish(lookup.errors)


@app.command()
def sql(
    ctx: typer.Context,
    query: Annotated[str | None, typer.Argument(metavar="[QUERY]", help="Without one, the tables are listed.")] = None,
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """Query the merged tables with SQL.

    Example: portal sql "SELECT lot, median(r_mk_per_w) FROM plates GROUP BY lot"
    """
    import polars as pl

    from portal.document import FORMAT, rows
    from portal.query.merged import merged_tables
    from portal.query.sql import QueryError, run_query

    assessment = assessed(ctx, as_of, as_json)
    tables = merged_tables(assessment)
    if query is None:
        listing = [(name, frame.height, ", ".join(frame.columns)) for name, frame in tables.items()]
        result = pl.DataFrame(listing, ["table", "rows", "columns"], orient="row")
    else:
        try:
            result = run_query(tables, query)
        except QueryError as error:
            raise typer.BadParameter(f"{error}. `portal sql` alone lists the tables and their columns.") from error
    if as_json:
        print_json({"format": FORMAT, "columns": result.columns, "rows": rows(result)})
    else:
        _print_frame(result)
    finish(assessment.errors)  # a refused file may hold part of the answer


def _print_frame(frame: pl.DataFrame) -> None:
    headers = [f">{name}" if kind.is_numeric() else name for name, kind in frame.schema.items()]
    shown = [list(map(_cell, row)) for row in frame.head(SHOWN_ROWS).iter_rows()]
    if frame.width <= MAX_TABLE_COLUMNS:
        print_table(headers, shown)
    elif not shown:
        say("No rows.")
    else:
        for number, row in enumerate(shown, 1):
            filled = [(name, cell) for name, cell in zip(frame.columns, row, strict=True) if cell is not None]
            print_table([f"Row {number}", ""], filled)
    if frame.height > SHOWN_ROWS:
        say(f"The first {SHOWN_ROWS} of {frame.height:,} rows are shown. --json gives all.", err=True)


def _cell(value: object) -> object:
    return f"{value:.8g}" if isinstance(value, float) else value
