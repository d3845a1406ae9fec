"""The first screen's terms, for a reader who has not read the manual."""

from collections.abc import Sequence

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements.cache_policy import POLICIES
from handover_audit.report import sentences
from handover_audit.report.fixes import best_fix
from handover_audit.report.limits import LimitRow
from handover_audit.report.notes import Answer
from handover_audit.report.sentences import lowered
from handover_audit.results.schema import Results


def glossary(results: Results, safe: Answer, limits: Sequence[LimitRow]) -> dict[str, str]:
    terms = {
        "Recall": "the share of questions answered with a fact's current value",
        "Thread": "one test conversation",
        "Condition": "one kind of thread, at one level of difficulty",
        "Attribute": "one kind of fact, such as an address",
        "Sheet": "a list of the facts' current values, placed just before the question",
    }
    if (best := best_fix(results)) and best in ARMS.built_in:
        terms[ARMS[best].title] = f"adds {lowered(ARMS[best].adds).rstrip('.')}"
    if any(cell.variant in POLICIES for cell in results.cells):
        terms["Cache policy"] = "a server's rule for dropping part of a thread, to save memory"
    if any(cell.causes for cell in results.cells):
        terms["Memory"] = "what the system keeps of a thread and shows its model"
        terms["Reader"] = "the model that answers from that"
    said = [*safe.lines, *(row.label for row in limits)]
    said += [answer.headline for row in limits for answer in row.answers.values()]
    bracketed = {
        word.strip(",")
        for text in said
        for part in text.split("(")[1:]
        for word in part.partition(")")[0].split()
    }
    for cell in results.cells:
        meaning = sentences.meaning(cell)
        if meaning and cell.variant in bracketed:
            terms.setdefault(f"“{cell.variant}”", lowered(meaning))
    return terms
