"""The quarantine, pull and return lists: each a page to print and tick off, and a CSV file."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from portal.model.tables import LOT
from portal.model.text.csv_text import csv_bytes
from portal.render.kit.audience import Masthead, Page
from portal.render.kit.html import render
from portal.render.kit.links import Known, known_names
from portal.render.kit.names import PULL_LIST, QUARANTINE_LIST, RETURN_LIST
from portal.render.site.lists import Linker

MAX_ROWS = 2000
_HEADERS = {"po": "Order", "rma": "Return number", "material": "Status"}


@dataclass(frozen=True, eq=False)
class MaterialListView:
    page: Page
    lede: str
    as_of: dt.date
    frame: pl.DataFrame
    lot_paths: dict[tuple[str, str], str | None]
    supplier_names: dict[str, str]
    traceable: Known

    @property
    def csv_path(self) -> str:
        return self.page.path.removesuffix(".html") + ".csv"

    @property
    def total(self) -> int:
        if "units" in self.frame:
            return int(self.frame["units"].sum())
        return self.frame.height

    @property
    def headers(self) -> dict[str, str]:
        """The page leaves out the columns that are empty, and `units` while each row is one unit."""
        shown = [column.name for column in self.frame if column.count()]
        if self.total == self.frame.height and "units" in shown:
            shown.remove("units")
        return {name: _HEADERS.get(name, name.capitalize()) for name in shown}

    @property
    def rows(self) -> Sequence[Mapping[str, object]]:
        return self.frame.head(MAX_ROWS).to_dicts()


def material_list_views(links: Linker, masthead: Masthead) -> Iterator[MaterialListView]:
    assessment = links.assessment
    workspace = assessment.workspace

    complaints = (complaint.number for complaint in assessment.ledger.complaints)
    known = known_names(workspace.receipts["po"], assessment.findings["id"], complaints)

    def view(path: str, title: str, lede: str, frame: pl.DataFrame) -> MaterialListView:
        lots = frame.select(LOT).drop_nulls("lot").unique().sort(LOT).rows()
        paths = {(supplier, lot): links.lot(supplier, lot).path for supplier, lot in lots}
        names = {supplier: workspace.supplier_name(supplier) for supplier, _ in lots}
        return MaterialListView(Page(masthead, path, title), lede, assessment.as_of, frame, paths, names, known)

    yield view(
        PULL_LIST,
        "Pull list",
        "These plates are mounted, and are known to be bad, or are to be returned, scrapped or reworked. "
        "A plate leaves the list once the inventory shows another in its place.",
        assessment.pull_list,
    )
    yield view(
        QUARANTINE_LIST,
        "Quarantine list",
        "These units may not be built. One that is already mounted stays in place unless it is on the pull list.",
        assessment.quarantine_list,
    )
    yield view(
        RETURN_LIST,
        "Return list",
        "These units go back to their suppliers, or have gone back. The latest decision comes first.",
        assessment.return_list,
    )


def material_list_html(view: MaterialListView) -> str:
    return render("site/material_list.html.j2", view=view)


def material_list_csv(view: MaterialListView) -> bytes:
    return csv_bytes(view.frame)
