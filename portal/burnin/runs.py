"""Every run of a workspace to one row a GPU and run."""

from __future__ import annotations

import datetime as dt
import re

import polars as pl
from polars import col

from portal.burnin.peers import held_against_peers
from portal.model import tables
from portal.model.problems import Problem
from portal.model.progress import Progress, silent
from portal.workspace.contents import Run, Workspace

_FIGURES = {"gpu_temp_c": pl.Float64, "power_w": pl.Float64, "inlet_c": pl.Float64, "t": pl.Float64}


def measure_runs(workspace: Workspace, progress: Progress = silent) -> tuple[pl.DataFrame, list[Problem]]:
    runs = [_measure(workspace, run).with_columns(run_order=order) for order, run in enumerate(workspace.runs)]
    gpus = tables.stacked(runs, tables.GPUS)
    if gpus.is_empty():
        return gpus, []
    ceilings = [spec.burnin.max_mk_per_w for spec in workspace.specs.values()]
    gpus = gpus.with_columns(z_limit=3.5, max_mk_per_w=pl.lit(ceilings[0] if ceilings else None), throttled=False)
    return tables.shaped(held_against_peers(gpus), tables.GPUS), []


def _measure(workspace: Workspace, run: Run) -> pl.DataFrame:
    day = re.match(r"\d{4}-\d\d-\d\d", run.name)
    started = dt.datetime.fromisoformat(f"{day[0]}T23:59Z") if day else dt.datetime.max.replace(tzinfo=dt.UTC)
    mounts = workspace.inventory.filter((col("installed_at") <= started).fill_null(True)).sort("installed_at")
    mounts = mounts.unique(["host", "slot"], keep="last").drop("file")
    inlets = [pl.read_csv(path, try_parse_dates=True) for path in run.files if path.name.startswith("inlet")]
    found = []
    for path in (path for path in run.files if path.suffix == ".csv" and not path.name.startswith("inlet")):
        if path.name.startswith("gpu_"):
            names = ["timestamp", "gpu_serial", "gpu_temp_c", "power_w"]
            log = pl.read_csv(path, has_header=False, schema=dict.fromkeys(names, pl.String))
            time = col("timestamp").str.to_datetime("%Y/%m/%d %H:%M:%S%.3f", strict=False, time_unit="us")
            log = log.with_columns(pl.all().str.strip_chars()).with_columns(
                time.dt.replace_time_zone(workspace.settings.timezone).cast(tables.TIME),
                col("gpu_temp_c", "power_w").cast(pl.Float64, strict=False),
            )
            log = log.drop_nulls().join(mounts.select("gpu_serial", "host", "rack"), on="gpu_serial").sort("timestamp")
            inlet = pl.concat(inlets).sort("timestamp")
            by = [name for name in ("host", "rack") if name in inlet.columns] or None
            log = log.join_asof(inlet, on="timestamp", by=by, strategy="nearest", check_sortedness=False)
            began = col("timestamp").filter(col("power_w") >= 300).min().over("gpu_serial")
            log = log.select("gpu_serial", *list(_FIGURES)[:3], t=(col("timestamp") - began).dt.total_seconds())
        else:
            log = pl.read_csv(path, infer_schema=False)
            log = log.with_columns(col(n).cast(pl.Float64) for n in log.columns if n in _FIGURES)
        if "t" in log.columns:
            steady = (col("t") >= 600) & (col("power_w") >= 300)
            resistance = (1000 * (col("gpu_temp_c") - col("inlet_c")) / col("power_w")).filter(steady).median()
            log = log.group_by("gpu_serial", maintain_order=True).agg(
                *(col(name).first() for name in ("host", "slot", "plate_lot") if name in log.columns),
                col("power_w", "inlet_c").filter(steady).median(),
                temp_c=col("gpu_temp_c").filter(steady).median(),
                samples=steady.sum(),
                r_mk_per_w=pl.when(steady.sum() >= 30).then(resistance),
            )
        found.append(log.with_columns(gpu="gpu_serial", file=pl.lit(workspace.name_of(path))))
    gpus = pl.concat(found, how="diagonal_relaxed")
    gpus = gpus.join(mounts.drop(set(gpus.columns) - {"gpu_serial"}, strict=False), on="gpu_serial", how="left")
    return gpus.with_columns(run=pl.lit(run.name), run_started=pl.lit(started) if day else None)
