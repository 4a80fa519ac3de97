"""Whatever a sheet holds, it is read or refused."""

import contextlib
import csv
import io
import random

import pytest

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.model.receipts import ReceiptTerms
from portal.read.receipts.export import read_export
from tests.helpers.sent import read, saved, spec_of, xlsx

SPEC = spec_of("""
clean = { iso4406 = "17/15/12", per = "lot" }
dp = { unit = "kPa", max = 24, conditions.flow = { unit = "L/min", min = 1 } }
""")
NAMES = [
    *("serial", "serial", "lot", "Lot:", "leak (mbar l/s)", "flatness", "Flatness P1 (um)", "dp (kPa)", "flow", "date"),
    *(
        "time",
        "characteristic",
        "value",
        "unit",
        "result",
        "location",
        "Max",
        "particles_4um",
        "supplier",
        "part",
        "qty",
    ),
]
VALUES = [
    *("001", "002", "L7", "L7", "12.5", "1,5", "<1e-9", "um", "N/A", "#REF!", "14/03/2026", "08:00", "Total", "yes"),
    *("Lot: L8", "flow: 2 lpm", "dp", "flow", "leak", "P1", "1", "2", "see note 1", "", "", "", ""),
]


def jumble(rng):
    width = rng.randint(1, 6)
    rows = [
        [rng.choice(NAMES if rng.random() < share else VALUES) for _ in range(width - (rng.random() < 0.2))]
        for share in rng.choices([0.9, 0.3, 0], [2, 1, 3], k=rng.randint(1, 8))
    ]
    if rng.random() < 0.2:
        return xlsx(rows, merged=[rng.choice(["A1:B1", "A1:A2", "B2:C3", "A3:A4"])])
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


@pytest.mark.parametrize("seed", range(10))
def test_no_traceback_and_every_reading_has_its_record(tmp_path, seed):
    rng, readable = random.Random(seed), 0
    for _ in range(25):
        content = jumble(rng)
        with contextlib.suppress(Refused):
            read_export(saved(tmp_path, content), "file", Dialect(), ReceiptTerms(), "UTC")
        with contextlib.suppress(Refused):
            found = read(tmp_path, content, rng.choice([SPEC, SPEC, None]))
            assert (dict(found.records.schema), dict(found.readings.schema)) == (
                tables.FILE_RECORDS,
                tables.FILE_READINGS,
            )
            assert found.records["record"].is_unique().all()
            assert set(found.readings["record"]) <= set(found.records["record"])
            readable += 1
    assert readable
