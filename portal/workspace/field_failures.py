"""Loads the failures in service, each with its plate and its owner."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Settings
from portal.model.failures import FailureOwner
from portal.model.tables import UNIT
from portal.model.text.name_keys import header_key
from portal.read.known_columns import Column, Purpose
from portal.read.layout.names import split_names
from portal.workspace import codes
from portal.workspace.failure_owners import agreed_owner, is_cause_sought, owner_named
from portal.workspace.intake import Intake, Source, report_rows
from portal.workspace.inventory import HOST, PLATE_SERIAL
from portal.workspace.plate_lots import link_plates_to_lots
from portal.workspace.supplier_ids import Suppliers

_FOUND = split_names(
    "date, found on, found at, failed on, failed at, failure date, date failed, incident date, reported, opened, "
    "created, Ausfalldatum, Datum, 故障日期"
)
_FAILURE = split_names("failure mode, failure type, mode, type, kind, defect, symptom, Fehlerbild, Fehler, 故障现象")
_OWNER = split_names(
    "fault owner, responsibility, responsible party, liability, at fault, attribution, fault attribution, "
    "Verursacher, 责任方, 責任方, 责任归属"
)
_ROOT_CAUSE = split_names(
    "root cause category, root cause code, failure cause, cause, Fehlerursache, Ursache, RCA, "
    "根本原因, 原因, 故障原因, 失效原因"
)
_RESOLUTION = split_names(
    "resolution code, close code, closure code, FA result, analysis result, RMA result, conclusion, outcome, "
    "FA outcome, finding, findings, verdict, disposition, Befund, Analyseergebnis, 分析结果, 处理结果"
)
_STATUS = split_names("state, ticket status, RMA status, case status, FA status, 状态, 狀態, 处理状态")
_MAY_NAME_THE_OWNER = Purpose(
    r"^(?!.*(?:date|time|\bby\b)).*(?:resolution|root cause|\brca\b|\bnff\b|\bcid\b|responsib|liab|attribut|ursache)",
    "what the analysis found",
    "If no column says whose fault it was, every failure counts against the supplier.",
)
FAILURE_COLUMNS = (
    Column("serial", "id", ("plate_serial", *PLATE_SERIAL), True),
    Column("supplier", "id", ("vendor",)),
    Column("lot", "id", ("plate_lot",)),
    Column("found", "date", _FOUND, True),
    Column("failure", "text", _FAILURE, True),
    Column("host", "id", HOST),
    Column("note", "text", ("notes", "comment", "description")),
    Column("owner", "text", _OWNER, with_header=True),
    Column("root_cause", "text", _ROOT_CAUSE, with_header=True),
    Column("resolution", "text", _RESOLUTION, with_header=True, purpose=_MAY_NAME_THE_OWNER),
    Column("status", "text", _STATUS),
)
_OWNER_COLUMNS = ("owner", "root_cause", "resolution")


def load_field_failures(
    intake: Intake,
    sources: Sequence[Source],
    settings: Settings,
    suppliers: Suppliers,
    units: pl.DataFrame,
    delivered: pl.DataFrame,
    inventory: pl.DataFrame,
) -> pl.DataFrame:
    rows = intake.table(sources, FAILURE_COLUMNS, settings.files.get("field", Dialect()), settings.timezone)
    if rows.is_empty():
        return tables.empty(tables.FIELD_FAILURES)
    failures = suppliers.resolved(rows.drop_nulls("serial"))
    # Plates that came inside bought servers are known only from the inventory.
    mounted = inventory.select("supplier", lot="plate_lot", serial="plate_serial", shipped=True).drop_nulls()
    known = pl.concat([units, mounted.unique().join(units, on=UNIT, how="anti")], how="diagonal")
    failures = link_plates_to_lots(intake, failures, known, delivered)
    return tables.shaped(_with_owners(intake, failures, settings, suppliers), tables.FIELD_FAILURES)


def _with_owners(intake: Intake, failures: pl.DataFrame, settings: Settings, suppliers: Suppliers) -> pl.DataFrame:
    own_words = {header_key(words): owner for words, owner in settings.failure_owners.items()}

    def owner_in(text: str, supplier: str | None) -> FailureOwner | None:
        if supplier is not None and suppliers.known(text) == supplier:
            return FailureOwner.SUPPLIER
        return owner_named(text, own_words)

    owners = []
    unknown_words: list[str | None] = []
    has_owner_column = pl.any_horizontal(col(f"{name}_header").fill_null("") != "" for name in _OWNER_COLUMNS)
    tickets = failures.select("supplier", "status", has_owner_column, *_OWNER_COLUMNS)
    for supplier, status, has_column, *cells in tickets.iter_rows():
        texts = {name: text for name, text in zip(_OWNER_COLUMNS, cells, strict=True) if text}
        owners_by_column = {name: owner_in(text, supplier) for name, text in texts.items()}
        # A status is mostly a step of the ticket, such as Open or Closed. It counts only if it clears the supplier.
        by_status = owner_named(status or "", own_words)
        if by_status in (FailureOwner.BUYER, FailureOwner.NONE):
            owners_by_column["status"] = by_status
        if has_column or "status" in owners_by_column:
            owner = owners_by_column.get("owner") or agreed_owner(owners_by_column.values())
        elif by_status != FailureOwner.SUPPLIER and is_cause_sought(status):
            owner = FailureOwner.PENDING
        else:
            owner = FailureOwner.SUPPLIER  # a plain list of the supplier's failures
        owners.append(owner.value)
        if owner == FailureOwner.PENDING and owner not in owners_by_column.values() and texts:
            unknown_words.append(" / ".join(texts.values())[:60])
        else:
            unknown_words.append(None)
    failures = failures.with_columns(owner=pl.Series(owners, dtype=pl.String))
    unclear = failures.with_columns(words=pl.Series(unknown_words, dtype=pl.String)).filter(col("words").is_not_null())
    message = (
        "The words in {} do not say whose fault the failure was, so it is pending and costs the supplier nothing. "
        "Add them under [failure_owners] in portal.toml, as supplier, buyer or none."
    )
    report_rows(intake, unclear, codes.FAILURE_OWNER_UNKNOWN, "owner", "words", message)
    return failures
