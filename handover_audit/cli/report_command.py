from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handover_audit.cli.gate_options import (
    GATE_NOT_PASSED,
    INCOMPLETE,
    Gate,
    GateArm,
    gated_arm,
    passes_gate,
)
from handover_audit.errors import InputError

if TYPE_CHECKING:
    from handover_audit.results.failing_threads import FailingThread
    from handover_audit.results.logs.stored_run import StoredRun


def report(
    logs: Annotated[
        list[Path],
        typer.Argument(help="Inspect logs, lm-eval's output, or a run's folder.", metavar="LOG..."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.", metavar="DIR")],
    bar: Annotated[
        float | None,
        typer.Option(help="The recall to reach. Default: the run's, or 0.9.", metavar="SHARE"),
    ] = None,
    gate: Gate = False,
    gate_arm: GateArm = None,
    show_filler: Annotated[
        bool, typer.Option("--show-filler", help="Quote your own filler on the page.")
    ] = False,
) -> None:
    """Build the results and the page from logs, with no model call."""
    from handover_audit.cli.console import say, show
    from handover_audit.report import terminal
    from handover_audit.report.files import PAGE_FILE, write_reports
    from handover_audit.results.gate import check_bar
    from handover_audit.results.logs.stored_run import save_report

    if bar is not None:
        check_bar(bar)
    arm = gated_arm(gate, gate_arm)
    run = read_without_secrets(logs)
    results = run.results(bar)
    save_report(run, results, out)
    write_reports(results, out, _failures(run, show_filler), show_filler)
    show(terminal.render(results))
    say(f"Report: {out / PAGE_FILE}")
    passed = arm is None or passes_gate(results, arm)
    if not results.complete:
        raise typer.Exit(INCOMPLETE)
    if not passed:
        raise typer.Exit(GATE_NOT_PASSED)


def read_without_secrets(paths: list[Path]) -> "StoredRun":
    """A framework's log holds the model's arguments as they were typed, keys and all."""
    from handover_audit.results.logs.find import read_run
    from handover_audit.systems.secrets import without_secrets

    run = read_run(paths)
    run.info.model_settings = without_secrets(run.info.model_settings)
    return run


def _failures(run: "StoredRun", show_filler: bool) -> list["FailingThread"]:
    from handover_audit.cli.console import complain
    from handover_audit.results.failing_threads import failing_threads

    try:
        return [f for plan in run.plans() for f in failing_threads(plan, run.records, show_filler)]
    except InputError as error:
        complain(f"The page shows no failing threads, as they cannot be made again. {error}")
        return []
