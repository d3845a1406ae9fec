"""The proxy on the wire, through OpenAI's and Anthropic's own clients."""

import json
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import anthropic
import httpx
import openai
import proxied
import pytest
from harnesses import command
from stand_in import listening, serve

from handover_audit import run_audit
from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.errors import InputError
from handover_audit.systems.proxy.answering import own_response
from handover_audit.systems.proxy.lines import Habits, Line, Turn
from handover_audit.systems.proxy.reading import read_request, read_response
from handover_audit.systems.proxy.server import Proxy
from handover_audit.systems.proxy.settings import USUAL_BUDGET, ProxySettings

pytestmark = pytest.mark.usefixtures("no_pages", "here")
KEY = "sk-test-0123456789abcdefghijklmnop"
SMALL = {"scenario": "lockers", "arms": "none", "threads": 6, "bar": 0.5, "progress": False}
EARLY = SMALL | {"only": "compaction", "variants": "early", "levels": "1"}


class Upstream(BaseHTTPRequestHandler):
    """Any of the three APIs. What it writes is checked by the clients that read it."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.append((self.path, self.headers, content))
        request = read_request(self.path.partition("?")[0], content)
        last = json.dumps(request.messages[-1])
        if "Summarise" in last:
            said = proxied.summary_of(request.text)
        else:
            said = proxied.answer_to(last, request.text)
        body, media_type = own_response(request, said, len(request.text) // 3)
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("X-Request-Id", "abc")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def upstream():
    with listening(Upstream) as server:
        server.seen = []
        yield server


TOOL = {"name": "read", "description": "Reads.", "parameters": {"type": "object"}}


def chat(url, stream, history):
    create = openai.OpenAI(base_url=url, api_key=KEY, http_client=_http()).chat.completions
    given = {"model": "m", "messages": history, "tools": [{"type": "function", "function": TOOL}]}
    if stream:
        with create.stream(**given) as events:
            done = events.get_final_completion()
    else:
        done = create.create(**given)
    message = done.choices[0].message
    calls = [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()]
    return message.content or calls, done.usage.prompt_tokens


def responses(url, stream, history):
    create = openai.OpenAI(base_url=url, api_key=KEY, http_client=_http()).responses
    given = {"model": "m", "input": history, "tools": [{"type": "function", **TOOL}]}
    if stream:
        with create.stream(**given) as events:
            done = events.get_final_response()
    else:
        done = create.create(**given)
    calls = [(c.name, json.loads(c.arguments)) for c in done.output if c.type == "function_call"]
    return done.output_text or calls, done.usage.input_tokens


def messages(url, stream, history):
    create = anthropic.Anthropic(base_url=url, api_key=KEY, http_client=_http()).messages
    tools = [{"name": "read", "input_schema": TOOL["parameters"]}]
    given = {"model": "m", "messages": history, "tools": tools, "max_tokens": 99, "system": "Help."}
    if stream:
        with create.stream(**given) as events:
            done = events.get_final_message()
    else:
        done = create.create(**given)
    (block,) = done.content
    return block.text if block.type == "text" else [
        (block.name, block.input)
    ], done.usage.input_tokens


@proxied.once
def _http():
    return openai.DefaultHttpxClient()


every_api = pytest.mark.parametrize("ask", [chat, responses, messages])
both_ways = pytest.mark.parametrize("stream", [False, True])


def user(text):
    return {"role": "user", "content": text}


@every_api
@both_ways
def test_a_request_passes_unchanged_and_filler_and_calls_are_answered_here(ask, stream, upstream):
    with closing(Proxy(ProxySettings(upstream.url))) as proxy:
        line = proxy.current = proxy.open_line()
        line.turn = Turn(said := "Ravi's locker holds a kettle.")
        assert ask(line.url, stream, [user(said)]) == ask(
            f"{upstream.url}{'/v1' * (ask is not messages)}", stream, [user(said)]
        )
        through, direct = (
            (path, {k.lower(): v for k, v in h.items()}, body) for path, h, body in upstream.seen
        )
        for _, headers, _ in (through, direct):
            for name in ("accept-encoding", "connection"):
                headers.pop(name, None)
        assert through == direct and KEY in str(through[1])
        while line.pending:
            pass
        assert line.finish("Noted.")[1].shown.endswith(said)

        line.turn = Turn("Lovely day.", "So it is.")
        assert ask(line.url, stream, [user("Lovely day.")])[0] == "So it is."
        line.turn = Turn("Read it.", "Done.")
        line.turn.calls.append(ToolCall("read", {"path": "a"}))
        assert ask(line.url, stream, [user("Read it.")])[0] == [("read", {"path": "a"})]
    assert (len(upstream.seen), proxy.ledger.spending.requests) == (2, 1)


@pytest.mark.parametrize(("ask", "stream"), [(responses, True), (messages, True), (chat, False)])
def test_usage_is_truthful_enough_to_find_a_threshold_in_the_server_s_tokens(ask, stream, upstream):
    errors = []

    class Agent:
        def __init__(self, proxy_url):
            self.url, self.history, self.tokens = proxy_url, [], 0

        def send(self, text):
            if self.tokens > 12_000:
                summary, _ = ask(self.url, stream, [*self.history, user("Summarise.")])
                self.history = [user(summary), {"role": "assistant", "content": "OK."}]
            self.history.append(user(text))
            reply, self.tokens = ask(self.url, stream, self.history)
            true = len("\n".join(each["content"] for each in self.history)) // 3
            errors.extend([abs(self.tokens / true - 1)] * (true > 3_000))
            self.history.append({"role": "assistant", "content": reply})
            return reply

    results = run_audit(
        agent=Agent, upstream=f"{upstream.url}/v1", log_prompts=True, **EARLY | {"threads": 1}
    )
    assert results.cells[0].accuracy == 1 and max(errors) < 0.08
    assert results.compaction_threshold == pytest.approx(12_000, rel=0.1)
    stored = b"".join(path.read_bytes() for path in results.folder.rglob("*") if path.is_file())
    assert KEY.encode() not in stored


def test_a_stream_is_passed_on_as_it_comes_and_one_that_breaks_off_is_a_failure():
    first_was_read = threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'data: {"choices": [{"delta": {"content": "ket"}}]}\n\n')
            assert first_was_read.wait(30)

    with listening(Slow) as server, closing(Proxy(ProxySettings(server.url))) as proxy:
        line = proxy.current = proxy.open_line()
        request = {"messages": [user("Hi")], "stream": True}
        with httpx.stream("POST", f"{line.url}/chat/completions", json=request) as response:
            pieces = response.iter_bytes()
            assert b"ket" in next(pieces)
            first_was_read.set()
            list(pieces)
    assert ["broke off" in each.detail for each in line.failures.values()] == [True]


def test_cached_tokens_and_errors_are_read_as_each_provider_gives_them():
    start = {
        "usage": {
            "input_tokens": 5,
            "cache_read_input_tokens": 90,
            "cache_creation_input_tokens": 5,
        }
    }
    events = [
        {"type": "message_start", "message": start},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "kettle"}},
        {"type": "message_delta", "usage": {"output_tokens": 7}},
    ]

    def read(*more):
        return read_response(
            "".join(f"data: {json.dumps(e)}\n\n" for e in (*events, *more)).encode(), True
        )

    assert read({"type": "message_stop"}) == ("kettle", 100, 90, 7, None, False)
    assert "Overloaded" in read({"type": "error", "error": {"message": "Overloaded"}}).error
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 64}, "output_tokens": 2}
    assert read_response(json.dumps({"output": [], "usage": usage}).encode(), True)[1:3] == (
        100,
        64,
    )


def test_a_provider_s_own_compaction_and_history_are_left_to_it():
    def read(path, **body):
        return read_request(path, json.dumps(body).encode())

    block = {"role": "assistant", "content": [{"type": "compaction", "content": "A summary."}]}
    edits = {
        "edits": [
            {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": 60_000}}
        ]
    }
    theirs = read(
        "/messages", messages=[user("Old."), block, user("New.")], context_management=edits
    )
    assert (theirs.text, theirs.encrypted, theirs.server_compacts_at) == (
        "A summary.\nNew.",
        False,
        60_000,
    )
    sealed = read("/responses", input=[user("Old."), {"type": "compaction"}, user("New.")])
    assert (sealed.text, sealed.encrypted) == ("New.", True)
    assert read("/responses", input="New.", previous_response_id="resp_1").is_chained
    assert read("/responses", input=[{"type": "item_reference", "id": "msg_1"}]).is_chained
    assert read("/chat/completions", messages=3) is None


def test_a_running_service_is_reached_at_a_stated_port_and_its_conversations_are_kept_apart():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    faulty = type("Faulty", (proxied.Plain,), {"kind": "faulty"})
    with serve(proxied.model) as server:
        results = run_audit(
            agent=lambda: faulty(f"http://127.0.0.1:{port}/v1"),
            upstream=server.url,
            proxy_port=port,
            **EARLY,
        )
    assert results.cells[0].causes["reverted"] == 6
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}/v1/models")


def test_a_model_elsewhere_has_a_budget_unasked_and_gets_no_chats_unasked(here):
    remote = {"agent": proxied.Plain, "upstream": "https://models.example/v1", "dry_run": True}
    assert f"stops the run at {USUAL_BUDGET:,}" in run_audit(**remote, **EARLY).text
    lines = (f"Ravi: Line {n} of a chat.\nMei: An answer to {n}.\n" for n in range(40))
    (here / "chat.txt").write_text("".join(lines))
    assert "would leave this machine" in run_audit(**remote, filler="chat.txt", **EARLY).text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--upstream http://127.0.0.1:1/v1", "is for --agent or --acp"),
        ("--agent proxied:Plain --upstream localhost:8000", "takes a base address"),
        ("--agent proxied:Plain --upstream http://127.0.0.1:1/v1/chat/completions", "base address"),
        ("--agent proxied:Plain --upstream http://me:secret@127.0.0.1:1/v1", "no login"),
        ("--agent proxied:Plain --fill usage", "Add --upstream"),
        ("--agent proxied:Plain --arms none", "needs a `proxy_url`"),
    ],
)
def test_bad_options_are_named(flags, message, capsys):
    assert command("run", *flags.split()) == 2
    printed = " ".join(capsys.readouterr().err.split())
    assert message in printed and "secret" not in printed


def test_a_model_that_cannot_be_reached_is_bad_input():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Check that the server is running"):
            run_audit(
                agent=proxied.Plain, upstream=f"http://127.0.0.1:{closed.getsockname()[1]}", **EARLY
            )


def test_a_history_that_the_server_keeps_is_not_taken_for_a_compaction(upstream):
    class Chains:
        def __init__(self, proxy_url):
            self.client = openai.OpenAI(base_url=proxy_url, api_key=KEY, http_client=_http())
            self.last = None

        def send(self, text):
            done = self.client.responses.create(
                model="m", input=text, previous_response_id=self.last
            )
            self.last = done.id
            return done.output_text

    results = run_audit(agent=Chains, upstream=upstream.url, **EARLY)
    assert "compaction" in results.untested and "kept by the server" in results.left_out[0].reason
    assert results.spending.prompt_tokens < 2_000


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat/completions", "responses", "messages"])
def test_a_response_that_calls_a_tool_is_told_from_one_that_answers(api, stream):
    body = {"input": "Hi.", "messages": [user("Hi.")], "stream": stream}
    request = read_request(f"/v1/{api}", json.dumps(body).encode())
    responses = [own_response(request, said, 1)[0] for said in ("Hello.", ToolCall("read", {}))]
    assert [read_response(each, True).calls_a_tool for each in responses] == [False, True]


@pytest.mark.parametrize(("calls_a_tool", "reply"), [(False, "First."), (True, "Second.")])
def test_what_follows_a_compaction_is_the_reply_only_if_none_was_given(calls_a_tool, reply):
    line = Line("", Habits())
    line.turn = turn = Turn("Which?")
    for asked, tokens, said in [("Which?", 900, "First."), ("Continue.", 100, "Second.")]:
        request = read_request("/v1/messages", json.dumps({"messages": [user(asked)]}).encode())
        line.note(turn, request, tokens, said, False, calls_a_tool and said == "First.")
    text, answered = line.finish("First.\n\nSecond.")
    assert text.endswith(reply) and answered.said == reply


def test_a_key_that_the_server_quotes_is_not_stored():
    key = "team-7f3a9c21"

    class Keyed:
        def __init__(self, proxy_url):
            self.url = f"{proxy_url}/chat/completions"

        def send(self, text):
            request, headers = {"messages": [user(text)]}, {"Authorization": f"Bearer {key}"}
            return httpx.post(self.url, json=request, headers=headers).json()["choices"][0][
                "message"
            ]

    def respond(request):
        if len(server.requests) > 1:
            return 500, {"error": {"message": f"No capacity for {key}."}}
        return proxied.model(request)

    options = SMALL | {"only": "update_depth", "levels": "0", "variants": "plain", "threads": 1}
    with serve(respond) as server:
        results = run_audit(agent=Keyed, upstream=server.url, **options)
    assert "No capacity for [hidden]" in next(iter(results.commonest_errors))
    assert key not in (results.folder / "probes.jsonl").read_text()
