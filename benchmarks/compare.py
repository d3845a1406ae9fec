"""How often `compare` reports a change between two runs of one simulated reader.

    python benchmarks/compare.py

The runs disagree on every probe, and a coin decides which is right: the most noise that a pair
can hold. Beside it: how often some cell's plain 95% interval excludes zero.
"""

import random

from handover_audit.results.compare import compare_records
from handover_audit.scorers.estimates import paired
from handover_audit.scorers.records import Record, grouped

REPEATS = 400
THREADS = 40
LEVELS = range(2, 12)
ARMS = ("none", "sheet")


def record(thread: int, level: int, arm: str, right: bool) -> Record:
    return Record(
        id=f"{level}.t{thread}.{arm}",
        thread=f"{level}.t{thread}",
        thread_index=thread,
        measurement="capacity",
        variant="lookalike",
        level=level,
        arm=arm,
        number=0,
        answer="lamp",
        estimated_tokens=50,
        status="scored",
        outcome="correct" if right else "misbound",
    )


def plain_alarm(first: list[Record], second: list[Record]) -> bool:
    olds, news = (grouped(side, lambda r: (r.level, r.arm)) for side in (first, second))
    differences = (paired(news[cell], olds[cell]) for cell in olds)
    return any((each.low or 0) > 0 or (each.high or 0) < 0 for each in differences)


def main() -> None:
    rng = random.Random(0)
    both = [
        [record(thread, level, arm, right) for right in (True, False)]
        for thread in range(THREADS)
        for level in LEVELS
        for arm in ARMS
    ]
    alarms = plain = 0
    for _ in range(REPEATS):
        first, second = map(list, zip(*(rng.sample(pair, 2) for pair in both), strict=True))
        alarms += any(change.direction for change in compare_records(first, second).changes)
        plain += plain_alarm(first, second)
    cells = len(LEVELS) * len(ARMS)
    print(f"{cells} cells, {THREADS} threads, {REPEATS} pairs of runs")
    print(f"compare: {alarms} false alarms. Plain 95% intervals: {plain}.")


if __name__ == "__main__":
    main()
