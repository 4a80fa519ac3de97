"""Finds passing values that crowd just inside a limit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from polars import col

from portal.model.questions import PILED_AT_LIMIT, Question
from portal.model.rows import Origin, lot_key
from portal.model.statuses import Status
from portal.model.tables import LOT, ROW
from portal.model.text.numbers import quantity
from portal.model.units import pretty
from portal.process.records import JudgedRecords
from portal.process.series import IS_EXACT, OfCharacteristic, with_arrays
from portal.questions.gauges import TOLERANCE
from portal.stats.patterns import PILE_REACH, gauge_step, pile_at_limit
from portal.stats.results import Values

# Per honest lot. It is a loose bound, which only a process that lies almost wholly beyond the limit comes near.
FALSE_ALARM_RATE = 0.05
MIN_VALUES_IN_PILE = 4
NEAR_LIMIT = 0.1  # as a share of the tolerance
# A whole lot sits at the limit if it has this many values, and their mean is this close (as a share of the tolerance).
MIN_VALUES_FOR_WHOLE_LOT = 12
WHOLE_LOT_DISTANCE = 0.03

Side = Literal["min", "max"]
_SERIES = ["lot_order", "characteristic", "min", "max"]


class _Candidate(OfCharacteristic):
    """The passing values of one series, of which several are near the limit on one `side`."""

    side: Side
    limit: float
    min: float | None
    max: float | None
    tolerance: float
    unit: str
    has_failures: bool
    candidates_in_lot: int

    # One item per value
    serial: list[str]
    file: list[str | None]
    sheet: list[str | None]
    row: list[int | None]


class _Crowding(NamedTuple):
    reach: float
    """The values up to this distance from the limit are in the pile."""
    contrast: str
    """Words that say what makes the pile unusual."""


def piled_at_limits(records: JudgedRecords) -> Iterator[Question]:
    numbers = records.numbers.filter(IS_EXACT, col("unit") != "count").with_columns(tolerance=TOLERANCE)
    at_max = _candidates(records, numbers, "max", col("max") - col("value"))
    at_min = _candidates(records, numbers, "min", col("value") - col("min"))
    candidates = pl.concat([at_max, at_min]).with_columns(candidates_in_lot=pl.len().over("lot_order"))
    candidates = candidates.sort(*_SERIES, "side")
    asked = set()
    for candidate, (distances, written) in with_arrays(candidates, _Candidate, "distance", "written"):
        key = lot_key(candidate), candidate["characteristic"], candidate["side"]
        if key in asked:
            continue
        step = _step_before_scaling(records, candidate, distances, written)
        crowding = _pile_near_limit(candidate, distances, step) or _whole_lot_at_limit(candidate, distances, step)
        if crowding:
            asked.add(key)
            yield _question(records, candidate, distances, crowding)


def _candidates(records: JudgedRecords, numbers: pl.DataFrame, side: Side, distance: pl.Expr) -> pl.DataFrame:
    passes = col("status") == Status.PASS
    # Values pile up at a limit of zero by nature.
    near = numbers.filter(col(side) != 0, distance <= NEAR_LIMIT * col("tolerance"), passes)
    crowded = near.group_by(_SERIES).len().filter(col("len") >= MIN_VALUES_IN_PILE)
    values = numbers.filter(col("lot_order").is_in(crowded["lot_order"].implode()))
    values = values.join(crowded, on=_SERIES, how="semi", nulls_equal=True, maintain_order="left")
    written = records.workspace.readings.lazy().filter(col("file").is_in(values["file"].unique().implode()))
    written = written.select("file", "record", "column", written="value")  # before any conversion or scaling
    cell = ["file", "record", "column"]
    return (
        values.lazy()
        .with_columns(has_failures=(col("status") == Status.FAIL).any().over(_SERIES))
        .filter(passes)
        .join(written, on=cell, how="left", maintain_order="left")
        .with_columns(distance=distance.clip(0))
        .group_by(_SERIES)
        .agg(col(*LOT, "tolerance", "unit", "has_failures").first(), "serial", *ROW, "distance", "written")
        .with_columns(side=pl.lit(side), limit=col(side))
        .collect()
    )


def _step_before_scaling(records: JudgedRecords, candidate: _Candidate, distances: Values, written: Values) -> float:
    """Scaling to a nominal condition hides the gauge's step, but the written numbers show it. 0 with no scaling."""
    characteristic = records.characteristic(candidate)
    written_at_limit = written[distances.argmin()]
    if characteristic is None or not written_at_limit:
        return 0
    if not any(condition.scaled_to for condition in characteristic.conditions.values()):
        return 0
    return float(gauge_step(written) * abs(candidate["limit"] / written_at_limit))


def _pile_near_limit(candidate: _Candidate, distances: Values, step: float) -> _Crowding | None:
    pile = pile_at_limit(distances, step)
    # A minimum with no maximum is often a set point, such as the hours of a soak, and most values then equal it.
    is_set_point = candidate["max"] is None and 2 * pile.count > len(distances)
    is_unlikely = pile.chance * candidate["candidates_in_lot"] < FALSE_ALARM_RATE
    if pile.count < MIN_VALUES_IN_PILE or not is_unlikely or is_set_point:
        return None
    contrast = f"against {pile.behind or 'none'} in the next stretch, which is {PILE_REACH - 1} times as wide"
    return _Crowding(pile.reach, contrast)


def _whole_lot_at_limit(candidate: _Candidate, distances: Values, step: float) -> _Crowding | None:
    if candidate["has_failures"] or len(distances) < MIN_VALUES_FOR_WHOLE_LOT or candidate["max"] is None:
        return None
    # A temperature's zero is arbitrary, so a single limit does not say what "near" means.
    if candidate["min"] is None and "°" in pretty(candidate["unit"]):
        return None
    near = WHOLE_LOT_DISTANCE * candidate["tolerance"]
    sits_at_limit = distances.min() < distances.mean() / 2 and distances.mean() < near
    is_fine_gauge = max(step, gauge_step(distances)) <= near / 3
    if sits_at_limit and is_fine_gauge:
        return _Crowding(float(distances.max()), "and none beyond it")
    return None


def _question(records: JudgedRecords, candidate: _Candidate, distances: Values, crowding: _Crowding) -> Question:
    piled = np.flatnonzero(distances <= crowding.reach).tolist()
    name = candidate["characteristic"]
    unit = candidate["unit"]
    where = "exactly on"
    if crowding.reach > 1e-9 * candidate["tolerance"]:
        where = f"within {quantity(crowding.reach, unit, 2)} of"
    message = (
        f"{len(piled):,} of {len(distances):,} passing values of {records.label(candidate, name)} lie {where} the "
        f"{candidate['side']}imum of {quantity(candidate['limit'], unit, 12)}, {crowding.contrast}. "
        "Were these units reworked to the limit, or were their readings repeated or rounded?"
    )
    first = piled[0]
    origin = Origin(
        supplier=candidate["supplier"],
        lot=candidate["lot"],
        file=candidate["file"][first],
        sheet=candidate["sheet"][first],
        row=candidate["row"][first],
    )
    serials = [candidate["serial"][index] for index in piled]
    return PILED_AT_LIMIT(origin, message, serials, characteristic=name, subject=candidate["side"])
