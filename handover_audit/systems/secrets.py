"""Find the keys in what a user typed, and strike them from all that is stored or shown."""

import base64
import json
import logging
import os
import re
import shlex
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from handover_audit.errors import InputError

HIDDEN = "[hidden]"
_KEY_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Providers echo a refused key with its middle starred out, which no known key equals.
_KEY_SHAPE = re.compile(r"\b(?:sk-|gsk_|xai-|AIza)[\w*-]{16,}")
_given: set[str] = set()


def remember(*secrets: str) -> None:
    _given.update(secrets)


def known_secrets(*more: str) -> list[str]:
    """Longest first. A short plain word, such as the placeholder `ollama`, would strike prose."""
    from_environment = (text for name, text in os.environ.items() if _KEY_VARIABLE.search(name))
    secrets = {text.strip() for text in (*_given, *more, *from_environment)}
    distinct = (s for s in secrets if len(s) >= (8 if s.isalpha() or s.isdigit() else 5))
    return sorted(distinct, key=len, reverse=True)


def redact(text: str, secrets: list[str] | None = None) -> str:
    for secret in known_secrets() if secrets is None else secrets:
        text = text.replace(secret, HIDDEN)
    return _KEY_SHAPE.sub(HIDDEN, text)


_SECRET_NAME = re.compile(
    r"(^|[_.-])(api_?key|key|token|secret|password|auth|authorization|credentials?|cookies?)$"
    r"|^(aws_secret.*|(default_|extra_)?(headers|query))$",
    re.IGNORECASE,
)
_NOT_SECRET = re.compile(r"(pad|eos|bos)_token|prompt_cache_key|api.version", re.IGNORECASE)
_PAIR = re.compile(r"(-[MG]=?)?([\w.-]+)=(.*)", re.DOTALL)
_USER = re.compile(r"(?<=://)[^/?#\s]*(?=@)")
_QUERY_VALUE = re.compile(r"([?&](?!api-version=)[^=&\s]+=)([^&#\s]+)")
# A name, and the rest of its line or else the block that is indented below it.
_NAMED_VALUE = re.compile(r"([\w.-]{1,80})[\"']? *[:=](?=( *(?:\r?\n[ \t]+.*)+|.*))")


@contextmanager
def refusals_without_keys(typed: str) -> Iterator[None]:
    """An InputError may quote what was `typed`, which need not parse. Its keys are struck out."""
    try:
        yield
    except InputError as error:
        named = [value for name, value in _NAMED_VALUE.findall(typed) if _is_secret(name)]
        values = " ".join([*named, *(user.rpartition(":")[2] for user in _USER.findall(typed))])
        # In parts too, since a parser quotes a key only as far as it has read it.
        keys = [*re.findall(r"[^\s\"',{}\[\]]+", values), *re.findall(r"[\w-]+", values)]
        error.args = (without_secrets(redact(str(error), known_secrets(*keys))),)
        raise error from None


def shown_command(arguments: list[str]) -> str:
    """The command line to store, given the arguments after the program's name."""
    return shlex.join(["handover-audit", *map(_shown_argument, arguments)])


def _shown_argument(argument: str) -> str:
    pair = _PAIR.fullmatch(argument)
    if pair and any(map(_is_secret, [pair[2], *re.findall(r"([\w-]+)[\"']?\s*:", pair[3])])):
        return f"{pair[1] or ''}{pair[2]}={HIDDEN}"
    return redact(without_secrets(argument))


def _is_secret(name: object) -> bool:
    return bool(_SECRET_NAME.search(str(name))) and not _NOT_SECRET.fullmatch(str(name))


def without_secrets(value: Any, secret: bool = False) -> Any:
    """Settings or a URL with the keys hidden. They are remembered, in case a server echoes them."""
    if isinstance(value, Mapping):
        return {
            name: without_secrets(
                each, (secret or _is_secret(name)) and not _NOT_SECRET.fullmatch(str(name))
            )
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [without_secrets(each, secret) for each in value]
    if secret and value is not None and not isinstance(value, bool):
        remember(str(value), str(value).rpartition(" ")[2])  # "Bearer KEY"
        return HIDDEN
    return _shown_url(value) if isinstance(value, str) and "://" in value else value


def _shown_url(url: str) -> str:
    for user in _USER.findall(url):
        password = user.partition(":")[2] or user
        basic = base64.b64encode(unquote(user if ":" in user else f"{user}:").encode())
        remember(password, unquote(password), basic.decode())
    for _, text in _QUERY_VALUE.findall(url):
        remember(text, unquote(text))
    return redact(_QUERY_VALUE.sub(rf"\1{HIDDEN}", _USER.sub(HIDDEN, url)))


@contextmanager
def clean_logs(folder: Path) -> Iterator[Path]:
    """Where Inspect should write. Its logs hold errors and headers as they came, so when a key
    is about they stay in a private folder, and reach `folder` only once it is struck out."""
    if not (secrets := known_secrets()):
        yield folder
        return

    def strike(record: logging.LogRecord) -> bool:
        vars(record).update(struck(vars(record), secrets))
        return True

    # This logger's errors go to Inspect's trace file.
    logger = logging.getLogger("inspect_ai.model._model")
    logger.addFilter(strike)
    with TemporaryDirectory(prefix="handover-logs-") as private:
        try:
            yield Path(private)
        finally:
            logger.removeFilter(strike)
            for log in Path(private).glob("*.eval"):
                folder.mkdir(exist_ok=True)
                shutil.move(_rewritten(log, secrets), folder / log.name)


def _rewritten(log: Path, secrets: list[str]) -> Path:
    clean = log.with_suffix(".clean")
    with zipfile.ZipFile(log) as source, zipfile.ZipFile(clean, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in dict.fromkeys(source.namelist()):
            copy.writestr(name, json.dumps(struck(json.loads(source.read(name)), secrets)))
    return clean


def struck(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        if "traceback_ansi" in value:  # Colours and line breaks split a key, hiding it from us.
            value = value | {"traceback_ansi": value.get("traceback") or ""}
        return {name: struck(each, secrets) for name, each in value.items()}
    if isinstance(value, list):
        return [struck(each, secrets) for each in value]
    return redact(value, secrets) if isinstance(value, str) else value
