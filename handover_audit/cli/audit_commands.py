"""The commands that audit a system, or work from its stored runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from handover_audit.cli import options
from handover_audit.cli.options import option
from handover_audit.errors import BAD_INPUT, GATE_NOT_PASSED, INCOMPLETE, InputError


def run(
    context: typer.Context,
    config: Annotated[
        str | None, option("These options in YAML. Flags override it.", "FILE")
    ] = None,
    model: options.Model = None,
    system: Annotated[
        list[str] | None, option("A system prompt, in place of the scenario's. May repeat.", "TEXT")
    ] = None,
    base_url: options.BaseUrl = None,
    app: options.App = None,
    agent: options.Agent = None,
    acp: Annotated[
        str | None, option("An Agent Client Protocol program, or a profile: opencode.", "COMMAND")
    ] = None,
    upstream: Annotated[
        str | None, option("An agent's model server, to reach through a recording proxy.", "URL")
    ] = None,
    proxy_port: Annotated[
        int | None, option("The proxy's port, for a service that is already running.", "PORT")
    ] = None,
    fill: Annotated[
        str | None, option("How to reach compaction: tokens, or overstated usage.", "HOW")
    ] = None,
    model_args: options.ModelArgs = None,
    generation: options.Generation = None,
    max_tokens: options.MaxTokens = None,
    temperature: options.Temperature = None,
    max_connections: options.MaxConnections = None,
    max_retries: options.MaxRetries = None,
    timeout: options.Timeout = None,
    mixture: options.Mixture = None,
    answer: options.Answer = None,
    grader: options.Grader = None,
    grader_base_url: options.GraderBaseUrl = None,
    scenario: options.Scenario = None,
    filler: options.Filler = None,
    transcripts: options.Transcripts = None,
    preset: options.Preset = None,
    tier: options.Tier = None,
    only: options.Only = None,
    arms: options.Arms = None,
    levels: options.Levels = None,
    variants: options.Variants = None,
    facts: options.Facts = None,
    threads: options.Threads = None,
    questions: options.Questions = None,
    update_slots: options.UpdateSlots = None,
    layout: options.Layout = None,
    seed: options.Seed = None,
    window: options.Window = None,
    dataset: options.Dataset = None,
    revision: options.Revision = None,
    memory: Annotated[
        str | None, option("A folder from `train-memory`. It adds the larimar arm.", "DIR")
    ] = None,
    words: options.Words = None,
    plugin: options.Plugin = None,
    encoding: options.Encoding = None,
    independent: Annotated[
        bool | None, typer.Option("--independent", help="Tulving-Watkins: ask each cue alone.")
    ] = None,
    running: Annotated[
        bool | None,
        typer.Option("--running", help="Tulving-Watkins: probe a chat's targets in that one chat."),
    ] = None,
    control: Annotated[
        bool | None, typer.Option(help="Tulving-Watkins: run the unstudied control (default).")
    ] = None,
    bar: options.Bar = None,
    find_limit: Annotated[
        bool | None, typer.Option("--find-limit", help="Search for where recall fails.")
    ] = None,
    until_decided: Annotated[
        bool | None,
        typer.Option("--until-decided", help="Sample each cell until it passes or fails."),
    ] = None,
    budget: Annotated[
        int | None,
        option("Most prompt tokens: for --upstream, --find-limit or --until-decided.", "TOKENS"),
    ] = None,
    gate: options.GateFlag = None,
    gate_arm: options.GateArm = None,
    dry_run: Annotated[
        bool | None, typer.Option("--dry-run", help="Size the run, and call no model.")
    ] = None,
    price_in: Annotated[float | None, option("Of a million prompt tokens.", "PRICE")] = None,
    price_out: Annotated[float | None, option("Of a million reply tokens.", "PRICE")] = None,
    send_filler: options.SendFiller = None,
    show_filler: options.ShowFiller = None,
    log_prompts: Annotated[
        bool | None, typer.Option("--log-prompts", help="Keep every whole prompt in logs/.")
    ] = None,
    reuse: Annotated[
        list[str] | None, option("A run whose replies to the same prompts are taken over.", "DIR")
    ] = None,
    label: options.Label = None,
    out: Annotated[Path | None, option("Default: a folder in handover-runs/.", "DIR")] = None,
) -> None:
    """Audit a model. The same command again resumes a run that is unfinished."""
    from handover_audit.api import run_audit
    from handover_audit.cli.console import complain, conclude, say, show_comparison
    from handover_audit.runner.dry_run import Workload
    from handover_audit.systems.secrets import shown_command

    given = options.given_options(context)
    for flag, name in (("-M", "model_args"), ("-G", "generation")):
        given[name] = _pairs(flag, given.get(name, ())) or None
    for flag in ("--base-url", "--app", "--agent", "--acp", "--upstream"):
        if sum(argument.partition("=")[0] == flag for argument in context.obj) > 1:
            if len(set(model or ())) > 1:
                raise InputError(f"To give each model its own {flag}, list `systems` in --config.")
            complain(f"Only the last {flag} is used. For several, list `systems` in --config.")
    given["model"] = list(dict.fromkeys(model or ())) or None
    outcome = run_audit(**given, command=shown_command(context.obj))
    each_system = outcome if isinstance(outcome, list) else [outcome]
    if isinstance(each_system[0], Workload):
        for line in "\n\n".join(each.text for each in each_system).splitlines():
            say(line)
        return
    statuses = [conclude(results, resumable=True) for results in each_system]
    if compared := getattr(outcome, "compared", None):
        show_comparison(compared)
    raise typer.Exit(max(statuses))


def _pairs(flag: str, pairs: Sequence[str]) -> dict[str, Any]:
    from handover_audit.runner.config import setting

    found = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"{flag} takes KEY=VALUE.")
        name = key.replace("-", "_")
        found[name] = setting(name, text)
    return found


Logs = Annotated[
    list[Path],
    typer.Argument(help="A run's folder, Inspect logs or lm-eval's output.", metavar="LOG..."),
]


def report(
    context: typer.Context,
    logs: Logs,
    out: options.OutFolder,
    label: options.Label = None,
    bar: options.Bar = None,
    gate: options.GateFlag = None,
    gate_arm: options.GateArm = None,
    show_filler: options.ShowFiller = None,
) -> None:
    """Build the results and the page from logs, with no model call."""
    from handover_audit import api
    from handover_audit.cli.console import conclude

    given = options.given_options(context)
    raise typer.Exit(conclude(api.report(*given.pop("logs"), **given)))


def rescore(
    context: typer.Context,
    logs: Logs,
    out: options.OutFolder,
    label: options.Label = None,
    scenario: Annotated[
        str | None, options.option("A corrected scenario. Default: the run's.", "FILE")
    ] = None,
    transcripts: Annotated[
        str | None, options.option("Transcripts with corrected labels. Default: the run's.", "FILE")
    ] = None,
    encoding: options.Encoding = None,
    grader: options.Grader = None,
    grader_base_url: options.GraderBaseUrl = None,
    send_filler: options.SendFiller = None,
    bar: options.Bar = None,
    gate: options.GateFlag = None,
    gate_arm: options.GateArm = None,
    show_filler: options.ShowFiller = None,
) -> None:
    """Read a run's stored replies again, without calling the audited model."""
    from handover_audit import api
    from handover_audit.cli.console import conclude

    given = options.given_options(context)
    raise typer.Exit(conclude(api.rescore(*given.pop("logs"), **given)))


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(help="Runs' folders, or logs. The first is the baseline.", metavar="A B..."),
    ],
    out: Annotated[
        Path | None,
        options.option("For comparison.html, .csv and .json. Default: in handover-runs/.", "DIR"),
    ] = None,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 on a regression.")] = False,
) -> None:
    """Draw runs as one curve, and say what got better or worse than in the first."""
    from handover_audit import api
    from handover_audit.cli.console import complain, say, show_comparison

    compared = api.compare(*runs, out=out)
    show_comparison(compared)
    if not gate:
        return
    if not all(results.complete for results in compared.runs):
        complain("Gate not passed: a run is partial.")
        raise typer.Exit(INCOMPLETE)
    if compared.regressions:
        for line in ("Gate not passed.", *(f"  {each}" for each in compared.regressions)):
            say(line)
        raise typer.Exit(GATE_NOT_PASSED)
    if not all(comparison.changes for comparison in compared.comparisons):
        complain("The gate has nothing to judge: it needs a recall or a score in every run.")
        raise typer.Exit(BAD_INPUT)
    changes = [change for comparison in compared.comparisons for change in comparison.changes]
    if blind := [each.least_threads for each in changes if each.is_blind]:
        complain(f"The gate could not see a regression everywhere. Use --threads {max(blind)}.")
        raise typer.Exit(BAD_INPUT)
    say("Gate passed: no regression can be shown.")
