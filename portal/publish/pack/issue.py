"""Publishes a supplier's pack, and records that in the ledger."""

from __future__ import annotations

import io
import itertools
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from polars import col

import portal
from portal.assessment import Assessment
from portal.commands.lookup import find_supplier, invalid, root_of
from portal.ledger.codes import PACK_RENAMED, PACK_UNCHECKED, PACK_UNWRITTEN
from portal.ledger.entries import Pack
from portal.ledger.snapshots import differences, lot_snapshots
from portal.ledger.state import Ledger
from portal.ledger.store import reading, sha256, writing
from portal.ledger.wording import describe, money
from portal.model.problems import Problem, Refused
from portal.model.progress import Progress, silent
from portal.model.rows import LotRow, whole_rows_of
from portal.model.text.numbers import listed
from portal.publish.pack import manifest as pack_manifest
from portal.publish.pack.evidence import evidence_files, pack_evidence
from portal.publish.pack.manifest import Manifest, PackedLot, PlanInForce
from portal.publish.pack.pages import pack_pages
from portal.publish.pack.verify import rejudge
from portal.redact.assessment import cut_down
from portal.redact.redactor import Redactor
from portal.render.kit.audience import Audience
from portal.render.kit.names import FRONT
from portal.render.site.pack_cover import PeriodGrade, cover_html, period_grade
from portal.score.period import ALL, Period
from portal.verdict.samples import plans_in_force
from portal.workspace.disk.outputs import Writer, write_failure


class Draft:
    """What a pack is made from. Making one records nothing."""

    def __init__(self, assessment: Assessment, supplier: str, period: Period, secret: bytes) -> None:
        self._assessment = assessment
        self.supplier = supplier
        redactor = Redactor(assessment, supplier, secret)
        evidence = pack_evidence(redactor)
        self.cut = cut_down(assessment, redactor, evidence)
        self.audience = Audience(supplier, assessment.fleet.baselines)
        self.evidence = evidence_files(evidence)
        self.plans = plans_in_force(self.cut.lots, self.cut.samples, self.cut.workspace.specs)
        self.lots, unchecked = _lots(self.cut, self.evidence)
        self.grade = period_grade(self.cut, supplier, period)
        self.problems = [*evidence.problems, *unchecked]

    def issue_after(
        self, ledger: Ledger, files: Collection[str], by: str | None = None
    ) -> tuple[Pack, tuple[str, ...], str]:
        """Its entry as the next in that ledger, what has changed since the last pack, and its cover."""
        earlier = [pack for pack in ledger.packs if pack.supplier == self.supplier]
        entry = _entry(self._assessment, self.cut, self.grade, self.supplier, len(earlier) + 1, by)
        last = earlier[-1] if earlier else None
        changes = tuple(_changes(last, entry, self.cut.ledger)) if last else ()
        unchecked = [lot.lot for lot in self.lots if not lot.checkable]
        since = last.on if last else None
        cover = cover_html(
            self.cut, self.audience, self.grade, entry.issue, since, changes, files, unchecked, self.plans
        )
        return entry, changes, cover


def draft_pack(assessment: Assessment, supplier: str, period: Period) -> Draft:
    """For looking at. Until there is a ledger, its pseudonyms are not those that the pack will have."""
    supplier = _checked_supplier(assessment, supplier, period)
    with reading(root_of(assessment)) as store:
        secret = store.secret() if store else b""
    return Draft(assessment, supplier, period, secret)


def _checked_supplier(assessment: Assessment, name: str, period: Period) -> str:
    supplier = find_supplier(assessment, name)
    if period.start > assessment.as_of:
        invalid(f"{period.title} begins on {period.start}, so it has no scorecard yet. Check --period.")
    return supplier


