"""How right the sheet writer's sheets are on dialogues that people labelled.

python benchmarks/writer.py FOLDER [--part report] [--model ideal] [--base-url URL]

FOLDER holds WOZ 2.0 or Schema-Guided Dialogue. Every third dialogue is in the `develop` part.
`ideal` replies with each turn's true changes, and `silent` leaves out those that replace a value.
Any other name is a model served at `--base-url`, which is asked for structured output.
"""

import argparse
import json
import os
import time
from collections import Counter
from datetime import date
from pathlib import Path
from typing import NamedTuple

from handover_audit.handover import Sheet, SheetWriter
from handover_audit.text.dates import anchored

SPEAKER = "user"
SGD_TODAY = date(2019, 3, 1)


class Turn(NamedTuple):
    before: str
    message: str
    truth: dict[str, list[str]]
    """Each attribute's value, in every wording that the labels allow."""


def woz(folder):
    ontology = json.loads((folder / "ontology_dstc2_en.json").read_text())["informable"]
    values = {slot: [*ontology[slot], "dontcare"] for slot in ("food", "area", "price range")}
    for file in sorted(folder.glob("woz_*.json")):
        for dialogue in json.loads(file.read_text()):
            turns = []
            for turn in dialogue["dialogue"]:
                informed = (each for each in turn["belief_state"] if each["act"] == "inform")
                truth = {slot: [v.strip()] for each in informed for slot, v in each["slots"]}
                turns.append(Turn(turn["system_transcript"], turn["transcript"], truth))
            yield values, turns


def sgd(folder):
    def attribute(service, slot):
        return f"{service.partition('_')[0]} {slot}".replace("_", " ").lower()

    schema = json.loads((folder / "schema.json").read_text())
    slots = {service["service_name"]: service["slots"] for service in schema}
    for file in sorted(folder.glob("dialogues_*.json")):
        for dialogue in json.loads(file.read_text()):
            values = {
                attribute(service, slot["name"]): [*slot["possible_values"], "dontcare"]
                if slot["is_categorical"]
                else []
                for service in dialogue["services"]
                for slot in slots[service]
            }
            turns, states, before = [], {}, ""
            for turn in dialogue["turns"]:
                if turn["speaker"] == "USER":
                    states |= {f["service"]: f["state"]["slot_values"] for f in turn["frames"]}
                    truth = {attribute(s, n): v for s in states for n, v in states[s].items()}
                    turns.append(Turn(before, turn["utterance"], truth))
                before = turn["utterance"]
            yield values, turns


def true_changes(old, new):
    """A value in new words is no change. A removal is None."""
    changed = {name: its[0] for name, its in new.items() if not {*its} & {*old.get(name, ())}}
    return changed | dict.fromkeys(old.keys() - new.keys())


def scripted(changes, message, quotes):
    """The labels do not say which words support a change, so the quote is the whole message."""
    quote = f' | "{message}"' if quotes else ""
    lines = [f"{SPEAKER} | {name} | {value or 'REMOVED'}{quote}" for name, value in changes.items()]
    return "\n".join(lines) or "NONE"


def served(given):
    from openai import OpenAI

    client = OpenAI(base_url=given.base_url, api_key=os.environ.get("OPENAI_API_KEY", "none"))

    def model(messages, schema):
        wrapped = {"name": "changes", "schema": schema, "strict": True}
        reply = client.chat.completions.create(
            model=given.model,
            messages=messages,
            temperature=0,
            max_tokens=200,
            response_format={"type": "json_schema", "json_schema": wrapped},
        )
        return reply.choices[0].message.content

    return model


def wordings(values, at):
    """A relative date is right as the day that it means, or with when it was said."""
    return {form.lower() for v in values for form in (v, anchored(v, at), anchored(v, None))}


def follow(values, turns, given, at, model):
    """Counts what became of each true change, and what the last sheet holds."""
    listed = {} if given.unlisted else {name: its for name, its in values.items() if its}
    writer = SheetWriter(Sheet(), values, values=listed, speaker=SPEAKER)
    sheet, counts = writer.sheet, Counter()
    earlier, old, past, right = [], {}, {}, {}
    for before, message, truth in turns:
        earlier += [{"role": "assistant", "content": before, "timestamp": at}] if before else []
        changes, asked = true_changes(old, truth), {"role": "user", "content": message}
        asked["timestamp"] = at
        if model:
            reply = model(writer.request(asked, earlier=earlier, structured=True), writer.schema)
        else:
            told = {n: v for n, v in changes.items() if given.model == "ideal" or n not in old}
            reply = scripted(told, message, not given.no_quotes)
        writer.accept(asked, reply, earlier=earlier)
        earlier.append(asked)
        for name in changes:
            past.setdefault(name, set()).update(right.pop(name, ()))
        for name, its in truth.items():
            right.setdefault(name, set()).update(wordings(its, at))
        for name in changes:
            shown = (sheet.get(SPEAKER, name) or "").lower()
            fate = "applied" if shown in right.get(name, {""}) else "lost"
            fate = "unconfirmed" if sheet.is_doubted(SPEAKER, name) else fate
            counts["changes", fate] += 1
            counts["replacements", fate] += name in old
            if given.show and fate != "applied":
                print(f"{fate}: {name} = {changes[name]}: {before} >> {message} >> {shown}")
        if given.show and model:
            print(f"{message} >> {reply}", flush=True)
        old = truth
    counts["final facts", "missing"] = sum(not sheet.get(SPEAKER, name) for name in old)
    for (subject, name), text in sheet.facts.items():
        is_right = subject == SPEAKER and text.lower() in right.get(name, ())
        if sheet.is_doubted(subject, name):
            state = "doubted needlessly" if is_right else "doubted"
        else:
            wrong = "stale" if text.lower() in past.get(name, ()) else "wrong"
            state = "right" if is_right else wrong
        counts["final facts", state] += 1
    return counts + Counter({("read", "dialogues"): 1, ("read", "turns"): len(turns)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=("develop", "report"), default="report")
    parser.add_argument("--model", default="ideal")
    parser.add_argument("--base-url")
    parser.add_argument("--no-quotes", action="store_true", help="scripted replies give no quote")
    parser.add_argument("--unlisted", action="store_true", help="give the writer no `values`")
    parser.add_argument("--seconds", type=float, help="start no dialogue after so long")
    parser.add_argument("--show", action="store_true", help="print each change not applied")
    given = parser.parse_args()
    if (given.model in ("ideal", "silent")) == bool(given.base_url):
        parser.error("--base-url goes with a real model, and only with one")
    is_sgd = (given.folder / "schema.json").exists()
    model = served(given) if given.base_url else None
    counts, start = Counter(), time.monotonic()
    for index, (values, turns) in enumerate((sgd if is_sgd else woz)(given.folder)):
        if given.seconds and time.monotonic() - start > given.seconds:
            break
        if (index % 3 == 0) == (given.part == "develop"):
            counts += follow(values, turns, given, SGD_TODAY if is_sgd else None, model)
    for group in ("read", "changes", "replacements", "final facts"):
        own = sorted((name, count) for (each, name), count in counts.items() if each == group)
        print(f"{group}:", ", ".join(f"{count} {name}" for name, count in own))


if __name__ == "__main__":
    main()
