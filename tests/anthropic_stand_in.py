"""Anthropic's Messages API on loopback, billing by blocks as its prompt-caching guide describes.

A prefix is written only at a breakpoint, and only if it has 1,024 tokens. It is looked for at
each breakpoint and the 19 blocks before it, and can be read once its writer's response has begun.
"""

import json
import threading
import time

from handover_audit.datasets_gen.tokens import estimate_tokens

SHORTEST_CACHED = 1_024
WRITE, READ = 1.25, 0.1
MODEL = "anthropic/claude-sonnet-4-5"


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def turns(request):
    """As the model reads them."""
    opening = [{"role": "system", "content": request["system"]}] if "system" in request else []
    return [
        {"role": each["role"], "content": "".join(b["text"] for b in blocks(each["content"]))}
        for each in opening + request["messages"]
    ]


class Billing:
    """A `respond` for `stand_in.serve`. `billed` and `listed` are in tokens at list price."""

    MARK, LOOKBACK = "cache_control", 20

    def __init__(self, reader, stop_reason="end_turn"):
        self.billed = self.listed = self.read = 0
        self.totals = []
        """(billed, listed) after each request."""
        self._reader, self._stop_reason = reader, stop_reason
        self._cache, self._lock = set(), threading.Lock()

    def messages(self, request):
        return [{"role": "system", "content": request.get("system", [])}, *request["messages"]]

    def marks_its_end(self, request):
        return "cache_control" in request

    def __call__(self, request):
        prefixes, marks, key, total = [], [], 0, 0
        for message in self.messages(request):
            for block in blocks(message["content"]):
                assert block["text"].strip(), "The API refuses a blank block."
                key = hash((key, message["role"], block["text"]))
                total += estimate_tokens(block["text"])
                marks += [len(prefixes)] * (self.MARK in block)
                prefixes.append((key, total))
        marks += [len(prefixes) - 1] * self.marks_its_end(request)
        near = [each for mark in marks for each in prefixes[: mark + 1][-self.LOOKBACK :]]
        read = max((size for key, size in near if key in self._cache), default=0)
        stored = [prefixes[mark] for mark in marks if prefixes[mark][1] >= SHORTEST_CACHED]
        written = max([read, *(size for _, size in stored)]) - read
        time.sleep(0.2 * bool(written))  # So that requests sent together all miss.
        with self._lock:
            self._cache.update(key for key, _ in stored)
            self.billed += total - read - written + READ * read + WRITE * written
            self.listed += total
            self.read += read
            self.totals.append((self.billed, self.listed))
        usage = {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 1,
        }
        return self._response(request, usage)

    def _response(self, request, usage):
        return response(request, self._reader(turns(request)), usage, self._stop_reason)


def response(request, said, usage=None, stop_reason="end_turn"):
    text, usage = {"type": "text", "text": said}, usage or {"input_tokens": 9, "output_tokens": 1}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "claude-dated"}
    ending = {"stop_reason": stop_reason}
    if stop_reason == "refusal":
        ending["stop_details"] = {"type": "refusal", "explanation": "Declined."}
    if not request.get("stream"):
        return 200, message | ending | {"content": [text], "usage": usage}
    events = {
        "message_start": {"message": message | {"content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": text | {"text": ""}},
        "content_block_delta": {"index": 0, "delta": text | {"type": "text_delta"}},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": {"output_tokens": 1}},
        "message_stop": {},
    }
    lines = (f"event: {k}\ndata: {json.dumps({'type': k} | v)}\n\n" for k, v in events.items())
    return 200, "".join(lines).encode(), {"Content-Type": "text/event-stream"}


def flags(server):
    address = server.url.removesuffix("/v1")
    return ["--model", MODEL, "-M", f"base_url={address}", "-M", "api_key=none"]
