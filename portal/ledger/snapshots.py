"""Snapshots of a lot's state, and the differences between two of them."""

from __future__ import annotations

import json
from collections.abc import Mapping

import polars as pl

from portal.ledger.entries import LotSnapshot
from portal.ledger.store import sha256
from portal.model.config.spec import Spec
from portal.model.rows import LotKey, LotRow, lot_key, rows_of
from portal.workspace.contents import Specs

_COPIED = [name for name in LotSnapshot.model_fields if name not in ("reasons", "spec_digest")]


def lot_snapshots(lots: pl.DataFrame, specs: Specs) -> dict[LotKey, LotSnapshot]:
    digests = {key: _spec_digest(spec) for key, spec in specs.items()}
    return {lot_key(lot): _snapshot(lot, digests) for lot in rows_of(lots, LotRow)}


def _snapshot(lot: LotRow, digests: Mapping[tuple[str, str], str]) -> LotSnapshot:
    copied = {name: value for name, value in lot.items() if name in _COPIED}
    reasons = tuple(sorted({reason["code"] for reason in lot["reasons"] or ()}))
    return LotSnapshot(**copied, reasons=reasons, spec_digest=digests.get((lot["part"], lot["revision"])))


def _spec_digest(spec: Spec) -> str:
    # Comments, the order of keys and defaults that later portals add change nothing.
    return sha256(json.dumps(spec.model_dump(mode="json", exclude_defaults=True), sort_keys=True).encode())


def differences(then: LotSnapshot, now: LotSnapshot | None) -> list[str]:
    """Each as a clause, such as "its records have changed"."""
    if now is None:
        return ["it is no longer in the workspace"]
    found = []
    if now.digest != then.digest:
        found.append("its records have changed")
    if (now.part, now.revision) != (then.part, then.revision):
        found.append(f"it is now judged as {now.part} revision {now.revision}")
    elif now.spec_digest != then.spec_digest:
        found.append(f"the spec of {now.part} revision {now.revision} has changed")
    if now.quantity != then.quantity:
        found.append(f"the quantity received was {then.quantity or 0:,} and is {now.quantity or 0:,}")
    if now.verdict != then.verdict:
        found.append(f"its verdict was {then.verdict} and is {now.verdict}")
    return found
