"""When the time of one record shows that it is later than another."""

from __future__ import annotations

import datetime as dt

import polars as pl
from polars import col

# A date with no time of day is read as midnight, and stands for any time of that day. The next midnight must count as
# later, and it comes after 23 hours on the day when the clocks go forward.
_SHORTEST_DAY = dt.timedelta(hours=23)
_END_OF_DAY = col("tested_at") + (_SHORTEST_DAY - dt.timedelta.resolution)

# Another record is later than this one only if its `tested_at` is after this time.
LATEST_POSSIBLE_TIME = pl.when("whole_day").then(_END_OF_DAY).otherwise("tested_at")
