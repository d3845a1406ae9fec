"""Reads a user's conversations, whatever the format."""

import io
import zipfile
import zlib

from handover_audit.errors import InputError
from handover_audit.inputs.chats.json_chats import is_json, read_json_chats
from handover_audit.inputs.chats.message import ChatExport
from handover_audit.inputs.chats.plain import read_plain
from handover_audit.inputs.chats.whatsapp import is_whatsapp, read_whatsapp
from handover_audit.inputs.text import decode, read_bytes

LARGEST_FILE = 10_000_000


def read_export(path: str, encoding: str | None = None) -> str:
    """The text of a file, or of the chat in an archive from WhatsApp, ChatGPT or Claude."""
    data = read_bytes(path, LARGEST_FILE)
    return decode(_unzip(data, path) if data.startswith(b"PK\x03\x04") else data, path, encoding)


def parse_export(text: str, path: str) -> ChatExport:
    if is_whatsapp(text):
        return read_whatsapp(text)
    return read_json_chats(text, path) if is_json(text) else read_plain(text, path)


def _unzip(data: bytes, path: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
            chats = [name for name in names if name.rpartition("/")[2] == "conversations.json"]
            chats = chats or [name for name in names if name.lower().endswith(".txt")]
            if len(chats) != 1:
                raise InputError(
                    f"{path}: expected an archive with exactly one .txt file or "
                    "conversations.json in it. Unpack it, and name the chat's file."
                )
            # Other methods are unpacked whole, however little is asked for.
            if archive.getinfo(chats[0]).compress_type > zipfile.ZIP_DEFLATED:
                raise NotImplementedError
            with archive.open(chats[0]) as file:
                chat = file.read(LARGEST_FILE + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise InputError(f"{path}: the archive cannot be read. Unpack it first.") from None
    if len(chat) > LARGEST_FILE:
        raise InputError(f"{path}: the chat is larger than the limit of {LARGEST_FILE:,} bytes.")
    return chat
