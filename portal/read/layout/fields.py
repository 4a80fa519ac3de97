"""The portal's own names for the columns of a table."""

from __future__ import annotations

from enum import StrEnum


class Field(StrEnum):
    """What a column of a record file holds, unless it is one of the spec's characteristics or conditions.

    The value is its name under [columns] in a profile. Most values are also columns of FILE_RECORDS.
    """

    SERIAL = "serial"
    LOT = "lot"
    SAMPLE = "sample"  # a piece of a report that has a number but no serial
    PART = "part"
    REVISION = "revision"
    STATED_SUPPLIER = "stated_supplier"
    SHIPPED = "shipped"

    # How the plate was made.
    COPPER_LOT = "copper_lot"
    MACHINING_BATCH = "machining_batch"
    JOINING_RUN = "joining_run"
    FIN_PROCESS = "fin_process"
    JOINING_PROCESS = "joining_process"

    # The test.
    TESTED_AT = "tested_at"
    TIME = "time"  # the time of day beside a date, or a whole timestamp
    ATTEMPT = "attempt"
    STATION = "station"
    LOCATION = "location"
    POINT = "point"  # tells readings apart, such as Side or Axis
    RESULT = "result"

    # For tables with one reading per row.
    CHARACTERISTIC = "characteristic"
    VALUE = "value"
    UNIT = "unit"
    LIMIT = "limit"
