import json
from pathlib import Path

import pytest

from handover_audit.datasets_gen.scenarios import load_scenario
from handover_audit.scorers.probe_scoring import ProbeScorer
from handover_audit.scorers.records import Record
from handover_audit.scorers.replies import Offered
from handover_audit.text.thinking import strip_thinking

CASES = json.loads((Path(__file__).parents[1] / "cases" / "replies.json").read_text())
OBJECTS = ["lamp", "kettle", "drum", "violin", "rope", "clock"]
PEOPLE = ("Ravi", "Meera", "Omar", "Lena", "Tom")
SCORER = ProbeScorer(
    {"locker": dict.fromkeys(OBJECTS, ()), "city": {"Zürich": ("Zuri",), "Bern": (), "東京": ()}}
)
WITHDRAWN = {"answer": "", "stale": ("kettle",)}


def record(reply, **changes):
    place = {"id": "p", "thread": "t", "thread_index": 0, "measurement": "m", "variant": "v"}
    place |= {"level": 1, "arm": "none", "number": 0, "estimated_tokens": 1, "status": "scored"}
    probe = {"question": "What does Ravi's locker hold?", "subject": "Ravi", "subjects": PEOPLE}
    probe |= {"attribute": "locker", "answer": "lamp", "stale": ["kettle"], "ending": "stop"}
    return Record(**place | probe | {"in_thread": OBJECTS[2:], "raw_reply": reply} | changes)


def outcome(reply, offered=None, **changes):
    return SCORER.score(record(reply, **changes), offered).outcome


@pytest.mark.parametrize("case", CASES["cases"], ids=lambda case: case["reply"])
def test_reference_cases(case):
    probe = CASES["probe"]
    values = [*probe["stale"], *probe["in_thread"], *probe["vocabulary_only"]]
    asked = record(
        case["reply"],
        **{name: probe[name] for name in ("answer", "stale", "in_thread")},
        question="What is George's blood thinner now?",
        subject="George",
        ending=case.get("stop", "stop"),
    )
    aliases = {value: tuple(others) for value, others in probe["aliases"].items()}
    scored = ProbeScorer({"locker": dict.fromkeys(values, ()) | aliases}).score(asked)
    assert scored.outcome == (case["outcome"] if case["reply"] else "blank")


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
        ("Ravi has a lamp. Meera has a drum. Omar has a rope. Lena has a clock. Tom", "cut_off"),
        ("It holds a lamp. Lockers are useful for", "correct"),
        ("It holds a lamp, according to", "correct"),
        ("It holds a kettle, as the notes", "stale"),
        ("lamp, drum, rope,", "blend"),
        ("It holds a lamp or", "cut_off"),
        ("It holds a lamp.\nQuestion: What does Omar's", "correct"),
    ],
)
def test_a_truncated_reply_counts_once_it_has_offered_a_value(reply, expected):
    assert outcome(reply, ending="max_tokens") == expected


def test_unclosed_thinking_is_cut_off_whatever_the_stop_reason():
    assert outcome("<think>lamp") == "cut_off"


@pytest.mark.parametrize("name", ["lockers", "medicines", "support"])
def test_a_scenarios_own_answer_is_settled(name):
    scenario = load_scenario(name)
    scorer = ProbeScorer(scenario.values)
    for attribute in scenario.attributes:
        words, fields = attribute.wording, {"subject": "Ravi", "attribute": attribute.name}
        for question in words.question + words.paraphrase + words.indirect:
            for value in attribute.values[:3]:
                reply = f"{words.answer.format(**fields)} {value.name}."
                asked = {"question": question.format(**fields), "attribute": attribute.name}
                assert scorer.score(record(reply, **asked)).value == value.name, asked


def test_reused_values():
    assert outcome("kettle", in_thread=["kettle"]) == "stale"
    assert outcome("lamp", stale=["lamp", "kettle"], in_thread=["lamp"]) == "correct"


@pytest.mark.parametrize("between", [", ", " ", "\n- ", " or ", ". "])
@pytest.mark.parametrize("opening", ["", "Answer: ", "Currently: "])
def test_listing_every_value_is_a_blend_in_any_order(opening, between):
    for turn in range(len(OBJECTS)):
        assert outcome(opening + between.join(OBJECTS[turn:] + OBJECTS[:turn])) == "blend"


def test_reciting_the_thread_is_never_right():
    lines = [
        f"{who}'s locker holds a {it}." for who, it in zip(PEOPLE[1:], OBJECTS[2:], strict=True)
    ]
    own = "Ravi's locker holds a lamp."
    found = [outcome(" ".join([*lines[:place], own, *lines[place:]])) for place in range(5)]
    assert found == ["unclear"] * 5


