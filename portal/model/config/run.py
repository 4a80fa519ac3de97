"""run.toml: the options of `portal burnin`, kept beside a run's logs."""

from __future__ import annotations

import datetime as dt
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from portal.model.config.base import Model
from portal.model.config.settings import Settings
from portal.model.text.spelling import misspelling_of

LogColumn = Literal[
    "timestamp",
    "t",
    "host",
    "rack",
    "loop",
    "slot",
    "gpu",
    "gpu_uuid",
    "gpu_serial",
    "gpu_index",
    "gpu_model",
    "supplier",
    "plate_lot",
    "plate_serial",
    "gpu_temp_c",
    "mem_temp_c",
    "power_w",
    "inlet_c",
    "inlet_f",
    "throttle",
    "r_mk_per_w",
    "r_step_mk_per_w",
]
INLET_RANGE_C = (1.0, 60.0)
# A spec's [burnin] table and the command line use these spellings, and people copy from both.
_SPELLINGS = {"settle_s": "settle", "min_power_w": "min_power", "interval_s": "interval", "columns": "column"}


class RunOptions(Model):
    """How one run's logs are read. An option that is left out comes from the spec, or else from the default."""

    inlet: tuple[str, ...] = ()
    """Inlet files whose names do not begin with `inlet`. Paths are relative to the run's folder."""
    inlet_c: Annotated[float, Field(ge=INLET_RANGE_C[0], le=INLET_RANGE_C[1])] | None = None
    """One coolant inlet temperature for the whole run."""
    inventory: str | None = None
    """The inventory file for this run, relative to the run's folder. Default: the workspace's inventory."""
    fields: tuple[str, ...] = ()
    """The columns of logs that have no header, as given to nvidia-smi --query-gpu."""
    column: dict[str, str] = Field(default={}, json_schema_extra={"propertyNames": {"enum": [*get_args(LogColumn)]}})
    """Maps the portal's name of a column to its header in the logs."""
    settle: Annotated[float, Field(ge=0, le=1e7)] | None = None
    """Seconds from the start of the load to the first sample that counts."""
    min_power: Annotated[float, Field(gt=0)] | None = None
    """Watts at and above which a GPU is under load."""
    min_samples: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """The number of steady samples that are needed to compute a resistance."""
    interval: Annotated[float, Field(gt=0, le=86_400)] | None = None
    """Seconds between the samples of a log that has no times, such as that of dcgmi dmon."""
    started: dt.datetime | None = None
    """When the run began, for logs and results that have no times."""
    timezone: str | None = None
    """The time zone of times that state none. Default: the workspace's time zone."""
    inlet_timezone: str | None = None
    """The time zone of the inlet files' times, if it differs from `timezone`."""
    encoding: str | None = None
    """The encoding of text files with no byte-order mark. Default: UTF-8."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a column in which all numbers are ambiguous, such as 1,250."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, for a column in which all dates are ambiguous, such as 03/04/2026."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers see the same files."""

    @model_validator(mode="before")
    @classmethod
    def _accept_other_spellings(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        options = {}
        for key, value in given.items():
            name = key.replace("-", "_")
            options[_SPELLINGS.get(name, name)] = value
        if len(options) < len(given):
            raise ValueError("An option is given twice, in two spellings. Keep one")
        return options

    @field_validator("inlet", mode="before")
    @classmethod
    def _accept_single_file(cls, given: Any) -> Any:
        if isinstance(given, str):
            return (given,)
        return given

    @field_validator("fields", mode="before")
    @classmethod
    def _split_at_commas(cls, given: Any) -> Any:
        if isinstance(given, str):
            return tuple(name.strip() for name in given.split(","))
        return given

    @field_validator("column", mode="before")
    @classmethod
    def _parse_name_equals_header(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = [given]
        if not isinstance(given, list):
            return given
        pairs = [str(pair).partition("=") for pair in given]
        if not all(header for _, _, header in pairs):
            raise ValueError("write NAME=HEADER, such as power_w=gpu_power")
        return {name.strip(): header.strip() for name, _, header in pairs}

    @field_validator("column")
    @classmethod
    def _check_column_names(cls, given: dict[str, str]) -> dict[str, str]:
        known = get_args(LogColumn)
        for name in given:
            if name not in known:
                suggestion = misspelling_of(name, known) or f"one of {', '.join(known)}"
                raise ValueError(f"no column is called {name}; write {suggestion}")
        return given

    @field_validator("started", mode="before")
    @classmethod
    def _refuse_bare_number(cls, given: Any) -> Any:
        if isinstance(given, int | float) or (isinstance(given, str) and given.isdigit()):
            raise ValueError("write a time such as 2026-10-05T09:00:00")
        return given

    @field_validator("timezone", "inlet_timezone")
    @classmethod
    def _check_time_zone(cls, given: str | None) -> str | None:
        return given and Settings(timezone=given).timezone
