import json

import graders
import pytest
from harnesses import command, in_inspect, mock_model
from known_systems import wordy
from stand_in import reading, serve

from handover_audit import rescore, run_audit
from handover_audit.api import report
from handover_audit.errors import InputError
from handover_audit.runner.grading import Grader

GRID = {"only": "update_depth", "variants": "plain", "levels": 1, "threads": 3, "arms": "none"}
GRID |= {"questions": 1, "scenario": "lockers"}
KNOWN = Grader.known_calls
pytestmark = pytest.mark.usefixtures("here", "no_pages")


def audit(**options):
    return run_audit(app=wordy, progress=False, **GRID | {"out": "run"} | options)


def counts(results):
    (cell,) = results.cells
    return cell.outcomes["correct"], cell.outcomes["unclear"]


def test_a_grader_is_added_to_a_run_and_nothing_is_asked_twice():
    assert counts(audit()) == (0, 3)
    with serve(reading(graders.sound)) as server:
        first, again = (
            audit(grader="g", grader_base_url=server.url, reuse="run") for _ in range(2)
        )
    assert counts(first) == counts(again) == (3, 0) and len(server.requests) == KNOWN + 3
    assert first.grader == again.grader == report("run", out="page").grader
    assert (first.grader.trusted, first.grader.settled) == (True, 3)
    assert counts(audit()) == (0, 3)


def its_own_grader(request):
    grading = request["messages"][0]["content"].startswith("Someone was asked")
    return reading(graders.sound if grading else wordy)(request)


@pytest.mark.parametrize(("grader", "right", "more"), [(None, 3, KNOWN + 3), ("none", 0, 0)])
def test_an_endpoint_grades_its_own_replies_unless_told_not_to(grader, right, more):
    with serve(its_own_grader) as server:
        options = GRID | {"base_url": server.url, "model": "m", "grader": grader}
        assert run_audit(dry_run=True, **options).grader_requests == more
        assert counts(run_audit(**options)) == (right, 3 - right)
    assert len(server.requests) == 3 + more
    assert not any("Later," in json.dumps(request) for request in server.requests[3:])


def test_its_own_grading_counts_in_the_budget():
    with serve(its_own_grader) as server:
        options = GRID | {"base_url": server.url, "model": "m", "threads": 60, "budget": 9_000}
        assert run_audit(until_decided=True, **options).out_of_budget
    assert len(server.requests) < KNOWN + 10


def test_rescore_grades_and_keeps_its_calls():
    audit()
    with serve(reading(graders.sound)) as server:
        for _ in range(2):
            results = rescore("run", out="graded", grader="g", grader_base_url=server.url)
    assert counts(results) == (3, 0) and len(server.requests) == KNOWN + 3
    by_the_rules = rescore("graded", out="ungraded")
    assert (counts(by_the_rules), by_the_rules.grader) == ((0, 3), None)


def test_a_grader_that_fails_the_known_replies_settles_nothing(capsys):
    audit()
    with serve(reading(graders.first_named)) as server:
        flags = ["--grader", "g", "--grader-base-url", server.url]
        assert command("rescore", "run", "--out", "graded", *flags) == 0
    assert "is not trusted, and graded nothing" in " ".join(capsys.readouterr().out.split())
    assert counts(report("graded", out="page")) == (0, 3)


def test_the_report_of_an_inspect_log_names_its_grader(here):
    roles = {"model_roles": {"grader": mock_model(graders.sound)}}
    in_inspect("handover_update_depth", wordy, here / "logs", roles, **GRID | {"only": None})
    results = report("logs", out="page")
    assert (counts(results), results.grader.trusted) == ((3, 0), True)


def test_private_text_needs_consent_for_the_grader_too(here):
    talk = [{"role": "user", "content": f"It rained on day {n} of the trip."} for n in range(200)]
    (here / "chat.json").write_text(json.dumps(talk))
    elsewhere = {"grader": "g", "grader_base_url": "https://grader.invalid/v1"}
    with pytest.raises(InputError, match=r"chat\.json would leave this machine for g"):
        audit(filler="chat.json", **elsewhere)
    assert "would leave" in audit(filler="chat.json", dry_run=True, **elsewhere).text
    audit(filler="chat.json")
    with pytest.raises(InputError, match=r"chat\.json would leave this machine for g"):
        rescore("run", out="graded", progress=False, **elsewhere)


def test_a_dry_run_counts_the_graders_calls():
    work = audit(dry_run=True, grader="g", grader_base_url="http://localhost:1/v1")
    assert (work.requests, work.grader_requests) == (3, KNOWN + 3)
    assert f"up to {KNOWN + 3} calls" in work.text
