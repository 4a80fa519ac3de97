"""`portal serve`."""

from __future__ import annotations

import contextlib
import errno
from typing import Annotated

import typer

from portal.cli.exits import UNWRITTEN
from portal.cli.options import AsOf, folder, today
from portal.cli.printing.progress import progress
from portal.cli.printing.terminal import say
from portal.cli.recording import By, who

app = typer.Typer()


@app.command()
def serve(
    ctx: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1. 0 takes a free one.")] = 0,
    show: Annotated[bool, typer.Option("--open", help="Open the link in the browser.")] = False,
    by: By = None,
    as_of: AsOf = None,
) -> None:
    """Do the day's work in a browser: file what came, decide, scan at the dock, complain and close the quarter.

    It prints a link that works on this machine only, and runs until Ctrl-C.

    Example: portal serve --open
    """
    from portal.workbench.server import listening

    today(ctx, as_of)  # a wrong day is refused now, and not on the first page
    with contextlib.ExitStack() as stack:
        try:
            workbench = stack.enter_context(listening(folder(ctx), port, lambda: today(ctx, as_of), who(by)))
        except OSError as error:
            cause = "another program uses it" if error.errno == errno.EADDRINUSE else error.strerror
            say(f"error: Cannot listen on port {port}: {cause}. Leave out --port to take a free one.", err=True)
            raise typer.Exit(UNWRITTEN) from error
        with progress() as report:
            workbench.state.current_snapshot(report)
        workbench.state.clear_progress()
        print(workbench.link, flush=True)
        say("Open that link, and keep it to yourself. Ctrl-C stops the workbench.", err=True)
        if show:
            typer.launch(workbench.single_use_link)
        workbench.run()
