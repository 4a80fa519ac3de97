"""A supplier's process from lot to lot: failing units, trends, and shifts after a change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from portal.model.config.spec import Characteristic, Spec
from portal.model.text.numbers import digits_to_show, figure
from portal.model.units import pretty
from portal.process.changes import changes_by_lot
from portal.process.defects import paretos
from portal.process.records import JudgedRecords
from portal.process.results import Failing, Gauge, PartProcess, ShiftRow, Step, Trend
from portal.process.retests import shift_text
from portal.process.shifts import Shift, shifts
from portal.process.yields import pooled_yields
from portal.stats.control import p_limits

MIN_LOTS = 5  # for control limits on lot means


def part_processes(
    all_records: JudgedRecords,
    statistics: pl.DataFrame,
    yields: pl.DataFrame,
    defects: pl.DataFrame,
    supplier: str,
    lots: Collection[str] | None,
) -> tuple[PartProcess, ...]:
    """One for each of the supplier's parts. The records and frames are those of the whole workspace."""
    records = _received_from(all_records, supplier)
    changes = changes_by_lot(records)
    first_pass = records.units.group_by("lot").agg(
        judged=pl.col("first_pass").count(), failed=(~pl.col("first_pass")).sum()
    )
    chosen = records.lots.drop_nulls("part")
    if lots is not None:
        chosen = chosen.filter(pl.col("lot").is_in(list(lots)))
    parts = []
    for (part,), history in chosen.group_by("part"):
        names = tuple(history["lot"])
        in_history = (pl.col("supplier") == supplier) & pl.col("lot").is_in(names)
        # The first lot has nothing before it to be compared with.
        changed = {at: changes[supplier, name] for at, name in enumerate(names) if at and (supplier, name) in changes}
        trends = tuple(_trends(records, history, statistics.filter(in_history)))
        counts = history.join(first_pass, on="lot", how="left", maintain_order="left").fill_null(0)
        shift_rows = sorted(_shift_rows(trends, names, changed), key=lambda row: names.index(row.lot))
        process = PartProcess(
            part=part,
            lots=names,
            changes=tuple(changed),
            failing=_failing(counts),
            trends=trends,
            shifts=tuple(shift_rows),
            steps=tuple(Step(*row) for row in pooled_yields(yields.filter(in_history)).iter_rows()),
            defects=tuple(paretos(defects.filter(in_history), ["supplier"])[supplier,]),
        )
        parts.append(process)
    return tuple(sorted(parts, key=lambda process: process.part))


def _received_from(records: JudgedRecords, supplier: str) -> JudgedRecords:
    is_theirs = pl.col("supplier") == supplier
    workspace = replace(
        records.workspace,
        delivered=records.workspace.delivered.filter(is_theirs, ~pl.col("sent_ahead")),
        records=records.workspace.records.filter(is_theirs),
    )
    return JudgedRecords(workspace, records.attempts.filter(is_theirs), records.units.filter(is_theirs))


def _failing(counts: pl.DataFrame) -> Failing | None:
    """The data of the p chart. None if it would show nothing: there is only one lot, or no failure."""
    judged = counts.with_row_index("place").filter(pl.col("judged") > 0)
    if judged.height < 2 or not judged["failed"].sum():
        return None
    failed = tuple(judged["failed"])
    sizes = tuple(judged["judged"])
    return Failing(tuple(judged["place"]), failed, sizes, tuple(p_limits(failed, sizes)))


def _trends(records: JudgedRecords, history: pl.DataFrame, statistics: pl.DataFrame) -> Iterator[Trend]:
    """One for each characteristic of the latest lot's spec. A lot judged in another unit or scale leaves a gap."""
    specs = [records.workspace.specs.get(revision) for revision in history.select("part", "revision").iter_rows()]
    latest = next(filter(None, reversed(specs)), None)
    if latest is None:
        return
    # The mean of a few replacements scatters much more than that of a whole lot, and would look like a signal.
    is_large_enough = pl.col("n") >= pl.col("n").median().over("characteristic") / 4
    usable = statistics.filter(pl.col("n") >= pl.col("bounds"), is_large_enough)
    usable = usable.select("lot", "characteristic", "mean", "sd")
    figures = {(lot, name): (mean, sd) for lot, name, mean, sd in usable.iter_rows()}
    for name, characteristic in latest.characteristics.items():
        points = []
        for lot, spec in zip(history["lot"], specs, strict=True):
            if (lot, name) in figures and _has_same_scale(spec, name, characteristic):
                points.append(figures[lot, name])
            else:
                points.append((None, None))
        means, sds = zip(*points, strict=True)
        measured = [mean for mean in means if mean is not None]
        varies = len(measured) > 1 and (len(set(measured)) > 1 or any(sds))
        is_rare_count = characteristic.unit == "count" and max(measured, default=0) < 1  # the p chart shows those
        if not varies or is_rare_count:
            continue
        gauge = _trend_gauge(latest.label(name), characteristic)
        limits = None
        if len(measured) >= MIN_LOTS:
            limits = gauge.control_limits(np.array(measured))
        yield Trend(gauge, means, sds, limits)


def _has_same_scale(spec: Spec | None, name: str, latest: Characteristic) -> bool:
    if spec is None or name not in spec.characteristics:
        return False
    earlier = spec.characteristics[name]
    return earlier.unit == latest.unit and earlier.scale == latest.scale


def _trend_gauge(label: str, characteristic: Characteristic) -> Gauge:
    if characteristic.locations or characteristic.at:
        label += ", worst location"
    is_log = characteristic.scale == "log"
    if characteristic.at:  # the limits differ by location, so none is drawn
        return Gauge(label, characteristic.unit, is_log, None, None)
    return Gauge(label, characteristic.unit, is_log, characteristic.min, characteristic.max)


def _shift_rows(trends: tuple[Trend, ...], lots: tuple[str, ...], changed: dict[int, str]) -> Iterator[ShiftRow]:
    for trend in trends:
        gauge = trend.gauge
        for shift in shifts(gauge.scaled(np.array(trend.means, dtype=float)), list(changed)):
            difference, interval = shift_text(shift.difference, None, gauge.log)
            yield ShiftRow(
                lot=lots[shift.at],
                change=changed[shift.at],
                characteristic=gauge.label,
                unit=pretty(gauge.unit),
                before=_mean_text(shift.before, shift, gauge),
                after=_mean_text(shift.after, shift, gauge),
                lots_before=len(shift.before),
                lots_after=len(shift.after),
                difference=difference,
                interval=interval,
                beyond_chance=shift.difference.beyond_chance,
            )


def _mean_text(lot_means: Sequence[float], shift: Shift, gauge: Gauge) -> str:
    mean = gauge.unscaled(float(np.mean(lot_means)))
    if gauge.log:
        return figure(mean, 3)
    return figure(mean, digits_to_show(mean, shift.difference.scale))
