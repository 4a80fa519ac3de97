"""Which column of a log, an inlet file or a table of results is which."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from portal.model.config.run import RunOptions
from portal.model.problems import Refused
from portal.model.text.name_keys import header_key
from portal.model.text.numbers import listed
from portal.model.text.spelling import misspelling_of
from portal.read.codes import COLUMN_MISSING, COLUMN_REPEATED
from portal.read.telemetry.codes import LOG_INTERVAL_UNKNOWN
from portal.read.telemetry.headers import (
    GPU_NAMES,
    RESISTANCES,
    UNITS,
    UUID,
    Match,
    Meaning,
    Role,
    meaning_of,
    split_unit,
)
from portal.read.telemetry.names import Labels
from portal.read.telemetry.samples import THROTTLE_COUNTER, THROTTLE_FLAG, Names

AMD_MODEL = "AMD (hotspot)"
LABELS = {*Names._fields, "gpu"}
GPU_READINGS = ("gpu_temp_c", "mem_temp_c", "power_w", THROTTLE_FLAG, THROTTLE_COUNTER)

_WORDS = {"gpu_temp_c": "GPU temperature", "power_w": "power", "inlet_c": "inlet temperature", "timestamp": "time"}
_GPU_IN_HEADER = re.compile(rf"(?i)(?P<uuid>{UUID.pattern[4:]})|(?<![a-z])(?:gpu|card)[ _#-]?(?P<index>\d\d?)(?!\d)")
_SERIES_SELECTOR = re.compile(r"([\w:]*)\s*\{(.*)\}")
_PUNCTUATION = " _-:,./|()"


class Column(NamedTuple):
    place: int
    header: str
    name: str
    """The portal's name of what it holds."""
    unit: str | None = None
    owner: Labels = ()
    """In a wide table: the GPU that the header names."""

    @property
    def key(self) -> str:
        """Its name in a frame of cells."""
        return str(self.place)


@dataclass(frozen=True)
class Layout:
    headers: tuple[str, ...]
    columns: tuple[Column, ...]
    """Those that are read. Of several with one name, the later ones fill the blanks of the first."""
    model: str | None = None
    """Set if the headers show which maker's GPUs these are."""

    @cached_property
    def by_name(self) -> dict[str, list[Column]]:
        """The columns that apply to a whole row."""
        by_name = defaultdict(list)
        for column in self.columns:
            if not column.owner:
                by_name[column.name].append(column)
        return dict(by_name)

    @cached_property
    def wide_columns(self) -> list[Column]:
        """The columns that each hold one quantity of one GPU."""
        return [column for column in self.columns if column.owner]

    def has(self, *names: str) -> bool:
        """Whether it has any of these."""
        return any(name in self.by_name for name in names)

    def header(self, name: str) -> str:
        return next(column.header for column in self.columns if column.name == name)

    @property
    def is_header(self) -> bool:
        return len({column.name for column in self.columns}) >= 2

    @property
    def has_readings(self) -> bool:
        return any(column.name in UNITS or column.name == "reading" for column in self.columns)

    @property
    def is_results(self) -> bool:
        # Samples may come with a resistance of their own. The portal calculates its own from them.
        sampled = self.has("gpu_temp_c") and self.has("power_w") and self.has("t", "timestamp")
        return self.has(*RESISTANCES) and not sampled


def layout_of(headers: Sequence[str], role: Role, options: RunOptions) -> Layout:
    cleaned = tuple(header.strip().lstrip("#").strip() for header in headers)
    return _layout(cleaned, role, tuple(options.column.items()))


@lru_cache(maxsize=256)
def _layout(headers: tuple[str, ...], role: Role, chosen: tuple[tuple[str, str], ...]) -> Layout:
    keys = {header_key(split_unit(header)[0]) for header in headers}
    candidates: dict[str, list[tuple[Meaning, int]]] = defaultdict(list)
    for place, header in enumerate(headers):
        meaning = meaning_of(header, role, dict(chosen))
        if not meaning or meaning.match is not Match.CHOSEN:
            meaning = _by_tool(header, keys, meaning)
        if meaning:
            candidates[meaning.name].append((meaning, place))
    columns = [
        Column(place, headers[place], name, meaning.unit)
        for name, found in candidates.items()
        for meaning, place in _best(found)
    ]
    is_amd = any(key.startswith("hotspot") or key == "temperaturesensorjunction" for key in keys)
    layout = _with_substitutes(Layout(headers, tuple(columns), AMD_MODEL if is_amd else None))
    if role is Role.LOG and not layout.has("gpu_temp_c", *RESISTANCES):
        return _with_wide_columns(layout, dict(chosen))
    return layout


def _by_tool(header: str, keys: set[str], usual: Meaning | None) -> Meaning | None:
    """The headers that mean one thing in one tool and another in the next. `keys` are all those of the table."""
    key = header_key(header)
    if key == "mem" and "hotspot" in keys:  # amd-smi metric; in amd-smi monitor it is a utilisation
        return Meaning("mem_temp_c", Match.LOOSE)
    if key == "tviol" and keys & {"entity", "tmptr"}:  # dcgmi dmon; in nvidia-smi dmon it is a flag
        return Meaning(THROTTLE_COUNTER + key, Match.EXACT)
    if "temperaturesensorjunction" in keys:  # rocm-smi, whose GPU ID is the same for all cards of a model
        rocm = {"device": Meaning("gpu", Match.EXACT), "serialnumber": Meaning("gpu_serial", Match.EXACT)}
        return rocm.get(key, usual)
    return usual


