"""The labels of the columns that a header can be mapped to. The settings files keep the short names."""

from __future__ import annotations

from portal.commands.files.file_view import column_names
from portal.model.file_kinds import FileKind
from portal.model.text.capitals import sentence
from portal.workspace.contents import Workspace

_WORDS = {
    "characteristic": "Name of the test",
    "filter_dp": "Filter pressure drop",
    "gpu": "GPU",
    "gpu_index": "GPU index",
    "gpu_lot": "GPU lot",
    "gpu_model": "GPU model",
    "gpu_serial": "GPU serial",
    "gpu_temp_c": "GPU temperature",
    "gpu_uuid": "GPU UUID",
    "inlet_c": "Inlet, °C",
    "inlet_f": "Inlet, °F",
    "limit": "Their limit",
    "mem_temp_c": "Memory temperature",
    "po": "Purchase order",
    "power_w": "Power",
    "r_mk_per_w": "Resistance",
    "r_step_mk_per_w": "Resistance by slope",
    "result": "Their verdict",
    "stated_supplier": "Supplier",
    "t": "Seconds of load",
    "tim_lot": "TIM lot",
    "value": "Measured value",
}


def column_word(name: str) -> str:
    return _WORDS.get(name) or sentence(name.replace("_", " "))


def column_choices(kind: FileKind, workspace: Workspace) -> dict[str, dict[str, str]]:
    """The word for each name, in groups."""
    own = {name: column_word(name) for name in column_names(kind)}
    if kind not in (FileKind.RECORDS, FileKind.INCOMING):
        return {"Columns": own}
    of_specs = {name: sentence(spec.label(name)) for spec in workspace.specs.values() for name in spec.units()}
    return {"In the spec": of_specs, "About the record": own}
