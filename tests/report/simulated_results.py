"""Results of simulated readers, with no framework in between."""

import random
from typing import NamedTuple

import readers
from harnesses import scored

from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import Plan, make_plan
from handover_audit.datasets_gen.tokens import estimate_tokens
from handover_audit.datasets_gen.tulving.options import TulvingOptions
from handover_audit.datasets_gen.tulving.trials import plan_trials
from handover_audit.results.build import build_results, plan_info
from handover_audit.results.failing_threads import failing_threads
from handover_audit.results.schema import Results, RunInfo
from handover_audit.scorers.records import Record, Reply
from handover_audit.scorers.tulving.records import record_trial


class Run(NamedTuple):
    plan: Plan
    records: list[Record]
    results: Results

    def failures(self, **options):
        return failing_threads(self.plan, self.records, **options)


def right(probe, content):
    return probe.answer


def reading(reader):
    return lambda probe, content: reader(content.messages)


def stale_without_sheet(probe, content):
    return readers.first_value(content.messages) if probe.arm == "none" else probe.answer


def erratic(seed=0):
    """Worse on longer threads and better with a sheet, and wrong in every way."""
    rng = random.Random(seed)

    def answer(probe, content):
        if rng.random() < 1 / (1 + probe.tokens / (400 if probe.arm == "none" else 3_000)):
            return probe.answer or "I don't know."
        wrong = [*probe.stale * 3, *rng.sample(content.in_thread, 2), "Hard to say."]
        return rng.choice(wrong)

    return answer


def info(**fields):
    return RunInfo(**{"model": "simulated", "seed": 0, "answer": "generate", "bar": 0.9, **fields})


def trials(**options):
    rng = random.Random(0)
    return [
        record_trial(trial, [Reply(text=rng.choice([trial.target, "No idea."])) for _ in range(2)])
        for trial in plan_trials(TulvingOptions(threads=2, **options))
    ]


def simulate(answer, bar=0.9, unfinished=0, searched=None, with_trials=False, **options):
    """`answer(probe, content)` gives a reply, or the whole record."""
    plan = make_plan(Options.parse({"preset": "quick", "threads": 8, "questions": 1, **options}))
    records = []
    for probe in plan.probes():
        content = probe.content()
        reply = answer(probe, content)
        if isinstance(reply, str):
            size = estimate_tokens(content.insert) or None
            reply = scored(plan.scenario, probe, content, reply, sheet_tokens=size)
        records.append(reply)
    done = trials() if with_trials else []
    results = build_results(
        info(bar=bar, command="handover-audit run --model simulated", **plan_info(plan)),
        records,
        planned=0 if searched else len(records) + len(done) + unfinished,
        skipped={each[:3]: each.reason for each in plan.skipped},
        arms=plan.arms,
        trials=done,
        searched=searched,
    )
    return Run(plan, records, results)
