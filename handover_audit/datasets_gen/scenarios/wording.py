"""Read a scenario's wording, supply what it leaves out, and refuse what would bias a figure."""

import re
from collections.abc import Mapping

from handover_audit.datasets_gen.scenario import Attribute, Wording
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault, Text
from handover_audit.datasets_gen.scenarios.revision_wording import (
    ABOUT_NO_ATTRIBUTE,
    REVISION_KINDS,
    Kind,
)
from handover_audit.handover.framing import fill
from handover_audit.inputs.documents import Node
from handover_audit.text.words import Vocabulary, fold

MOST_TEMPLATES = 50
MOST_TEMPLATE_CHARACTERS = 1_000
MOST_WORDING_CHARACTERS = 500_000

_SLOTS = ("subject", "attribute", "value", "previous", "other", "date")
_BRACED = re.compile(r'\{\{[^{}]*\}\}|\{[^{}"]*\}')

_KINDS = {
    "state": Kind(
        ("subject", "value"),
        ("attribute",),
        ("{subject}'s {attribute} is {value}.", "The {attribute} listed for {subject}: {value}."),
    ),
    "update": Kind(
        ("subject", "value"),
        ("attribute",),
        (
            "Later, {subject}'s {attribute} was changed to {value}.",
            "From now on, {value} replaces {subject}'s earlier {attribute}.",
        ),
    ),
    "explicit": Kind(
        ("subject", "value", "previous"),
        ("attribute",),
        (
            "Later, {subject}'s {attribute} was changed from {previous} to {value}.",
            "{value} now replaces {previous} as {subject}'s {attribute}.",
        ),
    ),
    "retract": Kind(
        ("subject",),
        ("attribute",),
        (
            "Later, the record of {subject}'s {attribute} was withdrawn.",
            "Please disregard {subject}'s {attribute}: it has been erased from our files.",
        ),
    ),
    "question": Kind(
        ("subject",),
        ("attribute",),
        (
            "What is {subject}'s current {attribute}?",
            "Which {attribute} does {subject} have now?",
        ),
    ),
    "paraphrase": Kind(
        ("subject",),
        ("attribute",),
        (
            "Name the latest {attribute} recorded for {subject}.",
            "Remind me of {subject}'s {attribute} as things stand.",
            "Which {attribute} applies to {subject} at present?",
            "I need {subject}'s most recent {attribute}. What is it?",
        ),
    ),
    "indirect": Kind(("subject",), (), ()),
    "answer": Kind(
        (), ("subject", "attribute"), ("{subject}'s {attribute} is", "{subject}'s {attribute}:")
    ),
}

Templates = dict[str, list[Text]]


def templates_of(entry: Node, kind: str) -> list[Text]:
    listed = entry if isinstance(entry.content, list) else Node(entry.line, [entry])
    return [
        fields.text(item, f"`{kind}`", MOST_TEMPLATE_CHARACTERS)
        for item in fields.items(listed, f"`{kind}`", 1 if kind == "answer" else MOST_TEMPLATES)
    ]


def read_templates(node: Node | None, one_subject: bool = False) -> Templates:
    """A lone subject need not be named."""
    if node is None:
        return {}
    templates: Templates = {}
    kinds = _KINDS | REVISION_KINDS
    for kind, entry in fields.keys(node, "`wording`", [], list(kinds)).items():
        templates[kind] = templates_of(entry, kind)
        needs, allows, _ = kinds[kind]
        if one_subject and "subject" in needs:
            needs, allows = tuple(slot for slot in needs if slot != "subject"), ("subject", *allows)
        for template in templates[kind]:
            check_slots(kind, template, needs, allows)
    if ("related" in templates) != ("relation" in templates):
        raise Fault(node.line, "`related` and `relation` must name one relation, so give both.")
    return templates


def check_slots(kind: str, template: Text, needs: tuple[str, ...], allows: tuple[str, ...]) -> None:
    usable = [f"{{{slot}}}" for slot in needs + allows]
    for slot in _BRACED.findall(template.text):
        if slot not in usable:
            only = f", only {', '.join(usable)}" if usable else ""
            raise Fault(template.line, f"`{kind}` cannot use {slot}{only}.")
    for slot in needs:
        if f"{{{slot}}}" not in template.text:
            raise Fault(template.line, f"`{kind}` needs {{{slot}}}.")


