"""Material statuses and actions on the terminal."""

from __future__ import annotations

import shutil
import textwrap
from typing import TypedDict

import polars as pl

from portal.cli.printing.terminal import print_table, say, shortened
from portal.model.complaints import Party
from portal.model.material import explained
from portal.model.rows import rows_of
from portal.model.text.numbers import listed

_HOSTS_SHOWN = 8


class _Action(TypedDict):
    kind: str
    who: str
    supplier: str | None
    lots: list[str]
    hosts: list[str]
    message: str
    command: str | None


def print_units(units: pl.DataFrame, title: str | None = None) -> None:
    """Rows of MATERIAL."""
    rows = []
    columns = ("serial", "material", "reason", "decision", "finding", "supplier", "lot", "host", "slot")
    for serial, material, reason, decision, finding, supplier, lot, host, slot in units.select(columns).iter_rows():
        mounted_in = ", slot ".join(filter(None, (host, slot))) or None
        rows.append((serial, material, explained(reason, decision, finding), supplier, lot, mounted_in))
    print_table(("Serial", "Material", "Why", "Supplier", "Lot", "Mounted in"), rows, title)


def print_actions(actions: pl.DataFrame) -> None:
    for action in rows_of(actions, _Action):
        lots = listed(action["lots"], 3)
        about = " ".join(filter(None, (action["supplier"], lots)))
        waiting = " (waiting for the supplier)" if action["who"] == Party.SUPPLIER else ""
        say(f"{action['kind'].upper()}  {about}{waiting}".rstrip())
        paragraph(action["message"])
        if action["hosts"]:
            paragraph(f"Hosts: {listed(action['hosts'], _HOSTS_SHOWN)}")
        if action["command"]:
            say(f"  $ {action['command']}")  # never wrapped, so that it can be copied
        say()


def paragraph(text: str) -> None:
    width = min(shutil.get_terminal_size((120, 24)).columns, 120)
    say(textwrap.fill(shortened(text), width, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False))
