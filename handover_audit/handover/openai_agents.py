"""A hook for the OpenAI Agents SDK that keeps a handover sheet for each conversation."""

import asyncio
import inspect
import threading
from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import replace
from typing import Any

from agents import Agent, ItemHelpers, Model, ModelSettings, ModelTracing, RunConfig, Session
from agents.run import CallModelData, ModelInputData

from handover_audit.errors import InputError
from handover_audit.handover.hooks import Notes, SheetKeeper, message_fingerprint
from handover_audit.handover.sheet import Sheet
from handover_audit.handover.writer import Request
from handover_audit.text.messages import call_id, role_of


class HandoverHook:
    """Reads each user message and tool result into a sheet, and shows it with each model call.

    The sheets are kept in `store` by conversation, and not in the session, so compaction cannot
    lose them. Without a store, the `most_conversations` last used are kept in memory.
    `model` writes the sheet, and is by default the run's own. The other options are `focus`,
    `append_only`, `far_back`, `prune`, and those of `Sheet` and `SheetWriter`.
    """

    def __init__(
        self,
        attributes: Iterable[str],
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
        self._lock = threading.Lock()

    def run_config(self, conversation: Session | str, base: RunConfig | None = None) -> RunConfig:
        """`base` with a `call_model_input_filter` for that session, or for that id of your own.

        A filter that `base` has runs after the messages are read, and before the sheet is put in.
        """
        name, config = _name(conversation), base or RunConfig()
        # The SDK compacts a session only if the model saw its items exactly as they are stored.
        apart = hasattr(conversation, "run_compaction")

        async def with_sheet(data: CallModelData[Any]) -> ModelInputData:
            async def write(asked: Request) -> str:
                return await self._write(asked, data.agent, config)

            notes = self._noticed(name, data.model_data.input, [])
            notes = self._keep(name, await self._keeper.awritten(notes, write))
            sent: Any = data.model_data
            if config.call_model_input_filter is not None:
                sent = config.call_model_input_filter(data)
                sent = await sent if inspect.isawaitable(sent) else sent
            marks = list(map(message_fingerprint, sent.input))
            # Focus may load and run an encoder, which would hold up the event loop.
            notes, items = await asyncio.to_thread(
                self._keeper.request, notes, sent.input, marks, apart
            )
            self._keep(name, notes)
            return ModelInputData(items, sent.instructions)

        return replace(config, call_model_input_filter=with_sheet)

    def tell(self, conversation: Session | str, items: Sequence[Any]) -> None:
        """Pass on items that you add to a session, if it may drop them before the next run."""
        name = _name(conversation)
        self._noticed(name, items, self._notes(name).get("seen", []))

    def sheet(self, conversation: Session | str) -> Sheet:
        """A copy of the conversation's sheet, as of its last model call."""
        return self._keeper.sheet(self._notes(_name(conversation)))

    def forget(self, conversation: Session | str) -> None:
        """Call this when you clear a session, or its facts carry over to the next use of its id."""
        with self._lock:
            self._store.pop(_name(conversation), None)

    def _noticed(self, name: str, items: Sequence[Any], before: list[str]) -> Notes:
        # Reasoning items are not always sent again.
        items = [item for item in items if role_of(item) or call_id(item)]
        marks = [*before, *map(message_fingerprint, items)]
        notes = self._keeper.noticed(self._notes(name), [*[{}] * len(before), *items], marks)
        return self._keep(name, notes)

    def _notes(self, name: str) -> Notes:
        with self._lock:
            notes: Notes = self._store.get(name, {})
            return notes

    def _keep(self, name: str, notes: Notes) -> Notes:
        with self._lock:
            if self._most is not None:
                self._store.pop(name, None)
                if len(self._store) >= self._most:
                    del self._store[next(iter(self._store))]
            self._store[name] = notes
        return notes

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
