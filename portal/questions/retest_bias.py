"""Finds characteristics for which the buyer's re-tests differ systematically from the factory's values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from portal.model.questions import RETEST_BIAS, Question
from portal.model.rows import lot_key
from portal.model.text.numbers import counted, listed
from portal.process.records import JudgedRecords
from portal.process.retests import Pairs, retest_pairs, shift_text
from portal.questions.gauges import relative_step, significant_digits
from portal.stats.patterns import gauge_step
from portal.stats.results import Values

FALSE_ALARM_RATE = 0.005  # per honest lot, over all its characteristics
MIN_BIAS = 0.05  # as a share of the tolerance


def biased_retests(records: JudgedRecords) -> Iterator[Question]:
    all_pairs = list(retest_pairs(records.workspace, records.attempts))
    tests_in_lot = Counter(lot_key(pairs.series) for pairs in all_pairs)
    for pairs in all_pairs:
        confidence = 1 - FALSE_ALARM_RATE / tests_in_lot[lot_key(pairs.series)]
        if pairs.bias(confidence).beyond_chance and _is_large_enough(pairs):
            yield _question(records, pairs)


def _question(records: JudgedRecords, pairs: Pairs) -> Question:
    series = pairs.series
    name = series["characteristic"]
    amount, interval = shift_text(pairs.bias(), series["unit"], pairs.log)
    serials = list(dict.fromkeys(series["serial"]))
    message = (
        f"On {counted(len(serials), 'unit')} ({listed(serials, 3)}), the incoming re-tests of "
        f"{records.label(series, name)} differ from the factory's values by {amount} (95% interval {interval}). "
        "Either gauge may be wrong. Can the two be compared on the same units?"
    )
    return RETEST_BIAS(series, message, serials, characteristic=name)


def _is_large_enough(pairs: Pairs) -> bool:
    """Any two gauges differ a little, and enough pairs will show it. Only a bias that matters is asked about."""
    factory = pairs.scaled(pairs.factory)
    limits = np.array([limit for limit in (pairs.series["min"], pairs.series["max"]) if limit is not None])
    rounding = 0.0
    if pairs.log:
        limits = pairs.scaled(limits[limits > 0])
    else:
        rounding = max(_step_of(pairs.factory), _step_of(pairs.buyer)) / 2
    # With one limit, the tolerance is taken as twice the distance from the mean to that limit.
    tolerance = np.ptp(limits) if len(limits) == 2 else 2 * np.abs(limits - factory.mean()).max(initial=0)
    threshold = max(MIN_BIAS * max(tolerance, 6 * factory.std()), rounding)
    return bool(abs(pairs.bias().value) > threshold)


def _step_of(values: Values) -> float:
    """The gauge's step. If every value is the same, it is estimated from how round that value is."""
    if step := gauge_step(values):
        return step
    digits = significant_digits(f"{values[0]:.4e}") or "1"
    return relative_step(digits) * abs(float(values[0]))
