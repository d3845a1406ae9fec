"""An OpenAI-compatible server on loopback, in front of a simulated reader."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def chat_response(text, prompt_tokens=None, finish_reason="stop"):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": finish_reason,
    }
    body = {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "reader",
        "choices": [choice],
    }
    if prompt_tokens is not None:
        body["usage"] = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": 1,
            "total_tokens": prompt_tokens + 1,
        }
    return body


def reading(reader):
    return lambda request: (200, chat_response(reader(request["messages"])))


@contextmanager
def serve(respond):
    """`respond(request)` gives (status, JSON or bytes), and perhaps headers.

    The server has `.url` and `.requests`.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # Keeps connections open, as real servers do.
        disable_nagle_algorithm = True

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request)
            status, body, *headers = respond(request)
            payload = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | dict(*headers)).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    with listening(Handler) as server:
        server.requests = []
        server.url += "/v1"
        yield server


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # An interrupted client hangs up.
            super().handle_error(request, address)


@contextmanager
def listening(handler):
    handler.log_message = lambda *arguments: None
    with _Server(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
