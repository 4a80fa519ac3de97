"""`portal sample`."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from portal.cli.assessing import assessed
from portal.cli.exits import finish, refusals
from portal.cli.options import AsOf, Json
from portal.cli.printing.terminal import print_json, print_table, say
from portal.model.problems import Problem, Refused
from portal.model.statuses import Inspection

if TYPE_CHECKING:
    import datetime as dt

    from portal.verdict.incoming import IncomingLot

app = typer.Typer()

Rule = dict[str, Any]  # the keys of a spec's `sampling`

_OUTCOMES = {True: "accepted", False: "not accepted"}


@app.command()
def sample(
    ctx: typer.Context,
    supplier: Annotated[
        str | None, typer.Argument(metavar="[SUPPLIER]", help="With LOT: a lot of the workspace.")
    ] = None,
    lot: Annotated[str | None, typer.Argument(metavar="[LOT]", help="Gives the size, severity and serials.")] = None,
    lot_size: Annotated[int | None, typer.Option(min=1, metavar="N", help="Units in the lot.")] = None,
    aql: Annotated[float | None, typer.Option(help="MIL-STD-105E: the AQL in percent, 0.01 to 10.")] = None,
    level: Annotated[str | None, typer.Option(help="S-1, S-2, S-3, S-4, I, II (default) or III.")] = None,
    tightened: Annotated[bool, typer.Option("--tightened", help="Tightened inspection, whatever the history.")] = False,
    confidence: Annotated[float | None, typer.Option(help="Zero acceptance: how sure, such as 0.95.")] = None,
    reliability: Annotated[float | None, typer.Option(help="Zero acceptance: the share that conforms.")] = None,
    seed: Annotated[str, typer.Option(metavar="WORD", help="Draws serials that the supplier cannot foresee.")] = "",
    as_json: Json = False,
    as_of: AsOf = None,
) -> None:
    """Say how many units to test, and which serials to pull.

    \b
    Example: portal sample --lot-size 500 --aql 1.0
    Example: portal sample --confidence 0.95 --reliability 0.99
    Example: portal sample acme L2407 --aql 2.5
    """
    rule = _rule(aql, level, tightened, confidence, reliability)
    if supplier is not None and lot is None:
        raise typer.BadParameter("give the LOT after the SUPPLIER.")
    incoming = None
    problems: list[Problem] = []
    if supplier and lot:
        incoming, problems = _incoming(ctx, supplier, lot, as_of, as_json)
        lot_size = lot_size or incoming.size or None
    plans = []
    for name, own in _rules_by_characteristic(rule, incoming).items():
        severity = Inspection.NORMAL
        if tightened:
            severity = Inspection.TIGHTENED
        elif incoming:
            severity = incoming.inspection_of(name)
        try:
            plans.append({"characteristic": name, **_plan(own, lot_size, severity)})
        except ValueError as error:
            raise typer.BadParameter(f"{error}.") from error
    document = {"format": 1, **max(plans, key=lambda plan: plan["sample_size"]), "lot_size": lot_size}
    if incoming:
        serials = incoming.pull(document["sample_size"], seed)
        document |= {"supplier": supplier, "lot": lot, "plans": plans, "serials": serials}
    if as_json:
        print_json(document)
    else:
        for plan in plans:
            _print_plan(plan, lot_size)
        if incoming:
            _print_history(incoming, [plan["characteristic"] for plan in plans if "aql" in plan])
            _print_serials(incoming, serials, document["sample_size"])
    finish(problems)


def _rules_by_characteristic(rule: Rule, incoming: IncomingLot | None) -> dict[str | None, Rule]:
    """The rule from the options, under None, or else those of the lot's spec."""
    advice = "give --aql, or --confidence and --reliability."
    if rule:
        return {None: rule}
    if incoming is None:
        raise typer.BadParameter(advice)
    if not incoming.plans:
        raise typer.BadParameter(f"the lot's spec has no sampling plan; {advice}")
    return {name: plan.model_dump(exclude_none=True) for name, plan in incoming.plans.items()}


