from collections.abc import Generator, Iterator, Sequence
from typing import cast

from handover_audit.datasets_gen.arms.base import SheetSized
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import sheet_of
from handover_audit.handover.writer import RECENT_TURNS, SheetWriter

SHIPPING = """\
writer = handover_audit.handover.SheetWriter(handover_audit.Sheet({}), attributes)
# For each user message and tool result:
writer.update(message, call_your_model, earlier=earlier_messages)
# Before each request:
messages = writer.sheet.apply(messages)"""


class Written(SheetSized):
    """A sheet that the audited model keeps from the raw messages, mistakes and all."""

    name = "written"
    label = "with a model-written sheet"
    short = "written"
    title = "The model-written sheet"
    adds = "A sheet that the model keeps."
    is_fix = at_run_time = True
    code = SHIPPING.format("")
    focus = False

    def requests(self, prompt: Prompt) -> Generator[list[Message], str, None]:
        writer = self._writer(prompt)
        for message, earlier in _to_read(prompt):
            reply = yield cast(list[Message], writer.request(message, earlier=earlier))
            writer.accept(message, reply, earlier=earlier)

    def apply(self, prompt: Prompt, replies: Sequence[str]) -> Prompt:
        probe, writer = prompt.probe, self._writer(prompt)
        for (message, earlier), reply in zip(_to_read(prompt), replies, strict=True):
            writer.accept(message, reply, earlier=earlier)
        sheet, fact = writer.sheet, (probe.subject, probe.attribute)
        shown = sheet.render(probe.question, earlier=prompt.earlier)
        right = sheet.get(*fact) == (probe.answer or None) and not sheet.is_doubted(*fact)
        right = right and (
            not probe.answer or sheet.line(*fact, probe.answer) in shown.splitlines()
        )
        # A rule or a checklist can be written down rightly in many ways.
        checkable = probe.attribute and probe.scoring != "choice"
        return prompt.showing(shown, right if checkable else None)

    def _writer(self, prompt: Prompt) -> SheetWriter:
        """It is told what a team would: the attributes, their values, and that each has one."""
        scenario = prompt.scenario
        sheet = sheet_of(scenario, {}, self.focus)
        if prompt.probe.scoring == "choice":
            return SheetWriter(sheet, [prompt.probe.attribute], several=())
        # `more_values` are no part of a shallow probe's id, so they stay out of its requests.
        first = {a.name: {v.name: v.aliases for v in a.values} for a in scenario.attributes}
        is_shallow = set(prompt.content.in_thread) <= {v for its in first.values() for v in its}
        values = first if is_shallow else scenario.values
        # In a transcript about one subject, that is who says "I".
        speaker = scenario.subjects[0] if len(scenario.subjects) == 1 else None
        return SheetWriter(sheet, values, values=values, several=(), speaker=speaker)


class WrittenFocused(Written):
    """The whole path as it ships, with no perfect record anywhere."""

    name = "written_focused"
    label = "with a model-written, focused sheet"
    short = "written, focused"
    title = "The model-written, focused sheet"
    adds = "A sheet that the model keeps, and then again the few lines that bear on the question."
    code = SHIPPING.format("focus=True")
    focus = True


def _to_read(prompt: Prompt) -> Iterator[tuple[Message, list[Message]]]:
    """Each user message and tool result before the question, with what preceded it."""
    said = [message for message in prompt.earlier if message["content"]]
    for place, message in enumerate(said):
        if message["role"] != "assistant":
            yield message, said[max(0, place - RECENT_TURNS) : place]
