"""Which plate a GPU had at the time of a run."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from polars import col

from portal.burnin import codes
from portal.burnin.hosts import Hosts
from portal.burnin.identity import IdentityKey, identity_keys, normalised
from portal.burnin.measure.result import Fault
from portal.read.telemetry.samples import Names

_NOT_LISTED = Fault(codes.GPU_NOT_IN_INVENTORY, "It is not in the inventory, so its plate is unknown. Add it.")
_NOT_THEN = Fault(codes.GPU_NOT_IN_INVENTORY, "The inventory has it mounted only at other times. Check installed_at.")
_CHANGED_AND_UNDATED = Fault(
    codes.PLATE_UNCLEAR,
    "Its plate was changed, and the run has no date. "
    "Give `started` in run.toml, or begin the folder's name with the date.",
)
_NOWHERE = Names()


class Mount(NamedTuple):
    row: int
    """Of the inventory, from 0."""
    names: Names
    since: float
    until: float
    """Milliseconds since 1970; infinite where the inventory does not say."""
    part: str | None
    revision: str | None

    @property
    def plate_in_place(self) -> tuple[str | None, ...]:
        names = self.names
        return names.host, names.slot, names.supplier, names.plate_lot, names.plate_serial

    def stands_at(self, when: float) -> bool:
        return self.since <= when < self.until


class Mounts:
    """An inventory, indexed so that the work for a run does not grow with the rest of the fleet."""

    def __init__(self, inventory: pl.DataFrame) -> None:
        self.inventory = inventory
        self.all = list(_mounts(inventory))
        self.hosts = Hosts(sorted({mount.names.host or "" for mount in self.all}))
        self._by_key: dict[IdentityKey, list[Mount]] = defaultdict(list)
        self._by_host: dict[str | None, list[Mount]] = defaultdict(list)
        for mount in self.all:
            self._by_host[mount.names.host].append(mount)
            for key in identity_keys(mount.names, mount.names.host):
                self._by_key[key].append(mount)
        self._starts = sorted(mount.since for mount in self.all)
        self._ends = sorted(mount.until for mount in self.all)

    def on(self, host: str | None) -> list[Mount]:
        return self._by_host.get(host, [])

    def any_on(self, host: str | None) -> Names:
        """A mounting on this host, which shows its rack and loop."""
        if host in self._by_host and host:
            return self._by_host[host][-1].names
        return _NOWHERE

    def known_as(self, key: IdentityKey) -> list[Mount]:
        return self._by_key.get(key, [])

    def count_at(self, when: float) -> int:
        return bisect_right(self._starts, when) - bisect_right(self._ends, when)

    def find(self, names: Names, host: str | None, when: float | None) -> Mount | Fault:
        """`host` is the inventory's own name for the host that the log suggests."""
        found = self._fitting(names, host)
        if not found:
            return _NOT_LISTED
        if when is not None:
            found = [mount for mount in found if mount.stands_at(when)]
        if not found:
            return _NOT_THEN
        if len(found) == 1:
            return found[0]
        return _one_of_several(found, names._replace(host=host), is_dated=when is not None)

    def _fitting(self, names: Names, host: str | None) -> list[Mount]:
        """The mountings that match the most reliable of the GPU's names."""
        if not self.all:
            return []
        for key in identity_keys(names, host):
            if found := [mount for mount in self.known_as(key) if not _contradict(mount.names, names)]:
                return found
        return []


def _mounts(inventory: pl.DataFrame) -> Iterator[Mount]:
    """A mounting lasts until the next one in its slot."""
    if inventory.is_empty():
        return
    rows = inventory.with_columns(since=col("installed_at").dt.epoch("ms").cast(pl.Float64).fill_null(-math.inf))
    changes = rows.select("host", "slot", "since").unique().sort("since")
    changes = changes.with_columns(until=col("since").shift(-1).over("host", "slot").fill_null(math.inf))
    rows = rows.join(changes, on=["host", "slot", "since"], how="left", nulls_equal=True, maintain_order="left")
    names = rows.select(col(name) if name in rows.columns else pl.lit(None).alias(name) for name in Names._fields)
    details = rows.select("since", "until", "part", "revision")
    for row, (named, detail) in enumerate(zip(names.rows(), details.rows(), strict=True)):
        yield Mount(row, Names._make(named), *detail)


def _one_of_several(found: list[Mount], logged: Names, *, is_dated: bool) -> Mount | Fault:
    for field in ("host", "slot", "gpu_index", "supplier", "plate_serial"):
        if wanted := getattr(logged, field):
            alike = [mount for mount in found if normalised(getattr(mount.names, field) or "") == normalised(wanted)]
            found = alike or found
    last_change = max(mount.since for mount in found)
    latest = [mount for mount in found if mount.since == last_change]
    if not is_dated and len(latest) < len(found) and _are_different_plates(found):
        return _CHANGED_AND_UNDATED
    if _are_different_plates(latest):
        advice = "Tell them apart with gpu_uuid in log and inventory, or with installed_at."
        return Fault(codes.PLATE_UNCLEAR, f"It fits {len(latest)} rows of the inventory. {advice}")
    return latest[-1]


def _are_different_plates(mounts: list[Mount]) -> bool:
    return len({mount.plate_in_place for mount in mounts}) > 1


def _contradict(one: Names, other: Names) -> bool:
    """The most reliable name that both give decides."""
    if one.gpu_uuid and other.gpu_uuid:
        return normalised(one.gpu_uuid) != normalised(other.gpu_uuid)
    if one.gpu_serial and other.gpu_serial:
        return normalised(one.gpu_serial) != normalised(other.gpu_serial)
    return False
