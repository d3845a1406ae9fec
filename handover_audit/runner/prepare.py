"""What a run is to do, settled and checked before any model is loaded or called."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.arms.base import BASELINE
from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options, Resolved
from handover_audit.datasets_gen.plan import Plan, make_plan, usual_arms
from handover_audit.datasets_gen.plugins import plugin_digests
from handover_audit.datasets_gen.presets import RUN_ARMS
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.streams import digest
from handover_audit.datasets_gen.transcripts import load_transcripts
from handover_audit.datasets_gen.tulving.options import NAME as TULVING
from handover_audit.datasets_gen.tulving.options import TulvingOptions, split_options
from handover_audit.datasets_gen.tulving.trials import Trial
from handover_audit.engine.trained_memory import open_memory
from handover_audit.errors import InputError
from handover_audit.resolving import conversation_defaults, load_plan, load_trials, program_defaults
from handover_audit.results.gate import check_bar, check_gate, gated_arm
from handover_audit.results.migrations import earlier_defaults
from handover_audit.results.schema import RunIdentity
from handover_audit.runner.adaptive.deciding import with_rounds
from handover_audit.runner.adaptive.search import check_searchable
from handover_audit.runner.config import RunConfig, RunOptions
from handover_audit.runner.folder import RUNS_FOLDER, goes_on
from handover_audit.runner.grading import NO_GRADER, Grader, grader_of
from handover_audit.runner.progress import Watcher
from handover_audit.systems.consent import refusal_to_send
from handover_audit.systems.system import System
from handover_audit.tasks.prompts import NEEDS_ENGINE, check_fit

_TULVING_ONLY = ("words", "independent", "running", "control")
_NOT_IN_THE_BENCH = ("grader", "find_limit", "until_decided", "gate")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Audit:
    system: System
    options: Resolved
    plan: Plan | None
    """None when only the Tulving-Watkins test runs."""
    trials: list[Trial]
    run: RunOptions
    grader: Grader | None = None

    @property
    def tulving(self) -> TulvingOptions | None:
        return self.trials[0].options if self.trials else None

    def identity(self) -> dict[str, Any]:
        """Runs that agree on this, and differ in threads or budget, are the same run."""
        identity: dict[str, Any] = {
            "model": self.system.name,
            "model settings": self.system.settings(),
            "seed": self.options.seed,
            "answer mode": self.options.answer,
            "measurements": list(self.threads()),
        }
        if plan := self.plan:
            identity |= {
                "scenario": plan.scenario.digest,
                "filler": plan.filler.digest,
                "window": self.options.window,
                "arms": plan.arms,
                "bar searched for": self.run.bar if self.run.find_limit else None,
            }
            if plan.most_threads:
                identity["sampling"] = "until decided"
            for design in plan.designs:
                name = design.measurement
                identity[f"{name} levels"] = [f"{v} {n}" for v, n in design.conditions]
                identity[f"{name} data"] = design.fingerprint
            if code := plugin_digests(plan.arms, [each.measurement for each in plan.designs]):
                identity["plugin code"] = code
            if self.options.memory:
                identity["memory"] = open_memory(self.options.memory).digest
            if self.run.grader:
                identity["grader"] = self.grader.label if self.grader else self.run.grader
        if self.tulving:
            first_list = [t.id for t in self.trials if t.thread == self.trials[0].thread]
            identity[f"{TULVING} data"] = digest(first_list)[:8]
        return identity

    def claim(self) -> RunIdentity:
        identity = json.loads(json.dumps(self.identity()))
        design = {name: value for name, value in identity.items() if name != "grader"}
        if plan := self.plan:
            # An alias can also take a line out of the filler.
            design |= {"scenario": plan.scenario.digest_without_aliases, "plugin code": None}
            design["filler"] = self.options.filler or self.options.dataset
            for each in plan.designs:
                design[f"{each.measurement} data"] = (each.rows_version, each.layout, each.shape)
        return RunIdentity(
            identity=identity,
            threads=self.threads(),
            design=digest(design)[:16],
            since=datetime.now(UTC),
            conversation_defaults=True,
        )

    def threads(self) -> dict[str, int]:
        designs = self.plan.designs if self.plan else ()
        threads = {design.measurement: design.threads for design in designs}
        return threads | ({TULVING: self.tulving.threads} if self.tulving else {})

    def default_folder(self) -> Path:
        """Named after the run, so the same command finds it and another does not collide."""
        # What a function closes over cannot be seen, so its replies are never taken on trust.
        is_function = callable(self.system.app) and not self.system.program
        unique = token_hex(4) if is_function else digest(self.identity())[:8]
        return RUNS_FOLDER / f"{self._slug}-{unique}"

    def subfolder(self) -> str:
        """Among the folders of several systems."""
        unique = digest(self.system.name, self.system.settings())[:6]
        return self.system.nickname or f"{self._slug}-{unique}"

    def destinations(self) -> list[str]:
        """The models elsewhere that see the filler, or replies that may quote it."""
        readers = (self.system, self.grader)
        return list(dict.fromkeys(r.label for r in readers if r and not r.stays_on_machine))

    @property
    def _slug(self) -> str:
        return re.sub(r"[^\w.-]+", "-", self.system.name.rstrip("/").rpartition("/")[2])


def prepare(config: RunConfig) -> list[Audit]:
    """One for each system, all on the same probes."""
    systems, asked, run = config
    check_bar(run.bar)
    for name in _NOT_IN_THE_BENCH if asked.is_bench else ():
        if getattr(run, name) not in (None, False, NO_GRADER):
            raise InputError(
                f"The bench is a fixed test with one score, and no grader, bar or verdict. Leave "
                f"out --{name.replace('_', '-')}."
            )
    counts_tokens = run.find_limit or run.until_decided or all(each.proxy for each in systems)
    if run.budget is not None and (run.budget < 1 or not counts_tokens):
        raise InputError(
            "--budget is a number of tokens, for --upstream, --find-limit or --until-decided."
        )
    if run.find_limit and run.until_decided:
        raise InputError("--find-limit already samples until decided. Leave out --until-decided.")
    for name in ("dataset", "threads", "transcripts"):
        if run.find_limit and getattr(asked, name):
            raise InputError(f"--find-limit chooses its own threads, so it takes no --{name}.")
    defaults = _defaults(config)
    if (asked.answer or defaults["answer"]) == "rank":
        for system in systems:
            system.check_ranking(offline=run.dry_run)
    audits = [_audit(system, config, defaults) for system in systems]
    if arm := gated_arm(run.gate, run.gate_arm):
        if run.find_limit:
            raise InputError("--gate judges a grid of cells, so it cannot go with --find-limit.")
        for audit in audits:
            check_gate(audit.plan, run.bar, arm)
    return audits


def _defaults(config: RunConfig) -> dict[str, Any]:
    """What `run` gives the options that are left open, whichever of its systems it audits."""
    systems, asked, run = config
    if asked.is_bench:
        return {"answer": "generate"}
    ranks = all(system.on_engine for system in systems) and not asked.transcripts
    defaults: dict[str, Any] = {"answer": "rank" if ranks else "generate"}
    has_probes = asked.only != (TULVING,)
    resumed = run.out if run.out and goes_on(run.out, run.reuse) else None
    earlier = earlier_defaults(resumed, asked.preset) if resumed else None
    if not asked.dataset:
        defaults |= {"preset": "quick"} | (earlier or {})
        if has_probes and not asked.arms and "arms" not in defaults:
            # Each arm has an agent's whole history bought again.
            is_metered = any(system.proxy for system in systems)
            defaults["arms"] = (BASELINE,) if is_metered else _default_arms(asked, run.dry_run)
    if has_probes and earlier is None and any(system.holds_history for system in systems):
        is_agent, is_program = all(s.is_agent for s in systems), all(s.program for s in systems)
        if is_program and not (asked.dataset or asked.transcripts):
            defaults |= (of_a_program := program_defaults(asked))
            asked = asked.with_defaults(**of_a_program)
        defaults |= conversation_defaults(asked, is_agent, is_program)
    return defaults


def _audit(system: System, config: RunConfig, defaults: Mapping[str, Any]) -> Audit:
    systems, asked, run = config
    window = system.local_window()
    if asked.preset == "long" and not asked.window:
        # Its levels follow the window, so every system gets the shortest.
        window = min(each.local_window() or each.listed_window() or 0 for each in systems) or None
    elif asked.is_bench and not (window or asked.window):
        window = system.listed_window()  # A tier that cannot fit is refused before it is paid for.
    options = asked.with_defaults(**defaults, system=system.prompt, window=window)
    own = run.model_dump(include=set(_TULVING_ONLY), exclude_none=True)
    # The Tulving-Watkins test is free recall unless asked: only that compares with people.
    measurements, tulving = split_options(options, own, "rank" if asked.answer == "rank" else None)
    trials = load_trials(tulving) if tulving else []
    if measurements:
        plan = _plan(system, systems, measurements, run)
        own_grader = None if asked.is_bench else system
        grader = grader_of(run.grader, run.grader_base_url, own_grader)
        return Audit(system, plan.options, plan, trials, run, grader)
    if run.find_limit or run.until_decided:
        raise InputError(f"{TULVING} has no pass or fail, and so no limit to find or decide.")
    if run.grader not in (None, NO_GRADER):
        raise InputError(f"{TULVING} is scored by the word, so it takes no --grader.")
    if asked.memory:
        raise InputError(f"{TULVING} has no arms, so it takes no --memory.")
    decided = trials[0].options.model_dump(include={"answer", "seed", "revision"})
    return Audit(system, Resolved.of(options, arms=(), **decided), None, trials, run)


def _plan(system: System, among: Sequence[System], options: Options, run: RunOptions) -> Plan:
    on_engine = all(each.on_engine for each in among)
    plan = load_plan(options, on_engine and not run.find_limit)
    if not on_engine and any(MEASUREMENTS[each.measurement].needs_engine for each in plan.designs):
        raise InputError(f"The {NEEDS_ENGINE}: --model handover/<hub id or folder>.")
    if options.preset == "long" and not options.window:
        raise InputError("--preset long runs up to the model's window. State it with --window.")
    check_fit(plan, system.is_agent, system.on_engine)
    if options.memory:
        model, revision = system.name.partition("/")[2], system.model_args.get("revision")
        open_memory(options.memory).check_decoder(model, revision)
    if run.find_limit:
        check_searchable(plan)
    if run.budget and (arms := [arm for arm in plan.arms if ARMS[arm].makes_requests]):
        raise InputError(f"--budget cannot count the tokens of the {arms[0]} arm's own requests.")
    return with_rounds(plan, run.bar) if run.until_decided else plan


def _default_arms(options: Options, dry_run: bool) -> tuple[str, ...]:
    """An arm that nobody asked for must not stop a run, as on a machine that is offline."""
    arms = usual_arms(options)
    if options.transcripts:
        rows = load_transcripts(options.transcripts, options.encoding).rows
        if any(row.facts is None for row in rows):
            return tuple(arm for arm in arms if not ARMS[arm].needs_facts)
    for arm in RUN_ARMS:
        try:
            if not dry_run:
                try_arm(make_plan(Options(only=("capacity",), arms=(arm,))), arm)
            arms.append(arm)
        except (InputError, OSError) as error:
            logger.warning(f"The {arm} arm is left out. {error}")
    return tuple(arms)


def try_arm(plan: Plan, arm: str) -> None:
    probe = next(probe for probe in plan.probes() if probe.arm == arm)
    ARMS[arm].apply(Prompt.of(probe, plan.scenario), [])


def with_consent(audit: Audit, watcher: Watcher) -> Audit:
    """The audit, once the user knows what is sent of their own chats and has agreed to it."""
    if not (audit.plan and audit.plan.private):
        return audit
    for line in private_lines(audit):
        watcher.note(line)
    if audit.options.send_filler or not audit.destinations():
        return audit
    get_consent(audit.options, audit.destinations(), watcher)
    options = Resolved.of(audit.options, send_filler=True)
    return replace(audit, options=options, plan=replace(audit.plan, options=options))


def get_consent(options: Options, destinations: Sequence[str], watcher: Watcher) -> None:
    refusal = refusal_to_send(options, " and ".join(destinations), "add --send-filler")
    if not (agreed := watcher.confirm(str(refusal), "Or send them now?")):
        raise refusal if agreed is None else InputError("Nothing was sent.")


def private_lines(audit: Audit) -> Iterator[str]:
    if not (audit.plan and audit.plan.private):
        return
    filler = audit.plan.filler
    if transcripts := audit.plan.designs[0].transcripts:
        rows, threads = transcripts.rows, len(transcripts.conversations)
        yield f"{transcripts.path}: {len(rows):,} rows in {threads:,} conversations."
        if lone := sum(len(row.label.values) < 2 for row in rows):
            yield f"  {lone:,} list no `stale` or `values`, so a wrong value there is `unclear`."
    if audit.options.filler:
        left_out = sum(filler.left_out.values())
        yield f"{audit.options.filler}: {filler.kept:,} messages kept, {left_out:,} left out."
        yield from (f"  {reason}: {count:,}" for reason, count in filler.left_out.items())
    if audit.system.app:
        yield f"The messages go to {audit.system.name}, and wherever it sends them."
