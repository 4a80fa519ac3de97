"""Finds in an assessment the suppliers, lots, serials and findings that people name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import polars as pl

from portal.ledger.codes import NAME_UNKNOWN, REQUEST_INVALID
from portal.model.problems import Refused
from portal.model.rows import FindingRow, rows_of
from portal.model.statuses import Status
from portal.model.text.name_keys import header_key, nearest
from portal.model.text.numbers import listed

if TYPE_CHECKING:  # a look-up starts faster without the stages
    from portal.assessment import Assessment
    from portal.ledger.entries import Decision
    from portal.model.config.spec import Spec
    from portal.query.stored import Lookup


def invalid(message: str) -> NoReturn:
    raise Refused(REQUEST_INVALID(message))


def root_of(assessment: Assessment) -> Path:
    return assessment.workspace.root or invalid("Loose files have no ledger. Start a workspace with `portal init`.")


def pick(name: str, known: Iterable[str], what: str) -> str:
    """The one of `known` that is meant: the exact name, or else the only one that differs only in case."""
    names = sorted(set(known))
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    if near := nearest(name, names):
        hint = f"Did you mean {near}?"
    elif names:
        hint = f"Choose from {listed(names, 8)}."
    else:
        hint = "None is known."
    raise Refused(NAME_UNKNOWN(f"{name!r} is not {what}. {hint}"))


def find_supplier(assessment: Assessment | Lookup, name: str) -> str:
    ids = assessment.supplier_ids
    in_any_case = [key for key in ids if ids[key] == key and key.casefold() == name.casefold()]
    return ids[pick(name, in_any_case or ids, "a supplier of this workspace")]


def find_lot(assessment: Assessment, supplier: str, name: str) -> str:
    return pick(name, assessment.lots.filter(supplier=supplier)["lot"].drop_nulls(), f"a lot of {supplier}")


def find_serials(assessment: Assessment, supplier: str, lots: Sequence[str], names: Iterable[str]) -> tuple[str, ...]:
    """Any name is accepted if a lot has units with no record, since their serials are only on the plates."""
    own = (pl.col("supplier") == supplier) & pl.col("lot").is_in(lots)
    mounted = assessment.workspace.inventory.select("supplier", lot="plate_lot", serial="plate_serial")
    frames = (assessment.units, mounted, assessment.workspace.field_failures)
    known = {serial for frame in frames for serial in frame.filter(own)["serial"].drop_nulls()}
    if not _has_unrecorded(assessment, own):
        what = f"a serial of {supplier} lot {listed(lots)}"
        names = [name if name in known else pick(name, known, what) for name in names]
    return tuple(dict.fromkeys(names))


def _has_unrecorded(assessment: Assessment, own: pl.Expr) -> bool:
    return not assessment.lots.filter(own, (pl.col("missing") > 0) | pl.col("quantity").is_null()).is_empty()


def find_characteristics(specs: Iterable[Spec], names: Iterable[str]) -> tuple[str, ...]:
    headers = {key: name for spec in specs for key, name in spec.headers().items() if name in spec.characteristics}
    what = "a characteristic of the spec"
    return tuple(dict.fromkeys(headers.get(header_key(name)) or pick(name, headers.values(), what) for name in names))


def open_checks(assessment: Assessment, draft: Decision) -> pl.DataFrame:
    """The checks that a decision names and that did not pass."""
    checks = assessment.checks.filter(pl.col("status") != Status.PASS, pl.col("shipped").fill_null(True))
    return named_by(draft, checks)


def named_by(draft: Decision, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of the decision's lot, and of its serials and characteristics if it names any."""
    rows = rows.filter(supplier=draft.supplier, lot=draft.lot)
    return limited_to(rows, serial=draft.serials, characteristic=draft.characteristics)


def limited_to(rows: pl.DataFrame, **values: Sequence[str]) -> pl.DataFrame:
    """The rows that have one of these values in each column. An empty list sets no limit."""
    for column, allowed in values.items():
        if allowed:
            rows = rows.filter(pl.col(column).is_in(allowed))
    return rows


def findings_of(assessment: Assessment, supplier: str) -> list[FindingRow]:
    """The findings that concern a lot of this supplier, whoever owns them."""
    return [finding for finding in rows_of(assessment.findings, FindingRow) if lots_of_finding(finding, supplier)]


def lots_of_finding(finding: FindingRow, supplier: str) -> list[str]:
    """The names of this supplier's lots in it."""
    return sorted({lot["lot"] for lot in finding["lots"] or () if lot["supplier"] == supplier and lot["lot"]})


def find_finding(assessment: Assessment, supplier: str, name: str) -> FindingRow:
    by_id = {row["id"]: row for row in findings_of(assessment, supplier)}
    return by_id[pick(name, by_id, f"a finding about plates of {supplier}")]


def specs_of(assessment: Assessment, supplier: str, lots: Sequence[str]) -> dict[str, Spec]:
    """By lot. A lot known only from where it is mounted may have none."""
    rows = assessment.lots.filter(pl.col("lot").is_in(lots), supplier=supplier).select("lot", "part", "revision")
    specs = assessment.workspace.specs
    return {lot: specs[part, revision] for lot, part, revision in rows.iter_rows() if (part, revision) in specs}


def files_of(assessment: Assessment, supplier: str, lots: Sequence[str]) -> set[str]:
    """The files that contain the lots' records and re-tests, or were refused and name them."""
    frames = (assessment.workspace.records, assessment.workspace.unclear.drop_nulls("file"))
    return {name for frame in frames for name in frame.filter(pl.col("lot").is_in(lots), supplier=supplier)["file"]}
