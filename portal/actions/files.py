"""Files to fix: those that were refused, and evidence that was not understood."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from portal.material.stock import Stock
from portal.model.actions import Action, ActionKind
from portal.model.evidence import Doubt
from portal.model.problems import Problem
from portal.model.reasons import ReasonCode
from portal.model.rows import ReasonRow, rows_of
from portal.model.text.numbers import counted
from portal.model.text.shell import command
from portal.workspace.ownership.misfiled import advice, by_file_and_owner

Errors = dict[str | None, list[Problem]]  # by file


def file_fixes(
    problems: Sequence[Problem], reasons: pl.DataFrame, misfiled: pl.DataFrame, stock: Stock
) -> Iterator[Action]:
    errors: Errors = defaultdict(list)
    for problem in problems:
        if problem.is_error:
            errors[problem.file].append(problem)
    unclear_fixes = list(_unclear_evidence(reasons, errors, misfiled, stock))
    yield from unclear_fixes
    yield from _misfiled_rows(reasons, misfiled)
    covered = {action.file for action in unclear_fixes}
    yield from (_refused_file(file, own) for file, own in errors.items() if file not in covered)
    for reason in rows_of(reasons.filter(code=ReasonCode.MOUNTED_UNRECORDED), ReasonRow):
        message = f"{reason['message']} {reason['ask']}"
        yield Action(ActionKind.FIX_FILE, message, supplier=reason["supplier"], lots=(reason["lot"],))


def _unclear_evidence(reasons: pl.DataFrame, errors: Errors, misfiled: pl.DataFrame, stock: Stock) -> Iterator[Action]:
    """A file that holds lots of several suppliers gives an action for each of them."""
    groups: dict[tuple[str | None, str | None, str | None], list[ReasonRow]] = defaultdict(list)
    for reason in rows_of(reasons.filter(code=ReasonCode.EVIDENCE_UNCLEAR), ReasonRow):
        if _still_holds(reason, stock):
            fix = None if reason["file"] in errors else reason["ask"]
            groups[reason["file"], reason["supplier"], fix].append(reason)
    moves = by_file_and_owner(misfiled)
    for (file, supplier, _), own in groups.items():
        message = own[0]["message"]
        if file in errors:
            message = _refusal(errors[file])
        elif own[0]["doubt"] == Doubt.OTHER_SUPPLIER:
            # A verdict's reason goes to the supplier, so it cannot name the rows' owner. The buyer's action can.
            concerned = (
                move for move in moves if move["file"] == file and supplier in (move["supplier"], move["owner"])
            )
            message = f"{file}: {' '.join(map(advice, concerned))}"
        yield Action(
            ActionKind.FIX_FILE,
            message,
            supplier=supplier,
            lots=tuple(dict.fromkeys(reason["lot"] for reason in own if reason["lot"])),
            serials=tuple(sorted({serial for reason in own for serial in reason["serials"]})),
            command=_reading_command(file),
            file=file,
        )


def _misfiled_rows(reasons: pl.DataFrame, misfiled: pl.DataFrame) -> Iterator[Action]:
    """Those that hold no lot, because their lot has not arrived yet."""
    holding = set(reasons.filter(doubt=Doubt.OTHER_SUPPLIER.value)["file"])
    for move in by_file_and_owner(misfiled):
        if move["file"] not in holding:
            yield Action(ActionKind.FIX_FILE, f"{move['file']}: {advice(move)}", file=move["file"])


def _refused_file(file: str | None, errors: Sequence[Problem]) -> Action:
    supplier = errors[0].supplier
    lots = tuple(dict.fromkeys(error.lot for error in errors if error.lot and error.supplier == supplier))
    message = _refusal(errors)
    return Action(ActionKind.FIX_FILE, message, supplier=supplier, lots=lots, command=_reading_command(file), file=file)


def _still_holds(reason: ReasonRow, stock: Stock) -> bool:
    lot = stock.lots[reason["supplier"], reason["lot"]]
    return any(block.subject == reason["subject"] for unit in lot.units for block in unit.status.blocks)


def _refusal(errors: Sequence[Problem]) -> str:
    message = errors[0].text
    if len(errors) > 1:
        message += f" It has {counted(len(errors) - 1, 'more error')}."
    return message


def _reading_command(file: str | None) -> str | None:
    """`portal read` shows how a file of records is understood."""
    return command("read", file) if file and file.startswith(("records/", "incoming/")) else None
