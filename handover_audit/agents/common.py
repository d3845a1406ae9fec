"""What the adapters share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from itertools import takewhile
from typing import Any
from uuid import uuid4

from handover_audit.datasets_gen.backend import Backend
from handover_audit.datasets_gen.messages import earlier_call
from handover_audit.errors import InputError, unknown
from handover_audit.systems.hosting import accepts
from handover_audit.text.messages import MessageCall, role_of, shown_text

OpenAIMessage = dict[str, Any]
Seed = Callable[[str, Backend], Any]
"""Puts a thread's subjects in the agent's backend, for the conversation with that id."""

NOT_RUN = "Done."
"""The result of a call that was not run. After an error, a model would rightly take it that the
change it was told of had not been made."""
_OURS = "handover-audit-"


class Adapter:
    has_tools = False

    def __init__(self, seed: Seed | None, user: str | None = None) -> None:
        self.id = f"{_OURS}{uuid4().hex}"
        if user is not None and _OURS not in str(user):
            raise InputError(
                f"Closing deletes the user's memories, so `user` cannot be {user!r}. "
                "Pass on the `user` that your factory is given."
            )
        self.user_id = user or self.id
        if seed is not None:
            if not accepts(seed, self.id, {}):
                raise InputError("`seed` is a function of a conversation's id and its facts.")
            self.seed = partial(seed, self.id)


def allowed_tools(
    found: Collection[str], run_tools: Collection[str] | None, answer_tools: Collection[str]
) -> frozenset[str]:
    """Those that may really run. An agent may have more than were `found` before it started."""
    if isinstance(run_tools, str) or isinstance(answer_tools, str):
        raise InputError("`run_tools` and `answer_tools` are lists of tools' names.")
    if run_tools is None and {*found} - {*answer_tools}:
        raise InputError(
            f"The agent has tools: {', '.join(sorted(found))}. The audit invents people and facts, "
            "so say which tools may really run, with run_tools=[...], or run_tools=[] for none. "
            "Include any that it keeps its memory with."
        )
    for name in run_tools or ():
        if not isinstance(name, str):
            raise InputError(f"`run_tools` takes tools' names, not a {type(name).__name__}.")
        if name in answer_tools:
            raise InputError(f"{name} is in `answer_tools`, which never run, and in `run_tools`.")
        if name not in found and get_close_matches(name, found, cutoff=0.85):
            raise unknown("tool", name, found)
    return frozenset(run_tools or ())


def cannot_hold_back(tools: Iterable[str]) -> InputError:
    return InputError(
        f"The agent has tools that the audit cannot keep from running: {', '.join(sorted(tools))}. "
        "Add them to `run_tools`, or audit the agent without them."
    )


@contextmanager
def needs(package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"This adapter needs {package} ({error}). Run: pip install {package}"
        ) from error


def assistant_message(text: str, calls: Iterable[MessageCall]) -> OpenAIMessage:
    return {"role": "assistant", "content": text, "tool_calls": [earlier_call(*c) for c in calls]}


def lookups_in(prompt: Sequence[Any]) -> str:
    """The calls and results that follow the last user message."""
    steps = [*takewhile(lambda message: role_of(message) != "user", reversed(prompt))][::-1]
    return shown_text(steps) if "tool" in map(role_of, steps) else ""
