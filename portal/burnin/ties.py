"""A run's rows, tied to the plates that were mounted then; and the GPUs of the inventory that it lacks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.burnin import codes
from portal.burnin.identity import best_mark, label, plain
from portal.burnin.mounts import Mount
from portal.burnin.reduction import FIGURES, ROW, Row, Site, names_of
from portal.burnin.tracks import some
from portal.model import tables
from portal.model.numbers import counted
from portal.model.problems import Code, Problem

_CODES = {code.name: code for code in vars(codes).values() if isinstance(code, Code)}
_OF_INLET_FILE = {
    code.name for code in (codes.INLET_DEAD, codes.INLET_MIXED, codes.INLET_TIME_ZONE, codes.INLET_UNMATCHED)
}
_FROM_LOG = ("gpu_uuid", "gpu_serial", "gpu_index")
_TIED = {**ROW, "gpu": pl.String, "mount": pl.UInt32, "untied": pl.String, "untied_why": pl.String}


@dataclass
class Tied:
    name: str
    site: Site
    inventory: pl.DataFrame
    started_ms: float | None
    ended_ms: float | None
    rows: list[Row]

    def mounted(self) -> list[Mount]:
        """What was in place during the run, as far as is known."""
        when = self.ended_ms or float("1e300")
        return [mount for mount in self.site.mounts.all if mount.since <= when < mount.until]


def tie(rows: list[Row], site: Site) -> tuple[list[Row], list[Problem]]:
    """Adds `gpu`, the `mount` in the inventory, and where there is none, why."""
    rows = _each_once(rows)
    serials = Counter((row["gpu_serial"], row["ready"]) for row in rows)
    claims: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        names, place = names_of(row), site.place_of(row)
        row |= {"gpu": label(names, serials[names.gpu_serial, row["ready"]] > 1), "mount": None}
        row |= {"untied": None, "untied_why": None, "said_host": names.host or row["file_host"], "host": place.host}
        if isinstance(place.mount, Mount):
            row["mount"] = place.mount.row
        elif site.mounts.all and not (names.plate_lot or names.plate_serial):
            row["untied"], row["untied_why"] = place.mount[0].name, place.mount[1]
        claims[row["mount"] if row["mount"] is not None else best_mark(names, place.host or row["file"])].append(row)
    overruled = [row for rivals in claims.values() if len(rivals) > 1 for row in _settle(rivals, site)]
    dropped = set(map(id, overruled))
    rows = [row for row in rows if id(row) not in dropped]
    problems = list(_problems(rows))
    if overruled:
        message = f"The ready result of {_which(overruled)} is not used, as the run has its samples."
        problems.append(codes.RESULT_OVERRULED(message, file=overruled[0]["file"]))
    return rows, problems


def _each_once(rows: list[Row]) -> list[Row]:
    """A log that was copied under another name counts once."""
    same = ("gpu_uuid", "gpu_serial", "gpu_index", "host", "slot", "first_ms", "last_ms", "samples", *FIGURES[:2])
    kept: dict[object, Row] = {}
    for row in rows:
        key = (
            tuple(row[name] for name in same) if row["gpu_serial"] and row["samples"] and not row["ready"] else id(row)
        )
        if key not in kept or len(row["file"]) < len(kept[key]["file"]):
            kept[key] = row
    return list(kept.values())


def _settle(rivals: list[Row], site: Site) -> list[Row]:
    """Several rows have one name or one mounting. Gives those that are to be dropped."""
    sampled = [row for row in rivals if not row["ready"]]
    overruled = [row for row in rivals if row["ready"]] if sampled else []
    rivals = sampled or rivals
    if len(rivals) == 1 or (mount := rivals[0]["mount"]) is None:
        return overruled
    there = site.mounts.all[mount].names
    fitting = [
        row
        for row in rivals
        if site.mounts.hosts.find_start(row["said_host"]) in (None, there.host)
        and all(
            plain(row[n]) == plain(getattr(there, n))
            for n in ("slot", "gpu_index", "plate_serial")
            if row[n] and getattr(there, n)
        )
    ]
    why = "Several GPUs fit one row of the inventory. Give gpu_uuid in both log and inventory."
    for row in (row for row in rivals if len(fitting) != 1 or row is not fitting[0]):
        row |= {
            "mount": None,
            "untied": codes.PLATE_UNCLEAR.name,
            "untied_why": why,
            "host": row["said_host"] or row["host"],
        }
    return overruled


def _problems(rows: Sequence[Row]) -> Iterator[Problem]:
    """One problem for each cause and file, in the words of its first GPU. Each GPU's own are in its note."""
    groups: dict[tuple[str, str | None], list[tuple[Row, str]]] = defaultdict(list)
    for row in rows:
        if fault := row["fault"]:
            file = None if fault == codes.INLET_MISSING.name else row["file"]
            groups[fault, row["inlet_file"] or file if fault in _OF_INLET_FILE else file].append((row, row["why"]))
        if row["untied"]:
            groups[row["untied"], row["file"]].append((row, row["untied_why"]))
    for (code, file), found in groups.items():
        first, why = found[0]
        lead = "No resistance" if code == first["fault"] else "No plate"
        like = f"{_name(first)}: " if any(other != why for _, other in found) else ""
        yield _CODES[code](f"{lead} for {_which([row for row, _ in found])}. {like}{why}", file=file or first["file"])


