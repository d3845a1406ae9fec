"""eval.yaml, which makes a dataset a benchmark on the Hub, and a task that Inspect can run.

It may name only Inspect's own scorers, so one regular expression stands in for `score_reply`.
"""

import re
from collections.abc import Iterable

import yaml

from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.scenarios.work import work_of
from handover_audit.hub.manifest import Manifest
from handover_audit.text.cues import pattern

_SIGNS = ("denial", "ended", "formerly", "taking_back", "doubt", "condition", "or")


def eval_yaml(manifest: Manifest) -> str:
    assert manifest.probes
    scenario = manifest.probes.scenario
    scoring = reply_pattern(scenario.aliases, ways_of(scenario))
    tasks = [
        {
            "id": task,
            "config": subset,
            "split": manifest.split,
            "field_spec": {
                "input": "prompt",
                "target": "answer",
                "metadata": ["id", "thread", "variant", "level"],
            },
            "solvers": [{"name": "generate", "args": {"temperature": 0.0}}],
            "scorers": [{"name": "pattern", "args": {"pattern": scoring}}],
        }
        for task, subset in manifest.tasks.items()
    ]
    document = {
        "name": "Handover Bench",
        "description": "How often a model gives the fact or rule that stands now, among "
        "look-alike facts and after changes, as its context gets longer.",
        "evaluation_framework": "inspect-ai",
        "tasks": tasks,
    }
    return yaml.safe_dump(document, sort_keys=False, width=100)


def ways_of(scenario: Scenario) -> list[str]:
    """Every choice that a job may offer."""
    work = work_of(scenario)
    return [*(way for rule in work.rules for way in rule.ways), *dict(work.wording)["ask"]]


def reply_pattern(known_values: Iterable[str], choices: Iterable[str]) -> str:
    """Captures the one choice or value that a reply plainly gives, and else does not match."""
    values, ways, taking = _any_of(known_values), _any_of(choices), pattern("taking_a_choice")
    after_thinking = r"\A(?:.*</think>)?(?!.*think>)"
    # A choice has to make up the first sentence, since to name one is not to take it.
    choice = (
        rf"\W*(?:{taking}\W+)*(?P<way>{ways})(?:\W+{taking})*(?:[^\w?]*\Z|[^\w?]*[.!\n]"
        rf"|\W+{pattern('giving_a_reason')})"
        rf"(?!.*(?:(?!(?P=way)\b){ways}|{pattern('withdrawing_a_choice')}))"
    )
    value = (
        rf"(?!.*(?:{pattern(*_SIGNS)}|n['\u2019]t\b|\?))"
        rf"(?=.*?(?P<value>{values}))(?!.*(?!(?P=value)\b){values})"
    )
    return f"(?s){after_thinking}(?:{choice}|{value})"


def _any_of(names: Iterable[str]) -> str:
    return rf"\b(?:{'|'.join(map(re.escape, sorted(set(names))))})\b"
