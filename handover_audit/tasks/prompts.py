"""Probe -> the prompt that is sent, for either framework."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from handover_audit.datasets_gen.probes import Content, Probe
from handover_audit.datasets_gen.rendering import Message, messages_tokens, with_insert
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.engine.hints import Hints, Passage

NEEDS_ENGINE = "cache policies need the `handover` engine as the backend"


@dataclass(frozen=True)
class Prompt:
    probe: Probe
    content: Content
    sheet_right: bool | None = None

    @property
    def messages(self) -> list[Message]:
        return self.content.messages

    def showing(self, sheet: str, right: bool | None) -> "Prompt":
        """This prompt with a sheet that was made at run time."""
        messages = with_insert(self.messages, self.probe.question, sheet)
        return Prompt(self.probe, self.content._replace(messages=messages, insert=sheet), right)

    def seen(self) -> dict[str, Any]:
        """The fields of the probe's record that the prompt decides."""
        insert = self.content.insert
        return {
            "estimated_tokens": messages_tokens(self.messages),
            "sheet_tokens": None if self.probe.arm == "none" else estimate_tokens(insert),
            "sheet_right": self.sheet_right,
        }

    def hints(self, rank: bool) -> Hints:
        probe = self.probe
        hints = Hints(question=probe.question)
        if rank:
            hints["choices"] = list(continuations(probe.choices))
        if probe.policy:
            hints["policy"], hints["keep"] = probe.policy, probe.level
        if probe.watch:
            hints["watch"] = self._first(probe.watch)
        if probe.hide:
            hints["hide"] = self._first(probe.hide)
        return hints

    def _first(self, text: str) -> Passage:
        # The sheet may repeat the statement; it is the thread's own that is meant.
        return Passage(text=text, later=sum(m["content"].count(text) for m in self.messages) - 1)


def past_window(probe: Probe, window: int | None) -> str | None:
    if window is None or probe.tokens <= window:
        return None
    return f"about {probe.tokens:,} tokens is past the model's stated window of {window:,}"


@lru_cache(maxsize=256)
def continuations(choices: tuple[str, ...]) -> tuple[str, ...]:
    """The candidates as they follow the answer's prefix.

    "insulin" is always likelier than "insulin glargine", so where one candidate starts another,
    all are closed with a full stop.
    """
    nested = any(b.startswith(a) for a, b in pairwise(sorted(choices)))
    return tuple(f" {choice}{'.' * nested}" for choice in choices)


def chosen(probe: Probe, continuation: str) -> str:
    stripped = [each.strip() for each in continuations(probe.choices)]
    return probe.choices[stripped.index(continuation.strip())]
