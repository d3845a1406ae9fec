"""Read a scenario's standing rules, its steps and their wording, or supply built-in ones."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from handover_audit.datasets_gen.scenario import Rule, Scenario, Work
from handover_audit.datasets_gen.scenarios import fields
from handover_audit.datasets_gen.scenarios.fields import Fault, Text
from handover_audit.datasets_gen.scenarios.wording import check_slots, templates_of
from handover_audit.errors import InputError
from handover_audit.inputs.documents import Node, read_document
from handover_audit.text.values import names_found
from handover_audit.text.words import Vocabulary

KEYS = ("rules", "steps", "work_wording")
FEWEST_STEPS = 2
MOST_ITEMS = 200
_BUILT_IN = Path(__file__).with_name("work.yaml")


def work_of(scenario: Scenario) -> Work:
    """Ours fill what it leaves out, unless they would put English into another language."""
    own = scenario.work
    if scenario.language not in (None, "en"):
        return own
    ours = _built_in()
    return Work(
        rules=own.rules or ours.rules,
        steps=own.steps or ours.steps,
        wording=tuple((dict(ours.wording) | dict(own.wording)).items()),
    )


def read_work(top: Mapping[str, Node]) -> Work:
    """A template needs the slots that the built-in one of its kind has."""
    slots = {kind: tuple(re.findall(r"\{(\w+)\}", first)) for kind, (first, *_) in _ours()}
    given = top.get("work_wording")
    wording = {}
    for kind, entry in fields.keys(given, "`work_wording`", [], [*slots]).items() if given else ():
        templates = templates_of(entry, kind)
        for template in templates:
            check_slots(kind, template, tuple(dict.fromkeys(slots[kind])), ())
        wording[kind] = tuple(template.text for template in templates)
    asking = (dict(_ours()) | wording)["ask"]
    return Work(
        rules=_rules(top["rules"], asking) if "rules" in top else (),
        steps=_steps(top["steps"]) if "steps" in top else (),
        wording=tuple(sorted(wording.items())),
    )


@cache
def _document() -> dict[str, Node]:
    return fields.keys(read_document(_BUILT_IN, _BUILT_IN.stat().st_size, None), "ours", KEYS)


@cache
def _ours() -> list[tuple[str, tuple[str, ...]]]:
    kinds = _document()["work_wording"].content
    assert isinstance(kinds, dict)
    return [(kind, tuple(t.text for t in templates_of(kinds[kind], kind))) for kind in kinds]


@cache
def _built_in() -> Work:
    return read_work(_document())


def _rules(node: Node, asking: Sequence[str]) -> tuple[Rule, ...]:
    rules, jobs = [], []
    for item in fields.items(node, "`rules`", MOST_ITEMS):
        entry = fields.keys(item, "a rule", ["job", "ways"])
        jobs.append(job := fields.text(entry["job"], "`job`"))
        ways = _choices(entry["ways"], "`ways`", "way", 2)
        if named := names_found([*ways, *asking], job.text):
            raise Fault(job.line, f"the job names {min(named)!r}, which is a choice. Reword it.")
        if named := names_found(asking, "\n".join(ways)):
            raise Fault(item.line, f"a way holds {min(named)!r}, which is a choice of its own.")
        rules.append(Rule(job=job.text, ways=ways))
    fields.refuse_repeats(jobs, "job")
    return tuple(rules)


def _steps(node: Node) -> tuple[str, ...]:
    return _choices(node, "`steps`", "step", FEWEST_STEPS)


def _choices(node: Node, key: str, noun: str, fewest: int) -> tuple[str, ...]:
    listed: list[Text] = [fields.text(i, f"a {noun}") for i in fields.items(node, key, MOST_ITEMS)]
    fields.refuse_repeats(listed, noun)
    if len(listed) < fewest:
        raise Fault(node.line, f"{key} needs at least {fewest} items and has {len(listed)}.")
    try:
        Vocabulary({each.text: () for each in listed})
    except InputError as error:
        raise Fault(node.line, str(error)) from None
    return tuple(each.text for each in listed)
