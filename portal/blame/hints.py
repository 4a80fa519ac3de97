"""Hot plates beside their factory readings. What this suggests is a hint, and changes no verdict.

A plate is compared only with its own supplier's, so the supplier's copy says the same as the buyer's.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from polars import col

from portal.blame.fit import MAD_TO_SIGMA
from portal.blame.groups import Floats
from portal.blame.tighter import Predictor, Side, TighterLimit, predictor, tighter_limits
from portal.model.spec import Spec
from portal.model.tables import LOT, UNIT

STANDS_OUT = 3.0  # robust standard deviations from the good plates
_FEWEST_GOOD, _FEWEST_HOT = 8, 3
_MEMORY_Z, _MEMORY_LEAD_MK_PER_W = 4.0, 3.0

# Specs name their characteristics freely, so these are known by their name, label or aliases.
_ROLES = {
    "pressure_drop": re.compile(r"(?<![a-z])(dp|δp|delta.?p)(?![a-z])|pressure.?(drop|loss)|flow.?resistance"),
    "flatness": re.compile(r"flat|warp|(?<![a-z])bow|convex"),
    "cleanliness": re.compile(r"clean|particle|residue|iso.?4406"),
}
_SUGGESTS = {
    "pressure_drop": "A high pressure drop suggests narrowed channels.",
    "flatness": "Poor flatness suggests a thick or uneven TIM gap.",
    "cleanliness": "Poor cleanliness suggests debris in the channels.",
}
MEMORY = "Memory running hot before the core suggests a warped or convex face."
VOIDS = "Hot with clean records suggests braze voids."
MOUNT_OR_VOIDS = "Clean records suggest the mount; if a reseat does not cure it, braze voids."
ELSEWHERE = "A finding puts this heat down to something other than the plate."
NO_READINGS = "There are no factory readings to go by."

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Beside:
    """One plate's reading."""

    value: float | None
    word: str | None
    high: bool


@dataclass(frozen=True)
class Suspect:
    serial: str
    r_mk_per_w: float | None
    readings: tuple[Beside, ...]
    """In the order of the lot's `gauges`."""
    hints: tuple[str, ...]


@dataclass(frozen=True)
class Gauge:
    characteristic: str
    role: str
    of_lot: Beside
    """The median of the lot's measured plates, or the reading that was taken for the whole lot."""
    per_lot: bool


@dataclass(frozen=True)
class LotHints:
    spec: Spec
    gauges: tuple[Gauge, ...]
    suspects: tuple[Suspect, ...]
    predictors: tuple[Predictor, ...]
    limits: tuple[TighterLimit, ...]
    against_other_lots: bool
    """The lot has too few good plates, so its supplier's other lots stand in."""


def dirty_lots(checks: pl.DataFrame) -> list[tuple[str | None, str]]:
    """Those that failed a check of cleanliness."""
    failed = checks.filter("shipped", col("status") == "fail").select(*LOT, "characteristic").unique().iter_rows()
    lots = {(supplier, lot) for supplier, lot, name in failed if _ROLES["cleanliness"].search(name.lower())}
    return sorted(lots, key=repr)


def lot_hints(
    gpus: pl.DataFrame, findings: pl.DataFrame, checks: pl.DataFrame, specs: Mapping[tuple[str, str], Spec]
) -> dict[tuple[str | None, str], LotHints]:
    """For each lot with a spec that has a hot plate, or a reading that predicts resistance."""
    plates = _plates(gpus, findings)
    known = checks.filter(col("status") != "incomplete").select(*UNIT, "characteristic", "value", "word", "status")
    of_plates = known.join(plates, on=UNIT, nulls_equal=True).sort(*UNIT, "characteristic")
    good = of_plates.filter("good").partition_by("supplier", "part", as_dict=True)
    readings = of_plates.partition_by(LOT, as_dict=True)
    of_lots = known.filter(col("serial").is_null()).partition_by(LOT, as_dict=True)
    found = {}
    for key, own in plates.partition_by(LOT, as_dict=True).items():
        part, none = own["part"][0], of_plates.clear()
        if (spec := specs.get((part, own["revision"][0]))) is None:
            continue
        lot = _Lot(spec, own, readings.get(key, none), of_lots.get(key, none), good.get((key[0], part), none))
        if (hints := lot.hints()).suspects or hints.predictors:
            found[key[0], key[1]] = hints
    return found


