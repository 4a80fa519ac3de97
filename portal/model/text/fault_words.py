"""What a remark or a note says about a plate or a lot, in English, German, Chinese and Japanese."""

from __future__ import annotations

import itertools
import re
from functools import lru_cache

from portal.model.text.verdict_words import FAIL_PHRASE, StatedResult, unambiguous_result

_ON_HOLD = (
    r"\b(?:on hold|mrb|quarantine\w*|do not (?:use|ship|install)|must not be used|gesperrt|nicht verwenden)\b"
    r"|^(?:hold|held|blocked)$|隔离|隔離|禁止使用|使用禁止|出荷停止"
)
_DEFECT = (
    r"\b(?:leaks|leaky|leaking|leaked|leaker|gross leak|leak(?:age)? (?:found|detected|seen|at the)|weeps|weeping"
    r"|bubbles (?:seen|at|from)|crack(?:s|ed)?|warped|oos|undicht|riss)\b"
    r"|漏水|漏液|漏气|漏氣|裂纹|裂紋|开裂|超差|規格外|(?:リーク|漏れ)(?:あり|有)|クラック"
)
_FAULT = re.compile(rf"{FAIL_PHRASE.pattern}|{_ON_HOLD}|{_DEFECT}")
_STILL_AT_FAULT = re.compile(rf"(?i){_ON_HOLD}|\b(?:leaks|is leaking|weeps)\b")
_TEST_ERROR = re.compile(
    r"(?i)\b(?:aborted|interrupted|time ?out|timed out|(?:sensor|gauge|tester|fixture) (?:error|fault)|abgebrochen)\b"
    r"|测试中断|测试中止|設備異常|设备异常"
)
_NOT_MEASURED = re.compile(
    r"(?i)\b(?:not (?:yet |be )?(?:measured|tested|run)|untested|unmeasured|skipped|no (?:reading|measurement)"
    r"|nicht (?:gemessen|geprüft))\b|未[测測检檢]|未実施"
)
_NO_FAULT = re.compile(
    r"\bNg\b|(?i:\bfail[ -]?safe\b|\b(?:pass|ok) ?/ ?(?:fail|ng)\b|\bcrack (?:test|check|inspection)\b)"
)  # Ng is a surname
_CLAUSE_END = re.compile(r"[;,，；。→]|->|\.\s|\s[-–/]\s")
# "No visible leaks" and "failed: 0" deny the fault that they name.
_DENIAL_BEFORE = re.compile(
    r"(?i)(?:\b(?:no|not|none|never|zero|0|without|free (?:of|from)|kein\w*)\s+(?:[^\W\d]+\s+){0,3}"
    r"|[无無未没]\w{0,3})$"
)
_DENIAL_AFTER = re.compile(
    r"(?i)[ -]?frei\b|[ -]free\b|(?:\s*[^\W\d]+)?[\s:：=]*(?:0|none|no|nil|无)(?![\w.,])|なし|無し"
)
_REMEDY = re.compile(r"(?i)\b(?:released|retested|repeated|reworked|repaired|nachgearbeitet)\b|已返工")
_REMEDY_BEFORE = re.compile(r"(?i)\b(?:retested|reworked|repaired|passed|ok) after (?:\w+ ){0,2}$")
_PASSED = re.compile(r"(?i)\b(?:passe[ds]|pass|ok)\b|(?<!不)合格")
_AGAIN = re.compile(
    r"(?i)\b(?:after|again|then|now|second|2nd|re-?(?:test|work|check|lap|meas)\w*|nach)\b|复测|返工|后|再"
)
_HISTORY = re.compile(r"(?i)\b(?:first|1st|initial\w*|originally)\b|初测|首次")

