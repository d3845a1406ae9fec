"""A hook for the OpenAI Agents SDK that keeps a handover sheet for each conversation."""

import asyncio
import threading
from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

from agents import Agent, ItemHelpers, Model, ModelSettings, ModelTracing, RunConfig, Session
from agents.run import CallModelData, ModelInputData

from handover_audit.errors import InputError
from handover_audit.handover.hooks import (
    Conversation,
    Message,
    Notes,
    SheetKeeper,
    message_fingerprint,
)
from handover_audit.handover.hooks.following import continues, digest
from handover_audit.handover.hooks.reading import awaited, log, tolerated
from handover_audit.handover.placing import holds_signed_thinking
from handover_audit.handover.sheet import Sheet

_MOST_NAMESAKES = 8


class HandoverHook:
    """Shows a sheet with each model call, after the run's own filter has had the items.

    The facts come from `facts`, a function of the `Conversation`; from the `fields` of tools' JSON
    results; or from a writer that tracks `attributes` in user messages and the results of `tools`.
    What was read is kept in `store` by conversation, and not in the session, so compaction cannot
    lose it. Without a store, the `most_conversations` last used are kept in memory.
    `model` is the writer's, and by default the run's own. The other options are `focus`,
    `append_only`, `far_back`, `prune`, and those of `Sheet` and `SheetWriter`.
    """

    def __init__(
        self,
        attributes: Iterable[str] | None = None,
        *,
        model: str | Model | None = None,
        store: MutableMapping[str, Any] | None = None,
        most_conversations: int = 1000,
        **options: Any,
    ) -> None:
        if most_conversations < 1:
            raise InputError("most_conversations must be at least 1.")
        self._keeper, self._model = SheetKeeper(attributes, **options), model
        self._store = {} if store is None else store
        self._most = most_conversations if store is None else None
        self._lock, self._warn_of_restarts = threading.Lock(), store is None

    def run_config(
        self,
        conversation: Session | str,
        base: RunConfig | None = None,
        *,
        history_on_server: bool = False,
    ) -> RunConfig:
        """`base` with a `call_model_input_filter` for that session, or for that id of your own.

        A filter that `base` has runs first. With `history_on_server`, each request holds only what
        is new, which would otherwise look like a cleared conversation.
        """
        name, config, keeper = _name(conversation), base or RunConfig(), self._keeper
        own_filter = config.call_model_input_filter
        # The SDK compacts a session only if the model saw its items exactly as they are stored.
        apart = hasattr(conversation, "run_compaction")

        async def with_sheet(data: CallModelData[Any]) -> ModelInputData:
            guardrails = [*data.agent.input_guardrails, *(config.input_guardrails or ())]
            if history_on_server and any(each.run_in_parallel for each in guardrails):
                raise InputError(
                    "With history_on_server, we cannot tell that an input was blocked after it was "
                    "read. Give each input guardrail run_in_parallel=False."
                )
            history = self._described(data.model_data.input)  # A filter may change it in place.
            sent = await awaited(own_filter(data)) if own_filter else data.model_data
            notes, sheet = self._notes(conversation, history, history_on_server), None
            with tolerated("The sheet"):
                if history_on_server:
                    for entry in notes.entries:
                        entry.compacted = True
                held = keeper.follow(notes, history, in_run=history_on_server)
                shown = self._described(sent.input) if own_filter else history
                for call in keeper.read(notes, held, history, shown, own_filter is not None):
                    with tolerated("The writer"):
                        call.reply = await self._write(call.request, data.agent, config)
                asked = Conversation(name, data.context, list(sent.input))
                record = await awaited(keeper.facts(asked)) if keeper.facts else None
                sheet = keeper.with_record(notes, record)
            if self._warn_of_restarts and any(map(holds_signed_thinking, sent.input)):
                self._warn_of_restarts = False
                log.warning("Pass store=, or signed thinking may be refused after a restart.")
            # Focus may load and run an encoder, which would hold up the event loop.
            items = await asyncio.to_thread(keeper.placed, notes, sheet, sent.input, apart)
            self._keep(conversation, notes)
            return ModelInputData(items, sent.instructions)

        return replace(config, call_model_input_filter=with_sheet)

    def tell(self, conversation: Session | str, items: Sequence[Any]) -> None:
        """Pass on items that you add to a session, if it may drop them before the next run."""
        notes = self._notes(conversation)
        live = [Message(each.mark, each.role, "") for each in notes.entries if not each.compacted]
        replies, notes.replies = notes.replies, 0
        held = self._keeper.follow(notes, [*live, *self._described(items), Message("", "", "")])
        for entry, _ in held[len(live) :]:
            entry.screened, entry.past = True, False
        notes.replies += replies
        self._keep(conversation, notes)

    def sheet(self, conversation: Session | str) -> Sheet:
        """A copy of what was read into the conversation's sheet, as of its last model call."""
        return self._keeper.sheet(self._notes(conversation))

    def forget(self, conversation: Session | str) -> None:
        """Delete all that is kept under the conversation's id."""
        with self._lock:
            self._store.pop(_name(conversation), None)

    def _described(self, items: Sequence[Any]) -> list[Message]:
        return self._keeper.described(items, map(message_fingerprint, items))

    def _notes(
        self, conversation: Session | str, history: Sequence[Message] = (), by_id: bool = False
    ) -> Notes:
        """Two stores may share an id, so notes are a session's only by its store or its history."""
        with self._lock:
            kept = self._kept(_name(conversation))
        origin = _origin(conversation)
        # With no history to go by, only a SQLite session says that it is in another store.
        unknown = not (history or hasattr(conversation, "db_path"))
        by_id = by_id or unknown or not (origin and self._keeper.reads_messages)
        own = (notes for notes in kept if origin and notes.origin == origin)
        alike = (notes for notes in kept if by_id or not notes.origin or continues(notes, history))
        return next(chain(own, alike), Notes())

    def _kept(self, name: str) -> list[Notes]:
        latest = Notes.open(self._store.get(name))
        others, latest.namesakes = latest.namesakes, []
        return [latest, *map(Notes.open, others)]

    def _keep(self, conversation: Session | str, notes: Notes) -> None:
        name, origin = _name(conversation), _origin(conversation)
        with self._lock:
            others = [
                each for each in self._kept(name) if each.origin not in (origin, notes.origin)
            ]
            notes.origin = origin or notes.origin
            notes.namesakes = [each.stored() for each in others if each.origin][:_MOST_NAMESAKES]
            if self._most is not None:
                self._store.pop(name, None)
                if len(self._store) >= self._most:
                    del self._store[next(iter(self._store))]
            self._store[name] = notes.stored()

    async def _write(self, asked: Any, agent: Agent[Any], config: RunConfig) -> str:
        model = self._model or config.model or agent.model
        if not isinstance(model, Model):
            model = config.model_provider.get_model(model)
        settings = ModelSettings()
        if self._model is None:
            own = agent.model_settings.resolve(config.model_settings)
            settings = replace(own, tool_choice=None, parallel_tool_calls=None, max_tokens=None)
        response = await model.get_response(
            None,
            asked,
            settings,
            [],
            None,
            [],
            ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        return "".join(ItemHelpers.extract_last_text(item) or "" for item in response.output)


def _name(conversation: Session | str) -> str:
    name = getattr(conversation, "session_id", conversation)
    if not isinstance(name, str) or not name:
        raise InputError(f"A conversation must be a session or a non-empty id, not {name!r}.")
    return name


def _origin(conversation: Session | str) -> str:
    """The session's file if it has one, or else this very object. An id says nothing."""
    if isinstance(conversation, str):
        return ""
    session = getattr(conversation, "underlying_session", conversation)
    if (path := str(getattr(session, "db_path", ":memory:"))) != ":memory:":
        return digest(str(Path(path).resolve()))
    origin: str = getattr(session, "__dict__", {}).setdefault("_handover_origin", uuid4().hex)
    return origin
