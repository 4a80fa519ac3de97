"""What the header of a column, or the name of a metric, means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from enum import IntEnum, StrEnum
from functools import cache
from typing import NamedTuple

from portal.model.text.name_keys import header_key
from portal.read.telemetry.coolant import supply_rank
from portal.read.telemetry.samples import THROTTLE_COUNTER, THROTTLE_FLAG


class Role(StrEnum):
    """What a file is read for."""

    LOG = "log"
    INLET = "inlet"


class Match(IntEnum):
    """How certain it is that a header means a quantity, the most certain first."""

    CHOSEN = 0  # with --column
    EXACT = 1  # the portal's or a tool's own name: such columns fill each other's blanks
    DESCRIBED = 2  # its words describe the coolant's supply
    LOOSE = 3


class Meaning(NamedTuple):
    name: str
    match: Match
    order: int = 0
    unit: str | None = None


UUID = re.compile(r"(?i)(GPU-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
GPU_NAMES = {"gpu", "gpu_uuid", "gpu_serial", "gpu_index", "slot", "plate_serial"}
RESISTANCES = ("r_mk_per_w", "r_step_mk_per_w")
THROTTLE_REASONS = THROTTLE_FLAG + "reasons"  # a bit mask
UNITS = {
    **dict.fromkeys(("gpu_temp_c", "mem_temp_c", "inlet_c"), "°C"),
    **dict.fromkeys((*RESISTANCES, "r_mem_mk_per_w"), "mK/W"),
    "power_w": "W",
    "t": "s",
}

# The portal's name = (the tools' own names; looser names), the best first. Case and punctuation do not matter.
_PLACE_AND_TIME = {
    "timestamp": ("", "time_stamp datetime time ts"),
    "date": ("", ""),
    "host": ("hostname", "node node_name server"),
    "rack": ("", "rack_id rack_name"),
    "loop": ("", "cdu"),
}
_LOG_HEADERS = {
    **_PLACE_AND_TIME,
    "t": ("", ""),
    "slot": ("", "gpu_slot"),
    "gpu_uuid": ("uuid DCGM_FI_DEV_UUID DCGM_FI_DEV_GPU_UUID unique_id", ""),
    "gpu_serial": ("serial DCGM_FI_DEV_SERIAL DCGM_FI_DEV_BOARD_SERIAL SRNUM", "gpu_serial_number gpu_sn"),
    "gpu_index": ("index", "idx"),
    "gpu": ("", "gpu_id entity"),
    "gpu_bus": ("pci.bus_id gpu_bus_id DCGM_FI_DEV_PCI_BUS_ID PCBID", ""),
    "gpu_model": ("gpu_name modelName DCGM_FI_DEV_NAME DCGM_FI_DEV_GPU_NAME DVNAM card_series", "name"),
    "device": ("", "card dev gpu_no gpu_number minor_number"),
    "supplier": ("", ""),
    "plate_lot": ("", "cold_plate_lot"),
    "plate_serial": ("", "plate_sn cold_plate_serial"),
    "gpu_temp_c": (
        "temperature.gpu DCGM_FI_DEV_GPU_TEMP DCGM_FI_DEV_GPU_TEMP_CELSIUS TMPTR gtemp "
        "hotspot hotspot_temperature temperature_sensor_junction",
        "gpu_temp gpu_temperature core_temp temp_c",
    ),
    "mem_temp_c": (
        "temperature.memory DCGM_FI_DEV_MEMORY_TEMP DCGM_FI_DEV_MEMORY_TEMP_CELSIUS MMTMP mtemp "
        "memory_temperature temperature_sensor_memory",
        "mem_temp memory_temp",
    ),
    "power_w": (
        "power.draw power.draw.average power.draw.instant DCGM_FI_DEV_POWER_USAGE DCGM_FI_DEV_BOARD_POWER_WATTS "
        "DCGM_FI_DEV_POWER_USAGE_INSTANT DCGM_FI_DEV_BOARD_POWER_RAW_WATTS POWINST socket_power "
        "current_socket_graphics_package_power average_graphics_package_power",
        "gpu_power power_usage power pwr",
    ),
    # A server's own `inlet_temp` is its air, so in a log a header must say coolant, or be chosen with --column.
    "inlet_c": ("inlet", ""),
    THROTTLE_REASONS: (
        "throttle clocks_event_reasons.active clocks_throttle_reasons.active DCGM_FI_DEV_CLOCKS_EVENT_REASONS "
        "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS DVCCTR current_clocks_event_reasons current_clock_throttle_reasons "
        "clocks_event_reasons clocks_throttle_reasons throttle_reasons",
        "",
    ),
    THROTTLE_FLAG + "throttled": ("throttled", ""),
    "r_mk_per_w": ("", "r resistance thermal_resistance"),
    "r_step_mk_per_w": ("", "r_step"),
    "r_mem_mk_per_w": ("", "r_mem"),
    "offset_k": ("", ""),
    "samples": ("", ""),
}
_INLET_HEADERS = {
    **_PLACE_AND_TIME,
    "inlet_c": ("inlet", "inlet_temp inlet_temperature supply_temp supply_temperature"),
    # One reading per row, of the sensor that the row names.
    "sensor": ("", "sensor_name name metric"),
    "reading": ("", "temp temperature value"),
}
_HEADERS = {Role.LOG: _LOG_HEADERS, Role.INLET: _INLET_HEADERS}

_UNIT_IN_HEADER = re.compile(
    r"(.+?)\s*[\[(]([^\[\]()]+)[\])]|(.+?)[ _]+((?:°|deg_?)?[cf]|celsius|fahrenheit|[mk]?w|watts|m?k[_ ]per[_ ]w)",
    re.IGNORECASE,
)
_UNIT_SPELLINGS = {
    **dict.fromkeys(("c", "celsius"), "°C"),
    **dict.fromkeys(("f", "fahrenheit"), "°F"),
    **dict.fromkeys(("w", "watts"), "W"),
    **dict.fromkeys(("mkperw", "mkw"), "mK/W"),
    **dict.fromkeys(("kperw", "cw"), "K/W"),
    "mw": "mW",
    "kw": "kW",
}

# The tools spell thermal throttling in too many ways to list, and add more with each release.
_THERMAL_THROTTLE = re.compile(r"tviol|therm.*(slowdown|throttl|viol|accumulated)|(slowdown|throttl).*therm")
_THRESHOLD = re.compile(r"temp|limit|threshold|supported")
_COUNTER = re.compile(r"count|accumulated|duration|time|total|slowdown[nu]s|seconds|thermalviolation$")
_TIME_UNITS = {"ns", "us", "µs", "ms", "s"}


def meaning_of(header: str, role: Role, chosen: Mapping[str, str]) -> Meaning | None:
    """`chosen` holds what --column says: the portal's name of a column = its header."""
    stem, unit = split_unit(header)
    keys = [header_key(header) or header, header_key(stem)]
    for name, wanted in chosen.items():
        if (header_key(wanted) or wanted) in keys and (meaning := _chosen(name, role, unit)):
            return meaning
    for key in keys:
        # nvidia_gpu_exporter puts this before the names of nvidia-smi's fields.
        if meaning := _by_key(role).get(key.removeprefix("nvidiasmi")):
            return _with_unit(meaning, unit, role)
    if (rank := supply_rank(header)) is not None:
        return Meaning("inlet_c", Match.DESCRIBED, rank, unit)
    if role is Role.LOG:
        return _thermal_throttle(header_key(stem), unit)
    return None


