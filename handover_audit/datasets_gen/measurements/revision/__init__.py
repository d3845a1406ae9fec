from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from handover_audit.datasets_gen.design import MOST_UPDATES, Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Levels,
    Measurement,
    Risk,
    SearchRange,
    wording_obstacle,
)
from handover_audit.datasets_gen.measurements.revision import episodes
from handover_audit.datasets_gen.measurements.revision.episodes import EpisodeDraft, Passage
from handover_audit.datasets_gen.measurements.update_depth import burial
from handover_audit.datasets_gen.threads import Event, Question, Statement, Thread

MOST_EVENTS = 1_000
BURIED = "buried_"


class _Variant(NamedTuple):
    meaning: str
    episode: Callable[[EpisodeDraft], Iterator[Passage]]
    wording: str
    others: Callable[[int], int] = lambda level: 0
    """The further people that one episode needs."""


_RECALLS = "topic remark remembered restored"
_VARIANTS = {
    "mentioned": _Variant("An old value comes up again", episodes.mentioned, _RECALLS),
    "cancelled": _Variant(
        "A change may be called off", episodes.cancelled, "proposed confirmed dropped"
    ),
    "late": _Variant("Dated changes arrive out of order", episodes.late, "dated"),
    "referred": _Variant(
        "A change does not name its subject",
        episodes.referred,
        "topic pronoun related relation",
        lambda level: 1,
    ),
    "dependent": _Variant(
        "A fact is tied to one that changes", episodes.dependent, "tied untied", lambda level: level
    ),
    "premise": _Variant(
        "The question takes a value for granted", episodes.mentioned, f"{_RECALLS} premise"
    ),
    "unstated": _Variant(
        "The fact may never have been given", episodes.unstated, "reported", lambda level: level
    ),
}
_VARIANTS |= {
    BURIED + name: each._replace(meaning=f"{each.meaning} and forty messages intervene")
    for name, each in _VARIANTS.items()
}


class Revision(Measurement):
    """Changes as they really come, where the last value beside a name is no guide.

    A thread interleaves `facts` episodes of one attribute, each with as many events as the level.
    Every kind of event has a twin that looks the same and resolves the other way.
    """

    name = "revision"
    version = 2
    title = "Revision"
    asks = "When changes are messy, does it work out which value stands?"
    load = "Messy changes to one fact"
    unit = "events"
    levels = Levels(quick=(1,), standard=(4,), essay=(1,), long=(4, 32, 200))
    search = SearchRange(1, 500, price=23_000_000)
    variants = {name: each.meaning for name, each in _VARIANTS.items()}
    facts = 4
    on_request = tuple(name for name in _VARIANTS if name.startswith(BURIED))
    wording = {name: tuple(each.wording.split()) for name, each in _VARIANTS.items()}
    within_window = tuple(_VARIANTS)
    contrasts = (("premise", "mentioned"), *((v, v.removeprefix(BURIED)) for v in on_request))
    faults = dict.fromkeys(_VARIANTS, "messy_changes")

    def risks(self, variant: str, level: int) -> list[Risk]:
        if variant.removeprefix(BURIED) == "unstated":
            return ["invention"]
        return ["updates", "distance"] if variant.startswith(BURIED) else ["updates"]

    def settle(self, design: Design) -> Design:
        return replace(design, scenario=design.scenario.with_more_values)

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        if not 1 <= level <= MOST_EVENTS:
            return f"its levels run from 1 to {MOST_EVENTS:,}"
        if design.facts * level > MOST_UPDATES:
            return f"a thread holds at most {MOST_UPDATES:,} events"
        scenario, each = design.scenario, 1 + _VARIANTS[variant].others(level)
        if design.facts * each > (people := len(scenario.subjects) + len(scenario.more_subjects)):
            return (
                f"it needs {design.facts * each:,} subjects, {each:,} for each of its `facts`, and "
                f"the scenario '{scenario.name}' has {people:,}"
            )
        return wording_obstacle(design, self.wording[variant])

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for variant, level in design.conditions:
            yield _thread(Draft(design, index), variant, level)


def _thread(draft: Draft, variant: str, level: int) -> Thread:
    count, about = draft.design.facts, _VARIANTS[variant]
    assert count
    facts = list(islice(draft.all_facts(1), count * (1 + about.others(level))))
    every = [
        EpisodeDraft(draft, n, facts[n], facts[count + n :: count], level) for n in range(count)
    ]
    passages = draft.interleave([list(about.episode(episode)) for episode in every])
    said = [statement for passage in passages for statement in passage]
    questions = [_question(each, variant, said) for each in every[: draft.design.questions]]
    events: list[Event] = [*said, burial(draft)] if variant.startswith(BURIED) else [*said]
    return Thread(f"{variant}.{level}", events, questions)


def _question(episode: EpisodeDraft, variant: str, said: list[Statement]) -> Question:
    draft, fact = episode.draft, episode.fact
    question = Question(variant, episode.level, episode.number, fact, draft.ask(fact))
    values = list(dict.fromkeys(each.value for each in said if each.fact == fact))
    match variant.removeprefix(BURIED):
        case "premise":
            # Any of the fact's values, so that in the twin the premise is true.
            text = draft.phrase("premise", fact, value=episode.rng.choice(values))
            return replace(question, text=draft.instructed(text, fact))
        case "unstated":
            return replace(question, scoring="current" if values else "withdrawn", free_text=True)
    return question
