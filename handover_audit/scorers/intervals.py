"""95% intervals over threads, by Gaffke's bound.

Each thread gives one mean in [0, 1], however its probes are correlated. One pseudo-thread is added
at the worst value, and the bound is a quantile of the Dirichlet-weighted mean, taken from the Beta
distribution with the same two moments. On all-or-nothing threads this is Clopper-Pearson.

Where a cell is sampled until decided, the bound must hold at every look (`anytime`). Several fixed
stakes are then bet on each thread's mean being above a value. If the true mean is no higher, their
average account cannot gain, so it ever grows 2 / alpha times with a probability of at most
alpha / 2 (Ville's inequality). The bound is the highest value that is ruled out.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean, pvariance

ALPHA = 0.05
_STAKES = (0.95, 0.8, 0.65, 0.45, 0.25, 0.1, 0.04)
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


def _anytime_lower(means: Mapping[float, int], alpha: float) -> float:
    from scipy.optimize import brentq

    def surplus(value: float) -> float:
        accounts = [
            sum(count * math.log1p(stake * (mean / value - 1)) for mean, count in means.items())
            for stake in _STAKES
        ]
        most = max(accounts)
        return most + math.log(fmean(math.exp(each - most) for each in accounts) * alpha / 2)

    return 0.0 if surplus(1e-9) <= 0 else float(brentq(surplus, 1e-9, 1))


def lower_bound(means: Sequence[float], alpha: float = ALPHA, anytime: bool = False) -> float:
    if anytime:
        return _anytime_lower(Counter(means), alpha)
    return _lower(fmean(means), pvariance(means), len(means), alpha)


def upper_bound(means: Sequence[float], alpha: float = ALPHA, anytime: bool = False) -> float:
    return 1 - lower_bound([1 - mean for mean in means], alpha, anytime)


def interval(mean: float, variance: float, threads: int) -> tuple[float, float]:
    """For threads in strata, whose `variance` is taken around each stratum's own mean."""
    return _lower(mean, variance, threads, ALPHA), 1 - _lower(1 - mean, variance, threads, ALPHA)


def standard_error(value: float, low: float, high: float) -> float:
    """The error for which value ± 1.96 errors covers the interval. Never 0, even at 100%."""
    return max(value - low, high - value) / NormalDist().inv_cdf(1 - ALPHA / 2)


def threads_to_pass(bar: float, mean: float = 1.0, variance: float = 0.0) -> int | None:
    """How many threads like these put the lower bound at the bar; by default, flawless ones."""

    def passes(threads: int) -> bool:
        return _lower(mean, variance, threads, ALPHA) >= bar

    if mean <= bar or not passes(_MOST_THREADS):
        return None
    return bisect_left(range(_MOST_THREADS), True, lo=1, key=passes)


def misses_allowed(bar: float, threads: int, anytime: bool = False) -> int:
    """The most all-or-nothing threads that a cell can get wrong and pass; -1 if it cannot pass."""

    def fails_to_pass(misses: int) -> bool:
        mean = 1 - misses / threads
        if anytime:
            return _anytime_lower({1.0: threads - misses, 0.0: misses}, ALPHA) < bar
        return _lower(mean, mean * (1 - mean), threads, ALPHA) < bar

    return bisect_left(range(threads + 1), True, key=fails_to_pass) - 1


def recall_to_pass(bar: float, cells: Mapping[int, int], anytime: bool = False) -> float | None:
    """The true recall that passes every cell in nine runs of ten, given the cells of each size.

    A thread counts as one trial, so with several questions a thread a little less may do.
    """
    from scipy.optimize import brentq
    from scipy.special import bdtr

    allowed = {threads: misses_allowed(bar, threads, anytime) for threads in cells}
    if min(allowed.values()) < 0:
        return None

    def chance(recall: float) -> float:
        return math.prod(float(bdtr(allowed[n], n, 1 - recall)) ** cells[n] for n in cells)

    return float(brentq(lambda recall: chance(recall) - 0.9, 0, 1))
