"""Cleans the serials: finds reference pieces and placeholders, and cuts remarks off real serials."""

from __future__ import annotations

from typing import TypedDict

import polars as pl
from polars import col

from portal.model.evidence import FilePart, Harmless
from portal.model.frames import compact, without
from portal.model.rows import rows_of
from portal.model.tables import RECORD
from portal.model.text.verdict_words import FAIL_PHRASE, StatedResult

_NUMBERED = r"(?:[\s_#.:-]*(?:no|nr)?[\s_#.-]*\d+[a-z]?)?$"
_REFERENCE = (
    r"(?i)^(?:\p{L}+[\s_-])?(?:golden|master|reference|calibration|dummy|red.?rabbit|meister|referenz|kalibrier)"
    r"|^(?:(?:test|calibrated|standard) leak|leak standard|known.good|daily.check|(?:prüf|test)leck|einstellmeister)"
    r"|^\p{Han}*(?:标准件|标准漏孔|标样|校准|金样|限度样|標準件|金樣|マスター|基準)"
)
# These also begin real serials, so they count only beside serials of another kind.
_SHORT_REFERENCE = r"(?i)^(?:ref|cal|kgu|std|standard|gold|check|verification)(?:[\s_-]*(?:part|piece|sample|leak))?"
_PLACEHOLDER = (
    r"(?i)^(?:unknown(?:[\s_-]*(?:dut|uut|sn|serial))?|no[\s_-]*(?:read|serial|sn|id|scan|barcode)\w*|undefined|default"
    r"|not[\s_-]*(?:set|scanned|read)|x{3,}|\?+|0{4,}|unbekannt|未知|无条码|<[^<>]*>)$"
)
_SHORT_PLACEHOLDER = r"(?i)^(?:test|spare|set[\s_-]?up|trial|debug|temp|warm[\s_-]?up)(?:[\s_-]*(?:part|piece|run))?"
_KEYED_IN = r"^(?:9{5,}|1{5,}|12345\d*)$"  # by hand, to get past the tester's prompt
# A piece that is tested in the name of its lot.
_LOT_PIECE = r"(?i)^(?:\w+ )?(?:sample|witness|coupon|specimen|flush|probe)|样件|试样"

# ]C1 names the kind of barcode, and (21) is GS1's mark for a serial.
_SCANNER_PREFIX = r"^(?:[\x00-\x1f]|\][A-Za-z][0-9A-Za-z]|\(21\))+|[\x00-\x1f]+$"
_RETEST_REMARK = (
    r"(?i)[\s_/,(（-]+(?:re-?test\w*|rework\w*|repeat\w*|re-?check\w*|nacharbeit|复测|返工)(?:\W*\d)?[)）]?$"
)
# These are cut off only if the rest is a serial of the lot too.
_OTHER_REMARKS = (
    r"\s*[(（\[].*[)）\]]$",
    r"\s*[*†!]+$",
    r"[\s,]+\p{L}{2}.*$",
    r"[_/ -]?(?:R|RT|RW)\d?$",
    r"^(?i:S/?N)[\s:#]*",
)
_PLAIN = r"^[A-Z]{0,2}[\d-]*[1-9][\d-]*$"

_FILE = ["file", "member"]
_CLEANED = ("serial", "unnamed", "result")


class _NotAPlate(TypedDict):
    written: str
    reference: bool
    file: str
    sheet: str | None
    row: int


def with_plain_serials(
    records: pl.DataFrame, readings: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, list[FilePart]]:
    """Reference pieces are left out, placeholders lose their serial, and a remark is cut from its serial."""
    serial = col("serial")
    is_plain = serial.str.contains(_PLAIN) & ~serial.str.contains(f"^SN|{_KEYED_IN}")
    odd_files = records.filter(~is_plain)["file"].unique()
    if odd_files.is_empty():
        return records, readings, []
    odd = records.with_row_index("entry").filter(col("file").is_in(odd_files.implode()))
    odd = _with_kinds(odd.with_columns(written=serial, serial=serial.str.replace_all(_SCANNER_PREFIX, "")))
    parts = [_part(record) for record in rows_of(odd.filter(col("reference") | col("no_plate")), _NotAPlate)]
    references = odd.filter("reference")
    odd = odd.filter(~col("reference")).with_columns(
        serial=pl.when(~col("no_plate")).then(serial),
        unnamed=col("unnamed").fill_null(False) | (col("no_plate") & ~(col("lot_piece") & col("lot").is_not_null())),
    )
    odd = _without_remarks(odd, records.filter(~col("file").is_in(odd_files.implode())))
    records = records.with_columns(records[name].clone().scatter(odd["entry"], odd[name]) for name in _CLEANED)
    return without(compact(records), references, RECORD), without(readings, references, RECORD), parts


