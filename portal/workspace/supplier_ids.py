"""Maps the names and vendor numbers of suppliers to their ids."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import polars as pl

from portal.model.config.settings import Profile
from portal.model.text.name_keys import loose_key
from portal.workspace import codes
from portal.workspace.intake import Intake


class Suppliers:
    """Turns the names and vendor numbers in the buyer's tables into the portal's supplier ids."""

    def __init__(self, intake: Intake, profiles: Mapping[str, Profile], folders: Iterable[str]) -> None:
        profile_keys = {loose_key(name) for name in profiles}
        self._ids = {*profiles, *(name for name in folders if loose_key(name) not in profile_keys)}
        suppliers_by_key: dict[str, set[str]] = {}
        for supplier in sorted(self._ids):
            profile = profiles.get(supplier, Profile())
            for name in filter(None, (supplier, profile.name, *profile.ids)):
                suppliers_by_key.setdefault(loose_key(name), set()).add(supplier)
        self._by_key = {key: min(owners) for key, owners in suppliers_by_key.items() if len(owners) == 1}
        for supplier, profile in profiles.items():
            for name in profile.ids:
                if others := suppliers_by_key[loose_key(name)] - {supplier}:
                    message = f"{name!r} in `ids` also names {min(others)}. Keep it in one profile."
                    intake.problems.append(codes.SUPPLIER_AMBIGUOUS(message, file=f"suppliers/{supplier}.toml"))

    def id_of(self, name: str) -> str:
        """A supplier that has no profile or folder yet keeps the first spelling that was seen."""
        if name in self._ids:
            return name
        return self._by_key.setdefault(loose_key(name), name)

    def known(self, name: str) -> str | None:
        if name in self._ids:
            return name
        return self._by_key.get(loose_key(name))

    def resolved(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with ids in its `supplier` column."""
        names = frame["supplier"].drop_nulls().unique(maintain_order=True)
        return frame.with_columns(pl.col("supplier").cast(pl.String).replace({n: self.id_of(n) for n in names}))
