"""The burn-in of a whole workspace: measures its runs, and explains the heat."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from portal.model import tables
from portal.model.evidence import unclear_table
from portal.model.problems import Problem
from portal.model.progress import Progress
from portal.workspace.contents import Workspace


@dataclass(frozen=True, repr=False, eq=False)
class ExplainedBurnIn:
    gpus: pl.DataFrame
    findings: pl.DataFrame
    unclear: pl.DataFrame
    """Holds the lots that a refused input could concern."""
    problems: list[Problem]


def explain_burnin(workspace: Workspace, progress: Progress) -> ExplainedBurnIn:
    if not workspace.runs:
        return ExplainedBurnIn(tables.empty(tables.GPUS), tables.empty(tables.FINDINGS), unclear_table([]), [])
    # These are slow to import, and a workspace for incoming inspection alone never needs them.
    from portal.blame.findings import explain_cached
    from portal.burnin.refused import refused_inputs
    from portal.burnin.runs import measure_runs

    gpus, burnin_problems = measure_runs(workspace, progress)
    gpus, findings, blame_problems = explain_cached(gpus, workspace.inventory, workspace.cache)
    unclear = unclear_table(refused_inputs(workspace, burnin_problems, gpus))
    return ExplainedBurnIn(gpus, findings, unclear, [*burnin_problems, *blame_problems])
