"""`--gate`, for `run` and `report`."""

from typing import TYPE_CHECKING, Annotated

import typer

from handover_audit.errors import InputError

GATE_NOT_PASSED = 1
BAD_INPUT = 2
INCOMPLETE = 3


if TYPE_CHECKING:
    from handover_audit.results.schema import Results

Gate = Annotated[
    bool, typer.Option("--gate", help="Exit 0 only if the arm passes the bar in every cell.")
]
GateArm = Annotated[
    str | None, typer.Option(help="The arm that --gate judges. Default: none.", metavar="ARM")
]


def gated_arm(gate: bool, arm: str | None) -> str | None:
    """None without --gate."""
    from handover_audit.results.gate import check_arm

    if not gate:
        if arm is not None:
            raise InputError("--gate-arm does nothing without --gate. Add --gate.")
        return None
    arm = "none" if arm is None else arm
    check_arm(arm)
    return arm


def passes_gate(results: "Results", arm: str) -> bool:
    """Also says so, with the reasons."""
    from handover_audit.cli.console import say
    from handover_audit.report.sentences import bar_text
    from handover_audit.results.gate import judge

    passed, reasons = judge(results, arm)
    say(f"Gate {'passed' if passed else 'not passed'}: arm {arm}, bar {bar_text(results.bar)}.")
    for reason in reasons:
        say(f"  {reason}")
    return passed
