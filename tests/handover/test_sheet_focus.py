"""The gate and the memory with the real encoders."""

import subprocess
import sys

import numpy as np
import pytest

from handover_audit.handover.memory import EpisodicMemory, RelevanceGate, SentenceEncoder
from handover_audit.handover.memory.naming import subjects_meant
from handover_audit.handover.sheet import Sheet

FACTS = [
    ("Ravi", "locker", "kettle"),
    ("Ravi", "blood thinner", "warfarin"),
    ("Mei", "locker", "lamp"),
    ("Mei", "blood thinner", "apixaban"),
    ("user", "allergy", "peanuts"),
    ("office", "wifi password", "hunter2"),
]


def filled(**options):
    sheet = Sheet(**options)
    for fact in FACTS:
        sheet.set(*fact)
    return sheet


def shown(sheet, message):
    """The values that the sheet points at."""
    pointed = "".join(lines_after(sheet, message))
    return {value for _, _, value in FACTS if value in pointed}


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("What does Ravi's locker hold?", {"kettle"}),
        ("what's in ravi\u2019s locker", {"kettle"}),
        ("Compare Ravi's locker with Mei's locker.", {"kettle", "lamp"}),
        ("Which blood thinner does Mei take?", {"apixaban"}),
        ("Am I allergic to anything?", {"peanuts"}),
        ("What is the wifi password?", {"hunter2"}),
        ("What does Zed's locker hold?", set()),
        ("What is the capital of Peru?", set()),
        ("Tell me a joke. \ud800", set()),
        (" ", set()),
    ],
)
@pytest.mark.parametrize("search", ["nearest", "matrix"])
def test_only_relevant_lines_are_pointed_at(search, message, values):
    assert shown(filled(focus=RelevanceGate(search=search)), message) == values


def test_a_message_about_a_stranger_can_still_be_about_the_speaker():
    message = "Tell Zed about my allergy."
    assert shown(filled(focus=True), message) == {"peanuts"}
    assert shown(filled(focus=RelevanceGate(speaker=None)), message) == set()


def test_a_question_at_the_end_of_a_long_message_is_heard():
    message = "The rain went on all day. " * 80 + "What is the wifi password?"
    assert "hunter2" in shown(filled(focus=True), message)


def test_a_named_value_finds_its_holder():
    assert "apixaban" in shown(filled(focus=True), "Who was put on apixaban by Dr Okoro?")


def test_a_removed_fact_is_not_replaced_by_a_lookalike():
    sheet = filled(focus=True)
    sheet.set("Omar", "locker", "drum")
    sheet.remove("Ravi", "locker")
    assert lines_after(sheet, "What does Ravi's locker hold?") == []


def lines_after(sheet, *turns):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]
    return sheet.frame.pointed_in(sheet.text_for(messages))


def ward(**options):
    sheet = Sheet(focus=RelevanceGate(**options))
    attributes = ("allergy", "blood thinner", "room", "insurer")
    for name, values in {
        "Tom Becker": ("aspirin", "apixaban", "12B", "Allianz"),
        "Greta Holm": ("codeine", "warfarin", "7A", "Aviva"),
    }.items():
        for attribute, value in zip(attributes, values, strict=True):
            sheet.set(name, attribute, value)
    return sheet


@pytest.mark.parametrize(
    ("turns", "needed", "other"),
    [
        (["Tom is awake.", "Good.", "Is he allergic to anything?"], ["aspirin"], "Greta"),
        (["Which room is Tom in?", "12B.", "And Greta?"], ["7A"], "Tom"),
        (["In welchem Zimmer liegt Greta?"], ["7A"], "Tom"),
        (["Greta tiene dolor.", "Vaya.", "¿A qué es alérgica?"], ["codeine"], "Tom"),
        (["Which drug does Tom take against clots?"], ["apixaban"], "Greta"),
        (["Which insurer has the patient in 7A?"], ["Aviva"], "Tom"),
    ],
)
def test_follow_ups_and_indirect_questions_get_their_lines(turns, needed, other):
    text = "\n".join(lines_after(ward(), *turns))
    assert all(value in text for value in needed) and other not in text


@pytest.mark.parametrize(
    ("message", "lines"),
    [
        ("What is Tom's room now?", ["Tom Becker's room is 12B."]),
        ("What is Zed's room?", []),
        ("What is the capital of Peru?", []),
    ],
)
def test_earlier_turns_do_not_widen_a_message_that_stands_alone(message, lines):
    assert lines_after(ward(), "Greta is awake.", "Good.", message) == lines


def test_a_lookup_needs_no_encoder():
    assert len(lines_after(ward(encoder=object()), "Which insurer does Greta have?")) == 1


def test_a_subject_found_by_a_tool_is_in_focus():
    messages = [
        {"role": "user", "content": "Which blood thinner is the next patient on?"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c"}]},
        {"role": "tool", "tool_call_id": "c", "content": '{"next": "Tom Becker"}'},
    ]
    sheet = ward()
    pointed = sheet.frame.pointed_in(sheet.text_for(messages))
    assert pointed == ["Tom Becker's blood thinner is apixaban."]


@pytest.mark.parametrize(("budget", "lines"), [(0, 1), (20, 2), (90, 4)])
def test_the_budget_bounds_the_lines_that_are_pointed_at(budget, lines):
    assert len(lines_after(ward(budget=budget, margin=2), "Is Tom allergic?")) == lines


def test_the_encoder_gives_the_vectors_of_transformers():
    texts = ["Ravi's locker holds a lamp.", "Hi", "word " * 300]
    encoder = SentenceEncoder()
    assert np.allclose(encoder.encode(texts), encoder._in_torch()(texts), atol=1e-4)


def test_focus_imports_no_torch():
    code = (
        "import sys; from handover_audit.handover.memory import SentenceEncoder;"
        "SentenceEncoder().encode(['Hi']); assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_memory_recalls_a_paraphrase_and_declines_the_rest():
    sheet = filled()
    memory = EpisodicMemory(sheet)
    assert memory.recall("What is inside the locker used by Mei?") == "Mei's locker is lamp."
    assert memory.recall("What is the capital of Peru?") is None
    sheet.remove("Mei", "blood thinner")
    assert "apixaban" not in (memory.recall("What is Mei's blood thinner?") or "")


@pytest.mark.parametrize(
    ("message", "meant", "somebody"),
    [
        ("Is Ana Patel in?", {"Ana Patel"}, True),
        ("Ask Ana.", {"Ana Patel", "Ana Jones"}, True),
        ("Where is Mr. Jones?", {"Ana Jones"}, True),
        ("Where is Ana Smith?", set(), True),
        ("Zed's turn?", set(), True),
        ("Has #1234 shipped?", {"order 1234"}, True),
        ("Has order 12345 shipped?", set(), True),
        ("美咲のロッカーは", {"美咲"}, True),
        ("Where is BO?", {"Bo", "bo"}, True),
        ("What's a good book? I like boats.", set(), False),
    ],
)
def test_subjects_are_matched_by_name(message, meant, somebody):
    subjects = ["Ana Patel", "Ana Jones", "order 1234", "美咲", "Bo", "bo"]
    assert subjects_meant(subjects, message) == (meant, somebody)
