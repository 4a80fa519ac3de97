"""Skips the sheets of a file of records that are invoices, packing lists and similar papers."""

from __future__ import annotations

from portal.model.evidence import Harmless
from portal.model.tables import GENEALOGY
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary
from portal.read.layout.leftovers import rows_part, texts_by_row
from portal.read.layout.names import Conditions
from portal.read.layout.page import Page
from portal.read.layout.paperwork import is_control_plan, is_paperwork, is_process_paper, lists_gauges
from portal.read.layout.rows import NUMBER_LIKE
from portal.read.layout.table import Table

PAPERWORK = "An invoice, a packing list or a similar paper, with no reading for the spec. It is not evidence."


def skip_paperwork(pages: list[Page], vocabulary: Vocabulary, conditions: Conditions) -> bool:
    """Returns whether nothing else is left. A skipped sheet still holds a lot if it reports on one of its plates."""
    filled = [page for page in pages if page.sheet.cells.height]
    papers = [page for page in filled if _is_paper(page, vocabulary)]
    if vocabulary.known and all(_is_about_the_process(page, vocabulary, conditions) for page in filled):
        papers = filled
    for page in papers:
        page.tables = []
        page.labels = [label for label in page.labels if label.heading.field == Field.LOT]
        page.parts = [rows_part(page.with_reports or page.sheet, Harmless.DOCUMENT, PAPERWORK, vocabulary)]
    return bool(papers) and len(papers) == len(filled)


def _is_paper(page: Page, vocabulary: Vocabulary) -> bool:
    if not vocabulary.known or any(map(_has_facts_about_plates, page.tables)):
        return False
    return is_paperwork(texts_by_row(page.sheet), vocabulary)


def _is_about_the_process(page: Page, vocabulary: Vocabulary, conditions: Conditions) -> bool:
    if _is_about_plates(page):
        return False
    rows = texts_by_row(page.with_reports or page.sheet)
    if is_control_plan(rows, vocabulary):
        return not any(_has_measured_values(table, vocabulary) for table in page.tables)
    return is_process_paper(rows, vocabulary, {name for names in conditions.values() for name in names})


def _has_measured_values(table: Table, vocabulary: Vocabulary) -> bool:
    names = table.column_of(Field.CHARACTERISTIC)
    values = table.column_of(Field.VALUE)
    if names is None or values is None:
        return False
    with_number = table.texts(names).filter(table.texts(values).str.contains(NUMBER_LIKE))
    return any(vocabulary(name).spec_name for name in with_number.drop_nulls())


def _is_about_plates(page: Page) -> bool:
    """A furnace log that names its lots or serials is read, for their joining run."""
    fields = {heading.field for table in page.tables for heading in table.headings.values()}
    labelled = {label.heading.field for label in page.labels}
    if Field.LOT in labelled and not (fields | labelled).isdisjoint(GENEALOGY):
        return True
    return Field.LOT in fields or Field.SERIAL in fields | labelled


def _has_facts_about_plates(table: Table) -> bool:
    """A packing list with serials shows their lots, and a material certificate may give a copper lot."""
    if lists_gauges([heading.written for _, heading in sorted(table.headings.items())]):
        return False
    if table.sheet.source_columns is not None and len(table):  # an inspection report
        return True
    return any(heading.spec_name or heading.field in (Field.SERIAL, *GENEALOGY) for heading in table.headings.values())
