"""Problems with reading telemetry."""

from portal.model.problems import Code

LOG_FIELDS_UNKNOWN = Code.error(
    "log-fields-unknown", "A log has no header, and its fields are not given or do not fit."
)
LOG_INTERVAL_UNKNOWN = Code.error("log-interval-unknown", "A log has no times, and its interval is not given.")
LOG_HEADER_CHANGED = Code.error("log-header-changed", "The columns of a log change partway through.")
LOG_EMPTY = Code.error("log-empty", "A log, inlet file or table of results has no row that can be read.")

LOG_VALUES_IMPOSSIBLE = Code.warning("log-values-impossible", "Readings that no sensor can give were left out.")
LOG_LINES_SKIPPED = Code.warning("log-lines-skipped", "Some lines of a log are not samples, such as error messages.")
LOG_CUT_SHORT = Code.warning("log-cut-short", "A compressed log ends early. What it holds was used.")
LOG_QUERY_WARNING = Code.warning("log-query-warning", "Prometheus warned that its answer may lack samples.")
INLET_UNTIMED = Code.warning("inlet-untimed", "One inlet reading with no time was used for the whole run.")

LOG_VALUES_BLANK = Code.note("log-values-blank", "Readings that are missing or a blank code were left out.")
LOG_LAST_LINE = Code.note("log-last-line", "The last line of a log has no line end, and was dropped.")
