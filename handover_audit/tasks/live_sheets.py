"""The two arms that need a model: `focused` and `written`."""

from handover_audit.datasets_gen.rendering import sheet_of, sheet_text
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.threads import Fact
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import SheetWriter
from handover_audit.tasks.prompts import Prompt


def focused(prompt: Prompt, scenario: Scenario) -> Prompt:
    """The true sheet, cut down by the gate that teams get from `Sheet(focus=True)`."""
    probe = prompt.probe
    shown = sheet_of(scenario, prompt.content.facts, focus=True).render(probe.question)
    if probe.scoring == "unrelated":
        return prompt.showing(shown, not shown)
    needed = {Fact(probe.subject, probe.attribute): probe.answer} if probe.answer else {}
    lines = sheet_text(scenario, needed).splitlines()
    return prompt.showing(shown, set(lines) <= set(shown.splitlines()))


def new_writer(scenario: Scenario) -> SheetWriter:
    """It is told what a team would tell it: the attributes and the values they can take."""
    values = {
        attribute.name: {value.name: value.aliases for value in attribute.values}
        for attribute in scenario.attributes
    }
    return SheetWriter(sheet_of(scenario, {}), values, values=values)


def raw_messages(prompt: Prompt) -> list[str]:
    """What the user said before the question, filler included, a message or a line at a time."""
    *earlier, last = (turn["content"] for turn in prompt.messages if turn["role"] == "user")
    return earlier or last.removesuffix(prompt.probe.question).strip().splitlines()


def written(prompt: Prompt, sheet: Sheet) -> Prompt:
    probe = prompt.probe
    right = sheet.get(probe.subject, probe.attribute) == (probe.answer or None)
    return prompt.showing(sheet.render(), None if probe.scoring == "unrelated" else right)
