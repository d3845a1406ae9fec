"""Real servers' responses (cases/server-responses.json), and their kinds in other words."""

import itertools
import json
import logging
import random
import time
from email.utils import formatdate
from pathlib import Path

import anyio
import pytest
from anthropic_stand_in import MODEL, Billing
from harnesses import command
from inspect_ai.model import ChatMessageUser
from openai.types.chat import ChatCompletionMessage
from readers import perfect, text_of
from stand_in import chat_response, reading, serve
from systems.own_system import asked, audit, correct, records, refusal

from handover_audit.systems import generation
from handover_audit.systems.address import Endpoint
from handover_audit.systems.asking import ask
from handover_audit.systems.inspect_types import chat_messages
from handover_audit.systems.system import System

_FILE = Path(__file__).parents[1] / "cases" / "server-responses.json"
CASES = {case["id"]: case for case in json.loads(_FILE.read_text())}
RENAME = "send max_completion_tokens and remember it"
# Status, ending, and requests made when two retries are allowed.
MEANS = {
    "too_long": ("too_long", "stop", 1),
    "permanent: level not measured, no retry": ("unsupported", "stop", 1),
    "denied: stop at once": ("error", "stop", 1),
    "cut_off": ("scored", "max_tokens", 1),
    "error": ("error", "stop", 3),
    "azure-filter-200": ("scored", "filtered", 1),
    "reasoning-only-stop": ("scored", "stop", 1),
}
CALL = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"who": "Ravi"}'}}
SHORT, LONG = "Hello", "A line about nothing much. " * 200
OK = 200, chat_response("kettle")
pytestmark = pytest.mark.usefixtures("no_pages")


def response(name):
    return CASES[name]["status"], CASES[name]["body"]


def one_reply(system):
    async def put():
        async with system.open() as model:
            return await ask(model, [ChatMessageUser(content=SHORT)])

    return anyio.run(put)


@pytest.mark.parametrize(
    "name", [n for n, c in CASES.items() if c["route"] == "--base-url" and c["should_be"] != RENAME]
)
def test_a_known_response(name, no_waits):
    with serve(lambda request: response(name)) as server:
        [reply] = asked(server, max_retries=2, max_tokens=64)
    expected = MEANS.get(name) or MEANS[CASES[name]["should_be"]]
    assert (reply.status, reply.ending, len(server.requests)) == expected


@pytest.mark.parametrize("name", ["vllm-repetition", "anthropic-compat-ctx"])
def test_more_room_is_not_bought_where_room_was_not_the_trouble(name):
    with serve(lambda request: response(name)) as server:
        assert asked(server)[0].truncated
    assert len(server.requests) == 1


