"""How right the sheet writer's sheets are on WOZ 2.0 dialogues in which a wish changes.

python benchmarks/writer.py WOZ_FOLDER [--half report] [--model ideal] [--base-url URL]

The dialogues alternate between a `develop` and a `report` half; `steady` are those with no change.
`ideal` replies with each turn's true changes, `flaky` fails on every fifth call instead, `silent`
says NONE to every replacement and `rubbish` garbles it. Any other name is a local or served model.
"""

import argparse
import hashlib
import json
import os
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import count, pairwise
from pathlib import Path

from handover_audit.handover import SheetWriter
from handover_audit.handover.sheet import Sheet

SPEAKER = "user"
SCRIPTED = ("ideal", "flaky", "silent", "rubbish")


def true_sheet(turn):
    informed = (each for each in turn["belief_state"] if each["act"] == "inform")
    return {slot: value.strip() for each in informed for slot, value in each["slots"]}


def holds_a_change(turns):
    sheets = pairwise(map(true_sheet, turns))
    return any(new.get(slot) != value for old, new in sheets for slot, value in old.items())


def load(folder, half):
    ontology = json.loads((folder / "ontology_dstc2_en.json").read_text())["informable"]
    values = {slot: [*ontology[slot], "dontcare"] for slot in ("food", "area", "price range")}
    files = sorted(folder.glob("woz_*.json"))
    dialogues = [each["dialogue"] for file in files for each in json.loads(file.read_text())]
    changing = list(filter(holds_a_change, dialogues))
    steady = [turns for turns in dialogues if not holds_a_change(turns)]
    return values, {"develop": changing[::2], "report": changing[1::2], "steady": steady}[half]


def scripted(name):
    calls = count(1)

    def reply(request, old, new):
        changed = [slot for slot in {**old, **new} if old.get(slot) != new.get(slot)]
        if name == "flaky" and next(calls) % 5 == 0:
            return None
        if name in ("silent", "rubbish") and any(slot in old for slot in changed):
            return "NONE" if name == "silent" else "Certainly! Here you are."
        lines = (f"{SPEAKER} | {slot} | {new.get(slot, 'REMOVED')}" for slot in changed)
        return "\n".join(lines) or "NONE"

    return lambda turns: [reply(*turn) for turn in turns]


def local(name):
    """Our engine, which reads the prompt's fixed part once and answers the dialogues together."""
    from handover_audit.engine import Request
    from handover_audit.engine.chat import Chat
    from handover_audit.engine.core import Engine

    engine = Engine.load(name, cache_mb=2048)
    chat = Chat(engine.tokenizer, enable_thinking=False)
    return lambda requests: [
        result.text
        for result in engine.answer([Request(chat.render(r), max_tokens=32) for r in requests])
    ]


def served(given, schema):
    from openai import OpenAI

    client = OpenAI(base_url=given.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    options = {"model": given.model, "temperature": 0, "max_tokens": 200}
    if schema:
        wrapped = {"name": "changes", "schema": schema, "strict": True}
        options["response_format"] = {"type": "json_schema", "json_schema": wrapped}
    return lambda requests: [
        client.chat.completions.create(messages=request, **options).choices[0].message.content
        for request in requests
    ]


def real(given, schema):
    """Replies are stored, so a stopped run goes on where it was."""
    lines = given.store.read_text().splitlines() if given.store.exists() else []
    stored = dict(map(json.loads, lines))
    model = cache(lambda: served(given, schema) if given.base_url else local(given.model))

    def key(request):
        return hashlib.sha256(json.dumps([given.model, request]).encode()).hexdigest()

    def replies(turns):
        new = {key(request): request for request, _, _ in turns if key(request) not in stored}
        for pair in zip(new, model()(list(new.values())) if new else (), strict=True):
            stored.update([pair])
            with given.store.open("a") as file:
                print(json.dumps(pair), file=file)
        return [stored[key(request)] for request, _, _ in turns]

    return replies


def faults(sheet, truth, past):
    """What is wrong with a sheet. A doubted value is not asserted, so it is only doubted."""
    found = {"missing" for slot in truth if sheet.get(SPEAKER, slot) is None}
    for (subject, slot), text in sheet.facts.items():
        if (subject, slot) in sheet.doubted:
            found.add("doubted")
            if subject == SPEAKER and text == truth.get(slot):
                found.add("doubted needlessly")
        elif subject != SPEAKER:
            found.add("invented")
        else:
            wrong = set(text.split(", ")) - {truth.get(slot)}
            found.update("stale" if (slot, value) in past else "invented" for value in wrong)
    return found


def follow(turns, values, given, after_each):
    """Yields each turn's request, is sent the reply, and notes the sheet's faults after it."""
    writer = SheetWriter(Sheet(), values, values=values, speaker=SPEAKER)
    earlier, truth, past, shown = [], {}, set(), []
    for turn in turns:
        if turn["system_transcript"]:
            earlier.append({"role": "assistant", "content": turn["system_transcript"]})
        message, before, truth = turn["transcript"], truth, true_sheet(turn)
        request = writer.request(message, earlier=earlier, structured=given.structured)
        reply = yield request, before, truth
        writer.accept(message, reply, earlier=earlier)
        earlier.append({"role": "user", "content": message})
        past |= before.items()
        after_each.append(faults(writer.sheet, truth, past))
        shown.append(
            f"{turn['system_transcript']} >> {message}\n    {reply!r} {after_each[-1] or ''}"
        )
    if given.show:
        print(*shown, "", sep="\n")


def in_step(dialogues, model):
    replies = [None] * len(dialogues)
    while dialogues:
        asking = {}
        for dialogue, reply in zip(dialogues, replies, strict=True):
            with suppress(StopIteration):
                asking[dialogue] = dialogue.send(reply)
        dialogues, replies = list(asking), model(list(asking.values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("develop", "report", "steady"), default="report")
    parser.add_argument("--model", default="ideal")
    parser.add_argument("--base-url")
    parser.add_argument("--store", type=Path, default=Path("writer-replies.jsonl"))
    parser.add_argument("--structured", action="store_true")
    parser.add_argument("--dialogues", type=int, help="only the first so many")
    parser.add_argument("--show", action="store_true", help="print every turn")
    given = parser.parse_args()
    if given.structured and not given.base_url:
        parser.error("--structured needs --base-url")
    values, dialogues = load(given.folder, given.half)
    schema = SheetWriter(Sheet(), values).schema if given.structured else None
    model = scripted(given.model) if given.model in SCRIPTED else real(given, schema)
    found = [(turns, []) for turns in dialogues[: given.dialogues]]
    in_step([follow(turns, values, given, sheets) for turns, sheets in found], model)
    final = [sheets[-1] for _, sheets in found]
    every = [sheet for _, sheets in found for sheet in sheets]
    for label, sheets in (("final sheets", final), ("sheets, one a turn", every)):
        counts = Counter(fault for found in sheets for fault in found or ["right"])
        names = ("right", "stale", "invented", "missing", "doubted", "doubted needlessly")
        print(f"{len(sheets)} {label}:", ", ".join(f"{counts[name]} {name}" for name in names))


if __name__ == "__main__":
    main()
