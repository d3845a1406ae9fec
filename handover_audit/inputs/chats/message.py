"""What the readers of chat exports return."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from handover_audit.text.messages import role_of

Role = Literal["user", "assistant"]
SYSTEM = "system message"
TOOL = "tool call or result"
NO_TEXT = "media or no text"

# Joiners (U+200C, U+200D) stay, since Persian and emoji need them. Lone surrogates come from JSON.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|"  # terminal colours
    "[\x00-\x08\x0e-\x1b\x7f\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff]"
)


class ChatLine(NamedTuple):
    text: str
    speaker: str
    role: Role | None
    """None where people talk to each other, not to an assistant."""
    conversation: int
    answers: str = ""
    """The earlier message that it replies to, where the export says."""


@dataclass
class ChatExport:
    messages: list[ChatLine] = field(default_factory=list)
    people: set[str] = field(default_factory=set)
    """Names to replace wherever they occur."""
    ids: dict[str, str] = field(default_factory=dict)
    """User ids to replace, each with its owner's entry in `people`, or itself."""
    left_out: Counter[str] = field(default_factory=Counter)

    def add(
        self,
        text: str,
        speaker: str = "",
        role: Role | None = None,
        conversation: int = 0,
        answers: str = "",
    ) -> None:
        if text := tidy(text):
            self.messages.append(ChatLine(text, speaker, role, conversation, answers))
        else:
            self.left_out[NO_TEXT] += 1


def speaking_role(name: object) -> Role | None:
    role = role_of({"role": name})
    return "user" if role == "user" else "assistant" if role == "assistant" else None


def items_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def fields_of(item: object) -> dict[str, Any]:
    """A JSON object's filled fields under lower-case keys, and none for any other value."""
    if not isinstance(item, dict):
        return {}
    return {key.strip().lower(): value for key, value in item.items() if value is not None}


def tidy(text: str) -> str:
    """Remove what depends on how a file was saved: invisible marks, spacing and blank lines."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
