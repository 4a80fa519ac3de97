"""Turns readings and files that cannot be trusted into unclear evidence, which holds a lot."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import polars as pl
from polars import col

from portal.model.config.spec import Spec
from portal.model.evidence import Doubt, Unclear, refusal_of, unclear_at
from portal.model.problems import Problem
from portal.model.rows import Origin, rows_of
from portal.model.statuses import Per, RecordSource, WhyIncomplete
from portal.model.tables import LOT, UNIT


class _DoubtfulAttempt(Origin):
    column: str | None
    serial: str | None
    source: str
    why: str | None
    detail: str | None
    fix: str


def unclear_readings(name: str, spec: Spec, attempts: pl.DataFrame, units: pl.DataFrame) -> Iterator[Unclear]:
    """The deciding attempts that may hide a failure. Those are the ones that have a `fix`."""
    characteristic = spec.characteristics[name]
    doubtful = attempts.filter("deciding", col("fix").is_not_null())
    if doubtful.is_empty():
        return
    is_lot_test = characteristic.per == Per.LOT
    if not is_lot_test:
        doubtful = doubtful.join(units.filter(~col("shipped")), on=UNIT, how="anti", nulls_equal=True)
    for attempt in rows_of(doubtful, _DoubtfulAttempt):
        is_from_factory = attempt["source"] == RecordSource.FACTORY
        subject = spec.label(name)
        if attempt["serial"]:
            subject += f" of {attempt['serial']}"
        if not is_from_factory:
            subject += " in the buyer's re-test"
        kind = Doubt.NO_READING
        if attempt["why"] == WhyIncomplete.CONFLICTING:
            kind = Doubt.ORDER_UNKNOWN
        yield unclear_at(
            attempt,
            kind,
            f"The {subject} cannot be judged ({attempt['detail']}).",
            attempt["fix"],
            column=attempt["column"],
            serial=None if is_lot_test else attempt["serial"],
            against_supplier=is_from_factory,
            critical=characteristic.critical,
        )


def refused_lots(refusals: Iterable[Problem], records: pl.DataFrame) -> Iterator[Unclear]:
    """Each lot that has records in a file that was refused because of a unit of measurement."""
    first: dict[str | None, Problem] = {}
    for problem in refusals:
        first.setdefault(problem.file, problem)
    refused = records.filter(col("file").is_in(list(first)), ~col("superseded"))
    for supplier, lot, file, source in refused.select(*LOT, "file", "source").unique().sort(*LOT, "file").rows():
        yield refusal_of(first[file], supplier, lot, against_supplier=source == RecordSource.FACTORY)
