"""Reads the JSON exports of Telegram, Slack and Discord, in which people talk to each other."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import SYSTEM, ChatExport, fields_of, tidy

# Slack and Discord write a mention, a channel or a link between angle brackets.
_MARKUP = re.compile(r"<(@[!&]?|[#!]|(?=https?:|mailto:|tel:))([^<>|\s]+)(?:\|([^<>]*))?>")
_SLACK_SPEECH = (None, "thread_broadcast", "file_share", "me_message", "bot_message")
_DISCORD_SPEECH = ("Default", "Reply", "0", "19")


class _Post(NamedTuple):
    text: str | None
    """None for a notice."""
    people: list[tuple[Any, list[Any]]]
    """The id and names of its sender, and then of anyone else whom it names."""
    key: Any
    answers: Any
    order: str = ""


def _telegram(message: dict[str, Any]) -> _Post:
    parts = message.get("text", "")
    parts = parts if isinstance(parts, list) else [parts]
    entities = [fields_of(part) for part in parts]
    text = "".join(
        str(fields_of(p).get("text", "")) if isinstance(p, dict) else str(p) for p in parts
    )
    people = [
        (message.get("from_id") or message.get("actor_id"), _values(message, "from", "actor")),
        *((e.get("user_id"), [e.get("text")]) for e in entities if e.get("type") == "mention_name"),
        *((None, [name]) for name in _list(message.get("members"))),
    ]
    spoken = None if message.get("type") == "service" else text
    return _Post(spoken, people, message.get("id"), message.get("reply_to_message_id"))


def _slack(message: dict[str, Any]) -> _Post:
    profile = fields_of(message.get("user_profile"))
    names = _values(profile, "real_name", "display_name", "first_name", "name")
    names += _values(message, "username", "user_name")
    text = str(message.get("text", "")) if message.get("subtype") in _SLACK_SPEECH else None
    # A reply answers whatever came last in its thread.
    thread = message.get("thread_ts", message.get("ts"))
    sender = message.get("user", message.get("bot_id"))
    return _Post(text, [(sender, names)], thread, message.get("thread_ts"), str(message.get("ts")))


def _discord(message: dict[str, Any]) -> _Post:
    users = map(fields_of, [message.get("author"), *_list(message.get("mentions"))])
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


def _reader(message: object) -> Callable[[dict[str, Any]], _Post] | None:
    fields = fields_of(message)
    if "role" in fields:
        return None
    if "date" in fields and fields.get("type") in ("message", "service"):
        return _telegram
    if "ts" in fields and ("text" in fields or fields.get("type") == "message"):
        return _slack
    author = fields_of(fields.get("author"))
    named = "role" not in author and ("name" in author or "username" in author)
    return _discord if (named and "content" in fields) or "contents" in fields else None


def is_post(message: object) -> bool:
    return _reader(message) is not None


def add_posts(
    export: ChatExport, messages: Sequence[object], conversation: int, where: str
) -> None:
    said: dict[str, str] = {}
    for post in sorted(_posts(messages, where), key=lambda post: post.order):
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


def _posts(messages: Sequence[object], where: str) -> Iterator[_Post]:
    for number, message in enumerate(messages, 1):
        if not (read := _reader(message)):
            raise InputError(f"{where}, message {number}: not laid out like the other messages.")
        yield read(fields_of(message))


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


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
