"""The `tools` layout: facts come in tool results, and the answer is an argument of a call."""

import random
from functools import lru_cache
from typing import Any, NamedTuple

from handover_audit.datasets_gen.filler import Filler
from handover_audit.datasets_gen.messages import Message, earlier_call, message_tokens
from handover_audit.datasets_gen.scenario import Scenario, Tools
from handover_audit.datasets_gen.threads import Fact, Gap
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.handover.framing import fill
from handover_audit.text.messages import as_json

SUBJECT = "subject"
"""The argument that says whom a call is about."""
Tool = dict[str, Any]
"""As OpenAI's `tools` lists it."""


class ExpectedCall(NamedTuple):
    tool: str
    argument: str
    lookups: tuple[str, ...]
    """Tools that only read. To call one is not to answer wrongly."""


def expected_call(tools: Tools, attribute: str) -> ExpectedCall:
    action = tools.action(attribute)
    return ExpectedCall(action.name, action.argument, (tools.lookup, tools.other))


@lru_cache(maxsize=8)
def offered_tools(scenario: Scenario) -> tuple[Tool, ...]:
    tools = scenario.tools
    actions = dict.fromkeys(tools.action(each.name) for each in scenario.attributes)
    return (
        function_tool(tools.lookup, "Read one entry of a subject's record.", SUBJECT, "attribute"),
        function_tool(tools.other, "Search the shared notes.", "query"),
        *(function_tool(each.name, each.description, SUBJECT, each.argument) for each in actions),
    )


def function_tool(name: str, description: str, *arguments: str) -> Tool:
    # Free text: a list of the values would turn recall into recognition.
    properties = {each: {"type": "string", "description": f"The {each}."} for each in arguments}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def tools_tokens(tools: tuple[Tool, ...]) -> int:
    return estimate_tokens(as_json(tools)) if tools else 0


def result_text(kind: str, fact: Fact, value: str | None, previous: str | None) -> str:
    marks = {"update": {"updated": True}, "retract": {"withdrawn": True}}.get(kind, {})
    earlier = {"previous": previous} if previous else {}
    return as_json({**fact._asdict(), **earlier, "value": value, **marks})


def note_text(fact: Fact, note: str) -> str:
    return as_json({**fact._asdict(), "note": note})


def lookup_turn(
    tools: Tools, fact: Fact, result: str, reply: str, number: int = 0
) -> list[Message]:
    request = fill(tools.request, **fact._asdict())
    return call_turn(request, tools.lookup, fact._asdict(), result, reply, number)


def other_traffic(tools: Tools, filler: Filler, gap: Gap, number: int = 0) -> list[Message]:
    """Filler in which every second exchange goes through a tool. `number` is its first call's."""
    rng = random.Random(gap.seed)
    lines, left = filler.take(rng, gap.tokens, chat=True), gap.tokens
    messages: list[Message] = []
    for place, (said, reply) in enumerate(zip(lines[::2], lines[1::2], strict=True)):
        turn: list[Message] = [{"role": each.role, "content": each.text} for each in (said, reply)]
        if place % 2:
            query, found = {"query": " ".join(said.text.split()[:4])}, {"results": [reply.text]}
            closing, call = filler.acknowledge(rng), number + len(messages)
            turn = call_turn(said.text, tools.other, query, as_json(found), closing, call)
        size = sum(map(message_tokens, turn))
        if left < size / 2:
            break
        messages += turn
        left -= size
    return messages


def call_turn(
    request: str, tool: str, arguments: dict[str, str], result: str, reply: str, number: int
) -> list[Message]:
    call_id = f"call{number:05x}"  # Mistral takes nothing but nine letters and digits.
    return [
        {"role": "user", "content": request},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [earlier_call(call_id, tool, arguments)],
        },
        {"role": "tool", "content": result, "tool_call_id": call_id},
        {"role": "assistant", "content": reply},
    ]
