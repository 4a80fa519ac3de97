"""An inlet file that has the readings of many sensors, one per row."""

from __future__ import annotations

import re

import polars as pl

from portal.model.config.run import RunOptions
from portal.read.separator import find_separator
from portal.read.telemetry.coolant import supply_sensors
from portal.read.telemetry.headers import Role
from portal.read.telemetry.pieces import Piece, piece_of_frame

IPMI_READING = re.compile(rb'\d[ "|,;\t]+degrees [CF]\b')

_IPMI_TIME = r"^\s*\[?(\d{10}(?:\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d[\d:.]*(?:Z|[+-][\d:]+)?)\]?[\s|,;]*"


def inlet_piece(readings: pl.DataFrame, options: RunOptions, unit: str | None = None) -> Piece:
    """`readings` has `sensor` and `reading`, and may have a time and the names of hosts or racks."""
    chosen = options.column.get("inlet_c")
    if fahrenheit := options.column.get("inlet_f"):
        chosen = fahrenheit
        unit = "°F"
    sensors = readings["sensor"].drop_nulls().unique(maintain_order=True).to_list()
    supply = readings.filter(pl.col("sensor").is_in(supply_sensors(sensors, chosen)))
    return piece_of_frame(supply.drop("sensor").rename({"reading": "inlet_c"}), Role.INLET, options, unit)


def ipmi_readings(text: str) -> pl.DataFrame:
    """The temperatures that `ipmitool sdr` or `ipmitool sensor` printed. Each has its time before or above it."""
    separator = re.escape(find_separator(text))
    number = r"[\d.]+" if separator == "," else r"[\d.,]+"
    line = pl.col("line").str.replace_all('"', "", literal=True)
    without_time = line.str.replace(_IPMI_TIME, "")
    pattern = rf"{separator} *(-?{number}(?:[eE][+-]?\d+)?)(?: |{separator})+degrees ([CF])\b"
    reading = without_time.str.extract_groups(pattern)
    readings = pl.DataFrame({"line": text.splitlines()}).select(
        timestamp=line.str.extract(_IPMI_TIME).forward_fill(),
        sensor=without_time.str.extract(r"^([^|,;\t]+)").str.strip_chars(),
        reading=pl.format("{} °{}", reading.struct[0], reading.struct[1]),
    )
    return readings.drop_nulls("reading")
