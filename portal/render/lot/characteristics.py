"""The scorecard's table "Against the spec": each characteristic's readings against its limits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from polars import col

from portal.model.config.spec import Characteristic, Range
from portal.model.reasons import cpk_subject
from portal.model.rows import rows_of
from portal.model.statuses import Per, RecordSource, Status, Verdict
from portal.model.text.numbers import counted, figure, listed
from portal.render.kit.charts import Chart
from portal.render.kit.digits import paddings
from portal.render.lot import charts
from portal.render.lot.curves import curve_chart
from portal.render.lot.readings import TEXT_COLUMNS, WORST_FIRST, Readings, ReadingValue
from portal.render.lot.view import Sample

_RESULTS_WORST_FIRST: tuple[str, ...] = (Status.FAIL, Status.INCOMPLETE, Verdict.HOLD, Status.PASS)
_MAX_VALUES_IN_WORDS = 3
_MAX_PICTURES = 6  # of one characteristic whose limits depend on the location


@dataclass
class Figure:
    """The lowest, median or highest reading."""

    text: str
    serial: str | None
    fails: bool
    padding: str = ""
    """After the text, to line up the decimal points of a column."""


@dataclass
class Spread:
    """The readings of one characteristic that share their limits."""

    required: str
    where: str | None = None
    chart: Chart | None = None
    words: str | None = None
    """In place of a chart."""
    words_fail: bool = False
    figures: tuple[Figure, ...] = ()
    """Lowest, median and highest; or the only reading."""


@dataclass(frozen=True)
class Line:
    """One characteristic against its requirement."""

    name: str
    label: str
    terms: str
    status: str
    remark: str
    spreads: list[Spread]


@dataclass(frozen=True)
class CharacteristicTable:
    readings: Readings

    @cached_property
    def lines(self) -> list[Line]:
        """Worst first, else in the spec's order."""
        lines = [self._line(name, characteristic) for name, characteristic in self.readings.characteristics.items()]
        spreads = [spread for line in lines for spread in line.spreads]
        _align_figures([spread for spread in spreads if len(spread.figures) > 1])
        return sorted(lines, key=lambda line: _RESULTS_WORST_FIRST.index(line.status))

    @cached_property
    def curves(self) -> list[tuple[str, Chart]]:
        """The label and chart of each curve that has readings."""
        curves = []
        for name, characteristic in self.readings.characteristics.items():
            if characteristic.curve and self._judged[name].height:
                chart = curve_chart(self.readings, name, characteristic.curve)
                curves.append((self.readings.view.label(name), chart))
        return curves

    @property
    def longest_figure(self) -> int:
        figures = (each for line in self.lines for spread in line.spreads for each in spread.figures)
        return max((len(each.text + each.padding) for each in figures), default=0)

    @property
    def has_retests(self) -> bool:
        return bool((self.readings.deciding["source"] == RecordSource.BUYER).any())

    @property
    def has_bounds(self) -> bool:
        return any(readings["bound"].count() for readings in self._judged.values())

    @cached_property
    def _judged(self) -> dict[str, pl.DataFrame]:
        """By characteristic."""
        judged = self.readings.judged.select(*TEXT_COLUMNS, "source", "location")
        parts = judged.partition_by("characteristic", as_dict=True)
        return {name: parts.get((name,), judged.clear()) for name in self.readings.characteristics}

    def _line(self, name: str, characteristic: Characteristic) -> Line:
        view = self.readings.view
        status, remark = self._result(name, characteristic)
        has_low_cpk = cpk_subject(name) in view.low_cpk
        if has_low_cpk and status == Status.PASS:
            status = Verdict.HOLD
            remark = "Cpk too low"
        elif has_low_cpk:
            remark += "; Cpk too low"
        terms = _terms(characteristic, view.samples.get(name))
        return Line(name, view.label(name), terms, status, remark, list(self._spreads(name, characteristic)))

    def _result(self, name: str, characteristic: Characteristic) -> tuple[str, str]:
        """The status, and the remark under it."""
        view = self.readings.view
        checks = view.checks.filter(characteristic=name)
        statuses = Counter(checks["status"].to_list())
        failed = statuses[Status.FAIL]
        marginal = statuses[Status.PASS]  # the view has only the passes that are marginal
        if characteristic.per == Per.SAMPLE:
            plan = view.samples[name]
            remark = f"{plan['tested']:,} tested, {plan['failed']:,} failed"
            if failed and characteristic.critical:
                return Status.FAIL, remark
            return plan["status"], remark
        if characteristic.per == Per.LOT:
            remark = "marginal" if marginal else ""
            if failed:
                return Status.FAIL, remark
            if statuses[Status.INCOMPLETE]:
                return Status.INCOMPLETE, remark
            return Status.PASS, remark
        lacking = checks.filter(status=Status.INCOMPLETE)["serial"].count() + view.lot["missing"]
        total = view.recorded + view.lot["missing"]
        counts = (
            (failed, f"of {total:,}"),
            (lacking, "incomplete" if failed else f"of {total:,}"),
            (marginal, "marginal"),
        )
        remark = ", ".join(f"{count:,} {words}" for count, words in counts if count)
        if failed:
            return Status.FAIL, remark
        if lacking or not total or statuses[Status.INCOMPLETE]:
            return Status.INCOMPLETE, remark
        if not remark and total > 1:
            remark = f"all {total:,}"
        return Status.PASS, remark

    def _spreads(self, name: str, characteristic: Characteristic) -> Iterator[Spread]:
        readings = self._judged[name]
        if readings.is_empty() or characteristic.kind != "number":
            words = readings.sort(WORST_FIRST, "word")["word"].drop_nulls().unique(maintain_order=True).to_list()
            fails = Status.FAIL in readings["status"]
            yield Spread(characteristic.requirement(), words=listed(words, 4), words_fail=fails)
            return
        if characteristic.curve:
            points = {location: order for order, location in enumerate(characteristic.locations)}
            readings = readings.sort(col("location").replace_strict(points, default=len(points)), maintain_order=True)
        elif characteristic.at:
            readings = readings.sort(WORST_FIRST, "location", maintain_order=True)
        groups = readings.partition_by("min", "max")
        shown = groups if characteristic.curve else groups[:_MAX_PICTURES]
        for group in shown:
            yield self._spread(name, characteristic, group)
        if len(groups) > len(shown):
            yield Spread(counted(len(groups) - len(shown), "other limit"), words="in the workbook")

    def _spread(self, name: str, characteristic: Characteristic, readings: pl.DataFrame) -> Spread:
        low, high = readings.select("min", "max").row(0)
        spread = Spread(Range(min=low, max=high).span(characteristic.unit), _locations_in_words(readings))
        if characteristic.unit == "count":
            spread.words = _values_in_words(readings["value"])
        if not spread.words:
            label = self.readings.view.label(name)
            description = f"{label}: {counted(readings.height, 'reading')} against {spread.required}"
            step = self.readings.digits[name].step
            spread.chart = charts.strip(description, readings, low, high, log=characteristic.scale == "log", step=step)
        spread.figures = tuple(
            Figure(self.readings.text(row) or "", row["serial"], fails=row["status"] == Status.FAIL)
            for row in _lowest_median_highest(readings)
        )
        return spread


