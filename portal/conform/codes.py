"""Problems found while readings are compared with the spec."""

from portal.model.problems import Code

UNIT_ABSENT = Code.error("unit-absent", "A number that the spec judges has no unit. The file is refused.")
UNIT_WRONG = Code.error("unit-wrong", "A number's unit is unknown, or cannot be converted to the spec's unit.")
COLUMN_UNUSED = Code.warning("column-unused", "A column matches nothing in the spec, so it was not judged.")
READING_UNREADABLE = Code.warning("reading-unreadable", "A cell holds no usable reading. Its unit is incomplete.")
READING_UNDECIDED = Code.warning(
    "reading-undecided",
    "A reading is a bound that does not show whether the limit is met, or its test condition is not met.",
)
ATTEMPTS_CONFLICT = Code.warning("attempts-conflict", "Attempts disagree, and nothing shows which is the later one.")
RETEST_UNKNOWN = Code.warning("retest-unknown", "The buyer re-tested a serial that a lot's complete records lack.")
SERIAL_ABSENT = Code.warning("serial-absent", "A reading that each unit needs is in a row with no serial.")
SERIAL_LOOKALIKE = Code.warning("serial-lookalike", "Two serials of a lot differ only in leading zeros or case.")
PASS_CONTRADICTED = Code.warning("pass-contradicted", "The supplier marked a record PASS, and a value in it fails.")
FAIL_SHIPPED = Code.warning("fail-shipped", "The supplier marked a shipped unit FAIL, though its values pass.")
SCRAP_MOUNTED = Code.warning("scrap-mounted", "A unit recorded as not shipped is mounted. It counts as shipped.")
RECORDS_EXCEED = Code.warning("records-exceed", "A lot has more shipped records than plates received so far.")
