"""Inspect's OpenAI-compatible provider, needing no key and trusting no response."""

from typing import Any, TypeVar

from inspect_ai.model import GenerateConfig, ModelOutput
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from openai import APIStatusError, AsyncOpenAI, DefaultAsyncHttpxClient, OpenAI
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion
from pydantic import ValidationError

from handover_audit.systems.consent import is_loopback
from handover_audit.systems.failures import Malformed, failure_of

Client = TypeVar("Client", OpenAI, AsyncOpenAI)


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
        if failure_of(ex).kind == "too_long":
            return False
        return isinstance(ex, Malformed | ValueError) or super().should_retry(ex)

    def handle_bad_request(self, ex: APIStatusError) -> ModelOutput | Exception:
        """Left for `failure_of`, which knows more servers' wordings."""
        return ex

    async def _generate_completion(
        self, request: dict[str, Any], config: GenerateConfig
    ) -> ChatCompletion:
        response: object = await super()._generate_completion(request, config)
        body = response.model_dump(warnings=False) if isinstance(response, ChatCompletion) else None
        try:
            return _checked(body, self.model_name)
        except (AttributeError, LookupError, TypeError, ValidationError):
            shown = {k: v for k, v in body.items() if v is not None} if body else response
            raise Malformed(f"not a chat completion: {shown}") from None


def without_account_ids(client: Client) -> Client:
    """The client reads an OpenAI account's ids from the environment, and would send them."""
    if client.base_url.host != "api.openai.com":
        client.organization = client.project = None
    return client


def _checked(body: Any, model: str) -> ChatCompletion:
    """The client builds a completion from any JSON, and Inspect would read `42` as a reply."""
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    content = message.get("content")
    if isinstance(content, list) and content:
        content = "".join(part["text"] for part in content if part["type"] == "text")
    cut = reason in ("length", "model_length", "max_tokens")
    if content is None and (cut or message.get("refusal")):
        content = ""
    if not isinstance(content, str) or reason in ("error", "abort") or body.get("error"):
        raise TypeError
    thinking = {name: message.get(name) for name in ("reasoning_content", "reasoning", "refusal")}
    text = content.encode(errors="replace").decode()  # JSON can hold half a surrogate pair.
    return ChatCompletion.model_validate(
        {
            "id": str(body.get("id")),
            "object": "chat.completion",
            "created": 0,
            "model": str(body.get("model") or model),
            "usage": _usage(body.get("usage")),
            "choices": [
                {
                    "index": 0,
                    "finish_reason": "length"
                    if cut
                    else (reason if reason == "content_filter" else "stop"),
                    "message": {"role": "assistant", "content": text, **thinking},
                }
            ],
        }
    )


def _usage(given: Any) -> CompletionUsage | None:
    """Counts are optional, so a reply is not lost for want of them."""
    try:
        counts = {name: count for name, count in given.items() if count is not None}
        return CompletionUsage.model_validate({"completion_tokens": 0, "total_tokens": 0} | counts)
    except (AttributeError, ValidationError):
        return None
