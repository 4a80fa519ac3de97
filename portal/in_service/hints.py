"""Hot plates beside their factory readings. What these suggest is only a hint, and changes no verdict.

A plate is compared only with plates of its own supplier, so the supplier's copy says the same as the buyer's.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from portal.blame.groups import Floats
from portal.burnin.baselines import MAD_TO_SIGMA
from portal.in_service.results import Gauge, Key, LotHints, ShownReading, Side, Suspect, TighterLimit
from portal.in_service.tighter_limits import predictor, tighter_limits
from portal.model.config.spec import Spec
from portal.model.findings import BY_DESIGN, Cause, GpuState, Measure, Owner
from portal.model.gpu_summary import GPU_FIGURE, GPU_MEASURE
from portal.model.rows import LotKey, OfLot, OfUnit, rows_by_lot
from portal.model.statuses import Status
from portal.model.tables import GPU_IS_MEASURED, LOT, UNIT

HIGH_SIGMAS = 3.0  # robust standard deviations from the good plates
_MIN_GOOD = 8
_MIN_HOT = 3
# The memory counts as hot if it leads the core by both of these, compared with its peers.
_MEMORY_Z = 4.0
_MEMORY_LEAD_MK_PER_W = 3.0

# Specs name their characteristics freely, so these are recognised by their name, label or aliases.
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
ELSEWHERE = "A finding attributes this heat to something other than the plate."
NO_READINGS = "There are no factory readings to compare."


class _Plate(OfLot):
    serial: str
    mk_per_w: float | None
    measure: Measure
    flagged: bool
    blamed: bool
    hot: bool
    memory: bool


class _Reading(OfUnit):
    characteristic: str
    value: float | None
    word: str | None
    status: str


def dirty_lots(checks: pl.DataFrame) -> list[Key]:
    """The lots that failed a check of cleanliness."""
    failed = checks.filter("shipped", col("status") == Status.FAIL).select(*LOT, "characteristic").unique().iter_rows()
    lots = {(supplier, lot) for supplier, lot, name in failed if _ROLES["cleanliness"].search(name.lower())}
    return sorted(lots, key=repr)


def lot_hints(
    gpus: pl.DataFrame, findings: pl.DataFrame, checks: pl.DataFrame, specs: Mapping[tuple[str, str], Spec]
) -> dict[Key, LotHints]:
    """For each lot with a spec that has a hot plate, or a reading that predicts resistance."""
    plates = _plates(gpus, findings)
    lots = _lots_with_spec(plates, specs)
    judged = checks.filter(col("status") != Status.INCOMPLETE)
    readings = judged.select(*UNIT, "characteristic", "value", "word", "status")
    of_plates = readings.join(plates, on=UNIT, nulls_equal=True).sort(*LOT, "characteristic", "serial")

    is_shown = col("hot") | col("flagged") | col("memory")
    shown_plates = rows_by_lot(plates.filter(is_shown), _Plate)
    of_whole_lots = readings.filter(col("serial").is_null())
    shown_readings = rows_by_lot(pl.concat([of_plates.filter(is_shown), of_whole_lots], how="diagonal"), _Reading)
    numbers = _numbers_by_lot(of_plates)
    for key, lot in lots.items():
        lot.shown = shown_plates[key]
        lot.numbers = numbers[key]
        for reading in shown_readings[key]:
            lot.readings[reading["serial"]][reading["characteristic"]] = reading

    found: dict[Key, LotHints] = {}
    for key, lot in lots.items():
        hints = lot.hints()
        if hints.suspects or hints.predictors:
            found[key] = hints
    return found


def _lots_with_spec(plates: pl.DataFrame, specs: Mapping[tuple[str, str], Spec]) -> dict[LotKey, _Lot]:
    lots = {}
    same_part: dict[tuple[str | None, str], list[_Lot]] = defaultdict(list)
    summaries = plates.group_by(LOT).agg(col("part", "revision").first(), col("good").sum()).sort(LOT)
    for supplier, name, part, revision, good in summaries.iter_rows():
        if spec := specs.get((part, revision)):
            lot = _Lot(spec, good < _MIN_GOOD, same_part[supplier, part])
            same_part[supplier, part].append(lot)
            lots[supplier, name] = lot
    return lots


def _numbers_by_lot(readings: pl.DataFrame) -> dict[LotKey, dict[str, _Numbers]]:
    """`readings` are sorted by lot and characteristic, so each group is one slice of the arrays."""
    numeric = readings.drop_nulls("value").with_row_index("start")
    arrays = [numeric[name].to_numpy() for name in ("value", "excess", "hot", "good")]
    slices = numeric.group_by(*LOT, "characteristic", maintain_order=True).agg(col("start").min(), pl.len())
    found: dict[LotKey, dict[str, _Numbers]] = defaultdict(dict)
    for supplier, lot, characteristic, start, length in slices.iter_rows():
        found[supplier, lot][characteristic] = _Numbers(*(array[start : start + length] for array in arrays))
    return found


def _plates(gpus: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """Each plate's latest result. A `hot` plate may itself cause the heat. A `good` one is in no finding."""
    plate = ["supplier", "plate_serial"]
    shared = col("cause") != Cause.LONE
    named = (
        findings.filter("current", ~col("cause").is_in(BY_DESIGN), col("gpus").list.len() > 0)
        .select("cause", "owner", "gpus")
        .explode("gpus")
        .unnest("gpus")
        .filter((col("state") != GpuState.COOL) | col("replaced"))
        .group_by(plate)
        .agg(
            blamed=(col("owner") == Owner.SUPPLIER).any(),
            lone=(~shared).any(),
            elsewhere=(shared & col("owner").is_in([Owner.ASSEMBLY, Owner.FACILITY, Owner.GPU])).any(),
            named=True,
        )
    )
    flags = col("blamed", "lone", "elsewhere", "named")
    peers = ("supplier", "run", "peers")
    slope = col("r_step_mk_per_w")
    memory_gap = col("r_mem_mk_per_w") - col("r_mk_per_w")
    lead = memory_gap - memory_gap.median().over(peers)
    return (
        gpus.filter("latest", GPU_IS_MEASURED | col("flagged"))
        .drop_nulls(["plate_lot", "plate_serial"])
        .join(named, on=plate, how="left", nulls_equal=True)
        .with_columns(flags.fill_null(False), lead=lead)
        .with_columns(lead_limit=(_MEMORY_Z * MAD_TO_SIGMA * col("lead").abs().median()).over(peers))
        .select(
            "supplier",
            "part",
            "revision",
            "flagged",
            "blamed",
            mk_per_w=GPU_FIGURE,
            measure=GPU_MEASURE,
            lot="plate_lot",
            serial="plate_serial",
            excess=pl.coalesce(col("z_adjusted") * col("peer_sigma"), slope - slope.median().over("peers")),
            hot=col("blamed") | (col("flagged") & (col("lone") | ~col("elsewhere"))),
            good=~col("flagged") & ~col("named"),
            memory=(col("lead") > col("lead_limit").clip(_MEMORY_LEAD_MK_PER_W)).fill_null(False),
        )
        .sort("blamed", "mk_per_w", "serial", descending=[True, True, False])
    )