def _best(candidates: list[tuple[Meaning, int]]) -> list[tuple[Meaning, int]]:
    """Of the columns that could be one quantity, those that are read."""
    candidates = sorted(candidates, key=lambda found: (found[0].match, found[0].order))
    best = candidates[0][0]
    alike = [(meaning, place) for meaning, place in candidates if meaning.match is best.match]
    if best.match is Match.EXACT and best.name not in ("timestamp", "date", "t"):
        return alike
    if best.match is Match.DESCRIBED and len(alike) > 1 and alike[1][0].order == best.order:
        return []  # the supplies of several racks, say: a person has to choose
    return candidates[:1]


def _with_substitutes(layout: Layout) -> Layout:
    """Some columns take the place of another that is absent, and mean nothing beside it."""
    new_names = {}
    if not layout.has("timestamp"):
        new_names["date"] = "timestamp"
    if not layout.has(*GPU_NAMES, "gpu_bus"):
        new_names["device"] = "gpu"
    if not layout.has("inlet_c", "sensor"):
        new_names["reading"] = "inlet_c"
    unused = {"device"}
    if layout.has("inlet_c") or not layout.has("reading"):
        unused |= {"sensor", "reading"}
    columns = [column._replace(name=new_names.get(column.name, column.name)) for column in layout.columns]
    return replace(layout, columns=tuple(column for column in columns if column.name not in unused))


def _with_wide_columns(layout: Layout, chosen: dict[str, str]) -> Layout:
    """A dashboard's export has one column for each GPU and quantity, such as "GPU 0 temp"."""
    wide = []
    for place, header in enumerate(layout.headers):
        stem, unit = split_unit(header)
        for quantity, owner in _quantity_and_gpu(stem, chosen):
            meaning = meaning_of(quantity, Role.LOG, chosen) or meaning_of(f"gpu {quantity}", Role.LOG, chosen)
            if meaning and meaning.name.startswith(GPU_READINGS):
                wide.append(Column(place, header, meaning.name, unit or meaning.unit, owner))
                break
    if not wide:
        return layout
    taken = {column.place for column in wide}
    shared = [each for each in layout.columns if each.place not in taken and not each.name.startswith(GPU_READINGS)]
    return replace(layout, columns=(*shared, *wide))


def _quantity_and_gpu(header: str, chosen: dict[str, str]) -> list[tuple[str, Labels]]:
    """The ways in which a header can be split into a quantity and the GPU that it belongs to."""
    if selector := _SERIES_SELECTOR.fullmatch(header):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', selector[2]))
        metric = selector[1] or labels.get("__name__", "")
        owner = series_labels(labels, Role.LOG, chosen)
        return [(metric, owner)] if owner else []
    gpu = _GPU_IN_HEADER.search(header)
    if not gpu:
        return []
    named = ("gpu", gpu["uuid"] or gpu["index"])
    before = header[: gpu.start()].strip(_PUNCTUATION)
    after = header[gpu.end() :].strip(_PUNCTUATION)
    return [(quantity, (named, ("host", host))) for quantity, host in ((after, before), (before, after)) if quantity]


def series_labels(labels: dict[str, str], role: Role, chosen: dict[str, str]) -> Labels:
    """Those of a Prometheus series' labels that name its GPU or sensor. Pod labels are not among them."""
    own = {label: value for label, value in labels.items() if label != "__name__"}
    layout = _layout(tuple(own), role, tuple(chosen.items()))
    found = [(column.name, own[column.header]) for column in layout.columns if column.name in LABELS]
    if "instance" in own:
        found.append(("host" if role is Role.LOG else "equipment", own["instance"].rsplit(":", 1)[0]))
    return tuple(found)


def check_columns(layout: Layout, role: Role, options: RunOptions) -> None:
    """Raises Refused unless the file has the columns that its role needs."""
    if role is Role.INLET:
        require(layout, ["timestamp", "reading" if layout.has("reading") else "inlet_c"], options)
    elif layout.is_results:
        require(layout, [name for name in RESISTANCES if layout.has(name)], options)
        if not layout.has(*GPU_NAMES):
            require(layout, ["gpu_serial"], options)
    elif layout.wide_columns:
        require(layout, ["t" if layout.has("t") else "timestamp"], options)
    else:
        require(layout, ["gpu_temp_c", "power_w"], options)
        if not layout.has("t", "timestamp") and not options.interval:
            message = (
                "The log has no times. Give the seconds between its samples with --interval or `interval` in "
                "run.toml, or name its clock with --column timestamp=HEADER."
            )
            raise Refused(LOG_INTERVAL_UNKNOWN(message))


def require(layout: Layout, wanted: Sequence[str], options: RunOptions) -> None:
    for header in (layout.header(name) for name in wanted if layout.has(name)):
        if layout.headers.count(header) > 1:
            raise Refused(COLUMN_REPEATED(f"Two columns are called {header}. Rename or remove one.", column=header))
    absent = [name for name in wanted if not layout.has(name)]
    if not absent:
        return
    words = " and no ".join(_WORDS.get(name, name) for name in absent)
    headers = listed([header[:40] for header in layout.headers if header], 6)
    message = f"There is no {words} ({', '.join(absent)}) among {headers}. "
    suggestion = "HEADER"
    if chosen := options.column.get(absent[0]):
        message += f"No column is called {chosen}. "
        suggestion = misspelling_of(chosen, layout.headers) or suggestion
    message += f"Log it, or name its header with --column {absent[0]}={suggestion} or under [column] in run.toml."
    raise Refused(COLUMN_MISSING(message, column=absent[0]))
