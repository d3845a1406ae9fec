import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from handover_audit.cli import data_options as data
from handover_audit.cli import model_options as target_options
from handover_audit.cli.exits import INCOMPLETE


def _option(help_text: str, metavar: str) -> Any:
    return typer.Option(help=help_text, metavar=metavar)


def _tulving(help_text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, rich_help_panel="Tulving-Watkins")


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
    words: Annotated[str | None, _tulving("Your own word list.", metavar="FILE")] = None,
    independent: Annotated[bool | None, _tulving("Ask each cue alone.", "--independent")] = None,
    control: Annotated[bool | None, _tulving("Also run the unstudied control (default).")] = None,
    bar: Annotated[float, _option("The recall that a cell must reach to pass.", "SHARE")] = 0.9,
    out: Annotated[Path | None, _option("Default: a folder in handover-runs/.", "DIR")] = None,
) -> None:
    """Audit a model. The same command again resumes the run."""
    from handover_audit.audit.prepare import OPTION_NAMES, Audit
    from handover_audit.audit.run import run_audit
    from handover_audit.cli.console import ProgressWatcher, complain, say, show
    from handover_audit.report import terminal
    from handover_audit.results.schema import RESULTS_FILE

    target = target_options.make_target(context.params)
    audit = Audit.prepare(target, data.given_options(context, OPTION_NAMES), bar)
    folder = out or audit.default_folder()
    with ProgressWatcher() as watcher:
        finished = run_audit(audit, folder, watcher, shlex.join(["handover-audit", *context.obj]))
    show(terminal.render(finished.results))
    say(f"Results: {folder / RESULTS_FILE}")
    if finished.stopped or not finished.results.complete:
        complain(f"{finished.stopped or 'Some requests failed.'} Run the same command to go on.")
        raise typer.Exit(INCOMPLETE)
