"""The purchase spec: what the buyer requires of one revision of one part."""

from __future__ import annotations

import datetime as dt
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    StrictFloat,
    field_validator,
    model_serializer,
    model_validator,
)

from portal.model.config.base import Model
from portal.model.config.tolerances import Tolerance, limits_of
from portal.model.statuses import Per
from portal.model.text.name_keys import header_key
from portal.model.text.numbers import figure, quantity
from portal.model.units import is_unit, pretty

# The highest number of particles per mL for each ISO 4406 code, from code 0.
ISO4406_CEILINGS = (
    *(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.3, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1300, 2500, 5000),
    *(10_000, 20_000, 40_000, 80_000, 160_000, 320_000, 640_000, 1_300_000, 2_500_000),
)
AQLS = (0.01, 0.015, 0.025, 0.04, 0.065, 0.1, 0.15, 0.25, 0.4, 0.65, 1.0, 1.5, 2.5, 4.0, 6.5, 10)  # percent defective
PARTICLE_COLUMNS = ("particles_4um", "particles_6um", "particles_14um")


def _known_unit(unit: str) -> str:
    if not is_unit(unit):
        raise ValueError(f"{unit!r} is not a unit; write it like um, kPa, mbar*L/s, % or count")
    return unit


Unit = Annotated[str, AfterValidator(_known_unit)]
Name = Annotated[str, AfterValidator(str.strip), Field(min_length=1)]


