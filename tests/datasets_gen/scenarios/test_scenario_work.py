"""A scenario's own rules and steps, and scenarios in the first person."""

import re
from pathlib import Path

import pytest
import work_readers
import yaml
from harnesses import probes
from readers import text_of

from handover_audit.datasets_gen.measurements import GENERATED
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.scenarios.work import work_of
from handover_audit.errors import InputError
from handover_audit.resolving import conversation_defaults, load_plan

FIRST_PERSON = Path(__file__).parents[2] / "cases/first-person.yaml"
FACTS = "attributes:\n  - name: drug\n    values: [warfarin, heparin, apixaban]\n"
RULES = "rules:\n  - {job: page the doctor, ways: [bleep, mobile]}\n"
STEPS = "steps: [take bloods, weigh the patient]\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "own.yaml"
        path.write_text(text, encoding="utf-8")
        return str(path)

    return save


def test_its_own_rules_and_steps_are_used_however_few(saved):
    asked = probes(scenario=saved(FACTS + RULES + STEPS), only="rules,progress", threads=2)
    assert {probe.level for probe in asked} == {1, 2}
    assert len({probe.condition for probe in asked}) == 12 + 8
    answers = {probe.answer for probe in asked}
    assert answers == {"bleep", "mobile", "ask", "take bloods", "weigh the patient"}
    assert all(work_readers.perfect(p.content().messages) == p.answer for p in asked)


def test_only_work_that_is_given_changes_the_digest(saved):
    assert load_scenario(saved(FACTS)).digest == "17f47ac86de479f5"
    more = ("", RULES, STEPS, "work_wording: {ask: check}\n")
    assert len({load_scenario(saved(FACTS + each)).digest for each in more}) == len(more)


def test_another_language_gets_no_english_and_can_give_its_own(saved):
    german = FACTS + "language: de\n"
    only = conversation_defaults(Options(scenario=saved(german)), is_agent=True)["only"]
    assert not {"rules", "progress"} & set(only)
    with pytest.raises(
        InputError, match=r"not in English, so it needs its own steps, work_wording"
    ):
        probes(scenario=saved(german), only="progress")

    ours = work_of(load_scenario("lockers")).wording
    slots = {kind: " ".join(re.findall(r"\{\w+\}", first)) for kind, (first, *_) in ours}
    wording = {kind: f"zz{number} {its}" for number, (kind, its) in enumerate(slots.items())}
    whole = saved(german + RULES + STEPS + yaml.safe_dump({"work_wording": wording}))
    assert {"rules", "progress"} <= set(
        conversation_defaults(Options(scenario=whole), True)["only"]
    )
    for name, variant in (("rules", "never_granted"), ("progress", "undone")):
        (probe,) = probes(scenario=whole, only=name, variants=variant, arms="none", threads=1)
        words = set(re.findall(r"\b[a-z]{2,}\b", text_of(probe.content().messages)))
        assert words <= set(re.findall(r"\w+", RULES + STEPS))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("rules: [never shout]\n", "a rule needs keys, such as `job:`"),
        ("rules:\n  - {job: call, ways: [bleep]}\n", "`ways` needs at least 2 items and has 1"),
        ("rules:\n  - {job: call, ways: [bleep, Bleep]}\n", "the way 'Bleep' is also on line"),
        ("rules:\n  - {job: bleep her, ways: [bleep, text]}\n", "the job names 'bleep'"),
        ("rules:\n  - {job: call, ways: [ask Jo, text]}\n", "a way holds 'ask'"),
        (RULES + RULES.removeprefix("rules:\n"), "the job 'page the doctor' is also on line"),
        ("steps: [one]\n", "`steps` needs at least 2 items"),
        ("steps: [give 5 mg, give 5mg]\n", "give 5"),
        ("work_wording: {ban: Never.}\n", r"`ban` needs \{way\}"),
        ("work_wording: {bann: Never.}\n", "Did you mean 'ban'"),
        ("wording: {state: 'It is {value}.'}\n", r"`state` needs \{subject\}"),
    ],
)
def test_a_fault_is_named_with_its_line(saved, more, message):
    with pytest.raises(InputError, match=rf"own\.yaml, line \d+: .*{message}"):
        load_scenario(saved(FACTS + more))


TWO_VALUED = FIRST_PERSON.read_text().partition("attributes:")[0] + (
    "attributes:\n  - {name: seat, values: [window, aisle]}\n"
    "  - {name: meal, values: [vegan, fish]}\n"
)


@pytest.mark.parametrize("text", [FIRST_PERSON.read_text(), TWO_VALUED], ids=["many", "two"])
def test_in_the_first_person_the_last_value_said_is_the_gold_answer(saved, text):
    asked = Options(scenario=saved(text), arms=("none",), threads=3)
    plan = load_plan(asked.with_defaults(preset="quick", **conversation_defaults(asked, False)))
    assert {"update_depth", "delay", "commonplace"} <= {d.measurement for d in plan.designs}
    assert plan.skipped and all(re.search(r"needs .*\d facts", s.reason) for s in plan.skipped)
    for probe in plan.probes():
        said = [m["content"] for m in probe.content().messages if m["role"] == "user"]
        assert "me's" not in " ".join(said) and probe.variant != "near_name"
        values = "|".join(plan.scenario.values[probe.attribute])
        *_, last = ["", *(line for line in said[:-1] if f"my {probe.attribute}" in line.lower())]
        newest = re.findall(values, last)[:: 1 if " replaces " in last else -1]
        assert (newest or [""])[0] == probe.answer


def test_every_measurement_copes_with_two_values(saved):
    two = saved("attributes:\n  - {name: seat, values: [window, aisle]}\n")
    for probe in probes(scenario=two, only=list(GENERATED), arms="none", threads=2):
        assert probe.scoring != "current" or probe.answer in ("window", "aisle")
        if probe.measurement == "update_depth" and probe.stale:
            assert probe.answer != probe.stale[-1]
