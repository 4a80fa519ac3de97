"""The list of lots, each with the spec that judges it."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.spec import Spec
from portal.model.problems import Problem
from portal.model.rows import LotKey, Origin, lot_key, rows_of
from portal.model.tables import LOT
from portal.model.text.name_keys import header_key, loose_key
from portal.model.text.numbers import listed
from portal.model.text.sorting import revision_key
from portal.workspace import codes
from portal.workspace.contents import Specs
from portal.workspace.intake import Intake
from portal.workspace.records.revisions import recorded_revision, stated_by_lot


class _Delivery(Origin):
    part: str
    revision: str


class _LotSentAhead(NamedTuple):
    """A lot with records and no receipt. `spec` is None if no single spec fits its records."""

    supplier: str
    lot: str
    file: str
    spec: Spec | None


def delivered_lots(
    intake: Intake, receipts: pl.DataFrame, records: pl.DataFrame, readings: pl.DataFrame, specs: Specs, as_of: dt.date
) -> pl.DataFrame:
    is_refused = refused_rows(intake, receipts)
    deliveries = receipts.filter(col("received").is_not_null() | is_refused, col("lot").is_not_null())
    deliveries = deliveries.sort("received", nulls_last=True, maintain_order=True)
    intake.problems += _spec_problems(deliveries, specs)
    received = deliveries.group_by(LOT).agg(
        col("part", "revision", "received").first(),
        quantity=pl.when(~col("quantity").has_nulls()).then(col("quantity").sum()),
        sent_ahead=False,
    )
    unreceived_records = records.filter(~col("superseded")).join(received, on=LOT, how="anti")
    sent_ahead = list(_sent_ahead(unreceived_records, readings, receipts, specs, as_of))
    intake.problems += _lookalikes(sent_ahead, received)
    rows = []
    for lot in sent_ahead:
        row = {"supplier": lot.supplier, "lot": lot.lot, "sent_ahead": True}
        if lot.spec:
            row |= {"part": lot.spec.part, "revision": lot.spec.revision}
        else:
            message = (
                f"Lot {lot.lot} has no receipt, and no single spec fits its records. Add its receipt and its spec."
            )
            intake.problems.append(codes.SPEC_ABSENT(message, file=lot.file, supplier=lot.supplier, lot=lot.lot))
        rows.append(row)
    unreceived = tables.from_rows(rows, tables.DELIVERED, blank=("part", "revision", "quantity", "received"))
    return tables.stacked([received, unreceived], tables.DELIVERED).sort(LOT)


def in_force(specs: Specs, part: str | None, day: dt.date) -> Spec | None:
    """The part's latest revision that is in force on that day. If none is in force yet, its latest revision."""
    revisions = [spec for spec in specs.values() if spec.part == part]
    effective = [spec for spec in revisions if (spec.effective_from or day) <= day]
    return max(
        effective or revisions,
        key=lambda spec: (spec.effective_from or dt.date.min, revision_key(spec.revision)),
        default=None,
    )


def refused_rows(intake: Intake, table: pl.DataFrame) -> pl.Series:
    """For each row of the table, whether it has an error."""
    refused = {(problem.file, problem.sheet, problem.row) for problem in intake.problems if problem.is_error}
    return pl.Series([row in refused for row in table.select("file", "sheet", "row").iter_rows()], dtype=pl.Boolean)


def _spec_problems(deliveries: pl.DataFrame, specs: Specs) -> Iterator[Problem]:
    first_deliveries: dict[LotKey, _Delivery] = {}
    for delivery in rows_of(deliveries.drop_nulls("revision"), _Delivery):
        part = delivery["part"]
        revision = delivery["revision"]
        first = first_deliveries.setdefault(lot_key(delivery), delivery)
        if (first["part"], first["revision"]) != (part, revision):
            message = (
                f"Lot {delivery['lot']} is {part} revision {revision} here, but {first['part']} revision "
                f"{first['revision']} in row {first['row']} of {first['file']}. Correct one of them."
            )
            yield codes.RECEIPT_CONFLICT.at(delivery, message, column="revision")
        elif first is delivery and (part, revision) not in specs:
            yield _no_spec(delivery, specs)


