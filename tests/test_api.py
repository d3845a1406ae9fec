"""The Python API, the config file, several systems, rescoring and reused replies."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
import readers
from harnesses import command, in_inspect
from inspect_ai.log import read_eval_log
from stand_in import chat_response, reading, serve

from handover_audit import compare, rescore, run_audit
from handover_audit.errors import InputError
from handover_audit.results import load_results, probe_frame

pytestmark = pytest.mark.usefixtures("here", "no_pages")
SMALL = {"only": "update_depth", "levels": 1, "variants": "plain", "questions": 1, "arms": "none"}
SMALL |= {"scenario": "lockers"}
TOOLS = """
subjects: [Ann, Bo, Cy, Di, Ed, Flo]
wording:
  state: "{subject}'s locker holds a {value}."
  update: "Later, {subject}'s locker was emptied and now holds a {value}."
attributes:
  - name: tool
    values: [saw, drill, plane, chisel]
"""


def with_aliases():
    values = ", ".join(
        f"{{name: {v}, aliases: [X{v}]}}" for v in ("saw", "drill", "plane", "chisel")
    )
    return TOOLS.replace("saw, drill, plane, chisel", values)


def by_brand(messages):
    return f"<think>{'Hm. ' * 1_000}</think>X{readers.perfect(messages)}"


def obedient(messages):
    careful = "latest" in messages[0]["content"] and messages[0]["role"] == "system"
    return (readers.perfect if careful else readers.first_value)(messages)


def test_a_function_is_audited_and_each_arm_gets_a_verdict():
    def stale(messages):
        said = readers.text_of(messages)
        return (readers.perfect if "[Handover" in said else readers.first_value)(messages)

    options = SMALL | {"arms": "none,sheet,restate", "threads": 36}
    results = run_audit(app=stale, out=Path("a"), gate=True, progress=False, **options)
    assert results.verdicts == {"none": "fail", "sheet": "pass"}
    assert json.loads(Path("a/results.json").read_text())["verdicts"] == results.verdicts
    assert not results.gate.passed and (results.folder / "report.html").exists()
    assert "threads=36" in results.command


def test_it_runs_inside_an_event_loop_as_in_a_notebook():
    async def cell():
        return run_audit(app=readers.perfect, threads=2, **SMALL)

    assert asyncio.run(cell()).verdicts == {"none": "inconclusive"}


def test_two_closures_of_one_function_never_share_replies():
    def wrapping(reader):
        return lambda messages: reader(messages)

    sound, stale = (
        run_audit(app=wrapping(reader), threads=2, **SMALL)
        for reader in (readers.perfect, readers.first_value)
    )
    assert (sound.cells[0].accuracy, stale.cells[0].accuracy) == (1, 0)


def test_a_dry_run_returns_its_workload_and_an_unknown_keyword_is_refused():
    assert run_audit(app=pytest.fail, threads=3, dry_run=True, **SMALL).requests == 3
    with pytest.raises(InputError, match="Did you mean 'threads'"):
        run_audit(thread=3)


def test_flags_override_the_config_file():
    with serve(reading(readers.perfect)) as server:
        Path("a.yaml").write_text(
            f"base-url: {server.url}\nmodel: '007'\nonly: [capacity]\nlevels: {{capacity: [2]}}\n"
            "threads: 5\narms: none\nseed: 3\ngeneration: {top_p: 0.5, seed: 1}\nout: a\n"
        )
        assert command("run", "--config", "a.yaml", "--threads", 1, "-G", "seed=2") == 0
    results = load_results("a")
    assert (results.seed, results.cells[0].threads, results.model) == (3, 1, "007")
    assert (server.requests[0]["top_p"], server.requests[0]["seed"]) == (0.5, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nthreds: 2", "line 2: There is no option 'threds'. Did you mean 'threads'"),
        ("seed: 1\n\nthreads: many", "line 3: threads: "),
        ("systems:\n  - model: a\n    sytem: b", "line 3: There is no option 'sytem'"),
        ("systems: [a, b]", "line 1: systems: give a list"),
        ("systems:\n  - model: a/b\n  - name: new one", "line 1: systems: new one names no"),
        ("- threads", "line 1: expected keys"),
    ],
)
def test_a_bad_config_is_refused_with_its_line(text, message):
    Path("a.yaml").write_text(text)
    with pytest.raises(InputError, match=f"a.yaml, {message}"):
        run_audit(config="a.yaml")


def test_the_example_config_compares_two_prompts():
    example = Path(__file__).parents[1] / "examples/audit.yaml"
    today, other = run_audit(config=example, dry_run=True)
    assert today.requests == other.requests and today.prompt_tokens != other.prompt_tokens


def test_two_system_prompts_are_compared_and_a_regression_fails_the_gate(capsys):
    prompts = ["Give the latest value.", "Be brief."]
    good, bad = run_audit(app=obedient, system=prompts, threads=12, out="both", **SMALL)
    assert (good.cells[0].accuracy, bad.cells[0].accuracy) == (1, 0)
    assert good.model_settings["system"] == prompts[0]
    assert "Be brief." in Path("both/comparison.html").read_text()
    assert command("compare", bad.folder, good.folder, "--gate") == 0
    assert command("compare", good.folder, good.folder, bad.folder, "--gate") == 1
    assert "C is worse" in capsys.readouterr().out
    assert command("compare", good.folder, bad.folder) == 0
    assert compare(good, bad).regressions and not compare(bad, good).regressions


def test_every_model_is_run_and_one_that_answers_nothing_does_not_pass_the_gate():
    def respond(request):
        if (
            request["model"] == "short"
            and len(readers.statements(readers.text_of(request["messages"]))) > 2
        ):
            return 400, {"error": {"message": "maximum context length exceeded"}}
        return 200, chat_response(readers.perfect(request["messages"]))

    flags = ["--only", "capacity", "--levels", "2,8", "--arms", "none", "--questions", 1]
    with serve(respond) as server:
        flags += [
            "--scenario=lockers",
            "--model",
            "long",
            "--model",
            "short",
            "--base-url",
            server.url,
        ]
        assert command("run", *flags, "--threads", 12, "--out", "a") == 0
        assert command("run", *flags, "--threads", 2, "--out", "b") == 0
        assert command("run", *flags, "--base-url", server.url) == 2
    long, short = sorted(Path("a").glob("*-*"))
    assert set(probe_frame(long).id) == set(probe_frame(short).id)
    assert command("compare", long, short, "--gate") == 1
    too_few = next(Path("b").glob("long-*"))
    assert command("compare", too_few, too_few, "--gate") == 2


def test_rescoring_reads_whole_replies_with_a_corrected_scenario():
    Path("tools.yaml").write_text(TOOLS)
    with serve(reading(by_brand)) as server:
        options = {"base_url": server.url, "model": "m", "scenario": "tools.yaml", "threads": 3}
        assert (
            run_audit(out="a", grader="none", **SMALL | options).cells[0].outcomes["unclear"] == 3
        )
    row = probe_frame("a").iloc[0]
    assert len(row.raw_reply + (row.reasoning or "")) > 3_900 and row.prompt_hash
    assert (row.ending, row.served_model) == ("stop", "reader")
    Path("fixed.yaml").write_text(with_aliases())
    assert command("rescore", "a", "--out", "b", "--scenario", "fixed.yaml") == 0
    assert (load_results("a").cells[0].accuracy, load_results("b").cells[0].accuracy) == (None, 1)
    Path("tools.yaml").unlink()
    assert rescore("a", out="c").cells == load_results("a").cells
    with pytest.raises(InputError, match="which the threads used"):
        rescore("a", out="d", scenario="medicines")
    with pytest.raises(InputError, match="own folder"):
        rescore("a", out="a")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"out": "a"}, {"reuse": "a"}),
        ({"out": "a"}, {"out": "a", "reuse": "a"}),
        ({"out": "a"}, {"out": "b", "reuse": "a"}),
    ],
)
def test_adding_an_alias_costs_no_request_with_reuse(first, second):
    scenario = Path("tools.yaml")
    options = SMALL | {"only": "update_depth,tulving_watkins", "levels": "update_depth=1"}
    options |= {"variants": "update_depth=plain", "control": False, "scenario": scenario}
    with serve(reading(by_brand)) as server:
        options |= {"base_url": server.url, "model": "m", "threads": 1, "grader": "none"}
        scenario.write_text(TOOLS)
        assert run_audit(**options, **first).cells[0].accuracy is None
        paid = len(server.requests)
        scenario.write_text(with_aliases())
        results = run_audit(**options, **second)
        assert (results.cells[0].accuracy, results.complete, len(server.requests)) == (
            1,
            True,
            paid,
        )
        assert len(probe_frame(results.folder)) == 1
        # Other settings, or a new folder, get replies of their own.
        run_audit(**options, temperature=1)
        run_audit(**options, out="fresh")
        assert len(server.requests) == 3 * paid


def test_inspect_score_reads_the_replies_again(tmp_path):
    Path("tools.yaml").write_text(TOOLS)
    Path("fixed.yaml").write_text(with_aliases())
    options = {key: value for key, value in SMALL.items() if key != "only"}
    options |= {"scenario": "tools.yaml", "threads": 2}
    metrics, _ = in_inspect("handover_update_depth", by_brand, "logs", **options)
    assert metrics["acc_none"] is None
    (log,) = Path("logs").glob("*.eval")

    def score(*arguments):
        flags = ["--overwrite", "--action", "overwrite", "--display", "none", *arguments]
        subprocess.run(
            [Path(sys.executable).with_name("inspect"), "score", log, *flags], check=True
        )
        return read_eval_log(log).results.scores[0].metrics["acc_none"].value

    Path("tools.yaml").write_text(with_aliases())
    assert score() == 1
    Path("tools.yaml").write_text(TOOLS)
    assert score("--scorer", "handover_audit/handover", "-S", "scenario=fixed.yaml") == 1
    assert probe_frame(log).correct.all()


def test_inspect_score_opens_a_runs_own_logs():
    options = {"only": "capacity,tulving_watkins", "levels": "capacity=2", "control": False}
    run_audit(app=readers.perfect, threads=1, out="a", **options)
    for log in Path("a/logs").iterdir():
        before = read_eval_log(log)
        arguments = ["score", log, "--overwrite", "--action", "overwrite", "--display", "none"]
        subprocess.run([Path(sys.executable).with_name("inspect"), *arguments], check=True)
        assert [s.scores for s in read_eval_log(log).samples] == [s.scores for s in before.samples]
