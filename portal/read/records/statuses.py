"""Reads verdicts and statuses beside the readings. A FAIL in any column counts, and Error voids a value."""

from __future__ import annotations

import re
from typing import NamedTuple

import polars as pl
from polars import col

from portal.model.evidence import NOT_RUN
from portal.model.tables import RECORD
from portal.model.text.fault_words import (
    is_name_of_reject_list,
    reports_fault,
    reports_present_fault,
    reports_test_error,
    says_not_measured,
    says_scrapped,
)
from portal.model.text.name_keys import header_key
from portal.model.text.verdict_words import StatedResult, stated_result, unambiguous_result
from portal.read.layout.names import REMARK_HEADER, SpecHeaders

BESIDE_ERROR = "beside a status that says that the test went wrong"

_VERDICT_HEADER = re.compile(
    r"(?i)result|status|state|verdict|judge?ment|outcome|disposition|pass\W*fail|ok\W*ng|alarm|flag|ergebnis|bewertung"
    r"|判定|结果|結果|结论|状态|狀態"
)
# The outcome of an earlier test, kept for the record.
_EARLIER = re.compile(
    r"(?i)first|1st|initial|original|previous|prior|before|erst|初|首次|reason|cause|原因|history|criteri|rule|action"
)
_PEOPLE = re.compile(r"(?i)operator|inspector|technician|\bby$|prüfer|检验员|檢驗員|操作员|作業者|検査員")
_NAMES_OF_THINGS = re.compile(
    r"(?i)(?:test[ _])?(?:photo|image|picture|file|path|program|recipe|fixture|tool|gauge|step|phase)"
    r"(?:[ _]?(?:name|id|no\.?))?"
)
# Under a header that is itself a verdict, such as Passed? or NG, the cells say yes or no.
_QUESTION = re.compile(r"(?i)^(?:is[ _]|是否)|[?？]$|\s*\(?y(?:es)?/no?\)?$")
_APPROVED = re.compile(r"(?i)approved|released|freigegeben")
# Anything under such a header is a fault, unless it says that there is none.
_FAULT_CODE = re.compile(
    r"(?i)(?:defect|fail(?:ure)?|error|fault|reject(?:ion)?|ng)[ _]?(?:code|mode|reason)|fehler(?:code|art)"
    r"|(?:不良|不合格)(?:原因|代码|代碼|内容|コード)"
)
_ALARM = re.compile(r"(?i)alarm(?:[ _]?(?:code|flag|message|text))?|error[ _]?(?:flag|message|msg|text)|报警|アラーム")
_VALID = re.compile(r"(?i)(?:is[ _])?valid\??|gültig")
_NO_CODE = re.compile(r"(?i)[\W_]*|\D{0,2}[0x.]*0|n|no(?:ne|rmal| .*)?|nil|na|off|false|nein|kein.*|[无無否]|正常|なし")
_YES = ("yes", "y", "true", "1", "x", "✓", "✔", "√", "ja", "是")
_NO = ("no", "n", "false", "0", "nein", "否")
_FILLERS = re.compile(r"(?i)\b(?:test|step|overall|final|code)\b")
_FLAWS = {StatedResult.ERROR.value: BESIDE_ERROR, StatedResult.SKIPPED.value: NOT_RUN}
_EVERY_READING = ""
_EVERY_ZERO = "= 0"


class _Statement(NamedTuple):
    claim: str
    about: str | None = None
    """The characteristic whose readings it voids."""
    in_prose: bool = False
    scrapped: bool = False


