"""Prometheus's answers to a query: dcgm-exporter's series, or those of an inlet sensor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from portal.model.config.run import RunOptions
from portal.model.problems import Problem, Refused
from portal.model.text.numbers import listed
from portal.read.codes import COLUMN_MISSING
from portal.read.limits import unreadable
from portal.read.telemetry.codes import LOG_QUERY_WARNING
from portal.read.telemetry.columns import LABELS, layout_of, series_labels
from portal.read.telemetry.headers import Role
from portal.read.telemetry.names import names_of
from portal.read.telemetry.pieces import Piece, piece_of_frame
from portal.read.telemetry.sensors import inlet_piece
from portal.read.telemetry.values import is_reading

Document = dict[str, Any]


class _Series(NamedTuple):
    labels: dict[str, str]
    points: list[Any]
    """Pairs of seconds since 1970 and a value as text."""


def is_answer(document: Document) -> bool:
    return "data" in document or "errorType" in document


def prometheus_pieces(answers: list[Document], role: Role, options: RunOptions, problems: list[Problem]) -> list[Piece]:
    """One piece for each metric."""
    by_metric: dict[str, list[_Series]] = defaultdict(list)
    for answer in answers:
        problems += _warnings(answer)
        for series in answer["data"]["result"]:
            points = series["values"] if "values" in series else [series["value"]]
            by_metric[_metric(series["metric"], role)].append(_Series(series["metric"], points))
    columns = [column for column in layout_of(list(by_metric), role, options).columns if is_reading(column.name)]
    names_sensors = any(": " in metric for metric in by_metric)
    if role is Role.INLET and by_metric and (names_sensors or not columns):
        readings = [
            _frame(found, "reading", role, options).with_columns(sensor=pl.lit(metric))
            for metric, found in by_metric.items()
        ]
        return [inlet_piece(pl.concat(readings), options)]
    if not columns:
        raise _no_known_metric(list(by_metric), role)
    metrics = list(by_metric.values())
    pieces = [
        piece_of_frame(_frame(metrics[column.place], column.name, role, options), role, options, column.unit)
        for column in columns
    ]
    if role is Role.LOG:
        pieces.append(_gpus_without_readings(metrics, pieces, options))
    return pieces


def _warnings(answer: Document) -> Iterator[Problem]:
    """Raises Refused for an answer that is an error."""
    if answer.get("status") == "error":
        raise unreadable(f"Prometheus answered with an error: {str(answer.get('error'))[:200]}. Query again.")
    warnings = answer.get("warnings") or []
    for warning in warnings if isinstance(warnings, list) else [warnings]:
        yield LOG_QUERY_WARNING(f"Prometheus warned: {str(warning)[:200]}. Samples may be missing; query again.")


def _metric(labels: dict[str, str], role: Role) -> str:
    """A metric's name, or where one metric holds several quantities, the label that says which."""
    metric = labels.get("__name__", "")
    sensor = labels.get("name") or labels.get("sensor")
    if role is Role.INLET and sensor and not metric.endswith("_state"):  # as from ipmi_exporter
        return f"{metric}: {sensor}"
    reason = labels.get("clock_event") or labels.get("throttle_reason") or ""
    if reason.endswith("_thermal"):  # dcgm-exporter's count of events, in a window or in total
        return f"{reason}_slowdown_total" if metric.endswith("_TOTAL") else f"{reason}_slowdown"
    return metric


def _frame(found: list[_Series], name: str, role: Role, options: RunOptions) -> pl.DataFrame:
    # Reversed, so that of two labels for one name the first is used.
    labels = [dict(reversed(series_labels(series.labels, role, options.column))) for series in found]
    owners = np.repeat(np.arange(len(found)), [len(series.points) for series in found])
    times = [round(seconds * 1000) for series in found for seconds, _ in series.points]
    values = [str(value) for series in found for _, value in series.points]
    return pl.DataFrame(labels, dict.fromkeys(sorted(LABELS), pl.String))[owners].with_columns(
        pl.Series("timestamp", times, pl.Int64).cast(pl.Datetime("ms", "UTC")),
        pl.Series(name, values, pl.String),
    )


def _gpus_without_readings(metrics: list[list[_Series]], pieces: list[Piece], options: RunOptions) -> Piece:
    """A GPU whose metrics are all unknown to the portal must not vanish: it gets a row that says what it lacks."""
    piece = Piece(lines=0, has_zone=True)
    read = [names for other in pieces for names, _ in other.series]
    seen = {names.gpu_uuid for names in read} | {(names.host, names.gpu_index) for names in read}
    for series in (series for found in metrics for series in found if series.points):
        names = names_of(series_labels(series.labels, Role.LOG, options.column))
        if not (names and (names.gpu_uuid or names.gpu_index)):
            continue
        key = names.gpu_uuid or (names.host, names.gpu_index)
        if key not in seen:
            seen.add(key)
            piece.series.append((names, {"timestamp": np.array([series.points[0][0] * 1000.0])}))
    return piece


def _no_known_metric(metrics: list[str], role: Role) -> Refused:
    held = listed([metric or "a series with no name" for metric in metrics]) or "no series"
    wanted = "DCGM_FI_DEV_GPU_TEMP and DCGM_FI_DEV_POWER_USAGE" if role is Role.LOG else "the inlet's"
    message = f"The answer holds {held}. Query {wanted} as they are, or name the metric with --column NAME=METRIC."
    return Refused(COLUMN_MISSING(message))
