"""From any name to all that is connected to it: plates, factory readings, mountings, results, findings and failures."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl
from polars import col

from portal.actions.lookup import still_concerned
from portal.document import FORMAT, JsonObject, action_rows, rows, status_rows
from portal.material.lookup import units_of_actions
from portal.model.tables import GENEALOGY, LOT, UNIT
from portal.model.text.sorting import natural_order

Tables = Mapping[str, pl.DataFrame]

# Each kind of name, and the columns of the merged tables that hold it.
KINDS = {
    "serial": ("serial",),
    "gpu": ("gpu", "gpu_serial", "gpu_uuid"),
    **{name: (name,) for name in ("host", "lot", *GENEALOGY, "tim_lot", "rack", "loop", "chassis", "server_serial")},
    **{name: (name,) for name in ("integrator", "gpu_lot", "run", "finding")},
}
_SEARCHED = ("plates", "inventory", "gpus", "field_failures", "finding_gpus", "lots")
_OF_A_PLATE = {"serial", "lot", *GENEALOGY}
_MAX_COMPARED = 20_000


@dataclass(frozen=True)
class Match:
    kind: str
    name: str
    suppliers: tuple[str, ...]
    """The suppliers that use this name, if it names a plate, a lot or a batch."""


@dataclass(frozen=True)
class Trace:
    matches: list[Match]
    hosts: list[str]
    """The hosts that it is in today."""
    tables: dict[str, pl.DataFrame]
    actions: pl.DataFrame

    def document(self) -> JsonObject:
        tables = {name: rows(frame) for name, frame in self.tables.items()}
        tables |= {"material": status_rows(self.tables["material"]), "actions": action_rows(self.actions)}
        return {"format": FORMAT, "matches": [vars(match) for match in self.matches], "hosts": self.hosts, **tables}


def find(tables: Tables, name: str, kind: str | None = None, supplier: str | None = None) -> list[Match]:
    """All that has exactly that name, or else that name in another case."""
    names = _names(tables, kind, supplier, col("name").str.to_lowercase() == name.strip().lower())
    exact = names.filter(col("name") == name.strip())
    found = (exact if exact.height else names).group_by("kind", "name", maintain_order=True)
    return [
        Match(kind, name, tuple(suppliers) if kind in _OF_A_PLATE else ())
        for kind, name, suppliers in found.agg(col("supplier").drop_nulls().unique().sort()).iter_rows()
    ]


def near_names(tables: Tables, name: str) -> list[str]:
    names = _names(tables, None, None, pl.lit(True))["name"].unique().sort()
    holding = names.filter(names.str.to_lowercase().str.contains(name.strip().lower(), literal=True))
    alike = names.filter(names.str.len_chars().is_between(len(name) - 2, len(name) + 2)).head(_MAX_COMPARED)
    return holding.head(3).to_list() or difflib.get_close_matches(name, alike, 3, 0.75)


def _names(tables: Tables, kind: str | None, supplier: str | None, wanted: pl.Expr) -> pl.DataFrame:
    searched = [_of_supplier(tables[table], supplier) for table in _SEARCHED]

    def mentions() -> Iterator[pl.LazyFrame]:
        for each in [kind] if kind else KINDS:
            for frame in searched:
                for column in set(KINDS[each]) & set(frame.columns):
                    names = frame.lazy().select("supplier", name=column).drop_nulls("name")
                    yield names.filter(wanted).unique().with_columns(kind=pl.lit(each))

    return pl.concat(mentions()).sort("kind", "name").collect()


def _of_supplier(frame: pl.DataFrame, supplier: str | None) -> pl.DataFrame:
    return frame if supplier is None else frame.filter(col("supplier") == supplier)


def trace(tables: Tables, actions: pl.DataFrame, matches: list[Match], supplier: str | None = None) -> Trace:
    """`tables` are the merged ones, and `actions` is ACTIONS."""

    def named(table: str) -> pl.DataFrame:
        frame = _of_supplier(tables[table], supplier)
        tests = [col(column) == match.name for match in matches for column in KINDS[match.kind] if column in frame]
        return frame.filter(pl.any_horizontal(pl.lit(False), *tests))

    def connected(table: str, keys: list[str], *others: pl.DataFrame) -> pl.DataFrame:
        """The rows that hold the name, and those that share their keys with a row of `others`."""
        frame = tables[table]
        wanted = pl.concat(other.select(keys) for other in others).filter(~pl.all_horizontal(col(keys[1:]).is_null()))
        sharing = frame.join(wanted, on=keys, how="semi", nulls_equal=True, maintain_order="left")
        return pl.concat([named(table), sharing]).unique(maintain_order=True)

    place = ["supplier", "host", "slot", "lot", "serial"]
    gpus = connected("gpus", [*place, "gpu"], named("finding_gpus"))
    mounts = connected("inventory", [*place, "installed_at"], gpus)
    gpus = pl.concat([gpus, connected("gpus", [*place, "installed_at"], named("inventory"))]).unique(
        maintain_order=True
    )
    failures = connected("field_failures", UNIT, gpus, mounts)
    plates = connected("plates", UNIT, gpus, mounts, failures)
    lots = connected("lots", LOT, plates, gpus, mounts)
    # A reading with no serial applies to the whole lot.
    units_and_lots = pl.concat([plates.select(UNIT), lots.select(*LOT, serial=pl.lit(None, pl.String))])
    concerned = connected("finding_gpus", [*place, "gpu"], gpus)
    found = {
        "material": connected("material", UNIT, plates),
        "complaints": tables["complaint_units"].join(units_and_lots, on=UNIT, how="semi", nulls_equal=True),
        "lots": lots.select(*LOT, "part", "revision", "verdict", "usable"),
        "plates": plates.sort(UNIT),
        "readings": tables["readings"]
        .filter("deciding", col("lot").is_in(units_and_lots["lot"].unique().implode(), nulls_equal=True))
        .join(units_and_lots, on=UNIT, how="semi", nulls_equal=True, maintain_order="left"),
        "inventory": mounts.sort("host", "slot", "installed_at", maintain_order=True),
        "gpus": gpus.sort("host", "slot", "gpu", "run_started", "run"),
        "findings": tables["findings"].filter(col("id").is_in(concerned["finding"].implode())),
        "field_failures": failures,
    }
    hosts = _hosts(mounts, gpus, tables["inventory"])
    if all(match.kind == "finding" for match in matches):
        hosts = hosts_of_findings(named("finding_gpus"), tables["findings"])
    return Trace(matches, hosts, found, _actions(actions, matches, found))


def hosts_of_findings(finding_gpus: pl.DataFrame, findings: pl.DataFrame) -> list[str]:
    """The hosts that these findings still concern."""
    owners = findings.filter("current").select("owner", finding="id")
    left = finding_gpus.join(owners, on="finding").filter(still_concerned(col("state"), col("replaced"), col("owner")))
    return sorted(left["host"].drop_nulls().unique(), key=natural_order)


def _actions(actions: pl.DataFrame, matches: list[Match], found: Tables) -> pl.DataFrame:
    """Those that name one of its plates, and those of the lot, finding or host that was asked for."""
    names: dict[str, list[str]] = defaultdict(list)
    for match in matches:
        names[match.kind].append(match.name)
    numbered = actions.with_row_index("order")
    plates = found["plates"]
    if names.keys() == {"finding"}:
        plates = plates.clear()
    elif names.keys() <= {"host", "gpu"}:  # a plate that was taken out no longer concerns the host
        plates = plates.join(found["inventory"].filter("current"), on=UNIT, how="semi")
    of_plates = col("order").is_in(units_of_actions(numbered, plates)["order"].implode())
    of_lot = col("lots").list.eval(pl.element().is_in(names["lot"])).list.any()
    of_lot &= col("supplier").is_in(found["lots"]["supplier"].implode())
    of_host = col("hosts").list.eval(pl.element().is_in(names["host"])).list.any()
    return numbered.filter(of_plates | of_lot | of_host | col("finding").is_in(names["finding"])).drop("order")


def _hosts(mounts: pl.DataFrame, gpus: pl.DataFrame, inventory: pl.DataFrame) -> list[str]:
    """From the inventory. For hosts that it lacks, from the latest run."""
    unlisted = gpus.filter("latest").join(inventory, on="host", how="anti")
    hosts = pl.concat([mounts.filter("current")["host"], unlisted["host"]])
    return sorted(hosts.drop_nulls().unique(), key=natural_order)
