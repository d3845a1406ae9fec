"""Our engine as the Inspect provider `handover/<hub id or folder>`."""

import json
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import anyio
from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    ModelAPI,
    ModelInfo,
    ModelOutput,
    ModelUsage,
    set_model_info,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.engine import PromptTooLong, Request, Result, describe, eviction
from handover_audit.engine.chat import Chat, calls_in
from handover_audit.engine.hints import HINTS_KEY, Hints, hinted, reading, reply_text
from handover_audit.engine.policies import POLICY_ARGUMENTS
from handover_audit.engine.requests import Job
from handover_audit.engine.source import type_name
from handover_audit.errors import InputError
from handover_audit.systems.inspect_types import plain_messages, plain_tools
from handover_audit.systems.outputs import message_output
from handover_audit.text.thinking import ends_in_thinking, reopened, strip_thinking

if TYPE_CHECKING:
    from handover_audit.engine.core import Engine

REPLY_TOKENS = 64
THINKING_TOKENS = 2048
LOAD_ARGUMENTS = (
    "revision",
    "device",
    "dtype",
    "max_length",
    "cache_mb",
    "pass_tokens",
    "trust_remote_code",
)
TEMPLATE_ARGUMENTS = ("enable_thinking",)
QUIET_SECONDS = 0.1
"""A batch starts once no request has come for this long."""


class HandoverAPI(ModelAPI):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        **model_args: Any,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        known = LOAD_ARGUMENTS + POLICY_ARGUMENTS + TEMPLATE_ARGUMENTS
        if unknown := sorted(model_args.keys() - known):
            raise InputError(f"Unknown model argument {unknown[0]}. Known: {', '.join(known)}.")

        def given(names: tuple[str, ...]) -> dict[str, Any]:
            return {name: model_args[name] for name in names if name in model_args}

        self._eviction = eviction(**given(POLICY_ARGUMENTS))
        self._evict = model_args.get("evict")
        # A bad name or a missing extra is reported before the slow imports.
        describe(model_name, **given(("revision", "trust_remote_code")))
        from handover_audit.engine.core import Engine

        self.engine = Engine.load(model_name, **given(LOAD_ARGUMENTS))
        if self._eviction:
            self.engine.require_policies()
        self.window = self.engine.window
        self._chat = Chat(self.engine.tokenizer, **given(TEMPLATE_ARGUMENTS))
        self._batcher = Batcher(self.engine)
        # To look up a name that it does not know, Inspect would load the model again.
        set_model_info(f"handover/{model_name}", ModelInfo(context_length=self.window))

    def close(self) -> None:
        """Inspect holds on to a model after its task, and must not keep the weights with it."""
        from handover_audit.engine.device import release_memory

        self._batcher.close()
        del self.engine, self._batcher
        release_memory()

    def require_memory(self, folder: str) -> None:
        """So that a task stops at once, where each request would otherwise fail in turn."""
        self.engine.require_memory(folder, self._evict == "always")

    def max_tokens(self) -> int:
        return THINKING_TOKENS if self._chat.thinks else REPLY_TOKENS

    def max_connections(self) -> int:
        return self.engine.full_batch

    def connection_key(self) -> str:
        return self.model_name

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        hints: Hints | None = (config.extra_body or {}).get(HINTS_KEY)
        request = self._request(input, tools, hints, config)
        try:
            result = await self._batcher.answer(request)
        except PromptTooLong as error:
            return ModelOutput.from_content(self.model_name, str(error), "model_length", str(error))
        text = reply_text(request, result)
        if not request.choices and ends_in_thinking(request.prompt):
            text = reopened(text)
        output = ModelOutput.from_content(
            self.model_name, text, "max_tokens" if result.truncated else "stop"
        )
        if hints and (call := hints.get("call")):
            value = hints["choices"][[each.strip() for each in request.choices].index(text)]
            made = [{"name": call["tool"], "arguments": call["given"] | {call["argument"]: value}}]
            output = message_output(self.model_name, {"content": "", "tool_calls": made})
        elif tools and (made := calls_in(strip_thinking(text))):
            output = message_output(self.model_name, {"content": text, "tool_calls": made})
        output.usage = ModelUsage(
            input_tokens=result.prompt_tokens,
            output_tokens=result.output_tokens,
            total_tokens=result.prompt_tokens + result.output_tokens,
        )
        output.metadata = {HINTS_KEY: reading(result), "dtype": type_name(self.engine.model.dtype)}
        return output

    def _request(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        hints: Hints | None,
        config: GenerateConfig,
    ) -> Request:
        if config.temperature or (config.num_choices or 1) > 1:
            raise InputError("The handover engine is greedy: use temperature 0 and one choice.")
        if not input or any(part.type not in ("text", "reasoning") for part in _parts(input)):
            raise InputError("The handover engine needs messages, and reads only text.")
        messages, offered = [dict(each) for each in plain_messages(input)], plain_tools(tools)
        if hints and hints.get("prefill") and input[-1].role != "assistant":
            messages.append({"role": "assistant", "content": hints["prefill"]})
        if hints and "call" in hints:
            prompt, closing = self._chat.begin_call(messages, offered, hints["call"])
            values = [json.dumps(each, ensure_ascii=False)[1:-1] for each in hints["choices"]]
            hints = hints | {"choices": [value + closing for value in values]}
        else:
            prompt = self._chat.render(messages, offered)
        request = Request(
            prompt,
            max_tokens=self.max_tokens() if config.max_tokens is None else config.max_tokens,
            stop=tuple(config.stop_seqs or ()),
        )
        return hinted(request, hints, self._eviction, self._evict, self._chat.asked_until(prompt))


def _parts(messages: list[ChatMessage]) -> list[Any]:
    return [part for m in messages if not isinstance(m.content, str) for part in m.content]


class Batcher:
    """Gathers Inspect's concurrent requests into batches, on a thread of their own."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._waiting: SimpleQueue[tuple[Request, Future[Result]]] = SimpleQueue()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="handover-engine")

    async def answer(self, request: Request) -> Result:
        future: Future[Result] = Future()
        self._waiting.put((request, future))
        self._worker.submit(self._drain)
        try:
            # Its own limiter, since anyio's shared one would cap the batch and starve Inspect.
            return await anyio.to_thread.run_sync(
                future.result, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        finally:
            future.cancel()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _drain(self) -> None:
        if self._waiting.empty():
            return
        jobs: list[Job] = []
        futures: list[Future[Result]] = []
        with suppress(Empty):
            while True:
                request, future = self._waiting.get(timeout=QUIET_SECONDS)
                try:
                    if not future.cancelled():
                        jobs.append(self._engine.prepare(request))
                        futures.append(future)
                except Exception as error:
                    _settle(future.set_exception, error)
        self._run(jobs, futures)

    def _run(self, jobs: list[Job], futures: list[Future[Result]]) -> None:
        try:
            for index, result in self._engine.run(jobs, lambda: all(f.done() for f in futures)):
                _settle(futures[index].set_result, result)
        except Exception as error:
            if len(jobs) == 1:
                _settle(futures[0].set_exception, error)
                return
            # One at a time, the failure reaches only the request that causes it.
            for job, future in zip(jobs, futures, strict=True):
                if not future.done():
                    self._run([job], [future])


def _settle(setter: Callable[..., None], outcome: object) -> None:
    with suppress(InvalidStateError):  # It was cancelled meanwhile.
        setter(outcome)
