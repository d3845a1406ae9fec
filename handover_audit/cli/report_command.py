from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handover_audit.cli.exits import GATE_NOT_PASSED, INCOMPLETE
from handover_audit.cli.gate_options import Gate, GateArm, gated_arm, passes_gate
from handover_audit.errors import InputError

if TYPE_CHECKING:
    from handover_audit.results.examples import Failure
    from handover_audit.results.logs.evidence import Evidence
    from handover_audit.results.schema import Results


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

    if bar is not None:
        check_bar(bar)
    arm = gated_arm(gate, gate_arm)
    run = read_without_secrets(logs)
    results = run.results(bar)
    _save(run, results, out, in_place=any(out.resolve() == log.resolve() for log in logs))
    write_reports(results, out, _failures(run, show_filler), show_filler)
    show(terminal.render(results))
    say(f"Report: {out / PAGE_FILE}")
    passed = arm is None or passes_gate(results, arm)
    if not results.complete:
        raise typer.Exit(INCOMPLETE)
    if not passed:
        raise typer.Exit(GATE_NOT_PASSED)


def read_without_secrets(paths: list[Path]) -> "Evidence":
    """A framework's log holds the model's arguments as they were typed, keys and all."""
    from handover_audit.audit.secrets import without_secrets
    from handover_audit.results.logs.find import read_run

    run = read_run(paths)
    run.info.model_settings = without_secrets(run.info.model_settings)
    return run


def _save(run: "Evidence", results: "Results", out: Path, in_place: bool) -> None:
    """With its records, so that the folder can be compared, or reported on again."""
    from handover_audit.audit.folder import RUN_FILE, write_whole
    from handover_audit.results.journal import PROBES_FILE, TRIALS_FILE
    from handover_audit.results.logs.output import ELSEWHERE, check_output
    from handover_audit.results.schema import RESULTS_FILE

    files = {}
    if not (in_place and run.stored):
        if (out / RUN_FILE).exists():
            raise InputError(f"{out} is a run's own folder. {ELSEWHERE}")
        check_output(out, run)
        for name, records in ((PROBES_FILE, run.records), (TRIALS_FILE, run.trials)):
            if records:
                files[name] = "".join(f"{record.model_dump_json()}\n" for record in records)
    files[RESULTS_FILE] = results.model_dump_json(indent=1)
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            write_whole(out / name, text)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def _failures(run: "Evidence", show_filler: bool) -> list["Failure"]:
    from handover_audit.cli.console import complain
    from handover_audit.results.examples import failing_threads

    try:
        return [f for plan in run.plans() for f in failing_threads(plan, run.records, show_filler)]
    except InputError as error:
        complain(f"The page shows no failing threads, as they cannot be made again. {error}")
        return []
