"""A measurement as an lm-eval task."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from handover_audit.datasets_gen.options import Options, describe, short_name
from handover_audit.datasets_gen.probes import Probe
from handover_audit.handover.sheet import Sheet
from handover_audit.hub.stored_plan import load_plan
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, stamp
from handover_audit.scorers.metrics import MetricValue, make_metrics, metric_names
from handover_audit.scorers.probe_scoring import ProbeScorer, unscored
from handover_audit.scorers.records import Condition, Record, Status
from handover_audit.systems.consent import refusal_to_send
from handover_audit.tasks import live_sheets
from handover_audit.tasks.lm_eval.base_task import Doc, GeneratedTask, Request
from handover_audit.tasks.prompts import NEEDS_ENGINE, Prompt, chosen, continuations, past_window

logger = logging.getLogger("lm_eval.handover_audit")
_DOC_FIELDS = ("id", "thread", "measurement", "variant", "level", "arm", "question", "answer")


class MeasurementTask(GeneratedTask):
    def make_docs(self, name: str, given: dict[str, Any], metadata: dict[str, Any]) -> list[Doc]:
        self._plan = load_plan(Options.parse(given | {"only": short_name(name)}))
        self._options = self._plan.options
        self._scorer = ProbeScorer(self._plan.scenario)
        self._probes = {probe.id: probe for probe in self._plan.probes()}
        self._notes: dict[str, str] = {}
        metadata["version"] = self._plan.designs[0].version
        metadata[OPTIONS_KEY] = describe(self._options)
        metadata[PLAN_KEY] = stamp(self._plan, self._probes.values())
        metadata["handover_not_measured"] = self._notes
        for _, variant, level, reason in self._plan.skipped:
            self._note(name, variant, level, reason)
        return [
            {key: getattr(probe, key) for key in _DOC_FIELDS} for probe in self._probes.values()
        ]

    def _note(self, task: str, variant: str, level: int, reason: str) -> None:
        if self._notes.setdefault(f"{variant}_{level}", reason) is reason:
            logger.warning(f"{task}: {variant} at {level:,} is not measured: {reason}.")

    def make_requests(self, docs: Sequence[Doc]) -> Iterator[Sequence[Request]]:
        options = self._options
        if self._plan.filler.own and not options.send_filler and not self.harness.stays_on_machine:
            remedy = 'add "send_filler": true to the handover metadata'
            raise refusal_to_send(options, "the model's endpoint", remedy)
        self._ruled_out: dict[Condition, tuple[Status, str]] = {}
        self._sent: dict[str, tuple[dict[str, Any], bool]] = {}
        self._written: dict[str, Sheet] = {}
        probes = [self._probes[doc["id"]] for doc in docs]
        requests = [self._requests(probe) for probe in probes]
        # A later prompt may have ruled out the level of an earlier one.
        for probe, its_requests in zip(probes, requests, strict=True):
            yield [self.placeholder()] if probe.condition in self._ruled_out else its_requests

    def _rule_out(self, probe: Probe, status: Status, reason: str) -> list[Request]:
        self._ruled_out[probe.condition] = status, reason
        self._note(self.config.task, probe.variant, probe.level, reason)
        return []

    def _ranks(self, probe: Probe) -> bool:
        return self.ranked and bool(probe.choices)

    def _requests(self, probe: Probe) -> list[Request]:
        harness, rank = self.harness, self._ranks(probe)
        if probe.condition in self._ruled_out:
            return []
        if probe.policy and not harness.is_engine:
            return self._rule_out(probe, "unsupported", NEEDS_ENGINE)
        if reason := past_window(probe, self._options.window):
            return self._rule_out(probe, "unsupported", reason)
        prompt = Prompt(probe, probe.content())
        if probe.arm == "focused":
            prompt = live_sheets.focused(prompt, self._plan.scenario)
        elif probe.arm == "written":
            sheet = self._written_sheet(prompt)
            if isinstance(sheet, str):
                return self._rule_out(probe, "too_long", sheet)
            prompt = live_sheets.written(prompt, sheet)
        context = harness.context(prompt.messages, probe.answer_prefix, rank)
        endings = continuations(probe.choices)
        room = harness.longest(endings) if rank else harness.reply_tokens
        seen: dict[str, Any] = prompt.seen() | {"prompt_tokens": harness.count(context)}
        if reason := harness.would_cut(seen["prompt_tokens"], seen["estimated_tokens"], room, rank):
            return self._rule_out(probe, "too_long", reason)
        self._sent[probe.id] = seen, str(context).rstrip().endswith("<think>")
        if rank and not harness.is_engine:
            return [("loglikelihood", (context, ending)) for ending in endings]
        stop = "\n\n" if probe.scoring == "history" else "\n"
        return [
            ("generate_until", (context, harness.generation_arguments(prompt.hints(rank), stop)))
        ]

    def _written_sheet(self, prompt: Prompt) -> Sheet | str:
        """The thread's sheet, or why lm-eval would cut the writer's prompts."""
        harness, thread = self.harness, prompt.probe.thread
        if thread not in self._written:
            writer = live_sheets.new_writer(self._plan.scenario)
            messages = live_sheets.raw_messages(prompt)
            contexts = [harness.context(writer.request(text), "Assistant:") for text in messages]
            longest = max(harness.count(context) or 0 for context in contexts)
            if reason := harness.would_cut(longest, 0, harness.reply_tokens, rank=False):
                return reason
            for text, reply in zip(messages, harness.generate(contexts), strict=True):
                writer.accept(text, reply)
            self._written[thread] = writer.sheet
        return self._written[thread]

    def make_record(self, doc: Doc, results: Sequence[Any]) -> Record:
        probe = self._probes[doc["id"]]
        if probe.condition in self._ruled_out:
            return unscored(probe, *self._ruled_out[probe.condition])
        seen, opened_thinking = self._sent[probe.id]
        if not self._ranks(probe):
            reply, truncated = self.harness.read(results[0], opened_thinking)
        elif self.harness.is_engine:
            reply, truncated = chosen(probe, results[0]), False
        else:
            likelihoods = [likelihood for likelihood, _ in results]
            reply, truncated = probe.choices[likelihoods.index(max(likelihoods))], False
        survived = getattr(results[0], "reading", {}).get("survived")
        return self._scorer.record(
            probe, probe.content(), reply, truncated, survived=survived, **seen
        )

    def metric_names(self) -> Iterable[str]:
        return metric_names(self._plan)

    def make_figures(self, records: list[Record]) -> Mapping[str, MetricValue]:
        return make_metrics(records)
