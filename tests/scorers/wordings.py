"""Score a wording with the right, the stale and another fact's value in every place."""

from itertools import permutations

from handover_audit.scorers.replies import score_reply
from handover_audit.words import Vocabulary

OUTCOME_OF = {"lamp": "correct", "kettle": "stale", "drum": "misbound"}
IN_THREAD = ["drum", "violin", "rope", "clock"]
VOCABULARY = Vocabulary(dict.fromkeys([*OUTCOME_OF, *IN_THREAD], ()))


def wordings(path):
    for line in path.read_text(encoding="utf-8").splitlines():
        if line in ("[X]", "[blend]", "[no_answer]"):
            offered = line[1:-1]
        elif not line.startswith("# "):
            yield offered, line.replace("\\n", "\n")


def readings(offered, wording):
    """How it was scored and how it should be, for each placing of the values."""
    for x, y, z in permutations(OUTCOME_OF):
        scored = score_reply(
            wording.replace("<X>", x).replace("<Y>", y).replace("<Z>", z),
            answer="lamp",
            stale=["kettle"],
            in_thread=IN_THREAD,
            vocabulary=VOCABULARY,
            question="What does Ravi's locker hold?",
            subject="Ravi",
            others=["Meera", "Omar", "Lena", "Tom"],
        )
        yield scored, (OUTCOME_OF[x], x) if offered == "X" else (offered, None)
