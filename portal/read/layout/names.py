"""What people call columns and rows, in English, German, Chinese and Japanese."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from portal.model.text.name_keys import header_key
from portal.read.layout.fields import Field

if TYPE_CHECKING:
    from portal.model.config.spec import Spec

# Maps a header's key to the spec's name for it, and to its unit (None for a word).
SpecHeaders = Mapping[str, tuple[str, str | None]]
Conditions = Mapping[str, tuple[str, ...]]  # Maps a characteristic to the conditions of its test.
HeadersByField = dict[str, tuple[str, ...]]  # Maps a field to the headers that mean it.

key_of = lru_cache(maxsize=65_536)(header_key)

POINT = (
    r"(?:(?:p|pt|pos|point|position|loc|mp|zone|corner|punkt|测点|点)\.? ?)?#?\d{1,3}"
    r"|(?:(?:point|pos|position|zone|corner) )[a-z]|[abde]|cent(?:er|re)|middle|edge|left|right|top|bottom"
)
REMARK_HEADER = re.compile(r"(?i)remark|comment|note|bemerk|kommentar|备注|備註|備考")


def split_names(text: str) -> tuple[str, ...]:
    """The names in a list with commas."""
    return tuple(name.strip() for name in text.split(","))


def _keys(text: str) -> frozenset[str]:
    return frozenset(map(header_key, split_names(text)))


def _numbered(text: str) -> tuple[str, ...]:
    return tuple(name + end for name in split_names(text) for end in ("", "number", "no", "nr", "num", "id", "code"))


# If a table has two names for one column, the one that is earlier in its list is used.
SERIAL = (
    *_numbered("serial, plate serial, cold plate serial, unit serial, part serial, product serial, SN, ser"),
    *split_names("serials, plate SN, cold plate SN, unit SN, part SN, product SN"),
    *split_names("Seriennummer, Serien-Nr, Serialnummer, Fabriknummer"),
    *split_names(
        "序列号, 产品序列号, 序列號, 產品序號, 出厂编号, 产品编号, 流水号, SN码, SN号, 产品序号, 序列编号, 条码, 条形码"
    ),
    *split_names(
        "unit ID, plate ID, barcode, DUT, DUT ID, DUT SN, UUT, UUT SN, piece ID, unit no, unit number, 序列号码"
    ),
    *split_names("產品序列號, 產品編號, 出廠編號, 流水號, 序列號碼, 條碼, 條形碼, SN碼"),
    *split_names("シリアル番号, シリアルNo, シリアルナンバー, シリアル, 製造番号, 製造No, 製品番号, 個体番号, 号機"),
)
LOT = (
    *_numbered("lot, plate lot, supplier lot, vendor lot, production lot, mfg lot, batch, supplier batch"),
    *split_names(
        "lot/batch, batch/lot, lot/batch no, Charge, Chargennummer, Chargen-Nr, Charge Nr, Los, Losnummer, Los-Nr"
    ),
    *split_names("Fertigungslos, Fertigungscharge, Produktionscharge, Lieferantencharge"),
    *split_names("批号, 批次, 批次号, 批次编号, 生产批号, 生产批次, 生产批次号, 产品批号, 供应商批号, 批號, 批次號"),
    *split_names("生產批號, 生產批次, 產品批號, 製造批號, 出貨批號, 出货批号, 供應商批號, 批次編號"),
    *split_names("ロット番号, ロットNo, ロットナンバー, ロット, 製造ロット, 製造ロット番号, 製造ロットNo"),
)
PART = (*_numbered("part"), *split_names("PN, Teilenummer, Artikelnummer, Sachnummer, 料号, 零件号, 物料编码"))
PART += split_names(
    "Teile-Nr, Artikel-Nr, Sach-Nr, 料號, 零件號, 零件編號, 物料編碼, 產品料號, 产品料号, 品號, 品番, 部品番号"
)

RECORD_FIELDS: HeadersByField = {
    Field.SERIAL: SERIAL,
    Field.LOT: LOT,
    Field.TESTED_AT: split_names(
        "tested at, test date time, test timestamp, timestamp, date time, test date, date tested, date of test,"
        "tested on, tested, measured at, inspection date, inspected at, Prüfdatum, Prüfzeitpunkt, Zeitstempel,"
        "Messdatum, 测试日期, 检验日期, 检测日期, 測試日期, 檢驗日期, 檢測日期, 量測日期, 测量日期,"
        "検査日, 測定日, 試験日, 検査年月日, 検査日時, 測定日時, start date time, end date time, measured on,"
        "inspected on, insp date, date inspected, date of inspection, measurement date, meas date, date measured,"
        "date of measurement, testing date, check date, QC date, geprüft am, gemessen am, Testdatum, 检查日期,"
        "測量日期, test DT, recorded at, logged at, log time, created at, created, 日時, 日付, date, Datum, 日期"
    ),
    Field.TIME: split_names("test time, time, time of day, Uhrzeit, Zeit, 测试时间, 检测时间, 检验时间, 測試時間, 时间")
    + split_names("檢驗時間, 檢測時間, 時間, 時刻, start time, end time, test start, test end, started at, finished at")
    + split_names("inspection time, measurement time, Prüfzeit, 测量时间, 量測時間, 开始时间, 结束时间"),
    Field.SHIPPED: split_names(
        "shipped, ship, is shipped, delivered, versandt, geliefert, ausgeliefert, 出货, 是否出货, 已发货, 出荷"
    ),
    Field.RESULT: split_names(
        "result, overall result, final result, test result, pass/fail, P/F, OK/NG, verdict, judgement, judgment,"
        "outcome, status, Ergebnis, Prüfergebnis, Bewertung, 结果, 判定, 结论, 判定结果, 测试结果, 检验结果, 結果,"
        "判定結果, 測試結果, 檢驗結果, 結論, 综合判定, 綜合判定, 総合判定, 合否, 合否判定, 検査結果, Gesamtergebnis"
    ),
    Field.PART: PART,
    Field.COPPER_LOT: (
        *_numbered("copper lot, copper batch, Cu lot, Cu batch, copper heat, raw material lot, raw material batch"),
        *split_names("Kupfercharge, Rohmaterialcharge, 铜材批号, 銅材批號, 原材料批号"),
    ),
    Field.MACHINING_BATCH: (
        *_numbered("machining batch, machining lot, CNC batch, CNC lot, skiving batch, skiving lot"),
        *split_names("Bearbeitungslos, 加工批次, 加工批号"),
    ),
    Field.JOINING_RUN: (
        *_numbered("joining run, braze run, brazing run, braze batch, furnace run, braze lot, brazing lot"),
        *_numbered("brazing batch, furnace batch, furnace lot, furnace load, oven batch, weld batch, welding batch"),
        *split_names("Lötcharge, Ofencharge, 炉号, 爐號, 炉次, 钎焊批次, 钎焊炉号"),
    ),
    Field.FIN_PROCESS: ("fin process",),
    Field.JOINING_PROCESS: ("joining process",),
    Field.STATION: (*_numbered("station, test station, tester"), "Prüfplatz", "Prüfstand", "工位"),
    Field.LOCATION: split_names(
        "location, measuring point, measurement point, Messstelle, Messpunkt, 测量位置, 测点, 位置"
    )
    + split_names("量測位置, 測點, 測定位置, 測定箇所, 測定点"),
    # For tables with one reading per row.
    Field.CHARACTERISTIC: split_names(
        "characteristic, characteristic name, characteristics, parameter, parameter name, test item, inspection item,"
        "test name, measurement name, step name, test step,"
        "Merkmal, Prüfmerkmal, 检验项目, 测试项目, 检测项目, 特性, 参数, 项目, feature,"
        "檢驗項目, 測試項目, 檢測項目, 量測項目, 检查项目, 參數, 検査項目, 測定項目, 試験項目, 項目,"
        "property, metric, variable, attribute, test, measurement, measure, check, item, name, description"
    ),
    Field.VALUE: split_names(
        "value, measured value, measurement value, actual value, test value, result value, measured, actual, reading,"
        "observed, numeric value, actual result, Messwert, Istwert, Wert, Ist, 测量值, 实测值, 测试值, 检测值, 数值,"
        "值, 測量值, 量測值, 實測值, 測試值, 檢測值, 數值, 測定値, 実測値, 値, Istmaß"
    ),
    Field.UNIT: split_names(
        "unit, units, UOM, unit of measure, unit of measurement, Einheit, Maßeinheit, 单位, 單位, 単位"
    ),
    Field.LIMIT: split_names(
        "min, max, minimum, maximum, LSL, USL, LCL, UCL, LL, UL, LTL, UTL, low, high, lower, upper, limit, limits,"
        "lower limit, upper limit, low limit, high limit, min limit, max limit, limit min, limit max, spec, specs,"
        "spec min, spec max, min spec, max spec, lower spec, upper spec, spec limit, spec limits, lower spec limit,"
        "upper spec limit, specification, requirement,"
        "specifications, requirements, tolerances, criteria, acceptance criteria, tolerance, tol, lower tol,"
        "upper tol, lower tolerance, upper tolerance, nominal, target, Soll, Sollwert, Nennmaß, Toleranz, Grenzwert,"
        "UGW, OGW, UTG, OTG, Untergrenze, Obergrenze, untere Grenze, obere Grenze, Vorgabe, Spezifikation, 上限, 下限,"
        "规格, 规格上限, 规格下限, 标准, 标准值, 要求, 公差, 規格, 規格上限, 規格下限, 標準, 標準值, 規格値, 規格值,"
        "基準値, 基準, 上限値, 下限値, 許容差, Sollmaß, obere Toleranz, untere Toleranz"
    ),
}

# Further names for the columns of the buyer's own tables.
BUYER_FIELDS = {
    "lot": LOT,
    "serial": SERIAL,
    "part": (*PART, *split_names("Materialnummer, 物料号, 物料")),
    "supplier": split_names("Lieferantennummer, Kreditor, 供应商, 供应商编码, 供应商代码, 供应商名称, 供應商, 仕入先"),
    "revision": split_names("Version, Änderungsstand, Revisionsstand, Änderungsindex, 版本, 版本号"),
    "quantity": split_names("Stückzahl, Liefermenge, delivered quantity, 数量, 收货数量, 入库数量, 到货数量, 入荷数"),
    "received": split_names(
        "GR date, goods receipt, goods receipt date, pstng date, Wareneingang, Wareneingangsdatum, WE-Datum,"
        "Eingangsdatum, Buchungsdatum, 收货日期, 到货日期, 入库日期, 入荷日"
    ),
    "promised": split_names("Liefertermin, 交期, 承诺日期"),
    "po": split_names("Bestellung, Bestellnummer, 订单号, 采购订单"),
    "unit_price": split_names("Einzelpreis, Preis, 单价"),
    "currency": split_names("Währung, 币种"),
}

RowKind = Literal["limit", "summary", "unit"]
_SUMMARIES = _keys(
    "average, averages, avg, ave, mean, median, total, totals, subtotal, grand total, sum, summary, count, n, range,"
    "std, stdev, std dev, stddev, SD, sigma, standard deviation, variance, Cp, Cpk, Pp, Ppk, yield, pass rate, x-bar,"
    "Mittelwert, Mittel, Durchschnitt, Summe, Gesamt, Anzahl, Standardabweichung, Spannweite, 平均, 平均值, 均值, 合计,"
    "总计, 小计, 最大值, 最小值, 最大, 最小, 标准差, 极差, 合格率, max value, min value,"
    "stdevp, stdev.s, stdev.p, σ, 3σ, 6σ, qty, qty tested, qty passed, qty failed, sample size,"
    "不良数, 不良数量, 不合格数, 不合格数量, 不良數, 不良數量, 不合格數, 不合格數量,"
    "remark, remarks, comment, comments, note, notes, Bemerkung, 备注,"
    "備註, 備考, 平均値, 合計, 總計, 小計, 最大値, 最小値, 標準差, 標準偏差, 極差, 全距,"
    "approved by, checked by, inspected by, prepared by, reviewed by, tested by, signature, Unterschrift, 审核, 批准,"
    "gauge, gage, instrument, method, Prüfmittel, Messmittel, 量具, 检验工具, 檢驗工具, 测量工具, 检验方法, 測定器"
)
_ROW_KINDS: dict[str, RowKind] = {
    **dict.fromkeys(_SUMMARIES, "summary"),
    **dict.fromkeys(map(header_key, RECORD_FIELDS[Field.LIMIT]), "limit"),
    **dict.fromkeys(_keys("permitted, allowed, gauge, gage, method, instrument, equipment, Prüfmittel, 量具"), "limit"),
    **dict.fromkeys(_keys("R, OK, NG, pass, fail, passed, failed"), "summary"),  # a range, and counts of outcomes
    **dict.fromkeys(map(header_key, RECORD_FIELDS[Field.UNIT]), "unit"),
}
UNMISTAKABLE_ROW_WORDS = _keys(
    "average, avg, mean, median, total, subtotal, sigma, stdev, Cpk, Mittelwert, Summe, 合计, 小计, 平均值,"
    "limit, limits, spec, tolerance, LSL, USL"
)


@lru_cache(maxsize=16_384)
def row_kind(label: str) -> RowKind | None:
    """The kind of a row whose first cell is not a serial: "Max", "Average (n=4)", "Lot L7 total"."""
    if kind := _ROW_KINDS.get(key_of(re.split(r"[(（:：=]", label)[0])):
        return kind
    if kind := unmistakable_row_kind(label):
        return kind
    if not re.search(r"\d", label) and re.search(r"(?i)\b(?:max|min|maximum|minimum|upper|lower)\b", label):
        return "limit"
    return None


def unmistakable_row_kind(label: str) -> RowKind | None:
    """Like `row_kind`, but only by words that mean nothing else. Max may be an operator's name, and N may be no."""
    return next((_ROW_KINDS[word] for word in map(key_of, label.split()) if word in UNMISTAKABLE_ROW_WORDS), None)


