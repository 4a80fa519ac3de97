import datetime as dt
import json

import pytest

from portal.model.config.dialect import Dialect
from portal.model.problems import Refused
from portal.read.known_columns import Column, read_table
from tests.helpers.sent import ods, saved, xls, xlsx

COLUMNS = (
    Column("supplier", "id", ("vendor",), needed=True),
    Column("lot", "id"),
    Column("quantity", "integer", ("qty",), needed=True),
    Column("received", "date"),
    Column("price", "number"),
)
HEAD = "supplier,lot,quantity,received,price\n"
BODY = "acme,007,1250,2026-03-14,180.5\nbolt,L8,20,2026-04-03,\n"
ROWS = [("acme", "007", 1250, dt.date(2026, 3, 14), 180.5), ("bolt", "L8", 20, dt.date(2026, 4, 3), None)]
GRID = [HEAD.strip().split(","), *ROWS]


def table(tmp_path, content, wanted=COLUMNS, **dialect):
    frame, problems = read_table(saved(tmp_path, content), "receipts/a", wanted, Dialect(**dialect), timezone="UTC")
    return frame.select(column.name for column in wanted).rows(), problems


SAME = {
    "clean": HEAD + BODY,
    "ERP report": "Goods receipts,Plant 1000\nRun on:,2026-05-01\n\n" + HEAD + BODY + "Total,,1270,,\n2 records\n",
    "subtotals": HEAD + BODY.replace("\nbolt", "\nacme Total,,1250,,\n" + HEAD + "bolt"),
    "unnamed total": HEAD + BODY + "\n,,1270,,\n",
    "American": "Vendor No.,Batch,Qty,Date Received,Price\n"
    'acme,007,"1,250",3/14/26,180.50\nbolt,L8,20 pcs,4/3/26,N/A\n',
    "German": "Vendor;Charge;Stückzahl;Wareneingang;Price\nacme;007;1.250;14.03.2026;180,50\nbolt;L8;20;03.04.2026;\n",
    "JSON": json.dumps([dict(zip(GRID[0], row, strict=True)) for row in ROWS], default=str),
    "a sheet for each month": xlsx({"Notes": [["Exported by the ERP"]], "March": GRID[:2], "April": GRID[::2]}),
    "xls": xls(GRID),
    "ods": ods(GRID),
}


@pytest.mark.parametrize("kind", SAME)
def test_reads_as_the_clean_table(tmp_path, kind):
    rows, problems = table(tmp_path, SAME[kind])
    assert rows == ROWS
    assert {problem.severity for problem in problems} <= {"note"}


def test_a_supplier_above_the_table_and_names_that_look_like_totals(tmp_path):
    rows, _ = table(tmp_path, "Supplier: acme\nlot,qty\nL1,5\n")
    assert rows == [("acme", "L1", 5, None, None)]
    rows, _ = table(tmp_path, HEAD + "Total Cooling Ltd,L1,5,2026-03-14,1\nMax,L2,5,2026-03-14,1\n100234,L3,5,,\n")
    assert [row[0] for row in rows] == ["Total Cooling Ltd", "Max", "100234"]


def test_each_bad_cell_has_its_error_and_the_rest_is_read(tmp_path):
    rows, problems = table(tmp_path, HEAD + "acme,1.65E+12,2.5,soon,#REF!\n,L8,20,2026-04-03,\n")
    assert rows == [("acme", None, None, None, None), (None, "L8", 20, dt.date(2026, 4, 3), None)]
    assert [(p.file, p.row, p.column, p.code) for p in problems] == [
        ("receipts/a", 3, "supplier", "cell-unreadable"),
        ("receipts/a", 2, "lot", "identifier-ruined"),
        *(("receipts/a", 2, name, "cell-unreadable") for name in ("quantity", "received", "price")),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "supplier,lot,quantitty\nacme,L1,5\n",
            'quantity = "quantitty" to `columns` in [files.receipts] of portal.toml',
        ),
        ("who,what,many\nacme,L1,5\n", "`supplier` is missing"),
        (HEAD + "acme,L1,5,03/04/2026,1\n", 'In [files.receipts] of portal.toml write `date_order = "dmy"`'),
        (HEAD + 'acme,L1,5,2026-03-04,"1,250"\n', 'decimal = ","'),
        ("supplier,qty,Qty\nacme,1,2\n", "Rename or remove one"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(Refused) as refused:
        table(tmp_path, text)
    assert message in str(refused.value)


def test_a_header_alone_is_an_empty_table(tmp_path):
    assert table(tmp_path, HEAD) == ([], [])


def test_the_dialect_names_columns_and_the_unused_are_listed(tmp_path):
    rows, problems = table(
        tmp_path, "LIFNR,MENGE,recieved\nacme,5,x\n", columns={"supplier": "LIFNR", "quantity": "MENGE"}
    )
    assert rows == [("acme", None, 5, None, None)]
    assert 'received = "recieved"' in problems[0].message


def test_units_times_and_flags(tmp_path):
    log = (Column("time", "time", needed=True), Column("dp", "number", unit="kPa"), Column("changed", "flag"))
    rows, _ = table(
        tmp_path,
        "time,dp (bar),changed\n2026-03-14 08:00,0.5,Y\n2026-03-14 09:00,600 mbar,\n",
        log,
        timezone="Europe/Berlin",
    )
    assert [(row[0].hour, round(row[1], 9), row[2]) for row in rows] == [(7, 50, True), (8, 60, None)]
    assert [p.code for p in table(tmp_path, "time,dp\n2026-03-14,5\n", log)[1]] == ["unit-assumed"]
    with pytest.raises(Refused, match="cannot be converted"):
        table(tmp_path, "time,dp (mm)\n2026-03-14,5\n", log)