def _chosen(name: str, role: Role, unit: str | None) -> Meaning | None:
    if name == "inlet_f":
        return Meaning("inlet_c", Match.CHOSEN, unit="°F")
    if name == "throttle":
        name = THROTTLE_REASONS
    if name in _HEADERS[role]:
        return Meaning(name, Match.CHOSEN, unit=unit)
    return None


@cache
def _by_key(role: Role) -> dict[str, Meaning]:
    meanings = {}
    for name, (exact, loose) in _HEADERS[role].items():
        for match, headers in ((Match.EXACT, [name, *exact.split()]), (Match.LOOSE, loose.split())):
            for order, header in enumerate(headers):
                meanings[header_key(header)] = Meaning(name, match, order)
    return meanings


def _with_unit(meaning: Meaning, unit: str | None, role: Role) -> Meaning | None:
    if meaning.name == "timestamp" and unit == "s" and role is Role.LOG:  # a stopwatch
        return Meaning("t", Match.LOOSE, unit=unit)
    if meaning.name in ("gpu", "timestamp", "host") and unit and unit.upper() != "UTC":  # "gpu [%]" is a load
        return None
    return meaning._replace(unit=unit)


def _thermal_throttle(key: str, unit: str | None) -> Meaning | None:
    if not _THERMAL_THROTTLE.search(key) or _THRESHOLD.search(key):
        return None
    if _COUNTER.search(key) or unit in _TIME_UNITS:
        return Meaning(THROTTLE_COUNTER + key, Match.EXACT)
    return Meaning(THROTTLE_FLAG + key, Match.EXACT)


def split_unit(header: str) -> tuple[str, str | None]:
    match = _UNIT_IN_HEADER.fullmatch(unicodedata.normalize("NFKC", header[:200]))
    if not match:
        return header, None
    return match[1] or match[3], unit_of(match[2] or match[4])


def unit_of(written: str) -> str:
    key = header_key(re.sub("^[ºo](?=[CF]$)", "", written.strip())).removeprefix("degrees").removeprefix("deg")
    if key == "kw" and "/" in written:
        return "K/W"
    return _UNIT_SPELLINGS.get(key, written.strip())
