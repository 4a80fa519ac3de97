"""Whether a unit may be built today, and why."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum

import polars as pl

from portal.model.tables import UNIT, Schema
from portal.model.text.numbers import counted, listed


class Material(StrEnum):
    USABLE = "usable"
    QUARANTINE = "quarantine"
    RETURNED = "returned"
    SCRAPPED = "scrapped"
    UNKNOWN = "unknown"
    """Only for a serial that somebody asks about, and that is in no record."""


COUNTED = (Material.USABLE, Material.QUARANTINE, Material.RETURNED, Material.SCRAPPED)


class Scope(StrEnum):
    """How much of a lot may not be built."""

    LOT = "lot"
    SERIALS = "serials"
    NONE = "none"


class MaterialReason(StrEnum):
    """Why a unit has its status. If there are several reasons for quarantine, the first in this list is shown."""

    LEDGER_UNREAD = "ledger-unread"
    FIELD_FAILURE = "field-failure"
    REWORK = "rework"
    SORT = "sort"
    FAILED = "failed"
    LOT_FAILED = "lot-failed"
    VERDICT_CHANGED = "verdict-changed"
    STRUCK = "struck"
    SAMPLE_FAILED = "sample-failed"
    FINDING = "finding"
    UNCLEAR = "evidence-unclear"
    NO_RECORD = "no-record"
    INCOMPLETE = "incomplete"
    LOT_HELD = "lot-held"
    FIRST_ARTICLE = "first-article"
    NOT_SHIPPED = "not-shipped"
    BUYERS_HOLD = "buyers-hold"
    """Used only in a supplier's pack, in place of a reason that the supplier must not see."""

    CERTIFIED = "certified"
    CONCEDED = "conceded"
    REWORKED = "reworked"
    RELEASED = "released"
    PASSED = "passed"

    RETURNED = "returned"
    SCRAPPED = "scrapped"
    UNKNOWN = "unknown"


# The supplier sees these too. Each must read well for one unit and for several.
REASON_WORDS = {
    MaterialReason.LEDGER_UNREAD: "the ledger cannot be read, so no decision is known",
    MaterialReason.FIELD_FAILURE: "failed in service",
    MaterialReason.REWORK: "in rework, with no passing test yet",
    MaterialReason.SORT: "being sorted, with no passing test yet",
    MaterialReason.FAILED: "failed the spec",
    MaterialReason.LOT_FAILED: "a test of the whole lot failed",
    MaterialReason.VERDICT_CHANGED: "failed until a spec or record was changed",
    MaterialReason.STRUCK: "failed on a reading that was struck, and not yet released",
    MaterialReason.SAMPLE_FAILED: "the lot's sample failed",
    MaterialReason.FINDING: "held by a burn-in finding",
    MaterialReason.UNCLEAR: "the evidence is unclear",
    MaterialReason.NO_RECORD: "no factory record",
    MaterialReason.INCOMPLETE: "readings are missing or cannot be judged",
    MaterialReason.LOT_HELD: "the lot is held",
    MaterialReason.FIRST_ARTICLE: "the first article is not approved",
    MaterialReason.NOT_SHIPPED: "not shipped, says the supplier's record",
    MaterialReason.BUYERS_HOLD: "held by the buyer, with no claim on the supplier",
    MaterialReason.CERTIFIED: "accepted on a certificate",
    MaterialReason.CONCEDED: "accepted under a concession",
    MaterialReason.REWORKED: "passed a test after rework",
    MaterialReason.RELEASED: "released",
    MaterialReason.PASSED: "passed",
    MaterialReason.RETURNED: "decided: return to the supplier",
    MaterialReason.SCRAPPED: "decided: scrap",
    MaterialReason.UNKNOWN: "no record has this serial",
}

# One row per unit. A row with no serial stands for all units of its lot whose serials are unknown.
MATERIAL: Schema = {
    **dict.fromkeys((*UNIT, "material", "reason"), pl.String),
    "units": pl.Int64,  # how many units it counts as: 0 if not shipped, or beyond the lot's quantity
    "decision": pl.String,  # the id of the decision that gave it this status
    "finding": pl.String,  # the id of the finding that holds it
    "change": pl.String,  # the id of the change of a spec or record that freed it
    "back_in": pl.String,  # for a returned unit: the replacement lot in which its serial came again
    "certified": pl.Boolean,  # a certificate replaces all its missing readings
    "inspect": pl.Boolean,  # plates of its joining run failed in service, and it has not been inspected since
    **dict.fromkeys(("host", "slot"), pl.String),  # where it is mounted today
}


def explained(reason: str, decision: str | None = None, finding: str | None = None) -> str:
    """A reason in words, such as "accepted under a concession (D-0002)"."""
    words = REASON_WORDS[MaterialReason(reason)]
    source = decision or finding
    if source:
        return f"{words} ({source})"
    return words


def explained_column() -> pl.Expr:
    """`explained` for each row of MATERIAL."""
    words = pl.col("reason").replace_strict({reason.value: words for reason, words in REASON_WORDS.items()})
    return pl.coalesce(pl.format("{} ({})", words, pl.coalesce("decision", "finding")), words).cast(pl.String)


def headline(counts: Mapping[str, int]) -> str:
    """A lot's `material` as one sentence. Every output prints this one."""
    words = {Material.USABLE: "usable", Material.QUARANTINE: "in quarantine"}
    total = sum(counts[status] for status in COUNTED)
    present = {words.get(status, status.value): counts[status] for status in COUNTED if counts[status]}
    if not present:
        return "No units are known."
    if len(present) == 1:
        (word,) = present
        if total == 1:
            return f"The one unit is {word}."
        return f"All {total:,} units are {word}."
    parts = [f"{count:,} {word}" for word, count in present.items()]
    if not counts[Material.USABLE]:
        parts.insert(0, "none usable")
    return f"Of {counted(total, 'unit')}: {listed(parts)}."
