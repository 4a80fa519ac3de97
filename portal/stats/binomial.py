"""Exact (Clopper-Pearson) bounds on a proportion."""

from __future__ import annotations

from scipy.special import betaincinv


def upper_bound(x: int, n: int, confidence: float = 0.95) -> float:
    """The one-sided upper bound on a proportion after `x` events in `n` trials."""
    if not 0 <= x <= n:
        raise ValueError(f"{x} events cannot come from {n} trials")
    return 1.0 if x == n else float(betaincinv(x + 1, n - x, confidence))


def interval(x: int, n: int, confidence: float = 0.95) -> tuple[float, float]:
    """The two-sided interval, with equal tails."""
    tail = (1 - confidence) / 2
    high = upper_bound(x, n, 1 - tail)
    return (float(betaincinv(x, n - x + 1, tail)) if x else 0.0), high
