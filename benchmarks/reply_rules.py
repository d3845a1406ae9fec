"""How many replies the rules settle rightly, settle wrongly and call unclear.

python benchmarks/reply_rules.py [REPLIES.jsonl ...]

Each line of a file holds `question`, `values`, `reply`, and `offers` or `target`: a value,
"several" or "none".
"""

import json
import sys
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from scorers.wordings import judged, labelled, verdict, wordings  # noqa: E402

from handover_audit import read_reply  # noqa: E402
from handover_audit.scorers.replies import ReplyReader  # noqa: E402

VERDICTS = ("right", "unclear", "wrong")


def show(name, verdicts):
    counts = Counter(verdicts)
    shares = (f"{counts[v]} {v} ({counts[v] / counts.total():.1%})" for v in VERDICTS)
    print(f"{name}, {counts.total()} replies: {', '.join(shares)}")


def read(rows):
    for row in rows:
        offered = read_reply(row["reply"], row["question"], row["values"])
        yield judged(offered, labelled(row.get("offers") or row["target"]))


def names_one_value(row):
    return len(set(ReplyReader(dict.fromkeys(row["values"], ())).named(row["reply"]))) == 1


def main():
    for path in map(Path, sys.argv[1:]):
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        show(path, read(rows))
        show("  of which name one value", read(filter(names_one_value, rows)))
    for path in (
        TESTS / "cases" / "reply_wordings.txt",
        Path(__file__).with_name("unseen_wordings.txt"),
    ):
        show(path.name, (verdict(label, wording) for label, wording, _ in wordings(path)))


if __name__ == "__main__":
    main()
