"""Our requests to one of lm-eval's chat backends. Other tasks' requests are untouched.

Its `generate_until` drops why a reply ended, and ends the run at the first refusal. So the backend
only carries each request, as an Inspect model, and `systems.asking` decides what to send and what
the response means.
"""

import json
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, Self

import anyio
from anyio.from_thread import start_blocking_portal
from inspect_ai.model import (
    ChatMessage,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    modelapi,
)
from inspect_ai.tool import ToolChoice, ToolInfo
from lm_eval.api.instance import Instance
from requests.exceptions import ChunkedEncodingError, HTTPError
from tqdm import tqdm  # type: ignore[import-untyped]

from handover_audit.datasets_gen.probes import ANSWER_SCHEMA
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply
from handover_audit.systems.asking import Supervisor, ask, logging_only, supervise
from handover_audit.systems.breaker import Breaker
from handover_audit.systems.endpoint import response_output
from handover_audit.systems.failures import may_pass
from handover_audit.systems.generation import Backoff
from handover_audit.systems.inspect_types import chat_messages, plain_messages
from handover_audit.systems.request_style import ROOM
from handover_audit.systems.secrets import without_secrets
from handover_audit.text.messages import thinking_of


class OurArguments(dict[str, Any]):
    """Generation arguments, whose type marks a request as ours without adding to its payload."""

    structured = False


class ChatText(str):
    """The text that lm-eval logs and caches, carrying the rest of the reply."""

    reply: Reply

    @classmethod
    def of(cls, reply: Reply) -> Self:
        text = cls(reply.text)
        text.reply = reply
        return text


def is_anthropic(backend: Any) -> bool:
    return any(kind.__name__ == "AnthropicChat" for kind in type(backend).__mro__)


