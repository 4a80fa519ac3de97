"""The rules that give the reasons for a lot's verdict. A new rule is a function in SPEC_RULES."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from portal.model.config.spec import Spec
from portal.model.evidence import Unclear
from portal.model.findings import Measure
from portal.model.problems import place_prefix
from portal.model.reasons import ReasonCode, cpk_subject
from portal.model.rows import CheckRow, FindingRow, LotRow, recorded_units
from portal.model.statuses import Per, RecordSource, Status, Verdict, WhyIncomplete
from portal.model.text.capitals import sentence
from portal.model.text.numbers import counted, figure, listed, quantity
from portal.model.text.verdict_words import StatedResult
from portal.verdict.capability import MIN_READINGS, LotCapability
from portal.verdict.samples import Sample
from portal.verdict.unclear import AFTER_MOUNTING
from portal.verdict.wording import describe_check

# A check that is incomplete for one of these causes is reported as unclear evidence.
UNCLEAR_CHECKS = (WhyIncomplete.UNREADABLE, WhyIncomplete.CONFLICTING)


@dataclass(frozen=True)
class Reason:
    code: ReasonCode
    verdict: Verdict
    message: str
    """Goes to the supplier too, so it names no host and no other supplier."""
    ask: str | None = None
    """What the buyer can do about it, where the usual choices for its units are not enough."""
    serials: Sequence[str] = ()
    whole_lot: bool = False
    lacks_evidence: bool = False
    critical: bool = False
    subject: str | None = None
    """Distinguishes it from other reasons with the same code. Releases store it, so it must stay the same."""
    finding: str | None = None
    file: str | None = None
    doubt: str | None = None


@dataclass(frozen=True)
class LotEvidence:
    """One lot with all the evidence that its verdict depends on."""

    lot: LotRow
    spec: Spec | None
    exceptions: list[CheckRow] = field(default_factory=list)
    """The checks of the lot and its shipped units that did not pass, or passed only marginally."""
    samples: list[Sample] = field(default_factory=list)
    capabilities: list[LotCapability] = field(default_factory=list)
    unclear: list[Unclear] = field(default_factory=list)
    findings: list[tuple[FindingRow, list[str]]] = field(default_factory=list)
    """Those that the supplier owns, each with the serials that it concerns. No serials means the whole lot."""
    unrecorded_serials: list[str] = field(default_factory=list)
    """Mounted serials of this lot that are in no record."""

    def unit_checks(self, spec: Spec, status: Status) -> Iterator[tuple[str, list[CheckRow]]]:
        """The exceptions of single units that have this status, by characteristic, in the spec's order."""
        checks = [check for check in self.exceptions if check["status"] == status and check["serial"] is not None]
        for name in spec.characteristics:
            if own := [check for check in checks if check["characteristic"] == name]:
                yield name, own

    def lot_checks(self, spec: Spec, status: Status) -> list[CheckRow]:
        """The exceptions of the whole lot that have this status, in the spec's order."""
        checks = [check for check in self.exceptions if check["status"] == status and check["serial"] is None]
        return [check for name in spec.characteristics for check in checks if check["characteristic"] == name]


def _title(spec: Spec, name: str) -> str:
    return sentence(spec.label(name))


def _serials(checks: Iterable[CheckRow]) -> list[str]:
    return [check["serial"] for check in checks if check["serial"] is not None]


def _units_with_example(checks: Sequence[CheckRow]) -> str:
    units = counted(len(checks), "shipped unit")
    if len(checks) == 1:
        return f"{units}: {checks[0]['serial']}"
    return f"{units}, such as {checks[0]['serial']}"


