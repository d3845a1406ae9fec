"""Results go to standard output; progress and complaints to standard error."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console, RenderableType

from handover_audit.errors import GATE_NOT_PASSED, INCOMPLETE
from handover_audit.report import bench, comparison, terminal
from handover_audit.report.comparison import Compared
from handover_audit.report.files import PAGE_FILE
from handover_audit.report.sentences import bar_text
from handover_audit.report.terminal import plain
from handover_audit.results.schema import Results, described_by

_WIDTH_IN_A_FILE = 100


def show(renderables: Iterable[RenderableType]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_IN_A_FILE)
    with console.capture() as captured:
        for renderable in renderables:
            console.print(renderable)
    # Rich pads lines with spaces, which get in the way when the output is pasted.
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def say(text: str) -> None:
    Console().print(plain(text), soft_wrap=True)


def complain(text: str) -> None:
    Console(stderr=True).print(plain(text), soft_wrap=True)


def conclude(results: Results, resumable: bool = False) -> int:
    """Show a run, and return the exit status that it calls for."""
    with described_by(results):
        show((bench.render if bench.is_bench(results) else terminal.render)(results))
    say(f"Full report: {Path(results.folder or '', PAGE_FILE)}")
    if (gate := results.gate) and (results.complete or not resumable):
        passed = "passed" if gate.passed else "not passed"
        say(f"Gate {passed}: arm {gate.arm}, bar {bar_text(results.bar)}.")
        for reason in filter(None, [gate.caveat, *gate.reasons]):
            say(f"  {reason}")
    if not results.complete:
        if resumable:
            complain(results.stopped or "Some requests failed.")
            if not (results.out_of_budget or results.ended_early):
                complain("Run the same command to go on.")
        return INCOMPLETE
    if results.score and results.score.withheld:
        return INCOMPLETE
    return GATE_NOT_PASSED if gate and not gate.passed else 0


def show_comparison(compared: Compared) -> None:
    with described_by(*compared.runs):
        show(comparison.render(compared))
    if compared.page:
        say(f"Wrote {compared.page}")