class ChatApi:
    """Takes the place of a backend's `generate_until`."""

    @classmethod
    def attach(cls, backend: Any) -> None:
        if not isinstance(backend.generate_until, cls):
            backend.generate_until = cls(backend)

    def __init__(self, backend: Any) -> None:
        self._backend, self._stock = backend, backend.generate_until
        self._at_once = max(1, backend._concurrent)
        self._models: dict[str, Model] = {}
        self._breaker = Breaker()
        # In case an error echoes the key.
        without_secrets({"headers": backend._header, "url": backend.base_url})

    def __call__(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        ours = [each for each in requests if isinstance(each.args[1], OurArguments)]
        others = [each for each in requests if not isinstance(each.args[1], OurArguments)]
        with start_blocking_portal() as portal:  # A notebook has an event loop running already.
            our_texts = iter(portal.call(self._ask_all, ours, disable_tqdm or not ours))
        other_texts = iter(self._stock(others, disable_tqdm) if others else [])
        return [
            next(our_texts if isinstance(each.args[1], OurArguments) else other_texts)
            for each in requests
        ]

    async def _ask_all(self, requests: list[Instance], silent: bool) -> list[ChatText]:
        """Shortest first, so that a server that takes nothing is told from one with a limit."""
        order = sorted(range(len(requests)), key=lambda index: len(requests[index].args[0].prompt))
        texts: dict[int, ChatText] = {}
        waiting = iter(order)

        async def work() -> None:
            while not self._breaker.tripped and (index := next(waiting, None)) is not None:
                texts[index] = await self._ask(*requests[index].args)
                progress.update()

        with tqdm(desc="Requesting API", total=len(order), disable=silent) as progress:
            async with anyio.create_task_group() as workers:
                for _ in range(self._at_once):
                    workers.start_soon(work)
        if self._breaker.tripped and (failure := self._breaker.failure):
            self._models, self._breaker = {}, Breaker()
            raise InputError(f"The model's API is not answering. {failure.detail}")
        return [texts[index] for index in range(len(requests))]

    async def _ask(self, context: Any, arguments: OurArguments) -> ChatText:
        messages = chat_messages(json.loads(context.prompt))
        # Anthropic's API has no `response_format`, so JSON is asked for in words alone.
        has_schema = arguments.structured and not is_anthropic(self._backend)
        schema = ANSWER_SCHEMA if has_schema else None
        text = ChatText.of(await ask(self._model(arguments), messages, schema=schema))
        if text.reply.status == "scored":
            self._backend.cache_hook.add_partial("generate_until", (context, arguments), text)
        return text

    def _model(self, arguments: OurArguments) -> Model:
        if (key := json.dumps(arguments, default=str)) not in self._models:
            others = dict(arguments)
            config = GenerateConfig(
                max_tokens=others.pop("max_gen_toks", None),
                temperature=others.pop("temperature", None),
                max_retries=max(0, self._backend.max_retries - 1),  # lm-eval counts the first try.
                max_connections=self._at_once,
            )
            model = Model(_BackendAPI(self._backend, others), config)
            supervise(model, Supervisor({}, self._breaker))
            self._models[key] = logging_only(model, [])
        return self._models[key]


@modelapi(name="handover-lm-eval")
class _BackendAPI(ModelAPI):
    """The backend's address, key and payload stay its own."""

    def __init__(self, backend: Any, arguments: dict[str, Any]) -> None:
        super().__init__(str(backend.model))
        self._backend, self._arguments = copy(backend), arguments
        self._backend._create_payload = partial(_without_nulls, backend._create_payload)
        self._backoff = Backoff()

    def max_tokens(self) -> int | None:
        """Anthropic takes no request without a limit."""
        return ROOM[0] if is_anthropic(self._backend) else None

    def connection_key(self) -> str:
        """Inspect keeps the first limit that it is given for a key."""
        return str(self._backend._concurrent)

    def should_retry(self, ex: Exception) -> bool:
        return may_pass(ex)

    def retry_wait(self) -> Backoff:
        return self._backoff

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        renamed = config.extra_body or {}
        limit = None if "max_completion_tokens" in renamed else config.max_tokens
        chosen = {"max_gen_toks": limit, "temperature": config.temperature, **renamed}
        if schema := config.response_schema:
            shape = schema.json_schema.model_dump(exclude_none=True)
            described = {"name": schema.name, "strict": schema.strict, "schema": shape}
            chosen["response_format"] = {"type": "json_schema", "json_schema": described}
        context = self._backend.apply_chat_template(plain_messages(input))
        send = partial(self._send, context, chosen | self._arguments)
        # A limiter of its own, since anyio's shared one would cap `num_concurrent` at 40.
        limiter = anyio.CapacityLimiter(1)
        body = await anyio.to_thread.run_sync(send, abandon_on_cancel=True, limiter=limiter)
        output = response_output(body)
        if marker := getattr(self._backend, "think_end_token", None):
            _set_thinking_apart(output, marker)
        return output

    def _send(self, context: Any, arguments: dict[str, Any]) -> Any:
        try:
            return self._backend.model_call([context], generate=True, gen_kwargs=arguments)
        except HTTPError as error:
            # Its own message is the URL, which may hold a key, and says nothing of the cause.
            if error.response is not None:
                error.args = (f"Error code: {error.response.status_code}",)
                vars(error)["body"] = error.response.text
            raise
        except ChunkedEncodingError as error:
            raise ConnectionError(error) from None


def _without_nulls(create_payload: Callable[..., Any], *given: Any, **named: Any) -> Any:
    """lm-eval always sends a temperature and a reply limit, and some servers refuse one."""
    return {k: v for k, v in create_payload(*given, **named).items() if v is not None}


def _set_thinking_apart(output: ModelOutput, marker: str) -> None:
    thinking, found, answer = output.completion.rpartition(marker)
    if not found:
        if output.stop_reason != "max_tokens":
            return
        thinking, answer = answer, ""
    output.completion = answer.lstrip()
    thinking = "\n".join(filter(None, [thinking_of(output.message), thinking]))
    output.message.content = [
        ContentReasoning(reasoning=thinking),
        ContentText(text=output.completion),
    ]
