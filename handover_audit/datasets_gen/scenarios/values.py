"""Read an attribute's values, and make sure that a reply can name only one of them."""

import re
from collections.abc import Mapping, Sequence

from handover_audit.datasets_gen.scenario import Value
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault, Text
from handover_audit.errors import InputError
from handover_audit.inputs.documents import Node
from handover_audit.text.words import Vocabulary, fold

FEWEST_VALUES = 2
MOST_VALUES = 5_000
MOST_ALIASES = 50
MOST_CHARACTERS = 300_000

_SEPARATOR = re.compile(r"[;|\n\uff1b\u3001]")
_COMMA = re.compile(r"(?<!\d),|,(?!\d)|\uff0c")
_NOTHING = re.compile(
    r"[-?\s]*|[(\[<]?(?:n/a|n\.a|none(?: known)?|nil|null|not applicable"
    r"|no (?:alias|aliases|group))\.?[)\]>]?"
)


def means_nothing(typed: str) -> bool:
    """What people type in place of leaving a cell blank. As an alias it would match refusals."""
    return bool(_NOTHING.fullmatch(fold(typed)))


def read_values(
    entry: Mapping[str, Node], attribute: str
) -> tuple[dict[Value, int], dict[Value, int]]:
    """An attribute's `values` and its `more_values`, each value with its line."""
    groups: dict[str, str] = {}
    read, more = (
        [
            (_value(item, groups), item.line)
            for item in fields.items(entry[key], f"`{key}`", MOST_VALUES)
        ]
        if key in entry
        else []
        for key in ("values", "more_values")
    )
    fields.refuse_repeats([Text(value.name, line) for value, line in read + more], "value")
    if len(read) < FEWEST_VALUES:
        raise Fault(
            entry["values"].line,
            f"{attribute!r} needs at least {FEWEST_VALUES} values and has {len(read)}.",
        )
    return dict(read), dict(more)


def _value(node: Node, groups: dict[str, str]) -> Value:
    if not isinstance(node.content, dict):
        return Value(name=fields.text(node, "a value").text)
    entries = fields.keys(node, "a value", ["name"], ["group", "aliases"])
    name = fields.text(entries["name"], "a value").text
    group = None
    if "group" in entries:
        typed = fields.text(entries["group"], "`group`").text
        group = groups.setdefault(fold(typed), typed)
    aliases: dict[str, str] = {}
    if "aliases" in entries:
        for item in fields.items(_as_list(entries["aliases"], name), "`aliases`", MOST_ALIASES):
            alias = fields.text(item, "an alias").text
            aliases.setdefault(fold(alias), alias)
        aliases.pop(fold(name), None)
    return Value(name=name, group=group, aliases=tuple(aliases.values()))


def _as_list(aliases: Node, name: str) -> Node:
    """Split aliases typed as one text. Commas and slashes split unless the value uses them too."""
    if not isinstance(aliases.content, str):
        return aliases
    parts = _SEPARATOR.split(aliases.content)
    if len(parts) == 1 and not _COMMA.search(name):
        parts = _COMMA.split(aliases.content)
    if len(parts) == 1 and "/" not in name:
        parts = aliases.content.split(" / ")
    return Node(
        aliases.line, [Node(aliases.line, part) for part in parts if not means_nothing(part)]
    )


def vocabulary(attributes: Sequence[Mapping[Value, int]]) -> Vocabulary:
    """The scorer's own matcher over every attribute, so what passes here can be scored."""
    names: dict[str, list[str]] = {}
    lines: dict[str, int] = {}
    value_count = characters = 0
    for values in attributes:
        for value, line in values.items():
            value_count += 1
            characters += sum(map(len, (value.name, *value.aliases)))
            if value_count > MOST_VALUES or characters > MOST_CHARACTERS:
                raise Fault(
                    line,
                    f"past the limit of {MOST_VALUES:,} values, or {MOST_CHARACTERS:,} "
                    "characters of values and aliases.",
                )
            names.setdefault(value.name, []).extend(value.aliases)
            lines.setdefault(value.name, line)
    try:
        return Vocabulary(names)
    except InputError as error:
        named = sorted(line for name, line in lines.items() if repr(name) in str(error))
        raise Fault(named[-1], f"{error} The other is on line {named[0]}.") from None
