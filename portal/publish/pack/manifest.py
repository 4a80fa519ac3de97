"""manifest.json. These models are the pack's format: a key may be added with a default, never changed."""

from __future__ import annotations

import datetime as dt

from pydantic import ConfigDict

from portal.model.config.base import Model
from portal.model.statuses import Verdict

NAME = "manifest.json"
FORMAT = 1
RULES = 2  # raise it whenever the same records can get another verdict


class Outcome(Model):
    """What the records and specs alone say of a lot."""

    model_config = ConfigDict(extra="ignore")

    part: str | None
    revision: str | None
    factory_verdict: str
    quantity: int | None
    passed: int
    failed: int
    incomplete: int
    missing: int

    @property
    def counts(self) -> tuple[int, ...]:
        return self.passed, self.failed, self.incomplete, self.missing


class PackedLot(Outcome):
    lot: str
    verdict: str
    checkable: bool = True
    """False where the factory verdict rests on something that is not in the pack."""
    held_by_withheld_file: bool = False
    """A file that stays with the buyer holds the lot. Its counts can be checked, and that it is not rejected."""

    @property
    def is_consistent(self) -> bool:
        """Burn-in can hold a lot that the factory's records accept, and can change nothing else."""
        is_held_by_burnin = self.factory_verdict == Verdict.ACCEPT and self.verdict == Verdict.HOLD
        return self.verdict == self.factory_verdict or is_held_by_burnin

    def differences(self, found: Outcome | None) -> list[str]:
        if found is None:
            return ["the pack has no receipt and no records of it"]
        if not self.is_consistent:
            return [f"the verdict {self.verdict} does not go with the factory verdict {self.factory_verdict}"]
        if self.held_by_withheld_file and found.factory_verdict == Verdict.ACCEPT:
            found = found.model_copy(update={"factory_verdict": Verdict.HOLD})
        pairs = ((name, getattr(self, name), getattr(found, name)) for name in Outcome.model_fields)
        return [
            f"`{name}` is stated as {stated} but comes out as {got}" for name, stated, got in pairs if stated != got
        ]


class PlanInForce(Model):
    model_config = ConfigDict(extra="ignore")

    part: str
    characteristic: str
    severity: str
    """normal or tightened."""


class Manifest(Model):
    model_config = ConfigDict(extra="ignore")

    format: int
    portal_version: str
    rules: int = 1
    """The edition of the rules by which its lots were judged."""
    buyer: str | None
    supplier: str
    issue: int
    as_of: dt.date
    period: str | None = None
    """That of the scorecard. None: all history."""
    changes: tuple[str, ...]
    """Since the issue before."""
    lots: tuple[PackedLot, ...]
    sampling: tuple[PlanInForce, ...] = ()
    """For the supplier's next lot."""
    files: dict[str, str]
    """The SHA-256 of every other file, by its path."""