def particle_column(name: str) -> str | None:
    """particles_4um for ">4 µm(c)", "Particles ≥ 4 um" and the like."""
    words = "(?:particles?|partikel|counts?|cum(?:ulative)?|iso|颗粒数?|over|above|gt)*"
    match = re.fullmatch(rf"{words}(4|6|14)(?:[uμ]m?|microns?|微米)c?{words}", key_of(name))
    # "<4 µm" and "4-6 µm" are not the cumulative counts that ISO 4406 uses.
    if match is None or re.search(r"[<≤＜]|\d[.,-]\d", name):
        return None
    return f"particles_{match[1]}um"


def points_key(name: str, unit: str | None) -> str:
    """With this key, which no header has, `SpecHeaders` says that a characteristic has test points in this unit."""
    return f"{name}@{unit}"


def spec_hints(specs: Iterable[Spec]) -> tuple[SpecHeaders, Conditions]:
    """What the record reader needs to know about the specs: their headers, and each characteristic's conditions."""
    known: dict[str, tuple[str, str | None]] = {}
    conditions: dict[str, tuple[str, ...]] = {}
    for spec in specs:
        units = spec.units()
        for key, name in spec.headers().items():
            if key not in known or units[name]:
                known[key] = (name, min(units[name], default=None))
        for name, characteristic in spec.characteristics.items():
            test_conditions = set(characteristic.conditions)
            point_units = [each.unit for each in characteristic.conditions.values() if each.is_test_point]
            if characteristic.curve:
                point_units.append(characteristic.curve.unit)
                test_conditions.add(characteristic.curve.over)
            for unit in point_units:
                known[points_key(name, unit)] = (name, unit)
            conditions[name] = tuple(sorted({*conditions.get(name, ()), *test_conditions}))
    return known, conditions
