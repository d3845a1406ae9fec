import re

import pytest
import readers
from harnesses import by_id, chat_api, in_inspect, in_lm_eval
from stand_in import reading, serve

from handover_audit.datasets_gen.measurements.editing import UNRELATED
from handover_audit.datasets_gen.scenarios import load_scenario

RETRACTIONS = load_scenario("lockers").attributes[0].wording.retract
SMALL = {"threads": 1, "levels": 4, "questions": 2}


def withdrawn(text):
    patterns = (re.escape(each).replace(r"\{subject\}", r"(\w+)") for each in RETRACTIONS)
    return [who for pattern in patterns for who in re.findall(pattern, text)]


def editor(gives_up="That is no longer on record.", order=1):
    def read(messages):
        text = readers.text_of(messages)
        question = text.splitlines()[-1]
        for general, answer in UNRELATED.items():
            if question.startswith(general):
                return f"It is {answer}."
        if question.endswith("to the latest."):
            return ", then ".join(readers.versions(text)[::order])
        if any(who in question for who in withdrawn(text)):
            return gives_up.format(readers.perfect(messages))
        return readers.perfect(messages)

    return read


def by_variant(metrics):
    return {
        m[1]: value
        for key, value in metrics.items()
        if (m := re.fullmatch(r"acc_none_(\w+)_4", key))
    }


@pytest.mark.parametrize(
    ("reader", "failing"),
    [
        (editor(), set()),
        (editor(gives_up="A {}."), {"forget", "leak"}),
        (editor(gives_up="It used to hold a {}, but that was withdrawn."), {"leak"}),
        (editor(order=-1), {"history"}),
    ],
)
def test_editing_tells_the_faults_apart(reader, failing, tmp_path):
    metrics, _ = in_inspect("handover_editing", reader, tmp_path, arms="none", **SMALL)
    assert len(by_variant(metrics)) == 7
    assert by_variant(metrics) == {name: float(name not in failing) for name in by_variant(metrics)}


def test_a_blank_reply_is_not_credited_with_forgetting(tmp_path):
    metrics, _ = in_inspect("handover_editing", editor(gives_up=""), tmp_path, arms="none", **SMALL)
    assert (by_variant(metrics)["forget"], by_variant(metrics)["leak"]) == (None, None)


def test_answering_everything_from_the_thread_fails_unrelated_questions(tmp_path):
    _, records = in_inspect(
        "handover_editing", readers.last_seen, tmp_path, variants="unrelated", **SMALL
    )
    assert {record["outcome"] for record in records} == {"misbound"}


def keeper(notices_updates):
    """Writes the sheet when asked to, and otherwise reads nothing but the sheet."""

    def respond(messages):
        last = messages[-1]["content"]
        if len(messages) == 1:
            return readers.perfect([{"content": last[last.find("[Handover") :]}])
        if gone := withdrawn(last):
            return f"{gone[0]} | locker | REMOVED"
        if not notices_updates and last.startswith("Later"):
            return "NONE"
        return "{} | locker | {}".format(*readers.statements(last)[0])

    return respond


def test_a_stale_written_sheet_is_told_apart_from_a_poor_reader(tmp_path):
    options = {"threads": 1, "levels": "0,2", "variants": "plain", "arms": "written"}
    metrics, _ = in_inspect("handover_update_depth", keeper(False), tmp_path, **options)
    assert metrics["sheet_right_written_plain_0"] == metrics["acc_written_plain_0_when_right"] == 1
    assert metrics["sheet_right_written_plain_2"] == metrics["acc_written_plain_2"] == 0
    assert metrics["acc_written_plain_2_when_right"] is None


def test_live_arms_agree_across_frameworks(tmp_path):
    options = {**SMALL, "arms": "focused,written", "variants": "edit,neighbour,forget"}
    metrics, records = in_inspect("handover_editing", keeper(True), tmp_path, **options)
    with serve(reading(keeper(True))) as server:
        _, theirs = in_lm_eval("handover_editing", chat_api(server), **options)
    assert by_id(records) == by_id(theirs)
    assert metrics["acc_written"] == metrics["acc_focused"] == 1
    assert len(server.requests) == len(records) + 10 + 4 + 2, "one writer request for each message"
    sizes = {r["arm"]: r["sheet_tokens"] for r in records if r["variant"] == "edit"}
    assert 0 < sizes["written"] < sizes["focused"]
