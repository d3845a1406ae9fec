"""Read a user's file as text, or say why it cannot be read."""

import codecs
import re
from pathlib import Path

from handover_audit.errors import InputError

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{3}"  # a word of Cyrillic, Greek, Hebrew or Arabic
    r"|[^\x00-\x7f]{4}"  # Chinese, Japanese or Korean
    r"|[ÂÃ][^\x00-\x7fÀ-ÿ]|â€"  # UTF-8 with a damaged byte elsewhere
    r"|[a-z][À-ÖØ-ÞŠŒŽŸ]"  # Mac Roman
    # Central European, or DOS
    r"|[A-Za-zÀ-ÿ][¡-¬¯±-³¶\xb8-¿\u201a„†‡\u02c6‰\u02dc\u203a][a-zà-ÿ]"
    r"|[ƒ\ufffd]"
)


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


def read_text(path: str | Path, limit_bytes: int) -> str:
    """The file's text, with every line ending in a plain newline."""
    return decode(read_bytes(path, limit_bytes), path)


def decode(data: bytes, path: str | Path) -> str:
    encoding = _wide_or_marked_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            before = data[: error.start].decode(encoding, errors="replace")
            raise _unreadable(path, before, f"this is not valid {encoding.upper()}") from None
        text = data.decode("cp1252", errors="replace")
        # Other code pages cannot be told apart in a short file, and a wrong guess renames values.
        if not _is_binary(text) and (odd := _NOT_WESTERN.search(text)):
            cause = "the encoding is not UTF-8, UTF-16 or Windows-1252"
            raise _unreadable(path, text[: odd.start()], cause) from None
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if _is_binary(text):
        raise _unreadable(path, _CONTROL.split(text, 1)[0], "this is binary data, not text")
    return _plain_newlines(text)


def _wide_or_marked_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte beside each space, digit and newline.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if len(data) % 2 == 0 and max(even, odd) > max(4 * min(even, odd), len(data) // 50):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(text: str) -> bool:
    """A stray control character, as a pasted message can hold, does not count."""
    return "\0" in text or len(_CONTROL.findall(text[:4_000])) > 1 + len(text[:4_000]) // 100


def _plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(path: str | Path, before: str, cause: str) -> InputError:
    line = _plain_newlines(before).count("\n") + 1
    return InputError(f"{path}, line {line}: {cause}. Save the file as UTF-8 text.")