def complete_wordings(given: Mapping[Text, Templates], values: Vocabulary) -> list[Wording]:
    """Each attribute's wording: its own templates, and defaults for the kinds it lacks."""
    wordings = []
    owners: dict[str, Text] = {}
    size = 0
    for attribute, own in given.items():
        chosen: dict[str, tuple[str, ...]] = {}
        for kind in [*_KINDS, *(kind for kind in REVISION_KINDS if kind in own)]:
            templates = own.get(kind) or _defaults(kind, attribute, values, is_first_person(own))
            chosen[kind] = tuple(template.text for template in templates)
            for template, line in templates:
                filled = fill(template, attribute=attribute.text)
                if (size := size + len(filled)) > MOST_WORDING_CHARACTERS:
                    limit = f"{MOST_WORDING_CHARACTERS:,} characters over all attributes"
                    raise Fault(line, f"the wording is past the limit of {limit}.")
                if value := value_in(filled, values):
                    raise Fault(
                        line,
                        f"`{kind}` for {attribute.text!r} names the value {value!r}, which would "
                        "read as a fact or give an answer away. Reword it.",
                    )
                owner = owners.setdefault(fold(filled), attribute)
                if owner != attribute and kind not in ("answer", *ABOUT_NO_ATTRIBUTE):
                    raise Fault(
                        line,
                        f"`{kind}` reads the same for {owner.text!r} and {attribute.text!r}. "
                        "Use {attribute}, or give each attribute its own wording.",
                    )
        usual = {kind: chosen[kind] for kind in _KINDS}
        wordings.append(Wording.model_validate({**usual, "answer": chosen["answer"][0]}))
    return wordings


def revision_wording(
    attribute: str, own: Templates, values: Vocabulary
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """A kind whose defaults all use a value as a word is left empty, so that the rest can run."""

    def usable(kind: str) -> tuple[str, ...]:
        if kind in own:
            return tuple(template.text for template in own[kind])
        defaults = _plain_english(kind, is_first_person(own))
        return tuple(t for t in defaults if not value_in(fill(t, attribute=attribute), values))

    return tuple((kind, usable(kind)) for kind in REVISION_KINDS)


def is_first_person(own: Templates) -> bool:
    return any("{subject}" not in template.text for template in own.get("state", ())[:1])


def _plain_english(kind: str, first_person: bool) -> tuple[str, ...]:
    """In the first person, the defaults that need only another possessive, if there are any."""
    defaults = (_KINDS | REVISION_KINDS)[kind].defaults
    if not first_person:
        return defaults
    whose = "your" if kind in ("answer", "remark") else "my"
    turned = [re.sub(r"\{subject\}'s|\b[Tt]heir\b", whose, each) for each in defaults]
    kept = [t[0].upper() + t[1:] for t in turned if not re.search(r"\{subject\}|\bthe[ym]\b", t)]
    return tuple(kept) or defaults


def _defaults(kind: str, attribute: Text, values: Vocabulary, first_person: bool) -> list[Text]:
    if _KINDS[kind].defaults and (value := value_in(attribute.text, values)):
        raise Fault(
            attribute.line,
            f"the attribute's name, {attribute.text!r}, holds the value {value!r}, so every "
            "sentence would too. Give `attribute` another name.",
        )
    clashes = {
        template: value_in(fill(template, attribute=attribute.text), values)
        for template in _plain_english(kind, first_person)
    }
    if clashes and all(clashes.values()):
        raise Fault(
            attribute.line,
            f"the default `{kind}` wording uses the value {next(iter(clashes.values()))!r} as a "
            "word. Write your own `wording` in a YAML scenario.",
        )
    return [Text(template, attribute.line) for template, value in clashes.items() if not value]


def plain_wording() -> Wording:
    defaults = {kind: each.defaults for kind, each in _KINDS.items()}
    return Wording.model_validate(defaults | {"answer": defaults["answer"][0]})


def default_kinds(attribute: Attribute) -> list[str]:
    """The kinds for which a scenario gave no template of its own."""
    templates = attribute.wording.model_dump() | {"answer": [attribute.wording.answer]}
    templates |= dict(attribute.revision_wording)
    return [
        kind
        for kind, each in (_KINDS | REVISION_KINDS).items()
        if each.defaults
        and set(templates.get(kind, ())) <= {*each.defaults, *_plain_english(kind, True)}
    ]


def value_in(template: str, values: Vocabulary) -> str | None:
    # A made-up word stands in each slot, so that the s of "{subject}'s" is still no word.
    mentions = values.find(fill(template, **dict.fromkeys(_SLOTS, "qzxq")))
    return mentions[0].value if mentions else None
