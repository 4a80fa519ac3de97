"""Records that may not be true, as questions for the supplier. They change no verdict."""

from __future__ import annotations

import polars as pl

from portal.conform import questions_copies, questions_history, questions_values
from portal.conform.questions_kinds import Records
from portal.model import tables
from portal.workspace.contents import Workspace

SEARCHES = (
    questions_copies.copied_rows,
    questions_values.filled_down,
    questions_values.piled_at_limits,
    questions_values.biased_retests,
    questions_history.retested_until_pass,
    questions_history.corrected_files,
    questions_history.serials_in_two_lots,
    questions_history.tested_after_receipt,
    questions_history.particles_rising,
    questions_history.changed_processes,
)


def ask(workspace: Workspace, attempts: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    records = Records(workspace, attempts, units)
    questions = tables.from_rows((question for search in SEARCHES for question in search(records)), tables.QUESTIONS)
    return questions.sort(*tables.LOT, "code", "characteristic", "id")
