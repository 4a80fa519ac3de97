"""Rules for rows whose supplier column or heading names a supplier."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

import polars as pl
from polars import col

from portal.model.config.settings import Profile
from portal.model.frames import with_looked_up
from portal.model.ownership import Clue
from portal.model.statuses import RecordSource
from portal.model.tables import LOT
from portal.model.text.name_keys import loose_key
from portal.model.text.names import NameFinder, short_forms
from portal.read.cells.words import MISSING_IDENTIFIER
from portal.workspace.ownership.known import KnownUnits, misfiled_rows


class SupplierNames:
    def __init__(self, suppliers: Iterable[str], profiles: Mapping[str, Profile]) -> None:
        names: list[tuple[str, str]] = []
        for supplier in sorted({*suppliers, *profiles}):
            profile = profiles.get(supplier, Profile())
            spellings = (*short_forms(supplier), *short_forms(profile.name or ""), *profile.ids)
            names += [(name, supplier) for name in spellings]
        self._by_key: dict[str, set[str]] = {}
        for name, supplier in names:
            self._by_key.setdefault(loose_key(name), set()).add(supplier)
        self._finder = NameFinder((name, loose_key(name)) for name, _ in names)

    def called(self, name: str) -> set[str]:
        """A bare number may be anything, though it is also a vendor's."""
        return set() if name.isdigit() else self._by_key.get(loose_key(name), set())

    def in_text(self, text: str) -> set[str]:
        keys = {loose_key(text)} & self._by_key.keys() or self._finder.meanings_in(text)
        return {supplier for key in keys for supplier in self._by_key[key]}

    def meant(self, text: str, filed_under: str) -> str | None:
        """The supplier that a text names. If it names several, the one that it is filed under is preferred."""
        named = self.in_text(text)
        if filed_under in named:
            return filed_under
        return min(named, default=None)


def with_named_suppliers(rows: pl.DataFrame, names: SupplierNames) -> pl.DataFrame:
    """Adds `named_supplier`, the id that `stated_supplier` means, and `heading_supplier`, from the heading or path."""
    keys = ["supplier", "file", "member", "stated_supplier", "heading"]
    meanings = []
    for supplier, file, member, stated, heading in rows.select(keys).unique().iter_rows():
        path = [*PurePosixPath(file).with_suffix("").parts[2:], *PurePosixPath(member or "").parts]
        # Of the titles that name a supplier, the one nearest to the row holds.
        titles = reversed([*path, *(heading or "").splitlines()])
        headed = next(filter(None, (names.meant(title, supplier) for title in titles)), None)
        named = names.meant(stated, supplier) if stated else None
        meanings.append((supplier, file, member, stated, heading, named, headed))
    table = pl.DataFrame(
        meanings, dict.fromkeys([*keys, "named_supplier", "heading_supplier"], pl.String), orient="row"
    )
    is_blank = col("stated_supplier").str.to_lowercase().is_in(list(MISSING_IDENTIFIER))
    rows = with_looked_up(rows, table, keys)
    return rows.with_columns(pl.when(~is_blank).then("stated_supplier").alias("stated_supplier"))


def by_stated_supplier(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """Rows that name another supplier.

    An unknown name counts too, if other rows of the sheet use a known name of the folder's supplier. It does not count
    in a lot that this supplier delivered: there it is more likely a second spelling, or the maker of the copper.
    """
    stated = rows.drop_nulls("stated_supplier")
    if stated.is_empty():
        return misfiled_rows([])
    stated = stated.join(known.receipts.select(*LOT, has_receipt=True), on=LOT, how="left")
    sheet_names_own_supplier = (col("named_supplier") == col("supplier")).any().over("file", "sheet")
    is_unknown_supplier = col("named_supplier").is_null() & sheet_names_own_supplier & col("has_receipt").is_null()
    misfiled = stated.filter((col("named_supplier") != col("supplier")) | is_unknown_supplier)
    owner = pl.coalesce("named_supplier", "stated_supplier")
    return misfiled.select("entry", owner=owner, owner_lot="lot", clue=pl.lit(Clue.SUPPLIER))


def by_heading(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """A name in a heading may be only a remark. It counts only if the receipts do not contradict it."""
    under_other_heading = rows.filter(col("heading_supplier") != col("supplier"), col("named_supplier").is_null())
    if under_other_heading.is_empty():
        return misfiled_rows([])
    unreceived = under_other_heading.join(known.receipts, on=LOT, how="anti")
    lacking_records = known.lots.filter(col("recorded") < col("quantity")).select("lot", heading_supplier="supplier")
    missed_by_other = under_other_heading.join(lacking_records, on=["heading_supplier", "lot"], how="semi")
    misfiled = pl.concat([unreceived, missed_by_other]).unique("entry")
    return misfiled.select("entry", owner="heading_supplier", owner_lot="lot", clue=pl.lit(Clue.HEADING))


def by_name_in_a_cell(known: KnownUnits, readings: pl.DataFrame, names: SupplierNames) -> pl.DataFrame:
    """In a lot with no receipt, another supplier's name counts under any header, such as Source or Plant."""
    unreceived = known.records.filter(col("named_supplier").is_null()).join(known.receipts, on=LOT, how="anti")
    if unreceived.is_empty():
        return misfiled_rows([])
    words = readings.filter(col("value").is_null()).select("file", "record", "text").drop_nulls()
    cells = unreceived.select("entry", *LOT, "file", "record").join(words, on=["file", "record"])
    owners = {text: min(named) for text in cells["text"].unique() if (named := names.called(text))}
    cells = cells.with_columns(owner=col("text").replace_strict(owners, default=None, return_dtype=pl.String))
    misfiled = cells.filter(col("owner") != col("supplier"))
    return misfiled.select("entry", "owner", owner_lot="lot", clue=pl.lit(Clue.SUPPLIER))


def lots_under_unknown_names(rows: pl.DataFrame, known: KnownUnits) -> pl.DataFrame:
    """Lots with no receipt that state an unknown supplier name, which none of the delivered lots states."""
    unknown = rows.filter(
        col("stated_supplier").is_not_null(), col("named_supplier").is_null(), source=RecordSource.FACTORY
    )
    unknown = unknown.select(*LOT, other="stated_supplier").drop_nulls().unique()
    confirmed = unknown.join(known.receipts, on=LOT, how="semi")
    return unknown.join(confirmed, on=["supplier", "other"], how="anti")
