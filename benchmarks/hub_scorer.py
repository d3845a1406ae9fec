"""How often eval.yaml's regular expression and the tasks' reader agree on real replies.

    python benchmarks/hub_scorer.py RUN_FOLDER ... REPLIES.jsonl ...

A folder is a run of the bench. A file is as for reply_rules.py, and its values replace the bench's.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from handover_audit import read_reply
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.hub.eval_yaml import reply_pattern, ways_of

LOCKERS = load_scenario("lockers")


def credited(pattern: str, reply: str, answer: str) -> bool:
    found = re.search(pattern, reply, re.IGNORECASE)
    return bool(found) and answer.lower() in map(str.lower, filter(None, found.groups()))


def judged(path: Path) -> Iterator[tuple[bool, bool]]:
    """Whether the reader credits each reply, and whether the pattern does."""
    file = path / "probes.jsonl" if path.is_dir() else path
    for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        if "values" in row:
            answer, reply = row.get("offers") or row["target"], row["reply"]
            ours = read_reply(reply, row["question"], row["values"]).value == answer
            yield ours, credited(reply_pattern(row["values"], ways_of(LOCKERS)), reply, answer)
        elif row["outcome"]:
            pattern = reply_pattern(LOCKERS.aliases, ways_of(LOCKERS))
            yield row["outcome"] == "correct", credited(pattern, row["raw_reply"], row["answer"])


for name in sys.argv[1:]:
    counts = Counter(judged(Path(name)))
    same = counts[True, True] + counts[False, False]
    print(
        f"{name}: {same:,} of {counts.total():,} agree ({same / counts.total():.1%}). Only the "
        f"reader credits {counts[True, False]:,}, and only the pattern {counts[False, True]:,}."
    )
