import json
import random
from pathlib import Path

import pytest

from handover_audit.scorers.replies import score_reply
from handover_audit.thinking import strip_thinking
from handover_audit.words import Vocabulary

CASES = json.loads((Path(__file__).parents[1] / "cases" / "replies.json").read_text())
OBJECTS = ["lamp", "kettle", "drum", "violin", "rope", "clock"]
PEOPLE = ["Ravi", "Meera", "Omar", "Lena", "Tom"]
VOCABULARY = Vocabulary(dict.fromkeys(OBJECTS, ()))


def outcome(reply, **changes):
    probe = {"answer": "lamp", "stale": ["kettle"], "in_thread": OBJECTS[2:]}
    return score_reply(reply, **{**probe, "vocabulary": VOCABULARY, **changes}).outcome


@pytest.mark.parametrize("case", CASES["cases"], ids=lambda case: case["reply"])
def test_reference_cases(case):
    probe = CASES["probe"]
    values = [*probe["stale"], *probe["in_thread"], *probe["vocabulary_only"]]
    scored = score_reply(
        case["reply"],
        answer=probe["answer"],
        stale=probe["stale"],
        in_thread=probe["in_thread"],
        vocabulary=Vocabulary(dict.fromkeys(values, ()) | probe["aliases"]),
        truncated=case.get("stop") == "max_tokens",
    )
    assert scored.outcome == case["outcome"]


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("<think>a</think> b", "b"),
        ("<THINKING>a</THINKING>b<reasoning>c</reasoning>", "b"),
        ('<think signature="x" redacted="true">a</think>b', "b"),
        ("<think>a<reflection>b</reflection>c</think>d", "d"),
        ("b <think>a", "b"),
        ("a\n</think>\nb", "b"),
        ("[THINK]a[/THINK]b", "b"),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant"
            "<|channel|>final<|message|>b<|return|>",
            "b",
        ),
        ("<|channel|>analysis<|message|>a", ""),
        ("analysisWe need a.assistantfinalb", "b"),
        ("I think 1 < 2. Analysis: fine.", "I think 1 < 2. Analysis: fine."),
    ],
)
def test_thinking_is_removed(reply, visible):
    assert strip_thinking(reply) == visible


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("", "cut_off"),
        ("Let me look at", "cut_off"),
        ("It was a kettle, but", "cut_off"),
        ("It was a lamp, but", "cut_off"),
        ("It changed from a kettle to", "cut_off"),
        ("It holds a kettle. Later, it was emptied and now holds a", "cut_off"),
        ("Meera's locker holds a drum. Ravi's", "cut_off"),
        ("Ravi's locker holds a lamp. Meera's locker holds a drum. Omar's", "cut_off"),
        ("Ravi has a lamp. Meera has a drum. Omar has a rope. Lena has a clock. Tom", "blend"),
        ("It holds a lamp. Lockers are useful for", "correct"),
        ("It holds a lamp, according to", "correct"),
        ("It holds a kettle, as the notes", "stale"),
        ("lamp, drum, rope,", "blend"),
    ],
)
def test_a_truncated_reply_counts_once_it_has_offered_a_value(reply, expected):
    assert outcome(reply, truncated=True, subject="Ravi", others=PEOPLE[1:]) == expected


def test_unclosed_thinking_is_cut_off_whatever_the_stop_reason():
    assert outcome("<think>lamp") == "cut_off"


def test_reused_values():
    assert outcome("kettle", in_thread=["kettle"]) == "stale"
    assert outcome("lamp", stale=["lamp", "kettle"], in_thread=["lamp"]) == "correct"


def test_another_attributes_value_is_a_remark_unless_listed_with_the_answer():
    choices = ["lamp", "kettle"]
    assert outcome("A lamp. He also plays the drum.", choices=choices) == "correct"
    assert outcome("A lamp. He also plays the drum.") == "blend"
    assert outcome("A lamp and a drum.", choices=choices) == "blend"
    assert outcome("It was a lamp. He also plays the drum.", choices=choices) == "correct"
    for reply in ("A drum.", "Not a lamp: a drum.", "It was a lamp, but is now a drum."):
        assert outcome(reply, choices=choices) == "misbound"


def test_other_subjects_are_recognised_from_the_question_alone():
    question = "What does Ravi's locker hold?"
    assert outcome("A lamp. Meera's locker holds a drum.", question=question) == "correct"
    assert outcome("It was a kettle, but Tom's note says lamp.", question=question) == "correct"


def test_a_value_echoed_from_the_question_is_no_second_answer():
    assert outcome("The drum is beside the lamp.", question="What is by the drum?") == "correct"


@pytest.mark.parametrize("between", [", ", " ", "\n- ", ". It holds a ", " -> ", ", then ", " or "])
@pytest.mark.parametrize("opening", ["", "Answer: ", "Currently "])
def test_listing_every_value_is_a_blend_in_any_order(opening, between):
    for turn in range(len(OBJECTS)):
        assert outcome(opening + between.join(OBJECTS[turn:] + OBJECTS[:turn])) == "blend"


@pytest.mark.parametrize("people", [2, 3, 5])
@pytest.mark.parametrize("told", ["nothing", "question", "names"])
def test_reciting_the_thread_is_a_blend(people, told):
    held = dict(zip(PEOPLE[:people], OBJECTS[1:], strict=False))
    known = {
        "nothing": {},
        "question": {"question": "What does Ravi's locker hold?"},
        "names": {"subject": "Ravi", "others": PEOPLE[1:people]},
    }[told]
    rng = random.Random(people)
    for _ in range(20):
        lines = [f"{name}'s locker holds a {thing}." for name, thing in held.items()]
        rng.shuffle(lines)
        lines.append("Later, Ravi's locker was emptied and now holds a lamp.")
        assert outcome(" ".join(lines), in_thread=OBJECTS[2 : people + 1], **known) == "blend"
