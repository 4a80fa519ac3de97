"""The codes of the reasons for a lot's verdict. verdict/reasons.py has the rule behind each."""

from enum import StrEnum


class ReasonCode(StrEnum):
    # The factory's readings
    CONFORMS = "conforms"
    CRITICAL_FAILURE = "critical-failure"
    UNITS_FAILED = "units-failed"
    PASS_CONTRADICTED = "pass-contradicted"
    LOT_TEST_FAILED = "lot-test-failed"
    MARGINAL = "marginal"
    SAMPLE_FAILED = "sample-failed"
    SAMPLE_PASSED = "sample-passed"
    CPK_LOW = "cpk-low"
    CPK_NOT_JUDGED = "cpk-not-judged"
    SENT_AHEAD = "sent-ahead"

    # Evidence that is missing or unclear
    NO_RECORDS = "no-records"
    RECORDS_MISSING = "records-missing"
    UNITS_INCOMPLETE = "units-incomplete"
    LOT_TEST_INCOMPLETE = "lot-test-incomplete"
    SAMPLE_SHORT = "sample-short"
    EVIDENCE_UNCLEAR = "evidence-unclear"
    NO_RECEIPT = "no-receipt"
    NO_SPEC = "no-spec"

    # Mounting and burn-in
    MOUNTED_UNRECORDED = "mounted-unrecorded"
    BURNIN_FINDING = "burnin-finding"
    BURNIN_MEDIAN_HIGH = "burnin-median-high"
    BURNIN_GAPS = "burnin-gaps"
    BURNIN_FLAGS = "burnin-flags"
    BURNIN_CLEAR = "burnin-clear"
    NO_BURNIN = "no-burnin"


def cpk_subject(characteristic: str) -> str:
    """The `subject` of the reason that a characteristic's Cpk is too low."""
    return f"cpk:{characteristic}"
