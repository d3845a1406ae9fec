"""Reads conversations from JSON or JSON Lines: OpenAI style, ShareGPT, or an app's export."""

import json
import re
from collections.abc import Iterator

from handover_audit.errors import InputError
from handover_audit.inputs.chats.assistants import exported_messages
from handover_audit.inputs.chats.message import ROLES, SYSTEM, TOOL, ChatExport, fields_of, tidy
from handover_audit.inputs.chats.messengers import add_posts, is_post
from handover_audit.inputs.chats.names import addressed_in

DEEPEST = 64

_OPENING = re.compile(r'\s*(?:\[\s*)*(?:\{\s*["\'}]|\]\s*$)|\s*\[\s*\[\s*\[')
# Below a heading or a comment, records must be refused, not read as prose.
_RECORD_KEYS = r"messages|conversations?|role|from|mapping|chat_messages|author|user|sender\w*|text"
_RECORD_LINE = re.compile(rf'^[ \t\[{{]*"(?:{_RECORD_KEYS})" ?:', re.M)
_NEXT = re.compile(r"[^\s\ufeff]")
_TURN_LISTS = ("messages", "conversations", "conversation", "items")
_TEXT_PARTS = ("text", "input_text", "output_text")
_TOOL_PARTS = ("tool_use", "tool_result", "function_call", "function_call_output")
_NOT_SPOKEN = {
    **dict.fromkeys(("system", "developer"), SYSTEM),
    **dict.fromkeys(("tool", "function", "observation", "function_response", *_TOOL_PARTS), TOOL),
}


def is_json(text: str) -> bool:
    return bool(_OPENING.match(text) or _RECORD_LINE.search(text, 0, 1000))


def read_json_chats(text: str, path: str) -> ChatExport:
    export = ChatExport()
    conversation, names_are_missing = 0, False
    loose_posts: list[object] = []
    for line, document in _documents(text, path):
        place = f"{path}, line {line}"
        # A file of one message a line is one conversation.
        if is_post(document):
            loose_posts.append(document)
            continue
        if _is_message(document):
            _add(export, document, conversation, place)
            continue
        chats = _conversations(document)
        for number, chat in enumerate(chats, 1):
            conversation += 1
            where = place if len(chats) == 1 else f"{place}, conversation {number}"
            exported = exported_messages(chat, where)
            names_are_missing |= exported is not None
            turns = _turns(chat, where) if exported is None else exported
            if any(map(is_post, turns)):
                add_posts(export, turns, conversation, where)
                continue
            for index, message in enumerate(turns, 1):
                _add(export, message, conversation, f"{where}, message {index}")
    add_posts(export, loose_posts, conversation, path)
    senders = {message.speaker for message in export.messages if not message.role}
    if names_are_missing or any(export.ids.get(key) == key or not key for key in senders):
        export.people |= addressed_in(message.text for message in export.messages)
    return export


def _documents(text: str, path: str) -> Iterator[tuple[int, object]]:
    """Each top-level value with the line it starts on, however the file is laid out."""
    # Numbers stay as written, and a tab typed inside a string is only a tab.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    line, counted, end = 1, 0, 0
    while start := _NEXT.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        too_deep = InputError(f"{path}, line {line}: JSON is nested more than {DEEPEST} deep.")
        try:
            document, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            begun = "" if error.lineno == line else f" in the record that starts on line {line}"
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON{begun} "
                f"({cause}). Mend or remove the record."
            ) from None
        except RecursionError:
            raise too_deep from None
        if _depth(document) > DEEPEST:
            raise too_deep
        yield line, document


def _depth(document: object) -> int:
    depth, level = 0, [document]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [child for item in level for child in _children(item)]
    return depth


def _children(item: object) -> list[object]:
    return list(item.values()) if isinstance(item, dict) else item if isinstance(item, list) else []


def _is_message(item: object) -> bool:
    fields = fields_of(item)
    return "role" in fields or "from" in fields or fields.get("type") in _TOOL_PARTS


def _conversations(document: object) -> list[object]:
    # Telegram's export of a whole account.
    if isinstance(chats := fields_of(fields_of(document).get("chats")).get("list"), list):
        return chats
    if isinstance(document, list) and not any(_is_message(x) or is_post(x) for x in document):
        return document
    return [document]


def _turns(chat: object, where: str) -> list[object]:
    fields = fields_of(chat)
    for turns in (chat, *(fields.get(key) for key in _TURN_LISTS)):
        if isinstance(turns, list):
            return turns
    raise InputError(
        f'{where}: expected a list under "messages" (OpenAI style) or "conversations" (ShareGPT), '
        "or an export from ChatGPT, Claude, Telegram, Slack or Discord."
    )


def _add(export: ChatExport, message: object, conversation: int, where: str) -> None:
    fields = fields_of(message)
    if not _is_message(message):
        raise InputError(f'{where}: a message needs "role" and "content", or "from" and "value".')
    role = str(fields.get("role", fields.get("from", fields.get("type")))).strip().lower()
    if role in _NOT_SPOKEN:
        export.left_out[_NOT_SPOKEN[role]] += 1
        return
    if role not in ROLES:
        raise InputError(
            f"{where}: unknown role. Use user, assistant, system or tool (ShareGPT: human or gpt)."
        )
    if ROLES[role] == "user" and isinstance(name := fields.get("name"), str):
        export.people.add(tidy(name))
    content = next((fields[key] for key in ("content", "value", "text") if key in fields), "")
    parts = content if isinstance(content, list) else [content]
    text = "\n".join(_text(part, where) for part in parts)
    calls_a_tool = fields.get("tool_calls") or fields.get("function_call")
    if not text.strip() and (calls_a_tool or any(map(_is_tool_part, parts))):
        export.left_out[TOOL] += 1
    else:
        export.add(text, role=ROLES[role], conversation=conversation)


def _is_tool_part(part: object) -> bool:
    return fields_of(part).get("type") in _TOOL_PARTS


def _text(part: object, where: str) -> str:
    fields = fields_of(part)
    if fields.get("type", "text") not in _TEXT_PARTS:
        return ""
    text = fields.get("text", part)
    if not isinstance(text, str):
        raise InputError(f'{where}: content must be text, or parts with a "type" and a "text".')
    return text
