import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import readers
from harnesses import chat_api, command, in_inspect, in_lm_eval
from stand_in import reading, serve

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.focused import Focused
from handover_audit.datasets_gen.measurements import GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.tulving import trials
from handover_audit.errors import InputError
from handover_audit.hub import export
from handover_audit.resolving import load_plan, load_trials
from handover_audit.results import load_results

EXAMPLES = Path(__file__).parents[2] / "examples"
MADE_WITH = {
    "seed": 5,
    "threads": 2,
    "questions": 2,
    "arms": ARMS.built_in,
    "levels": "eviction=500,update_depth=0,1,capacity=2,8",
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "_TOKENS_PER_ROW_GROUP", 2_000)
        export.write_dataset(Options.parse(MADE_WITH), folder)
    return str(folder)


def stop_generating(monkeypatch):
    for measurement in map(MEASUREMENTS.get, GENERATED):
        monkeypatch.setattr(measurement, "threads", None)
    monkeypatch.setattr(trials, "_list_trials", None)


def spelt_out(plan, balanced=True):
    return [(replace(p, content=None), rendered(p.content())) for p in plan.probes(balanced)]


def rendered(content):
    """`spoken` only steers how a statement is written out, which a stored row is already."""
    return content._replace(statements=[each._replace(spoken=False) for each in content.statements])


def plan_of(**options):
    return load_plan(Options.parse(options))


@pytest.mark.parametrize(
    "selection",
    [
        {"only": list(GENERATED)},
        {"threads": 1, "arms": "sheet"},
        {"only": "capacity", "levels": 8},
        {"only": "cache_policy", "variants": "full,sinks", "levels": 50},
    ],
)
def test_stored_probes_are_the_generated_ones_in_the_same_order(dataset, selection, monkeypatch):
    generated = spelt_out(plan_of(**MADE_WITH | selection))
    stop_generating(monkeypatch)
    stored = plan_of(dataset=dataset, **selection)
    assert spelt_out(stored) == generated
    threads = [probe.thread for probe in stored.probes(balanced=False)]
    assert threads == sorted(threads, key=threads.index) and len(threads) == len(generated)


def test_the_engine_runs_cache_policies_in_place_of_eviction_as_it_would_have(dataset):
    designs = load_plan(Options.parse({"dataset": dataset}), on_engine=True).designs
    assert designs[-1].measurement == "cache_policy"


@pytest.mark.parametrize("asked", [{}, {"answer": "rank", "independent": True, "control": False}])
def test_stored_trials_are_the_generated_ones(dataset, asked, monkeypatch):
    def planned(**options):
        made = load_trials(options | asked)
        return [(t.id, t.messages(["x"] * t.turns[-1]), t.choices) for t in made]

    both, first = planned(seed=5, threads=2), planned(seed=5, threads=1)
    stop_generating(monkeypatch)
    assert (planned(dataset=dataset), planned(dataset=dataset, threads=1)) == (both, first)


def reader(messages):
    return (readers.versions(readers.text_of(messages)) or ["nothing"])[0]


@pytest.mark.parametrize("framework", ["inspect", "lm-eval"])
def test_both_frameworks_give_the_generators_results(dataset, framework, tmp_path, monkeypatch):
    monkeypatch.setattr(Focused, "apply", _focused_by_name)

    def run(**options):
        options |= {"threads": 1, "arms": "sheet,focused,written"}
        if framework == "inspect":
            return in_inspect("handover_update_depth", reader, tmp_path, **options)
        with serve(reading(reader)) as server:
            return in_lm_eval("handover_update_depth", chat_api(server), **options)

    generated = run(**MADE_WITH)
    stop_generating(monkeypatch)
    assert run(dataset=dataset) == generated
    assert {record["outcome"] for record in generated[1]} == {"correct", "stale"}


def _focused_by_name(arm, prompt, replies):
    """Stands in for the relevance gate, whose encoder takes seconds to load."""
    facts = prompt.content.facts.items()
    lines = [value for fact, value in facts if fact.subject in prompt.probe.question]
    return prompt.showing(" ".join(lines), lines == [prompt.probe.answer])


