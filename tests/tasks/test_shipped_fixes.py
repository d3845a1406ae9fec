"""The arms that measure the sheet as it ships, and the loop from a failed gate to a passed one."""

import re

import pytest
import readers
import real_agents
from harnesses import command, in_inspect, probes

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.results import load_results

CHANGED = {"only": "update_depth", "variants": "buried", "levels": 3, "threads": 2, "questions": 1}
every_layout = pytest.mark.parametrize("layout", ["message", "chat", "tools"])
every_scenario = pytest.mark.parametrize("scenario", ["lockers", "medicines", "support"])


def applied(arm, scenario, layout):
    for probe in probes(**CHANGED, arms=arm, scenario=scenario, layout=layout):
        before = Prompt.of(probe, load_scenario(scenario))
        yield before, ARMS[arm].apply(before, [])


@every_layout
@every_scenario
def test_pruning_leaves_each_facts_last_statement_and_no_plain_earlier_one(scenario, layout):
    for before, after in applied("pruned", scenario, layout):
        text, said = readers.text_of(after.messages), before.content.statements
        last = {each.fact: each for each in said}.values()
        left, current = [each for each in said if each.text in text], [e for e in said if e in last]
        assert [each for each in left if each in last] == current
        # The other scenarios' statements say more, such as who confirmed them.
        assert left == current or (scenario != "lockers" and layout != "tools")
        assert text.endswith(before.probe.question)


@every_layout
def test_appended_sheets_stay_and_the_last_is_right(layout):
    for before, after in applied("append_only", "lockers", layout):
        sheets = re.findall(
            r"(?s)\[Handover: current facts\]\n(.*?)\[End", readers.text_of(after.messages)
        )
        probe = before.probe
        values = [readers.versions(sheet, probe.subject) for sheet in sheets]
        assert list(dict.fromkeys(each[0] for each in values if each)) == [
            *probe.stale,
            probe.answer,
        ]
        assert dict(readers.statements(sheets[-1])) == {
            f.subject: v for f, v in before.content.facts.items()
        }
        assert [m["role"] for m in after.messages] == [m["role"] for m in before.messages]


def writer_and_reader(follows_pronouns):
    """As the writer, it takes any locker value for the last person named. It reads only sheets."""
    values = "|".join(load_scenario("lockers").values["locker"])
    names = "|".join(load_scenario("lockers").subjects)

    def respond(messages):
        last = messages[-1]["content"]
        if not messages[0]["content"].startswith("You keep a record"):
            asked = re.findall(rf"\b({names})\b", messages[-3]["content"] + last.splitlines()[-1])
            return dict(readers.statements(last)).get(asked[-1], "I don't know.")
        notes = messages[-3]["content"] if messages[-2]["content"] == "And the message?" else ""
        turns = re.findall(r"(?m)^(?:User|Assistant): .*", notes) * follows_pronouns
        who = re.findall(rf"\b({names})\b", "\n".join([*turns, last]))
        what = re.findall(rf"\b({values})\b", last) or re.findall(
            rf"\b({values})\b", "".join(turns[-1:])
        )
        return f"{who[-1]} | locker | {what[-1]}" if who and what else "NONE"

    return respond


@pytest.mark.parametrize("follows_pronouns", [True, False])
def test_only_the_conversational_wording_exposes_a_writer_of_single_messages(
    follows_pronouns, tmp_path
):
    options = {"variants": "plain,conversational", "levels": 1, "threads": 3, "questions": 1}
    model = writer_and_reader(follows_pronouns)
    metrics, _ = in_inspect(
        "handover_update_depth", model, tmp_path, **options, arms="written_focused", layout="chat"
    )
    assert metrics["acc_written_focused_plain_1"] == 1
    assert metrics["acc_written_focused_conversational_1"] == follows_pronouns


def test_a_compacting_agent_fails_as_reverted_and_passes_with_the_middleware(
    here, monkeypatch, no_pages
):
    monkeypatch.setenv("OPENAI_BASE_URL", real_agents.url())
    monkeypatch.setenv("AGENT_MODEL", "faulty")
    monkeypatch.setenv("AGENT_COMPACT_AT", "300")
    recipe = (real_agents.EXAMPLES / "langgraph_agent.py").read_text()
    flags = ["--agent", "agent.py:conversation", "--only", "update_depth", "--variants", "buried"]
    flags += [
        "--levels",
        1,
        "--arms",
        "none",
        "--threads",
        4,
        "--bar",
        0.39,
        "--gate",
        "--scenario=lockers",
    ]
    (here / "agent.py").write_text(recipe)
    assert command("run", *flags) == 1
    (folder,) = (here / "handover-runs").iterdir()
    assert load_results(folder).cells[0].causes["reverted"] == 4
    (here / "agent.py").write_text(real_agents.with_middleware(recipe))
    assert command("run", *flags) == 0
