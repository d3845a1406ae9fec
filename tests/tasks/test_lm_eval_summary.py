"""What lm-eval prints: the group's headline, the order of rows and the task's name."""

import json
import random
import re
import sys
from statistics import fmean

import pytest
import readers
from harnesses import chat_api, command, lm_eval_results, probes
from lm_eval.utils import make_table
from stand_in import reading, serve

from handover_audit.datasets_gen.measurements import AUDIT
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.scorers.headline import headline_metrics
from handover_audit.scorers.metrics import make_metrics, task_label
from handover_audit.scorers.outcomes import UNSETTLED
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import unanswered
from handover_audit.tasks.lm_eval import task as lm_eval_task

SMALL = {
    "threads": 2,
    "arms": "none,sheet",
    "levels": "capacity=2,8,16,position=0,delay=100,update_depth=0,1,eviction=200",
    "variants": "update_depth=plain,delay=neutral,eviction=start",
}


def audit(reader=readers.first_value, tasks=("handover_audit",)):
    with serve(reading(reader)) as server:
        return lm_eval_results(list(tasks), chat_api(server), **SMALL)


@pytest.fixture(scope="module")
def results():
    return audit()


def test_the_headline_weighs_measurements_alike_and_names_the_worst_cell(results):
    group = results["groups"]["handover_audit"]
    tasks = [results["results"][f"handover_{name}"] for name in AUDIT]
    assert len({task["probes,none"] for task in tasks}) > 1
    assert group["acc_none,none"] == pytest.approx(fmean(t["acc_none,none"] for t in tasks)) == 0.9
    assert (group["worst_none,none"], group["worst_none_cell,none"]) == (0, "update_depth plain 1")
    assert group["worst_none_stderr,none"] > 0
    assert group["probes,none"] == sum(task["probes,none"] for task in tasks)
    assert group["unscored,none"] == 0
    assert "worst_none" in make_table(results, "groups")


def test_levels_are_printed_in_numeric_order(results):
    assert re.findall(r"acc_none_\w+_(\d+)", make_table(results))[:3] == ["2", "8", "16"]


def test_only_the_group_s_members_are_planned_beside_the_audit(monkeypatch):
    seen, load_plan = [], lm_eval_task.load_plan

    def watched(options, beside):
        seen.append(beside)
        return load_plan(options, beside=beside)

    monkeypatch.setattr(lm_eval_task, "load_plan", watched)
    audit(tasks=["handover_delay"])
    audit()
    assert seen == [(), *[AUDIT] * len(AUDIT)]


def test_unclear_replies_draw_one_warning(monkeypatch, caplog):
    audit(tasks=["handover_delay"])
    assert "--grader" not in caplog.text
    monkeypatch.setattr(
        ProbeScorer, "score", lambda _, r: r.model_copy(update={"outcome": "unclear"})
    )
    group = audit()["groups"]["handover_audit"]
    assert caplog.text.count("`handover-audit rescore OUTPUT --grader MODEL` settles them") == 1
    assert (group["acc_none,none"], group["unscored,none"]) == (None, group["probes,none"])


def test_the_command_prints_the_headline_and_report_reads_its_output(
    here, monkeypatch, capsys, no_pages
):
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.tasks import TaskManager

    stock = TaskManager.__init__  # Indexing lm-eval's own tasks takes seconds.
    monkeypatch.setattr(
        TaskManager, "__init__", lambda self, **given: stock(self, include_defaults=False, **given)
    )
    with serve(reading(readers.first_value)) as server:
        arguments = (
            "lm_eval --model local-chat-completions --tasks handover_audit --log_samples "
            f"--output_path out --model_args model=x,base_url={server.url}/chat/completions"
        ).split()
        metadata = json.dumps({"handover": SMALL})
        monkeypatch.setattr(sys, "argv", [*arguments, "--metadata", metadata])
        cli_evaluate()
    assert "update_depth plain 1" in capsys.readouterr().out.partition("Groups")[2]
    assert not command("report", "out", "--out", "report")
    cells = json.loads((here / "report/results.json").read_text())["cells"]
    assert {cell["measurement"] for cell in cells} == set(AUDIT)


def records_of(outcome, threads=10, **options):
    """`outcome()` is called for each probe."""
    return [
        unanswered(probe, "scored", None, outcome=outcome())
        for probe in probes(threads=threads, questions=1, arms="none", **options)
    ]


def test_the_worst_cell_s_error_allows_for_its_being_the_worst_of_many():
    rng = random.Random(0)
    records = records_of(lambda: None, only="capacity", levels=list(range(2, 22)))
    covered = 0
    for _ in range(20):
        for record in records:
            record.outcome = "correct" if rng.random() < 0.7 else "stale"
        value, stderr, _ = headline_metrics([records])[0]["worst_none"]
        covered += abs(value - 0.7) <= 1.96 * stderr
    assert covered >= 19


def test_a_measurement_with_no_figure_flatters_no_headline():
    sound = records_of(lambda: "correct", only="capacity", levels=2)
    blank = records_of(lambda: "blank", only="delay", levels=100, variants="neutral")
    figures, _ = headline_metrics([sound, blank])
    assert figures["acc_none"].value is None
    assert figures["worst_none"].value is None and "10 of 10" in figures["worst_none"].withheld


@pytest.mark.parametrize("outcome", UNSETTLED)
def test_each_unsettled_outcome_is_counted(outcome):
    metrics = make_metrics(records_of(lambda: outcome, threads=2, only="capacity", levels=2))
    assert {name: metrics[name].value for name in UNSETTLED if metrics[name].value} == {outcome: 2}


def label(**options):
    return task_label(make_plan(Options.parse({"only": "update_depth"} | options)))


def test_options_that_leave_the_metrics_meaning_alone_leave_the_name_alone():
    assert label(threads=3, seed=5, arms="none", scenario="lockers") == "handover_update_depth"


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"levels": [3, 16], "questions": 4, "facts": 6}, "update_slots=64"),
        ({"levels": [3, 16]}, "own levels"),
        ({"variants": "explicit"}, "own variants"),
        ({"update_slots": 40}, "update_slots=40"),
        ({"scenario": "medicines"}, "scenario=medicines"),
        ({"layout": "chat"}, "layout=chat"),
        ({"facts": 9}, "facts=9"),
        ({"questions": 3}, "questions=3"),
        ({"system": "Be kind."}, "own system prompt"),
        ({"preset": "standard"}, "preset=standard"),
        ({"answer": "rank"}, "answer=rank"),
        ({"answer": "structured"}, "answer=structured"),
        ({"only": "update_depth,position", "facts": "position=9"}, "position facts=9"),
    ],
)
def test_options_that_change_it_are_named(options, note):
    assert note in re.fullmatch(r"handover_\w+ \((.*)\)", label(**options))[1].split(", ")


def test_own_filler_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("".join(f"Note {n} is about rain.\n\n" for n in range(200)))
    assert "own filler" in label(filler=str(tmp_path / "notes.txt"))


def test_lm_eval_shows_the_label_and_counts_its_own_system_prompt():
    settings = {"system_instruction": "Be kind.", "limit": 1}
    with serve(reading(readers.perfect)) as server:
        results = lm_eval_results(["handover_position"], chat_api(server), settings, threads=1)
    assert "handover_position (own system prompt)" in make_table(results)
