"""The commands that make and check what an audit runs on."""

import csv
import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handover_audit.cli import options
from handover_audit.cli.options import option
from handover_audit.errors import INCOMPLETE, InputError

if TYPE_CHECKING:
    from handover_audit.datasets_gen.scenario import Attribute, Scenario

_SHOWN = 20


def generate(
    context: typer.Context,
    out: options.OutFolder,
    scenario: options.Scenario = None,
    filler: options.Filler = None,
    preset: options.Preset = None,
    tier: Annotated[
        list[str] | None, option("The bench's, as in 4k,32k,128k. Default: 4k.", "LIST")
    ] = None,
    split: Annotated[str | None, option("The bench's: test (default) or train.", "NAME")] = None,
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
    tiers = [each.strip() for listed in given.pop("tier", ()) for each in listed.split(",")]
    asked = Options.parse(given).with_defaults(preset="quick")
    manifest = write_dataset(asked, out, words, tiers)
    for name, subset in manifest.subsets.items():
        say(f"{name}: {subset.rows:,} rows")
    for name, variant, level, reason in manifest.probes.skipped if manifest.probes else ():
        say(f"Left out {name} ({variant}) at {level:,}: {reason}.")


def publish(
    folder: Annotated[Path, typer.Argument(help="A folder from `generate`.", metavar="DIR")],
    repo: Annotated[str, typer.Option(help="The Hub id, as in team/probes.", metavar="ID")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone read it.")] = False,
    allow_own_data: Annotated[
        bool,
        typer.Option("--allow-own-data", help="Upload data made from your own files."),
    ] = False,
) -> None:
    """Upload a generated dataset to the Hugging Face Hub, privately unless --public."""
    from handover_audit.cli.console import say
    from handover_audit.datasets_gen.presets import BENCH
    from handover_audit.hub.upload import upload

    published = upload(folder, repo, public, allow_own_data)
    say(f"Published {published.repo} ({'private' if published.private else 'public'}).")
    if published.left_out:
        say(f"Not uploaded, as `generate` did not write them: {', '.join(published.left_out)}")
    if public and published.private:
        say("It was private already and stays so. Change that in its settings on the Hub.")
    for task in published.manifest.tasks:
        say(f"Run it with: inspect eval hf/{published.repo}/{task}@{published.commit}")
    if published.manifest.preset != BENCH:
        say(f"Run it with: --dataset {published.repo} --revision {published.commit}")


def eval_results(
    run: Annotated[Path, typer.Argument(help="The folder of a whole bench run.", metavar="DIR")],
    dataset: Annotated[str, option("The Hub id under which the bench was published.", "ID")],
    revision: options.Revision = None,
    out: Annotated[
        Path | None, option("Where .eval_results goes. Default: the run's folder.", "DIR")
    ] = None,
) -> None:
    """Write a bench score as the entry that the Hub shows on a model's page."""
    from handover_audit.cli.console import say
    from handover_audit.hub.eval_results import FOLDER, write_entry
    from handover_audit.results import load_results
    from handover_audit.systems.consent import OWN_CODE

    results = load_results(run)
    own_code = "source" in results.model_settings or results.model.startswith(OWN_CODE)
    if own_code or results.stateful or results.mixture:
        raise InputError("The entry is a model's, and this run is of a system around one.")
    path = write_entry(results.score, dataset, revision, out or results.folder or run)
    say(f"Wrote {path}. To propose it for the model's page:")
    say(f"  hf upload MODEL_ID {shlex.quote(str(path.parent))} {FOLDER} --create-pr")


def init(
    file: Annotated[Path, typer.Argument(help="The YAML file to create.")] = Path("scenario.yaml"),
) -> None:
    """Write a commented scenario to start from."""
    from handover_audit.datasets_gen.scenarios import STARTER

    if file.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{file}: the starter is YAML, so end its name in .yaml.")
    try:
        with file.open("xb") as new:
            new.write(STARTER.read_bytes())
    except FileExistsError:
        raise InputError(f"{file} already exists and was left alone. Give another name.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be written ({error.strerror}).") from None
    typer.echo(f"Wrote {file}. Edit it, then run: handover-audit check {file}")


def check(
    file: Annotated[str, typer.Argument(help="A scenario file, or a shipped scenario's name.")],
    encoding: options.Encoding = None,
) -> None:
    """Validate a scenario, and show what was read and a sample thread."""
    from handover_audit.datasets_gen.scenarios import load_scenario, unread_columns

    scenario = load_scenario(file, encoding)
    sample = sample_thread(file, encoding)
    lines = [
        f"{file} is a valid scenario.",
        f"Layout: {scenario.layout}",
        f"Subjects: {len(scenario.subjects) + len(scenario.more_subjects):,}",
        f"Most facts in a thread: {scenario.most_facts:,}",
        *_language(scenario),
    ]
    if unread := unread_columns(file, encoding):
        lines.append(f"Ignored columns: {', '.join(_shortened(unread))}")
    for attribute in scenario.attributes:
        lines += ["", *_summary(attribute)]
    typer.echo("\n".join([*lines, "", "Sample thread", "", sample]))


def _language(scenario: "Scenario") -> list[str]:
    from handover_audit.datasets_gen.filler import load_filler
    from handover_audit.datasets_gen.scenarios.language import english_parts

    lines = [f"Language: {scenario.language}"] if scenario.language else []
    if scenario.phrases.small_talk:
        filler = load_filler(scenario)
        reasons = "".join(f"; left out, {why}: {n:,}" for why, n in filler.left_out.items())
        lines.append(f"Small talk: {filler.kept:,} lines{reasons}")
    if scenario.own and scenario.language != "en":
        parts = ", ".join(english_parts(scenario)) or "nothing"
        lines += textwrap.wrap(f"Still in built-in English: {parts}", 100, subsequent_indent="  ")
    return lines


def _summary(attribute: "Attribute") -> list[str]:
    """The values as they were read, so that a stray row or a badly split alias shows."""
    groups: dict[str, list[str]] = {}
    for value in attribute.values + attribute.more_values:
        aliases = f" ({' | '.join(value.aliases)})" if value.aliases else ""
        groups.setdefault(value.group or "no group", []).append(value.name + aliases)
    listed = [f"{group}: {'; '.join(_shortened(names))}" for group, names in groups.items()]
    indirect = "" if attribute.wording.indirect else ", no indirect questions"
    more = f" and {len(attribute.more_values):,} more" if attribute.more_values else ""
    heading = f"{attribute.name}: {len(attribute.values):,} values{more}{indirect}"
    return [heading, *(f"  {line}" for line in _shortened(listed))]


def _shortened(entries: list[str]) -> list[str]:
    if len(entries) <= _SHOWN:
        return entries
    return [*entries[: _SHOWN - 2], f"({len(entries) - _SHOWN + 1:,} more)", entries[-1]]


def sample_thread(scenario: str, encoding: str | None = None) -> str:
    from handover_audit.datasets_gen.options import Options
    from handover_audit.datasets_gen.plan import make_plan
    from handover_audit.datasets_gen.scenarios import load_scenario

    facts = min(3, load_scenario(scenario, encoding).most_facts)
    shape = {"only": "update_depth", "levels": 2, "facts": facts, "questions": 1, "arms": "sheet"}
    probe = next(
        make_plan(Options.parse({"scenario": scenario, "encoding": encoding, **shape})).probes()
    )
    turns = [f"{turn['role']}: {turn['content']}" for turn in probe.content().messages]
    return "\n".join([*turns, "", f"Right answer: {probe.answer}"])


def check_words(
    file: Annotated[
        Path | None, typer.Argument(help="A CSV or xlsx word list. Default: the shipped one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the list, rhymes filled in, to this new CSV file.")
    ] = None,
    encoding: options.Encoding = None,
) -> None:
    """Check a Tulving-Watkins word list, and fill in its missing rhymes."""
    from handover_audit.datasets_gen.tulving.checker import check_list
    from handover_audit.datasets_gen.tulving.entries import SHIPPED_LIST
    from handover_audit.datasets_gen.tulving.options import TulvingOptions
    from handover_audit.datasets_gen.tulving.trials import plan_trials

    path = str(file or SHIPPED_LIST)
    checked = check_list(path, encoding)
    if checked.faults:
        raise InputError("\n".join(checked.faults))
    typer.echo(f"Targets: {len(checked.entries)}. Rhymes filled in: {checked.rhymes_filled}.")
    for kind, relation in checked.relations.items():
        typer.echo(f"Cues of kind {kind}: TARGET {relation} CUE.")
    if checked.unknown:
        typer.echo(
            f"Not in the pronouncing dictionary, so unchecked: {', '.join(checked.unknown)}."
        )
    if out:
        _write(checked.rows(), out)
        typer.echo(f"Wrote {out}.")
    plan_trials(TulvingOptions(words=path, encoding=encoding))
    typer.echo("The default test can draw its lists from these words.")


def _write(rows: Iterable[list[str]], out: Path) -> None:
    try:
        with out.open("x", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
    except FileExistsError:
        raise InputError(f"{out} exists already. Name a new file.") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}).") from None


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
