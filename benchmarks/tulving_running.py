"""How running chats differ from fresh trials, paired on the lists that two runs share.

python benchmarks/tulving_running.py FRESH_RUN RUNNING_RUN
"""

import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from handover_audit.results.journal import Journal
from handover_audit.scorers.intervals import lower_bound, upper_bound
from handover_audit.scorers.tulving.records import TrialRecord

FIGURES = {
    "Recall to a first associate": lambda r: r.cell < 2,
    "Recall to a first rhyme": lambda r: r.cell < 2,
    "Recall to either cue": lambda r: r.cell < 3,
    "Replies that echo the cue": lambda r: r.outcomes.count("cue_echo") / 2,
}
ORDERS = {"Recall to a first associate": "AR", "Recall to a first rhyme": "RA"}


def studied(folder):
    records = Journal(Path(folder)).all(TrialRecord)
    return {(r.thread, r.level, r.target): r for r in records if r.studied}


fresh, running = map(studied, sys.argv[1:])
pairs = [(fresh[key], running[key]) for key in fresh if key in running]
for name, figure in FIGURES.items():
    least, most, scored = defaultdict(list), defaultdict(list), []
    for pair in pairs:
        if pair[0].order != ORDERS.get(name, pair[0].order):
            continue
        # An unscored trial may have gone either way.
        before, after = ((0, 1) if r.cell is None else (figure(r),) * 2 for r in pair)
        least[pair[0].thread].append((after[0] - before[1] + 1) / 2)
        most[pair[0].thread].append((after[1] - before[0] + 1) / 2)
        if all(r.cell is not None for r in pair):
            scored.append((before[0], after[0]))
    low = 2 * lower_bound(list(map(fmean, least.values()))) - 1
    high = 2 * upper_bound(list(map(fmean, most.values()))) - 1
    before, after = map(fmean, zip(*scored, strict=True))
    print(
        f"{name}: fresh {before:.2f}, running {after:.2f}, change {after - before:.2f} "
        f"[{low:.2f}, {high:.2f}]; {len(scored)} targets in {len(least)} lists"
    )
