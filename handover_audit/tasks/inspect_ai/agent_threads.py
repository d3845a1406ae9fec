"""Put a thread's prompts to an agent, and read what its model was shown."""

from collections.abc import Sequence

from inspect_ai.model import Model

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.backend import backend_of
from handover_audit.datasets_gen.draft import BE_BRIEF
from handover_audit.datasets_gen.measurements.users import AT_ONCE, Users
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe, Prompt
from handover_audit.scorers.contexts import cause_if_wrong, was_compacted
from handover_audit.scorers.leaks import read_leak
from handover_audit.scorers.lookups import read_lookups
from handover_audit.scorers.records import Reply
from handover_audit.systems.asking import converse
from handover_audit.systems.filling import Material
from handover_audit.systems.playing import NO_TOOL_RESULTS
from handover_audit.systems.script import Script
from handover_audit.tasks.prompts import conversations_of


async def ask_agent(
    model: Model, plan: Plan, probes: Sequence[Probe]
) -> list[tuple[Prompt, Reply]]:
    """`probes` are of one thread and arm."""
    # In one order, however the task was started.
    probes = sorted(probes, key=lambda probe: (probe.number, probe.level, probe.variant))
    threads = [Prompt.of(each, plan.scenario) for each in probes]
    prompts, first = [ARMS[each.probe.arm].apply(each, []) for each in threads], threads[0]
    instruction = plan.scenario.phrases.instruction or BE_BRIEF
    seed = f"{plan.options.seed}.{first.probe.thread}"
    material = Material(plan.filler, plan.scenario.tools, instruction, seed)
    waits = first.probe.measurement == Users.name and first.probe.variant != AT_ONCE
    answered: list[tuple[Prompt, Reply]] = []
    for told, asked in conversations_of(prompts):
        script = Script(
            told,
            [question for _, question in asked],
            first.filler(),
            backend_of(first),
            material,
            plan.options.window,
            pause=first.probe.purpose == "paused" or waits,
            needs_results=plan.has_tools or bool(first.content.verbatim),
        )
        replies = await converse(model, script)
        for place, ((prompt, _), reply) in enumerate(zip(asked, replies, strict=True)):
            if reply.skipped_results and _came_by_tool(prompt):
                reply = Reply(status="inapplicable", detail=NO_TOOL_RESULTS)
            seen = reply.compacted
            read_context(prompt, reply, script.questions[:place])
            read_lookups(prompt, reply)
            read_leak(prompt, reply)
            if script.directions:  # A new conversation lacks the history without any compaction.
                reply.compacted = seen
            answered.append((prompt, reply))
    return answered


def _came_by_tool(prompt: Prompt) -> bool:
    fact = prompt.probe.subject, prompt.probe.attribute
    results = {each["content"] for each in prompt.messages if each["role"] == "tool"}
    return any(each.fact == fact and each.text in results for each in prompt.content.statements)


def read_context(prompt: Prompt, reply: Reply, asked_before: Sequence[str] = ()) -> None:
    # A rule or a checklist may be summed up in any words, so its absence cannot be shown.
    if (context := reply.context) is not None and prompt.probe.scoring != "choice":
        reply.cause_if_wrong = cause_if_wrong(prompt, context, reply.text, asked_before)
        reply.compacted = was_compacted(prompt, context)
