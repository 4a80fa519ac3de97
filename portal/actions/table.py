"""The ACTIONS frame."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable

import polars as pl

from portal.model import tables
from portal.model.actions import Action, ActionKind
from portal.model.complaints import Party

# One row per Action. `lot` is the first of `lots`, and `hosts` are the hosts in `places`.
ACTIONS: tables.Schema = {
    **dict.fromkeys(("kind", "who", *tables.LOT), pl.String),
    **dict.fromkeys(("serials", "hosts"), tables.NAMES),
    "due": pl.Date,
    **dict.fromkeys(("message", "command"), pl.String),
    "late": pl.Boolean,
    "lots": tables.NAMES,
    "places": pl.List(pl.Struct(dict.fromkeys(("host", "slot", "serial", "lot"), pl.String))),
    **dict.fromkeys(("why", "finding", "complaint", "file", "shared_message", "shared_who"), pl.String),
    "needs_ruling": pl.Boolean,
}
# For the portal's own use. They are not among the documented columns.
INTERNAL_COLUMNS = ("shared_message", "shared_who", "needs_ruling")


def action_table(actions: Iterable[Action]) -> pl.DataFrame:
    """Most urgent first: the buyer's actions before the suppliers', then by kind, then by due date."""
    kinds = list(ActionKind)

    def urgency(action: Action) -> tuple[object, ...]:
        return action.who is Party.SUPPLIER, kinds.index(action.kind), not action.late, action.due or dt.date.max

    return tables.from_rows(map(_row, sorted(actions, key=urgency)), ACTIONS)


def _row(action: Action) -> dict[str, object]:
    return vars(action) | {
        "lot": action.lots[0] if action.lots else None,
        "lots": list(action.lots),
        "serials": list(action.serials),
        "places": [vars(place) for place in action.places],
        "hosts": list(dict.fromkeys(place.host for place in action.places if place.host)),
    }
