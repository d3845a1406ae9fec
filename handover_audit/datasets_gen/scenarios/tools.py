"""Read the tools that a scenario names for the `tools` layout."""

import re
from collections.abc import Sequence

from handover_audit.datasets_gen.scenario import Action, Tools
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault
from handover_audit.datasets_gen.scenarios.wording import (
    MOST_TEMPLATE_CHARACTERS,
    check_slots,
    value_in,
)
from handover_audit.datasets_gen.tools import SUBJECT
from handover_audit.inputs.documents import Node
from handover_audit.text.words import Vocabulary, fold

MOST_ACTIONS = 100
_NAME = re.compile(r"[A-Za-z_][\w-]{0,63}", re.ASCII)
"""What OpenAI, Anthropic and Gemini all accept."""
_NAMES = ("lookup", "other", "name", "argument")
_SLOTS = {
    "request": (("subject",), ("attribute",)),
    "job": (("subject",), ("attribute",)),
    "instruction": ((), ("tool",)),
    "description": ((), ()),
}


def read_tools(node: Node | None, attributes: Sequence[str], values: Vocabulary) -> Tools:
    if node is None:
        return Tools()
    given = fields.keys(node, "`tools`", [], list(Tools.model_fields))
    listed = given.pop("actions", None)
    spelling = {fold(name): name for name in attributes}
    actions: dict[str, Action] = {}
    for item in fields.items(listed, "`actions`", MOST_ACTIONS) if listed else ():
        optional = ["argument", "description", "job"]
        entry = fields.keys(item, "an action", ["attribute", "name"], optional)
        named = fields.text(entry.pop("attribute"), "`attribute`")
        if (attribute := spelling.pop(fold(named.text), None)) is None:
            problem = "is not an attribute of the scenario, or has an action already"
            raise Fault(named.line, f"{named.text!r} {problem}.")
        actions[attribute] = action = Action(**_texts(entry, values))
        if action.argument == SUBJECT:
            raise Fault(item.line, f"every action has a `{SUBJECT}`. Name `argument` otherwise.")
    tools = Tools(**_texts(given, values), actions=actions)
    shapes = {(a.name, a.argument, a.description) for a in map(tools.action, attributes)}
    names = [tools.lookup, tools.other, *(name for name, *_ in shapes)]
    if twice := sorted(name for name in names if names.count(name) > 1):
        raise Fault(node.line, f"two different tools are called {twice[0]!r}. Rename one.")
    return tools


def _texts(entries: dict[str, Node], values: Vocabulary) -> dict[str, str]:
    texts = {}
    for key, entry in entries.items():
        text = fields.text(entry, f"`{key}`", MOST_TEMPLATE_CHARACTERS)
        if key not in _NAMES:
            check_slots(key, text, *_SLOTS[key])
        elif not _NAME.fullmatch(text.text):
            raise Fault(
                text.line, f"`{key}` takes up to 64 of a-z, digits, _ and -, a letter first."
            )
        if value := value_in(text.text, values):
            raise Fault(text.line, f"`{key}` names the value {value!r}, which gives it away.")
        texts[key] = text.text
    return texts
