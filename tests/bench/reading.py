"""CPU time to read 900,000 readings in each layout, beside Python's csv module parsing the plain file.

python tests/bench/reading.py
"""

import csv
import json
import random
import tempfile
import time
from pathlib import Path

import xlsxwriter

from portal.model.config.dialect import Dialect
from portal.read.records.file import read_records

NAMES = [f"gap {letter}{letter} (um)" for letter in "bdefgjkqrw"]
PLATES = 90_000  # with one reading a row, many more would exceed the limit of cells in a file


def write_files(folder, plates):
    rng = random.Random(1)
    rows = [[f"{n:07}", "L7", *(round(rng.uniform(1, 24), 4) for _ in NAMES)] for n in range(plates)]
    header = ["serial", "lot", *NAMES]
    plain = "".join(",".join(map(str, row)) + "\n" for row in (header, *rows))
    long = (f"{row[0]},L7,{name},{value}\n" for row in rows for name, value in zip(NAMES, row[2:], strict=True))
    texts = {
        "plain.csv": plain,
        "decimal-comma.csv": plain.replace(",", ";").replace(".", ","),
        "long.csv": "serial,lot,characteristic,value\n" + "".join(long),
        "lines.jsonl": "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    with xlsxwriter.Workbook(folder / "book.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate((header, *rows)):
            sheet.write_row(number, 0, row)
    return [folder / name for name in (*texts, "book.xlsx")]


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def parse(path):
    with path.open(encoding="utf-8") as file:
        return [[float(cell) for cell in row[2:]] for row in list(csv.reader(file))[1:]]


def read(path, readings, times=1):
    for _ in range(times):
        assert read_records(path, path.name, Dialect()).readings["value"].count() == readings


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        paths = write_files(Path(folder), PLATES)
        yardstick = cpu_seconds(parse, paths[0])
        print(f"{'csv module':20}{yardstick:6.1f} s")
        for path in paths:
            seconds = cpu_seconds(read, path, PLATES * len(NAMES))
            print(f"{path.name:20}{seconds:6.1f} s {seconds / yardstick:5.1f} x")
        seconds = cpu_seconds(read, write_files(Path(folder), 90)[0], 900, 1000)
        print(f"{'1,000 small files':20}{seconds:6.1f} s {seconds / yardstick:5.1f} x")
