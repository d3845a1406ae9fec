"""Reads plain text: one message a line, or a transcript whose turns start with `Name:`."""

import re

from handover_audit.errors import InputError
from handover_audit.inputs.chats.message import ROLES, SYSTEM, Transcript, tidy

_LABEL = re.compile(r"([^\W\d_][^\s:]{0,30}(?: [^\s:]{1,30}){0,2}) ?(?::(?: |$)|\uff1a)")
_STAMPED = re.compile(r"\W?(?:\d{1,4}[./-]\d{1,2}[./-]\d|\d{1,2}:\d\d)")
_DOCUMENT = re.compile(r"<!doctype|<html|<\?xml|\{\\rtf|%PDF-", re.I)
_TABLES = (".csv", ".tsv")
_FORMATS = "Use plain text, a WhatsApp export, OpenAI-style JSONL or ShareGPT."


def read_plain(text: str, path: str) -> Transcript:
    numbered = [(number, tidy(line)) for number, line in enumerate(text.split("\n"), 1)]
    numbered = [(number, line) for number, line in numbered if line]
    _refuse_other_formats(numbered, path)
    lines = [line for _, line in numbered]
    labels = [_LABEL.match(line) for line in lines]
    speakers = _speakers([label[1].casefold() for label in labels if label], len(lines))
    transcript = Transcript()
    if not speakers:
        for index, line in enumerate(lines):
            transcript.add(line, speaker=str(index % 2))
        return transcript
    turns: list[tuple[str, list[str]]] = []
    for line, label in zip(lines, labels, strict=True):
        if label and label[1].casefold() in speakers:
            turns.append((label[1].casefold(), [line[label.end() :]]))
        elif turns:
            turns[-1][1].append(line)
    for speaker, said in turns:
        if speaker == "system":
            transcript.left_out[SYSTEM] += 1
        else:
            transcript.add("\n".join(said), speaker, ROLES.get(speaker))
    transcript.people = speakers - ROLES.keys() - {"system"}
    return transcript


def _speakers(labels: list[str], lines: int) -> set[str]:
    """The labels that are speakers: none, where colons are only part of the prose."""
    distinct = set(labels)
    if {ROLES.get(label) for label in distinct} >= {"user", "assistant"}:
        return distinct & {*ROLES, "system"}
    common_and_recurring = len(labels) * 4 >= lines and len(distinct) * 2 <= len(labels)
    return distinct if common_and_recurring else set()


def _refuse_other_formats(lines: list[tuple[int, str]], path: str) -> None:
    """Read as prose, another kind of export would keep its senders' names."""
    if path.lower().endswith(_TABLES) or (lines and _DOCUMENT.match(lines[0][1])):
        raise InputError(f"{path}: tables and formatted documents cannot be filler. {_FORMATS}")
    stamped = [number for number, line in lines if _STAMPED.match(line)]
    if len(stamped) * 3 > len(lines):
        raise InputError(
            f"{path}, line {stamped[0]}: lines start with times, but not as WhatsApp writes them, "
            f"so senders cannot be found and replaced. {_FORMATS}"
        )
