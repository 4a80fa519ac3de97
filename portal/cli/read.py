"""`portal read` and `portal form`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from portal.cli.exits import finish, refusals
from portal.cli.options import Force, Json, folder
from portal.cli.printing.terminal import print_json, say
from portal.model.problems import Refused
from portal.model.text.shell import command

app = typer.Typer()


@app.command()
def read(
    file: Annotated[Path, typer.Argument(help="A file of test records, in any format.")],
    spec: Annotated[Path | None, typer.Option(help="A purchase spec, to see which columns it takes.")] = None,
    profile: Annotated[Path | None, typer.Option(help="A supplier's profile: how its files are written.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of a text file that is not UTF-8, such as gbk.")] = None,
    draft: Annotated[bool, typer.Option("--draft-profile", help="Print a profile for such files instead.")] = False,
    as_json: Json = False,
) -> None:
    """Show how a file is understood: its readings, what is harmless and what is not understood. Nothing is judged.

    Example: portal read L2407.xlsx
    """
    from portal.cli.printing.record_file import print_parts, print_readings, readings_table
    from portal.model.config.base import load_toml
    from portal.model.config.settings import Profile
    from portal.model.config.spec import Spec
    from portal.read.layout.names import spec_hints
    from portal.read.records.draft import draft_profile
    from portal.read.records.file import read_records
    from portal.read.records.file_report import reported_parts
    from portal.workspace.contents import file_name

    if draft and as_json:
        raise typer.BadParameter("--draft-profile prints TOML, so it does not go with --json.")
    with refusals(as_json):
        dialect = load_toml(Profile, profile) if profile else Profile()
        dialect = dialect.model_copy(update={"encoding": encoding or dialect.encoding})
        purchase_spec = load_toml(Spec, spec) if spec else None
    # With no conditions to copy, each cell is listed once.
    known, _ = spec_hints([purchase_spec] if purchase_spec else [])
    try:
        found = read_records(file, file_name(None, file), dialect, known=known)
        problems = found.problems
    except Refused as refusal:
        found = None
        problems = refusal.problems
    if draft:
        say(draft_profile(found, problems, dialect, purchase_spec).rstrip())
    elif as_json:
        readings = readings_table(found).to_dicts() if found else []
        parts = [entry.document() for entry in reported_parts(found, known)] if found else []
        print_json({"format": 1, "readings": readings, "parts": parts, "problems": list(map(vars, problems))})
    elif found:
        print_readings(found, {key: name for key, (name, _) in known.items()})
        print_parts(reported_parts(found, known))
    finish(problems)


@app.command()
def form(
    ctx: typer.Context,
    spec: Annotated[Path, typer.Argument(help="The purchase spec.")],
    out: Annotated[Path | None, typer.Option(help="Default: <part>-<revision>-form.xlsx in this folder.")] = None,
    rows: Annotated[int, typer.Option(min=1, max=100_000, help="How many plates it has room for.")] = 1000,
    force: Force = False,
) -> None:
    """Write the Excel form that a supplier fills in.

    Example: portal form specs/CP-700-A.toml
    """
    from portal.model.config.base import load_toml
    from portal.model.config.spec import Spec
    from portal.render.forms.records import form_workbook
    from portal.workspace.codes import OUTPUT_EXISTS
    from portal.workspace.disk.outputs import Writer

    with refusals():
        purchase_spec = load_toml(Spec, spec)
        name = re.sub(r"[^\w-]+", "-", f"{purchase_spec.part}-{purchase_spec.revision}").strip("-")[:100]
        target = out or Path(f"{name}-form.xlsx")
        try:
            written = Writer(folder(ctx), force).write({target: form_workbook(purchase_spec, rows)})
        except Refused as refusal:
            if refusal.problems[0].code == OUTPUT_EXISTS.name:  # the manual gives this the status 2
                raise typer.BadParameter(str(refusal)) from refusal
            raise
        if written.problems:
            raise Refused(*written.problems)
    say(f"Wrote {target}. Once it is filled in: {command('check', target, '--spec', spec)}")
