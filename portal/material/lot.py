"""The status of each unit of one lot: the blocks against it, minus those that decisions have lifted."""

from __future__ import annotations

import datetime as dt
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from portal.ledger.dispositions import SENDS_AWAY, InForce
from portal.ledger.entries import Decision
from portal.material.blocks import Block, BlockKey
from portal.material.changes import Change
from portal.material.later_tests import DatedAttempt, LaterTests
from portal.model.decisions import DecisionAction
from portal.model.material import Material, MaterialReason
from portal.model.reasons import ReasonCode
from portal.model.rows import LotRow, recorded_units
from portal.model.text.numbers import listed
from portal.verdict.redelivery import CameBack, Delivery

_ORDER = {reason: place for place, reason in enumerate(MaterialReason)}
_KNOWN_BAD = (MaterialReason.FAILED, MaterialReason.LOT_FAILED, MaterialReason.FIELD_FAILURE)
_LACKING = (MaterialReason.NO_RECORD, MaterialReason.INCOMPLETE)
_LIFTED_AS = {
    DecisionAction.RELEASE: MaterialReason.RELEASED,
    DecisionAction.CONCESSION: MaterialReason.CONCEDED,
    DecisionAction.CERTIFY: MaterialReason.CERTIFIED,
}
# The codes that these reasons had in a ledger of format 1.
_EARLIER_CODES: dict[str, tuple[str, ...]] = {
    ReasonCode.EVIDENCE_UNCLEAR: ("evidence-unreadable", ReasonCode.UNITS_INCOMPLETE, ReasonCode.LOT_TEST_INCOMPLETE)
}
_KEEPS_OUT = (*SENDS_AWAY, DecisionAction.SORT, DecisionAction.REWORK)


@dataclass(frozen=True)
class UnitStatus:
    material: Material
    reason: MaterialReason
    decision: str | None = None
    blocks: tuple[Block, ...] = ()
    """Those that no decision has lifted, the most serious first."""
    certified: bool = False

    @property
    def finding(self) -> str | None:
        return self.blocks[0].finding if self.reason is MaterialReason.FINDING else None

    @property
    def change(self) -> Change | None:
        return self.blocks[0].change if self.reason is MaterialReason.VERDICT_CHANGED else None

    @property
    def known_bad(self) -> MaterialReason | None:
        """Why the unit is known to be bad. Unclear or missing evidence does not show that it is."""
        return next((block.reason for block in self.blocks if block.reason in _KNOWN_BAD), None)


def named_failures(statuses: Iterable[UnitStatus]) -> str:
    """The names that the tickets give to these units' failures, as " (leak and blockage)". Empty if there are none."""
    names = sorted({block.failure for status in statuses for block in status.blocks if block.failure})
    return f" ({listed([textwrap.shorten(name, 60, placeholder='…') for name in names], 3)})" if names else ""


