"""Files that are read as one table give just what each gives by itself."""

import random
import re
import tomllib
from functools import partial

import polars as pl
import pytest

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.spec import Spec
from portal.read.layout.names import spec_hints
from portal.read.records import many_files
from portal.read.records.file import RecordReader
from tests.helpers.workspaces import SPEC

MORE = """
[characteristics.burrs]
unit = "count"
max = 2000
[characteristics.visual]
equals = "pass"
[characteristics.cleanliness]
iso4406 = "17/15/12"
"""
KNOWN, CONDITIONS = spec_hints([Spec.model_validate(tomllib.loads(SPEC + MORE))])
COLUMNS = {
    "serial": lambda lot, n: f"P{lot}-{n:02}",
    "lot": lambda lot, n: f"L{lot}",
    "tested_at": lambda lot, n: f"2026-03-{lot % 28 + 1:02} 08:{n:02}",
    "leak (mbar*L/s)": lambda lot, n: f"{n + 1}.5e-08",
    "flatness (um)": lambda lot, n: f"1{n}.{lot % 9 + 1}",
    "burrs": lambda lot, n: str(n),
    "visual": lambda lot, n: "OK",
    "result": lambda lot, n: "PASS",
    "shipped": lambda lot, n: "yes",
    "joining_run": lambda lot, n: f"R-{n % 2}",
    "operator": lambda lot, n: "Wei Chen",
    "attempt": lambda lot, n: "1",
    "particles_4um": lambda lot, n: "900",
}
ODD_CELLS = (
    *(
        "",
        " ",
        "n/a",
        "-",
        "#N/A",
        "nan",
        "inf",
        "<0.01",
        ">=5",
        "1,5",
        "1.250",
        "1,250",
        "1.250.000",
        "1 250",
        "12 um",
    ),
    *("1.65E+12", "12345000000", "1", "2", "007", "7.0", "'0012", '="12"', '"', '"12.5"', '"a,b"', "１２", "9e999"),
    *("FAIL", "hold", "done", "N", "Max", "Total", "Average", "Lot", "serial", "flatness", "um", "m3", "Item", "Spec"),
    *("ALL", "same", "Lot: L9", "leaks at port 2", "differential", "PLANID", "MEAS", "Unit: mm", "leak-1", "sample1"),
    *("2026-02-30", "2026-03-04", "2026-3-4 8:05", "2026-03-04T08:00:00+02:00", "04.03.2026", "03/04/2026", "08:00"),
    *("3/24/2026 8:05 PM", "24/3/2026 12:05 AM", "2026-03-04 13:05 PM", "1,500", "0,125", "1.500"),
    *("13/04/2026", "04.13.2026", "2026-03-29 02:30", "46085", "0000-00-00", "\u00a012.5", "e\u0301", "P1-01"),
)
ODD_LINES = ("", "Checked by Li", "Lot: L77", "Unit: mm", "Max,,,1e-6,25", "P1-01 leaks", ",,,,", "sep=;", "1,2,3,4")


def rows_of(lot, columns, count=6):
    return [list(columns), *([COLUMNS[name](lot, n) for name in columns] for n in range(count))]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def read_both_ways(folder, texts, monkeypatch, **dialect):
    """The names of the files that were read together."""
    paths = {}
    for number, text in enumerate(texts):
        paths[f"{number:03}.csv"] = path = folder / f"{number:03}.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    reader_of = partial(
        RecordReader, dialect=Dialect(**dialect), timezone="Europe/Berlin", known=KNOWN, conditions=CONDITIONS
    )
    fast = many_files.read_many(paths, reader_of)
    with monkeypatch.context() as patch:
        patch.setattr(many_files, "MIN_FILES", len(paths) + 1)
        plain = many_files.read_many(paths, reader_of)
    assert not plain.together
    assert fast.problems == plain.problems
    assert fast.parts == plain.parts
    for name, schema in (("records", tables.FILE_RECORDS), ("readings", tables.FILE_READINGS)):
        one, other = (tables.stacked(getattr(read, name), schema) for read in (fast, plain))
        differing = pl.concat([one, other]).filter(~pl.struct(pl.all()).is_duplicated())["file"]
        assert not [paths[file].read_text() for file in differing.head(1)]
        assert one.sort("file", maintain_order=True).equals(other)
    return fast.together


def quoted(text):
    return text_of([f'"{cell}"' for cell in line.split(",")] for line in text.splitlines())


