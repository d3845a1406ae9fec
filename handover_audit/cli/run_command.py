from pathlib import Path
from typing import Annotated

import typer

from handover_audit.cli import data_options as data
from handover_audit.cli import model_options as target_options
from handover_audit.cli.data_options import option
from handover_audit.cli.gate_options import (
    GATE_NOT_PASSED,
    INCOMPLETE,
    Gate,
    GateArm,
    gated_arm,
    passes_gate,
)
from handover_audit.errors import InputError


def run(
    context: typer.Context,
    model: target_options.Model = None,
    base_url: target_options.BaseUrl = None,
    app: target_options.App = None,
    model_args: target_options.ModelArgs = None,
    generation: target_options.Generation = None,
    max_tokens: target_options.MaxTokens = None,
    temperature: target_options.Temperature = None,
    max_connections: target_options.MaxConnections = None,
    max_retries: target_options.MaxRetries = None,
    timeout: target_options.Timeout = None,
    answer: target_options.Answer = None,
    scenario: data.Scenario = None,
    filler: data.Filler = None,
    preset: data.Preset = None,
    only: data.Only = None,
    arms: data.Arms = None,
    levels: data.Levels = None,
    variants: data.Variants = None,
    facts: data.Facts = None,
    threads: data.Threads = None,
    questions: data.Questions = None,
    update_slots: data.UpdateSlots = None,
    layout: data.Layout = None,
    seed: data.Seed = None,
    window: data.Window = None,
    dataset: data.Dataset = None,
    revision: data.Revision = None,
    words: data.Words = None,
    independent: Annotated[
        bool | None, typer.Option("--independent", help="Tulving-Watkins: ask each cue alone.")
    ] = None,
    control: Annotated[
        bool | None, typer.Option(help="Tulving-Watkins: run the unstudied control (default).")
    ] = None,
    bar: Annotated[float, option("The recall that a cell must reach to pass.", "SHARE")] = 0.9,
    find_limit: Annotated[
        bool, typer.Option("--find-limit", help="Search for where recall fails.")
    ] = False,
    budget: Annotated[int | None, option("Most prompt tokens for the search.", "TOKENS")] = None,
    gate: Gate = False,
    gate_arm: GateArm = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Size the run, and call no model.")
    ] = False,
    price_in: Annotated[float | None, option("Of a million prompt tokens.", "PRICE")] = None,
    price_out: Annotated[float | None, option("Of a million reply tokens.", "PRICE")] = None,
    send_filler: Annotated[
        bool, typer.Option("--send-filler", help="Let your chats leave the machine.")
    ] = False,
    show_filler: Annotated[
        bool, typer.Option("--show-filler", help="Quote your chats in the report.")
    ] = False,
    out: Annotated[Path | None, option("Default: a folder in handover-runs/.", "DIR")] = None,
) -> None:
    """Audit a model. The same command again resumes the run."""
    from handover_audit.cli import preflight
    from handover_audit.cli.console import ProgressWatcher, complain, say, show
    from handover_audit.report import terminal
    from handover_audit.report.files import write_reports
    from handover_audit.results.failing_threads import failing_threads
    from handover_audit.results.gate import check_gate
    from handover_audit.runner.prepare import OPTION_NAMES, Audit
    from handover_audit.runner.run import run_audit
    from handover_audit.systems.secrets import shown_command

    system = target_options.make_system(context.params)
    given = data.given_options(context, OPTION_NAMES)
    audit = Audit.prepare(system, given, bar, find_limit, budget)
    if arm := gated_arm(gate, gate_arm):
        if find_limit:
            raise InputError("--gate judges a grid of cells, so it cannot go with --find-limit.")
        check_gate(audit.plan, bar, arm)
    if dry_run:
        preflight.dry_run(audit, price_in, price_out)
        return
    audit = preflight.confirm_filler(audit)
    folder = out or audit.default_folder()
    with ProgressWatcher() as watcher:
        finished = run_audit(audit, folder, watcher, shown_command(context.obj))
    results = finished.results
    show(terminal.render(results))
    failures = failing_threads(audit.plan, finished.records, show_filler) if audit.plan else []
    write_reports(results, folder, failures, show_filler)
    say(f"Wrote report.html and results.json to {folder}")
    if not results.complete:
        complain(finished.stopped or "Some requests failed.")
        if not any(limit.ended == "budget" for limit in results.limits):
            complain("Run the same command to go on.")
        raise typer.Exit(INCOMPLETE)
    if arm and not passes_gate(results, arm):
        raise typer.Exit(GATE_NOT_PASSED)