def failed_units(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    failures = [check for check in evidence.exceptions if check["status"] == Status.FAIL]
    # The spec's accept number does not apply to a sampled characteristic. Its plan has one of its own.
    failed_serials = set(_serials(check for check in failures if check["per"] == Per.UNIT))
    too_many = len(failed_serials) > spec.accept_number
    for name, checks in evidence.unit_checks(spec, Status.FAIL):
        characteristic = spec.characteristics[name]
        message = f"{_title(spec, name)} fails on {_units_with_example(checks)} with {describe_check(checks[0], spec)}."
        code = ReasonCode.UNITS_FAILED
        verdict = Verdict.ACCEPT
        if characteristic.critical:
            code = ReasonCode.CRITICAL_FAILURE
            verdict = Verdict.REJECT
            message += " This characteristic is critical."
        elif characteristic.per == Per.UNIT and too_many:
            verdict = Verdict.REJECT
        elif characteristic.per == Per.UNIT:
            message += f" The spec allows {counted(spec.accept_number, 'failed unit')} in a lot."
        yield Reason(code, verdict, message, serials=_serials(checks), critical=characteristic.critical)


def contradicted_passes(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    failures = [check for check in evidence.exceptions if check["status"] == Status.FAIL]
    of_factory = [check for check in failures if check["source"] == RecordSource.FACTORY]
    serials = sorted(set(_serials(check for check in of_factory if check["result"] == StatedResult.PASS)))
    if serials:
        message = f"The supplier's record says PASS for {listed(serials, 3)}."
        yield Reason(ReasonCode.PASS_CONTRADICTED, Verdict.ACCEPT, message)


def failed_lot_tests(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    for check in evidence.lot_checks(spec, Status.FAIL):
        critical = check["critical"]
        if check["per"] == Per.LOT or critical:
            message = f"{_title(spec, check['characteristic'])} fails for the whole lot: {describe_check(check, spec)}."
            yield Reason(ReasonCode.LOT_TEST_FAILED, Verdict.REJECT, message, whole_lot=True, critical=critical)


def sampling_plans(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    for sample in evidence.samples:
        name = sample.characteristic
        title = _title(spec, name)
        terms = f"the {sample.severity} plan takes {sample.plan.sample_size:,} and accepts up to {sample.plan.accept}"
        message = f"{title}: {sample.failed:,} of {sample.tested:,} sampled fail; {terms}."
        if sample.status == Status.FAIL:
            yield Reason(ReasonCode.SAMPLE_FAILED, Verdict.REJECT, message, whole_lot=True, subject=name)
        elif sample.status == Status.PASS:
            yield Reason(ReasonCode.SAMPLE_PASSED, Verdict.ACCEPT, message)
        else:
            message = f"{title}: the sample has {counted(sample.tested, 'usable reading')}; {terms}."
            reason = _evidence_lacking(ReasonCode.SAMPLE_SHORT, message, spec.characteristics[name].critical)
            yield replace(reason, whole_lot=True, subject=name)


def _evidence_lacking(code: ReasonCode, message: str, critical: bool) -> Reason:
    return Reason(code, Verdict.HOLD, message, lacks_evidence=True, critical=critical)


def missing_records(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    per_unit = [characteristic for characteristic in spec.characteristics.values() if characteristic.per == Per.UNIT]
    if not per_unit:
        return
    critical = any(characteristic.critical for characteristic in per_unit)
    lot = evidence.lot
    units = "any shipped unit"
    if lot["quantity"]:
        units = f"the {counted(lot['quantity'], 'unit')} received"
    if not recorded_units(lot):
        message = f"There is no usable factory record for {units}."
        yield replace(_evidence_lacking(ReasonCode.NO_RECORDS, message, critical), whole_lot=True)
    elif lot["missing"]:
        message = f"There is no record for {lot['missing']:,} of {units}."
        yield _evidence_lacking(ReasonCode.RECORDS_MISSING, message, critical)


def incomplete_units(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    for name, incomplete in evidence.unit_checks(spec, Status.INCOMPLETE):
        checks = [check for check in incomplete if check["why"] not in UNCLEAR_CHECKS]
        if not checks:
            continue
        first = checks[0]
        message = f"{_title(spec, name)} cannot be judged on {_units_with_example(checks)} ({first['detail']})."
        reason = _evidence_lacking(ReasonCode.UNITS_INCOMPLETE, message, first["critical"])
        yield replace(reason, serials=_serials(checks))


def incomplete_lot_tests(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    by_detail: dict[str | None, list[CheckRow]] = defaultdict(list)
    for check in evidence.lot_checks(spec, Status.INCOMPLETE):
        if check["per"] != Per.SAMPLE and check["why"] not in UNCLEAR_CHECKS:
            by_detail[check["detail"]].append(check)
    for detail, checks in by_detail.items():
        titles = [_title(spec, check["characteristic"]) for check in checks]
        message = f"{listed(titles, len(titles))} cannot be judged for the lot ({detail})."
        critical = any(check["critical"] for check in checks)
        yield replace(_evidence_lacking(ReasonCode.LOT_TEST_INCOMPLETE, message, critical), whole_lot=True)


def low_capability(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    for found in evidence.capabilities:
        min_cpk = spec.characteristics[found.characteristic].min_cpk or 0
        title = _title(spec, found.characteristic)
        if found.location:
            title += f" at {found.location}"
        if found.readings < MIN_READINGS:
            message = f"{title} has {counted(found.readings, 'reading')}; {MIN_READINGS} are needed to judge its Cpk."
            yield Reason(ReasonCode.CPK_NOT_JUDGED, Verdict.ACCEPT, message)
        elif found.cpk is not None and found.cpk < min_cpk:
            cpk = figure(found.cpk, 3, [min_cpk])
            message = f"{title} has a Cpk of {cpk} over {found.readings:,} readings; required ≥ {figure(min_cpk)}."
            ask = "Ask the supplier how it will centre or narrow the process. Then release or return the lot."
            yield Reason(
                ReasonCode.CPK_LOW,
                Verdict.HOLD,
                message,
                ask,
                whole_lot=True,
                subject=cpk_subject(found.characteristic),
            )


def marginal_units(evidence: LotEvidence, spec: Spec) -> Iterator[Reason]:
    for name, checks in evidence.unit_checks(spec, Status.PASS):
        band = quantity(spec.characteristics[name].guard_band or 0, spec.characteristics[name].unit)
        message = f"{_title(spec, name)} passes by less than {band} on {counted(len(checks), 'unit')}."
        yield Reason(ReasonCode.MARGINAL, Verdict.ACCEPT, message)


SPEC_RULES: tuple[Callable[[LotEvidence, Spec], Iterator[Reason]], ...] = (
    failed_units,
    contradicted_passes,
    failed_lot_tests,
    sampling_plans,
    missing_records,
    incomplete_units,
    incomplete_lot_tests,
    low_capability,
    marginal_units,
)


def unclear_evidence(doubts: Iterable[Unclear]) -> Iterator[Reason]:
    """One reason for each kind of doubt in each file and column. It names the first place, and counts the others."""
    alike: dict[tuple[str, str | None, str | None, bool], list[Unclear]] = {}
    for row in doubts:
        alike.setdefault((row.kind, row.file, row.column, row.against_supplier), []).append(row)
    for rows in alike.values():
        first = rows[0]
        message = place_prefix(first.file, first.sheet, first.row, first.column) + first.what
        if len(rows) > 1:
            message += f" This file has the same problem in {counted(len(rows) - 1, 'more place')}."
        serials = sorted({row.serial for row in rows if row.serial})
        places = [(row.sheet, row.row) for row in rows if row.serial is None]
        yield Reason(
            ReasonCode.EVIDENCE_UNCLEAR,
            Verdict.HOLD,
            f"{message} {first.fix}",
            first.fix,
            serials,
            whole_lot=any(row.serial is None for row in rows),
            lacks_evidence=first.against_supplier,
            critical=any(row.critical for row in rows),
            subject=repr((first.kind.value, first.file, first.column, places)),
            file=first.file,
            doubt=first.kind,
        )


def factory_reasons(evidence: LotEvidence) -> Iterator[Reason]:
    lot = evidence.lot
    spec = evidence.spec
    yield from unclear_evidence(row for row in evidence.unclear if row.kind not in AFTER_MOUNTING)
    if spec:
        for rule in SPEC_RULES:
            yield from rule(evidence, spec)
    elif lot["quantity"] is None and not lot["sent_ahead"]:
        message = "The lot is known only from plates that are mounted: it has no receipt and no factory records."
        ask = "Ask whoever built the servers for the records, or release the lot on its burn-in."
        yield Reason(ReasonCode.NO_RECEIPT, Verdict.HOLD, message, ask, whole_lot=True)
    else:
        part = "this lot's part and revision"
        if lot["revision"]:
            part = f"{lot['part']} revision {lot['revision']}"
        message = f"There is no usable spec for {part}, so nothing was judged."
        ask = "Add or fix the spec, or correct the receipt."
        yield Reason(ReasonCode.NO_SPEC, Verdict.HOLD, message, ask, whole_lot=True)
    if lot["sent_ahead"] and spec:
        message = f"The records were sent ahead of any receipt, and are judged by revision {spec.revision}."
        yield Reason(ReasonCode.SENT_AHEAD, Verdict.ACCEPT, message)


def mounting_reasons(evidence: LotEvidence) -> Iterator[Reason]:
    doubts = [row for row in evidence.unclear if row.kind in AFTER_MOUNTING]
    yield from unclear_evidence(doubts)
    # The other serials look like the buyer's own typing errors.
    mistyped = sorted(set(evidence.unrecorded_serials) - {row.serial for row in doubts if row.serial})
    if recorded_units(evidence.lot) and len(mistyped) > evidence.lot["missing"]:
        plates = counted(len(mistyped), "mounted plate")
        message = f"The records lack the serial of {plates} of this lot: {listed(mistyped, 3)}."
        yield Reason(ReasonCode.MOUNTED_UNRECORDED, Verdict.ACCEPT, message, "Check those serials against the plates.")


def burnin_reasons(evidence: LotEvidence) -> Iterator[Reason]:
    for finding, serials in evidence.findings:
        yield Reason(
            ReasonCode.BURNIN_FINDING,
            Verdict.HOLD,
            finding["summary"],
            serials=serials,
            whole_lot=not serials,
            subject=f"{finding['cause']}:{finding['value']}",
            finding=finding["id"],
        )
    yield from _high_median(evidence)
    if unmeasured := evidence.lot["burnin_unmeasured"]:
        message = f"Burn-in gives no resistance for {counted(unmeasured, 'mounted plate')} of this lot."
        yield Reason(ReasonCode.BURNIN_GAPS, Verdict.ACCEPT, message)
    if not evidence.findings:
        yield _burnin_summary(evidence.lot)


def _high_median(evidence: LotEvidence) -> Iterator[Reason]:
    median = evidence.lot["burnin_median_mk_per_w"]
    if median is None or evidence.spec is None:
        return
    limit = evidence.spec.burnin.max_mk_per_w
    if limit is None or median <= limit:
        return
    what = _measure_in_words(evidence.lot)
    message = f"The median {what} in burn-in is {figure(median, 3, [limit])} mK/W; required ≤ {figure(limit)} mK/W."
    ask = None
    if not evidence.findings:
        ask = "Find the cause of the heat before a complaint: see the fleet's findings."
    yield Reason(ReasonCode.BURNIN_MEDIAN_HIGH, Verdict.HOLD, message, ask, whole_lot=True)


def _measure_in_words(lot: LotRow) -> str:
    return "slope over power" if lot["burnin_measure"] == Measure.SLOPE else "resistance"


def _burnin_summary(lot: LotRow) -> Reason:
    measured = lot["burnin_measured"]
    flagged = lot["burnin_flagged"]
    if flagged:
        gpus = counted(max(measured, flagged), "GPU")
        message = f"Burn-in flags {flagged:,} of {gpus}. None is attributed to the supplier."
        return Reason(ReasonCode.BURNIN_FLAGS, Verdict.ACCEPT, message)
    if measured:
        median = lot["burnin_median_mk_per_w"]
        what = _measure_in_words(lot)
        message = f"Burn-in flags none of {counted(measured, 'GPU')}; the median {what} is {median:.1f} mK/W."
        return Reason(ReasonCode.BURNIN_CLEAR, Verdict.ACCEPT, message)
    message = "No burn-in has measured the thermal resistance of this lot yet."
    return Reason(ReasonCode.NO_BURNIN, Verdict.ACCEPT, message)
