"""Reads the JSON exports of Telegram, Slack, Discord, Messenger and Instagram."""

import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import SYSTEM, ChatExport, fields_of, items_of, tidy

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


def _reader(message: object) -> Callable[[dict[str, Any]], _Post] | None:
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


def is_post(message: object) -> bool:
    return _reader(message) is not None


def is_slack_member(item: object) -> bool:
    """An entry of users.json."""
    fields = fields_of(item)
    return "id" in fields and "ts" not in fields and bool(fields.keys() & {"profile", "real_name"})


def add_slack_member(export: ChatExport, member: dict[str, Any]) -> None:
    names = _values(fields_of(member.get("profile")), *_SLACK_NAMES)
    _introduce(export, member["id"], names + _values(member, *_SLACK_NAMES))


def add_posts(
    export: ChatExport, messages: Sequence[object], conversation: int, where: str
) -> None:
    posts = []
    for number, message in enumerate(messages, 1):
        if not (read := _reader(message)):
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


def add_participants(export: ChatExport, chat: dict[str, Any]) -> None:
    """Meta lists those who never wrote too."""
    for each in items_of(chat.get("participants")):
        _introduce(export, None, [_mended(fields_of(each).get("name", each))])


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
