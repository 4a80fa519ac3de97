"""What has to be done, and by whom."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from portal.model import tables
from portal.model.complaints import Party
from portal.model.text.sorting import natural_order


class ActionKind(StrEnum):
    """In order of urgency: the most urgent kind is first."""

    PULL = "pull"
    FIX_FILE = "fix-file"
    DECIDE = "decide"
    APPROVE = "approve"
    INSPECT = "inspect"
    COMPLAIN = "complain"
    FOLLOW_UP = "follow-up"
    RESEAT = "reseat"
    MEASURE = "measure"
    REWORK = "rework"
    SORT = "sort"
    SEND_EVIDENCE = "send-evidence"
    REPLACE = "replace"


@dataclass(frozen=True)
class Place:
    """One position in a host, with the plate that an action is about."""

    host: str | None
    slot: str | None
    serial: str | None
    lot: str | None = None


@dataclass(frozen=True)
class Action:
    kind: ActionKind
    message: str
    """One or two complete sentences for a lot's page. They name a host only if the action has no lot."""
    who: Party = Party.BUYER
    supplier: str | None = None
    lots: tuple[str, ...] = ()
    """The lots whose pages show this action."""
    serials: tuple[str, ...] = ()
    places: tuple[Place, ...] = ()
    due: dt.date | None = None
    late: bool = False
    command: str | None = None
    why: str | None = None
    """For a pull: the cause in a few words, as shown in the pull list."""
    finding: str | None = None
    complaint: str | None = None
    file: str | None = None
    shared_message: str | None = None
    """The message in the supplier's copy of the scorecard. With None, that copy leaves the action out."""
    shared_who: Party | None = None
    """Who acts, in the supplier's copy. For example, the buyer chases a file, and the supplier sends it."""

    def row(self) -> dict[str, object]:
        return vars(self) | {
            "lot": self.lots[0] if self.lots else None,
            "lots": list(self.lots),
            "serials": list(self.serials),
            "places": [vars(place) for place in self.places],
            "hosts": list(dict.fromkeys(place.host for place in self.places if place.host)),
        }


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
}


def action_table(actions: Iterable[Action]) -> pl.DataFrame:
    """Most urgent first: the buyer's actions before the suppliers', then by kind, then by due date."""
    kinds = list(ActionKind)

    def urgency(action: Action) -> tuple[object, ...]:
        return action.who is Party.SUPPLIER, kinds.index(action.kind), not action.late, action.due or dt.date.max

    return tables.from_rows((action.row() for action in sorted(actions, key=urgency)), ACTIONS)


def lot_names(lot: str | None) -> tuple[str, ...]:
    """The `lots` of an action about one lot. Loose records may have no lot number."""
    return (lot,) if lot else ()


def sorted_places(places: Iterable[Place]) -> tuple[Place, ...]:
    """Sorted by host and slot."""
    return tuple(sorted(places, key=lambda place: (natural_order(place.host or ""), natural_order(place.slot or ""))))
