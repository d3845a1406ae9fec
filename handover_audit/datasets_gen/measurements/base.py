"""What a measurement must provide."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from handover_audit.datasets_gen.design import MOST_TOKENS, Design
from handover_audit.datasets_gen.presets import PresetName
from handover_audit.datasets_gen.scenario import Layout, Scenario
from handover_audit.datasets_gen.threads import Thread

LONG_LENGTHS = (1_000, 4_000, 16_000, 64_000, 256_000, 1_000_000)
Risk = Literal[
    "turns",
    "look_alikes",
    "position",
    "length",
    "updates",
    "distance",
    "retraction",
    "invention",
    "returning_value",
    "near_names",
    "rewording",
    "neighbours",
    "attributes",
    "compaction",
    "rules",
    "progress",
    "returning_users",
    "other_users",
]
"""What a run must exercise before a system is called safe. docs/results.md describes each."""
Fault = Literal[
    "serves_withdrawn",
    "invents_value",
    "ignores_return",
    "ignores_restatement",
    "repeats_its_answer",
    "merges_names",
    "needs_same_words",
    "lost_to_neighbour",
    "lost_to_other_attribute",
    "messy_changes",
    "general_knowledge",
    "leaks_withdrawn",
    "history_order",
    "forgets_users",
    "trusts_backend",
    "ignores_rules",
    "redoes_work",
]
"""A finding that one variant is built to show."""


class Levels(NamedTuple):
    """What each preset runs."""

    quick: tuple[int, ...]
    standard: tuple[int, ...]
    essay: tuple[int, ...]
    long: tuple[int, ...]

    def of(self, preset: PresetName) -> tuple[int, ...]:
        return self[self._fields.index(preset)]


class SearchRange(NamedTuple):
    """Where `--find-limit` looks."""

    lowest: int = 1
    ceiling: int = 1_000
    price: int = 4_000_000
    """Token cost that justifies narrowing the bracket by a factor of e: about one doubling grid."""


class MeasurementInfo(BaseModel):
    """What results carry of a measurement. `Measurement` describes the fields."""

    model_config = ConfigDict(from_attributes=True)

    title: str
    asks: str
    load: str
    unit: str
    variants: dict[str, str]
    has_limit: bool
    all_or_nothing: tuple[str, ...]
    controls: tuple[str, ...]
    contrasts: tuple[tuple[str, str], ...]
    needs_agent: tuple[str, ...] = ()


class Measurement:
    name: ClassVar[str]
    title: ClassVar[str]
    asks: ClassVar[str]
    """What it finds out, for a reader of the report who has not read the docs."""
    load: ClassVar[str]
    """What grows from level to level, for the same reader."""
    unit: ClassVar[str]
    """What a level counts."""
    in_tokens: ClassVar[bool] = False
    """A level is a length, so the model's window bounds the `long` preset and the search."""
    levels: ClassVar[Levels]
    search: ClassVar[SearchRange] = SearchRange()
    variants: ClassVar[Mapping[str, str]]
    """Each name, with what it means if there is more than one."""
    version: ClassVar[int] = 1
    """Raised whenever scores stop being comparable."""
    rows_version: ClassVar[int] = 1
    """Raised too when existing rows change. It is part of every probe's id."""
    facts: ClassVar[int | None] = None
    """Default number of facts in a thread, unless the level sets it."""
    has_limit: ClassVar[bool] = True
    """A higher level is harder, so there is a level at which recall crosses the bar."""
    scores_actions: ClassVar[bool] = False
    """Its questions are jobs with choices, so nothing that is found of facts applies."""
    needs_engine: ClassVar[bool] = False
    needs_agent: ClassVar[tuple[str, ...]] = ()
    """Variants whose threads hold a direction. Only for an agent do they run unasked."""
    cuts_cache: ClassVar[tuple[str, ...]] = ()
    """Variants in which the engine keeps only part of its cache."""
    all_or_nothing: ClassVar[tuple[str, ...]] = ()
    """Variants in which one wrong reply fails the thread."""
    controls: ClassVar[tuple[str, ...]] = ()
    """Variants that check the method, not the model, and so get no verdict."""
    to_longest: ClassVar[tuple[str, ...]] = ()
    """Variants that also run at the longest length of any other measurement in the audit."""
    on_request: ClassVar[tuple[str, ...]] = ()
    """Variants that run only where they are named."""
    within_window: ClassVar[tuple[str, ...]] = ()
    """Variants whose `long` levels are left out where they would overrun the model's window."""
    wording: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The kinds of revision wording that a variant uses, if any."""
    contrasts: ClassVar[tuple[tuple[str, str], ...]] = ()
    """(variant, baseline) pairs that ask the same questions of the same facts."""
    faults: ClassVar[Mapping[str, Fault]] = {}
    """What a variant's failure shows. If it has a baseline with no fault, that one must hold."""

    def risks(self, variant: str, level: int) -> list[Risk]:
        """Those that a condition's threads put to the test."""
        return []

    def difficulty(self, level: int) -> float | None:
        """From 0 to 1, where its levels form one ladder."""
        return None

    def unfit(self, scenario: Scenario) -> str | None:
        """Why the scenario can fill none of its conditions. It then joins no default audit."""
        return None

    def usual_facts(self, scenario: Scenario) -> int | None:
        """A scenario in the first person has few, and uses all that it has."""
        if self.facts and scenario.in_first_person:
            return min(self.facts, scenario.most_facts)
        return self.facts

    def usual_variants(self, scenario: Scenario) -> list[str]:
        """Those that run when none is named."""
        usual = [variant for variant in self.variants if variant not in self.on_request]
        return [variant for variant in usual if variant not in self.needs_agent] or usual

    def more_for_an_agent(self, scenario: Scenario) -> tuple[str, ...]:
        apart = (*self.on_request, *self.usual_variants(scenario))
        return tuple(variant for variant in self.needs_agent if variant not in apart)

    def place_of(self, variant: str) -> int:
        return list(self.variants).index(variant)

    def level_of(self, variant: str, level: int) -> int:
        """The level at which a variant runs, beside others at `level`."""
        return level

    def preset_levels(self, preset: PresetName, layout: Layout) -> Sequence[int]:
        return self.levels.of(preset)

    def conditions(self, variants: Sequence[str], levels: Sequence[int]) -> list[tuple[str, int]]:
        return [(variant, level) for level in levels for variant in variants]

    def settle(self, design: Design) -> Design:
        """Fill in an option whose default depends on the levels."""
        return design

    def alone(self, design: Design, variant: str, level: int) -> Design:
        """One condition as a limit search runs it: not padded to match other levels."""
        return self.settle(replace(design, conditions=((variant, level),), update_slots=None))

    def obstacle(self, design: Design, variant: str, level: int) -> str | None:
        """Why this condition cannot be generated, naming the limit; None if it can."""
        return None

    def threads(self, design: Design, index: int) -> Iterator[Thread]:
        """The threads of one index, which between them cover every condition."""
        raise NotImplementedError


def fact_obstacle(design: Design, facts: int, least: int = 1) -> str | None:
    scenario = design.scenario
    if facts < least:
        return f"it needs at least {least} fact{'s' * (least > 1)}"
    if facts > scenario.most_facts:
        return (
            f"it needs {facts:,} facts, and the scenario '{scenario.name}' has subjects and "
            f"attributes for {scenario.most_facts:,}"
        )
    return None


def wording_obstacle(design: Design, kinds: Sequence[str]) -> str | None:
    for attribute in design.scenario.attributes if kinds else ():
        templates = dict(attribute.revision_wording)
        if lacking := [kind for kind in kinds if not templates.get(kind)]:
            return (
                f"the default `{lacking[0]}` wording uses one of the scenario's values as a word, "
                "so give your own under `wording`"
            )
    return None


def length_obstacle(tokens: int) -> str | None:
    return f"a thread holds at most {MOST_TOKENS:,} tokens" if tokens > MOST_TOKENS else None


def share_obstacle(level: int) -> str | None:
    return "its levels run from 0 to 100" if level > 100 else None
