"""The fleet's heat map: one row per host, one cell per slot."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass
from typing import TypedDict

import polars as pl
from polars import col

from portal.model.rows import rows_of
from portal.model.text.sorting import natural_order

MAX_CELLS = 4096
MAX_SLOTS = 72
# The edges of the shades, in kelvin from the median of a GPU's peers.
EDGES_K = (-1.5, 1.5, 3, 5, 8)
_MIN_ROWS_PER_BLOCK = 12
_COLUMNS_ACROSS_PAGE = 24


@dataclass(frozen=True)
class Cell:
    mk_per_w: float | None
    is_slope: bool
    """The GPU has no inlet, so its slope over power is shown."""
    shade: int | None
    flagged: bool
    gpu: str | None
    lot: str | None
    serial: str | None


@dataclass(frozen=True)
class HostRow:
    host: str
    cells: tuple[Cell | None, ...]


@dataclass(frozen=True)
class HeatMap:
    slots: tuple[str, ...]
    blocks: tuple[tuple[HostRow, ...], ...]
    """The rows, cut so that several blocks stand side by side."""
    shown: int
    hosts: int
    slots_known: bool
    has_slopes: bool


class _Gpu(TypedDict):
    host: str
    slot: str
    gpu: str | None
    plate_lot: str | None
    plate_serial: str | None
    mk_per_w: float | None
    is_slope: bool
    excess_k: float | None
    flagged: bool


def _cell(gpu: _Gpu) -> Cell:
    shade = None
    if gpu["excess_k"] is not None:
        shade = bisect.bisect(EDGES_K, gpu["excess_k"])
    return Cell(
        gpu["mk_per_w"], gpu["is_slope"], shade, gpu["flagged"], gpu["gpu"], gpu["plate_lot"], gpu["plate_serial"]
    )


def heat_map(gpus: pl.DataFrame) -> HeatMap | None:
    """`gpus` has one row per position, with its `excess_k`.

    Of a large fleet it shows the hosts with the most flags, then the warmest.
    """
    gpus = gpus.drop_nulls("host").sort("host", "gpu")
    if gpus.is_empty():
        return None
    slots_known = gpus["slot"].null_count() < gpus.height
    position = pl.int_range(pl.len()).over("host", "slot").cast(pl.String)
    unnamed_slot = pl.coalesce("gpu_index", position)
    if slots_known:
        unnamed_slot = "?" + position
    r = col("r_mk_per_w")
    slope = col("r_step_mk_per_w")
    gpus = gpus.with_columns(
        slot=col("slot").fill_null(unnamed_slot),
        mk_per_w=pl.coalesce(r, slope),
        is_slope=r.is_null() & slope.is_not_null(),
    )
    common = gpus["slot"].value_counts().sort("count", "slot", descending=[True, False])["slot"].head(MAX_SLOTS)
    slots = sorted(common, key=natural_order)
    hosts = gpus.group_by("host").agg(col("flagged").sum(), col("excess_k").mean())
    hottest = hosts.sort("flagged", "excess_k", "host", descending=True, nulls_last=True).head(MAX_CELLS // len(slots))
    shown = gpus.join(hottest, on="host", how="semi", maintain_order="left")
    cells = {(gpu["host"], gpu["slot"]): _cell(gpu) for gpu in rows_of(shown, _Gpu)}
    names = sorted(hottest["host"], key=natural_order)
    rows = tuple(HostRow(host, tuple(cells.get((host, slot)) for slot in slots)) for host in names)
    blocks_across = _COLUMNS_ACROSS_PAGE // (len(slots) + 1) + 1
    size = max(math.ceil(len(rows) / blocks_across), _MIN_ROWS_PER_BLOCK)
    blocks = tuple(rows[start : start + size] for start in range(0, len(rows), size))
    return HeatMap(
        tuple(slots), blocks, len(rows), hosts.height, slots_known, any(cell.is_slope for cell in cells.values())
    )
