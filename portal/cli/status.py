"""`portal status` and `portal actions`: may this plate be built, and what is to be done next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from portal.cli.assessing import looked_up
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Json
from portal.cli.printing.terminal import print_json, say
from portal.model.actions import ActionKind

if TYPE_CHECKING:
    from portal.query.stored import Lookup

app = typer.Typer()

Supplier = Annotated[str | None, typer.Option(help="Only this supplier's.")]
Lot = Annotated[str | None, typer.Option(help="Only this lot's.")]


@app.command()
def status(
    ctx: typer.Context,
    serials: Annotated[list[str], typer.Argument(metavar="SERIAL...", help="As they are marked on the plates.")],
    supplier: Supplier = None,
    lot: Lot = None,
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """Say whether these plates may be built. Exits with 3 unless all are usable.

    Example: portal status CV-06133 BW-20944
    """
    lookup = looked_up(ctx, as_of, as_json, ["material"])

    from portal.cli.printing.material import print_actions, print_units
    from portal.document import FORMAT, action_rows, status_rows
    from portal.material.lookup import actions_about, status_of
    from portal.model.material import Material

    units = status_of(lookup.tables["material"], serials, _supplier_id(lookup, supplier, as_json), lot)
    actions = actions_about(lookup.actions, units)
    # A refused file holds the lots that it could concern, so the answer includes it. A refused ledger is an error.
    problems = lookup.ledger_problems
    if as_json:
        document = {"units": status_rows(units), "actions": action_rows(actions), "problems": [*map(vars, problems)]}
        print_json({"format": FORMAT, **document})
    else:
        print_units(units)
        print_actions(actions)
    finish(problems, attention=bool((units["material"] != Material.USABLE).any()))


@app.command()
def actions(
    ctx: typer.Context,
    kind: Annotated[ActionKind | None, typer.Option(metavar="KIND", help="Only these, such as pull or reseat.")] = None,
    supplier: Supplier = None,
    lot: Lot = None,
    finding: Annotated[str | None, typer.Option(metavar="ID", help="Only those of this burn-in finding.")] = None,
    hosts: Annotated[bool, typer.Option("--hosts", help="Print only their hosts, one per line.")] = False,
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """List what has to be done, the most urgent first.

    Example: portal actions --kind pull --hosts > drain.txt
    """
    from portal.actions.lookup import hosts_of, select_actions
    from portal.cli.printing.material import print_actions
    from portal.commands.lookup import pick
    from portal.document import FORMAT, action_rows

    if hosts and as_json:
        raise typer.BadParameter("give --hosts or --json; each action in the JSON document has `hosts` too.")
    lookup = looked_up(ctx, as_of, as_json, ["lots", "findings"])
    owner = _supplier_id(lookup, supplier, as_json)
    with refusals(as_json):
        lot = lot and pick(lot, lookup.tables["lots"]["lot"].drop_nulls(), "a lot of this workspace")
        finding = finding and pick(finding, lookup.tables["findings"]["id"], "a finding")
    chosen = select_actions(lookup.actions, kind=kind, supplier=owner, lot=lot, finding=finding)
    errors = lookup.errors
    if as_json:
        print_json({"format": FORMAT, "actions": action_rows(chosen), "problems": [*map(vars, errors)]})
    elif hosts:
        for host in hosts_of(chosen):
            say(host)
    elif chosen.is_empty():
        say("Nothing has to be done.")
    else:
        print_actions(chosen)
    finish(errors)


def _supplier_id(lookup: Lookup, name: str | None, as_json: bool) -> str | None:
    if not name:
        return None
    from portal.commands.lookup import find_supplier

    with refusals(as_json):
        return find_supplier(lookup, name)
