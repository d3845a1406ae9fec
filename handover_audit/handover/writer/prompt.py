"""The writer's prompt: a fixed part that a prefix cache can hold, and then a short changing one."""

from collections.abc import Mapping, Sequence

from handover_audit.handover.framing import one_line
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer.context import Said, Tracked, WriterContext
from handover_audit.handover.writer.reply import ADD, REMOVE, SET, Claim, written

_TASK = """\
You keep a record of facts. Read the latest message and write each fact that it gives or changes.
Notes may come before it. Use them only to see who and what it means. Never copy a fact from them.
What a person wants or agrees to is a fact. What is only offered is not.
Use the message's own words for a value or a date, or the listed value that means the same.
Write a name as it is on record. With each fact, quote the few words of the message that show it.
"""
_LINES = """\
Write one line for each fact: name | attribute | current value | "quote"
One more value beside the old ones: name | attribute | ADD value | "quote"
A fact or a value is withdrawn: name | attribute | REMOVED value | "quote"
It changed, but you cannot tell to what: name | attribute | UNSURE | "quote"
If the message gives no such fact, write: NONE
"""
_JSON = """\
Answer in JSON. The action is "set" for a current value, "add" for one more beside the old ones, \
"remove" for a withdrawn fact or value, and "unsure" if it changed but you cannot tell to what.
"""
_GO_ON = "And the message?"
_PLACEHOLDERS = ("amber", "cedar", "maple", "slate")
_LABELS = {"user": "User", "assistant": "Assistant", "tool": "Tool result"}
_MOST_FACTS_SHOWN = _MOST_VALUES_SHOWN = 12
_TURNS_SHOWN = _SAMPLE_VALUES = 4
_MOST_CHARACTERS = {"user": 400, "assistant": 600, "tool": 1200}


def prefix(
    sheet: Sheet, tracked: Mapping[str, Tracked], speaker: str | None, structured: bool
) -> list[Said]:
    """The instructions and worked examples."""
    # Only the sheet's wording is wanted here: a doubt must not change the fixed part.
    sheet = sheet.snapshot()
    for key in sheet.doubted:
        sheet.remove(*key)
    attributes = "\n".join(map(_described, tracked.values()))
    who = "" if speaker is None else f'The name of the user, who says "I", is: {speaker}\n'
    form = _JSON if structured else _LINES
    turns = [
        Said("system", f"{_TASK}{form}{who}Write nothing else. The attributes are:\n{attributes}")
    ]
    for facts, earlier, message, claims in _examples(sheet, list(tracked.values()), speaker):
        turns += _turns(facts, earlier, tracked, Said("user", message))
        turns.append(Said("assistant", written(claims, structured)))
    return turns


def question(context: WriterContext) -> list[Said]:
    """The facts concerned and the turns before, and then the message by itself."""
    text, sheet, tracked = context.message.text, context.sheet, context.tracked
    earlier = list(context.earlier[-_TURNS_SHOWN:])
    if context.antecedent and context.antecedent not in earlier and not context.named(text):
        earlier.insert(0, context.antecedent)
    likely = {name for name, its in tracked.items() if its.is_named_in(text) or its.listed_in(text)}
    keys = sorted(context.concerned, key=lambda key: key[1] not in likely)[:_MOST_FACTS_SHOWN]
    facts = [sheet.line(*key, sheet.facts[key]) for key in keys]
    return _turns(facts, earlier, tracked, context.message)


def _turns(
    facts: Sequence[str], earlier: Sequence[Said], tracked: Mapping[str, Tracked], message: Said
) -> list[Said]:
    notes = [f"On record: {' '.join(facts)}"] if facts else []
    notes += [f"{_LABELS[t.role]}: {_short(t.text, _MOST_CHARACTERS[t.role])}" for t in earlier]
    listed = [f"{name}: {v}" for name, its in tracked.items() for v in its.listed_in(message.text)]
    if listed:
        notes.append(f"Next message names {'; '.join(listed)}")
    label = "" if message.role == "user" else f"{_LABELS.get(message.role, message.role)}: "
    opening = [Said("user", "\n".join(notes)), Said("assistant", _GO_ON)] if notes else []
    return [*opening, Said("user", label + message.text)]


def _short(text: str, most: int) -> str:
    """A turn's question or conclusion is at its end, so the middle goes."""
    text = " ".join(one_line(text).split())
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def _described(attribute: Tracked) -> str:
    values = attribute.listed
    too_many = len(values) > _MOST_VALUES_SHOWN
    shown = ", ".join([*values[:_SAMPLE_VALUES], "..."] if too_many else values)
    several = " (can have several)" if attribute.several else ""
    return f"- {attribute.name}{several}" + (f": {shown}" if values else "")


def _examples(
    sheet: Sheet, attributes: Sequence[Tracked], speaker: str | None
) -> list[tuple[list[str], list[Said], str, list[Claim]]]:
    def pick(turn: int) -> tuple[str, str, str]:
        attribute = attributes[turn % len(attributes)]
        known = attribute.listed or _PLACEHOLDERS
        first = turn // len(attributes)
        return attribute.name, known[first % len(known)], known[(first + 1) % len(known)]

    def fact(name: str, attribute: str, value: str) -> list[str]:
        return [sheet.line(name, attribute, value)]

    (a, a1, a2), (b, b1, b2), (c, c1, c2), (d, d1, d2) = map(pick, range(4))
    me, mine = (speaker, "my") if speaker else ("Isolde", "Isolde's")
    offer = f"I can put {c2} for {mine.replace('my', 'your')} {c}. Shall I?"
    both = {a: a2} | {b: b2}
    opening = "Hello, I need" if speaker else "Isolde needs"
    return [
        ([], [], sheet.line("Odile", a, a1), [Claim("Odile", a, SET, a1, a1)]),
        ([], [], "It was windy on the walk home.", []),
        (
            fact("Wendell", b, b1),
            [Said("user", "I spoke to Wendell.")],
            f"His {b} was {b1}, but now it is {b2}.",
            [Claim("Wendell", b, SET, b2, f"now it is {b2}")],
        ),
        (fact("Wendell", b, b2), [], f"Is he allowed {b1}?", []),
        (fact("Bram", c, c1), [], f"Forget Bram's {c}.", [Claim("Bram", c, REMOVE, "", "Forget")]),
        (
            fact("Odile", a, a1),
            [],
            f"Odile's {a} is also {a2}.",
            [Claim("Odile", a, ADD, a2, f"also {a2}")],
        ),
        (
            [],
            [],
            f"{opening} {' and '.join(both.values())}. Who can help?",
            [Claim(me, name, SET, value, value) for name, value in both.items()],
        ),
        (
            fact(me, c, c1),
            [Said("assistant", offer)],
            "Yes, that one.",
            [Claim(me, c, SET, c2, "Yes, that one")],
        ),
        (
            fact(me, a, a1),
            [Said("assistant", f"I found one, and its {b} is {b1}. Anything else?")],
            "Can you send me the details?",
            [],
        ),
        (
            fact(me, d, d1),
            [Said("assistant", f"Sorry, {d1} is not possible.")],
            f"Could we try {d2}?",
            [Claim(me, d, SET, d2, f"try {d2}")],
        ),
    ]
