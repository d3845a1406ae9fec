"""Read a user's file as text, or say why it cannot be read."""

import codecs
import logging
import re
from functools import cache
from pathlib import Path

from bs4 import UnicodeDammit

from handover_audit.errors import InputError

logger = logging.getLogger(__name__)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_bytes(path: str | Path, limit_bytes: int) -> bytes:
    try:
        if Path(path).is_dir():
            raise InputError(f"{path}: this is a folder. Name a file in it.")
        with Path(path).open("rb") as file:
            data = file.read(limit_bytes + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if len(data) > limit_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {limit_bytes:,} bytes.")
    return data


def read_text(path: str | Path, limit_bytes: int, encoding: str | None = None) -> str:
    return decode(read_bytes(path, limit_bytes), path, encoding)


def decode(data: bytes, path: str | Path, encoding: str | None = None) -> str:
    """The text, with plain newlines. `encoding` is for a file that is not UTF-8."""
    encoding = encoding and check_encoding(encoding)
    # UTF-16 without a mark is valid UTF-8 too, but for its zero bytes.
    tried = [encoding] if encoding and b"\0" in data else ["utf-8", encoding or "windows-1252"]
    read = UnicodeDammit(data, user_encodings=tried)
    text = (read.unicode_markup or "").lstrip("\ufeff").removesuffix("\x1a")
    # A stray control character, as a pasted message can hold, is allowed.
    if "\0" in text or len(_CONTROL.findall(text[:4_000])) > 1 + len(text[:4_000]) // 100:
        raise InputError(
            f"{path}: this is binary data, not text. If it is text, save it as UTF-8 or name its "
            "encoding with --encoding."
        )
    if (used := read.original_encoding) not in (None, "utf-8"):
        _say(f"{path} is not UTF-8, and was read as {used}. If that is wrong, give --encoding.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"There is no encoding '{name}'. Try one such as cp1251.") from None


@cache
def _say(text: str) -> None:
    """Once, though each task of a run reads the file."""
    logger.warning(text)
