"""The same server, asked through lm-eval and through Inspect, gives the same records."""

import json
from pathlib import Path

import pytest
import readers
from harnesses import chat_api, in_lm_eval, inspect_log
from stand_in import chat_response, serve

from handover_audit.results.serving.diagnosis import diagnose
from handover_audit.scorers.records import Record
from handover_audit.systems.generation import Backoff
from handover_audit.systems.system import System

CASES = {
    case["id"]: (case["status"], case["body"])
    for case in json.loads((Path(__file__).parents[1] / "cases/server-responses.json").read_text())
}
TASK = "handover_eviction"
OPTIONS = {
    "threads": 2,
    "levels": [200, 2_000],
    "variants": "start",
    "questions": 1,
    "arms": "none",
}
COMPARED = {"status", "outcome", "ending", "raw_reply", "reasoning", "tool_calls"}
COMPARED |= {"prompt_tokens", "cached_tokens", "served_model"}
SHORT_CHARACTERS = 4_000
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}


def message(finish_reason="stop", **fields):
    body = chat_response(None, finish_reason=finish_reason)
    body["choices"][0]["message"] |= fields
    return 200, body


def error(status, words, **fields):
    return status, {"error": {"message": words, **fields}}


def right(request, before=""):
    return message(content=before + readers.perfect(request["messages"]))


def size(request):
    return len(readers.text_of(request["messages"]))


@pytest.fixture
def both(tmp_path, monkeypatch):
    """Gives the records, once they and the requests have been found to be the same."""
    monkeypatch.setattr(Backoff, "__call__", lambda self, retry_state: 0)
    # Inspect would give an endpoint other threads than a bare model gets.
    monkeypatch.setattr("handover_audit.tasks.inspect_ai.task.holds_history", lambda *given: False)

    def in_each(make_server, **options):
        options = OPTIONS | options
        with serve(make_server()) as first:
            _, from_lm_eval = in_lm_eval(TASK, chat_api(first, max_retries=2), **options)
        with serve(make_server()) as second:
            model = System("x", second.url, generation={"max_retries": 1}).open()
            log = inspect_log(TASK, model, tmp_path, task_args=options, max_samples=1)
        from_inspect = [sample.scores["handover"].metadata["record"] for sample in log.samples]
        records = [[Record(**each) for each in side] for side in (from_lm_eval, from_inspect)]
        ours, theirs = ({r.id: r.model_dump(include=COMPARED) for r in side} for side in records)
        assert ours == theirs
        assert settings_sent(first) == settings_sent(second)
        return records[0]

    return in_each


def settings_sent(server):
    names = ("max_tokens", "max_completion_tokens", "temperature", "response_format")
    return {tuple(shown(each.get(name, "unset")) for name in names) for each in server.requests}


def shown(setting):
    is_schema = isinstance(setting, dict)
    return json.dumps(setting["json_schema"]["schema"], sort_keys=True) if is_schema else setting


def outcomes(records, level):
    return {r.outcome if r.status == "scored" else r.status for r in records if r.level == level}


LONG_PROMPTS_GET = {
    "empty": (message(content=""), "blank"),
    "thinking only": (CASES["reasoning-only-stop"], "blank"),
    "thinking until the limit": (CASES["empty-length"], "cut_off"),
    "cut off": (message("MAX_TOKENS", content="It holds"), "cut_off"),
    "ended for a reason of its own": (message("repetition", content="The the the"), "cut_off"),
    "filtered": (CASES["filter-no-content"], "filtered"),
    "filtered, with no message": ((200, {"choices": [{"finish_reason": "SAFETY"}]}), "filtered"),
    "filtered, as an error": (error(400, "No.", code="content_filter"), "filtered"),
    "refused": (message(refusal="I cannot help with that."), "refused"),
    "refused in a part": (message(content=[{"type": "refusal", "refusal": "No."}]), "refused"),
    "a call beside text": (message(content="Let me look.", tool_calls=[CALL]), "tool_call"),
    "too long": (CASES["groq"], "too_long"),
    "too long, in other words": (error(400, "Nein."), "too_long"),
    "too long, as a crash": ((500, b"Internal Server Error"), "too_long"),
    "over the account's cap": (CASES["groq-413-tpm"], "unsupported"),
    "a lasting rate limit": (error(429, "Slow down."), "error"),
    "an outage": (error(503, "Unavailable."), "error"),
}


