"""Where a focused sheet points, and what a small model gains by it or loses when it points wrongly.

python benchmarks/focus.py pointing
python benchmarks/focus.py reading ANSWERS.jsonl [--model NAME] [--threads 24] [--minutes 10]

`reading` adds each answer to the file, and a second run goes on from there.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import yaml

from handover_audit.datasets_gen.arms import ARMS
from handover_audit.datasets_gen.options import Options
from handover_audit.datasets_gen.probes import Prompt
from handover_audit.datasets_gen.rendering import sheet_of
from handover_audit.handover import Sheet
from handover_audit.hub.stored_plan import load_plan
from handover_audit.tasks.prompts import continuations

KINDS = ("direct", "follow-up", "indirect", "German", "Spanish", "unrelated")
CELLS = {
    "16 facts": ("lockers", "capacity", "lookalike", 16),
    "3 buried changes": ("lockers", "update_depth", "buried", 3),
    "3 changes, asked indirectly": ("medicines", "update_depth", "indirect", 3),
}
SHEETS = ("No sheet", "Whole sheet", "Focused", "Pointing at a wrong line")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def labelled_messages() -> Iterator[tuple[str, set[str], set[str]]]:
    """Each message's kind, the lines that it needs, and those that the sheet points at."""
    text = Path(__file__).with_name("focus_messages.yaml").read_text(encoding="utf-8")
    for domain in yaml.safe_load(text).values():
        sheet = Sheet(focus=True)
        for subject, values in domain["subjects"].items():
            if isinstance(values, list):
                values = dict(zip(domain["attributes"], values, strict=True))
            for attribute, value in values.items():
                sheet.set(subject, attribute, str(value))
        for kind in KINDS:
            for case in domain[kind]:
                turns, _, labels = case.partition(" => ")
                pairs = (label.rpartition(": ") for label in labels.split("; ") if label)
                keys = [(who or subject, attribute) for who, _, attribute in pairs]
                *earlier, message = (
                    {"role": "assistant" if index % 2 else "user", "content": turn}
                    for index, turn in enumerate(turns.split(" >> "))
                )
                shown = sheet.render(message["content"], earlier=earlier)
                needed = {sheet.line(*key, sheet.facts[key]) for key in keys}
                yield kind, needed, set(sheet.frame.pointed_in(shown))


def pointing() -> None:
    groups = defaultdict(list)
    for kind, needed, pointed in labelled_messages():
        groups[kind].append((needed, pointed))
    row("Messages", "At a needed line", "At none", "Only at others", "Mean lines")
    row(*["---"] * 5)
    for kind, cases in groups.items():
        right = sum(bool(needed & pointed) for needed, pointed in cases)
        silent = sum(not pointed for _, pointed in cases)
        lines = f"{fmean(len(pointed) for _, pointed in cases):.1f}"
        row(f"{kind} ({len(cases)})", right, silent, len(cases) - right - silent, lines)


def prompts(threads: int) -> Iterator[tuple[int, str, Prompt]]:
    """A thread of each cell in turn, so that a run that stops early has them evenly."""
    found = []
    for cell, (scenario, only, variant, level) in CELLS.items():
        options = {"scenario": scenario, "only": only, "variants": variant, "levels": level}
        options |= {"threads": threads, "questions": 1, "arms": "none"}
        plan = load_plan(Options.parse(options))
        found += [(p.thread_index, cell, Prompt.of(p, plan.scenario)) for p in plan.probes()]
    yield from sorted(found, key=lambda each: each[0])


def with_each_sheet(prompt: Prompt) -> list[Prompt]:
    probe, facts = prompt.probe, prompt.content.facts
    others = [fact for fact in facts if fact != (probe.subject, probe.attribute)]
    wrong = random.Random(probe.id).choice(others)
    misled = sheet_of(prompt.scenario, facts, SimpleNamespace(select=lambda *_: [wrong]))
    return [
        prompt,
        prompt.showing(misled.render(), None),
        ARMS["focused"].apply(prompt, []),
        prompt.showing(misled.render(probe.question), None),
    ]


def reading(path: Path, model: str, threads: int, minutes: float) -> None:
    from handover_audit.engine import Request
    from handover_audit.engine.chat import Chat
    from handover_audit.engine.core import Engine
    from handover_audit.engine.source import load_model

    deadline = time.monotonic() + 60 * minutes
    answers = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    answers = [answer for answer in answers if answer["model"] == model]
    done = {(answer["thread"], answer["cell"]) for answer in answers}
    weights, tokenizer = load_model(model, None, None, None, False)
    engine, chat = Engine(weights, tokenizer), Chat(tokenizer)
    for thread, cell, prompt in prompts(threads):
        if (thread, cell) in done or time.monotonic() > deadline:
            continue
        probe, shown = prompt.probe, with_each_sheet(prompt)
        begun = {"role": "assistant", "content": probe.answer_prefix}
        choices = continuations(probe.choices)
        results = engine.answer(
            [Request(chat.render([*p.messages, begun]), choices) for p in shown]
        )
        right = [
            max(zip(result.scores, probe.choices, strict=True))[1] == probe.answer
            for result in results
        ]
        sheet = sheet_of(prompt.scenario, {})
        pointed = sheet.frame.pointed_in(shown[SHEETS.index("Focused")].content.insert)
        found = sheet.line(probe.subject, probe.attribute, probe.answer) in pointed
        answers.append(
            {"model": model, "thread": thread, "cell": cell, "right": right, "pointed": found}
        )
        with path.open("a") as file:
            print(json.dumps(answers[-1]), file=file)
    row("Question", "Threads", *SHEETS, "The filter found the line")
    row(*["---"] * (len(SHEETS) + 3))
    for cell in CELLS:
        own = [[*each["right"], each["pointed"]] for each in answers if each["cell"] == cell]
        row(cell, len(own), *map(sum, zip(*own, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("pointing")
    reader = commands.add_parser("reading")
    reader.add_argument("answers", type=Path)
    reader.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    reader.add_argument("--threads", type=int, default=24)
    reader.add_argument("--minutes", type=float, default=10)
    given = parser.parse_args()
    if given.command == "pointing":
        pointing()
    else:
        reading(given.answers, given.model, given.threads, given.minutes)