def _no_spec(delivery: _Delivery, specs: Specs) -> Problem:
    message = f"specs/ has no usable spec for {delivery['part']} revision {delivery['revision']}"
    column = "part"
    if revisions := sorted((revision for part, revision in specs if part == delivery["part"]), key=revision_key):
        message += f" (there is revision {listed(revisions)})"
        column = "revision"
    return codes.SPEC_ABSENT.at(delivery, f"{message}. Add it, or correct the receipt.", column=column)


def _sent_ahead(
    records: pl.DataFrame, readings: pl.DataFrame, receipts: pl.DataFrame, specs: Specs, as_of: dt.date
) -> Iterator[_LotSentAhead]:
    """A lot's part is that of its open order, else the one that its records state, else the one that fits them best."""
    if records.is_empty():
        return
    ordered_parts = {(supplier, lot): part for supplier, lot, part in receipts.select(*LOT, "part").iter_rows()}
    headers_by_file = dict(readings.group_by("file").agg(col("characteristic").unique()).iter_rows())
    headers_by_spec = {key: set(spec.headers()) for key, spec in specs.items()}
    purchases = set(receipts.select("supplier", "part").iter_rows())
    known_parts = {header_key(part): part for part, _ in specs}
    statements = stated_by_lot(records)
    lots = records.group_by(LOT, maintain_order=True).agg(col("part").drop_nulls().first(), col("file").unique().sort())
    for supplier, lot, stated_part, files in lots.iter_rows():
        part = ordered_parts.get((supplier, lot)) or known_parts.get(header_key(stated_part or ""))
        if not part:
            headers = {header_key(header) for file in files for header in headers_by_file.get(file, ())}
            bought = {part for seller, part in purchases if seller == supplier}
            part = _best_fitting_part(headers, headers_by_spec, bought)
        revision = recorded_revision(statements.get((supplier, lot), []), part, specs)
        spec = specs.get((part or "", revision or "")) or in_force(specs, part, as_of)
        yield _LotSentAhead(supplier, lot, files[0], spec)


def _best_fitting_part(
    headers: set[str], headers_by_spec: dict[tuple[str, str], set[str]], bought: set[str]
) -> str | None:
    """The part whose spec knows most of the headers. Among equals, one that was bought before. None for a tie."""
    parts_by_fit: dict[tuple[int, bool], set[str]] = {}
    for (part, _), known in headers_by_spec.items():
        fit = (len(headers & known), part in bought)
        parts_by_fit.setdefault(fit, set()).add(part)
    if not parts_by_fit:
        return None
    best = parts_by_fit[max(parts_by_fit)]
    if len(best) > 1:
        return None
    return best.pop()


def _lookalikes(sent_ahead: list[_LotSentAhead], received: pl.DataFrame) -> Iterator[Problem]:
    """Warns of lots that seem to be sent ahead only because the lot or the supplier is spelled in another way."""
    spellings = {(supplier, loose_key(lot)): lot for supplier, lot in received.select(LOT).iter_rows()}
    supplier_of_lot = {lot: supplier for supplier, lot in received.select(LOT).iter_rows()}
    suppliers_with_receipts = set(received["supplier"])
    for supplier, lot, file, _ in sent_ahead:
        if spelling := spellings.get((supplier, loose_key(lot))):
            message = f"The records say lot {lot} and the receipts {spelling}. If it is one lot, spell it one way."
            yield codes.LOT_LOOKALIKE(message, file=file, column="lot", supplier=supplier, lot=lot)
        elif supplier not in suppliers_with_receipts and lot in supplier_of_lot:
            other = supplier_of_lot[lot]
            message = (
                f"The receipts list lot {lot} under {other}, and nothing under {supplier}. "
                f'If that is one supplier, add ids = ["{other}"] to suppliers/{supplier}.toml.'
            )
            # It names two suppliers, so it belongs to neither's pack.
            yield codes.LOT_LOOKALIKE(message, file=file, column="lot", lot=lot)
