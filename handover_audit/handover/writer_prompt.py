"""The writer's prompt. It is the same for every message, so a prefix cache can hold it."""

from collections.abc import Mapping, Sequence

from handover_audit.handover.sheet import Sheet

REMOVED = "REMOVED"
NO_CHANGE = "NONE"

_INSTRUCTIONS = f"""\
You keep a record of facts. Read one message and write what it changes.
Write one line for each fact that it gives: name | attribute | current value
If a fact is withdrawn, write: name | attribute | {REMOVED}
If the message gives no such fact, write: {NO_CHANGE}
Write nothing else. The attributes are: """
_PLACEHOLDERS = ("amber", "cedar")


def prefix(
    sheet: Sheet, values: Mapping[str, Sequence[str]], speaker: str | None
) -> list[tuple[str, str]]:
    """The instructions and worked examples as (role, text), for attributes and their values."""
    attributes = list(values)

    def example(turn: int) -> tuple[str, str, str]:
        attribute = attributes[turn % len(attributes)]
        known = values[attribute] or _PLACEHOLDERS
        return attribute, known[turn % len(known)], known[(turn + 1) % len(known)]

    stated, value, _ = example(0)
    changed, old, new = example(1)
    withdrawn, _, _ = example(2)
    corrected, wrong, right = example(3)
    examples = [
        (sheet.line("Odile", stated, value), f"Odile | {stated} | {value}"),
        ("It was windy on the walk home.", NO_CHANGE),
        (f"Wendell's {changed} was {old}, but now it is {new}.", f"Wendell | {changed} | {new}"),
        (f"Forget what I said about Bram's {withdrawn}.", f"Bram | {withdrawn} | {REMOVED}"),
        (f"Can you tell me Odile's {stated}?", NO_CHANGE),
        (f"Put {right} for Isolde's {corrected}, not {wrong}.", f"Isolde | {corrected} | {right}"),
    ]
    if speaker is not None:
        examples.append((f"My {stated} is {value}.", f"{speaker} | {stated} | {value}"))
    turns = [("system", _INSTRUCTIONS + ", ".join(attributes))]
    for message, reply in examples:
        turns += [("user", message), ("assistant", reply)]
    return turns
