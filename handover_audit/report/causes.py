"""Why a system fails, in words: from what its wrong answers were, and where they fall."""

from collections import Counter
from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.datasets_gen.measurements.editing import Editing
from handover_audit.datasets_gen.measurements.revision import BURIED, Revision
from handover_audit.datasets_gen.measurements.transcripts import OwnTranscripts
from handover_audit.datasets_gen.measurements.update_depth import BURIED_UNDER
from handover_audit.report import sentences
from handover_audit.report.findings import judged
from handover_audit.report.sentences import SHOWN, WRONG_ANSWERS, counted, listed, lowered
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell
from handover_audit.scorers.outcomes import IN_MEMORY, Cause

_MOST_CAUSES = 3
_NEARLY_ALL = 0.8
_FAR_BACK = {("update_depth", "buried"), ("delay", "updated")} | {
    (Revision.name, variant) for variant in Revision.variants if variant.startswith(BURIED)
}
_NO_MEMORY = "It shows no memory: even in the shortest threads it gives no value from them."
_WRONG_CALL = (
    "It calls another tool than the job needs, or the right one wrongly. If it has tools of its "
    "own, name them in the scenario."
)
_NO_CALL = (
    "It makes no tool call, so its memory is not what was measured. Check that the model and its "
    "server support tools."
)
_NOT_RECALL = {
    "unrelated": "It gets general questions wrong, which need no fact from the thread.",
    "forget": "It still offers a value for a fact that was retracted.",
    "leak": "It gives away a retracted value when it is asked in other words.",
    "history": "It cannot list a fact's versions in order.",
}
"""Editing's variants that ask for no current value, so that a wrong answer is no lost fact."""
_MINOR = 0.2
_PARTS = {"start": "the start", "middle": "the middle", "end": "the end"}


def causes(results: Results, arm: str) -> list[str]:
    """One sentence for each kind of wrong answer that fails the run, the commonest first."""
    cells = [c for c in judged(results.cells, arm) if c.verdict and c.variant not in POLICIES]
    kinds = Counter(_kind(cell) for cell in results.failing_in(arm) if cell in cells)
    found = []
    for kind, _ in kinds.most_common():
        failed = [cell for cell in cells if cell.verdict == "fail" and _kind(cell) == kind]
        # A cell that is merely undecided does not show that anything is read well.
        held = [c for c in cells if c.verdict != "fail" and (c.accuracy or 0) >= _NEARLY_ALL]
        if kind in _NOT_RECALL:
            found.append(_NOT_RECALL[kind])
        elif kind == "messy":
            found.append(_messy(failed, held))
        elif kind == "blend":
            found.append("It hedges: it names several values in place of one.")
        elif kind == "wrong_call":
            found.append(_WRONG_CALL)
        elif kind == "no_call" and not held:
            found.append(_NO_CALL)
        elif kind == "stale":
            found.append(_stale(failed, held))
        elif kind != "misbound" and len(failed) > 1 and all(map(_at_the_floor, cells)):
            found.append(_NO_MEMORY)
        else:
            found.append(_lost(results, kind, failed, held))
    return list(dict.fromkeys(found))[:_MOST_CAUSES]


def _cause_counts(results: Results, arm: str) -> Counter[Cause]:
    return sum((Counter(cell.causes) for cell in judged(results.cells, arm)), Counter[Cause]())


def to_mend(results: Results, arm: str) -> list[str]:
    """Each of `memory` and `reader` that has more than a minor share of the wrong answers."""
    counts = _cause_counts(results, arm)
    memory = sum(counts[cause] for cause in IN_MEMORY)
    shares = {"memory": memory, "reader": counts.total() - memory - counts["unknown"]}
    if sum(shares.values()) <= counts["unknown"]:
        return []
    return [part for part, share in shares.items() if share >= _MINOR * counts.total()]


def where_lost(results: Results, arm: str) -> list[str]:
    """Whether to mend the memory or the reader, for a system that showed its context."""
    cells = [cell for cell in judged(results.cells, arm) if cell.causes]
    counts = _cause_counts(results, arm)
    unread = sum(cell.unsettled_without_fact or 0 for cell in cells)
    missing = [
        f"Its model was not shown the current value for {unread:,} of the replies that count as "
        "neither right nor wrong."
    ] * bool(unread)
    if not (total := counts.total()):
        return [*missing, *_onset(cells)]
    if mend := to_mend(results, arm):
        advice = f"Mend {listed([f'the {part}' for part in mend])}."
    else:
        advice = "Its context does not settle whether to mend the memory or the reader."
    known = [(cause, n) for cause, n in counts.most_common() if cause in SHOWN]
    parts = [f"{SHOWN[cause]} in {n:,} ({cause})" for cause, n in known]
    wrong = counted(total, "wrong answer")
    found = [f"{advice} Of {wrong}, its model was shown {listed(parts)}." if parts else advice]
    if unknown := counts["unknown"]:
        found.append(f"In {unknown:,} of {total:,} the text cannot settle the cause.")
    return [*found, *missing, *_onset(cells)]


def _onset(cells: Sequence[Cell]) -> Iterator[str]:
    lossy = [c for c in cells if c.unsettled_without_fact or any(map(c.causes.get, IN_MEMORY))]
    if lossy:
        first = min(cell.turns or 0 for cell in lossy)
        text = f"The loss begins by {counted(first, 'turn')}"
        if whole := [cell.turns for cell in cells if cell.turns and cell.turns < first]:
            text += f", and was not seen in threads of {max(whole):,} or fewer"
        if ages := [cell.lost_after for cell in lossy if cell.lost_after is not None]:
            text += f". A value was gone as soon as {counted(min(ages), 'turn')} after it was given"
        yield f"{text}."


