"""The `handover-audit` command. Heavy imports wait inside the commands, so --help is quick."""

import gc
import io
import logging
import sys
from typing import Annotated

import typer

from handover_audit import __version__
from handover_audit.cli.audit_commands import compare, report, rescore, run
from handover_audit.cli.data_commands import (
    check,
    check_words,
    eval_results,
    generate,
    init,
    publish,
    train_memory,
)
from handover_audit.errors import BAD_INPUT, InputError

# Plain help: drawing it with Rich takes longer than everything else together.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_AUDITING = (run, report, rescore, compare)
_FOR_THE_HUB = (generate, publish, eval_results)
for _command in (*_AUDITING, *_FOR_THE_HUB, init, check, check_words, train_memory):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure where a language model starts reading the wrong fact from a long context."""


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from handover_audit.cli.console import complain

        complain(record.getMessage())


def _unless_from_the_disk(unraisable: "sys.UnraisableHookArgs") -> None:
    if not isinstance(unraisable.exc_value, OSError):
        sys.__unraisablehook__(unraisable)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, warnings = logging.getLogger("handover_audit"), _Warnings()
    logger.addHandler(warnings)
    logger.propagate = False
    if arguments is None:
        arguments = sys.argv[1:]
        # On a full disk, Inspect's trace log would print tracebacks after our one line.
        logging.raiseExceptions, sys.unraisablehook = False, _unless_from_the_disk
        # The imports make millions of objects, which the collector would go through many times.
        gc.set_threshold(50_000)
    try:
        app(arguments, prog_name="handover-audit", obj=arguments)
    # An OSError is a full disk, say. Uncaught, it would exit as a failed gate does.
    except (InputError, OSError) as error:
        from handover_audit.cli.console import complain

        complain(f"Error: {error}")
        sys.exit(BAD_INPUT)
    finally:
        logger.removeHandler(warnings)
        logger.propagate = True
