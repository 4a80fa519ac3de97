"""The matched runs as one table, with each plate's lot, genealogy and limits."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from operator import attrgetter

import polars as pl
from polars import col

from portal.burnin.match_inventory import MatchedRun
from portal.burnin.measure.result import FIGURES
from portal.burnin.options import suppliers_of
from portal.burnin.spec_limits import SpecLimits
from portal.model import tables
from portal.read.telemetry.samples import Names
from portal.workspace.contents import Workspace
from portal.workspace.intake import Intake

# For these the inventory takes priority. For the GPU and its host, the log does.
_INVENTORY_FIRST = ("slot", "supplier", "plate_lot", "plate_serial")
_LIMITS = ("z_limit", "max_mk_per_w", "min_effect_k")
_FROM_PEERS = ("peers", "peer_median", "peer_sigma", "measure", "z", "z_adjusted", "flagged", "latest")


def gpu_table(runs: Sequence[MatchedRun], workspace: Workspace, limits: SpecLimits) -> pl.DataFrame:
    """GPUS, before each is compared with its peers. `runs` are in order of time."""
    by_inventory = itertools.groupby(enumerate(runs), key=lambda numbered: numbered[1].mounts)
    frames = [_with_inventory(_logged(list(numbered)), mounts.inventory) for mounts, numbered in by_inventory]
    gpus = tables.stacked(frames, tables.GPUS, blank=(*_LIMITS, *_FROM_PEERS))
    if gpus.is_empty():
        return gpus
    return _with_limits(_with_lots(gpus, workspace), limits)


def _logged(runs: list[tuple[int, MatchedRun]]) -> pl.DataFrame:
    """What the logs say, and the row of each GPU's `mount`."""
    gpus = [gpu for _, run in runs for gpu in run.gpus]
    texts = dict(zip(Names._fields, zip(*(gpu.names for gpu in gpus), strict=True), strict=True))
    texts |= {name: tuple(map(attrgetter(name), gpus)) for name in ("host", "gpu", "note")}
    texts["file"] = tuple(gpu.measured and gpu.measured.file for gpu in gpus)
    columns = [pl.Series(name, values, pl.String) for name, values in texts.items()]
    for name in (*FIGURES, "samples", "throttled"):
        columns.append(pl.Series(name, list(map(attrgetter(f"result.{name}"), gpus)), tables.GPUS[name]))
    columns.append(pl.Series("mount", [gpu.mount and gpu.mount.row for gpu in gpus], pl.UInt32))
    of_runs = pl.DataFrame(
        [(run.name, order, run.started_ms) for order, run in runs],
        {"run": pl.String, "run_order": pl.Int64, "started_ms": pl.Float64},
        orient="row",
    )
    of_runs = of_runs.with_columns(run_started=(col("started_ms") * 1000).cast(pl.Int64).cast(tables.TIME))
    run_of_gpu = [number for number, (_, run) in enumerate(runs) for _ in run.gpus]
    return pl.DataFrame(columns).hstack(of_runs[run_of_gpu])


def _with_inventory(logged: pl.DataFrame, inventory: pl.DataFrame) -> pl.DataFrame:
    mounted = inventory.drop(*tables.ROW).with_row_index("mount")
    gpus = logged.join(mounted, on="mount", how="left", suffix=" mounted", maintain_order="left")
    merged = {}
    for name in set(mounted.columns) & set(Names._fields):
        if name in _INVENTORY_FIRST:
            merged[name] = pl.coalesce(f"{name} mounted", name)
        else:
            merged[name] = pl.coalesce(name, f"{name} mounted")
    return gpus.with_columns(**merged).with_columns(gpu=pl.coalesce("gpu", "gpu_uuid", "gpu_serial", "gpu_index"))


def _with_lots(gpus: pl.DataFrame, workspace: Workspace) -> pl.DataFrame:
    """A plate that only a log names gets its supplier, lot, part and genealogy as one of the inventory does."""
    only_in_log = col("part").is_null() & (col("plate_lot").is_not_null() | col("plate_serial").is_not_null())
    if workspace.delivered.is_empty() or not gpus.select(only_in_log.any()).item():
        return gpus
    from portal.workspace.plate_lots import link_plates_to_lots
    from portal.workspace.records.units import recorded_units

    gpus = gpus.with_row_index("position")
    names = {"plate_serial": "serial", "plate_lot": "lot"}
    plates = suppliers_of(workspace).resolved(gpus.filter(only_in_log)).rename(names)
    # The inventory's own faults have been reported where it was loaded.
    tied = link_plates_to_lots(
        Intake(None), plates.with_columns(sheet=None, row=None), recorded_units(workspace.records), workspace.delivered
    )
    tied = tied.rename({new: old for old, new in names.items()})
    return pl.concat([gpus.filter(~only_in_log), tied.select(gpus.columns)]).sort("position").drop("position")


def _with_limits(gpus: pl.DataFrame, limits: SpecLimits) -> pl.DataFrame:
    plates = gpus.select("part", "revision")
    parts = plates.unique()
    of_parts = [limits.of(part, revision) for part, revision in parts.rows()]
    parts = parts.with_columns(pl.Series(name, list(map(attrgetter(name), of_parts)), pl.Float64) for name in _LIMITS)
    return gpus.with_columns(plates.join(parts, on=plates.columns, nulls_equal=True, maintain_order="left"))
