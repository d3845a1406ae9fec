"""Records -> results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from statistics import median_low
from typing import Any

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import ArmInfo
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.measurements.base import MeasurementInfo
from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import TIERS
from handover_audit.datasets_gen.plan import Plan
from handover_audit.datasets_gen.presets import BENCH, DEFAULT_TIER
from handover_audit.results.schema import LeftOut, Results, RunInfo
from handover_audit.results.serving.diagnosis import diagnose, mark_past_window
from handover_audit.results.tulving.traces import build_traces
from handover_audit.scorers.bench import BenchScore, bench_score
from handover_audit.scorers.breakdown import make_breakdown
from handover_audit.scorers.cells import failing_cells, make_cells
from handover_audit.scorers.effects import make_effects, make_gains
from handover_audit.scorers.estimates import estimate
from handover_audit.scorers.limits import Limit, make_limits
from handover_audit.scorers.records import Condition, JournalEntry, Record, grouped
from handover_audit.scorers.tulving.records import TrialRecord

_LIBRARIES = ("handover-audit", "inspect-ai", "lm-eval", "transformers", "torch")
_COMMONEST = 10
_SHOWN_CHARACTERS = 120


def library_versions() -> dict[str, str]:
    found = {}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def plan_info(plan: Plan) -> dict[str, Any]:
    """The fields of RunInfo that a plan decides."""
    names = [*(d.measurement for d in plan.designs), *(each.measurement for each in plan.skipped)]
    return {
        "scenario": plan.scenario.name,
        "scenario_digest": plan.scenario.digest,
        "filler": plan.filler.use,
        "task_versions": {design.measurement: design.version for design in plan.designs},
        "measurements": {
            name: MeasurementInfo.model_validate(MEASUREMENTS[name]) for name in names
        },
        "arms": {arm: ArmInfo.model_validate(ARMS[arm]) for arm in plan.arms},
        "values": plan.scenario.values,
        "first_round": plan.designs[0].threads if plan.most_threads else None,
    }


def build_results(
    info: RunInfo,
    records: list[Record],
    planned: int,
    skipped: dict[Condition, str] | None = None,
    arms: Iterable[str] = (),
    trials: Sequence[TrialRecord] = (),
    searched: list[Limit] | None = None,
) -> Results:
    """`skipped` conditions, with their reasons, get an empty cell in each of `arms`.

    `searched` holds the limits of a search. It sampled each level until decided, which voids
    fixed-sample verdicts and effects, so there are none.
    """
    serving = diagnose(records)
    paused = estimate([record for record in records if record.purpose == "paused"])
    records = [record for record in records if record.in_a_cell]
    entries: list[JournalEntry] = [*records, *trials]
    served = served_models(entries)
    replies = [reply for entry in entries for reply in entry.stored_replies()]
    swapped, only_bench = len(served) > 1 and not info.mixture, [*info.task_versions] == [BENCH]
    bar = None if searched is not None or swapped or only_bench else info.bar
    score = _score(info, [record for record in records if record.measurement == BENCH], swapped)
    errors = [record.detail for record in records if record.status == "error"]
    errors += [trial.error for trial in trials if trial.error is not None]
    finished = len(records) + len(trials) - len(errors)
    # Beside an audit's logs, the bench must not move the verdict.
    records = [record for record in records if only_bench or record.measurement != BENCH]
    anytime = info.first_round is not None
    unfit = grouped(records, lambda r: r.status == "inapplicable").get(True, [])
    left_out = {record.condition for record in unfit}
    cells = make_cells(
        [r for r in records if r.condition not in left_out], bar, skipped, arms, anytime
    )
    thresholds = [record.threshold for record in records if record.threshold]
    # A run that ends at a failure in its first round has let the answers choose its size.
    reached = max((record.thread_index + 1 for record in records), default=0)
    chosen = info.ended_early == "failed" and reached < (info.first_round or 0)
    fixed = [] if searched is not None or chosen else fixed_sample(records, info)
    mark_past_window(cells, serving)
    # A wrong answer on general knowledge is no sign of a missing alias.
    of_facts = (r for r in records if r.attribute and r.scoring != "choice")
    unknown = [r.reply for r in of_facts if r.outcome in ("no_answer", "unclear")]
    if searched is not None:
        planned += sum(record.status != "error" for record in records)
    results = Results(
        **dict(info),
        planned=planned,
        finished=finished,
        complete=finished >= planned,
        score=score,
        cells=cells,
        failing=failing_cells(records, cells, info.bar, anytime),
        served_models=served,
        fallbacks=Counter(name for reply in replies for name in reply.fallbacks),
        stateful=any(record.stateful for record in records),
        has_users=any(record.has_users for record in records),
        compaction_threshold=median_low(thresholds) if thresholds else None,
        left_out=[
            LeftOut(
                measurement=name, variants=list(dict.fromkeys(r.variant for r in its)), reason=why
            )
            for (name, why), its in grouped(
                unfit, lambda r: (r.measurement, r.detail or "")
            ).items()
        ],
        gains=make_gains(fixed),
        effects=make_effects(fixed),
        limits=make_limits(cells) if searched is None else searched,
        serving=serving,
        traces=build_traces(trials) or None,
        breakdown=make_breakdown(fixed or records, bar),
        commonest_no_answers=_commonest(unknown),
        commonest_errors=_commonest(errors),
    )
    if replies and results.fallbacks.get("default_temperature") == len(replies):
        results.model_settings.pop("temperature", None)  # The provider's client left it out.
    results.examine(paused)
    return results


def _score(info: RunInfo, records: Sequence[Record], swapped: bool) -> BenchScore | None:
    if BENCH not in info.task_versions:
        return None
    rungs = {rung for _, rung in info.options["designs"][BENCH]["conditions"]}
    tiers = [name for name, each in TIERS.items() if set(each.rungs) == rungs]
    withheld = None
    if (ran := info.task_versions[BENCH]) != Bench.version:
        withheld = f"the run is of version {ran} of the bench"
    elif swapped:
        withheld = "the replies came from more than one model"
    elif info.rescored_with:
        withheld = "the replies were read by another scenario's values"
    return bench_score(records, tiers[0] if tiers else DEFAULT_TIER, withheld)


def served_models(entries: Iterable[JournalEntry]) -> Counter[str]:
    """Replies by the model's name. A diagnosis's own probes are in no verdict, and do not count."""
    judged = (each for each in entries if not isinstance(each, Record) or each.in_a_cell)
    return Counter(r.served_model for e in judged for r in e.stored_replies() if r.served_model)


def fixed_sample(records: Sequence[Record], info: RunInfo) -> list[Record]:
    """The records whose number was settled before any was read, as paired differences need."""
    return [r for r in records if info.first_round is None or r.thread_index < info.first_round]


def _commonest(texts: Iterable[str | None]) -> dict[str, int]:
    counts = Counter((text or "")[:_SHOWN_CHARACTERS] for text in texts)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_COMMONEST])
