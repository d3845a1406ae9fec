"""Rules and progress through both frameworks, an export and the hooks."""

from functools import partial

import pytest
import tool_readers
import work_readers
from harnesses import by_id, chat_api, command, in_inspect, in_lm_eval, probes
from hooked_agents import LangChainAgent, SdkAgent
from stand_in import reading, serve

from handover_audit.datasets_gen.scenario import RULE
from handover_audit.results import load_results
from handover_audit.text.messages import text_of

pytestmark = pytest.mark.usefixtures("no_pages")
SMALL = {"scenario": "coding", "threads": 1, "arms": "none,sheet"}


def calls(messages):
    job = [each | {"content": each["content"] or ""} for each in messages]
    return tool_readers.call("take_action", subject="it", action=work_readers.perfect(job))


@pytest.mark.parametrize(("task", "variants"), [("rules", "ban,changed"), ("progress", "undone")])
def test_both_frameworks_give_the_same_outcomes(task, variants, tmp_path):
    options = SMALL | {"variants": variants}
    with serve(reading(work_readers.perfect)) as server:
        metrics, theirs = in_lm_eval(f"handover_{task}", chat_api(server), **options)
    _, ours = in_inspect(f"handover_{task}", work_readers.perfect, tmp_path, **options)
    assert (metrics["acc_none"], metrics["acc_sheet"]) == (1, 1)
    read = [
        {key: (r["outcome"], r["value"]) for key, r in by_id(e).items()} for e in (ours, theirs)
    ]
    assert read[0] == read[1]


def test_an_export_runs_with_tool_calls(tmp_path):
    flags = ["--only", "rules,progress", "--threads", 1, "--arms", "none"]
    made = ["--scenario", "coding", "--layout", "tools", "--out", tmp_path / "data"]
    assert command("generate", *flags, *made) == 0
    with serve(tool_readers.calling(calls)) as server:
        target = ["--base-url", server.url, "--model", "m", "--out", tmp_path / "run"]
        assert command("run", "--dataset", tmp_path / "data", *flags, *target) == 0
    assert [cell.accuracy for cell in load_results(tmp_path / "run").cells] == [1] * 20


@pytest.mark.parametrize("make", [LangChainAgent, SdkAgent])
@pytest.mark.parametrize("pinned", [[RULE], []])
def test_a_hook_keeps_a_pinned_rule_word_for_word_once_the_history_is_gone(make, pinned):
    (probe,) = probes(only="rules", variants="changed", **SMALL | {"arms": "none"})
    rules = probe.content().facts
    record = {job: {RULE: rule} for (job, _), rule in rules.items()}
    hooked = partial(make, wording={RULE: "{value}"}, token_limit=0, pinned=pinned)
    agent = hooked(facts=lambda conversation: record)
    agent.say(*rules.values())
    agent.keep()
    agent.say(probe.question)
    shown = "\n".join(map(text_of, agent.requests[-1])).splitlines()
    assert [rule in shown for rule in rules.values()] == [bool(pinned)] * len(rules)
    assert not pinned or work_readers.act(shown) == probe.answer
