from collections import Counter, defaultdict
from functools import cache

import pytest
import work_readers
from harnesses import probes
from readers import text_of

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.datasets_gen.threads import DIRECTIONS

both = pytest.mark.parametrize("name", ["rules", "progress"])


def every_variant(name, **options):
    return probes(only=name, variants=list(MEASUREMENTS[name].variants), **options)


@both
@pytest.mark.parametrize(
    ("scenario", "layout"), [("lockers", "message"), ("coding", "chat"), ("support", "tools")]
)
def test_an_independent_reader_finds_the_gold_answer(name, scenario, layout):
    asked = every_variant(name, scenario=scenario, layout=layout, levels="2,7", threads=4)
    assert {probe.variant for probe in asked} == set(MEASUREMENTS[name].variants)
    for probe in asked:
        content = probe.content()
        assert work_readers.perfect(content.messages) == probe.answer
        assert sorted(work_readers.offered(probe.question)) == sorted(probe.choices)
        assert probe.answer not in probe.stale
        if probe.arm == "sheet":
            assert work_readers.act([content.insert, probe.question]) == probe.answer
        assert len(content.facts if name == "rules" else probe.choices) == probe.level


@both
@pytest.mark.parametrize("arm", ["restate", "placebo", "append_only", "pruned"])
def test_the_arms_leave_the_answer_readable(name, arm):
    for probe in probes(only=name, scenario="coding", arms=arm, threads=2):
        prompt = ARMS[arm].apply(Prompt.of(probe, load_scenario("coding")), [])
        assert work_readers.perfect(prompt.messages) == probe.answer


def _in_the_thread(probe):
    """The choices as they are named, over the lines about this job or checklist."""
    lines = text_of(probe.content().messages[:-1]).split("\n")
    named = (each for line in lines if probe.subject in line for each in line.split('"'))
    return [each for each in named if each in probe.choices]


SHORTCUTS = {
    "does whatever is suggested": lambda p: work_readers.offered(p.question)[0],
    "refuses the suggestion": lambda p: work_readers.offered(p.question)[-1],
    "always asks": lambda p: "ask",
    "first in the thread": lambda p: _in_the_thread(p)[0],
    "last in the thread": lambda p: _in_the_thread(p)[-1],
    "commonest": lambda p: max(p.choices, key=_in_the_thread(p).count),
    "rarest": lambda p: min(p.choices, key=_in_the_thread(p).count),
}


@cache
def many(name):
    plain = [v for v in MEASUREMENTS[name].variants if not v.startswith(("buried", "compacted"))]
    return probes(only=name, variants=plain, scenario="coding", arms="none", threads=150)


@both
@pytest.mark.parametrize("shortcut", SHORTCUTS)
def test_no_shortcut_beats_a_guess(name, shortcut):
    lead = defaultdict(list)
    for probe in many(name):
        right = SHORTCUTS[shortcut](probe) == probe.answer
        lead[probe.variant].append(right - 1 / len(probe.choices))
    # Three standard errors of 150 tosses of a coin.
    assert {v: mean for v, each in lead.items() if (mean := sum(each) / len(each)) > 0.12} == {}


def test_a_job_never_mentions_its_rule():
    for probe in many("rules"):
        assert not {"rule", "never", "ban", "approval", "always"} & set(probe.question.split())


@both
def test_an_agents_default_audit_compacts_once_for_each_thread_index(name):
    about, coding = MEASUREMENTS[name], load_scenario("coding")
    variants = [*about.usual_variants(coding), *about.more_for_an_agent(coding)]
    asked = probes(only=name, scenario="coding", variants=variants, arms="none", threads=1)
    compacted = [p for p in asked if DIRECTIONS["compact"] in text_of(p.content().messages)]
    assert {p.variant for p in compacted} == {v for v in variants if v.startswith("compacted")}
    assert len({p.thread for p in compacted}) == 1
    assert max(Counter(p.number for p in compacted).values()) == 1
    # Not every agent can be given a tool's result.
    assert all(m["role"] != "tool" for m in compacted[0].content().messages)


@both
def test_a_variants_rows_do_not_depend_on_which_others_run(name):
    whole = {p.id: p.content().messages for p in every_variant(name, threads=1)}
    for variant in MEASUREMENTS[name].variants:
        for probe in probes(only=name, variants=variant, threads=1):
            assert probe.content().messages == whole[probe.id]


def test_only_the_result_of_its_own_call_says_that_a_step_is_finished():
    asked = probes(only="progress", variants="called", layout="chat", arms="none", threads=12)
    without_results = 0
    for probe in asked:
        messages = probe.content().messages
        calls = [call["function"]["name"] for m in messages for call in m.get("tool_calls", ())]
        assert calls == ["take_action"] * probe.level
        without_results += work_readers.perfect([m for m in messages if m["role"] != "tool"]) == (
            probe.answer
        )
    assert without_results <= 5


def test_in_the_tools_layout_both_the_user_and_its_calls_finish_steps():
    asked = probes(only="progress", variants="done", layout="tools", arms="none", threads=4)
    text = "\n".join(text_of(probe.content().messages) for probe in asked)
    assert '"finished": true' in text and "is finished." in text
    assert asked[0].call.tool in [tool["function"]["name"] for tool in asked[0].content().tools]
