"""Separate a reply's visible answer from its thinking."""

import re
from typing import NamedTuple

_NAMES = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis"
_TO_MESSAGE = r"[^|]{0,80}(?:\|constrain\|>[^|]{0,20})?\|message\|>"
_MARKER = re.compile(
    "|".join(
        (
            rf"(?P<open><(?:\w{{1,12}}:)?(?:{_NAMES})(?:\s[^<>]{{0,4000}})?>|\[think\]|◁think▷"
            rf"|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel>(?:thought)?"
            rf"|<\|channel\|>(?:analysis|commentary){_TO_MESSAGE})",
            rf"(?P<close></(?:\w{{1,12}}:)?(?:{_NAMES})\s?>|\[/think\]|◁/think▷"
            r"|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>)",
            # Servers that drop harmony's special tokens leave "analysis...assistantfinal".
            rf"(?P<final><\|channel\|>final{_TO_MESSAGE}|assistantfinal)",
            r"<\|start\|>assistant|<\|\w{1,24}\|>|<turn\|>",
        )
    ),
    re.IGNORECASE,
)
_HARMONY_TOKENS = ("<|channel|>", "<|constrain|>", "<|message|>")
# What is left of an opening marker where a server drops special tokens. Gemma 4's closing one
# leaves nothing, so its answer can be told from its thinking only if it is a single word.
_BARE_OPENING = re.compile(r"analysis(?=[A-Z])|thought\n\s*\S")
_EMPTY_THOUGHT = re.compile(r"\Athought\n(?=\s*[\w-]+\W*\Z)")
_PROMPT_TAIL = 200


class Visible(NamedTuple):
    text: str
    still_thinking: bool


def visible_part(reply: str) -> Visible:
    kept: list[str] = []
    reply = _EMPTY_THOUGHT.sub("", reply)
    depth = 1 if _BARE_OPENING.match(reply) else 0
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
    return Visible(_joined(kept), depth > 0)


def strip_thinking(reply: str) -> str:
    """The visible answer: `reply` without its thinking blocks, closed or not."""
    return visible_part(reply).text


def ends_in_thinking(prompt: str) -> bool:
    """Whether a rendered prompt ends by opening a thinking block, so the reply starts inside it.

    A marker further back does not count: a user or a system prompt may well quote one.
    """
    tail = prompt.rstrip()[-_PROMPT_TAIL:]
    return any(marker["open"] and marker.end() == len(tail) for marker in _MARKER.finditer(tail))


def closes_thinking(reply: str) -> bool:
    return any(marker["close"] for marker in _MARKER.finditer(reply))


def began_in_thinking(reply: str) -> bool:
    """Whether it closes a block that it never opened, which the chat template then did."""
    first = next((m for m in _MARKER.finditer(reply) if m["open"] or m["close"]), None)
    return bool(first and first["close"])


def reopened(reply: str) -> str:
    """A reply that started inside thinking, with an opening marker if it never got out."""
    first = _MARKER.match(reply.lstrip())
    if first and first["open"]:
        return reply
    return marked if visible_part(marked := f"<think>{reply}").still_thinking else reply


def holds_marker(text: str) -> bool:
    """Whether a token or a chat template has something that opens or closes thinking."""
    whole = any(marker["open"] or marker["close"] for marker in _MARKER.finditer(text))
    return whole or any(token in text for token in _HARMONY_TOKENS)


def _joined(parts: list[str]) -> str:
    """Lines on either side of a block stay separate lines."""
    pieces, gap = [], ""
    for part in parts:
        before, words, after = part.partition(part.strip()) if part.strip() else (part, "", "")
        gap += before
        if words:
            pieces += ["\n" if "\n" in gap else " ", words]
            gap = after
    return "".join(pieces[1:])
