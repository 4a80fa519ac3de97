"""From a supplier's figures to its points, score and grade. Every measure counts units, never lots or deliveries."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Decimal

from portal.model.config.policy import Scoring
from portal.model.text.numbers import counted, figure, listed
from portal.score.counting import total
from portal.score.results.figures import MEASURES, Figures, Measure, Rating
from portal.score.tables import ScoreTables

# The points out of 100, or None where there is no data, and the calculation in words.
Points = tuple[float | None, str]


def rate(figures: Figures, rows: ScoreTables) -> Rating:
    """Of one supplier. There is no rating if it delivered no new units. Units with no records get a bad one."""
    policy = rows.scoring
    if not figures.received:
        return Rating()
    scorers = (_quality, _usable_units, _records, _escapes, _delivery, _response)
    measures = tuple(
        Measure(name, getattr(policy.weights, name), *scorer(figures, rows))
        for name, scorer in zip(MEASURES, scorers, strict=True)
    )
    unscored = Rating(measures)
    if not unscored.weight:
        return unscored
    score = _to_a_tenth(unscored.weighted / unscored.weight)
    band = next(grade for grade in policy.grades if score >= policy.bands[grade])
    caps = _caps(rows)
    grade = band
    if caps:
        grade = max(band, policy.cap, key=policy.grades.index)
    return Rating(measures, score, grade, band, caps, provisional=figures.received < policy.min_units)


def _to_a_tenth(score: float) -> float:
    """Halves go up, as in a spreadsheet, and the grade follows the score as it is printed."""
    return float(Decimal(f"{score:.9f}").quantize(Decimal("0.1"), ROUND_HALF_UP))


def _percent(share: float) -> str:
    return f"{figure(100 * share, 4)}%"


def _from_share(share: float, policy: Scoring) -> tuple[float, str]:
    worst = policy.zero_points_ppm / 1e6
    points = 100 * max(0.0, 1 - share / worst)
    formula = f"100 × (1 − {_percent(share)} / {_percent(worst)})".replace(" ", "\u00a0")
    if not points:
        formula += ", at least 0"
    return points, formula


def _charged_units(figures: Figures, rows: ScoreTables) -> float:
    return min(float(rows.lots["charged"].sum()), figures.received)


def _quality(figures: Figures, rows: ScoreTables) -> Points:
    nonconforming = figures.scored_quality.count
    if not nonconforming + figures.doubtful:
        return 100.0, f"No unit nonconforming or lacking evidence in {figures.received:,} received"
    counts = f"{nonconforming:,} nonconforming"
    if figures.doubtful:
        counts += f" + {figures.doubtful:,} lacking evidence"
    if relief := float(rows.lots["concession_relief"].sum()):
        counts += f" − {figure(relief, 8)} for concessions"
    points, formula = _from_share(_charged_units(figures, rows) / figures.received, rows.scoring)
    return points, f"{counts} in {figures.received:,} received; {formula}"


def _usable_units(figures: Figures, rows: ScoreTables) -> Points:
    """Quality has no points left at a few percent. This measure still separates a few bad units from a bad lot."""
    usable = figures.received - _charged_units(figures, rows)
    working = f"{figure(usable, 12)} of {counted(figures.received, 'unit')} met the spec on full evidence"
    if rows.lots["concession_relief"].sum():
        working += ", or count so under a concession"
    return 100 * usable / figures.received, working


def _records(figures: Figures, rows: ScoreTables) -> Points:
    recorded = figures.recorded
    return 100 * recorded.count / recorded.of, f"{recorded.count:,} of {counted(recorded.of, 'unit')} have a record"


def _escapes(figures: Figures, rows: ScoreTables) -> Points:
    charged = figures.charged_escapes
    if not figures.escapes:
        return 100.0, "None found"
    if not charged.count:
        return 100.0, f"None charged, of {figures.escapes:,} found"
    points, formula = _from_share(charged.count / charged.of, rows.scoring)
    return (
        points,
        f"{charged.count:,} charged, of {figures.escapes:,} found, in {charged.of:,} received to date; {formula}",
    )


def _delivery(figures: Figures, rows: ScoreTables) -> Points:
    on_time = figures.scored_on_time
    if not on_time.of:
        return None, "No unit was due on a promised day"
    return 100 * on_time.count / on_time.of, f"{on_time.count:,} of {counted(on_time.of, 'unit')} due came on time"


def _response(figures: Figures, rows: ScoreTables) -> Points:
    """Full points where nothing is owed. Otherwise a complaint that is answered on time would raise the score."""
    met = total(rows.complaints, "steps_met")
    due = total(rows.complaints, "steps_due")
    if not due:
        return 100.0, "No answer was due on a breach or an upheld complaint"
    working = f"{met:,} of {counted(due, 'step')} met: containment and answer on time, no rejected answer, no repeat"
    return 100 * met / due, working


def _caps(rows: ScoreTables) -> tuple[str, ...]:
    causes = {
        "a critical failure in": rows.lots.filter("critical_failure"),
        "critical evidence missing for": rows.lots.filter("has_critical_gap"),
        "a leak in service or another critical escape from": rows.critical_escapes,
    }
    caps = []
    for cause, concerned in causes.items():
        lots = concerned["lot"].unique(maintain_order=True).to_list()
        if lots:
            caps.append(f"{cause} {'lots' if len(lots) > 1 else 'lot'} {listed(lots)}")
    return tuple(caps)
