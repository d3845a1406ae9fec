"""A plan as an Inspect task. Its solver only asks: the scorer reads the reply."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model, ModelName, ModelOutput, StopReason, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.model._model import active_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolCall as InspectToolCall
from inspect_ai.util import EarlyStopping

from handover_audit.datasets_gen.frozen import refusal
from handover_audit.datasets_gen.options import Options, task_name
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.errors import InputError
from handover_audit.resolving import conversation_defaults, load_plan
from handover_audit.results.journal import E
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, plan_to_log
from handover_audit.scorers.metrics import task_label
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import RECORDS_KEY, Condition, JournalEntry, Record, Reply
from handover_audit.systems.agent import AgentAPI
from handover_audit.systems.asking import is_engine, stays_on_machine
from handover_audit.systems.consent import holds_history, refusal_to_send
from handover_audit.systems.hosting import HostedAPI
from handover_audit.systems.outputs import CONTEXT_KEY
from handover_audit.tasks.inspect_ai.asker import Asker
from handover_audit.tasks.inspect_ai.recording import Keep, recording_task
from handover_audit.tasks.inspect_ai.scoring import (
    bench,
    bench_figures,
    handover,
    recall,
    recall_figures,
)
from handover_audit.tasks.prompts import check_fit

if TYPE_CHECKING:
    from handover_audit.tasks.inspect_ai.backend import HandoverAPI

logger = logging.getLogger(__name__)
PROBES_A_SAMPLE = 100
_MOST_LOGGED_TOKENS = 10_000
_SAMPLE_FIELDS = ("thread", "measurement", "variant", "level", "arm")


def framework_task(options: Options) -> Task:
    model = active_model()  # Inspect builds a task that it is given by name once for each model.
    defaults = {}
    if model and _holds_history(model) and not options.is_bench:
        defaults = conversation_defaults(options, isinstance(model.api, AgentAPI))
    plan = load_plan(options.with_defaults(**defaults))
    for name, variant, level, reason in plan.skipped:
        logger.warning(f"Not measured: {name} ({variant}) at {level:,}, because {reason}.")
    warned: set[Condition] = set()

    def warn(record: E) -> E:
        if isinstance(record, Record) and record.detail and record.condition not in warned:
            warned.add(record.condition)
            where = f"{record.measurement} ({record.variant}) at {record.level:,}"
            logger.warning(f"Not scored: {where}: {record.detail}")
        return record

    probes = list(plan.probes())
    bare_only = options.layout is None and plan.options.layout == "message" and not options.is_bench
    task = build_task(plan, probes, probes, warn, bare_model_only=bare_only)
    if defaults:  # The same arguments once gave this system other threads.
        task.version = int(task.version) + 1
    return task


def _holds_history(model: Model) -> bool:
    return holds_history(ModelName(model).api, model.explicit_base_url)


def build_task(
    plan: Plan,
    planned: Sequence[Probe],
    waiting: Sequence[Probe],
    keep: Keep,
    name: str | None = None,
    bare_model_only: bool = False,
) -> Task:
    """A sample holds its question alone. The thread is written out when the sample runs."""
    options, by_id = plan.options, {probe.id: probe for probe in waiting}
    private = plan.private and not options.send_filler
    source: dict[str, object] = (
        {} if options.dataset or options.transcripts else {"scenario": options.scenario}
    )
    source |= {"private": True} if private else {}
    samples = [
        Sample(
            id=probe.id,
            input=probe.question,
            target=probe.answer,
            metadata={field: getattr(probe, field) for field in _SAMPLE_FIELDS} | source,
        )
        for probe in by_id.values()
    ]
    # `run` names its task, and has a report that rebuilds the failing threads.
    limits = {None: 0 if name else _MOST_LOGGED_TOKENS, True: math.inf, False: 0}
    asker = Asker(plan, waiting, keep, limits[options.log_prompts])
    logged = plan_to_log(plan, planned)

    async def put(model: Model, state: TaskState) -> Record:
        _check(plan, model)
        if bare_model_only and _holds_history(model) and not isinstance(model.api, AgentAPI):
            raise InputError(
                f"This task was made before its model was known, and would give {model} each "
                "thread as one message. Give it the layout chat, or message if you mean that."
            )
        record, reply, messages = await asker.put(by_id[str(state.sample_id)], model, state.epoch)
        if reply:
            state.messages = list(messages)
            show(reply, state)
        return record

    if options.tier:
        figures, metric = partial(bench_figures, tier=options.tier), bench(tier=options.tier)
    else:
        several = len(plan.designs) > 1
        figures, metric = (
            partial(recall_figures, by_measurement=several),
            recall(by_measurement=several),
        )
    return recording_task(
        "put_probe",
        put,
        name=name,
        display_name=None if name else task_label(plan),
        dataset=MemoryDataset(samples, name=plan.scenario.name),
        scorer=handover(encoding=options.encoding, described=logged["described"], private=private),
        scorer_name="handover",
        figures=figures,
        metrics=[metric],
        **_header(plan, logged),
    )


class ProbeWork:
    """A plan's probes, as a run's driver asks them."""

    is_graded = True

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def _scorer(self) -> ProbeScorer:
        return ProbeScorer(self.plan.scenario.values)

    def scored(self, entry: JournalEntry) -> JournalEntry:
        """An arm's own requests are kept too, and have no score."""
        return self._scorer.score(entry) if isinstance(entry, Record) else entry

    def task(
        self,
        planned: Sequence[Probe],
        waiting: Sequence[Probe],
        keep: Keep,
        at_once: int,
        stopping: EarlyStopping,
    ) -> Task:
        if len(waiting) <= PROBES_A_SAMPLE or self.plan.options.log_prompts:
            return build_task(self.plan, planned, waiting, keep, task_name(None))
        return _pooled_task(self.plan, planned, waiting, keep, at_once, stopping)


