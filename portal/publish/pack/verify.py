"""Checks a pack: its files against its manifest, its verdicts against its records, and itself against the ledger."""

from __future__ import annotations

import datetime as dt
import json
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from polars import col

import portal
from portal.conform.judge import Conformance, judge
from portal.ledger import codes, store
from portal.ledger.state import read_ledger
from portal.model import tables
from portal.model.config.spec import Spec
from portal.model.problems import Problem, Refused, any_refused
from portal.model.reasons import ReasonCode
from portal.model.rows import LotRow, whole_rows_of
from portal.model.statuses import Verdict
from portal.model.text.numbers import counted, listed
from portal.model.units import same_unit
from portal.publish.pack import manifest as pack_manifest
from portal.publish.pack.manifest import Manifest, Outcome, PackedLot
from portal.verdict.lots import WORST_FIRST, judge_lots
from portal.workspace.load import load_workspace

MAX_FILES = 100_000
MAX_BYTES = 5_000_000_000
MAX_FILE_BYTES = 500_000_000
MAX_MANIFEST_BYTES = 50_000_000
_EVIDENCE = re.compile(r"portal\.toml|(specs|suppliers)/.+\.toml|(receipts|records|incoming|inventory)/.+", re.DOTALL)
_UNSAFE = re.compile(r"^/|(^|/)\.{0,2}(/|$)|[\\:\x00]")
_FOLLOW_FROM_COUNTS = [
    ReasonCode.CRITICAL_FAILURE,
    ReasonCode.UNITS_FAILED,
    ReasonCode.UNITS_INCOMPLETE,
    ReasonCode.RECORDS_MISSING,
]
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Rejudged(Outcome):
    verdict_by_counts: Verdict
    """What its failed, incomplete and missing units alone lead to."""
    is_plain: bool
    """Each test has one reading, in a CSV file and in the spec's unit or word, which no rules judge differently."""


@dataclass(frozen=True)
class Verification:
    manifest: Manifest
    checks: dict[str, bool | None]
    """Whether `files`, `verdicts` and `ledger` hold; None for one that was not made."""
    problems: list[Problem]

    @property
    def verified(self) -> bool:
        return False not in self.checks.values()

    @property
    def text(self) -> str:
        manifest = self.manifest
        changed = sum(problem.code == codes.PACK_RULES_CHANGED.name for problem in self.problems)
        lots = f"{sum(lot.checkable for lot in manifest.lots) - changed:,} of {counted(len(manifest.lots), 'lot')}"
        if_passed = {
            "files": f"all {len(manifest.files):,} match the manifest",
            "verdicts": f"the factory verdicts of {lots} follow from the pack's records and specs",
            "ledger": "this pack was published from this workspace",
        }
        if changed:
            if_passed["verdicts"] += f"; the rules changed since, and today's judge {counted(changed, 'lot')} otherwise"
        if_not_made = {
            "verdicts": "not checked; the manifest says that no lot can be worked out from the pack",
            "ledger": "not checked; only the buyer's workspace can show who wrote the pack",
        }
        lines = []
        for name, passed in self.checks.items():
            if passed is None:
                text = if_not_made[name]
            elif passed:
                text = if_passed[name]
            else:
                text = "FAILED"
            lines.append(f"  {name.capitalize():9} {text}")
        title = f"Pack {manifest.issue} for {manifest.supplier}, as of {manifest.as_of}"
        return "\n".join([f"{title}, {'verifies' if self.verified else 'does not verify'}.", *lines])


