"""Recognises the headers of an inspection report, in English, Chinese, Japanese and German."""

from __future__ import annotations

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache

from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary


class Role(Enum):
    NAME = auto()
    ROW_NUMBER = auto()
    LIMIT = auto()
    """The supplier's nominal, tolerance or whole requirement."""
    UNIT = auto()
    GAUGE = auto()
    VALUES = auto()
    EXTREME = auto()
    """The lowest or the highest value that was measured."""
    VERDICT = auto()
    SUMMARY = auto()
    """Worked out from the values: a mean, a deviation."""
    REMARK = auto()
    FACT = auto()
    """A column that the record reader knows, such as the lot, the date or a test condition."""
    MIN_OR_MAX = auto()
    """A limit or an extreme. The rest of the table shows which."""
    RESULT = auto()
    """Values or verdicts. Its cells show which."""
    UNKNOWN = auto()


_ROLE_BY_FIELD: dict[str | None, Role] = {
    Field.CHARACTERISTIC: Role.NAME,
    Field.VALUE: Role.VALUES,
    Field.UNIT: Role.UNIT,
    Field.LIMIT: Role.LIMIT,
}


def _words_pattern(latin: str, others: str) -> re.Pattern[str]:
    """Latin words match from their start. Chinese and Japanese have no spaces, and match anywhere."""
    return re.compile(rf"(?<![a-zäöü])(?:{latin})|{others}")


_GAUGE = _words_pattern(
    r"gau?ge|instrument|equip|tool|method|device|technique|means|(?:prüf|mess)(?:mittel|gerät|method|verfahren)",
    "量具|仪器|儀器|工具|设备|設備|方法|方式|手段|器具|測定器|測定具|機器|計測器|治具",
)
_REMARK = _words_pattern(
    r"qty|q'ty|quantity|(?:sample|lot|batch) size|sampling|no\.? of|number of|aql|freq|class|designator|special|zone"
    r"|reference|ref\b|remark|comment|notes?\b|inspector|operator|\w+ by\b|nonconformance|ncr|(?:ac|re|n|ac/re)$|level"
    r"|sheet|page|symbol|bemerk|anzahl|menge|stichprobenumfang|prüfer|critical(?:ity)?$|ctq$",
    "数量|數量|抽样|抽樣|抽检数|抽檢數|样本数|樣本數|样本量|抜取|不良数|不良數|合格数|合格數|备注|備註|備考|等级|等級|频次|頻率"
    "|检验员|檢驗員|検査員|重要度|符号|符號|图位|圖位|型号|型號|[图圖][纸紙]?[编編]?[号號]|図番",
)
_LIMIT = _words_pattern(
    r"spec(?!imen)|nom\b|nominal|tol\b|toleran|limit|requir|standard|std\.? ?value|criteri|target|[lu][sc]?l\b|[lu]tl\b"
    r"|upper|lower|(?:drawing|drg|dwg|print)\.? (?:dim|size|value)|soll|nenn|grenz|vorgabe|spezifi|anforderung|abmass"
    r"|typ\.|typical|design(?:ed)? value|rated|guarantee|forderung"
    r"|[uo](?:tg|gw|t)\b|[uo]\.? ?tol|zeichnungsmass|[+±-]$|\+ ?/ ?-$",
    "规格|規格|标准|標準|基準|基准|公差|允差|許容|上限|下限|要求|[上下]偏差|名义|名義|标称|標稱|公称|理论|理論|规范|規範"
    "|设计值|設計[值値]|典型|代表値|[图圖図][纸紙面]",
)
_VERDICT = _words_pattern(
    r"judg|verdict|pass(?:ed)?\b|fail|p/f$|ok\b|nok\b|ng$|status|disposition|conform|conclusion|decision|acc(?:ept(?:ed)?)?$"
    r"|rej(?:ect(?:ed)?)?$|acc/rej|evaluation|bewertung|beurteilung|urteil|befund|(?:n\.? ?)?i\.? ?o\.?$|erfüllt"
    r"|within|meets|in spec",
    "判定|判断|判斷|合否|良否|结论|結論|評価|合格",
)
_MIN_OR_MAX = _words_pattern(
    r"(?:min|max)(?:imum|imal|\.?wert)?\b|least|most|lowest|highest|(?:low|high)$", "最小|最大"
)
_SUMMARY = _words_pattern(
    r"avg|ave\b|average|mean|median|x-?bar|x̄|range|r$|dev\b|deviation|diff|error|[cp]pk?\b|std|s\.?d\.?$|sigma|σ"
    r"|out ?(?:of )?tol|exceed|bonus|abweich|mittelw|spannweite",
    "平均|均值|极差|極差|全距|偏差|误差|誤差|超差|範囲",
)
_ROW_NUMBER = re.compile(
    r"(?:(?:item|char|characteristic|dim|dimension|print|balloon|bubble|sl|sr|s|seq|line|lfd|pos|merkmal)[ .-]*)?"
    r"(?:no|nr|number|#)\.?|#|pos\.?|balloon|bubble|seq\.?|(?:序号|序號|项次|項次|编号|編號|番号|項番)\W*(?:no\.?|item|s/n)?"
)
_NAME = _words_pattern(
    r"(?:item|characteristic|description|parameter|feature|propert(?:y|ie)|name|dimension|dim|categor(?:y|ie))s?\b"
    r"|check ?point|inspection point|(?:test|check|inspection)s?$|(?:prüf)?merkmal|bezeichnung|benennung|beschreibung"
    r"|prüfung$|prüfpunkt",
    "项目|項目|特性|名称|名稱|内容|內容|参数|參數|描述|类别|類別|区分|検査箇所|^尺寸$|^寸法$",
)
_VALUES = _words_pattern(
    r"meas|actual|act\b|observ|reading|value|data\b|found|finding|record|sample|specimen|piece|ist(?:-?wert|mass|\b)|mess(?!stelle)"
    r"|wert|muster|probe",
    "实测|實測|実測|测量|測量|量测|量測|測定|测定|实际|實際|数据|數據|データ|记录|記錄|記録|[值値]|样品|樣品|样本|樣本|試料|サンプル",
)
_MEASURED = _words_pattern(r"meas(?:ured)?\b|actual|observed|ist-?(?:wert|mass)", "实测|實測|実測|实际|實際")
_RESULT = _words_pattern(r"result|(?:prüf)?ergebnis", "结果|結果")
_RETEST = _words_pattern(r"re-?(?:test|check|meas|inspect)|nach(?:mess|prüf)", "复测|複測|复检|複檢|再測|再検")
_NUMBERING = re.compile(r"^\d{1,2}[a-z]?[.)、]\s*(?=[^\d\s])")
_MAX_LENGTH = 100