def _with_kinds(records: pl.DataFrame) -> pl.DataFrame:
    serial = col("serial")
    short_reference = serial.str.contains(_SHORT_REFERENCE + _NUMBERED)
    short_placeholder = serial.str.contains(_SHORT_PLACEHOLDER + _NUMBERED)
    has_digit = serial.str.contains(r"\d")
    records = records.with_columns(
        ordinary=has_digit & ~short_reference & ~short_placeholder & ~serial.str.contains(_LOT_PIECE),
        lot_piece=serial.str.contains(_LOT_PIECE),
    )
    ordinary = serial.filter("ordinary")
    records = records.with_columns(
        others=ordinary.n_unique().over(_FILE),
        shortest=ordinary.str.len_chars().min().over(_FILE),
        longest=ordinary.str.len_chars().max().over(_FILE),
        numbers=serial.filter(serial.str.contains(r"^\d+$")).n_unique().over(_FILE),
        numbered_from_zero=serial.str.contains(r"^0{3,}1$").any().over(_FILE),
    )
    # A code that is as long as the other serials may have no digit by chance.
    is_code = serial.str.contains(r"^(?:[A-Z_-]+|[a-f]+)$") & serial.str.len_chars().is_between("shortest", "longest")
    is_word = ~has_digit & ~is_code & (col("others") > 1)
    among_others = col("others") > 0
    placeholder = serial.str.contains(_PLACEHOLDER) & ~(has_digit & col("numbered_from_zero"))
    placeholder |= serial.str.contains(_KEYED_IN) & (col("numbers") == 1) & (col("others") > 2)
    no_plate = placeholder | is_word | (among_others & (short_placeholder | col("lot_piece")))
    reference = serial.str.contains(_REFERENCE) | (among_others & short_reference)
    return records.with_columns(
        col("lot_piece").fill_null(False), reference=reference.fill_null(False), no_plate=no_plate.fill_null(False)
    )


def _part(record: _NotAPlate) -> FilePart:
    if record["reference"]:
        rule = Harmless.REFERENCE_PIECE
        what = f"“{record['written']}” is a reference piece for the gauge, and not a plate."
    else:
        rule = Harmless.PLACEHOLDER
        what = (
            f"“{record['written']}” is not a serial. The row is not counted as a plate, but holds its lot if it fails."
        )
    return FilePart(rule, what, file=record["file"], sheet=record["sheet"], row=record["row"])


def _without_remarks(records: pl.DataFrame, plain: pl.DataFrame) -> pl.DataFrame:
    """`plain` are the records of the files in which no serial needs cleaning."""
    serial = col("serial")
    records = records.with_columns(serial.str.replace(_RETEST_REMARK, ""))
    owner = [name for name in ("supplier",) if name in records.columns]
    serials = pl.concat(frame.select(*owner, "lot", base=serial) for frame in (records, plain))
    serials = serials.drop_nulls("base").with_columns(known=True)
    # A record that names no lot may belong to any.
    serials = pl.concat([serials, serials.with_columns(lot=pl.lit(None, pl.String))])
    for remark in _OTHER_REMARKS:
        if records["serial"].str.contains(remark).any():
            records = records.with_columns(base=serial.str.replace(remark, ""))
            records = records.join(
                serials.unique(), on=[*owner, "lot", "base"], how="left", nulls_equal=True, maintain_order="left"
            )
            records = records.with_columns(serial=pl.when("known").then("base").otherwise(serial)).drop("known")
    says_fail = (col("written") != serial) & col("written").str.contains(FAIL_PHRASE.pattern)
    return records.with_columns(result=pl.when(says_fail).then(pl.lit(StatedResult.FAIL.value)).otherwise("result"))
