"""Tells retests from separate readings, and marks the attempts that decide.

A "test" here is one characteristic at one location of one unit. If a test has several attempts, they are either
retests, of which the last decides, or separate readings (`piece`), of which each must pass.
"""

from __future__ import annotations

import polars as pl
from polars import col

from portal.conform.limits import margin
from portal.conform.no_reading import is_next_to_nothing
from portal.conform.retests import Attempt, Fate, fates, moments_of
from portal.model import tables
from portal.model.config.spec import Characteristic
from portal.model.frames import is_repeated
from portal.model.statuses import RecordSource, Status, WhyIncomplete
from portal.model.tables import LOT, UNIT

SEVERITY = col("status").replace_strict({Status.PASS: 0, Status.INCOMPLETE: 1, Status.FAIL: 2}, return_dtype=pl.Int8)
LOCATION = col("location").str.strip_chars().str.to_uppercase()
_ORDER_FIX = (
    "Ask for `tested_at` with a time of day or for `attempt`, or move a corrected file to superseded/. "
    'If later rows are always retests, write retests = "in-order" in {}.'
)

_TEST = [*UNIT, "source", "place", "point", "row_piece"]
_FILE = ["file", "member"]
# A repeat with attempt numbers is known to be a retest, so it does not count here.
_HAS_REPEAT = ((col("rows") > 1) & ~col("numbered")).fill_null(False)


def condition_column(name: str) -> str:
    """The column that holds the value of this test condition while attempts are put in order."""
    return f"condition {name}"


