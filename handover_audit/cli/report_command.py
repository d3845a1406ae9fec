"""The commands that work from stored runs, and call no audited model."""

from pathlib import Path
from typing import Annotated

import typer

from handover_audit.cli import options
from handover_audit.errors import BAD_INPUT, GATE_NOT_PASSED, INCOMPLETE

Logs = Annotated[
    list[Path],
    typer.Argument(help="A run's folder, Inspect logs or lm-eval's output.", metavar="LOG..."),
]


def report(
    context: typer.Context,
    logs: Logs,
    out: options.OutFolder,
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
        Path | None, options.option("For comparison.html. Default: in handover-runs/.", "DIR")
    ] = None,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 on a regression.")] = False,
) -> None:
    """Pair runs with the first probe by probe, and say what got better or worse."""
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
    changes = [change for comparison in compared.comparisons for change in comparison.changes]
    if blind := [each.least_threads for each in changes if each.is_blind]:
        complain(f"The gate could not see a regression everywhere. Use --threads {max(blind)}.")
        raise typer.Exit(BAD_INPUT)
    say("Gate passed: no regression can be shown.")
