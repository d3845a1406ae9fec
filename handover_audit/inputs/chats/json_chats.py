"""Reads conversations from JSON or JSON Lines: a provider's messages, an export or a trace."""

import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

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
from handover_audit.inputs.chats.senders import addressed_in
from handover_audit.inputs.text import json_values
from handover_audit.text.messages import body_of, role_of, text_of, turns_of

CUT_SHORT = "cut short in the trace"

_OPENING = re.compile(r'\s*(?:\[\s*)*(?:\{\s*["\'}]|\]\s*$)|\s*\[\s*\[\s*\[')
# Below a heading or a comment, records must be refused, not read as prose.
_RECORD_KEYS = (
    r"messages|conversations?|role|from|mapping|chat_messages|author|user|sender\w*|text"
    r"|participants|resourceSpans|resourceLogs|attributes"
)
_RECORD_LINE = re.compile(rf'^[ \t\[{{]*"(?:{_RECORD_KEYS})" ?:', re.M)
_TURN_LISTS = ("messages", "conversations", "conversation", "contents", "items")
_TOOL_ITEM = re.compile(r"tool_|function_call")
_TRACE_KEYS = {"resourcespans", "resourcelogs", "attributes"}
_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"

# Slack and Discord write a mention, a channel or a link between angle brackets.
_MARKUP = re.compile(r"<(@[!&]?|[#!]|(?=https?:|mailto:|tel:))([^<>|\s]+)(?:\|([^<>]*))?>")
_SLACK_SPEECH = (None, "thread_broadcast", "file_share", "me_message", "bot_message")
_SLACK_NAMES = ("real_name", "display_name", "first_name", "name")
_DISCORD_SPEECH = ("Default", "Reply", "0", "19")
_META_NOTICES = ("Call", "Subscribe", "Unsubscribe", "placeholder")
_MESSENGER_KEYS = {"sendername", "timestamp"}


class _Post(NamedTuple):
    text: str | None
    """None for a notice."""
    people: list[tuple[Any, list[Any]]]
    """The id and names of its sender, and then of anyone else whom it names."""
    key: Any = None
    answers: Any = None
    order: str = ""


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
            if any(map(_post_reader, turns)):
                # Meta lists those who never wrote too.
                for each in items_of(fields_of(chat).get("participants")):
                    _introduce(export, None, [_mended(fields_of(each).get("name", each))])
                _add_posts(export, turns, conversation, where)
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
        if _is_message(value) or _post_reader(value):
            loose.append(value)
        elif any(_is_message(item) or _post_reader(item) for item in items):
            yield value, f"{path}, line {line}"
        else:
            # Telegram's export of a whole account lists its chats.
            chats = items_of(fields_of(fields_of(value).get("chats")).get("list")) or items
            for number, chat in enumerate(chats, 1):
                fields = fields_of(chat)
                keys = set() if fields.keys() & _TURN_LISTS else fields.keys()
                if keys & _TRACE_KEYS:
                    traces.append(chat)
                elif "id" in keys and keys & {"profile", "real_name"}:  # Slack's users
                    names = _values(fields_of(fields.get("profile")) | fields, *_SLACK_NAMES)
                    _introduce(export, fields["id"], names)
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


def _telegram(message: dict[str, Any]) -> _Post:
    parts = message.get("text", "")
    parts = parts if isinstance(parts, list) else [parts]
    entities = [fields_of(part) for part in parts]
    text = "".join(str(e.get("text", "") if e else p) for p, e in zip(parts, entities, strict=True))
    people = [
        (message.get("from_id") or message.get("actor_id"), _values(message, "from", "actor")),
        *((e.get("user_id"), [e.get("text")]) for e in entities if e.get("type") == "mention_name"),
        *((None, [name]) for name in items_of(message.get("members"))),
    ]
    spoken = None if message.get("type") == "service" else text
    return _Post(spoken, people, message.get("id"), message.get("reply_to_message_id"))


def _slack(message: dict[str, Any]) -> _Post:
    names = _values(fields_of(message.get("user_profile")), *_SLACK_NAMES)
    names += _values(message, "username", "user_name")
    text = str(message.get("text", "")) if message.get("subtype") in _SLACK_SPEECH else None
    # A reply answers whatever came last in its thread.
    thread = message.get("thread_ts", message.get("ts"))
    sender = message.get("user", message.get("bot_id"))
    return _Post(text, [(sender, names)], thread, message.get("thread_ts"), str(message.get("ts")))


