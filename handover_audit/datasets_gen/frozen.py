"""The bench's options. One that would change its rows, or how they are scored, is refused."""

from typing import Any

from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.design import Design
from handover_audit.datasets_gen.filler import load_filler
from handover_audit.datasets_gen.measurements.bench import Bench
from handover_audit.datasets_gen.measurements.bench.ladder import LADDER, QUESTIONS, TIERS
from handover_audit.datasets_gen.options import (
    OptionError,
    Options,
    Resolved,
    given_for,
    short_name,
)
from handover_audit.datasets_gen.presets import BENCH, DEFAULT_TIER
from handover_audit.datasets_gen.scenarios import load_scenario, training_scenario
from handover_audit.errors import unknown

_FIXED: dict[str, Any] = {
    "preset": BENCH,
    "only": (BENCH,),
    "arms": (BASELINE,),
    "layout": "message",
    "answer": "generate",
}
_FIXED_IN_TEST: dict[str, Any] = {"scenario": "lockers", "seed": 0}
_OPEN = {"tier", "split", "threads", "window", "log_prompts", "encoding", "send_filler"}
_OPEN_IN_TRAIN = {"seed", "levels", "variants"}


def refusal(option: str) -> OptionError:
    hint = " Its rows ship with the package." if option == "dataset" else ""
    return OptionError(
        option,
        f"{option}: the bench is frozen, so that its scores compare, and this would change it."
        f"{hint} Run `--preset bench` or the task handover_bench without it.",
    )


def bench_design(asked: Options) -> tuple[Resolved, Design]:
    is_test, name = asked.split != "train", asked.tier or DEFAULT_TIER
    fixed = _FIXED | (_FIXED_IN_TEST if is_test else {})
    may_vary = _OPEN if is_test else _OPEN | _OPEN_IN_TRAIN
    for option, value in dict(asked, only=tuple(map(short_name, asked.only or ()))).items():
        if option not in may_vary and value not in (None, (), {}, fixed.get(option)):
            raise refusal(option)
    options = Resolved.of(asked, **fixed, tier=name, split=asked.split or "test")
    tier = TIERS[name]
    if is_test and (options.threads or 0) > tier.threads:
        raise OptionError(
            "threads",
            f"threads: the {name} tier has {tier.threads} for each part on each rung. Give fewer "
            "for a sample, or leave it out.",
        )
    if options.window and options.window < tier.window:
        raise OptionError(
            "tier",
            f"tier: {name} needs a window of {tier.window:,} tokens, and the model's is "
            f"{options.window:,}. A prompt that is cut would give a wrong score.",
        )
    parts = given_for(options.variants, BENCH) or tuple(Bench.variants)
    rungs = sorted(set(given_for(options.levels, BENCH) or tier.rungs))
    if stray := [part for part in parts if part not in Bench.variants]:
        raise unknown("bench variant", stray[0], Bench.variants)
    if not set(rungs) <= LADDER.keys():
        raise OptionError("levels", f"levels: the bench's rungs run from 1 to {len(LADDER)}.")
    scenario = load_scenario(fixed["scenario"]) if is_test else training_scenario()
    return options, Design(
        measurement=BENCH,
        version=Bench.version,
        rows_version=Bench.rows_version,
        scenario=scenario,
        filler=load_filler(scenario),
        layout=fixed["layout"],
        seed=options.seed,
        threads=options.threads or tier.threads,
        conditions=tuple(Bench().conditions([p for p in Bench.variants if p in parts], rungs)),
        questions=QUESTIONS,
        revision_worded=tuple(Bench.wording),
    )
