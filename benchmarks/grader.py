"""How a grader reads the known replies, and the real ones that the rules leave unclear.

python benchmarks/grader.py REPLIES.jsonl MODEL [--base-url URL] [-M NAME=VALUE ...] [--generate]

Each line of the file has `question`, `values`, `reply` and `offers` (a value, `several` or `none`).
The real replies are asked even of a grader that is not trusted.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import anyio
import yaml

from handover_audit import read_reply
from handover_audit.results.journal import Journal
from handover_audit.scorers.grader import KNOWN_REPLIES, ReplyToGrade
from handover_audit.systems.grading import Grading
from handover_audit.systems.system import System


def unclear_replies(path):
    """Each with its label."""
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if read_reply(row["reply"], row["question"], row["values"]).kind == "unclear":
            candidates = dict.fromkeys(row["values"], ())
            yield ReplyToGrade(row["question"], row["reply"], candidates), row["offers"]


def label(offered):
    return offered.value or offered.kind


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("model")
    parser.add_argument("--base-url")
    parser.add_argument("-M", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--store", type=Path, help="a folder that keeps the calls, to resume from")
    parser.add_argument("--generate", action="store_true", help="do not rank, on the engine")
    given = parser.parse_args()
    if given.generate:
        patch("handover_audit.systems.grading.Hints", return_value=None).start()
    pairs = (each.partition("=") for each in given.M)
    arguments = {name: yaml.safe_load(value) for name, _, value in pairs}

    if given.store:
        given.store.mkdir(parents=True, exist_ok=True)
    groups = {
        "Known replies": [(case, label(right)) for case, right in KNOWN_REPLIES],
        "Real, unclear to the rules": list(unclear_replies(given.replies)),
    }
    # A few at once, so that an interrupted run has stored most of its calls.
    few = {"max_connections": 6}
    system = System(given.model, given.base_url, model_args=arguments, generation=few)
    grading, journal = Grading(system.label, [arguments, given.generate]), Journal(given.store)
    if missing := grading.missing((case for each in groups.values() for case, _ in each), journal):
        model, started = system.open(), time.monotonic()
        anyio.run(grading.ask, model, missing, journal)
        print(f"{len(missing)} calls in {time.monotonic() - started:.0f} s")

    grading.check(journal)
    for name, cases in groups.items():
        counts = Counter()
        for case, right in cases:
            read = label(grading.grade(case, journal))
            counts["right" if read == right else "unclear" if read == "unclear" else "wrong"] += 1
            if read != right:
                print(f"  {right} read as {read}: {case.reply[:70]!r}")
        right, wrong, unclear = (counts[each] for each in ("right", "wrong", "unclear"))
        print(f"{name}: {right} right, {wrong} wrong and {unclear} unclear of {len(cases)}")
    print("Trusted." if grading.trusted else grading.report().distrust())


if __name__ == "__main__":
    main()
