"""Put one probe to an Inspect model, and make its record."""

import anyio
from inspect_ai.model import Model
from inspect_ai.solver import TaskState
from inspect_ai.util import collect

from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.handover.sheet import Sheet
from handover_audit.scorers.probe_scoring import ProbeScorer, unscored
from handover_audit.scorers.records import Record
from handover_audit.systems.asking import Reply, ask, chat_messages, is_engine
from handover_audit.tasks import live_sheets
from handover_audit.tasks.prompts import NEEDS_ENGINE, Prompt, chosen, past_window


class Examiner:
    def __init__(self, plan: Plan, rank: bool) -> None:
        self._plan, self._rank = plan, rank
        self._scorer = ProbeScorer(plan.scenario)
        self._writing: dict[tuple[int, str], anyio.Lock] = {}
        self._written: dict[tuple[int, str], Sheet] = {}

    async def examine(self, probe: Probe, model: Model, state: TaskState) -> Record:
        if probe.policy and not is_engine(model):
            return unscored(probe, "unsupported", NEEDS_ENGINE)
        if reason := past_window(probe, self._plan.options.window):
            return unscored(probe, "unsupported", reason)
        prompt = Prompt(probe, probe.content())
        if probe.arm == "focused":
            prompt = live_sheets.focused(prompt, self._plan.scenario)
        elif probe.arm == "written":
            sheet = await self._written_sheet(prompt, model)
            if isinstance(sheet, Reply):
                return unscored(probe, sheet.status, f"while writing the sheet: {sheet.detail}")
            prompt = live_sheets.written(prompt, sheet)
        rank = self._rank and bool(probe.choices)
        hints = prompt.hints(rank)
        if rank:
            hints["prefill"] = probe.answer_prefix
        state.messages = chat_messages(prompt.messages)
        reply = await ask(model, state.messages, hints)
        if reply.output is None:
            return unscored(probe, reply.status, reply.detail, **prompt.seen())
        state.output = reply.output
        state.messages.append(reply.output.message)
        return self._scorer.record(
            probe,
            prompt.content,
            chosen(probe, reply.text) if rank else reply.text,
            reply.truncated,
            prompt_tokens=reply.prompt_tokens,
            survived=reply.survived,
            **prompt.seen(),
        )

    async def _written_sheet(self, prompt: Prompt, model: Model) -> Sheet | Reply:
        """The thread's sheet, written once for all its questions, or the request that failed."""
        key = id(model), prompt.probe.thread  # One task may be run on several models.
        async with self._writing.setdefault(key, anyio.Lock()):
            if key not in self._written:
                writer = live_sheets.new_writer(self._plan.scenario)
                messages = live_sheets.raw_messages(prompt)
                replies = await collect(
                    *(ask(model, chat_messages(writer.request(text))) for text in messages)
                )
                for text, reply in zip(messages, replies, strict=True):
                    if reply.status != "scored":
                        return reply
                    writer.accept(text, reply.text)
                self._written[key] = writer.sheet
            return self._written[key]
