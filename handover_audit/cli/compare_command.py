from pathlib import Path
from typing import Annotated

import typer

from handover_audit.cli.report_command import read_without_secrets


def compare(
    first: Annotated[Path, typer.Argument(help="A run's folder, or logs.", metavar="A")],
    second: Annotated[Path, typer.Argument(help="The run to set against it.", metavar="B")],
) -> None:
    """Pair two runs probe by probe, and say what got better or worse from A to B."""
    from handover_audit.cli.console import show
    from handover_audit.report.comparison import render
    from handover_audit.results.compare import compare_runs

    before, after = read_without_secrets([first]), read_without_secrets([second])
    show(render(compare_runs(before, after), before.results(), after.results()))
