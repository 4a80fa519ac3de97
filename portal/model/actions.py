"""What has to be done, and by whom. `portal --help` imports this module, so it must not import Polars."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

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
    needs_ruling: bool = False
    """It is settled by a strike or an upholding: an open dispute, or failures in service of unknown cause."""


def lot_names(lot: str | None) -> tuple[str, ...]:
    """The `lots` of an action about one lot. Loose records may have no lot number."""
    return (lot,) if lot else ()


def sorted_places(places: Iterable[Place]) -> tuple[Place, ...]:
    """Sorted by host and slot."""
    return tuple(sorted(places, key=lambda place: (natural_order(place.host or ""), natural_order(place.slot or ""))))
