import math
import random

import pytest

from handover_audit.runner.adaptive.budget import Bid, granted
from handover_audit.scorers.sequential import Crossing


def test_a_level_passes_exactly_when_the_account_reaches_twenty():
    crossing = Crossing(levels=5, bar=0.9)
    needed = math.ceil(math.log(20) / math.log(1 + 0.5 * 0.1 / 0.9))
    crossing.bet(2, 0.5, [1] * (needed - 1), [1] * (needed - 1))
    assert crossing.undecided == range(5)
    crossing.bet(2, 0.5, [1], [1])
    assert crossing.undecided == range(3, 5)


def test_evidence_from_two_levels_adds_up_for_the_easier_claim():
    crossing = Crossing(levels=5, bar=0.9)
    crossing.bet(3, -0.5, [0], [0])
    crossing.bet(1, -0.5, [0], [0])
    assert crossing.undecided == range(3)


@pytest.mark.parametrize("stake", [0.9, -0.9])
def test_unanswered_probes_decide_nothing(stake):
    crossing = Crossing(levels=3, bar=0.9)
    crossing.bet(1, stake, worst=[0] * 500, best=[1] * 500)
    assert crossing.undecided == range(3)


def test_looking_after_every_thread_at_any_level_misleads_one_time_in_twenty_at_most():
    rng, trials, misled = random.Random(0), 300, 0
    for _ in range(trials):
        crossing = Crossing(levels=8, bar=0.9)  # Four pass and four fail, all by a hair.
        for _ in range(40):
            level = rng.choice(crossing.undecided)
            means = [float(rng.random() < 0.9) for _ in range(5)]
            crossing.bet(level, 0.6 if level >= 4 else -0.1, means, means)
            if not crossing.undecided.start <= 4 <= crossing.undecided.stop:
                misled += 1
                break
    assert 0 < misled <= 0.05 * trials + 2 * math.sqrt(0.05 * 0.95 * trials)


def test_a_search_stops_at_its_share_while_others_can_go_on():
    assert granted([Bid(400, [60, 60]), Bid(0, [60, 60])], left=600) == [1, 2]


def test_the_remainder_goes_to_the_poorest_and_is_not_overdrawn():
    assert granted([Bid(450, [90]), Bid(450, [80])], left=100) == [0, 1]
    assert granted([Bid(450, [190, 1]), Bid(450, [0, 180])], left=100) == [0, 0]
