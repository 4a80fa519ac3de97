"""What testers and inspectors write for pass and fail, in English, German, Chinese and Japanese."""

from __future__ import annotations

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache


class StatedResult(StrEnum):
    """What a record says about its own result."""

    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"  # the test went wrong, so the value next to it is not a reading
    SKIPPED = "skipped"  # the test was not run
    UNCLEAR = "unclear"  # another word, in a column that otherwise says pass or fail


_WORDS = {
    StatedResult.PASS: (
        "pass passed p ok okay good go accept accepted acceptable acc conform conforms conforming compliant yes true "
        "io inordnung bestanden gut withinspec inspec meetsspec withintolerance intolerance noleak "
        "合 合格 通过 通過 符合 良 良品 良好 適合 可 ✓ ✔ √ ☑ ✅ ○ 〇 ◯"
    ),
    StatedResult.FAIL: (
        "fail failed fails failure f ng nok notok nogo nogood bad reject rejected rej defective nonconforming "
        "noncompliant notacceptable unacceptable notpassed no false nio nichtio nichtinordnung nichtbestanden schlecht "
        "不合格 不良 不良品 失败 失敗 不通过 不通過 未通过 不符合 不適合 不可 否 ✗ ✘ ✕ ✖ × ❌"
    ),
    StatedResult.ERROR: (
        "error err alarm abort aborted terminated timeout timedout fault invalid overload overrange overflow "
        "interrupted cancelled canceled stopped running incomplete estimated "
        "fehler störung abbruch abgebrochen ungültig "
        "错误 錯誤 报警 警報 异常 異常 中止 中断 超时 エラー アラーム"
    ),
    StatedResult.SKIPPED: (
        "skip skipped notrun notexecuted notstarted untested nottested notmeasured unset disabled bypass bypassed "
        "übersprungen nichtgeprüft 跳过 跳過 未测 未测试 未実施 スキップ"
    ),
}
_RESULTS = {word: result for result, words in _WORDS.items() for word in words.split()}
# These answer any question, so they are verdicts only in a column that is known to hold verdicts.
_AMBIGUOUS_WORDS = ("yes", "no", "true", "false", "p", "f", "go", "可", "否")
# These give the state of a plate or a step, and do not report a problem.
_NEUTRAL = (
    "done complete completed finished closed shipped packed released approved reworked retested info logged "
    "ship delivered inspected "
    "fertig freigegeben versandt 完成 已完成 已出货 完了"
)
# The first of these patterns that matches a phrase gives its result: "Failed (leak)", "PASS after rework".
FAIL_PHRASE = re.compile(
    r"(?i)\b(?:fail(?:s|ed|ure)?|rejected|reject|n\.?g\d?|n\.?ok|n\.? ?i\.? ?o|not (?:ok|pass\w*|accept\w*|good)"
    r"|out of (?:spec|tol)\w*|scrap\w*|ausschuss|nicht (?:bestanden|in ordnung|i\.? ?o)"
    # Words for fail are also recognised in the languages of other countries that make plates.
    r"|non?[ -]?conform(?:e|ing)|rechazad[oa]|reprobad[oa]|không đạt)\b|不合格|不良|报废|不適合|불합격|불량|ไม่ผ่าน"
)
_PHRASES = (
    (FAIL_PHRASE, StatedResult.FAIL),
    (re.compile(r"(?i)\b(?:error|alarm|abort\w*|time ?out|fehler)\b|报警|エラー"), StatedResult.ERROR),
    (re.compile(r"(?i)deviation|concession|waiver|conditional|sonderfreigabe|特采|特採|让步"), StatedResult.UNCLEAR),
    (re.compile(r"(?i)^(?:re-?test\W*)?(?:pass(?:ed)?|ok|accepted|i\.o)\b|^合格|^OK品"), StatedResult.PASS),
)


def _key(text: str) -> str:
    return re.sub(r"[\s/._!\ufe0f-]", "", unicodedata.normalize("NFKC", text).casefold())


def result_of_word(text: str) -> StatedResult | None:
    """The result in a cell that has one of the usual words and nothing else."""
    return _RESULTS.get(_key(text))


def unambiguous_result(text: str) -> StatedResult | None:
    """The result in a cell of a free-text column, where "no" and "F" are not verdicts."""
    if _key(text) in _AMBIGUOUS_WORDS or text == "Ng":  # a surname
        return None
    return result_of_word(text)


@lru_cache(maxsize=4096)
def stated_result(text: str) -> StatedResult | None:
    """The result in a cell of a result column. None for a number, and for a word that reports no problem."""
    if result := result_of_word(text):
        return result
    if text in ("△", "▲"):  # in Japanese and Chinese reports: between pass and fail
        return StatedResult.UNCLEAR
    if _key(text) in _NEUTRAL.split() or not re.search(r"[^\W\d_eE]", text):
        return None
    words = text.replace("_", " ")
    return next((result for pattern, result in _PHRASES if pattern.search(words)), StatedResult.UNCLEAR)
