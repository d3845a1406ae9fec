"""A confidence sequence for the level at which recall crosses the bar, by betting.

Assume one crossing: recall reaches the bar at every level up to some point, and at none above.
Each place where the crossing could be has an account that starts at 1. Before a thread is read, a
stake is put on its mean being over (or under) the bar, in the accounts of the places that say
otherwise. The true place's account cannot gain on average, so by Ville's inequality it ever
reaches 1 / ALPHA with a probability of at most ALPHA, however levels, stakes and the time to stop
are chosen. Only that one account can mislead, so visiting more levels needs no correction.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from handover_audit.scorers.intervals import ALPHA

Floats = NDArray[np.float64]
_ENOUGH = math.log(1 / ALPHA)


def log_gain(stake: Floats | float, mean: Floats, bar: float) -> Floats:
    """`stake` is the share of the account at risk: positive on a pass, negative on a failure."""
    most_lost = np.where(np.asarray(stake) > 0, bar, 1 - bar)
    gain: Floats = np.log1p(stake * (mean - bar) / most_lost)
    return gain


class Crossing:
    """Levels are numbered from 0 upwards. Place `n` says that the lowest `n` of them pass."""

    def __init__(self, levels: int, bar: float) -> None:
        self._bar = bar
        self._log_accounts = np.zeros(levels + 1)
        self._standing = np.ones(levels + 1, dtype=bool)

    @property
    def undecided(self) -> range:
        """The levels below these pass, and those above fail."""
        places = np.flatnonzero(self._standing)
        return range(places[0], places[-1])

    def bet(self, level: int, stake: float, worst: Sequence[float], best: Sequence[float]) -> None:
        """Settle a stake, chosen before these threads were read, on an undecided level.

        `worst` and `best` are the threads' means with unanswered probes counted wrong and right.
        The stake is settled on whichever pays less, so such probes cannot decide a level.
        """
        assert level in self.undecided and abs(stake) < 1
        running = np.cumsum(log_gain(stake, np.array(worst if stake > 0 else best), self._bar))
        doubted = slice(None, level + 1) if stake > 0 else slice(level + 1, None)
        self._standing[doubted] &= self._log_accounts[doubted] + running.max() < _ENOUGH
        self._log_accounts[doubted] += running[-1]

    def shortfall(self, passing: bool) -> Floats:
        """For each level, the log gain still needed to decide that it passes, or that it fails."""
        each = np.where(self._standing, _ENOUGH - self._log_accounts, 0)
        if passing:
            return np.maximum.accumulate(each)[:-1]
        return np.maximum.accumulate(each[::-1])[::-1][1:]
