"""The merged tables as files, for a team's own tools."""

from __future__ import annotations

import io
from pathlib import Path

from portal.assessment import Assessment
from portal.model.text.csv_text import csv_bytes
from portal.query.merged import merged_tables
from portal.workspace.disk.outputs import Writer, Written


def export_tables(assessment: Assessment, folder: Path, *, force: bool = False) -> tuple[dict[str, int], Written]:
    """Writes NAME.csv and NAME.parquet for each table. Also returns how many rows each has."""
    assert assessment.workspace.root
    writer = Writer(assessment.workspace.root, force)
    writer.check_folder(folder)
    rows = {}
    files = {}
    for name, frame in merged_tables(assessment).items():
        parquet = io.BytesIO()
        frame.write_parquet(parquet)
        files[folder / f"{name}.parquet"] = parquet.getvalue()
        files[folder / f"{name}.csv"] = csv_bytes(frame)
        rows[name] = frame.height
    return rows, writer.write(files)
