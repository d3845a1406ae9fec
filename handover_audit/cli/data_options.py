"""The data options that `run` and `generate` share. They are checked by `Options`, not here."""

from typing import Annotated, Any

import typer


def option(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar)


Scenario = Annotated[
    str | None, option("lockers (default), medicines, support, or your own file.", "NAME|FILE")
]
Filler = Annotated[str | None, option("Your own conversations, to put between facts.", "FILE")]
Preset = Annotated[str | None, option("quick (default), standard, essay or long.", "NAME")]
Only = Annotated[list[str] | None, option("Measurements, as in capacity,update_depth.", "LIST")]
Arms = Annotated[
    list[str] | None,
    option("Of none, sheet, placebo, restate, focused, written. Default: none,sheet.", "LIST"),
]
Levels = Annotated[list[str] | None, option("As in update_depth=0,1,3. May repeat.", "LIST")]
Variants = Annotated[list[str] | None, option("As in update_depth=plain,indirect.", "LIST")]
Facts = Annotated[list[str] | None, option("Facts in a thread, as in update_depth=32.", "LIST")]
Threads = Annotated[int | None, option("Threads for each cell: the sample size.", "N")]
Questions = Annotated[int | None, option("Questions for each thread.", "N")]
UpdateSlots = Annotated[int | None, option("Updates in every update-depth thread.", "N")]
Layout = Annotated[str | None, option("message or chat. Default: the scenario's.", "NAME")]
Seed = Annotated[int | None, option("Default: 0.", "N")]
Window = Annotated[int | None, option("The model's stated context window.", "TOKENS")]
Words = Annotated[str | None, option("Your own word list, for tulving_watkins.", "FILE")]
Dataset = Annotated[
    str | None, option("Run stored probes: a folder from `generate`, or a Hub id.", "DIR|ID")
]
Revision = Annotated[str | None, option("The Hub dataset's branch, tag or commit.", "NAME")]


def given_options(context: typer.Context, fields: Any) -> dict[str, Any]:
    """The command's parameters that are among `fields` and were given."""
    return {k: v for k, v in context.params.items() if k in fields and v not in (None, (), [])}
