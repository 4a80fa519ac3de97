"""The digest of each lot's readings. The ledger holds such digests, so the way they are made must not change."""

from __future__ import annotations

import hashlib

import polars as pl
from polars import col

from portal.model import tables
from portal.model.frames import among, with_looked_up, without
from portal.model.tables import LOT, UNIT
from portal.workspace.disk.cache import Cache

OF_NO_READINGS = hashlib.sha256().hexdigest()
_READING = (*UNIT, "source", "characteristic", "location", "tested_at", "attempt", "bound", "value", "word", "text")
_CACHED = dict.fromkeys((*LOT, "digest"), pl.String) | {"checksum": pl.UInt64}
_CACHE_NAME = "digests of lots"
_LOTS_AT_ONCE = 250  # their readings are held as text


def lot_digests(attempts: pl.DataFrame, units: pl.DataFrame, cache: Cache) -> pl.DataFrame:
    """The same readings give the same digest, in any file, order or unit.

    A digest is slow to make, so it is cached for as long as a quick checksum of the lot's rows stays the same.
    """
    readings = attempts.filter(~col("superseded")).select(_READING)
    units = units.select(*UNIT, "shipped")
    hashes = [frame.select(*LOT, checksum=frame.hash_rows().hash()) for frame in (readings, units)]
    checksums = pl.concat(hashes).group_by(LOT).sum().sort(LOT)
    frames, _ = cache.get(_CACHE_NAME, None) or ({"lots": tables.empty(_CACHED)}, [])
    digests = among(frames["lots"], checksums, [*LOT, "checksum"])
    changed = without(checksums, digests, LOT)
    if changed.is_empty():
        return digests.drop("checksum")
    batches = changed.select(*LOT, batch=pl.int_range(pl.len()) // _LOTS_AT_ONCE)
    readings = with_looked_up(readings, batches, LOT)
    units = with_looked_up(units, batches, LOT)
    fresh = pl.concat(_digests(readings.filter(batch=n), units.filter(batch=n)) for n in batches["batch"].unique())
    digests = tables.stacked([digests, with_looked_up(fresh, changed, LOT)], _CACHED)
    cache.put(_CACHE_NAME, None, ({"lots": digests}, []))
    return digests.drop("checksum")


def _digests(readings: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    # Only nine significant digits are used, so that rounding errors from converting units do not count.
    size = col("value").abs()
    power = pl.when(size > 0).then((size.log10() + 1e-10).floor()).otherwise(0.0)
    number = pl.format("{}e{}", (col("value") / 10.0**power * 1e8).round().cast(pl.Int64, strict=False), power)
    reading = pl.coalesce(number, col("word").str.to_lowercase(), "text")
    fields = [col("serial"), col("source"), col("characteristic"), col("location"), col("tested_at").dt.epoch("s")]
    line = pl.concat_str(
        [field.cast(pl.String).fill_null("") for field in (*fields, col("attempt"), col("bound"), reading)],
        separator="\t",
    )
    lines = [
        readings.lazy().select(*LOT, line=line),
        units.lazy().select(*LOT, line=pl.format("{}\t{}", "serial", "shipped")),
    ]
    texts = pl.concat(lines).group_by(LOT).agg(col("line").sort().str.join("\n")).collect()
    digests = [hashlib.sha256(text).hexdigest() for text in texts["line"].cast(pl.Binary)]
    return texts.select(LOT).with_columns(digest=pl.Series(digests, dtype=pl.String))