_A_RULE = re.compile(r"(?i)\b(?:if|when|unless|criteri\w+|wenn|falls)\b|如果|若")
_A_CHOICE = re.compile(r"(?i)\baccept(?:ed)?\b|[☐□?]|\[ \]")
_THE_LOT = re.compile(
    r"(?i)(?:(?:this|the|whole|entire)\s+)*(?:lot|batch|los|charge)\s+(?:\S*\d\S*\s+)?(?:(?:is|was|has|been|ist)\s+)*"
    r"(?:failed|rejected|on hold|quarantined|gesperrt|must not be used)\b|(?:本|该|此|整)批次?不合格"
)
_OVERALL_VERDICT = re.compile(
    r"(?i)(?:(?:overall|final|lot|batch|inspection|test|qc|qa|oqc)\s+){0,2}"
    r"(?:overall|result|verdict|judge?ment|conclusion|disposition|decision|status)"
    r"|(?:gesamt|prüf)?(?:ergebnis|urteil|bewertung|entscheid)|\w{0,4}(?:判定|结论|結論|结果|結果)"
)
_REJECTS = re.compile(
    r"(?i)(?:\S*\d\S*[ -]+)?(?:ng|rejects?|rejected|failed|failures|non-?conforming|mrb|n\.?i\.?o\.?|ausschuss"
    r"|不良|不合格)(?: ?(?:list|units|parts|plates|teile|品|清单|明细))*"
)
_SCRAPPED = re.compile(
    r"(?i)(?:unit |part |plate )?(?:scrap(?:ped)?|not shipped|ausschuss|verschrottet"
    r"|已?[报報][废廢](?:[处處]理)?|廃[棄却])\.?"
    r"|scrapped (?:at|by|on|in|after|because|due to) .*"
)


@lru_cache(maxsize=4096)
def reports_fault(text: str) -> bool:
    """Whether the text reports a fault. A fault that is denied, past or remedied does not count."""
    return _is_still_open(_FAULT, _NO_FAULT.sub(" ", text.replace("_", " ")))


def reports_test_error(text: str) -> bool:
    """Whether the text says that the test went wrong, by the same rules as `reports_fault`."""
    return _is_still_open(_TEST_ERROR, text)


def says_not_measured(text: str) -> bool:
    return _NOT_MEASURED.search(text) is not None


def is_past(before: str, after: str) -> bool:
    """Whether the words before and after a fault say that it was an earlier result, or was put right."""
    if _REMEDY_BEFORE.search(before):
        return True
    if _HISTORY.search(_CLAUSE_END.split(before)[-1]) or _HISTORY.search(_CLAUSE_END.split(after)[0]):
        return True
    return _was_remedied(after)


def _is_still_open(trouble: re.Pattern[str], text: str) -> bool:
    faults = [fault for fault in trouble.finditer(text) if not _is_denied(text, fault)]
    if not faults:
        return False
    return not is_past(text[: faults[-1].start()], text[faults[-1].end() :])


def _was_remedied(after: str) -> bool:
    """`after` is the text after the fault. In "failed leak, flatness OK" the OK is about another test."""
    remedies = list(_REMEDY.finditer(after))
    if _AGAIN.search(after) or _PASSED.fullmatch(_CLAUSE_END.split(after)[-1].strip(" .")):
        remedies += _PASSED.finditer(after)
    return any(not _is_denied(after, remedy) for remedy in remedies)


def _is_denied(text: str, word: re.Match[str]) -> bool:
    before = text[max(0, word.start() - 40) : word.start()]
    return bool(_DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(text, word.end()))


def reports_present_fault(text: str) -> bool:
    """Whether the text is like "do not ship" or "leaks", which cannot be about an earlier test."""
    return _is_still_open(_STILL_AT_FAULT, text)


def is_name_of_reject_list(name: str) -> bool:
    """Whether a sheet or a file has a name such as "NG list" or "L7 rejects"."""
    return _REJECTS.fullmatch(name.replace("_", " ")) is not None


def fails_the_lot(text: str) -> bool:
    """Whether the text is like "Lot rejected by QA". Next to "accept" or an empty box, it is only a form's option."""
    if _A_RULE.search(text) or _A_CHOICE.search(text) or not reports_fault(text):
        return False
    return any(_THE_LOT.match(clause.strip()) for clause in re.split(rf"{_CLAUSE_END.pattern}|[:：\t]", text))


def is_failing_verdict(text: str) -> bool:
    """Whether the text is like "Final judgement: NG", in one cell or in two with a tab between them."""
    pieces = [piece.strip() for piece in re.split(r"[:：\t]+", text)]
    other_words = re.split(r"[\s:：,，;/]+", _FAULT.sub(" ", text))
    if re.search(r"[☐□?]", text) or any(unambiguous_result(word) is StatedResult.PASS for word in other_words):
        return False
    return any(
        _OVERALL_VERDICT.fullmatch(label) and _FAULT.fullmatch(verdict) for label, verdict in itertools.pairwise(pieces)
    )


def says_scrapped(text: str) -> bool:
    return any(_SCRAPPED.fullmatch(clause.strip()) for clause in _CLAUSE_END.split(text))
