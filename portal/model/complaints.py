"""The enumerations that describe complaints, claims and disputes."""

from __future__ import annotations

from enum import StrEnum


class Party(StrEnum):
    BUYER = "buyer"
    SUPPLIER = "supplier"


class ComplaintSeverity(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"


class ComplaintStatus(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    UPHELD = "upheld"
    WITHDRAWN = "withdrawn"


class ComplaintOutcome(StrEnum):
    """How a complaint was closed."""

    UPHELD = "upheld"
    WITHDRAWN = "withdrawn"


class LineStatus(StrEnum):
    """What one line of a complaint reports."""

    FAIL = "fail"
    INCOMPLETE = "incomplete"
    FIELD = "field"  # a failure in service
    SEEN = "seen"  # a defect with no reading


class NextStep(StrEnum):
    """What a complaint is waiting for."""

    CONTAIN = "contain"
    ANSWER = "answer"
    READ_FILE = "read-file"
    ANSWER_OBJECTION = "answer-objection"
    REVIEW_ANSWER = "review-answer"
    PAY = "pay"

    @property
    def party(self) -> Party:
        if self in (NextStep.CONTAIN, NextStep.ANSWER, NextStep.PAY):
            return Party.SUPPLIER
        return Party.BUYER


class FaultKind(StrEnum):
    """The way in which a unit, or a whole lot, was faulty."""

    FAILED = "failed"  # a reading is out of spec
    LOT_FAILED = "lot-failed"  # a test of the whole lot is out of spec
    OVER_LIMIT = "over-limit"  # over the spec's burn-in limit
    ABOVE_PEERS = "above-peers"  # warmer than its peers in burn-in, but within the limit
    IN_SERVICE = "in-service"


class CostKind(StrEnum):
    """What a line of a claim is for."""

    PARTS = "parts"
    WARM_PARTS = "warm-parts"  # plates that are above their peers, and not defective
    WHOLE_LOT = "whole-lot"
    REMOUNTING = "remounting"
    GPU_TIME = "gpu-time"
    SORTING = "sorting"
    OTHER = "other"  # entered by a person, such as freight or a lump sum


class Mark(StrEnum):
    """What was decided about something that counts against a supplier. The best for the supplier is first."""

    STRUCK = "struck"
    CONCEDED = "conceded"
    DISPUTED = "disputed"  # and not yet answered
    UPHELD = "upheld"


class LotProof(StrEnum):
    """What a later lot shows about the supplier's corrective action."""

    CLEAR = "clear"
    RECURRED = "recurred"
    UNPROVEN = "unproven"  # the evidence that would show the defect has not arrived yet


class FixState(StrEnum):
    HELD = "held"
    RECURRED = "recurred"
    WATCHING = "watching"
