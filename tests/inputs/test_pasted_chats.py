"""A pasted chat is read as one or refused, and prose stays prose."""

import random
import re
from functools import cache
from pathlib import Path

import pytest

from handover_audit.datasets_gen.filler.own import OwnFiller
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.errors import InputError
from handover_audit.inputs.chats import parse_export, read_export

CASES = Path(__file__).parents[1] / "cases/chats"
NAMES = re.compile("odile|marchetti|tobias|wren|zelda|quist", re.I)
PEOPLE = ("Odile Marchetti", "Tobias Wren")
SAID = [
    *(f"The ferry was late again on trip {trip}, by rather a lot" for trip in range(12)),
    "Is she still on warfarin?",
    "Not since Monday",
    "Tobias, did you bring the map?",
    "Yes",
    "It is in the blue bag, Odile, and Zelda has a spare",
    "See you at 10:30",
    *(f"We could walk to pier {pier} if the rain holds off." for pier in range(12)),
]


def pasted(layout):
    """One sender speaks only once."""
    senders = [PEOPLE[at % 2] for at in range(len(SAID) - 1)] + ["Zelda Quist"]
    return "\n".join(
        layout.format(
            name=name,
            first=name.split()[0],
            last=name.split()[1],
            upper=name.upper(),
            nick=name.split()[0].lower(),
            other=PEOPLE[at % 2 - 1],
            text=text,
            m=10 + at,
        )
        for at, (name, text) in enumerate(zip(senders, SAID, strict=True))
    )


@cache
def medicines():
    scenario = load_scenario("medicines")
    return Screen(scenario), scenario.phrases


def filler_text(path):
    filler = OwnFiller(parse_export(read_export(str(path)), str(path)), *medicines(), str(path))
    return "\n".join(turn.text for turn in filler.take(random.Random(0), 3_000, False))


def read(tmp_path, text):
    (tmp_path / "chat.txt").write_text(text, encoding="utf-8")
    return filler_text(tmp_path / "chat.txt")


@pytest.mark.parametrize("path", sorted(CASES.iterdir()), ids=lambda path: path.name)
def test_the_apps_own_files(path):
    messages = parse_export(read_export(str(path)), path.name).messages
    assert len(messages) == (48 if path.name == "wa-no-space.txt" else 24)
    assert messages[2].text == "I had time to finish the crossword on the quay"
    text = filler_text(path)
    assert not NAMES.search(text) and re.search(r"Person \d, the ferry was late", text)


READ = [
    "{name}  9:{m} PM\n{text}\n",
    "{name}\n  9:{m} PM\n{text}",
    "[9:{m} AM] {last}, {first}\n{text}\n",
    "[Yesterday 9:{m} AM] {name} (Guest)\n    {text}",
    "{name} 05/03 21:{m}\n{text}",
    "{name}, [5 Mar 2024 at 9:{m}:07 PM]:\n{text}\n",
    "Mar 05, 2024  9:{m}:42 PM (Read by you after 2 minutes)\n{name}\n{text}\n",
    "{name} — Today at 9:{m} PM\n{text}",
    "{nick} — Heute um 21:{m} Uhr\n{text}",
    "{name} — 05/03/2024 21:{m}\n{text}",
    "[21:{m}] <@{nick}> {text}",
    "21:{m}:07 < {nick}_> {text}\n21:{m}:09 -!- guest{m} has joined #ferry",
    "2024-03-05 21:{m}:07\t{nick}\t{text}",
    "<{nick}> {text}",
    "21:{m}:07 From {name} to Everyone:\n\t{text}",
    "21:{m}:07\t From  {name} : {text}",
    "[{name}] 21:{m}:07\n{text}\n",
    "[2024-03-05 21:{m}] {name}: {text}",
    "2024-03-05T21:{m}:07Z {name}: {text}",
    "{name} (00:{m}:07): {text}",
    "{name}   0:{m}\n{text}",
    "{upper}: {text}",
    "{upper}\n{text}\n",
    "{first}\n{text}",
    "**{name}:** {text}",
    "### {name}\n{text}",
    "{first} - {text}",
    "{name}:\n{text}",
    "{name}\n{text}\n5 Mar 2024, 21:{m}",
    "{name}, 5 de marzo de 2024, 21:{m}\n{text}",
    "Dienstag, 5. März 2024 um 21:{m}\n{name}\n{text}",
    "{name}\ntiistai 5. maaliskuuta 2024 klo 21.{m}\n{text}",
    "{name} 2024年3月5日 下午9:{m}\n{text}",
    "[{name}] [오후 9:{m}] {text}",
    "21:{m}\t{name}\t{text}",
    "{name} · {m} minutes ago\n{text}",
    "On 5 Mar 2024, at 21:{m}, {name} <{nick}@example.com> wrote:\n{text}",
    "9:{m}pm, 24 Mar - {name}: {text}",
    "{name}9:{m} PM\n{text}",
    "{name} vor {m} Minuten\n{text}",
    "{name} replied to {other}\n{text}",
    "{name} a écrit le 5 mars 2024 à 21h{m} :\n{text}",
    "17096730{m} {nick}: {text}",
    "Wed, Mar 6 at 9:{m} AM\n{text}\n{name}",
    "= {first} =\n{text}",
    "-- {nick} --\n{text}",
    "#{m} {name}\n{text}",
    "{{{first}}} {text}",
    "{first} ({m}s): {text}",
    "[21:{m}:03 INFO]: <{first}> {text}",
    "{name} • Just now\n{text}",
    "24/03/14 9:{m}:59 pm: {name}: {text}",
]


