"""`portal burnin`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from portal.cli.exits import finish, refusals
from portal.cli.options import Json, folder
from portal.cli.printing.progress import progress
from portal.cli.printing.terminal import print_json
from portal.cli.startup import loading

if TYPE_CHECKING:
    from portal.model.config.run import RunOptions

app = typer.Typer()


@app.command()
def burnin(
    ctx: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Logs or ready results, or folders of them.")],
    inlet: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Coolant inlet temperatures.")] = None,
    inlet_c: Annotated[float | None, typer.Option(metavar="N", help="One inlet temperature for the run.")] = None,
    inventory: Annotated[Path | None, typer.Option(metavar="FILE", help="Where each plate is mounted.")] = None,
    fields: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The columns of a log with no header, as in --query-gpu.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME=HEADER", help="Which header is which, such as power_w=watts.")
    ] = None,
    settle: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds of load to leave out. Default: 600.")
    ] = None,
    min_power: Annotated[
        float | None, typer.Option(metavar="W", help="Watts that count as load. Default: 300.")
    ] = None,
    min_samples: Annotated[
        int | None, typer.Option(metavar="N", help="Steady samples that R needs. Default: 30.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds between the samples of a log with no times.")
    ] = None,
    started: Annotated[str | None, typer.Option(metavar="TIME", help="When a run with no times began.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of times that state none, such as America/Chicago.")
    ] = None,
    inlet_timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of the inlet log's times, if it differs.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of text files that are not UTF-8.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Calculate each GPU's thermal resistance from burn-in logs alone, and why the hot ones are hot.

    Logs of idle, load and idle need no inlet: the slope of temperature over power is measured too.

    Example: portal burnin logs/ --inlet inlet.csv --inventory inventory.csv
    """
    if inlet and inlet_c is not None:
        raise typer.BadParameter("Give --inlet or --inlet-c, not both.")
    with loading("polars"):
        from portal.burnin.logs.workers import start_log_workers

        workers = None if scheduler else start_log_workers(paths)

        from portal.blame.findings import explain
        from portal.burnin.runs import measure_runs
        from portal.model.fleet import fleet_figures
        from portal.model.tables import GPU_IS_MEASURED
        from portal.workspace.loose_logs import loose_workspace

    # Checked only now: it imports pydantic, which would delay the start of the workers.
    options = _options(
        inlet=inlet and [str(path) for path in inlet],
        inlet_c=inlet_c,
        inventory=inventory and str(inventory),
        fields=fields,
        column=column,
        settle=settle,
        min_power=min_power,
        min_samples=min_samples,
        interval=interval,
        started=started,
        timezone=timezone,
        inlet_timezone=inlet_timezone,
        encoding=encoding,
        scheduler=scheduler,
    )
    with refusals(as_json), progress() as report:
        workspace = loose_workspace(paths, folder(ctx))
        try:
            gpus, problems = measure_runs(workspace, report, options, workers)
        finally:
            if workers:
                workers.shutdown(wait=False)
        gpus, findings, of_blame = explain(gpus, workspace.inventory)
    problems += of_blame
    fleet = fleet_figures(gpus)
    if as_json:
        from portal.document import burnin_document

        print_json(burnin_document(gpus, fleet, findings, problems))
    elif gpus.height:
        from portal.cli.printing.burnin import print_burnin, print_total

        print_burnin(gpus, findings)
        print_total(gpus, fleet.summary)
    finish(problems, attention=gpus.select((~GPU_IS_MEASURED | gpus["flagged"]).any()).item())


def _options(**given: Any) -> RunOptions:
    from pydantic import ValidationError

    from portal.model.config.run import RunOptions

    try:
        return RunOptions(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        flag = f"--{fault['loc'][0]}".replace("_", "-")
        raise typer.BadParameter(f"{fault['msg'].removeprefix('Value error, ')}.", param_hint=flag) from error
