"""Problems with claims and with what a supplier sends back."""

from portal.model.problems import Code

ALREADY_CLAIMED = Code.warning("already-claimed", "Another complaint claims for the same units.")
SORTING_ASSUMED = Code.note("sorting-assumed", "A claim bills the sorting of a rejected lot before it is decided.")
CLAIM_BILLS_STRUCK = Code.warning("claim-bills-struck", "A claim bills a unit that has been struck since.")
CLAIM_OVERPAID = Code.warning("claim-overpaid", "More has been credited on a complaint than is owed.")
CLAIM_WAIVED = Code.note("claim-waived", "A complaint was closed at a lower sum than it claims.")
ANSWER_UNCHANGED = Code.warning("answer-unchanged", "A supplier sent an answer again that was rejected before.")
DISPUTE_ROW_SKIPPED = Code.warning("dispute-row-skipped", "A row of a dispute form was not recorded.")
DOCUMENTS_OUTDATED = Code.warning("documents-outdated", "A complaint changed, and its files could not be replaced.")
