"""The command that would do the same as a form."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from portal.commands.complaint.opening.evidence import ComplaintOptions
from portal.commands.decision.decisions import Proposal
from portal.model.text.shell import command


def command_with(*words: str | None, options: Mapping[str, object]) -> str:
    """An option that is True is a flag, a list repeats its option, and an upload is given by its file name."""
    parts = [word for word in words if word]
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is True:
                parts.append(f"--{name}")
            elif value is not None and value is not False:
                parts += [f"--{name}", value.name if isinstance(value, Path) else value_text(value)]
    return command(*parts)


def value_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def decide_command(proposal: Proposal) -> str:
    renamed = {"serials": "serial", "characteristics": "characteristic"}
    given = {name: value for name, value in vars(proposal).items() if name not in ("supplier", "lot", "by")}
    options = {renamed.get(name, name.replace("_", "-")): value for name, value in given.items()}
    return command_with("decide", proposal.supplier, proposal.lot, options=options)


def open_command(supplier: str, lot: str | None, request: ComplaintOptions) -> str:
    renamed = {
        "characteristics": "characteristic",
        "findings": "finding",
        "serials": "serial",
        "description": "text",
        "photos": "photo",
        "response_due": "due",
    }
    options = {renamed.get(name, name.replace("_", "-")): value for name, value in vars(request).items()}
    options["add"] = [f"{what}={value_text(amount)}" for what, amount in request.add]
    return command_with("complaint", "open", supplier, lot, options=options)
