"""The result of `portal burnin` on the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

import polars as pl

from portal.cli.printing.terminal import print_table, say, with_decimals
from portal.model.findings import Measure
from portal.model.gpu_summary import Summary, median_in_words
from portal.model.text.numbers import counted
from portal.verdict.tally import burnin_by_lot

SHOWN = 30


def print_burnin(gpus: pl.DataFrame, findings: pl.DataFrame) -> None:
    if gpus.height <= SHOWN:
        _print_gpus(gpus, None)
    else:
        noted = gpus.filter(gpus["flagged"] | gpus["note"].is_not_null())
        worst = noted.sort("flagged", "z_adjusted", descending=True, nulls_last=True, maintain_order=True)
        _print_gpus(worst.head(SHOWN), "Flagged or noted, of all GPUs")
        _say_more(noted.height, "more")
    if gpus["plate_lot"].count():
        _print_lots(gpus)
    for owner, summary, next_action in findings.head(SHOWN).select("owner", "summary", "next_action").iter_rows():
        say(textwrap.fill(f"{owner}: {summary}", 110, subsequent_indent="    "))
        say(textwrap.fill(f"Next: {next_action}", 110, initial_indent="  ", subsequent_indent="    ") + "\n")
    _say_more(findings.height, "more findings")


def _say_more(count: int, what: str) -> None:
    if count > SHOWN:
        say(f"{count - SHOWN:,} {what} are in the JSON document.\n")


def print_total(gpus: pl.DataFrame, fleet: Summary) -> None:

    total = f"{fleet.measured:,} of {counted(gpus.height, 'GPU')} measured"
    if fleet.median_mk_per_w is not None:
        median = "median slope" if fleet.measure is Measure.SLOPE else "median"
        total += f", {median} {fleet.median_mk_per_w:.1f} mK/W"
    say(f"{total}; {gpus['flagged'].sum():,} flagged.")


def _print_gpus(gpus: pl.DataFrame, title: str | None) -> None:
    if gpus.is_empty():
        return
    notes = {note: number for number, note in enumerate(gpus["note"].drop_nulls().unique(maintain_order=True), 1)}
    columns: dict[str, Iterable[object]] = {
        "Host": gpus["host"],
        ">Slot": gpus["slot"],
        "GPU": gpus["gpu"],
        "Lot": gpus["plate_lot"],
        "Plate": gpus["plate_serial"],
        ">Samples": gpus["samples"],
        ">°C": with_decimals(gpus["temp_c"], 1),
        ">W": with_decimals(gpus["power_w"], 0),
        ">R, mK/W": with_decimals(gpus["r_mk_per_w"], 1),
        ">Slope, mK/W": with_decimals(gpus["r_step_mk_per_w"], 1),
        ">Offset, K": with_decimals(gpus["offset_k"], 1),
        ">Memory R": with_decimals(gpus["r_mem_mk_per_w"], 1),
        ">z": with_decimals(gpus["z_adjusted"].fill_null(gpus["z"]), 1),
        "Flag": ["flagged" if flagged else "" for flagged in gpus["flagged"]],
        ">Note": [notes.get(note, "") for note in gpus["note"]],
    }
    filled = {header: cells for header, cells in columns.items() if any(cell not in (None, "") for cell in cells)}
    print_table(list(filled), zip(*filled.values(), strict=True), title)
    for note, number in notes.items():
        say(f"{number:>2}  {note}")
    if notes:
        say()


def _print_lots(gpus: pl.DataFrame) -> None:

    lots = burnin_by_lot(gpus).sort("burnin_flagged", descending=True, maintain_order=True)
    shown = lots.head(SHOWN)
    names = (" ".join(filter(None, lot)) for lot in shown.select("supplier", "lot").rows())
    medians = (median_in_words(*lot) for lot in shown.select("burnin_median_mk_per_w", "burnin_measure").rows())
    figures = (shown["burnin_measured"], medians, shown["burnin_flagged"])
    print_table(("Lot", ">Measured", ">Median mK/W", ">Flagged"), zip(names, *figures, strict=True))
    _say_more(lots.height, "more lots")
