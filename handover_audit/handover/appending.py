"""What a new sheet has to say when the earlier ones stay in the conversation."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from handover_audit.handover.changes import Key
from handover_audit.handover.framing import Frame, rough_tokens
from handover_audit.handover.placing import split_sheets
from handover_audit.text.messages import passages_of

FAR_BACK = 1000
"""Tokens of conversation after which a line is said again."""
GONE = "{subject}'s {attribute} is no longer on record."
_WITHDRAWN = "No longer on record: "


def lines_sent(messages: Sequence[Any], frame: Frame) -> list[tuple[str, int]]:
    """Each line of each sheet, oldest first, with the tokens of conversation since."""
    sent: list[tuple[str, int]] = []
    since = 0
    for message in reversed(messages):
        bare, sheets = split_sheets(message, frame)
        sizes = [(passage.role, rough_tokens(passage.text)) for passage in passages_of(bare)]
        # A sheet stands after its message's tool results, and before the user's words.
        since += sum(size for role, size in sizes if role != "tool")
        sent += [(line, since) for line in reversed(frame.lines_in(sheets))]
        since += sum(size for role, size in sizes if role == "tool")
    return sent[::-1]


def news(
    sent: Iterable[tuple[str, int]],
    true_lines: Mapping[Key, str],
    wanted: Collection[Key],
    facts_worded_as: Callable[[str], Collection[Key]],
    far_back: int,
) -> tuple[set[Key], list[str]]:
    """The facts to show, and lines that withdraw those of unknown facts. Both empty if no news.

    `true_lines` has a line for every fact that the sheet ever held, be it only that it is gone.
    """
    stating: dict[str, list[Key]] = {}
    for key, line in true_lines.items():
        stating.setdefault(line, []).append(key)
    last: dict[Key, tuple[str, int]] = {}
    unknown: dict[str, None] = {}
    for line, since in sent:
        if line.startswith(_WITHDRAWN) and line not in stating:
            unknown.pop(withdrawn := line.removeprefix(_WITHDRAWN), None)
            last.update(dict.fromkeys(stating.get(withdrawn, ()), (line, since)))
        elif keys := stating.get(line) or facts_worded_as(line):
            last.update(dict.fromkeys(keys, (line, since)))
        else:
            unknown[line] = None
    wrong = {key for key, (line, _) in last.items() if line != true_lines[key]}
    if wrong or unknown or any(key not in last or last[key][1] > far_back for key in wanted):
        return wrong | set(wanted), [_WITHDRAWN + line for line in unknown]
    return set(), []
