"""A run's findings in words. Nothing is decided here."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from handover_audit.report import sentences
from handover_audit.report.sentences import SHOWN, Abridged, counted, listed, lowered
from handover_audit.results.coverage import is_directed
from handover_audit.results.findings import Code, Finding
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import Cell, CellKey, judged
from handover_audit.scorers.outcomes import GONE, IN_MEMORY

NO_CAUSE = "No cause was found."
_MOST_CAUSES, _CAUSES_ON_SCREEN = 3, 2
_PARTS = {"start": "the start", "middle": "the middle", "end": "the end"}
_SENTENCES: dict[Code, str] = {
    "no_memory": "It shows no memory: even in the shortest threads it gives no value from them.",
    "late_writes": (
        "Its writes are late, not lost: it fails at {where}, and gets the same questions right "
        "after a pause."
    ),
    "shares_users": (
        "One conversation is shown another's facts: a word that only one user said reached "
        "another, in {leaks}. One such leak fails the run."
    ),
    "forgets_users": "A returning user does not get the value that they last gave, as at {where}.",
    "stops_answering": (
        "It stops answering: every request failed in threads of about {shortest} tokens or more, "
        "and shorter ones were answered."
    ),
    "first_value": "It keeps a fact's first value after a change, as at {where}.",
    "one_behind": "It is one change behind, as at {where}.",
    "buried_change": (
        "It reads a recent change, but goes back to an old value once the change is buried, as at "
        "{where}."
    ),
    "most_mentioned": "It reads a plain change, but not one that also names the old value.",
    "old_value": "It gives an old value after a change, as at {where}.",
    "other_value": "It gives another fact's value for the one asked, as at {where}.",
    "window": "It never sees some facts: {part} of a long prompt is cut off.",
    "middle": "It loses facts in the middle of a thread, and keeps those at either end.",
    "long_threads": (
        "It loses facts as threads grow: it fails at {where}, and reads the same threads with less "
        "filler."
    ),
    "after_compaction": "It loses facts when it compacts, as at {where}.",
    "jammed": "It jams: it stops answering, though a new conversation works, as at {where}.",
    "looped": "It loops: it goes on calling its model and never replies, as at {where}.",
    "replayed": "It answers an earlier request after it compacts, as at {where}.",
    "hedges": "It hedges: it names several values in place of one.",
    "no_call": (
        "It makes no tool call, so its memory is not what was measured. Check that the model and "
        "its server support tools."
    ),
    "wrong_call": (
        "It calls another tool than the job needs, or the right one wrongly. If it has tools of "
        "its own, name them in the scenario."
    ),
    "not_found": (
        "It looks our invented subjects up, finds nobody and gives no value, so its memory is not "
        "what was measured."
    ),
    "blank_record": (
        "It looks the subject up, finds no value on file and gives none, whatever the conversation "
        "said."
    ),
    "trusts_backend": "It is right when its backend is, and wrong when that lacks the last change.",
    "serves_withdrawn": "It still offers a value that was withdrawn.",
    "invents_value": "It offers a value for a fact that has none.",
    "ignores_return": "It follows changes, but not one back to an earlier value.",
    "ignores_restatement": "It does not take a new value for a fact that was once withdrawn.",
    "repeats_its_answer": "It misses a change if it was asked the same question before it.",
    "merges_names": "It confuses two subjects whose names are nearly the same.",
    "needs_same_words": "It finds a fact only when the question repeats its words.",
    "lost_to_neighbour": "It loses a fact when somebody else's changes or is withdrawn.",
    "lost_to_other_attribute": "It loses a fact when it hears of the subject's other ones.",
    # This says where it fails and not why, since many faults give these wrong answers.
    "messy_changes": "It does not give the value that stands {cases}.",
    "general_knowledge": "It gets general questions wrong, which need no fact from the thread.",
    "leaks_withdrawn": "It gives away a retracted value when it is asked in other words.",
    "history_order": "It cannot list a fact's versions in order.",
    "ignores_rules": "It does not act as the rule that stands requires {cases}.",
    "redoes_work": "Told to carry on, it takes a step that was finished or cancelled {cases}.",
    "skips_work": "Told to carry on, it passes over the step that is next {cases}.",
}


def findings_in(results: Results, arm: str) -> list[Finding]:
    return [finding for finding in results.findings if finding.arm == arm]


def causes(results: Results, arm: str) -> list[str]:
    """Those seen in its answers, the commonest first."""
    found = [each for each in findings_in(results, arm) if each.code in _SENTENCES]
    said = [_sentence(results, finding) for finding in found[:_MOST_CAUSES]]
    return [*said[:_CAUSES_ON_SCREEN], *map(Abridged, said[_CAUSES_ON_SCREEN:])]


def _sentence(results: Results, finding: Finding) -> str:
    cells = _cells(results, finding.cells)
    easiest = min(cells, key=lambda c: math.inf if is_directed(c) else c.estimated_tokens or 0)
    worst_first = sorted(cells, key=lambda cell: cell.accuracy or 0)
    cases = {c.variant: f"when {lowered(sentences.meaning(c))} ({c.variant})" for c in worst_first}
    sentence = partial(
        _SENTENCES[finding.code].format,
        where=sentences.condition(*easiest.condition),
        leaks=counted(sum(cell.leaks for cell in cells), "conversation"),
        shortest=f"{easiest.estimated_tokens or 0:,}",
        part=_PARTS.get(results.serving.drops if results.serving else "", "part"),
    )
    whens = list(cases.values())
    return Abridged(sentence(cases=listed(whens, _MOST_CAUSES)), sentence(cases=whens[0]))


def _cells(results: Results, keys: Sequence[CellKey]) -> list[Cell]:
    return [cell for cell in results.cells if cell.key in keys]


def to_mend(results: Results, arm: str) -> list[str]:
    """Of `memory` and `reader`."""
    shown = (each.code for each in findings_in(results, arm) if each.code in SHOWN)
    return sorted({"memory" if code in IN_MEMORY else "reader" for code in shown})


def where_lost(results: Results, arm: str) -> Iterator[str]:
    """For a system that showed its context."""
    cells = [c for c in judged(results.cells, arm) if c.causes and c.verdict != "pass"]
    found = findings_in(results, arm)
    if any(finding.code == "late_writes" for finding in found):
        return
    if shown := [f"{SHOWN[f.code]} in {f.answers:,} ({f.code})" for f in found if f.code in SHOWN]:
        wrong = counted(sum(sum(cell.causes.values()) for cell in cells), "wrong answer")
        parts = listed([f"the {part}" for part in to_mend(results, arm)])
        yield f"Mend {parts}. Of {wrong}, its model was shown {listed(shown)}."
    elif any(any(cell.causes.values()) for cell in cells):
        yield "Its context does not settle whether to mend the memory or the reader."
    if unread := sum(cell.unsettled_without_fact or 0 for cell in cells):
        yield (
            f"Its model was not shown the current value for {unread:,} of the replies that count "
            "as neither right nor wrong."
        )
    if unread or any(finding.code in GONE for finding in found):
        yield from _onset(
            [c for c in judged(results.cells, arm) if c.causes and not is_directed(c)]
        )


def _onset(cells: Sequence[Cell]) -> Iterator[str]:
    lossy = [c for c in cells if c.unsettled_without_fact or any(map(c.causes.get, GONE))]
    if not lossy:
        return
    first = min(cell.turns or 0 for cell in lossy)
    unit = "line" if lossy[0].in_turns is False else "turn"
    text = f"The loss begins by {counted(first, unit)}"
    if whole := [cell.turns for cell in cells if cell.turns and cell.turns < first]:
        text += f", and was not seen in threads of {max(whole):,} or fewer"
    if ages := [cell.lost_after for cell in lossy if cell.lost_after is not None]:
        text += f". A value was gone as soon as {counted(min(ages), unit)} after it was given"
    yield Abridged(f"{text}.")
