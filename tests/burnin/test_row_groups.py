"""Rows are grouped by their labels in the same way, however a log orders them."""

import numpy as np
import polars as pl
import pytest

from portal.read.telemetry.row_groups import row_groups


def rows_of_groups(gpus):
    groups = row_groups(pl.DataFrame({"gpu": gpus}))
    found = [samples["row"].tolist() for samples in groups.split({"row": np.arange(len(gpus))})]
    assert groups.first_rows == [rows[0] for rows in found]
    return found


def plainly_grouped(gpus):
    rows = {}
    for row, gpu in enumerate(gpus):
        rows.setdefault(gpu, []).append(row)
    return list(rows.values())


@pytest.mark.parametrize(
    ("gpus", "is_sorted"),
    [
        ("abcabcabca", False),
        ("bcabcabcxyzxyzx", False),  # the piece begins within a tick, and the table moves on to the next host
        ("aaabbbbcc", False),
        ("abcabcacacabc", True),  # a GPU drops out for a while
        ("abababxyzxyz", True),  # the next host has more GPUs
        ("abcd", True),
        ("a", True),
    ],
)
def test_only_gpus_that_do_not_take_turns_are_sorted(gpus, is_sorted):
    assert rows_of_groups(list(gpus)) == plainly_grouped(gpus)
    assert (row_groups(pl.DataFrame({"gpu": list(gpus)})).order is not None) == is_sorted


@pytest.mark.parametrize("seed", range(5))
def test_lost_and_odd_lines_go_to_their_own_gpu(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        per_host = rng.integers(1, 9)
        gpus = [f"h{host}-{slot}" for host in range(3) for _ in range(rng.integers(1, 6)) for slot in range(per_host)]
        for odd in rng.choice(["lost", "unnamed", "other"], rng.integers(3)):
            row = rng.integers(len(gpus))
            gpus[row : row + 1] = {"lost": [], "unnamed": [None], "other": [gpus[0]]}[odd]
        assert rows_of_groups(gpus) == plainly_grouped(gpus)


def test_thousands_of_gpus_in_any_order_are_kept_apart():
    gpus = np.random.default_rng(0).integers(5000, size=20_000).astype(str).tolist()
    assert rows_of_groups(gpus) == plainly_grouped(gpus)
