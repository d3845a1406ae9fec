"""Reads conversations from JSON or JSON Lines: a provider's messages, an export or a trace."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import (
    SYSTEM,
    TOOL,
    ChatExport,
    fields_of,
    items_of,
    speaking_role,
    tidy,
)
from handover_audit.inputs.chats.messengers import (
    add_participants,
    add_posts,
    add_slack_member,
    is_post,
    is_slack_member,
)
from handover_audit.inputs.chats.names import addressed_in
from handover_audit.inputs.text import json_values
from handover_audit.text.messages import body_of, role_of, text_of, turns_of

CUT_SHORT = "cut short in the trace"

_OPENING = re.compile(r'\s*(?:\[\s*)*(?:\{\s*["\'}]|\]\s*$)|\s*\[\s*\[\s*\[')
# Below a heading or a comment, records must be refused, not read as prose.
_RECORD_KEYS = r"messages|conversations?|role|from|mapping|chat_messages|author|user|sender\w*|text"
_RECORD_LINE = re.compile(rf'^[ \t\[{{]*"(?:{_RECORD_KEYS})" ?:', re.M)
_TURN_LISTS = ("messages", "conversations", "conversation", "contents", "items")
_TOOL_ITEM = re.compile(r"tool_|function_call")
_TRACE_KEYS = {"resourcespans", "resourcelogs", "attributes"}
_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text) or _RECORD_LINE.search(text, 0, 1000))


def read_json_chats(text: str, path: str) -> ChatExport:
    export = ChatExport()
    names_are_missing = False
    try:
        for conversation, (chat, where) in enumerate(_conversations(text, path, export)):
            exported = _exported_messages(fields_of(chat), where)
            names_are_missing |= exported is not None
            turns = _turns(chat, where) if exported is None else exported
            if any(map(is_post, turns)):
                add_participants(export, fields_of(chat))
                add_posts(export, turns, conversation, where)
                continue
            for number, message in enumerate(turns, 1):
                _add(export, _restated(message), conversation, f"{where}, message {number}")
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply.") from None
    senders = {message.speaker for message in export.messages if not message.role}
    if names_are_missing or any(export.ids.get(key) == key or not key for key in senders):
        export.people |= addressed_in(message.text for message in export.messages)
    return export


def _conversations(text: str, path: str, export: ChatExport) -> Iterator[tuple[object, str]]:
    """Each with its place in the file."""
    loose: list[object] = []  # A file of one message a line is one conversation.
    traces: list[object] = []
    # Numbers stay as they were written.
    for line, value in json_values(text, path, parse_int=str, parse_float=str):
        items = value if isinstance(value, list) else [value]
        if _is_message(value) or is_post(value):
            loose.append(value)
        elif any(_is_message(item) or is_post(item) for item in items):
            yield value, f"{path}, line {line}"
        else:
            # Telegram's export of a whole account lists its chats.
            chats = items_of(fields_of(fields_of(value).get("chats")).get("list")) or items
            for number, chat in enumerate(chats, 1):
                keys = fields_of(chat).keys()
                if keys & _TRACE_KEYS and not keys & _TURN_LISTS:
                    traces.append(chat)
                elif is_slack_member(chat):
                    add_slack_member(export, fields_of(chat))
                else:
                    which = f", conversation {number}" if len(chats) > 1 else ""
                    yield chat, f"{path}, line {line}{which}"
    yield loose, path
    if traces:
        yield from (({"traced": call}, path) for call in _traced_calls(traces, path, export))


def _turns(chat: object, where: str) -> list[object]:
    if days := items_of(fields_of(chat).get("days")):  # a channel in Slack's archive
        return [post for day in days for post in items_of(day)]
    for turns in (chat, *map(fields_of(chat).get, _TURN_LISTS)):
        if isinstance(turns, list):
            return turns
    raise InputError(
        f'{where}: expected a list under "messages" (OpenAI style) or "conversations" (ShareGPT), '
        "an OpenTelemetry trace, or an export from ChatGPT, Claude, Telegram, Slack, Discord, "
        "Messenger or Instagram."
    )


def _is_message(item: object) -> bool:
    fields = fields_of(item)
    return "role" in fields or "from" in fields or _is_tool_item(fields)


def _is_tool_item(item: object) -> bool:
    return bool(_TOOL_ITEM.match(str(fields_of(item).get("type"))))


def _restated(message: object) -> dict[str, Any]:
    """Under the usual names, where ShareGPT and Claude's export have their own."""
    fields = fields_of(message)
    role = fields.get("role", fields.get("from", fields.get("sender")))
    body = fields.get(body_of(fields)) or fields.get("value") or fields.get("text", "")
    parts = [fields_of(part) or part for part in (body if isinstance(body, list) else [body])]
    return fields | {"role": role, "content": parts}


