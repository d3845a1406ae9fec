"""How often `standard` passes or fails a model of known recall, and at what cost.

    python benchmarks/verdicts.py [--runs 1000] [--seed 0]

The cells, their token counts, the rounds and the stopping rule are the real ones. Each thread's one
answer is drawn at the cell's true recall.
"""

import argparse
from collections import Counter
from functools import cache
from itertools import count
from statistics import fmean

import numpy as np
from scipy.stats import binom

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.runner.adaptive.deciding import is_open, round_ends, with_rounds
from handover_audit.scorers.estimates import ThreadMean, fails_among
from handover_audit.scorers.intervals import lower_bound, misses_allowed

BAR = 0.9
STANDARD = make_plan(Options(preset="standard", arms=("none",)))
TOKENS = Counter()
for _probe in make_plan(Options(preset="standard", arms=("none",), threads=1)).probes():
    TOKENS[_probe.condition] += _probe.tokens
CELLS = len(TOKENS)
FIXED = [STANDARD.designs[0].threads]
_ROUNDS = with_rounds(STANDARD, BAR)
UNTIL_DECIDED = list(round_ends(_ROUNDS.designs[0].threads, _ROUNDS.most_threads))
MODELS = {
    "97% everywhere": [0.97] * CELLS,
    "95% everywhere": [0.95] * CELLS,
    "At the bar everywhere": [BAR] * CELLS,
    "One cell just under the bar, the rest flawless": [BAR - 1e-6] + [1] * (CELLS - 1),
    "One cell at 80%, the rest at 97%": [0.8] + [0.97] * (CELLS - 1),
}


@cache
def standing(threads, misses, anytime):
    marks = [1.0] * (threads - misses) + [0.0] * misses
    means = [ThreadMean(mark, mark, mark) for mark in marks]
    if anytime and is_open(means, BAR, CELLS):
        return "inconclusive"
    if lower_bound(marks, anytime=anytime) >= BAR:
        return "pass"
    return "fail" if fails_among(means, BAR, CELLS, anytime) else "inconclusive"


def run(recalls, ends, rng):
    """The verdict on the whole run, and its tokens."""
    verdicts, tokens = set(), 0
    for recall, size in zip(recalls, TOKENS.values(), strict=True):
        misses = np.cumsum(rng.binomial(np.diff([0, *ends]), 1 - recall))
        for threads, missed in zip(ends, misses, strict=True):
            if (verdict := standing(threads, int(missed), len(ends) > 1)) != "inconclusive":
                break
        verdicts.add(verdict)
        tokens += threads * size
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "open", tokens


def simulate(recalls, ends, runs, seed=0):
    """The shares of runs that pass and that fail, and their mean tokens."""
    rng = np.random.default_rng(seed)
    verdicts, tokens = zip(*(run(recalls, ends, rng) for _ in range(runs)), strict=True)
    return verdicts.count("pass") / runs, verdicts.count("fail") / runs, fmean(tokens)


def smallest_grid(recall, power):
    """The fewest threads at which a fixed grid passes this model so often."""
    return next(
        n for n in count(36) if binom.cdf(misses_allowed(BAR, n), n, 1 - recall) ** CELLS >= power
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print(f"{CELLS} cells, {TOKENS.total():,} tokens a thread, {given.runs:,} runs a row.\n")
    print("| True recall | Sampling | Passes | Fails | Million tokens |\n" + "|---" * 5 + "|")
    for name, recalls in MODELS.items():
        for method, ends in ((f"{FIXED[0]} threads", FIXED), ("Until decided", UNTIL_DECIDED)):
            passes, fails, tokens = simulate(recalls, ends, given.runs, given.seed)
            print(f"| {name} | {method} | {passes:.1%} | {fails:.1%} | {tokens / 1e6:.1f} |")
    *_, tokens = simulate(MODELS["97% everywhere"], UNTIL_DECIDED, given.runs, given.seed)
    threads = smallest_grid(0.97, 0.9)
    ratio = tokens / (threads * TOKENS.total())
    print(f"\nA grid passes 97% in nine runs of ten from {threads} threads. Ratio: {ratio:.2f}.")


if __name__ == "__main__":
    main()
