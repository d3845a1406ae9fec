"""The model that lm-eval is running, as a task needs to know it."""

import inspect
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lm_eval.api.instance import Instance
from lm_eval.api.model import CachingLM, hash_args

from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.engine.hints import HINTS_KEY, Hints
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply, prompt_hash
from handover_audit.systems.consent import is_loopback
from handover_audit.tasks.lm_eval.chat_api import ChatApi, ChatText, OurArguments, is_anthropic
from handover_audit.tasks.lm_eval.ranked_prompts import RankedPrompt, SharedEncoder
from handover_audit.text.thinking import closes_thinking, ends_in_thinking

logger = logging.getLogger("lm_eval.handover_audit")
_SHORT_REPLY, _ROOM_TO_THINK = 64, 1_024
_LENGTH_KEYS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
# A start token, and the backends' differing off-by-ones.
_MARGIN = 2
_ESTIMATE_ERROR = 1.15
# Given no stop string, lm-eval sends Anthropic a null one. This is its default.
_ANTHROPIC_STOP = "\n\nHuman:"
# A line break alone would cut JSON that is laid out over several lines.
_JSON_STOP = "}\n"


def running_model() -> Any:
    """lm-eval never hands a task its model, yet only the model knows where it will cut a prompt."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__") == "lm_eval.evaluator" and "lm" in frame.f_locals:
            return frame.f_locals["lm"]
        frame = frame.f_back
    raise RuntimeError("Handover Audit's tasks must be run by lm_eval's evaluate().")


@dataclass
class Harness:
    lm: Any
    chat_template: Callable[..., Any] | None
    system_instruction: str | None
    generation: dict[str, Any]

    def __post_init__(self) -> None:
        self._backend = self.lm.lm if isinstance(self.lm, CachingLM) else self.lm
        kinds = {kind.__name__ for kind in type(self._backend).__mro__}
        self.is_engine = "HandoverLM" in kinds
        self._is_anthropic = is_anthropic(self._backend)
        self.is_chat_api = self._is_anthropic or any(k.endswith("ChatCompletion") for k in kinds)
        if self.is_chat_api:  # It takes nothing but messages, with or without the flag.
            self.chat_template = self.lm.apply_chat_template
        # A backend with a parser of its own may get responses of any shape.
        parser = getattr(self._backend, "parse_generations", None)
        self.sees_responses = self.is_chat_api and (
            getattr(parser, "__module__", "").startswith("lm_eval.")
        )
        if self.sees_responses:
            ChatApi.attach(self._backend)
        if isinstance(self.lm, CachingLM) and not vars(self.lm).get("handover_warned"):
            self.lm.handover_warned = True
            logger.warning(
                "--use_cache finds a reply by its prompt, whichever model gave it. If "
                f"{self.lm.cache_db} was filled by another model, or before the model or its "
                "server changed, these figures are that one's. Keep one cache for each."
            )
        template = getattr(getattr(self._backend, "tokenizer", None), "chat_template", None)
        may_think = self.is_chat_api or (self.chat_template and "think" in str(template))
        given = [self.generation[key] for key in _LENGTH_KEYS if key in self.generation]
        # An API backend has a model argument for it, whose default is 256.
        if (argument := getattr(self._backend, "_max_gen_toks", 256)) != 256:
            given.append(argument)
        self._sets_limit = bool(given) or not self.sees_responses
        default = _ROOM_TO_THINK if may_think else _SHORT_REPLY
        self.reply_tokens = int(given[0] if given else default)
        self._longest: dict[tuple[str, ...], int] = {}

    @property
    def stays_on_machine(self) -> bool:
        url = getattr(self._backend, "base_url", None)
        in_process = self.is_engine or any(
            kind.__name__ in ("HFLM", "VLLM", "SGLangLM") for kind in type(self._backend).__mro__
        )
        return in_process or is_loopback(url)

    def context(self, messages: Sequence[Message], prefix: str, rank: bool = False) -> Any:
        """The prompt. `prefix` starts the answer when ranking, and wherever there is no chat."""
        turns: list[Message] = list(messages)
        if self.system_instruction:
            ours = [turns.pop(0)["content"]] if turns[0]["role"] == "system" else []
            system = "\n\n".join([self.system_instruction, *ours])
            turns.insert(0, {"role": "system", "content": system})
        if self.chat_template is None:
            text = _transcript(turns) + f"\n{prefix}"
            return self._ranked(text) if rank else text
        text = self.chat_template(turns, add_generation_prompt=True)
        if rank and not isinstance(text, str):
            raise InputError("This backend cannot rank. Run the task without `_ranked`.")
        return self._ranked(text + prefix) if rank else text

    def _ranked(self, prompt: str) -> str:
        if self.is_engine:
            return prompt
        SharedEncoder.attach(self._backend)
        return RankedPrompt(prompt)

    def generation_arguments(
        self, hints: Hints | None = None, stop: str = "\n", structured: bool = False
    ) -> dict[str, Any]:
        """`stop` ends a reply that has no chat template to end it."""
        arguments = {k: v for k, v in self.generation.items() if k not in _LENGTH_KEYS}
        if self._sets_limit:  # Otherwise a reply gets more room as it needs it.
            arguments["max_gen_toks"] = self.reply_tokens
        stops = [] if self.chat_template else [_JSON_STOP if structured else stop]
        stops = [_ANTHROPIC_STOP] if self._is_anthropic else stops
        arguments["until"] = arguments.get("until") or stops
        if hints and self.is_engine:
            arguments[HINTS_KEY] = hints
        if self.sees_responses:
            arguments = OurArguments(arguments)
            arguments.structured = structured
        return arguments

    def send(self, kind: str, requests: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Ask now, for a prompt that depends on the model's own replies."""
        instances = [Instance(kind, {}, arguments, 0) for arguments in requests]
        responses = list(getattr(self.lm, kind)(instances)) if instances else []
        for request, response in zip(requests, responses, strict=True):
            self.forget_if_failed(request, response)
        return responses

    def generate(self, contexts: Sequence[Any]) -> list[Reply]:
        requests = [(context, self.generation_arguments()) for context in contexts]
        return list(map(self.read, self.send("generate_until", requests), contexts))

    def forget_if_failed(self, request: tuple[Any, ...], text: Any) -> None:
        """--use_cache keeps whatever comes back, and would never send a failed request again."""
        failed = isinstance(text, ChatText) and text.reply.status != "scored"
        if failed and isinstance(self.lm, CachingLM):
            self.lm.dbdict.pop(hash_args("generate_until", request), None)

    def count(self, text: Any) -> int | None:
        """Real tokens, where the harness has the tokenizer."""
        if not isinstance(text, str) or not hasattr(self._backend, "tok_encode"):
            return None
        tokens = self._backend.tok_encode(text)
        return len(tokens) if tokens and isinstance(tokens[0], int) else None

    def longest(self, texts: tuple[str, ...]) -> int:
        if texts not in self._longest:
            self._longest[texts] = max(self.count(text) or len(text) for text in texts)
        return self._longest[texts]

    def would_cut(self, tokens: int | None, estimate: int, room: int, rank: bool) -> str | None:
        """Why a prompt with `room` tokens after it cannot be sent whole; None if it can."""
        sends_text = not getattr(self._backend, "tokenized_requests", True) and not rank
        limit = None if sends_text else getattr(self._backend, "max_length", None)
        needed = (tokens or round(estimate * _ESTIMATE_ERROR)) + room + _MARGIN
        if not limit or needed <= limit:
            return None
        return (
            f"lm-eval would cut the prompt: it needs about {needed:,} tokens with the reply, and "
            f"max_length allows {limit:,}. If the model's window is longer, raise max_length in "
            "--model_args"
        )

    def read(self, text: str, context: Any, structured: bool = False) -> Reply:
        """With whether it ran out of tokens, which lm-eval does not report."""
        if isinstance(text, ChatText):
            return text.reply.model_copy(update={"prompt_hash": prompt_hash(context)})
        reading = getattr(text, "reading", {})
        if text == os.environ.get("LMEVAL_MODEL_NONE_ANSWER_PLACEHOLDER"):
            text = ""
        if reading:
            truncated = reading["truncated"]
        else:
            used = self.count(text) or estimate_tokens(text) * _ESTIMATE_ERROR
            truncated = used >= self.reply_tokens - 1
        stopped_in_json = structured and not (self.chat_template or truncated)
        if stopped_in_json and text.count("{") > text.count("}"):
            text += "}"  # lm-eval strips the stop string.
        in_thought = ends_in_thinking(str(context)) and not closes_thinking(text)
        return Reply(
            text=text,
            ending="stop" if not truncated else "thinking" if in_thought else "max_tokens",
            prompt_hash=prompt_hash(context),
            survived=reading.get("survived"),
        )


def _transcript(turns: list[Message]) -> str:
    is_chat = any(turn["role"] == "assistant" for turn in turns)
    labels = {"user": "User: ", "assistant": "Assistant: "} if is_chat else {}
    return "\n".join(labels.get(turn["role"], "") + turn["content"] for turn in turns)
