"""What a lot's scorecard shows of its plates in service. It names no host, GPU, loop or other lot."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypedDict

import polars as pl
from polars import col

from portal.assessment import Assessment
from portal.in_service.results import DriftPattern, Gauge, Key, LotHints, ShownReading, TighterLimit
from portal.model.config.spec import Spec
from portal.model.tables import LOT
from portal.model.text.numbers import figure, quantity
from portal.model.units import pretty
from portal.render.kit.audience import BUYER, Audience
from portal.render.kit.formats import number

MAX_ROWS = 20
_PLATE_LOT = ("supplier", "plate_lot")


@dataclass(frozen=True)
class Listing:
    """The first rows of a list, and how many there are."""

    rows: tuple[Mapping[str, object], ...] = ()
    total: int = 0

    @classmethod
    def of(cls, frame: pl.DataFrame | None, limit: int = MAX_ROWS) -> Listing:
        if frame is None:
            return cls()
        return cls(tuple(frame.head(limit).to_dicts()), frame.height)


class LimitRow(TypedDict):
    """A TighterLimit, with its limits in words."""

    label: str
    present: str | None
    limit: str
    caught: int
    hot: int
    lost: int
    good: int
    beyond_chance: bool


@dataclass(frozen=True)
class FactoryView:
    gauges: tuple[Mapping[str, object], ...]
    suspects: Listing
    predictors: tuple[Mapping[str, object], ...]
    limits: tuple[LimitRow, ...]
    against_other_lots: bool


@dataclass(frozen=True)
class LoopRise:
    start: dt.date
    end: dt.date
    kpa: float
    plates: int
    other_lots: int


@dataclass(frozen=True)
class ServiceView:
    factory: FactoryView | None
    remounts: Listing
    drift: Mapping[str, object] | None
    fouling: Listing
    rises: tuple[LoopRise, ...]
    failures: Listing
    failing_runs: Listing


def service_views(assessment: Assessment, audience: Audience = BUYER) -> dict[Key, ServiceView]:
    """For each lot that has any of this to show."""
    workspace = assessment.workspace
    in_service = assessment.in_service
    drifted = in_service.drift
    factory = factory_views(assessment)
    remounts = _by_lot(in_service.remounts.drop("host", "slot"), _PLATE_LOT)
    figures = drifted.lots
    if not audience.internal:  # a supplier's copy has only its own plates, and no fleet to compare with
        figures = figures.with_columns(beyond_fleet_mk_per_w=None, rising=False)
    lots = {(lot["supplier"], lot["plate_lot"]): lot for lot in figures.iter_rows(named=True)}
    fouling = _by_lot(
        drifted.plates.filter(col("pattern") == DriftPattern.PLATE).drop("host", "slot", "gpu"), _PLATE_LOT
    )
    failures = workspace.field_failures.select(*LOT, "serial", "found", "failure", "joining_run")
    failed = _by_lot(failures.sort("found", "serial", "failure"), LOT)
    failing = _by_lot(in_service.failing_runs.explode("lots").rename({"lots": "lot"}), LOT)
    rises: dict[Key, tuple[LoopRise, ...]] = {}
    if audience.internal:
        rises = _rises_by_lot(assessment)
    return {
        key: ServiceView(
            factory=factory.get(key),
            remounts=Listing.of(remounts.get(key)),
            drift=lots.get(key),
            fouling=Listing.of(fouling.get(key)),
            rises=rises.get(key, ()),
            failures=Listing.of(failed.get(key)),
            failing_runs=Listing.of(failing.get(key)),
        )
        for key in {*factory, *remounts, *lots, *failed, *rises}
    }


def _rises_by_lot(assessment: Assessment) -> dict[Key, tuple[LoopRise, ...]]:
    rises: dict[Key, tuple[LoopRise, ...]] = {}
    for loop_filter in assessment.filters:
        for rise in loop_filter.rises:
            for lot in rise.lots:
                key = (lot.supplier, lot.lot)
                own = LoopRise(rise.start, rise.end, rise.kpa, lot.plates, len(rise.lots) - 1)
                rises[key] = (*rises.get(key, ()), own)
    return rises


def _by_lot(frame: pl.DataFrame, columns: tuple[str, str] | list[str]) -> dict[Key, pl.DataFrame]:
    parts = frame.drop_nulls(columns[1]).partition_by(columns, as_dict=True)
    return {(supplier, lot): rows for (supplier, lot), rows in parts.items()}


def factory_views(assessment: Assessment) -> dict[Key, FactoryView]:
    return {key: _factory(lot) for key, lot in assessment.in_service.hints.items()}


def _factory(hints: LotHints) -> FactoryView:
    spec = hints.spec
    gauges = (
        {
            "label": spec.label(gauge.characteristic),
            "unit": pretty(spec.characteristics[gauge.characteristic].unit),
            "requirement": spec.characteristics[gauge.characteristic].requirement(),
            "of_lot": _cell(gauge.of_lot, gauge),
        }
        for gauge in hints.gauges
    )
    suspects = (
        {
            "serial": plate.serial,
            "mk_per_w": plate.mk_per_w,
            "measure": plate.measure,
            "cells": [*map(_cell, plate.readings, hints.gauges)],
            "hints": plate.hints,
        }
        for plate in hints.suspects[:MAX_ROWS]
    )
    predictors = (vars(each) | {"label": spec.label(each.characteristic)} for each in hints.predictors)
    return FactoryView(
        tuple(gauges),
        Listing(tuple(suspects), len(hints.suspects)),
        tuple(predictors),
        tuple(_limits(hints.limits, spec)),
        hints.against_other_lots,
    )


def _cell(reading: ShownReading, gauge: Gauge) -> tuple[str | None, bool]:
    """A column's numbers have the decimals that show the lot's own to three digits."""
    usual = abs(gauge.of_lot.value or 0)
    if reading.value is None:
        return reading.word, reading.high
    if gauge.per_lot or usual < 0.01:
        return figure(reading.value), reading.high
    return number(reading.value, max(2 - math.floor(math.log10(usual)), 0)), reading.high


def _limits(limits: tuple[TighterLimit, ...], spec: Spec) -> Iterator[LimitRow]:
    for limit in sorted(limits, key=lambda limit: not limit.beyond_chance):
        sign = "≤" if limit.side == "max" else "≥"
        unit = spec.characteristics[limit.characteristic].unit
        present = None
        if limit.present is not None:
            present = f"{sign} {quantity(limit.present, unit, 9)}"
        yield LimitRow(
            label=spec.label(limit.characteristic),
            present=present,
            limit=f"{sign} {quantity(limit.limit, unit, 9)}",
            caught=limit.caught,
            hot=limit.hot,
            lost=limit.lost,
            good=limit.good,
            beyond_chance=limit.beyond_chance,
        )
