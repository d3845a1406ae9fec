import pytest
from results.known_records import always, records, run_of

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.errors import InputError
from handover_audit.results.gate import check_gate, judge

ARMS = ("none", "sheet")


def reasons(run, arm="none"):
    gate = judge(run.results(), arm)
    assert gate.passed == (not gate.reasons)
    return " ".join(gate.reasons)


def test_the_fewest_threads_that_are_allowed_to_start_can_pass():
    check_gate(make_plan(Options(threads=36)), 0.9, "none")
    assert reasons(run_of(records(always, 36))) == ""
    assert "inconclusive" in reasons(run_of(records(always, 35)))


def test_only_the_chosen_arm_counts():
    run = run_of(records(lambda t, level, arm: arm == "sheet" or level == 2, 40, arms=ARMS))
    assert reasons(run, "sheet") == ""
    assert reasons(run) == "capacity (lookalike) at 8 fails: 0.0% (0.0% to 8.8%)."
    assert "No cell" in reasons(run, "placebo")


def test_controls_are_left_out_and_cannot_pass_alone():
    control = records(lambda *_: False, 40, [100], where=("cache_policy", "hide_asked"))
    assert reasons(run_of(records(always, 40) + control)) == ""
    assert "No cell" in reasons(run_of(control))
    assert "No cell" in reasons(run_of([]))


def test_what_was_not_measured_is_no_pass():
    assert "partial" in reasons(run_of(records(lambda t, *_: t > 0 or None, 100)))
    run = run_of(records(always, 40))
    run.skipped, run.arms = {("capacity", "lookalike", 128): "too few subjects"}, ["none"]
    assert "at 128 was not measured: too few subjects" in reasons(run)
    refused = records(always, 40)
    refused[-1].status, refused[-1].outcome = "too_long", None
    assert "at 8 was not measured" in reasons(run_of(refused))
    other_arm = records(always, 40, arms=["sheet"], where=("position", "lookalike"))
    assert "position was not run" in reasons(run_of(records(always, 40) + other_arm))


def test_a_pass_past_the_window_is_no_pass():
    results = run_of(records(always, 40)).results()
    results.cells[-1].past_window = True
    assert judge(results, "none").reasons == [
        "capacity (lookalike) at 8 is past the window that the server keeps."
    ]


@pytest.mark.parametrize(
    ("options", "bar", "arm", "message"),
    [
        ({"threads": 35}, 0.9, "none", "--threads 36"),
        ({"preset": "essay"}, 0.7, "none", "this run has 6"),
        ({}, 1 - 1e-9, "none", "no run is large enough"),
        ({}, 0.9, "placebo", "Add it to --arms"),
        ({"arms": "restate"}, 0.9, "restate", "gives the answer away"),
        ({}, 0.9, "shet", "Did you mean 'sheet'"),
        ({"only": "cache_policy", "variants": "hide_asked"}, 0.9, "none", "only controls"),
        ({"window": 4_096}, 0.9, "none", r"eviction \(start\) at 8,000 .* window"),
    ],
)
def test_a_gate_that_could_never_pass_is_refused(options, bar, arm, message):
    with pytest.raises(InputError, match=message):
        check_gate(make_plan(Options.parse(options)), bar, arm)


def test_a_gate_on_a_perfect_record_says_so(command, no_page, tmp_path):
    flags = ["--only=capacity", "--levels=2", "--threads=2", "--bar=0.1", "--arms=sheet"]
    flags += [
        "--app=known_systems:reads_the_sheet_alone",
        "--gate",
        "--gate-arm=sheet",
        "--scenario=lockers",
    ]
    status, printed = command("run", *flags, "--out", tmp_path)
    assert status == 0 and "a system with no memory can pass it" in printed
    assert "perfect record" in (tmp_path / "summary.md").read_text()
