"""The bench's score and its error, on simulated models whose true score is known."""

import random
from functools import cache
from statistics import fmean

import pytest
from harnesses import probes

from handover_audit.scorers.bench import bench_score
from handover_audit.scorers.records import unanswered

LADDERS = {
    "weak": (0.4, 0.2, 0.1, 0.05),
    "middling": (0.85, 0.65, 0.35, 0.15),
    "noisiest": (0.5, 0.5, 0.5, 0.5),
    "strong": (0.99, 0.99, 0.98, 0.9),
}
TOGETHER = 0.1
"""The correlation between the questions of one thread."""


@cache
def twins():
    """Each row, answered wrongly and rightly."""
    return [
        [unanswered(probe, "scored", None, outcome=each) for each in ("stale", "correct")]
        for probe in probes(preset="bench")
    ]


def right(**changes):
    return [pair[1].model_copy(update=changes) for pair in twins()]


def simulated(ladder, limit, rng):
    size, ease = 1 / TOGETHER - 1, {}
    for wrong, correct in twins()[:limit]:
        if wrong.thread not in ease:
            mean = ladder[wrong.level - 1]
            ease[wrong.thread] = rng.betavariate(size * mean, size * (1 - mean))
        yield correct if rng.random() < ease[wrong.thread] else wrong


@pytest.mark.parametrize(
    ("model", "limit"), [("middling", 20), ("weak", 130), *((each, 1_000) for each in LADDERS)]
)
def test_samples_estimate_the_same_score_and_intervals_hold_it(model, limit):
    rng, truth = random.Random(0), fmean(LADDERS[model])
    scores = [bench_score([*simulated(LADDERS[model], limit, rng)], "4k") for _ in range(100)]
    width = fmean((score.high - score.low) / 2 for score in scores)
    assert fmean(score.value for score in scores) == pytest.approx(truth, abs=width / 6)
    assert fmean(score.low <= truth <= score.high for score in scores) >= 0.91
    assert {score.complete for score in scores} == {limit == 1_000}
    if limit == 1_000:
        assert width < (0.04 if model == "noisiest" else 0.035)


def test_the_error_is_by_thread():
    def stderr(unit):
        records = [pair[random.Random(unit(pair[0])).random() < 0.5] for pair in twins()]
        return bench_score(records, "4k").stderr

    assert stderr(lambda r: r.thread) > 1.8 * stderr(lambda r: r.id)
    assert bench_score(right(), "4k").stderr > 0


def test_repeating_rows_adds_no_threads():
    records = list(simulated(LADDERS["middling"], 1_000, random.Random(0)))
    assert bench_score(records * 2, "4k").stderr == bench_score(records, "4k").stderr


@pytest.mark.parametrize("outcome", ["unclear", "cut_off", "blank", "refused", "filtered"])
def test_unsettled_replies_are_wrong(outcome):
    score = bench_score([*right(outcome=outcome)[:100], *right()[100:]], "4k")
    assert (score.value, score.unsettled) == (pytest.approx(0.9), 100)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"status": "error", "outcome": None, "detail": "503"}, "1 of 1,000 requests failed"),
        ({"status": "too_long", "outcome": None}, "could not be put"),
        ({"graded": True}, "grader"),
    ],
)
def test_one_row_that_was_not_plainly_answered_leaves_no_score(change, reason):
    score = bench_score([*right()[1:], right(**change)[0]], "4k")
    assert (score.value, score.stderr, score.parts) == (None, None, {})
    assert reason in score.withheld


def test_a_sample_that_misses_a_rung_has_no_score():
    assert "--limit 20" in bench_score(right()[:19], "4k").withheld
    assert bench_score([], "4k").value is None


@pytest.mark.parametrize(
    ("count", "is_cut"),
    [
        (lambda r: min(r.estimated_tokens, 2_048), True),
        (lambda r: min(r.estimated_tokens, 256), True),
        (lambda r: round(0.7 * r.estimated_tokens), False),
        (lambda r: round(1.3 * r.estimated_tokens) + 900, False),
        (lambda r: 20 if r.number else r.estimated_tokens, False),
    ],
    ids=["window", "tiny window", "thrifty tokenizer", "long template", "cached left out"],
)
def test_a_server_that_cuts_prompts_leaves_no_score(count, is_cut):
    score = bench_score([r.model_copy(update={"prompt_tokens": count(r)}) for r in right()], "4k")
    assert score.value == (None if is_cut else 1)