def _plates(gpus: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """Each plate's latest result. `hot` ones may be so through their own fault; `good` ones are in no finding."""
    plate = ["supplier", "plate_serial"]
    shared = col("cause") != "lone"
    named = (
        findings.filter("current", col("cause") != "slot", col("gpus").list.len() > 0)
        .select("cause", "owner", "gpus")
        .explode("gpus")
        .unnest("gpus")
        .group_by(plate)
        .agg(
            blamed=(col("owner") == "supplier").any(),
            lone=(~shared).any(),
            elsewhere=(shared & col("owner").is_in(["assembly", "facility"])).any(),
            named=True,
        )
    )
    marks = col("blamed", "lone", "elsewhere", "named")
    gap, alike = col("r_mem_mk_per_w") - col("r_mk_per_w"), ("supplier", "run", "peers")
    lead = gap - gap.median().over(alike)
    return (
        gpus.filter("latest", col("r_mk_per_w").is_not_null() | col("flagged"))
        .drop_nulls(["plate_lot", "plate_serial"])
        .join(named, on=plate, how="left", nulls_equal=True)
        .with_columns(marks.fill_null(False), lead=lead)
        .with_columns(lead_limit=(_MEMORY_Z * MAD_TO_SIGMA * col("lead").abs().median()).over(alike))
        .select(
            *("supplier", "part", "revision", "r_mk_per_w", "flagged", "blamed"),
            lot="plate_lot",
            serial="plate_serial",
            excess=col("z_adjusted") * col("peer_sigma"),
            hot=col("blamed") | (col("flagged") & (col("lone") | ~col("elsewhere"))),
            good=~col("flagged") & ~col("named"),
            memory=(col("lead") > col("lead_limit").clip(_MEMORY_LEAD_MK_PER_W)).fill_null(False),
        )
        .sort("r_mk_per_w", "serial", descending=[True, False])
    )


@dataclass(frozen=True)
class _Lot:
    spec: Spec
    plates: pl.DataFrame
    readings: pl.DataFrame
    of_lot: pl.DataFrame
    suppliers_good: pl.DataFrame

    def hints(self) -> LotHints:
        shown = self.plates.filter(col("hot") | col("flagged") | col("memory"))
        gauges = tuple(self._gauges()) if shown.height else ()
        own = self.readings.filter(col("serial").is_in(shown["serial"].implode()))
        cells = {(row["serial"], row["characteristic"]): row for row in own.iter_rows(named=True)}
        failing = set(own.filter(col("status") == "fail")["serial"])
        suspects = tuple(
            self._suspect(plate, gauges, cells, plate["serial"] in failing) for plate in shown.iter_rows(named=True)
        )
        predictors = (predictor(name, *self._pairs(name)) for name in self._numbers)
        return LotHints(
            self.spec, gauges, suspects, tuple(filter(None, predictors)), tuple(self._limits()), self._few_good
        )

    @cached_property
    def _few_good(self) -> bool:
        return self.plates["good"].sum() < _FEWEST_GOOD

    @cached_property
    def _numbers(self) -> dict[str, pl.DataFrame]:
        numbers = self.readings.drop_nulls("value").select("characteristic", "value", "excess", "hot", "good")
        return {name: rows for (name,), rows in sorted(numbers.partition_by("characteristic", as_dict=True).items())}

    @cached_property
    def _good(self) -> dict[str, Floats]:
        good = (self.suppliers_good if self._few_good else self.readings.filter("good")).drop_nulls("value")
        values = good.group_by("characteristic").agg("value").iter_rows()
        return {name: np.array(each) for name, each in values if len(each) >= _FEWEST_GOOD}

    @cached_property
    def _high_above(self) -> dict[str, float]:
        lines = {}
        for name, values in self._good.items():
            centre = float(np.median(values))
            lines[name] = centre + STANDS_OUT * (MAD_TO_SIGMA * float(np.median(abs(values - centre))) or values.std())
        return lines

    def _pairs(self, name: str) -> tuple[Floats, Floats]:
        values, excess, hot, good = (self._numbers[name][c].to_numpy() for c in ("value", "excess", "hot", "good"))
        kept = (hot | good) & np.isfinite(excess)
        return values[kept], excess[kept]

    def _role(self, name: str) -> str | None:
        wanted = self.spec.characteristics[name]
        words = " ".join((name, wanted.label or "", *wanted.aliases, "iso4406" if wanted.iso4406 else "")).lower()
        return next((role for role, pattern in _ROLES.items() if pattern.search(words)), None)

    def _gauges(self) -> Iterator[Gauge]:
        of_lot = {row["characteristic"]: row for row in self.of_lot.iter_rows(named=True)}
        of_plates = set(self.readings["characteristic"].unique())
        for name in self.spec.characteristics:
            if (role := self._role(name)) and name in of_plates:
                median = float(np.median(self._numbers[name]["value"].to_numpy())) if name in self._numbers else None
                yield Gauge(name, role, Beside(median, None, False), per_lot=False)
            elif role and name in of_lot:
                yield Gauge(name, role, self._beside(of_lot[name]), per_lot=True)

    def _beside(self, reading: Row | None) -> Beside:
        if reading is None:
            return Beside(None, None, False)
        name, value = reading["characteristic"], reading["value"]
        least = self.spec.characteristics[name].min
        over = reading["status"] == "fail" and (value is None or least is None or value > least)
        return Beside(
            value, reading["word"], over or (value is not None and bool(value > self._high_above.get(name, np.inf)))
        )

    def _suspect(
        self, plate: Row, gauges: tuple[Gauge, ...], cells: Mapping[tuple[str, str], Row], failing: bool
    ) -> Suspect:
        readings = [
            g.of_lot if g.per_lot else self._beside(cells.get((plate["serial"], g.characteristic))) for g in gauges
        ]
        hints = [MEMORY] if plate["memory"] else []
        if plate["hot"]:
            hints += dict.fromkeys(_SUGGESTS[g.role] for g, seen in zip(gauges, readings, strict=True) if seen.high)
            if not any((plate["serial"], gauge.characteristic) in cells for gauge in gauges):
                hints = hints or [NO_READINGS]
            elif not failing:
                hints = hints or [VOIDS if plate["blamed"] else MOUNT_OR_VOIDS]
        elif plate["flagged"]:
            hints.append(ELSEWHERE)
        return Suspect(plate["serial"], plate["r_mk_per_w"], tuple(readings), tuple(hints))

    def _limits(self) -> Iterator[TighterLimit]:
        """For ΔP and flatness even where they sort badly, since that is an answer too; else only where they tell."""
        for name, good in sorted(self._good.items()) if self.plates["hot"].any() else ():
            if name not in self._numbers or (wanted := self.spec.characteristics[name]).at:
                continue
            hot = self._numbers[name].filter("hot")["value"].to_numpy()
            sides: dict[Side, float | None] = {"max": wanted.max}
            if wanted.min is not None:
                sides["min"] = wanted.min
            for side, present in sides.items():
                limits = tighter_limits(name, side, present, hot, good)
                expected = side == "max" and self._role(name) is not None and len(hot) > 0
                if any(limit.telling for limit in limits) or (
                    expected and (len(hot) >= _FEWEST_HOT or hot.max() > self._high_above[name])
                ):
                    yield from limits