def _which(rows: Sequence[Row]) -> str:
    return f"{counted(len(rows), 'GPU')} ({some(map(_name, rows), 3)})"


def _name(row: Row) -> str:
    return " ".join(filter(None, (row["host"], row["gpu"] or row["plate_serial"] or row["slot"]))) or "unnamed"


def add_absent(runs: Sequence[Tied]) -> list[Problem]:
    """Adds a row for each mounted GPU that a run should have had. A re-run of a few owes nothing for the others."""
    problems = []
    listed = {(id(run.inventory), row["mount"]) for run in runs for row in run.rows}
    for run in reversed(runs):
        mounted, present = run.mounted(), {row["mount"] for row in run.rows}
        hosts = {row["host"] for row in run.rows}
        # A GPU whose plate is unclear is there, whichever of its rows it has.
        unclear = {plain(row["gpu_serial"]) for row in run.rows if row["untied"] and row["gpu_serial"]}
        absent = [m for m in mounted if m.row not in present and plain(m.names.gpu_serial or "-") not in unclear]
        full = 2 * len(absent) <= len(mounted)
        rows = []
        for mount in absent:
            never, beside = (id(run.inventory), mount.row) not in listed, mount.names.host in hosts
            if never + beside + full >= 2:
                listed.add((id(run.inventory), mount.row))
                note = "It is in the inventory, and the run has no samples of it."
                rows.append(
                    dict.fromkeys(_TIED)
                    | mount.names._asdict()
                    | {
                        "gpu": label(mount.names, False),
                        "mount": mount.row,
                        "samples": 0,
                        "throttled": False,
                        "note": note,
                    }
                )
        run.rows += rows
        if rows:
            message = f"Run {run.name} has no samples of {_which(rows)} of the inventory. Add the logs, or run again."
            problems.append(
                codes.GPU_NO_SAMPLES(
                    message, **run.inventory[rows[0]["mount"]].select("file", "sheet", "row").row(0, named=True)
                )
            )
    if runs and (rest := [m for m in runs[-1].mounted() if (id(runs[-1].inventory), m.row) not in listed]):
        hosts_named = some(mount.names.host for mount in rest)
        message = f"No run has samples of {counted(len(rest), 'GPU')} of the inventory, on {hosts_named}. Burn them in."
        problems.append(
            codes.GPU_NO_SAMPLES(
                message, **runs[-1].inventory[rest[0].row].select("file", "sheet", "row").row(0, named=True)
            )
        )
    return problems


def as_frame(run: Tied) -> pl.DataFrame:
    """The inventory's word holds for the plate and its place, and the log's for the GPU."""
    rows = pl.DataFrame({name: [row[name] for row in run.rows] for name in _TIED}, _TIED)
    inventory = run.inventory.drop(*tables.ROW).with_row_index("mount")
    both = [name for name in inventory.columns if name in _TIED and name != "mount"]
    rows = rows.join(inventory, on="mount", how="left", suffix=" mounted", maintain_order="left")
    return rows.with_columns(
        *(pl.coalesce([name, f"{name} mounted"][:: 1 if name in _FROM_LOG else -1]).alias(name) for name in both),
        note=pl.concat_str("note", "untied_why", separator=" ", ignore_nulls=True).replace("", None),
        run=pl.lit(run.name),
        run_started=(pl.lit(run.started_ms, pl.Float64) * 1000).cast(pl.Int64).cast(tables.TIME),
    ).with_columns(col("gpu").fill_null(pl.coalesce(_FROM_LOG)))
