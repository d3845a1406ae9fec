import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scorers.wordings import judged, labelled, verdict, wordings

from handover_audit import read_reply
from handover_audit.errors import InputError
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
            "George's blood thinner is now apixaban, and the old one is stopped.": "apixaban",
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
            "For Mei, it's apixaban.",
            "Mei's blood thinner is apixaban.",
            '{"Mei": "apixaban"}',
            '{"answer": "apixaban", "current": false}',
            "~~apixaban~~",
            "Anything but apixaban",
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
