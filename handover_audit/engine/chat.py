"""Conversations as prompt text, and the tool calls in a reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from handover_audit.engine.hints import BegunCall
from handover_audit.errors import InputError
from handover_audit.text.thinking import holds_marker

Turn = dict[str, Any]
_MARK = "qzxq"
_CALL_ID = "call00000"
_ONE_ARGUMENT = {"type": "object", "properties": {"name": {"type": "string", "description": "."}}}
# For a template that cannot write tool calls: the Hermes convention, on which
# most small open models were trained.
_OFFER = (
    "You can call these tools:\n<tools>{tools}</tools>\nTo call one, reply with "
    '<tool_call>{{"name": "...", "arguments": {{...}}}}</tool_call>'
)


class Chat:
    def __init__(self, tokenizer: Any, **template_options: Any) -> None:
        self._tokenizer = tokenizer
        self._options = template_options

    @property
    def thinks(self) -> bool:
        template = str(self._tokenizer.chat_template)
        allowed = self._options.get("enable_thinking") is not False
        return allowed and ("enable_thinking" in template or holds_marker(template))

    def render(self, messages: list[Turn], tools: Sequence[Any] = ()) -> str:
        """The prompt for the assistant's turn, which a last assistant message has begun."""
        begun = messages[-1]["role"] == "assistant"
        return self._text(messages, tools, opening=not begun, begun=begun)

    def begin_call(
        self, messages: list[Turn], tools: Sequence[Any], call: BegunCall
    ) -> tuple[str, str]:
        """The prompt up to the last argument's value, and what would close that value."""
        turn = _call_turn(call["tool"], call["given"] | {call["argument"]: _MARK})
        prompt, _, rest = self._text([*messages, turn], tools).rpartition(_MARK)
        return prompt, rest[:1]

    def _text(
        self, messages: list[Turn], tools: Sequence[Any], opening: bool = False, begun: bool = False
    ) -> str:
        if tools or any(message["role"] == "tool" for message in messages):
            messages = [_with_parsed_calls(message) for message in messages]
            if not self._writes_tools:
                messages, tools = written_out(messages, list(tools)), ()
        return self._templated(messages, tools, opening, begun)

    @cached_property
    def _writes_tools(self) -> bool:
        """Whether the template shows tools and results, and calls in a form that we read back."""
        tool = {"name": "find", "description": f"{_MARK}1", "parameters": _ONE_ARGUMENT}
        result = {"role": "tool", "content": f"{_MARK}2", "tool_call_id": _CALL_ID}
        call = _with_parsed_calls(_call_turn("find", {"name": f"{_MARK}3"}))
        trial = [{"role": "user", "content": "Find it."}, call, result]
        try:
            text = self._templated(trial, [{"type": "function", "function": tool}], True, False)
        except (InputError, TypeError):
            return False
        read_back = call["tool_calls"][0]["function"] in calls_in(text)
        return read_back and f"{_MARK}1" in text and f"{_MARK}2" in text

    def _templated(
        self, messages: list[Turn], tools: Sequence[Any], opening: bool, begun: bool
    ) -> str:
        if not self._tokenizer.chat_template:
            text = "\n".join(message["content"] for message in messages)
            return text if begun else text + "\n"
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    messages,
                    tokenize=False,
                    tools=list(tools) or None,
                    add_generation_prompt=opening,
                    continue_final_message=begun,
                    **self._options,
                )
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template refused the messages: {error}") from error

    def asked_until(self, prompt: str) -> int:
        """Where the last user message ends in a rendered prompt. In other text, at its end."""
        found = prompt.rfind(self._turn_change) if self._turn_change else -1
        return len(prompt) if found < 0 else found

    @cached_property
    def _turn_change(self) -> str:
        mark = "<the question>"
        return self.render([{"role": "user", "content": mark}]).rpartition(mark)[2].rstrip()


def _call_turn(tool: str, arguments: dict[str, str]) -> Turn:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"id": _CALL_ID, "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def _with_parsed_calls(message: Turn) -> Turn:
    """Templates take a call's arguments as an object, where OpenAI's format has JSON text."""
    calls = [
        call
        | {"function": call["function"] | {"arguments": json.loads(call["function"]["arguments"])}}
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def written_out(messages: list[Any], tools: list[Any]) -> list[dict[str, str]]:
    """The same chat in system, user and assistant text alone."""
    turns = [_as_text(message) for message in messages]
    if not tools:
        return turns
    offer = _OFFER.format(tools=_as_json([tool["function"] for tool in tools]))
    own = [turns.pop(0)["content"]] if turns[0]["role"] == "system" else []
    return [{"role": "system", "content": "\n\n".join([*own, offer])}, *turns]


def _as_text(message: Any) -> dict[str, str]:
    if message["role"] == "tool":
        return {"role": "user", "content": f"<tool_response>{message['content']}</tool_response>"}
    calls = (_as_json(call["function"]) for call in message.get("tool_calls", ()))
    content = message["content"] + "".join(f"<tool_call>{call}</tool_call>" for call in calls)
    return {"role": message["role"], "content": content}


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def calls_in(text: str) -> list[dict[str, Any]]:
    """Each JSON object with a name and arguments, whatever marks the model puts around it."""
    calls, end = [], 0
    for start in (brace.start() for brace in re.finditer("{", text)):
        with suppress(ValueError, KeyError, RecursionError):
            if start >= end:
                found, stop = json.JSONDecoder().raw_decode(text, start)
                arguments = found["arguments" if "arguments" in found else "parameters"]
                calls.append({"name": found["name"], "arguments": arguments})
                end = stop
    return calls
