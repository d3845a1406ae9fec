"""Only the named variable moves, and nothing but reading the thread finds the answer."""

from collections import Counter, defaultdict
from itertools import groupby
from statistics import fmean

import pytest
import readers
from harnesses import SMALL_MODEL, probes

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.text.words import Vocabulary


def said(probe):
    return readers.statements(readers.text_of(probe.content().messages))


def place_of_last_statement(probe):
    return max(place for place, (who, _) in enumerate(said(probe)) if who == probe.subject)


def test_depth_moves_neither_length_nor_distance():
    shapes = defaultdict(set)
    for probe in probes(only="update_depth", levels="0,1,3,16", arms="none", threads=12):
        assert len(probe.stale) == probe.level
        assert len(said(probe)) == 6 + 4 * 16
        shapes[probe.thread_index, probe.number].add(
            (probe.subject, place_of_last_statement(probe))
        )
    assert all(len(shape) == 1 for shape in shapes.values())


def test_few_update_slots_mean_fewer_questions_not_more_updates():
    rows = probes(
        only="update_depth", variants="plain", levels="1,3", update_slots=3, arms="none", threads=1
    )
    assert Counter(probe.level for probe in rows) == {1: 3, 3: 1}
    assert {len(said(probe)) for probe in rows} == {9}


@pytest.mark.parametrize(("name", "level", "facts"), [("capacity", 8, 8), ("delay", 0, 4)])
def test_the_asked_place_is_balanced(name, level, facts):
    rows = probes(only=name, levels=level, questions=1, arms="none", threads=80)
    counts = Counter(place_of_last_statement(row) for row in rows if row.variant != "updated")
    assert len(counts) == facts
    assert max(counts.values()) <= 1.25 * min(counts.values())


def test_position_asks_the_named_place():
    rows = probes(only="position", levels="0,50,100", facts=25, arms="none", threads=1)
    assert list(map(place_of_last_statement, rows)) == [0, 12, 24]


@pytest.mark.parametrize(
    ("name", "level", "guess"),
    [("capacity", 8, 1 / 8), ("capacity", 128, 1 / 47), ("update_depth", 16, 1 / 6)],
)
def test_the_last_and_the_rarest_value_do_no_better_than_guessing(name, level, guess):
    last, rarest = [], []
    for probe in probes(only=name, levels=level, arms="none", threads=150):
        counts = Counter(value for _, value in said(probe))
        rare = [value for value in counts if counts[value] == min(counts.values())]
        last.append(said(probe)[-1][1] == probe.answer)
        rarest.append((probe.answer in rare) / len(rare))
    assert fmean(last) <= guess + 0.03
    assert fmean(rarest) <= guess + 0.03


@pytest.mark.parametrize(("level", "spread"), [(47, {1}), (100, {2, 3}), (2_000, {42, 43})])
def test_values_are_unique_then_reused_evenly(level, spread):
    probe = probes(only="capacity", levels=level, threads=1)[0]
    assert len({who for who, _ in said(probe)}) == level
    assert set(Counter(value for _, value in said(probe)).values()) == spread


@pytest.mark.parametrize("scenario", BUILT_IN)
def test_the_answer_is_never_the_first_or_previous_value(scenario):
    for probe in probes(only="update_depth", scenario=scenario, levels="1,2,30,400", threads=2):
        assert probe.answer not in (probe.stale[0], probe.stale[-1])


def test_a_medicine_cannot_be_named_from_its_class_alone():
    for probe in probes(only="capacity", scenario="medicines", levels="2,8", threads=10):
        assert len(set(probe.choices) & set(probe.content().in_thread)) > 1


@pytest.mark.parametrize("scenario", BUILT_IN)
def test_gaps_leave_the_asked_fact_alone(scenario):
    vocabulary = Vocabulary(load_scenario(scenario).aliases)
    rows = probes(only="delay", scenario=scenario, levels="2000,40000", arms="none", threads=1)
    rows = [probe for probe in rows if probe.variant != "updated"]
    assert len({(probe.number, probe.subject, probe.answer) for probe in rows}) == 4
    for probe in rows[:4]:
        content = probe.content()
        assert [s.fact for s in content.statements].count((probe.subject, probe.attribute)) == 1
        if probe.variant == "neutral":
            assert len(vocabulary.find(readers.text_of(content.messages))) == 4


def test_a_limit_cuts_between_pairs_and_evenly_across_levels():
    rows = probes(only="update_depth")
    assert len({probe.thread_index for probe in rows}) == 40
    for limit in (16, 32, 80):
        cells = Counter((probe.condition, probe.arm) for probe in rows[:limit])
        assert list(cells.values()) == [limit // 16] * 16


@pytest.mark.parametrize("scenario", BUILT_IN)
def test_lengths_hold_within_15_per_cent_of_real_tokens(scenario):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    rows = probes(
        only="delay,eviction",
        levels="delay=4000,eviction=4000",
        scenario=scenario,
        arms="none",
        questions=1,
        threads=2,
    )
    for probe in rows:
        text = tokenizer.apply_chat_template(probe.content().messages, tokenize=False)
        assert probe.tokens == pytest.approx(4_000, rel=0.1 if probe.variant == "updated" else 0.06)
        assert probe.tokens == pytest.approx(len(tokenizer.encode(text)), rel=0.15)


def test_a_million_tokens():
    probe = probes(only="eviction", levels=1_000_000, threads=1)[0]
    assert readers.perfect(probe.content().messages) == probe.answer
    assert 3_500_000 < len(readers.text_of(probe.content().messages)) < 5_500_000


def test_for_a_prompt_cache_a_thread_s_arms_run_one_after_the_other():
    plan = make_plan(Options.parse({"only": "capacity,delay", "threads": 2}))
    runs = [key for key, _ in groupby((p.thread, p.arm) for p in plan.probes(balanced=False))]
    assert len(runs) == len(set(runs)) == 2 * 6 * 2
