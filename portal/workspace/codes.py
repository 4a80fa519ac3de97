"""Problems with how a workspace's files fit together."""

from portal.model.problems import Code

NO_WORKSPACE = Code.error("no-workspace", "The folder has none of the files or folders of a workspace.")
WORKSPACE_EXISTS = Code.error("workspace-exists", "`portal init` was run in a workspace that is already in use.")
FILE_UNOPENED = Code.error("file-unopened", "A file does not exist, or you have no permission to read it.")
FILE_MISPLACED = Code.error("file-misplaced", "A supplier's file is not in any supplier's folder.")
ROW_MISFILED = Code.warning("row-misfiled", "Rows filed under one supplier belong to another. Both lots are held.")
FILE_REPEATED = Code.note("file-repeated", "The same file was sent twice. It counts once.")
NO_ROWS = Code.error("no-rows", "A file given to `portal check` has no rows.")
SPEC_REPEATED = Code.error("spec-repeated", "Two spec files describe the same part and revision.")
SPEC_ABSENT = Code.error("spec-absent", "A lot's part and revision have no spec. The lot is held.")
SUPPLIER_AMBIGUOUS = Code.error("supplier-ambiguous", "Two profiles have the same name or vendor number.")
LOT_ABSENT = Code.error("lot-absent", "Records name no lot, and their serials do not show it.")
LOT_LOOKALIKE = Code.warning("lot-lookalike", "Records and receipts spell what may be one lot in two ways.")
RECEIPT_INVALID = Code.error("receipt-invalid", "A receipt lacks a value, or has an impossible one.")
RECEIPT_CONFLICT = Code.error("receipt-conflict", "Deliveries of one lot name different parts or revisions.")
RECEIPT_REPEATED = Code.note("receipt-repeated", "Exports overlap. A delivery in several files counts once.")
RECEIPTS_SKIPPED = Code.note("receipts-skipped", "Receipts of parts that have no spec were counted and skipped.")
INVENTORY_INVALID = Code.error("inventory-invalid", "An inventory row names no plate or no GPU.")
PLATE_AMBIGUOUS = Code.warning(
    "plate-ambiguous", "Several suppliers use this serial or lot; it is linked to none of them."
)
PLATE_UNKNOWN = Code.warning("plate-unknown", "A mounted or failed plate's serial is not in its lot's records.")
RECEIPT_DIFFERS = Code.warning("receipt-differs", "Two exports disagree about one delivery. It counts once.")
RECEIPT_UNCLEAR = Code.error("receipt-unclear", "It is unclear how many pieces were delivered. The lot is held.")
RECEIPT_PRICE_UNCLEAR = Code.warning(
    "receipt-price-unclear", "It is unclear whether a price is per piece. It is not used."
)
RECEIPTS_LEFT_OUT = Code.note("receipts-left-out", "Rows that are not deliveries were left out or subtracted.")
RECEIPTS_EARLY = Code.note("receipts-early", "Lots received before `records_since` are neither judged nor scored.")
FAILURE_OWNER_UNKNOWN = Code.warning("failure-owner-unknown", "A ticket does not say whose fault a failure was.")
FILTER_LOG_EMPTY = Code.error("filter-log-empty", "A file in loop/ gives no pressure drop.")
OUTPUT_AMONG_INPUTS = Code.error("output-among-inputs", "An output would be written among the inputs.")
OUTPUT_EXISTS = Code.error("output-exists", "An output would replace a file that is not the portal's or was edited.")
OUTPUT_IN_USE = Code.error("output-in-use", "An output cannot be replaced. It may be open in another program.")
OUTPUT_UNWRITTEN = Code.error("output-unwritten", "An output cannot be written, for example on a full disk.")
