"""Runs every search for records that may not be true. The questions change no verdict.

To add a search, list it here, and list its kind of question in model/questions.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial

import polars as pl

from portal.model import tables
from portal.model.questions import Question
from portal.process.records import JudgedRecords
from portal.questions.corrections import corrected_files
from portal.questions.history import changed_processes, retested_until_pass, serials_in_two_lots, tested_after_receipt
from portal.questions.particles import particles_rising_with_size
from portal.questions.piled_at_limit import piled_at_limits
from portal.questions.repeated_rows import repeated_rows
from portal.questions.repeated_value import repeated_values
from portal.questions.retest_bias import biased_retests
from portal.workspace.contents import Workspace
from portal.workspace.disk.cache import frame_digest
from portal.workspace.processes import in_background

Search = Callable[[JudgedRecords], Iterable[Question]]

# These sort every number, so they take one supplier at a time, and their questions are cached until its numbers change.
# They may look only at the `inputs` that `_ask_supplier` lists.
SEARCHES_PER_SUPPLIER = (repeated_rows, repeated_values, piled_at_limits)
SEARCHES_OVER_WORKSPACE = (
    biased_retests,
    retested_until_pass,
    corrected_files,
    serials_in_two_lots,
    tested_after_receipt,
    particles_rising_with_size,
    changed_processes,
)


def start_asking(workspace: Workspace, attempts: pl.DataFrame, units: pl.DataFrame) -> Callable[[], pl.DataFrame]:
    """Starts the searches on other threads. The function that it returns waits for their QUESTIONS."""
    records = JudgedRecords(workspace, attempts, units)
    searches = [partial(_ask_supplier, records, supplier) for supplier in attempts["supplier"].unique()]
    running = [in_background(search) for search in searches]
    running.append(in_background(partial(_run_searches, SEARCHES_OVER_WORKSPACE, records)))

    @cache
    def questions() -> pl.DataFrame:
        found = tables.stacked((search.result() for search in running), tables.QUESTIONS)
        return found.sort(*tables.LOT, "code", "characteristic", "id")

    return questions


def _ask_supplier(all_records: JudgedRecords, supplier: str | None) -> pl.DataFrame:
    workspace = all_records.workspace
    is_theirs = pl.col("supplier").eq_missing(supplier)
    records = JudgedRecords(workspace, all_records.attempts.filter(is_theirs), all_records.units.filter(is_theirs))
    lots = all_records.lots.filter(is_theirs).drop("lot_order")
    # The files and the profile stand for the workspace's readings, which are slow to hash.
    files = workspace.files.filter(is_theirs)
    digests = [frame_digest(frame) for frame in (lots, files, records.measured)]
    inputs = (workspace.specs, workspace.profiles.get(supplier or ""), digests)
    search = partial(_run_searches, SEARCHES_PER_SUPPLIER, records)
    return workspace.cache.fetch_frame(f"questions to {supplier!r}", inputs, search)


def _run_searches(searches: Iterable[Search], records: JudgedRecords) -> pl.DataFrame:
    questions: list[Question] = []
    for search in searches:
        questions += search(records)
    return tables.from_rows(questions, tables.QUESTIONS)