class Range(Model):
    min: StrictFloat | None = None
    """Lowest value that passes."""
    max: StrictFloat | None = None
    """Highest value that passes."""
    nominal: StrictFloat | None = None
    """With `tolerance`, in place of `min` and `max`."""
    tolerance: Tolerance | None = None
    """A number, a share of `nominal` such as "10%", or a pair such as [-0.1, 0.2]."""

    @model_validator(mode="after")
    def _derive_and_check_limits(self) -> Self:
        # pydantic runs this again on a model that is passed to another, so look at the keys that the user set.
        if self.tolerance is not None:
            if self.nominal is None:
                raise ValueError("`tolerance` needs a `nominal`")
            if self.model_fields_set & {"min", "max"}:
                raise ValueError("give either `nominal` and `tolerance`, or `min` and `max`")
            low, high = limits_of(self.nominal, self.tolerance)
            self._derive(min=low, max=high)
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` ({self.min:g}) is above `max` ({self.max:g})")
        return self

    def _derive(self, **values: object) -> None:
        """Fills in keys that follow from others, so that later stages see limits in one form only."""
        self.__dict__.update(values)

    @model_serializer(mode="wrap")
    def _omit_derived_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        derived = {"min", "max", "locations", "at"} - self.model_fields_set
        return {key: value for key, value in serialize(self).items() if key not in derived}

    @property
    def limited(self) -> bool:
        return self.min is not None or self.max is not None

    def span(self, unit: str | None) -> str:
        """The limits as they are printed, such as "16 to 24 kPa"."""
        if self.min is not None and self.max is not None:
            text = f"{figure(self.min, 12)} to {figure(self.max, 12)}"
        elif self.min is not None:
            text = f"≥ {figure(self.min, 12)}"
        elif self.max is not None:
            text = f"≤ {figure(self.max, 12)}"
        else:
            text = "any value in"
        return f"{text} {pretty(unit)}".strip()


class Condition(Range):
    """A test condition, such as the test pressure. A reading is comparable only if its conditions are met."""

    unit: Unit | None = None
    equals: Name | None = None
    """A word, matched without regard to case."""
    exponent: StrictFloat | None = None
    """With `nominal`, the reading is scaled by (nominal / actual) ^ exponent."""
    aliases: tuple[str, ...] = ()
    """Other header names of this column."""

    @model_validator(mode="after")
    def _check_keys_fit_together(self) -> Self:
        if (self.equals is None) == (self.unit is None) or (self.equals and (self.limited or self.nominal)):
            raise ValueError("give either `equals`, or `unit` with `min`, `max` or `nominal`")
        if self.exponent is not None and (self.nominal or 0) <= 0:
            raise ValueError("`exponent` needs a `nominal` above zero")
        if self.nominal is not None and self.exponent is None and self.tolerance is None:
            raise ValueError("`nominal` and `exponent` go together, or else `nominal` and `tolerance`")
        return self

    @property
    def scaled_to(self) -> float | None:
        """The value of this condition that readings are scaled to."""
        if self.exponent is None:
            return None
        return self.nominal

    @property
    def is_test_point(self) -> bool:
        """Whether it asks for one value or range, and not just a minimum. A report may have readings at others too."""
        return self.exponent is not None or (self.min is not None and self.max is not None)

    @property
    def requirement(self) -> str:
        return self.equals or self.span(self.unit)


class LocationLimits(Range):
    """Limits that replace the characteristic's own at some locations."""

    location: Name
    """A location, or a pattern with * and ?. The first entry that matches is used."""


class CurvePoint(Range):
    """The limits at one test point."""

    at: StrictFloat
    """In the curve's `unit`."""

    @model_validator(mode="after")
    def _has_limits(self) -> Self:
        if not self.limited:
            raise ValueError("give the point `min` or `max`, or `nominal` and `tolerance`")
        return self


class Curve(Model):
    """Limits that depend on a test condition, such as pressure drop over flow. Each point needs a reading."""

    over: Name
    """The column that gives each reading's test point, if the reading's header does not state it."""
    unit: Unit
    points: Annotated[tuple[CurvePoint, ...], Field(min_length=1, max_length=100)]
    within_percent: Annotated[StrictFloat, Field(ge=0, lt=50)] = 2
    """A reading counts for a point if it was taken this close to it."""
    aliases: tuple[str, ...] = ()
    """Other header names of the `over` column."""

    @model_validator(mode="after")
    def _distinct_points(self) -> Self:
        for one, other in itertools.pairwise(sorted(self.points, key=lambda point: point.at)):
            if other.at - one.at <= self.reach(one) + self.reach(other):
                raise ValueError(
                    f"the points at {one.at:g} and {other.at:g} overlap; drop one, or lower `within_percent`"
                )
        return self

    def reach(self, point: CurvePoint) -> float:
        """How far from a point a reading may be taken, in the curve's unit."""
        return abs(point.at) * self.within_percent / 100

    def name_of(self, point: CurvePoint) -> str:
        """The point's name, such as "1.5 L/min". It is the location of the point's readings."""
        return quantity(point.at, self.unit, 12)


class Sampling(Model):
    """A MIL-STD-105E plan by `aql`, or a zero-acceptance plan by `confidence` and `reliability`."""

    aql: Annotated[StrictFloat, Field(gt=0)] | None = None
    level: Literal["S-1", "S-2", "S-3", "S-4", "I", "II", "III"] = "II"
    confidence: Annotated[StrictFloat, Field(gt=0, lt=1)] | None = None
    reliability: Annotated[StrictFloat, Field(gt=0, lt=1)] | None = None

    @field_validator("aql")
    @classmethod
    def _in_the_tables(cls, aql: float | None) -> float | None:
        if aql is not None and aql not in AQLS:
            raise ValueError(f"MIL-STD-105E has no such AQL; choose from {', '.join(map(str, AQLS))}")
        return aql

    @model_validator(mode="after")
    def _one_plan(self) -> Self:
        if (self.confidence is None) != (self.reliability is None) or (self.aql is None) == (self.confidence is None):
            raise ValueError("give either `aql`, or `confidence` and `reliability`")
        return self


class Characteristic(Range):
    """One requirement: a number with `unit`, a word, or an ISO 4406 code. With none of these, any word passes."""

    label: str | None = None
    """The name to print."""
    unit: Unit | None = None
    equals: Name | None = None
    """The word that passes, matched without regard to case."""
    one_of: tuple[Name, ...] = ()
    """The words that pass. A cell may list several, and each must be allowed."""
    iso4406: str | None = None
    """A cleanliness code such as 17/15/12. Each of its three numbers is a maximum."""
    per: Per = Per.UNIT
    sampling: Sampling | None = None
    """The plan for `per = "sample"`."""
    conditions: dict[str, Condition] = {}
    locations: tuple[Name, ...] = ()
    """Locations that each need a reading."""
    at: tuple[LocationLimits, ...] = ()
    curve: Curve | None = None
    min_cpk: Annotated[StrictFloat, Field(gt=0)] | None = None
    """A lot with 30 or more readings and a lower Cpk is held."""
    guard_band: Annotated[StrictFloat, Field(ge=0)] | None = None
    """A reading that is closer to a limit than this passes, but is marked as marginal."""
    scale: Literal["linear", "log"] = "linear"
    """The scale of charts and capability indices."""
    step: str | None = None
    """The process step, for yields."""
    critical: bool = False
    """A failure rejects the lot whatever the accept number, and caps the supplier's grade."""
    aliases: tuple[str, ...] = ()
    """Other header names of this column."""
    clause: str | None = None
    """The contract clause to quote."""

    @field_validator("iso4406")
    @classmethod
    def _check_iso4406_code(cls, code: str | None) -> str | None:
        if code is not None:
            code = code.replace(" ", "")
            if not re.fullmatch(r"\d{1,2}/\d{1,2}/\d{1,2}", code) or max(map(int, code.split("/"))) > 28:
                raise ValueError("write three numbers from 0 to 28, such as 17/15/12")
        return code

    @model_validator(mode="after")
    def _points_as_locations(self) -> Self:
        if self.curve is None:
            return self
        if given := sorted(self.model_fields_set & {"min", "max", "nominal", "tolerance", "locations", "at"}):
            raise ValueError(f"`{given[0]}` does not fit with `curve`, whose points have the limits")
        if self.curve.over in self.conditions:
            raise ValueError(f"`{self.curve.over}` is the curve's `over` column, so it cannot be in `conditions` too")
        points = {self.curve.name_of(point): point for point in sorted(self.curve.points, key=lambda point: point.at)}
        limits = (LocationLimits(location=name, min=point.min, max=point.max) for name, point in points.items())
        self._derive(locations=tuple(points), at=tuple(limits))
        return self

    @model_validator(mode="after")
    def _check_keys_fit_together(self) -> Self:
        ranges: tuple[Range, ...] = (self, *self.at)
        if any(entry.nominal is not None and not entry.limited for entry in ranges):
            raise ValueError("`nominal` alone is not a limit; add `tolerance`")
        if self.min_cpk is not None and not (self.limited or self.at):
            raise ValueError("`min_cpk` needs a number with limits")
        kinds = [key for key in ("unit", "equals", "one_of", "iso4406") if getattr(self, key)]
        if len(kinds) > 1:
            raise ValueError(f"`{kinds[0]}` does not fit with `{kinds[1]}`; keep one")
        if self.unit is None and (self.limited or self.at or self.guard_band is not None):
            raise ValueError('limits need a `unit`; for a plain number write unit = "count"')
        if not kinds and self.per != Per.LOT:
            raise ValueError("nothing in it could fail; give `unit` and limits, `equals`, `one_of` or `iso4406`")
        if self.unit is None and any(condition.scaled_to for condition in self.conditions.values()):
            raise ValueError("only a number with a `unit` can be scaled by `nominal`")
        if (self.per == Per.SAMPLE) != (self.sampling is not None):
            raise ValueError('per = "sample" and `sampling` go together, such as sampling = { aql = 1.0 }')
        if self.scale == "log" and any(limit is not None and limit <= 0 for limit in (self.min, self.max)):
            raise ValueError('`scale` = "log" needs limits above zero')
        return self

    @property
    def kind(self) -> Literal["number", "word", "iso4406"]:
        if self.unit:
            return "number"
        if self.iso4406:
            return "iso4406"
        return "word"

    def limits_at(self, location: str | None) -> Range:
        """The first entry of `at` that matches the location, or else the characteristic's own limits."""
        if location:
            for entry in self.at:
                if fnmatchcase(location.casefold(), entry.location.casefold()):
                    return entry
        return self

    def requirement(self, location: str | None = None) -> str:
        """The limit as it is printed: "16 to 24 kPa", "yes", "≤ 17/15/12"."""
        if self.kind == "iso4406":
            return f"≤ {self.iso4406}"
        if self.kind == "word":
            return self.equals or " or ".join(self.one_of) or "declared"
        if location is None and self.at:
            spans = [f"{entry.span(self.unit)} at {entry.location}" for entry in self.at]
            if self.limited:
                spans.append(f"else {self.span(self.unit)}")
            return "; ".join(spans)
        return self.limits_at(location).span(self.unit)


class BurninLimits(Model):
    max_mk_per_w: Annotated[float, Field(gt=0)] | None = None
    """A GPU above this resistance is flagged, and a lot whose median is above it is held."""
    settle_s: Annotated[float, Field(ge=0)] = 600
    min_power_w: Annotated[float, Field(gt=0)] = 300
    min_samples: Annotated[int, Field(ge=1)] = 30
    z_limit: Annotated[float, Field(gt=0)] = 3.5
    min_effect_k: Annotated[float, Field(ge=0)] = 1
    """The smallest shift of a group of GPUs, in kelvin, that is reported as a finding."""


class _Column(NamedTuple):
    """A column of the records that a spec reads."""

    name: str
    unit: str | None
    aliases: tuple[str, ...]


class Spec(Model):
    """What the buyer requires of one revision of one part."""

    part: Name
    revision: Name
    title: str | None = None
    illustrative: bool = False
    """The limits are examples, and every scorecard says so."""
    effective_from: dt.date | None = Field(default=None, strict=True)
    """From this day, records sent ahead of a receipt are judged by this revision."""
    accept_number: Annotated[int, Field(ge=0)] = 0
    """How many shipped units may fail before the lot is rejected."""
    first_article: bool = False
    """No lot of this revision is usable until a lot of the same supplier has been approved."""
    characteristics: Annotated[dict[Name, Characteristic], Field(min_length=1)]
    burnin: BurninLimits = BurninLimits()

    @field_validator("effective_from", mode="before")
    @classmethod
    def _accept_quoted_date(cls, day: object) -> object:
        if isinstance(day, str):
            return dt.date.fromisoformat(day)
        return day

    @model_validator(mode="after")
    def _distinct_headers(self) -> Self:
        self.headers()
        return self

    def headers(self) -> dict[str, str]:
        """Maps each header that the spec accepts, as a `header_key`, to the name of its column."""
        by_name: dict[str, str] = {}
        for column in self._columns():
            for header in (column.name, *column.aliases):
                other = by_name.setdefault(header_key(header), column.name)
                if other != column.name:
                    raise ValueError(f"{header!r} names both `{other}` and `{column.name}`")
        by_label = {header_key(c.label): name for name, c in self.characteristics.items() if c.label}
        return by_label | by_name

    def units(self) -> dict[str, set[str]]:
        """Maps each column that the spec reads to the units that it is compared in. A column of words has none."""
        wanted: dict[str, set[str]] = {}
        for column in self._columns():
            units = wanted.setdefault(column.name, set())
            if column.unit:
                units.add(column.unit)
        return wanted

    def _columns(self) -> Iterator[_Column]:
        for name, characteristic in self.characteristics.items():
            yield _Column(name, characteristic.unit, characteristic.aliases)
            for column, condition in characteristic.conditions.items():
                yield _Column(column, condition.unit, condition.aliases)
            if curve := characteristic.curve:
                yield _Column(curve.over, curve.unit, curve.aliases)
            if characteristic.iso4406:
                for column in PARTICLE_COLUMNS:
                    yield _Column(column, "1/mL", ())

    def label(self, name: str) -> str:
        """The name to print for a characteristic."""
        known = self.characteristics.get(name)
        return (known and known.label) or name.replace("_", " ")