def verify(path: Path, root: Path) -> Verification:
    """`root` is where a ledger may be. Raises Refused if the file is no pack at all."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = _members(archive)
            manifest, digest = _manifest(archive, members)
            altered = list(_altered(archive, members, manifest))
            differing = _judged_again(archive, members, manifest)
    except Refused as refusal:
        raise Refused(*(replace(p, file=p.file or str(path)) for p in refusal.problems)) from refusal
    except OSError as error:
        raise _unreadable(f"Cannot read the pack: {error.strerror or error}.", path) from error
    except _DAMAGED as error:
        raise _unreadable("This is no zip file, or it is damaged or cut short. Ask for it again.", path) from error
    checks = {"files": not any_refused(altered), "verdicts": not any_refused(differing), "ledger": None}
    unrecorded = []
    if (root / store.NAME).exists():
        unrecorded = list(_against_ledger(manifest, digest, root))
        checks["ledger"] = not any_refused(unrecorded)
    if checks["verdicts"] and manifest.lots and not any(lot.checkable for lot in manifest.lots):
        checks["verdicts"] = None
    return Verification(manifest, checks, [*altered, *differing, *unrecorded])


def rejudge(files: Iterable[tuple[str, bytes]], as_of: dt.date) -> dict[str, Rejudged]:
    """Each lot as the specs, receipts, records and re-tests among these files give it."""
    with tempfile.TemporaryDirectory(prefix="portal-pack-") as folder:
        root = Path(folder)
        (root / "specs").mkdir()
        for name, content in files:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        workspace = load_workspace(root, cache=False, as_of=as_of)
    conformance = judge(workspace)
    verdicts = judge_lots(workspace, conformance, tables.empty(tables.GPUS), tables.empty(tables.FINDINGS))
    by_counts = verdicts.reasons.filter(col("code").is_in(_FOLLOW_FROM_COUNTS), col("verdict") != Verdict.ACCEPT)
    worst = dict(by_counts.sort("verdict").select("lot", "verdict").iter_rows())  # "reject" sorts after "hold"
    found = {}
    for row in whole_rows_of(verdicts.lots, LotRow):
        spec = workspace.specs.get((row["part"], row["revision"]))
        is_plain = spec is not None and _is_plain(row["lot"], spec, conformance)
        more = {"verdict_by_counts": worst.get(row["lot"], Verdict.ACCEPT), "is_plain": is_plain}
        found[row["lot"]] = Rejudged.model_validate({**row, **more})
    return found


def _is_plain(lot: str, spec: Spec, conformance: Conformance) -> bool:
    attempts = conformance.attempts.filter(~col("superseded"), lot=lot)
    if lot in conformance.unclear["lot"] or attempts.select("serial", "source", "characteristic").is_duplicated().any():
        return False
    for file, name, unit, word in attempts.select("file", "characteristic", "stated_unit", "word").unique().rows():
        wanted = spec.characteristics[name]
        in_own_unit = not wanted.unit or same_unit(unit or "count", wanted.unit)
        in_own_word = not wanted.equals or (word or "").casefold() == wanted.equals.casefold()
        # The portal itself wrote the pack's re-tests.
        is_csv = file.endswith(".csv") or file.startswith("incoming/")
        if not (is_csv and in_own_unit and in_own_word):
            return False
    return True


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Judged by what the archive says of itself; zipfile unpacks no more than that."""
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    sizes = [member.file_size for member in members]
    if len(members) > MAX_FILES or sum(sizes) > MAX_BYTES or max(sizes, default=0) > MAX_FILE_BYTES:
        limits = f"{MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB a file and {MAX_BYTES // 10**9} GB in all"
        raise _unreadable(f"The pack is over the limits of {limits}.")
    for name, count in Counter(member.filename for member in members).items():
        if count > 1 or _UNSAFE.search(name):
            cause = "twice" if count > 1 else "which would not stay in the folder that it is unpacked into"
            raise _unreadable(f"The zip holds {name!r}, {cause}. The portal writes no such pack; do not unpack it.")
    return {member.filename: member for member in members}


def _manifest(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo]) -> tuple[Manifest, str]:
    member = members.get(pack_manifest.NAME)
    if member is None or member.file_size > MAX_MANIFEST_BYTES:
        raise _unreadable(f"The zip has no usable {pack_manifest.NAME} at its top. Give the pack as it was sent.")
    content = archive.read(member)
    try:
        match json.loads(content):
            case {"format": int(version)} if version > pack_manifest.FORMAT:
                message = f"The pack has format {version}, and this portal knows format {pack_manifest.FORMAT}."
                raise Refused(codes.PACK_NEWER(f"{message} Upgrade coldplate-portal."))
        return Manifest.model_validate_json(content), store.sha256(content)
    except (ValueError, RecursionError) as error:
        raise _unreadable(f"Its {pack_manifest.NAME} is not one that the portal wrote. Ask for it again.") from error


def _altered(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], manifest: Manifest) -> Iterator[Problem]:
    for name in sorted({*members, *manifest.files} - {pack_manifest.NAME}):
        if name not in members:
            cause = "is in the manifest, but not in the pack"
        elif name not in manifest.files:
            cause = "is in the pack, but not in the manifest"
        elif store.sha256(archive.read(members[name])) != manifest.files[name]:
            cause = "has changed since the pack was published"
        else:
            continue
        yield codes.PACK_ALTERED(f"The file {cause}. Ask for the pack again.", file=name)


