from pathlib import Path
from typing import Annotated

import typer

from handover_audit.cli import data_options as data


def generate(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The folder to write.", metavar="DIR")],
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
    words: data.Words = None,
) -> None:
    """Write every task's probes, or those of --only, as a Hugging Face dataset."""
    from handover_audit.cli.console import say
    from handover_audit.datasets_gen.options import Options
    from handover_audit.hub.export import write_dataset

    given = data.given_options(context, Options.model_fields)
    manifest = write_dataset(Options.parse({"preset": "quick", **given}), out, words)
    for name, subset in manifest.subsets.items():
        say(f"{name}: {subset.rows:,} rows")
    for name, variant, level, reason in manifest.probes.skipped if manifest.probes else ():
        say(f"Left out {name} ({variant}) at {level:,}: {reason}.")
