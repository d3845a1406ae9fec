"""The sheet may add and reorder. It never hides, drops or reveals."""

import random
from types import SimpleNamespace

import pytest
from handover.word_encoder import WordEncoder

from handover_audit import Sheet
from handover_audit.errors import InputError
from handover_audit.handover import Change
from handover_audit.handover.framing import FOOTER, HEADER, NOTE, POINTER, rough_tokens
from handover_audit.handover.memory import RelevanceGate
from handover_audit.handover.placing import remove_sheets, split_sheets

SUBJECTS = ["Ravi", "Mei Lin", "美咲", "user"]
ATTRIBUTES = ["city", "allergy", "note"]
AWKWARD = ["", "\n", "\n\n", HEADER, FOOTER, POINTER, f"\n\n{POINTER}\n", "{value}", ", "]


def random_sheet(rng, **options):
    """A sheet, and the marks of its current values and of all others. No two marks are alike."""
    sheet, marks = Sheet({"note": "{value}"}, **options), [f"<{n}>" for n in range(20)]
    for mark in marks[: rng.randrange(20)]:
        key = rng.choice(SUBJECTS), rng.choice(ATTRIBUTES)
        value = rng.choice(AWKWARD) + mark + rng.choice(AWKWARD)
        held = rng.choice(sheet.values(*key) or [value])
        kinds = [(value, "set"), (value, "add"), (held, "discard"), (None, "set"), (None, "doubt")]
        sheet.record(Change(*key, *rng.choices(kinds, [3, 3, 2, 1, 1])[0]))
    current = {mark for mark in marks if mark in "".join(sheet.facts.values())}
    return sheet, current, set(marks) - current


def random_gate(rng):
    def any_keys(message, sheet):
        return [key for key in [*sheet.facts, ("Zed", "city")] if rng.random() < 0.3]

    gates = [any_keys, lambda message, sheet: 1 / 0, RelevanceGate(WordEncoder()).select]
    return rng.choice([False, *(SimpleNamespace(select=select) for select in gates)])


def random_turn(rng):
    text = " ".join(rng.choices([*SUBJECTS, *ATTRIBUTES, *AWKWARD, "?"], k=4))
    return rng.choice(
        [
            {"role": "user", "content": text},
            {"role": "user", "content": [{"type": "text", "text": text}]},
            {"role": "tool", "tool_call_id": "1", "content": text},
        ]
    )


@pytest.mark.parametrize("append_only", [False, True])
def test_every_current_fact_is_in_the_prompt_and_nothing_else_is_added(append_only):
    for seed in range(200):
        rng = random.Random(f"safety {seed}")
        sheet, current, others = random_sheet(rng, focus=random_gate(rng), pinned=["allergy"])
        said, sent = [], []
        for _ in range(3):
            new = [{"role": "assistant", "content": "OK"}, random_turn(rng)]
            said, sent = [*said, *new], sheet.apply([*sent, *new], append_only=append_only)
            added = "\n".join(split_sheets(message, sheet.frame)[1] for message in sent)
            lines = {sheet.line(*key, value) for key, value in sheet.facts.items()}
            assert set(sheet.frame.lines_in(added)) == lines, seed
            assert {mark for mark in current | others if mark in str(sent)} == current, seed
            assert remove_sheets(sent, sheet.frame) == said, seed


def test_a_saved_sheet_has_the_same_facts_and_no_value_that_was_taken_away(tmp_path):
    for seed in range(200):
        sheet, _, others = random_sheet(random.Random(f"saving {seed}"))
        taken, before = [], Sheet()
        for index, change in enumerate(sheet.history):
            before.record(change)
            if change.key not in before.facts:
                taken += [each.value for each in sheet.history[:index] if each.key == change.key]
            elif change.kind == "discard":
                taken.append(change.value)
        sheet.save(path := tmp_path / "sheet.json")
        assert Sheet.load(path).render() == sheet.render(), seed
        text = path.read_text(encoding="utf-8")
        assert not [mark for mark in others if mark in str(taken) and mark in text], seed


def pointing_at(*keys):
    return SimpleNamespace(select=lambda message, sheet: keys)


def ward(**options):
    sheet = Sheet(pinned=["allergy"], **options)
    for subject, attribute in [("Ann", "allergy"), ("Bob", "doctor"), ("Bob", "insurer")]:
        sheet.set(subject, attribute, "X")
    for subject in ("Dee", "Cat"):
        sheet.set(subject, "doctor", "X")
    return sheet


def test_past_the_limit_the_least_wanted_lines_go_and_the_sheet_says_so():
    wanted = ["Ann's allergy", "Bob's doctor", "Bob's insurer", "Cat's doctor", "Dee's doctor"]
    lines = [f"{each} is X." for each in wanted]
    for count in range(2, 6):
        limit = sum(map(rough_tokens, lines[:count]))
        sheet = ward(focus=pointing_at(("Bob", "doctor")), token_limit=limit)
        note = [NOTE] if count < 5 else []
        expected = [HEADER, *lines[:count], *note, "", POINTER, lines[1], FOOTER]
        assert sheet.render("Hi").splitlines() == expected


@pytest.mark.parametrize("focus", [False, pointing_at(("Bob", "doctor"))])
def test_a_pinned_line_stays_whatever_the_limit(focus):
    lines = ward(focus=focus, token_limit=0).render("Hi").splitlines()
    assert lines[1:-1] == ["Ann's allergy is X.", NOTE]


def test_by_default_only_a_focused_sheet_has_a_limit():
    for focus, is_cut in ((False, False), (pointing_at(), True)):
        sheet = Sheet(focus=focus)
        sheet.record(*(Change(f"Person {n}", "locker", "kettle") for n in range(1500)))
        assert (NOTE in sheet.render("Hi")) == is_cut
        assert sheet.render("Hi").count("kettle") >= 1000


def test_a_gate_that_fails_costs_a_request_only_its_focus(caplog):
    def select(message, sheet):
        raise InputError("Cannot load the encoder")

    sheet, asked = ward(focus=SimpleNamespace(select=select)), [{"role": "user", "content": "Hi"}]
    assert sheet.apply(asked) == ward().apply(asked)
    assert "Cannot load the encoder" in caplog.text
    with pytest.raises(InputError):  # An audit must not measure another sheet than it names.
        sheet.render("Hi")


def test_a_fact_cannot_pose_as_the_pointer():
    sheet = Sheet({"note": "{value}"})
    sheet.set("Ravi", "note", POINTER)
    assert sheet.render().splitlines() == [HEADER, f"({POINTER})", FOOTER]
