"""Files as suppliers send them, and what the portal makes of them."""

import datetime as dt
import io
import textwrap
import tomllib
import zipfile
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pytest
import xlwt

from portal.model.config.dialect import Dialect
from portal.model.config.spec import Spec
from portal.model.problems import Refused
from portal.model.units import conversion
from portal.pipeline import assess_workspace
from portal.read.layout.names import key_of, spec_hints
from portal.read.records.file import read_records
from portal.workspace.load import loose_records

SPEC_TEXT = """
part = "CP-700"
revision = "B"
[characteristics]
leak = { unit = "mbar*L/s", max = 1e-6, aliases = ["leak rate", "泄漏率"] }
flatness = { unit = "um", max = 25, aliases = ["Ebenheit", "平面度"] }
"""


def spec_of(more=""):
    return Spec.model_validate(tomllib.loads(SPEC_TEXT + textwrap.dedent(more)))


SPEC = spec_of()
HEADER = ["serial", "lot", "leak (mbar·L/s)", "flatness (µm)"]
ROWS = [["001", "L7", 1.2e-8, 12.5], ["002", "L7", 3.1e-6, 9.25]]
CLEAN = [
    ("L7", "001", "flatness", 12.5),
    ("L7", "001", "leak", 1.2e-8),
    ("L7", "002", "flatness", 9.25),
    ("L7", "002", "leak", 3.1e-6),
]


def saved(folder, content, name="file"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
    return path


def read(folder, content, spec=SPEC, **dialect):
    known, conditions = spec_hints([spec] if spec else [])
    return read_records(saved(folder, content), "file", Dialect(**dialect), known=known, conditions=conditions)


def values(found, spec=SPEC):
    """Lot, serial, the spec's name and the value in the spec's unit (or the word) of each reading that it takes."""
    known, _ = spec_hints([spec])
    cells = found.readings.join(found.records, on="record", maintain_order="left")
    result = []
    for cell in cells.iter_rows(named=True):
        name, unit = known.get(key_of(cell["characteristic"]), (None, None))
        value = cell["value"] if unit and not cell["flaw"] else None if unit else cell["text"]
        if unit and value is not None:
            value = float(f"{value * conversion(cell['unit'] or 'count', unit)[0]:.9g}")
        result += [(cell["lot"], cell["serial"], name, value)] if name else []
    return sorted(result, key=lambda row: [str(part) for part in row[:3]])


def refusal(folder, content, spec=SPEC, **dialect):
    with pytest.raises(Refused) as refused:
        read(folder, content, spec, **dialect)
    assert all(problem.file == "file" for problem in refused.value.problems)
    return refused.value.problems[0]


def codes_of(found):
    return [problem.code for problem in found.problems]


def checked(folder, content, spec=SPEC, **dialect):
    """The document of `portal check`."""
    workspace = loose_records([saved(folder, content)], spec, Dialect(**dialect))
    return assess_workspace(workspace, dt.date(2026, 11, 1)).document()


def xlsx(sheets, merged=(), formats=None, hidden=()):
    """`sheets` is a list of rows, or maps names to such lists. The other arguments are about the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in _named(sheets):
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for span in merged:
        sheet.merge_cells(span)
    for address, number_format in (formats or {}).items():
        sheet[address].number_format = number_format
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def xls(sheets, formats=None):
    """`formats` maps a column to the format of its numbers."""
    book, dates = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    styles = {column: xlwt.easyxf(num_format_str=code) for column, code in (formats or {}).items()}
    for name, rows in _named(sheets):
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                if value == "#DIV/0!":
                    sheet.row(r).set_cell_error(c, value)
                elif value is not None:
                    style = dates if isinstance(value, dt.date) else styles.get(c, xlwt.Style.default_style)
                    sheet.write(r, c, value, style)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def ods(sheets):
    """A cell or a row that starts with <table: is taken as markup."""

    def cell(value):
        if value is None:
            return "<table:table-cell/>"
        if str(value).startswith("<table:"):
            return value
        kind = 'office:value-type="string"'
        if isinstance(value, dt.date):
            kind = f'office:value-type="date" office:date-value="{value.isoformat()}"'
        elif not isinstance(value, str):
            kind = f'office:value-type="float" office:value="{value!r}"'
        return f"<table:table-cell {kind}><text:p>{escape(str(value))}</text:p></table:table-cell>"

    def row(cells):
        return cells if isinstance(cells, str) else f"<table:table-row>{''.join(map(cell, cells))}</table:table-row>"

    body = "".join(
        f"<table:table table:name={quoteattr(name)}>{''.join(map(row, rows))}</table:table>"
        for name, rows in _named(sheets)
    )
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    content = f"<office:document-content {spaces}><office:body>{body}</office:body></office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})


def zipped(parts):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def _named(sheets):
    return sheets.items() if isinstance(sheets, dict) else [("Test", sheets)]
