"""Inspect's OpenAI-compatible provider, needing no key and trusting no response."""

from typing import Any, TypeVar

from inspect_ai.model import (
    ChatCompletionChoice,
    ContentText,
    GenerateConfig,
    ModelOutput,
    StopReason,
)
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from inspect_ai.tool import ToolInfo
from openai import APIStatusError, AsyncOpenAI, DefaultAsyncHttpxClient, OpenAI
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion
from pydantic import ValidationError

from handover_audit.scorers.records import ReplyEnding
from handover_audit.systems.consent import is_loopback
from handover_audit.systems.failures import Malformed
from handover_audit.systems.finish_reasons import ending_of, gave_up
from handover_audit.systems.outputs import ENDED_EARLY, message_parts, storable

Client = TypeVar("Client", OpenAI, AsyncOpenAI)
_STOP_REASONS: dict[ReplyEnding, StopReason] = {
    "stop": "stop",
    "max_tokens": "max_tokens",
    "tool_call": "tool_calls",
    "filtered": "content_filter",
    "refused": "content_filter",
}


class EndpointAPI(OpenAICompatibleAPI):
    def __init__(self, model_name: str, **arguments: Any) -> None:
        # Inspect does the retrying. The client's own would multiply it.
        super().__init__(model_name, service="handover", **{"max_retries": 0, **arguments})

    def service_model_name(self) -> str:
        return self.model_name

    def _create_http_client(self) -> DefaultAsyncHttpxClient:
        if is_loopback(self.base_url):  # A proxy or a redirect would take chats off the machine.
            return DefaultAsyncHttpxClient(trust_env=False, follow_redirects=False)
        return super()._create_http_client()

    def _create_client(self) -> AsyncOpenAI:
        return without_account_ids(super()._create_client())

    def should_retry(self, ex: BaseException) -> Any:
        return isinstance(ex, Malformed | ValueError) or super().should_retry(ex)

    def completion_params(self, config: GenerateConfig, tools: bool) -> dict[str, Any]:
        params = super().completion_params(config, tools)
        if "max_completion_tokens" in (config.extra_body or {}):
            params.pop("max_tokens", None)
        return params

    def chat_choices_from_completion(
        self, completion: ChatCompletion, tools: list[ToolInfo]
    ) -> list[ChatCompletionChoice]:
        (choice,) = super().chat_choices_from_completion(completion, tools)
        kept = completion.choices[0].model_extra or {}
        choice.stop_reason = _STOP_REASONS[kept["ending"] or "max_tokens"]
        choice.stop_details = None if kept["ending"] else ENDED_EARLY
        choice.message.tool_calls = kept["calls"] or None
        if kept["ending"] == "refused":
            choice.message.content = [ContentText(text=choice.message.text, refusal=True)]
        return [choice]

    def handle_bad_request(self, ex: APIStatusError) -> ModelOutput | Exception:
        """Left for `failure_of`, which knows more servers' wordings."""
        return ex

    async def _generate_completion(
        self, request: dict[str, Any], config: GenerateConfig
    ) -> ChatCompletion:
        response: object = await super()._generate_completion(request, config)
        body = response.model_dump(warnings=False) if isinstance(response, ChatCompletion) else None
        try:
            return _checked(body)
        except (AttributeError, LookupError, TypeError, ValidationError):
            shown = {k: v for k, v in body.items() if v is not None} if body else response
            raise Malformed(f"not a chat completion: {shown}") from None


def without_account_ids(client: Client) -> Client:
    """The client reads an OpenAI account's ids from the environment, and would send them."""
    if client.base_url.host != "api.openai.com":
        client.organization = client.project = None
    return client


def _checked(body: Any) -> ChatCompletion:
    """The client builds a completion from any JSON, and Inspect would read `42` as a reply."""
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    if message is None and ending_of(reason) in ("filtered", "refused"):
        message = {"content": None}
    if gave_up(reason) or body.get("error") or choice.get("error"):
        raise TypeError
    text, calls = message_parts(message)
    apart = ("reasoning_content", "reasoning", "refusal")
    others = {name: storable(str(said)) for name in apart if (said := message.get(name))}
    checked = {"role": "assistant", "content": text, **others}
    # The client's types allow few reasons, so the real ending travels beside them.
    kept = {"ending": ending_of(reason), "calls": calls}
    return ChatCompletion.model_validate(
        {
            "id": str(body.get("id")),
            "object": "chat.completion",
            "created": 0,
            "model": storable(str(body.get("model") or "")),
            "usage": _usage(body.get("usage")),
            "choices": [{"index": 0, "finish_reason": "stop", "message": checked, **kept}],
        }
    )


def _usage(given: Any) -> CompletionUsage | None:
    """Counts are optional, so a reply is not lost for want of them."""
    try:
        counts = {name: count for name, count in given.items() if count is not None}
        return CompletionUsage.model_validate({"completion_tokens": 0, "total_tokens": 0} | counts)
    except (AttributeError, ValidationError):
        return None
