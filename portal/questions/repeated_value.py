"""Finds one value that was filled down a column, and tells it from a coarse gauge that repeats itself."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl
from polars import col

from portal.model.questions import REPEATED_VALUE, Question
from portal.model.rows import Origin, lot_key, rows_of
from portal.model.tables import LOT, ROW
from portal.process.records import PRODUCT, JudgedRecords
from portal.process.series import IS_EXACT
from portal.questions.gauges import TOLERANCE, relative_step, significant_digits
from portal.stats.patterns import run_chance

FALSE_ALARM_RATE = 0.001  # per honest lot, over all its characteristics
MIN_RUN = 4
MIN_DOMINANT_RUN = 6  # for a run that fills half of its column or more
MIN_FORM_ERROR_RUN = 20
MAX_FINE_STEP = 1 / 50  # as a share of the tolerance: a gauge this fine sees any real process vary
MAX_USUAL_REPEATS = 1 / 3  # a gauge that repeats more often than this may well do so for a whole lot

_SERIES = ["lot_order", "characteristic", "location"]


class _Run(Origin):
    """The longest run of one value in a series. A "repeat" is a value that equals the one before it."""

    characteristic: str
    location: str | None
    serial: list[str]
    text: str
    value: float
    length: int
    min: float | None
    max: float | None
    tolerance: float | None

    # The series that it is part of
    n: int
    repeats: int
    occurrences: int  # of the run's value
    lowest: float
    highest: float
    lot_readings: int  # of all characteristics

    # The same characteristic in the supplier's other lots, and in all its lots
    other_pairs: int
    other_repeats: int
    lowest_ever: float
    highest_ever: float


def repeated_values(records: JudgedRecords) -> Iterator[Question]:
    if not _has_a_run(records.numbers):
        return
    asked = set()
    for run in rows_of(_longest_runs(records.numbers), _Run):
        key = lot_key(run), run["characteristic"]
        if key not in asked and _is_filled_down(run):
            asked.add(key)
            yield _question(records, run)


def _question(records: JudgedRecords, run: _Run) -> Question:
    units = f"{run['length']:,} units in a row"
    if run["length"] == run["n"]:
        units = f"all {run['n']:,} units"
    label = records.label(run, run["characteristic"], run["location"])
    message = (
        f"The records give {label} as exactly “{run['text']}” for {units}, from {run['serial'][0]} to "
        f"{run['serial'][-1]}. Was each of them measured, and is the gauge's own output available?"
    )
    return REPEATED_VALUE(run, message, run["serial"], characteristic=run["characteristic"])


def _has_a_run(numbers: pl.DataFrame) -> bool:
    """Most records have none, which is quick to see."""
    texts = numbers.select(series=pl.struct(_SERIES).hash(), text=col("text").hash())
    runs = texts.sort("series", maintain_order=True).hash_rows().rle()
    return (runs.struct["len"] >= MIN_RUN).any()


def _longest_runs(numbers: pl.DataFrame) -> pl.DataFrame:
    all_lots = [*PRODUCT, "characteristic", "location"]
    rows = (
        numbers.select(*LOT, "part", *_SERIES, *ROW, "serial", "text", "value", "bound", "min", "max")
        .with_columns(series=pl.struct(_SERIES).hash())
        .sort("series", maintain_order=True)
        .with_columns(repeat=(col("series") == col("series").shift()) & (col("text") == col("text").shift()))
        .with_columns(run=(~col("repeat").fill_null(False)).cum_sum())
    )
    counts = (
        rows.group_by("series", *all_lots)
        .agg(n=pl.len(), repeats=col("repeat").sum(), lowest=col("value").min(), highest=col("value").max())
        .with_columns(
            other_pairs=(col("n") - 1).sum().over(all_lots) - (col("n") - 1),
            other_repeats=col("repeats").sum().over(all_lots) - col("repeats"),
            lowest_ever=col("lowest").min().over(all_lots),
            highest_ever=col("highest").max().over(all_lots),
        )
        .drop(all_lots)
    )
    runs = (
        rows.with_columns(length=pl.len().over("run"))
        .filter(col("length") >= MIN_RUN, IS_EXACT, col("value") != 0)
        .filter(col("run") == col("run").get(col("length").arg_max()).over("series"))
        .group_by("series")
        .agg(
            col(*LOT, *_SERIES, *ROW, "text", "value", "length", "min", "max").first(),
            "serial",
            tolerance=TOLERANCE.first(),
        )
    )
    occurrences = rows.join(runs, on=["series", "text"], how="semi").group_by("series").len("occurrences")
    readings = numbers.group_by("lot_order").len("lot_readings")
    return runs.join(counts, on="series").join(occurrences, on="series").join(readings, on="lot_order").sort(_SERIES)


def _is_filled_down(run: _Run) -> bool:
    length = run["length"]
    values_outside_run = run["n"] - length
    repeats_outside_run = run["repeats"] - (length - 1)
    same_value_outside_run = run["occurrences"] - length
    if same_value_outside_run and run["value"] in (run["lowest"], run["highest"]):
        return False  # the end of the gauge's range
    if values_outside_run and _is_unlikely(run, max(repeats_outside_run, same_value_outside_run), values_outside_run):
        return True
    if length < MIN_DOMINANT_RUN or values_outside_run > length or repeats_outside_run or same_value_outside_run:
        return False
    # Too little of the lot is left to show how the gauge behaves, so look at its digits and at the other lots.
    if _is_from_fine_gauge(run):
        return True
    within_range = run["lowest_ever"] < run["value"] < run["highest_ever"]
    rarely_repeats = run["other_repeats"] < MAX_USUAL_REPEATS * run["other_pairs"]
    return within_range and rarely_repeats and _is_unlikely(run, run["other_repeats"], run["other_pairs"])


def _is_unlikely(run: _Run, repeats: int, pairs: int) -> bool:
    """Whether the run is too long for a gauge that repeats itself in `repeats` of `pairs` neighbours."""
    return run["lot_readings"] * run_chance(run["length"], repeats, pairs) < FALSE_ALARM_RATE


def _is_from_fine_gauge(run: _Run) -> bool:
    """Detector floors, set points and coarse gauges give round numbers, in the file's unit or in the spec's."""
    value = run["value"]
    digits = [significant_digits(run["text"]), significant_digits(f"{value:.4e}")]
    if min(map(len, digits)) < 2 or not run["tolerance"]:
        return False
    step = max(map(relative_step, digits)) * abs(value)
    # A form error, such as flatness, has only a maximum, lies well under it, and scatters by over a tenth of its size.
    is_form_error = run["min"] is None and run["max"] is not None and 10 * step <= value <= 0.8 * run["max"]
    if is_form_error and run["length"] >= MIN_FORM_ERROR_RUN:
        return True
    is_whole_number = float(f"{value:.5g}").is_integer()
    return step <= MAX_FINE_STEP * run["tolerance"] and not is_whole_number
