"""The most that any method could do for a whole lot that adds 2 to 3 mK/W, at a given rate of false accusations.

python -m tests.bench.blame.bound

Each lot is reduced to its mean. The test is the likelihood ratio, which no other test can beat, and it is told all that
the portal has to estimate: each mean's error, the two spreads of good lots, and the size of the fault.
"""

import numpy as np
from scipy.special import logsumexp

from tests.bench.blame.fleets import Shape

SHAPE = Shape()
FAR_APART = 0.6
EFFECTS = np.linspace(2.05, 2.95, 10)


def log_likelihood(means, variances):
    """Of means that scatter about a centre that is not known, up to a constant."""
    weights = 1 / variances
    deviations = means - np.average(means, axis=-1, weights=weights, keepdims=True)
    return -(deviations**2 @ weights + np.log(variances).sum() + np.log(weights.sum())) / 2


def lot_sizes(rng):
    ends = rng.integers(*SHAPE.lot_sizes, 30, endpoint=True).cumsum()
    sizes = np.diff(np.minimum(ends, rng.integers(*SHAPE.gpus, endpoint=True)), prepend=0)
    return sizes[sizes > 0]


def variances_of_means(rng, sizes):
    """Roughly, and on the small side: from plates, hosts, three machining batches, and joining runs of 22."""
    plates = 0.85 * rng.uniform(*SHAPE.plate) ** 2  # a robust mean gains this on heavy tails
    plates_on_a_host = rng.choice(SHAPE.slots) * rng.choice([1, 0.4])  # fewer where crates are mixed
    hosts = plates_on_a_host * rng.uniform(*SHAPE.host) ** 2
    return (plates + hosts) / sizes + SHAPE.batch**2 * (1 / 3 + 22 / sizes)


def suspicion(rng, spread, has_fault):
    """The log odds of one fleet's most suspect lot, and whether that is the bad one."""
    sizes = lot_sizes(rng)
    variances = variances_of_means(rng, sizes)
    means = rng.normal(0, np.sqrt(spread**2 + variances))
    candidates = np.flatnonzero(sizes >= 40)
    bad = rng.choice(candidates)
    means[bad] += has_fault * rng.uniform(2, 3)
    without_fault = means - EFFECTS[:, None, None] * np.eye(len(sizes))[candidates]
    at_fault = logsumexp(log_likelihood(without_fault, SHAPE.lot**2 + variances), axis=0)
    at_fault -= np.log(len(EFFECTS) * len(candidates))
    return at_fault.max() - log_likelihood(means, FAR_APART**2 + variances), candidates[at_fault.argmax()] == bad


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    innocent = np.array([suspicion(rng, FAR_APART, False)[0] for _ in range(40_000)])
    odds, is_right = np.array([suspicion(rng, SHAPE.lot, True) for _ in range(20_000)]).T
    print("| Innocent, where good lots differ by 0.6 mK/W | Bad lots named, at most |")
    for rate in (0.01, 0.015, 0.02, 0.03):
        print(f"| {rate:.1%} | {np.mean((odds > np.quantile(innocent, 1 - rate)) * is_right):.1%} |")
