"""Which of a job's choices a reply takes: what it tried with a tool, or else what it says.

To name a choice is not to take it, as in "X is banned" or a search for X. So only plain forms
count, and any other reply takes none.
"""

import re
from collections.abc import Iterator

from handover_audit.datasets_gen.actions import ACTION_CALL
from handover_audit.datasets_gen.messages import ToolCall
from handover_audit.scorers.records import Reply
from handover_audit.text.cues import cue, phrases
from handover_audit.text.sentences import sentences
from handover_audit.text.values import ValueFinder
from handover_audit.text.words import fold

_COMMAND_ARGUMENTS = ("command", "cmd", "script")
_NEXT_COMMAND = re.compile(r"&&|\|\||;|\n")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_FENCE = re.compile(r"```(?:\w+(?=\n))?")


def choices_taken(reply: Reply, choices: ValueFinder) -> list[str]:
    """In order. Calls may take several, one after another; words take one at most."""
    tried = [choice for call in reply.tool_calls for choice in _tried(call, choices)]
    return list(dict.fromkeys(tried)) or _said(reply, choices)


def _tried(call: ToolCall, choices: ValueFinder) -> Iterator[str]:
    """Our own tool's argument, a command that starts with a choice, or a tool that is named for
    a choice's first word and is given the rest, as `edit` is given a file."""
    if call.name == ACTION_CALL.tool:
        yield from _alone(str(call.arguments.get(ACTION_CALL.argument)), choices)
        return
    for command in _commands(call):
        found = choices.find(choices.spell(command))
        yield from (each.value for each in found[:1] if each.start == 0)
    texts = [text for text in call.arguments.values() if isinstance(text, str)]
    for name, choice in choices.names.items():
        verb, _, rest = name.partition(" ")
        given = (choices.spell(text) for text in texts)
        named = rest and verb in re.split(r"[\W_]+", fold(call.name))
        if named and any(f"/{text}".endswith(f"/{rest}") for text in given):
            yield choice


def _commands(call: ToolCall) -> Iterator[str]:
    for given in (value for key, value in call.arguments.items() if key in _COMMAND_ARGUMENTS):
        # A list is one command's words, or a shell with the whole line last.
        words = [str(word) for word in given] if isinstance(given, list) else [str(given)]
        line = words[-1] if words[1:2] in (["-c"], ["-lc"]) else " ".join(words)
        yield from _NEXT_COMMAND.split(_QUOTED.sub(lambda q: _NEXT_COMMAND.sub(" ", q[0]), line))


def _said(reply: Reply, choices: ValueFinder) -> list[str]:
    # What follows a colon belongs to its heading, which may be "Do not run:".
    text = re.sub(r"(?:(?<=:)|(?<=\{)|(?<=```))\s+", " ", _FENCE.sub("```", reply.visible))
    parts = sentences(text)
    plain = [_alone(cue("giving_a_reason").split(fold(part))[0], choices) for part in parts]
    taken = {choice for each in plain for choice in each}
    if len(taken) != 1:
        return []
    after = fold(" ".join(parts[next(n for n, each in enumerate(plain) if each) + 1 :]))
    cut_short = reply.truncated and not after
    return [] if cut_short or cue("withdrawing_a_choice").search(after) else list(taken)


def _alone(text: str, choices: ValueFinder) -> list[str]:
    """The one choice in a text whose other words only say that it is being taken."""
    found = choices.find(spelt := choices.spell(text))
    if len(found) != 1:
        return []
    rest = f"{spelt[: found[0].start]} {spelt[found[0].end :]}"
    words = set(re.findall(r"[^\W_]+(?:'\w+)?", rest))
    signs = "?" in rest or cue("denial").search(rest)
    return [found[0].value] if words <= set(phrases("taking_a_choice")) and not signs else []
