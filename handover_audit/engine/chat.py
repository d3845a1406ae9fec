"""Conversations as prompt text."""

from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from handover_audit.errors import InputError
from handover_audit.thinking import holds_marker

Turn = dict[str, str]


class Chat:
    def __init__(self, tokenizer: Any, **template_options: Any) -> None:
        self._tokenizer = tokenizer
        self._options = template_options

    @property
    def thinks(self) -> bool:
        template = str(self._tokenizer.chat_template)
        allowed = self._options.get("enable_thinking") is not False
        return allowed and ("enable_thinking" in template or holds_marker(template))

    def render(self, messages: list[Turn]) -> str:
        """The prompt for the assistant's turn, which a last assistant message has begun."""
        begun = messages[-1]["role"] == "assistant"
        if not self._tokenizer.chat_template:
            text = "\n".join(message["content"] for message in messages)
            return text if begun else text + "\n"
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    messages,
                    tokenize=False,
                    add_generation_prompt=not begun,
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
