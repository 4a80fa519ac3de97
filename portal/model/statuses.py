"""Statuses of readings and units, and verdicts of lots. Frames, the ledger and the JSON store them as text."""

from enum import StrEnum


class Status(StrEnum):
    """The status of an attempt, a check, a sample or a unit."""

    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"


class WhyIncomplete(StrEnum):
    MISSING = "missing"
    UNREADABLE = "unreadable"
    OPEN_BOUND = "open-bound"  # such as "<5" against a limit of 2
    NOT_COMPARABLE = "not-comparable"  # not tested under the spec's conditions
    CONFLICTING = "conflicting"  # a failure and a pass, in no known order


class Verdict(StrEnum):
    """The verdict of a lot. The worst is first."""

    REJECT = "reject"
    HOLD = "hold"
    ACCEPT = "accept"


class TargetOutcome(StrEnum):
    """How a supplier stands against one target of its contract."""

    MET = "met"
    MISSED = "missed"
    TOO_EARLY = "too early to tell"


class RecordSource(StrEnum):
    """Who made a test."""

    FACTORY = "factory"
    BUYER = "buyer"  # a re-test in incoming/


class Per(StrEnum):
    """What a characteristic is measured on."""

    UNIT = "unit"
    LOT = "lot"
    SAMPLE = "sample"


class Inspection(StrEnum):
    """How strict a sampling plan is. The standard, and so the key in JSON, calls this its severity."""

    NORMAL = "normal"
    TIGHTENED = "tightened"