@dataclass(frozen=True)
class _Numbers:
    """One characteristic over a lot's measured plates."""

    values: Floats
    excess: Floats
    hot: NDArray[np.bool_]
    good: NDArray[np.bool_]

    def pairs(self) -> tuple[Floats, Floats]:
        kept = (self.hot | self.good) & np.isfinite(self.excess)
        return self.values[kept], self.excess[kept]


@dataclass(eq=False)
class _Lot:
    spec: Spec
    few_good: bool
    same_part: list[_Lot]
    """All its supplier's lots of the same part."""
    shown: list[_Plate] = field(default_factory=list)
    readings: dict[str | None, dict[str, _Reading]] = field(default_factory=lambda: defaultdict(dict))
    """Of the plates that are shown, by serial; under None, those of the whole lot."""
    numbers: dict[str, _Numbers] = field(default_factory=dict)

    def hints(self) -> LotHints:
        gauges = tuple(self._gauges()) if self.shown else ()
        suspects = tuple(self._suspect(plate, gauges) for plate in self.shown)
        predictors = filter(None, (predictor(name, *numbers.pairs()) for name, numbers in self.numbers.items()))
        return LotHints(self.spec, gauges, suspects, tuple(predictors), tuple(self._limits()), self.few_good)

    @cached_property
    def _good(self) -> dict[str, Floats]:
        """By characteristic, the readings of the good plates that hot ones are compared with."""
        lots = self.same_part if self.few_good else [self]
        good = {}
        for name in self.numbers:
            of_lots = [lot.numbers[name] for lot in lots if name in lot.numbers]
            values = np.concatenate([numbers.values[numbers.good] for numbers in of_lots])
            if len(values) >= _MIN_GOOD:
                good[name] = values
        return good

    @cached_property
    def _high_above(self) -> dict[str, float]:
        thresholds = {}
        for name, values in self._good.items():
            centre = float(np.median(values))
            sigma = MAD_TO_SIGMA * float(np.median(abs(values - centre))) or values.std()
            thresholds[name] = centre + HIGH_SIGMAS * sigma
        return thresholds

    def _role(self, name: str) -> str | None:
        wanted = self.spec.characteristics[name]
        words = " ".join((name, wanted.label or "", *wanted.aliases, "iso4406" if wanted.iso4406 else "")).lower()
        return next((role for role, pattern in _ROLES.items() if pattern.search(words)), None)

    def _gauges(self) -> Iterator[Gauge]:
        for name in self.spec.characteristics:
            role = self._role(name)
            if role is None:
                continue
            if name in self.numbers:
                yield Gauge(
                    name, role, ShownReading(float(np.median(self.numbers[name].values)), None, False), per_lot=False
                )
            elif name in self.readings[None]:
                yield Gauge(name, role, self._shown(self.readings[None][name]), per_lot=True)
            elif any(name in readings for readings in self.readings.values()):
                yield Gauge(name, role, self._shown(None), per_lot=False)

    def _shown(self, reading: _Reading | None) -> ShownReading:
        if reading is None:
            return ShownReading(None, None, False)
        name = reading["characteristic"]
        value = reading["value"]
        minimum = self.spec.characteristics[name].min
        is_too_low = value is not None and minimum is not None and value <= minimum
        fails_high = reading["status"] == Status.FAIL and not is_too_low
        stands_out = value is not None and bool(value > self._high_above.get(name, np.inf))
        return ShownReading(value, reading["word"], fails_high or stands_out)

    def _suspect(self, plate: _Plate, gauges: tuple[Gauge, ...]) -> Suspect:
        own = self.readings[plate["serial"]]
        shown = [gauge.of_lot if gauge.per_lot else self._shown(own.get(gauge.characteristic)) for gauge in gauges]
        hints = []
        if plate["memory"]:
            hints.append(MEMORY)
        if plate["hot"]:
            high_roles = [gauge.role for gauge, reading in zip(gauges, shown, strict=True) if reading.high]
            hints += [_SUGGESTS[role] for role in dict.fromkeys(high_roles)]
        elif plate["flagged"]:
            hints.append(ELSEWHERE)
        if plate["hot"] and not hints:
            if not any(gauge.characteristic in own for gauge in gauges):
                hints.append(NO_READINGS)
            elif all(reading["status"] == Status.PASS for reading in own.values()):
                hints.append(VOIDS if plate["blamed"] else MOUNT_OR_VOIDS)
        return Suspect(plate["serial"], plate["mk_per_w"], plate["measure"], tuple(shown), tuple(hints))

    def _limits(self) -> Iterator[TighterLimit]:
        """A usual suspect, such as ΔP, is listed even if no limit helps: that is an answer too. Others must help."""
        for name, numbers in self.numbers.items():
            wanted = self.spec.characteristics[name]
            hot = numbers.values[numbers.hot]
            if not len(hot) or wanted.at or name not in self._good:
                continue
            sides: dict[Side, float | None] = {"max": wanted.max}
            if wanted.min is not None:
                sides["min"] = wanted.min
            for side, present in sides.items():
                limits = tighter_limits(name, side, present, hot, self._good[name])
                is_usual_suspect = side == "max" and self._role(name) is not None
                has_enough_data = len(hot) >= _MIN_HOT or hot.max() > self._high_above[name]
                if any(limit.beyond_chance for limit in limits) or (is_usual_suspect and has_enough_data):
                    yield from limits
