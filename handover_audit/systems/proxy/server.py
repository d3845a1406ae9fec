"""The proxy's server. It has no key of its own: requests pass through as they came."""

import hashlib
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from secrets import token_hex
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2 as httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from handover_audit.errors import InputError
from handover_audit.systems.consent import is_loopback
from handover_audit.systems.failures import Failure, failure_of
from handover_audit.systems.proxy.answering import own_response
from handover_audit.systems.proxy.ledger import Ledger
from handover_audit.systems.proxy.lines import Habits, Line, job_of
from handover_audit.systems.proxy.reading import ModelRequest, read_request, read_response
from handover_audit.systems.proxy.settings import ProxySettings
from handover_audit.systems.secrets import without_secrets

_HOST = "127.0.0.1"
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
_OF_ONE_HOP = {"host", "connection", "keep-alive", "transfer-encoding", "content-length", "upgrade"}
_COUNTS_ONLY = ("/count_tokens", "/input_tokens")
_SECONDS_TO_CONNECT, _SECONDS_TO_STOP = 30, 2


class Proxy:
    def __init__(self, settings: ProxySettings) -> None:
        self.settings, self.ledger, self.habits = settings, Ledger(settings.cap), Habits()
        self.current: Line | None = None
        """The conversation that last began a turn."""
        self._lines: dict[str, Line] = {}
        self._used: set[str] = set()
        self._running: tuple[uvicorn.Server, threading.Thread, int] | None = None

    @property
    def tells_apart(self) -> bool:
        """Each conversation uses its own address. Until that is seen, only one may be open."""
        return len(self._used) > 1

    def open_line(self) -> Line:
        name = token_hex(8)
        self._lines[name] = Line(f"http://{_HOST}:{self._port()}/c/{name}/v1", self.habits)
        return self._lines[name]

    def close_line(self, line: Line) -> None:
        self._lines.pop(line.url.split("/")[-2])

    def close(self) -> None:
        """Requests in flight get a moment to finish. A new line starts it again."""
        if self._running:
            server, thread, _port = self._running
            self._running = None
            server.should_exit = True
            thread.join()

    def _port(self) -> int:
        if self._running is None:
            try:
                listener = socket.create_server((_HOST, self.settings.port), backlog=512)
            except OSError as error:
                raise InputError(
                    f"The proxy cannot listen on port {self.settings.port}: {error}"
                ) from None
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            paths = ("/c/{line}/v1/{rest:path}", "/v1/{rest:path}")
            routes = [Route(path, self._respond, methods=_METHODS) for path in paths]
            config = uvicorn.Config(
                Starlette(routes=routes, lifespan=self._with_client),
                log_config=None,
                access_log=False,  # An address may hold a key.
                ws="none",
                server_header=False,
                date_header=False,
                timeout_keep_alive=3_600,
                timeout_graceful_shutdown=_SECONDS_TO_STOP,
            )
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            self._running = server, thread, listener.getsockname()[1]
            thread.start()
        return self._running[2]

    @asynccontextmanager
    async def _with_client(self, app: Any) -> AsyncIterator[None]:
        # The agent decides how long to wait, and how many requests to make at once.
        self._client = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=_SECONDS_TO_CONNECT),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            trust_env=not is_loopback(self.settings.upstream),
        )
        async with self._client:
            yield

    def _line_of(self, name: str) -> Line:
        """A request that comes after its conversation has closed is only counted."""
        if name in self._lines and self._lines[name] is self.current and not self.tells_apart:
            self._used.add(name)
        found = self._lines.get(name) if self.tells_apart else self.current
        return found or Line("", self.habits)

    async def _respond(self, incoming: Request) -> Response:
        try:
            content = await incoming.body()
        except ClientDisconnect:
            return Response(status_code=400)
        line = self._line_of(incoming.path_params.get("line", ""))
        request = read_request(incoming.url.path, content)
        if request is None:
            return await self._forward(incoming, content, line, None)
        line.was_called = True
        tokens, turn = self.ledger.tokens(request.size), line.turn
        # Past these, the real server would refuse the prompt or compact it.
        fits = tokens < min(self.settings.window or tokens + 1, request.server_compacts_at)
        is_sample = (
            turn and not (turn.calls or turn.usage) and self.ledger.lacks_a_rate(request.size)
        )
        if turn and fits and not is_sample and (said := line.own_answer(request)):
            self.ledger.spending.free_tokens += tokens
            tokens = max(tokens, turn.usage(request.text) if turn.usage else 0)
            line.note(turn, request, tokens, said if isinstance(said, str) else "", free=True)
            body, media_type = own_response(request, said, tokens)
            return Response(body, media_type=media_type)
        if line.is_looping(request):
            return _refusal(400, "Handover Audit ended this turn, as it is going round in a loop.")
        return await self._forward(incoming, content, line, request)

    def _target(self, incoming: Request) -> str:
        """Anthropic's clients add /v1 themselves, and OpenAI's expect it in the address."""
        base, rest = self.settings.upstream.rstrip("/"), incoming.path_params["rest"]
        if base.endswith("/v1") or not urlsplit(base).path:
            base, rest = base.removesuffix("/v1") + "/v1", rest.removeprefix("v1/")
        query = incoming.url.query
        return f"{base}/{rest}?{query}" if query else f"{base}/{rest}"

    async def _forward(
        self, incoming: Request, content: bytes, line: Line, request: ModelRequest | None
    ) -> Response:
        without_secrets([dict(incoming.headers), str(incoming.url)])  # A refusal may quote a key.
        costs = incoming.method == "POST" and not incoming.url.path.endswith(_COUNTS_ONLY)
        size = request.size if request else len(content)
        if (reserved := self.ledger.reserve(size) if costs else 0) is None:
            line.failures["budget"] = Failure("spent", "the budget ran out")
            return _refusal(402, "Handover Audit's --budget ran out.")
        trip = _Trip(self.ledger, line, request, content, size, reserved) if costs else None
        skipped = _OF_ONE_HOP | {"accept-encoding"}
        headers = [(k, v) for k, v in incoming.headers.raw if k.decode() not in skipped]
        outgoing = httpx.Request(
            incoming.method, self._target(incoming), headers=headers, content=content
        )
        try:
            answer = await self._client.send(outgoing, stream=True)
        except httpx.HTTPError as error:
            if trip:
                trip.end(None, b"", error)
            return _refusal(502, f"The proxy got no answer upstream: {failure_of(error).detail}")
        response = _Relayed(answer, trip)
        skipped = _OF_ONE_HOP | {"content-encoding"}
        response.raw_headers = [
            (k, v) for k, v in answer.headers.raw if k.decode().lower() not in skipped
        ]
        return response