def _rule(
    aql: float | None, level: str | None, tightened: bool, confidence: float | None, reliability: float | None
) -> Rule:
    """Empty if the options name no plan."""
    if confidence is not None and reliability is not None:
        if aql is not None or level or tightened:
            raise typer.BadParameter("a zero-acceptance plan takes no --aql, --level or --tightened.")
        return {"confidence": _as_share(confidence), "reliability": _as_share(reliability)}
    if confidence is not None or reliability is not None:
        raise typer.BadParameter("--confidence and --reliability go together.")
    if aql is not None:
        return {"aql": aql, "level": (level or "II").upper().replace("-", "").replace("S", "S-")}
    if level:
        raise typer.BadParameter("--level goes with --aql.")
    return {}


def _as_share(number: float) -> float:
    """95 means 95%."""
    return round(number / 100, 12) if number >= 50 else number


def _incoming(
    ctx: typer.Context, supplier: str, lot: str, as_of: dt.datetime | None, as_json: bool
) -> tuple[IncomingLot, list[Problem]]:
    """The lot, and the refusals that may have changed its plan."""
    from portal.ledger.codes import NAME_UNKNOWN
    from portal.verdict.incoming import incoming_lot

    assessment = assessed(ctx, as_of, as_json)
    errors = [error for error in assessment.errors if error.supplier in (None, supplier)]
    with refusals(as_json):
        try:
            frames = (assessment.lots, assessment.units, assessment.samples)
            return incoming_lot(assessment.workspace, *frames, supplier, lot), errors
        except LookupError as error:
            raise Refused(*errors, NAME_UNKNOWN(str(error))) from error


def _plan(rule: Rule, size: int | None, severity: Inspection) -> dict[str, Any]:
    from portal.stats.sampling import aql_plan, code_letter, zero_acceptance_plan

    if "aql" not in rule:
        plan = zero_acceptance_plan(size, rule["confidence"], rule["reliability"])
        return asdict(plan) | {key: rule[key] for key in ("confidence", "reliability")}
    if size is None:
        raise ValueError("--aql needs --lot-size")
    plan = aql_plan(size, rule["aql"], rule["level"], severity)
    return asdict(plan) | rule | {"severity": severity, "code_letter": code_letter(size, rule["level"])}


def _print_plan(plan: dict[str, Any], lot_size: int | None) -> None:
    count = plan["sample_size"]
    if count == lot_size:
        tested = f"all {count:,}"
    elif lot_size:
        tested = f"{count:,} of {lot_size:,}"
    else:
        tested = f"{count:,}"
    name = f"{plan['characteristic']}: " if plan["characteristic"] else ""
    allowed = f"at most {plan['accept']} failing" if plan["accept"] else "none failing"
    say(f"{name}Test {tested} units. Accept with {allowed}; reject with {plan['reject']} or more.")
    if "aql" in plan:
        terms = f"AQL {plan['aql']:g}, level {plan['level']}, code letter {plan['code_letter']}"
        say(f"MIL-STD-105E single plan, {plan['severity']} inspection, {terms}.")
    else:
        confidence = 100 * plan["confidence"]
        say(f"Zero acceptance: {confidence:g}% confidence that at least {100 * plan['reliability']:g}% conform.")


def _print_history(incoming: IncomingLot, characteristics: list[str | None]) -> None:
    from portal.stats.sampling import discontinued

    for name in characteristics:
        history = incoming.history_of(name)
        if history:
            outcomes = ", ".join(_OUTCOMES[accepted] for accepted in history[-5:])
            what = f"samples of {name}" if name else "lots of this part"
            say(f"The last {what} before it: {outcomes}.")
        if discontinued(history):
            advice = "the standard stops acceptance until the supplier has taken corrective action"
            say(f"Five lots were not accepted under tightened inspection: {advice}.", style="warning")


def _print_serials(incoming: IncomingLot, serials: list[str], sample_size: int) -> None:
    if serials:
        rows = ((serial, incoming.joining_runs[serial]) for serial in serials)
        print_table(["Serial", "Joining run"], rows, "\nPull:")
    if short := sample_size - len(serials):
        more = "more " if serials else ""
        say(f"The records name too few serials. Pick {short:,} {more}from the shelf at random.")