def _add(export: ChatExport, message: dict[str, Any], conversation: int, where: str) -> None:
    if role_of(message) == "tool" or _is_tool_item(message):
        export.left_out[TOOL] += 1
        return
    if str(message["role"] or message.get("type")).strip().lower() in ("system", "developer"):
        export.left_out[SYSTEM] += 1
        return
    if not (role := speaking_role(message["role"] or message.get("type"))):
        raise InputError(
            f'{where}: a message needs a "role" of user, assistant, system or tool '
            '(ShareGPT: "from" human or gpt).'
        )
    if role == "user" and isinstance(name := message.get("name"), str):
        export.people.add(tidy(name))
    text = "\n".join(turn["content"] for turn in turns_of([message]) if turn["role"] == role)
    calls = message.get("tool_calls") or message.get("function_call")
    if not text and (calls or any(map(_is_tool_item, message["content"]))):
        export.left_out[TOOL] += 1
    else:
        export.add(text, role=role, conversation=conversation)


def _exported_messages(chat: dict[str, Any], where: str) -> list[Any] | None:
    """Those of a trace, or of Claude's or ChatGPT's export, none of which names the user."""
    if not isinstance(nodes := chat.get("mapping"), dict):
        messages = chat.get("chat_messages", chat.get("traced"))
        return messages if isinstance(messages, list) else None
    # Edits and retries make a tree. This is the branch that was on screen, or the newest.
    last = chat.get("current_node")
    key = last if isinstance(last, str) and last in nodes else next(reversed(nodes), None)
    branch: dict[str, dict[str, Any]] = {}
    while isinstance(key, str) and key in nodes:
        if key in branch:
            raise InputError(f"{where}: a message is its own ancestor.")
        node = fields_of(nodes[key])
        branch[key], key = fields_of(node.get("message")), node.get("parent")
    return [_of_chatgpt(message) for message in reversed(branch.values()) if message]


def _of_chatgpt(message: dict[str, Any]) -> dict[str, Any]:
    content, author = fields_of(message.get("content")), fields_of(message.get("author"))
    role = author.get("role") if message.get("recipient", "all") == "all" else "tool"
    hidden = fields_of(message.get("metadata")).get("is_visually_hidden_from_conversation")
    # The other kinds hold reasoning, and what the user told ChatGPT about themselves.
    spoken = content.get("content_type", "text") in ("text", "multimodal_text")
    if role != "tool" and (hidden or not spoken):
        role = "system"
    return {"role": role, "name": author.get("name"), "content": content.get("parts")}


def _traced_calls(traces: list[object], path: str, export: ChatExport) -> list[list[Any]]:
    """Each call to a model repeats the conversation so far, so only its last call is kept."""
    calls: dict[int, list[Any]] = {}
    continued: set[int] = set()
    for attributes in _call_attributes(traces):
        try:
            sent, replies = (
                items_of(json.loads(value) if isinstance(value, str) else value)
                for value in (attributes.get(_INPUT), attributes.get(_OUTPUT))
            )
        except ValueError:
            export.left_out[CUT_SHORT] += 1  # by a limit on an attribute's length
            continue
        messages = sent + replies[:1]
        said = ((role_of(each), text_of(each)) for each in messages)
        *openings, whole = accumulate(said, lambda so_far, turn: hash((so_far, turn)), initial=0)
        continued.update(openings)
        calls.setdefault(whole, messages)
    if not calls and not export.left_out[CUT_SHORT]:
        raise InputError(f"{path}: the trace has no {_INPUT}. Record it with message content on.")
    return [messages for whole, messages in calls.items() if whole not in continued]


def _call_attributes(item: object) -> Iterator[dict[str, Any]]:
    """Of the spans and events that hold messages, in OTLP's JSON or as an SDK prints them."""
    fields = fields_of(item)
    attributes = fields.pop("attributes", None)
    attributes = fields_of(attributes) or _key_values(attributes)
    if attributes.keys() & {_INPUT, _OUTPUT}:
        yield attributes
    for child in fields.values() or items_of(item):
        yield from _call_attributes(child)


def _key_values(pairs: object) -> dict[str, Any]:
    return {str(p.get("key")): _any_value(p.get("value")) for p in map(fields_of, items_of(pairs))}


def _any_value(value: object) -> Any:
    """OTLP wraps each value in an object that names its type."""
    kind, inner = next(iter(fields_of(value).items()), ("", None))
    values = items_of(fields_of(inner).get("values"))
    if kind == "arrayvalue":
        return [_any_value(each) for each in values]
    return _key_values(values) if kind == "kvlistvalue" else inner
