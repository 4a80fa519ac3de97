"""Groups the rows of a piece by their labels, such as host and GPU. Each group keeps the order of its rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from portal.read.telemetry.samples import Indices, Samples

Keys = NDArray[np.uint64]


class RowGroups(NamedTuple):
    """The groups stand in the order of their first rows."""

    first_rows: list[int]
    slices: list[slice]
    order: Indices | None = None
    """The order into which the rows are put before they are sliced. None leaves them as they are."""

    def split(self, samples: Samples) -> list[Samples]:
        if self.order is not None:
            samples = {name: column.take(self.order, mode="clip") for name, column in samples.items()}
        # NumPy is slow on every eighth item of an array, so such a slice is copied.
        return [{name: np.ascontiguousarray(column[rows]) for name, column in samples.items()} for rows in self.slices]


ALL_ROWS = RowGroups([0], [slice(None)])


def row_groups(labels: pl.DataFrame) -> RowGroups:
    keys = labels.hash_rows().to_numpy()
    return _taking_turns(keys) or _by_sorting(keys)


def _taking_turns(keys: Keys) -> RowGroups | None:
    """Most loggers list their GPUs in the same order at every tick, so nothing needs sorting. None for other logs."""
    is_first_key = keys[1:] == keys[0]
    if not is_first_key.any():
        return None
    per_tick = int(is_first_key.argmax()) + 1
    # A group begins where a row's key is not that of one tick earlier, as when the table moves on to the next host.
    begins = np.ones(len(keys), bool)
    begins[per_tick:] = keys[per_tick:] != keys[:-per_tick]
    first_rows = np.flatnonzero(begins)
    if _has_repeats(keys[first_rows]):
        return None
    # It ends where the next group takes its turn in the tick.
    ends: dict[int, int] = {}
    slices = []
    for first in reversed(first_rows.tolist()):
        turn = first % per_tick
        slices.append(slice(first, ends.get(turn), per_tick))
        ends[turn] = first
    return RowGroups(first_rows.tolist(), slices[::-1])


def _by_sorting(keys: Keys) -> RowGroups:
    # NumPy sorts 16-bit numbers in linear time. Sixteen more bits are taken for as long as two keys share a place.
    order = keys.astype(np.uint16).argsort(kind="stable")
    starts = _key_starts(keys, order)
    for shift in (16, 32, 48):
        if not _has_repeats(keys[order[starts]]):
            break
        order = order[(keys >> shift).astype(np.uint16)[order].argsort(kind="stable")]
        starts = _key_starts(keys, order)
    ends = np.append(starts[1:], len(keys))
    by_first_row = order[starts].argsort()
    starts = starts[by_first_row]
    slices = list(map(slice, starts.tolist(), ends[by_first_row].tolist()))
    return RowGroups(order[starts].tolist(), slices, order)


def _key_starts(keys: Keys, order: Indices) -> Indices:
    in_order = keys.take(order, mode="clip")
    return np.concatenate(([0], np.flatnonzero(in_order[1:] != in_order[:-1]) + 1))


def _has_repeats(keys: Keys) -> bool:
    in_order = np.sort(keys)
    return bool((in_order[1:] == in_order[:-1]).any())
