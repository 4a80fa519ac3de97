"""Parses numbers: bounds, decimal and thousands marks, powers of ten, and units in cells."""

from __future__ import annotations

import polars as pl

from portal.model.config.dialect import Dialect
from portal.model.problems import Problem
from portal.model.units import is_spelled
from portal.read.codes import DECIMAL_AMBIGUOUS

_NUMBER_PARTS = (
    r"^(?<bound>[<>]=?)? *(?<sign>[+-])? *(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)"
    r"(?: ?[eE] ?(?<power>[+-]?[0-9]{1,4}))?(?<minus>-$)? *(?<unit>.*)$"
)
_SIGNS = {
    **dict.fromkeys("−–‐‑", "-"),
    **dict.fromkeys(("≤", "≦", "⩽", "=<"), "<="),
    **dict.fromkeys(("≥", "≧", "⩾", "=>"), ">="),
    "’": "'",
}
_FIRST_GROUP = "[1-9][0-9]{0,2}"
POINT_MAY_BE_THOUSANDS = rf"^[+-]?{_FIRST_GROUP}\.[0-9]{{3}}$"
_GROUPED_BY_SPACES = _FIRST_GROUP + "(?:[ '][0-9]{3})+"
_VALID_WITH_DECIMAL_MARK = {
    ".": rf"^(?:{_FIRST_GROUP}(?:,[0-9]{{3}})+|{_GROUPED_BY_SPACES}|[0-9]*)(?:\.[0-9]*)?$",
    ",": rf"^(?:{_FIRST_GROUP}(?:\.[0-9]{{3}})+|{_GROUPED_BY_SPACES}|[0-9]*)(?:,[0-9]*)?$",
}


def parse_numbers(cells: pl.DataFrame, dialect: Dialect, separator: str | None) -> pl.DataFrame:
    """Adds `value`, `bound`, `own_unit` and `ambiguous` to cells with `col`, `text`, `stored`, `numeric` and `whole`.

    `whole` marks columns of counts. A number such as 1,250 can be read in two ways. `_with_decimal_mark` lists the
    rules that decide. If none does, the cell is `ambiguous` and has no value.
    """
    plain = pl.col("text").cast(pl.Float64, strict=False)
    irregular = pl.col("value").is_null() & pl.col("text").str.contains("[0-9０-９]")
    # Nearly every file has only plain numbers with a decimal point, and takes this fast path.
    point_may_group = pl.lit(separator == ";" or dialect.decimal == ",") | pl.col("whole")
    may_be_thousands = point_may_group & ~pl.col("stored") & pl.col("text").str.contains(POINT_MAY_BE_THOUSANDS)
    no_text = pl.lit(None, pl.String)
    cells = (
        cells.lazy()
        .with_columns(value=pl.when(plain.is_finite()).then(plain), bound=no_text, own_unit=no_text)
        .with_columns(ambiguous=(irregular | may_be_thousands) & pl.col("numeric"))
        .collect()
    )
    if not cells["ambiguous"].any():
        return cells
    keys = ["col", "text", "stored"]
    results = ["value", "bound", "own_unit", "ambiguous"]
    distinct = cells.lazy().filter("numeric").select(*keys, "whole").unique(keys)
    numbers = _with_values(_with_decimal_mark(_split_into_parts(distinct), dialect, separator)).select(*keys, *results)
    joined = cells.lazy().drop(results).join(numbers, on=keys, how="left", maintain_order="left")
    return joined.with_columns(pl.col("ambiguous").fill_null(False)).collect()


def decimal_problem(text: str, sheet: str | None, row: int, column: str, settings: str = "the profile") -> Problem:
    mark = "."
    other = ","
    if "," in text:
        mark = ","
        other = "."
    message = (
        f'In {column}, the "{mark}" of {text} may be a decimal mark or a thousands mark, and the rest of the column '
        f'does not show which. In {settings} write `decimal = "{mark}"` if it is a decimal mark, '
        f'else `decimal = "{other}"`.'
    )
    return DECIMAL_AMBIGUOUS(message, sheet=sheet, row=row, column=column)


