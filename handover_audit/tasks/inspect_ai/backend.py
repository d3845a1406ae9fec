"""Our engine as the Inspect provider `handover/<hub id or folder>`."""

import json
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    ModelAPI,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolChoice, ToolInfo

from handover_audit.engine import PromptTooLong, Request, describe, eviction
from handover_audit.engine.hints import HINTS_KEY, Hints, hinted, reading, reply_text
from handover_audit.engine.policies import POLICY_ARGUMENTS
from handover_audit.engine.tool_calls import calls_in
from handover_audit.errors import InputError
from handover_audit.systems.inspect_types import plain_messages, plain_tools
from handover_audit.systems.outputs import message_output
from handover_audit.tasks.inspect_ai.batching import Batcher
from handover_audit.text.thinking import ends_in_thinking, reopened, strip_thinking

REPLY_TOKENS = 64
THINKING_TOKENS = 2048
LOAD_ARGUMENTS = (
    "revision",
    "device",
    "dtype",
    "max_length",
    "cache_mb",
    "pass_tokens",
    "trust_remote_code",
)
TEMPLATE_ARGUMENTS = ("enable_thinking",)


class HandoverAPI(ModelAPI):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig | None = None,
        **model_args: Any,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config or GenerateConfig())
        known = LOAD_ARGUMENTS + POLICY_ARGUMENTS + TEMPLATE_ARGUMENTS
        if unknown := sorted(model_args.keys() - known):
            raise InputError(f"Unknown model argument {unknown[0]}. Known: {', '.join(known)}.")

        def given(names: tuple[str, ...]) -> dict[str, Any]:
            return {name: model_args[name] for name in names if name in model_args}

        self._eviction = eviction(**given(POLICY_ARGUMENTS))
        self._evict = model_args.get("evict")
        # A bad name or a missing extra is reported before the slow imports.
        describe(model_name, **given(("revision", "trust_remote_code")))
        from handover_audit.engine.chat import Chat
        from handover_audit.engine.core import Engine

        self.engine = Engine.load(model_name, **given(LOAD_ARGUMENTS))
        if self._eviction:
            self.engine.require_policies()
        self.window = self.engine.window
        self._chat = Chat(self.engine.tokenizer, **given(TEMPLATE_ARGUMENTS))
        self._batcher = Batcher(self.engine)

    def require_memory(self, folder: str) -> None:
        """So that a task stops at once, where each request would otherwise fail in turn."""
        self.engine.require_memory(folder, self._evict == "always")

    def max_tokens(self) -> int:
        return THINKING_TOKENS if self._chat.thinks else REPLY_TOKENS

    def max_connections(self) -> int:
        return self.engine.full_batch

    def connection_key(self) -> str:
        return self.model_name

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        hints: Hints | None = (config.extra_body or {}).get(HINTS_KEY)
        request = self._request(input, tools, hints, config)
        try:
            result = await self._batcher.answer(request)
        except PromptTooLong as error:
            return ModelOutput.from_content(self.model_name, str(error), "model_length", str(error))
        text = reply_text(request, result)
        if not request.choices and ends_in_thinking(request.prompt):
            text = reopened(text)
        output = ModelOutput.from_content(
            self.model_name, text, "max_tokens" if result.truncated else "stop"
        )
        if hints and (call := hints.get("call")):
            value = hints["choices"][[each.strip() for each in request.choices].index(text)]
            made = [{"name": call["tool"], "arguments": call["given"] | {call["argument"]: value}}]
            output = message_output(self.model_name, {"content": "", "tool_calls": made})
        elif tools and (made := calls_in(strip_thinking(text))):
            output = message_output(self.model_name, {"content": text, "tool_calls": made})
        output.usage = ModelUsage(
            input_tokens=result.prompt_tokens,
            output_tokens=result.output_tokens,
            total_tokens=result.prompt_tokens + result.output_tokens,
        )
        output.metadata = {HINTS_KEY: reading(result)}
        return output

    def _request(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        hints: Hints | None,
        config: GenerateConfig,
    ) -> Request:
        if config.temperature or (config.num_choices or 1) > 1:
            raise InputError("The handover engine is greedy: use temperature 0 and one choice.")
        if not input or any(part.type not in ("text", "reasoning") for part in _parts(input)):
            raise InputError("The handover engine needs messages, and reads only text.")
        messages, offered = [dict(each) for each in plain_messages(input)], plain_tools(tools)
        if hints and hints.get("prefill") and input[-1].role != "assistant":
            messages.append({"role": "assistant", "content": hints["prefill"]})
        if hints and "call" in hints:
            prompt, closing = self._chat.begin_call(messages, offered, hints["call"])
            values = [json.dumps(each, ensure_ascii=False)[1:-1] for each in hints["choices"]]
            hints = hints | {"choices": [value + closing for value in values]}
        else:
            prompt = self._chat.render(messages, offered)
        request = Request(
            prompt,
            max_tokens=self.max_tokens() if config.max_tokens is None else config.max_tokens,
            stop=tuple(config.stop_seqs or ()),
        )
        return hinted(request, hints, self._eviction, self._evict, self._chat.asked_until(prompt))


def _parts(messages: list[ChatMessage]) -> list[Any]:
    return [part for m in messages if not isinstance(m.content, str) for part in m.content]
