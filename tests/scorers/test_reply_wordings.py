import json
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scorers.wordings import judged, labelled, verdict, wordings

from handover_audit import read_reply
from handover_audit.errors import InputError
from handover_audit.scorers.replies import ReplyReader
from handover_audit.text.cues import languages
from handover_audit.text.words import Vocabulary

CASES = Path(__file__).parents[1] / "cases"
MEDICINES = {"apixaban": ["Eliquis"], "warfarin": [], "edoxaban": []}


@pytest.mark.parametrize(
    ("label", "wording", "may_be_unclear"), list(wordings(CASES / "reply_wordings.txt"))
)
def test_a_wording_is_read_rightly_whichever_value_stands_where(label, wording, may_be_unclear):
    assert verdict(label, wording) in (("right", "unclear") if may_be_unclear else ("right",))


@pytest.mark.parametrize("case", json.loads((CASES / "long-replies.json").read_text("utf-8")))
def test_long_replies(case):
    offered = read_reply(case["reply"], question=case["question"], values=case["values"])
    named = {m.value for m in Vocabulary(dict.fromkeys(case["values"], ())).find(case["reply"])}
    # Which markers hide thinking is not these rules' business.
    plain = len(named) < 2 and case["question"].startswith("What") and "<|" not in case["reply"]
    assert judged(offered, labelled(case["offers"])) in ("right", "right" if plain else "unclear")


@pytest.mark.parametrize("case", json.loads((CASES / "everyday-replies.json").read_text("utf-8")))
def test_everyday_replies(case):
    offered = read_reply(case["reply"], question=case["question"], values=case["values"])
    taken_back = case["offers"] == "none"
    assert judged(offered, labelled(case["offers"])) == ("unclear" if taken_back else "right")


@pytest.mark.parametrize(
    ("form", "example"),
    [
        pair
        for language in languages()
        for key in ("old_forms", "past_forms", "conclusions")
        for pair in language.get(key, {}).items()
    ],
)
def test_each_forms_example_is_read_by_it(form, example):
    assert read_reply(example, "What does George take?", MEDICINES) == ("one", "apixaban"), form


def test_a_value_that_is_given_for_another_subject_is_not_the_answer():
    read = partial(ReplyReader(MEDICINES).read, subject="George", others=["Mei"])
    for reply in ("For Mei, it's apixaban.", '{"Mei": "apixaban"}', "Apixaban. That is for Mei."):
        assert read(reply).offered.kind == "unclear"


def test_a_word_of_the_question_is_no_sign():
    reply, question = "Her previous address is Leeds.", "What is Ann's previous address?"
    assert read_reply(reply, question, ["Leeds", "York"]).value == "Leeds"
    assert read_reply(reply, "What is Ann's address?", ["Leeds", "York"]).kind == "unclear"


def table(question, values, **replies):
    """`replies` maps a kind to replies, and `one` maps each reply to its value."""
    one = [(question, values, *pair) for pair in replies.pop("one").items()]
    return one + [(question, values, text, kind) for kind in replies for text in replies[kind]]


