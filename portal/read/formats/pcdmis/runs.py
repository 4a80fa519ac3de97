"""What PC-DMIS's text and Excel reports share: the heading of a run, and the axes of a dimension."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from portal.model.text.name_keys import header_key
from portal.model.units import same_unit
from portal.read.formats.measured import Measured, with_decimal_point, with_numbered_locations

MEASURED = ("MEAS", "MESS", "ACTUAL", "IST", "测定", "测量值", "实测值", "實測值", "測定", "測定値")
AXIS = ("AX", "AXIS", "ACH", "ACHSE", "轴", "軸")
OUT_OF_TOLERANCE = ("OUTTOL", "OUT TOL", "AUS_TOL", "AUSTOL", "超差", "公差外")
TITLE = re.compile(r"(?:(?:DIM|尺寸)\s+)?([^=]+?)\s*=.*")
UNITS = re.compile(r"(?:UNITS|EINHEIT(?:EN)?|单位|單位|単位)\s*=\s*([^\s,]+)")
PAGE_HEADER = re.compile(r".*(?:PAGE|SEITE|页)\s*#?\s*=.*")
_DATE_AND_TIME = re.compile(r"(DATE|DATUM|日期)\s*=\s*(.*?)\s+(TIME|ZEIT|时间)\s*=\s*(.*)")
_LABEL = re.compile(r"([^:：=]+)[:：=](.*)")
DATUM = re.compile(r"D\d")  # a datum of a position, which is reported again with each dimension that uses it

# Each fact's labels, best first. What the operator types in is better than SER NUMBER, which is saved with the program
# and is often left unchanged.
_FACTS = {
    "serial": "serial number, serial no, serial, SN, Seriennummer, 序列号, 序列號, シリアル番号, ser number, Seriennr",
    "lot": "lot, lot number, lot no, batch, batch number, batch no, Charge, 批号, 批號, 批次, ロット番号",
    "revision": "rev number, revision number, revision, Versionsnr, 修订号, 修訂號",
    "date": "date, Datum, 日期, 日付",
    "time": "time, Zeit, Uhrzeit, 时间, 時間, 時刻",
}
_FACT_AND_RANK = {
    header_key(name): (fact, rank) for fact, names in _FACTS.items() for rank, name in enumerate(names.split(","))
}
_ANGLE = re.compile(r"""(-?)(\d+)°(\d+)'([\d.]+)"?""")
_ANGLE_AXES = ("A", "PA")
_ONLY_AXIS = "M"  # of a distance or a form tolerance
_MAX_REVISION = 3  # characters; a longer text in that field is a remark


@dataclass
class Run:
    """One execution of a program, on one piece."""

    facts: dict[str, tuple[int, str]] = field(default_factory=dict)
    """Maps a fact, such as the serial, to the rank of its label and its text."""
    values: list[Measured] = field(default_factory=list)

    def add(self, value: Measured, axis: str | None) -> None:
        text = with_decimal_point(value.value)
        unit = next((name for name in ("mm", "in") if same_unit(name, value.unit or "")), value.unit)  # 毫米, MM
        if axis in _ANGLE_AXES:
            unit = "deg"
        if angle := _ANGLE.fullmatch(text):
            text = f"{angle[1]}{int(angle[2]) + int(angle[3]) / 60 + float(angle[4]) / 3600:.6f}"
            unit = "deg"
        self.values.append(value._replace(value=text, unit=unit, location=None if axis == _ONLY_AXIS else axis))

    def readings(self) -> list[Measured]:
        facts = {fact: text for fact, (_, text) in self.facts.items()}
        tested_at = facts.get("date")
        if tested_at and "time" in facts and ":" not in tested_at:
            tested_at += " " + facts["time"]
        revision = facts.get("revision", "")
        return [
            value._replace(
                serial=facts.get("serial"),
                lot=facts.get("lot"),
                revision=revision if 0 < len(revision) <= _MAX_REVISION else None,
                tested_at=tested_at,
            )
            for value in with_numbered_locations(self.values)
        ]


def record_facts_in_line(runs: list[Run], line: str) -> None:
    if stamp := _DATE_AND_TIME.fullmatch(line):
        record_fact(runs, stamp[1], stamp[2])
        record_fact(runs, stamp[3], stamp[4])
    elif label := _LABEL.fullmatch(line):
        record_fact(runs, label[1], label[2])


def record_fact(runs: list[Run], label: str, text: str) -> None:
    """Records a fact of the last run. A new serial or time that comes after that run's values starts the next run."""
    fact, rank = _FACT_AND_RANK.get(header_key(label), ("", 0))
    text = text.strip(" :：=")
    known = runs[-1].facts.get(fact)
    if not fact or not text or known == (rank, text):
        return
    if known and runs[-1].values and known[0] <= rank:
        runs.append(Run({name: stated for name, stated in runs[-1].facts.items() if name not in (fact, "serial")}))
    if rank <= runs[-1].facts.get(fact, (rank, ""))[0]:
        runs[-1].facts[fact] = (rank, text)
