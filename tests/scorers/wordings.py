"""Read a wording with each of three values in every place."""

from itertools import permutations

from handover_audit.scorers.replies import Offered, ReplyReader

READER = ReplyReader(dict.fromkeys(["lamp", "kettle", "drum", "violin", "rope", "clock"], ()))
KINDS = {"X": "one", "blend": "several", "no_answer": "none"}


def wordings(path):
    """Each wording's label, its text, and whether a "? " before it lets it be unclear."""
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.strip("[]") in KINDS:
            label = line[1:-1]
        elif not line.startswith("# "):
            yield label, line.removeprefix("? ").replace("\\n", "\n"), line.startswith("? ")


def verdict(label, wording):
    """Whether it is read "right", "unclear" or "wrong", at its worst."""
    found = set()
    for x, y, z in permutations(["lamp", "kettle", "drum"]):
        reply = wording.replace("<X>", x).replace("<Y>", y).replace("<Z>", z)
        others = ["Meera", "Omar", "Lena", "Tom"]
        offered = READER.read(reply, "What does Ravi's locker hold?", "Ravi", others).offered
        found.add(judged(offered, Offered(KINDS[label], x if label == "X" else None)))
    return max(found)


def judged(offered, expected):
    return "right" if offered == expected else "unclear" if offered.kind == "unclear" else "wrong"


def labelled(offers):
    return Offered(offers) if offers in ("several", "none") else Offered("one", offers)