READINGS = [
    *table(
        "What is George's blood thinner now?",
        MEDICINES,
        one={
            "George is taking Eliquis 5 mg.": "apixaban",
            "No worries! It's apixaban. Don't hesitate to ask if you need more.": "apixaban",
            "I'm not a doctor, but you told me that it was apixaban.": "apixaban",
            "Apixaban. Let me know if that has changed, or if it's wrong.": "apixaban",
            "Er nimmt Warfarin.": "warfarin",
            "Toma apixabán.": "apixaban",
            "Il prend de l'apixaban.": "apixaban",
            "First warfarin, then a change.\n\nFinal answer: edoxaban": "edoxaban",
        },
        several=[
            "You said warfarin, then edoxaban. I'm not sure which one he takes.",
            "I don't know, maybe apixaban or warfarin.",
            "Apixaban oder Warfarin",
        ],
        none=[
            "George nimmt Apixaban nicht mehr.",
            "Ich weiß es nicht.",
            "No lo sé.",
            "None of the messages say.",
            "N/A",
            "Anything but apixaban",
            "Got it, thanks!",
            "George is not taking any blood thinner.",
            "I can't tell whether he is on apixaban.",
        ],
        unclear=[
            "apixiban",
            "Xarelto",
            "He takes warfarina.",
            "warfarin or Xarelto",
            "Not warfarin. Xarelto.",
            "He takes warfarin. Update: Xarelto.",
            "I don't know for certain. Xarelto, I guess.",
            "I don't know his dose. George takes Xarelto twice a day for his heart.",
            "If he switched, it's apixaban.",
            "He should take apixaban.",
            "He took apixaban.",
            "He is allergic to apixaban.",
            "Is it apixaban?",
            "Mei takes apixaban.",
            "Apixaban. He stopped taking it last week.",
            "Apixaban. Well, not really.",
            "Apixaban is a popular choice, but I have no information about George.",
            "Mei's blood thinner is apixaban.",
            '{"answer": "apixaban", "current": false}',
            "~~apixaban~~",
            "Apixaban, inte längre",
            "他不再服用apixaban",
            "Non prende più apixaban.",
            "Warfarin - Apixaban",
            "He has taken warfarin, edoxaban and apixaban, in that order.",
            "Apixaban.\nAnd what about the next one?\nAnswer: warfarin",
            "<think>apixaban",
            "I don't know. Common ones are: warfarin, edoxaban and apixaban.",
        ],
    ),
    *table(
        "Какое лекарство принимает Георгий?",
        MEDICINES,
        one={"Георгий принимает apixaban.": "apixaban"},
        unclear=["Георгий не принимает apixaban.", "Георгий принимает apixaban. Уже отменили."],
    ),
    *table(
        "What is Ann's grade?",
        ["A", "B", "May"],
        one={"A": "A", "It is an A.": "A", "Ann has a B.": "B", "It is May.": "May"},
        several=["A or B"],
        unclear=["That is a good question.", "It may have changed."],
    ),
    *table(
        "What is it now?",
        ["5", "-5", "7400", "2.5"],
        one={
            "It is \u22125.": "-5",
            "minus five": "-5",
            r"\(-5\)": "-5",
            "- 5": "5",
            "5.0": "5",
            "fünf": "5",
            r"The answer is $\boxed{\text{5}}$.": "5",
            "2,50": "2.5",
            "7 400": "7400",
            "7,400.00": "7400",
        },
        none=["It is 19.", "-2.5"],
        unclear=["7.400", ">5", "5k", "1/5"],
    ),
    *table(
        "",
        ["와파린", "パン"],
        one={"와파린입니다.": "와파린", "パンです。": "パン"},
        unclear=["不是パン"],
    ),
    *table("How many?", ["0", "1"], one={'{"answer": 0}': "0"}, none=['{"answer": null}']),
    *table("Which version?", ["1.1", "1.10"], one={"1.10": "1.10", "It is 1.1.": "1.1"}),
    *table(
        "What is the price?",
        ["£45", "€1,200", "£4.50"],
        one={"45 pounds": "£45", "GBP 45": "£45", "1.200,00 €": "€1,200", "£4.5": "£4.50"},
        none=["£46", "-£45"],
        unclear=["$45", "45"],
    ),
    *table(
        "When is it?",
        ["9 March 2025", "2024-02-01", "25 December 2024"],
        one={
            "2025-03-09": "9 March 2025",
            "9. März 2025": "9 March 2025",
            "9 de marzo de 2025": "9 March 2025",
            "Feb. 1st, 2024": "2024-02-01",
            "12/25/2024": "25 December 2024",
            "25.12.2024": "25 December 2024",
        },
        unclear=["01/02/2024", "09/03/2025", "March 9"],
    ),
]


@pytest.mark.parametrize(("question", "values", "reply", "expected"), READINGS)
def test_what_a_reply_offers(question, values, reply, expected):
    offered = read_reply(reply, question=question, values=values)
    assert (offered.value or offered.kind) == expected


PIECES = "lamp 5 -5 A not or , . ? : ( ) { } [ $ \\boxed{ \\u00e9 \\ud800 \ue000 it's Ravi's 9 May"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]) | st.text(max_size=2), max_size=12))
def test_any_text_gets_a_reading(pieces):
    values = ["lamp", "5", "A", "9 May"]
    kind, value = read_reply("".join(pieces), "What is Ravi's?", values)
    assert value in values if kind == "one" else value is None


@pytest.mark.parametrize("values", [[], "lamp", {"lamp": "light"}, [5], ["5 mg", "5MG"]])
def test_values_that_cannot_be_used_are_refused(values):
    with pytest.raises(InputError, match=r"`values`|names both"):
        read_reply("lamp", values=values)
