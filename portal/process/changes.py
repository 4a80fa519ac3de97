"""What a supplier changed from one lot to the next: the revision, or a declared process."""

from __future__ import annotations

from collections import defaultdict

import polars as pl

from portal.model.rows import LotKey, Origin, lot_key, rows_of
from portal.model.statuses import Per
from portal.model.tables import IS_CURRENT_FACTORY_RECORD, LOT, PROCESSES, ROW
from portal.process.records import PRODUCT, JudgedRecords


class ProcessChange(Origin):
    """A lot declares the process `word`. The last lot that declared one was `lot_before`, with `word_before`."""

    characteristic: str
    word: str
    word_before: str
    lot_before: str


def changes_by_lot(records: JudgedRecords) -> dict[LotKey, str]:
    """What is new, in words, for each lot that has a new revision or process."""
    changes: dict[LotKey, list[str]] = defaultdict(list)
    lots = records.lots.select(*LOT, "revision", before=pl.col("revision").shift().over(PRODUCT))
    for supplier, lot, revision, before in lots.filter(pl.col("revision") != pl.col("before")).iter_rows():
        changes[supplier, lot].append(f"revision {before} to {revision}")
    for change in sorted(process_changes(records), key=lambda change: change["characteristic"]):
        label = records.label(change, change["characteristic"])
        changes[lot_key(change)].append(f"{label} {change['word_before']} to {change['word']}")
    return {lot: "; ".join(words) for lot, words in changes.items()}


def process_changes(records: JudgedRecords) -> list[ProcessChange]:
    series = [*PRODUCT, "characteristic"]
    # Case, punctuation and the order of the words make no difference.
    key = pl.col("word").str.normalize("NFKC").str.to_lowercase().str.extract_all(r"\w+").list.sort().list.join(" ")
    # A word that is new in every lot is a certificate or batch number, and not a process.
    always_new = pl.col("key").n_unique() == pl.len()
    is_identifier = always_new & ((pl.len() >= 3) | pl.col("key").str.contains(r"\d").all())
    changes = (
        _declarations(records)
        .sort("lot_order", *ROW)
        .unique(["lot_order", "characteristic", "word"], keep="first", maintain_order=True)
        .with_columns(key=key)
        .unique(["lot_order", "characteristic", "key"], keep="first", maintain_order=True)
        .group_by("lot_order", "lot", *series, maintain_order=True)
        .agg(pl.col(*ROW).first(), pl.col("word").str.join(" and "), pl.col("key").sort().str.join("|"))
        .filter(pl.col("characteristic").str.contains("(?i)process") | ~is_identifier.over(series))
        .with_columns(pl.col("lot", "word", "key").shift().over(series).name.suffix("_before"))
        .filter(pl.col("key") != pl.col("key_before"))
    )
    return rows_of(changes, ProcessChange)


def _declarations(records: JudgedRecords) -> pl.DataFrame:
    """Each `word` that a lot declares: in a process column, or for a characteristic that asks for a declaration."""
    from_columns = records.workspace.records.filter(IS_CURRENT_FACTORY_RECORD).unpivot(
        PROCESSES, index=[*LOT, *ROW], variable_name="characteristic", value_name="word"
    )
    declared = []
    for (part, revision), spec in records.workspace.specs.items():
        for name, characteristic in spec.characteristics.items():
            if characteristic.kind == "word" and characteristic.per == Per.LOT and not characteristic.equals:
                declared.append((part, revision, name))
    keys = ["part", "revision", "characteristic"]
    from_attempts = (
        records.attempts.filter(IS_CURRENT_FACTORY_RECORD, pl.col("word").is_not_null())
        .select(from_columns.columns)
        .join(records.lots, on=LOT, nulls_equal=True)
        .join(pl.DataFrame(declared, dict.fromkeys(keys, pl.String), orient="row"), on=keys, how="semi")
    )
    from_columns = from_columns.drop_nulls("word").join(records.lots, on=LOT, nulls_equal=True)
    return pl.concat([from_columns, from_attempts])
