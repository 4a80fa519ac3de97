"""What scores are worked out from."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, fields

import polars as pl

from portal.ledger.state import Ledger
from portal.workspace.contents import Workspace


@dataclass(frozen=True, repr=False, eq=False)
class Evidence:
    workspace: Workspace
    as_of: dt.date
    lots: pl.DataFrame
    units: pl.DataFrame
    checks: pl.DataFrame
    attempts: pl.DataFrame
    gpus: pl.DataFrame
    findings: pl.DataFrame
    ledger: Ledger

    @classmethod
    def within(cls, assessment: object) -> Evidence:
        return cls(**{field.name: getattr(assessment, field.name) for field in fields(cls)})
