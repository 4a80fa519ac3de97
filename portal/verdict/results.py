"""What pages show of the verdict stage, beside its frames."""

from __future__ import annotations

from dataclasses import dataclass

from portal.model.config.spec import Sampling
from portal.model.statuses import Inspection


@dataclass(frozen=True)
class PlanInForce:
    supplier: str | None
    part: str
    characteristic: str
    sampling: Sampling
    severity: Inspection
