"""`portal decide`: dispositions, concessions and the answers to disputes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Json
from portal.cli.printing.terminal import print_json, print_table, say
from portal.cli.recording import By, Day, Note, Serials, assessed_with_ledger, day, day_option, number_option, who
from portal.model.decisions import DecisionAction
from portal.model.problems import Problem

if TYPE_CHECKING:
    from portal.commands.decision.decisions import Preview
    from portal.ledger.entries import Decision

    Listed = Sequence[tuple[Decision, str | None]]  # each with why it is stale

app = typer.Typer()
# These stored fields are for the portal's own use.
_UNPRINTED = {"lifts", "lot_serials", "recent_tests", "failed"}


@app.command()
def decide(
    ctx: typer.Context,
    supplier: Annotated[str, typer.Argument(help="Leave it out only with --change.", show_default=False)] = "",
    lot: Annotated[str | None, typer.Argument(help="Leave it out for a concession in advance.")] = None,
    action: Annotated[
        DecisionAction | None, typer.Option(help="What was decided. Without it, list the current decisions.")
    ] = None,
    why: Annotated[str, typer.Option(help="The reason. The supplier sees it only for a dispute.")] = "",
    serial: Serials = None,
    characteristic: Annotated[list[str] | None, typer.Option(help="What is conceded or struck. Repeatable.")] = None,
    quantity: Annotated[int | None, typer.Option(min=1, help="A concession covers at most this many units.")] = None,
    since: Annotated[Day, day_option("--since", "A concession covers lots received from this day.")] = None,
    until: Annotated[Day, day_option("--until", "A concession covers lots received up to this day.")] = None,
    low: Annotated[float | None, number_option("--min", "The lowest value conceded, in the spec's unit.", None)] = None,
    high: Annotated[float | None, number_option("--max", "The highest value conceded.", None)] = None,
    part: Annotated[str | None, typer.Option(help="A concession in advance covers only this part.")] = None,
    finding: Annotated[str | None, typer.Option(metavar="ID", help="A burn-in finding, or its plates.")] = None,
    held_for: Annotated[
        str | None, typer.Option(metavar="REASON", help="The units in quarantine for this reason, such as failed.")
    ] = None,
    change: Annotated[str | None, typer.Option(metavar="ID", help="Release all that this change freed.")] = None,
    file: Annotated[Path | None, typer.Option(help="The certificate to sign for. The ledger keeps a copy.")] = None,
    delivery: Annotated[Day, day_option("--delivery", "The late delivery in dispute, by the day that it came.")] = None,
    order: Annotated[str | None, typer.Option(help="With --delivery: only that of this purchase order.")] = None,
    in_service: Annotated[bool, typer.Option("--in-service", help="Failures in service are in dispute.")] = False,
    found: Annotated[Day, day_option("--found", "Only the failures in service that were found on this day.")] = None,
    question: Annotated[str | None, typer.Option(metavar="ID", help="The question to put in the pack.")] = None,
    form: Annotated[Path | None, typer.Option(help="Record the disputes in a filled dispute form.")] = None,
    replaces: Annotated[str | None, typer.Option(metavar="NUMBER", help="The decision that this corrects.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and record nothing.")] = False,
    note: Note = None,
    by: By = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Record who decided what about a lot, and why. The verdict stays what the evidence says.

    \b
    Examples:
      portal decide altura L2402 --action return --serial A-17 --why "Leaks"
      portal decide altura L2402 --action concession --characteristic flatness --quantity 2 --why "Trial build"
      portal decide altura L2402 --action certify --file signed.pdf --why "All values within limits"
      portal decide altura L2402 --action approve --why "First article report is complete"
      portal decide altura --action return --finding F-1a2b3c4d5e --why "Voids in the joint" --dry-run
      portal decide altura L2402 --action strike --serial A-17 --why "Our gauge was out"
      portal decide altura L2402 --action strike --delivery 2026-07-20 --why "Our forwarder was late"
      portal decide altura L2402
    """
    from portal.commands.decision import decisions

    if dry_run and (form or not action):
        raise typer.BadParameter("--dry-run needs --action, and does not go with --form.")
    if not (supplier or change):
        raise typer.BadParameter("Name the supplier.")
    assessment = assessed_with_ledger(ctx, as_of, as_json)
    proposal = decisions.Proposal(
        action=action or DecisionAction.DISPUTE,
        supplier=supplier,
        lot=lot,
        why=why,
        by=who(by),
        note=note,
        serials=serial or (),
        characteristics=characteristic or (),
        part=part,
        quantity=quantity,
        since=day(since),
        until=day(until),
        min=low,
        max=high,
        finding=finding,
        delivery=day(delivery),
        order=order,
        in_service=in_service or None,
        found=day(found),
        question=question,
        held_for=held_for,
        change=change,
        file=file,
        replaces=replaces,
    )
    if not form and not action:
        with refusals(as_json):
            current = decisions.current_decisions(assessment, proposal)
        _print(current, None, [], as_json)
        return
    problems: list[Problem] = []
    with refusals(as_json):
        if form:
            from portal.commands.decision.dispute_form import record_dispute_form

            made, problems = record_dispute_form(assessment, form, proposal)
        elif dry_run:
            made = decisions.preview(assessment, proposal).decisions
        else:
            made = decisions.decide(assessment, proposal)
    _print([(decision, None) for decision in made], decisions.effect_of(assessment, made), problems, as_json)
    if dry_run and not as_json:
        say("This is how it would be. Nothing was recorded.")
    finish(problems)


def _print(listed: Listed, effect: Preview | None, problems: Sequence[Problem], as_json: bool) -> None:
    from portal.model.material import headline

    if as_json:
        changes = effect.changes.to_dicts() if effect else []
        rows = [_json_row(decision, stale) for decision, stale in listed]
        print_json({"format": 1, "decisions": rows, "changes": changes, "problems": list(map(vars, problems))})
    elif not listed:
        say("Nothing has been decided.")
    else:
        headers = ("Number", "On", "Lot", "Verdict then", "Decision", "Why", "By")
        print_table(headers, (_table_row(decision, stale) for decision, stale in listed))
        if effect:
            for supplier, lot, material in effect.lots.select("supplier", "lot", "material").iter_rows():
                say(f"{supplier} lot {lot}: {headline(material)}")


def _json_row(decision: Decision, stale: str | None) -> dict[str, object]:
    from portal.ledger.wording import describe

    return decision.model_dump(mode="json", exclude=_UNPRINTED) | {"text": describe(decision), "stale": stale}


def _table_row(decision: Decision, stale: str | None) -> tuple[object, ...]:
    from portal.ledger.wording import describe

    text = describe(decision)
    if stale:
        text += f" Stale: {stale}."
    verdict = decision.basis and decision.basis.verdict
    return decision.number, decision.on, decision.lot, verdict, text, decision.why, decision.by
