"""Stretches of hosts in build order. They represent the TIM lots and racks that the inventory does not record."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from portal.blame.groups import HOST, RACK, STRETCH, TIM, Fleet, Floats, Group, Indices, Kind, threshold
from portal.blame.noise import Noise
from portal.model.text.sorting import natural_order

_MIN_HOSTS = 3
# Assembly lines take hosts in turn, each with its own TIM lot.
_LINES = {1: "hosts", 2: "every second host from", 3: "every third host from"}
# The lengths that are scanned. `most_like` then finds the exact ends.
_LENGTHS = np.unique(np.geomspace(_MIN_HOSTS, 400, 22).astype(int))
# Neighbouring stretches are much alike, so they count as this many tests per host.
_TESTS_PER_HOST = 20
_MAX_PER_SCAN = 20


def is_unrecorded(fleet: Fleet, kind: Kind) -> bool:
    """Whether several whole hosts have no value of this kind."""
    partition = fleet.partitions[kind]
    recorded = fleet.hosts.counts(np.flatnonzero(partition.codes < partition.count))
    return bool(np.count_nonzero(recorded == 0) >= _MIN_HOSTS)


def share_of_build(fleet: Fleet, rows: Indices) -> float:
    """How much of the build order the middle nine tenths of these plates span. With no hosts, that is not known."""
    hosts = fleet.partitions[HOST]
    place = np.argsort(_build_order(fleet)[1])
    codes = hosts.codes[rows]
    places = place[codes[codes < hosts.count]]
    if not len(places):
        return 0
    first, last = np.quantile(places, (0.05, 0.95))
    return float(last - first) / hosts.count


def _build_order(fleet: Fleet) -> tuple[list[str], Indices]:
    """The hosts' names, and their numbers by the day on which they were built and then by name."""
    built = pl.col("installed_at").min().dt.epoch("d").fill_null(0)
    hosts = fleet.gpus.drop_nulls("host").group_by("host").agg(built).sort("host")
    keys = [(day, natural_order(name)) for name, day in hosts.iter_rows()]
    return hosts["host"].to_list(), np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)


class Stretches:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._hosts = fleet.partitions[HOST]
        self._threshold = threshold(STRETCH.risk, _TESTS_PER_HOST * self._hosts.count)
        self._lines: list[tuple[int, Indices]] = []
        no_tim = is_unrecorded(fleet, TIM)
        if self._hosts.count <= _MIN_HOSTS or not (no_tim or is_unrecorded(fleet, RACK)):
            return
        # A remounted plate no longer has the TIM that its host was built with.
        self._as_built = ~fleet.remounted if no_tim else np.ones(fleet.size, bool)
        self._sizes = self._hosts.sums(self._as_built.astype(float))
        self._names, order = _build_order(fleet)
        steps = list(_LINES) if no_tim else [1]
        for step in steps:
            self._lines += [(step, order[first::step]) for first in range(step)]

    def hot(self, residuals: Floats, noise: Noise, share_of_threshold: float) -> Iterator[tuple[float, Group]]:
        """The stretches that stand out, each with its z as a share of the threshold."""
        if not self._lines:
            return
        weights, means = self._host_means(residuals, noise)
        shared_variance = sum(spread**2 for spread in noise.groups.values()) / 4
        for step, line in self._lines:
            if len(line) < _MIN_HOSTS:
                continue
            information = np.concatenate(([0], np.cumsum(weights[line])))
            scores = np.concatenate(([0], np.cumsum((weights * means)[line])))
            starts = np.arange(len(line))[:, None]
            ends = np.minimum(starts + _LENGTHS[len(line) >= _LENGTHS], len(line))
            held = np.maximum(information[ends] - information[starts], 1e-9)
            z = (scores[ends] - scores[starts]) / np.sqrt(held * (1 + held * shared_variance))
            z[ends - starts < _MIN_HOSTS] = 0
            end = np.take_along_axis(ends, z.argmax(axis=1)[:, None], 1)[:, 0]
            strength = z.max(axis=1) / self._threshold
            for _ in range(_MAX_PER_SCAN):
                best = int(strength.argmax())
                if strength[best] < share_of_threshold:
                    break
                yield from ((float(strength[best]), group) for group in self._group(step, line[best : end[best]]))
                strength[(starts[:, 0] < end[best]) & (end > best)] = 0

    def most_like(self, rows: Indices, effect: float, residuals: Floats, noise: Noise) -> Iterator[Group]:
        """On each line, the stretch that would best explain the heat of `rows`, which `residuals` lacks."""
        if not self._lines:
            return
        heated = residuals.copy()
        heated[rows] += effect
        weights, means = self._host_means(heated, noise)
        gains = weights * (means - effect / 2)
        touched = self._hosts.counts(rows) > 0
        for step, line in self._lines:
            places = np.flatnonzero(touched[line])
            if len(places) < 2:
                continue
            reach = len(places)
            near = line[max(places[0] - reach, 0) : places[-1] + reach + 1]
            total = np.concatenate(([0], np.cumsum(gains[near])))
            end = int((total - np.minimum.accumulate(total)).argmax())
            yield from self._group(step, near[total[: end + 1].argmin() : end])

    def _host_means(self, residuals: Floats, noise: Noise) -> tuple[Floats, Floats]:
        weights = self._sizes / (noise.plate**2 + self._sizes * noise.host**2)
        return weights, self._hosts.sums(residuals * self._as_built) / np.maximum(self._sizes, 1)

    def _group(self, step: int, hosts: Indices) -> Iterator[Group]:
        if len(hosts) < _MIN_HOSTS:
            return
        rows = np.sort(np.concatenate([self._hosts.rows(host) for host in hosts]))
        rows = rows[self._as_built[rows]]
        if 0 < len(rows) < self._fleet.size:
            name = f"{_LINES[step]} {self._names[hosts[0]]} to {self._names[hosts[-1]]}"
            yield Group(STRETCH, rows, self._threshold, name)
