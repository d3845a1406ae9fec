"""Revision through the frameworks, the search and the report."""

import revision_readers as readers
from harnesses import by_id, chat_api, command, in_inspect, in_lm_eval, scored
from stand_in import reading, serve

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.results import load_results
from handover_audit.results.failing_threads import failing_threads


def test_both_frameworks_agree(tmp_path):
    options = {"threads": 1, "questions": 2, "arms": "none", "levels": 3}
    with serve(reading(readers.misses_ties)) as server:
        theirs, their_records = in_lm_eval("handover_revision", chat_api(server), **options)
    ours, our_records = in_inspect("handover_revision", readers.misses_ties, tmp_path, **options)
    assert by_id(our_records) == by_id(their_records)
    assert {r["variant"] for r in our_records if r["outcome"] != "correct"} == {"dependent"}
    assert ours["acc_none_unstated_3"] == theirs["acc_none_unstated_3"] == 1


def test_a_search_names_the_one_variant_that_fails(tmp_path, no_pages):
    flags = ["--find-limit", "--only", "revision", "--variants", "late,dependent"]
    flags += ["--levels", "2,3", "--scenario=lockers", "--layout=message"]
    flags += ["--arms", "none", "--bar", 0.7, "--app", "revision_readers:misses_ties"]
    assert command("run", *flags, "--out", tmp_path) == 0
    late, dependent = load_results(tmp_path).limits
    assert (late.last_pass, late.first_fail, dependent.last_pass) == (3, None, None)
    assert dependent.first_fail


def test_a_failing_thread_shows_what_settles_the_answer():
    options = {"only": "revision", "variants": "cancelled,late,referred,dependent", "levels": 3}
    plan = make_plan(Options.parse(options | {"threads": 3, "questions": 1, "arms": "none"}))
    for probe in plan.probes():
        record = scored(plan.scenario, probe, probe.content(), readers.DECLINE)
        (failure,) = failing_threads(plan, [record])
        current = [line.text for line in failure.lines if line.kind == "current"]
        stated = {each.text for each in probe.content().statements if each.value == probe.answer}
        assert set(current) <= stated
        about = [line.text for line in failure.lines if line.kind != "other" or line.bears]
        shown = [{"role": "user", "content": "\n".join([*about, failure.question])}]
        assert readers.careful(shown) == probe.answer
