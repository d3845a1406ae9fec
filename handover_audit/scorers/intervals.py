"""95% intervals over threads, by Gaffke's bound.

Each thread gives one mean in [0, 1], however its probes are correlated. One pseudo-thread is added
at the worst value, and the bound is a quantile of the Dirichlet-weighted mean, taken from the Beta
distribution with the same two moments. On all-or-nothing threads this is Clopper-Pearson.
"""

from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

ALPHA = 0.05
_MOST_THREADS = 1_000_000


def _lower(mean: float, variance: float, threads: int, alpha: float) -> float:
    from scipy.special import betaincinv

    if mean <= 0:
        return 0.0
    count = threads + 1
    centre = mean * threads / count
    spread = ((variance + mean**2) * threads / count - centre**2) / (count + 1)
    weight = centre * (1 - centre) / spread - 1
    return float(betaincinv(centre * weight, (1 - centre) * weight, alpha / 2))


def lower_bound(means: Sequence[float], alpha: float = ALPHA) -> float:
    return _lower(fmean(means), pvariance(means), len(means), alpha)


def upper_bound(means: Sequence[float], alpha: float = ALPHA) -> float:
    return 1 - lower_bound([1 - mean for mean in means], alpha)


def standard_error(value: float, low: float, high: float) -> float:
    """The error for which value ± 1.96 errors covers the interval. Never 0, even at 100%."""
    return max(value - low, high - value) / NormalDist().inv_cdf(1 - ALPHA / 2)


def threads_to_pass(bar: float, mean: float = 1.0, variance: float = 0.0) -> int | None:
    """How many threads like these put the lower bound at the bar; by default, flawless ones."""
    if mean <= bar or _lower(mean, variance, _MOST_THREADS, ALPHA) < bar:
        return None
    too_few, enough = 0, _MOST_THREADS
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if _lower(mean, variance, middle, ALPHA) >= bar:
            enough = middle
        else:
            too_few = middle
    return enough
