"""Writes reference.md from the command and the generator: python docs/write_reference.py"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer.main

from handover_audit.cli import app
from handover_audit.datasets_gen.measurements import AUDIT, GENERATED, MEASUREMENTS
from handover_audit.datasets_gen.messages import Message
from handover_audit.datasets_gen.options import Options, task_name
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.datasets_gen.tulving.options import NAME as TULVING

PAGE = Path(__file__).with_name("reference.md")
# Small enough to read. A measurement that is not listed gets the lowest of its quick levels.
SIZES = {
    "capacity": {"levels": 4},
    "position": {"levels": 25, "facts": 5},
    "delay": {"levels": 30, "facts": 2},
    "update_depth": {
        "levels": 2,
        "facts": 3,
        "variants": "plain,explicit,indirect,buried,conversational",
    },
    "revision": {
        "levels": 2,
        "facts": 1,
        "variants": "mentioned,cancelled,late,referred,dependent,premise,unstated",
    },
    "commonplace": {
        "levels": 2,
        "variants": "retracted,unstated,returned,near_name,reworded,neighbour",
    },
    "eviction": {"levels": 150, "facts": 8},
    "cache_policy": {"levels": 50, "facts": 4, "variants": "sinks"},
}
EXIT_STATUSES = {
    0: "Done, and the [gate](ci.md#the-gate) passed if there was one",
    1: "The gate did not pass, or `compare --gate` found a [regression](ci.md#comparing-runs)",
    2: "Bad input: an option, a file, a model name, a server that does not answer, or a gate that "
    "could never decide",
    3: "The run is partial, whatever its cells say. What finished is saved and reported.",
}


def probes(name: str, **options: object) -> list[Probe]:
    about = MEASUREMENTS[name]
    shape = {"only": name, "variants": list(about.variants), "levels": about.levels.quick[0]}
    given = shape | SIZES.get(name, {}) | {"threads": 1, "questions": 1, "arms": "none"} | options
    return list(make_plan(Options.parse(given)).probes(balanced=False))


def fenced(text: str) -> str:
    return f"```text\n{text.strip()}\n```"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        for row in (header, *rows)
    )
    return "\n".join([head, "|---" * len(header) + "|", *body])


def right_answer(probe: Probe) -> str:
    if probe.scoring == "history":
        return ", ".join([*probe.stale, probe.answer])
    return probe.answer or f"none; it was {probe.stale[-1] if probe.stale else 'never given'}"


def measurement(name: str) -> Iterator[str]:
    about, asked = MEASUREMENTS[name], probes(name)
    yield f"### {about.title}"
    yield about.asks
    threads: dict[str, list[Probe]] = {}
    for probe in asked:
        text = probe.content().messages[-1]["content"].removesuffix(probe.question)
        threads.setdefault(text, []).append(probe)
    for text, its in threads.items():
        yield fenced(text)
        rows = [(f"`{p.variant}`", f"{p.level:,}", p.question, right_answer(p)) for p in its]
        yield table(("Variant", f"Level ({about.unit})", "Question", "Answer"), rows)


def commands() -> Iterator[str]:
    """Flags that read the same as in `run` are only named."""
    of_run: list[tuple[str, str]] = []
    for name, command in typer.main.get_command(app).commands.items():
        context = command.context_class(command)
        records = filter(None, (each.get_help_record(context) for each in command.params))
        rows = [(re.sub(r" <.*>", "", flag), " ".join(text.split())) for flag, text in records]
        yield f"### {name}"
        yield " ".join(command.help.split())
        own = [(f"`{flag}`", text) for flag, text in rows if (flag, text) not in of_run]
        yield table(("Argument", "Meaning"), own)
        if shared := [f"`{flag.split()[0]}`" for flag, text in rows if (flag, text) in of_run]:
            yield f"As in [run](#run): {', '.join(shared)}."
        if name == "run":
            of_run = rows


def tasks() -> Iterator[str]:
    rows = [(task_name(name), f"`{name}`") for name in MEASUREMENTS]
    rows.append((task_name(None), ", ".join(f"`{name}`" for name in AUDIT)))
    rows.append((TULVING, "[The Tulving-Watkins test](tulving-watkins.md)"))
    yield table(("Task", "Runs"), [(f"`{name}`", runs) for name, runs in rows])
    yield "In lm-eval, each also has a form with ranked answers, whose name ends in `_ranked`."


def examples() -> Iterator[str]:
    yield (
        "Here is a small thread of each [measurement](concepts.md#measurements), in the `lockers` "
        "scenario. Each question\nfollows its thread in a prompt of its own."
    )
    for name in GENERATED:
        yield from measurement(name)
    yield "### Arms"
    yield "Each arm ends the first update-depth thread above in its own way."
    for probe in probes("update_depth", variants="plain", arms="sheet,placebo,restate"):
        yield f"`{probe.arm}`"
        yield fenced(f"{probe.content().insert}\n\n{probe.question}")
    yield "### As a chat"
    yield "The `medicines` scenario gives each statement a turn."
    (probe,) = probes("update_depth", variants="indirect", scenario="medicines", facts=2, levels=1)
    yield fenced("\n".join(f"{m['role']}: {m['content']}" for m in probe.content().messages))
    yield f"Answer: {probe.answer}"
    yield "### With tools"
    yield "In the `tools` layout of `support`, a fact is a tool's result, and the question a job."
    shape = {"variants": "plain", "scenario": "support", "facts": 2, "levels": 1, "seed": 3}
    (probe,) = probes("update_depth", layout="tools", **shape)
    yield fenced("\n".join(map(shown, probe.content().messages)))
    yield f"Answer: a call of `{probe.call.tool}` whose `{probe.call.argument}` is {probe.answer}"


def shown(message: Message) -> str:
    calls = ("{name}({arguments})".format(**c["function"]) for c in message.get("tool_calls", ()))
    return f"{message['role']}: {message['content']}{''.join(calls)}"


def blocks() -> Iterator[str]:
    yield "# Reference"
    yield "`python docs/write_reference.py` writes this page from the code."
    yield "## Commands"
    yield "Each follows `handover-audit`, and takes `--help`. `--version` prints the version."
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
