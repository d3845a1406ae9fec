"""How often the serving diagnosis takes a weak simulated reader for a cut.

Nothing is dropped in any run. `python benchmarks/serving_false_alarms.py [SEEDS]`
"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from serving_simulation import WEAKNESSES, Server, audit, weak

from handover_audit.results.serving.diagnosis import diagnose


def main(seeds: int) -> None:
    print("reader | runs | false alarms | from the levels alone | none | unknown | most requests")
    for name, recall in WEAKNESSES.items():
        verdicts, unnarrowed, most = Counter(), 0, 0
        cases = product(range(seeds), ("declines", "guesses", "confuses"), ("cut", None))
        for seed, failing, counts in cases:
            reader = weak(recall, f"{seed} {failing} {counts}", failing)
            audited = audit(Server(counts=counts, reader=reader))
            serving = audited.serving
            verdicts["alarm" if serving.silent else serving.drops] += 1
            unnarrowed += bool(diagnose(audited.grid).silent)
            most = max(most, len(audited.extra))
        figures = (verdicts["alarm"], unnarrowed, verdicts["none"], verdicts["unknown"], most)
        print(name, verdicts.total(), *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