@dataclass(frozen=True, eq=False)
class LotCase:
    """One lot with all that its units' statuses depend on."""

    lot: LotRow
    blocks: Sequence[Block] = ()
    decisions: Sequence[Decision] = ()
    """All decisions on this lot that were not replaced or voided, oldest first."""
    in_force: Sequence[InForce] = ()
    came_back: Sequence[CameBack] = ()
    last_delivery: Delivery | None = None
    attempts: Sequence[DatedAttempt] = field(default=(), repr=False)
    """Given only if the lot is in rework or being sorted."""

    @property
    def unrecorded(self) -> int:
        """How many of the units received have no record."""
        lot = self.lot
        return max((lot["quantity"] or 0) - lot["came_back"] - recorded_units(lot), 0)

    @cached_property
    def named_serials(self) -> set[str]:
        """The serials that a block or a decision names."""
        named = {block.serial for block in self.blocks}
        named.update(serial for decision in self.decisions for serial in decision.serials)
        return {serial for serial in named if serial is not None}

    @property
    def treats_each_unit_apart(self) -> bool:
        """If false, all recorded units that no block or decision names have the same status."""
        whole_lot = self._governing.get(None)
        return whole_lot is not None and (whole_lot.action not in SENDS_AWAY or self._delivered_since(whole_lot))

    def status(self, serial: str | None, *, recorded: bool = True) -> UnitStatus:
        """With no serial: the status of any unit that no block or decision names."""
        decision = self.keeping_out(serial, recorded=recorded)
        if decision and decision.action == DecisionAction.RETURN:
            return UnitStatus(Material.RETURNED, MaterialReason.RETURNED, decision.number)
        if decision and decision.action == DecisionAction.SCRAP:
            return UnitStatus(Material.SCRAPPED, MaterialReason.SCRAPPED, decision.number)
        remaining: list[Block] = []
        lifted: list[tuple[MaterialReason, str]] = []
        lacking: list[MaterialReason | None] = []
        for block in self.blocks_of(serial, recorded=recorded):
            lift = self._lift(block, serial, decision)
            if lift is None:
                remaining.append(block)
            else:
                lifted.append(lift)
            if block.reason in _LACKING:
                lacking.append(lift and lift[0])
        blocks = tuple(sorted(remaining, key=lambda block: _ORDER[block.reason]))
        certified = bool(lacking) and all(reason is MaterialReason.CERTIFIED for reason in lacking)
        failed_in_service = bool(blocks) and blocks[0].reason is MaterialReason.FIELD_FAILURE
        if decision and not self._is_done(decision, serial, blocks):
            if not failed_in_service or self._was_known(blocks[0], decision):
                return UnitStatus(
                    Material.QUARANTINE, MaterialReason(decision.action), decision.number, blocks, certified
                )
        elif decision:
            ended_as = MaterialReason.REWORKED if decision.action == DecisionAction.REWORK else MaterialReason.PASSED
            lifted.append((ended_as, decision.number))
        if blocks:
            return UnitStatus(Material.QUARANTINE, blocks[0].reason, None, blocks, certified)
        if not lifted:
            return UnitStatus(Material.USABLE, MaterialReason.PASSED)
        reason, number = min(lifted, key=lambda lift: _ORDER[lift[0]])
        return UnitStatus(Material.USABLE, reason, number, (), certified)

    def blocks_of(self, serial: str | None, *, recorded: bool = True) -> list[Block]:
        shared = [block for block in self._blocks[None] if not (recorded and block.unrecorded_only)]
        if serial is None:
            return shared
        # A failure in service no longer counts once the unit has been to the supplier and come back.
        back_on = self._back_on.get(serial)
        own = (block for block in self._blocks[serial] if not (back_on and block.found and block.found <= back_on))
        return [*own, *shared]

    def keeping_out(self, serial: str | None, *, recorded: bool = True) -> Decision | None:
        """The return, scrapping, sorting or rework that applies to this unit."""
        if serial is not None and serial in self._governing:
            own = self._governing[serial]
            if own is None or (own.number, serial) not in self._came_back:
                return own
        whole_lot = self._governing.get(None)
        if whole_lot is None or whole_lot.action not in SENDS_AWAY or not self._delivered_since(whole_lot):
            return whole_lot
        if not recorded:
            came_back = sum(row["decision"] == whole_lot.number and row["serial"] is None for row in self.came_back)
            went_away = (whole_lot.basis and whole_lot.basis.missing) or 0
            is_still_away = went_away - came_back >= max(self.unrecorded, 1)
        else:
            went_with_it = whole_lot.lot_serials is None or serial in self._lot_serials
            is_still_away = went_with_it and (whole_lot.number, serial) not in self._came_back
        return whole_lot if is_still_away else None

    def is_released(self, key: BlockKey, serial: str | None) -> bool:
        return any(
            key in self._lifts[each.number] for each in self._lifting(serial) if each.action == DecisionAction.RELEASE
        )

    def _lift(
        self, block: Block, serial: str | None, keeping_out: Decision | None
    ) -> tuple[MaterialReason, str] | None:
        if block.conceded_by:
            return MaterialReason.CONCEDED, block.conceded_by
        if keeping_out and keeping_out.action == DecisionAction.REWORK and self._is_reworked(block, keeping_out):
            return MaterialReason.REWORKED, keeping_out.number
        for decision in self._lifting(serial):
            if self._decision_lifts(decision, block):
                return _LIFTED_AS[decision.action], decision.number
        return None

    def _is_reworked(self, block: Block, rework: Decision) -> bool:
        is_failure = block.reason in (MaterialReason.FAILED, MaterialReason.LOT_FAILED)
        return is_failure and self._tests_after(rework).clears(block.serial, block.characteristic or "")

    def _decision_lifts(self, decision: Decision, block: Block) -> bool:
        then = decision.basis
        # Units with no record cannot be distinguished, so another delivery puts them all back in quarantine.
        if block.reason in _LACKING and then and then.quantity is not None and not decision.serials:
            is_affected = block.serial is None or decision.action == DecisionAction.CERTIFY
            if is_affected and (self.lot["quantity"] or 0) > then.quantity:
                return False
        if decision.action == DecisionAction.CERTIFY:
            return block.missing is not None and set(block.missing) <= set(decision.characteristics)
        if not block.releasable:
            return False
        if decision.lifts is not None:
            return block.key in self._lifts[decision.number]
        # A release in a ledger of format 1 stores only the reason codes that the lot had at the time.
        if then is None or self.lot["incomplete"] > (then.incomplete or 0):
            return False
        return any(code in then.reasons for code in _EARLIER_CODES.get(block.code, (block.code,)))

    def _is_done(self, decision: Decision, serial: str | None, blocks: Sequence[Block]) -> bool:
        """Rework and sorting end with a passing test of the unit. A unit that fails again needs a new decision."""
        tests = self._tests_after(decision)
        if any(block.reason in _KNOWN_BAD for block in blocks):
            return False
        whole_lot_reworked = decision.action == DecisionAction.REWORK and not decision.serials
        return (serial is not None and tests.any_passed(serial)) or (whole_lot_reworked and tests.any_passed(None))

    @staticmethod
    def _was_known(failure: Block, decision: Decision) -> bool:
        return failure.found is None or failure.found <= decision.on

    def _delivered_since(self, decision: Decision) -> bool:
        last = self.last_delivery
        if last is None:
            return False
        if last["received"] == decision.on and decision.basis:
            return last["replacement"] and (self.lot["quantity"] or 0) > (decision.basis.quantity or 0)
        return last["received"] > decision.on

    def _lifting(self, serial: str | None) -> Iterable[Decision]:
        """Certificates first, so that a unit which is both certified and released counts as certified."""
        decisions = self._lifting_by_serial.get(None, [])
        if serial is not None:
            decisions = self._lifting_by_serial.get(serial, []) + decisions
        return sorted(decisions, key=lambda decision: decision.action != DecisionAction.CERTIFY)

    def _tests_after(self, decision: Decision) -> LaterTests:
        if decision.number not in self._later_tests:
            attempts = self.attempts
            if decision.serials:
                attempts = [test for serial in (None, *decision.serials) for test in self._attempts[serial]]
            self._later_tests[decision.number] = LaterTests(decision, attempts)
        return self._later_tests[decision.number]

    @cached_property
    def _later_tests(self) -> dict[str, LaterTests]:
        return {}

    @cached_property
    def _attempts(self) -> dict[str | None, list[DatedAttempt]]:
        found = defaultdict(list)
        for attempt in self.attempts:
            found[attempt["serial"]].append(attempt)
        return found

    @cached_property
    def _blocks(self) -> dict[str | None, list[Block]]:
        found = defaultdict(list)
        for block in self.blocks:
            found[block.serial].append(block)
        return found

    @cached_property
    def _governing(self) -> dict[str | None, Decision | None]:
        """By serial, and under None for the rest of the lot. A unit that is released or conceded by name has None."""
        found: dict[str | None, Decision | None] = {}
        for decision, serials in self.in_force:
            if decision.action in _KEEPS_OUT:
                found |= dict.fromkeys(serials or [None], decision)
        for decision, serials in self.in_force:
            if decision.action in (DecisionAction.RELEASE, DecisionAction.CONCESSION) and not decision.change:
                for serial in serials:
                    found.setdefault(serial, None)
        return found

    @cached_property
    def _lifting_by_serial(self) -> dict[str | None, list[Decision]]:
        found = defaultdict(list)
        for decision in self.decisions:
            concedes_a_finding = decision.action == DecisionAction.CONCESSION and decision.finding
            if decision.action in (DecisionAction.RELEASE, DecisionAction.CERTIFY) or concedes_a_finding:
                for serial in decision.serials or [None]:
                    found[serial].append(decision)
        return found

    @cached_property
    def _lifts(self) -> dict[str, set[BlockKey]]:
        return {decision.number: set(decision.lifts or ()) for decision in self.decisions}

    @cached_property
    def _came_back(self) -> set[tuple[str | None, str | None]]:
        return {(row["decision"], row["serial"]) for row in self.came_back}

    @cached_property
    def _back_on(self) -> dict[str | None, dt.date]:
        return {row["serial"]: row["back_on"] for row in self.came_back}

    @cached_property
    def _lot_serials(self) -> set[str]:
        whole_lot = self._governing.get(None)
        return set((whole_lot and whole_lot.lot_serials) or ())
