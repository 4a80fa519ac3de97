"""What is known of plates in service. The other modules here calculate it, and pages show it."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import polars as pl

from portal.model.config.spec import Spec
from portal.model.findings import Measure


class DriftPattern(StrEnum):
    """What a rise in resistance is shared by."""

    PLATE = "plate"
    HOST = "host"
    LOT = "lot"


@dataclass(frozen=True)
class Drift:
    plates: pl.DataFrame
    """Each plate's change since it was last mounted. `pattern` says what is rising: a DriftPattern, or null."""
    changes: pl.DataFrame
    """Each plate's change up to each of its runs. `first_run_order` tells its mountings apart."""
    lots: pl.DataFrame
    """Each lot's median change, and whether it is `rising` faster than the fleet."""
    runs: pl.DataFrame
    """The fleet's median change up to each run that measured enough plates again."""
    median_mk_per_w: float | None
    """The change of the median plate."""
    creeping: bool
    """The resistance of the fleet as a whole has risen."""


Side = Literal["max", "min"]


@dataclass(frozen=True)
class Predictor:
    """A factory reading that correlates with thermal resistance in burn-in."""

    characteristic: str
    plates: int
    correlation: float
    """Spearman's rank correlation with resistance."""
    step_mk_per_w: float
    """The median resistance of the quarter of plates with the highest readings, minus that of the lowest quarter."""


@dataclass(frozen=True)
class TighterLimit:
    """A limit that would have `caught` that many of the `hot` plates, and `lost` that many of the `good` ones."""

    characteristic: str
    side: Side
    present: float | None
    limit: float
    caught: int
    hot: int
    lost: int
    good: int
    beyond_chance: bool
    """It separates hot plates from good ones better than chance would, even after trying every possible limit."""


Key = tuple[str | None, str]


@dataclass(frozen=True)
class ShownReading:
    """One plate's factory reading. It is `high` if it fails or is far above those of good plates."""

    value: float | None
    word: str | None
    high: bool


@dataclass(frozen=True)
class Suspect:
    """A hot plate with its factory readings, and what they suggest."""

    serial: str
    mk_per_w: float | None
    measure: Measure
    readings: tuple[ShownReading, ...]
    """In the order of the lot's `gauges`."""
    hints: tuple[str, ...]


@dataclass(frozen=True)
class Gauge:
    """A characteristic that is shown beside hot plates, because it can explain heat."""

    characteristic: str
    role: str
    of_lot: ShownReading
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
    """The lot has too few good plates, so it is compared with all its supplier's lots of the part."""


@dataclass(frozen=True)
class Installed:
    """The plates of one lot that were mounted on a loop shortly before or during a Rise."""

    supplier: str | None
    lot: str
    plates: int
    first_day: dt.date


@dataclass(frozen=True)
class Rise:
    """A time in which a filter's pressure drop rose fast."""

    loop: str | None
    start: dt.date
    end: dt.date
    kpa: float
    """The rise of the pressure drop, summed over all filters that were in place during it."""
    usual_kpa_a_day: float | None
    lots: tuple[Installed, ...]

    @property
    def days(self) -> int:
        return (self.end - self.start).days


@dataclass(frozen=True, eq=False)
class Filter:
    """One loop's coolant filter: its state at the last reading, and its history."""

    loop: str | None
    read_on: dt.date
    kpa: float
    clean_kpa: float
    """What a new filter reads on this loop."""
    since: dt.date
    """When the filter that is in place was put in."""
    was_changed: bool
    """False: no change is known, so `since` is only the start of the log."""
    is_loaded: bool
    rises: tuple[Rise, ...]
    daily: pl.DataFrame
    """`filter_dp_kpa` by `day`, with `filter`, the number of changes that were logged up to then."""
    changes: tuple[dt.date, ...]

    @property
    def times_clean(self) -> float:
        return self.kpa / self.clean_kpa

    def is_replaced_after(self, rise: Rise) -> bool:
        return self.was_changed and self.since >= rise.end
