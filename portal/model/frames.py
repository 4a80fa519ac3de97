"""Faster ways to join, stack and compare large frames. Each gives the same rows as the plain Polars call.

They make use of how records come: most columns are constant, a lot's rows stand together, and few rows repeat.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import polars as pl
from polars import col

MIN_LARGE_ROWS = 5_000
"""Below this, the plain call is as fast."""
_MAX_CHUNKS = 50
_EXACT = (pl.String, pl.Boolean, pl.Int64)  # equal values of these types are identical, unlike 0.0 and -0.0


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """The same frame, in which Polars keeps each constant column as one value.

    Most columns of a large frame are empty or constant. Stored so, they cost nothing to sort, join or filter.
    """
    constants = constant_columns(frame)
    return frame.with_columns(constants.values()) if constants else frame


def constant_columns(frame: pl.DataFrame) -> dict[str, pl.Expr]:
    """Each as a literal. None are looked for in a small frame."""
    if frame.height < MIN_LARGE_ROWS:
        return {}
    first = frame.slice(0, 1).row(0)
    last = frame.slice(-1, 1).row(0)
    candidates = {
        name: pl.lit(value, kind).alias(name)
        for (name, kind), value, other in zip(frame.schema.items(), first, last, strict=True)
        if value == other and not kind.is_nested() and (value is None or kind in _EXACT)
    }
    same = frame.select(col(name).eq_missing(value).all() for name, value in candidates.items())
    return {name: value for name, value in candidates.items() if same[name].item()}


def concatenated(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """`pl.concat` of frames with one schema."""
    # Many small chunks are slow to work on, and a few large ones are costly to copy.
    if len(parts) > _MAX_CHUNKS:
        return compact(pl.concat(parts, rechunk=True))
    frame = pl.concat(parts, rechunk=False)
    # Polars joins equal constants of neighbouring parts into one chunk, and later copies every column to match it.
    for place, chunks in enumerate(frame.n_chunks("all")):
        if 1 < chunks < len(parts):
            frame.replace_column(place, pl.concat([part.to_series(place) for part in parts], rechunk=False))
    return compact(frame)


def with_looked_up(frame: pl.DataFrame, facts: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A left join, null keys included, that copies none of `frame`. `facts` has at most one row for each key."""
    if facts.is_empty():
        return frame.with_columns(pl.lit(None, kind).alias(name) for name, kind in facts.drop(keys).schema.items())
    wanted = frame.select(keys)
    if wanted.equals(facts.select(keys)):
        return frame.hstack(facts.drop(keys))
    if frame.height < MIN_LARGE_ROWS:
        return frame.hstack(_facts_for(wanted, facts))
    is_first = _starts_a_run(wanted)
    found = compact(_facts_for(wanted.filter(is_first), facts))
    run_of_row = is_first.cum_sum() - 1
    return frame.hstack(_chunked_like(found[run_of_row], frame))


def _facts_for(wanted: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    keys = wanted.columns
    if wanted.equals(facts.select(keys)):
        return facts.drop(keys)
    return wanted.join(facts, on=keys, how="left", nulls_equal=True, maintain_order="left").drop(keys)


def _starts_a_run(frame: pl.DataFrame) -> pl.Series:
    """Whether each row differs from the one above it."""
    differs = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    return frame.select(differs | (pl.int_range(pl.len()) == 0)).to_series()


def _chunked_like(columns: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    """Polars copies all of a frame whose columns are cut into chunks at different rows."""
    counts = frame.n_chunks("all")
    lengths = frame.to_series(counts.index(max(counts))).chunk_lengths()
    if len(lengths) == 1 or not columns.width:
        return columns
    whole = columns.rechunk()
    starts = itertools.accumulate(lengths, initial=0)
    return pl.concat(map(whole.slice, starts, lengths), rechunk=False)


def among(frame: pl.DataFrame, others: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A semi join, null keys included, that keeps the order of `frame`."""
    if frame.is_empty() or others.is_empty():
        return frame.clear()
    return frame.join(others, on=keys, how="semi", nulls_equal=True, maintain_order="left")


def without(frame: pl.DataFrame, others: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """An anti join, null keys included, that keeps the order of `frame`."""
    if frame.is_empty() or others.is_empty():
        return frame
    if frame.select(keys).equals(others.select(keys)):
        return frame.clear()
    return frame.join(others, on=keys, how="anti", nulls_equal=True, maintain_order="left")


def is_repeated(keys: pl.DataFrame) -> pl.Series:
    """`keys.is_duplicated()`. Hashes are compared first, which shows quickly that most rows are single."""
    if keys.height < MIN_LARGE_ROWS:
        return keys.is_duplicated()
    hashes = keys.hash_rows()
    if hashes.n_unique() == keys.height:
        return pl.repeat(False, keys.height, eager=True)
    may_repeat = hashes.is_duplicated()
    return may_repeat.scatter(may_repeat.arg_true(), keys.filter(may_repeat).is_duplicated())
