"""A request as one model will take it: what it rejects, and how much room it needs to think."""

import re
import zlib
from dataclasses import dataclass, replace
from itertools import groupby

from inspect_ai.model import ChatMessage, ChatMessageUser, Model, ModelName, get_model_info

from handover_audit.scorers.records import Fallback
from handover_audit.systems.consent import reaches_only_this_machine
from handover_audit.systems.failures import Failure
from handover_audit.systems.outputs import NO_SERVER
from handover_audit.systems.wire import with_fields

ROOM = (256, 4_096, 32_768)
"""Reply limits, tried in turn. The last is only for a model that is seen to think."""
# These serve open models, and left alone let a small one talk until its window is full.
NEED_A_LIMIT = (
    *("handover-endpoint", "handover-lm-eval", "openai-api", "hf"),
    *("ollama", "vllm", "sglang", "llama-cpp-python"),
)
# A model of theirs that Inspect does not know is new, or an alias, and most likely reasons.
_SERVE_REASONERS = ("google", "mistral", "deepseek", "moonshot", "grok", "openrouter")
_REPLY_LIMIT = re.compile(r"max_(\w+_)?tokens|in the (completion|output)|output tokens", re.I)
_TURNS = re.compile(
    r"\balternat(e|ing)\b|(consecutive|successive) \W?(user|messages|turns|roles)"
    r"|(user|messages|turns)\W? in a row",
    re.I,
)
_SYSTEM = re.compile(
    r"system\W? (role|message|prompt|instruction)|role.{0,60}\bsystem\b|developer instruction", re.I
)
_LOOP_CHARACTERS = 1_500
_LOOP_SHRINKS_TO = 0.25


@dataclass(frozen=True)
class RequestStyle:
    greedy: bool = False
    room: int | None = None
    joins_turns: bool = False
    folds_system: bool = False
    pads_reasoning: bool = False
    """Earlier replies get a `reasoning_content`. It is a space, since Kimi refuses an empty one."""
    marks_cache: bool = True
    renames_limit: bool = False
    """The reply limit is sent as `max_completion_tokens`."""
    takes_schema: bool | None = None
    """None until a request with a response schema has been answered."""
    thinks: bool = False
    opens_thinking: bool = False
    """The chat template opens the thinking block, so the reply shows only its end."""

    @classmethod
    def first_for(cls, model: Model) -> "RequestStyle":
        given = model.config
        needs_limit = given.max_tokens is None and ModelName(model).api in NEED_A_LIMIT
        greedy = given.temperature is None and _suits_greedy(model)
        return cls(greedy=greedy, room=ROOM[0] if needs_limit else None)

    def fallbacks(self, messages: list[ChatMessage]) -> list[Fallback]:
        """How `shape` changes these messages."""
        roles = [message.role for message in messages]
        folded = self.folds_system and "system" in roles
        changes: dict[Fallback, bool] = {
            "system_as_user": folded,
            "joined_turns": not folded and self._roles(messages) != roles,
            "blank_reasoning": self.pads_reasoning and "assistant" in roles,
        }
        return [name for name, changed in changes.items() if changed]

    def shape(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        if self.pads_reasoning:
            messages = [
                with_fields(m, reasoning_content=" ") if m.role == "assistant" else m
                for m in messages
            ]
        if self.folds_system:
            messages = [
                ChatMessageUser(content=m.text) if m.role == "system" else m for m in messages
            ]
        if not (self.joins_turns or self.folds_system):
            return messages
        # Each tool result answers a call of its own.
        kinds = groupby(messages, key=lambda m: id(m) if is_tool_traffic(m) else m.role)
        runs = (list(run) for _, run in kinds)
        return [
            run[0].model_copy(update={"content": "\n\n".join(m.text for m in run)}) for run in runs
        ]

    def after(
        self, failure: Failure, messages: list[ChatMessage], structured: bool
    ) -> "RequestStyle | None":
        """The next thing to try, if something that we chose may have caused the refusal."""
        about_size = failure.kind in ("too_long", "over_cap")
        if not (about_size or failure.kind in ("other", "busy")):
            return None
        if not about_size and (named := self._without_what_is_named(failure.words, messages)):
            return named
        # Servers count the reply's limit against a window or a cap, and refuse a prompt that fits.
        if self.room and _REPLY_LIMIT.search(failure.words) and failure.kind != "over_cap":
            return replace(self, room=None)
        if self.room and self.room > ROOM[0] and (about_size or failure.unexplained):
            return replace(self, room=None)
        if structured and self.takes_schema is None and failure.unexplained:
            return replace(self, takes_schema=False)
        return None

    def _without_what_is_named(
        self, words: str, messages: list[ChatMessage]
    ) -> "RequestStyle | None":
        if not self.renames_limit and "max_completion_tokens" in words:
            return replace(self, renames_limit=True)
        if self.greedy and re.search("temperature|greedy", words, re.I):
            return replace(self, greedy=False)
        if not self.pads_reasoning and re.search("reasoning.content", words, re.I):
            return replace(self, pads_reasoning=True)
        if self.marks_cache and re.search("prompt_cache|cache_control", words):
            return replace(self, marks_cache=False)
        joined, folded = replace(self, joins_turns=True), replace(self, folds_system=True)
        # Some templates say "roles must alternate" of a system message too.
        tries = [joined, folded] if _TURNS.search(words) else [folded] * bool(_SYSTEM.search(words))
        roles = self._roles(messages)
        return next((each for each in tries if each._roles(messages) != roles), None)

    def with_more_room(self, text: str, thinking: bool) -> "RequestStyle | None":
        """After a reply that ran out of tokens. One that goes round in circles gets no more."""
        steps = ROOM if thinking or self.thinks else ROOM[:-1]
        if self.room is None or self.room >= steps[-1] or (_loops(text) and not thinking):
            return None
        return replace(self, room=next(step for step in steps if step > self.room))

    def _roles(self, messages: list[ChatMessage]) -> list[str]:
        return [message.role for message in self.shape(messages)]


def _suits_greedy(model: Model) -> bool:
    """Hosted reasoning models refuse a temperature of 0, ignore it, or answer worse for it."""
    api = ModelName(model).api
    # `hf` takes `-M do_sample=false` in its place, and Anthropic's API takes no temperature.
    if api in ("hf", "anthropic"):
        return False
    is_local = reaches_only_this_machine(str(model), model.api.base_url)
    if api in NO_SERVER or (api in NEED_A_LIMIT and is_local):
        return True
    known = get_model_info(model)
    return not known.reasoning if known else api not in _SERVE_REASONERS


def without_placeholders(messages: list[ChatMessage], api: str) -> list[ChatMessage]:
    """Inspect would have the model say "(no content)" before each of its earlier calls."""

    def silent(call: ChatMessage) -> ChatMessage:
        if api == "moonshot":
            return with_fields(call, content="")
        thinking = [part for part in call.content_list if part.type != "text"]
        return call.model_copy(update={"content": thinking})

    if api not in ("anthropic", "google", "mistral", "moonshot"):
        return messages
    return [
        silent(m) if m.role == "assistant" and m.tool_calls and not m.text else m for m in messages
    ]


def is_tool_traffic(message: ChatMessage) -> bool:
    return message.role == "tool" or bool(getattr(message, "tool_calls", None))


def _loops(text: str) -> bool:
    tail = text[-_LOOP_CHARACTERS:].encode(errors="replace")
    return len(zlib.compress(tail)) < _LOOP_SHRINKS_TO * len(tail)
