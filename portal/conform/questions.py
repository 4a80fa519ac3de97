"""Records that may not be true, as questions for the supplier. They change no verdict."""

from __future__ import annotations

import polars as pl

from portal.conform import questions_copies, questions_history, questions_values
from portal.conform.questions_kinds import Records, Row
from portal.model import tables
from portal.workspace.contents import Workspace

# These sort every number, so they take one supplier at a time to spare memory.
OF_NUMBERS = (
    questions_copies.copied_rows,
    questions_values.filled_down,
    questions_values.piled_at_limits,
)
OTHERS = (
    questions_values.biased_retests,
    questions_history.retested_until_pass,
    questions_history.corrected_files,
    questions_history.serials_in_two_lots,
    questions_history.tested_after_receipt,
    questions_history.particles_rising,
    questions_history.changed_processes,
)


def ask(workspace: Workspace, attempts: pl.DataFrame, units: pl.DataFrame) -> pl.DataFrame:
    questions: list[Row] = []
    for supplier in attempts["supplier"].unique():
        records = Records(workspace, attempts.filter(pl.col("supplier").eq_missing(supplier)), units)
        questions += (question for search in OF_NUMBERS for question in search(records))
    records = Records(workspace, attempts, units)
    questions += (question for search in OTHERS for question in search(records))
    return tables.from_rows(questions, tables.QUESTIONS).sort(*tables.LOT, "code", "characteristic", "id")
