"""How many replies the rules settle rightly, settle wrongly and call unclear.

python benchmarks/reply_rules.py [REPLIES.jsonl]

Each line of the file holds `question`, `values`, `reply`, and `offers`: a value, "several" or
"none". It is also counted in two seeded halves, so that one can be held back from new rules.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from scorers.wordings import judged, labelled, verdict, wordings  # noqa: E402

from handover_audit import read_reply  # noqa: E402

VERDICTS = ("right", "unclear", "wrong")


def show(name, verdicts):
    counts = Counter(verdicts)
    shares = (f"{counts[v]} {v} ({counts[v] / counts.total():.1%})" for v in VERDICTS)
    print(f"{name}, {counts.total()} replies: {', '.join(shares)}")


def read(rows):
    for row in rows:
        offered = read_reply(row["reply"], row["question"], row["values"])
        yield judged(offered, labelled(row["offers"]))


def main():
    for path in map(Path, sys.argv[1:]):
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        random.Random(0).shuffle(rows)
        show(f"{path.name}, first half", read(rows[: len(rows) // 2]))
        show(f"{path.name}, second half", read(rows[len(rows) // 2 :]))
        show(path.name, read(rows))
    long = TESTS / "cases" / "long-replies.json"
    show(long.name, read(json.loads(long.read_text(encoding="utf-8"))))
    unseen = Path(__file__).with_name("unseen_wordings.txt")
    show(unseen.name, (verdict(label, wording) for label, wording, _ in wordings(unseen)))


if __name__ == "__main__":
    main()
