"""Put a thread's prompts to an agent, and read what its model was shown."""

from collections.abc import Sequence

from inspect_ai.model import Model

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe, Prompt
from handover_audit.scorers.contexts import cause_if_wrong, was_compacted
from handover_audit.scorers.records import Reply
from handover_audit.systems.asking import converse
from handover_audit.tasks.prompts import conversations_of


async def ask_agent(
    model: Model, plan: Plan, probes: Sequence[Probe]
) -> list[tuple[Prompt, Reply]]:
    """`probes` are of one thread and arm."""
    # In one order, however the task was started.
    probes = sorted(probes, key=lambda probe: (probe.number, probe.level, probe.variant))
    prompts = [ARMS[each.arm].apply(Prompt.of(each, plan.scenario), []) for each in probes]
    answered: list[tuple[Prompt, Reply]] = []
    for told, asked in conversations_of(prompts):
        questions = [question for _, question in asked]
        replies = await converse(model, told, questions, pause=probes[0].purpose == "paused")
        for place, ((prompt, _), reply) in enumerate(zip(asked, replies, strict=True)):
            read_context(prompt, reply, questions[:place])
            answered.append((prompt, reply))
    return answered


def read_context(prompt: Prompt, reply: Reply, asked_before: Sequence[str] = ()) -> None:
    if (context := reply.context) is not None:
        reply.cause_if_wrong = cause_if_wrong(prompt, context, reply.text, asked_before)
        reply.compacted = was_compacted(prompt, context)
