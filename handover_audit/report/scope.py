"""What a verdict covers, and what it does not, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from handover_audit.datasets_gen.measurements.base import Risk
from handover_audit.datasets_gen.measurements.compaction import Compaction
from handover_audit.datasets_gen.measurements.transcripts import OwnTranscripts
from handover_audit.datasets_gen.measurements.update_depth import BURIED_UNDER
from handover_audit.report.sentences import Abridged, amount, counted, in_its_layout, listed, money
from handover_audit.results.coverage import risks_of
from handover_audit.results.schema import Results
from handover_audit.scorers.cells import judged

_GAPS_NAMED = 3


class _Gap(NamedTuple):
    name: str
    measurement: str = ""
    """One that tests it."""


_GAPS: dict[Risk, _Gap] = {
    "turns": _Gap("history across turns"),
    "look_alikes": _Gap("a crowd of look-alikes", "capacity"),
    "position": _Gap("facts in the middle", "position"),
    "length": _Gap("long threads", "eviction"),
    "updates": _Gap("changed facts", "update_depth"),
    "distance": _Gap("a change far back", "delay"),
    "retraction": _Gap("withdrawn facts", "commonplace"),
    "invention": _Gap("facts never stated", "commonplace"),
    "returning_value": _Gap("a value that comes back", "commonplace"),
    "near_names": _Gap("near-identical names", "commonplace"),
    "rewording": _Gap("reworded questions", "commonplace"),
    "neighbours": _Gap("other people's changes", "commonplace"),
    "attributes": _Gap("several facts about one subject", "commonplace"),
    "compaction": _Gap("compaction", "compaction"),
    "rules": _Gap("standing rules", "rules"),
    "progress": _Gap("finished work", "progress"),
    "returning_users": _Gap("returning users", "users"),
    "other_users": _Gap("other users' facts", "users"),
}


def gaps(results: Results, in_full: bool = False) -> Iterator[str]:
    """`in_full` names them all on the terminal too."""
    if names := [_GAPS[risk].name for risk in results.untested]:
        said = f"Not tested: {listed(names, len(names))}."
        yield said if in_full else Abridged(said, f"Not tested: {listed(names, _GAPS_NAMED)}.")
    if "turns" in results.untested and any(cell.in_turns is False for cell in results.cells):
        yield Abridged(
            "Each thread came as one message, so there was nothing to carry from turn to turn."
        )
    if "compaction" in results.untested and not _is_overstated(results):
        unseen = "The agent was not seen to drop or rewrite its history after a change."
        beyond = "If it does so in longer conversations, this run says nothing of that."
        yield Abridged(f"{unseen} {beyond}", unseen)


def of_the_agent(results: Results) -> Iterator[str]:
    """Its threshold, what it could not be put to, and what the run took."""
    if tokens := results.compaction_threshold:
        rounded = round(tokens, 2 - len(str(tokens)))
        yield Abridged(f"It compacts its history at about {rounded:,} tokens.")
    if tokens and _is_overstated(results):
        yield Abridged(
            "That was reached by overstating usage, so its summariser saw little text. Only "
            "--fill tokens tests it on a full history.",
            "Compaction was reached by overstating usage, so its summariser saw little text.",
        )
    if any(finding.code == "late_memories" for finding in results.findings):
        yield (
            "What it keeps of a user is late, not lost: it is missing if they come back at once, "
            "and there after a wait. That does not count against it."
        )
    names = listed(list(dict.fromkeys(each.measurement for each in results.left_out)))
    for each in results.left_out:
        whole = all(cell.measurement != each.measurement for cell in results.cells)
        which = "" if whole else f" ({', '.join(each.variants)})"
        said = f"Left out: {each.measurement}{which}, since {each.reason.rstrip('.')}."
        # With no figure at all, the reason is the run's whole answer.
        yield Abridged(said, f"Left out, in whole or part: {names}.") if results.cells else said
    if spent := results.spending:
        about = "about " * bool(spent.estimated_requests)
        cached = f" ({spent.cached_tokens:,} cached)" * bool(spent.cached_tokens)
        cost = "" if spent.cost is None else f" At list price that costs {money(spent.cost)}."
        yield Abridged(
            f"Its model read {about}{spent.prompt_tokens:,} tokens{cached} and wrote "
            f"{spent.reply_tokens:,}, in {counted(spent.requests, 'request')}.{cost} The proxy "
            f"answered {spent.free_tokens:,} more for nothing."
        )


def _is_overstated(results: Results) -> bool:
    return results.model_settings.get("fill") == "usage"


def to_cover(results: Results) -> str:
    """How to test what was not."""
    steps = []
    tried = {each.measurement for each in results.left_out}
    if names := [
        n for risk in results.untested if (n := _GAPS[risk].measurement) and n not in tried
    ]:
        steps.append(f"run {listed(list(dict.fromkeys(names)))} too, in full")
    if "turns" in results.untested:
        steps.append("use --layout chat")
    if "compaction" in results.untested and _is_overstated(results):
        steps.append("use --fill tokens")
    elif "compaction" in tried.intersection(results.untested):
        unseen = not any(cell.causes for cell in results.cells)
        steps.append("add --upstream" if unseen else "if it does compact, state its --window")
    return f"To test the rest, {'; '.join(steps)}."


def reach(results: Results, arm: str) -> str:
    """How far back a change was tested. Unchanged facts say nothing of that."""
    cells = [cell for cell in judged(results.cells, arm) if cell.accuracy is not None]
    if own := [cell.level for cell in cells if cell.measurement == OwnTranscripts.name]:
        most = counted(max(own), "token")
        filler = f"under up to {most} of filler" if max(own) else "as they stand"
        return f"That is on your own conversations, {filler}, and holds for others like them."
    far = [cell for cell in cells if "distance" in risks_of(cell)]
    if compactions := [cell.level for cell in cells if cell.measurement == Compaction.name]:
        return f"A fact was tested up to {counted(max(compactions), 'compaction')} back."
    if not far:
        return "No changed fact was tested after a gap, so a buried change may still be missed."
    furthest = max(far, key=lambda cell: cell.estimated_tokens or 0)
    back = (
        counted(furthest.level, "token")
        if furthest.variant == "updated"
        else in_its_layout(f"{BURIED_UNDER} messages", furthest)
    )
    if (longest := longest_thread(results, arm)) > 1.5 * (furthest.estimated_tokens or 0):
        return f"A change was tested only {back} back, though threads ran to {longest:,} tokens."
    return f"A change was tested up to {back} back."


def longest_thread(results: Results, arm: str) -> int:
    cells = (cell for cell in judged(results.cells, arm) if cell.accuracy is not None)
    longest = max((cell.estimated_tokens or 0 for cell in cells), default=0)
    return max(longest, 0 if _is_overstated(results) else results.compaction_threshold or 0)


def beyond(results: Results, arm: str) -> Iterator[str]:
    """What even a pass with no gap leaves open."""
    cells = [cell for cell in judged(results.cells, arm) if cell.accuracy is not None]
    limits = [counted(longest_thread(results, arm), "token")]
    for name, what in (("capacity", ""), ("update_depth", " to one fact")):
        if levels := [cell.level for cell in cells if cell.measurement == name]:
            limits.append(amount(name, max(levels)) + what)
    yield (
        f"That says nothing of threads of more than {' or '.join(limits)}. A "
        "system may start to cut or summarise beyond those."
    )
    if len(results.values) == 1:
        yield "The scenario has one attribute, so no subject had several facts."