def test_models_listed_as_a_bare_array():
    def do_get(self):
        body = json.dumps(CASES["models-array"]["body"]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    with serve(None) as server:
        server.RequestHandlerClass.do_GET = do_get
        assert Endpoint(server.url, None, {}).served == ["a"]


@pytest.mark.parametrize(("given", "limit"), [({}, 256), ({"max_tokens": 50}, 50)])
def test_the_reply_limit_is_renamed_once(given, limit):
    with serve(lambda r: response("max-tokens-unsupported") if "max_tokens" in r else OK) as server:
        replies = asked(server, "a", "b", extra_body={"top_k": 1}, **given)
    assert [reply.text for reply in replies] == ["kettle"] * 2
    sent = [(each.get("max_completion_tokens"), each["top_k"]) for each in server.requests]
    assert sent == [(None, 1), (limit, 1), (limit, 1)]


def test_a_code_is_read_but_not_a_copy_of_the_prompt():
    bodies = {
        "code": {"error": {"message": "No.", "code": "context_length_exceeded"}},
        "filter": {"error": {"message": "No.", "code": "content_filter"}},
        "copy": {"error": {"message": "No.", "input": "my quota: maximum context length"}},
    }
    with serve(lambda request: (400, bodies[text_of(request["messages"])])) as server:
        replies = asked(server, *bodies)
    assert [reply.status for reply in replies] == ["too_long", "scored", "error"]
    assert replies[1].ending == "filtered"
    assert "quota" not in replies[2].detail


def refusing(refuses, status=400):
    return lambda r: refusal(status, "Nein.") if refuses(text_of(r["messages"])) else OK


@pytest.mark.parametrize("status", [400, 403, 422, 500])
def test_a_refusal_for_length_in_any_words(status):
    with serve(refusing(lambda text: len(text) > 3_000, status)) as server:
        replies = asked(server, LONG, SHORT, LONG * 2)
    assert [reply.status for reply in replies] == ["too_long", "scored", "too_long"]
    assert "Nein." in replies[0].detail
    assert sum(text_of(each["messages"]) == LONG * 2 for each in server.requests) == 1


def in_turn(*pattern):
    turns = itertools.cycle(pattern)
    return lambda text: next(turns)


def at_random(share):
    stream = random.Random(1)
    return lambda text: stream.random() < share


NOT_LENGTH = {
    "a word": lambda: lambda text: "secret" in text,
    "a word, and a window further on": lambda: lambda text: "secret" in text or len(text) > 9_000,
    "everything": lambda: lambda text: True,
    "every other request": lambda: in_turn(True, False),
    "two in three": lambda: in_turn(True, False, True),
    "at random": lambda: at_random(0.6),
}


@pytest.mark.parametrize("fault", NOT_LENGTH)
def test_other_refusals_are_not_taken_for_length(fault):
    with serve(refusing(NOT_LENGTH[fault]())) as server:
        replies = asked(server, *[f"A secret, {number}. {LONG}" for number in range(6)])
    assert {"error"} <= {reply.status for reply in replies} <= {"error", "scored"}


def test_a_rejected_role_is_not_taken_for_length():
    chat = chat_messages([{"role": role, "content": LONG} for role in ("system", "user")])
    with serve(lambda r: refusal(400, "Nein.") if len(r["messages"]) > 1 else OK) as server:
        assert asked(server, chat)[0].status == "error"


def test_room_to_think_does_not_put_a_prompt_over_a_cap():
    def respond(request):
        room = request.get("max_tokens")
        if room == 256:
            return 200, chat_response("<think>Hm", finish_reason="length")
        return response("groq-413-tpm") if room else OK

    with serve(respond) as server:
        assert asked(server)[0].text == "kettle"


@pytest.mark.parametrize(
    ("said", "status", "drops"),
    [(refusal(400, "Nein."), "too_long", True), (response("groq-413-tpm"), "unsupported", False)],
)
def test_only_a_refusal_for_length_is_a_finding_about_the_window(said, status, drops):
    def respond(request):
        if "max_tokens" in request:
            return response("max-tokens-unsupported")
        return said if len(text_of(request["messages"])) > 4_000 else reading(perfect)(request)

    levels = ["--only", "eviction", "--levels", "500,2000", "--threads", 2, "--questions", 1]
    with serve(respond) as server:
        target = ["--base-url", server.url, "--model", "x", "--max-connections", 1]
        assert command("run", *target, *levels, "--arms", "none", "--out", "out") == 0
    grid = {(r["level"], r["status"]) for r in records() if r["purpose"] == "grid"}
    assert grid == {(500, "scored"), (2_000, status)}
    serving = json.loads(Path("out/results.json").read_text())["serving"]
    assert (serving["drops"] == "rejects") == drops
    # The diagnosis opens the model anew, and still remembers.
    assert sum("max_tokens" in request for request in server.requests) == 1


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (response("openai-429-insufficient-quota"), "exceeded your current quota"),
        ((*refusal(429, "Daily limit."), {"Retry-After": "7200"}), "7,200 s"),
    ],
)
def test_a_spent_quota_stops_the_run_at_once(said, shown, capsys):
    count = itertools.count()
    with serve(lambda r: reading(perfect)(r) if next(count) < 2 else said) as server:
        target = ["--base-url", server.url, "--model", "x", "--max-connections", 1]
        assert audit(*target, threads=20) == 3
    assert (len(server.requests), correct()) == (3, 2)
    assert shown in capsys.readouterr().err


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_shown_and_obeyed(as_date, monkeypatch, caplog):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr("inspect_ai.model._retry._sleep", note)
    header = formatdate(time.time() + 300, usegmt=True) if as_date else "300"
    responses = iter([(*refusal(429, "Slow down."), {"Retry-After": header}), OK])
    with serve(lambda request: next(responses)) as server, caplog.at_level(logging.WARNING):
        monkeypatch.setattr(generation.logger, "handlers", [caplog.handler])
        assert asked(server, max_retries=1)[0].text == "kettle"
    assert waits == [pytest.approx(300, abs=30)]
    assert "asks for a wait of" in caplog.text