def in_order(attempts: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    """Numbers one characteristic's attempts and marks the deciding ones."""
    current = attempts.filter(~col("superseded")).with_columns(
        col("point").str.to_uppercase(),
        place=LOCATION,
        # each row with no serial is a separate piece
        row_piece=pl.when(col("serial").is_null()).then("record"),
    )
    current = current.with_columns(repeated=is_repeated(current.select(_TEST)))
    parts = [attempts.filter("superseded").with_columns(deciding=False)]
    if current["repeated"].any():
        # A test at another flow or pressure is kept for the workbook. It decides nothing if there is a usable one.
        usable = (col("status") != Status.INCOMPLETE).any().over(_TEST)
        repeats = current.filter("repeated").with_columns(ignored=col("other_test") & usable)
        parts.append(repeats.filter("ignored").with_columns(deciding=False))
        repeats = _without_copies(repeats.filter(~col("ignored")))
        repeats = _with_separate_readings(repeats, current.filter(~col("repeated")))
        parts.append(_with_deciding(repeats, characteristic))
    single = current.filter(~col("repeated")).with_columns(attempt=1, deciding=True)
    return tables.stacked([single, *reversed(parts)], tables.ATTEMPTS)


def _without_copies(attempts: pl.DataFrame) -> pl.DataFrame:
    """Drops a row that appears twice, and drops a file's attempts if another file begins with the same ones."""
    parts = [col("tested_at").dt.epoch(), col("stated_attempt"), col("value").round_sig_figs(9)]
    line = pl.concat_str(*parts, "bound", "word", "status", pl.lit(";"), separator="|", ignore_nulls=True)
    attempts = attempts.sort("file", "record", SEVERITY, -margin()).with_columns(
        signature=line, origin=pl.concat_str(_FILE, separator="/", ignore_nulls=True)
    )
    is_dated_or_numbered = col("tested_at").is_not_null() | col("stated_attempt").is_not_null()
    first = pl.struct(*_TEST, "origin", "column", "signature").is_first_distinct()
    attempts = attempts.filter(first | ~is_dated_or_numbered | col("in_order"))
    signatures = attempts.group_by(*_TEST, "origin").agg(col("signature").str.join(""))
    copies = signatures.join(signatures, on=_TEST, nulls_equal=True, suffix="_other").filter(
        col("signature_other").str.starts_with(col("signature")),
        (col("signature_other") != col("signature")) | (col("origin_other") < col("origin")),
    )
    return attempts.join(copies, on=[*_TEST, "origin"], how="anti", nulls_equal=True, maintain_order="left")


def _with_separate_readings(repeats: pl.DataFrame, singles: pl.DataFrame) -> pl.DataFrame:
    """Adds `piece`, which tells separate readings of one test apart. It is null where repeats are retests."""
    test = [*_TEST, *_FILE]
    repeats = repeats.sort("tested_at", "stated_attempt", "file", "record", maintain_order=True)
    tests = repeats.group_by(test).agg(
        rows=col("record").n_unique(),
        numbered=col("stated_attempt").drop_nulls().n_unique() > 1,
        after_failure=col("status").first() != Status.PASS,
        days_apart=(col("tested_at").max() - col("tested_at").min() >= pl.duration(hours=12)).fill_null(False),
    )
    all_tests = pl.concat([tests, singles.select(test)], how="diagonal").drop_nulls("serial")
    routine = [_repeats_are_routine(group) for group in (_FILE, [*_FILE, *LOT], [*LOT, "source"])]
    separate = all_tests.with_columns(separate=_HAS_REPEAT & pl.any_horizontal(routine)).filter("separate")
    repeats = repeats.join(separate.select(*test, "rows"), on=test, how="left", nulls_equal=True, maintain_order="left")
    nth_row = col("record").is_first_distinct().cum_sum().over(test)
    cell = pl.format("{} {}", "column", pl.int_range(pl.len()).over(*test, "record", "column"))
    own_column = pl.when(pl.len().over(*test, "record") > 1).then(cell)
    piece = pl.concat_str(pl.format("{} of {}", nth_row, "rows"), own_column, separator=" ", ignore_nulls=True)
    return repeats.with_columns(piece=piece.replace("", None))


def _repeats_are_routine(group: list[str]) -> pl.Expr:
    """Whether most serials of the group have a repeat. The repeat is then a second measuring point, not a retest."""
    serials = pl.struct(UNIT).filter(_HAS_REPEAT).n_unique()
    most_have_one = (serials > 1) & (_HAS_REPEAT.mean() > 0.5)
    repeated_passes = (_HAS_REPEAT & ~col("after_failure")).sum()
    only_failures = (repeated_passes == 0) & ~_HAS_REPEAT.all()
    # One good plate may have been measured again on a later day because of another fault. Several are a routine.
    later_day = col("days_apart").filter(_HAS_REPEAT).all() & (repeated_passes < 2)
    return (most_have_one & ~only_failures & ~later_day).over(group)


def _with_deciding(attempts: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    reading = [*_TEST, "piece"]
    attempts = attempts.with_columns(
        attempt=pl.int_range(1, pl.len() + 1).over(reading),
        mixed=col("status").n_unique().over(_TEST) > 1,
    )
    agreeing = attempts.filter(~col("mixed")).with_columns(fate=pl.lit(Fate.KEPT.value))
    attempts = pl.concat([agreeing, _with_fates(attempts.filter("mixed"), characteristic)])
    is_kept = col("fate") != Fate.REPLACED
    conflicting = col("fate") == Fate.CONFLICTING
    # Among the attempts that were not replaced, the worst status decides, then the latest, then the least margin.
    row_order = pl.when("in_order").then("attempt")
    attempts = attempts.sort(is_kept, SEVERITY, ~conflicting, "tested_at", "stated_attempt", row_order, -margin())
    attempts = attempts.with_columns(deciding=is_kept & pl.struct(reading).is_last_distinct())
    return _with_conflicts(attempts).sort("attempt", maintain_order=True)


def _with_fates(attempts: pl.DataFrame, characteristic: Characteristic) -> pl.DataFrame:
    attempts = attempts.sort(_TEST, maintain_order=True)
    conditions = {name: condition_column(name) for name in characteristic.conditions}
    is_zero = is_next_to_nothing(characteristic).fill_null(False).alias("is_zero")
    rows = attempts.select(pl.struct(_TEST).rle_id(), "status", "piece", is_zero, *conditions.values())
    by_test: dict[int, list[Attempt]] = {}
    for moment, (test, status, piece, zero, *values) in zip(moments_of(attempts), rows.iter_rows(), strict=True):
        stated_conditions = dict(zip(conditions, values, strict=True))
        by_test.setdefault(test, []).append(Attempt(moment, status, zero, piece, stated_conditions))
    all_fates = []
    for test_attempts in by_test.values():
        all_fates += [fate.value for fate in fates(test_attempts, characteristic.conditions)]
    return attempts.with_columns(fate=pl.Series(all_fates, dtype=pl.String))


def _with_conflicts(attempts: pl.DataFrame) -> pl.DataFrame:
    """Explains each deciding failure that conflicts with a pass.

    The attempt keeps its own status, which counts in the first-pass yield. Its check becomes incomplete.
    """
    undecided = (col("fate") == Fate.CONFLICTING) & col("deciding")
    passing = (col("status") == Status.PASS) & (col("fate") == Fate.KEPT)
    other = pl.format("“{}” in row {} of {}", "text", "row", "file").filter(passing).first().over(_TEST)
    cause = (
        pl.when(col("in_future").filter(passing).any().over(_TEST))
        .then(pl.lit("but is dated in the future"))
        .otherwise(pl.lit("and nothing shows which test is the later one"))
    )
    detail = pl.format("“{}” fails and {} passes, {}", "text", other, cause)
    fix = pl.when(col("source") == RecordSource.BUYER).then(
        pl.lit(_ORDER_FIX.format("[files.incoming] of portal.toml"))
    )
    return attempts.with_columns(
        why=pl.when(undecided).then(pl.lit(WhyIncomplete.CONFLICTING)).otherwise("why"),
        detail=pl.when(undecided).then(detail).otherwise("detail"),
        fix=pl.when(undecided).then(fix.otherwise(pl.lit(_ORDER_FIX.format("the profile")))).otherwise("fix"),
    )
