"""Finds rows that repeat those of other serials more often than chance explains.

Two rows that agree to the last digit are "twins". A coarse gauge gives many honest twins, so their number is compared
with the number that the ties within each column predict. A row is compared only with earlier rows of the same
supplier and part: within its own lot, and within all earlier lots.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
import polars as pl
from polars import col

from portal.model.questions import REPEATED_ROWS, Question
from portal.model.rows import Origin, rows_of
from portal.model.tables import LOT, ROW
from portal.model.text.numbers import counted, listed
from portal.process.records import PRODUCT, JudgedRecords
from portal.stats.patterns import at_least, twin_chance

FALSE_ALARM_RATE = 0.01  # per honest lot
SAFETY_FACTOR = 2  # honest twins may be this many times as common as predicted
BLOCK_LENGTHS = (1, 4, 8, 16)  # single rows are compared, and so are blocks of consecutive rows
MAX_EXAMPLES = 3

# A table is the rows of one lot that have the same characteristics. `layout` is a hash of those characteristics.
TABLE = ["lot_order", "layout"]
# Where the original of a copy is looked for, and the columns that it must share with the copy.
SCOPES = {"lot": TABLE, "history": ["layout"]}


class _Twins(TypedDict):
    """The twins of one table, for one scope and block length."""

    scope: str
    length: int
    position: list[int]
    original: list[int]
    distinct_rows: int
    pairs: int
    chance: float


class _Copy(Origin):
    serial: str
    characteristics: list[str]
    original_serial: str
    original_lot: str


def repeated_rows(records: JudgedRecords) -> Iterator[Question]:
    cells, rows = _cells_and_rows(records.numbers)
    if rows.n_unique(["layout", "content"]) == rows.height:  # no row repeats, and so no block does
        return
    cells = cells.join(rows.select("row_id", "layout", "position"), on="row_id").sort("position", "characteristic")
    twins = pl.concat(_twins(rows, length, scope) for length in BLOCK_LENGTHS for scope in SCOPES)
    by_table = (
        twins.group_by(*TABLE, "scope", "length")
        .agg("position", "original", col("distinct_rows").max())
        .join(_twin_chances(cells, rows, twins), on=[*TABLE, "scope"])
    )
    unlikely = [group for group in rows_of(by_table, _Twins) if _is_unlikely(group)]
    for _, copies in _copies(cells, rows, unlikely).group_by("lot_order"):
        yield _question(records, rows_of(copies, _Copy))


def _is_unlikely(twins: _Twins) -> bool:
    # A drifting process repeats its last few rows, so only a block's distinct rows count as evidence.
    expected = twins["pairs"] * min(1.0, SAFETY_FACTOR * twins["chance"]) ** twins["distinct_rows"]
    # Blocks overlap each other, so all of them together count as one event.
    events = len(twins["position"]) if twins["length"] == 1 else 1
    tests = len(BLOCK_LENGTHS) * len(SCOPES)
    return at_least(events, expected) * tests < FALSE_ALARM_RATE


def _cells_and_rows(numbers: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row is all that one sheet says about one serial. A cell is one characteristic, at all its locations.

    `content` is a hash of the values as they were written. `position` numbers the rows in the order of comparison.
    """
    cells = numbers.select(
        "lot_order",
        "characteristic",
        "value",
        row_id=pl.struct("lot_order", "serial", "file", "sheet").hash(),
        content=pl.struct("location", "text").hash(),
        column_id=pl.struct(*PRODUCT, "characteristic").hash(),
        first_reading=pl.int_range(pl.len()),
    )
    cell = ["row_id", "characteristic"]
    if cells.select(cell).hash_rows().n_unique() < cells.height:  # most cells are one reading, and grouping is slow
        cells = cells.group_by(cell, maintain_order=True).agg(
            col("content").bitwise_xor(), col("value").mean(), col("lot_order", "column_id", "first_reading").first()
        )
    rows = cells.group_by("row_id", maintain_order=True).agg(
        col("first_reading").first(),
        layout=col("column_id").bitwise_xor(),
        content=pl.struct("characteristic", "content").hash().bitwise_xor(),
    )
    origins = numbers.select("lot_order", *LOT, "serial", "replacement", *ROW)
    rows = (
        rows.hstack(origins[rows["first_reading"]])
        # A plate that comes back as a replacement may bring its old record.
        .filter(pl.struct("layout", "serial", "content").is_first_distinct() | ~col("replacement"))
        .sort("layout", maintain_order=True)
        .with_row_index("position")
    )
    return cells, rows