def completion(finish="stop", **message):
    body = chat_response(None, 10, finish)
    body["choices"][0]["message"] |= message
    return 200, body


NO_ANSWERS = {
    "stop": completion(),
    "filtered": completion("content_filter"),
    "refused": completion(refusal="I cannot help with that."),
    "tool_call": completion("tool_calls", content="Let me look.", tool_calls=[CALL]),
}


@pytest.mark.parametrize("provider", ["endpoint", "ollama", "openai"])
@pytest.mark.parametrize("ending", NO_ANSWERS)
def test_a_reply_with_no_answer_has_its_own_ending(ending, provider):
    with serve(lambda request: NO_ANSWERS[ending]) as server:
        arguments = {"base_url": server.url, "api_key": "none"}
        stock = System(f"{provider}/gpt-4o", model_args=arguments)
        reply = one_reply(System("x", server.url) if provider == "endpoint" else stock)
    assert (reply.status, reply.ending, len(server.requests)) == ("scored", ending, 1)
    assert reply.tool_calls == [("find", {"who": "Ravi"})] * (ending == "tool_call")
    assert reply.served_model == "reader"


@pytest.mark.parametrize(("reason", "ending"), [("end_turn", "stop"), ("refusal", "refused")])
def test_anthropic_says_nothing(reason, ending):
    with serve(Billing(lambda messages: "", reason)) as server:
        arguments = {"base_url": server.url.removesuffix("/v1"), "api_key": "none"}
        reply = one_reply(System(MODEL, model_args=arguments))
    assert (reply.status, reply.ending, reply.text) == ("scored", ending, "")


def test_a_providers_own_client_does_not_retry_a_spent_quota():
    with serve(lambda request: response("openai-429-insufficient-quota")) as server:
        one_reply(System("openai/gpt-4o", model_args={"base_url": server.url, "api_key": "none"}))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("returned", "ending", "text"),
    [
        (None, "stop", ""),
        ({"role": "assistant", "content": "kettle"}, "stop", "kettle"),
        ({"tool_calls": [{"name": "find", "args": {"who": "Ravi"}}]}, "tool_call", ""),
        (ChatCompletionMessage(role="assistant", tool_calls=[CALL]), "tool_call", ""),
        ({"role": "assistant", "content": None, "refusal": "No."}, "refused", "No."),
    ],
)
def test_what_an_application_may_return(returned, ending, text):
    reply = one_reply(System(app=lambda messages: returned))
    assert (reply.status, reply.ending, reply.text) == ("scored", ending, text)
    assert reply.tool_calls == [("find", {"who": "Ravi"})] * (ending == "tool_call")
    assert reply.served_model is None


def test_replies_with_no_answer_are_bought_once_and_stop_nothing():
    responses = itertools.cycle(NO_ANSWERS.values())
    with serve(lambda request: next(responses)) as server:
        for again in ([], ["--reuse", "out"]):
            assert audit("--base-url", server.url, "--model", "x", *again, threads=12) == 0
    outcomes = sorted(record["outcome"] for record in records())
    assert outcomes == sorted(["blank", "filtered", "refused", "tool_call"] * 3)
    assert len(server.requests) == 12


def test_a_server_that_gives_no_name_is_not_given_ours():
    with serve(lambda request: (200, OK[1] | {"model": None})) as server:
        assert asked(server)[0].served_model is None
