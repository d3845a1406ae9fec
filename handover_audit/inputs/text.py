"""Read a user's file as text or as JSON, or say why it cannot be read."""

import codecs
import json
import logging
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from handover_audit.errors import InputError

logger = logging.getLogger(__name__)
_VISIBLE = re.compile(r"[^\s\ufeff]")  # Files joined end to end keep their byte-order marks.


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
    other = check_encoding(encoding) if encoding else "windows-1252"
    # Detectors that guess, such as charset-normalizer, take some valid UTF-8 for Windows-1252.
    # Zero bytes are valid UTF-8 too, but mean UTF-16.
    read = UnicodeDammit(
        data, user_encodings=["utf-8", other], exclude_encodings=["utf-8"] if 0 in data else []
    )
    text, used = read.unicode_markup or "", read.original_encoding
    guessed = used not in ("utf-8", other, read.detector.sniffed_encoding)
    if text and (guessed or read.contains_replacement_characters or "\0" in text):
        raise InputError(
            f"{path}: this is binary data, or text that is neither UTF-8 nor {other}. Save it as "
            "UTF-8, or name its encoding with --encoding."
        )
    if used == other != "utf-8":
        say_once(f"{path} is not UTF-8, and was read as {used}. If that is wrong, give --encoding.")
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"There is no encoding '{name}'. Try one such as cp1251.") from None


def json_values(text: str, path: str, **options: Any) -> Iterator[tuple[int, Any]]:
    """Each top-level value with the line that it starts on, whether or not it has one line."""
    decoder = json.JSONDecoder(strict=False, **options)  # A tab typed in a string is only a tab.
    line, start, end = 1, 0, 0
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", start, found.start())
        start, where = found.start(), f"{path}, line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise InputError(f"{where}: not valid JSON ({cause}).") from None
        except RecursionError:
            raise InputError(f"{where}: the JSON is nested too deeply.") from None
        except ValueError:
            raise InputError(f"{where}: a number has too many digits.") from None
        yield line, value


@cache
def say_once(text: str) -> None:
    """Each task of a run reads the same file."""
    logger.warning(text)
