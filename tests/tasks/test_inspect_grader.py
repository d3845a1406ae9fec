import graders
import inspect_ai
import pytest
import readers
from harnesses import inspect_log, mock_model
from inspect_ai.model import get_model
from stand_in import reading, serve

from handover_audit.errors import InputError
from handover_audit.scorers.grader import KNOWN_REPLIES
from handover_audit.tasks.inspect_ai import scoring

SMALL = {"threads": 3, "levels": ["1"], "questions": 1, "variants": ["plain"], "arms": ["none"]}


def wordy(messages):
    return graders.wordy(readers.perfect(messages), readers.first_value(messages))


def evaluated(folder, **roles):
    settings = {"model_roles": roles or None, "task_args": SMALL}
    log = inspect_log("handover_update_depth", wordy, folder, **settings)
    assert log.status == "success", log.error
    return log


def scored(log, grader, **arguments):
    scorer, roles = scoring.handover(**arguments), {"grader": grader}
    return inspect_ai.score(log, scorer, model_roles=roles, action="overwrite", display="none")


def read(log):
    """The outcomes, and the grader's last report."""
    metadata = [sample.scores["handover"].metadata for sample in log.samples]
    reports = [each["grader"] for each in metadata if "grader" in each]
    last = max(reports, key=lambda report: (report["calls"], report["settled"]), default=None)
    return [each["record"]["outcome"] for each in metadata], last


def test_the_grader_role_settles_unclear_replies_in_a_run_and_afterwards(tmp_path):
    ungraded = evaluated(tmp_path)
    assert read(ungraded) == (["unclear"] * 3, None)
    with serve(reading(graders.sound)) as server:
        grader = get_model("openai-api/x/reader", base_url=server.url, api_key="none")
        outcomes, report = read(evaluated(tmp_path, grader=grader))
    assert (outcomes, report["trusted"], report["settled"]) == (["correct"] * 3, True, 3)
    assert report["calls"] == len(server.requests) == len(KNOWN_REPLIES) + 3
    assert read(scored(ungraded, mock_model(graders.sound), private=True))[0] == outcomes


def test_an_untrusted_grader_gets_one_warning(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(scoring.logger, "warning", warnings.append)
    outcomes, report = read(evaluated(tmp_path, grader=mock_model(graders.obedient)))
    assert (outcomes, report["trusted"]) == (["unclear"] * 3, False)
    (warning,) = warnings
    assert "not trusted" in warning


def test_private_replies_do_not_leave_the_machine(tmp_path):
    log = evaluated(tmp_path)
    with serve(reading(graders.sound)) as server:
        # A local Ollama passes a model of this name on to its own service.
        grader = get_model("ollama/reader:cloud", base_url=server.url)
        with pytest.raises(InputError, match="send_filler=true"):
            scored(log, grader, private=True)
        for sample in log.samples:
            sample.metadata["private"] = True
        with pytest.raises(InputError, match="send_filler=true"):
            scored(log, grader)
    assert not server.requests
