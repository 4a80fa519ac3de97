"""Which of a machine's sensors measures the coolant that enters the plates."""

from __future__ import annotations

import re
from collections.abc import Collection

from portal.model.problems import Refused
from portal.model.text.name_keys import header_key
from portal.model.text.numbers import listed
from portal.read.codes import COLUMN_MISSING

_SUPPLY, _INLET = range(2)

_EQUIPMENT = re.compile(r"/(?:CDUs|Chassis|CoolingLoops|HeatExchangers)/([^/#\s]+)")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_LIQUID = re.compile(r"coolant|liquid|water|fluid|glycol|manifold|secondary|cdu|tcs|supplytemperaturecelsius")
# Another side of the loop, another medium, or another quantity.
_SOMETHING_ELSE = re.compile(
    r"primary|facility|fws|chilled|return|outlet|power|psu|ambient|control|setpoint|delta|pressure|flow|valve|"
    r"threshold|limit|leak|dew|level|state|status|conductivity"
)
_SOMETHING_ELSE_WORDS = {"air", "ps", "out", "min", "max", "sp", "kpa", "psi", "bar", "lpm", "gpm", "ph"}


def supply_rank(sensor: str) -> int | None:
    """For a sensor's name or Redfish path: 0 if it is the coolant's supply, 1 if it is its inlet, else None."""
    own_name = _EQUIPMENT.split(sensor)[-1]
    key = header_key(own_name)
    words = {word.lower() for word in _WORD.findall(own_name)}
    on_cdu = re.search(r"cdu|secondary|heatexchanger", header_key(sensor))
    if _SOMETHING_ELSE.search(key) or words & _SOMETHING_ELSE_WORDS:
        return None
    if "supply" in key and (on_cdu or _LIQUID.search(key)):
        return _SUPPLY
    # What enters a CDU is the hot return from the plates.
    if ("inlet" in key or "in" in words) and _LIQUID.search(key) and not on_cdu:
        return _INLET
    return None


def equipment_of(sensor: str) -> str | None:
    """The CDU or chassis in a Redfish path."""
    found = _EQUIPMENT.search(sensor)
    return found[1] if found else None


def supply_sensors(sensors: Collection[str], chosen: str | None) -> list[str]:
    """Those that `--column inlet_c=NAME` chose, else the best by their names. Raises Refused if there is none."""
    found = _chosen(sensors, chosen) if chosen else _best(sensors)
    if found:
        return found
    seen = listed(sorted({_short_name(sensor) for sensor in sensors if sensor.strip()}))
    only = f", only {seen}" if seen else ""
    message = (
        f"The file has no temperature of the coolant's supply{only}. Log it (in Redfish, the secondary side's "
        "SupplyTemperatureCelsius), or name the sensor with --column inlet_c=NAME."
    )
    raise Refused(COLUMN_MISSING(message, column="inlet_c"))


def _chosen(sensors: Collection[str], chosen: str) -> list[str]:
    key = header_key(chosen)
    exact = [sensor for sensor in sensors if key == header_key(_short_name(sensor))]
    return exact or [sensor for sensor in sensors if key in header_key(sensor)]


def _best(sensors: Collection[str]) -> list[str]:
    ranks = {sensor: supply_rank(sensor) for sensor in sensors}
    supplies = [sensor for sensor, rank in ranks.items() if rank == _SUPPLY]
    # A chassis that has a supply is a CDU, whatever it is called.
    cdus = {equipment_of(sensor) for sensor in supplies}
    inlets = [sensor for sensor, rank in ranks.items() if rank == _INLET and equipment_of(sensor) not in cdus]
    return supplies + inlets


def _short_name(sensor: str) -> str:
    if not sensor.startswith("/"):
        return sensor.rpartition(": ")[2].strip()  # without the name of its metric
    path = sensor.split()[0].removesuffix("/Reading").rstrip("#")
    return path.rpartition("/")[2]
