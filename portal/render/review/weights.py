"""A live sheet: change a weight, and scores, grades and ranks follow by the portal's own rules."""

from __future__ import annotations

from typing import Any

from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from portal.render.kit.sheet_layout import INKS, add_chart, headers, heading, padded
from portal.render.kit.workbook import COUNT, Book, Table
from portal.render.review.report import ReviewView
from portal.render.supplier.sheets import TENTHS
from portal.render.supplier.words import measure_names
from portal.score.results.figures import MEASURES, NOT_RATED
from portal.score.results.statement import Statement

_POINTS = dict.fromkeys(MEASURES.values(), "0.00")
_FORMATS = {"Supplier": None, "Part": None, **_POINTS, "Score": TENTHS, "Grade": None, "Rank": COUNT}
_FORMATS |= {"Rank in the review": COUNT, "Places gained": "+0;-0;0"}
_FORMATS |= {"Has a cap": None, "Provisional": None, "Grade number": COUNT}
_COLUMNS = tuple(_FORMATS)
_NOTES = (
    "Type other weights in the yellow cells. Only their proportions matter, and a measure with no points is left out.",
    "Ranks are within a part, by grade and then by score. To adopt the weights, put them in portal.toml.",
)
# The columns of the measures
_FIRST = 2
_LAST = 1 + len(MEASURES)


def add_weights(book: Book, view: ReviewView) -> None:
    sheet = book.sheet("Weights")
    scoring = view.policy.scoring
    top = heading(book, sheet, "What if the weights were different?", *_NOTES)
    book.write(sheet, top + 1, 0, "Weight in the review", "note")
    book.write(sheet, top + 2, 0, "Your weight", "label")
    headers(book, sheet, top, _FIRST, dict.fromkeys(measure_names(view.by_earlier_rules).values(), TENTHS))
    for column, name in enumerate(MEASURES, start=_FIRST):
        book.write(sheet, top + 1, column, getattr(scoring.weights, name), "note", padded("General"))
        book.write(sheet, top + 2, column, getattr(scoring.weights, name), "input", padded("General"))
    rule = {"validate": "decimal", "criteria": ">=", "value": 0, "error_message": "A weight is a number, 0 or more."}
    sheet.data_validation(top + 2, _FIRST, top + 2, _LAST, rule)
    headers(book, sheet, top + 4, 0, _FORMATS)
    sheet.set_column(0, 0, 28)
    sheet.set_column(1, len(_COLUMNS) - 1, 13)
    entered = [statement for statement in view.statements if statement.figures.rating.measures]
    table = Table(sheet, _COLUMNS, top + 5, top + 4 + len(entered))
    weights = xl_range_abs(top + 2, _FIRST, top + 2, _LAST)
    bands = _bands(book, sheet, view, table.last_row + 2)
    for row, statement in enumerate(entered, start=table.first_row):
        _supplier(book, table, row, view, statement, _formulas(table, row, weights, *bands))
    if entered:
        series: dict[str, Any] = {
            "name": "Score",
            "categories": table.cells("Supplier"),
            "values": table.cells("Score"),
        }
        series |= {"fill": {"color": INKS[0]}, "gap": 60, "data_labels": {"value": True, "num_format": TENTHS}}
        add_chart(book, sheet, table.last_row + 2, 1, "bar", "Score with your weights", [series], axis_max=100)


def _bands(book: Book, sheet: Any, view: ReviewView, top: int) -> tuple[str, str, str]:
    """Writes the grades, and returns where their names, their lowest scores and the cap's grade number are."""
    scoring = view.policy.scoring
    headers(book, sheet, top, 0, {"Grade": None, "From score": TENTHS})
    for row, grade in enumerate(scoring.grades, start=top + 1):
        book.write(sheet, row, 0, grade)
        book.write(sheet, row, 1, scoring.bands[grade])
    last = top + len(scoring.grades)
    book.write(sheet, last + 1, 0, f"Grade number of the cap, {scoring.cap}", "note")
    book.write(sheet, last + 1, 1, scoring.grades.index(scoring.cap) + 1, "note")
    return xl_range_abs(top + 1, 0, last, 0), xl_range_abs(top + 1, 1, last, 1), xl_range_abs(last + 1, 1, last + 1, 1)


def _formulas(table: Table, row: int, weights: str, grades: str, floors: str, cap: str) -> dict[str, str]:
    """They hold cell references only, never a name that a user typed."""

    def own(column: str) -> str:
        return str(xl_rowcol_to_cell(row, _COLUMNS.index(column)))

    def every(column: str) -> str:
        return str(xl_range_abs(table.first_row, _COLUMNS.index(column), table.last_row, _COLUMNS.index(column)))

    score = own("Score")
    grade_number = own("Grade number")
    rank = own("Rank")
    rank_in_review = own("Rank in the review")
    scores = every("Score")
    grade_numbers = every("Grade number")
    points = xl_range_abs(row, _FIRST, row, _LAST)
    weight = f"SUMPRODUCT({weights},--ISNUMBER({points}))"
    rivals = f'EXACT({every("Part")},{own("Part")})*({every("Provisional")}="no")*ISNUMBER({scores})'
    ahead = f"({grade_numbers}<{grade_number})+({grade_numbers}={grade_number})*({scores}>{score})"
    ranked = f'AND(ISNUMBER({score}),{own("Provisional")}="no",SUMPRODUCT({rivals})>1)'
    band = f"1+SUMPRODUCT(--({floors}>{score}))"
    return {
        "Score": f'=IF({weight}>0,ROUND(ROUND(SUMPRODUCT({weights},{points})/{weight},9),1),"")',
        "Grade number": f'=IF(ISNUMBER({score}),MAX({band},IF({own("Has a cap")}="yes",{cap},1)),"")',
        "Grade": f'=IF(ISNUMBER({score}),INDEX({grades},{grade_number}),"{NOT_RATED}")',
        "Rank": f'=IF({ranked},1+SUMPRODUCT({rivals}*({ahead})),"")',
        "Places gained": f'=IF(COUNT({rank},{rank_in_review})=2,{rank_in_review}-{rank},"")',
    }


def _supplier(
    book: Book, table: Table, row: int, view: ReviewView, statement: Statement, formulas: dict[str, str]
) -> None:
    """Each formula carries the portal's own result, for viewers that do not calculate."""
    rating = statement.figures.rating
    rank = view.ranks.get(statement.supplier)
    cells = (
        *(view.names[statement.supplier], statement.part, *(measure.points for measure in rating.measures)),
        *(rating.score, rating.grade or NOT_RATED, rank, rank, rank and 0, bool(rating.caps), rating.provisional),
        rating.grade and view.policy.scoring.grades.index(rating.grade) + 1,
    )
    for column, (name, value) in enumerate(zip(_COLUMNS, cells, strict=True)):
        if name in formulas:
            look = book.style("label" if name in ("Score", "Grade", "Rank") else "plain", padded(_FORMATS[name]))
            table.sheet.write_formula(row, column, formulas[name], look, "" if value is None else value)
        else:
            book.write(table.sheet, row, column, value, "plain", padded(_FORMATS[name]))
