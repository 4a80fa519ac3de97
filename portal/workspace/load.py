"""Loads a workspace, or the loose files that a command was given."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from portal.model import tables
from portal.model.config.dialect import Dialect
from portal.model.config.settings import Profile
from portal.model.config.spec import Spec
from portal.model.evidence import unclear_table
from portal.model.file_kinds import ConfigKind, FileKind
from portal.model.problems import Severity
from portal.model.progress import Progress, silent
from portal.model.tables import LOT
from portal.read.ignore import Ignore
from portal.workspace import codes
from portal.workspace.configuration import load_profiles, load_settings, load_specs
from portal.workspace.contents import Run, Workspace
from portal.workspace.defect_log import load_defects
from portal.workspace.delivered import delivered_lots
from portal.workspace.disk.cache import Cache
from portal.workspace.disk.folders import entries, files_in, files_under
from portal.workspace.disk.stamps import require_workspace
from portal.workspace.field_failures import load_field_failures
from portal.workspace.filter_log import load_filter_log
from portal.workspace.intake import Intake, Source
from portal.workspace.inventory import load_inventory
from portal.workspace.ownership.misfiled import Ownership
from portal.workspace.receipts.load import load_receipts
from portal.workspace.records.load import (
    drop_records_without_lot,
    load_records,
    lots_from_serials,
    with_future_dates,
    without_lots,
)
from portal.workspace.records.revisions import records_of_other_parts, with_revisions
from portal.workspace.records.units import recorded_units
from portal.workspace.supplier_ids import Suppliers
from portal.workspace.unclear import UnclearEvidence


def load_workspace(
    root: Path, progress: Progress = silent, *, cache: bool = True, as_of: dt.date = dt.date.max, workers: int = 1
) -> Workspace:
    """Loads every input except the burn-in logs.

    `as_of` picks the revision for records that were sent ahead, and shows which tests are dated in the future.
    """
    require_workspace(root)
    settings = load_settings(root)
    intake = Intake(root, Cache(root / ".cache" / "files" if cache else None))
    if (root / "portal.toml").exists():
        intake.take(root / "portal.toml", ConfigKind.SETTINGS)
    specs, spec_files = load_specs(intake, root)
    profiles = load_profiles(intake, root)
    suppliers = Suppliers(intake, profiles, (path.name for path in entries(root / "records") if path.is_dir()))
    sources = intake.by_supplier(FileKind.RECORDS, suppliers.id_of)
    sources += intake.by_supplier(FileKind.INCOMING, suppliers.id_of)

    no_profile = Profile()
    of_retests = settings.files.get("incoming", Dialect())

    def dialect_of(source: Source) -> Dialect:
        if source.kind == FileKind.INCOMING:
            return of_retests
        return profiles.get(source.supplier or "", no_profile)

    records, readings, parts = load_records(
        intake, sources, dialect_of, specs.values(), settings.timezone, progress, workers
    )
    records = lots_from_serials(records)
    receipts, early_lots = load_receipts(intake, root, settings, specs, profiles, suppliers, records)
    ownership = Ownership.of(receipts, early_lots, records, profiles)
    records, readings = ownership.own_records(records, readings)
    records = drop_records_without_lot(intake, lots_from_serials(records))
    records = with_future_dates(records, receipts, as_of)
    units = recorded_units(records)
    records, readings = without_lots(records, readings, early_lots)
    receipts = with_revisions(intake, receipts, records, specs, profiles)
    delivered = delivered_lots(intake, receipts, records, readings, specs, as_of)

    known_lots = pl.concat([delivered, early_lots])
    inventory_files = intake.tables_in(root / FileKind.INVENTORY, FileKind.INVENTORY)
    loop_files = intake.tables_in(root / FileKind.LOOP, FileKind.LOOP)
    field_files = intake.tables_in(root / FileKind.FIELD, FileKind.FIELD)
    inventory = load_inventory(intake, inventory_files, settings, suppliers, units, known_lots)
    inventory = ownership.with_misfiled_unlinked(inventory, "plate_lot", "plate_serial")
    failures = load_field_failures(intake, field_files, settings, suppliers, units, known_lots, inventory)
    failures = ownership.with_misfiled_unlinked(failures)
    defect_files = intake.by_supplier(FileKind.DEFECTS, suppliers.id_of)
    defects = load_defects(intake, defect_files, dialect_of, settings.timezone)
    own_defects = ownership.own_defects(defects)
    intake.problems += ownership.problems()
    unclear = [
        UnclearEvidence(intake, delivered, records, units).unclear(parts, receipts, inventory),
        unclear_table(records_of_other_parts(records, delivered, specs, profiles)),
        ownership.holds(delivered),
    ]
    return Workspace(
        root=root,
        settings=settings,
        specs=specs,
        spec_files=spec_files,
        profiles=profiles,
        dialects={source.name: dialect_of(source) for source in sources},
        runs=_runs(root / "burnin"),
        receipts=receipts,
        early_lots=early_lots,
        delivered=delivered,
        records=records,
        readings=readings,
        inventory=inventory,
        filter_log=load_filter_log(intake, loop_files, settings),
        field_failures=failures,
        defects=own_defects,
        misfiled=ownership.misfiled,
        unconfirmed_lots=ownership.unconfirmed_lots,
        unclear=pl.concat(unclear),
        failure_counts=[part for part in parts if part.failures],
        files=intake.files(),
        problems=intake.problems,
        cache=intake.cache,
    )


def _runs(folder: Path) -> tuple[Run, ...]:
    runs = [Run(path.name, tuple(files_under(path))) for path in entries(folder) if path.is_dir()]
    runs.append(Run(folder.name, tuple(path for path in entries(folder) if not path.is_dir())))
    return tuple(run for run in runs if run.files)


def loose_records(
    paths: Sequence[Path], spec: Spec, profile: Profile, progress: Progress = silent, *, as_of: dt.date = dt.date.max
) -> Workspace:
    """A workspace of only these record files, all judged by one spec."""
    intake = Intake(None)
    files = files_in(paths)
    sources = [source for path in files if (source := intake.take(path, FileKind.RECORDS))]
    records, readings, parts = load_records(intake, sources, lambda _: profile, [spec], "UTC", progress)
    empty_files = [str(path) for path in paths]
    if files:
        empty_files = _files_without_rows(intake, sources, records, profile)
    for name in empty_files:
        intake.problems.append(codes.NO_ROWS("There are no rows to judge. Give a file with readings.", file=name))
    records = with_future_dates(lots_from_serials(records), tables.empty(tables.RECEIPTS), as_of)
    lots = records.select(LOT).unique().sort(LOT)
    judged_by = {"part": pl.lit(spec.part), "revision": pl.lit(spec.revision), "sent_ahead": pl.lit(False)}
    delivered = tables.shaped(lots.with_columns(**judged_by), tables.DELIVERED, blank=("quantity", "received"))
    specs = {(spec.part, spec.revision): spec}
    unclear = [
        UnclearEvidence(intake, delivered, records, recorded_units(records)).unclear(parts),
        unclear_table(records_of_other_parts(records, delivered, specs, {"": profile})),
    ]
    return Workspace(
        specs=specs,
        dialects={source.name: profile for source in sources},
        delivered=delivered,
        records=records,
        readings=readings,
        unclear=pl.concat(unclear),
        failure_counts=[part for part in parts if part.failures],
        files=intake.files(),
        problems=intake.problems,
    )


def _files_without_rows(intake: Intake, sources: list[Source], records: pl.DataFrame, profile: Profile) -> list[str]:
    """The files that gave no record, and have no other explanation."""
    explained = {*records["file"], *(source.name for source in intake.refused(FileKind.RECORDS))}
    if explained:
        # Beside other files, a picture or a file that the profile ignores is not an error.
        explained |= {problem.file for problem in intake.problems if problem.severity == Severity.NOTE}
        explained |= {source.name for source in sources if Ignore(profile.ignore, source.name).file()}
    return [source.name for source in sources if source.name not in explained]
