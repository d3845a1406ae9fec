"""The audit, examined: each fault, attached in each way, under the commands that users are given.

The README's commands take three arms to their end, so CI gives them only the first few faults.
HANDOVER_WHOLE_CROSS=1 gives them all.
"""

import os
from contextlib import contextmanager

import known_systems
import memories
import pytest
from harnesses import chat_api, command, in_inspect, in_lm_eval
from known_systems import FAULTS, WAYS
from stand_in import reading, serve

from handover_audit.report.overview import is_safe
from handover_audit.results import load_results

pytestmark = pytest.mark.usefixtures("no_pages")
FLAGS = {"endpoint": "--base-url", "application": "--app", "agent": "--agent"}
UNDER_THE_README = FAULTS if os.environ.get("HANDOVER_WHOLE_CROSS") else FAULTS[:1]
every_way = pytest.mark.parametrize("way", WAYS)


@pytest.fixture
def audit(tmp_path, monkeypatch):
    @contextmanager
    def attached(kind, way):
        if way == "endpoint":
            with serve(memories.as_endpoint(kind)) as server:
                yield [server.url, "--model", "m"]
        else:
            make = memories.as_agent if way == "agent" else memories.as_application
            monkeypatch.setattr(memories, "attached", make(kind), raising=False)
            yield ["memories:attached"]

    def run(kind, way, arguments):
        with attached(kind, way) as target:
            status = command(*arguments, FLAGS[way], *target, "--out", tmp_path)
        return status, load_results(tmp_path)

    return run


def codes(results):
    return {finding.code for finding in results.findings if finding.arm == "none"}


def expected_codes(fault, way, results):
    expected = {*fault.seen.split(), *(fault.shown.split() if way != "endpoint" else ())}
    if way == "agent" and fault.kind in (memories.KeepsBothEnds, memories.SwapsOwners):
        # A compaction can take the change and leave the rest.
        expected |= {"buried_change", "old_value", "reverted"}
    if "window" in codes(results):  # Behind an endpoint, a clean cut is told from other losses.
        return expected - {"long_threads", "middle"} | {"window"}
    return expected


@every_way
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.kind.__name__)
def test_the_example_gate_fails_every_fault(fault, way, audit):
    status, results = audit(fault.kind, way, known_systems.workflow_command())
    assert (status, results.verdicts["none"], results.ended_early) == (1, "fail", "failed")
    # It ends at the first failure, and so may find only some. No other system's cause may appear.
    assert codes(results) <= expected_codes(fault, way, results)
    for kind in (fault.seen, fault.shown * (way != "endpoint")):
        assert not kind or codes(results) & {*kind.split()}


@every_way
@pytest.mark.parametrize("fault", UNDER_THE_README, ids=lambda fault: fault.kind.__name__)
def test_the_readmes_command_finds_every_fault(fault, way, audit):
    _, results = audit(fault.kind, way, known_systems.readme_command(FLAGS[way]))
    assert (results.verdicts["none"], codes(results)) == (
        "fail",
        expected_codes(fault, way, results),
    )


@every_way
def test_a_sound_summariser_passes_the_example_gate_with_nothing_untested(way, audit):
    status, results = audit(memories.Compacts, way, known_systems.workflow_command())
    assert (status, results.untested, results.findings) == (0, [], [])
    assert is_safe(results).headline.startswith("Safe")


SMALL = ["run", "--arms", "none", "--threads", 6, "--bar", 0.5]


@pytest.mark.parametrize(
    ("kind", "tokens", "code"),
    [(memories.RevertsAt150k, 150_000, "reverted"), (memories.WipesAllAt45k, 45_000, "lost")],
)
def test_a_summariser_is_reached_however_late_it_runs(kind, tokens, code, audit):
    status, results = audit(
        kind, "agent", ["run", "--arms=none", "--only=compaction", "--levels=1"]
    )
    assert (status, results.verdicts["none"]) == (0, "fail") and code in codes(results)
    assert results.compaction_threshold == pytest.approx(tokens, rel=0.2)


