"""Decides which part and revision a lot is, and finds the records that state another one."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator, Mapping

import polars as pl
from polars import col

from portal.model.config.settings import Profile
from portal.model.evidence import Doubt, Unclear, unclear_at
from portal.model.file_kinds import ConfigKind
from portal.model.rows import LotKey, Origin, lot_key, rows_by_lot, rows_of
from portal.model.statuses import RecordSource
from portal.model.tables import LOT
from portal.model.text.name_keys import header_key, loose_key
from portal.model.text.sorting import revision_key
from portal.read.mentions import is_ambiguous_name, mentioned
from portal.workspace import codes
from portal.workspace.contents import Specs
from portal.workspace.intake import Intake
from portal.workspace.mentions import texts_of

# What follows the part number in "CP-700 Rev B" and "CP-700-B".
_REVISION_AFTER_PART = re.compile(r"(?i)\brev(?:ision)?[\s.:_-]*(\w{1,3})\b|^[\s/_-]+([A-Z])$")
# These labels may name the part, but also a gauge or an alloy.
_MAY_NAME_PART = (
    r"(?:model|product|item|article|artikel|material|drawing|dwg|p/n|型号|型號|品名|图号)[^\n:：]{0,12}[:：\n]\s*"
)


class Stated(Origin):
    """The first record of a file that states this part and revision for its lot."""

    part: str | None
    revision: str | None
    serial: str | None
    source: str
    heading: str | None


class _Receipt(Origin):
    part: str | None
    revision: str | None
    received: dt.date | None


def stated_by_lot(records: pl.DataFrame) -> dict[LotKey, list[Stated]]:
    stating = records.filter(~col("superseded"), col("part").is_not_null() | col("revision").is_not_null())
    first_records = stating.unique([*LOT, "file", "part", "revision"], keep="first", maintain_order=True)
    by_lot: dict[LotKey, list[Stated]] = {}
    for record in rows_of(first_records, Stated):
        # Some files use the column "Part" to number their pieces, or to repeat the serial.
        if record["part"] == record["serial"] or is_ambiguous_name(record["part"] or ""):
            record["part"] = None
        by_lot.setdefault(lot_key(record), []).append(record)
    return by_lot


def with_revisions(
    intake: Intake, receipts: pl.DataFrame, records: pl.DataFrame, specs: Specs, profiles: Mapping[str, Profile]
) -> pl.DataFrame:
    """Fills in the revision of each receipt that has none.

    It comes from another receipt of the lot, else from the lot's records, else from the spec that was in force on the
    day of receipt, else from the profile's `default_revision`.
    """
    if not receipts["revision"].has_nulls():
        return receipts
    stated = stated_by_lot(records)
    given = receipts.drop_nulls(["lot", "revision"]).select(*LOT, "part", "revision").iter_rows()
    known_revisions = {(supplier, lot, part): revision for supplier, lot, part, revision in given}
    # A spec that was refused may be the one in force, so the dates of its part's other specs decide nothing.
    parts = set(receipts["part"].drop_nulls())
    parts_with_refused_spec: set[str] = set()
    for source in intake.refused(ConfigKind.SPEC):
        parts_with_refused_spec |= mentioned(texts_of(source), parts)
    rows = rows_of(receipts, _Receipt)
    for receipt in sorted(rows, key=lambda receipt: receipt["received"] or dt.date.max):
        if receipt["revision"] or not receipt["received"]:
            continue
        lot = lot_key(receipt)
        part = receipt["part"]
        default = profiles.get(receipt["supplier"] or "", Profile()).default_revision
        revision = known_revisions.get((*lot, part)) or recorded_revision(stated.get(lot, []), part, specs)
        if not revision and part not in parts_with_refused_spec:
            revision = _revision_in_force(specs, part, receipt["received"], has_default=bool(default))
        receipt["revision"] = _as_spelled_in_specs(revision or default, part, specs)
        if not receipt["lot"]:
            continue
        if receipt["revision"]:
            known_revisions[*lot, part] = receipt["revision"]
        else:
            message = (
                "The delivery has no revision, and neither its records nor the specs' `effective_from` show it. "
                f"Fill it in, or set `default_revision` in suppliers/{receipt['supplier']}.toml."
            )
            intake.problems.append(codes.RECEIPT_INVALID.at(receipt, message, column="revision"))
    return receipts.with_columns(revision=pl.Series([receipt["revision"] for receipt in rows], dtype=pl.String))


def recorded_revision(stated: list[Stated], part: str | None, specs: Specs) -> str | None:
    """The revision that a lot's records state. If they disagree, the first decides and the others hold the lot."""
    known = [revision for spec_part, revision in specs if spec_part == part]
    for record in sorted(stated, key=lambda record: record["source"] != RecordSource.FACTORY):
        revision = _revision_of(record, part)
        if revision and any(_is_same_numbering(revision, other) for other in known):
            return _as_spelled_in_specs(revision, part, specs)
    return None


