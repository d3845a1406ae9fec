"""The bench's rows: pinned, fair, and beyond any shortcut. And its train split."""

import hashlib
import re
from collections import Counter
from functools import cache
from itertools import islice

import bench_readers
import pytest
from harnesses import probes, scored

from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import TIERS
from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.scenarios import load_scenario, training_scenario
from handover_audit.datasets_gen.scenarios.work import work_of
from handover_audit.datasets_gen.training import training_plan
from handover_audit.errors import InputError
from handover_audit.scorers.bench import bench_score
from handover_audit.scorers.outcomes import READING_VERSION

# Published scores rest on these. If one moves, raise Bench.version, and rows_version for rows.
PINNED = {
    "4k v1": "f7c0a7384155560f",
    "32k v1": "63e3d7e1ade2ff2d",
    "128k v1": "6d7baced8d840c7c",
}
READ_BY = {1: 3}


@cache
def rows(tier="4k"):
    return probes(preset="bench", tier=tier)


def score_of(reader):
    records = [
        scored(load_scenario("lockers"), probe, content, reader(content.messages))
        for probe in rows()
        for content in [probe.content()]
    ]
    return bench_score(records, "4k")


@pytest.mark.parametrize("tier", TIERS)
def test_a_tier_is_pinned_and_fits_its_window(tier):
    digest = hashlib.sha256()
    for probe in sorted(rows(tier), key=lambda probe: probe.thread):
        (message,) = probe.content().messages
        digest.update(message["content"].encode())
        digest.update(repr((probe.id, probe.answer, probe.stale, probe.choices)).encode())
    assert digest.hexdigest()[:16] == PINNED[f"{tier} v{Bench.rows_version}"]
    assert READ_BY[Bench.version] == READING_VERSION
    longest = max(rows(tier), key=lambda probe: probe.tokens)
    assert 0.8 < messages_tokens(longest.content().messages) / TIERS[tier].window < 0.9


def test_a_perfect_reader_scores_one():
    score = score_of(bench_readers.perfect)
    assert (score.value, score.complete, score.rows, score.threads) == (1, True, 1_000, 200)


def test_it_reads_the_longest_threads_too():
    for probe in rows("128k")[:20]:
        assert bench_readers.perfect(probe.content().messages) == probe.answer


@pytest.mark.parametrize("fault", bench_readers.BROKEN)
def test_no_rung_is_passed_by_a_shortcut(fault):
    score = score_of(bench_readers.BROKEN[fault])
    assert score.value < 0.4
    assert max(share for part in score.parts.values() for share in part.rungs.values()) < 0.6
    if fault in ("lists everything", "never knows"):
        assert score.value == 0


def test_a_text_search_passes_only_the_plain_changes():
    parts = score_of(bench_readers.searching).parts
    assert [name for name in parts if parts[name].value < 0.6] == ["messy_changes", "rules"]


def test_a_sample_is_a_prefix_and_is_spread_evenly():
    ids = [probe.id for probe in rows()]
    assert [probe.id for probe in probes(only="handover_bench", threads=3)] == ids[:300]
    assert len({p.variant for p in rows()[:5]}) == 5 and len({p.level for p in rows()[:4]}) == 4
    for limit in (20, 50, 130):
        counts = Counter(probe.condition for probe in rows()[:limit])
        assert len(counts) == 20 and max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize(
    "option",
    [
        {"scenario": "support"},
        {"seed": 1},
        {"filler": "chat.txt"},
        {"arms": "none,sheet"},
        {"levels": "1,2"},
        {"variants": "rules"},
        {"facts": 3},
        {"questions": 1},
        {"update_slots": 0},
        {"layout": "chat"},
        {"system": "Think hard."},
        {"answer": "rank"},
        {"answer": "structured"},
        {"plugin": "mine.py"},
        {"memory": "folder"},
        {"dataset": "team/probes"},
        {"transcripts": "rows.jsonl"},
        {"only": "bench,capacity"},
        {"preset": "long", "only": "bench"},
        {"threads": 11},
        {"tier": "32k", "window": 8_192},
        {"tier": "32k", "preset": "quick"},
        {"split": "train", "preset": None},
    ],
    ids=str,
)
def test_what_would_change_it_is_refused_by_name(option):
    with pytest.raises(InputError, match=f"^{next(iter(option))}: "):
        probes(**{"preset": "bench"} | option)


def phrases_in(threads, scenario):
    """Every run of four words, with people and values blanked."""
    names = {*" ".join([*scenario.subjects, *scenario.more_subjects]).split(), *scenario.aliases}
    lines = {line for p in threads for line in p.content().messages[0]["content"].splitlines()}
    split = (["_" if w in names else w.lower() for w in re.findall(r"[A-Za-z]+", x)] for x in lines)
    return {tuple(words[n : n + 4]) for words in split for n in range(len(words) - 3)}


def test_train_shares_no_person_value_job_or_wording_with_test():
    def words(scenario):
        people = " ".join([*scenario.subjects, *scenario.more_subjects]).split()
        work = [text for rule in work_of(scenario).rules for text in (rule.job, *rule.ways)]
        return {each.lower() for each in (*people, *scenario.aliases, *work)}

    test, train = load_scenario("lockers"), training_scenario()
    assert not words(test) & words(train)
    trained = phrases_in(probes(preset="bench", split="train"), train)
    assert len(trained) > 1_000
    assert trained.intersection(phrases_in(rows(), test)) == set()


def test_train_rows_do_not_end_and_carry_a_difficulty():
    plan = training_plan(max_difficulty=0)
    easy = list(islice(plan.probes(), 500))
    assert next(plan.probes(start=10**9)).id not in {probe.id for probe in easy}
    assert len({probe.content().messages[0]["content"] for probe in easy}) == 500
    assert {probe.difficulty for probe in easy} == {0} and max(p.tokens for p in easy) < 500
    assert {probe.variant for probe in easy} == set(Bench.variants)
    for probe in easy:
        assert scored(plan.scenario, probe, probe.content(), probe.answer).correct
    other = next(training_plan(seed=1, max_difficulty=0).probes())
    assert other.content().messages != easy[0].content().messages

    every = list(islice(training_plan(max_difficulty=1).probes(), 45 * 5))
    assert Counter(probe.difficulty for probe in every) == {n / 8: 25 for n in range(9)}
    with pytest.raises(InputError, match="max_difficulty"):
        training_plan(max_difficulty=2)
