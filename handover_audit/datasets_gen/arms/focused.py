from collections.abc import Sequence

from handover_audit.datasets_gen.arms.base import SHIPPING, Arm
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import sheet_of, sheet_text
from handover_audit.datasets_gen.threads import Fact
from handover_audit.handover.sheet import FOCUSED_TOKEN_LIMIT


class Focused(Arm):
    """The true sheet is a crowd of look-alikes, so `Sheet(focus=True)` points at a few lines."""

    name = "focused"
    label = "with a focused sheet"
    short = "focused"
    title = "The focused sheet"
    adds = "The true sheet, and then again the few lines that bear on the question."
    is_fix = perfect_record = at_run_time = True
    code = SHIPPING.format("focus=True")

    def tokens(self, one_line: int, whole_sheet: int) -> int:
        return min(whole_sheet, FOCUSED_TOKEN_LIMIT) + one_line

    def apply(self, prompt: Prompt, replies: Sequence[str]) -> Prompt:
        probe, scenario = prompt.probe, prompt.scenario
        sheet = sheet_of(scenario, prompt.content.facts, focus=True)
        shown = sheet.render(probe.question, earlier=prompt.earlier)
        if not probe.attribute:
            return prompt.showing(shown, None)
        fact = Fact(probe.subject, probe.attribute)
        value = prompt.content.facts[fact] if probe.scoring == "choice" else probe.answer
        needed = {fact: value} if value else {}
        lines = sheet_text(scenario, needed).splitlines()
        return prompt.showing(shown, set(lines) <= set(shown.splitlines()))
