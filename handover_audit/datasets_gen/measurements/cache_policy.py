from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Levels,
    Measurement,
    fact_obstacle,
    share_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Thread

POLICIES = {
    "recent": "Recent tokens only",
    "sinks": "First and recent tokens",
    "h2o": "Most attended and recent tokens",
}
"""The engine's policies that this measurement compares."""
_CONTROLS = {
    "hide_asked": "Control: the asked fact hidden",
    "hide_other": "Control: another fact hidden",
}


class CachePolicy(Measurement):
    """Recall when the question can read only part of the cache.

    Hiding the asked fact, or another, shows what losing a fact costs when nothing else is lost.
    """

    name = "cache_policy"
    version = 3
    title = "Cache policy"
    asks = "What is lost when only part of the key-value cache is kept?"
    load = "Cache policies"
    unit = "% of the cache kept"
    levels = Levels(quick=(50,), standard=(25, 50, 75), essay=(50,), long=(10, 25, 50, 75))
    variants = {"full": "The whole cache", **POLICIES, **_CONTROLS}
    facts = 16
    has_limit = False
    needs_engine = True
    cuts_cache = tuple(POLICIES)
    controls = tuple(_CONTROLS)
    contrasts = (*((variant, "full") for variant in POLICIES | _CONTROLS), ("sinks", "recent"))

    def level_of(self, variant: str, level: int) -> int:
        return level if variant in POLICIES else 100

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        every = ((each, self.level_of(each, level)) for each in variants for level in levels)
        return list(dict.fromkeys(every))

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        assert design.facts
        return share_obstacle(level) or fact_obstacle(design, design.facts, least=2)

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        assert design.facts
        draft = Draft(design, index)
        said = draft.states(draft.facts(design.facts))
        questions = []
        for number, place in enumerate(draft.places(design.questions, len(said))):
            asked = said[place]
            other = draft.stream("hide", number).choice(said[:place] + said[place + 1 :])
            questions += [
                Question(
                    variant,
                    level,
                    number,
                    asked.fact,
                    draft.ask(asked.fact),
                    policy=variant if variant in POLICIES else "full",
                    watch=asked,
                    hide={"hide_asked": asked, "hide_other": other}.get(variant),
                )
                for variant, level in design.conditions
            ]
        yield Thread("list", [*said], questions)