@pytest.mark.parametrize("layout", READ)
def test_a_pasted_chat_is_read_without_its_senders(tmp_path, layout):
    text = read(tmp_path, pasted(layout))
    assert not NAMES.search(text) and "Not since Monday" not in text
    assert (
        f"{SAID[3]}\n{SAID[4]}\n" in text and "\nYes\n" in text and "\nSee you at 10:30\n" in text
    )


REFUSED = [
    "{m}\n00:00:{m},000 --> 00:00:{m},900\n{name}: {text}\n",
    "From: {name}\nSent: 5 March 2024 21:{m}\nTo: {other}\n\n{text}\n",
    "- absender: {name}\n  inhalt: {text}",
    "21:{m} {name} {text}",
    "{name} {text}",
    "* {nick} {text}",
    '{nick} said, "{text}"',
    "{text} — {name}",
    "{text} ({first}, 21:{m})",
]


@pytest.mark.parametrize("layout", REFUSED)
def test_a_chat_whose_senders_cannot_be_found_is_refused(tmp_path, layout):
    with pytest.raises(InputError, match=r"chat.txt, line \d+: .*looks like a chat") as error:
        read(tmp_path, pasted(layout))
    assert not NAMES.search(str(error.value))


def test_a_name_that_is_also_a_day_and_a_line_of_brackets():
    text = f"Sun Li 9:10 PM\nHello\nAnn van Dijk 9:11 PM\n{'(a)' * 50}!\n" * 3
    export = parse_export(text, "chat")
    assert len(export.messages) == 6 and export.people == {"sun li", "ann van dijk"}


def test_people_who_join_a_chat_with_an_assistant():
    transcript = parse_export("User: Hi\nBot: Wait\nNote: soon\nAnn Lee: Hello\n" * 2, "chat")
    assert [each.text for each in transcript.messages] == ["Hi", "Wait\nNote: soon", "Hello"] * 2
    assert transcript.people == {"ann lee"}


def test_someone_of_few_words_is_still_a_sender():
    text = "".join(f"Ann: {SAID[0]}\nBo: {word}\n" for word in ("Wow", "Amazing", "Typical"))
    assert parse_export(text, "chat").people == {"ann", "bo"}


def test_a_meeting_with_long_turns():
    turns = [f"{PEOPLE[at % 2]}: " + "\n".join(SAID[at : at + 8]) for at in range(6)]
    transcript = parse_export("\n\n".join(turns), "meeting")
    assert len(transcript.messages) == 6 and transcript.people == {p.lower() for p in PEOPLE}


def test_a_chat_pasted_into_whatsapp_loses_its_names_too(tmp_path):
    own = "".join(f"01/02/2024, 10:00 - Ann: {text}\n" for text in SAID[:12] + SAID[-12:])
    quoted = "".join(f"{name}  9:10 PM\nHello there\n" for name in PEOPLE * 2)
    assert not NAMES.search(read(tmp_path, own + quoted))


PROSE = {
    "headings": "# Chapter {n}\n\nThe Long Road\n\nIt rained for {n} days.\nNobody minded much.",
    "recipes": "Soup Number {n}\nServes: 4\nPrep time: {n} minutes\nIngredients\nSalt\nPepper\n"
    "{n} onions\nMethod\n1. Chop the onions.\n2. Simmer for an hour.",
    "diary": "Monday {n} March 2024\nWoke at 6:30 and walked to the quay.\nThe fog had lifted.",
    "dated lines": "{n}/03/2024 Walked to the quay and back before the rain.",
    "manual": "Step {n}: undo the bolts.\nNote: they are stiff.\nWarning: mind your fingers.",
    "rules": "Title {n}\n" + "-" * 60 + "\nSome words follow it.",
    "glossary": "Term{n}: a word that we use at the yard.",
    "weekdays": "Monday: swam {n} lengths.\nTuesday: rested all day.",
    "story": '"Come in," said Ann for the {n}th time.\nTom stayed where he was.\n"No," he said.',
    "short messages": "Shall we say pier {n}?\nOk\nI will bring {n} maps\nThanks",
}


@pytest.mark.parametrize("kind", PROSE)
def test_prose_is_read_line_by_line(kind):
    text = "\n".join(PROSE[kind].format(n=n) for n in range(1, 13))
    transcript = parse_export(text, "prose")
    assert [each.text for each in transcript.messages] == list(filter(None, text.split("\n")))
    assert not transcript.people


@pytest.mark.parametrize(
    "entry",
    ["Q: {}\nA: {}", "Question: {}\nAnswer: {}", "Friday 8 March 2024, 9:10 pm\n{}\n{}"],
)
def test_questions_and_timed_entries_keep_their_words(entry):
    said = ["Is that a question?", "It is, and here is an answer."]
    transcript = parse_export("\n".join([entry.format(*said)] * 5), "prose")
    assert [each.text for each in transcript.messages] == said * 5 and not transcript.people
