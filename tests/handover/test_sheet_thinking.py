"""Nothing changes that stands before signed thinking."""

import pytest
from agents.models.chatcmpl_converter import Converter
from anthropic.types import ThinkingBlock
from inspect_ai.model import ChatMessageAssistant, ContentReasoning
from langchain_core.messages import AIMessage
from openai.types.chat import ChatCompletionMessage

from handover_audit import Sheet
from handover_audit.handover.placing import holds_signed_thinking

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "EqQB"}
REDACTED = {"type": "redacted_thinking", "data": "EmwK"}
CONVERSE = {"type": "reasoning_content", "reasoning_content": {"text": "Hm.", "signature": "EqQB"}}


def reply(*parts, **more):
    return {"role": "assistant", "content": list(parts), **more}


def standard(block, provider):
    """As LangChain itself turns a provider's block into its own."""
    message = AIMessage([block], response_metadata={"model_provider": provider})
    return AIMessage(message.content_blocks)


def sdk_item(model, **fields):
    message = ChatCompletionMessage(role="assistant", content="OK", **fields)
    return Converter.message_to_output_items(message, {"model": model})[0].model_dump()


def in_inspect(model=None, **fields):
    return ChatMessageAssistant(content=[ContentReasoning(reasoning="Hm.", **fields)], model=model)


SIGNED = {
    "Anthropic": reply(THINKING),
    "Anthropic's object": reply(ThinkingBlock(**THINKING)),
    "Anthropic, redacted": reply(REDACTED),
    "Bedrock": reply({"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "E"}}}),
    "Bedrock, redacted": reply({"reasoningContent": {"redactedContent": b"E"}}),
    "LangChain": AIMessage([THINKING]),
    "LangChain on Bedrock": AIMessage([CONVERSE]),
    "LangChain's standard block": standard(THINKING, "anthropic"),
    "LangChain's standard block, redacted": standard(REDACTED, "anthropic"),
    "LangChain's standard block on Bedrock": standard(CONVERSE, "bedrock_converse"),
    "LangChain on LiteLLM": AIMessage("OK", additional_kwargs={"thinking_blocks": [THINKING]}),
    "LiteLLM": reply(content="OK", thinking_blocks=[THINKING]),
    "OpenRouter": reply(reasoning_details=[{"type": "reasoning.text", "signature": "EqQB"}]),
    "Agents SDK": sdk_item("anthropic/claude", thinking_blocks=[THINKING]),
    "Agents SDK, redacted": sdk_item("our-alias", thinking_blocks=[REDACTED]),
    "Inspect": in_inspect(summary="Hm.", redacted=True),
    "Inspect on Bedrock": in_inspect(internal={"bedrock_reasoning_signature": "EqQB"}),
    "Inspect on OpenRouter": in_inspect(signature='[{"format": "anthropic-claude-v1"}]'),
}
OTHERS = {
    "text": reply(content="thinking"),
    "a call": reply(content=None, tool_calls=[{"id": "1"}]),
    "data": {"role": "tool", "content": [{"type": ["thinking"], "signature": "Ravi"}, None]},
    "Mistral": reply({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}),
    "Bedrock, unsigned": reply({"reasoningContent": {"reasoningText": {"text": "Hm."}}}),
    "OpenAI": {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"},
    "DeepSeek in the Agents SDK": sdk_item("deepseek", reasoning_content="Hm."),
    "Gemini in LangChain": AIMessage([THINKING], response_metadata={"model_name": "gemini-3"}),
    "Inspect, unsigned": in_inspect(),
    "OpenAI in Inspect": in_inspect(signature="rs_1", redacted=True),
    "Gemini in Inspect": in_inspect("gemini-3-flash", redacted=True),
}


def two_requests(answer):
    sheet = Sheet()
    sheet.set("Ravi", "locker", "kettle")
    first = sheet.apply([{"role": "user", "content": "Ravi's locker is kettle."}])
    sheet.set("Ravi", "locker", "lamp")
    return sheet, [*first, answer, {"role": "user", "content": "And now?"}]


@pytest.mark.parametrize("answer", SIGNED.values(), ids=SIGNED)
def test_a_history_with_signed_thinking_is_only_appended_to(answer):
    sheet, history = two_requests(answer)
    sent = sheet.apply(sheet.prune(history))
    assert sent[:-1] == history[:-1]
    assert sent[-1]["content"] == f"{sheet.text_for(history)}\n\nAnd now?"
    assert sheet.text_for(history) == sheet.render()
    later = [*sent, reply(content="A lamp."), {"role": "user", "content": "Thanks."}]
    assert sheet.apply(later) == later


@pytest.mark.parametrize("answer", OTHERS.values(), ids=OTHERS)
def test_other_reasoning_does_not_keep_old_sheets(answer):
    sheet, history = two_requests(answer)
    assert not holds_signed_thinking(answer)
    assert sheet.apply(history)[0]["content"] == "Ravi's locker is kettle."
