"""Keys are struck from any text that is stored or shown."""

import os
import re

HIDDEN = "[hidden]"
_KEY_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Providers echo a refused key with its middle starred out, which no known key equals.
_KEY_SHAPE = re.compile(r"\b(?:sk-|gsk_|xai-|AIza)[\w*-]{16,}")
_given: set[str] = set()


def remember(*secrets: str) -> None:
    _given.update(secrets)


def known_secrets() -> list[str]:
    """Longest first. A short plain word, such as the placeholder `ollama`, would strike prose."""
    from_environment = (text for name, text in os.environ.items() if _KEY_VARIABLE.search(name))
    secrets = {text.strip() for text in (*_given, *from_environment)}
    distinct = (s for s in secrets if len(s) >= (8 if s.isalpha() or s.isdigit() else 5))
    return sorted(distinct, key=len, reverse=True)


def redact(text: str, secrets: list[str] | None = None) -> str:
    for secret in known_secrets() if secrets is None else secrets:
        text = text.replace(secret, HIDDEN)
    return _KEY_SHAPE.sub(HIDDEN, text)