def _pooled_task(
    plan: Plan,
    planned: Sequence[Probe],
    waiting: Sequence[Probe],
    keep: Keep,
    at_once: int,
    stopping: EarlyStopping,
) -> Task:
    """Each sample takes waiting probes in turn, since a sample costs Inspect more than a probe."""
    asker, queue = Asker(plan, waiting, keep, 0), deque(waiting)

    @solver(name="put_probes")
    def make() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            _check(plan, model := get_model())
            # Filled in place, so that the log of an interrupted sample has them too.
            records = state.metadata[RECORDS_KEY] = []
            while len(records) < PROBES_A_SAMPLE:
                if await stopping.schedule_sample(state.sample_id, 1) or not queue:
                    break
                records.append((await asker.put(queue.popleft(), model)).record.model_dump_json())
            return state

        return solve

    count = min(len(waiting), len(waiting) // PROBES_A_SAMPLE + at_once + 1)
    samples = [Sample(id=n + 1, input="Probes, as they come.") for n in range(count)]
    header = _header(plan, plan_to_log(plan, planned))
    return Task(MemoryDataset(samples), solver=make(), name=task_name(None), **header)


def _header(plan: Plan, logged: dict[str, Any]) -> dict[str, Any]:
    return {
        # A sum, so that raising any measurement's version raises the audit's. The tools layout
        # has a version of its own, raised when its lookups came to be answered.
        "version": 1 + sum(design.version - 1 for design in plan.designs) + plan.has_tools,
        "metadata": {OPTIONS_KEY: plan.stored_options(), PLAN_KEY: logged},
    }


def _check(plan: Plan, model: Model) -> None:
    check_model(model, plan.options.answer)
    check_fit(plan, isinstance(model.api, AgentAPI), is_engine(model))
    system = model.config.system_message or active_generate_config().system_message
    if plan.options.is_bench and system:
        raise refusal("system_message")
    if plan.options.memory:
        cast("HandoverAPI", model.api).require_memory(plan.options.memory)
    if plan.private and not (plan.options.send_filler or stays_on_machine(model)):
        raise refusal_to_send(plan.options, str(model), "add -T send_filler=true")


def show(reply: Reply, state: TaskState) -> None:
    """As the sample's output, where Inspect's viewer and our scorer look for it."""
    if reply.status == "scored":
        stop: StopReason = "max_tokens" if reply.truncated else "stop"
        state.output = ModelOutput.from_content(reply.served_model or "", reply.text, stop)
        calls = [
            InspectToolCall(str(n), name, given) for n, (name, given) in enumerate(reply.tool_calls)
        ]
        state.output.message.tool_calls = calls or None
        state.messages.append(state.output.message)
        if reply.context is not None:
            state.store.set(CONTEXT_KEY, reply.context)


def check_model(model: Model, answer: str) -> None:
    if isinstance(model.api, HostedAPI):
        _ = model.api.function  # One that cannot be loaded stops the task.
    if answer == "rank" and not is_engine(model):
        from handover_audit.systems.ranking import rank_on_server

        rank_on_server(
            model,
            "Ranking needs the engine (--model handover/<model>), vLLM, SGLang or llama-server. "
            f"Set answer to generate, since {model} cannot rank",
        )
