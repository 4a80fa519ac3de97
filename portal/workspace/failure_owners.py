"""Reads from a ticket's words whose fault a failure in service was."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping

from portal.model.failures import FailureOwner
from portal.model.text.name_keys import header_key

# These name an owner only if they are the whole cell: "Returned to supplier" and "Customer complaint" blame nobody.
_WHOLE_CELL = {
    FailureOwner.SUPPLIER: "supplier, vendor, manufacturer, manufacturing, factory, confirmed, verified, upheld, "
    "justified, Lieferant, Hersteller, berechtigt, anerkannt, bestätigt, 供应商, 供應商, 厂商, 廠商, 供方",
    FailureOwner.BUYER: "buyer, customer, user, operator, integrator, internal, us, handling, installation, "
    "Kunde, Käufer, intern, 客户, 客戶, 买方, 我方",
    FailureOwner.NONE: "none, nobody, NFF, NTF, retest ok, tested ok, test ok, 误报, 誤報",
    FailureOwner.PENDING: "open, new, n/a, -, ?, offen",
}
_BY_KEY = {header_key(word): owner for owner, words in _WHOLE_CELL.items() for word in words.split(",")}

_FAULT = r"(?:fault|defect|defective|error|issue|problem|failure|caused|induced|responsibility|responsible|liable)"
# These name an owner anywhere in the cell.
_PHRASES = {
    FailureOwner.SUPPLIER: (
        rf"(?:supplier|vendor|manufacturer)(?: s)? (?:at |quality |process |part )?(?:{_FAULT}|workmanship|escape)",
        r"(?:manufacturing|mfg|factory|production|material) (?:process )?(?:defect|fault|flaw|escape)",
        r"(?:caused by|attributed to|charged to|fault of) (?:the )?(?:supplier|vendor|manufacturer)",
        r"(?:braze|brazing|weld|welding|solder|machining) (?:defect|voids?|porosity)",
        r"warranty (?:claim )?(?:accepted|approved)",
        r"(?:lieferanten|hersteller|herstellungs|fertigungs|produktions|fabrikations|material)(?:fehler|verschulden)",
    ),
    FailureOwner.BUYER: (
        rf"(?:customer|buyer|user|operator|integrator|technician)(?: s)? (?:at )?(?:{_FAULT}|damaged?|abuse|misuse)",
        r"(?:handling|installation|install|mounting) (?:damage|error|fault)",
        r"(?:caused|damaged|induced) by (?:the )?(?:customer|buyer|user|operator|integrator|technician|us)",
        r"(?:damaged|bent|dropped|broken) (?:during|in|at|on) (?:install|installation|handling|service|maintenance)",
        r"(?:improper|incorrect|wrong) (?:installation|handling|use|torque|coolant)",
        r"cid|misuse|abuse|mishandl(?:ed|ing)|over ?torqued?|accidental damage",
        r"(?:kunden|eigen)verschulden|(?:kunden|anwender|bedien|bediener|bedienungs|montage|einbau)fehler",
        r"fehlbedienung|(?:handhabungs|handlings?|montage)schaden",
    ),
    FailureOwner.NONE: (
        r"nff|ntf|ndf|npf|cnd|rtok|false alarm",
        r"no (?:faults?|trouble|defects?|problems?|failures?|issues?) (?:was |were )?(?:found|detected)",
        r"(?:cannot|can not|can t|could not|couldn t|unable to|not) (?:be )?(?:duplicated?|reproduced?|reproducible)",
        r"kein fehler (?:gefunden|festgestellt|feststellbar)|nicht reproduzierbar|ohne befund|fehlalarm",
    ),
    FailureOwner.PENDING: (
        r"pending|awaiting|waiting|tbd|tbc|unknown|undetermined|inconclusive|unconfirmed|disputed|in progress",
        r"under (?:investigation|analysis|review)|investigating|suspect(?:ed)?|possibl[ey]|probabl[ey]|likely|maybe",
        r"in (?:prüfung|bearbeitung|klärung|analyse)|unbekannt|unklar|verdacht|vermutlich",
    ),
}
# Chinese has no spaces between words.
_CHINESE = {
    FailureOwner.SUPPLIER: "(?:供应商|供應商|厂商|廠商|供方)(?:责任|責任|原因)|[来來]料不良|[制製]造缺陷|[制製]程不良",
    FailureOwner.BUYER: "(?:客户|客戶|我方)(?:[责責]任|原因|损坏|損壞)|人[为為][损損][坏壞]|(?:操作|安装|安裝)不[当當]",
    FailureOwner.NONE: "未[发發][现現](?:故障|异常|異常|问题|問題)|[无無]故障|[无無]法[复復重][现現]",
    FailureOwner.PENDING: "待(?:分析|定|确认|確認)|分析中|[调調]查中|疑似",
}
_PATTERNS = {
    owner: re.compile(rf"\b(?:{'|'.join(phrases)})\b|{_CHINESE[owner]}") for owner, phrases in _PHRASES.items()
}
_ANALYSIS = "investigation|(?:failure )?analysis|root cause|fa|rca"
# A ticket that is pending or in progress may only wait for a spare part. These say that its cause is still sought.
_CAUSE_IS_SOUGHT = re.compile(
    rf"(?i)(?:^in|\b(?:still in|under|pending|awaiting|waiting for))[\W_]+(?:{_ANALYSIS}|review)\b"
    rf"|\b(?:{_ANALYSIS})[\W_]+(?:pending|in progress|ongoing|open)\b"
    r"|^(?:investigation|analysis)$|investigating|being (?:investigated|analy[sz]ed)"
    r"|\bin (?:prüfung|klärung|analyse)|待分析|分析中|[调調]查中"
)
_DENIAL = re.compile(r"\b(?:no|not|non|never|isn t|wasn t|ruled out|denied|rejected|nicht|keine?)\b|非|不是|排除")


def owner_named(text: str, own_words: Mapping[str, FailureOwner]) -> FailureOwner | None:
    """None if the words are not known. `own_words` is the buyer's [failure_owners], keyed by `header_key`."""
    key = header_key(text)
    if key in own_words:
        return own_words[key]
    if "?" in text:
        return FailureOwner.PENDING
    if key in _BY_KEY:
        return _BY_KEY[key]
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", text).lower())
    named = [owner for owner, pattern in _PATTERNS.items() if pattern.search(words)]
    if FailureOwner.PENDING in named:
        return FailureOwner.PENDING
    if len(named) != 1:
        return None
    # "Not a supplier defect" does not say whose it is.
    if _DENIAL.search(_PATTERNS[named[0]].sub("", words)):
        return None
    return named[0]


def is_cause_sought(status: str | None) -> bool:
    return _CAUSE_IS_SOUGHT.search(status or "") is not None


def agreed_owner(named: Iterable[FailureOwner | None]) -> FailureOwner:
    """The owner that a ticket's columns agree on. It is pending if they name none, or disagree."""
    owners = {owner for owner in named if owner is not None}
    if len(owners) == 1:
        return owners.pop()
    return FailureOwner.PENDING
