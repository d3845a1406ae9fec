"""A simulated model for real coding agents. It reads `lockers` threads perfectly.

Its name says how it summarises: `sound`, or `faulty`, which keeps each fact's first value.
Run this file to serve it. It prints its address.
"""

import json
import threading
from uuid import uuid4

from proxied import answer_to, summary_of
from stand_in import serve

from handover_audit.text.messages import text_of

_KEPT = "Kept: "


def streamed(request, text=None, call=None, tokens=None):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        called = {"index": 0, "id": uuid4().hex, "type": "function", "function": function}
        delta["tool_calls"] = [called]
    used = {
        "prompt_tokens": tokens or len(json.dumps(request)) // 4,
        "completion_tokens": len(str(delta)) // 4,
    }
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    chunks = [
        {"choices": [{"index": 0, "delta": delta}]},
        {"choices": [ending], "usage": used | {"total_tokens": sum(used.values())}},
    ]
    head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": request["model"]}
    events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
    body = "".join(f"data: {event}\n\n" for event in events)
    return 200, body.encode(), {"Content-Type": "text/event-stream"}


def model(request):
    texts = [text_of(message) for message in request["messages"]]
    # An earlier summary holds the oldest facts, wherever the agent quotes it.
    shown = "\n".join(sorted("\n".join(texts).split("\n"), key=lambda line: _KEPT not in line))
    if request.get("tools"):
        return streamed(request, answer_to(texts[-1], shown))
    kept = summary_of(shown, request["model"]).split("\n")  # Both agents ask for it without tools.
    return streamed(request, "\n".join(_KEPT + line for line in kept))


if __name__ == "__main__":
    with serve(model) as server:
        print(server.url, flush=True)
        threading.Event().wait()
