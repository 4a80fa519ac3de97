"""Links each file or part of a file that was not understood to the lots that it may concern."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl
from polars import col

from portal.model.evidence import Doubt, FilePart, Unclear, refusal_of, unclear_table
from portal.model.file_kinds import ConfigKind, FileKind, SourceKind
from portal.model.problems import Problem
from portal.model.tables import LOT
from portal.read.codes import COLUMN_MISSING, FILE_UNREADABLE, TABLE_MISSING
from portal.read.formats.registry import where_settings_are
from portal.read.ignore import ignore_line
from portal.read.mentions import mentioned
from portal.read.records.lot_index import LotIndex, with_lots
from portal.workspace import codes
from portal.workspace.delivered import refused_rows
from portal.workspace.intake import Intake, Source
from portal.workspace.mentions import texts_of

_CONFIG_FOLDERS = {"specs": ConfigKind.SPEC, "suppliers": ConfigKind.PROFILE}


@dataclass
class UnclearEvidence:
    """Finds the lots to hold, by looking for known lots and serials in what was not read.

    A doubt that names no lot concerns all of its supplier's stock.
    """

    intake: Intake
    delivered: pl.DataFrame
    records: pl.DataFrame
    units: pl.DataFrame
    _indexes: dict[str | None, LotIndex] = field(default_factory=dict)

    def unclear(
        self, parts: Sequence[FilePart], receipts: pl.DataFrame | None = None, inventory: pl.DataFrame | None = None
    ) -> pl.DataFrame:
        found = [*self._parts(parts), *self._refused_records(), *self._misplaced(), *self._refused_specs()]
        if receipts is not None:
            found += self._refused_receipts(receipts)
        if inventory is not None:
            found += self._refused_inventory(inventory)
        return unclear_table(found)

    def _index(self, supplier: str | None) -> LotIndex:
        if supplier not in self._indexes:
            is_theirs = col("supplier").eq_missing(supplier)
            lots = self.delivered.filter(is_theirs)["lot"].to_list()
            self._indexes[supplier] = LotIndex(
                lots, self.units.filter(is_theirs, "shipped"), self.records.filter(is_theirs)
            )
        return self._indexes[supplier]

    def _suppliers(self) -> list[str | None]:
        return self.delivered["supplier"].unique().sort().to_list()

    def _errors(self, *kinds: SourceKind) -> Iterator[tuple[Source, Problem]]:
        """Each refused file of these kinds, with its first error."""
        first = {problem.file: problem for problem in reversed(self.intake.problems) if problem.is_error}
        for source in self.intake.refused(*kinds):
            yield source, first[source.name]

    def _lots_named_in(self, source: Source, supplier: str | None) -> dict[str | None, str]:
        """Each of the supplier's lots that the file mentions, with the lot number or serial that was found."""
        index = self._index(supplier)
        return index.lots_named_by(mentioned(texts_of(source), index.names), source.name)

    def _parts(self, parts: Sequence[FilePart]) -> Iterator[Unclear]:
        sources = {source.name: source for source in self.intake.sources}
        by_supplier: dict[str | None, list[FilePart]] = {}
        for part in parts:
            by_supplier.setdefault(sources[part.file or ""].supplier, []).append(part)
        for supplier, supplier_parts in by_supplier.items():
            for part, lots in with_lots(supplier_parts, self._index(supplier)):
                if not isinstance(part.rule, Doubt):
                    continue
                is_in_factory_records = sources[part.file or ""].kind == FileKind.RECORDS
                for lot in lots or [None]:
                    yield Unclear(
                        supplier=supplier,
                        lot=lot,
                        kind=part.rule,
                        what=part.what,
                        fix=part.fix or "",
                        file=part.file,
                        sheet=part.sheet,
                        row=part.row,
                        column=part.column,
                        against_supplier=bool(lots) and is_in_factory_records,
                    )

    def _refused_records(self) -> Iterator[Unclear]:
        for source, problem in self._errors(FileKind.RECORDS, FileKind.INCOMING, ConfigKind.PROFILE):
            index = self._index(source.supplier)
            if source.kind == ConfigKind.PROFILE:
                lots: set[str | None] = set(index.lots)
            else:
                problem = _with_ignore_advice(problem)
                lots = {*self._lots_named_in(source, source.supplier), *index.lots_of_file.get(source.name, ())}
            for lot in lots:
                yield refusal_of(problem, source.supplier, lot, against_supplier=source.kind == FileKind.RECORDS)
            if not lots:
                yield refusal_of(problem, source.supplier, None, against_supplier=False)
            if source.kind == FileKind.INCOMING:
                yield from self._other_suppliers_serials(source, problem)

    def _other_suppliers_serials(self, source: Source, problem: Problem) -> Iterator[Unclear]:
        """One sheet of the buyer's re-tests may cover several suppliers. A lot number alone could be a coincidence."""
        for supplier in self._suppliers():
            if supplier == source.supplier:
                continue
            for lot, name_found in self._lots_named_in(source, supplier).items():
                if name_found != lot:
                    yield refusal_of(problem, supplier, lot, against_supplier=False)

    def _misplaced(self) -> Iterator[Unclear]:
        """A file that is not in any supplier's folder is not read, so it holds the lots that it names."""
        for problem in self.intake.problems:
            if problem.code != codes.FILE_MISPLACED.name or not self.intake.root or not problem.file:
                continue
            folder = problem.file.partition("/")[0]
            kind = _CONFIG_FOLDERS.get(folder) or FileKind(folder)
            if kind == FileKind.DEFECTS:
                continue
            source = Source(self.intake.root / problem.file, problem.file, kind, None, "", superseded=False)
            for supplier in self._suppliers():
                for lot in self._lots_named_in(source, supplier):
                    yield refusal_of(problem, supplier, lot, against_supplier=False)

    def _refused_specs(self) -> Iterator[Unclear]:
        """A refused spec may be the revision in force, by which the records that were sent ahead should be judged."""
        ahead = self.delivered.filter("sent_ahead").drop_nulls("part")
        for source, problem in self._errors(ConfigKind.SPEC):
            parts = mentioned(texts_of(source), ahead["part"])
            for supplier, lot in ahead.filter(col("part").is_in(list(parts))).select(LOT).iter_rows():
                yield refusal_of(problem, supplier, lot, against_supplier=False)

    def _refused_receipts(self, receipts: pl.DataFrame) -> Iterator[Unclear]:
        errors = {(p.file, p.sheet, p.row): p for p in self.intake.problems if p.is_error}
        rows = receipts.filter(refused_rows(self.intake, receipts)).drop_nulls("lot")
        for supplier, lot, *place in rows.select(*LOT, "file", "sheet", "row").iter_rows():
            yield refusal_of(errors[tuple(place)], supplier, lot, against_supplier=False)
        for source, problem in self._errors(FileKind.RECEIPTS):
            # Without its receipt, a lot's revision and missing serials cannot be known.
            concerned = col("sent_ahead")
            if source.name not in receipts["file"]:
                concerned |= col("lot").is_in(list(mentioned(texts_of(source), self.delivered["lot"].drop_nulls())))
            for supplier, lot in self.delivered.filter(concerned).select(LOT).iter_rows():
                yield refusal_of(problem, supplier, lot, against_supplier=False)

    def _refused_inventory(self, inventory: pl.DataFrame) -> Iterator[Unclear]:
        """A plate that cannot be linked to its GPU may be a hot one."""
        has_plate = col("plate_serial").is_not_null() | col("plate_lot").is_not_null()
        has_gpu = pl.any_horizontal(col("gpu_uuid", "gpu_serial", "gpu_index").is_not_null())
        for source, problem in self._errors(FileKind.INVENTORY):
            of_file = inventory.filter(file=source.name)
            if of_file.filter(has_plate).height:
                rows = of_file.filter(refused_rows(self.intake, of_file) | ~has_gpu).drop_nulls("plate_lot")
                lots = rows.select("supplier", "plate_lot").rows()
            else:
                lots = [
                    (supplier, lot) for supplier in self._suppliers() for lot in self._lots_named_in(source, supplier)
                ]
                lots = lots or [(supplier, None) for supplier in self._suppliers()]
            for supplier, lot in lots:
                yield refusal_of(problem, supplier, lot, against_supplier=False, kind=Doubt.BURNIN_REFUSED)


def _with_ignore_advice(problem: Problem) -> Problem:
    """A file that holds no table at all may be an invoice or a packing list."""
    if problem.code not in (TABLE_MISSING.name, COLUMN_MISSING.name, FILE_UNREADABLE.name) or not problem.file:
        return problem
    advice = f"If the file is not evidence, write {ignore_line(problem.file)} in {where_settings_are(problem.file)}."
    return replace(problem, message=f"{problem.message} {advice}")
