"""Recognises the papers that come with a delivery: invoices, packing lists, certificates and process papers."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from portal.model.text.fault_words import reports_fault
from portal.model.units import converts
from portal.read.layout.fields import Field
from portal.read.layout.headings import Vocabulary

_TITLE = re.compile(
    r"(?i)(?:(?:commercial|pro ?forma|tax) )?(?:invoice|packing (?:list|slip)|delivery note|bill of lading"
    r"|(?:material|mill(?: test)?) certificate|rechnung|lieferschein|packliste|werkszeugnis)\b(?! ?(?:no|nr|#|:|date))"
    r"|(?:商业)?发票|發票|装箱单|裝箱單|送货单|送貨單|材质证明|請求書|納品書|ミルシート"
)
_CALIBRATION_HEADER = re.compile(r"(?i)cal(?:ibration|\.)? (?:due|date)|calibrated|next cal|kalibriert|校准日期|校正日")
_GAUGE = re.compile(r"(?i)(?:equipment|instrument|ga(?:u)?ge|prüfmittel|messmittel|仪器|设备|量具)\b")
# Two of these side by side make the header of an invoice or a packing list.
_TRADE_HEADER = re.compile(
    r"(?i)(?:(?:unit )?price|amount|carton|ctn|box|pallet|contents|(?:net|gross) weight|[ng]\.w|einzelpreis|betrag"
    r"|karton|(?:netto|brutto)gewicht)\b|单价|單價|単価|金额|金額|箱号|箱號|净重|淨重|毛重"
)
_PARCEL_HEADER = re.compile(r"(?i)dimension|size|weight|[ng]\.w|length|width|height|meas\b|maße|gewicht|尺寸|重")
_SUBSTANCES = re.compile(
    r"(?i)\b(?:pb|cd|hg|cr ?\(?(?:6|vi)|pbbs?|pbdes?|cadmium|mercury|hexavalent|svhc)\b|镉|鎘|汞|六[价價]"
)
_SUBSTANCE_TITLE = re.compile(r"(?i)(?<![a-z])(?:rohs|svhc)(?![a-z])|(?-i:REACH)|有害物[质質]")
_FURNACE_TITLE = re.compile(
    r"(?i)\b(?:furnace|oven|braz(?:e|ing)) (?:run |temperature |cycle )?(?:log|chart|record|profile)"
    r"|(?:ofen|löt)protokoll|[炉爐][温溫](?:[记記][录錄]|曲[线線])"
)
_FURNACE_SETTING = re.compile(
    r"(?i)temp|vacuum|vakuum|soak|dwell|ramp|time|zeit|set ?point|zone|[温溫]度|真空|[时時][间間]"
)
_CONTROL_PLAN_TITLE = re.compile(r"(?i)\bcontrol plan\b|produktionslenkungsplan|[控管]制[计計][划劃畫]|QC工程[图圖表]")
_CONTROL_PLAN_HEADER = re.compile(
    r"(?i)reaction plan|control method|(?:sample )?freq|reaktionsplan|反[应應][计計]|控制方法"
)


def is_control_plan(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> bool:
    """It names characteristics and says "reject", but only as rules. It has no column for results."""
    texts = {text for row in rows for text in row}
    if not _CONTROL_PLAN_TITLE.search(_titles(rows)) or not any(map(_CONTROL_PLAN_HEADER.match, texts)):
        return False
    return not any(vocabulary(text).field in (Field.VALUE, Field.RESULT) for text in texts)


def _titles(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(row[0] for row in rows if len(row) == 1)


def is_process_paper(rows: Sequence[Sequence[str]], vocabulary: Vocabulary, conditions: Collection[str]) -> bool:
    """A RoHS sheet or a furnace log. It needs both its title and its usual columns or rows."""
    titles = _titles(rows)
    texts = {text for row in rows for text in row}
    is_rohs_sheet = _SUBSTANCE_TITLE.search(titles) and any(map(_SUBSTANCES.search, texts))
    is_furnace_log = _FURNACE_TITLE.search(titles) and any(map(_FURNACE_SETTING.search, texts))
    if not is_rohs_sheet and not is_furnace_log:
        return False
    for text in texts:
        heading = vocabulary(text)
        if reports_fault(text) or heading.spec_name not in (None, *conditions):
            return False
        if heading.field != Field.RESULT and not _FURNACE_SETTING.search(text) and _may_hold_readings(text, vocabulary):
            return False
    return True


def is_paperwork(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> bool:
    """`rows` are the texts of its cells. It is not paperwork if a column could hold a characteristic."""
    has_title = any(len(row) == 1 and _TITLE.match(row[0]) for row in rows)
    if not has_title and not any(map(is_trade_header, rows)):
        return False
    return not any(_may_hold_readings(text, vocabulary) for text in {text for row in rows for text in row})


def is_trade_header(row: Sequence[str]) -> bool:
    return sum(bool(_TRADE_HEADER.match(text)) for text in row) > 1 or lists_gauges(row)


def lists_gauges(header: Sequence[str]) -> bool:
    """Whether the header is that of a list of gauges. Its serial numbers are then not those of plates."""
    return bool(header and _GAUGE.match(header[0])) and any(map(_CALIBRATION_HEADER.match, header))


def _may_hold_readings(text: str, vocabulary: Vocabulary) -> bool:
    heading = vocabulary(text)
    if heading.spec_name or heading.field == Field.RESULT:
        return True
    if not heading.unit or not text.endswith((")", "]")) or _PARCEL_HEADER.search(text):
        return False
    return any(unit and converts(heading.unit, unit) for _, unit in vocabulary.known.values())