def _revision_in_force(specs: Specs, part: str | None, day: dt.date, *, has_default: bool) -> str | None:
    """None unless the specs' dates show it, or the part has only one spec and the profile gives no default."""
    candidates = [spec for spec in specs.values() if spec.part == part]
    if any(spec.effective_from for spec in candidates):
        effective = [spec for spec in candidates if (spec.effective_from or day) <= day]
        last_start = max((spec.effective_from or dt.date.min for spec in effective), default=None)
        candidates = [spec for spec in effective if (spec.effective_from or dt.date.min) == last_start]
    elif has_default:
        return None
    if len(candidates) != 1:
        return None
    return candidates[0].revision


def _as_spelled_in_specs(revision: str | None, part: str | None, specs: Specs) -> str | None:
    spellings = (
        known for spec_part, known in specs if spec_part == part and revision_key(known) == revision_key(revision or "")
    )
    return next(spellings, revision)


def records_of_other_parts(
    records: pl.DataFrame, delivered: pl.DataFrame, specs: Specs, profiles: Mapping[str, Profile]
) -> Iterator[Unclear]:
    """The records that state another part or revision than the one that their lot is judged by."""
    stated = stated_by_lot(records)
    with_heading = records.filter(~col("superseded"), col("part").is_null()).drop_nulls("heading")
    with_heading = with_heading.unique([*LOT, "file", "heading"], keep="first", maintain_order=True)
    headings = rows_by_lot(with_heading, Stated)
    for supplier, lot, part, revision in delivered.drop_nulls("part").select(*LOT, "part", "revision").iter_rows():
        profile = profiles.get(supplier or "", Profile())
        in_headings = (_stated_in_heading(record, part) for record in headings[supplier, lot])
        for record in [*stated.get((supplier, lot), []), *filter(None, in_headings)]:
            stated_revision = _revision_of(record, part)
            stated_part = record["part"]
            if _is_other_part(stated_part, part, profile, specs):
                what = f"The record is of part {stated_part}, and the lot is {part}."
                line = f'"{stated_part}" = "{part}"'
                fix = f"Ask for the right records. If it is the same part, write {line} under [parts] in the profile."
                yield _unclear(record, "part", what, fix)
            elif stated_revision and revision and _is_other_revision(stated_revision, revision):
                what = f"The record is of revision {stated_revision}, and the lot is revision {revision}."
                fix = "Find out which revision was delivered, and correct the receipt or the record."
                yield _unclear(record, "revision", what, fix)


def _stated_in_heading(record: Stated, part: str) -> Stated | None:
    """A heading such as "Model: CP-350" names a part, if the number has the same letters as the lot's CP-700."""
    family = re.match(r"[^\W\d_]{2,}(?=[\W_]?\d)", part)
    if family is None:
        return None
    numbers = re.findall(rf"(?i){_MAY_NAME_PART}({family[0]}[ _-]?\d.*)", record["heading"] or "")
    if not numbers:
        return None
    matching = [number for number in numbers if _text_after_part(number, part) is not None]
    stated = record.copy()
    stated["part"] = (matching or numbers)[0]
    stated["revision"] = None
    return stated


def _is_other_part(written: str | None, part: str, profile: Profile, specs: Specs) -> bool:
    if written is None or _text_after_part(written, part) is not None:
        return header_key(written or "") in {header_key(spec_part) for spec_part, _ in specs if spec_part != part}
    numbers = {loose_key(number): spec_part for number, spec_part in profile.parts.items()}
    if loose_key(written) in numbers:
        return header_key(numbers[loose_key(written)]) != header_key(part)
    titles = {header_key(spec.title or "") for spec in specs.values() if spec.part == part}
    is_known = any(header_key(spec_part) == header_key(written) for spec_part, _ in specs)
    # "Cold plate" is a description, and not a part number.
    return is_known or (bool(re.search(r"\d", written)) and header_key(written) not in titles)


def _text_after_part(written: str, part: str) -> str | None:
    """The text that follows the part number, however that is punctuated. None if the part number is not there."""
    pattern = r"[\W_]*".join(re.escape(character) for character in re.sub(r"[\W_]", "", part))
    found = re.search(rf"(?i)(?<![^\W_]){pattern}(?![^\W_])(?![-.]\d)", written)
    if found is None:
        return None
    return written[found.end() :]


def _revision_of(record: Stated, part: str | None) -> str | None:
    """The revision in the record's own column, or else the one that follows its part number."""
    if record["revision"] or not record["part"] or not part:
        return record["revision"] and re.sub(r"\s+\(.*\)$", "", record["revision"])  # "B (2026-01-01)"
    found = _REVISION_AFTER_PART.search(_text_after_part(record["part"], part) or "")
    if found is None:
        return None
    return found[1] or found[2]


def _is_same_numbering(one: str, other: str) -> bool:
    """Whether both are letters, or both numbers. "Rev 3" on the records of revision B is the revision of the form."""
    kinds = {any(word.isalpha() for _, word in revision_key(revision)) for revision in (one, other)}
    return len(kinds) == 1


def _is_other_revision(one: str, other: str) -> bool:
    return revision_key(one) != revision_key(other) and _is_same_numbering(one, other)


def _unclear(record: Stated, column: str, what: str, fix: str) -> Unclear:
    is_from_factory = record["source"] == RecordSource.FACTORY
    return unclear_at(record, Doubt.OTHER_PART, what, fix, column=column, against_supplier=is_from_factory)
