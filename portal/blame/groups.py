"""Comparable GPUs as arrays, and the groups of them that could share a cause."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from portal.burnin.peers import usual_power
from portal.model.config.spec import BurninLimits
from portal.model.findings import Cause, Measure, Owner

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

USUAL_LIMITS = BurninLimits()
# Fewer GPUs than this say nothing about a slot, and share one level.
MIN_GPUS_PER_SLOT = 3
MAX_SLOTS = 72
# This many similar lots of one supplier show its design.
MIN_LOTS_OF_DESIGN = 3
# Two lots that are equally warm are tested as a design too, but with a much stricter threshold.
_TWO_LOT_DESIGN_RISK = 0.0005
# The threshold for a finding is never lower than in a fleet with this many groups of its kind.
_MIN_TESTS = 8


@dataclass(frozen=True, eq=False)
class Kind:
    """A way to group plates. `risk` is the accepted chance of wrongly naming any group of this kind in a fleet."""

    cause: Cause
    owner: Owner
    noun: str
    columns: tuple[str, ...]  # the last one gives the finding's value
    risk: float
    min_gpus: int = 3


LOT = Kind(Cause.PLATE_LOT, Owner.SUPPLIER, "lot", ("supplier", "plate_lot"), 0.005)
LOT_SLOT = Kind(Cause.LOT_SLOT, Owner.SUPPLIER, "lot", LOT.columns, 0.0002)
JOINING = Kind(Cause.JOINING_RUN, Owner.SUPPLIER, "joining run", ("supplier", "joining_run"), 0.0018)
MACHINING = Kind(Cause.MACHINING_BATCH, Owner.SUPPLIER, "machining batch", ("supplier", "machining_batch"), 0.0012)
COPPER = Kind(Cause.COPPER_LOT, Owner.SUPPLIER, "copper lot", ("supplier", "copper_lot"), 0.0003)
DESIGN = Kind(Cause.DESIGN, Owner.NONE, "the design of", ("supplier",), 0.02)
TIM = Kind(Cause.TIM_LOT, Owner.ASSEMBLY, "TIM lot", ("tim_lot",), 0.025)
INTEGRATOR = Kind(Cause.INTEGRATOR, Owner.ASSEMBLY, "integrator", ("integrator",), 0.002)
GPU_LOT = Kind(Cause.GPU_LOT, Owner.GPU, "GPU lot", ("gpu_lot",), 0.004)
HOST = Kind(Cause.HOST, Owner.FACILITY, "host", ("host",), 0.004, min_gpus=2)
RACK = Kind(Cause.RACK, Owner.FACILITY, "rack", ("rack",), 0.003)
LOOP = Kind(Cause.LOOP, Owner.FACILITY, "coolant loop", ("loop",), 0.001)
RUN = Kind(Cause.RUN, Owner.FACILITY, "burn-in run", ("run",), 0.002)
SLOT = Kind(Cause.SLOT, Owner.FACILITY, "slot", ("slot",), 0.002)

# Explanations that no column records, and that nobody owns. They can only keep a cause from being named.
STRETCH = Kind(Cause.UNDETERMINED, Owner.UNDETERMINED, "hosts", ("host",), 0.006)
SOME_HOSTS = Kind(Cause.UNDETERMINED, Owner.UNDETERMINED, "the assembly of some of its hosts", (), 0)
UNRECORDED_TIM = Kind(Cause.UNDETERMINED, Owner.UNDETERMINED, "a TIM lot that is not recorded", (), 0)
UNRECORDED_DESIGN = Kind(Cause.UNDETERMINED, Owner.UNDETERMINED, "the design of a supplier that is not recorded", (), 0)
LOT_SCATTER = Kind(Cause.UNDETERMINED, Owner.UNDETERMINED, "the usual difference between lots", (), 0)

# Some factories start the numbers of their runs and batches again in each lot.
WITHIN_LOT = tuple(
    Kind(kind.cause, kind.owner, kind.noun, (*LOT.columns, kind.cause.value), 0.0005) for kind in (JOINING, MACHINING)
)
# Where two kinds with one owner cover the same plates, the earlier is named.
KINDS = (LOT, JOINING, MACHINING, COPPER, *WITHIN_LOT, DESIGN, TIM, INTEGRATOR, GPU_LOT, HOST, RACK, LOOP, RUN)


def threshold(risk: float, tests: float) -> float:
    """The Bonferroni-corrected z: with that many tests, the chance of any false alarm is `risk`."""
    return -NormalDist().inv_cdf(risk / max(tests, _MIN_TESTS))


@dataclass(frozen=True, eq=False)
class Group:
    kind: Kind
    rows: Indices
    threshold: float
    """The z that its shift must reach."""
    name: str | None = None
    """In words, where no column names it."""

    @property
    def cost(self) -> float:
        """The log-likelihood that it must add to the model to be named."""
        return self.threshold**2 / 2

    @cached_property
    def key(self) -> tuple[str, bytes]:
        return self.kind.owner, self.rows.tobytes()


class Partition:
    """Each row's group number. Rows that name no group get the number `count`."""

    def __init__(self, codes: Indices, count: int) -> None:
        self.codes = codes
        self.count = count
        self.sizes = np.bincount(codes, minlength=count + 1)[:count]

    @classmethod
    def of(cls, ranks: list[Indices]) -> Partition:
        """The groups of rows that agree in all `ranks`. A rank of 0 in the last one means that it is not recorded."""
        known = ranks[-1] > 0
        key = np.zeros(len(known), np.intp)
        for rank in ranks:
            key = key * (len(known) + 1) + rank
        values, numbers = np.unique(key[known], return_inverse=True)
        codes = np.full(len(known), len(values))
        codes[known] = numbers
        return cls(codes, len(values))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values, self.count + 1)[: self.count].astype(float)

    def counts(self, rows: Indices) -> Indices:
        """How many of `rows` each group holds."""
        return np.bincount(self.codes[rows], minlength=self.count + 1)[: self.count]

    def rows(self, number: int) -> Indices:
        order, starts = self._sorted
        return order[starts[number] : starts[number + 1]]

    def only(self, kept: Mask) -> Partition:
        count = int(kept.sum())
        numbers = np.full(self.count + 1, count)
        numbers[np.flatnonzero(kept)] = np.arange(count)
        return Partition(numbers[self.codes], count)

    def crossed(self, other: Partition) -> tuple[Indices, Indices, Indices]:
        """For each pair of a group of this and one of `other` that share rows: their numbers, and how many rows."""
        known = (self.codes < self.count) & (other.codes < other.count)
        cells, counts = np.unique(self.codes[known] * other.count + other.codes[known], return_counts=True)
        own, others = np.divmod(cells, max(other.count, 1))
        return own, others, counts

    @cached_property
    def _sorted(self) -> tuple[Indices, Indices]:
        return np.argsort(self.codes, kind="stable"), np.concatenate(([0], np.cumsum(self.sizes)))


