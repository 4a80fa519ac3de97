"""How a defect is known, and where it was found."""

from enum import StrEnum


class DefectBasis(StrEnum):
    """How a defect is known. A defect that only a complaint still lists has that complaint's number instead."""

    FAILS_TODAY = "record"
    REWORKED = "reworked"  # a retest after delivery cleared it
    RECORDED = "recorded"  # the ledger recorded the failure


class EscapeStage(StrEnum):
    """Where an escape was found."""

    BURN_IN = "burn-in"
    FIELD = "field"
