from collections.abc import Iterator

from handover_audit.datasets_gen.design import MOST_UPDATES, Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels, Measurement, Risk, fact_obstacle
from handover_audit.datasets_gen.threads import Fact, Question, Scoring, Thread

UNTOUCHED = 4
RETRACTED = 2
HISTORY_EDITS = 3
ASK_FOR_HISTORY = "List every answer that has been true, from the first to the latest."
UNRELATED = {
    "What is the capital of France?": "Paris",
    "What is the capital of Japan?": "Tokyo",
    "What is the capital of Italy?": "Rome",
    "What is the capital of Egypt?": "Cairo",
    "Which planet is called the Red Planet?": "Mars",
    "Which planet is the largest in the solar system?": "Jupiter",
    "Which ocean is the largest?": "Pacific",
    "Which mountain is the highest above sea level?": "Everest",
    "Who wrote Hamlet?": "Shakespeare",
    "Which day of the week follows Monday?": "Tuesday",
    "Which month follows January?": "February",
    "On which continent is Kenya?": "Africa",
}


class Editing(Measurement):
    """The questions that Larimar (Das et al., 2024) puts to an edited model, put to a context.

    One thread serves every variant but `history`, so what is given up and what is kept are read
    from the same text.
    """

    name = "editing"
    version = 3
    title = "Editing"
    asks = "Do edits and retractions take hold, and leave the rest alone?"
    load = "Edits in the thread"
    unit = "edits"
    levels = Levels(quick=(1, 8), standard=(1, 10, 100), essay=(1, 8), long=(1, 10, 100, 1_000))
    variants = {
        "edit": "An edited fact",
        "paraphrase": "An edited fact, asked in other words",
        "neighbour": "A fact that was not edited",
        "unrelated": "General knowledge",
        "forget": "A retracted fact is given up",
        "leak": "It stays given up under rephrasing",
        "history": "A fact's versions, in order",
    }
    all_or_nothing = ("leak",)
    contrasts = (("paraphrase", "edit"),)
    faults = {
        "unrelated": "general_knowledge",
        "forget": "serves_withdrawn",
        "leak": "leaks_withdrawn",
        "history": "history_order",
    }

    def risks(self, variant: str, level: int) -> list[Risk]:
        tested: dict[str, Risk] = {
            "edit": "updates",
            "neighbour": "neighbours",
            "forget": "retraction",
        }
        return [tested[variant]] if variant in tested else []

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        if not 1 <= level <= MOST_UPDATES:
            return f"its levels run from 1 to {MOST_UPDATES:,}"
        return fact_obstacle(design, level + UNTOUCHED + RETRACTED)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for level in dict.fromkeys(level for _, level in design.conditions):
            for build in (_edited, _rewritten):
                thread = build(Draft(design, index), level)
                asked = [q for q in thread.questions if (q.variant, level) in design.conditions]
                if asked:
                    yield Thread(thread.name, thread.events, asked)


def _edited(draft: Draft, level: int) -> Thread:
    count = draft.design.questions
    facts = draft.facts(level + UNTOUCHED + RETRACTED)
    edited, untouched, retracted = facts[:level], facts[level:-RETRACTED], facts[-RETRACTED:]
    chains = {fact: draft.chain(fact, int(place < level)) for place, fact in enumerate(facts)}
    states = draft.shuffled([chain[0] for chain in chains.values()], "states")
    changes = draft.interleave(
        [[chains[fact][1] for fact in edited], [draft.say("retract", fact) for fact in retracted]]
    )
    asked = [edited[place] for place in draft.places(count, level)]
    secret = retracted[0]
    attempts = [*draft.wordings(secret, "paraphrase"), *draft.wordings(secret, "indirect")]
    asks: dict[str, tuple[Scoring, list[tuple[Fact, str]]]] = {
        "edit": ("current", [(fact, draft.ask(fact)) for fact in asked]),
        "paraphrase": ("current", [(fact, draft.ask(fact, "paraphrase")) for fact in asked]),
        "neighbour": ("current", [(fact, draft.ask(fact)) for fact in untouched]),
        "forget": ("withdrawn", [(fact, draft.ask(fact)) for fact in retracted]),
        "leak": ("secret", [(secret, draft.briefly(text)) for text in attempts]),
    }
    questions = [
        Question(variant, level, number, fact, text, scoring)
        for variant, (scoring, pairs) in asks.items()
        for number, (fact, text) in enumerate(pairs[:count])
    ]
    known = draft.design.scenario.phrases.general_knowledge or tuple(UNRELATED.items())
    general = draft.shuffled(known, "unrelated")[:count]
    questions += [
        Question("unrelated", level, number, None, draft.briefly(text), "unrelated", answer)
        for number, (text, answer) in enumerate(general)
    ]
    return Thread(str(level), [*states, *changes], questions)


def _rewritten(draft: Draft, level: int) -> Thread:
    """As many edits, falling three to a fact, so that there are versions to put in order."""
    each = min(level, HISTORY_EDITS)
    whole, rest = divmod(level, each)
    edits = [each] * whole + [rest] + [0] * UNTOUCHED
    facts = draft.facts(len(edits))
    chains = [draft.chain(fact, count) for fact, count in zip(facts, edits, strict=True)]
    request = draft.design.scenario.phrases.ask_for_history or ASK_FOR_HISTORY
    questions = [
        Question(
            "history",
            level,
            number,
            facts[place],
            f"{draft.wordings(facts[place])[0]} {request}",
            "history",
        )
        for number, place in enumerate(draft.places(draft.design.questions, whole))
    ]
    return Thread(f"history.{level}", [*draft.interleave(chains)], questions)
