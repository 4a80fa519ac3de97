"""What the ledger stores. These models are its format: a field may be added with a default, never changed."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from portal.model.complaints import ComplaintOutcome, ComplaintSeverity, CostKind, LineStatus
from portal.model.config.base import Model
from portal.model.decisions import DecisionAction

Names = tuple[str, ...]
Amount = Annotated[float, Field(ge=0)]


class Entry(Model):
    on: dt.date
    by: str | None = None
    """Internal."""
    note: str | None = None
    """Internal."""


class LotSnapshot(Model):
    """A lot as it stood when something was decided or published."""

    lot: str
    part: str | None = None
    revision: str | None = None
    received: dt.date | None = None
    verdict: str | None = None
    factory_verdict: str | None = None
    reasons: Names = ()
    """Their codes."""
    quantity: int | None = None
    passed: int | None = None
    failed: int | None = None
    incomplete: int | None = None
    missing: int | None = None
    digest: str | None = None
    """Of its readings."""
    spec_digest: str | None = None


class FrozenFile(Model):
    """A file of which the ledger keeps a copy."""

    name: str
    sha256: str
    kind: Literal["records", "incoming", "spec", "photo", "response", "certificate"]


class Line(Model):
    """One reading against its requirement, as it is printed."""

    lot: str
    serial: str | None = None
    characteristic: str
    label: str
    location: str | None = None
    status: LineStatus
    critical: bool = False
    conceded: bool = False
    """The buyer has accepted it as it is, and claims nothing for it."""
    measured: str
    required: str
    clause: str | None = None
    value: float | None = None
    unit: str | None = None
    written: str | None = None
    found: dt.date | None = None
    """The day of a failure in service."""
    source: str | None = None
    file: str | None = None
    sheet: str | None = None
    row: int | None = None
    column: str | None = None


class HotPlate(Model):
    """One plate of a finding, with its burn-in result."""

    lot: str | None = None
    serial: str | None = None
    host: str | None = None
    """A pseudonym."""
    slot: str | None = None
    temp_c: float | None = None
    inlet_c: float | None = None
    power_w: float | None = None
    r_mk_per_w: float | None = None
    r_step_mk_per_w: float | None = None
    peer_median: float | None = None
    z: float | None = None
    flagged: bool = False
    max_mk_per_w: float | None = None
    """The spec's limit, where it has one."""

    @property
    def resistance(self) -> float | None:
        """What the limit judges: R, or the slope where no inlet was logged."""
        return self.r_step_mk_per_w if self.r_mk_per_w is None else self.r_mk_per_w

    @property
    def over_limit(self) -> bool:
        return self.max_mk_per_w is not None and (self.resistance or 0) > self.max_mk_per_w


class FrozenFinding(Model):
    """A finding as it was when the complaint was opened."""

    id: str
    cause: str
    owner: str
    run: str | None = None
    summary: str
    effect_mk_per_w: float | None = None
    effect_low_mk_per_w: float | None = None
    effect_high_mk_per_w: float | None = None
    effect_k: float | None = None
    ruled_out: Names = ()
    plates: tuple[HotPlate, ...] = ()


def flagged_plates(findings: Iterable[FrozenFinding]) -> list[HotPlate]:
    """Each plate once, although it may be in several findings. One with no serial is identified by its position."""
    plates = [plate for finding in findings for plate in finding.plates if plate.flagged]
    return list({(plate.lot, plate.serial or (plate.host, plate.slot)): plate for plate in plates}.values())


class CostItem(Model):
    """One line of a claim, in the claim's currency."""

    what: str
    amount: Amount
    kind: CostKind = CostKind.OTHER
    lot: str | None = None
    units: int | None = None
    rate: Amount | None = None
    """With `units`: the amount is their product, to the cent."""
    serials: Names = ()
    """Those of the units that are known by serial."""


class Request(Entry):
    """A complaint as it was opened, with its evidence. All but `by`, `note` and `override` goes to the supplier."""

    number: str
    supplier: str
    supplier_name: str
    vendor_number: str | None = None
    to: str | None = None
    buyer: str | None = None
    contact: str | None = None
    notice: str | None = None
    subject: str
    description: str | None = None
    severity: ComplaintSeverity
    defects: Names
    """What it is about, as the tags of `defects.py`, such as `fail:leak`."""
    lots: tuple[LotSnapshot, ...]
    part: str | None = None
    """Of a complaint that names no lot."""
    orders: Names = ()
    units: tuple[tuple[str, str], ...] = ()
    """The lot and serial of each unit complained of."""
    quantity: int | None = None
    """How many units are complained of, with or without a serial."""
    statements: Names = ()
    lines: tuple[Line, ...] = ()
    findings: tuple[FrozenFinding, ...] = ()
    containment: Names = ()
    records_asked: Names = ()
    costs: tuple[CostItem, ...] = ()
    currency: str | None = None
    containment_due: dt.date
    response_due: dt.date
    payment_days: int = 30
    """From the day that it is upheld until its money is due."""
    rma: str | None = None
    files: tuple[FrozenFile, ...] = ()
    repeat_of: str | None = None
    override: str | None = None
    """Internal: why it was opened although the evidence points elsewhere."""


class Amendment(Entry):
    """New terms for a complaint. Its evidence cannot be amended."""

    number: str
    containment_due: dt.date | None = None
    response_due: dt.date | None = None
    costs: tuple[CostItem, ...] | None = None
    """All lines of the claim from now on."""
    cost_claimed: Amount | None = None
    """One sum in place of all lines."""
    currency: str | None = None
    rma: str | None = None