# Every report's header contains one of these. They only make the search fast, and decide nothing.
CLUES = (
    *("item", "characteristic", "description", "parameter", "feature", "propert", "dimension", "check", "inspection"),
    *("spec", "nominal", "require", "standard", "criteri", "limit", "sample", "merkmal", "soll", "nenn", "muster"),
    *("spezifi", "forderung", "vorgabe", "toleran"),
    *("项目", "項目", "特性", "名称", "名稱", "内容", "內容", "规格", "規格", "标准", "標準", "基準", "要求"),
    *("尺寸", "寸法", "样品", "樣品", "試料", "サンプル"),
)

_SAMPLE_WORDS = (
    r"(?:sample|specimen|piece|part|unit|pcs?|cav(?:ity)?|reading|value|result|actual|measured|measurement|meas|obs"
    r"|observation|trial|data|no|nr|n|x|teil|muster|probe|ist(?:wert)?|messung|messwert|wert"
    r"|样品|樣品|样本|樣本|样件|樣件|試料|サンプル|实测值?|實測值?|実測値?|测量值|量測值|測定値|第)"
)
_SAMPLE = re.compile(
    rf"(?:{_SAMPLE_WORDS}[ .#=_-]*){{0,3}}#?(\d{{1,3}})(?:\.|#|号|號|件|個目?|st|nd|rd|th)?(?: ?(?:pcs?|piece|sample))?"
)
_WHOLE_AS_DECIMAL = re.compile(r"\d{1,2}[.,]0+|\d(?:[.,]\d+)?e\+0?[01]")  # as a script or a number format writes it
_ROMAN = {numeral: number for number, numeral in enumerate(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii"], 1)}
_MENTIONS_SAMPLES = _words_pattern(
    r"sample|specimen|piece|muster|probe|teil\b", "样品|樣品|样本|樣本|样件|樣件|試料|サンプル"
)


def without_numbering(text: str) -> str:
    """Forms number their fields: "3. Serial Number"."""
    return _NUMBERING.sub("", text)


def _normalised(text: str) -> str:
    return " ".join(without_numbering(unicodedata.normalize("NFKC", text)).casefold().replace("_", " ").split())


def role_of(text: str, vocabulary: Vocabulary) -> Role:
    heading = vocabulary(without_numbering(text))
    if heading.rank < 0:  # the profile's choice
        return _ROLE_BY_FIELD.get(heading.field, Role.FACT)
    if heading.field == Field.UNIT:
        return Role.UNIT
    role = _role_by_words(text)
    is_fact = heading.field not in (None, Field.RESULT, *_ROLE_BY_FIELD)
    if heading.spec_name or (is_fact and role is not Role.ROW_NUMBER):
        return Role.FACT
    if role is Role.UNKNOWN and heading.field:
        return _ROLE_BY_FIELD.get(heading.field, Role.VERDICT)
    return role


@lru_cache(maxsize=4096)
def _role_by_words(text: str) -> Role:
    """The order matters: a "measuring tool" is not a value, and a "judgement standard" is not a verdict."""
    plain = re.sub(r"\s*[(\[][^()]*[)\]]$", "", _normalised(text)).rstrip(":") or _normalised(text)
    if len(plain) > _MAX_LENGTH or _RETEST.search(plain):
        return Role.UNKNOWN
    if _ROW_NUMBER.fullmatch(plain):
        return Role.ROW_NUMBER
    if _GAUGE.search(plain):
        return Role.GAUGE
    if _REMARK.search(plain):
        return Role.REMARK
    if _LIMIT.search(plain) and not re.search("erfüllt|within|meets|in spec", plain):
        return Role.LIMIT
    if _VERDICT.search(plain):
        return Role.VERDICT
    if _MIN_OR_MAX.search(_normalised(text)) and "/min" not in _normalised(text):
        if _MEASURED.search(plain) or _RESULT.search(plain):
            return Role.EXTREME
        return Role.MIN_OR_MAX
    if _SUMMARY.search(plain) and not (_MEASURED.search(plain) and re.search("range|範囲", plain)):
        return Role.SUMMARY
    if _NAME.search(plain) and not _MEASURED.search(plain):
        return Role.NAME
    if _VALUES.search(plain):
        return Role.VALUES
    if _RESULT.search(plain):
        return Role.RESULT
    return Role.UNKNOWN


def sample_number(text: str) -> int | None:
    """3 for "3", "#3", "Sample 3", "X3" or "③". A number such as 003 is a serial."""
    plain = re.sub(r"\s*[(\[].*[)\]]$", "", _normalised(text)) or _normalised(text).strip("()")
    if _WHOLE_AS_DECIMAL.fullmatch(plain) and (number := float(plain.replace(",", "."))).is_integer():
        return int(number)
    match = _SAMPLE.fullmatch(plain)
    if match is None:
        return _ROMAN.get(plain)
    if len(match[1]) == 3 and plain.isdigit() and plain[0] == "0":
        return None
    return int(match[1])


def mentions_samples(text: str) -> bool:
    return _MENTIONS_SAMPLES.search(_normalised(text)) is not None


def extreme_name(text: str) -> str:
    return "min" if re.search("min|least|low|最小", _normalised(text)) else "max"


def says_ok(text: str) -> bool:
    """Whether a mark under this header means that the row passed."""
    return re.fullmatch(r"ok|pass(?:ed)?|acc(?:ept(?:ed)?)?|i\.? ?o\.?|ja|yes|合格|是", _normalised(text)) is not None


def says_not_ok(text: str) -> bool:
    """Whether a mark under this header means that the row failed, as under PPAP's "Not OK"."""
    pattern = r"not ?ok|nok|ng|fail(?:ed)?|rej(?:ect(?:ed)?)?|n\.? ?i\.? ?o\.?|nein|no|不合格|否"
    return re.fullmatch(pattern, _normalised(text)) is not None


def counts_failures(text: str) -> bool:
    """Of a header such as "NG qty", which says how many of the pieces failed."""
    failed = r"(?:ng|nok|n\.i\.o\.|fail(?:ed|ures)|reject(?:ed|s)|defect(?:s|ives?))"
    pattern = (
        rf"{failed} (?:qty|quantity|count|pcs)|(?:qty|quantity|no\.? of|anzahl) {failed}|(?:不良|不合格)品?[数數]量?"
    )
    return re.fullmatch(pattern, _normalised(text)) is not None


def is_mean(text: str) -> bool:
    return re.search("av[eg]|mean|平均|均值|mittel", _normalised(text)) is not None
