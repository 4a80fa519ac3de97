"""The words that a supplier scorecard and the review share: headlines, the policy and the definitions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from portal.model.config.policy import Costs, Scoring
from portal.model.problems import Problem
from portal.model.statuses import TargetOutcome, Verdict
from portal.model.text.capitals import sentence
from portal.model.text.numbers import counted, figure, listed
from portal.render.kit.formats import NOTHING, number, percent
from portal.score.results.figures import MEASURES, NOT_RATED, Rating, Share, Value
from portal.score.results.money import Cost, Money
from portal.score.results.statement import Adjustment, Statement, Target

SHARES = ("lot_acceptance", "first_pass_yield", "record_completeness", "on_time", "on_time_units", "share_of_volume")
_FIGURE_NAMES = {
    "nonconforming_ppm": "Nonconforming PPM",
    "nonconforming_ppm_upper_95": "Nonconforming PPM at most (95%)",
    "units_defective": "Units that failed a test",
    "ppm": "Test failures per million",
    "ppm_upper_95": "Test failures per million at most (95%)",
    "on_time": "Deliveries on time",
    "on_time_units": "Units on time",
    "cost_unclaimed": "Could still be claimed",
    "burnin_escapes": "Burn-in escapes",
    "first_pass_yield": "First-pass yield",
    "po": "PO",
    "r_mk_per_w": "R (mK/W)",
    "r_step_mk_per_w": "Slope over power (mK/W)",
    "cpk_bound": "Cpk at least (95%)",
    "ppk_bound": "Ppk at least (95%)",
}
OUTCOMES: dict[str, str] = {Verdict.ACCEPT: "accepted", Verdict.HOLD: "held", Verdict.REJECT: "rejected"}
_CONCESSIONS = {"count": "counts in full", "half": "counts half", "waive": "does not count"}

DEFINITIONS = {
    "Period": "A lot belongs, whole, to the period of its first delivery. A unit is due in the period of its promised "
    "day. An escape belongs to the day it was found, and a complaint to the day it was opened. Samples and records "
    "sent ahead are left out.",
    "Nonconforming": "A delivered unit that failed a test, is in a lot that failed as a whole, is named in an upheld "
    "complaint, or by the supplier's fault is over the burn-in limit or failed in service. Each counts once, per "
    "million units received. “At most” is the exact one-sided 95% bound. Rework or a replacement erases none.",
    "Lacking evidence": "A unit with no complete record, or in a lot whose own test is missing or unclear. The score "
    "counts it as nonconforming, so that hiding a record never pays.",
    "Lot acceptance": "Lots accepted, of those accepted or rejected. It has no weight. A rejection that was struck, "
    "a hold that a certificate covers, and a hold for heat that is not the supplier's fault count as accepted.",
    "First-pass yield": "Units, shipped or not, that passed with no failed attempt. The supplier reports it itself, so "
    "it has no weight.",
    "Record completeness": "Units with a record that can be judged, or with a certificate that the buyer signed for, "
    "of the units received. Where the spec asks nothing of every unit, a full sample is the record of its lot.",
    "Escapes": "Units found bad after delivery by the supplier's fault, each once: hot in burn-in, or failed in "
    "service. A hot plate that is within the spec's limit is charged only if a complaint about it is upheld.",
    "Units on time": "Units that came by the promised day and the grace period, of those due. An overdue order is "
    "late, and a delivery that was struck is on time. A replacement counts only if it is late.",
    "Complaints": "Response time is the median of the days from opening to a root cause and a corrective action. "
    "Withdrawn complaints count for nothing.",
    "Cost of poor quality": "All that the supplier's faults cost: the bad units, sorting, remounting, GPU time and the "
    "other lines of its claims. What no complaint covers could still be claimed.",
    "Cost per good part": "The price is the spend over the good units, with free replacements. The total cost adds the "
    "cost of poor quality and takes off what was recovered, so it can be lower than the price. "
    "A bad unit's own price is in the spend and counts once. "
    "Currencies with no exchange rate between them are never added or ranked.",
}
EARLIER_RULES = (
    "This period was closed under earlier rules. They counted only units that failed a test, and scored lots and "
    "deliveries in place of units. Its figures stand as they were closed, and cannot be compared with later scores."
)
RANKING = (
    "Rank is by grade and then by score, among suppliers whose main part is the same. "
    "A provisional score, from few units, is not ranked, nor is the only supplier of a part."
)
COMPARING_LINES = (
    "Units of a lot share their faults, so each lot is one observation.",
    "p is how often chance alone would give a difference this large, corrected for the number of pairs.",
    "Below 0.05 is beyond chance.",
)
COMPARING = " ".join(COMPARING_LINES)
JUDGING_TARGETS = (
    "A target is missed as soon as the actual figure misses it. A target for a defect rate, lot acceptance or yield is "
    "met only when the 95% bound meets it too. Until then it is too early to tell. "
    "Missing evidence counts as it does in the score."
)


def money(sums: Money) -> str:
    """One amount per currency."""
    return " and ".join(amount(*one) for one in sums.amounts) or NOTHING


def amount(value: float | None, currency: str | None) -> str:
    if value is None:
        return NOTHING
    return f"{number(value, 2)}\u00a0{currency or ''}".strip()


def out_of(share: Share) -> str:
    if share.of:
        return f"{share.count:,} of {share.of:,}"
    return NOTHING


def grade(rating: Rating) -> str:
    if not rating.grade:
        return NOT_RATED
    text = rating.grade
    if rating.capped:
        text += ", capped"
    if rating.provisional:
        text += ", provisional"
    return text


def grade_tone(rating: Rating, scoring: Scoring) -> str:
    if rating.grade is None:
        return "none"
    place = scoring.grades.index(rating.grade)
    if place == len(scoring.grades) - 1:
        return "bad"
    if place >= scoring.grades.index(scoring.cap):
        return "warn"
    return "good"


def measure_names(by_earlier_rules: bool) -> dict[str, str]:
    if by_earlier_rules:
        return MEASURES | {"acceptance": "Lots on spec"}
    return MEASURES


def headline_names(by_earlier_rules: bool) -> dict[str, str]:
    """What `Figures.scored_quality` and `Figures.scored_on_time` are called."""
    if by_earlier_rules:
        return {"bad": "Defective", "ppm": "Defective PPM", "on_time": "Deliveries on time"}
    return {"bad": "Nonconforming", "ppm": "Nonconforming PPM", "on_time": "Units on time"}


def good_part(cost: Cost, per_part: Money) -> str:
    """A price or a total cost per good part."""
    if cost.price_per_good.amounts or cost.good_parts or not cost.spend.amounts:
        return money(per_part)
    return "no good part"


def remarks(statement: Statement, scoring: Scoring, by_earlier_rules: bool) -> list[str]:
    """What a reader with a minute must know about the grade."""
    return list(_remarks(statement, scoring, measure_names(by_earlier_rules)))


def _remarks(statement: Statement, scoring: Scoring, measures: dict[str, str]) -> Iterator[str]:
    figures = statement.figures
    rating = figures.rating
    if rating.score is None:
        if rating.measures:
            yield "No measure with a weight has data."
        else:
            yield "No new units with a spec were received."
    if rating.caps:
        remark = f"The grade can be no better than {scoring.cap}, because of {', and '.join(rating.caps)}."
        if rating.capped:
            remark += f" The score alone would give {rating.band}."
        yield remark
    lost = {
        m.name: m.weight * (100 - m.points) / rating.weight
        for m in rating.measures
        if m.points is not None and m.weight
    }
    if worst := [name for name in sorted(lost, key=lambda name: -lost[name]) if lost[name] >= 0.05]:
        yield f"Points were lost on {listed([f'{measures[name].lower()} ({lost[name]:.1f})' for name in worst], 6)}."
    if figures.doubtful:
        units = counted(figures.doubtful, "unit that lacks", "units that lack")
        yield f"The score counts {units} evidence as nonconforming."
    if figures.heat_unsettled:
        lots = counted(figures.heat_unsettled, "lot is", "lots are")
        yield f"{lots} over the burn-in limit for a cause that is not known yet. That costs no points so far."
    if uncharged := figures.escapes - figures.charged_escapes.count:
        yield f"{counted(uncharged, 'escape costs', 'escapes cost')} no points unless a complaint is upheld."
    if missed := [target.name for target in statement.targets if target.outcome == TargetOutcome.MISSED]:
        names = listed([name[0].lower() + name[1:] for name in missed], len(missed))
        noun = "targets" if len(missed) > 1 else "target"
        yield f"Contract {noun} missed: {names}."
    if figures.overdue_orders:
        yield f"{counted(figures.overdue_orders, 'open order is', 'open orders are')} overdue."
    if figures.disputed:
        yield f"The supplier disputes a result in {counted(figures.disputed, 'lot')}. It counts unless it is struck."
    if rating.provisional:
        yield f"With fewer than {counted(scoring.min_units, 'unit')} received, the score is provisional and not ranked."


def claims(cost: Cost) -> list[str]:
    sums = {
        "claimed": cost.claimed_in_all,
        "of that not for a breach of the spec": cost.pending,
        "agreed": cost.agreed,
        "recovered": cost.recovered,
        "open": cost.open,
        "could still be claimed": cost.unclaimed,
    }
    known = [f"{money(total)} {name}" for name, total in sums.items() if any(value for value, _ in total.amounts)]
    if known:
        return [f"{'; '.join(known)}."]
    return []


def scoring_terms(scoring: Scoring) -> dict[str, str]:
    weights = (f"{label.lower()} {figure(getattr(scoring.weights, name), 8)}" for name, label in MEASURES.items())
    return {
        "Weights": ", ".join(weights),
        "Grades": ", ".join(f"{name} from {figure(scoring.bands[name], 8)}" for name in scoring.grades),
        "Cap": f"{scoring.cap} at best after a critical failure, or without critical evidence",
        "Concessions": f"a failure that was conceded {_CONCESSIONS[scoring.concessions]}",
        "Zero points": f"at {number(scoring.zero_points_ppm)} PPM or more of nonconforming units or of escapes",
        "Grace period": counted(scoring.grace_days, "day"),
        "Provisional": f"under {counted(scoring.min_units, 'unit')} received",
    }


def cost_terms(costs: Costs) -> dict[str, str]:
    rates = {"Replacing a mounted plate": costs.reseat, "Sorting a unit": costs.sorting, "A GPU hour": costs.gpu_hour}
    terms = {name: amount(rate, costs.currency) for name, rate in rates.items() if rate is not None}
    if costs.gpu_hour is not None:
        terms["GPU hours lost per plate"] = figure(costs.reseat_gpu_hours, 8)
    return terms | {f"1 {code}": f"{figure(rate, 10)} {costs.currency}" for code, rate in costs.exchange_rates.items()}


def target_value(target: Target, value: float | None) -> str:
    if value is None:
        return NOTHING
    if target.kind == "share":
        return percent(value)
    if target.kind == "ppm":
        return f"{number(value)} PPM"
    if value == 1:
        return "1 day"
    return f"{figure(value)} days"


def target_actual(target: Target) -> str:
    """Says so where only missing evidence makes the figure miss its target."""
    text = target_value(target, target.actual)
    if target.actual is None or target.outcome != TargetOutcome.MISSED:
        return text
    is_within = target.actual >= target.limit if target.kind == "share" else target.actual <= target.limit
    if is_within:
        text += ", plus missing evidence"
    return text


def target_limit(target: Target) -> str:
    sign = "≥" if target.kind == "share" else "≤"
    return f"{sign} {target_value(target, target.limit)}"


def weighted_headers(scoring: Scoring, by_earlier_rules: bool) -> list[str]:
    names = measure_names(by_earlier_rules)
    return [f">{label} ({figure(getattr(scoring.weights, name), 8)})" for name, label in names.items()]


def refused_inputs(refused: Iterable[Problem]) -> str:
    return listed(sorted({problem.file or problem.code for problem in refused}), 3)


def figure_name(name: str) -> str:
    return sentence(_FIGURE_NAMES.get(name, name.replace("_", " ")))


def change(adjustment: Adjustment) -> tuple[str, str, str]:
    """The figure's name, its value as closed, and its value today."""
    name = adjustment.figure
    return figure_name(name), _figure_value(name, adjustment.closed), _figure_value(name, adjustment.today)


def _figure_value(name: str, value: Value) -> str:
    if value is None or isinstance(value, str):
        return value or NOTHING
    if name in ("capped", "provisional"):
        return "yes" if value else "no"
    if name in SHARES:
        return percent(value)
    if name.startswith(("spend", "claimed", "agreed", "recovered", "price", "cost", "total_cost")):
        return number(value, 2)
    if name in ("score", "response_days"):
        return number(value, 1)
    return number(value)