def test_lm_eval_runs_stored_trials(dataset, monkeypatch):
    with serve(reading(lambda messages: messages[0]["content"].splitlines()[2].split()[0])) as api:
        generated = in_lm_eval("tulving_watkins", chat_api(api), {"limit": 8}, seed=5, threads=2)
        stop_generating(monkeypatch)
        stored = in_lm_eval("tulving_watkins", chat_api(api), {"limit": 8}, dataset=dataset)
    assert stored == generated


def test_the_command_line_gives_the_generators_results(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("handover_audit.report.files.page", lambda *arguments: "")
    monkeypatch.setattr("handover_audit.runner.adaptive.narrowing.MOST_REQUESTS", 2)

    def run(name, *data):
        shared = ["--only", "eviction,tulving_watkins", "--threads", "1", "--arms", "none"]
        shared += ["--no-control", "--scenario=lockers", "--layout=message"]
        target = ("--base-url", server.url, "--model", "m")
        assert command("run", *target, "--out", name, *shared, *data) == 0
        return load_results(name).model_dump(exclude={"command", "options", "tulving_options"})

    with serve(reading(reader)) as server:
        made = ["--seed", "5", "--questions", "2", "--levels", "eviction=500"]
        stored = run(str(tmp_path / "a"), "--dataset", dataset)
        assert stored == run(str(tmp_path / "b"), *made)
    assert stored["seed"] == 5 and stored["traces"] and stored["cells"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 0}, "seed: .* generated with 5, not 0"),
        ({"scenario": "medicines"}, "scenario: .* another scenario"),
        ({"filler": str(EXAMPLES / "family-chat.txt")}, "filler: .* other filler"),
        ({"preset": "standard"}, "preset"),
        ({"layout": "tools"}, "layout"),
        ({"questions": 3}, "questions"),
        ({"facts": "position=9"}, "facts"),
        ({"update_slots": 9}, "update_slots"),
        ({"threads": 3}, "holds 2, not 3"),
        ({"levels": "capacity=2,32"}, r"no capacity \(lookalike\) level 32. It has: 2, 8"),
        ({"variants": "update_depth=indirect"}, "no update_depth variant indirect"),
        ({"revision": "main"}, "is a folder"),
        ({"dataset": "./no/such/folder"}, "neither a folder nor a Hub id"),
        ({"dataset": str(EXAMPLES)}, "not a dataset"),
        ({"dataset": None, "revision": "main"}, "give dataset too"),
    ],
)
def test_options_that_contradict_the_rows_are_refused(dataset, options, message):
    with pytest.raises(InputError, match=message):
        plan_of(**{"dataset": dataset} | options)


@pytest.mark.parametrize("options", [{"levels": 8}, {"threads": 3}, {"seed": 1}, {"words": "w"}])
def test_so_are_the_trials_options(dataset, options):
    with pytest.raises(InputError, match="dataset"):
        load_trials({"dataset": dataset} | options)


def test_edited_rows_and_newer_formats_are_refused(dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    shutil.copy(copy / "position/test.parquet", copy / "capacity/test.parquet")
    with pytest.raises(InputError, match="has changed since"):
        plan_of(dataset=copy)
    (copy / "handover.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(InputError, match="newer handover-audit"):
        plan_of(dataset=copy)


def test_own_data_runs_without_its_files_and_stays_private(tmp_path):
    own = {
        "scenario": shutil.copy(EXAMPLES / "medicines.csv", tmp_path),
        "filler": shutil.copy(EXAMPLES / "family-chat.txt", tmp_path),
    }
    options = Options.parse(own | {"only": "delay,editing", "threads": 1})
    export.write_dataset(options, tmp_path / "data")
    generated = load_plan(options)
    for path in own.values():
        Path(path).unlink()
    stored = plan_of(dataset=tmp_path / "data")
    assert spelt_out(stored) == spelt_out(generated)
    assert stored.filler.own and stored.scenario.aliases == generated.scenario.aliases
    with pytest.raises(InputError, match=r"has no subset capacity. It has: delay, editing"):
        plan_of(dataset=tmp_path / "data", only="capacity")
    with pytest.raises(InputError, match="has no arm placebo"):
        plan_of(dataset=tmp_path / "data", arms="placebo")