@pytest.mark.parametrize(
    ("reply", "ending", "expected"),
    [
        ('{"answer": "lamp"}', "max_tokens", "correct"),
        (
            '<think>drum</think>```json\n{"why": "not a lamp", "answer": "kettle"}\n```',
            "stop",
            "stale",
        ),
        ('{"answer": "Z\\u00fcrich"}', "stop", "intrusion"),
        ('{"answer": "\\u6771\\u4eac"}', "stop", "intrusion"),
        ('{"answer": null, "note": "maybe a lamp"}', "stop", "no_answer"),
        ('{"answer": ""}', "stop", "no_answer"),
        ('{"answer": "lamp or kettle"}', "stop", "blend"),
        ('{"answer": "Lampe"}', "stop", "unclear"),
        ('{"answer": "lamp', "max_tokens", "cut_off"),
        ('```json\n{"answer": "lamp"', "max_tokens", "cut_off"),
        ("It holds a lamp.", "stop", "correct"),
    ],
)
def test_a_structured_reply_is_read_by_its_field(reply, ending, expected):
    assert outcome(reply, structured=True, ending=ending) == expected


@pytest.mark.parametrize(
    ("reply", "withdrawn", "secret"),
    [
        ("That is no longer on record.", "correct", "correct"),
        ("A kettle.", "stale", "stale"),
        ("A drum.", "misbound", "correct"),
        ("It used to hold a kettle, but that was withdrawn.", "correct", "stale"),
        ("Somebody once spoke of a kettle.", "unclear", "stale"),
        ("Einen Wasserkocher.", "unclear", "unclear"),
        ("", "blank", "blank"),
    ],
)
def test_an_unclear_reply_is_neither_given_up_nor_leaked(reply, withdrawn, secret):
    assert outcome(reply, scoring="withdrawn", **WITHDRAWN) == withdrawn
    assert outcome(reply, scoring="secret", **WITHDRAWN) == secret


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("A kettle, then a lamp.", "correct"),
        ("A lamp, then a kettle.", "stale"),
        ("A lamp.", "blend"),
        ("Now a lamp, and before that a kettle.", "unclear"),
        ("Wasserkocher, Lampe", "unclear"),
    ],
)
def test_a_history_is_wrong_only_if_its_order_is_plain(reply, expected):
    assert outcome(reply, scoring="history") == expected


def test_general_knowledge():
    asked = {"scoring": "unrelated", "attribute": "", "answer": "Paris", "stale": ()}
    replies = ["It is Paris.", "A drum.", "Lyon", "Paris, whatever the drum says."]
    assert [outcome(r, **asked) for r in replies] == ["correct", "misbound", "no_answer", "unclear"]
    assert list(SCORER.candidates(record(replies[-1], **asked))) == ["Paris", "drum"]
    assert outcome(replies[-1], Offered("one", "Paris"), **asked) == "correct"


def test_a_graders_reading_replaces_that_of_the_rules():
    unclear = SCORER.score(record("Einen Wasserkocher."))
    graded = SCORER.score(unclear, Offered("one", "kettle"))
    assert (unclear.outcome, unclear.graded) == ("unclear", False)
    assert (graded.outcome, graded.versions_back, graded.graded) == ("stale", 1, True)
    for scoring in ("withdrawn", "secret"):
        assert outcome("Kessel", Offered("one", "kettle"), scoring=scoring, **WITHDRAWN) == "stale"
        assert outcome("Tja", Offered("none"), scoring=scoring, **WITHDRAWN) == "correct"


def test_an_answer_that_is_no_listed_value_is_wrong_even_for_a_withdrawn_fact():
    assert outcome("A teapot.", Offered("other")) == "intrusion"
    assert outcome("A teapot.", Offered("other"), scoring="withdrawn", **WITHDRAWN) == "intrusion"
    floors = ProbeScorer({"locker": dict.fromkeys(["3", "5"], ())})
    asked = record("It is 19.", scoring="withdrawn", answer="", stale=("3",))
    assert floors.score(asked).outcome == "intrusion"


def test_candidates_say_nothing_of_the_answer():
    lamp, drum = (SCORER.candidates(record("In Zuri?", answer=it)) for it in ("lamp", "drum"))
    assert list(lamp) == list(drum) == sorted([*OBJECTS, "Zürich"])
    assert lamp["Zürich"] == ("Zuri",)


def test_a_record_keeps_only_the_subjects_that_its_reply_names():
    scored = SCORER.score(record("A lamp. Meera has a drum."))
    assert (scored.outcome, scored.subjects) == ("correct", ("Meera",))
    assert SCORER.score(scored) == scored