def _lowest_median_highest(readings: pl.DataFrame) -> list[ReadingValue]:
    """Or the only reading. The buyer's gauge is another one, so its re-tests count only if they fail or stand alone."""
    is_factorys = col("source") == RecordSource.FACTORY
    ranked = readings.filter(is_factorys | (col("status") == Status.FAIL) | ~is_factorys.any()).sort("value", "serial")
    if ranked.height == 1:
        return rows_of(ranked, ReadingValue)
    positions = [0, (ranked.height - 1) // 2, ranked.height // 2, ranked.height - 1]
    lowest, below, median, highest = rows_of(ranked[positions], ReadingValue)
    has_bound = below["bound"] or median["bound"]
    if not has_bound and below["value"] is not None and median["value"] is not None:
        median["value"] = (below["value"] + median["value"]) / 2
        if below["status"] != Status.FAIL:
            median["status"] = below["status"]
    return [lowest, median, highest]


def _align_figures(spreads: list[Spread]) -> None:
    """Pads the lowest, median and highest figures, so that the decimal points of each column line up."""
    for column in zip(*(spread.figures for spread in spreads), strict=True):
        texts = [each.text for each in column]
        for each, padding in zip(column, paddings(texts), strict=True):
            each.padding = padding


def _locations_in_words(readings: pl.DataFrame) -> str | None:
    locations = readings["location"].drop_nulls().unique().sort().to_list()
    if len(locations) > 3:
        return counted(len(locations), "location")
    return listed(locations) or None


def _values_in_words(values: pl.Series) -> str | None:
    """A count that takes only a few values reads better in words than as bars."""
    counts = values.value_counts().sort("value").rows()
    if len(counts) > _MAX_VALUES_IN_WORDS:
        return None
    return ", ".join(f"{figure(value, 8)} ({counted(count, 'reading')})" for value, count in counts)


def _terms(characteristic: Characteristic, plan: Sample | None) -> str:
    """The small print under a characteristic's name."""
    terms = []
    if characteristic.clause:
        terms.append(f"clause {characteristic.clause}")
    if characteristic.critical:
        terms.append("critical")
    if characteristic.per == Per.LOT:
        terms.append("per lot")
    elif plan:
        terms.append(f"{plan['severity']} sample of {plan['sample_size']:,}, up to {plan['accept']:,} may fail")
    if characteristic.min_cpk:
        terms.append(f"Cpk ≥ {figure(characteristic.min_cpk)}")
    return " · ".join(terms)
