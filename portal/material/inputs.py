"""The inputs of the material stage."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from portal.conform.judge import Conformance
from portal.ledger.state import Ledger
from portal.verdict.lots import Verdicts
from portal.workspace.contents import Workspace


@dataclass(frozen=True, repr=False, eq=False)
class MaterialInputs:
    workspace: Workspace
    ledger: Ledger
    lots: pl.DataFrame
    reasons: pl.DataFrame
    units: pl.DataFrame
    checks: pl.DataFrame
    attempts: pl.DataFrame
    findings: pl.DataFrame
    field_failures: pl.DataFrame
    """With `mark`, `decision` and `charged`."""
    came_back: pl.DataFrame


def material_inputs(
    workspace: Workspace,
    ledger: Ledger,
    conformance: Conformance,
    verdicts: Verdicts,
    findings: pl.DataFrame,
    field_failures: pl.DataFrame,
) -> MaterialInputs:
    return MaterialInputs(
        workspace=workspace,
        ledger=ledger,
        lots=verdicts.lots,
        reasons=verdicts.reasons,
        units=conformance.units,
        checks=conformance.checks,
        attempts=conformance.attempts,
        findings=findings,
        field_failures=field_failures,
        came_back=verdicts.came_back,
    )
