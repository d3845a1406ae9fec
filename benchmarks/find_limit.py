"""Coverage, cost and bracket width of --find-limit, on simulated readers with a known limit.

    python benchmarks/find_limit.py [--trials 200] [--seed 0] [--only capacity]

The search and its probes are the real ones. Only the driver is replaced, by one that draws each
outcome from the reader's curve and charges the generator's token count.
"""

import argparse
import random
from dataclasses import replace
from functools import cache
from statistics import fmean, median

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.results.journal import Journal
from handover_audit.runner.adaptive.search import Series, ladders_of, run_series
from handover_audit.runner.driver import Driver
from handover_audit.scorers.records import unanswered

BAR = 0.9
LIMITS = (3, 10, 30, 100, 300)
GRID_LEVELS, GRID_THREADS = [2**n for n in range(10)], 100


def square_law(limit):
    """Recall whose odds of failing grow with the square of the level, and is BAR at `limit`."""
    return lambda level: 1 / (1 + (1 - BAR) / BAR * (level / limit) ** 2)


def sharp_edge(limit):
    return lambda level: float(level <= limit)


def on_the_bar(level):
    return BAR if level <= 30 else BAR - 1e-9


class SimulatedDriver(Driver):
    """With `together`, a thread's probes are all right or all wrong."""

    def __init__(self, recall, seed, together=False):
        self.recall, self.together = recall, together
        super().__init__(Journal())
        self.calls = 0
        self._random, self._draws = random.Random(seed), {}

    def ask(self, work, probes, waiting, stage):
        self.calls += 1
        for probe in waiting:
            self.journal.add(unanswered(probe, **{"detail": None, **self.read(probe)}))

    def read(self, probe):
        key = probe.thread if self.together else probe.id
        right = self._draws.setdefault(key, self._random.random()) < self.recall(probe.level)
        return {"status": "scored", "outcome": "correct" if right else "misbound"}


class Bench:
    """One measurement without a sheet. Trials share its threads, and draw their own outcomes."""

    def __init__(self, measurement="capacity", **options):
        variant = next(iter(MEASUREMENTS[measurement].variants))
        given = {"only": measurement, "variants": variant, "arms": "none", **options}
        self.plan = make_plan(Options.parse(given))
        (self.ladder,) = ladders_of(self.plan)
        build = self.ladder.thread
        self.ladder.thread = cache(lambda *key: [replace(p, content=None) for p in build(*key)])

    def search(self, driver, budget=None, bar=BAR):
        return run_series(driver, self.plan, [Series(self.ladder, bar)], budget)

    def grid_tokens(self, threads=GRID_THREADS):
        """Unpadded, like the search's threads. A real update-depth grid costs more."""
        return sum(
            probe.tokens
            for level in GRID_LEVELS
            for number in range(threads)
            for probe in self.ladder.thread(level, number)
        )


def holds(found, limit):
    passed, failed = found.last_pass, found.first_fail
    return (passed is None or passed <= limit) and (failed is None or limit < failed)


def width(found):
    """Infinite if an end is missing."""
    both = found.last_pass and found.first_fail
    return found.first_fail / found.last_pass if both else float("inf")


def report(bench, trials, seed):
    grid = bench.grid_tokens()
    print(f"Grid: {grid:,} tokens. Trials per row: {trials}.\n")
    print(
        "| Probes of a thread | Limit | Holds the limit | Mean tokens | Share of the grid "
        "| Median bracket | Median width | Both ends found | Mean rounds |\n" + "|---" * 9 + "|"
    )
    for together in (False, True):
        for limit in LIMITS:
            drivers = [
                SimulatedDriver(square_law(limit), f"{seed} {together} {limit} {n}", together)
                for n in range(trials)
            ]
            found = []
            for driver in drivers:
                found += bench.search(driver).limits
                driver.journal = Journal()
            tokens = fmean(each.tokens for each in found)
            low = median(each.last_pass or 0 for each in found)
            high = median(each.first_fail or float("inf") for each in found)
            print(
                f"| {'as one' if together else 'independent'} | {limit} "
                f"| {fmean(holds(each, limit) for each in found):.1%} | {tokens:,.0f} "
                f"| {tokens / grid:.3f} | {low:g} to {high:g} | {median(map(width, found)):.2f} "
                f"| {fmean(width(each) < float('inf') for each in found):.1%} "
                f"| {fmean(driver.calls for driver in drivers):.0f} |",
                flush=True,
            )


def report_hard_cases(bench, trials, seed):
    edges = range(1, 500, 7)
    found = [bench.search(SimulatedDriver(sharp_edge(edge), 0)).limits[0] for edge in edges]
    print(
        f"\nSharp edges: {sum(map(holds, found, edges))} of {len(edges)} bracketed, median width "
        f"{median(map(width, found)):.2f}, widest {max(map(width, found)):.2f}."
    )
    # The worst case for the method: every level is as near the bar as can be.
    found = [
        bench.search(SimulatedDriver(on_the_bar, f"{seed} {n}", together=True)).limits[0]
        for n in range(trials)
    ]
    print(f"Recall on the bar: {fmean(holds(each, 30) for each in found):.1%} hold the limit.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="capacity", choices=["capacity", "update_depth"])
    arguments = parser.parse_args()
    bench = Bench(arguments.only, seed=arguments.seed)
    report(bench, arguments.trials, arguments.seed)
    report_hard_cases(bench, arguments.trials, arguments.seed)
