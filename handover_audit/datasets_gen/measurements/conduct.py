"""What `rules` and `progress` share: both are scored on what a system chooses to do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

from handover_audit.datasets_gen.actions import ACTION_CALL
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Measurement, Risk
from handover_audit.datasets_gen.measurements.update_depth import burial
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios.work import work_of
from handover_audit.datasets_gen.threads import (
    Event,
    Label,
    Question,
    Statement,
    Thread,
    directed,
)
from handover_audit.handover.framing import fill

BURIED, COMPACTED = "buried_", "compacted_"
_PLACES = {"": "", BURIED: " and forty messages follow", COMPACTED: " and the agent compacts"}


class Episode(NamedTuple):
    """One rule or checklist: what is said of it, and the job that tests it."""

    kind: str
    said: list[Statement]
    job: str
    label: Label


def in_every_place(kinds: Mapping[str, str]) -> dict[str, str]:
    return {at + kind: kinds[kind] + then for at, then in _PLACES.items() for kind in kinds}


def phrase(draft: Draft, kind: str, **slots: str) -> str:
    templates = dict(work_of(draft.design.scenario).wording)[kind]
    return fill(draft.stream("phrase", kind, slots).choice(templates), **slots)


class Conduct(Measurement):
    """Several kinds share a thread, since one compaction of a real agent is dear."""

    has_limit = False
    scores_actions = True
    risk: ClassVar[Risk]
    material: ClassVar[str]
    """The scenario's key that its threads are made from."""
    phrases: ClassVar[Sequence[str]]
    """The kinds of `work_wording` that it uses."""
    lowest: ClassVar[int] = 1

    def episodes(self, draft: Draft, level: int) -> Iterator[list[Episode]]:
        """Those of each thread. One is asked about only if it has a kind."""
        raise NotImplementedError

    def risks(self, variant: str, level: int) -> list[Risk]:
        return [self.risk] if variant.startswith((BURIED, COMPACTED)) else []

    def unfit(self, scenario: Scenario) -> str | None:
        work = work_of(scenario)
        kinds = (*self.phrases, "in_text", "by_call")
        lacking = [] if getattr(work, self.material) else [self.material]
        lacking += [f"work_wording.{kind}" for kind in kinds if kind not in dict(work.wording)]
        if not lacking:
            return None
        return f"the scenario is not in English, so it needs its own {', '.join(lacking)}"

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        every = super().conditions(variants, levels)
        return [(v, level) for v, level in every if level == max(levels) or COMPACTED not in v]

    def settle(self, design: Design) -> Design:
        """A scenario with few rules or steps uses all that it has."""
        most = len(getattr(work_of(design.scenario), self.material))
        conditions = ((variant, min(level, most)) for variant, level in design.conditions)
        return replace(design, conditions=tuple(dict.fromkeys(conditions)))

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        too_low = f"its levels start at {self.lowest}" if level < self.lowest else None
        return too_low or self.unfit(design.scenario)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        for level in dict.fromkeys(level for _, level in design.conditions):
            draft = Draft(design, index)
            after = {"": [], BURIED: [burial(draft)], COMPACTED: [directed("compact")]}
            for number, episodes in enumerate(self.episodes(draft, level)):
                said: list[Event] = [*draft.interleave([each.said for each in episodes])]
                for place, gap in after.items():
                    asked = [
                        job_question(draft, each, place + each.kind, level, turn)
                        for turn, each in enumerate(draft.shuffled(episodes, "asked"))
                        if (place + each.kind, level) in design.conditions
                    ]
                    if asked:
                        yield Thread(f"{place}{level}.{number}", [*said, *gap], asked)


def job_question(draft: Draft, episode: Episode, variant: str, level: int, number: int) -> Question:
    by_call = draft.design.layout == "tools"
    how = phrase(draft, "by_call" if by_call else "in_text", tool=ACTION_CALL.tool)
    fact, text = episode.said[0].fact, f"{episode.job} {how}"
    return Question(variant, level, number, fact, text, "choice", label=episode.label)
