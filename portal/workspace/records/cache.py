"""Caches all that was read from the record files of one folder, in one cache entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING

import polars as pl
from polars import col

from portal.model import tables
from portal.model.evidence import Doubt, FilePart, Harmless
from portal.model.problems import Problem
from portal.read.records.lot_index import may_matter
from portal.workspace.disk.cache import Cache
from portal.workspace.intake import Source

if TYPE_CHECKING:
    from portal.read.records.many_files import ManyFiles

_SCHEMAS: dict[str, tables.Schema] = {
    "files": {"file": pl.String, "sha256": pl.String},
    "records": tables.FILE_RECORDS,
    "readings": tables.FILE_READINGS,
    "parts": {field.name: pl.String for field in fields(FilePart)} | {"row": pl.Int64, "failures": pl.Int64},
}
_RULES = {rule.value: rule for rule in (*Harmless, *Doubt)}


@dataclass(frozen=True)
class FolderRecords:
    """What the files of one folder gave. Everything is in the order of the files."""

    records: pl.DataFrame
    readings: pl.DataFrame
    parts: list[FilePart]
    """Only those that may hold a lot."""
    problems: list[Problem]


def read_folder(
    cache: Cache, sources: Sequence[Source], inputs: object, read: Callable[[list[Source]], ManyFiles]
) -> FolderRecords:
    """`read` is called only for the files that are new or changed. If `inputs` have changed, all are read again."""
    folder = "/".join(sources[0].name.split("/")[:2]) + "/"
    empty = {name: tables.empty(schema) for name, schema in _SCHEMAS.items()}
    frames, problems = cache.get(folder, inputs) or (empty, [])
    cached = set(frames["files"].iter_rows())
    stale = [source for source in sources if (source.name, source.sha256) not in cached]
    if stale or frames["files"]["file"].to_list() != [source.name for source in sources]:
        fresh = read(stale)
        new = {
            "files": [tables.from_rows(({"file": s.name, "sha256": s.sha256} for s in stale), _SCHEMAS["files"])],
            "records": fresh.records,
            "readings": fresh.readings,
            "parts": [tables.from_rows(map(asdict, filter(may_matter, fresh.parts)), _SCHEMAS["parts"])],
        }
        order = {source.name: position for position, source in enumerate(sources)}
        unchanged = order.keys() - {source.name for source in stale}
        for name, schema in _SCHEMAS.items():
            old = frames[name].filter(col("file").is_in(list(unchanged)))
            frames[name] = _in_order(tables.stacked([old, *new[name]], schema), list(order))
        problems = [problem for problem in problems if problem.file in unchanged] + fresh.problems
        problems.sort(key=lambda problem: order[problem.file or ""])
        cache.put(folder, inputs, (frames, problems))
    parts = [FilePart(**row | {"rule": _RULES[row["rule"]]}) for row in frames["parts"].iter_rows(named=True)]
    return FolderRecords(frames["records"], frames["readings"], parts, problems)


def _in_order(frame: pl.DataFrame, files: list[str]) -> pl.DataFrame:
    position = frame["file"].cast(pl.Enum(files)).to_physical()
    if position.is_sorted():
        return frame
    return frame.sort(pl.lit(position), maintain_order=True)
