"""Loads the inventory: where each plate is or was mounted."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl
from polars import col

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Settings
from portal.model.tables import GENEALOGY
from portal.read.known_columns import Column, Purpose
from portal.read.layout.names import split_names
from portal.workspace import codes
from portal.workspace.intake import Intake, Source, report_rows
from portal.workspace.plate_lots import link_plates_to_lots
from portal.workspace.supplier_ids import Suppliers


def _needed_to_blame(words: str, meaning: str) -> Purpose:
    return Purpose(words, meaning, f"Without {meaning}, heat that it causes may be attributed to something else.")


HOST = split_names("hostname, host name, node, server")
PLATE_SERIAL = split_names("plate sn, plate serial number, cold plate serial, cold plate sn")
INVENTORY_COLUMNS = (
    Column("host", "id", HOST, True),
    Column("slot", "id", split_names("gpu slot, position, Steckplatz, 槽位"), True),
    Column("plate_serial", "id", PLATE_SERIAL),
    Column("plate_lot", "id", split_names("cold plate lot, plate lot number, plate batch, cold plate batch")),
    Column("gpu_uuid", "id", ("uuid",)),
    Column("gpu_serial", "id", split_names("gpu sn, gpu serial number")),
    Column("gpu_index", "id", ("index",)),
    Column(
        "supplier", "id", split_names("vendor, plate supplier, plate vendor, cold plate supplier, cold plate vendor")
    ),
    Column(
        "integrator",
        "id",
        split_names(
            "system integrator, ODM, contract manufacturer, CM, built by, builder, assembled by, assembler, 集成商"
        ),
        purpose=_needed_to_blame(
            r"integrat|\bodm\b|\bems\b|(?:build|assembly) (?:site|house|partner)", "the integrator"
        ),
    ),
    Column("rack", "id", split_names("cabinet, rack location, Schrank, 机柜")),
    Column("chassis", "id", split_names("chassis serial, chassis sn, enclosure")),
    Column("server_serial", "id", split_names("server sn, system serial, system sn, service tag")),
    Column(
        "tim_lot",
        "id",
        split_names(
            "TIM batch, TIM lot/batch, paste lot, paste batch, thermal paste lot, thermal paste batch, grease lot, "
            "grease batch, thermal grease lot, thermal grease batch, PCM lot, PCM batch, thermal pad lot, "
            "thermal interface lot, thermal interface material lot, TIM Charge, Pastencharge, Wärmeleitpaste Charge, "
            "Charge Wärmeleitpaste, TIM批号, 导热膏批号, 导热硅脂批号"
        ),
        purpose=_needed_to_blame(
            r"\btim\d?\b|paste|grease|\bpcm\b|\bptm|thermal (?:pad|interf|comp)|导热", "the TIM lot"
        ),
    ),
    Column(
        "gpu_lot",
        "id",
        split_names("gpu batch, gpu lot number, gpu date code, GPU Charge, GPU批号"),
        purpose=_needed_to_blame(r"(?:gpu|module|board).*(?:lot|batch|date ?code)", "the GPU's lot"),
    ),
    Column(
        "loop",
        "id",
        split_names("cdu, cooling loop, coolant loop, secondary loop, Kühlkreis, Kühlkreislauf"),
        purpose=_needed_to_blame(r"\bloop\b|\bcdu\b|manifold", "the cooling loop"),
    ),
    Column(
        "torque",
        "number",
        split_names(
            "mounting torque, screw torque, torque setting, applied torque, Drehmoment, Anzugsmoment, 扭矩, 扭力"
        ),
        purpose=_needed_to_blame(r"torque(?!.*(?:tool|wrench|driver|ok|check))|drehmoment", "the torque"),
    ),
    Column(
        "installed_at",
        "time",
        split_names(
            "installed, installed on, install date, install time, installation date, mounted on, mounted at, "
            "mount date, mounting date, date mounted, build date, date built, built on, assembly date, "
            "date assembled, assembled on, Einbaudatum, Montagedatum, eingebaut am, 安装日期, 组装日期"
        ),
        purpose=Purpose(
            r"(?:install|mount|buil[dt]|assembl|integrat|reseat|swap).*(?:date|time|day)|^(?:date|datum)$",
            "the day of mounting",
            "Without the day of mounting, a reseat or a bad day of assembly cannot be recognised.",
        ),
    ),
)


def load_inventory(
    intake: Intake,
    sources: Sequence[Source],
    settings: Settings,
    suppliers: Suppliers,
    units: pl.DataFrame,
    delivered: pl.DataFrame,
) -> pl.DataFrame:
    rows = intake.table(sources, INVENTORY_COLUMNS, settings.files.get("inventory", Dialect()), settings.timezone)
    mounts = suppliers.resolved(tables.shaped(rows, tables.INVENTORY, blank=("part", "revision", *GENEALOGY)))
    for needed in (("plate_serial", "plate_lot"), ("gpu_uuid", "gpu_serial", "gpu_index")):
        lacking = mounts.filter(pl.all_horizontal(col(needed).is_null()))
        advice = f"Give {' or '.join(needed)}, or name its header under [files.inventory.columns] in portal.toml."
        report_rows(intake, lacking, codes.INVENTORY_INVALID, needed[0], "host", f"No {needed[0]} for {{}}. {advice}")
    if mounts.height and delivered.height:
        linked = link_plates_to_lots(
            intake, mounts.rename({"plate_serial": "serial", "plate_lot": "lot"}), units, delivered
        )
        mounts = linked.rename({"serial": "plate_serial", "lot": "plate_lot"})
    return tables.shaped(mounts, tables.INVENTORY)
