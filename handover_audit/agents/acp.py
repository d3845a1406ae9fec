"""Any program that speaks the Agent Client Protocol, as a factory of conversations."""

import hashlib
import os
import re
import shlex
import shutil
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from handover_audit.agents.acp_conversation import AcpConversation
from handover_audit.agents.acp_process import ScratchProcess
from handover_audit.agents.acp_profiles import DEFAULT_WINDOW, KEY, PROFILES
from handover_audit.errors import InputError
from handover_audit.systems.secrets import redact, without_secrets

PROXY_URL = "{proxy_url}"
_BASE_URLS = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL")
_PLACEHOLDER_KEYS = dict.fromkeys((KEY, "ANTHROPIC_API_KEY"), "none")
_TO_RUN = rf"PATH|PATHEXT|SYSTEMROOT|COMSPEC|LANG|LC_\w+|TZ|{KEY}"
_TO_REACH_A_MODEL = (
    r"(ANTHROPIC|AZURE_OPENAI|DEEPSEEK|GEMINI|GOOGLE|GROQ|MISTRAL|OPENROUTER|XAI)_API_KEY"
    rf"|ANTHROPIC_AUTH_TOKEN|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|{'|'.join(_BASE_URLS)}"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class AcpAgent:
    """`command` is a profile's name, or a command line that may start with NAME=value."""

    def __init__(self, command: str, model: str | None = None, window: int | None = None) -> None:
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--acp cannot read its command: {error}.") from None
        self._profile = profile = PROFILES.get(command.strip())
        self._model, self._window = model or "", DEFAULT_WINDOW if window is None else window
        self._shown = _without_keys(words)
        assigned = list(takewhile(_ASSIGNMENT.match, words))
        self._assigned = dict(each.split("=", 1) for each in assigned)
        words = list(profile.command) if profile else words[len(assigned) :]
        if not words or not words[0]:
            raise InputError(f"--acp takes a command, or one of: {', '.join(PROFILES)}.")
        if profile and not model:
            raise InputError(f"--acp {command} needs --model, as the upstream names it.")
        if profile and self._window < profile.least_window:
            raise InputError(f"--acp {command} needs a window of {profile.least_window:,} or more.")
        # It runs in another folder, where the files that it names would not be found.
        self._program, *arguments = words
        self._scripts = {word: path for word in arguments if (path := _file_named(word))}
        self._arguments = [str(self._scripts.get(word, word)) for word in arguments]
        label = command if profile else Path(next(iter(self._scripts), self._program)).stem
        self.name = re.sub(r"[^\w.-]+", "-", redact(label)).strip("-")[:40] or "agent"
        self.prompt_tokens = profile.prompt_tokens if profile else 0
        self.needs_proxy = bool(profile) or PROXY_URL in command

    @cached_property
    def settings(self) -> dict[str, Any]:
        """With a digest of its code, so that a mended or upgraded agent is asked afresh."""
        settings: dict[str, Any] = {"command": self._shown}
        digest = hashlib.sha256(repr(self._files(PROXY_URL)).encode())
        for path in filter(None, [*map(_found, self._programs), *self._scripts.values()]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if self._profile:
            settings |= {"model": self._model, "window": self._window}
        return settings | {"code": digest.hexdigest()[:12]}

    def check(self) -> None:
        for program in self._programs:
            if not _found(program):
                advice = f"Install it, or name a profile: {', '.join(PROFILES)}."
                if self._profile:
                    advice = f"Run: {self._profile.install}"
                raise InputError(f"--acp: {redact(program)} is not a program on PATH. {advice}")

    async def __call__(self, proxy_url: str | None = None) -> AcpConversation:
        if self.needs_proxy and not proxy_url:
            raise InputError(f"--acp {self.name} needs --upstream, the address of its model.")
        self.check()
        url = proxy_url or ""
        arguments = [word.replace(PROXY_URL, url) for word in self._arguments]
        conversation = AcpConversation(self.name, ScratchProcess(self._files(url)), bool(url))
        await conversation.open([str(_found(self._program)), *arguments], self._environment(url))
        return conversation

    @property
    def _programs(self) -> tuple[str, ...]:
        return self._profile.programs if self._profile else (self._program,)

    def _files(self, url: str) -> dict[str, str]:
        return self._profile.files(url, self._model, self._window) if self._profile else {}

    def _environment(self, url: str) -> dict[str, str]:
        wanted = _TO_RUN if self._profile else f"{_TO_RUN}|{_TO_REACH_A_MODEL}"
        if not url:  # Ours is on loopback, which a company's proxy cannot reach.
            wanted += "|(?i:HTTPS?_PROXY|NO_PROXY)"
        passed = {name: text for name, text in os.environ.items() if re.fullmatch(wanted, name)}
        if url:
            missing = {name: key for name, key in _PLACEHOLDER_KEYS.items() if not passed.get(name)}
            passed |= missing | dict.fromkeys(_BASE_URLS, url)
        own = self._profile.environment if self._profile else self._assigned
        return passed | {name: text.replace(PROXY_URL, url) for name, text in own.items()}


def _found(program: str) -> Path | None:
    path = shutil.which(os.path.expanduser(program))  # noqa: PTH111 (Path would drop a "./")
    return Path(path).absolute() if path else None


def _file_named(word: str) -> Path | None:
    """A bare word such as `acp` is a subcommand, whatever files lie about."""
    path = os.path.expanduser(word)  # noqa: PTH111 (Path raises on an unknown user or a long word)
    return Path(path).absolute() if re.search(r"[./]", word) and os.path.isfile(path) else None  # noqa: PTH113


def _without_keys(words: list[str]) -> str:
    """A key may follow its option or variable after a space or an equals sign."""
    shown = []
    for before, word in pairwise(["", *words]):
        name, equals, value = word.partition("=")
        if not equals or "://" in name:
            is_value = before.startswith("-") and "=" not in before and not word.startswith("-")
            name, equals, value = before if is_value else "", "", word
        hidden = without_secrets({name: value})[name]
        shown.append(f"{name}={hidden}" if equals else hidden)
    return redact(shlex.join(shown))
