"""The result of one GPU in one run."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from portal.burnin import codes
from portal.model.problems import Code
from portal.read.telemetry.samples import THROTTLE_FLAG, Samples

FIGURES = (
    "temp_c",
    "power_w",
    "inlet_c",
    "r_mk_per_w",
    "r_step_mk_per_w",
    "offset_k",
    "mem_temp_c",
    "r_mem_mk_per_w",
)
# Figures are rounded, so that the noise of 32-bit numbers cannot push a reading at the limit over it.
DECIMALS = 4


class Fault(NamedTuple):
    """Why a GPU has no resistance, or no plate."""

    code: Code
    message: str


class ZoneEvidence(StrEnum):
    """What a GPU's samples say about the time zone of its inlet log."""

    AGREES = "agrees"
    DISAGREES = "disagrees"
    OPEN = "open"


@dataclass(slots=True)
class Result:
    samples: int | None = None
    temp_c: float | None = None
    power_w: float | None = None
    inlet_c: float | None = None
    r_mk_per_w: float | None = None
    r_step_mk_per_w: float | None = None
    offset_k: float | None = None
    mem_temp_c: float | None = None
    r_mem_mk_per_w: float | None = None
    throttled: bool = False
    fault: Fault | None = None
    """Why there is no `r_mk_per_w`."""
    notes: list[str] = field(default_factory=list)
    zone_evidence: ZoneEvidence | None = None
    """None where no shift of the inlet log by hours would change R."""
    zone_hours: float | None = None
    """How far the inlet log is, or could be, ahead."""
    r_step_without_inlet: float | None = None
    """The slope that is used if the inlet log turns out to be hours off."""

    def drop_inlet(self, fault: Fault) -> None:
        self.fault = fault
        self.inlet_c = None
        self.r_mk_per_w = None
        self.r_mem_mk_per_w = None
        self.offset_k = None
        self.r_step_mk_per_w = self.r_step_without_inlet


def ready_result(rows: Samples) -> Result:
    """A result that a team's own pipeline calculated, once or in several rows."""
    result = Result()
    for name, column in rows.items():
        stated = {value for value in column.tolist() if not math.isnan(value)}
        if not stated:
            continue
        if name in ("r_mk_per_w", "r_step_mk_per_w") and len(stated) > 1:
            advice = "Keep one, put the other into a run of its own, or tell the GPUs apart with gpu_uuid."
            return Result(fault=Fault(codes.GPU_AMBIGUOUS, f"It has several ready results that differ. {advice}"))
        if name == "samples":
            result.samples = int(max(stated))
        elif name.startswith(THROTTLE_FLAG):
            result.throttled |= max(stated) > 0
        elif (figure := name.removeprefix("gpu_")) in FIGURES:
            setattr(result, figure, round(max(stated), DECIMALS))
    if result.r_mk_per_w is None and result.r_step_mk_per_w is None:
        result.fault = Fault(codes.GPU_UNMEASURED, "Its ready result is missing or impossible. Give it in mK/W.")
    return result
