import json

import pytest

from handover_audit import Sheet
from handover_audit.datasets_gen.filler.screen import Screen
from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.handover import SheetWriter
from handover_audit.text.values import ValueFinder, names_found, values_found

SPELLINGS = [
    ("£40", "forty pounds", "£55"),
    ("forty pounds", "£40", "sixty pounds"),
    ("3 March", "March 3rd", "9 April"),
    ("March 3rd", "the third of March", "April 9th"),
    ("12000", "12,000", "700"),
    ("12,000", "12 000", "700"),
    ("Zürich", "ZURICH", "Bern"),
]
FRUIT = ["apple", "banana", "cherry", "lemon", "mango", "melon", "peach", "pear", "plum", "quince"]
spellings = pytest.mark.parametrize(("value", "said", "other"), SPELLINGS)


@spellings
def test_a_value_is_found_in_another_spelling(value, said, other):
    assert values_found([value, other], f"It is {said}, I think.") == {value}


@spellings
@pytest.mark.parametrize("listed", [True, False])
def test_the_writer_takes_another_spelling_for_the_value(value, said, other, listed):
    values = {"entry": [value, other]} if listed else {}
    writer = SheetWriter(Sheet(), ["entry"], values=values, literal=True)
    writer.accept(f"Mei's entry is {other}.", f"Mei | entry | {value}")
    assert value not in writer.sheet.values("Mei", "entry")
    writer.accept(f"Mei's entry is {said}.", f"Mei | entry | {value}")
    assert writer.sheet.facts == {("Mei", "entry"): value}


@spellings
def test_pruning_takes_another_spelling_for_the_old_value(value, said, other):
    sheet = Sheet()
    sheet.set("Mei", "entry", value)
    sheet.set("Mei", "entry", other)
    texts = [f"Mei's entry is {said}.", "OK", f"Mei's entry is {other}.", "OK", "Well?"]
    roles = ["user", "assistant"] * 3
    chat = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    assert [each["content"] for each in sheet.prune(chat)] == [
        "(Mei's earlier entry is left out.)",
        *texts[1:],
    ]


@spellings
def test_filler_may_not_hold_another_spelling(value, said, other, tmp_path):
    file = tmp_path / "entries.yaml"
    file.write_text(
        json.dumps({"attributes": [{"name": "entry", "values": [value, other, *FRUIT]}]}),
        encoding="utf-8",
    )
    screen = Screen(load_scenario(str(file)))
    assert screen.names(f"Was it {said}?") == "names a value"
    assert screen.names("Was it raining?") is None


@pytest.mark.parametrize("word", ["once", "Otto", "due"])
def test_a_value_that_is_a_number_in_another_language_stays_a_word(word):
    finder = ValueFinder({word: (), "3 times": ()})
    assert finder.named(word) == finder.named(f"It is {word} now.") == {word}
    assert not finder.named("Room 11, 8 or 2")


def test_values_that_differ_only_in_spelling_are_kept_apart():
    assert values_found(["1.1", "1.10"], "Version 1.10") == {"1.10"}
    assert values_found(["Ravi", "ravi", "?"], "RAVI?") == {"Ravi", "ravi"}


def test_a_number_in_a_name_is_not_joined_to_the_next():
    assert names_found(["bed 4"], "Give bed 4 500 mg.") == {"bed 4"}
