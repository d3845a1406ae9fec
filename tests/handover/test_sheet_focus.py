"""The gate and the memory with the real MiniLM."""

import pytest

from handover_audit.handover.memory import EpisodicMemory, RelevanceGate
from handover_audit.handover.naming import subjects_meant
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
    sent = sheet.apply([{"role": "user", "content": message}])[0]["content"].removesuffix(message)
    return {value for _, _, value in FACTS if value in sent}


@pytest.mark.parametrize(
    ("message", "values"),
    [
        ("What does Ravi's locker hold?", {"kettle"}),
        ("what's in ravi\u2019s locker", {"kettle"}),
        ("Compare Ravi's locker with Mei's locker.", {"kettle", "lamp"}),
        ("Which drug does Mei take against clots?", {"apixaban"}),
        ("Can I eat satay?", {"peanuts"}),
        ("What is the wifi password?", {"hunter2"}),
        ("What does Zed's locker hold?", set()),
        ("What is the capital of Peru?", set()),
        ("Tell me a joke. \ud800", set()),
        (" ", set()),
    ],
)
@pytest.mark.parametrize("search", ["nearest", "matrix"])
def test_only_relevant_lines_are_shown(search, message, values):
    assert shown(filled(focus=RelevanceGate(search=search)), message) == values


def test_pinned_attributes_always_appear():
    sheet = filled(focus=True, pinned=["allergy"])
    assert shown(sheet, "What is the capital of Peru?") == {"peanuts"}
    assert shown(sheet, "What does Ravi's locker hold?") == {"peanuts", "kettle"}


def test_without_a_speaker_the_first_person_names_nobody():
    message = "How do I reverse a list in Python?"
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
    assert "locker" not in sheet.render("What does Ravi's locker hold?")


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
