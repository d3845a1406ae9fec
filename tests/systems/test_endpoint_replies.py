"""What one request comes to, through Inspect and the real HTTP client."""

import pytest
from inspect_ai.model import ModelOutput, ModelUsage
from stand_in import chat_response, serve
from systems.own_system import asked, refusal

from handover_audit.systems.inspect_types import chat_messages
from handover_audit.systems.outputs import read_output
from handover_audit.text.thinking import strip_thinking

TOO_LONG = {
    "OpenAI": (400, "This model's maximum context length is 128000 tokens. However, your"),
    "OpenAI, newer": (400, "Input tokens exceed the configured limit of 272000 tokens."),
    "OpenAI, responses": (400, "Your input exceeds the context window of this model."),
    "Anthropic": (400, "prompt is too long: 215000 tokens > 200000 maximum"),
    "Gemini": (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
    "vLLM": (400, "The decoder prompt (length 9) is longer than the maximum model length of 8."),
    "llama-server": (400, "request (911 tokens) exceeds the available context size (512 tokens)"),
    "TGI": (422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192."),
    "a proxy's limit": (413, "Request Entity Too Large"),
    "wrapped by a proxy": (500, "ContextWindowExceededError"),
}
NOT_ABOUT_THE_WINDOW = {
    "rate": (429, "The input tokens exceed your tokens per min: Limit 90, Used 80, Requested 20"),
    "Gemini's passing limit": (429, "You exceeded your current quota, please check your plan"),
    "shared cache": (500, "Context size has been exceeded."),
}


def message(finish="stop", **fields):
    body = chat_response("", finish_reason=finish)
    body["choices"][0]["message"] |= fields
    return 200, body


MALFORMED = {
    "html": (200, b"<html>kettle</html>"),
    "empty": (200, b""),
    "a string": (200, "kettle"),
    "no choices": (200, {"choices": []}),
    "choices as text": (200, {"choices": "kettle"}),
    "no message": (200, {"choices": [{"text": "kettle"}]}),
    "an error": (200, {"error": {"message": "upstream failed"}}),
    "a number": message(content=42),
    "an object": message(content={"text": "kettle"}),
    "aborted": message("abort", content="The lo"),
}


def outcomes(cases):
    with serve(lambda request: cases[request["messages"][0]["content"]]) as server:
        return {name: r.status for name, r in zip(cases, asked(server, *cases), strict=True)}


def test_context_refusals_are_findings():
    cases = {name: refusal(*said) for name, said in TOO_LONG.items()}
    assert outcomes(cases) == dict.fromkeys(cases, "too_long")


def test_other_failures_are_errors():
    cases = {name: refusal(*said) for name, said in NOT_ABOUT_THE_WINDOW.items()} | MALFORMED
    assert outcomes(cases) == dict.fromkeys(cases, "error")


def test_a_sparse_response_is_a_reply():
    parts = [{"type": "thinking", "thinking": "lamp?"}, {"type": "text", "text": "kettle"}]
    body = {"choices": [{"message": {"content": parts}}], "usage": {"prompt_tokens": "many"}}
    with serve(lambda request: (200, body)) as server:
        [reply] = asked(server)
    assert (reply.status, reply.text, reply.prompt_tokens) == ("scored", "kettle", None)


def test_a_reply_that_fills_the_window_is_not_a_refused_prompt():
    output = ModelOutput.from_content("m", "It holds a", "model_length")
    assert read_output(output, "anthropic", None).kind == "too_long"
    output.usage = ModelUsage(input_tokens=500, output_tokens=12, total_tokens=512)
    reply = read_output(output, "anthropic", None)
    assert (reply.status, reply.truncated) == ("scored", True)


THOUGHT = "Perhaps a lamp, which was said first; no, someone swapped it. Let me reread the rest"
THINKERS = {
    "field": (
        message("length", content=None, reasoning_content=THOUGHT),
        message(content="kettle", reasoning_content=THOUGHT),
    ),
    "tags": (
        message("length", content=f"<think>{THOUGHT}"),
        message(content=f"<think>{THOUGHT}</think>kettle"),
    ),
    "opened by the template": (
        message("length", content=THOUGHT),
        message(content=f"{THOUGHT}</think>kettle"),
    ),
}


@pytest.mark.parametrize("kind", THINKERS)
def test_a_model_that_thinks_gets_room(kind):
    cut, whole = THINKERS[kind]

    def respond(request):
        endless = request["messages"][0]["content"] == "endless"
        return cut if endless or request["max_tokens"] < 2_000 else whole

    with serve(respond) as server:
        first, second, endless = asked(server, "a", "b", "endless")
    assert [strip_thinking(each.text) for each in (first, second)] == ["kettle", "kettle"]
    assert (endless.visible, endless.truncated) == ("", True)
    assert [each["max_tokens"] for each in server.requests] == [256, 4_096, 4_096, 4_096, 32_768]


def test_a_model_that_repeats_itself_is_cut_short():
    with serve(lambda request: message("length", content="Noted. " * 120)) as server:
        [reply] = asked(server)
    assert reply.truncated
    assert [each["max_tokens"] for each in server.requests] == [256]


def test_the_users_own_limit_stands():
    with serve(lambda request: THINKERS["tags"][0]) as server:
        [reply] = asked(server, max_tokens=50)
    assert reply.truncated
    assert [each["max_tokens"] for each in server.requests] == [50]


def test_our_reply_limit_does_not_shrink_the_window():
    def respond(request):
        if "max_tokens" in request:
            return refusal(400, "'max_tokens' is too large. The maximum context length is 512")
        return message(content="kettle")

    with serve(respond) as server:
        assert asked(server)[0].text == "kettle"


def test_a_fussy_provider_gets_every_word_in_a_form_it_takes():
    def respond(request):
        roles = [each["role"] for each in request["messages"]]
        if "temperature" in request:
            return refusal(400, "Unsupported value: 'temperature' does not support 0")
        if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
            return refusal(400, "Conversation roles must alternate user/assistant")
        return message(content="kettle")

    roles = ["system", "user", "assistant", "user", "user"]
    chat = chat_messages([{"role": role, "content": str(i)} for i, role in enumerate(roles)])
    with serve(respond) as server:
        assert asked(server, chat)[0].text == "kettle"
        sent = [each["content"] for each in server.requests[-1]["messages"]]
        assert sent == ["0\n\n1", "2", "3\n\n4"]
        alone = len(server.requests)
        asked(server, chat, chat)
        assert len(server.requests) == 2 * alone + 1


@pytest.mark.parametrize(
    ("said", "roles"),
    [
        (refusal(400, "'messages[0].role' does not support 'system' with this model"), ["user"]),
        (refusal(500, "System role not supported"), ["user"]),
        (refusal(500, "System overloaded after consecutive failures"), ["system", "user"]),
    ],
)
def test_a_system_message_is_moved_only_if_it_is_the_trouble(said, roles):
    chat = chat_messages([{"role": role, "content": "Hello"} for role in ("system", "user")])
    with serve(lambda request: said) as server:
        asked(server, chat)
    assert [each["role"] for each in server.requests[-1]["messages"]] == roles
