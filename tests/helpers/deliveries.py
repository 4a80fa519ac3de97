"""A made-up workspace for complaints and packs. Each word that acme must never see holds a marker."""

import datetime as dt
import json

import openpyxl

import portal
from tests.helpers.workspaces import TODAY, write

MARKERS = (
    *("zorblax", "quuxite", "zlot77", "zser-", "zpo-9", "4321.87", "4,321.87", "hostmark", "rackmark", "gpumark"),
    *("timmark", "integmark", "filemark", "remarkmark", "commentmark", "aliasmark", "fieldmark", "stationmark"),
    *("notemark", "whymark", "bymark"),
)
SPEC = """
# commentmark: zorblax asked for 30
part = "CP-700"
revision = "A"

[characteristics.leak]
unit = "mbar*L/s"
max = 1e-6
critical = true
clause = "4.2"

[characteristics.flatness]
unit = "um"
max = 25
aliases = ["aliasmark planarity"]
"""
HEADER = "serial,lot,leak (mbar*L/s),flatness (um)\n"
RECEIPTS = """
supplier,lot,part,revision,quantity,received,promised,po,unit_price,currency
acme,L1,CP-700,A,5,2026-09-01,2026-09-01,PO-1,180,USD
acme,L2,CP-700,A,32,2026-09-08,2026-09-08,PO-2,180,USD
acme,L3,CP-700,A,8,2026-09-15,2026-09-12,PO-3,180,USD
zorblax,L1,CP-700,A,2,2026-09-02,2026-09-02,ZPO-9,4321.87,USD
zorblax,ZLOT77,CP-700,A,40,2026-09-03,2026-09-03,ZPO-9,4321.87,USD
"""
L1 = "A-1,L1,2e-7,12\nA-2,L1,3e-7,14\nA-3,L1,3.2e-6,11\nA-4,L1,1e-7,27\nA-5,L1,4e-7,31\n"


def sound(prefix, lot, count):
    return HEADER + "".join(
        f"{prefix}{n},{lot},{1 + n * 7 % 41 / 10:.1f}e-7,{9 + n * 5 % 83 / 10}\n" for n in range(count)
    )


def factory(root):
    """acme's L1 has one leak and two plates that are not flat."""
    files = {
        "portal.toml": 'buyer = "Example Compute"\n[complaints]\ncontact = "quality@buyer.example"\n',
        "specs/a.toml": SPEC,
        "suppliers/acme.toml": 'name = "Acme Cooling"\nemail = "quality@acme.example"\n',
        "suppliers/zorblax.toml": 'name = "Quuxite Thermal"\n',
        "receipts/filemark.csv": RECEIPTS,
        "records/acme/L1.csv": HEADER + L1,
        "records/acme/L2.csv": sound("B-", "L2", 32),
        "records/acme/L3.csv": sound("C-", "L3", 8),
        "records/zorblax/L1.csv": HEADER + "ZSER-1,L1,9e-6,12\nA-1,L1,2e-7,12\n",
        "records/zorblax/ZLOT77.csv": sound("ZSER-7", "ZLOT77", 40),
    }
    return write(root, files)


def fleet(root, hot=None):
    """Adds burn-in. Unless `hot` names serials, L2 is hot in slots 2 and 5, and one plate of L3 on its own."""
    plates = [*(("L2", f"B-{n}") for n in range(32)), *(("L3", f"C-{n}") for n in range(8))]
    plates = [("acme", *plate) for plate in plates]
    mounts = ["supplier,plate_lot,plate_serial,host,slot,gpu_serial,rack,tim_lot,integrator"]
    results = ["gpu_serial,r_mk_per_w,power_w"]
    others = [("zorblax", "ZLOT77", f"ZSER-7{n}") for n in range(40)]
    for host in range(10):
        for slot in range(8):
            supplier, lot, serial = (plates if (host + slot) % 2 else others).pop(0)
            gpu = f"gpumark{host}{slot}"
            heat = 13 * (serial in hot if hot else (lot == "L2" and slot in (2, 5)) or serial == "C-0")
            mounts.append(f"{supplier},{lot},{serial},hostmark{host},{slot},{gpu},rackmark,timmark,integmark")
            results.append(f"{gpu},{45 + heat + ((host * 8 + slot) * 7 % 13 - 6) / 6:.2f},700")
    files = {
        "inventory/filemark.csv": "\n".join(mounts) + "\n",
        "burnin/2026-10-05/filemark.csv": "\n".join(results) + "\n",
    }
    return write(factory(root), files)


def assessed(root, on=TODAY):
    return portal.assess(root, as_of=on)


def later(days):
    return TODAY + dt.timedelta(days)


def runner(cli, root):
    """Runs a command in the workspace, and gives its JSON document."""

    def run(*arguments, status=0, on=TODAY):
        result = cli("-C", root, "--as-of", on, *arguments, "--json")
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


def fill(form, answers, to=None):
    """Types each answer beside its label, as a supplier would."""
    book = openpyxl.load_workbook(form)
    cells = {label.value: cell for label, cell, *_ in book.worksheets[0].iter_rows()}
    for label, answer in answers.items():
        cells[label].value = answer
    book.save(to or form)
    return to or form
