"""Separate a reply's visible answer from its thinking."""

import re
from typing import NamedTuple

_NAMES = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis"
_TO_MESSAGE = r"[^|]{0,80}(?:\|constrain\|>[^|]{0,20})?\|message\|>"
_MARKER = re.compile(
    "|".join(
        (
            rf"(?P<open><(?:\w{{1,12}}:)?(?:{_NAMES})(?:\s[^<>]{{0,4000}})?>|\[think\]|◁think▷"
            rf"|<\|(?:begin_of_thought|start_thinking)\|>"
            rf"|<\|channel\|>(?:analysis|commentary){_TO_MESSAGE})",
            rf"(?P<close></(?:\w{{1,12}}:)?(?:{_NAMES})\s?>|\[/think\]|◁/think▷"
            r"|<\|(?:end_of_thought|end_thinking)\|>)",
            # Servers that drop harmony's special tokens leave "analysis...assistantfinal".
            rf"(?P<final><\|channel\|>final{_TO_MESSAGE}|assistantfinal)",
            r"<\|start\|>assistant|<\|\w{1,24}\|>",
        )
    ),
    re.IGNORECASE,
)
_BARE_HARMONY = re.compile(r"analysis(?=[A-Z])")


class Visible(NamedTuple):
    text: str
    still_thinking: bool


def visible_part(reply: str) -> Visible:
    kept: list[str] = []
    depth = 1 if _BARE_HARMONY.match(reply) else 0
    position = 0
    for marker in _MARKER.finditer(reply):
        if not depth:
            kept.append(reply[position : marker.start()])
        position = marker.end()
        if marker["open"]:
            depth += 1
        elif marker["close"] and depth:
            depth -= 1
        elif marker["close"] or marker["final"]:
            # With no opening tag, the chat template opened the block: all so far was thinking.
            kept.clear()
            depth = 0
    if not depth:
        kept.append(reply[position:])
    return Visible(" ".join(part.strip() for part in kept if part.strip()), depth > 0)


def strip_thinking(reply: str) -> str:
    """The visible answer: `reply` without its thinking blocks, closed or not."""
    return visible_part(reply).text
