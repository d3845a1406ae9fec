"""The options that several commands share. They are checked by the API, not here."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(help_text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar)


Scenario = Annotated[
    str | None,
    option(
        "lockers, medicines, support, coding, or your own file. Default: lockers for a model, "
        "support for an endpoint, application or agent, and coding for --acp.",
        "NAME|FILE",
    ),
]
Filler = Annotated[str | None, option("Your own conversations, to put between facts.", "FILE")]
Preset = Annotated[str | None, option("quick (default), standard, essay, long or bench.", "NAME")]
Tier = Annotated[str | None, option("The bench's: 4k (default), 32k or 128k tokens.", "NAME")]
Only = Annotated[list[str] | None, option("Measurements, as in capacity,update_depth.", "LIST")]
Arms = Annotated[
    list[str] | None,
    option(
        (
            "Of none, sheet, placebo, restate, focused, written, written_focused, append_only, "
            "pruned, larimar, larimar_unscoped, or a plugin's."
        ),
        "LIST",
    ),
]
Levels = Annotated[list[str] | None, option("As in update_depth=0,1,3. May repeat.", "LIST")]
Variants = Annotated[list[str] | None, option("As in update_depth=plain,indirect.", "LIST")]
Facts = Annotated[list[str] | None, option("Facts in a thread, as in update_depth=32.", "LIST")]
Threads = Annotated[int | None, option("Threads for each cell: the sample size.", "N")]
Questions = Annotated[int | None, option("Questions for each thread.", "N")]
UpdateSlots = Annotated[int | None, option("Updates in every update-depth thread.", "N")]
Layout = Annotated[
    str | None,
    option("message, chat or tools. Only a bare model gets message by default.", "NAME"),
]
Seed = Annotated[int | None, option("Default: 0.", "N")]
Window = Annotated[int | None, option("The model's stated context window.", "TOKENS")]
Words = Annotated[str | None, option("Your own word list, for tulving_watkins.", "FILE")]
Plugin = Annotated[
    list[str] | None, option("Python that registers arms or measurements. May repeat.", "FILE")
]
Encoding = Annotated[
    str | None, option("Of your text files that are not UTF-8. Default: windows-1252.", "NAME")
]
Bar = Annotated[
    float | None, option("The recall that a cell must reach. Default: 0.9, or the run's.", "SHARE")
]
ShowFiller = Annotated[
    bool | None, typer.Option("--show-filler", help="Quote your own chats in the report.")
]
Label = Annotated[
    str | None, option("A name for the run, such as a checkpoint or release.", "TEXT")
]
OutFolder = Annotated[Path, option("The folder to write.", "DIR")]
Dataset = Annotated[
    str | None, option("Run stored probes: a folder from `generate`, or a Hub id.", "DIR|ID")
]
Revision = Annotated[str | None, option("The Hub dataset's branch, tag or commit.", "NAME")]


def given_options(context: typer.Context) -> dict[str, Any]:
    return {name: value for name, value in context.params.items() if value not in (None, (), [])}


Model = Annotated[
    list[str] | None,
    option("An Inspect model, or the endpoint's. May repeat. Default: SmolLM2-360M.", "NAME"),
]
BaseUrl = Annotated[str | None, option("An OpenAI-compatible endpoint.", "URL")]
App = Annotated[str | None, option("Your application: messages in, text out.", "MODULE:FUNCTION")]
Agent = Annotated[
    str | None, option("Your stateful system: it makes a new conversation.", "MODULE:FACTORY")
]
Transcripts = Annotated[str | None, option("Your labelled conversations, as JSON Lines.", "FILE")]
ModelArgs = Annotated[
    list[str] | None, option("A model argument, as in Inspect. May repeat.", "KEY=VALUE", "-M")
]
Generation = Annotated[
    list[str] | None,
    option("An Inspect generation setting, such as reasoning_effort=low.", "KEY=VALUE", "-G"),
]
MaxTokens = Annotated[int | None, option("Longest reply. Default: room to think, if needed.", "N")]
Temperature = Annotated[float | None, option("Default: 0, or a hosted reasoning model's own.", "T")]
MaxConnections = Annotated[int | None, option("Requests in flight at once.", "N")]
MaxRetries = Annotated[int | None, option("Retries of a failed request.", "N")]
Timeout = Annotated[int | None, option("Longest wait for one attempt.", "SECONDS")]
Mixture = Annotated[
    bool | None, typer.Option("--mixture", help="Audit a router whose served model varies.")
]
Answer = Annotated[
    str | None, option("generate, structured (JSON), or rank (the engine's default).", "MODE")
]
Grader = Annotated[
    str | None,
    option("A model that reads the unclear replies, or none. In run, the audited one.", "MODEL"),
]
GraderBaseUrl = Annotated[str | None, option("The grader's OpenAI-compatible endpoint.", "URL")]
SendFiller = Annotated[
    bool | None, typer.Option("--send-filler", help="Let your chats leave the machine.")
]
GateFlag = Annotated[
    bool | None, typer.Option("--gate", help="Exit 0 only if the arm passes the bar in every cell.")
]
GateArm = Annotated[
    str | None, typer.Option(help="The arm that --gate judges. Default: none.", metavar="ARM")
]
