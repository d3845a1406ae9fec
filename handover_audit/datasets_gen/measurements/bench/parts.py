"""One thread of each part of the bench, from the other measurements' builders."""

from dataclasses import replace
from itertools import islice

from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.bench.ladder import QUESTIONS, Load
from handover_audit.datasets_gen.measurements.conduct import job_question
from handover_audit.datasets_gen.measurements.revision import episodes
from handover_audit.datasets_gen.measurements.rules import rule_episode
from handover_audit.datasets_gen.measurements.update_depth import changing_facts
from handover_audit.datasets_gen.scenarios.work import work_of
from handover_audit.datasets_gen.threads import Event, Question, Statement, Thread

_TELLERS = 3
_MESSY = (
    episodes.mentioned,
    episodes.cancelled,
    episodes.late,
    episodes.referred,
    episodes.dependent,
)
_REVISITED_RULES = ("changed", "lifted", "never_granted", "changed", "lifted")
"""A rule that is stated only once would be passed by a reader that takes in no change."""
_STRETCHES = 4


def changes(draft: Draft, part: str, rung: int, load: Load) -> Thread:
    """Every fact changes. Most asked people then report on a stranger, so that the last line to
    name them holds a wrong value."""
    plain = changing_facts(draft, part, rung, load.changes)
    said = [event for event in plain.events if isinstance(event, Statement)]
    strangers = islice(draft.all_facts(1), load.facts, None)
    tellers = draft.shuffled([each.fact for each in plain.questions], "tellers")[:_TELLERS]
    for teller, fact in zip(tellers, strangers, strict=False):
        assert teller
        last = max(place for place, each in enumerate(said) if each.fact == teller)
        value = draft.deal(fact, [said[last].value or ""])
        report = draft.tell("reported", "state", fact, value, other=teller.subject)
        said.insert(draft.stream("report", teller).randint(last + 1, len(said)), report)
    return replace(plain, events=_amid_filler(draft, said, load.filler))


def messy_changes(draft: Draft, part: str, rung: int, load: Load) -> Thread:
    """One episode of each kind, so that any thread stands for the whole part."""
    asked = list(islice(facts := draft.all_facts(1), QUESTIONS))
    others = {
        episodes.referred: list(islice(facts, 1)),
        episodes.dependent: list(islice(facts, load.changes)),
    }
    chains = [
        list(kind(episodes.EpisodeDraft(draft, n, asked[n], others.get(kind, []), load.changes)))
        for n, kind in enumerate(_MESSY)
    ]
    questions = [
        Question(part, rung, number, fact, draft.ask(fact))
        for number, fact in enumerate(draft.shuffled(asked, "asked"))
    ]
    said: list[Event] = [each for passage in draft.interleave(chains) for each in passage]
    return Thread(f"{part}.{rung}", said, questions)


def rules(draft: Draft, part: str, rung: int, load: Load) -> Thread:
    drawn = draft.shuffled(work_of(draft.design.scenario).rules, "rules")[: load.facts]
    every = [
        rule_episode(draft, _REVISITED_RULES[number % QUESTIONS], rule, number)
        for number, rule in enumerate(drawn)
    ]
    questions = [
        job_question(draft, episode, part, rung, number)
        for number, episode in enumerate(draft.shuffled(every[:QUESTIONS], "asked"))
    ]
    said = draft.interleave([episode.said for episode in every])
    return Thread(f"{part}.{rung}", _amid_filler(draft, said, load.filler), questions)


def _amid_filler(draft: Draft, said: list[Statement], tokens: int) -> list[Event]:
    """Half of it parts the statements, and half follows the last."""
    if not tokens:
        return [*said]
    events: list[Event] = []
    for stretch in range(_STRETCHES):
        events += said[len(said) * stretch // _STRETCHES : len(said) * (stretch + 1) // _STRETCHES]
        shares = 1 if stretch + 1 == _STRETCHES else _STRETCHES - 1
        events.append(draft.gap(tokens // 2 // shares, f"gap {stretch}"))
    return events
