"""Ranked answers from a server: the candidate whose tokens' log-probabilities sum highest."""

import heapq
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from anyio.from_thread import start_blocking_portal
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, ModelUsage
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from inspect_ai.tool import ToolChoice, ToolInfo
from openai import AsyncOpenAI, OpenAIError

from handover_audit.engine.hints import HINTS_KEY
from handover_audit.errors import InputError
from handover_audit.systems.failures import Malformed, failure_of
from handover_audit.systems.logprobs import SERVERS, Logprobs, LogprobServer, PromptCut, Tokens
from handover_audit.systems.wire import tap

NextTokens = Callable[[Tokens, Sequence[int]], Awaitable[Logprobs]]
_TRIAL = (
    {"messages": [{"role": "user", "content": "Name a colour."}]},
    "The colour is",
    (" red", " dark green"),
)
_TRIAL_RETRIES = 2


class _Branch(NamedTuple):
    """Candidates that begin with `path`. They sort as the search takes them."""

    least_cost: float
    """No member's negative log-probability is lower."""
    finished: bool
    members: list[int]
    path: Tokens
    cost: float
    """The negative log-probability of `path`."""


async def likeliest(candidates: Sequence[Tokens], next_tokens: NextTokens) -> int:
    """The index of the likeliest candidate, or of the first among equals.

    A further token can only lower a sum, so the first candidate that a best-first search finishes
    beats all that it has not, and most are never asked about.
    """
    branches = [_Branch(0, False, list(range(len(candidates))), (), 0)]
    while not (branch := heapq.heappop(branches)).finished:
        depth = len(branch.path)
        by_token: dict[int, list[int]] = {}
        for member in branch.members:
            by_token.setdefault(candidates[member][depth], []).append(member)
        found = await next_tokens(branch.path, list(by_token))
        for token in by_token.keys() & found.keys():
            path, cost = (*branch.path, token), branch.cost - found[token]
            members = by_token.pop(token)
            for finished in (False, True):
                if some := [m for m in members if (candidates[m] == path) is finished]:
                    heapq.heappush(branches, _Branch(cost, finished, some, path, cost))
        if unlisted := [member for members in by_token.values() for member in members]:
            least = branch.cost - min(found.values())
            heapq.heappush(branches, branch._replace(least_cost=least, members=unlisted))
    return branch.members[0]


class _Ranker:
    """Takes the place of a provider's `generate`, so that Inspect retries, limits and logs a
    ranking as it does any request."""

    def __init__(self, api: OpenAICompatibleAPI, config: GenerateConfig) -> None:
        self._api, self._config, self._generate = api, config, api.generate

    async def try_server(self) -> None:
        # This runs on a loop of its own, which the provider's connections must not be tied to.
        http = self._api._create_http_client()
        async with self._api.client.copy(http_client=http, max_retries=_TRIAL_RETRIES) as client:
            self._server = await self._identify(client)
            await _rank(self._server, *_TRIAL)

    async def _identify(self, client: AsyncOpenAI) -> LogprobServer:
        name, headers = self._api.service_model_name(), self._config.extra_headers or {}
        listing: Any = await client.get(
            "/models", cast_to=object, options={"headers": headers, "max_retries": 0}
        )
        try:
            owners = {each["id"]: each["owned_by"] for each in listing["data"]}
            kind = SERVERS[owners.get(name) or next(iter(owners.values()))]
        except (LookupError, StopIteration, TypeError):
            raise Malformed("its list of models names none of these servers as the owner") from None
        body = self._config.model_dump(include={"reasoning_effort"}, exclude_none=True)
        return kind(client, name, list(owners), headers, body | (self._config.extra_body or {}))

    async def __call__(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Any:
        if not (hints := (config.extra_body or {}).get(HINTS_KEY)):
            return await self._generate(input, tools, tool_choice, config)
        chat: dict[str, Any] = {"messages": await self._api.messages_to_openai(input)}
        if tools:
            chat["tools"] = self._api.tools_to_openai(tools)
        server = replace(self._server, client=self._api.client)
        return await _rank(server, chat, hints["prefill"], hints["choices"])


async def _rank(
    server: LogprobServer, chat: dict[str, Any], prefill: str, choices: Sequence[str]
) -> ModelOutput:
    messages = [*chat["messages"], {"role": "assistant", "content": prefill}]
    try:
        prompt = await server.prompt(chat | {"messages": messages})
        candidates = await _candidates(server, prompt, prefill, choices)
        async with server.turn():
            best = await likeliest(
                candidates, lambda path, wanted: server.next_tokens(prompt + path, wanted)
            )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Malformed(f"the response is not in the expected shape: {error!r}") from None
    output = ModelOutput.from_content(server.served or server.model, choices[best].strip())
    sent, chosen = len(prompt), len(candidates[best])
    output.usage = ModelUsage(input_tokens=sent, output_tokens=chosen, total_tokens=sent + chosen)
    return output


async def _candidates(
    server: LogprobServer, prompt: Tokens, prefill: str, choices: Sequence[str]
) -> list[Tokens]:
    """Each is encoded after the prefill's last word, which most prompts share."""
    word = prefill[max(0, prefill.rfind(" ")) :]
    before, *wholes = [await server.encode(word + choice) for choice in ("", *choices)]
    if before[-1:] != prompt[-1:]:
        raise Malformed("the server does not let a prompt end with the start of an answer")
    for choice, whole in zip(choices, wholes, strict=True):
        if whole[: len(before)] != before or whole == before:
            raise Malformed(f"the tokenizer joins {choice!r} to the word before it")
    return [whole[len(before) :] for whole in wholes]


def rank_on_server(model: Model, refusal: str) -> None:
    """Have `model` rank the requests whose hints hold choices, once a trial shows that it can.

    Otherwise raises an InputError: `refusal`, and the reason.
    """
    api = model.api
    if not isinstance(api, OpenAICompatibleAPI):
        raise InputError(f"{refusal}: it only generates.")
    if hasattr(api, "_resolve_server"):  # Inspect's `vllm` provider connects on first use.
        api._resolve_server()
    if isinstance(api.generate, _Ranker):
        return
    tap(api)  # Beneath the ranker, since it takes the hints out.
    ranker = _Ranker(api, model.config)
    with start_blocking_portal() as portal:
        try:
            portal.call(ranker.try_server)
        except (Malformed, OpenAIError, PromptCut, ValueError) as error:
            reason = failure_of(error).detail.removeprefix("Malformed: ")
            raise InputError(f"{refusal}: {reason.rstrip('.')}.") from None
    api.generate = ranker  # type: ignore[method-assign]
