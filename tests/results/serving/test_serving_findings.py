"""What counts as a finding about the server, how it is worded, and the whole command."""

from types import SimpleNamespace

import pytest
from serving_simulation import Server, audit, run_command
from stand_in import chat_response, serve

from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.report.serving import describe
from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.runner.adaptive.narrowing import lone_fact_probe
from handover_audit.tasks.lm_eval.harness import Harness


def changed(records, level, **fields):
    return [r.model_copy(update=fields) if r.level == level else r for r in records]


def test_only_eviction_without_a_sheet_is_read():
    grid = audit(Server()).grid
    assert diagnose([r.model_copy(update={"arm": "sheet"}) for r in grid]) is None
    assert diagnose([r.model_copy(update={"measurement": "delay"}) for r in grid]) is None


@pytest.mark.parametrize("status", ["too_long", "unsupported", "error"])
def test_a_prompt_that_never_reached_the_server_is_no_finding(status):
    harness = Harness(SimpleNamespace(max_length=4_096), None, None, {})
    detail = harness.would_cut(8_000, 8_000, 16, rank=False)
    unsent = {
        "status": status,
        "sent": False,
        "detail": detail,
        "outcome": None,
        "prompt_tokens": None,
    }
    serving = diagnose(changed(audit(Server()).grid, 8_000, **unsent))
    assert (serving.drops, serving.tested_up_to) == ("none", 2_000)


@pytest.mark.parametrize(("server", "drops"), [(("start", 5_000, None), "start"), ((), "none")])
def test_unclear_replies_still_show_which_parts_were_read(server, drops):
    def rambling(record):
        said = record.answer if record.correct else "small, leather-bound book"
        reply = f"It holds a {said}, which she never lends."
        return record.model_copy(update={"outcome": "unclear", "value": None, "reply": reply})

    assert diagnose(list(map(rambling, audit(Server(*server)).grid))).drops == drops


def test_another_facts_value_shows_that_its_part_was_read():
    grid = audit(Server("start", 5_000, None)).grid
    assert diagnose(grid).drops == "start"
    first = {r.thread: r.answer for r in grid if r.variant == "start"}
    for record in grid:
        if record.variant == "end" and record.thread_index % 2:
            record.outcome, record.value = "misbound", first[record.thread]
    # Not "none" either, beside a cell where every reply says that the fact is missing.
    assert diagnose(grid).drops == "unknown"


@pytest.mark.parametrize("scenario", ["medicines", "support"])
@pytest.mark.parametrize(("place", "share"), [("start", 0), ("middle", 0.5), ("end", 0.95)])
def test_a_lone_fact_is_where_and_as_long_as_asked(scenario, place, share):
    (design,) = make_plan(Options(only="eviction", scenario=scenario)).designs
    content = lone_fact_probe(design, place, 1_000, 0).content()
    messages, fact = content.messages, content.statements[0].text
    at = next(n for n, message in enumerate(messages) if fact in message["content"])
    head = {"role": "user", "content": messages[at]["content"].partition(fact)[0]}
    assert messages_tokens(messages) == pytest.approx(1_000, rel=0.03)
    assert messages_tokens([*messages[:at], head]) / 1_000 == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    ("server", "said"),
    [
        (Server("start", 1_300), "silently drops the start"),
        (Server("start", 1_300, None), "estimated tokens (between"),
        (Server("rejects", 1_300), "refuses"),
        (Server("rejects", 10), "window is under"),
        (Server(), "No dropped context was found in prompts of up to 8,000"),
        (Server(counts=None, reader=lambda messages: "Hm."), "is not known"),
    ],
)
def test_the_sentences(server, said):
    assert said in " ".join(describe(audit(server).serving))


@pytest.mark.parametrize("server", [Server("start", 900, rate=1.3), Server("rejects", 700, None)])
def test_the_command_diagnoses_marks_cells_and_resumes(server, tmp_path, capsys):
    def respond(request):
        if answer := server.respond(request["messages"]):
            return 200, chat_response(*answer)
        return 400, {"error": {"message": "the request exceeds the available context size"}}

    options = ["--only", "delay", "--variants", "delay=neutral", "--questions", "1"]
    options += [
        "--levels",
        "eviction=300,1200,delay=50,1500",
        "--threads",
        "2",
        "--scenario=lockers",
        "--layout=message",
    ]
    with serve(respond) as endpoint:
        results = run_command(endpoint.url, tmp_path, *options)
        asked = len(endpoint.requests)
        assert (
            run_command(endpoint.url, tmp_path, *options, "--reuse", tmp_path).serving
            == results.serving
        )
        assert len(endpoint.requests) == asked
    assert results.complete
    assert '"status":"error"' not in (tmp_path / "probes.jsonl").read_text()
    assert results.serving.drops == server.drops
    assert results.serving.window_tokens == pytest.approx(server.window, rel=0.1)
    marks = {(cell.measurement, cell.level): cell.past_window for cell in results.cells}
    assert marks == {
        ("delay", 50): False,
        ("delay", 1_500): True,
        ("eviction", 300): False,
        ("eviction", 1_200): True,
    }
    assert describe(results.serving)[0] in " ".join(capsys.readouterr().out.split())


def test_no_cut_is_not_claimed_beside_a_cell_where_every_reply_lacks_the_fact():
    serving = audit(Server(reader=lambda messages: "I don't know.")).serving
    assert serving.drops == "unknown" and "no reply gives any value" in describe(serving)[0]
    grid = audit(Server()).grid
    lost = [r.model_copy(update={"measurement": "delay", "outcome": "no_answer"}) for r in grid]
    assert (diagnose(grid).drops, diagnose(grid + lost).drops) == ("none", "unknown")