class Response(Entry):
    """The supplier's answer. `on` is the day it arrived."""

    number: str
    answers: dict[str, str] = Field(default_factory=dict)
    """By the keys of the 8D form."""
    contained: dt.date | None = None
    complete: bool = False
    """It gives a root cause and a corrective action."""
    unread: bool = False
    """Its file could not be read, and nobody has said whether it is complete."""
    interim: bool = False
    """A person has said that what came so far is no full answer."""
    fixed: dt.date | None = None
    """From when the corrective action is in force."""
    cost_agreed: Amount | None = None
    files: tuple[FrozenFile, ...] = ()


class Closure(Entry):
    number: str
    outcome: ComplaintOutcome
    cost_agreed: Amount | None = None
    cost_recovered: Amount | None = None


class AnswerRejection(Entry):
    """The buyer rejects the answer or the objection, and the complaint is open again."""

    number: str
    why: str
    response_due: dt.date


class Credit(Entry):
    """Money that came in. A later one with the same reference corrects it."""

    number: str
    amount: Amount
    reference: str


class Reminder(Entry):
    number: str


FollowUp = Amendment | Response | AnswerRejection | Credit | Reminder | Closure


class NamedFailure(Model):
    """A failure in service, whatever file reports it."""

    serial: str | None = None
    found: dt.date | None = None


class NamedDelivery(Model):
    """A delivery, or with no `received` an overdue order."""

    lot: str | None = None
    po: str | None = None
    received: dt.date | None = None
    promised: dt.date | None = None


class FailedReading(Model):
    """A check that failed on a shipped unit, or with no serial on a whole lot."""

    serial: str | None = None
    characteristic: str
    location: str | None = None
    source: str | None = None
    tested_at: dt.datetime | None = None
    text: str | None = None
    stated_unit: str | None = None
    value: float | None = None
    bound: str | None = None
    word: str | None = None
    min: float | None = None
    max: float | None = None
    critical: bool = False
    file: str | None = None
    sheet: str | None = None
    row: int | None = None
    column: str | None = None


class LotChange(Model):
    """A lot that is new at a build, or whose verdict or failures differ from the build before."""

    supplier: str
    was: str | None = None
    """Its verdict before."""
    now: LotSnapshot
    """It has no verdict if the lot has left the workspace."""
    changes: Names = ()
    """Each as a clause, such as "its records have changed"."""
    failures: tuple[FailedReading, ...] = ()
    """Today's failures, and earlier ones that no later test and no move to superseded/ has cleared."""
    sample_failed: bool = False
    """The lot failed its sampling plan, now or before a change that needs a release."""


class VerdictLog(Entry):
    """What one build found changed. Internal."""

    lots: tuple[LotChange, ...]


class Decision(Entry):
    """A disposition, a concession, a supplier's dispute or its answer, a released question, or a retraction."""

    number: str
    action: DecisionAction
    supplier: str
    lot: str | None = None
    """None for a concession in advance, or a finding that spans lots."""
    why: str | None = None
    """Internal, except in a dispute and its answer."""
    serials: Names = ()
    """Empty means the whole lot, or what other decisions leave of it."""
    characteristics: Names = ()
    part: str | None = None
    quantity: Annotated[int, Field(ge=1)] | None = None
    since: dt.date | None = None
    until: dt.date | None = None
    """A concession covers lots received from `since` up to and including this day."""
    min: float | None = None
    max: float | None = None
    unit: str | None = None
    """How far a concession lets the value go, in the spec's unit."""
    readings: tuple[tuple[str | None, str, str | None], ...] = ()
    """The serial, characteristic and result of each reading disputed, struck or upheld."""
    failures: tuple[NamedFailure, ...] = ()
    deliveries: tuple[NamedDelivery, ...] = ()
    finding: str | None = None
    question: str | None = None
    change: str | None = None
    """The change of a spec or record whose freed units are released."""
    replaces: str | None = None
    basis: LotSnapshot | None = None
    lifts: tuple[tuple[str, str | None, str], ...] | None = None
    """The reason, serial and subject of each block that it lifts. Without it, `basis.reasons` shows what was known."""
    lot_serials: Names | None = None
    """All serials of a lot that is sent away whole. A later delivery may bring others."""
    recent_tests: tuple[tuple[str | None, str, int], ...] | None = None
    """For rework and sorting: serial, characteristic and number of the tests of that day or later, or with no date."""
    failed: tuple[FailedReading, ...] = ()
    """What had failed on the units that it disposes of."""
    files: tuple[FrozenFile, ...] = ()
    """The certificate that is signed for."""


class Pack(Entry):
    """A pack that was published for a supplier."""

    supplier: str
    issue: int
    """Counts from 1 for each supplier."""
    version: str
    manifest_sha256: str
    lots: tuple[LotSnapshot, ...] = ()
    complaints: dict[str, str] = Field(default_factory=dict)
    """The status of each."""
    open_sums: dict[str, float] = Field(default_factory=dict)
    """By complaint, for those with a claim."""
    period: str | None = None
    """That of `score` and `grade`. None: all history."""
    decisions: Names = ()
    score: float | None = None
    grade: str | None = None


class ClosedPeriod(Entry):
    period: str
    start: dt.date
    end: dt.date
    figures: JsonValue
    policy: JsonValue


KINDS: dict[str, type[Entry]] = {
    "complaint": Request,
    "amendment": Amendment,
    "response": Response,
    "answer-rejection": AnswerRejection,
    "credit": Credit,
    "reminder": Reminder,
    "closure": Closure,
    "decision": Decision,
    "pack": Pack,
    "period": ClosedPeriod,
    "verdicts": VerdictLog,
}