@pytest.mark.parametrize(
    ("saved", "dialect"),
    [
        (str, {}),
        (quoted, {}),
        (lambda text: text.replace(",P", ", P"), {}),
        (lambda text: text.replace("-01,", "-01 ,"), {}),
        (lambda text: text.replace("900\n", "900 \n"), {}),
        (lambda text: text.replace("Wei Chen", "Rene\u0301\u00a0"), {}),
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), {}),
        (lambda text: text.replace(",", "\t").encode("utf-16"), {}),
        (lambda text: text.replace(",", ";").replace(".", ",").replace("2026-03-0", "1.3.202"), {}),
        (lambda text: text.replace(",", ";").replace(".5e-08", ",500").replace(".", ","), {"decimal": ","}),
        (lambda text: re.sub(r"2026-03-0(\d) 0(\S{4})", r"3/\1/2026 \2 PM", text), {"date_order": "mdy"}),
        (lambda text: text + ",,,,,,\n\n", {}),
        (lambda text: re.sub(r",\w+\n", "\n", text).rstrip(), {}),
        (lambda text: text.replace("Wei Chen", "陈伟").encode("gbk"), {"encoding": "gbk"}),
        (lambda text: text.replace("serial", "Kennung"), {"columns": {"serial": "Kennung"}}),
        (lambda text: text.replace("\n", ",\n").replace(",OK,", ",n/a,", 1), {"ignore": ["old.csv"]}),
    ],
)
def test_tidy_files_are_read_together_however_they_were_saved(tmp_path, monkeypatch, saved, dialect):
    texts = [saved(text_of(rows_of(lot, COLUMNS))) for lot in range(4)]
    assert len(read_both_ways(tmp_path, texts, monkeypatch, **dialect)) == 4


@pytest.mark.parametrize("ignore", ["003.csv", "003.csv, row 3", "P3-02", "003.csv, column operator"])
def test_a_file_of_which_something_is_ignored_is_read_by_itself(tmp_path, monkeypatch, ignore):
    texts = [text_of(rows_of(lot, COLUMNS)) for lot in range(4)]
    assert read_both_ways(tmp_path, texts, monkeypatch, ignore=[ignore]) == ["000.csv", "001.csv", "002.csv"]


def test_a_day_that_does_not_exist_keeps_its_warning_and_spoils_no_other_file(tmp_path, monkeypatch):
    texts = [text_of(rows_of(lot, COLUMNS)) for lot in range(8)]
    texts[6] = texts[6].replace("2026-03-07", "2026-02-30", 1)
    assert len(read_both_ways(tmp_path, texts, monkeypatch)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "planid,partnb,id,serial,flatness\n7,{lot},Flatness,P{lot},12.5\n",
        "serial,characteristic,value\nP{lot},flatness,12.5\nP{lot},leak,1.5e-8\n",
        "serial,flatness,flatness max\nP{lot}1,12.5,25\nP{lot}2,12.5,2{lot}\n",
        "serial,leak,Item,Spec,1,2\n1,1.5e-8,flatness,25,12.{lot},13\n2,1.5e-8,flatness,25,12,13\n",
        "serial,flatness,flatness\nP{lot}1,12.5,13.5\n",
        "serial,flatness\nP{lot}1,12.5\nP{lot}2,13.5\nP{lot}3,1",
    ],
)
def test_other_layouts_and_files_that_may_be_cut_short_are_read_by_themselves(tmp_path, monkeypatch, text):
    assert not read_both_ways(tmp_path, [text.format(lot=lot) for lot in range(1, 5)], monkeypatch)


def damaged(rng, rows, separator):
    row = rng.randrange(1, len(rows))
    column = rng.randrange(len(rows[0]))
    odd = rng.choice(ODD_CELLS)
    kind = rng.choice(["cell"] * 6 + ["column"] * 2 + ["line", "header", "ragged", "cut"])
    if kind == "cut":
        return text_of(rows, separator)[: -rng.randrange(1, 6)]
    if kind == "cell":
        rows[row][column] = odd
    elif kind == "column":
        for cells in rows[1:]:
            cells[column] = odd
    elif kind == "line":
        rows.insert(row + rng.randrange(2), rng.choice(ODD_LINES).split(","))
    elif kind == "header":
        rows.insert(row, rows[0])
    else:
        rows[row] = rng.choice([rows[row][:-1], [*rows[row], odd]])
    return text_of(rows, separator)


@pytest.mark.parametrize("seed", range(6))
def test_no_damage_is_read_differently(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    columns = [name for name in COLUMNS if name in ("serial", "flatness (um)") or rng.random() < 0.6]
    columns[1:] = rng.sample(columns[1:], len(columns) - 1)
    separator = rng.choice(",,;")
    dialect = rng.choice([{}, {}, {"decimal": ","}, {"decimal": "."}, {"date_order": "mdy"}, {"date_order": "dmy"}])
    texts = [text_of(rows_of(lot, columns), separator) for lot in range(3)]
    texts += [damaged(rng, rows_of(lot, columns), separator) for lot in range(3, 25)]
    if dialect.get("decimal") == "," and separator == ";":
        texts = [re.sub(r"(?<=;)(\d+)\.(?=\d(?:e-08)?\b)", r"\1,", text) for text in texts]
    assert len(read_both_ways(tmp_path, texts, monkeypatch, **dialect)) < len(texts)
