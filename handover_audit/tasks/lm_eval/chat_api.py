"""Our requests to one of lm-eval's chat backends.

Its `generate_until` drops why a reply ended, and ends the run at the first refusal. So our requests
go through its `model_call`, which gives the whole response. Other tasks' requests are untouched.
"""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Self

from lm_eval.api.instance import Instance
from requests import HTTPError
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential
from tqdm import tqdm  # type: ignore[import-untyped]

from handover_audit.datasets_gen.probes import ANSWER_SCHEMA
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply
from handover_audit.systems.failures import Failure, Kind, failure_of
from handover_audit.systems.secrets import without_secrets
from handover_audit.tasks.lm_eval.responses import read_response

logger = logging.getLogger("lm_eval.handover_audit")
RESPONSE_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "answer", "strict": True, "schema": ANSWER_SCHEMA},
}
_TRANSIENT: tuple[Kind, ...] = ("limited", "busy", "unreachable")
_BARRED: tuple[Kind, ...] = ("denied", "not_found", "spent")
_IN_A_ROW = 6
"""Failures after which a short prompt checks that the API still answers."""


class OurArguments(dict[str, Any]):
    """Generation arguments, whose type marks a request as ours without adding to its payload."""


class ChatText(str):
    """The text that lm-eval logs and caches, carrying the rest of the reply."""

    reply: Reply

    @classmethod
    def of(cls, reply: Reply) -> Self:
        text = cls(reply.text)
        text.reply = reply
        return text


@dataclass
class _History:
    """Of the requests with one set of arguments, which so differ in their prompts alone."""

    arguments: dict[str, Any]
    longest_answered: int = 0
    failures_in_a_row: int = 0
    rejected: list[tuple[int, Reply]] = field(default_factory=list)


class ChatApi:
    @classmethod
    def attach(cls, backend: Any) -> None:
        if not isinstance(backend.generate_until, cls):
            backend.generate_until = cls(backend)

    def __init__(self, backend: Any) -> None:
        self._backend, self._stock = backend, backend.generate_until
        self._histories: dict[str, _History] = {}
        self._takes_schema: bool | None = None
        self._stopped: InputError | None = None
        without_secrets({"headers": backend._header})  # In case an error echoes the key.

    def __call__(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        ours = [each for each in requests if isinstance(each.args[1], OurArguments)]
        others = [each for each in requests if not isinstance(each.args[1], OurArguments)]
        our_texts = iter(self._ask_all([each.args for each in ours], disable_tqdm))
        other_texts = iter(self._stock(others, disable_tqdm) if others else [])
        return [
            next(our_texts if isinstance(each.args[1], OurArguments) else other_texts)
            for each in requests
        ]

    def _ask_all(self, requests: list[tuple[Any, ...]], silent: bool) -> list[ChatText]:
        """Shortest first, so that a server that takes nothing is told from one with a limit."""
        order = sorted(range(len(requests)), key=lambda index: len(requests[index][0].prompt))
        self._stopped = None
        pool = ThreadPoolExecutor(max(1, self._backend._concurrent))
        try:
            asked = pool.map(lambda index: self._ask(*requests[index]), order)
            shown = tqdm(asked, "Requesting API", len(order), disable=silent or not order)
            replies = dict(zip(order, shown, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        for history in self._histories.values():
            self._mark_refusals_for_length(history)
        return [ChatText.of(replies[index]) for index in range(len(requests))]

    def _mark_refusals_for_length(self, history: _History) -> None:
        """Whatever its wording: it repeats past every answered length, and a short one passes."""
        longer = [reply for size, reply in history.rejected if size > history.longest_answered]
        history.rejected.clear()
        if history.longest_answered and len(longer) > 1 and self._answers_a_short_prompt(history):
            for reply in longer:
                reply.status = "too_long"

    def _answers_a_short_prompt(self, history: _History) -> bool:
        context = self._backend.apply_chat_template([{"role": "user", "content": "Say OK."}])
        return isinstance(self._with_schema_if_taken(context, history.arguments), Reply)

    def _ask(self, context: Any, arguments: dict[str, Any]) -> Reply:
        if self._stopped:
            raise self._stopped
        key, size = json.dumps(arguments, default=str), len(context.prompt)
        history = self._histories.setdefault(key, _History(arguments))
        result = self._with_schema_if_taken(context, arguments)
        if isinstance(result, Failure):
            return self._failed(result, history, size)
        history.longest_answered = max(history.longest_answered, size)
        history.failures_in_a_row = 0
        if result.status == "scored":
            text = ChatText.of(result)
            self._backend.cache_hook.add_partial("generate_until", (context, arguments), text)
        return result

    def _failed(self, failure: Failure, history: _History, size: int) -> Reply:
        """The run goes on, unless the API would now fail any prompt."""
        if (reply := failure.as_reply()).status != "error":
            return reply
        history.failures_in_a_row += 1
        is_first = history.failures_in_a_row == 1 and not history.longest_answered
        if is_first or failure.kind in _BARRED or history.failures_in_a_row >= _IN_A_ROW:
            if not self._answers_a_short_prompt(history):
                self._stopped = InputError(f"The model's API is not answering. {failure.detail}")
                raise self._stopped
            history.failures_in_a_row = 1
        if failure.kind == "other":
            history.rejected.append((size, reply))
        return reply

    def _with_schema_if_taken(self, context: Any, arguments: dict[str, Any]) -> Reply | Failure:
        """The question asks for JSON in words too, so a server that takes no schema will do."""
        if arguments.get("response_format") != RESPONSE_FORMAT:
            return self._retried(context, arguments)
        plain = {name: each for name, each in arguments.items() if name != "response_format"}
        if self._takes_schema is False:
            return self._retried(context, plain)
        result = self._retried(context, arguments)
        if isinstance(result, Reply):
            self._takes_schema = True
        elif result.kind == "other" and not self._takes_schema:
            refusal, result = result, self._retried(context, plain)
            if isinstance(result, Reply) and self._takes_schema is None:
                self._takes_schema = False
                logger.warning(f"JSON is asked for in words alone. The schema got {refusal.detail}")
        return result

    def _retried(self, context: Any, arguments: dict[str, Any]) -> Reply | Failure:
        """As often and as patiently as lm-eval would, but only where that may help."""
        retrying = Retrying(
            stop=stop_after_attempt(self._backend.max_retries),
            wait=wait_exponential(multiplier=0.5, min=1, max=10),
            retry=retry_if_result(lambda got: isinstance(got, Failure) and got.kind in _TRANSIENT),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        return retrying(self._send, context, arguments)

    def _send(self, context: Any, arguments: dict[str, Any]) -> Reply | Failure:
        try:
            body = self._backend.model_call([context], generate=True, gen_kwargs=dict(arguments))
        except HTTPError as error:
            # Its own message is the URL, which may hold a key, and says nothing of the cause.
            if error.response is not None:
                error.args = (error.response.text,)
                vars(error)["status_code"] = error.response.status_code
            return failure_of(error)
        except Exception as error:
            return failure_of(error)
        reply = read_response(body)
        if marker := getattr(self._backend, "think_end_token", None):
            thinking, found, answer = reply.text.rpartition(marker)
            if found:
                reply.text, reply.reasoning = answer.lstrip(), thinking
            elif reply.truncated:
                reply.ending = "thinking"
        return reply
