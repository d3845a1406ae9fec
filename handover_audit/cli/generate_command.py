import typer

from handover_audit.cli import options


def generate(
    context: typer.Context,
    out: options.OutFolder,
    scenario: options.Scenario = None,
    filler: options.Filler = None,
    preset: options.Preset = None,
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
    words: options.Words = None,
    plugin: options.Plugin = None,
    encoding: options.Encoding = None,
) -> None:
    """Write every task's probes, or those of --only, as a Hugging Face dataset."""
    from handover_audit.cli.console import say
    from handover_audit.datasets_gen.options import Options
    from handover_audit.hub.export import write_dataset

    given = {k: v for k, v in options.given_options(context).items() if k in Options.model_fields}
    manifest = write_dataset(Options.parse({"preset": "quick", **given}), out, words)
    for name, subset in manifest.subsets.items():
        say(f"{name}: {subset.rows:,} rows")
    for name, variant, level, reason in manifest.probes.skipped if manifest.probes else ():
        say(f"Left out {name} ({variant}) at {level:,}: {reason}.")
