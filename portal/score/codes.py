"""Problems with periods and reviews."""

from portal.model.problems import Code

PERIOD_INVALID = Code.error("period-invalid", "A period is no month, quarter, year or range of dates.")
PERIOD_NOT_OVER = Code.error("period-not-over", "A period cannot be closed before its last day.")
REVIEW_NOT_XLSX = Code.error("review-not-xlsx", "The name of a review's workbook does not end in .xlsx.")
CLOSE_WITH_REFUSALS = Code.error("close-with-refusals", "A period is not closed while an input is refused.")
CLOSED_UNWRITTEN = Code.error("closed-unwritten", "A period is closed, but not all its files were written.")
PERIOD_EMPTY = Code.warning("period-empty", "Nothing was received in the period under review.")
NO_EXCHANGE_RATE = Code.warning("no-exchange-rate", "Amounts in currencies with no rate are neither added nor ranked.")
