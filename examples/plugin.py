"""A team's own fix and its own measurement: handover-audit run --plugin examples/plugin.py"""

from handover_audit.datasets_gen.draft import Draft
from handover_audit.datasets_gen.measurements.base import Levels, Measurement
from handover_audit.datasets_gen.plugins import register_arm, register_measurement
from handover_audit.datasets_gen.threads import Question, Thread


def reminder(messages, facts):
    """Before the question, repeat the current facts of whoever it names."""
    *earlier, last = messages
    before, _, question = last["content"].rpartition("\n")
    lines = [
        f"{who}'s {what} is {value}." for (who, what), value in facts.items() if who in question
    ]
    text = "\n".join(filter(None, [before, *lines, question]))
    return [*earlier, {"role": "user", "content": text}]


register_arm("reminder", reminder)


@register_measurement
class Repetition(Measurement):
    name = "repetition"
    title = "Repetition"
    asks = "Does an old value win if it was said often enough?"
    load = "Times the old value was said"
    unit = "repeats"
    levels = Levels(quick=(1, 4), standard=(1, 4, 16), essay=(1, 4), long=(1, 16, 256))
    variants = {"plain": ""}

    def threads(self, design, index):
        for variant, level in design.conditions:
            draft = Draft(design, index)
            asked, *others = draft.facts(4)
            old, new = draft.chain(asked, updates=1)
            events = draft.interleave([[old] * level + [new], draft.states(others)])
            yield Thread(str(level), events, [Question(variant, level, 0, asked, draft.ask(asked))])
