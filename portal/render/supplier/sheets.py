"""Supplier statements as the tables of a workbook."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from portal.model import tables
from portal.render.kit.sheet_layout import headers, padded
from portal.render.kit.workbook import COUNT, DAY, MONEY, PERCENT, Book, Table
from portal.render.supplier import words
from portal.score.results.statement import SUPPLIERS, Statement, TrendPoint

TENTHS = "0.0"
# Each column of the sheet of costs, and its field of `Cost`.
_SUMS = {
    "spend": "spend",
    "price_per_good_part": "price_per_good",
    "total_cost_per_good_part": "total_per_good",
    "cost_of_poor_quality": "poor_quality",
    "claimed": "claimed_in_all",
    "claimed_not_for_a_breach": "pending",
    "cost_unclaimed": "unclaimed",
    "agreed": "agreed",
    "recovered": "recovered",
    "open": "open",
}
_BUYERS_SUMS = ("total_per_good", "poor_quality", "unclaimed")
_FORMATS = {
    **dict.fromkeys(("ppm", "ppm_upper_95", "nonconforming_ppm", "nonconforming_ppm_upper_95"), COUNT),
    **dict.fromkeys(words.SHARES, PERCENT),
    **dict.fromkeys((*_SUMS, "unit_price", "amount", "rate"), MONEY),
    **dict.fromkeys(("score", "product", "r_mk_per_w", "r_step_mk_per_w"), TENTHS),
    **dict.fromkeys(("points", "cp", "cpk", "pp", "ppk", "cpk_bound", "ppk_bound"), "0.00"),
}
_WIDTHS = {MONEY: 18, COUNT: 14, DAY: 14}


def add_table(book: Book, name: str, frame: pl.DataFrame) -> Table:
    """A sheet with one Excel table, its headers in words."""
    number_formats = {words.figure_name(column): _number_format(column, kind) for column, kind in frame.schema.items()}
    formats = {header: wide for header, narrow in number_formats.items() if (wide := padded(narrow))}
    table = book.table(name, frame.rename(words.figure_name), formats, native=True)
    headers(book, table.sheet, 0, 0, number_formats)
    for index, number_format in enumerate(number_formats.values()):
        if number_format in _WIDTHS:
            table.sheet.set_column(index, index, _WIDTHS[number_format])
    return table


def _number_format(column: str, kind: pl.DataType) -> str | None:
    if kind.is_numeric():
        return _FORMATS.get(column, "General")
    if kind == pl.Date:
        return DAY
    return None


def frame_of(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=list(columns), orient="row", infer_schema_length=None)


def figures_table(statements: Iterable[Statement]) -> pl.DataFrame:
    return tables.from_rows((statement.row() for statement in statements), SUPPLIERS)


def points_table(statements: Iterable[Statement], by_earlier_rules: bool) -> pl.DataFrame:
    names = words.measure_names(by_earlier_rules)
    return frame_of(
        ("supplier", "measure", "points", "weight", "product", "working"),
        (
            (s.supplier, names[m.name], m.points, m.weight, m.points and m.points * m.weight, m.working)
            for s in statements
            for m in s.figures.rating.measures
        ),
    )


def targets_table(statements: Iterable[Statement]) -> pl.DataFrame:
    return frame_of(
        ("supplier", "measure", "target", "actual", "outcome", "why"),
        (
            (s.supplier, t.name, words.target_limit(t), words.target_actual(t), t.outcome.value, t.why)
            for s in statements
            for t in s.targets
        ),
    )


def trend_table(trends: Mapping[str, Sequence[TrendPoint]]) -> pl.DataFrame:
    rows = (point.figures.row() | {"period": point.period} for points in trends.values() for point in points)
    columns = (
        *("supplier", "period", "score", "grade", "units_received", "units_nonconforming", "nonconforming_ppm"),
        *("nonconforming_ppm_upper_95", "lot_acceptance", "lots_held", "record_completeness", "on_time_units"),
        *("burnin_escapes", "field_escapes", "complaints"),
    )
    return frame_of(columns, ([row[name] for name in columns] for row in rows))


def costs_table(statements: Iterable[Statement], *, internal: bool = True) -> pl.DataFrame:
    """A row for each supplier and currency, so that nobody adds two currencies by mistake."""
    shown = {name: key for name, key in _SUMS.items() if internal or key not in _BUYERS_SUMS}
    rows = []
    for statement in statements:
        sums = [getattr(statement.cost, key) for key in shown.values()]
        for currency in sorted({code for money in sums for code in money.currencies}, key=str):
            rows.append((statement.supplier, currency, *(money.within(currency) for money in sums)))
    return frame_of(("supplier", "currency", *shown), rows)
