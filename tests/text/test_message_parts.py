"""One assistant turn, as each provider or framework writes it."""

import json

import pytest
from inspect_ai.model import ChatMessageAssistant, ContentReasoning, ContentText
from inspect_ai.tool import ToolCall
from langchain_core.messages import AIMessage

from handover_audit.systems.outputs import returned_output
from handover_audit.text.messages import calls_of, refusal_of, text_of, thinking_of

WHO = {"who": "Ravi"}
TEXT = {"type": "text", "text": "Looking."}
ANTHROPIC = [
    {"type": "thinking", "thinking": "Lamp?"},
    TEXT,
    {"type": "tool_use", "id": "c1", "name": "find", "input": WHO},
]
OPENAI_CALLS = [{"id": "c1", "function": {"name": "find", "arguments": json.dumps(WHO)}}]
TURNS = {
    "OpenAI": {"content": "Looking.", "reasoning_content": "Lamp?", "tool_calls": OPENAI_CALLS},
    "Mistral": {
        "content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Lamp?"}]}, TEXT],
        "tool_calls": OPENAI_CALLS,
    },
    "Anthropic": {"role": "assistant", "content": ANTHROPIC},
    "Gemini": {
        "role": "model",
        "parts": [
            {"text": "Lamp?", "thought": True},
            {"text": "Looking."},
            {"functionCall": {"id": "c1", "name": "find", "args": WHO}},
        ],
    },
    "OpenTelemetry": {
        "role": "assistant",
        "parts": [
            {"type": "reasoning", "content": "Lamp?"},
            {"type": "text", "content": "Looking."},
            {"type": "tool_call", "id": "c1", "name": "find", "arguments": WHO},
        ],
    },
    "LangChain": AIMessage(ANTHROPIC, tool_calls=[{"id": "c1", "name": "find", "args": WHO}]),
    "Inspect": ChatMessageAssistant(
        content=[ContentReasoning(reasoning="Lamp?"), ContentText(text="Looking.")],
        tool_calls=[ToolCall("c1", "find", WHO)],
    ),
}


@pytest.mark.parametrize("writer", TURNS)
def test_text_thinking_and_calls_are_told_apart(writer):
    turn = TURNS[writer]
    assert (text_of(turn), thinking_of(turn), refusal_of(turn)) == ("Looking.", "Lamp?", "")
    assert [(call.id, call.name) for call in calls_of(turn)] == [("c1", "find")]
    returned = returned_output("app", turn).message
    assert (returned.text, returned.tool_calls[0].arguments) == ("Looking.", WHO)


@pytest.mark.parametrize(
    "message",
    [
        {"type": "function_call", "id": "fc_9", "call_id": "c1", "name": "find", "arguments": WHO},
        {"content": [{"toolUse": {"toolUseId": "c1", "name": "find", "input": WHO}}]},
    ],
    ids=["Responses", "Bedrock"],
)
def test_a_call_has_the_id_that_its_result_names(message):
    assert calls_of(message) == [("c1", "find", WHO)]


@pytest.mark.parametrize(
    "message", [{"refusal": "No."}, {"content": [{"type": "refusal", "refusal": "No."}]}]
)
def test_a_refusal(message):
    assert (refusal_of(message), text_of(message)) == ("No.", "")


@pytest.mark.parametrize("returned", [{"answer": "lamp"}, {"content": [{"answer": "lamp"}]}, 42])
def test_what_is_no_message_is_not_a_blank_reply(returned):
    with pytest.raises(TypeError, match="not text or a message"):
        returned_output("app", returned)