@pytest.mark.parametrize("case", LONG_PROMPTS_GET)
def test_what_the_model_did_not_get_to_answer_is_not_wrong(case, both):
    response, outcome = LONG_PROMPTS_GET[case]
    records = both(lambda: lambda r: response if size(r) > SHORT_CHARACTERS else right(r))
    assert (outcomes(records, 200), outcomes(records, 2_000)) == ({"correct"}, {outcome})


NO_REPLIES = {
    "given up midway": CASES["deepseek-resource"],
    "an error beside text": (200, chat_response("It holds") | {"error": "Failed."}),
    "no message": (200, {"choices": [{"text": "kettle"}]}),
    "a number": message(content=42),
    "not JSON": (200, b"<html>kettle</html>"),
    "an echo of the prompt": error(400, "No.", input="maximum context length"),
}


@pytest.mark.parametrize("case", NO_REPLIES)
def test_what_is_no_reply_is_an_error(case, both):
    records = both(lambda: lambda request: NO_REPLIES[case], levels=200)
    assert outcomes(records, 200) == {"error"}


def failing_once(response):
    def make_server():
        responses = [response]
        return lambda request: responses.pop() if responses else right(request)

    return make_server


def refusing(name, response):
    return lambda: lambda request: response if name in request else right(request)


def thinking(request):
    if request["max_tokens"] < 2_000:
        return message("length", content="<think>Which was last?")
    return right(request, "<think>Which was last?</think>")


def in_chunks(request):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    text = {"type": "text", "text": readers.perfect(request["messages"])}
    return message(content=[thought, text])


RECOVERED_FROM = {
    "a rate limit": failing_once((*error(429, "Slow down."), {"Retry-After": "1"})),
    "an outage": failing_once((503, b"")),
    "a broken response": failing_once((200, {"choices": []})),
    "no temperature": refusing("temperature", error(400, "'temperature' does not support 0")),
    "the limit's other name": refusing("max_tokens", CASES["max-tokens-unsupported"]),
    "no room for the limit": refusing("max_tokens", error(400, "'max_tokens' is too large.")),
    "long thinking": lambda: thinking,
    "content in chunks": lambda: in_chunks,
}


@pytest.mark.parametrize("case", RECOVERED_FROM)
def test_a_model_that_can_answer_gets_to(case, both):
    assert {record.outcome for record in both(RECOVERED_FROM[case])} == {"correct"}


@pytest.mark.parametrize("takes_schema", [True, False])
def test_a_structured_answer(takes_schema, both):
    def respond(request):
        if ("response_format" in request) != takes_schema:
            return error(400, "Not here.")
        return message(content=json.dumps({"answer": readers.perfect(request["messages"])}))

    assert {record.outcome for record in both(lambda: respond, answer="structured")} == {"correct"}


def test_a_silent_cut_shows_in_the_token_counts(both):
    def respond(request):
        kept = readers.text_of(request["messages"])[-SHORT_CHARACTERS:]
        return 200, chat_response(readers.perfect([{"content": kept}]), len(kept) // 4)

    records = both(lambda: respond, levels=[200, 2_000, 4_000])
    assert {record.prompt_tokens for record in records if record.level > 200} == {1_000}
    assert "token_counts" in diagnose(records).evidence and diagnose(records).silent


def test_a_sheet_that_the_account_may_not_write_is_not_an_error(both):
    def respond(request):
        return CASES["groq-413-tpm"] if len(request["messages"]) > 1 else right(request)

    records = both(lambda: respond, levels=200, arms="none,written")
    assert {(r.arm, r.status) for r in records} == {("none", "scored"), ("written", "unsupported")}
