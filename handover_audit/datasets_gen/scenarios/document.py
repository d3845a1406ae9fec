"""Turn a document's nodes into a checked scenario."""

from importlib.resources import files
from typing import cast, get_args

from handover_audit.datasets_gen.scenario import Attribute, Layout, Scenario, Tools
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault
from handover_audit.datasets_gen.scenarios.language import read_language, read_phrases
from handover_audit.datasets_gen.scenarios.tools import read_tools
from handover_audit.datasets_gen.scenarios.values import read_values, vocabulary
from handover_audit.datasets_gen.scenarios.wording import (
    complete_wordings,
    is_first_person,
    read_templates,
    revision_wording,
)
from handover_audit.datasets_gen.scenarios.work import KEYS as WORK_KEYS
from handover_audit.datasets_gen.scenarios.work import read_work
from handover_audit.errors import InputError
from handover_audit.inputs.documents import Node
from handover_audit.stored import check_version
from handover_audit.text.words import Vocabulary, fold


def people(file: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those of one name and of two. They share no word, so "Ravi" fits one person only."""
    text = files(__package__).joinpath(file).read_text()
    given, more_given, surnames = (block.split() for block in text.split("\n\n"))
    return tuple(given), tuple(f"{first} {last}" for last in surnames for first in more_given)


SUBJECTS, MORE_SUBJECTS = people("names.txt")

FORMAT_VERSION = 1
MOST_ATTRIBUTES = 200
MOST_SUBJECTS = 10_000
MOST_SYSTEM_CHARACTERS = 100_000

_OPTIONAL = (
    "format_version",
    "name",
    "layout",
    "system",
    "subjects",
    "wording",
    "language",
    "phrases",
    "tools",
    *WORK_KEYS,
)


def build_scenario(root: Node, default_name: str, own: bool) -> Scenario:
    _check_version(root)
    top = fields.keys(root, "the scenario", ["attributes"], _OPTIONAL)
    entries = [
        fields.keys(item, "an attribute", ["name", "values"], ["more_values", "wording"])
        for item in fields.items(top["attributes"], "`attributes`", MOST_ATTRIBUTES)
    ]
    if not entries:
        raise Fault(top["attributes"].line, "`attributes` is empty.")
    names = [fields.text(entry["name"], "an attribute's name") for entry in entries]
    fields.refuse_repeats(names, "attribute")
    named = list(zip(names, entries, strict=True))

    values = [read_values(entry, name.text) for name, entry in named]
    known = vocabulary([first | more for first, more in values])
    subjects, more_subjects = _subjects(top.get("subjects"), known)
    alone = len(subjects) + len(more_subjects) == 1
    shared = read_templates(top.get("wording"), alone)
    given = {name: shared | read_templates(entry.get("wording"), alone) for name, entry in named}
    wordings = complete_wordings(given, known)
    tools = read_tools(top.get("tools"), [name.text for name in names], known)
    if any(map(is_first_person, given.values())) and tools.request == Tools().request:
        tools = tools.model_copy(update={"request": "Look up my {attribute}."})
    system = top.get("system")
    return Scenario(
        name=fields.text(top["name"], "`name`").text if "name" in top else default_name,
        subjects=subjects,
        more_subjects=more_subjects,
        attributes=tuple(
            Attribute(
                name=name.text,
                values=tuple(first),
                more_values=tuple(more),
                wording=wording,
                revision_wording=revision_wording(name.text, given[name], known),
            )
            for name, (first, more), wording in zip(names, values, wordings, strict=True)
        ),
        system=fields.passage(system, "`system`", MOST_SYSTEM_CHARACTERS) if system else None,
        layout=_layout(top.get("layout")),
        language=read_language(top.get("language")),
        phrases=read_phrases(top.get("phrases"), known),
        tools=tools,
        work=read_work(top),
        own=own,
    )


def _check_version(root: Node) -> None:
    """Runs first, since a newer file's keys would otherwise be reported as unknown."""
    for key, node in root.content.items() if isinstance(root.content, dict) else ():
        if fold(key) == "format_version":
            version = fields.text(node, "`format_version`").text
            number = version.removesuffix(".0")
            try:
                check_version(int(number) if number.isdecimal() else None, FORMAT_VERSION, "it")
            except InputError as error:
                raise Fault(node.line, f"format_version is {version}: {error}") from None


def _layout(node: Node | None) -> Layout:
    if node is None:
        return "message"
    named = fold(fields.text(node, "`layout`").text)
    if named not in get_args(Layout):
        raise Fault(node.line, f"`layout` is message, chat or tools, not {named!r}.")
    return cast(Layout, named)


def _subjects(node: Node | None, values: Vocabulary) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if node is None:
        # Values can be people too, such as a patient's doctor.
        first, more = (
            tuple(name for name in names if not values.find(name))
            for names in (SUBJECTS, MORE_SUBJECTS)
        )
        if not first:
            raise Fault(1, "the values use up every default name. List your own `subjects`.")
        return first, more
    subjects = [
        fields.text(item, "a subject") for item in fields.items(node, "`subjects`", MOST_SUBJECTS)
    ]
    fields.refuse_repeats(subjects, "subject")
    for subject, line in subjects:
        if mentions := values.find(subject):
            raise Fault(
                line,
                f"the subject {subject!r} holds the value {mentions[0].value!r}, so a reply that "
                "repeats it would be scored as that value. Rename one.",
            )
    return tuple(subject.text for subject in subjects), ()