def _twins(rows: pl.DataFrame, length: int, scope: str) -> pl.DataFrame:
    """Each block of rows that ends at `position`, and repeats the earlier block that ends at `original`."""
    contents = [col("content").shift(back).alias(str(back)) for back in range(length)]
    in_one_table = pl.all_horizontal(col(key) == col(key).shift(length - 1) for key in TABLE)
    equal_blocks = [*SCOPES[scope], "block"]
    in_same_lot = col("original_lot_order") == col("lot_order")
    blocks = (
        rows.select(*TABLE, "position", *contents, block=pl.struct(contents).hash(), in_one_table=in_one_table)
        .filter("in_one_table")
        .with_columns(
            original=col("position").first().over(equal_blocks),
            original_lot_order=col("lot_order").first().over(equal_blocks),
        )
        .filter(col("position") >= col("original") + length, in_same_lot == (scope == "lot"))
    )
    distinct_rows = pl.concat_list(map(str, range(length))).list.n_unique()
    return blocks.select(
        *TABLE, "position", "original", scope=pl.lit(scope), length=pl.lit(length), distinct_rows=distinct_rows
    )


def _twin_chances(cells: pl.DataFrame, rows: pl.DataFrame, twins: pl.DataFrame) -> pl.DataFrame:
    """For each table with twins and each scope: its `pairs` of rows, and the `chance` that one pair is twins."""
    equal_cell = ["characteristic", "content"]
    ties_in_lot = _count_earlier(cells, *TABLE, *equal_cell)
    ties = (
        cells.with_columns(lot=ties_in_lot, history=_count_earlier(cells, "layout", *equal_cell) - ties_in_lot)
        .join(twins, on=TABLE, how="semi", maintain_order="left")
        .group_by(*TABLE, "characteristic", maintain_order=True)
        .agg(col(*SCOPES).sum(), rank=col("value").rank())
        .group_by(TABLE)
        .agg(*SCOPES, "rank")
    )
    pairs_in_lot = _count_earlier(rows, *TABLE)
    pairs = rows.select(*TABLE, lot=pairs_in_lot, history=_count_earlier(rows, "layout") - pairs_in_lot)
    tables = ties.join(pairs.group_by(TABLE).sum(), on=TABLE, suffix="_pairs")
    chances = []
    for scope in SCOPES:
        in_scope = tables.select(*TABLE, scope, f"{scope}_pairs", "rank")
        for lot_order, layout, ties_by_column, pair_count, ranks in in_scope.iter_rows():
            if pair_count:
                tie_shares = (np.array(ties_by_column) + 1) / pair_count
                chances.append((lot_order, layout, scope, pair_count, twin_chance(tie_shares, np.array(ranks).T)))
    schema = {"lot_order": pl.UInt32, "layout": pl.UInt64, "scope": pl.String, "pairs": pl.Int64, "chance": pl.Float64}
    return pl.DataFrame(chances, schema, orient="row")


def _count_earlier(frame: pl.DataFrame, *keys: str) -> pl.Series:
    """For each row, how many rows above it have the same keys.

    With many small groups, this is ten times as fast as a window expression.
    """
    groups = frame.select(pl.struct(keys).hash()).to_series()
    order = groups.to_frame("group").with_row_index().sort("group", maintain_order=True)["index"].to_numpy()
    sorted_groups = groups.to_numpy()[order]
    positions = np.arange(len(order))
    group_starts = np.where(sorted_groups != np.roll(sorted_groups, 1), positions, 0)
    counts = np.empty(len(order), np.int64)
    counts[order] = positions - np.maximum.accumulate(group_starts)
    return pl.Series(counts)


def _copies(cells: pl.DataFrame, rows: pl.DataFrame, unlikely: list[_Twins]) -> pl.DataFrame:
    """One row per copied unit, with the unit that it was copied from. The longest block decides which that is."""
    originals: dict[int, int] = {}
    for twins in sorted(unlikely, key=lambda twins: (twins["length"], twins["scope"])):
        for back in range(twins["length"]):
            for position, original in zip(twins["position"], twins["original"], strict=True):
                originals[position - back] = original - back
    schema = {"position": pl.UInt32, "original": pl.UInt32}
    return (
        pl.DataFrame({"position": list(originals), "original": list(originals.values())}, schema)
        .join(rows, on="position")
        .join(rows.select(original="position", original_serial="serial", original_lot="lot"), on="original")
        .join(cells.group_by("position").agg(characteristics="characteristic"), on="position")
        .sort("lot_order", *ROW, "position")
        .unique(["lot_order", "serial"], keep="first", maintain_order=True)
    )


def _question(records: JudgedRecords, copies: list[_Copy]) -> Question:
    first = copies[0]
    labels = [records.label(first, name) for name in first["characteristics"]]
    examples = ", ".join(_example(copy) for copy in copies[:MAX_EXAMPLES])
    if len(copies) > MAX_EXAMPLES:
        examples += " and more"
    message = (
        f"{counted(len(copies), 'unit has', 'units have')} the same {listed(labels)} as an earlier unit, "
        f"to the last digit ({examples}). That is unlikely by chance. "
        "Was each unit measured, and is the gauges' own output available?"
    )
    return REPEATED_ROWS(first, message, [copy["serial"] for copy in copies])


def _example(copy: _Copy) -> str:
    words = f"{copy['serial']} as {copy['original_serial']}"
    if copy["original_lot"] != copy["lot"]:
        words += f" of lot {copy['original_lot']}"
    return words
