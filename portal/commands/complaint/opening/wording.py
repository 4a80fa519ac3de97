"""From evidence to the words of a complaint: what is wrong, and what is asked."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from portal.commands.complaint.opening.evidence import Evidence
from portal.ledger.entries import HotPlate, Line
from portal.model.complaints import ComplaintSeverity, LineStatus
from portal.model.findings import Cause
from portal.model.statuses import Verdict
from portal.model.text.capitals import sentence
from portal.model.text.numbers import counted, figure, listed

_RECORDS_BY_CAUSE: dict[str, str] = {
    Cause.LOT_SLOT: "The joining (brazing or welding) records and the flow-test records of lot {lots}, by serial.",
    Cause.PLATE_LOT: "The joining, machining, flatness and flow-test records of lot {lots}, and any change of process.",
    Cause.JOINING_RUN: "The furnace or weld log of that joining run, its load map, and every serial that was in it.",
    Cause.MACHINING_BATCH: "The tool-change and inspection records of that machining batch, and every serial in it.",
    Cause.COPPER_LOT: "The mill certificate of that copper lot, and every serial that was made from it.",
}
_RECORDS_OF_PLATES = "The full production and test history of the hot plates."


def subject(evidence: Evidence) -> str:
    parts = []
    if failed := _labels(evidence.of(LineStatus.FAIL)):
        parts.append(f"{listed(failed, 3)} out of spec")
    if any(plate.over_limit for plate in evidence.hot_plates):
        parts.append("thermal resistance over the limit in burn-in")
    elif evidence.findings:
        parts.append("plates warmer than their peers in burn-in")
    parts += [f"{label} in service" for label in _labels(evidence.of(LineStatus.FIELD))]
    parts += _labels(evidence.of(LineStatus.SEEN))
    if evidence.of(LineStatus.INCOMPLETE) or evidence.unrecorded:
        parts.append("test evidence missing")
    return sentence("; ".join(parts) or evidence.concern or "quality concern")


def severity(evidence: Evidence) -> ComplaintSeverity:
    if any(line.critical for line in (*evidence.of(LineStatus.FAIL), *evidence.of(LineStatus.FIELD))):
        return ComplaintSeverity.CRITICAL
    stopped = any(snapshot.verdict != Verdict.ACCEPT for snapshot in evidence.lots)
    measured = evidence.of(LineStatus.FAIL) or evidence.of(LineStatus.INCOMPLETE) or evidence.unrecorded
    if evidence.findings or evidence.of(LineStatus.FIELD) or (measured and stopped):
        return ComplaintSeverity.MAJOR
    return ComplaintSeverity.MINOR


def statements(evidence: Evidence, quantity: int | None) -> Iterator[str]:
    received = {snapshot.lot: snapshot.quantity for snapshot in evidence.lots}
    groups: dict[tuple[LineStatus, str, str], list[Line]] = defaultdict(list)
    for line in evidence.lines:
        groups[line.status, line.lot, line.characteristic].append(line)
    for (status, lot, _), lines in groups.items():
        count = len({line.serial for line in lines} - {None})
        if status == LineStatus.SEEN and quantity:
            count = quantity
        yield _statement(lines, _units_of_lot(count, received[lot], lot))
    yield from (finding.summary for finding in evidence.findings)
    yield from _against_the_limit(evidence.hot_plates)
    if evidence.concern:
        units = f" It concerns {counted(quantity, 'unit')}." if quantity else ""
        yield f"{sentence(evidence.concern).rstrip('.')}.{units}"
    for lot, count in evidence.unrecorded.items():
        units = f"{count:,} of the {counted(received[lot] or count, 'unit')}"
        yield f"We have no usable test record for {units} of lot {lot}."
    if evidence.unread:
        yield f"We could not read all of {listed(evidence.unread)}."


def _units_of_lot(count: int, received: int | None, lot: str) -> str:
    if not count:
        return f"lot {lot}"
    if received and received >= count:
        return f"{count:,} of {counted(received, 'unit')} of lot {lot}"
    return f"{counted(count, 'unit')} of lot {lot}"


def _statement(lines: Sequence[Line], where: str) -> str:
    """`lines` share their lot, characteristic and status."""
    first = lines[0]
    if first.status == LineStatus.FIELD:
        return f"Failed in service, {first.label}: {where}."
    if first.status == LineStatus.SEEN:
        return f"Seen on inspection, {first.label}: {where}."
    required = listed(sorted({line.required for line in lines}), 3)
    if first.clause:
        required += f" (clause {first.clause})"
    if first.status == LineStatus.INCOMPLETE:
        return f"There is no usable {_inline(first.label)} result for {where}. Required: {required}."
    text = f"{sentence(first.label)} is out of spec on {where}."
    if len(lines) == 1:
        text += f" Measured: {first.measured}."
    return f"{text} Required: {required}."


def _against_the_limit(plates: Sequence[HotPlate]) -> Iterator[str]:
    """A plate that is only warmer than its peers meets the spec, and the supplier is told so."""
    groups = Counter((plate.max_mk_per_w, plate.over_limit, plate.resistance is not None) for plate in plates)
    for (limit, over, comparable), count in groups.items():
        these = counted(count, "plate is", "plates are")
        their = "its" if count == 1 else "their"
        if limit is None:
            yield f"The spec sets no limit for thermal resistance. {these} above {their} peers."
        elif not comparable:
            yield f"{these} above {their} peers. This run cannot test the spec's limit of {figure(limit)} mK/W."
        elif over:
            yield f"{these} over the spec's limit of {figure(limit)} mK/W."
        else:
            yield f"{these} within the spec's limit of {figure(limit)} mK/W, but above {their} peers."


def containment(evidence: Evidence) -> Iterator[str]:
    if evidence.concern:
        yield "Hold all stock and shipments in transit that this concerns."
        yield "Name every lot and serial that it concerns, with those already shipped to us."
        return
    lots = listed([snapshot.lot for snapshot in evidence.lots])
    if failed := _labels(evidence.of(LineStatus.FAIL)):
        yield f"Hold all stock, work in progress and shipments in transit from the same production as lot {lots}."
        yield f"Check every held unit for {listed(failed)}, and report how many were checked and how many failed."
    if evidence.findings or evidence.of(LineStatus.FIELD):
        yield f"Hold plates from the same production runs as lot {lots}, and name those already shipped to us."
    if seen := _labels(evidence.of(LineStatus.SEEN)):
        yield f"Inspect stock and shipments in transit for {listed(seen)} before anything more is sent."
    if evidence.of(LineStatus.INCOMPLETE) or evidence.unrecorded:
        yield "Ship no further lot without its complete test records."
    yield "Tell us the first lot or serial that is known to be good, and how it is marked."


def records_asked(evidence: Evidence) -> tuple[str, ...]:
    lots = listed([snapshot.lot for snapshot in evidence.lots])
    asked = []
    if evidence.concern:
        asked.append("The records that show what happened, since when, and who approved it.")
    if failed := _labels(evidence.of(LineStatus.FAIL)):
        asked.append(
            f"Every {listed(failed)} reading of lot {lots}, with re-tests, and the gauges' calibration records."
        )
        asked.append(f"The release record of lot {lots}, showing who passed it and against which limits.")
    if lacking := _labels(evidence.of(LineStatus.INCOMPLETE)):
        asked.append(f"The {listed(lacking)} results that are missing, taken under the conditions of the spec.")
    asked += [
        f"The test records of the {counted(count, 'unit')} of lot {lot} that have none."
        for lot, count in evidence.unrecorded.items()
    ]
    asked += [
        _RECORDS_BY_CAUSE.get(finding.cause, _RECORDS_OF_PLATES).format(lots=lots) for finding in evidence.findings
    ]
    if evidence.of(LineStatus.FIELD):
        asked.append("The production and test history of the units that failed in service.")
    if evidence.of(LineStatus.SEEN):
        asked.append(f"The final inspection and packing records of lot {lots}.")
    return tuple(dict.fromkeys(asked))


def _labels(lines: Iterable[Line]) -> list[str]:
    return list(dict.fromkeys(_inline(line.label) for line in lines))


def _inline(label: str) -> str:
    """ "Leak rate" loses its capital inside a sentence; "PCIe width" keeps it."""
    return label[0].lower() + label[1:] if label.partition(" ")[0][1:].islower() else label
