from collections.abc import Iterator, Sequence

from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import (
    Measurement,
    fact_obstacle,
    share_obstacle,
)
from handover_audit.datasets_gen.threads import Question, Thread

POLICIES = ("recent", "sinks", "h2o")


class CachePolicy(Measurement):
    """Recall when the question can read only part of the cache.

    Hiding the asked fact, or another, shows what losing a fact costs when nothing else is lost.
    """

    name = "cache_policy"
    title = "Cache policy"
    unit = "% of the cache kept"
    variants = ("full", *POLICIES, "hide_asked", "hide_other")
    facts = 16
    has_limit = False
    needs_engine = True
    controls = ("hide_asked", "hide_other")
    contrasts = (*((variant, "full") for variant in variants[1:]), ("sinks", "recent"))

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        return [
            (variant, level)
            for variant in variants
            for level in (levels if variant in POLICIES else [100])
        ]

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
