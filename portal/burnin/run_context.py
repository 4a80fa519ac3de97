"""What a run knows beyond its logs: its options, its inlets, the inventory and the specs."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from portal.burnin.hosts import host_of_file
from portal.burnin.inlet import Inlets, Sensor, SensorKey, Span
from portal.burnin.measure.result import Fault
from portal.burnin.measure.steady import SteadyRule
from portal.burnin.mounts import Mount, Mounts
from portal.burnin.spec_limits import SpecLimits
from portal.model.config.run import RunOptions
from portal.read.telemetry.samples import Names


class Place(NamedTuple):
    """What the run's context says of one GPU."""

    mount: Mount | Fault
    host: str | None
    rack: str | None
    sensor: SensorKey | None
    rule: SteadyRule
    remounted: bool

    @property
    def fingerprint(self) -> str:
        """Those of its fields that the GPU's result depends on."""
        return repr((self.host, self.rack, self.sensor, self.rule, self.remounted))


@dataclass
class RunContext:
    options: RunOptions
    inlets: Inlets
    mounts: Mounts
    limits: SpecLimits
    period: Span | None
    """When the run may have begun, as run.toml or the folder's name say."""
    _rules: dict[tuple[str | None, str | None], SteadyRule] = field(default_factory=dict)

    @property
    def inlet_given(self) -> bool:
        """An inlet that is named in the options overrides a log's own column."""
        return bool(self.options.inlet or self.options.inlet_c)

    @property
    def started_ms(self) -> float | None:
        """Only if the exact start is known."""
        if self.period and self.period[0] == self.period[1]:
            return self.period[0]
        return None

    @property
    def started_has_zone(self) -> bool:
        return bool(self.options.started and self.options.started.tzinfo)

    def host_of(self, file: str) -> str | None:
        """The host in gpu_<host>.csv, or else a known host that the file or its folder is named after."""
        if host := host_of_file(file):
            return host
        path = PurePosixPath(file)
        stem = path.name.partition(".")[0]
        for name in (stem, stem.partition("_")[2], path.parent.name):
            if host := self.mounts.hosts.find_start(name) or self.inlets.host_named(name):
                return host
        return None

    def place(self, names: Names, file_host: str | None, span: Span | None) -> Place:
        """A result with no time is looked up at the end of the period, so a plate mounted that day counts."""
        mounts = self.mounts
        inventory_host = mounts.hosts.find(names.host) if names.host else mounts.hosts.find_start(file_host)
        when = span or self.period
        found = mounts.find(names, inventory_host, when and when[1])
        mount = found if isinstance(found, Mount) else None
        # A GPU that was logged on another host than the inventory's takes that host's rack and loop.
        if mount and inventory_host in (None, mount.names.host):
            position = mount.names
        else:
            position = mounts.any_on(inventory_host)
        logged_host = names.host or self.inlets.host_named(file_host)
        rack = names.rack or position.rack
        sensor = self.inlets.serving((logged_host, position.host, file_host), rack, names.loop or position.loop)
        remounted = False
        if mount and span and mount.since > span[0]:
            remounted = isinstance(mounts.find(names, inventory_host, span[0]), Mount)
        return Place(found, position.host or logged_host or file_host, rack, sensor, self._rule(mount), remounted)

    def inlet_of(self, place: Place) -> Sensor | Fault:
        if self.options.inlet_c is not None:
            return Sensor("", None, np.array([self.options.inlet_c], np.float32))
        if place.sensor:
            return self.inlets.sensors[place.sensor]
        return self.inlets.why_none(place.host, place.rack)

    def _rule(self, mount: Mount | None) -> SteadyRule:
        part = (mount.part, mount.revision) if mount else (None, None)
        if part not in self._rules:
            limits = self.limits.of(*part)
            self._rules[part] = SteadyRule(
                limits.settle_s if self.options.settle is None else self.options.settle,
                self.options.min_power or limits.min_power_w,
                self.options.min_samples or limits.min_samples,
            )
        return self._rules[part]