def publish(
    assessment: Assessment,
    supplier: str,
    out: Path,
    *,
    period: Period = ALL,
    by: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> tuple[Manifest, Path, list[Problem]]:
    """Also returns where the pack lies: at `out`, unless that file was opened while the pack was being recorded."""
    root = root_of(assessment)
    supplier = _checked_supplier(assessment, supplier, period)
    writer = Writer(root, force)
    writer.check(out)
    with writing(root) as store:
        secret = store.secret()
    draft = Draft(assessment, supplier, period, secret)
    pages, problems = pack_pages(draft.cut, draft.audience, period, progress)
    files = pages | draft.evidence
    # The pack takes its name only once the ledger has it, so that none goes out unrecorded.
    with ExitStack() as staging:
        with writing(root) as store:
            entry, changes, cover = draft.issue_after(Ledger.within(store), files, by)
            files[FRONT] = cover.encode()
            manifest = Manifest(
                format=pack_manifest.FORMAT,
                portal_version=entry.version,
                rules=pack_manifest.RULES,
                buyer=draft.cut.workspace.settings.buyer,
                supplier=supplier,
                issue=entry.issue,
                as_of=entry.on,
                period=entry.period,
                changes=changes,
                lots=draft.lots,
                sampling=tuple(PlanInForce.model_validate(vars(plan)) for plan in draft.plans),
                files={name: sha256(files[name]) for name in sorted(files)},
            )
            files[pack_manifest.NAME] = manifest.model_dump_json(indent=1).encode()
            partial = staging.enter_context(writer.staged(out, _zipped(files)))
            store.append(entry.model_copy(update={"manifest_sha256": sha256(files[pack_manifest.NAME])}))
        out, renaming = _move_into_place(partial, out, manifest)
    return manifest, out, [*renaming, *draft.problems, *problems]


def _lots(cut: Assessment, evidence: Mapping[str, bytes]) -> tuple[tuple[PackedLot, ...], list[Problem]]:
    """Does what the supplier will do, so that an honest pack never fails its check."""
    found = rejudge(evidence.items(), cut.as_of)
    unclear = cut.workspace.unclear
    held_from_outside = set(unclear.filter(~col("file").is_in(list(evidence)))["lot"])
    lots = []
    problems = []
    for row in whole_rows_of(cut.lots.drop_nulls("lot").sort("lot"), LotRow):
        lot = PackedLot.model_validate(row)
        if lot.lot in held_from_outside and lot.differences(found.get(lot.lot)):
            lot = lot.model_copy(update={"held_by_withheld_file": True})
        changes = lot.differences(found.get(lot.lot))
        lots.append(lot.model_copy(update={"checkable": not changes}))
        if changes and (row["quantity"] is not None or row["sent_ahead"]):
            message = (
                f"The supplier cannot work out lot {lot.lot} from the pack: {listed(changes, 2)}. That happens where "
                "a file is withheld, or one of yours is refused (see `portal assess`). The pack says so."
            )
            problems.append(PACK_UNCHECKED(message, supplier=row["supplier"], lot=lot.lot))
    return tuple(lots), problems


def _entry(
    assessment: Assessment, cut: Assessment, grade: PeriodGrade, supplier: str, issue: int, by: str | None
) -> Pack:
    return Pack(
        on=cut.as_of,
        by=by,
        supplier=supplier,
        issue=issue,
        version=portal.__version__,
        manifest_sha256="",
        lots=tuple(lot_snapshots(cut.lots.drop_nulls("lot").sort("lot"), assessment.workspace.specs).values()),
        complaints={complaint.number: complaint.status for complaint in cut.ledger.complaints},
        decisions=tuple(decision.number for decision in cut.ledger.decisions),
        score=grade.rating.score,
        grade=grade.rating.grade,
        period=None if grade.period == ALL else grade.period.name,
        open_sums={case.number: case.balance.open for case in cut.complaints.cases if not case.balance.is_blank},
    )


def _changes(then: Pack, now: Pack, ledger: Ledger) -> Iterator[str]:
    scores = ["not rated" if pack.score is None else f"{pack.score:.1f} (grade {pack.grade})" for pack in (then, now)]
    if then.period != now.period:
        periods = [pack.period or ALL.phrase for pack in (then, now)]
        yield f"The score was {scores[0]} for {periods[0]}, and is {scores[1]} for {periods[1]}."
    elif scores[0] != scores[1]:
        yield f"The score was {scores[0]} and is {scores[1]}."
    old, new = ({basis.lot: basis for basis in pack.lots} for pack in (then, now))
    for lot in sorted({*old, *new}):
        if lot not in old:
            yield f"Lot {lot} is new, with the verdict {new[lot].verdict}."
        elif lot not in new:
            yield f"Lot {lot} is no longer listed."
        elif changes := differences(old[lot], new[lot]):
            yield f"Lot {lot}: {listed(changes)}."
    for number, status in now.complaints.items():
        if number not in then.complaints:
            yield f"{number} is new, and is {status}."
        elif then.complaints[number] != status:
            yield f"{number} was {then.complaints[number]} and is {status}."
        if then.open_sums.get(number) not in (None, now.open_sums.get(number, 0)):
            currency = ledger.complaint(number).currency
            was, is_now = (money(pack.open_sums.get(number, 0), currency) for pack in (then, now))
            yield f"The open sum of {number} was {was} and is {is_now}."
    for decision in ledger.decisions:
        if decision.number not in then.decisions:
            on_lot = f" on lot {decision.lot}" if decision.lot else ""
            yield f"{decision.number}{on_lot}: {describe(decision)}"
    yield from (f"{number} no longer stands." for number in then.decisions if number not in now.decisions)


def _zipped(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, files[name], zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _move_into_place(partial: Path, out: Path, manifest: Manifest) -> tuple[Path, list[Problem]]:
    """The ledger has the pack by now, so it is kept under another name if it cannot have its own."""
    recorded = f"Pack {manifest.issue} for {manifest.supplier} is recorded"
    try:
        partial.replace(out.resolve())
    except OSError as error:
        failure = write_failure(out, error)
    else:
        return out, []
    spare_names = (out.with_stem(f"{out.stem}-{number}") for number in itertools.count(manifest.issue))
    spare = next(path for path in spare_names if not path.exists())
    try:
        partial.replace(spare)
    except OSError as error:
        raise Refused(failure, PACK_UNWRITTEN(f"{recorded}, but it was not written. Publish it again.")) from error
    message = (
        f"{recorded}, and was saved as {spare}, as this file could not be replaced. Close it before the next pack."
    )
    return spare, [PACK_RENAMED(message, file=str(out))]
