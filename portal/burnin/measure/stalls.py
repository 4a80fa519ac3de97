"""Finds stalls: an exporter that loses its engine keeps serving its last values, which are not real samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from portal.burnin.measure.track import Track
from portal.read.telemetry.samples import Floats, Indices

MIN_STALL_MS = 300_000
_MIN_STALL_SAMPLES = 5
_MIN_OTHER_READINGS = 3
_TIMES_THE_USUAL_HOLD = 4
_SIMILAR_POWER = 0.1


class Stall(NamedTuple):
    is_live: NDArray[np.bool_]
    """False for the samples that only repeat."""
    minutes: float

    def decides(self, steady: Indices | slice, min_samples: int) -> bool:
        """Whether R would depend on the stalled samples. If most samples are live, the median is a live reading."""
        is_live = self.is_live[steady]
        live = int(is_live.sum())
        return live < min_samples or 2 * live <= len(is_live)


def find_stall(track: Track) -> Stall | None:
    """A stall is five minutes of one temperature and one power, from a meter that normally changes more often."""
    power = track.samples["power_w"]
    repeats = power[1:] == power[:-1]
    if np.count_nonzero(repeats) * track.longest_gap_ms < MIN_STALL_MS:
        return None
    if not (np.nan_to_num(power) % 1).any():  # in whole watts, a GPU at its power cap can really read so steadily
        return None
    temp = track.samples["gpu_temp_c"]
    repeats &= temp[1:] == temp[:-1]
    firsts = np.flatnonzero(np.concatenate(([True], ~repeats)))
    lasts = np.append(firsts[1:], len(power)) - 1
    held_ms = track.clock[lasts] - track.clock[firsts]
    is_long = (held_ms >= MIN_STALL_MS) & (lasts - firsts >= _MIN_STALL_SAMPLES)
    is_live = np.ones(len(power), bool)
    stalled_ms = 0.0
    for run in np.flatnonzero(is_long):
        watts = float(power[firsts[run]])
        if _has_milliwatts(watts) or _moves_when_live(watts, held_ms[run], power[firsts[~is_long]], held_ms[~is_long]):
            is_live[firsts[run] + 1 : lasts[run] + 1] = False
            stalled_ms += held_ms[run]
    if not stalled_ms:
        return None
    return Stall(is_live, stalled_ms / 60_000)


def _has_milliwatts(watts: float) -> bool:
    return round(watts * 1000) % 10 != 0


def _moves_when_live(watts: float, held_ms: float, other_watts: Floats, other_held_ms: Floats) -> bool:
    """Whether the meter gave several other readings at about this power, and held each far more briefly."""
    is_alike = np.abs(other_watts - watts) <= _SIMILAR_POWER * watts
    if len(np.unique(other_watts[is_alike & (other_watts != watts)])) < _MIN_OTHER_READINGS:
        return False
    return bool(held_ms >= _TIMES_THE_USUAL_HOLD * np.median(other_held_ms[is_alike]))
