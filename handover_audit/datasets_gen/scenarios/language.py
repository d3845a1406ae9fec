"""Read the phrases that put a scenario in its own language, and say which are still English."""

import re
from collections.abc import Iterator

from handover_audit.datasets_gen.filler.phrases import REPLY_MARK, wordings_of
from handover_audit.datasets_gen.scenario import Phrases, Scenario, StandIns
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault, Text
from handover_audit.datasets_gen.scenarios.revision_wording import REVISION_KINDS
from handover_audit.datasets_gen.scenarios.wording import MOST_TEMPLATE_CHARACTERS, default_kinds
from handover_audit.inputs.documents import Node
from handover_audit.text.words import Vocabulary, fold

MOST_LINES = 1_000

_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]{2,8})*")
_CHOICE = re.compile(r"\{[^{}|]*\|[^{}]*\}")
_ARROWS = re.compile(r" ?>> ?")
_SLOT = re.compile(r"\{\w+\}")


def read_language(node: Node | None) -> str | None:
    if node is None:
        return None
    typed = fields.text(node, "`language`").text
    if not (code := _LANGUAGE.fullmatch(fold(typed))):
        raise Fault(node.line, f"`language` is a code such as de or pt-BR, not {typed!r}.")
    return code[1]


def read_phrases(node: Node | None, values: Vocabulary) -> Phrases:
    if node is None:
        return Phrases()
    read: dict[str, object] = {}
    for key, entry in fields.keys(node, "`phrases`", [], list(Phrases.model_fields)).items():
        match key:
            case "acknowledgements" | "small_talk":
                read[key] = _templates(entry, key)
            case "general_knowledge":
                read[key] = tuple(_general_knowledge(entry, values))
            case "stand_ins":
                words = fields.keys(entry, "`stand_ins`", list(StandIns.model_fields))
                read[key] = {k: _phrase(word, f"`{k}`", values) for k, word in words.items()}
            case "ask_for_json":
                read[key] = _json_request(entry, values)
            case _:
                read[key] = _phrase(entry, f"`{key}`", values)
    return Phrases.model_validate(read)


def english_parts(scenario: Scenario, with_revision: bool = True) -> list[str]:
    """The keys that the scenario leaves to the built-in English."""
    parts = [f"phrases.{key}" for key, given in scenario.phrases if not given]
    lacking: dict[str, list[str]] = {}
    for attribute in scenario.attributes:
        for kind in default_kinds(attribute):
            if with_revision or kind not in REVISION_KINDS:
                lacking.setdefault(kind, []).append(attribute.name)
    if all(len(lacking.get(kind, ())) == len(scenario.attributes) for kind in REVISION_KINDS):
        lacking = {kind: names for kind, names in lacking.items() if kind not in REVISION_KINDS}
        parts.append("the wording of revision and conversational")
    for kind, names in lacking.items():
        some = f" ({', '.join(names)})" if len(names) < len(scenario.attributes) else ""
        parts.append(f"wording.{kind}{some}")
    return parts


def _phrase(node: Node, what: str, values: Vocabulary) -> str:
    text = fields.text(node, what, MOST_TEMPLATE_CHARACTERS).text
    if slot := _SLOT.search(text):
        raise Fault(node.line, f"{what} is used as it stands, so it cannot hold {slot[0]}.")
    if mentions := values.find(text):
        raise Fault(
            node.line,
            f"{what} names the value {mentions[0].value!r}, which would read as a fact or give "
            "an answer away. Reword it.",
        )
    return text


def _json_request(node: Node, values: Vocabulary) -> str:
    text = _phrase(node, "`ask_for_json`", values)
    if '"answer"' not in text:
        raise Fault(
            node.line,
            '`ask_for_json` must show the form {"answer": "..."}, with straight quotation marks. '
            "Replies are read by that key in every language.",
        )
    return text


def _general_knowledge(node: Node, values: Vocabulary) -> Iterator[tuple[str, str]]:
    if not isinstance(node.content, dict) or not 0 < len(node.content) <= MOST_LINES:
        raise Fault(
            node.line,
            f"`general_knowledge` needs 1 to {MOST_LINES:,} lines of `question: answer`, "
            "with no `- ` before them.",
        )
    for typed, entry in node.content.items():
        question = _phrase(Node(entry.line, typed), "a general-knowledge question", values)
        answer = fields.text(entry, "a general-knowledge answer").text
        if Vocabulary({answer: ()}).find(question):
            raise Fault(entry.line, f"the question holds its own answer, {answer!r}. Reword it.")
        yield question, answer


def _templates(node: Node, key: str) -> tuple[str, ...]:
    lines = [
        fields.text(item, f"a line of `{key}`", MOST_TEMPLATE_CHARACTERS)
        for item in fields.items(node, f"`{key}`", MOST_LINES)
    ]
    fields.refuse_repeats(lines, "line")
    return tuple(_template(line, key) for line in lines)


def _template(typed: Text, key: str) -> str:
    template, line = _ARROWS.sub(REPLY_MARK, typed.text), typed.line
    fixed = _CHOICE.sub("", template)
    if "{" in fixed or "}" in fixed:
        raise Fault(line, f"in `{key}`, braces hold choices, as in {{this|that}}, and do not nest.")
    marks = template.count(">>")
    if marks > (key == "small_talk") or marks != fixed.count(">>") or REPLY_MARK + ">" in template:
        raise Fault(line, "only `small_talk` takes >>: once in a line, and outside braces.")
    if not all(turn.strip() for each in wordings_of(template) for turn in each.split(REPLY_MARK)):
        raise Fault(line, f"this line of `{key}` can give a blank message.")
    return template
