import shlex
from typing import Annotated

import typer

from handover_audit.cli import options
from handover_audit.cli.options import option
from handover_audit.errors import INCOMPLETE


def train_memory(
    context: typer.Context,
    out: options.OutFolder,
    model: Annotated[
        str | None, option("A Hub id or a folder. Default: SmolLM2-135M.", "NAME")
    ] = None,
    scenario: options.Scenario = None,
    steps: Annotated[int | None, option("Of 32 facts each. Default: 240.", "N")] = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a memory for the larimar arm. The same command again resumes it."""
    from handover_audit import api
    from handover_audit.cli.console import complain, say

    try:
        info = api.train_memory(**options.given_options(context))
    except KeyboardInterrupt:
        complain("Interrupted. The same command again resumes from the last checkpoint.")
        raise typer.Exit(INCOMPLETE) from None
    lines, updates = info.held_out["lines"], info.held_out["updates"]
    say(f"Of facts about subjects that it never saw, {lines:.0%} were read back, and {updates:.0%}")
    say("of those in a wording that it never saw. To audit it:")
    audit = ["handover-audit", "run", "--model", f"handover/{info.decoder}", "--memory", str(out)]
    say(f"  {shlex.join(audit + (['--scenario', scenario] if scenario else []))}")