class _Trip:
    """A request's way upstream and back."""

    def __init__(
        self,
        ledger: Ledger,
        line: Line,
        request: ModelRequest | None,
        content: bytes,
        size: int,
        reserved: int,
    ) -> None:
        self._ledger, self._line, self._turn, self._request = ledger, line, line.turn, request
        self._digest, self._size, self._reserved = hashlib.sha256(content).digest(), size, reserved
        line.pending += 1

    def end(self, answer: httpx.Response | None, content: bytes, error: Exception | None) -> None:
        line, request = self._line, self._request
        read = read_response(content, bool(request)) if answer and answer.is_success else None
        self._ledger.settle(self._reserved, self._size, read, bool(request))
        if answer and (read is None or read.error):
            whole = httpx.Response(answer.status_code, content=content)
            whole.headers = answer.headers
            words = read.error if read else f"status {answer.status_code}"
            error = httpx.HTTPStatusError(
                f"upstream: {words}", request=answer.request, response=whole
            )
        if error:
            failure = failure_of(error)
            too_long = failure.kind == "too_long"
            line.failures[job_of(request, self._turn) if request and too_long else self._digest] = (
                failure
            )
        else:
            line.failures.pop(self._digest, None)
            if request and read:
                tokens = read.prompt_tokens or self._ledger.tokens(self._size)
                line.note(self._turn, request, tokens, read.text, False, read.calls_a_tool)
        line.pending -= 1


class _Relayed(StreamingResponse):
    """Each piece is passed on as it comes, and the whole is read once it has ended."""

    def __init__(self, answer: httpx.Response, trip: _Trip | None) -> None:
        super().__init__(self._pieces(), answer.status_code)
        self._answer, self._trip = answer, trip
        self._content = bytearray()

    async def _pieces(self) -> AsyncIterator[bytes]:
        try:
            async for piece in self._answer.aiter_bytes():
                self._content += piece
                yield piece
        except httpx.HTTPError as error:
            self._end(error)
        self._end(None)

    def _end(self, error: Exception | None) -> None:
        if trip := self._trip:
            self._trip = None
            trip.end(self._answer, bytes(self._content), error)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._end(None)  # The agent may hang up as soon as it has read enough.
            with anyio.CancelScope(shield=True):
                await self._answer.aclose()


def _refusal(status: int, message: str) -> Response:
    error = {"type": "invalid_request_error", "message": message}
    return JSONResponse({"type": "error", "error": error}, status)
