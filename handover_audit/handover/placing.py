"""Put a sheet after everything that the model was told, and take earlier sheets out again.

It opens the latest user message, or closes the latest tool result. A user message of its own would
be refused after a tool result by Mistral and by Llama on Bedrock, and makes reasoning models start
a new turn, so that is kept for results that can hold no text.
Messages that need no change are passed on as they are.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from handover_audit.errors import InputError
from handover_audit.handover.changes import Key
from handover_audit.handover.framing import Frame, rough_tokens, without_sheet
from handover_audit.text.messages import (
    AnyMessage,
    MessageText,
    Route,
    at,
    body_of,
    call_id,
    can_rewrite,
    checked,
    field,
    passages_of,
    result_route,
    rewritten,
    role_of,
    text_part,
)

_RESULT_ENDS = "[End of tool result "
_TEXT_RESULTS = (None, "tool", "function", "function_call_output", "custom_tool_call_output")
FAR_BACK = 1000
"""Tokens of conversation after which a line is said again."""
_IS_GONE = " is no longer on record."
GONE = "{subject}'s {attribute}" + _IS_GONE
_WITHDRAWN = "No longer on record: "
# By a block's type, the ways to its signature or to its encrypted text.
_SIGNATURES = {
    "thinking": ["signature"],  # Anthropic, LiteLLM
    "redacted_thinking": ["type"],
    None: [  # Bedrock
        "reasoningContent.reasoningText.signature",
        "reasoningContent.redactedContent",
    ],
    "reasoning_content": [  # LangChain on Bedrock
        "reasoning_content.signature",
        "reasoning_content.redacted_content",
    ],
    "reasoning": [
        "extras.signature",  # LangChain's standard blocks
        "extras.redacted_content",
        "encrypted_content",  # The Agents SDK
        "redacted",  # Inspect
        "internal.bedrock_reasoning_signature",
    ],
    "reasoning.text": ["signature"],  # OpenRouter
}


def place(messages: Iterable[AnyMessage], text: str) -> list[AnyMessage]:
    """A copy of `messages` with `text` in the latest user message or after the latest result."""
    listed = checked(messages)
    return place_at(listed, latest_input(listed), text) if text else listed


def holds_signed_thinking(message: Any) -> bool:
    """Claude refuses a request in which anything before such a message has changed.

    A model may go by any name, so a signature counts unless it is known to be Gemini's or OpenAI's.
    """
    extras = ("provider_data", "additional_kwargs", "response_metadata")
    holders = [message, *filter(None, (field(message, name) for name in extras))]
    lists = (
        field(holder, name)
        for holder in holders
        for name in ("content", "thinking_blocks", "reasoning_details")
    )
    blocks = [block for each in lists if isinstance(each, list | tuple) for block in each]
    models = str([field(holder, name) for holder in holders for name in ("model", "model_name")])
    return any(map(_is_signed, [message, *blocks])) and "gemini" not in models.lower()


def _is_signed(block: Any) -> bool:
    if (kind := field(block, "type")) == "non_standard":  # LangChain
        return _is_signed(field(block, "value"))
    signature = str(field(block, "signature"))
    # Inspect keeps the id of OpenAI's item in `signature`, or all that OpenRouter sent.
    if signature.startswith("rs_") or str(field(block, "id")).startswith("rs_"):
        return False
    ways = _SIGNATURES.get(kind, ()) if isinstance(kind, str | None) else ()
    found = any(reduce(field, way.split("."), block) for way in ways)
    return found or "anthropic-claude" in signature


def latest_input(messages: Sequence[Any]) -> int:
    for index in reversed(range(len(messages))):
        if role_of(messages[index]) in ("user", "tool"):
            return index
    raise InputError("There is no user message to put the sheet in.")


def place_at(messages: Sequence[Any], index: int, text: str, apart: bool = False) -> list[Any]:
    """In that message. If it cannot hold the text, or with `apart`, in a new one after it."""
    holding = None if apart else _holding(messages[index], text)
    new = [messages[index], _user_message(messages, text)] if holding is None else [holding]
    return [*messages[:index], *new, *messages[index + 1 :]]


def _holding(message: Any, text: str) -> Any:
    name, role = body_of(message), role_of(message)
    body = field(message, name)
    if role == "tool":
        # Inspect sends a failed call's error in place of its content.
        has_text = field(message, "type") in _TEXT_RESULTS and not field(message, "error")
        usable = has_text and name != "parts" and can_rewrite(message)
        return _closed_with(message, (name,), text) if usable else None
    if role != "user":
        return None
    if isinstance(body, str):
        return rewritten(message, (name,), f"{text}\n\n{body}")
    opening = _opening(body)
    if opening and not any(field(part, "text") for part in body):
        if name == "parts":
            return None
        if (inner := result_route(body[opening - 1]))[0] == "toolResult":
            return _closed_with(message, (name, opening - 1, *inner), text)
    part = text_part(f"{text}\n\n", body, name)
    return rewritten(message, (name,), [*body[:opening], part, *body[opening:]])


def _opening(parts: Sequence[Any]) -> int:
    """Anthropic rejects a message in which anything comes before a tool result."""
    return max((index + 1 for index, part in enumerate(parts) if result_route(part)), default=0)


def _closed_with(message: Any, route: Route, text: str) -> Any:
    body, sealed = at(message, route), _seal(at(message, route[:-1]), text) + text
    if isinstance(body, str):
        return rewritten(message, route, body + sealed)
    if not isinstance(body, list | tuple):
        return None
    beside = body if len(route) == 1 else at(message, route[:1])
    return rewritten(message, route, [*body, text_part(sealed, beside, str(route[-1]))])


def _seal(result: Any, text: str) -> str:
    """A line that ties a sheet to its call. A fetched page or a copy does not have it."""
    digest = hashlib.sha256(f"{call_id(result)}\n{text}".encode(errors="replace")).hexdigest()
    return f"\n\n{_RESULT_ENDS}{digest[:8]}]\n"


def _user_message(messages: Sequence[Any], text: str) -> Any:
    like: Any = next((message for message in messages if role_of(message) == "user"), {})
    name = "parts" if body_of(messages[-1]) == "parts" else body_of(like)
    body = field(like, name) or ""
    plain = isinstance(body, str) and name != "parts"
    new = {name: text if plain else [text_part(text, body, name)]}
    if hasattr(like, "model_copy"):
        role = type(like).model_fields.get("role")
        return type(like)(**new, **({"role": "user"} if role and role.default != "user" else {}))
    return {"role": "user", **new}


def remove_sheets(messages: Iterable[AnyMessage], frame: Frame) -> list[AnyMessage]:
    listed: list[Any] = checked(messages)
    cleaned: list[Any] = []
    for index, message in enumerate(listed):
        bare, sheets = split_sheets(message, frame)
        if is_only_a_sheet(bare, sheets):
            beside = [*cleaned[-1:], *listed[index + 1 : index + 2]]
            if any(role_of(other) in ("user", "tool") for other in beside):
                continue
        cleaned.append(bare)
    return cleaned


def is_only_a_sheet(bare: Any, sheets: str) -> bool:
    """Whether the message was added for its sheet: in any other, a blank line follows the sheet."""
    return (
        bool(sheets)
        and not sheets.endswith("\n")
        and role_of(bare) == "user"
        and not field(bare, body_of(bare))
    )


def split_sheets(message: Any, frame: Frame) -> tuple[Any, str]:
    """The message without our sheets, and their text."""
    sheets: list[str] = []
    while found := _first_sheet(message, frame):
        passage, rest, sheet = found
        sheets.append(sheet)
        route = passage.route[:-1] if passage.route[-1] == "text" else passage.route
        if rest or isinstance(index := route[-1], str):
            message = rewritten(message, passage.route, rest)
        else:
            parts = at(message, route[:-1])
            message = rewritten(message, route[:-1], [*parts[:index], *parts[index + 1 :]])
    return message, "\n".join(sheets)


def _first_sheet(message: Any, frame: Frame) -> tuple[MessageText, str, str] | None:
    if role_of(message) not in ("user", "tool"):
        return None
    for passage in passages_of(message):
        route, text = passage.route, passage.text
        if passage.role == "tool":
            rest, mark, after = text.rpartition(f"\n\n{_RESULT_ENDS}")
            sheet = after.partition("\n")[2]
            body = max(
                step for step, name in enumerate(route) if name in ("content", "output", route[0])
            )
            if mark and text == rest + _seal(at(message, route[:body]), sheet) + sheet:
                return passage, rest, sheet
        elif len(route) == 1 or route[1] == _opening(at(message, route[:1])):
            rest = without_sheet(text, frame)
            if rest != text:
                return passage, rest, text.removesuffix(rest)
    return None


def sheets_sent(messages: Sequence[Any], frame: Frame) -> list[tuple[str, int]]:
    """The sheets of each message that has any, oldest first, and the tokens said since."""
    sent: list[tuple[str, int]] = []
    since = 0
    for message in reversed(messages):
        bare, sheets = split_sheets(message, frame)
        sizes = [(passage.role, rough_tokens(passage.text)) for passage in passages_of(bare)]
        # A sheet stands after its message's tool results, and before the user's words.
        since += sum(size for role, size in sizes if role != "tool")
        if sheets:
            sent.append((sheets, since))
        since += sum(size for role, size in sizes if role == "tool")
    return sent[::-1]


def news(
    sent: Iterable[tuple[str, int]],
    true_lines: Mapping[Key, str],
    wanted: Collection[Key],
    facts_worded_as: Callable[[str], Collection[Key]],
    far_back: int,
) -> tuple[set[Key], list[str]]:
    """The facts to show, and lines that withdraw those of unknown facts. Both empty if no news.

    `true_lines` has a line for every fact that the sheet ever held, be it only that it is gone.
    """
    stating: dict[str, list[Key]] = {}
    for key, line in true_lines.items():
        stating.setdefault(line, []).append(key)
    last: dict[Key, tuple[str, int]] = {}
    unknown: dict[str, None] = {}
    for line, since in sent:
        if line.startswith(_WITHDRAWN) and line not in stating:
            unknown.pop(withdrawn := line.removeprefix(_WITHDRAWN), None)
            last.update(dict.fromkeys(stating.get(withdrawn, ()), (line, since)))
        elif keys := stating.get(line) or facts_worded_as(line):
            last.update(dict.fromkeys(keys, (line, since)))
        elif not line.endswith(_IS_GONE):
            unknown[line] = None
    wrong = {key for key, (line, _) in last.items() if line != true_lines[key]}
    if wrong or unknown or any(key not in last or last[key][1] > far_back for key in wanted):
        return wrong | set(wanted), [_WITHDRAWN + line for line in unknown]
    return set(), []
