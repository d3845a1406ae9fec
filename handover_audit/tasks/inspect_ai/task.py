"""A plan as an Inspect task."""

import logging
from collections.abc import Awaitable, Callable, Container, Iterable
from typing import TypeVar

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import Model, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from pydantic import BaseModel

from handover_audit.datasets_gen.options import Answer, Options, describe
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.errors import InputError
from handover_audit.hub.stored_plan import load_plan
from handover_audit.results.logs.logged_plan import OPTIONS_KEY, PLAN_KEY, stamp
from handover_audit.scorers.records import RECORD_KEY, Condition, Record
from handover_audit.systems.asking import is_engine, stays_on_machine
from handover_audit.systems.consent import refusal_to_send
from handover_audit.tasks.inspect_ai.examiner import Examiner
from handover_audit.tasks.inspect_ai.scoring import handover, recall

R = TypeVar("R", bound=BaseModel)
logger = logging.getLogger(__name__)
_SAMPLE_FIELDS = ("thread", "measurement", "variant", "level", "arm")


def framework_task(options: Options) -> Task:
    plan = load_plan(options)
    for name, variant, level, reason in plan.skipped:
        logger.warning(f"Not measured: {name} ({variant}) at {level:,}, because {reason}.")
    warned: set[Condition] = set()

    def warn(record: Record) -> None:
        if record.status != "scored" and record.condition not in warned:
            warned.add(record.condition)
            where = f"{record.measurement} ({record.variant}) at {record.level:,}"
            logger.warning(f"Not scored: {where}: {record.detail}")

    return build_task(plan, plan.options, plan.probes(), on_record=warn)


def build_task(
    plan: Plan,
    options: Options,
    probes: Iterable[Probe],
    skip: Container[str] = (),
    on_record: Callable[[Record], None] = lambda record: None,
    name: str | None = None,
) -> Task:
    """A sample holds its question alone. The thread is written out when the sample runs."""
    probes = list(probes)
    by_id = {probe.id: probe for probe in probes if probe.id not in skip}
    samples = [
        Sample(
            id=probe.id,
            input=probe.question,
            target=probe.answer,
            metadata={field: getattr(probe, field) for field in _SAMPLE_FIELDS},
        )
        for probe in by_id.values()
    ]
    examiner = Examiner(plan, options.answer == "rank")

    async def examine(model: Model, state: TaskState) -> Record:
        check_answer_mode(model, options.answer)
        if plan.filler.own and not options.send_filler and not stays_on_machine(model):
            raise refusal_to_send(options, str(model), "add -T send_filler=true")
        return await examiner.examine(by_id[str(state.sample_id)], model, state)

    return Task(
        name=name,
        dataset=MemoryDataset(samples, name=plan.scenario.name),
        solver=recording("put_probe", examine, on_record),
        scorer=handover(),
        metrics=[recall(by_measurement=len(plan.designs) > 1)],
        # A sum, so that raising any measurement's version raises the audit's.
        version=1 + sum(design.version - 1 for design in plan.designs),
        metadata={OPTIONS_KEY: describe(options), PLAN_KEY: stamp(plan, probes)},
    )


def recording(
    name: str, examine: Callable[[Model, TaskState], Awaitable[R]], on_record: Callable[[R], None]
) -> Solver:
    """A solver that leaves each sample's record where its scorer looks for it."""

    @solver(name=name)
    def make() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            record = await examine(get_model(), state)
            state.store.set(RECORD_KEY, record.model_dump())
            on_record(record)
            return state

        return solve

    return make()


def check_answer_mode(model: Model, answer: Answer) -> None:
    if answer == "rank" and not is_engine(model):
        raise InputError(
            f"Ranking needs the engine (--model handover/<model>), and {model} only generates. "
            "Set answer to generate."
        )
