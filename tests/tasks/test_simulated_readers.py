"""Readers with known faults are diagnosed rightly, and alike by both frameworks."""

import pytest
import readers
from harnesses import chat_api, in_inspect, in_lm_eval, lm_eval_results
from stand_in import reading, serve

from handover_audit.datasets_gen.measurements import AUDIT


def accuracies(metrics):
    return {k: v for k, v in metrics.items() if "acc_" in k and not k.endswith("_stderr")}


def test_a_perfect_reader_scores_one_everywhere(tmp_path):
    options = {"threads": 1, "questions": 1, "arms": "none,sheet,placebo,restate"}
    metrics, records = in_inspect("handover_audit", readers.perfect, tmp_path, **options)
    assert {record["measurement"] for record in records} == set(AUDIT)
    assert set(accuracies(metrics).values()) == {1}
    assert metrics["capacity/acc_none_lookalike_32_stderr"] > 0
    with serve(reading(readers.perfect)) as server:
        results = lm_eval_results(["handover_audit"], chat_api(server), **options)["results"]
    for name, value in accuracies(metrics).items():
        measurement, metric = name.split("/")
        assert results[f"handover_{measurement}"][f"{metric},none"] == value


def test_keeping_the_first_value_fails_update_depth_as_stale(tmp_path):
    metrics, records = in_inspect("handover_update_depth", readers.first_value, tmp_path, threads=1)
    assert [metrics[f"acc_none_plain_{level}"] for level in (0, 1, 3)] == [1, 0, 0]
    deep = [record for record in records if record["level"]]
    assert all((r["outcome"], r["versions_back"]) == ("stale", r["level"]) for r in deep)


def test_a_window_fails_eviction_and_the_sheet_mends_it(tmp_path):
    metrics, _ = in_inspect("handover_eviction", readers.windowed, tmp_path, threads=1)
    assert metrics["acc_none_start_500"] == metrics["acc_none_end_8000"] == 1
    assert metrics["acc_none_start_2000"] == metrics["acc_none_middle_8000"] == 0
    assert metrics["acc_sheet"] == 1
    assert metrics["gain_sheet"] == pytest.approx(1 - metrics["acc_none"])


def test_listing_every_value_scores_zero(tmp_path):
    options = {"threads": 1, "questions": 1}
    metrics, records = in_inspect("handover_audit", readers.lists_everything, tmp_path, **options)
    assert set(accuracies(metrics).values()) == {0}
    assert {record["outcome"] for record in records} == {"blend"}


def erratic(messages):
    *_, older, latest = ["kettle", *readers.versions(readers.text_of(messages))]
    replies = [
        f"It held a {older}, but now holds a **{latest}**.",
        f"A {older}.",
        f"{older} or {latest}",
        readers.last_seen(messages),
        "",
        f"<think>{older}?</think>{latest}",
        "<think>Let me see, the",
    ]
    return replies[sum(map(ord, readers.text_of(messages))) % len(replies)]


def test_both_frameworks_give_the_same_outcomes_and_metrics(tmp_path):
    options = {"threads": 3, "layout": "chat"}
    ours, inspect_records = in_inspect("handover_update_depth", erratic, tmp_path, **options)
    with serve(reading(erratic)) as server:
        theirs, lm_eval_records = in_lm_eval("handover_update_depth", chat_api(server), **options)
    outcomes = {record["id"]: record["outcome"] for record in inspect_records}
    assert outcomes == {record["id"]: record["outcome"] for record in lm_eval_records}
    assert len(set(outcomes.values())) >= 6
    assert theirs.pop("probes") == len(outcomes)
    assert theirs == pytest.approx(ours)
