"""Reads a user's conversations, whatever the format."""

import io
import re
import zipfile
import zlib
from itertools import groupby
from posixpath import dirname

from handover_audit.errors import InputError
from handover_audit.inputs.chats.json_chats import is_json, read_json_chats
from handover_audit.inputs.chats.message import ChatExport
from handover_audit.inputs.chats.plain import is_whatsapp, read_plain, read_whatsapp
from handover_audit.inputs.text import decode, read_bytes

LARGEST_FILE = 10_000_000

_SLACK_DAY = r"\d{4}-\d\d-\d\d\.json"
# The files that hold the chats: Slack's, ChatGPT's or Claude's, and Meta's.
_EXPORTED = (_SLACK_DAY, r"conversations(?:-\d+)?\.json", r"message_\d+\.json")
_ALONE = (r".*\.txt", r".*\.jsonl?")


def read_export(path: str, encoding: str | None = None) -> str:
    """The text of a file, or of the chats in an app's archive, joined end to end."""
    data = read_bytes(path, LARGEST_FILE)
    if not data.startswith(b"PK\x03\x04"):
        return decode(data, path, encoding)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _archived_chats(archive, path, encoding)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError(f"{path}: the archive cannot be read. Unpack it first.") from None


def parse_export(text: str, path: str) -> ChatExport:
    if is_whatsapp(text):
        return read_whatsapp(text)
    return read_json_chats(text, path) if is_json(text) else read_plain(text, path)


def _archived_chats(archive: zipfile.ZipFile, path: str, encoding: str | None) -> str:
    def named(pattern: str) -> list[zipfile.ZipInfo]:
        whole = re.compile(rf"(?!__MACOSX)(?:.*/)?(?:{pattern})", re.I)
        found = (each for each in archive.infolist() if whole.fullmatch(each.filename))
        return sorted(found, key=lambda each: each.filename)

    def text(member: zipfile.ZipInfo) -> str:
        if member.compress_type > zipfile.ZIP_DEFLATED:
            raise NotImplementedError  # These are unpacked whole, however little is asked for.
        with archive.open(member) as file:
            return decode(file.read(member.file_size), f"{path}: {member.filename}", encoding)

    alone = [found for pattern in _ALONE if len(found := named(pattern)) == 1]
    chats = next(filter(None, [*map(named, _EXPORTED), *alone]), [])
    if not chats:
        raise InputError(
            f"{path}: expected an export in JSON, or exactly one .txt file. Unpack the archive, "
            "and name the chat's file."
        )
    is_slack = chats == named(_SLACK_DAY)
    members = named(r"users\.json") if is_slack else []
    if sum(each.file_size for each in members + chats) > LARGEST_FILE:
        raise InputError(f"{path}: the chats are larger than the limit of {LARGEST_FILE:,} bytes.")
    if not is_slack:
        return "\n".join(map(text, chats))
    channels = groupby(chats, lambda day: dirname(day.filename))
    days = (f'{{"days": [{",".join(map(text, its))}]}}' for _, its in channels)
    return "\n".join([*map(text, members), *days])
