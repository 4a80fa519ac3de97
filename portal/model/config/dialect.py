"""Settings that say how files are written, for the cases that cannot be detected from the files."""

from __future__ import annotations

from typing import Literal

from portal.model.config.base import Model


class Dialect(Model):
    encoding: str | None = None
    """The encoding of text files with no byte-order mark, such as windows-1252 or gbk. Default: UTF-8."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a column in which all numbers are ambiguous, such as 1,250."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, for a column in which all dates are ambiguous, such as 03/04/2026."""
    timezone: str | None = None
    """The time zone of times that state none. Default: the workspace's time zone."""
    sheet: str | tuple[str, ...] | None = None
    """The sheets to read. Default: every sheet that holds a table."""
    retests: Literal["in-order"] | None = None
    """Write "in-order" if a later row is always a later test. Default: only `tested_at` or `attempt` shows that."""
    ignore: tuple[str, ...] = ()
    """Files, sheets, columns and rows that are not evidence: by name, with * and ?, or as "L7.csv, row 5"."""
    columns: dict[str, str | tuple[str, ...]] = {}
    """Maps the portal's or the spec's name of a column to its header in the files, or to a list of headers."""
    units: dict[str, str] = {}
    """Maps a column's name to its unit, for files that state no unit."""

    @property
    def column_pairs(self) -> tuple[tuple[str, str], ...]:
        """Each name with each of its headers."""
        pairs = []
        for name, headers in self.columns.items():
            for header in [headers] if isinstance(headers, str) else headers:
                pairs.append((name, header))
        return tuple(pairs)
