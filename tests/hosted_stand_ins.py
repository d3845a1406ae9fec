"""OpenAI's and OpenRouter's prompt caches, and two batch APIs, on loopback.

GPT-5.6 and later write and match a prefix only at a breakpoint. Unless the request's mode is
`explicit`, its end is one. OpenRouter passes either kind of mark on to the model's maker.
"""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from anthropic_stand_in import Billing, blocks, flags, response, turns
from stand_in import chat_response, listening


def chat_of(request):
    """As the model reads it, from a chat request or one for the Responses API."""
    return [
        {
            "role": each["role"].replace("developer", "system"),
            "content": "".join(block["text"] for block in blocks(each["content"])),
        }
        for each in request.get("input") or request["messages"]
    ]


def is_ours(request):
    """Inspect first says hello to an OpenAI reasoning model, to see what the account allows."""
    return not isinstance(request.get("input"), str)


def openai_response(request, said, tokens=9, read=0):
    if "messages" in request:
        body = chat_response(said, tokens)
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": read}
        return body
    text = {"type": "output_text", "text": said, "annotations": []}
    message = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": 0},
        "output_tokens": 1,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens + 1,
    }
    return {
        **{"id": "r", "object": "response", "created_at": 0, "model": "reader", "usage": usage},
        **{"status": "completed", "output": [message | {"content": [text]}]},
        **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
    }


class RoutedClaudeBilling(Billing):
    def messages(self, request):
        return request.get("input") or request["messages"]

    def _response(self, request, usage):
        tokens = sum(usage.values()) - usage["output_tokens"]
        said = self._reader(chat_of(request))
        return 200, openai_response(request, said, tokens, usage["cache_read_input_tokens"])


class GptBilling(RoutedClaudeBilling):
    MARK, LOOKBACK = "prompt_cache_breakpoint", 1

    def __call__(self, request):
        if is_ours(request):
            return super().__call__(request)
        return 200, openai_response(request, "Hello.")

    def messages(self, request):
        messages = super().messages(request)
        replies = (each for each in messages if each["role"] == "assistant")
        assert not any(self.MARK in b for each in replies for b in blocks(each["content"]))
        return messages

    def marks_its_end(self, request):
        return request.get("prompt_cache_options", {}).get("mode") != "explicit"


BILLED = {
    "anthropic/claude-sonnet-4-5": Billing,
    "openai/gpt-5.6": GptBilling,
    "openrouter/anthropic/claude-sonnet-4.5": RoutedClaudeBilling,
    "openrouter/openai/gpt-5.6": GptBilling,
}


def provider_flags(model, server):
    if model.startswith("anthropic/"):
        return flags(server)
    return ["--model", model, "-M", f"base_url={server.url}", "-M", "api_key=none"]


@contextmanager
def serve_batches(reader):
    """Anthropic's Message Batches and OpenAI's Batch API. `.batches` holds each one's requests."""

    def anthropic_result(each):
        _, message = response({}, reader(turns(each["params"])))
        return {"custom_id": each["custom_id"], "result": {"type": "succeeded", "message": message}}

    def openai_result(each):
        body = openai_response(each["body"], reader(chat_of(each["body"])))
        return {"custom_id": each["custom_id"], "response": {"status_code": 200, "body": body}}

    def status(number):
        done = dict.fromkeys(("succeeded", "completed", "total"), len(server.batches[number]))
        none = dict.fromkeys(("processing", "errored", "canceled", "expired", "failed"), 0)
        return {"id": str(number), "request_counts": done | none}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/batches":
                return self.send({"id": json.loads(body)["input_file_id"]})
            if self.path == "/v1/files":
                requests = [json.loads(line) for line in body.splitlines() if line[:1] == b"{"]
            elif self.path == "/v1/messages/batches":
                requests = json.loads(body)["requests"]
            else:
                return self.send_error(404)
            server.batches.append(requests)
            return self.send({"id": str(len(server.batches) - 1)})

        def do_GET(self):
            match self.path.split("/")[2:]:
                case ["messages", "batches", n]:
                    ended = {"processing_status": "ended", "created_at": "2026-01-01T00:00:00Z"}
                    self.send(status(int(n)) | ended | {"results_url": f"{server.url}/results/{n}"})
                case ["results", n]:
                    self.send(*map(anthropic_result, server.batches[int(n)]))
                case ["batches", n]:
                    ended = {"status": "completed", "created_at": 0, "output_file_id": n}
                    self.send(status(int(n)) | ended)
                case ["files", n, "content"]:
                    self.send(*map(openai_result, server.batches[int(n)]))

        def send(self, *bodies):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write("\n".join(map(json.dumps, bodies)).encode())

    with listening(Handler) as server:
        server.batches = []
        server.url += "/v1"
        yield server
