"""Coolant temperatures from Redfish: metric reports, coolant connectors, sensors and lists of temperatures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from portal.model.config.run import RunOptions
from portal.model.problems import Problem
from portal.read.telemetry.codes import INLET_UNTIMED
from portal.read.telemetry.coolant import equipment_of
from portal.read.telemetry.pieces import Piece
from portal.read.telemetry.sensors import inlet_piece


class _Reading(NamedTuple):
    sensor: str
    """Its path, and any other name that it has."""
    time: str | None
    value: object


def redfish_piece(documents: list[dict[str, Any]], options: RunOptions, problems: list[Problem]) -> Piece:
    found = [reading for document in documents for reading in _readings(document)]
    readings = pl.DataFrame(
        [(sensor, equipment_of(sensor), time, str(value)) for sensor, time, value in found],
        dict.fromkeys(("sensor", "equipment", "timestamp", "reading"), pl.String),
        orient="row",
    )
    if readings["timestamp"].is_null().all():
        message = "The inlet reading has no time, so it is used for the whole run. A metric report has times."
        problems.append(INLET_UNTIMED(message))
        readings = readings.drop("timestamp")
    return inlet_piece(readings, options)


def _readings(document: dict[str, Any]) -> Iterator[_Reading]:
    path = document.get("@odata.id")
    time = document.get("Timestamp") or document.get("ReadingTime")
    for value in document.get("MetricValues", ()):
        sensor = _name(value.get("MetricProperty"), value.get("MetricId"))
        yield _Reading(sensor, value.get("Timestamp") or time, value.get("MetricValue"))
    if supply := document.get("SupplyTemperatureCelsius"):
        sensor = _name(f"{path or '/'}#/SupplyTemperatureCelsius", supply.get("DataSourceUri"))
        yield _Reading(sensor, time, supply.get("Reading"))
    if "Reading" in document and document.get("ReadingType", "Temperature") == "Temperature":
        sensor = _name(path or document.get("Id"), document.get("Name"), document.get("PhysicalContext"))
        yield _Reading(sensor, time, document["Reading"])
    for member in document.get("Temperatures", ()):  # the older Thermal resource
        sensor = _name(member.get("@odata.id") or path, member.get("Name"), member.get("PhysicalContext"))
        yield _Reading(sensor, time, member.get("ReadingCelsius"))
    for member in document.get("TemperatureReadingsCelsius", ()):  # ThermalMetrics
        sensor = _name(member.get("DataSourceUri") or path, member.get("DeviceName"))
        yield _Reading(sensor, time, member.get("Reading"))


def _name(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)
