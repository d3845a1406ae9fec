"""Writes reference.md from the command and the generator: python docs/write_reference.py"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer.main

from handover_audit.cli import app
from handover_audit.datasets_gen.measurements import AUDIT, MEASUREMENTS
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.options import Options, task_name
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.tulving.options import NAME as TULVING

PAGE = Path(__file__).with_name("reference.md")
# One thread of each, small enough to read.
EXAMPLES = {
    "capacity": {"levels": 4},
    "delay": {"levels": 30, "facts": 2, "variants": "updated"},
    "update_depth": {"levels": 2, "facts": 3, "variants": "explicit"},
    "revision": {"levels": 2, "facts": 1, "variants": "cancelled"},
    "commonplace": {"levels": 2, "variants": "near_name"},
    "rules": {"variants": "lifted"},
}
EXIT_STATUSES = {
    0: "Done, and the [gate](ci.md#the-gate) passed if there was one",
    1: "The gate did not pass, or `compare --gate` found a [regression](compare.md)",
    2: "Bad input: an option, a file, a model name, a server that does not answer, or a gate that "
    "could never decide",
    3: "The run is partial, whatever its cells say. What finished is saved and reported.",
}


def probe_of(name: str, **options: object) -> Probe:
    given = {"only": name, "threads": 1, "questions": 1, "arms": "none"} | options
    return next(iter(make_plan(Options.parse(given)).probes(balanced=False)))


def fenced(text: str) -> str:
    return f"```text\n{text.strip()}\n```"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (header, *rows)
    )
    return "\n".join([head, "|---" * len(header) + "|", *body])


def names(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(app).commands.items():
        flags = (flag for each in command.params for flag in each.opts + each.secondary_opts)
        yield f"### {name}"
        yield " ".join(command.help.split())
        if listed := names(flag for flag in flags if flag.startswith("-")):
            yield textwrap.fill(listed, 120, break_on_hyphens=False)


def tasks() -> Iterator[str]:
    each = names(map(task_name, MEASUREMENTS))
    yield f"Each [measurement](methods.md#measurements) is a task: {each}."
    yield (
        f"`{task_name(None)}` runs {names(AUDIT)}. `{TULVING}` is the "
        "[Tulving-Watkins test](tulving-watkins.md)."
    )


def examples() -> Iterator[str]:
    yield "These threads are small. `handover-audit generate` writes those of any measurement."
    for name, options in EXAMPLES.items():
        about, probe = MEASUREMENTS[name], probe_of(name, **options)
        yield f"### {about.title}"
        yield f"{about.asks} This is the variant `{probe.variant}`."
        yield fenced(probe.content().messages[-1]["content"])
        yield f"Answer: {probe.answer}"
    yield "### With tools"
    yield "In the `tools` layout of `support`, a fact is a tool's result, and the question a job."
    shape = {"variants": "plain", "scenario": "support", "facts": 2, "levels": 1, "seed": 3}
    probe = probe_of("update_depth", layout="tools", **shape)
    yield fenced("\n".join(map(shown, probe.content().messages)))
    yield f"Answer: a call of `{probe.call.tool}` whose `{probe.call.argument}` is {probe.answer}"


def shown(message: Message) -> str:
    calls = ("{name}({arguments})".format(**c["function"]) for c in message.get("tool_calls", ()))
    return f"{message['role']}: {message['content']}{''.join(calls)}"


def blocks() -> Iterator[str]:
    yield "# Reference"
    yield "`python docs/write_reference.py` writes this page from the code."
    yield "## Commands"
    yield "Each follows `handover-audit`, and explains its options with `--help`."
    yield "`--version` prints the version."
    yield from commands()
    yield "## Exit statuses"
    yield table(("Status", "Meaning"), [(str(n), text) for n, text in EXIT_STATUSES.items()])
    yield "## Tasks"
    yield from tasks()
    yield "## Example threads"
    yield from examples()


def reference() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