def with_statuses(
    records: pl.DataFrame, readings: pl.DataFrame, known: SpecHeaders
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Adds what further columns say to each record's `result`, and a flaw to the readings that a status voids."""
    results = _results_in_other_columns(readings, known)
    # With no serial, the 1 under Failed counts the plates of a lot.
    lot_records = records.filter(col("serial").is_null())
    counts = results.filter(col("value").is_not_null()).join(lot_records, on=RECORD, how="semi")
    results = results.join(counts, on=[*RECORD, "characteristic"], how="anti")
    # Beside a PASS, a remark about a failure or a fault's code refers to an earlier test.
    passed = records.filter(result=StatedResult.PASS.value).select(*RECORD, passed=True)
    results = results.join(passed, on=RECORD, how="left").filter(~col("in_prose") | col("passed").is_null())
    voided = pl.concat(
        [
            records.select(*RECORD, claim="result", about=pl.lit(_EVERY_READING)),
            results.select(*RECORD, "claim", "about").drop_nulls("about"),
        ]
    ).filter(col("claim").is_in(list(_FLAWS)))
    failed = results.filter(claim=StatedResult.FAIL.value).select(*RECORD, result="claim")
    failed = pl.concat([failed, _listed_as_rejects(records, readings, known)]).unique()
    if failed.height:
        records = records.update(failed, on=RECORD)
    scrapped = results.filter("scrapped").select(*RECORD, scrapped=True).unique()
    if scrapped.height:
        records = records.join(scrapped, on=RECORD, how="left", maintain_order="left")
        records = records.with_columns(col("shipped").fill_null(~col("scrapped"))).drop("scrapped")
    if voided.is_empty():
        return records, readings
    names = {header: _name_of(header, known) for header in readings["characteristic"].unique()}
    name = col("characteristic").replace_strict(names, return_dtype=pl.String)
    counts_of_things = [spec_name for spec_name, unit in known.values() if unit == "count"]  # these may really be 0
    cells = readings.select(*RECORD, name=name, is_zero=(col("value") == 0) & ~name.is_in(counts_of_things))
    pairs = cells.with_row_index("cell").join(voided, on=RECORD)
    voids_zero = (col("about") == _EVERY_ZERO) & col("is_zero")
    pairs = pairs.filter((col("about") == _EVERY_READING) | (col("about") == col("name")) | voids_zero)
    # an error is preferred to a skip
    flaws = pairs.group_by("cell").agg(status=col("claim").min().replace_strict(_FLAWS))
    readings = readings.with_row_index("cell").join(flaws, on="cell", how="left", maintain_order="left")
    return records, readings.with_columns(flaw=pl.coalesce("status", "flaw")).drop("cell", "status")


def _listed_as_rejects(records: pl.DataFrame, readings: pl.DataFrame, known: SpecHeaders) -> pl.DataFrame:
    """The plates on a sheet or in a file called NG or the like, if they have no result and no reading."""
    name = pl.coalesce("sheet", "file").str.extract(r"([^/]+?)(?:\.\w{3,4})?$")
    names = records.select("file", "sheet").unique().select(name).to_series().drop_nulls()
    listed = records.clear()
    if lists := list(filter(is_name_of_reject_list, names)):
        listed = records.filter(name.is_in(lists), col("result").is_null()).drop_nulls("serial")
        judged = [header for header in readings["characteristic"].unique() if header_key(header) in known]
        listed = listed.join(readings.filter(col("characteristic").is_in(judged)), on=RECORD, how="anti")
    return listed.select(*RECORD, result=pl.lit(StatedResult.FAIL.value))


def _results_in_other_columns(readings: pl.DataFrame, known: SpecHeaders) -> pl.DataFrame:
    """The cells with a `claim` other than PASS."""
    headers = [header for header in readings["characteristic"].unique() if _may_hold_results(header, known)]
    with_codes = [header for header in headers if _has_codes(header)]
    is_word = col("value").is_null() | col("characteristic").is_in(with_codes)
    words = readings.filter(col("characteristic").is_in(headers), is_word, col("flaw").is_null())
    cells = words.select("characteristic", "text").unique().iter_rows()
    found = [(header, text, *said) for header, text in cells if (said := _statement_in(header, text, known))]
    texts = dict.fromkeys(("characteristic", "text", "claim", "about"), pl.String())
    schema = texts | dict.fromkeys(("in_prose", "scrapped"), pl.Boolean())
    return words.join(pl.DataFrame(found, schema, orient="row"), on=["characteristic", "text"])


def _statement_in(header: str, text: str, known: SpecHeaders) -> _Statement | None:
    if says_scrapped(text) or (says_scrapped(_QUESTION.sub("", header)) and text.lower() in _YES):
        return _Statement(StatedResult.FAIL, scrapped=True)
    claim = _result_in_cell(header, text)
    has_code = claim != StatedResult.PASS and not _NO_CODE.fullmatch(text)
    if _FAULT_CODE.fullmatch(header):
        return _Statement(StatedResult.FAIL, in_prose=True) if has_code else None
    is_remark = bool(REMARK_HEADER.search(header))
    if claim in (StatedResult.FAIL, StatedResult.ERROR, StatedResult.SKIPPED) and not is_remark:
        return _Statement(claim, _subject(header, known))
    if claim == StatedResult.FAIL or reports_fault(text):
        return _Statement(StatedResult.FAIL, in_prose=is_remark and claim is None and not reports_present_fault(text))
    if (_ALARM.fullmatch(header) and has_code) or (_VALID.fullmatch(header) and text.lower() in _NO):
        return _Statement(StatedResult.ERROR, _EVERY_READING)
    if claim == StatedResult.ERROR or reports_test_error(text):
        return _Statement(StatedResult.ERROR, _EVERY_READING, in_prose=True)
    if says_not_measured(text):  # a remark may be about any test, but it explains a 0
        return _Statement(StatedResult.SKIPPED, _EVERY_ZERO)
    return None


def _has_codes(header: str) -> bool:
    """Under such a header, a number is not a reading."""
    return bool(_meaning_of_yes(header)) or any(names.fullmatch(header) for names in (_FAULT_CODE, _ALARM, _VALID))


def _may_hold_results(header: str, known: SpecHeaders) -> bool:
    if header_key(header) in known or _PEOPLE.search(header) or _NAMES_OF_THINGS.fullmatch(header):
        return False
    return bool(_FAULT_CODE.fullmatch(header)) or not _EARLIER.search(header)


def _meaning_of_yes(header: str) -> StatedResult | None:
    """What a yes means in a column called Passed? or NG."""
    word = _QUESTION.sub("", header)
    if _APPROVED.fullmatch(word):
        return StatedResult.PASS
    claim = StatedResult.FAIL if says_scrapped(word) else unambiguous_result(word)
    if claim in (StatedResult.PASS, StatedResult.FAIL):
        return claim
    return None


def _result_in_cell(header: str, text: str) -> StatedResult | None:
    asked = _meaning_of_yes(header)
    if asked == StatedResult.PASS and text.lower() in _NO:
        return StatedResult.FAIL
    if asked == StatedResult.FAIL and text.lower() in _YES:
        return StatedResult.FAIL
    if _VERDICT_HEADER.search(header) and not re.search("(?i)alarm|flag", header):
        return stated_result(text)
    return unambiguous_result(text)


def _subject(header: str, known: SpecHeaders) -> str | None:
    """What a column refers to: "Leak status" to the leak, a plain "Status" to the whole record, "Label" to nothing."""
    if not _VERDICT_HEADER.search(header):
        return None
    rest = _VERDICT_HEADER.sub(" ", header.replace("_", " "))
    if header_key(rest) in known:
        return _name_of(rest, known)
    return _name_of(_FILLERS.sub(" ", rest), known)


def _name_of(header: str, known: SpecHeaders) -> str:
    key = header_key(header)
    return known[key][0] if key in known else key
