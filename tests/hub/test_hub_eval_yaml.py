"""eval.yaml's scorer, built by Inspect, beside `score_reply`."""

import json
import re
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest
import yaml
from harnesses import command
from scorers.wordings import wordings

from handover_audit import score_reply

PLAIN = [
    "{}",
    "{}.",
    " **{}**\n",
    '"{}"',
    "Answer: {}",
    "The answer is {}.",
    "<think>{old}</think>{}",
]
NO_CREDIT = ["", "{old}", "Not {}.", "{}?", "<think>{}", "{} or {old}", "{}. Actually, {old}."]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("bench")
    assert command("generate", "--preset", "bench", "--threads", "1", "--out", made) == 0
    return made


@pytest.fixture(scope="module")
def rows(folder):
    return pq.read_table(folder / "bench_4k/test.parquet").to_pylist()


@pytest.fixture(scope="module")
def on_the_hub(folder):
    (task,) = yaml.safe_load((folder / "eval.yaml").read_text())["tasks"]
    assert task["id"] == "bench_4k_sample"
    pattern = re.compile(task["scorers"][0]["args"]["pattern"], re.IGNORECASE)

    def score(row, reply):
        """As Inspect's `pattern` does. test_hub_publish.py runs that itself."""
        found = pattern.search(reply)
        return float(bool(found) and row["answer"] in map(str.lower, filter(None, found.groups())))

    return score


def values_of(row):
    return row["choices"] if row["scoring"] == "choice" else list(json.loads(row["known_values"]))


def test_both_agree_on_plain_replies(rows, on_the_hub):
    for row in rows:
        old = next(each for each in [*row["stale"], *values_of(row)] if each != row["answer"])
        for forms, expected in ((PLAIN, 1), (NO_CREDIT, 0)):
            for reply in (form.format(row["answer"].title(), old=old) for form in forms):
                assert (on_the_hub(row, reply), score_reply(row, reply)) == (expected,) * 2, reply


def test_a_list_gets_no_credit_wherever_the_answer_stands(rows, on_the_hub):
    for row in rows:
        others = [each for each in values_of(row) if each != row["answer"]]
        for rest in (others, Random(row["id"]).sample(others, 1)):
            for listed in ([row["answer"], *rest], [*rest, row["answer"]]):
                for between in (", ", " ", "\n", ". ", "\n- ", " / ", " and ", " because "):
                    assert on_the_hub(row, between.join(listed)) == 0


def test_it_credits_no_wording_that_does_not_give_the_answer(rows, on_the_hub):
    row = rows[0] | {"answer": "lamp"}
    credited = [
        (label, text)
        for label, text, _ in wordings(Path(__file__).parents[1] / "cases/reply_wordings.txt")
        if on_the_hub(row, text.replace("<X>", "lamp").replace("<Y>", "hat").replace("<Z>", "map"))
    ]
    assert credited and [text for label, text in credited if label != "X"] == []
