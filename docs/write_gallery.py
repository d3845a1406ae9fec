"""Writes gallery.md from the generator: python docs/write_gallery.py"""

from collections.abc import Iterator
from pathlib import Path

from handover_audit.datasets_gen.measurements import MEASUREMENTS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.plan import make_plan
from handover_audit.datasets_gen.probes import Probe
from handover_audit.report.sentences import amount

PAGE = Path(__file__).with_name("gallery.md")
# Small enough to read. A measurement that is not listed gets the lowest of its quick levels.
SIZES = {
    "capacity": {"levels": 4},
    "position": {"levels": 25, "facts": 5},
    "delay": {"levels": 30, "facts": 2},
    "update_depth": {"levels": 2, "facts": 3},
    "eviction": {"levels": 150, "facts": 8},
    "cache_policy": {"levels": 50, "facts": 4},
}


def probes(name: str, **options: object) -> list[Probe]:
    about = MEASUREMENTS[name]
    shape = {"only": name, "variants": list(about.variants), "levels": about.levels.quick[0]}
    given = shape | SIZES.get(name, {}) | {"threads": 1, "questions": 1, "arms": "none"} | options
    return list(make_plan(Options.parse(given)).probes(balanced=False))


def fenced(text: str) -> str:
    return f"```text\n{text.strip()}\n```"


def right_answer(probe: Probe) -> str:
    if probe.scoring == "history":
        return ", ".join([*probe.stale, probe.answer])
    return probe.answer or f"none; it was {probe.stale[-1]}"


def measurement(name: str) -> Iterator[str]:
    about, asked = MEASUREMENTS[name], probes(name)
    yield f"## {about.title}"
    yield about.asks
    threads: dict[str, list[Probe]] = {}
    for probe in asked:
        text = probe.content().messages[-1]["content"].removesuffix(probe.question)
        threads.setdefault(text, []).append(probe)
    for text, its in threads.items():
        yield fenced(text)
        rows = [
            f"| `{p.variant}` | {amount(name, p.level)} | {p.question} | {right_answer(p)} |"
            for p in its
        ]
        yield "\n".join(["| Variant | Level | Question | Answer |", "|---|---|---|---|", *rows])


def blocks() -> Iterator[str]:
    yield "# Gallery"
    yield (
        "A small thread of each [measurement](measurements.md), in the `lockers` scenario. Each "
        "question follows its thread\nin a prompt of its own. `python docs/write_gallery.py` "
        "writes this page from the generator."
    )
    for name in MEASUREMENTS:
        yield from measurement(name)
    yield "## Arms"
    yield "What follows the first update-depth thread above, in each arm."
    for probe in probes("update_depth", variants="plain", arms="none,sheet,placebo,restate"):
        yield f"`{probe.arm}`"
        yield fenced(f"{probe.content().insert}\n\n{probe.question}")
    yield "## As a chat"
    yield "The `medicines` scenario gives each statement a turn."
    (probe,) = probes("update_depth", variants="indirect", scenario="medicines", facts=2, levels=1)
    yield fenced("\n".join(f"{m['role']}: {m['content']}" for m in probe.content().messages))
    yield f"Answer: {probe.answer}"


def gallery() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(gallery(), encoding="utf-8")