def _split_into_parts(cells: pl.LazyFrame) -> pl.LazyFrame:
    """Keeps the cells that hold one number, and splits each into bound, sign, digits, power and unit."""
    text = (
        pl.col("text")
        .str.replace(r"10([⁻⁺]?[⁰¹²³⁴-⁹])", "10^${1}")
        .str.replace(r"([0-9])([⁰¹²³⁴-⁹])", "${1}^${2}")  # otherwise the footnote in 12² would make it 122
        .str.strip_prefix("'")
        .str.normalize("NFKC")
        .str.replace_many(_SIGNS)
        .str.replace(r"^([<>= ]*)10 ?\^", "${1}1x10^")
        .str.replace(r" *[x×X*·⋅] *10 ?(?:(?:\^|\*\*|[eE]) ?[({]?([+-]?[0-9]+)[)}]?|([+-][0-9]+))", "e${1}${2}")
    )
    parts = (
        cells.with_columns(parts=text.str.extract_groups(_NUMBER_PARTS)).unnest("parts").drop_nulls("digits").collect()
    )
    units = [unit for unit in parts["unit"].unique() if not unit or (not unit[0].isdigit() and is_spelled(unit))]
    return parts.lazy().filter(pl.col("unit").is_in(units))


def _with_decimal_mark(parts: pl.LazyFrame, dialect: Dialect, separator: str | None) -> pl.LazyFrame:
    """Adds each number's decimal `mark`. It is null where no rule decides."""
    digits = pl.col("digits")
    point = pl.lit(".")
    comma = pl.lit(",")
    valid_with_point = digits.str.contains(_VALID_WITH_DECIMAL_MARK["."])
    valid_with_comma = digits.str.contains(_VALID_WITH_DECIMAL_MARK[","])
    parts = parts.filter(valid_with_point | valid_with_comma).with_columns(
        written=pl.when(digits.str.contains(",")).then(comma).when(digits.str.contains(r"\.")).then(point)
    )
    written = pl.col("written")
    certain_mark = (
        pl.when(pl.col("stored") | (valid_with_point & ~valid_with_comma))
        .then(point)
        .when(valid_with_comma & ~valid_with_point)
        .then(comma)
        .when(pl.col("power").is_not_null())
        .then(written)
    )
    parts = parts.with_columns(mark=certain_mark)

    # A stored number always has a point, so only typed numbers show the file's habit.
    typed_mark = pl.when(~pl.col("stored")).then(pl.col("mark"))
    agreed_mark = pl.when(typed_mark.min() == typed_mark.max()).then(typed_mark.min())
    is_integer = written.is_null() & ~pl.col("stored")
    parts = parts.with_columns(
        column_mark=agreed_mark.over("col"),
        table_mark=agreed_mark,
        table_has_no_mark=typed_mark.is_null().all(),
        column_has_hundreds=(is_integer & (digits.str.len_chars() == 3)).any().over("col"),
        # A count may be written as 21,000 for 21, but then every count in the column is.
        is_grouped_count=pl.col("whole") & (is_integer | ~digits.str.ends_with("000")).any().over("col"),
    )
    opposite = written.replace({".": ",", ",": "."})  # if this is the decimal mark, the written one groups thousands
    rules = (  # the first that gives a mark decides
        pl.col("mark"),
        pl.when(written.is_null()).then(point),
        pl.col("column_mark"),
        pl.lit(dialect.decimal, pl.String),
        pl.when("is_grouped_count").then(opposite),
        pl.when(pl.col("table_mark") == written).then(written),
        pl.when(pl.col("column_has_hundreds") & (pl.col("table_mark") == opposite)).then(opposite),
        pl.when(pl.col("table_has_no_mark") & (written == ".") & (separator != ";")).then(point),
    )
    return parts.with_columns(mark=pl.coalesce(rules))


def _with_values(parts: pl.LazyFrame) -> pl.LazyFrame:
    digits = pl.col("digits")
    mark = pl.col("mark")
    plain = (
        pl.when(mark == ".")
        .then(digits.str.replace_all("[, ']", ""))
        .when(mark == ",")
        .then(digits.str.replace_all("[. ']", "").str.replace(",", ".", literal=True))
    )
    sign = pl.coalesce("sign", "minus", pl.lit(""))
    value = pl.concat_str(sign, plain, pl.lit("e"), pl.col("power").fill_null("0")).cast(pl.Float64, strict=False)
    return parts.with_columns(
        value=pl.when(value.is_finite()).then(value),
        own_unit=pl.when(pl.col("unit") != "").then("unit"),
        ambiguous=mark.is_null(),
    )
