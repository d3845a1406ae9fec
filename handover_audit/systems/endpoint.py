"""What a chat API's response says, and Inspect's OpenAI-compatible provider reading it so."""

from typing import Any, TypeVar

from inspect_ai.model import (
    ChatCompletionChoice,
    ContentText,
    GenerateConfig,
    ModelOutput,
    StopReason,
)
from inspect_ai.model._openai import chat_choices_from_openai, model_output_from_openai
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from inspect_ai.tool import ToolInfo
from openai import APIStatusError, AsyncOpenAI, DefaultAsyncHttpxClient, OpenAI
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion
from pydantic import ValidationError

from handover_audit.systems.consent import is_loopback
from handover_audit.systems.failures import Malformed, may_pass
from handover_audit.systems.outputs import ENDED_EARLY, message_parts, storable
from handover_audit.text.messages import refusal_of, thinking_of

Client = TypeVar("Client", OpenAI, AsyncOpenAI)
# Gateways pass on their providers' own words. Any other reason means a reply that was cut short,
# though not at our limit.
_STOP_REASONS: dict[StopReason, tuple[str, ...]] = {
    "stop": ("", "stop", "eos", "eos_token", "stop_sequence", "end_turn", "complete"),
    "max_tokens": ("length", "max_tokens"),
    "tool_calls": ("tool_calls", "function_call", "tool_use"),
    "content_filter": ("content_filter", "safety", "sensitive", "recitation", "refusal"),
}
_GAVE_UP = ("error", "abort", "insufficient_system_resource", "network_error")
"""The server failed part of the way through, so the text is no reply."""
_ANTHROPIC_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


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
        """Inspect's own answer also tells it when to send fewer requests at once."""
        return may_pass(ex) and (super().should_retry(ex) or True)

    def completion_params(self, config: GenerateConfig, tools: bool) -> dict[str, Any]:
        params = super().completion_params(config, tools)
        if "max_completion_tokens" in (config.extra_body or {}):
            params.pop("max_tokens", None)
        return params

    def chat_choices_from_completion(
        self, completion: ChatCompletion, tools: list[ToolInfo]
    ) -> list[ChatCompletionChoice]:
        return _choices(completion)

    def handle_bad_request(self, ex: APIStatusError) -> ModelOutput | Exception:
        """Left for `failure_of`, which knows more servers' wordings."""
        return ex

    async def _generate_completion(
        self, request: dict[str, Any], config: GenerateConfig
    ) -> ChatCompletion:
        response: object = await super()._generate_completion(request, config)
        if isinstance(response, ChatCompletion):
            response = response.model_dump(warnings=False, exclude_unset=True)
        return _completion(response)


def without_account_ids(client: Client) -> Client:
    """The client reads an OpenAI account's ids from the environment, and would send them."""
    if client.base_url.host != "api.openai.com":
        client.organization = client.project = None
    return client


def response_output(body: Any) -> ModelOutput:
    """From the JSON of a response in OpenAI's shape or Anthropic's. Raises Malformed."""
    completion = _completion(body)
    return model_output_from_openai(completion, _choices(completion))


def _completion(body: Any) -> ChatCompletion:
    """The client builds a completion from any JSON, and Inspect would read `42` as a reply."""
    try:
        is_anthropic = "choices" not in body and isinstance(body["content"], list)
        return _checked(_from_anthropic(body) if is_anthropic else body)
    except (AttributeError, LookupError, TypeError, ValidationError):
        raise Malformed(f"not a chat completion: {body}") from None


def _from_anthropic(body: Any) -> dict[str, Any]:
    usage = body.get("usage") or {}
    counts = {
        "prompt_tokens": sum(usage.get(name) or 0 for name in _ANTHROPIC_INPUT),
        "completion_tokens": usage.get("output_tokens"),
        "prompt_tokens_details": {"cached_tokens": usage.get("cache_read_input_tokens")},
    }
    choice = {"message": {"content": body["content"]}, "finish_reason": body.get("stop_reason")}
    return {**body, "choices": [choice], "usage": counts}


def _checked(body: Any) -> ChatCompletion:
    choice = body["choices"][0]
    message, reason = choice.get("message"), (choice.get("finish_reason") or "").lower()
    stop = next((stop for stop, words in _STOP_REASONS.items() if reason in words), None)
    if message is None and stop == "content_filter":
        message = {"content": None}
    if reason in _GAVE_UP or body.get("error") or choice.get("error"):
        raise TypeError
    text, calls = message_parts(message)
    apart = {"reasoning_content": thinking_of(message), "refusal": refusal_of(message)}
    others = {name: storable(said) for name, said in apart.items() if said}
    checked = {"role": "assistant", "content": text, **others}
    # The client's types allow few reasons, so the real one travels beside them.
    kept = {"stop": stop, "refused": reason == "refusal", "calls": calls}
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


def _choices(completion: ChatCompletion) -> list[ChatCompletionChoice]:
    (choice,) = chat_choices_from_openai(completion, [])
    kept = completion.choices[0].model_extra or {}
    choice.stop_reason = kept["stop"] or "max_tokens"
    choice.stop_details = None if kept["stop"] else ENDED_EARLY
    choice.message.tool_calls = kept["calls"] or None
    if kept["refused"]:
        choice.message.content = [ContentText(text=choice.message.text, refusal=True)]
    return [choice]


def _usage(given: Any) -> CompletionUsage | None:
    """Counts are optional, so a reply is not lost for want of them."""
    try:
        counts = {name: count for name, count in given.items() if count is not None}
        return CompletionUsage.model_validate({"completion_tokens": 0, "total_tokens": 0} | counts)
    except (AttributeError, ValidationError):
        return None