def test_an_agent_that_never_compacted_is_not_called_safe(audit, capsys):
    status, results = audit(memories.Keeps, "agent", [*SMALL, "--gate"])
    assert (status, results.untested) == (0, ["compaction"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "Passed what was run" in printed and "drop or rewrite its history" in printed
    assert "Safe" not in printed and "Nothing needs fixing" not in printed


@pytest.mark.parametrize(
    ("kind", "verdict", "code"),
    [
        (memories.Lags, "fail", "late_writes"),
        (memories.Jams, "fail", "jammed"),
        (memories.AnswersTheLastRequest, "fail", "earlier_question"),
        (memories.SharesUsers, "fail", "leaked"),
    ],
)
def test_faults_that_only_an_agent_can_have(kind, verdict, code, audit, monkeypatch):
    monkeypatch.setattr("handover_audit.systems.playing.SECONDS_TO_CATCH_UP", 0.5)
    _, results = audit(kind, "agent", [*known_systems.readme_command("--agent"), "--arms=none"])
    assert results.verdicts["none"] == verdict and code in codes(results)
    assert not codes(results) & {"crowded", "misread", "lost", "no_memory"}


@pytest.mark.parametrize("scenario", memories.SCENARIOS[1:])
@pytest.mark.parametrize("fault", FAULTS[14:21], ids=lambda fault: fault.kind.__name__)
def test_the_commonplace_faults_are_found_whatever_the_scenario(fault, scenario, audit):
    flags = ["run", "--arms", "none", "--only", "commonplace", "--scenario", scenario]
    _, results = audit(fault.kind, "application", flags)
    assert set(fault.seen.split()) <= codes(results)


@pytest.mark.parametrize("system", known_systems.SYSTEMS, ids=lambda system: system.does)
def test_other_systems(system, tmp_path, monkeypatch):
    monkeypatch.chdir(known_systems.ROOT)
    with serve(system.respond) as server:
        is_agent = "--agent" in system.flags
        target = [] if is_agent else ["--base-url", server.url, "--model", "m"]
        target += ["--scenario", "lockers", "--arms", "none", "--out", tmp_path]
        status = command("run", *target, *system.flags.replace("URL", server.url).split())
    results = load_results(tmp_path)
    assert status == (3 if results.ended_early == "swapped" else 0)
    assert (results.verdicts, codes(results)) == ({"none": system.verdict}, {*system.codes.split()})
    assert not is_agent or ("compaction" in results.untested) == ("--only users" in system.flags)
    if "--upstream" in system.flags:
        assert results.compaction_threshold == pytest.approx(100_000, rel=0.15)


def test_the_manual_shows_these_tables():
    assert known_systems.page_with_tables() == known_systems.PAGE.read_text(encoding="utf-8")


def test_one_framework_task_catches_the_buried_change(tmp_path):
    reader = known_systems.six_lines_deep
    with serve(reading(reader)) as server:
        theirs, _ = in_lm_eval("handover_update_depth", chat_api(server), threads=1)
    ours, _ = in_inspect("handover_update_depth", reader, tmp_path, threads=1)
    for metrics in (ours, theirs):
        assert (metrics["acc_none_plain_1"], metrics["acc_none_buried_1"]) == (1, 0)


def test_a_search_finds_how_far_back_a_change_is_read(tmp_path):
    flags = ["--find-limit", "--only", "delay", "--variants", "updated", "--arms", "none"]
    flags += ["--scenario", "lockers", "--layout", "message", "--bar", 0.7, "--out", tmp_path]
    assert command("run", *flags, "--app", "known_systems:reverts_far_back") == 0
    (limit,) = load_results(tmp_path).limits
    assert 2_000 <= limit.last_pass < limit.first_fail <= 4_000  # It reads 12,000 characters.