def _judged_again(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], manifest: Manifest) -> list[Problem]:
    evidence = ((name, archive.read(member)) for name, member in members.items() if _EVIDENCE.fullmatch(name))
    try:
        return list(_differing(manifest, rejudge(evidence, manifest.as_of)))
    except Refused as refusal:
        # The refusal's own advice is to fix the file, and nobody should edit a pack.
        message = "The file cannot be read, so no verdict can be worked out. Ask for the pack again."
        return [codes.PACK_VERDICT_DIFFERS(message, file=refusal.problems[0].file)]


def _differing(manifest: Manifest, found: dict[str, Rejudged]) -> Iterator[Problem]:
    version = manifest.portal_version
    versions = "" if version == portal.__version__ else f" The pack is from portal {version}; try that version too."
    for lot in manifest.lots:
        if not lot.checkable:
            message = f"Lot {lot.lot} is not checked: its verdict rests on something that is not in the pack."
            yield codes.PACK_UNCHECKED(message, supplier=manifest.supplier, lot=lot.lot)
        elif changes := lot.differences(found.get(lot.lot)):
            if manifest.rules != pack_manifest.RULES and not _is_wrong_by_any_rules(lot, found.get(lot.lot)):
                yield _rules_changed(manifest, lot.lot, listed(changes))
                continue
            message = f"Lot {lot.lot} does not follow from the pack's records and specs: {listed(changes)}.{versions}"
            yield codes.PACK_VERDICT_DIFFERS(message, supplier=manifest.supplier, lot=lot.lot)
        elif lot.held_by_withheld_file:
            message = f"Lot {lot.lot}: its counts are checked, but it is held for a file that is not in the pack."
            yield codes.PACK_UNCHECKED(message, supplier=manifest.supplier, lot=lot.lot)
    for name in sorted(set(found) - {lot.lot for lot in manifest.lots}):
        # Other rules may read a file that these did not. A lot with a receipt was always stated.
        if manifest.rules != pack_manifest.RULES and found[name].quantity is None:
            yield _rules_changed(manifest, name, "the pack states no verdict for it")
            continue
        message = f"The pack has a receipt or records of lot {name}, but states no verdict for it.{versions}"
        yield codes.PACK_VERDICT_DIFFERS(message, supplier=manifest.supplier, lot=name)


def _is_wrong_by_any_rules(lot: PackedLot, found: Rejudged | None) -> bool:
    """It contradicts itself, a receipt or a plain failure is gone, or the verdict is too good for its counts."""
    if not lot.is_consistent:
        return True
    if found is None:
        return lot.quantity is not None
    if found.is_plain and found.failed < lot.failed and found.passed > lot.passed:
        return True
    allowed = WORST_FIRST[: WORST_FIRST.index(found.verdict_by_counts) + 1]
    return lot.factory_verdict not in allowed and lot.counts == found.counts


def _rules_changed(manifest: Manifest, lot: str, changes: str) -> Problem:
    message = (
        f"The rules changed since portal {manifest.portal_version} wrote this pack, and today's judge lot {lot} "
        f"otherwise: {changes}. Ask for a new pack."
    )
    return codes.PACK_RULES_CHANGED(message, supplier=manifest.supplier, lot=lot)


def _against_ledger(manifest: Manifest, digest: str, root: Path) -> Iterator[Problem]:
    packs = [pack for pack in read_ledger(root).packs if pack.supplier == manifest.supplier]
    if all(pack.manifest_sha256 != digest for pack in packs):
        known = any(pack.issue == manifest.issue for pack in packs)
        cause = "was published with other contents" if known else "was not published from this workspace"
        yield codes.PACK_UNRECORDED(f"Pack {manifest.issue} for {manifest.supplier} {cause}.", file=store.NAME)
    elif (last := packs[-1]).manifest_sha256 != digest:
        yield codes.PACK_REISSUED(f"This is pack {manifest.issue}. Pack {last.issue} was published on {last.on}.")


def _unreadable(message: str, path: Path | None = None) -> Refused:
    return Refused(codes.PACK_UNREADABLE(message, file=str(path) if path else None))
