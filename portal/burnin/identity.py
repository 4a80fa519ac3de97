"""Which samples are one GPU's. A GPU is known by its UUID, else its serial, else its host and index."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from portal.burnin.tracks import Names, Samples, size

_FILE_OF_HOST = re.compile(r"(?i)(?:gpu|inlet)[_-](.+?)(?:\.(?:csv|tsv|txt|log|json|parquet|xlsx|gz|\d)\b[-.\w]*)?")
_PLATE = ("plate_lot", "plate_serial")
_UNNAMED_SHARE = 0.1


@dataclass
class Gpu:
    names: Names
    parts: list[Samples]
    file: str
    file_host: str | None
    """The host that the file's name suggests."""


class Hosts:
    """Matches a host or rack as one source writes it to another source's list."""

    def __init__(self, known: Iterable[str | None]) -> None:
        self._exact = {name.casefold(): name for name in known if name}
        self._short: dict[str, list[str]] = defaultdict(list)
        for key, name in self._exact.items():
            self._short[key.partition(".")[0]].append(name)

    def find(self, name: str | None) -> str | None:
        """In any case, and with or without its domain where that leaves no doubt."""
        key = (name or "").casefold()
        short, _, domain = key.partition(".")
        if key in self._exact or short.isdigit():
            return self._exact.get(key)
        if domain:
            return self._exact.get(short)
        return found[0] if len(found := self._short.get(short, [])) == 1 else None

    def find_start(self, name: str | None) -> str | None:
        """A file's name may go on after its host, with a date or a part number."""
        text = name or ""
        ends = [len(text), *(match.start() for match in reversed(list(re.finditer(r"_|[ .-](?=\d{4}|part)| ", text))))]
        return next(filter(None, (self.find(text[:end]) for end in ends)), None)


def host_of_file(name: str) -> str | None:
    match = _FILE_OF_HOST.fullmatch(name.rpartition("/")[2])
    return match[1] if match and not name.rpartition("/")[2].startswith("gpu-") else None


@lru_cache(maxsize=1024)
def plain(identifier: str) -> str:
    """Less what tools and spreadsheets change: case, a UUID's prefix and leading zeros."""
    return identifier.casefold().removeprefix("gpu-").lstrip("0") or "0"


def marks(names: Names, host: str | None) -> Iterator[tuple[str | None, ...]]:
    """The ways in which a GPU can be found again, the surest first."""
    for name in ("gpu_uuid", "gpu_serial"):
        if value := getattr(names, name):
            yield name, plain(value)
    for name in ("gpu_index", "gpu_bus", "slot"):
        if value := getattr(names, name):
            yield name, plain(value), host
    if names.plate_serial:
        yield "plate_serial", plain(names.plate_serial)


def best_mark(names: Names, host: str | None) -> tuple[str | None, ...]:
    return next(marks(names, host), ("nameless", host))


def gpus_of(found: Iterable[Gpu]) -> list[Gpu]:
    """Joins what is one GPU under names that differ, as where a serial is missing on some lines."""
    gpus: list[tuple[int, Gpu]] = []
    by_mark: dict[tuple[str | None, ...], list[Gpu]] = defaultdict(list)
    for place, gpu in sorted(enumerate(found), key=lambda entry: entry[1].names.count(None)):
        host = gpu.names.host or gpu.file_host
        mark = best_mark(gpu.names, host)
        same = [other for other in by_mark[mark] if _same(other, gpu)]
        if len(same) == 1:
            same[0].parts += gpu.parts
            same[0].names = Names(*(own or new for own, new in zip(same[0].names, gpu.names, strict=True)))
            continue
        gpus.append((place, gpu))
        for mark in {mark, *marks(gpu.names, host)}:  # noqa: B020
            by_mark[mark].append(gpu)
    return [gpu for _, gpu in sorted(gpus, key=lambda entry: entry[0])]


def stray_lines(gpus: list[Gpu]) -> list[Gpu]:
    """The few lines with no name in a log that names its GPUs, as a GPU writes them while it is lost."""
    named = [gpu for gpu in gpus if any(marks(gpu.names, None))]
    if not named or len(named) == len(gpus):
        return []
    usual = np.median([_readings(gpu) for gpu in named])
    return [gpu for gpu in gpus if not any(marks(gpu.names, None)) and _readings(gpu) <= _UNNAMED_SHARE * usual]


def _readings(gpu: Gpu) -> int:
    parts = gpu.parts
    return sum(int(np.isfinite(part["power_w"]).sum()) if "power_w" in part else size(part) for part in parts)


def _same(one: Gpu, other: Gpu) -> bool:
    def differ(*fields: str) -> bool:
        pairs = ((getattr(one.names, field), getattr(other.names, field)) for field in fields)
        return any(a and b and plain(a) != plain(b) for a, b in pairs)

    if differ(*_PLATE):
        return False
    if other.names.gpu_uuid:
        return True
    if differ("host", "slot", "gpu_serial"):
        return False
    # A board's GPUs share its serial and run together. One GPU whose index changed at a boot does not.
    if differ("gpu_index", "gpu_bus") or (one.file_host != other.file_host and not other.names.host):
        return bool(other.names.gpu_serial) and _apart_in_time(one, other)
    return True


def _apart_in_time(one: Gpu, other: Gpu) -> bool:
    if not all("timestamp" in part for part in (*one.parts, *other.parts)):
        return False
    first, second = ([part["timestamp"] for part in gpu.parts] for gpu in (one, other))
    return not any(a.min() <= b.max() and b.min() <= a.max() for a in first for b in second)


def label(names: Names, shares_serial: bool) -> str | None:
    """What the `gpu` column says."""
    index = names.gpu_index or names.gpu_bus
    if names.gpu_serial and not names.gpu_uuid and shares_serial and (index or names.slot):
        return f"{names.gpu_serial}/{index or names.slot}"
    return names.gpu_uuid or names.gpu_serial or index
