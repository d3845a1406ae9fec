"""A scenario: who the facts are about, which values they take, and how they are worded."""

import hashlib
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from handover_audit.datasets_gen.streams import digest

Layout = Literal["message", "chat", "tools"]
Values = dict[str, dict[str, tuple[str, ...]]]
"""Attribute -> value -> its other names: all that reading a reply needs of a scenario."""
_APART = ("language", "phrases", "tools", "work")
RULE, PROGRESS = "standing rule", "checklist progress"
"""The attributes under which a sheet holds a job's rule, and a checklist's steps."""


def aliases_of(values: Values) -> dict[str, tuple[str, ...]]:
    """Every value of every attribute, with its other names."""
    found: dict[str, tuple[str, ...]] = {}
    for its_values in values.values():
        for value, aliases in its_values.items():
            found[value] = tuple(dict.fromkeys(found.get(value, ()) + aliases))
    return found


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Value(_Part):
    name: str
    aliases: tuple[str, ...] = ()
    group: str | None = None
    """Values of one group look alike, and are put in the same thread."""


class Wording(_Part):
    """Templates over {subject}, {attribute}, {value} and {previous}; several are paraphrases."""

    state: tuple[str, ...]
    """The first is also the sheet's line."""
    update: tuple[str, ...]
    explicit: tuple[str, ...]
    """An update that names {previous}."""
    retract: tuple[str, ...]
    question: tuple[str, ...]
    paraphrase: tuple[str, ...]
    """The question in other words."""
    indirect: tuple[str, ...] = ()
    """Questions that need the fact without naming the attribute."""
    answer: str
    """The start of an answer, up to the value. Ranking reads on from here."""


class Attribute(_Part):
    name: str
    values: tuple[Value, ...]
    wording: Wording
    more_values: tuple[Value, ...] = ()
    """Drawn on only where a fact changes so often that `values` would run short."""
    revision_wording: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each kind with its templates. No part of the digest, since few variants' rows hold them."""


class StandIns(_Part):
    """What replaces private details in a user's own filler."""

    person: str
    """A number follows it."""
    email: str
    link: str
    phone: str


class Phrases(_Part):
    """What a prompt holds beside the facts. Where one is empty, the built-in English is used."""

    instruction: str = ""
    """Follows a question."""
    ask_for_json: str = ""
    ask_for_history: str = ""
    general_knowledge: tuple[tuple[str, str], ...] = ()
    """Each question with its answer."""
    answer_label: str = ""
    """Comes before `Wording.answer`."""
    sheet_header: str = ""
    sheet_footer: str = ""
    acknowledgements: tuple[str, ...] = ()
    """Templates with {this|that} choices, as are those of `small_talk`."""
    small_talk: tuple[str, ...] = ()
    stand_ins: StandIns | None = None


class Action(_Part):
    """A tool whose call needs a fact's current value."""

    name: str = "submit"
    argument: str = "value"
    description: str = "Submit the value that the user asks for."
    job: str = ""
    """A template over {subject}. It stands in for the attribute's plain question."""


class Tools(_Part):
    """What the `tools` layout offers a model, and how the user sets them going."""

    lookup: str = "look_up"
    other: str = "search_notes"
    """Carries the filler."""
    request: str = "Look up {subject}'s {attribute}."
    instruction: str = "Use the {tool} tool, and do not look anything up again."
    actions: dict[str, Action] = {}
    """By attribute. The others share the default."""

    def action(self, attribute: str) -> Action:
        return self.actions.get(attribute) or Action()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Rule(_Part):
    """What a standing rule can be about."""

    job: str
    ways: tuple[str, ...]


class Work(_Part):
    """What a scenario gives of its own for `rules` and `progress`."""

    rules: tuple[Rule, ...] = ()
    steps: tuple[str, ...] = ()
    wording: tuple[tuple[str, tuple[str, ...]], ...] = ()


class Scenario(_Part):
    name: str
    subjects: tuple[str, ...]
    more_subjects: tuple[str, ...] = ()
    """Drawn on only when a thread has used up `subjects`."""
    attributes: tuple[Attribute, ...]
    system: str | None = None
    layout: Layout = "message"
    language: str | None = None
    """An ISO 639 code. It labels a dataset, and changes no row."""
    phrases: Phrases = Phrases()
    tools: Tools = Tools()
    """No part of the digest, since only one layout's rows hold them."""
    work: Work = Work()
    own: bool = False
    """Read from a user's file, so not ours to publish."""

    @cached_property
    def digest(self) -> str:
        return self._digest(
            {"own": True, "attributes": {"__all__": {"more_values", "revision_wording"}}}
        )

    @cached_property
    def revision_digest(self) -> str:
        return digest(*(each.revision_wording for each in self.attributes))[:16]

    def _digest(self, without: dict[str, Any]) -> str:
        """Phrases and work count only where given, so a scenario with none keeps its ids."""
        text = self.model_dump_json(exclude=without | dict.fromkeys(_APART, True))
        for part in (self.phrases, self.work):
            if part != type(part)():
                text += part.model_dump_json(exclude_defaults=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def values(self) -> Values:
        return {
            each.name: {v.name: v.aliases for v in each.values + each.more_values}
            for each in self.attributes
        }

    @cached_property
    def aliases(self) -> dict[str, tuple[str, ...]]:
        return aliases_of(self.values)

    @cached_property
    def digest_without_aliases(self) -> str:
        left_out = {
            "values": {"__all__": {"aliases"}},
            "more_values": True,
            "revision_wording": True,
        }
        return self._digest({"attributes": {"__all__": left_out}})

    @cached_property
    def with_more_values(self) -> "Scenario":
        attributes = tuple(
            each.model_copy(update={"values": each.values + each.more_values, "more_values": ()})
            for each in self.attributes
        )
        fields = {name: getattr(self, name) for name in Scenario.model_fields}
        return Scenario.model_validate(fields | {"attributes": attributes})

    @property
    def in_first_person(self) -> bool:
        """Its one subject is the speaker, and goes unnamed."""
        return any("{subject}" not in each.wording.state[0] for each in self.attributes)

    @property
    def most_facts(self) -> int:
        return (len(self.subjects) + len(self.more_subjects)) * len(self.attributes)

    def attribute(self, name: str) -> Attribute:
        return next(attribute for attribute in self.attributes if attribute.name == name)
