"""Problems with the record of verdicts."""

from portal.model.problems import Code

VERDICT_CHANGED = Code.warning(
    "verdict-changed", "An edited spec or record freed a failed unit. It stays in quarantine until released."
)
VERDICTS_UNRECORDED = Code.warning(
    "verdicts-unrecorded", "The ledger cannot be written, so this build did not record its verdicts."
)
