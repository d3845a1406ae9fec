"""The Tulving-Watkins test as lm-eval tasks.

lm-eval builds every request before it runs any, yet a probe must see the replies before it. So
only a chat's last probe is left to lm-eval. The others are asked while the requests are built.
"""

import logging
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from handover_audit.datasets_gen.messages import messages_tokens
from handover_audit.datasets_gen.tulving.prompts import PREFILL
from handover_audit.datasets_gen.tulving.trials import VERSION, Trial
from handover_audit.errors import InputError
from handover_audit.resolving import load_trials
from handover_audit.results.logs.logged_plan import OPTIONS_KEY
from handover_audit.results.tulving.metrics import trace_metrics
from handover_audit.scorers.metrics import MetricValue
from handover_audit.scorers.records import Reply
from handover_audit.scorers.tulving.records import Chat, TrialRecord, record_trial
from handover_audit.tasks.lm_eval.base_task import Answered, Doc, GeneratedTask, Request
from handover_audit.tasks.prompts import continuations

logger = logging.getLogger("lm_eval.handover_audit")
_DOC_FIELDS = ("id", "thread", "variant", "level", "studied")
_Probe = list[tuple[Any, ...]]
"""The arguments of its one request, or of one for each choice that is ranked."""


class TulvingTask(GeneratedTask):
    def label(self, name: str) -> str:
        options = self._options
        notes = (
            "independent probes" if options.independent else "successive probes",
            options.running and "running chats",
            "not comparable with free recall" if self.ranked else "free recall",
            options.words and "own words",
            (options.system or self.harness.system_instruction) and "own system prompt",
        )
        return f"{name} ({', '.join(note for note in notes if note)})"

    def make_docs(self, name: str, given: dict[str, Any], metadata: dict[str, Any]) -> list[Doc]:
        trials = load_trials(given)
        self._options, self._trials = trials[0].options, {trial.id: trial for trial in trials}
        metadata["version"] = VERSION
        metadata[OPTIONS_KEY] = self._options.model_dump(mode="json")
        return [
            {key: getattr(trial, key) for key in _DOC_FIELDS}
            | {"question": "\n".join(trial.questions), "answer": trial.target}
            for trial in self._trials.values()
        ]

    def make_requests(self, docs: Sequence[Doc]) -> Iterator[Sequence[Request | Answered]]:
        if self._options.running and getattr(self.harness.lm, "world_size", 1) > 1:
            raise InputError(
                "lm-eval would split each running chat among its processes. Run it in one."
            )
        run = [self._trials[doc["id"]] for doc in docs]
        lasts = {trial.chat: trial for trial in sorted(run, key=lambda trial: trial.turns.start)}
        self._chats = {key: Chat() for key in lasts}
        answered = self._ask_all_but_last(lasts.values())
        self._pending = {key: self._next_probe(trial) for key, trial in lasts.items()}
        for trial in run:
            if trial is lasts[trial.chat] and (probe := self._pending[trial.chat]):
                yield [(self.OUTPUT_TYPE, arguments) for arguments in probe]
            elif replies := answered.get((trial.chat, trial.turns[-1])):
                yield replies
            else:
                yield [self.placeholder()]
        if errors := [chat.error for chat in self._chats.values() if chat.error]:
            logger.warning(f"{self.config.task}: chats cut short: {len(errors)}. {errors[0]}.")

    def _ask_all_but_last(
        self, lasts: Iterable[Trial]
    ) -> dict[tuple[Hashable, int], list[Answered]]:
        """One turn of every chat at a time. Gives what was sent, by chat and turn."""
        answered = {}
        while lasts := [trial for trial in lasts if self._chats[trial.chat].unasked(trial) > 1]:
            probes = [(trial, probe) for trial in lasts if (probe := self._next_probe(trial))]
            requests = [arguments for _, probe in probes for arguments in probe]
            responses = iter(self.harness.send(self.OUTPUT_TYPE, requests))
            for trial, probe in probes:
                chat, results = self._chats[trial.chat], list(islice(responses, len(probe)))
                answered[trial.chat, len(chat.replies)] = [
                    Answered((self.OUTPUT_TYPE, arguments), result)
                    for arguments, result in zip(probe, results, strict=True)
                ]
                chat.add(self._reply(trial, probe, results))
        return answered

    def _next_probe(self, trial: Trial) -> _Probe:
        """Empty if the chat has ended, as it does where lm-eval would cut the prompt."""
        harness, rank, chat = self.harness, self.ranked, self._chats[trial.chat]
        if not chat.unasked(trial):
            return []
        messages, endings = chat.prompt(trial), continuations(trial.choices)
        context = harness.context(messages, PREFILL if rank else "Answer:", rank)
        room = harness.longest(endings) if rank else harness.reply_tokens
        if cut := harness.would_cut(harness.count(context), messages_tokens(messages), room, rank):
            chat.error = cut
            return []
        if rank:
            return [(context, ending) for ending in endings]
        return [(context, harness.generation_arguments())]

    def _reply(self, trial: Trial, probe: _Probe, results: Sequence[Any]) -> Reply:
        if self.ranked:
            likeliest = max(range(len(results)), key=lambda choice: results[choice][0])
            return Reply(text=trial.choices[likeliest])
        return self.harness.read(results[0], context=probe[0][0])

    def make_record(self, doc: Doc, results: Sequence[Any]) -> TrialRecord:
        trial = self._trials[doc["id"]]
        chat = self._chats[trial.chat]
        if chat.unasked(trial):
            chat.add(self._reply(trial, self._pending[trial.chat], results))
        return chat.record(trial)

    def metric_names(self) -> Iterable[str]:
        return trace_metrics(record_trial(trial, [], error="") for trial in self._trials.values())

    def make_figures(self, records: list[TrialRecord]) -> Mapping[str, MetricValue]:
        return trace_metrics(records)
