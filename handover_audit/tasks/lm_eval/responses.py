"""A chat API's response -> a reply. lm-eval keeps only the text, and only if it is one string."""

from collections.abc import Mapping
from typing import Any

from handover_audit.scorers.records import Reply
from handover_audit.systems.finish_reasons import ending_of, gave_up
from handover_audit.systems.secrets import redact

_ANTHROPIC_INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def read_response(body: Any) -> Reply:
    """In OpenAI's shape or Anthropic's."""
    try:
        if "choices" in body:
            choice = body["choices"][0]
            if body.get("error") or choice.get("error"):  # A gateway's provider failed midway.
                raise ValueError
            return _reply(body, choice.get("message") or {}, choice.get("finish_reason"))
        return _reply(body, {"content": body["content"]}, body.get("stop_reason"))
    except (AttributeError, LookupError, TypeError, ValueError):
        return Reply(status="error", detail=redact(f"the response held no reply: {body}")[:300])


def _reply(body: Mapping[str, Any], message: Mapping[str, Any], reason: str | None) -> Reply:
    if gave_up(reason):
        return Reply(status="error", detail=f"the server ended the reply with '{reason}'")
    content, usage = message.get("content"), body.get("usage") or {}
    text, ending = _text(content), ending_of(reason) or "max_tokens"
    if refusal := _text(message.get("refusal")) or _chunks(content, "refusal"):
        text, ending = refusal, "refused"
    elif message.get("tool_calls") and not text.strip():
        ending = "tool_call"
    reasoning = _text(message.get("reasoning_content") or message.get("reasoning"))
    sent = usage.get("prompt_tokens") or sum(usage.get(name) or 0 for name in _ANTHROPIC_INPUT)
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    return Reply(
        text=text,
        ending=ending,
        reasoning=reasoning or _chunks(content, "thinking") or None,
        served_model=body.get("model") or None,
        prompt_tokens=sent or None,
        cached_tokens=cached or usage.get("cache_read_input_tokens") or None,
    )


def _text(content: Any) -> str:
    return content if isinstance(content, str) else _chunks(content, "text")


def _chunks(content: Any, kind: str) -> str:
    chunks = content if isinstance(content, list) else []
    typed = ({"text": each} if isinstance(each, str) else each for each in chunks)
    return "".join(_text(each.get(kind)) for each in typed if each.get("type", "text") == kind)
