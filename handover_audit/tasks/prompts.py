"""What both frameworks' adapters need to know about sending a probe."""

import logging
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import pairwise

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import Arm
from handover_audit.datasets_gen.arms.larimar import Larimar
from handover_audit.datasets_gen.measurements.lookups import Lookups
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe, Prompt
from handover_audit.datasets_gen.scenario import Scenario
from handover_audit.datasets_gen.tools import SUBJECT
from handover_audit.engine.hints import BegunCall, Hints, Passage
from handover_audit.engine.trained_memory import TrainedMemory, open_memory
from handover_audit.errors import InputError
from handover_audit.scorers.records import Reply

logger = logging.getLogger(__name__)
NEEDS_ENGINE = "cache policies need the `handover` engine as the backend"


class ArmRequests:
    """An arm's own requests about one thread, each of which may rest on the replies before it."""

    def __init__(self, arm: Arm, prompt: Prompt) -> None:
        self._requests = arm.requests(prompt)
        self.request = next(self._requests, None)
        """None once all are answered."""
        self.replies: list[str] = []

    def answer(self, reply: Reply) -> None:
        self.replies.append(reply.text if reply.ending in ("stop", "max_tokens") else "")
        try:
            self.request = self._requests.send(self.replies[-1])
        except StopIteration:
            self.request = None


def asking_key(probe: Probe) -> Hashable:
    """Arms that make the same requests of a thread share the replies."""
    return probe.thread, type(ARMS[probe.arm]).requests


def hints_of(prompt: Prompt, rank: bool) -> Hints:
    def first(text: str) -> Passage:
        # The sheet may repeat the statement; it is the thread's own that is meant.
        return Passage(text=text, later=sum(m["content"].count(text) for m in prompt.messages) - 1)

    probe = prompt.probe
    hints = Hints(question=probe.question)
    if rank:
        hints["choices"] = list(probe.choices if probe.call else continuations(probe.choices))
    if rank and probe.call:
        tool, argument, _ = probe.call
        # A follow-up names nobody, and nor must the call's opening.
        given = {SUBJECT: probe.subject} if probe.subject in probe.question else {}
        hints["call"] = BegunCall(tool=tool, given=given, argument=argument)
    if probe.policy:
        hints["policy"], hints["keep"] = probe.policy, probe.level
    if prompt.memory:
        hints["memory"] = prompt.memory
    # With a memory, no statement is in the prompt.
    if probe.watch and not probe.memory:
        hints["watch"] = first(probe.watch)
    if probe.hide and not probe.memory:
        hints["hide"] = first(probe.hide)
    return hints


def shared_characters(thread: Prompt, sent: Prompt, alone: bool) -> int:
    """How much of what is sent, from its start, other prompts will repeat.

    That is the thread, up to where an arm's text or the question begins. If the thread is asked
    `alone`, or the arm has rewritten it, it is only a system prompt.
    """
    before_question = "".join(m["content"] for m in thread.messages).removesuffix(
        thread.probe.question
    )
    insert = thread.content.insert
    text = before_question.removesuffix(f"{insert}\n\n") if insert else before_question
    if not alone and "".join(m["content"] for m in sent.messages).startswith(text):
        return len(text)
    first = sent.messages[0]
    return len(first["content"]) if first["role"] == "system" else 0


def conversations_of(
    prompts: Sequence[Prompt],
) -> list[tuple[list[list[Message]], list[tuple[Prompt, str]]]]:
    """What an agent is told, and then asked, for one thread's prompts under one arm.

    They share a conversation, unless the arm has given them different threads.
    """
    conversations: list[tuple[list[list[Message]], list[tuple[Prompt, str]]]] = []
    for prompt in prompts:
        told, question = prompt.in_turns()
        if (asked := next((its for same, its in conversations if same == told), None)) is None:
            conversations.append((told, asked := []))
        asked.append((prompt, question))
    return conversations


def check_fit(plan: Plan, is_agent: bool, on_engine: bool) -> None:
    """Refuse what this kind of system cannot be asked."""
    if plan.options.split == "train":
        raise InputError("split: train rows are for `generate`. Only the test split has a score.")
    if plan.options.is_bench and is_agent:
        raise InputError(
            "The bench gives a model each thread as one message, and an agent would be told it "
            "turn by turn. Run the bench on the agent's model, or audit the agent without it."
        )
    if plan.has_tools and plan.options.answer == "rank" and not on_engine:
        raise InputError("Only the engine ranks a tool call's argument. Let the model generate.")
    can_look_up = is_agent or (plan.has_tools and plan.options.answer != "rank")
    if not can_look_up and any(design.measurement == Lookups.name for design in plan.designs):
        raise InputError(f"{Lookups.name} needs an agent, or --layout tools and generated answers.")
    if is_agent and (asking := [arm for arm in plan.arms if ARMS[arm].makes_requests]):
        raise InputError(
            f"The {asking[0]} arm needs the model behind an agent. Add the sheet's middleware to "
            "the agent, and audit that."
        )
    if not is_agent and (directed := plan.needs_an_agent()):
        raise InputError(f"{directed} needs a system that keeps its own history: --agent or --acp.")
    _check_memory(plan, on_engine)


def _check_memory(plan: Plan, on_engine: bool) -> None:
    folder, arms = plan.options.memory, [arm for arm in plan.arms if ARMS[arm].reads_memory]
    if not arms:
        if folder:
            raise InputError(f"memory: none of the arms reads it. Add the {Larimar.name} arm.")
        return
    needs = f"The {arms[0]} arm needs"
    if not on_engine:
        raise InputError(f"{needs} the `handover` engine, which puts the memory into the model.")
    if not folder:
        raise InputError(f"{needs} `memory`: a folder from `handover-audit train-memory`.")
    if plan.has_tools or plan.options.answer == "structured":
        raise InputError(f"{needs} plain answers. No memory is trained for tool calls or JSON.")
    _warn_of_new_values(open_memory(folder), plan.scenario)


@lru_cache(maxsize=1)
def _warn_of_new_values(memory: TrainedMemory, scenario: Scenario) -> None:
    if new := scenario.aliases.keys() - memory.info.values:
        logger.warning(
            f"The memory in {memory.folder} was trained on {memory.info.scenario}, and never saw "
            f"{len(new):,} of these {len(scenario.aliases):,} values. Expect it to miss them."
        )


def unsendable(probe: Probe, window: int | None, on_engine: bool) -> str | None:
    return NEEDS_ENGINE if probe.policy and not on_engine else past_window(probe, window)


def past_window(probe: Probe, window: int | None) -> str | None:
    if window is None or probe.tokens <= window:
        return None
    return f"about {probe.tokens:,} tokens is past the model's stated window of {window:,}"


@lru_cache(maxsize=256)
def continuations(choices: tuple[str, ...]) -> tuple[str, ...]:
    """The candidates as they follow the answer's prefix.

    "insulin" is always likelier than "insulin glargine", so where one candidate starts another,
    all are closed with a full stop.
    """
    nested = any(b.startswith(a) for a, b in pairwise(sorted(choices)))
    return tuple(f" {choice}{'.' * nested}" for choice in choices)


def chosen(probe: Probe, continuation: str) -> str:
    stripped = [each.strip() for each in continuations(probe.choices)]
    return probe.choices[stripped.index(continuation.strip())]
