"""How the reply rules read hard wordings that they were not fitted to.

python benchmarks/reply_rules.py
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from scorers.wordings import readings, wordings


def main():
    counts = Counter()
    for offered, wording in wordings(Path(__file__).with_name("unseen_wordings.txt")):
        wrong = [scored for scored, expected in readings(offered, wording) if scored != expected]
        read_as = "as labelled"
        if wrong:
            read_as = "as one value" if wrong[0].value else f"as {wrong[0].outcome}"
            print(f"{offered} {read_as}: {wording!r}")
        counts[offered, read_as] += 1
    print()
    for (offered, read_as), count in sorted(counts.items()):
        print(f"{offered} {read_as}: {count}")


if __name__ == "__main__":
    main()
