"""Each fast way gives the same rows as the plain Polars call."""

from unittest import mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portal.model import frames

KEYS = ["supplier", "lot"]
SCHEMA = {"supplier": pl.String, "lot": pl.String, "value": pl.Float64, "note": pl.String}
keys = st.tuples(st.sampled_from([None, "acme", "bolt"]), st.sampled_from([None, "", "L1", "L2"]))
rows = st.tuples(keys, st.sampled_from([None, 0.0, -0.0, 1.5]), st.sampled_from([None, "a"]), st.integers(1, 3))


@pytest.fixture(autouse=True, scope="module")
def every_frame_is_large():
    with mock.patch.object(frames, "MIN_LARGE_ROWS", 1):
        yield


@st.composite
def parts(draw):
    drawn = draw(st.lists(rows, max_size=5))
    runs = [(*key, value, note) for key, value, note, times in drawn for _ in range(times)]
    return frames.compact(pl.DataFrame(runs, SCHEMA, orient="row"))


chunked = st.lists(parts(), min_size=1, max_size=3).map(frames.concatenated)


def written(frame):
    return frame.schema, repr(frame.rows())  # tells -0.0 from 0.0


@given(st.lists(parts(), min_size=1, max_size=4))
def test_concatenated(parts):
    assert written(frames.concatenated(parts)) == written(pl.concat(parts))


@given(chunked, st.lists(keys, unique=True), st.booleans())
def test_with_looked_up(frame, known, has_the_same_keys):
    if has_the_same_keys:
        known = frame.select(KEYS).unique(maintain_order=True).rows()
    facts = pl.DataFrame(known, dict.fromkeys(KEYS, pl.String), orient="row").with_row_index("number")
    facts = facts.with_columns(part=pl.repeat("CP-700", facts.height))
    plain = frame.join(facts, on=KEYS, how="left", nulls_equal=True, maintain_order="left")
    assert written(frames.with_looked_up(frame, facts, KEYS)) == written(plain)


@given(chunked, chunked)
def test_among_and_without(frame, other):
    for others in (other, frame):
        for fast, how in ((frames.among, "semi"), (frames.without, "anti")):
            plain = frame.join(others, on=KEYS, how=how, nulls_equal=True, maintain_order="left")
            assert written(fast(frame, others, KEYS)) == written(plain)


@given(chunked)
def test_is_repeated(frame):
    keys = frame.select(*KEYS, "note")
    assert frames.is_repeated(keys).to_list() == keys.is_duplicated().to_list()


def test_rows_with_one_hash_are_still_compared(monkeypatch):
    keys = pl.DataFrame({"serial": ["A1", "A2", "A1", "A3"]})
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda _: pl.Series([7, 7, 7, 8]))
    assert frames.is_repeated(keys).to_list() == [True, False, True, False]
