"""Writes the starter files of a new workspace."""

from __future__ import annotations

from importlib import resources
from pathlib import Path

from portal.model.problems import Refused
from portal.workspace import codes
from portal.workspace.disk.atomic import write_atomic

FOLDERS = ("suppliers", "records", "incoming", "burnin", "loop", "field")

_SETTINGS = """\
# buyer = "Your company"
# logo = "logo.svg"

# The time zone of times that state none, such as nvidia-smi's. Without it, UTC is assumed.
# timezone = "America/Chicago"

# [costs]
# currency = "USD"
# reseat = 120
# sorting = 4
# gpu_hour = 2.5
"""
_TABLES = {
    "receipts/receipts.csv": "supplier,lot,part,revision,quantity,received,promised,po,unit_price,currency,kind\n",
    "inventory/inventory.csv": "host,slot,gpu_serial,plate_serial,plate_lot,supplier,rack,tim_lot,installed_at\n",
}


def starter_spec(name: str) -> str:
    return resources.files("portal.schemas").joinpath(f"{name}.toml").read_text(encoding="utf-8")


def start_workspace(root: Path, *, boards: bool = False) -> list[str]:
    """Writes the starter files and returns their names. Existing files are not changed."""
    files = {"portal.toml": _SETTINGS, "specs/CP-700-A.toml": starter_spec("cold-plate"), **_TABLES}
    if boards:
        files["specs/GB-8-A.toml"] = starter_spec("gpu-board")
    if (root / "portal.toml").exists():
        # In a workspace that is in use, a starter file that was deleted must not come back.
        files = {name: text for name, text in files.items() if name == "specs/GB-8-A.toml"}
    new = [name for name in files if not (root / name).exists()]
    if not new:
        raise Refused(codes.WORKSPACE_EXISTS("This is a workspace already. Nothing was changed.", file=str(root)))
    for name in new:
        write_atomic(root / name, files[name].encode())
    for folder in FOLDERS:
        (root / folder).mkdir(exist_ok=True)
    return new
