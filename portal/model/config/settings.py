"""portal.toml and suppliers' profiles."""

from __future__ import annotations

import datetime as dt
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator

from portal.model.config.base import Model
from portal.model.config.dialect import Dialect
from portal.model.config.policy import Costs, Scoring, Targets
from portal.model.config.terms import ComplaintTerms
from portal.model.failures import FailureOwner
from portal.model.receipts import ReceiptTerms
from portal.model.text.name_keys import nearest


def _known_zone(zone: str) -> str:
    zones = available_timezones()
    if zone not in zones:
        raise ValueError(f"{zone!r} is not a time zone; write one such as {nearest(zone, zones) or 'Europe/Berlin'}")
    return zone


Folder = Literal["receipts", "incoming", "inventory", "loop", "field"]


class Settings(Model):
    """portal.toml: the buyer and its policies."""

    buyer: str | None = None
    logo: str | None = None
    """A PNG, JPEG or SVG file in the workspace."""
    notice: str | None = None
    """A line printed on every page, such as "Made-up data"."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    """The time zone of times that state none."""
    records_since: dt.date | None = None
    """Lots received before this day owe no records, and are neither judged nor scored."""
    failure_owners: dict[str, FailureOwner] = {}
    """Maps the words of your own tickets in field/ to whose fault they mean."""
    files: dict[Folder, Dialect] = {}
    """How the buyer's own files are written, by folder."""
    receipts: ReceiptTerms = ReceiptTerms()
    scoring: Scoring = Scoring()
    costs: Costs = Costs()
    complaints: ComplaintTerms = ComplaintTerms()


class Profile(Dialect):
    """suppliers/<id>.toml: who a supplier is, what it has promised and how its files are written."""

    name: str | None = None
    email: str | None = None
    """Where complaints are addressed."""
    ids: tuple[str, ...] = ()
    """Its vendor numbers and other names in the buyer's tables."""
    parts: dict[str, str] = {}
    """Maps a part number in the buyer's ERP export to the spec's part."""
    default_revision: str | None = None
    """The revision of receipts that state none."""
    targets: Targets = Targets()
