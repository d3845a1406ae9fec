"""Check a word list for the Tulving-Watkins test."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handover_audit.cli.options import Encoding
from handover_audit.errors import InputError

if TYPE_CHECKING:
    from handover_audit.datasets_gen.tulving.entries import Entry


def check_words(
    file: Annotated[
        Path | None, typer.Argument(help="A CSV or xlsx word list. Default: the shipped one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the list, rhymes filled in, to this new CSV file.")
    ] = None,
    encoding: Encoding = None,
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
    if checked.unknown:
        typer.echo(
            f"Not in the pronouncing dictionary, so unchecked: {', '.join(checked.unknown)}."
        )
    if out:
        _write(checked.entries, out)
        typer.echo(f"Wrote {out}.")
    plan_trials(TulvingOptions(words=path, encoding=encoding))
    typer.echo("The default test can draw its lists from these words.")


def _write(entries: Iterable["Entry"], out: Path) -> None:
    from handover_audit.datasets_gen.tulving.entries import COLUMNS

    try:
        with out.open("x", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            for entry in entries:
                topics = " ".join(sorted(entry.topics))
                writer.writerow([entry.target, *entry.associates, *entry.rhymes, topics])
    except FileExistsError:
        raise InputError(f"{out} exists already. Name a new file.") from None
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}).") from None