class Fleet:
    """Results of one part, GPU model and similar power, from any number of runs. All have a value of `measure`."""

    def __init__(self, gpus: pl.DataFrame, measure: Measure) -> None:
        self.gpus = gpus
        self.measure = measure
        self.size = gpus.height
        self.r: Floats = gpus[measure].to_numpy()
        self.remounted: Mask = gpus["remounted"].to_numpy()
        self.kelvin = 1000 / usual_power(gpus)
        """One kelvin in mK/W."""
        columns = {column for kind in (*KINDS, SLOT) for column in kind.columns}
        ranks = gpus.select(pl.col(columns).rank("dense").fill_null(0).cast(pl.Int64))
        self.partitions = {
            kind: Partition.of([ranks[name].to_numpy() for name in kind.columns]) for kind in (*KINDS, SLOT)
        }
        self.hosts = self._hosts()
        self.slots = self._common_slots()
        self.run_count = self.partitions[RUN].count
        self.partitions[RUN] = self._runs_of_several_hosts()
        self.lots_per_supplier = self._lots_per_supplier()
        self._min_effects = gpus["min_effect_k"].fill_null(USUAL_LIMITS.min_effect_k).to_numpy() * self.kelvin

    def kinds(self) -> Iterator[tuple[Kind, Partition]]:
        """The kinds that are recorded, except those with the same groups as another."""
        whole = {kind.cause: self.partitions[kind].count for kind in (JOINING, MACHINING)}
        for kind in KINDS:
            partition = self.partitions[kind]
            if partition.count and not (kind in WITHIN_LOT and partition.count == whole[kind.cause]):
                yield kind, partition

    def candidates(self, kind: Kind) -> Mask:
        """The groups of this kind that can be named."""
        sizes = self.partitions[kind].sizes
        testable = (sizes >= kind.min_gpus) & (sizes < self.size)
        if kind is DESIGN:
            return testable & (self.lots_per_supplier > 1) & (len(sizes) > 1)
        return testable

    def group(self, kind: Kind, number: int) -> Group:
        partition = self.partitions[kind]
        risk = kind.risk
        if kind is DESIGN and self.lots_per_supplier[number] < MIN_LOTS_OF_DESIGN:
            risk = _TWO_LOT_DESIGN_RISK
        return Group(kind, partition.rows(number), threshold(risk, partition.count))

    def min_effect(self, rows: Indices) -> float:
        """The spec's smallest shift that is worth a finding for these plates, in mK/W."""
        return float(np.median(self._min_effects[rows]))

    def without(self, heat: Floats) -> Fleet:
        cooled = copy.copy(self)
        cooled.r = self.r - heat
        return cooled

    def one_per_plate(self, rows: Indices) -> Indices:
        is_first: Mask = self.gpus["plate"].gather(rows).is_first_distinct().to_numpy()
        return rows[is_first]

    def host_count(self, rows: Indices) -> int:
        return len(np.unique(self.hosts.codes[rows]))

    def _hosts(self) -> Partition:
        """A GPU with no host counts as a host of its own."""
        named = self.partitions[HOST]
        codes = named.codes.copy()
        unknown = named.codes == named.count
        codes[unknown] += np.arange(unknown.sum())
        return Partition(codes, named.count + int(unknown.sum()))

    def _common_slots(self) -> Partition:
        slots = self.partitions[SLOT]
        kept = slots.sizes >= MIN_GPUS_PER_SLOT
        kept[np.argsort(-slots.sizes, kind="stable")[MAX_SLOTS:]] = False
        return slots.only(kept)

    def _runs_of_several_hosts(self) -> Partition:
        """A run of exactly one host cannot be separated from that host: its offset is the host's."""
        runs = self.partitions[RUN]
        run, host, shared = runs.crossed(self.hosts)
        kept = np.ones(runs.count, bool)
        kept[run[(shared == runs.sizes[run]) & (shared == self.hosts.sizes[host])]] = False
        return runs.only(kept)

    def _lots_per_supplier(self) -> Indices:
        suppliers = self.partitions[DESIGN]
        supplier, _, plates = suppliers.crossed(self.partitions[LOT])
        return np.bincount(supplier[plates >= LOT.min_gpus], minlength=suppliers.count)
