"""Problems with reading a table."""

from portal.model.problems import Code

FILE_UNREADABLE = Code.error("file-unreadable", "A file cannot be opened, is damaged, or has no known format.")
FILE_TOO_LARGE = Code.error("file-too-large", "A file exceeds a limit on size, rows, columns or nesting.")
ENCODING_WRONG = Code.error("encoding-wrong", "A text file is not in the declared encoding, by default UTF-8.")
TABLE_MISSING = Code.error("table-missing", "No table was found in a file.")
SHEET_MISSING = Code.error("sheet-missing", "The sheet that the profile names is not in the workbook.")
COLUMN_MISSING = Code.error("column-missing", "A table lacks a required column.")
COLUMN_REPEATED = Code.error("column-repeated", "Two columns have the same meaning, and it is unclear which to use.")
UNIT_UNCLEAR = Code.error("unit-unclear", "A column states two different units, or one that does not fit.")
DECIMAL_AMBIGUOUS = Code.error("decimal-ambiguous", "A number such as 1,250 can be read in two ways.")
DATE_AMBIGUOUS = Code.error("date-ambiguous", "A date such as 03/04/2026 can be read in two ways.")
IDENTIFIER_ROUNDED = Code.error("identifier-ruined", "A spreadsheet has rounded a serial or lot, as in 1.65E+12.")
CELL_UNREADABLE = Code.error("cell-unreadable", "A cell that the table depends on is empty or cannot be read.")
ROW_OVERLONG = Code.error("row-overlong", "A row has more cells than the header, so they may have shifted.")

CELL_IGNORED = Code.warning("cell-ignored", "A test time, result or shipped mark could not be read.")
ROW_UNEVEN = Code.warning("row-uneven", "A row of a text file has more or fewer separators than the header.")
UNIT_ASSUMED = Code.warning("unit-assumed", "A column of a log states no unit, so the usual one was assumed.")
LABEL_IGNORED = Code.warning("label-ignored", "A value written outside the table may be a limit, and was not used.")
FILLED_DOWN = Code.warning("filled-down", "A lot or serial written once was applied to the rows below it too.")
SHEET_UNREAD = Code.warning("sheet-unread", "A sheet or rows that may hold readings were not read.")

ROWS_SKIPPED = Code.note("rows-skipped", "Rows of limits, summaries or remarks were not taken as data.")
FILE_SKIPPED = Code.note("file-skipped", "A document or picture is among the tables. It is not evidence.")
SHEET_SKIPPED = Code.note("sheet-skipped", "A sheet has no table, for example a cover sheet.")
LABEL_USED = Code.note("label-used", "A value written outside the table was taken as a reading or test condition.")
COLUMN_OVERLOOKED = Code.warning("column-overlooked", "An unused column may be one that blame or a score needs.")
COLUMN_IGNORED = Code.note("column-ignored", "A column holds the supplier's limits, or is not one that is read.")