def _discord(message: dict[str, Any]) -> _Post:
    users = map(fields_of, [message.get("author"), *items_of(message.get("mentions"))])
    people = [
        (u.get("id"), _values(u, "nickname", "global_name", "name", "username")) for u in users
    ]
    text = str(message.get("content", message.get("contents", "")))
    reference = fields_of(message.get("reference", message.get("message_reference")))
    return _Post(
        text if message.get("type", "Default") in _DISCORD_SPEECH else None,
        people,
        message.get("id"),
        reference.get("messageid", reference.get("message_id")),
        # The API lists the newest first, and ids grow with time.
        str(message.get("id", "")).zfill(24) if str(message.get("id")).isdigit() else "",
    )


def _meta(message: dict[str, Any]) -> _Post:
    """Of the account's download, or of Messenger's own for encrypted chats."""
    text = _mended(message.get("content", message.get("text", "")))
    sender = _mended(message.get("sender_name", message.get("sendername")))
    is_notice = "call_duration" in message or message.get("type") in _META_NOTICES
    time = str(message.get("timestamp_ms", message.get("timestamp")))  # The newest is first.
    return _Post(None if is_notice else text, [(None, [sender])], order=time.zfill(24))


def _mended(text: object) -> str:
    """Meta escapes each byte of UTF-8 as if it were a character."""
    with suppress(UnicodeError):
        return str(text).encode("latin-1").decode()
    return str(text)


def _post_reader(message: object) -> Callable[[dict[str, Any]], _Post] | None:
    fields = fields_of(message)
    if "role" in fields:
        return None
    if fields.keys() & {"date", "date_unixtime"} and fields.get("type") in ("message", "service"):
        return _telegram
    if "ts" in fields and ("text" in fields or fields.get("type") == "message"):
        return _slack
    if fields.keys() >= {"sender_name", "timestamp_ms"} or fields.keys() >= _MESSENGER_KEYS:
        return _meta
    author = fields_of(fields.get("author"))
    named = "role" not in author and ("name" in author or "username" in author)
    return (
        _discord
        if (named and "content" in fields) or isinstance(fields.get("contents"), str)
        else None
    )


def _add_posts(
    export: ChatExport, messages: Sequence[object], conversation: int, where: str
) -> None:
    posts = []
    for number, message in enumerate(messages, 1):
        if not (read := _post_reader(message)):
            raise InputError(f"{where}, message {number}: not laid out like the other messages.")
        posts.append(read(fields_of(message)))
    said: dict[str, str] = {}
    for post in sorted(posts, key=lambda post: post.order):
        for key, given in post.people:
            _introduce(export, key, given)
        if post.text is None:
            export.left_out[SYSTEM] += 1
            continue
        text = html.unescape(_MARKUP.sub(lambda found: _plain(export, found), post.text))
        key, names = post.people[0]
        speaker = str(key or next(iter(names), ""))
        answered = said.get(str(post.answers), "") if post.answers else ""
        export.add(text, speaker, conversation=conversation, answers=answered)
        said[str(post.key)] = text


def _introduce(export: ChatExport, key: Any, given: Sequence[Any]) -> None:
    """All of someone's names make one person, who gets one stand-in."""
    names = [tidy(name) for name in given if isinstance(name, str)]
    person = " ".join(dict.fromkeys(filter(None, names)))
    if person:
        export.people.add(person)
    if isinstance(key, str) and (person or key not in export.ids):
        export.ids[key] = person or key


def _plain(export: ChatExport, markup: re.Match[str]) -> str:
    sign, target, label = markup.groups()
    if sign.startswith("@"):
        _introduce(export, target, [] if target in export.ids else [label])
        return target if len(target) > 4 or not target.isdigit() else f"@user{target}"
    return f"#{label or 'channel'}" if sign == "#" else label or target.partition("^")[0]


def _values(fields: dict[str, Any], *keys: str) -> list[Any]:
    return [fields[key] for key in keys if key in fields]
