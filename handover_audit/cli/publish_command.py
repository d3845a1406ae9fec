from pathlib import Path
from typing import Annotated

import typer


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
    from handover_audit.hub.upload import upload

    published = upload(folder, repo, public, allow_own_data)
    say(f"Published {published.repo} ({'private' if published.private else 'public'}).")
    if public and published.private:
        say("It was private already and stays so. Change that in its settings on the Hub.")
    say(f"Run it with: --dataset {published.repo} --revision {published.commit}")
