"""Selects rows of the ACTIONS frame, and the hosts that actions and findings concern."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.model.findings import GpuState, Owner
from portal.model.text.sorting import natural_order


def select_actions(
    actions: pl.DataFrame,
    *,
    kind: str | None = None,
    supplier: str | None = None,
    lot: str | None = None,
    finding: str | None = None,
) -> pl.DataFrame:
    wanted = {"kind": kind, "supplier": supplier, "finding": finding}
    tests = [col(name) == value for name, value in wanted.items() if value]
    if lot:
        tests.append(col("lots").list.contains(lot))
    return actions.filter(pl.lit(True), *tests)


def hosts_of(actions: pl.DataFrame) -> list[str]:
    return sorted({host for hosts in actions["hosts"].to_list() for host in hosts}, key=natural_order)


def by_lot(actions: pl.DataFrame) -> pl.DataFrame:
    """Each action once for each of its lots, under `lot`. Loose records with no lot number have theirs under null."""
    of_a_lot = (col("lots").list.len() > 0) | col("shared_message").is_not_null()
    return actions.filter(of_a_lot).with_columns(lot="lots").explode("lot", empty_as_null=True)


def hosts_by_finding(findings: pl.DataFrame) -> pl.DataFrame:
    """By `id`, the `hosts` that a finding still concerns. One that concerns none has no row."""
    gpus = findings.select("id", "owner", "gpus").explode("gpus", empty_as_null=False).unnest("gpus")
    concerned = gpus.filter(still_concerned(col("state"), col("replaced"), col("owner")))
    return concerned.group_by("id").agg(hosts=col("host").drop_nulls().unique().sort())


def still_concerned(state: pl.Expr, replaced: pl.Expr, owner: pl.Expr) -> pl.Expr:
    """Whether a finding still concerns one of its GPUs. It has not cooled, and a bad plate was not taken out."""
    return (state != GpuState.COOL) & ~(replaced & (owner == Owner.SUPPLIER))