def _is_far_back(cell: Cell) -> bool:
    return cell.condition[:2] in _FAR_BACK and cell.level > 0


def _at_the_floor(cell: Cell) -> bool:
    return cell.verdict == "fail" and (cell.accuracy or 0) <= 1 - _NEARLY_ALL


def _kind(cell: Cell) -> str:
    """The commonest wrong answer. Where changes are messy, the kind of change says more."""
    kind = max(WRONG_ANSWERS, key=lambda outcome: cell.outcomes.get(outcome, 0))
    about_calls = kind in ("no_call", "wrong_call")
    if cell.measurement == Editing.name and cell.variant in _NOT_RECALL and not about_calls:
        return cell.variant
    messy = cell.variant in MEASUREMENTS[cell.measurement].wording
    return "messy" if messy and kind != "blend" and not about_calls else kind


def _reads_plain_changes(held: Sequence[Cell]) -> bool:
    return any(c.condition[:2] == ("update_depth", "plain") and c.level for c in held)


def _messy(failed: Sequence[Cell], held: Sequence[Cell]) -> str:
    """It says where the system fails and not why, since many faults give these wrong answers."""
    worst_first = sorted(failed, key=lambda cell: cell.accuracy or 0)
    meanings = {c.variant: MEASUREMENTS[c.measurement].variants[c.variant] for c in worst_first}
    cases = [f"when {lowered(text)} ({name})" for name, text in meanings.items()]
    wrong = sum(cell.outcomes.get(kind, 0) for cell in failed for kind in WRONG_ANSWERS)
    declined = sum(cell.outcomes.get("no_answer", 0) for cell in failed)
    start = "It reads a plain change, but" if _reads_plain_changes(held) else "It"
    if len(cases) > _MOST_CAUSES:
        cases[2:] = [f"in {len(cases) - 2} more variants"]
    if declined >= _NEARLY_ALL * wrong:
        return f"{start} gives no value, though one stands, {listed(cases)}."
    return f"{start} loses track of which value stands {listed(cases)}."


def _easiest(cells: Sequence[Cell]) -> str:
    cell = min(cells, key=lambda cell: cell.estimated_tokens or 0)
    return sentences.condition(*cell.condition)


def _stale(failed: Sequence[Cell], held: Sequence[Cell]) -> str:
    reads_recent = _reads_plain_changes(held)
    if all(map(_is_far_back, failed)):
        start = "It reads a recent change, but" if reads_recent else "It"
        where = _easiest(failed)
        return f"{start} goes back to an old value once the change is buried, as at {where}."
    if reads_recent and all(cell.variant == "explicit" for cell in failed):
        return "It takes a value that is mentioned more often, or last, for the current one."
    deep = [cell for cell in failed if cell.measurement == "update_depth" and cell.level > 1]
    stale = sum(cell.outcomes["stale"] for cell in deep)
    first = sum(cell.stale_by_versions_back.get(cell.level, 0) for cell in deep)
    previous = sum(cell.stale_by_versions_back.get(1, 0) for cell in deep)
    if stale and first >= _NEARLY_ALL * stale:
        return f"It keeps a fact's first value after a change, as at {_easiest(failed)}."
    if stale and previous >= _NEARLY_ALL * stale:
        return f"It is one change behind, as at {_easiest(failed)}."
    return f"It gives an old value after a change, as at {_easiest(failed)}."


def _lost(results: Results, kind: str, failed: Sequence[Cell], held: Sequence[Cell]) -> str:
    """A fact that did not get through may be declined, guessed, or taken from a neighbour."""
    if (serving := results.serving) and serving.silent and kind != "misbound":
        part = _PARTS.get(serving.drops, "part")
        return f"It never sees some facts: {part} of a long prompt is cut off."
    if _only_the_middle(failed, held):
        return "It loses facts in the middle of a thread, and keeps those at either end."
    if kind == "misbound":
        return f"It mixes up look-alike facts, and gives another's value, as at {_easiest(failed)}."
    gives = (
        "makes no call"
        if kind == "no_call"
        else "guesses"
        if kind == "intrusion"
        else "gives no value"
    )
    shortest = min(cell.estimated_tokens or 0 for cell in failed)
    return f"It loses facts from threads of about {shortest:,} tokens or more, and {gives}."


def _only_the_middle(failed: Sequence[Cell], held: Sequence[Cell]) -> bool:
    places = {cell.level for cell in held if cell.measurement == "position"}
    if any(cell.measurement == "position" for cell in failed):
        return {0, 100} <= places
    return any(
        {("eviction", side, cell.level) for side in ("start", "end")} <= {c.condition for c in held}
        for cell in failed
        if cell.variant == "middle"
    )


def reach(results: Results, arm: str) -> str:
    """How far back a change was tested. Unchanged facts say nothing of that."""
    cells = [cell for cell in judged(results.cells, arm) if cell.accuracy is not None]
    if own := [cell.level for cell in cells if cell.measurement == OwnTranscripts.name]:
        most = counted(max(own), "token")
        filler = f"under up to {most} of filler" if max(own) else "as they stand"
        return f"That is on your own conversations, {filler}, and holds for others like them."
    longest = max((cell.estimated_tokens or 0 for cell in cells), default=0)
    far = [cell for cell in cells if _is_far_back(cell)]
    if not far:
        return "No changed fact was tested after a gap, so a buried change may still be missed."
    furthest = max(far, key=lambda cell: cell.estimated_tokens or 0)
    back = (
        counted(furthest.level, "token")
        if furthest.variant == "updated"
        else f"{BURIED_UNDER} messages"
    )
    if longest > 1.5 * (furthest.estimated_tokens or 0):
        return f"A change was tested only {back} back, though threads ran to {longest:,} tokens."
    return f"A change was tested up to {back} back."
