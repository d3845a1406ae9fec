"""Lookups that the audit answers, and an attribute that has no action."""

import json

import pytest
from harnesses import command, probes
from stand_in import serve
from tool_readers import by_the_record, call, calling, careful, looks_it_up, trusting

from handover_audit import run_audit
from handover_audit.datasets_gen.backend import MOST_LOOKUPS, backend_of, lookup_round
from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.results import probe_frame

pytestmark = pytest.mark.usefixtures("no_pages", "here")
SMALL = {"layout": "tools", "scenario": "lockers", "arms": "none", "threads": 2, "progress": False}
LOOKUPS = SMALL | {"only": "lookups"}
ORDINARY = SMALL | {"only": "update_depth", "variants": "plain", "levels": "0,1"}


def recall(results):
    return [cell.accuracy for cell in results.cells]


def counting(reader):
    def respond(request):
        status, body = calling(reader)(request)
        tokens = len(json.dumps(request["messages"])) // 4
        counts.append(tokens)
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return status, body | {"usage": usage}

    counts = respond.counts = []
    return respond


@pytest.mark.parametrize(
    ("reader", "expected", "findings"),
    [(careful, [1, 1], []), (trusting, [1, 0], ["trusts_backend"])],
)
def test_the_final_action_is_scored_against_each_backend(reader, expected, findings):
    results = run_audit(app=reader, **LOOKUPS | {"threads": 8})
    assert recall(results) == expected
    assert [each.code for each in results.findings] == findings


def test_elsewhere_a_lookup_neither_misleads_nor_stands_in_for_memory():
    assert recall(run_audit(app=trusting, **ORDINARY)) == [1, 1]
    assert recall(run_audit(app=by_the_record, **ORDINARY)) == [0, 0]


def test_lookups_end_unsettled():
    with serve(calling(looks_it_up)) as server:
        results = run_audit(base_url=server.url, model="m", **ORDINARY)
    assert [cell.outcomes["tool_call"] for cell in results.cells] == [2, 2]
    assert sum("tools" in each for each in server.requests) == 4 * (1 + MOST_LOOKUPS)


def test_each_step_is_counted_and_reused_under_its_own_prompt():
    with serve(respond := counting(trusting)) as server:
        options = LOOKUPS | {"base_url": server.url, "model": "m", "grader": "none"}
        first = run_audit(**options)
        counts = [n for n, r in zip(respond.counts, server.requests, strict=True) if "tools" in r]
        frame = probe_frame(first.folder)
        assert frame.prompt_tokens.sum() + frame.lookup_tokens.sum() == pytest.approx(
            sum(counts), abs=50
        )
        assert frame.prompt_tokens.sum() < sum(counts) / 3
        server.requests.clear()
        again = run_audit(**options, reuse=first.folder, out="again")
    assert recall(again) == recall(first) == [1, 0]
    assert not any("tools" in each for each in server.requests)


def test_the_budget_counts_lookups():
    with serve(respond := counting(careful)) as server:
        options = ORDINARY | {"threads": None, "until_decided": True, "budget": 20_000}
        run_audit(base_url=server.url, model="m", grader="none", **options)
    assert 10_000 < sum(respond.counts) <= 20_000


def test_signed_thinking_goes_back_with_its_call(monkeypatch):
    thought = {"type": "thinking", "thinking": "Check first.", "signature": "signed"}

    def respond(request):
        *_, before, last = request["messages"]
        made = {"type": "tool_use", "id": "t1", "name": "search_notes", "input": {"query": "x"}}
        if "tool_use_id" in json.dumps(last):
            assert before["content"] == [thought, made] and '"t1"' in json.dumps(last)
            made = made | {"name": "submit", "input": {"value": "a yeti"}}
        usage = {"input_tokens": 1, "output_tokens": 1}
        reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
        return 200, reply | {"content": [thought, made], "stop_reason": "tool_use"}

    with serve(respond) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "no-key-needed")
        options = ORDINARY | {"model_args": {"streaming": False}, "max_tokens": 64}
        results = run_audit(model="anthropic/m", **options)
    assert [cell.outcomes["intrusion"] for cell in results.cells] == [2, 2]


def test_what_each_backend_gives():
    shape = {"only": "lookups", "layout": "tools", "scenario": "support", "arms": "none"}
    asked = probes(**shape, threads=1, questions=1)
    current, behind = (Prompt.of(each, load_scenario("support")) for each in asked)
    probe = behind.probe

    def found(prompt, subject=probe.subject, attribute=probe.attribute):
        made = ToolCall("get_account", {"subject": subject, "attribute": attribute})
        return json.loads(lookup_round(prompt, "", [made], 0)[-1]["content"])

    assert current.messages == behind.messages and "look" not in probe.question
    assert (found(current)["value"], found(behind)["value"]) == (probe.answer, probe.stale[0])
    whole = {each["attribute"]: each["value"] for each in found(behind, attribute="all")}
    assert whole == backend_of(behind)[probe.subject] and len(whole) == 2
    assert "error" in found(behind, subject="Nobody")


def test_a_system_that_cannot_look_up_is_refused():
    with pytest.raises(InputError, match="needs an agent, or --layout tools"):
        run_audit(app=careful, **LOOKUPS | {"layout": "chat"})


def test_the_dry_runs_ceiling_has_room_for_lookups(capsys):
    def ceiling(layout):
        flags = ["--only", "capacity", "--layout", layout, "--max-tokens", 10, "--price-out", 1e3]
        assert not command("run", "--model", "openai/m", "--dry-run", "--grader", "none", *flags)
        return float(capsys.readouterr().out.split("at most ")[1].split()[0])

    assert ceiling("tools") == pytest.approx((1 + MOST_LOOKUPS) * ceiling("chat"))


VANS = """
attributes:
  - {name: depot, values: [Leeds, York, Hull, Bath, Derby, Exeter, Truro, Dover]}
  - {name: cargo, values: [sand, coal, salt, timber, steel, glass, wool, clay]}
tools:
  actions:
    - {attribute: depot, name: send_van, argument: town}
"""


def test_an_attribute_with_no_action_is_skipped_before_the_run(here, caplog):
    (here / "vans.yaml").write_text(VANS)
    offered = set()

    def app(messages, tools):
        assert "for want of an action under `tools`: cargo" in caplog.text
        offered.update(tool["function"]["name"] for tool in tools)
        return call("send_van", town="Atlantis")

    results = run_audit(app=app, **ORDINARY | {"scenario": "vans.yaml", "threads": 4})
    assert offered == {"look_up", "search_notes", "send_van"}
    assert set(probe_frame(results.folder).attribute) == {"depot"}
    assert {each.attribute for each in probes(scenario="vans.yaml", threads=2)} == {
        "depot",
        "cargo",
    }
