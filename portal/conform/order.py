"""Which of the attempts at one test decides."""

from __future__ import annotations

import polars as pl
from polars import col

from portal.conform.limits import margin
from portal.model import tables
from portal.model.tables import UNIT

SEVERITY = col("status").replace_strict({"pass": 0, "incomplete": 1, "fail": 2}, return_dtype=pl.Int8)
LOCATION = col("location").str.strip_chars().str.to_uppercase()

_TEST = [*UNIT, "source", "place", "piece"]


def in_order(attempts: pl.DataFrame) -> pl.DataFrame:
    """Numbers one characteristic's attempts and marks the deciding ones."""
    # Rows with no serial are pieces of their own, and each must hold.
    piece = pl.when(col("serial").is_null()).then("record")
    current = attempts.filter(~col("superseded")).with_columns(place=LOCATION, piece=piece)
    repeated = current.select(pl.struct(_TEST).is_duplicated()).to_series()
    return tables.stacked(
        [
            current.filter(~repeated).with_columns(attempt=1, deciding=True),
            _decided(_without_copies(_in_file_order(current.filter(repeated)))),
            attempts.filter("superseded").with_columns(deciding=False),
        ],
        tables.ATTEMPTS,
    )


def _in_file_order(attempts: pl.DataFrame) -> pl.DataFrame:
    # Dated attempts are ordered by their dates, and stand as a block where the last of them stands.
    # Of two cells in one record, the worse comes last and decides.
    dated = col("tested_at").is_not_null()
    position = pl.when(dated).then(col("record").filter(dated).max().over(*_TEST, "file")).otherwise("record")
    return attempts.sort("file", position, "tested_at", "record", SEVERITY, -margin())


def _without_copies(attempts: pl.DataFrame) -> pl.DataFrame:
    """Drops a file's attempts where another file begins with the same ones: saved twice, or sent again with more."""
    parts = [col("tested_at").dt.epoch(), col("value").round_sig_figs(9), col("bound", "word", "status")]
    line = pl.concat_str(*parts, pl.lit(";"), separator="|", ignore_nulls=True)
    stories = attempts.with_columns(story=line).group_by(*_TEST, "file").agg(col("story").str.join(""))
    copies = stories.join(stories, on=_TEST, nulls_equal=True, suffix="_other").filter(
        col("story_other").str.starts_with(col("story")),
        (col("story_other") != col("story")) | (col("file_other") < col("file")),
    )
    return attempts.join(copies, on=[*_TEST, "file"], how="anti", nulls_equal=True, maintain_order="left")


def _decided(attempts: pl.DataFrame) -> pl.DataFrame:
    last_of_file = pl.struct(*_TEST, "file").is_last_distinct()
    attempts = attempts.with_columns(last=last_of_file, position=pl.int_range(pl.len()))
    overtaken = (col("tested_at") < col("tested_at").filter("last").max().over(_TEST)).fill_null(False)
    attempts = attempts.with_columns(open=col("last") & (~overtaken | col("serial").is_null()))
    dated = col("tested_at").is_not_null().all().over(_TEST)
    attempts = attempts.sort(
        "open",
        pl.when(dated).then("tested_at"),
        pl.when("open").then(SEVERITY),
        pl.when("open").then(-margin()),
        "position",
    )
    conflict = (col("status").filter("open").n_unique() > 1).over(_TEST) & col("serial").is_not_null()
    files = col("file").filter("open").sort().str.join(" and ").over(_TEST)
    attempts = attempts.with_columns(
        attempt=pl.int_range(1, pl.len() + 1).over(_TEST),
        deciding=pl.when(col("serial").is_null()).then("open").otherwise(pl.struct(_TEST).is_last_distinct()),
    )
    # The attempt keeps its own status, which counts in the first-pass yield; its check becomes incomplete.
    undecided = conflict & col("deciding")
    return attempts.with_columns(
        why=pl.when(undecided).then(pl.lit("conflicting")).otherwise("why"),
        detail=pl.when(undecided)
        .then(pl.format("{} disagree, and no test time says which is later", files))
        .otherwise("detail"),
    )
