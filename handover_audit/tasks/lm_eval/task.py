"""A measurement as an lm-eval task."""

import logging
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.frozen import refusal
from handover_audit.datasets_gen.measurements import AUDIT
from handover_audit.datasets_gen.options import Options, short_name
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe, Prompt
from handover_audit.errors import InputError
from handover_audit.resolving import load_plan
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, plan_to_log
from handover_audit.scorers.bench import BENCH_METRICS, bench_metrics
from handover_audit.scorers.metrics import MetricValue, make_metrics, metric_names, task_label
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import (
    Condition,
    Record,
    Reply,
    Status,
    not_measured,
    prompt_hash,
    record_of,
    unanswered,
)
from handover_audit.systems.consent import refusal_to_send
from handover_audit.tasks.lm_eval.base_task import Answered, Doc, GeneratedTask, Request
from handover_audit.tasks.prompts import (
    ArmRequests,
    asking_key,
    check_fit,
    chosen,
    continuations,
    hints_of,
    unsendable,
)

logger = logging.getLogger("lm_eval.handover_audit")
_DOC_FIELDS = ("id", "thread", "measurement", "variant", "level", "arm", "question", "answer")


class MeasurementTask(GeneratedTask):
    ANSWERS_IN_JSON = True

    def make_docs(self, name: str, given: dict[str, Any], metadata: dict[str, Any]) -> list[Doc]:
        options = Options.parse(given | {"only": short_name(name)})
        self._plan = load_plan(options, beside=AUDIT if self.in_audit else ())
        self._options = self._plan.options
        calls = (
            m.get("tool_calls")
            for d in self._plan.designs
            if d.transcripts
            for row in d.transcripts.rows
            for m in row.history
        )
        if self._plan.has_tools or any(calls):
            raise InputError(
                "lm-eval gives a model no tools, and keeps no tool calls. Run the tools layout, or "
                "transcripts with tool calls, with `handover-audit run` or in Inspect."
            )
        self._scorer = ProbeScorer(self._plan.scenario.values)
        self._probes = {probe.id: probe for probe in self._plan.probes()}
        self._notes: dict[str, str] = {}
        metadata["version"] = self._plan.designs[0].version
        metadata[OPTIONS_KEY] = self._plan.stored_options()
        metadata[PLAN_KEY] = plan_to_log(self._plan, self._probes.values())
        metadata["handover_not_measured"] = self._notes
        for _, variant, level, reason in self._plan.skipped:
            self._note(name, variant, level, reason)
        return [
            {key: getattr(probe, key) for key in _DOC_FIELDS} for probe in self._probes.values()
        ]

    @property
    def plan(self) -> Plan:
        """As it is run: lm-eval's --system_instruction is a system prompt too."""
        system = self.harness.system_instruction or self._options.system
        return replace(self._plan, options=self._options.model_copy(update={"system": system}))

    def label(self, name: str) -> str:
        return task_label(self.plan, name=name)

    def _note(self, task: str, variant: str, level: int, reason: str) -> None:
        if self._notes.setdefault(f"{variant}_{level}", reason) is reason:
            logger.warning(f"{task}: {variant} at {level:,} is not measured: {reason}.")

    def make_requests(self, docs: Sequence[Doc]) -> Iterator[Sequence[Request | Answered]]:
        options = self._options
        check_fit(self._plan, False, self.harness.is_engine)
        if options.is_bench and self.harness.system_instruction:
            raise refusal("system_instruction")
        if self._plan.private and not options.send_filler and not self.harness.stays_on_machine:
            remedy = 'add "send_filler": true to the handover metadata'
            raise refusal_to_send(options, "the model's endpoint", remedy)
        self._ruled_out: dict[Condition, tuple[Status, str]] = {}
        self._sent: dict[str, tuple[Record, Any]] = {}
        self._failed: dict[str, Reply] = {}
        probes = [self._probes[doc["id"]] for doc in docs]
        self._prepared = self._arm_replies(probes)
        requests = [self._requests(probe) for probe in probes]
        # A later prompt may have ruled out the level of an earlier one.
        for probe, its_requests in zip(probes, requests, strict=True):
            is_sent = its_requests and probe.condition not in self._ruled_out
            yield its_requests if is_sent else [self.placeholder()]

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
        if reason := unsendable(probe, self._options.window, harness.is_engine):
            return self._rule_out(probe, "unsupported", reason)
        prompt = Prompt.of(probe, self._plan.scenario)
        replies = self._prepared.get(asking_key(probe), [])
        if isinstance(replies, Reply):
            if replies.status == "too_long":
                return self._rule_out(probe, "too_long", replies.detail or "too long")
            self._failed[probe.id] = replies
            return []
        prompt = ARMS[probe.arm].apply(prompt, replies)
        # The usual prefix starts a sentence, which JSON cannot finish.
        prefix = "Answer:" if probe.structured else probe.answer_prefix
        context = harness.context(prompt.messages, prefix, rank)
        endings = continuations(probe.choices)
        room = harness.longest(endings) if rank else harness.reply_tokens
        record = record_of(prompt, Reply(prompt_tokens=harness.count(context)))
        if harness.chat_template is None:
            record.in_turns = False  # They are written out as one text.
        if reason := harness.would_cut(record.prompt_tokens, record.estimated_tokens, room, rank):
            return self._rule_out(probe, "too_long", reason)
        self._sent[probe.id] = record, context
        if rank and not harness.is_engine:
            return [("loglikelihood", (context, ending)) for ending in endings]
        stop = "\n\n" if probe.scoring == "history" else "\n"
        arguments = harness.generation_arguments(hints_of(prompt, rank), stop, probe.structured)
        return [("generate_until", (context, arguments))]

    def _arm_replies(self, probes: Sequence[Probe]) -> dict[Hashable, list[str] | Reply]:
        """To the arms' own requests, or the one that failed. Threads go in step, as one batch."""
        harness, window = self.harness, self._options.window
        asking = {
            asking_key(probe): probe
            for probe in probes
            if ARMS[probe.arm].makes_requests and not unsendable(probe, window, harness.is_engine)
        }
        live = {
            key: ArmRequests(ARMS[probe.arm], Prompt.of(probe, self._plan.scenario))
            for key, probe in asking.items()
        }
        done: dict[Hashable, list[str] | Reply] = {key: each.replies for key, each in live.items()}
        while live:
            contexts = {}
            for key, each in live.items():
                if each.request:
                    context = harness.context(each.request, "Assistant:")
                    size = harness.count(context)
                    if size and (reason := harness.would_cut(size, 0, harness.reply_tokens, False)):
                        done[key] = Reply(status="too_long", detail=reason)
                    else:
                        contexts[key] = context
            for key, reply in zip(contexts, harness.generate([*contexts.values()]), strict=True):
                if reply.status == "scored":
                    live[key].answer(reply)
                else:
                    done[key] = reply
            live = {key: live[key] for key in contexts if not isinstance(done[key], Reply)}
        return done

    def make_record(self, doc: Doc, results: Sequence[Any]) -> Record:
        probe = self._probes[doc["id"]]
        if probe.condition in self._ruled_out:
            return unanswered(probe, *self._ruled_out[probe.condition], sent=False)
        if failed := self._failed.get(probe.id):
            return unanswered(probe, failed.status, f"while writing the sheet: {failed.detail}")
        record, context = self._sent[probe.id]
        if not self._ranks(probe):
            reply = self.harness.read(results[0], context, probe.structured)
        elif self.harness.is_engine:
            reply = self.harness.read(results[0], context)
            reply.text = chosen(probe, reply.text)
        else:
            likelihoods = [likelihood for likelihood, _ in results]
            text = probe.choices[likelihoods.index(max(likelihoods))]
            reply = Reply(text=text, prompt_hash=prompt_hash(context))
        if reply.status != "scored":
            return unanswered(probe, reply.status, reply.detail)
        reply.prompt_tokens = reply.prompt_tokens or record.prompt_tokens
        fields = reply.model_dump(exclude={"text"}) | {"raw_reply": reply.text}
        return self._scorer.score(record.model_copy(update=fields))

    def metric_names(self) -> Iterable[str]:
        return BENCH_METRICS if self._options.is_bench else metric_names(self._plan)

    def higher_is_better(self) -> dict[str, bool]:
        if self._options.is_bench:
            return dict.fromkeys(BENCH_METRICS, True)
        return super().higher_is_better()

    def make_figures(self, records: list[Record]) -> Mapping[str, MetricValue]:
        for (_, variant, level), reason in not_measured(records).items():
            if f"{variant}_{level}" not in self._notes:
                self._note(self.config.task, variant, level, reason)
        if errors := [record.detail for record in records if record.failed]:
            logger.warning(f"{self.config.task}: {len(errors):,} probes failed, as in: {errors[0]}")
        tier = self._options.tier
        return bench_metrics(records, tier) if tier else make_metrics(records)
