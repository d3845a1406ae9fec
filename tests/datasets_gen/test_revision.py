"""Messy changes: the text settles every row, and no shortcut does."""

import json
from dataclasses import replace
from statistics import fmean

import pytest
import revision_readers as readers
from harnesses import probes

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.scenarios import BUILT_IN, load_scenario
from handover_audit.errors import InputError
from handover_audit.hub.export import write_dataset
from handover_audit.resolving import load_plan

EVERY = list(MEASUREMENTS["revision"].variants)
VARIANTS = [each for each in EVERY if not each.startswith("buried_")]


def rows(**options):
    return probes(**{"only": "revision", "arms": "none", **options})


def plan(**options):
    return make_plan(Options.parse(options))


def own_scenario(tmp_path, values=("red", "green", "blue"), **keys):
    document = {"attributes": [{"name": "badge", "values": values}], **keys}
    (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.json").write_text(json.dumps(document))
    return str(path)


def check_against_the_text(asked, scenario):
    for probe in asked:
        content = probe.content()
        listener, fact = readers.listened(content.messages, scenario)
        assert (listener.value(*fact) or "") == probe.answer, probe.id
        assert (probe.scoring == "withdrawn") == (not probe.answer)
        held = {*listener.values, *listener.follows}
        assert content.facts == {each: listener.value(*each) for each in held}


@pytest.mark.parametrize("scenario", BUILT_IN)
@pytest.mark.parametrize("layout", ["message", "chat", "tools"])
def test_an_independent_reader_agrees_on_the_answer_and_the_sheet(scenario, layout):
    options = {"scenario": scenario, "layout": layout, "questions": 2}
    check_against_the_text(rows(**options, levels="1,5", threads=2), scenario)
    buried = rows(**options, variants=EVERY[len(VARIANTS) :], levels=2, threads=1)
    check_against_the_text(buried, scenario)


def test_and_with_far_more_events_than_values(tmp_path):
    check_against_the_text(rows(levels=120, facts=2, threads=1, questions=1), "lockers")
    three = own_scenario(tmp_path)
    check_against_the_text(rows(scenario=three, levels="1,2,3,12", threads=3, questions=1), three)


@pytest.mark.parametrize("variant", VARIANTS)
def test_no_shortcut_beats_guessing(variant):
    """One fact to a thread, so that no other episode dilutes a shortcut."""
    asked = rows(variants=variant, levels=2, facts=1, threads=150)
    guess = 1 / 2 if variant == "unstated" else 1 / 3
    threads = [(p.content().messages, p.answer or readers.DECLINE) for p in asked]
    premise = {"premise": readers.believes_the_question} if variant == "premise" else {}
    for does, read in (readers.SHORTCUTS | premise).items():
        assert fmean(read(messages) == answer for messages, answer in threads) < guess + 0.1, does


def test_every_value_that_tempts_is_stale():
    for probe in rows(variants="mentioned,cancelled,late,premise", levels=4, threads=4):
        assert {*probe.stale, probe.answer} == {*readers.beside_the_name(probe.content().messages)}
        assert {*probe.stale} <= {*probe.content().in_thread}


def test_nothing_but_the_thread_tells_an_unstated_fact_from_its_twin():
    asked = rows(variants="unstated", threads=4)
    assert {bool(probe.answer) for probe in asked} == {True, False}
    assert {(probe.choices, probe.answer_prefix) for probe in asked} == {((), "Answer:")}


def test_a_buried_thread_is_the_same_thread_under_forty_messages():
    near, far = rows(variants="late,buried_late", layout="chat", threads=1, questions=1)
    *said, question = near.content().messages
    *longer, same_question = far.content().messages
    assert (longer[: len(said)], same_question) == (said, question)
    assert len(longer) - len(said) >= 40


def test_the_presets():
    def conditions(name, **options):
        return [c for d in plan(**options).designs if d.measurement == name for c in d.conditions]

    assert not conditions("revision", preset="quick")
    assert conditions("revision", preset="standard") == [(each, 4) for each in VARIANTS]
    assert ("crossed", 400) in conditions("update_depth", preset="long", only="update_depth")
    small = {"preset": "long", "window": 16_000, "only": "update_depth,revision"}
    assert [n for v, n in conditions("update_depth", **small) if v == "crossed"] == [4, 16]
    assert [n for v, n in conditions("revision", **small) if v == "cancelled"] == [4, 32]


def test_crossed_changes_46_facts_alike():
    (probe,) = rows(only="update_depth", variants="crossed", levels=400, threads=1, questions=1)
    content = probe.content()
    assert (len(content.facts), len(content.statements), len(probe.stale)) == (46, 46 * 401, 400)


def test_own_wording_changes_only_the_ids_of_rows_that_use_it(tmp_path):
    dated = "Am {date} wurde {subject}s {attribute} {value}."
    plain, own = (own_scenario(tmp_path, name="b", wording=w) for w in ({}, {"dated": dated}))
    assert load_scenario(plain).digest == load_scenario(own).digest
    ours, theirs = (rows(scenario=each, variants="late", threads=1)[0] for each in (plain, own))
    assert ours.id != theirs.id
    assert all(each.text.startswith(f"Am {each.date} ") for each in theirs.content().statements)


@pytest.mark.parametrize(
    ("wording", "cause"),
    [
        ({"dated": "{subject} got {value}."}, "`dated` needs {date}"),
        ({"pronoun": "{subject} got {value}."}, "`pronoun` cannot use {subject}"),
        ({"confirmed": "{subject} went for red."}, "names the value 'red'"),
        ({"relation": "{other}'s twin got {value}."}, "so give both"),
    ],
)
def test_bad_wording_is_refused(tmp_path, wording, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(own_scenario(tmp_path, wording=wording))


def test_a_scenario_that_cannot_fill_a_variant_runs_the_rest(tmp_path):
    path = own_scenario(tmp_path, ["partner", "visitor", "staff"], subjects=list("BCDEFGHJ"))
    skipped = {
        s.variant: s.reason for s in plan(scenario=path, only="revision", preset="standard").skipped
    }
    assert skipped.keys() == {"referred", "dependent", "unstated"}
    assert "`relation` wording" in skipped["referred"]
    assert "it needs 20 subjects" in skipped["dependent"]
    with pytest.raises(InputError, match="give your own under `wording`"):
        plan(scenario=path, only="revision", variants="referred")


@pytest.mark.parametrize("layout", ["chat", "tools"])
def test_exported_rows_are_the_generated_ones(tmp_path, layout):
    variants = {"update_depth": "plain,conversational"}
    options = {
        "only": "revision,update_depth",
        "variants": variants,
        "layout": layout,
        "threads": 1,
    }
    write_dataset(Options.parse(options), tmp_path)
    stored = load_plan(Options.parse({"dataset": tmp_path}))
    assert stored.designs[0].fingerprint == plan(**options).designs[0].fingerprint
    for ours, theirs in zip(probes(**options), stored.probes(), strict=True):
        assert replace(theirs, content=ours.content) == ours
        assert theirs.content() == ours.content()
