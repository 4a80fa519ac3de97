"""Judges ISO 4406 cleanliness, from the code as written or from particle counts.

A code such as 17/15/12 has three "places", for particles over 4, 6 and 14 µm.
"""

from __future__ import annotations

import polars as pl
from polars import col

from portal.conform.columns import in_unit
from portal.conform.limits import ROUNDING_TOLERANCE, limit, within
from portal.conform.no_reading import IS_OVERLOAD
from portal.model.config.spec import ISO4406_CEILINGS, PARTICLE_COLUMNS

# In the standard, a place is "-" if that size was not counted, "*" for too many, and "≥7" if it may be more.
_PLACE = r"(?:[≥>]=?)?\s*\d{1,2}|[-–—*]"
_CODE = rf"^(?:(?i:iso)\s*(?:4406)?(?::\s*\d{{4}})?[\s:]*)?({_PLACE})\s*/\s*({_PLACE})\s*/\s*({_PLACE})$"


def from_codes(readings: pl.DataFrame, max_code: str) -> pl.DataFrame:
    """Adds `word` and `passes`. If one place fails, the code fails."""
    text = col("text").str.normalize("NFKC").str.strip_chars()
    places = [text.str.extract(_CODE, group) for group in (1, 2, 3)]
    trusted = col("flaw").is_null()
    passes = pl.all_horizontal(
        _place_passes(place, max_place) for place, max_place in zip(places, _places(max_code), strict=True)
    )
    no_code = pl.when(places[0].is_null()).then(pl.lit("not a code such as 17/15/12"))
    flaw = no_code.when(passes.is_null()).then(pl.lit("a code in which one number is missing or not exact"))
    return readings.with_columns(
        word=pl.when(trusted).then(pl.concat_str(places, separator="/").str.replace_all(r"\b0(\d)", "${1}")),
        passes=pl.when(trusted).then(passes),
        flaw=col("flaw").fill_null(flaw),
        value=limit(None),
    )


def _place_passes(place: pl.Expr, max_place: int) -> pl.Expr:
    number = place.str.extract(r"(\d+)").cast(pl.Int64)
    fails = (place == "*") | (number > max_place) | (place.str.contains(r"^>\s*\d") & (number == max_place))
    return pl.when(fails).then(False).when(place.str.contains(r"^\d")).then(True)


def from_counts(counts: pl.DataFrame, max_code: str) -> pl.DataFrame:
    """One row per record, with `word` and `passes`. If one place fails, the code fails."""
    ceilings = pl.Series(ISO4406_CEILINGS, dtype=pl.Float64)
    allowed = dict(zip(PARTICLE_COLUMNS, (float(ISO4406_CEILINGS[place]) for place in _places(max_code)), strict=True))
    counts = in_unit(counts, "1/mL").with_columns(
        value=pl.when(col("flaw").is_null(), col("value") >= 0, ~IS_OVERLOAD).then("value")
    )
    place = ceilings.search_sorted(counts["value"].fill_null(0) / (1 + ROUNDING_TOLERANCE), side="left")
    counts = counts.with_columns(
        place=pl.when(col("value").is_not_null()).then(place),
        passes=within(limit(None), col("name").replace_strict(allowed, return_dtype=pl.Float64)),
    )

    def worst(size: str, column: str) -> pl.Expr:
        return col(column).filter(col("name") == size).sort_by(col("place").filter(col("name") == size)).last()

    def as_code(column: str) -> pl.Expr:
        return pl.concat_str(
            [worst(size, column).cast(pl.String).fill_null("-") for size in PARTICLE_COLUMNS], separator="/"
        )

    aggregated = ["text", "place", "passes", "file", "record"]
    codes = counts.group_by("file", "record", maintain_order=True).agg(
        pl.exclude(aggregated).sort_by("passes", nulls_last=True, maintain_order=True).first(),
        text=as_code("text"),
        word=as_code("place"),
        passes=pl.all_horizontal(worst(size, "passes") for size in PARTICLE_COLUMNS),
    )
    flaw = pl.lit("not a usable count for each of 4, 6 and 14 µm")
    return codes.with_columns(
        col("word").str.replace_all(str(len(ISO4406_CEILINGS)), ">28"),
        flaw=pl.when(col("passes").is_null()).then(flaw),
        value=limit(None),
        bound=pl.lit(None, pl.String),
    )


def _places(code: str) -> list[int]:
    return [int(place) for place in code.split("/")]
