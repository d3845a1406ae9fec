"""The Tulving-Watkins test as an Inspect task. A sample is one trial: a target's two probes."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, get_args

import anyio
from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStopping

from handover_audit.datasets_gen.tulving.options import NAME
from handover_audit.datasets_gen.tulving.prompts import PREFILL
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial
from handover_audit.engine.hints import Hints
from handover_audit.resolving import load_trials
from handover_audit.results.journal import E
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.scorers.outcomes import Breakdown
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import Chat, TrialRecord
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.asking import ask, converse
from handover_audit.systems.inspect_types import chat_messages
from handover_audit.systems.script import Script
from handover_audit.tasks.inspect_ai.recording import Keep, recording_task
from handover_audit.tasks.inspect_ai.scoring import cued_recall, valence_figures
from handover_audit.tasks.inspect_ai.task import check_model, show
from handover_audit.tasks.prompts import continuations

logger = logging.getLogger(__name__)
_SAMPLE_FIELDS = ("thread", "variant", "level", "studied")


def tulving_task(given: Mapping[str, Any]) -> Task:
    trials = load_trials(given)
    warned: set[int] = set()

    def warn(record: E) -> E:
        if isinstance(record, TrialRecord) and record.failed and record.level not in warned:
            warned.add(record.level)
            logger.warning(f"Not scored: a trial of {NAME} at {record.level}: {record.error}")
        return record

    return build_tulving_task(trials, trials, warn)


class TrialWork:
    """Trials, as a run's driver asks them."""

    is_graded = False

    def scored(self, entry: TrialRecord) -> TrialRecord:
        """Its chat has scored it."""
        return entry

    def task(
        self,
        planned: Sequence[Trial],
        waiting: Sequence[Trial],
        keep: Keep,
        at_once: int,
        stopping: EarlyStopping,
    ) -> Task:
        return build_tulving_task(planned, waiting, keep, NAME)


def build_tulving_task(
    planned: Sequence[Trial], waiting: Sequence[Trial], keep: Keep, name: str | None = None
) -> Task:
    options, by_id = planned[0].options, {trial.id: trial for trial in waiting}
    last_trials = {trial.chat: trial for trial in planned}
    chats: dict[Hashable, _SharedChat] = defaultdict(_SharedChat)

    async def put(model: Model, state: TaskState) -> TrialRecord:
        check_model(model, options.answer)
        trial = by_id[str(state.sample_id)]
        shared = chats[model, state.epoch, trial.chat] if options.running else _SharedChat()
        async with shared.lock:
            chat = shared.join(trial)
            if options.running and isinstance(model.api, AgentAPI) and chat.unasked(trial):
                await _converse(model, chat, last_trials[trial.chat])
            await _ask(model, chat, trial)
            _show(chat, trial, state)
            return keep(chat.record(trial))

    return recording_task(
        "probe_twice",
        put,
        name=name,
        dataset=MemoryDataset([_sample(trial) for trial in by_id.values()], name=NAME),
        scorer=cued_recall(),
        figures=valence_figures,
        scorer_name="cued_recall",
        version=VERSION,
        metadata={OPTIONS_KEY: options.model_dump(mode="json")},
    )


def _sample(trial: Trial) -> Sample:
    metadata = {field: getattr(trial, field) for field in _SAMPLE_FIELDS}
    messages = chat_messages(trial.messages())
    return Sample(messages, target=trial.target, id=trial.id, metadata=metadata)


class _SharedChat:
    """Whichever of a chat's samples comes first asks all the probes up to its own, so a limit or
    a shuffle changes no prompt."""

    def __init__(self) -> None:
        self.lock, self._chat = anyio.Lock(), Chat()
        self._joined: set[str] = set()

    def join(self, trial: Trial) -> Chat:
        if trial.id in self._joined:  # Inspect is retrying it, so the chat goes back to there.
            self._chat, self._joined = Chat(self._chat.replies[: trial.turns.start]), set()
        self._joined.add(trial.id)
        return self._chat


async def _ask(model: Model, chat: Chat, trial: Trial) -> None:
    rank = trial.options.answer == "rank"
    while chat.unasked(trial):
        hints = Hints(question=[*trial.before, *trial.questions][len(chat.replies)])
        if rank:
            hints["choices"], hints["prefill"] = list(continuations(trial.choices)), PREFILL
        reply = await ask(model, chat_messages(chat.prompt(trial)), hints)
        reply.text = reply.text.removesuffix(".") if rank else reply.text
        chat.add(reply)
        if reply.withheld and not trial.options.running:  # Nothing is left that could be scored.
            break


async def _converse(model: Model, chat: Chat, last: Trial) -> None:
    """An agent keeps its own history, so its chat is one conversation, from start to end."""
    _, *later = *last.before, *last.questions
    replies = await converse(model, Script([], [last.messages()[-1]["content"], *later]))
    chat.replies.clear()
    for reply in replies:
        if chat.error is None:
            broke_down = reply.ending in get_args(Breakdown)
            chat.add(Reply(status="error", detail=reply.detail) if broke_down else reply)


def _show(chat: Chat, trial: Trial, state: TaskState) -> None:
    """The chat up to the trial's last reply, for Inspect's viewer."""
    first, second = trial.turns
    if len(chat.replies) >= first:
        state.messages = chat_messages(chat.prompt(trial, first))
    if len(chat.replies) > first:
        show(chat.replies[first], state)
        state.messages.append(chat_messages(chat.prompt(trial, second))[-1])
    if len(chat.replies) > second:
        show(chat.replies[second], state)
