"""A simulated model for real coding agents: a perfect reader, whose summaries are sound or not.

Run `python tests/coding_model.py sound` (or `reverts`) to serve it. It prints its address.
"""

import json
import re
import sys
import threading
from uuid import uuid4

import memories
from stand_in import serve

from handover_audit.text.messages import text_of

KEPT = "Kept: "
# What the agents put before a line: its number in a file, or its speaker in a transcript.
_PREFIX = re.compile(rf"^(\[[\w ]+\]: |\d+: |{KEPT})+")
SUMMARISERS = {"sound": memories.Compacts, "reverts": memories.Reverts}


def streamed(request, text=None, call=None):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        called = {"index": 0, "id": uuid4().hex, "type": "function", "function": function}
        delta["tool_calls"] = [called]
    used = {
        "prompt_tokens": len(json.dumps(request)) // 4,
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


def model(summariser):
    def respond(request):
        texts = [text_of(message) for message in request["messages"]]
        # An earlier summary holds the oldest facts, wherever the agent quotes it.
        lines = sorted("\n".join(texts).split("\n"), key=lambda line: KEPT not in line)
        shown = [_PREFIX.sub("", line) for line in lines]
        if not request.get("tools"):  # Both agents ask for a summary without them.
            kept = SUMMARISERS[summariser]().summarise(shown)
            return streamed(request, "\n".join(["## Facts", *(KEPT + line for line in kept)]))
        if memories.is_question(texts[-1]):
            return streamed(request, memories.Keeps().read(shown, texts[-1]))
        return streamed(request, "Noted.")

    return respond


if __name__ == "__main__":
    with serve(model(sys.argv[1])) as server:
        print(server.url, flush=True)
        threading.Event().wait()
